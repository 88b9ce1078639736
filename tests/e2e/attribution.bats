#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2030,SC2031 # jq has variables of its own, and each test its own PIDS
# Who took the CPU, and what used it.
# bats file_tags=pid_namespace

# shellcheck source=tests/lab/checks.bash
. "$BATS_TEST_DIRNAME/../lab/checks.bash"

attribute() {
    [ "$(nproc)" -ge 2 ] || skip "needs two CPUs"
    load_with task-clock '"attribution": true'
}

# hog ID CPU [ANNOTATIONS]
hog() {
    create "$1" pin "$2" spin 100000
    prestart "$1" "${3:-\"io.kubernetes.cri.container-name\": \"$1\"}"
    release "$1"
}

run_delay() { cut -d' ' -f2 "/proc/${PIDS[$1]}/schedstat"; }

# victim STEP...: on CPU 0. Sets DELAY and RAN to what the kernel says that it waited and ran.
victim() {
    rm -f "$ACCOUNT"
    create victim pin 0 mark "$@" account "$ACCOUNT" pause
    [ -z "${LIMIT:-}" ] || { confine victim && limit_cpu "$LIMIT" victim; }
    prestart victim "${ANNOTATIONS:-}"
    DELAY=$(run_delay victim)
    advance victim
    RAN=$(accounted running_ns)
    DELAY=$(($(run_delay victim) - DELAY))
    finish victim
}

# bats test_tags=timed
@test "a hog on the victim's CPU gets its share, a busier one elsewhere none, and the parts add up to the run delay" {
    attribute
    hog far 1
    hog near 0
    victim spin 600
    expect victim "([.waits[].wait_ns] | add | near($DELAY; 0.02)) and (waited(\"near\") | near($RAN; 0.1)) and waited(\"far\") < 1e7 and
        .attribution.status == \"counted\" and (.findings[0].message | test(\"container near\"))"
    contains "$(oci-perf show victim)" "%  container near"
}

# bats test_tags=timed
@test "with three on the CPU each gets its own share, and so does the host" {
    attribute
    hog one 0
    hog two 0
    create plain pin 0 spin 100000
    release plain
    victim spin 500
    expect victim "([.waits[].wait_ns] | add | near($DELAY; 0.02)) and all(waited(\"one\", \"two\"); near($RAN; 0.1)) and waited(\"host\") > 0.9 * $RAN"
}

@test "a single thread never waits behind itself, however often it is switched" {
    load_with task-clock
    mkfifo "$LAB/there" "$LAB/back"
    create ping pin 0 exec /bin/sh -c "i=0; while [ \$((i += 1)) -le 20000 ]; do echo; read -r _; done >$LAB/there <$LAB/back"
    create pong pin 0 exec /bin/sh -c "while read -r _; do echo; done <$LAB/there >$LAB/back"
    prestart ping
    prestart pong
    release pong
    finish ping
    expect ping 'waited("container") > 1e6 and waited("self") < waited("container") / 1000'
}

# bats test_tags=slow,timed
@test "a limit is told from a neighbour that runs meanwhile, and from the container's own threads" {
    attribute
    hog near 0
    LIMIT=20 victim spin 400
    # In each 100 ms it runs for 20, and waits behind the hog for about as long.
    expect victim "([.waits[].wait_ns] | add | near($DELAY; 0.02)) and waited(\"limit\") > 1e9 and waited(\"near\") < 1.5 * $RAN"
    kill "${PIDS[near]}"
    rm "$ACCOUNT"
    count crowd pin 0 workers 3 mark spin 200 account "$ACCOUNT"
    expect crowd '(waited("self") | near('"$(accounted waited_ns)"'; 0.15)) and waited("limit") == 0 and .findings == []'
}

