#!/bin/sh
# The init of the Arm VM. Prints "RESULT NAME JSON" lines, which arm.bats judges.
/bin/busybox --install -s /bin
mkdir -p /proc /sys /dev /etc/oci-perf /cg
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mount -t bpf bpf /sys/fs/bpf
# QEMU has one count of instructions for all CPUs, so it is exact only while the others rest.
taskset -p 1 $$ >/dev/null
LOOP=200000000
CPU1=/sys/devices/system/cpu/cpu1/online
TEN=$(for n in 0 1 2 3 4 5 6 7 8 9; do printf 'instructions/name=i%s/u,' $n; done)
SIX=$(for n in 0 1 2 3 4 5; do printf 'r8/name=i%s/u,' $n; done)
SIX_PINNED=$(echo "$SIX" | sed 's|/u,|/uD,|g')

profile() { echo "{\"checkpoint_seconds\": 0.05, \"profiles\": {\"default\": {\"events\": \"$1\", \"metrics\": [$2]}}}" >/etc/oci-perf/config.json; }
result() { echo "RESULT $1 $(tr -d '\n')"; }
start() {
    name=$1
    shift
    mkdir "/cg/$name"
    pid=$(workload hold "/cg/$name" "$@")
    echo "{\"id\": \"$name\", \"pid\": $pid}" | oci-perf-hook
}
end() {
    kill -USR1 "$pid"
    workload await "$pid"
    echo "{\"id\": \"$name\", \"status\": \"stopped\"}" | oci-perf-hook
    oci-perf show --json "$name" | result "$name"
}
unload() { oci-perf shared stop >/dev/null; }
# One timer interrupt on the resting CPU adds some 2,000 instructions, which is 1% of a short count.
on_one_cpu() { echo 0 >$CPU1; }
on_both_cpus() { echo 1 >$CPU1; }

# scenarios PREFIX COMMAND: the command makes the backend ready for the profile.
scenarios() {
    profile instructions:u,cycles:u '{"MetricName": "ipc", "MetricExpr": "instructions:u / cycles:u"}'
    $2
    start "$1-loop" loop $LOOP
    end
    start "$1-split" loop $((LOOP / 4)) exec /bin/workload loop $LOOP
    end
    start "$1-gone" pin 1 loop $LOOP pin 0 pause loop $LOOP
    kill -USR1 "$pid"
    sleep 0.5
    echo 0 >$CPU1
    end
    $2
    start "$1-offline" loop $LOOP
    end
    start "$1-came" loop $LOOP pause pin 1 loop $LOOP
    kill -USR1 "$pid"
    sleep 0.5
    echo 1 >$CPU1
    end
    start "$1-after-it-came" loop $LOOP pin 1 loop $LOOP
    end
    $2
    start "$1-returned" loop $LOOP pause pin 1 loop $LOOP
    kill -USR1 "$pid"
    sleep 0.5
    echo 0 >$CPU1
    echo 1 >$CPU1
    end
    start "$1-after-it-returned" loop $LOOP pin 1 loop $LOOP
    end

    profile 'task-clock,cs,{instructions,cycles}:u'
    on_one_cpu
    $2
    start "$1-naps" naps 200
    end
    on_both_cpus

    profile "$TEN"
    $2
    start "$1-ten" loop $((LOOP * 4))
    end
    start "$1-ten-split" loop $LOOP exec /bin/workload loop $((LOOP * 4))
    end
    start "$1-watched" loop $((LOOP * 4)) pin 1 sleep 20 loop $((LOOP * 8))
    kill -USR1 "$pid"
    for _ in $(seq 15); do
        oci-perf show --json "$name" | result "$1-live"
    done
    workload await "$pid"

    profile 'instructions:uD,{r8,r8,r8,r8,r8,r8}:u,cycles:u'
    on_one_cpu
    $2
    start "$1-starved" loop $LOOP
    end
    on_both_cpus
    unload
}

reload() {
    unload
    oci-perf --verbose shared start 2>&1 | grep -v perf_event_open | tail -n 20
}

# A process spins on the isolated CPU, where nothing ever takes its place, and this shell moves it in and out again.
# A busy host stretches each step, so the clock is read on both sides of each move.
moved() {
    start "$1"
    mover=$(workload hold /cg pin 1 spin 1000000)
    kill -USR1 "$mover"
    sleep 0.3
    read -r before_in _ </proc/uptime
    echo "$mover" >"/cg/$1/cgroup.procs"
    read -r after_in _ </proc/uptime
    sleep 1
    read -r before_out _ </proc/uptime
    echo "$mover" >/cg/cgroup.procs
    read -r after_out _ </proc/uptime
    sleep 0.5
    kill "$mover"
    end
    echo "[$before_in, $after_in, $before_out, $after_out]" | result "$1-times"
}

