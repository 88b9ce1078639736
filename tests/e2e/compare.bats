#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # jq has variables of its own, each test its own PIDS, and bats sets $stderr
# compare, its gate, and the formats in which a result is published.

# shellcheck source=tests/lab/checks.bash
. "$BATS_TEST_DIRNAME/../lab/checks.bash"

# bats test_tags=slow,timed
@test "compare takes turns, finds the true change and its cause, and fails only the side that passes the limit" {
    needs_podman
    run -1 --separate-stderr compare -r 6 --json --fail-if "$CALLS>5%" --fail-if 'memory_peak>512MiB' --label commit=4f2a \
        "$(side getppid 1000 spin 20)" "$(side getppid 1200 spin 80)" "$(side getppid 1030 spin 20)"
    contains "$stderr" "round 6 of 6, about"
    holds --arg calls $CALLS '.cause == "more_work" and .sides[2].labels.commit == "4f2a" and
        (.sides[1].numbers[] | select(.name == $calls) | .values == [1200, 1200, 1200, 1200, 1200, 1200] and .significant and
            (.change_percent | near(20; 1e-6)) and .low_percent < 20 and .high_percent > 20) and
        [.rules[] | .side + " " + .outcome] == ["B failed", "B passed", "C passed", "C passed"]' <<<"$output"
    # The warm-up is not kept, and each side has had each place twice.
    oci-perf export | holds 'length == 18 and (sort_by(.run.started) | to_entries | map("\(.key % 3)\(.value.run.side)") |
        group_by(.) | map(length) == [2, 2, 2, 2, 2, 2, 2, 2, 2])'
    [ -z "$(podman ps -aq)" ]
    contains "$(oci-perf export --format html)" "B is slower than A"
}

# bats test_tags=slow
@test "one run over a limit on a peak fails it, a number that stays 0 passes at once, and an export has the same intervals" {
    needs_podman
    run -1 --separate-stderr compare --warmup 0 --json --fail-if 'memory_peak>50MiB' --fail-if 'page-faults>20k' \
        --fail-if 'cpu_throttled>5%' -r 10 "$(side faults 10)" "$(counting_side 'exec /workload faults $((run == 1 ? 30000 : 10))')"
    holds '[.rules[].outcome] | .[0] == "failed" and .[2] == "passed"' <<<"$output"
    contains "$output" "past the limit in 1 of 10 runs"
    contains "$output" "cpu_throttled is 0 in every run of both sides"
    run -1 compare --label kept=yes --fail-if 'task-clock>5%' -o "$LAB/out.md" "$(side spin 10)" "$(side spin 40)"
    [ "$(oci-perf export --label kept=yes --format markdown | grep '^|')" = "$(grep '^|' "$LAB/out.md")" ]
    run -2 compare "$IMAGE" ./bench "$IMAGE" ./bench
    contains "$output" "put each side in quotes"
}

# bats test_tags=slow
@test "a passed gate says so, and one that the runs cannot decide says how many it takes" {
    needs_podman
    run -0 --separate-stderr compare -r 3 --warmup 0 --fail-if "$CALLS>5%" "$(side getppid 1000)" "$(side getppid 1000)"
    contains "$output" "gate '$CALLS>5%' passed"
    run -3 --separate-stderr compare -r 4 --warmup 0 --fail-if "$CALLS>5%" "$(side getppid 1000)" \
        "$(counting_side 'exec /workload getppid $((run % 2 ? 1000 : 3000))')"
    [[ $output =~ "cannot be judged".*"it would take about "[0-9]+" runs of each side" ]]
    run -1 compare -r 2 --warmup 0 --fail-if 'memory_peak>20MiB' "$(side faults 10)" "$(side faults 10000)"
    contains "$output" "gate 'memory_peak>20MiB' failed"
}

