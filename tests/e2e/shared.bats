#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2030,SC2031 # jq has variables of its own, and each test its own PIDS
# The shared backend.

# shellcheck source=tests/lab/checks.bash
. "$BATS_TEST_DIRNAME/../lab/checks.bash"

# twice ID EVENTS: counts the process of ID under each backend, whose name is then that run's id.
twice() {
    for backend in cgroup shared; do
        profile "$2" "\"backend\": \"$backend\""
        PIDS[$backend]=${PIDS[$1]}
        prestart $backend
    done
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
    twice app "$CALLS,page-faults,{task-clock,cpu-clock},cs"
    release app
    eventually has_stored 1
    poststop shared
    oci-perf export | holds '(map(.run.backend) | sort) == ["cgroup", "shared"] and all(.run.outcome == "complete") and
        (map([.events[].value]) as [$a, $b] | $a[0] == 54321 and $a[:2] == $b[:2] and $a[4] > 0 and ($a[4] - $b[4] | fabs) <= 2 and ($a[2] | near($b[2]; 0.02)) and ($a[3] | near($b[3]; 0.02)))'
}

@test "migrations, switches and faults equal those of perf's cgroup events, beside a neighbour that has them too" {
    load_with migrations,cs,page-faults
    create neighbour repeat 100000 pin 1 faults 10 pin 0 sleep 1
    prestart neighbour
    release neighbour
    create app pin 0 pause repeat 200 pin 1 populate 100 faults 3 pin 0 sleep 1
    release app
    eventually grep -q '^Cpus_allowed_list:\s0$' "/proc/${PIDS[app]}/status"
    eventually grep -q '^State:\sS' "/proc/${PIDS[app]}/status"
    twice app migrations,cs,page-faults
    release app
    eventually has_stored 1
    poststop shared
    oci-perf export | holds 'map(select(.container.id != "neighbour") | [.events[] | select(.status == "counted").value]) as [$a, $b] |
        $a[0] == 400 and $b[0] == 400 and $a[1] >= 600 and ($a[1] - $b[1] | fabs) <= 2 and $a[2] == $b[2] and $a[2] >= 600 and $a[2] < 1000'
}

@test "at switches that the kernel does not announce, a migration goes to the task that arrives" {
    load_with migrations
    [ -e "$LAB/bpf/oci-perf/v1/on_arrival" ] || skip "needs the tracepoint sched_exit_tp, of Linux 6.16"
    # Detaches the program at sched_switch, and leaves a pin of its name.
    ln -f "$LAB/bpf/oci-perf/v1/"{on_move,on_switch}
    create pinned pin 1 pause repeat 300 spin 1 sleep 1
    create app pin 0 pause repeat 200 pin 1 pin 0 sleep 1
    for name in pinned app; do
        release $name
        eventually grep -q '^Cpus_allowed_list:\s[01]$' "/proc/${PIDS[$name]}/status"
        eventually grep -q '^State:\sS' "/proc/${PIDS[$name]}/status"
        prestart $name
    done
    release pinned
    finish app
    await pinned
    poststop pinned
    # Without that program, a task that the kernel hides from BPF may add its own migration to the container before it.
    expect app '.events[0] | .status == "counted" and .value >= 400 and .value < 410'
    expect pinned '.events[0] | .status == "counted" and .value < 10'
}

@test "two containers on one CPU each get the time that they ran, and idle time goes to neither" {
    load_with task-clock
    for name in one two; do
        create $name pin 0 mark spin 400 account "$LAB/$name" sleep 600
        prestart $name
    done
    release one
    finish two
    await one
    poststop one
    for name in one two; do
        expect $name ".events[0].value | near($(ACCOUNT=$LAB/$name accounted running_ns); 0.05)"
    done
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
    serves_no_count() {
        run -0 curl -sf "http://$AGENT_ADDRESS/metrics"
        contains "$output" "oci_perf_live_runs $1"
        run -1 grep '^oci_perf_events_total.* [01]$' <<<"$output"
    }
    for calls in 1 2; do
        release app
        eventually serves $calls
    done
    rm -r "$LAB/bpf/oci-perf"
    serves_no_count 1
    oci-perf sweep
    serves_no_count 0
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
    advance app
    sleep 0.2 # a reader saves the counts once the run has entered another step of its timeline
    expect app '.events[0].value == 5'
    mv "$LAB/bpf/oci-perf/v1" "$LAB/bpf/oci-perf/v0"
    contains "$(oci-perf shared status)" "layout v0"
    count meanwhile
    expect meanwhile '.run.backend == "cgroup"'
    oci-perf shared start
    [ "$(ls "$LAB/bpf/oci-perf")" = v1 ]
    expect app '.run.outcome == "partial" and .events[0].value == 5'
}

