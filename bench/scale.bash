# shellcheck shell=bash
# Time and memory of the commands and the agent, at the usual size and at ten times that.

# cost LABEL WORD...: of oci-perf with those words, as the median of three.
cost() {
    local label=$1 ns kib
    shift
    for _ in 1 2 3; do
        read -r ns kib < <(stopwatch peak /dev/null "$BIN/oci-perf" --config "$LAB/config.json" "$@")
        sample "$label" "$ns"
    done
    row "$label" "$(calculate '%.1f ms' "$(median "$label") / 1e6")" "$((kib / 1024)) MiB"
}

# store_of COUNT [EVENTS]: with nine events, a report is about as large as a pod's under the default profile.
store_of() {
    rm -rf "$LAB/reports"
    configure '"max_reports": 0'
    fill-store "$LAB/reports" "$@"
    sync
}

bench_export() {
    echo "Every report"
    for size in 10000 100000; do
        store_of $size 9
        for format in json csv html prometheus; do cost "export of $size as $format" export --format $format; done
        cost "ls --all of $size" ls --all
    done
}

bench_pods() {
    echo "Sums by pod"
    for size in 5000 50000; do
        store_of $size 9
        cost "ls --by pod of $size" ls --by pod
        cost "export --by pod of $size" export --by pod
    done
}

bench_file() {
    echo "Reading an export"
    for size in 1600 16000; do
        store_of $size 9
        oci-perf export -o "$LAB/export.json"
        cost "show of $size" show "$LAB/export.json"
    done
}

bench_diff() {
    echo "Comparing and following many runs"
    for size in 5000 50000; do
        store_of $size 9
        cost "diff of two directories of $size" diff "$LAB/reports" "$LAB/reports"
        cost "trend of a directory of $size" trend page-faults "$LAB/reports"
    done
    for size in 2000 20000; do
        store_of 1 $size
        cost "diff of a report with $size events" diff "$LAB/reports" "$LAB/reports"
    done
}

bench_store() {
    echo "One run among many stored"
    for size in 100 100000 1000000; do
        store_of $size
        for _ in $(seq "$ROUNDS"); do
            time_run "store-$size" "$HOOK"
            sample "listing-$size" "$(stopwatch run /dev/null /usr/bin/find "$LAB/reports" -maxdepth 1 -false)"
        done
        ratio "prestart and poststop among $size" "store-$size-whole" store-100-whole
        ratio "find among $size" "listing-$size"
        cost "show among $size" show timed
        cost "ls among $size" ls
    done
    rm -rf "$LAB/reports"
}

start_agent() {
    AGENT_ADDRESS=127.0.0.1:$(free_port)
    oci-perf-node --config "$LAB/config.json" --listen "$AGENT_ADDRESS" "$@" 2>/dev/null &
    AGENT=$!
}
stop_agent() { kill "$AGENT" && wait "$AGENT"; }
agent_cpu_ns() { cat /proc/"$AGENT"/task/*/schedstat | awk '{sum += $1} END {printf "%.0f", sum}'; }

# with_live COMMAND: beside each number of containers under the shared backend, which is in SIZE.
with_live() {
    for SIZE in 250 2500; do
        rm -rf "$LAB/reports"
        configure '"backend": "shared", "shared_max_containers": 4096'
        oci-perf shared start >/dev/null
        crowd_create $SIZE
        crowd_count $SIZE
        sleep 5 # for whole timelines
        "$1"
        crowd_end $SIZE
        oci-perf shared stop >/dev/null
    done
}

# time_scrapes LABEL: of the agent, which it then stops.
time_scrapes() {
    for _ in $(seq "$ROUNDS"); do
        sleep 1 # the agent rests after a scrape
        sample "scrape-$1" "$(curl -sf -o /dev/null -w '%{time_total}' "http://$AGENT_ADDRESS/metrics" | awk '{printf "%d", $1 * 1e9}')"
    done
    row "a scrape of $1" "$(calculate '%.1f ms' "$(median "scrape-$1") / 1e6")" \
        "$(awk '/^VmHWM/ {printf "%d MiB", $2 / 1024}' /proc/"$AGENT"/status)"
    stop_agent
}

time_readers() {
    cost "show of one among $SIZE" show "c$SIZE"
    cost "top, twice, of $SIZE" top -n 1 -I 10
    cost "HTML of $SIZE" export --format html
    start_agent --no-annotate
    time_scrapes "$SIZE"
}

bench_ended() {
    local size
    echo "Ended runs"
    for size in 400 4000; do
        store_of $size 9
        start_agent --no-annotate --keep-ended 1h
        eventually curl -sf "http://$AGENT_ADDRESS/metrics"
        time_scrapes "$size ended runs"
    done
}

bench_live() {
    echo "Live containers"
    with_live time_readers
}

# idle_share LABEL SECONDS OPTION...: as it starts, the agent reads every run, and it does that again after SECONDS.
idle_share() {
    local first
    start_agent "${@:3}"
    sleep 5
    first=$(agent_cpu_ns)
    sleep 30
    row "$1" "$(calculate '%.3f %%' "(($(agent_cpu_ns) - $first) / 30 + $first / $2) / 1e7")"
    stop_agent
}

time_idle_agent() {
    idle_share "beside $SIZE containers" 600 --no-annotate
    idle_share "the same, annotating its Node" 330 --kubeconfig "$LAB/kubeconfig" --node-name n1
}

bench_agent() {
    echo "An idle agent's share of a CPU"
    start_api
    with_live time_idle_agent
    kill "$API"
}