calls_to_cpu1() { awk '/Function call/ {print $3}' /proc/interrupts; }

undisturbed() {
    sed -i 's|^{|{"attribution": true, |' /etc/oci-perf/config.json
    reload
    before=$(calls_to_cpu1)
    start undisturbed pause
    kill -USR1 "$pid"
    oci-perf sweep >/dev/null
    oci-perf export --format prometheus >/dev/null
    end
    after=$(calls_to_cpu1)
    reload
    echo "{\"before\": $before, \"after\": $after, \"on_load\": $(calls_to_cpu1)}" | result undisturbed-calls
    unload
}

many_cpus() {
    for cpu in 1 2 32 33 34 35 36 37 38 39 63; do
        echo 0 >/sys/devices/system/cpu/cpu$cpu/online
    done
    say online </sys/devices/system/cpu/online
    profile instructions:u,page-faults,cpu-migrations
    for backend in cgroup shared; do
        [ $backend = cgroup ] || reload
        # shellcheck disable=SC2046 # the steps are words
        start $backend-many exec /bin/workload mark $(for cpu in 3 31 40 62; do echo pin $cpu loop $((LOOP / 4)) faults 1000; done) \
            account /$backend-account
        end
        result $backend-many-account </$backend-account
    done
}

# With room for 2,000 open files, each keeper takes 80.
crowd() {
    profile "$(seq -s, 20 | sed 's/[0-9]*/cs/g')"
    echo 2000 >/proc/sys/fs/file-max
    oci-perf doctor --json | result files-before
    for n in $(seq 14); do
        start "crowd-$n" 2>/dev/null
    done
    oci-perf export | result crowd
    oci-perf doctor --json | result files-after
    cut -f1 /proc/sys/fs/file-nr | result files-open
}

set_clock() { date -s "@$(($(date +%s) + $1))" >/dev/null; }
stored() { find /var/lib/oci-perf/reports -name '*.json' | wc -l; }
run_of() { start "$@" && end >/dev/null; }

clock_steps() {
    profile page-faults
    rm -r /var/lib/oci-perf/reports
    run_of before
    run_of stepped faults 100
    set_clock $((91 * 86400))
    run_of ahead
    oci-perf sweep >/dev/null
    stored | result stored-ahead
    set_clock $((-92 * 86400))
    rmdir /cg/stepped
    run_of stepped faults 5000
    oci-perf show --json stepped | result stepped-back
    set_clock $((2 * 86400))
    oci-perf show --json stepped | result stepped-forward-again
    # A clock that stays ahead is believed once a report that it dated is a week old.
    set_clock $((91 * 86400))
    run_of stays-ahead
    set_clock $((8 * 86400))
    run_of week-later
    set_clock $((8 * 86400))
    oci-perf sweep >/dev/null
    oci-perf export | result kept-at-last
}

say() { sed 's/["\\]/\\&/g; s/^/"/; s/$/"/' | result "$1"; }

# What doctor and the agent find must not depend on what is loaded, and a container is told what starved it.
beside_shared() {
    profile "$SIX"
    reload
    oci-perf doctor --json | result doctor-beside-full
    echo '{"backend": "task", "profiles": {"default": {"events": "instructions:u"}}}' >/etc/oci-perf/config.json
    start task-beside-shared loop $LOOP
    end
    profile instructions:u,cycles:u
    start cgroup-beside-shared loop $LOOP
    end

    profile "$SIX"
    start lender loop $LOOP
    lender=$pid
    sed -i 's|^{|{"shared_max_containers": 9, |' /etc/oci-perf/config.json
    oci-perf shared start >/dev/null
    start borrower loop $LOOP
    end
    name=lender pid=$lender
    end

    profile "$SIX_PINNED"
    reload
    reload
    oci-perf doctor --json | result doctor-beside-pinned
    start pinned-again loop $LOOP
    end
    # A second load finds the PMU full, and has it to itself once the first has gone.
    sed -i 's|^{|{"bpf_dir": "/sys/fs/bpf/second", |; s|r8/name=i4/uD,r8/name=i5/uD|{r8/name=i4/,r8/name=i5/}:uD|' /etc/oci-perf/config.json
    oci-perf shared start 2>&1 | head -1 | say no-room
    start pinned-without-room loop $LOOP
    end
    rm -r /sys/fs/bpf/oci-perf
    sleep 1
    start pinned-revived loop $LOOP pin 1 loop $LOOP
    end
    unload
}