@test "work at any depth below the container counts, and a container too deep for the program gets a keeper" {
    load_with $CALLS
    for levels in 61 62 63 64 200; do
        local below
        below=$(printf '/d%.0s' $(seq $levels))
        mkdir -p "$CGROUPS/deep-$levels$below"
        count deep-$levels getppid 1 join "$CGROUPS/deep-$levels$below" getppid 1000
        expect deep-$levels '.run.backend == "shared" and .events[0].status == "counted" and .events[0].value == 1001'
    done
    count "deep-200$below" getppid 4
    expect "deep-200$below" '.run.backend == "cgroup" and .events[0].value == 4'
}

@test "a cgroup that is used again before a late poststop adds nothing to the old run" {
    load_with $CALLS '"backend": "shared"'
    create app getppid 10
    prestart app
    release app
    await app
    eventually grep -qx 'populated 0' "$CGROUPS/app/cgroup.events"
    "$WORKLOAD" join "$CGROUPS/app" getppid 1000
    PIDS["next"]=$("$WORKLOAD" hold "$CGROUPS/app" getppid 200)
    prestart next
    finish next
    poststop app
    expect app '.run.outcome == "complete" and .events[0].value == 10'
    expect next '.run.outcome == "complete" and .events[0].value == 200'
    mkdir "$CGROUPS/away"
    count returns getppid 1 join "$CGROUPS/away" getppid 20 join "$CGROUPS/returns" getppid 300
    expect returns '.run.outcome == "complete" and .events[0].value == 301'
}

# bats test_tags=timed
@test "a task that is moved in while it runs on another CPU is counted from that moment" {
    [ "$(nproc)" -gt 1 ] || skip "needs two CPUs"
    load_with task-clock
    create app
    create outside pin 1 spin 100000
    twice app task-clock
    release outside
    taskset -c 0 sh -c "for _ in 1 2 3 4 5 6 7 8; do sleep 0.03; echo ${PIDS[outside]} >$CGROUPS/app/cgroup.procs
        sleep 0.03; echo ${PIDS[outside]} >$CGROUPS/outside/cgroup.procs; done"
    finish cgroup
    poststop shared
    expect shared ".events[0] | .status == \"counted\" and .value > 100e6 and (.value | near($(value cgroup task-clock); 0.02))"
}

@test "of several starts at once all succeed, and the load counts" {
    needs_bpf
    profile $CALLS
    for round in 1 2 3; do
        seq 3 | xargs -P3 -I{} oci-perf shared start
        count app-$round getppid 6
        expect app-$round '.run.backend == "shared" and .events[0].value == 6'
        oci-perf shared stop
    done
    ln -s nowhere "$LAB/bpf/oci-perf"
    run -1 oci-perf shared start
    contains "$output" "link to nowhere"
}

# bats test_tags=slow
@test "half a load is none: its runs end as partial, and new containers get a keeper" {
    needs_bpf
    profile $CALLS
    for pin in on_switch on_move on_populated counters accounts flush info; do
        oci-perf shared start
        create before-$pin getppid 8
        prestart before-$pin
        rm "$LAB/bpf/oci-perf/v1/$pin"
        oci-perf shared status --json | holds '.loaded == false'
        finish before-$pin
        expect before-$pin '.run.outcome == "partial" and .events[0].value == null'
        count after-$pin getppid 8
        expect after-$pin '.run.backend == "cgroup" and .events[0].value == 8'
    done
}

@test "a flush that fails is not passed over, at the start or at a reading" {
    needs strace
    load_with $CALLS
    # Which of the traced calls it was.
    first_flush() { grep 'bpf(' "$LAB/trace" | grep -n -m1 BPF_PROG_TEST_RUN | cut -d: -f1; }
    create app getppid 8 pause
    state app creating | strace -o "$LAB/trace" -f -e trace=bpf "$HOOK" 3>&-
    create refused getppid 8
    state refused creating | strace -D -o /dev/null -f -e trace=bpf -e "inject=bpf:error=ENOMEM:when=$(first_flush)" "$HOOK" 3>&-
    finish refused
    expect refused '.run.backend == "cgroup" and .events[0].value == 8 and (.run.notes[0] | test("every CPU"))'
    release app
    eventually expect app '.events[0].value == 8'
    strace -o "$LAB/trace" -e trace=bpf oci-perf export
    strace -o /dev/null -e trace=bpf -e "inject=bpf:error=ENOMEM:when=$(first_flush)" oci-perf export |
        holds '.[] | select(.container.id == "app") | .events[0].status == "incomplete"'
}

