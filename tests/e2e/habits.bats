#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # jq has variables of its own, each test its own PIDS, and bats sets $stderr
# perf stat's flags on run and stat, and what people do with those two by mistake.

# shellcheck source=tests/lab/checks.bash
. "$BATS_TEST_DIRNAME/../lab/checks.bash"

# field NUMBER: of perf's CSV on standard input.
field() { cut -d, -f"$1" | xargs; }

@test "run takes -x, -j, -d and -r as perf stat does" {
    needs_podman
    run -0 --separate-stderr run_workload -x';' -r 2 -e $CALLS -- getppid 70
    [[ $stderr =~ ^70\;\;$CALLS\;[^\;]+\;0\.00%\;[0-9]+\;100\.00\;\;$ ]]
    run_workload -j -dd -e $CALLS -o "$LAB/lines" -- getppid 70
    holds -s '.[0]["counter-value"] == "70.000000" and length == 11 and .[1].event == "L1-dcache-loads" and .[10].event == "iTLB-load-misses"' <"$LAB/lines"
    run -2 run_workload -x, -j --
    for flag in --per-core -C0 --topdown --no-inherit --interval-count=2 -A; do
        run -2 run_workload $flag --
        contains "$output" "is not taken here: "
    done
}

# bats test_tags=slow,timed
@test "run takes -I and -D, filters a tracepoint, and computes a metric from the command line" {
    needs_podman
    run -0 --separate-stderr run_workload -x, -I 400 -e $CALLS -- getppid 100 sleep 600 getppid 50 sleep 400 getppid 7
    [ "$(field 2 <<<"$stderr")" = "100 50 7" ]
    run_workload -D 300 --attribution -M "per_request=$CALLS / 25" -M 'left=page-faults - page-faults' -o "$LAB/late.json" -- getppid 100 sleep 700 getppid 50
    holds '.events[0].value == 50 and metric("per_request").value == 2 and metric("left").value == 0 and
        (.run.duration_ns | near(4e8; 0.25)) and (.run.notes[0] | test("-D")) and
        any(.commands[]; .name == "workload")' <"$LAB/late.json"
    run -1 run_workload -D 5000 -o "$LAB/late.json" --
    contains "$output" "ended within the delay"
    holds '.events[0].value == 50' <"$LAB/late.json"
    run -0 --separate-stderr run_workload -x, -e syscalls:sys_enter_write --filter 'count == 3' -e syscalls:sys_enter_write --filter 'count > 3' -- say ab say cd say long
    [ "$(field 1 <<<"$stderr")" = "2 1" ]
    run -1 run_workload -e syscalls:sys_enter_write --filter 'nothing == 3' -- say ran
    [[ $output == *"refuses the filter"* && $output != *ran$'\n'* ]]
}

# bats test_tags=timed
@test "run explains a name clash, spares a baseline, warns of restarts, and goes by its file's name" {
    needs_podman
    perf_run() { oci-perf run --podman "${PODMAN[*]}" "$@" 3>&-; }
    run -125 perf_run -r 3 -- --name fixed "${RUN_OPTIONS[@]}" "$IMAGE" /workload
    contains "$output" 'the name "fixed" is still in use by the container of the run before; add --rm'
    expect fixed '.run.exit.code == 0 and .run.exit_status == null and .findings == []'
    if ! compgen -G '/sys/bus/event_source/devices/*/events/*instructions' >/dev/null; then
        echo kept >"$LAB/base.json"
        run -2 run_workload -r 3 -e instructions:u -o "$LAB/base.json" --
        [ "$(cat "$LAB/base.json")" = kept ]
        has_stored 1
    fi
    run -0 perf_run -- --restart on-failure:2 "${RUN_OPTIONS[@]}" "$IMAGE" /workload
    contains "$output" "with --restart"
    perf_run -r 3 -- --rm --name vA "${RUN_OPTIONS[@]}" "$IMAGE" /workload
    contains "$(oci-perf show vA)" "one of 3 runs"
    run_workload -o "$LAB/out.csv" --
    grep -q '^container_id,' "$LAB/out.csv"
    run_workload -o "$LAB/out" --
    holds '.schema == 1' <"$LAB/out"
}

@test "a podman pod is found by its name" {
    needs catatonit
    needs_podman
    podman pod create --name shop --infra=false --share '' --cgroup-parent "/$PARENT"
    podman_run --rm --pod shop --name cart "$IMAGE" /workload
    oci-perf ls --json --pod shop | holds 'map(.container.name) == ["cart"]'
}