# CPU 1 is given to a PMU of which the kernel knows nothing, and so lacks every event that is asked of that.
as_hybrid() {
    devices=/sys/bus/event_source/devices
    real=$(basename $devices/armv*)
    mkdir -p /pmus/software "/pmus/$real" /pmus/armv8_small
    cat $devices/software/type >/pmus/software/type
    cat "$devices/$real/type" >"/pmus/$real/type"
    echo 0 >"/pmus/$real/cpus"
    echo 999 >/pmus/armv8_small/type
    echo 1 >/pmus/armv8_small/cpus
    mount --bind /pmus $devices
    for backend in cgroup shared; do
        profile "r8:u,task-clock,$real/r8/u"
        [ $backend = cgroup ] || reload
        start $backend-hybrid loop $LOOP pin 1 loop $((LOOP / 2))
        end
    done
    unload
    echo '{"backend": "task", "profiles": {"default": {"events": "instructions:u"}}}' >/etc/oci-perf/config.json
    # For a generic event the kernel passes over a type that it does not know, so that takes one that refuses it.
    cat /pmus/software/type >/pmus/armv8_small/type
    start task-hybrid loop $LOOP
    end
    umount $devices
}

# trees KERNEL: on cgroup v2, with every controller.
trees() {
    profile task-clock
    mkdir /cg/trees
    echo +cpu +memory +pids >/cg/cgroup.subtree_control
    echo +cpu +memory +pids >/cg/trees/cgroup.subtree_control
    for backend in cgroup shared; do
        [ $backend = cgroup ] || reload
        for seed in 6 9 11; do
            random-tree.sh $seed "$backend-$seed" /cg/trees /cg/trees /cg/trees /cg/trees | result "$1-tree"
        done
        start "trees/$1-$backend-group" child keep 3000
        echo 1 >"/cg/$name/memory.oom.group"
        echo $((8 << 20)) >"/cg/$name/memory.max"
        end | sed 's|trees/||'
    done
    unload
}

# spells KERNEL: after trees. Each container rests for 7 s, is throttled for 12 s, and rests again. Meanwhile the wall
# clock steps forward by an hour, and back by two.
spells() {
    echo '{"profiles": {"default": {"events": "task-clock"}}}' >/etc/oci-perf/config.json
    for backend in cgroup shared; do
        [ $backend = cgroup ] || reload
        start "$1-$backend-spell" keep 100 pause spin 120 pause
        echo 1000 100000 >"/cg/$name/cpu.max"
        kill -USR1 "$pid"
        sleep 3
        set_clock 3600
        sleep 4
        kill -USR1 "$pid"
        sleep 6
        set_clock -7200
        sleep 14
        end | sed "s/}$/, \"clock\": $(date +%s)}/"
    done
    unload
}

# stacks KERNEL
stacks() {
    mkdir /cg/stacks
    oci-perf stat --stacks=instructions:u --format json --for-each-cgroup stacks -- \
        workload join /cg/stacks exec /bin/known parse $((LOOP * 3 / 2)) render $((LOOP / 2)) distract 2 back_off 200 | result "$1-stacks"
}

# What must hold on every kernel.
basics() {
    mount -t cgroup2 cgroup2 /cg
    echo +pids >/cg/cgroup.subtree_control
    uname -r | say "$1-release"
    oci-perf selftest --json | result "$1-selftest"
    stacks "$1"
    profile instructions:u,page-faults
    start "$1-cgroup" loop $((LOOP / 4)) exec /bin/workload loop $LOOP faults 1000
    end
}

if grep -q kernel=5.10 /proc/cmdline; then
    basics 5.10
    oci-perf shared start 2>&1 | tail -1 | say 5.10-shared
    echo '{"backend": "task", "profiles": {"default": {"events": "instructions:u"}}}' >/etc/oci-perf/config.json
    on_one_cpu
    start 5.10-task child exec /bin/workload loop $LOOP
    end