@test "a run is complete even if the kernel has not yet told the program that its cgroup is empty" {
    load_with $CALLS
    create app getppid 77
    prestart app
    rm "$LAB/bpf/oci-perf/v1/on_populated"
    mkdir "$LAB/bpf/oci-perf/v1/on_populated" # so that the load still looks whole
    sleep 0.2 # the kernel detaches it in the background
    finish app
    expect app '.run.backend == "shared" and .run.outcome == "complete" and .events[0].value == 77'
}

@test "a podman container" {
    needs_podman
    load_with $CALLS
    podman_run --rm --name none "$IMAGE" /workload
    podman_run --rm --name some "$IMAGE" /workload getppid 1234
    podman_run -d --name entered "$IMAGE" /workload pause
    podman exec entered /workload getppid 4321
    expect entered '.events[0] | .status == "counted" and (.value - 4321 | . >= 0 and . < 10)'
    podman rm --force --time 0 entered
    expect some ".run.backend == \"shared\" and .run.outcome == \"complete\" and .events[0].value == $(value none $CALLS) + 1234"
    nothing_left
}

# bats test_tags=slow,timed
@test "with nobody to read it, a run has the timeline that a keeper gives it, for events and resources" {
    load_with task-clock,page-faults
    # It outgrows the first 32 steps, has phases with no switch between them, and waits for its report as long again.
    create app sleep 600 spin 1000 sleep 1400 spin 500 faults 60000 spin 500
    confine app
    twice app task-clock,page-faults
    release app
    await app
    eventually has_stored 1
    remove app
    sleep 4
    poststop shared
    oci-perf export | jq -c 'sort_by(.run.backend) | map(.timeline)' | holds '. as [$kept, $shared] |
        def apart(rates): [$kept, $shared | rates] | transpose | .[:-1] | (map(.[0] - .[1] | fabs) | add) / (map(.[0]) | add);
        $shared.step_ns == 250e6 and $shared.readings > 16 and apart(.rates[0]) < 0.3 and apart(.resources.cpu_user) < 0.3 and
        ($shared.rates[0] | max < 1.01e9 and .[1] == 0 and .[4] > 5e8 and .[10] == 0) and ($shared.rates[1] | .[4] == 0 and .[10] == 0)'
}

@test "a changed profile is loaded for new containers, and those that run keep every count" {
    load_with $CALLS '"attribution": true'
    create old getppid 1500000
    prestart old
    release old
    profile page-faults '"attribution": true'
    contains "$(oci-perf shared start)" "earlier load goes on counting, with its events, until they end: 1."
    count new faults 1000
    expect new '.run.backend == "shared" and (.events | map(.name) == ["page-faults"] and .[0].value >= 1000)'
    await old
    poststop old
    expect old '.run.outcome == "complete" and (.events[0] | .value == 1500000 and .status == "counted") and
        .attribution.status == "counted" and resource("cpu_user").status == "counted"'
    [ "$(ls "$LAB/bpf/oci-perf")" = v1 ]
}

@test "a sweep reloads after a change of the profile or the programs, but no backend that is not its configuration's" {
    load_with $CALLS
    create old getppid 7 spin 50 pause
    prestart old
    release old
    eventually expect old '.commands[0].cpu_ns > 4.5e7'
    run -1 grep reloaded <(oci-perf sweep)
    profile page-faults
    cp "$LAB/config.json" "$LAB/other.json"
    run -1 grep reloaded <(oci-perf --config "$LAB/other.json" sweep)
    touch "$LAB/run/shared-is-the-agents"
    run -1 grep reloaded <(oci-perf sweep)
    rm "$LAB/run/shared-is-the-agents"
    contains "$(oci-perf sweep)" "is reloaded"
    count new faults 1000
    expect new '.run.backend == "shared" and .events[0].name == "page-faults"'

    ln -sfn another-version "$LAB/bpf/oci-perf/v1/attribution_programs"
    contains "$(oci-perf sweep)" "is reloaded"
    run -1 grep reloaded <(oci-perf sweep)
    profile page-faults '"attribution": false'
    oci-perf sweep
    expect old '.run.outcome == "running" and .events[0].value == 7 and .attribution.status == "counted" and .commands[0].cpu_ns > 4.5e7'
    finish old
    oci-perf sweep
    oci-perf shared status --json | holds '.loaded and (.attribution | not)'
    profile no-such-event
    run -1 oci-perf sweep
    contains "$output" "the shared backend is not reloaded"
    oci-perf shared stop
    oci-perf sweep
    [ ! -e "$LAB/bpf/oci-perf" ]
}

