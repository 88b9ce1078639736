# shellcheck shell=bash
# Part of systemd-job.sh: final totals on cgroup v2, under a systemd that removes a cgroup as soon as it is empty.

# races NAME: short containers under crun, whose last act is their peak of memory.
races() {
    local spec
    spec=$(<race/spec)
    for round in $(seq "$(cat race-count)"); do
        echo "${spec/ROUND/$1$round}" >race/config.json
        crun --systemd-cgroup run --bundle race "race-$1-$round"
    done
    oci-perf export | jq --arg name "race-$1-" 'map(select(.container.id | startswith($name)) |
        {backend: .run.backend, exit: .run.exit, resources: (.resources | map({(.name): [.status, .value]}) | add)})' | result "races-$1"
}

# against_files NAME: a job that is throttled, thrashes, writes and is OOM-killed, in a cgroup that systemd leaves alone.
against_files() {
    local cgroup=/sys/fs/cgroup/lab/$1 pid
    mkdir -p "$cgroup"
    echo +cpu +memory +io +pids >/sys/fs/cgroup/cgroup.subtree_control
    echo +cpu +memory +io +pids >/sys/fs/cgroup/lab/cgroup.subtree_control
    echo 50000 >"$cgroup/cpu.max"
    echo $((5 << 20)) >"$cgroup/memory.max"
    pid=$(rootfs/workload hold "$cgroup" spin 200 reread 6 child faults 3000)
    echo "{\"id\": \"files-$1\", \"pid\": $pid}" | oci-perf-hook 2>/dev/null
    kill -USR1 "$pid"
    rootfs/workload await "$pid"
    # Reading them settles the kernel's sums, so one run is also left unread.
    [ -n "${2:-}" ] || ./kernel-totals.sh "$cgroup" "$cgroup" "$cgroup" "$cgroup" | result "kernel-$1"
    until_true rmdir "$cgroup"
    echo "{\"id\": \"files-$1\", \"status\": \"stopped\"}" | oci-perf-hook
    oci-perf show --json "files-$1" | result "files-$1"
}

# under_crun NAME JQ_FILTER: the container of `races`, changed by that filter.
under_crun() {
    jq "$2" race/spec | sed "s/ROUND/$1/" >race/config.json
    crun --systemd-cgroup run --bundle race "$1" 2>/dev/null
    oci-perf show --json "$1" | result "$1"
}

# conmon may share a small quota, and then tells of the exit long after it.
late_exit() {
    local conmon pid
    start_with late 'exec /workload pause exit 5' -d --rm
    read -r conmon pid < <(podman inspect -f '{{.State.ConmonPid}} {{.State.Pid}}' late)
    kill -STOP "$conmon"
    kill -USR1 "$pid"
    sleep 2
    kill -CONT "$conmon"
    until_true test ! -d "/proc/$conmon"
    runs late
}

totals_under() {
    races "$1"
    against_files "$1"
    against_files "$1-unread" unread
    start_with "$1-limited" 'exec /workload spin 1000 exit 3' --rm --cpus 0.1 --memory 64m
    runs "$1-limited"
    start_with "$1-inherited" 'exec /workload spin 1000' --rm --cgroup-parent limited.slice
    runs "$1-inherited"
    # As under CRI-O: the pod, the scope and crun's child of that all have the same quota.
    under_crun "$1-equal" '.process.args = ["/workload", "spin", "300"] | .linux.cgroupsPath = "limited.slice:equal:ROUND" |
        .linux.resources.cpu = {quota: 10000, period: 100000}'
    under_crun "$1-unstarted" '.process.args = ["/script"]'
}

mkdir race
echo '#!/absent' | install /dev/stdin rootfs/script
(cd race && crun spec)
jq --arg root "$PWD/rootfs" '[{path: "/usr/bin/oci-perf-hook"}] as $call | .hooks = {prestart: $call, poststop: $call} | .root.path = $root |
    .process.terminal = false | .process.args = ["/workload", "faults", "1000"] | .linux.cgroupsPath = "system.slice:race:ROUND"' race/config.json >race/spec
systemctl set-property --runtime limited.slice CPUQuota=10%
mkdir -p /etc/oci-perf
echo '{"profiles": {"default": {"events": "task-clock,page-faults"}}}' >/etc/oci-perf/config.json
# The emulator runs its CPUs in turn, and may let systemd finish on one before it wakes the keeper on the other.
echo 0 >/sys/devices/system/cpu/cpu1/online
totals_under cgroup
late_exit
sed -i 's/^{/{"attribution": true, /' /etc/oci-perf/config.json
oci-perf shared start
totals_under shared
oci-perf shared stop >/dev/null
echo 1 >/sys/devices/system/cpu/cpu1/online