# bats test_tags=slow,timed
@test "stat ends with its container, and a command's longer life does not thin out the rates" {
    local id=app-${LAB##*.} # stat looks for it among all of the machine's cgroups
    for command in "" "-- sleep 2.5"; do
        rm -f "$ACCOUNT"
        create "$id" mark spin 600 account "$ACCOUNT"
        serve sh -c "sleep 0.4; kill -USR1 ${PIDS[$id]}"
        # shellcheck disable=SC2086 # it is several words, or none
        timeout 20 oci-perf stat --format json "$id" $command >"$LAB/out.json"
        holds --slurpfile own "$ACCOUNT" '$own[0] as {$running_ns, $waited_ns} | (event("task-clock").value | near($running_ns; 0.1)) and
            .run.duration_ns < $running_ns + $waited_ns + 1e9' <"$LAB/out.json"
        remove "$id"
    done
}

# bats test_tags=timed
@test "stat -D leaves the delay out of resources and attribution too" {
    needs_bpf
    mkdir "$CGROUPS/jobs"
    "$WORKLOAD" pin 0 spin 600 &
    oci-perf stat -D 1200 --attribution --format json --for-each-cgroup "$PARENT/jobs" -- \
        "$WORKLOAD" join "$CGROUPS/jobs" pin 0 spin 300 sleep 1300 spin 50 >"$LAB/late.json"
    wait $!
    holds '(resource("cpu_user").value + resource("cpu_system").value | near(5e7; 0.3)) and
        ([.waits[].wait_ns] | add // 0) < 1e8 and resource("cpu_pressure").value < 1e8 and
        .run.delay_ns == 1.2e9 and (.run.notes[0] | test("-D"))' <"$LAB/late.json"
}

# bats test_tags=timed
@test "a run with -D is compared with the program's own part of one without, and with a warning" {
    needs_podman
    run_workload -e page-faults -M 'half=page-faults / 2' -o "$LAB/whole.json" -- sleep 400 faults 1000
    run_workload -e page-faults -M 'half=page-faults / 3' -D 100 -o "$LAB/late.json" -- sleep 400 faults 1200
    run -1 oci-perf diff --fail-if 'page-faults>10%' "$LAB/whole.json" "$LAB/late.json"
    contains "$output" "warning: -D has left out nothing of A, but 100 ms of B"
    contains "$output" "warning: half has another formula in A than in B"
    contains "$output" "Only in B: the first 100 ms"
    [[ $output != *"set-up is included"* ]]
    run -3 oci-perf diff --fail-if 'page-faults>50%' "$LAB/whole.json" "$LAB/late.json"
    jq '.metrics[0].program = "e0 3 /"' "$LAB/whole.json" >"$LAB/thirds.json"
    run -3 oci-perf diff --fail-if 'half>5%' "$LAB/whole.json" "$LAB/thirds.json"
    contains "$output" "cannot be judged: half has another formula"
}

@test "run refuses a limit that cannot work before it starts, and counts what a limit names" {
    needs_podman
    run -2 run_workload --fail-if 'task-clok>5ms' --
    contains "$output" 'did you mean'
    run -2 run_workload --fail-if 'task-clock>5' --
    has_stored 0
    run -1 run_workload --fail-if "$CALLS>5" -o "$LAB/one.json" -- getppid 6
    contains "$output" "$CALLS is 6"
    run -2 run_workload -r 2 --against "$LAB/one.json" --significant --fail-if 'task-clock>5%' --
    contains "$output" "needs repeats"
    has_stored 1
}

# bats test_tags=timed
@test "stat takes -a, -A, -D, -r and --against, and keeps a command's output out of its JSON" {
    local burst="$WORKLOAD join $CGROUPS/jobs"
    mkdir "$CGROUPS/jobs"
    count_jobs() { oci-perf stat -e $CALLS --for-each-cgroup "$PARENT/jobs" "$@"; }
    # shellcheck disable=SC2086 # each is several words
    {
        run -0 count_jobs -a -A -x, -- $burst pin 1 getppid 30 pin 0 getppid 500
        [ "$(head -2 <<<"$output" | field 1,2)" = "CPU0,500 CPU1,30" ]
        [ "$(count_jobs -x, -D 300 -- $burst getppid 30 sleep 700 getppid 5 | field 1)" = 5 ]
        [ "$(oci-perf stat -a -x, -e $CALLS -- "$WORKLOAD" getppid 4000 | field 1)" -ge 4000 ]
        count_jobs -r 3 -o "$LAB/p.json" -- $burst getppid 100
        holds 'map(.events[0].value) == [100, 100, 100]' <"$LAB/p.json"
        oci-perf diff "$LAB/p.json" "$LAB/p.json"
        run -1 count_jobs -r 2 --against "$LAB/p.json" --fail-if "$CALLS>5%" -- $burst getppid 110
        contains "$output" "changed by +10.00%"
        run -0 --separate-stderr count_jobs --format json -- $burst getppid 9 say hello
    }
    holds '.events[0].value == 9' <<<"$output"
    [ "$stderr" = hello ]
}