elif grep -q kernel=6.12 /proc/cmdline; then
    # QEMU's Neoverse N1 counts no more than its Cortex-A57, as if a hypervisor filtered the rest.
    basics 6.12
    sed -i 's|^{|{"attribution": true, |' /etc/oci-perf/config.json
    oci-perf shared start 2>&1 >/dev/null | head -1 | say 6.12-load
    start 6.12-shared loop $((LOOP / 4)) exec /bin/workload loop $LOOP faults 1000
    kill -USR1 "$pid"
    workload await "$pid"
    rmdir /cg/6.12-shared
    end 2>/dev/null
    unload
    # From Linux 6.2 these are read from the kernel's memory, in which they are replaced after a CPU has been offline.
    profile page-faults,cpu-migrations
    oci-perf shared start >/dev/null
    start 6.12-returned pin 1 faults 1000 pin 0 pause pin 1 faults 1000
    kill -USR1 "$pid"
    sleep 0.5
    on_one_cpu
    on_both_cpus
    end
    start 6.12-after-it-returned repeat 10 pin 1 faults 100 pin 0 faults 100
    end
    unload
    for backend in cgroup shared; do
        profile 'instructions,stall_frontend,branches:u,r1000,instructions:h' '"topdown_frontend_bound"'
        [ $backend = cgroup ] || reload
        start $backend-zero loop $LOOP
        end
    done
    unload
    rm /etc/oci-perf/config.json
    oci-perf doctor --json | result doctor-zero
    as_hybrid
    trees 6.12
    spells 6.12
elif grep -q cpus=64 /proc/cmdline; then
    mount -t cgroup2 cgroup2 /cg
    echo +pids >/cg/cgroup.subtree_control
    many_cpus
elif grep -q isolcpus /proc/cmdline; then
    mount -t cgroup2 cgroup2 /cg
    echo +pids >/cg/cgroup.subtree_control
    profile task-clock
    moved cgroup-moved
    reload
    moved shared-moved
    undisturbed
    profile task-clock
    # Under Xen, a kernel before 6.5 has no tracepoint that tells of the move.
    mount -t tmpfs tmpfs /sys/hypervisor && echo xen >/sys/hypervisor/type
    reload
    moved blind-moved
    unload
    clock_steps
    crowd
elif grep -q cgroup=v1 /proc/cmdline; then
    mount -t cgroup -o perf_event,freezer,cpu,cpuacct,memory,pids,blkio cgroup /cg
    profile instructions:u
    start v1-loop loop $((LOOP / 2)) fork sleep 100 loop $((LOOP / 2))
    kill -USR1 "$pid"
    sleep 1
    oci-perf show --json v1-loop | result v1-loop
    profile task-clock
    start v1-totals spin 300 faults 5000 workers 4 sleep 10
    echo 20000 >/cg/v1-totals/cpu.cfs_quota_us
    end
    oci-perf shared start 2>&1 | say v1-shared
    umount /cg
    mount -t cgroup -o none,name=plain cgroup /cg
    profile instructions:u
    oci-perf doctor --json | result doctor-without-controller
    start without-controller child exec /bin/workload loop $LOOP
    end
else
    mount -t cgroup2 cgroup2 /cg
    echo +pids >/cg/cgroup.subtree_control
    oci-perf doctor --json | result doctor
    taskset 3 oci-perf selftest --json | result 6.1-selftest
    start default loop $LOOP
    end
    start default-split loop $((LOOP / 4)) exec /bin/workload loop $LOOP
    end
    start default-more loop $((LOOP / 4)) exec /bin/workload loop $((LOOP * 2))
    end
    oci-perf diff --json default-split default-more | result more-work
    on_one_cpu
    start default-naps naps 200
    end
    profile task-clock
    start software
    software=$pid
    profile 'task-clock,cs,{instructions,cycles}:u'
    start beside-software naps 200
    end
    profile "$TEN"
    start ten-beside-software loop $((LOOP * 4))
    end
    kill -USR1 "$software"
    profile instructions:u
    start alone-naps naps 200
    end
    on_both_cpus
    profile '{r8,r8,r8,r8,r8,r8,r8}:u'
    start crowded loop $LOOP
    end
    echo '{"backend": "task", "profiles": {"default": {"events": "instructions:u"}}}' >/etc/oci-perf/config.json
    cp /bin/workload /set-uid && chown 1 /set-uid && chmod 4755 /set-uid
    start task-plain child exec /bin/workload loop $LOOP
    end
    start task-set-uid child exec /set-uid loop $LOOP
    end
    scenarios cgroup true
    scenarios shared reload
    beside_shared
    trees 6.1
    spells 6.1
fi
poweroff -f
