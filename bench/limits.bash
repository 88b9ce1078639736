# shellcheck shell=bash
# The rows "idle" and "advice" of bench/run.

# The CPU time of all keepers so far, in nanoseconds.
keepers_ns() {
    grep -ho '"keeper":[0-9]*' "$LAB"/run/*/start.json | sed 's,.*:,/proc/,; s,$,/schedstat,' | xargs cat | awk '{sum += $1} END {printf "%.0f", sum}'
}

# bpf_timers_ns SECONDS: the time that BPF timers run for, on the whole machine.
bpf_timers_ns() {
    "$PERF" record -q -a -e timer:hrtimer_expire_entry -e timer:hrtimer_expire_exit -o "$LAB/timers.data" -- sleep "$1"
    "$PERF" script -i "$LAB/timers.data" --ns -F cpu,time,event,trace 2>/dev/null | awk '
        /function=bpf_timer_cb/ {began[$1 $4] = $2 + 0}
        /expire_exit/ && began[$1 $4] {sum += $2 - began[$1 $4]; delete began[$1 $4]}
        END {printf "%.0f", sum * 1e9}'
}

map_figure() { bpftool --json map show pinned "$LAB/bpf/oci-perf/v1/$1" | jq "$2"; }

bench_idle() {
    local name before ns seconds=60 bytes
    echo "$CROWD idle containers, after their first 40 s: the share of one CPU, and the most that one history can take"
    for name in cgroup shared; do
        [ $name = cgroup ] || oci-perf shared start >/dev/null
        backend $name
        for i in $(seq "$CROWD"); do create "c$i" && confine "c$i"; done
        crowd_count "$CROWD"
        sleep 40
        if [ $name = cgroup ]; then
            before=$(keepers_ns)
            sleep $seconds
            ns=$(($(keepers_ns) - before))
            bytes=$(stat -c %s "$LAB"/run/*/history | sort -n | tail -n 1)
        else
            ns=$(bpf_timers_ns $seconds)
            # The kernel allocates each chunk, and each recorder, as one page.
            bytes=$((($(map_figure chunks .max_entries) / $(map_figure recorders .max_entries) + 1) * 4096 + $(map_figure history_timers .bytes_value)))
        fi
        row "$name" "$(calculate '%.3f%%' "$ns / $seconds / 1e7")" "$((bytes / 1024)) KiB"
        crowd_end "$CROWD"
    done
    oci-perf shared stop >/dev/null
}

# job_ms OPTION...: runs $JOB in a container, from a cold page cache. Prints its time less $JOB_SLEEPS_MS; a huge time if it fails.
job_ms() {
    local file
    for file in "$LAB"/data/*; do dd if="$file" iflag=nocache count=0 status=none; done
    # shellcheck disable=SC2086 # the job is several words
    (cd "$LAB" && oci-perf run --podman "${PODMAN[*]}" -o "$LAB/job.json" -- --rm "${RUN_OPTIONS[@]}" -v "$LAB/data:/data" "$@" "$IMAGE" /workload $JOB) \
        >/dev/null 2>&1 || { echo 1000000 && return; }
    jq "(.run.duration_ns - .run.setup_ns) / 1e6 - $JOB_SLEEPS_MS | round" "$LAB/job.json"
}

# slowdown_under OPTION...: the median ratio to a run without limits, of three pairs, in thousandths.
slowdown_under() {
    unset 'SAMPLES[under]'
    for _ in 1 2 3; do sample under $(($(job_ms "$@") * 1000 / $(job_ms))); done
    median under
}

# least_enough OPTION UNIT TOO_LITTLE ENOUGH: the least value that slows the job by at most 5%, to a thirty-second of that range.
least_enough() {
    local low=$3 high=$4 middle
    for _ in 1 2 3 4 5; do
        middle=$(calculate "$([ -n "$2" ] && echo %.0f || echo %.2f)" "($low + $high) / 2")
        if [ "$(slowdown_under "$1" "$middle$2")" -le 1050 ]; then high=$middle; else low=$middle; fi
    done
    echo "$high"
}

# advice_rows TITLE OPTION UNIT TIGHT GENEROUS: advises from one run under the tight limit, and from one without a limit.
advice_rows() {
    local least limit advised options vpa krr
    least=$(least_enough "$2" "$3" "$4" "$5")
    for limit in "$2 $4$3" ''; do
        rm -f "$LAB/job.json"
        # shellcheck disable=SC2086 # options are several words
        job_ms $limit >/dev/null
        options=$(oci-perf advise --format options "$LAB/job.json")
        advised=$(oci-perf advise --json "$LAB/job.json" | jq ".[0].limits | if \"$3\" == \"\" then .cpus else .memory_bytes / 1048576 end")
        # Both read usage about once a minute, so for these runs each percentile is the mean. Their memory is the working set.
        vpa=$(jq --arg unit "$3" 'def value($name): .resources[] | select(.name == $name).value;
            if $unit == "" then (value("cpu_user") + value("cpu_system")) / .run.duration_ns * 115 | round / 100
            else [value("memory_anon_peak") + .demand.cache_bytes, value("memory_peak")] | min * 1.15 / 1048576 | ceil end' "$LAB/job.json")
        krr=$vpa$3
        [ -n "$3" ] || krr=$(calculate 'request %.2f' "$vpa / 1.15")
        # shellcheck disable=SC2086
        printf '  %-16s %-14s %7s %7s %6s %6s %7s %6s  %s\n' "$1" "${limit:-no limit}" "$least$3" "$advised$3" "$(calculate %.2fx "$advised / $least")" \
            "$(calculate %.2fx "$(slowdown_under $options) / 1000")" "$vpa$3" "$(calculate %.2fx "$(slowdown_under "$2" "$vpa$3") / 1000")" "$krr"
    done
}

bench_advice() {
    local JOB JOB_SLEEPS_MS=0
    [ -n "${PODMAN:-}" ] || podman_open
    backend auto
    mkdir "$LAB/data"
    dd if=/dev/urandom of="$LAB/data/small" bs=1M count=200 conv=fsync status=none
    dd if=/dev/urandom of="$LAB/data/large" bs=1M count=1000 conv=fsync status=none
    echo "Advice from one run, against the least limit that costs at most 5%. \"time\" is against no limit; ours is under both advised limits"
    printf '  %-16s %-14s %7s %7s %6s %6s %7s %6s  %s\n' job "observed under" least advised ratio time VPA time KRR
    JOB='keep 16384 spin 2000' advice_rows "steady" --cpus '' 0.5 2
    JOB='keep 16384 repeat 6 sleep 430 spin 150' JOB_SLEEPS_MS=2580 advice_rows "bursty" --cpus '' 0.3 2
    JOB='keep 16384 workers 2 spin 1500' advice_rows "two threads" --cpus '' 0.5 2
    JOB='keep 8192 passes 8 read /data/small spin 1000' advice_rows "rereads a file" --memory m 100 420
    JOB='keep 16384 passes 1 read /data/large spin 1000' advice_rows "streams a file" --memory m 72 136
    rm -r "$LAB/data"
}
