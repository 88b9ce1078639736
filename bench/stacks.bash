# shellcheck shell=bash
# The row "stacks" of bench/run.

# shellcheck source=tests/lab/stacks.bash
. "$ROOT/tests/lab/stacks.bash"

# stat_in_cgroup OPTION... -- COMMAND...: runs the command in a cgroup of its own, which "stat" counts.
stat_in_cgroup() {
    local options=()
    while [ "$1" != -- ]; do options+=("$1") && shift; done
    oci-perf stat "${options[@]}" -o "$LAB/stat.json" --for-each-cgroup "$PARENT/sampled" -- \
        "$WORKLOAD" join "$CGROUPS/sampled" exec "${@:2}"
}

# shares_beside_perf LABEL COMMAND...: both sample the same run. Prints the largest difference among perf's top functions.
# perf gives the name _init to the stubs of the procedure linkage table.
shares_beside_perf() {
    "$PERF" record -q -a -e cpu-clock -F 997 -G "$PARENT/sampled" -o "$LAB/perf.data" -- \
        oci-perf stat --stacks --format folded -o "$LAB/stacks.folded" --for-each-cgroup "$PARENT/sampled" -- \
        "$WORKLOAD" join "$CGROUPS/sampled" exec "${@:2}" >/dev/null
    "$PERF" report -i "$LAB/perf.data" --stdio -q --sort symbol 2>/dev/null | awk '$2 == "[.]" && $3 !~ /^0x|@plt|^_init$/ {print $3, $1 + 0}' |
        sed 5q >"$LAB/perf.shares"
    row "$1" "$(awk 'NR == FNR {perf[$1] = $2; next} {total += $NF; weight = $NF; sub(/ [0-9]+$/, ""); sub(/.*;/, ""); self[$0] += weight}
        END {for (name in perf) {gap = 100 * self[name] / total - perf[name]; if (gap * gap >= worst * worst) {worst = gap; which = name}}
            printf "%.1f points (%s)", worst < 0 ? -worst : worst, which}' "$LAB/perf.shares" "$LAB/stacks.folded")"
}

# slowdown_by_stacks LABEL STOPWATCH_ARGUMENT...: the median ratio of many pairs of short runs, since the machine's speed drifts.
slowdown_by_stacks() {
    local with without
    for _ in $(seq $((ROUNDS * 9))); do
        with=$(stat_in_cgroup --stacks -- "$(command -v stopwatch)" "${@:2}")
        without=$(stat_in_cgroup -- "$(command -v stopwatch)" "${@:2}")
        sample "$1" "$with"
        sample "$1-ratio" $((with * 10000 / without))
    done
    row "$1" "$(calculate '%.0f ms' "$(median "$1") / 1e6")" "$(calculate '%.3f x' "$(median "$1-ratio") / 1e4")"
}

# cost_of_naming LABEL SCRIPT: two copies of the script run for a minute.
cost_of_naming() {
    local stat pid ended peak
    declare -A peaks
    oci-perf stat --stacks --format json -o "$LAB/minute.json" --for-each-cgroup "$PARENT/sampled" -- \
        "$WORKLOAD" join "$CGROUPS/sampled" exec /bin/sh -c \
        "for n in 1 2; do timeout 60 sh -c 'while $2; do :; done' & done; wait; date +%s%N >$LAB/ended" >/dev/null 2>&1 &
    stat=$!
    sleep 59
    while [ -e /proc/$stat/fd/0 ]; do
        for pid in $stat $(pgrep -P $stat -x oci-perf-stacks | tee "$LAB/recorder") $(xargs -r pgrep -P <"$LAB/recorder"); do
            peak=$(awk '/^VmHWM/ {print $2}' "/proc/$pid/status" 2>/dev/null || true)
            [ -z "$peak" ] || peaks[$pid]=$peak
        done
    done
    ended=$(date +%s%N)
    wait $stat
    peak=0
    for pid in "${!peaks[@]}"; do peak=$((peak + peaks[$pid])); done
    row "$1" "$(calculate '%.2f s' "($ended - $(<"$LAB/ended")) / 1e9")" \
        "$((peak / 1024)) MiB, $(jq -r '.tables[0].reason' "$LAB/minute.json"); a report of $(($(stat -c %s "$LAB/minute.json") / 1024)) KiB"
}

bench_stacks() {
    local python=$PYTHON_PREFIX/bin/python3 compile="cc -O2 -S -o /dev/null -D_GNU_SOURCE -I$ROOT $ROOT/analysis/culprit.c"
    mkdir -p "$CGROUPS/sampled"
    cc -O2 -fno-inline -o "$LAB/wc" "$PROGRAMS/wc.c"
    echo "A function's share of the CPU time, against perf record's of the same run"
    shares_beside_perf "C: a linear scan" "$LAB/wc" scan 2000000
    shares_beside_perf "Debian's Python" /usr/bin/python3 -c 'for _ in range(60): sorted(str(i * 7919 % 100003) for i in range(100000))'
    echo "The time with --stacks, against without"
    slowdown_by_stacks "a loop" spin
    # shellcheck disable=SC2086 # the command is several words
    slowdown_by_stacks "gcc" run /dev/null /usr/bin/env PATH="$PATH" $compile
    slowdown_by_stacks "two processes that only wake each other" run /dev/null "$(command -v taskset)" -c 0 "$PERF" bench sched pipe -l 10000
    echo "Naming a minute of samples from two CPUs: the time after the job's end, and the three processes' peaks together"
    cost_of_naming "gcc" "$compile"
    cost_of_naming "Python with debug data and a perf map" \
        "PYTHONPERFSUPPORT=1 unshare --mount sh -c \"mount -t tmpfs tmpfs /tmp; exec $python -m pydoc -k nothing\" >/dev/null"
}
