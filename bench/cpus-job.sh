#!/bin/sh
# The init of the Arm VM for "bench/run cpus". Its clock counts instructions. Prints "SAMPLE BACKEND INSTRUCTIONS" lines.
/bin/busybox --install -s /bin
mkdir -p /proc /sys /dev /cg
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mount -t bpf bpf /sys/fs/bpf
mount -t cgroup2 cgroup2 /cg
echo +pids >/cg/cgroup.subtree_control

# The first stays, so that no other has to wait for the kernel to patch its scheduler.
for backend in cgroup shared; do
    [ $backend = cgroup ] || oci-perf shared start >/dev/null
    for n in 0 1 2 3; do
        mkdir "/cg/$backend$n"
        pid=$(workload hold "/cg/$backend$n")
        echo "{\"id\": \"$backend$n\", \"pid\": $pid}" >/state
        sleep 0.1
        instructions=$(stopwatch run /state /bin/oci-perf-hook)
        [ $n != 0 ] || continue
        echo "SAMPLE $backend $instructions"
        kill -USR1 "$pid"
        sleep 0.5
    done
done
poweroff -f
