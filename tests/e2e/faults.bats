#!/usr/bin/env bats
# What happens when things go wrong.

# shellcheck source=tests/lab/checks.bash
. "$BATS_TEST_DIRNAME/../lab/checks.bash"

@test "poststop twice, or with no prestart, does nothing" {
    poststop nobody
    count app
    poststop app
    has_stored 1
}

@test "prestart twice for one process is one run" {
    halfway
    prestart app
    profile cs
    prestart app
    finish app
    has_stored 1
    expect app '.events[0].value == 150'
    nothing_left
}

@test "a killed keeper's last checkpoint becomes a partial report, by poststop or by the sweep" {
    for finisher in "finish app" "oci-perf sweep"; do
        halfway
        kill -KILL "$KEEPER"
        "$WORKLOAD" await "$KEEPER"
        $finisher
        expect app '.run.outcome == "partial" and .events[0].value == 100 and (.run.reason | test("killed"))'
        nothing_left
    done
    has_stored 2
}

@test "a stuck keeper is killed within poststop's five seconds" {
    halfway
    kill -STOP "$KEEPER"
    release app
    await app
    state app stopped | timeout 5 "$HOOK"
    expect app '.run.outcome == "partial" and .events[0].value == 100'
    nothing_left
}

@test "a keeper that is told to stop reads once more" {
    for signal in TERM PIPE; do
        rm -rf "$LAB/reports"
        halfway
        kill -$signal "$KEEPER"
        eventually has_stored 1
        expect app '.run.outcome == "partial" and .events[0].value == 100 and (.run.reason | test("told to stop"))'
        finish app
        has_stored 1
    done
}

@test "with the report disk full the counts wait for a sweep" {
    mkdir "$LAB/reports"
    mount -t tmpfs -o size=64k tmpfs "$LAB/reports"
    run ! dd if=/dev/zero of="$LAB/reports/ballast"
    halfway
    finish app
    has_stored 0
    run -1 oci-perf sweep
    contains "$output" "No space left"
    rm "$LAB/reports/ballast"
    oci-perf sweep
    [ "$(find "$LAB/reports" -type f | wc -l)" = 1 ]
    expect app '.run.outcome == "complete" and .events[0].value == 150'
    nothing_left
}

@test "an upgrade: old keepers finish" {
    cp "$HOOK" "$LAB/oci-perf-hook"
    HOOK=$LAB/oci-perf-hook halfway
    rm "$LAB/oci-perf-hook"
    finish app
    expect app '.run.outcome == "complete" and .events[0].value == 150'
}

@test "the files of the first release still open" {
    mkdir "$LAB/run"
    cp -r "$ROOT"/tests/formats/1/run/* "$LAB/run"
    cp -r "$ROOT/tests/formats/1/reports" "$LAB"
    sed -i "s|/var/lib/oci-perf/reports|$LAB/reports|" "$LAB"/run/*/*.json
    configure '"max_report_age_days": 0'
    oci-perf sweep
    expect ended '.run.outcome == "complete" and .events[0].value == 1000 and (.timeline.rates[0] | length > 2)'
    expect live '.run.outcome == "partial" and .events[0].value == 1000 and .metrics[0].value > 0'
}

@test "a process that outlives the first is counted, but not waited for without end" {
    profile $CALLS
    create app getppid 1 fork sleep 400 getppid 9
    prestart app
    release app
    eventually has_stored 1
    expect app '.run.outcome == "complete" and .events[0].value == 10 and .run.duration_ns > 400e6'
    count removed fork getppid 7 pause
    expect removed '.run.outcome == "partial" and .events[0].value == 7'
    profile $CALLS '"linger_seconds": 0.2'
    create daemon fork pause
    prestart daemon
    release daemon
    eventually expect daemon '.run.outcome == "partial" and (.run.reason | test("still in its cgroup"))'
}

@test "a pid that has died, or belongs to a younger process, is not counted" {
    create dead
    release dead
    await dead
    prestart dead
    expect dead '.run.outcome == "skipped" and (.run.reason | test("already ended"))'
    { sleep 0.5 && create reused && state reused creating; } | hook
    expect reused '.run.outcome == "skipped" and (.run.reason | test("younger"))'
}

@test "a read that fails on one CPU makes the count incomplete" {
    needs strace
    [ "$(nproc)" -gt 1 ] || skip "needs two CPUs"
    profile $CALLS
    create app pin 0 getppid 30 pin 1 getppid 12
    # Every second read of a counter is that of CPU 1, on two CPUs; with more, of some CPUs.
    state app creating | strace -o /dev/null -f -P 'anon_inode:[perf_event]' -e trace=read \
        -e "inject=read:error=EIO:syscall=getpid:when=2+$(getconf _NPROCESSORS_ONLN)" "$HOOK" 3>&- &
    eventually expect app '.run.outcome == "running"'
    finish app
    wait $!
    expect app '.events[0] | .status == "incomplete" and .value == 30 and (.reason | test("could not be read"))'
}

