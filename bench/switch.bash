# shellcheck shell=bash
# What counting adds to a context switch.

# As deep as a pod's container lies.
UNCOUNTED=pods/class/pod/free
declare -A PLACES=([between]="c1 c250" [inside]="c1 c1" [uncounted]="${UNCOUNTED}1 ${UNCOUNTED}2")

# time_switches CONTENDER [floor]: of each kind in KINDS.
time_switches() {
    local kind one other result
    for kind in "${KINDS[@]}"; do
        read -r one other <<<"${PLACES[$kind]}"
        result=$(stopwatch "${2:-switch}" "$CGROUPS/$one" "$CGROUPS/$other")
        sample "$1-$kind" "${result% *}"
        sample yardstick "${result#* }"
    done
}

# under_perf NAME OPTION...
under_perf() {
    local name=$1 counter
    shift
    rm -f "$LAB/ready" "$LAB/done"
    mkfifo "$LAB/ready" "$LAB/done"
    (ulimit -n 10000 && exec "$PERF" stat -a -o /dev/null -e "$EVENTS" "$@" \
        --for-each-cgroup "$(seq -s, -f "$PARENT/c%g" "$CROWD")" -- sh -c ": >$LAB/ready; cat $LAB/done") &
    counter=$!
    cat "$LAB/ready"
    time_switches "$name"
    : >"$LAB/done"
    wait $counter
}

# under_shared NAME [SETTINGS]
under_shared() {
    configure "\"backend\": \"shared\"${2:+, $2}"
    oci-perf shared start >/dev/null
    crowd_count "$CROWD"
    # As a sweep does once the kernel has shown that it announces every switch.
    [ "$1" != shared-settled ] || rm -f "$LAB/bpf/oci-perf/v1/on_arrival"
    sleep 0.3
    time_switches "$1"
    oci-perf shared stop >/dev/null
    sleep 0.3
}

under() {
    case $1 in
    nothing) sleep 1.5 && time_switches nothing ;; # the kernel takes its scheduler hooks out a second after the last event
    floor) time_switches floor floor ;;
    shared | shared-settled) under_shared "$1" ;;
    attribution) under_shared attribution '"attribution": true' ;;
    perf) under_perf perf ;;
    perf-bpf) under_perf perf-bpf --bpf-counters ;;
    cgroup) backend cgroup && crowd_count "$CROWD" && sleep 8 && time_switches cgroup ;; # young keepers checkpoint often
    esac
}

nanoseconds() { calculate %d "$(median "$1") * $(median yardstick) / 1000"; }
added() { echo "($(nanoseconds "$1-$2") - $(nanoseconds "nothing-$2"))"; }

# switch_rounds CONTENDER...: the first is "nothing", and "cgroup" can only be the last.
switch_rounds() {
    local contenders=() name kind peer
    for name; do
        if [ "$name" = perf-bpf ] && ! "$PERF" stat -a -o /dev/null -e cs --bpf-counters --for-each-cgroup "$PARENT" true 2>/dev/null; then
            echo "perf-bpf is skipped: $PERF has no --bpf-counters; set PERF"
        else
            contenders+=("$name")
        fi
    done
    mkdir -p "$CGROUPS/$UNCOUNTED"{1,2}
    for _ in $(seq "$ROUNDS"); do
        crowd_create "$CROWD"
        for name in "${contenders[@]}"; do under "$name"; done
        crowd_end "$CROWD"
    done
    for kind in "${KINDS[@]}"; do
        echo "Time added to a switch: $kind ($CROWD containers; $(nanoseconds "nothing-$kind") ns with nothing counted)"
        for name in "${contenders[@]:1}"; do row "$name" "$(calculate '%d ns' "$(added "$name" "$kind")")"; done
    done
    [ "${KINDS[0]}" = between ] || return 0
    echo "Between containers"
    for name in "${contenders[@]}"; do
        for peer in "${contenders[@]}"; do
            if [[ $name =~ ^(shared|attribution) && $peer == perf* ]]; then
                row "$name against $peer" "$(calculate '%.2f x' "$(added "$name" between) / $(added "$peer" between)")"
            fi
        done
    done
}

bench_switch() { KINDS=(between inside uncounted) && switch_rounds nothing floor shared shared-settled attribution perf-bpf perf cgroup; }
bench_between() { KINDS=(between) && switch_rounds nothing shared perf-bpf perf; }
bench_inside() { KINDS=(inside uncounted) && switch_rounds nothing floor shared shared-settled; }
bench_attribution() { KINDS=(between) && switch_rounds nothing attribution perf-bpf; }
