#!/usr/bin/env bats
# shellcheck disable=SC2016 # the inner shells have variables of their own
# Readers and sweeps that see only a part of the machine, as the agent does from its pod.

# shellcheck source=tests/lab/checks.bash
. "$BATS_TEST_DIRNAME/../lab/checks.bash"

# elsewhere SET_UP COMMAND: in this pid namespace, with mounts and a host name of its own.
elsewhere() { LAB=$LAB CGROUP_MOUNT=$CGROUP_MOUNT unshare --mount --uts sh -ec "hostname the-reader; $1; $2"; }
accounts() { oci-perf shared status --json | jq .containers; }

@test "a reader that cannot see the pins ends no run" {
    load_with $CALLS
    create app getppid 10 pause getppid 5
    prestart app
    release app
    eventually expect app '.events[0].value == 10'
    for view in 'umount $LAB/bpf' 'mount -t tmpfs tmpfs $LAB/bpf' 'mount -t bpf bpf $LAB/bpf'; do
        elsewhere "$view" 'oci-perf sweep -q; oci-perf show --json app' | holds '.run.outcome == "running"'
    done
    release app
    await app
    elsewhere 'umount $LAB/bpf' 'oci-perf sweep'
    has_stored 0
    poststop app
    expect app '.run.outcome == "complete" and .events[0].value == 15'
    [ "$(accounts)" = 0 ]
}

@test "a reader that cannot see the cgroup or the process takes neither for gone, and leaves its own name out" {
    load_with $CALLS
    create app getppid 1 fork pause getppid 2
    prestart app
    elsewhere 'mount -t tmpfs tmpfs /proc/'"${PIDS[app]}" 'oci-perf sweep'
    release app
    await app
    elsewhere 'mount -t tmpfs tmpfs $CGROUP_MOUNT' 'oci-perf sweep'
    has_stored 0
    kill -USR1 "$(cat "$CGROUPS/app/cgroup.procs")"
    eventually grep -qx 'populated 0' "$CGROUPS/app/cgroup.events"
    elsewhere true 'oci-perf sweep'
    has_stored 1
    expect app ".run.outcome == \"complete\" and .events[0].value == 3 and .host.name == \"$(hostname)\" and .host.cpu != null"
}

@test "a reader with a boot id or clocks of its own neither ends a run nor lengthens it" {
    load_with $CALLS
    create app getppid 4
    prestart app
    echo 11111111-1111-1111-1111-111111111111 >"$LAB/boot"
    elsewhere 'mount --bind $LAB/boot /proc/sys/kernel/random/boot_id' 'oci-perf sweep'
    elsewhere 'mount -t tmpfs tmpfs /proc/sys' 'oci-perf sweep'
    unshare --time --monotonic 5000 --boottime 5000 --fork oci-perf sweep
    has_stored 0
    finish app
    expect app '.run.outcome == "complete" and .events[0].value == 4 and .run.duration_ns < 1000e9'
}

@test "a run ends when its load is known to be gone, even with the file system" {
    load_with $CALLS
    create app pause
    prestart app
    umount "$LAB/bpf"
    sweeps() { oci-perf sweep && has_stored 1; }
    eventually sweeps
    expect app '.run.outcome == "partial" and (.run.reason | test("unloaded"))'
}

@test "the accounts of a deleted run_dir are collected, by one who can see that it is deleted" {
    load_with $CALLS '"shared_max_containers": 2'
    for id in one two; do
        create $id
        prestart $id
    done
    mkdir "$LAB/empty"
    sed "s|$LAB/run|$LAB/other-run|" "$OCI_PERF_CONFIG" >"$LAB/other.json"
    oci-perf --config "$LAB/other.json" sweep
    elsewhere 'mount -t tmpfs tmpfs $LAB/run' 'oci-perf sweep'
    elsewhere 'mount --bind $LAB/empty $LAB/run' 'oci-perf sweep'
    [ "$(accounts)" = 2 ]
    rm -r "$LAB/run"
    oci-perf sweep
    [ "$(accounts)" = 0 ]
    for id in one two; do
        prestart $id
    done
    rm -r "$LAB/run"
    count three getppid 3
    expect three '.run.backend == "shared" and .run.notes == [] and .events[0].value == 3'
    [ "$(accounts)" = 0 ]
}
