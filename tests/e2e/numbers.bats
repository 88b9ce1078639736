#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2030,SC2031 # jq has variables of its own, and each test its own PIDS
# Cases in which a number could come out wrong. It must be right, or say in its own status that it is not.

# shellcheck source=tests/lab/checks.bash
. "$BATS_TEST_DIRNAME/../lab/checks.bash"

# count_as_nobody ID STEP...: for a process that an exec can give privileges to.
count_as_nobody() {
    install "$WORKLOAD" "$LAB/plain"
    PIDS[$1]=$(setpriv --reuid 65534 --regid 65534 --clear-groups "$LAB/plain" hold - "${@:2}")
    prestart "$1"
    finish "$1"
}

@test "task backend: a process that runs a set-uid, capable or unreadable program makes the counts incomplete" {
    needs setcap
    profile $CALLS '"backend": "task"'
    mkdir "$LAB/bin"
    mount -t tmpfs -o suid tmpfs "$LAB/bin"
    install -m 4755 "$WORKLOAD" "$LAB/bin/set-uid"
    install -m 711 "$WORKLOAD" "$LAB/bin/unreadable"
    install "$WORKLOAD" "$LAB/bin/capable"
    setcap cap_net_raw+ep "$LAB/bin/capable"
    count_as_nobody plain exec "$LAB/plain" child exec "$LAB/plain" getppid 1000
    expect plain '.run.outcome == "complete" and .events[0].status == "counted" and .events[0].value == 1000'
    for program in set-uid capable unreadable; do
        count_as_nobody first-$program getppid 1 exec "$LAB/bin/$program" getppid 1000
        count_as_nobody child-$program getppid 1 child exec "$LAB/bin/$program" getppid 1000
        for id in first-$program child-$program; do
            expect "$id" '.events[0] | .status == "incomplete" and .value == 1 and (.reason | test("set-uid"))'
        done
    done
    run -3 oci-perf diff plain first-set-uid --fail-if "$CALLS>2%"
}

# bats test_tags=timed
@test "task backend: what exits hide is marked, what they do not is exact, and a child that stays is waited for" {
    create job spawn 3000 getppid 5 fork sleep 200 getppid 7
    for backend in task cgroup; do
        profile "cs,task-clock,page-faults,$CALLS" "\"backend\": \"$backend\""
        PIDS[$backend]=${PIDS[job]}
        prestart $backend
    done
    release job
    eventually has_stored 2
    expect cgroup 'all(.events[]; .status == "counted") and .events[0].value > 6000'
    expect task ".run.outcome == \"complete\" and [.events[].status] == [\"incomplete\", \"incomplete\", \"counted\", \"counted\"] and
        [.events[2:][].value] == [$(value cgroup page-faults), 12]"
    profile cs,task-clock '"backend": "task"'
    count single spin 20 naps 50
    expect single 'all(.events[]; .status == "counted")'
    count some spawn 20 spin 100
    expect some '[.events[].status] == ["incomplete", "scaled"]'
    oci-perf diff some some --fail-if 'task-clock>2%'
}

@test "task backend: records that are lost make the counts incomplete" {
    profile $CALLS '"backend": "task"'
    create job pin 0 spawn 3000 fork pause
    prestart job
    eventually is_sandboxed "$(keeper_of job)"
    kill -STOP "$(keeper_of job)"
    release job
    await job
    kill -CONT "$(keeper_of job)"
    eventually expect job '.events[0] | .status == "incomplete" and (.reason | test("too fast"))'
}

@test "a second container in a cgroup ends the first one's run, and is not counted itself" {
    needs_bpf
    profile $CALLS
    oci-perf shared start
    for backend in cgroup shared; do
        profile $CALLS "\"backend\": \"$backend\""
        create $backend getppid 60 pause getppid 40
        prestart $backend
        release $backend
        eventually expect $backend '.events[0].value == 60'
        PIDS["second-$backend"]=$("$WORKLOAD" hold "$CGROUPS/$backend" getppid 7)
        prestart second-$backend
        finish second-$backend
        finish $backend
        expect $backend '.run.outcome == "partial" and (.events[0] | .status == "incomplete" and .value == 60 and (.reason | test("another container")))'
        expect second-$backend '.run.outcome == "skipped" and (.run.reason | test("also holds process"))'
    done
    nothing_left
}

@test "a second container ends the first one's run even if it is not to be counted itself" {
    profile $CALLS
    for profile in off no-such-profile; do
        create $profile getppid 100
        prestart $profile
        PIDS["second-$profile"]=$("$WORKLOAD" hold "$CGROUPS/$profile" getppid 7)
        prestart second-$profile "\"oci-perf/profile\": \"$profile\""
        finish second-$profile
        finish $profile
        expect $profile '.run.outcome == "partial" and .events[0].status == "incomplete" and .events[0].value == 0'
    done
}

