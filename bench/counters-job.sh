#!/bin/sh
# The init of the Arm VM for "bench/run counters". Its clock counts instructions. Prints "SAMPLE NAME INSTRUCTIONS" lines.
/bin/busybox --install -s /bin
mkdir -p /proc /sys /dev /cg /etc/oci-perf
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mount -t bpf bpf /sys/fs/bpf
mount -t cgroup2 cgroup2 /cg
mkdir /cg/one /cg/other

time_switch() { echo "SAMPLE $1 $(taskset 1 stopwatch "$2" /cg/one /cg/other "$3")"; }

time_switch nothing switch
events=task-clock,context-switches,cpu-migrations,page-faults
set -- instructions:u instructions:k cycles:u cycles:k
for counters in 0 1 2 3 4; do
    time_switch "floor-$counters" floor $counters
    echo "{\"attribution\": false, \"profiles\": {\"default\": {\"events\": \"$events\"}}}" >/etc/oci-perf/config.json
    oci-perf shared start >/dev/null
    for name in one other; do
        echo "{\"id\": \"$name$counters\", \"pid\": $(workload hold /cg/$name)}" | oci-perf-hook
    done
    time_switch "shared-$counters" switch
    oci-perf shared stop >/dev/null
    echo 1 | tee /cg/one/cgroup.kill >/cg/other/cgroup.kill
    sleep 1
    [ $# = 0 ] || { events=$events,$1 && shift; }
done
poweroff -f