@test "what cannot work is refused before the first run, and a container that fails ends the comparison" {
    needs_podman
    run -2 compare --fail-if 'task-clok>5%' "$(side)" "$(side)"
    contains "$output" 'did you mean "task-clock"'
    run -2 compare --fail-if 'task-clock>5' "$(side)" "$(side)"
    contains "$output" "is a time"
    run -2 compare -e page-fault "$(side)" "$(side)"
    contains "$output" "page-faults"
    run -2 compare "$(side)" "--cpus 2"
    contains "$output" "names no image"
    run -2 compare "$(side)" "$(side "say 'a")"
    contains "$output" "quote"
    run -2 compare -o "$LAB/none/x.md" "$(side)" "$(side)"
    if ! compgen -G '/sys/bus/event_source/devices/*/events/*instructions' >/dev/null; then
        run -2 compare --fail-if 'instructions>2%' "$(side)" "$(side)"
        contains "$output" "gate on task-clock"
    fi
    has_stored 0
    run -3 --separate-stderr compare --json --fail-if 'task-clock>5%' "$(side spin 20)" "$(side exit 3)"
    holds '.cause == "failed" and .sides[1].runs == 1 and (.failed[0] | test("exit status 3"))' <<<"$output"
    run -3 compare "$(side)" "${RUN_OPTIONS[*]} localhost/absent:1"
    contains "$output" "side B: podman did not start the container"
}

@test "Ctrl-C ends the container that runs, and gives the whole rounds so far, which are no pass" {
    needs_podman
    serve oci-perf compare --podman "${PODMAN[*]}" -r 50 --warmup 0 --json --fail-if "$CALLS>5%" "$(side getppid 1000)" \
        "$(counting_side '[ $run -lt 3 ] || exec /workload pause')" >"$LAB/result" 2>/dev/null
    local comparing=$! status=0
    is_stuck() { [ "$(wc -l <"$LAB/state/runs")" = 3 ]; }
    TIMEOUT=30 eventually is_stuck
    kill -INT $comparing
    wait $comparing || status=$?
    [ $status = 3 ]
    has_stored 4
    holds '.interrupted and .rules[0].outcome == "unfit" and [.sides[].runs] == [2, 2]' <"$LAB/result"
    [ -z "$(podman ps -aq)" ]
}