@test "a truncated checkpoint or report is named and passed over" {
    count whole
    head -c 300 "$LAB"/reports/*.json >"$LAB/cut"
    mv "$LAB/cut" "$LAB/reports/cut.json"
    halfway
    kill -KILL "$KEEPER"
    truncate -s 100 "$LAB"/run/*/checkpoint.json
    run -0 oci-perf ls
    contains "$output" cut.json
    contains "$output" checkpoint.json
    contains "$output" whole
    finish app
    expect app '.run.outcome == "partial" and .events[0].value == null'
    halfway
    kill -KILL "$KEEPER"
    truncate -s 100 "$LAB"/run/*/*.json
    "$WORKLOAD" await "$KEEPER"
    run -0 oci-perf sweep
    contains "$output" start.json
    nothing_left
}

@test "a hook that is killed at any step of prestart harms nothing, and leaves nothing that a sweep does not take" {
    needs strace
    profile page-faults
    local call nth runs=0 workers_killed=0
    for call in pidfd_open:1 mkdirat:1 flock:1 perf_event_open:2 openat:14 write:2 setsid:1 sendto:1 seccomp:1 renameat:2 fsync:1 unlinkat:3; do
        for nth in $(seq "${call#*:}"); do
            local id=killed-$((++runs)) status=0
            create $id faults 100
            state $id creating | strace -D -o "$LAB/trace" -f -e "trace=?${call%:*},?clone,?clone3" \
                -e "inject=?${call%:*}:signal=KILL:when=$nth" "$HOOK" 2>"$LAB/said" 3>&- || status=$?
            finish $id
            # The signal may hit the supervisor itself, in the loader or as it passes a message on. A worker's death is no failure.
            if [ $status != 0 ]; then
                [ $status = 137 ]
                eventually grep -E "^$(awk '{print $1; exit}' "$LAB/trace") +\+\+\+ killed" "$LAB/trace"
            fi
            if [ $status = 0 ] && grep -q "worker died" "$LAB/said"; then
                workers_killed=$((workers_killed + 1))
            fi
        done
    done
    [ $workers_killed -ge 8 ]
    eventually no_keepers
    oci-perf sweep
    nothing_left
    oci-perf export | holds 'length > 5 and (map(.container.id) | length == (unique | length)) and
        all(.run.outcome == "partial" or .events[0].value >= 100)'
}

@test "a worker that crashes does not fail the container, nor break the pipe of its state" {
    needs strace
    create crashed
    run -0 strace -o /dev/null -f -e trace=mkdirat -e inject=mkdirat:signal=KILL "$HOOK" < <(state crashed creating)
    contains "$output" "worker died"
    set -o pipefail
    padded_state crashed 1M | strace -o /dev/null -f -e trace=umask -e inject=umask:signal=KILL "$HOOK"
}

# slowed_by SECONDS ID: a prestart whose worker is held up, and which must return in time all the same.
slowed_by() {
    state "$2" creating | timeout 5.5 strace -DD -o /dev/null -f -e trace=mkdirat -e "inject=mkdirat:delay_enter=${1}s" "$HOOK" 3>&-
}

# bats test_tags=slow
@test "a slow worker counts the rest of the run, whatever it has to say; one that hangs leaves a report" {
    needs strace
    profile "$CALLS,no-such-event"
    create slow getppid 40
    create hung
    slowed_by 6 slow &
    slowed_by 17 hung
    wait $!
    eventually expect slow '.run.outcome == "running" and .events[0].value == 0'
    finish slow
    expect slow '.run.outcome == "partial" and (.run.reason | test("began late")) and .events[0].value == 40'
    TIMEOUT=15 eventually has_stored 2
    expect hung '.run.outcome == "skipped" and (.run.reason | test("hung"))'
    finish hung
    nothing_left
}

# limited_to BYTES COMMAND...: in a cgroup with that much memory and no swap.
limited_to() {
    local cgroup=/sys/fs/cgroup/memory/$PARENT/engine limit=memory.limit_in_bytes swap=memory.swappiness
    if [ ! -d /sys/fs/cgroup/memory ]; then
        cgroup=$CGROUPS/engine limit=memory.max swap=memory.swap.max
        echo +memory >"$CGROUPS/cgroup.subtree_control"
    fi
    mkdir -p "$cgroup"
    echo "$1" >"$cgroup/$limit"
    echo 0 >"$cgroup/$swap"
    (echo 0 >"$cgroup/cgroup.procs" && exec "${@:2}") 3>&-
}

# bats test_tags=plain
@test "a state larger than the engine's memory is counted; a worker that the OOM killer takes leaves exit 0" {
    profile $CALLS
    create large getppid 9
    padded_state large 30M >"$LAB/state"
    limited_to 6M "$HOOK" <"$LAB/state"
    finish large
    expect large '.run.outcome == "complete" and .events[0].value == 9'
    create killed
    head -c 20M /dev/zero | tr '\0' ' ' >>"$OCI_PERF_CONFIG"
    run -0 limited_to 12M "$HOOK" < <(state killed creating)
    contains "$output" "worker died"
}