@test "commands: the top ten and the rest, with short-lived processes, in a fixed space" {
    attribute
    needs busybox
    cp "$WORKLOAD" "$LAB/cc1"
    count make exec "$(command -v busybox)" sh -c "for i in \$(seq 100); do $LAB/cc1 spin 3 & $LAB/cc1 spin 3; wait; done"
    expect make 'event("task-clock").value as $all | .commands[0].name == "cc1" and .commands[0].cpu_ns > 6e8 and ([.commands[].cpu_ns] | add | near($all; 0.02))'

    # shellcheck disable=SC2046 # two words for each name
    count many name $'big\e[2J' mark spin 200 account "$ACCOUNT" $(seq -f 'name n%g' 3000)
    expect many '.commands | length == 11 and .[0].name == "big\u001b[2J" and (.[0].cpu_ns | near('"$(accounted running_ns)"'; 0.1)) and
        .[10].name == "(all other commands)"'
    expect many 'event("task-clock").value as $all | .attribution.status == "incomplete" and ([.commands[].cpu_ns] | add | near($all; 0.05))'
    [[ $(oci-perf show many) != *$'\e'* ]]
}

# bats test_tags=timed
@test "in Kubernetes a tenant's name reaches another's report only if the administrator allows it" {
    attribute
    hog secret 0 "$(in_pod bank vault secret app:1)"
    ANNOTATIONS=$(in_pod shop cart victim app:1) victim spin 200
    expect victim 'waited("container") > 1e8 and (tostring | test("secret|vault") | not)'
    kill "${PIDS[secret]}"

    profile task-clock '"attribution": true, "name_neighbours": true'
    hog open 0 "$(in_pod bank vault open app:1)"
    ANNOTATIONS=$(in_pod shop cart victim app:1) victim spin 200
    expect victim 'waited("open") > 1e8'
}

@test "it comes and goes with shared start, serves a keeper too, and otherwise says why it is missing" {
    profile task-clock '"attribution": true'
    count unloaded spin 5
    expect unloaded '.waits == null and .commands == null and (.attribution.reason | test("shared start")) and .events[0].status == "counted"'
    load_with task-clock
    profile task-clock '"attribution": true, "backend": "cgroup"'
    contains "$(oci-perf shared start)" "Attribution is on"
    count kept mark spin 100 account "$ACCOUNT"
    expect kept '.run.backend == "cgroup" and (.commands[0].cpu_ns | near('"$(accounted running_ns)"'; 0.1))'
    profile task-clock '"backend": "cgroup"'
    count kept_by_default spin 5
    expect kept_by_default 'has("attribution") | not'
    profile task-clock
    count by_default spin 50
    expect by_default '.run.backend == "shared" and .commands[0].name == "workload"'
    profile task-clock '"attribution": false'
    oci-perf shared start --json | holds '.loaded and (.attribution | not)'
    run -1 grep attribution <(ls "$LAB/bpf/oci-perf/v1")
}

# bats test_tags=slow,timed
@test "run and stat load it for themselves, and name a container that nobody counts" {
    needs_bpf
    needs_podman
    podman run "${RUN_OPTIONS[@]}" -d --name hog --cpuset-cpus 0 "$IMAGE" /workload spin 100000
    oci-perf run --attribution --podman "${PODMAN[*]}" -o "$LAB/run.json" -- "${RUN_OPTIONS[@]}" --rm --cpuset-cpus 0 \
        -v "$LAB:$LAB" "$IMAGE" /workload mark spin 400 account "$ACCOUNT" 3>&-
    holds '.commands[0].name == "workload" and (waited("hog") | near('"$(accounted waited_ns)"'; 0.2))' <"$LAB/run.json"

    podman run "${RUN_OPTIONS[@]}" -d --name other --cpuset-cpus 0 "$IMAGE" /workload spin 100000
    # The command notes the hog's CPU time and its wait for the CPU, before and after a second.
    oci-perf stat --all --attribution --format json -- sh -c '{ cat "$0"; sleep 1; cat "$0"; } >"$1"' \
        "/proc/$(podman inspect -f '{{.State.Pid}}' hog)/schedstat" "$LAB/schedstat" >"$LAB/all.json"
    holds --slurpfile at "$LAB/schedstat" 'sort_by(.container.name) | map(.container.name) == ["hog", "other"] and
        (.[0] | .container.image == "localhost/workload:1" and (waited("other") | near($at[4] - $at[1]; 0.2)) and
            (resource("cpu_user").value | near($at[3] - $at[0]; 0.2)))' <"$LAB/all.json"
    [ -z "$(ls "$LAB/bpf/oci-perf" 2>/dev/null)" ]
}