# bats test_tags=slow
@test "run and compare end if Ctrl-C leaves a container that podman has set up and never starts" {
    needs_podman
    cat >"$LAB/engine" <<EOF
#!/bin/bash
[[ " \$* " == *" run "* ]] || exec ${PODMAN[*]} "\$@"
for ((at = 1; at <= \$#; at++)); do [ "\${!at}" != run ] || break; done
${PODMAN[*]} "\${@:1:at-1}" init "\$(${PODMAN[*]} create "\${@:at+1}")"
trap '' INT
kill -INT \$PPID
exit 1
EOF
    chmod +x "$LAB/engine"
    cd "$LAB"
    interrupted() {
        run timeout -s KILL 20 oci-perf compare --podman "$LAB/engine" "$(side)" "$(side)" 3>&-
        [ "$status" != 137 ]
        [ -z "$(podman ps -aq)" ]
        run -1 timeout -s KILL 20 oci-perf run --podman "$LAB/engine" -- "${RUN_OPTIONS[@]}" "$IMAGE" /workload 3>&-
        contains "$output" "partial, profile default, $BACKEND backend"
        podman rm --force --all
    }
    under_each_backend interrupted
}

@test "diff judges a change by its repeats, and no time against that of another CPU" {
    profile $CALLS
    local run=0
    for calls in 1000 1000 1000 800 1300 1500; do count r$((run += 1)) getppid $calls; done
    oci-perf show --json r1 r2 r3 | jq 'map(.host.cpu = "Old CPU" | .host.kernel = "5.4.0")' >"$LAB/a.json"
    oci-perf show -o "$LAB/b.json" r4 r5 r6
    run -3 oci-perf diff --fail-if "$CALLS>5%" "$LAB/a.json" "$LAB/b.json"
    contains "$output" "changed by +20.00%"
    contains "$output" "warning: A ran on another CPU (Old CPU)"
    contains "$output" "warning: A ran on another kernel (5.4.0)"
    contains "$output" "cannot tell that from chance"
    run -3 oci-perf diff --fail-if 'duration_time>100000%' "$LAB/a.json" "$LAB/b.json"
    contains "$output" "cannot be judged: A ran on another CPU"
    run -1 oci-perf diff --fail-if "$CALLS>5%" r1 r6
    run -3 oci-perf diff --significant --fail-if "$CALLS>5%" r1 r6
    contains "$output" "2 runs of each side"
    run -1 oci-perf diff --fail-if "$CALLS>700" -o "$LAB/out.md" "$LAB/a.json" "$LAB/b.json"
    grep -q "^| $CALLS | 1,000 | 1,200 | 800–1.5k | +20.0% |" "$LAB/out.md"
    oci-perf show --format csv -o "$LAB/c.json" r1
    run -3 oci-perf diff "$LAB/c.json" r1
    contains "$output" "CSV"
}

@test "a baseline that was edited is refused with the field that is wrong" {
    profile $CALLS
    count app getppid 1
    refused() {
        report app | jq "$1" >"$LAB/edited.json"
        run -3 oci-perf diff "$LAB/edited.json" app
        contains "$output" "$2"
    }
    refused '.schema = "1"' '"schema" must be a whole number'
    refused '.run.outcome = "Complete"' '"run.outcome"'
    refused '.run.started = "yesterday"' '"run.started" must be an RFC 3339 time'
    refused '.events[0].value = "1"' "event 1 has no valid"
    refused '.resources[0].status = "ok"' "resource cpu_user has no valid"
}

@test "names stay text in every published format, and each has the true numbers" {
    needs cmark-gfm
    needs_podman
    local evil=$'<img src=x> [a](b) | *c* `d` @e #1 www.f.example https://g.example h@i.example \e[31m\n# j'
    compare -r 2 --warmup 0 -e $CALLS --title "$evil" --title "$evil" --label "k=$evil" -o "$LAB/out.md" "$(side getppid 100)" "$(side getppid 300)"
    run -0 cmark-gfm --unsafe -e table -e autolink -e strikethrough "$LAB/out.md"
    contains "$output" '&lt;img src=x&gt; [a](b) | *c* `d` @'
    contains "$output" '<td align="right">+200%</td>'
    [ "$(grep -o '<[a-z0-9]*' <<<"$output" | sort -u | xargs)" = "< <details <li <p <strong <summary <table <tbody <td <th <thead <tr <ul" ]
    [[ $output != *@e* && $output != *'#1'* ]]

    run -0 oci-perf export --format html
    [[ $output != *"<img"* && $output != *$'\e'* ]]
    contains "$output" "Where the time went"
    [ "$(grep -o '<circle' <<<"$output" | wc -l)" -ge 4 ]
    run -0 oci-perf export --format benchstat
    [ "$(grep -cE '^Benchmark[A-Z][[:graph:]]* 1( [0-9.e+-]+ [[:graph:]]+/op)+$' <<<"$output")" = 4 ]
    [ "$(grep -c "side=B.* 300 $CALLS/op" <<<"$output")" = 2 ]
    oci-perf export --format bencher | holds '[.[]["syscalls-sys-enter-getppid"].value] == [100, 300] and all(.[].latency; .lower_value <= .value)'
    oci-perf export --format github-benchmark | holds '(map(.name) | unique | length) == length and all(.name | test("[<`|]") | not) and
        map(select(.name | endswith("getppid")).value) == [100, 300] and all(.unit | length > 0)'
}

# bats test_tags=slow
@test "labels and the image's digest select runs, and a trend follows a number across commits" {
    needs_podman
    for commit in c:100 a:150 b:120; do
        run_workload -r 2 -e $CALLS --title job --label commit=${commit%:*} -o "$LAB/${commit%:*}.json" -- getppid ${commit#*:} 2>/dev/null
    done
    run -3 run_workload -e $CALLS --title job --label commit=b -- exit 3
    oci-perf ls --json --label commit=a | holds "length == 2 and (.[0] | own(\"$CALLS\")) == 150"
    oci-perf ls --json --digest "$(podman image inspect --format '{{.Digest}}' "$IMAGE")" | holds 'length == 7'
    oci-perf ls --json --image workload:1 | holds 'length == 7'
    run -0 oci-perf ls --digest 0000
    contains "$output" "no run matches"
    oci-perf trend $CALLS --by commit --json | holds '[.points[] | [.label, .runs, .median]] == [["c", 2, 100], ["a", 2, 150], ["b", 2, 120]] and
        (.notes[0] | test("1 run that failed"))'
    oci-perf trend $CALLS --json "$LAB"/{a,b,c}.json | holds '[.points[].median] == [100, 150, 120]'
    [[ $(oci-perf trend $CALLS --by commit) =~ \ a\ .*\ 150\ +\+50\.0%\ +█ ]]
    [ "$(oci-perf trend $CALLS --format html | grep -o '<circle' | wc -l)" = 3 ]
    run -1 oci-perf trend syscalls:sys_enter_getpid
    contains "$output" "did you mean \"$CALLS\""
}
