#!/bin/sh
# random-tree.sh SEED ID PERF CPU MEMORY PIDS: counts a container whose cgroup lies in a parent and has cgroups inside
# it, all with random limits, while random jobs run in those. The last four are an existing cgroup's directory for each
# controller. Prints {"truth": what the kernel's files say, "report": the report}.
# For the VMs too, so it needs no more than busybox. It finds workload, oci-perf and oci-perf-hook on the PATH.
set -eu
seed=$1 id=$2 perf=$3 cpu=$4 memory=$5 pids=$6
tops=$(printf '%s\n' "$3" "$4" "$5" "$6" | sort -u)
parent=$id container=$id/app
if [ -e "$cpu/cgroup.controllers" ]; then version=2; else version=1; fi

# pick WORD...: sets $picked.
pick() {
    seed=$(((seed * 1103515245 + 12345) % 2147483648))
    shift $((seed / 65536 % $#))
    picked=$1
}

make_cgroup() {
    for top in $tops; do mkdir "$top/$1"; done
}

delegate() { [ $version = 1 ] || echo +cpu +memory +pids >"$cpu/$1/cgroup.subtree_control"; }

# Cgroup v1 refuses a quota above the parent's, and the cgroup then has none.
limit_at_random() {
    pick 0 0 0 25000 50000 50000
    if [ "$picked" = 0 ]; then :; elif [ $version = 2 ]; then
        echo "$picked" >"$cpu/$1/cpu.max"
    else
        echo "$picked" 2>/dev/null >"$cpu/$1/cpu.cfs_quota_us" || true
    fi
    pick 0 0 8 10
    if [ "$picked" = 0 ]; then :; elif [ $version = 2 ]; then
        echo $((picked << 20)) >"$memory/$1/memory.max"
    else
        echo $((picked << 20)) >"$memory/$1/memory.limit_in_bytes"
    fi
    pick max max 4 6
    echo "$picked" >"$pids/$1/pids.max"
}

# A job can be throttled in the last steps of its exit, after its parent has gone on. The next job would then be throttled
# at the same time, and the kernel's files would count that time for both. So each job is followed by a whole period.
run_at_random() {
    pick 'spin 70' 'spin 70' 'workers 8 sleep 30' 'child faults 4000'
    # shellcheck disable=SC2046,SC2086 # the steps are words
    workload $(for top in $tops; do echo join "$top/$1"; done) $picked
    sleep 0.11
}

# number FILE KEY: 0 if there is none.
number() { grep -s . "$1" | awk -v key="$2" '$1 == key {n = $2} END {printf "%.0f\n", n}'; }
throttled() { echo $(($(number "$cpu/$1/$2" throttled_usec) * 1000 + $(number "$cpu/$1/$2" throttled_time))); }
first_word() { cat "$@" 2>/dev/null | awk '{print ($1 + 0 > 0 && $1 < 1e15) ? $1 : "null"}'; }

# A fork's refusal is counted once in the local files; before Linux 6.11 and on v1 those are the only ones.
describe() {
    refusals=$pids/$1/pids.events.local
    [ -e "$refusals" ] || refusals=$pids/$1/pids.events
    cat <<END
"${1#"$id"}": {"cpu": $(($(number "$perf/$1/cpu.stat" usage_usec) * 1000)), "throttled": $(throttled "$1" cpu.stat), "refused": $(number "$refusals" max),
 "throttled_by_any": $(if grep -qs throttled "$cpu/$1/cpu.stat.local"; then throttled "$1" cpu.stat.local; else echo null; fi),
 "kills": $(($(number "$memory/$1/memory.events.local" oom_kill) + $(number "$memory/$1/memory.oom_control" oom_kill))),
 "quota": $(first_word "$cpu/$1/cpu.max" "$cpu/$1/cpu.cfs_quota_us"), "pids": $(first_word "$pids/$1/pids.max"),
 "memory": $(first_word "$memory/$1/memory.max" "$memory/$1/memory.limit_in_bytes"),
 "memory_peak": $(first_word "$memory/$1/memory.peak" "$memory/$1/memory.max_usage_in_bytes")},
END
}

remove_cgroup() {
    for top in $tops; do
        until rmdir "$top/$1" 2>/dev/null; do sleep 0.01; done
    done
}

move_first() {
    for top in $tops; do echo "$first" >"$top/$1/cgroup.procs"; done
}

delegate .
make_cgroup "$parent"
delegate "$parent"
limit_at_random "$parent"
make_cgroup "$container"
limit_at_random "$container"
first=$(workload hold "$perf/$container" pause)
move_first "$container"
echo "{\"id\": \"$id\", \"pid\": $first}" | oci-perf-hook 2>/dev/null
kill -USR1 "$first"

make_cgroup "$container/init"
move_first "$container/init"
delegate "$container"
for inner in a b b/c; do
    make_cgroup "$container/$inner"
    [ $inner != b ] || delegate "$container/b"
    limit_at_random "$container/$inner"
done
for _ in 1 2 3; do
    pick init a b/c b/c
    run_at_random "$container/$picked"
done

printf '{"truth": {'
describe "$container/a"
pick stays goes
[ "$picked" = stays ] || remove_cgroup "$container/a"
kill -USR1 "$first"
workload await "$first"
for cgroup in "$container/b/c" "$container/b" "$container/init" "$container" "$parent"; do describe "$cgroup"; done
echo "\"removed_early\": $([ "$picked" = goes ] && echo true || echo false)},"

# As systemd does, before poststop.
[ "$picked" = goes ] || remove_cgroup "$container/a"
for cgroup in "$container/b/c" "$container/b" "$container/init" "$container"; do remove_cgroup "$cgroup"; done
echo "{\"id\": \"$id\", \"status\": \"stopped\"}" | oci-perf-hook
remove_cgroup "$parent"
echo "\"report\": $(oci-perf show --json "$id")}"
