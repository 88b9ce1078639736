# shellcheck shell=bash
# What counting adds to a context switch.

# As deep as a pod's container lies.
UNCOUNTED=pods/class/pod/free
declare -A PLACES=([between]="c1 c250" [faults]="c1 c250" [inside]="c1 c1" [uncounted]="${UNCOUNTED}1 ${UNCOUNTED}2")

# time_switches CONTENDER [floor]: of each kind in KINDS. Each pair of processes lies differently in the caches, so there are many.
time_switches() {
    local kind one other
    for _ in $(seq 8); do
        for kind in "${KINDS[@]}"; do
            read -r one other <<<"${PLACES[$kind]}"
            sample "$1-$kind" "$(stopwatch "${2:-$([ "$kind" = faults ] && echo faults || echo switch)}" "$CGROUPS/$one" "$CGROUPS/$other")"
        done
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
    "${TIMED:-time_switches}" "$name"
    : >"$LAB/done"
    wait $counter
}

# under_shared NAME ATTRIBUTION
under_shared() {
    configure "\"backend\": \"shared\", \"attribution\": $2"
    oci-perf shared start >/dev/null
    crowd_count "$CROWD"
    # As a sweep does once the kernel has shown that it announces every switch.
    [[ $1 != *-settled ]] || rm -f "$LAB/bpf/oci-perf/v1/on_arrival"
    sleep 0.3
    "${TIMED:-time_switches}" "$1"
    oci-perf shared stop >/dev/null
    sleep 0.3
}

# under CONTENDER: runs time_switches, or the function that TIMED names, while that contender counts.
under() {
    case $1 in
    nothing | again) sleep 1.5 && "${TIMED:-time_switches}" "$1" ;; # the kernel takes its scheduler hooks out a second after the last event
    floor) time_switches floor floor ;;
    shared | shared-settled) under_shared "$1" false ;;
    attribution | attribution-settled) under_shared "$1" true ;;
    perf) under_perf perf ;;
    perf-bpf) under_perf perf-bpf --bpf-counters ;;
    cgroup) backend cgroup && crowd_count "$CROWD" && sleep 8 && time_switches cgroup ;; # young keepers checkpoint often
    esac
}

# Noise only adds time. The very least would be the luck of one pair.
nanoseconds() { quantile "$1" 0.1; }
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
        for name in "${contenders[@]:1}"; do
            [ "$name-$kind" = floor-faults ] || row "$name" "$(calculate '%d ns' "$(added "$name" "$kind")")"
        done
    done
    [ "${KINDS[0]}" = between ] || return 0
    echo "Between containers"
    for name in "${contenders[@]}"; do
        for peer in "${contenders[@]}"; do
            if [[ $name =~ ^(shared|attribution) && $peer == perf* ]]; then
                row "$name against $peer" "$(calculate '%.3f x' "$(added "$name" between) / $(added "$peer" between)")"
            fi
        done
    done
}

bench_switch() { KINDS=(between inside uncounted faults) && switch_rounds nothing floor {shared,attribution}{,-settled} perf-bpf perf cgroup; }
bench_between() { KINDS=(between uncounted) && switch_rounds nothing floor {shared,attribution}{,-settled} perf; }

bench_counters() {
    local kernel name instructions options
    arm_build "$ROOT/bench/counters-job.sh" "$LAB/arm"
    for kernel in 6.1 6.12; do
        options=()
        [ $kernel = 6.1 ] || options=(-kernel "$("$ROOT/tests/lab/images.sh" kernels)/$kernel")
        while read -r _ name instructions; do
            sample "$kernel-$name" "$instructions"
        done < <(arm_boot_exact '' "${options[@]}" | grep ^SAMPLE)
        echo "Instructions added to a switch between containers, in the Arm VM with Linux $kernel ($(median $kernel-nothing) with nothing counted)"
        for name in floor shared; do
            row "$name, without a hardware counter" $(($(median $kernel-$name-0) - $(median $kernel-nothing)))
            row "$name, for each hardware counter" $((($(median $kernel-$name-4) - $(median $kernel-$name-0)) / 4))
        done
    done
}