@test "a container's own children and execs are no second container, but an uncounted process is" {
    profile $CALLS
    create family child pause getppid 3
    release family
    eventually pgrep -P "${PIDS[family]}"
    prestart family
    pkill -USR1 -P "${PIDS[family]}"
    await family
    poststop family
    expect family '.run.outcome == "complete" and .events[0].value == 3'
    create entered
    prestart entered
    "$WORKLOAD" hold "$CGROUPS/entered"
    prestart entered
    oci-perf export entered | holds 'map(.run.outcome) == ["running"]'
    create uncounted
    PIDS["guest"]=$("$WORKLOAD" hold "$CGROUPS/uncounted")
    state guest running | hook
    expect guest ".run.outcome == \"skipped\" and (.run.reason | test(\"process ${PIDS[uncounted]} \"))"
}

# bats test_tags=timed
@test "a keeper that is frozen as its container ends says that the duration is too long" {
    configure '"checkpoint_seconds": 1000, "profiles": {"default": {"events": "duration_time,task-clock", "metrics": "cpus_utilized"}}'
    create thawed-in-time sleep 600
    create app sleep 100
    for id in thawed-in-time app; do
        prestart $id
        kill -STOP "$(keeper_of $id)"
        release $id
    done
    kill -CONT "$(keeper_of thawed-in-time)"
    await app
    sleep 0.3
    kill -CONT "$(keeper_of app)"
    eventually has_stored 2
    expect app '.run.outcome == "partial" and (.run.reason | test("frozen")) and
        [.events[].status, .metrics[].status] == ["scaled", "counted", "incomplete"]'
    oci-perf export --by image | holds '.[0].metrics[0].status == "incomplete"'
    expect thawed-in-time '.run.outcome == "complete" and .metrics[0].status == "counted"'
}

@test "a sum takes a run once: counted by two hooks, or copied; a restart is another run" {
    profile $CALLS
    sed "s|$LAB/run|$LAB/other-run|" "$OCI_PERF_CONFIG" >"$LAB/other.json"
    create app getppid 100
    prestart app "$(in_pod shop cart web nginx)"
    state app creating "$(in_pod shop cart web nginx)" | "$HOOK" --config "$LAB/other.json" 3>&-
    release app
    eventually has_stored 2
    cp "$(find "$LAB/reports" -name '*.json' | head -1)" "$LAB/reports/copy.json"
    oci-perf export | holds 'length == 2'
    oci-perf export --by pod | holds 'map([.run.runs, .events[0].value]) == [[1, 100]]'
    start_agent --no-annotate
    [ "$(curl -sf "http://$AGENT_ADDRESS/metrics" | awk '/^oci_perf_events_total/ {sum += $2} END {print sum}')" = 100 ]
    contains "$(oci-perf diff "$LAB/reports/" app)" $'(nginx, 1 run)\nB:'
    # As the first release wrote them.
    sed -i '/"process_key"/d' "$LAB"/reports/*.json
    oci-perf export --by pod | holds '.[0].events[0].value == 100'
    ANNOTATIONS=$(in_pod shop cart web nginx) count app getppid 5
    oci-perf export --by pod | holds 'map([.run.runs, .events[0].value]) == [[2, 105]]'
}

@test "of two hooks' reports, a sum takes the one that saw more, and the events of both" {
    local pod
    pod=$(in_pod shop cart web nginx)
    configure "\"profiles\": {\"default\": {\"events\": \"$CALLS\"}, \"more\": {\"events\": \"$CALLS,page-faults\", \"metrics\": \"fault_rate\"}}"
    sed "s|$LAB/run|$LAB/other-run|" "$OCI_PERF_CONFIG" >"$LAB/other.json"
    create app getppid 100 pause getppid 5 faults 1000
    prestart app "$pod"
    release app
    eventually expect app '.events[0].value == 100'
    state app running "$pod" | "$HOOK" --config "$LAB/other.json" --profile more 3>&-
    release app
    eventually has_stored 2
    ANNOTATIONS=$pod count another getppid 1000
    oci-perf export --by pod | holds '.[0] | .run.runs == 2 and .run.outcome == "complete" and
        (.events[0] | .value == 1105 and .status == "counted") and
        (event("page-faults") | .value >= 1000 and .status == "incomplete") and metric("fault_rate").value > 0'
}

@test "a sum past 2^64 says so" {
    profile $CALLS
    for id in one two; do
        ANNOTATIONS=$(in_pod shop cart $id nginx) count $id getppid 77
    done
    sed -i -E 's/"(value|raw)": 77,/"\1": 18000000000000000000,/g' "$LAB"/reports/*.json
    run -0 oci-perf export --by pod
    contains "$output" '"value": 18446744073709551615,'
    holds '.[0].events[0] | .status == "incomplete" and (.reason | test("64 bits"))' <<<"$output"
}
