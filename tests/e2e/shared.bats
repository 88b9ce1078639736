#!/usr/bin/env bats
# shellcheck disable=SC2016 # jq has variables of its own
# The shared backend.

# shellcheck source=tests/lab/checks.bash
. "$BATS_TEST_DIRNAME/../lab/checks.bash"

load_with() {
    needs_bpf
    profile "$@"
    oci-perf shared start
}

@test "it takes no process, is picked only for its own profile, and stop ends its runs and unpins all" {
    load_with $CALLS
    create app getppid 77 pause
    prestart app
    no_keepers
    release app
    eventually expect app '.run.backend == "shared" and .run.outcome == "running" and .events[0].value == 77'
    contains "$(oci-perf shared status)" "counting 1 container "
    ANNOTATIONS='"oci-perf/profile": "software"' count other
    expect other '.run.backend == "cgroup"'
    run -1 oci-perf shared start --profile software
    oci-perf shared stop
    expect app '.run.outcome == "partial" and .events[0].value == 77'
    [ ! -e "$LAB/bpf/oci-perf" ]
    nothing_left
    profile $CALLS '"backend": "shared"'
    count unloaded
    expect unloaded '.run.outcome == "skipped" and (.run.reason | test("shared start"))'
}

@test "both backends agree on one container: exactly for tracepoints and faults, within 2% for clocks" {
    load_with "$CALLS,page-faults,{task-clock,cpu-clock},cs"
    create app faults 20000 getppid 54321 spin 400 fork sleep 50 faults 100
    for backend in shared cgroup; do
        profile "$CALLS,page-faults,{task-clock,cpu-clock},cs" "\"backend\": \"$backend\""
        PIDS[$backend]=${PIDS[app]}
        prestart $backend
    done
    release app
    eventually has_stored 1
    poststop shared
    oci-perf export | holds '(map(.run.backend) | sort) == ["cgroup", "shared"] and all(.run.outcome == "complete") and
        (map([.events[].value]) as [$a, $b] | $a[0] == 54321 and $a[:2] == $b[:2] and $a[4] > 0 and ($a[4] - $b[4] | fabs) <= 2 and ($a[2] | near($b[2]; 0.02)) and ($a[3] | near($b[3]; 0.02)))'
}

@test "equal work on one CPU gets equal time, and idle time goes to neither" {
    load_with task-clock
    for name in one two; do
        create $name pin 0 spin 400 sleep 600
        prestart $name
    done
    release one
    finish two
    await one
    poststop one
    expect one ".events[0].value | near($(value two task-clock); 0.1) and near(430e6; 0.15)"
}

@test "nested cgroups count for every container above them, and a task that moves itself is followed" {
    load_with $CALLS
    mkdir -p "$CGROUPS/outer/inner/"{1..14}"" "$CGROUPS/outer/inner/1/2/3/4/5/6/7/8/9/10/11/12" "$CGROUPS/away"
    create outer getppid 1
    create outer/inner join "$CGROUPS/outer/inner/1/2/3/4/5/6/7/8/9/10/11/12" getppid 20 join "$CGROUPS/away" getppid 300
    prestart outer/inner
    prestart outer
    finish outer/inner
    finish outer
    expect outer/inner '.events[0].value == 20'
    expect outer '.events[0].value == 21'
}

@test "the sweep writes the time at which the container really ended" {
    load_with task-clock
    create app spin 50
    prestart app
    oci-perf sweep
    has_stored 0
    release app
    await app
    local ended
    ended=$(date +%s.%N)
    eventually rmdir "$CGROUPS/app"
    sleep 1.2
    oci-perf sweep
    has_stored 1
    expect app ".run.outcome == \"complete\" and (.run.ended[:19] + \"Z\" | fromdate) <= $ended and .events[0].value >= 50e6"
    contains "$(oci-perf shared status)" "counting 0 containers"
}

@test "a reader in another pid namespace neither ends a run nor lengthens it" {
    load_with task-clock
    create app spin 20
    prestart app
    release app
    await app
    sleep 2
    unshare --pid --fork --mount-proc sh -c 'oci-perf sweep; oci-perf show app'
    has_stored 0
    poststop app
    expect app '.run.outcome == "complete" and .run.duration_ns < 1.9e9'
}

@test "the agent stops serving a run whose latest counts went with the pins" {
    load_with $CALLS
    create app getppid 1 pause getppid 1 pause
    prestart app
    start_agent --no-annotate
    serves() { curl -sf "http://$AGENT_ADDRESS/metrics" | grep "^oci_perf_events_total.* $1\$"; }
    for calls in 1 2; do
        release app
        eventually serves $calls
    done
    rm -r "$LAB/bpf/oci-perf"
    run -1 serves '[01]'
    oci-perf sweep
    run -1 serves '[01]'
}

@test "a full map sends containers to the cgroup backend, with a note" {
    load_with cs '"shared_max_containers": 1'
    create first
    prestart first
    count second
    expect second '.run.backend == "cgroup" and .run.outcome == "complete" and (.run.notes[0] | test("full"))'
}

@test "after an upgrade with another layout, runs end as partial and start replaces the maps" {
    load_with $CALLS
    create app getppid 5 pause
    prestart app
    release app
    sleep 0.2
    expect app '.events[0].value == 5'
    mv "$LAB/bpf/oci-perf/v1" "$LAB/bpf/oci-perf/v0"
    contains "$(oci-perf shared status)" "layout v0"
    count meanwhile
    expect meanwhile '.run.backend == "cgroup"'
    oci-perf shared start
    [ "$(ls "$LAB/bpf/oci-perf")" = v1 ]
    expect app '.run.outcome == "partial" and .events[0].value == 5'
}

@test "a podman container" {
    needs_podman
    load_with $CALLS
    podman_run --rm --name none "$IMAGE" /workload
    podman_run --rm --name some "$IMAGE" /workload getppid 1234
    expect some ".run.backend == \"shared\" and .run.outcome == \"complete\" and .events[0].value == $(value none $CALLS) + 1234"
    nothing_left
}