# bats test_tags=slow
@test "new programs take over the same counters, up to a limit of loads, and stop removes them all" {
    needs_bpf
    for round in 1 2 3 4 5; do
        profile $CALLS "\"shared_max_containers\": $round"
        oci-perf --verbose shared start 2>"$LAB/said"
        [ $round = 1 ] || run -1 grep perf_event_open "$LAB/said"
        create app$round getppid $round pause
        prestart app$round
    done
    profile $CALLS
    run -1 oci-perf shared start
    contains "$output" "4 earlier loads, which is the limit, still count 4 containers"
    for round in 1 2 3 4 5; do
        release app$round
        eventually expect app$round ".run.outcome == \"running\" and .events[0].value == $round"
    done
    finish app2
    oci-perf shared start --replace --profile software
    oci-perf shared stop
    expect app1 '.run.outcome == "partial" and .events[0].value == 1'
    [ ! -e "$LAB/bpf/oci-perf" ]
}

@test "containers that start and end while one load replaces another are all counted" {
    load_with $CALLS '"backend": "shared"'
    cp "$LAB/config.json" "$LAB/a.json"
    jq '.shared_max_containers = 9' "$LAB/a.json" >"$LAB/b.json"
    serve sh -c "for name in b a b a; do oci-perf --config $LAB/\$name.json shared start; done"
    local loader=$! runs=0
    while kill -0 $loader; do
        count app$((++runs)) getppid 50
    done
    wait $loader
    oci-perf export | holds "length == $runs and all(.run.outcome == \"complete\" and .events[0].value == 50)"
}

# bats test_tags=slow
@test "run and compare use a load that has all their events, and else open counters of their own" {
    needs_podman
    load_with "page-faults,task-clock,$CALLS"
    run_workload -o "$LAB/whole.json" --attribution -- getppid 100 sleep 400
    holds '.run.backend == "shared" and own("'$CALLS'") == 100 and .timeline.readings > 3 and .commands != []' <"$LAB/whole.json"
    run_workload -o "$LAB/part.json" -e "$CALLS,page-faults" -- getppid 200 faults 3000
    holds '.run.backend == "shared" and .run.exit.code == 0 and own("'$CALLS'") == 200 and (own("page-faults") | near(3000; 0.03))' <"$LAB/part.json"
    run_workload -o "$LAB/more.json" -e "$CALLS,cs" -- getppid 300
    holds '.run.backend == "cgroup" and own("'$CALLS'") == 300' <"$LAB/more.json"
    jq '[., .run.backend = "shared"]' "$LAB/more.json" >"$LAB/mixed.json"
    [[ $(oci-perf show "$LAB/mixed.json" | grep 'profile') != *backend* ]]
    rm "$LAB"/reports/*
    compare -r 2 --warmup 0 -e $CALLS "$(side getppid 10)" "$(side getppid 20)"
    oci-perf export | holds 'all(.run.backend == "shared") and (map(own("'$CALLS'")) | sort) == [10, 10, 20, 20]'
    contains "$(oci-perf shared status)" "counting 0 containers"
}

# bats test_tags=slow,timed
@test "run keeps its counts if the backend is stopped meanwhile, and gives no zero for what was lost" {
    needs_podman
    # meanwhile COMMAND OPTION...: the command comes once the container has made 530 calls, which is before its last 7.
    meanwhile() {
        load_with $CALLS >/dev/null
        run_workload "${@:2}" -- getppid 500 sleep 700 getppid 30 say made sleep 1500 getppid 7 2>"$LAB/said" | { read -r && $1; }
    }
    contains "$(meanwhile 'oci-perf shared stop' -D 300 -o "$LAB/stopped.json")" "Runs ended: 1."
    holds '.run.outcome == "partial" and (.events[0] | .value == 30 and .status == "counted")' <"$LAB/stopped.json"

    meanwhile "rm -r $LAB/bpf/oci-perf" -D 300 --format json
    contains "$(cat "$LAB/said")" "no reading from after the delay"
    oci-perf ls -n 1 --json | holds '.[0].events[0].value == null'

    meanwhile "rm -r $LAB/bpf/oci-perf" -x, -I 400 -e $CALLS
    contains "$(cat "$LAB/said")" "the run is partial"
    [ "$(grep -c ",,$CALLS," "$LAB/said")" = "$(grep ",,$CALLS," "$LAB/said" | cut -d, -f1 | sort -u | wc -l)" ]
}
