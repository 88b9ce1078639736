#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2030,SC2031 # jq has variables of its own, and each test its own PIDS
# How a real container ended: stopped, never started, or stuck at a limit.

# shellcheck source=tests/lab/checks.bash
. "$BATS_TEST_DIRNAME/../lab/checks.bash"

has_ended() { expect "$1" '.run.outcome == "complete"'; }

stops() {
    podman_run -d --name "$BACKEND-killed" "$IMAGE" /workload pause
    podman stop --time 0 "$BACKEND-killed"
    podman_run -d --name "$BACKEND-polite" "$IMAGE" /bin/sh -c 'trap "exit 143" TERM; echo ready; /workload pause & wait'
    eventually has_logged "$BACKEND-polite" ready
    podman stop "$BACKEND-polite"
    for name in killed polite; do
        eventually has_ended "$BACKEND-$name"
        expect "$BACKEND-$name" ".findings == [] and .run.stopped_by_engine == $([ "$BACKEND" = shared ] && echo true || echo null)"
    done
    contains "$(oci-perf show "$BACKEND-killed")" "$([ "$BACKEND" = shared ] && echo "stopped by its engine" || echo "signal 9 (Killed)")"
    run -3 oci-perf diff --fail-if 'page-faults>5%' "$BACKEND-polite" "$BACKEND-polite"
    oci-perf export --by image | holds '.[0] | .findings == [] and .run.failed_runs == 0'
}

# bats test_tags=timed
@test "a stop is no failure, although no gate passes on it" {
    needs_podman
    under_each_backend stops
    # Nobody sent this one a signal.
    run -143 podman_run --rm --name unasked "$IMAGE" /workload exit 143
    expect unasked '.run.stopped_by_engine == false and .findings[0].cause == "failed"'
}

never_starts() {
    run ! podman_run --rm --name "$BACKEND-absent" "$IMAGE" /absent
    run ! podman_run --rm --name "$BACKEND-script" -v "$LAB/script:/script" "$IMAGE" /script
    for name in absent script; do
        expect "$BACKEND-$name" '.run.never_started and (.findings | map(.cause) == ["failed"] and (.[0].message | startswith("Never started")))'
        [[ $(oci-perf show "$BACKEND-$name" | head -3) != *@(complete|logs)* ]]
    done
    run -1 podman_run --rm --name "$BACKEND-failed" "$IMAGE" /workload exit 1
    expect "$BACKEND-failed" '.run.never_started == null and (.findings[0].message | test("logs"))'
}

# bats test_tags=slow,timed
@test "a container whose program or interpreter does not exist never started" {
    needs_podman
    echo '#!/absent' | install /dev/stdin "$LAB/script"
    under_each_backend never_starts
}

meets_pids_limit() {
    podman_run --rm --name "$BACKEND-free" "$IMAGE" /workload workers 30 sleep 50
    podman_run --rm --name "$BACKEND" --pids-limit 20 "$IMAGE" /workload child workers 30 sleep 250
    expect "$BACKEND" '(resource("pids_refused") | .status == "counted" and .value == 12) and
        (.findings | map(.cause) == ["pids_limit"] and (.[0].message | test("its pids limit of 20.* 12 .*--pids-limit")))'
    expect "$BACKEND-free" 'resource("pids_refused").value == 0 and .findings == []'
    oci-perf diff --json "$BACKEND-free" "$BACKEND" | holds '.cause == "pids_limit" and all(.findings[]; .cause != "idle")'
}

# bats test_tags=slow,timed
@test "a pids limit that refuses forks is the cause, and not idle time" {
    needs_podman
    under_each_backend meets_pids_limit
}

hangs() {
    podman_run -d --name "$BACKEND" --memory 16m --memory-swap 16m --oom-kill-disable "$IMAGE" /workload keep 10000
    eventually expect "$BACKEND" '.findings[0] | .cause == "memory_limit" and (.message | test("^Now: hung at its memory limit of 16 MiB"))'
    podman stop --time 0 "$BACKEND"
    eventually has_ended "$BACKEND"
    expect "$BACKEND" '.findings | map(.cause) == ["memory_limit"]'
}

# bats test_tags=timed
@test "a container that hangs at its memory limit has that finding, while it hangs and after it is stopped" {
    [ -e /sys/fs/cgroup/memory/memory.oom_control ] || skip "only cgroup v1 can disable the OOM killer"
    needs_podman
    under_each_backend hangs
}
