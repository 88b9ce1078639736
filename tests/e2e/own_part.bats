#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2030,SC2031 # jq has variables of its own, and each test its own PIDS
# The runtime's set-up, told apart from the program.

# shellcheck source=tests/lab/checks.bash
. "$BATS_TEST_DIRNAME/../lab/checks.bash"

known_parts() {
    create "$1" getppid 700 faults 300 sleep 100 exec "$WORKLOAD" getppid 50000 faults 2000 spawn 3 sleep 50
    prestart "$1"
    finish "$1"
    expect "$1" "(event(\"$CALLS\") | .value == 50700 and (.setup - 700 | fabs) <= (.setup_error // 0)) and .run.backend == \"$1\" and
        (.run.setup_ns | . > 1e8 and . < 3e8) and .run.duration_ns - .run.setup_ns > 5e7 and
        event(\"duration_time\").setup == .run.setup_ns and (event(\"page-faults\").setup | . >= 300 and . < 350)"
}

# bats test_tags=timed
@test "the set-up is exact or says by how much it may be off, under each backend" {
    local events=$CALLS,page-faults,duration_time
    for backend in cgroup task; do
        profile $events "\"backend\": \"$backend\""
        known_parts $backend
    done
    load_with $events
    known_parts shared
    expect shared '.events[0] | .setup == 700 and .setup_status == "counted"'
}

# bats test_tags=timed
@test "a program that is busy with an event as it starts still gets an exact set-up" {
    for backend in cgroup task; do
        profile $CALLS "\"backend\": \"$backend\""
        for run in 1 2 3 4 5; do
            create $backend$run getppid 700 sleep 20 exec "$WORKLOAD" getppid 50000
            prestart $backend$run
            finish $backend$run
            expect $backend$run '.events[0] | .value == 50700 and .setup == 700 and .setup_status == "counted"'
        done
    done
}

agrees_with_perf() {
    podman_run --rm --name "$BACKEND" "$IMAGE" /workload faults 1000
    expect "$BACKEND" "(own(\"page-faults\") - $1 | fabs) <= 10 and event(\"page-faults\").setup > 100 and .run.setup_ns > 1e6"
    # The exec counters must not show in the events' times.
    expect "$BACKEND" 'event("task-clock") | .value as $clock | .enabled_ns | near($clock; 0.01)'
}

@test "a real container's own page faults agree with perf stat within 10" {
    needs perf
    needs_podman
    under_each_backend agrees_with_perf "$(env -i "$(command -v perf)" stat -x, -e page-faults "$LAB/rootfs/workload" faults 1000 2>&1 | cut -d, -f1)"
}

# bats test_tags=timed
@test "tables, diff and gates take the program's own part; value keeps the whole" {
    profile $CALLS
    count a getppid 900 exec "$WORKLOAD" sleep 20 getppid 100
    count b getppid 900 exec "$WORKLOAD" sleep 20 getppid 200
    count whole getppid 1100
    run -0 oci-perf show a
    contains "$output" " 100 $CALLS"
    contains "$output" "the runtime's set-up, left out above: "
    contains "$(oci-perf show --with-setup a)" " 1,000 $CALLS"
    oci-perf show --format csv a | grep -F ",event,$CALLS,1000,"
    oci-perf show --format prometheus a | grep '^oci_perf_events_total.* 1000$'

    run -1 oci-perf diff --fail-if "$CALLS>50%" a b
    contains "$output" "changed by +100.00%"
    oci-perf diff --with-setup --fail-if "$CALLS>50%" a b
    expect whole '.run.setup_ns == null and .events[0].setup == null'
    oci-perf diff --json a whole | holds '.with_setup and .changes[1].change_percent == 10'
}

@test "a program that the kernel takes the exec counters from has no set-up, and no wrong one" {
    profile $CALLS
    install -m 4755 -o 1 "$WORKLOAD" "$LAB/set-uid"
    count app getppid 10 exec "$LAB/set-uid" getppid 500
    expect app '.events[0] | .value == 510 and .status == "counted" and .setup == null'
}

@test "a container that was restored, or ran already, has no set-up although it execs" {
    profile $CALLS
    for status in stopped running; do
        create $status getppid 10 exec "$WORKLOAD" getppid 500
        state $status $status | hook
        finish $status
        expect $status '.run.setup_ns == null and (.events[0] | .value == 510 and .setup == null)'
    done
}

@test "a missing PMU takes one line of a table" {
    count app spin 1
    run -0 oci-perf show app
    if [ "$(value app cycles)" = null ]; then
        [ "$(grep -cE 'cycles|instructions|branch|PMU|unsupported' <<<"$output")" = 1 ]
    else
        contains "$output" " cycles "
    fi
}

resources_of_a_short_job() {
    podman_run --rm --name "$BACKEND" "$IMAGE" /workload spin 12
    podman_run --rm --name "$BACKEND-larger" "$IMAGE" /workload spin 12 keep 150
    # runc's set-up takes more CPU time than the job.
    expect "$BACKEND" 'own("task-clock") as $clock | [resource("cpu_user", "cpu_system")] |
        (map(.value) | add) > 2 * $clock and (map(.value - .setup) | add | near($clock; 0.15))'
    oci-perf diff --json "$BACKEND" "$BACKEND-larger" | holds '.sides[1].numbers | map({(.name): .}) | add |
        (.cpu_user.mean + .cpu_system.mean) / .["task-clock"].mean < 1.15 and
        all(.memory_peak, .memory_anon_peak, .pids_peak; .upper_bound and .status == "scaled" and .change_percent == null)'
    oci-perf show "$BACKEND" | grep '≤[0-9]* pids_peak'
    for rule in 'pids_peak>2' 'memory_peak>10%' 'memory_peak<1MiB'; do
        run -3 oci-perf diff --fail-if "$rule" "$BACKEND" "$BACKEND-larger"
        contains "$output" "upper bound"
    done
    oci-perf diff --fail-if 'pids_peak>20' --fail-if 'memory_peak>64MiB' "$BACKEND" "$BACKEND-larger"
    podman_run --rm --name "$BACKEND-many" "$IMAGE" /workload sleep 50 workers 24 sleep 50
    run -1 oci-perf diff --fail-if 'pids_peak>20' "$BACKEND" "$BACKEND-many"
}

# bats test_tags=slow
@test "resources leave the set-up out, and a peak that may be the runtime's decides no rule" {
    needs_podman
    under_each_backend resources_of_a_short_job
}

anonymous_peaks() {
    podman_run --rm --name "$BACKEND-file" "$IMAGE" /workload keep 4000 passes 0 reread 100
    podman_run --rm --name "$BACKEND-spike" "$IMAGE" /workload sleep 100 faults 12000 sleep 100
    podman_run --rm --name "$BACKEND-shared" --tmpfs /t -w /t "$IMAGE" /workload passes 10 reread 40
    podman_run --rm --name "$BACKEND-removed" "$IMAGE" /bin/sh -c 'for n in 1 2 3; do busybox dd if=/dev/zero of=/f bs=64k count=$((n * 400)); busybox rm /f; done' 2>/dev/null
    expect "$BACKEND-removed" 'resource("memory_anon_peak").value < 8e6 and resource("memory_peak").value > 7e7'
    expect "$BACKEND-file" '(resource("memory_anon_peak").value | near(4000 * 4096; 0.15)) and resource("memory_peak").value > 1e8'
    expect "$BACKEND-spike" 'resource("memory_anon_peak") | .status == "scaled" and (.value | near(12000 * 4096; 0.05))'
    expect "$BACKEND-shared" 'resource("memory_anon_peak").value | near(40 * 1048576; 0.1)'
    oci-perf diff --fail-if 'memory_anon_peak>32MiB' "$BACKEND-file" "$BACKEND-file"
    run -1 oci-perf diff --fail-if 'memory_anon_peak>32MiB' "$BACKEND-file" "$BACKEND-spike"
}

# bats test_tags=timed
@test "memory_anon_peak has the heap, a short spike and shared memory, and no page cache" {
    needs_podman
    under_each_backend anonymous_peaks
}

# bats test_tags=timed
@test "a keeper samples a short program's memory, although nothing changed during a long set-up" {
    profile page-faults
    cd /dev/shm
    create app sleep 500 exec "$WORKLOAD" passes 10 reread 40
    confine app
    prestart app
    finish app
    expect app '.run.setup_ns > 5e8 and (resource("memory_anon_peak").value | near(40 * 1048576; 0.1))'
}
