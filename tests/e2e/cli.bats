#!/usr/bin/env bats
# shellcheck disable=SC2016 # jq has variables of its own
# The commands and the formats.
# bats file_tags=pid_namespace

# shellcheck source=tests/lab/checks.bash
. "$BATS_TEST_DIRNAME/../lab/checks.bash"

HOSTILE=$'=cmd|\e[31m"<script>,\\\n\xc2\x9b'

some_runs() {
    configure "\"profiles\": {\"default\": {\"events\": \"$CALLS,{task-clock,page-faults},software/config=99/\",
        \"metrics\": [\"cpus_utilized\", {\"MetricName\": \"calls_per_fault\", \"MetricExpr\": \"$CALLS / faults\"}]}}"
    ANNOTATIONS=$(in_pod shop cart web nginx:1) count a getppid 1000 faults 100
    ANNOTATIONS=$(in_pod shop cart side proxy:1) count b getppid 234000 faults 9000
    ANNOTATIONS=$(in_pod ops "$HOSTILE" "$HOSTILE" "$HOSTILE") count c getppid 7
}

@test "the table has grouped digits, units, groups, and each metric beside its event" {
    some_runs
    run -0 oci-perf show side
    grep -E "^ +234,000 +$CALLS .*# +[0-9.]+ +calls_per_fault" <<<"$output"
    grep -E '[0-9]\.[0-9]{2} ms +┌ +task-clock .*CPUs +cpus_utilized' <<<"$output"
    grep -E '└ +page-faults' <<<"$output"
}

@test "wide and combining characters keep a table's columns in line" {
    needs python3
    ANNOTATIONS=$(in_pod shop cart $'\xe6\x97\xa5\xe6\x9c\xac\xf0\x9f\x9a\x80' image) count wide
    ANNOTATIONS=$(in_pod shop cart $'cafe\xcc\x81s\xed\x95\x9c\xf0\x9f\x9c\x81' image) count combining
    run -0 oci-perf ls
    python3 -c 'import sys, unicodedata as u
width = lambda text: sum(0 if u.combining(c) else 2 if u.east_asian_width(c) in "WF" else 1 for c in text)
columns = [width(line[:line.lower().index("image")]) for line in sys.argv[1].splitlines()]
assert len(columns) == 3 and len(set(columns)) == 1, columns' "$output"
}

@test "a container is found by id, prefix, name or run; wrong usage exits 2" {
    count abc1
    count abd2
    expect abc '.container.id == "abc1"'
    expect "$(report abd2 | jq -r '.run.id[:8]')" '.container.id == "abd2"'
    run -1 oci-perf show ab
    contains "$output" ambiguous
    run -1 oci-perf show nobody
    for wrong in show 'show --format xml abc1' 'ls --since soon' lss 'ls --nme x' 'stat -e cs' 'diff a b --fail-if x'; do
        # shellcheck disable=SC2086
        run -2 oci-perf $wrong
    done
}

@test "a container that is named like another's short id does not take its place" {
    local id=3f2a9c41d07be5a6813f2a9c41d07be5a6813f2a9c41d07be5a6813f2a9c41d0 run
    count $id
    run=$(report $id | jq -r '.run.id[:8]')
    for name in "${id:0:12}" "$run" 3f2a deadbeef00; do
        ANNOTATIONS=$(in_pod shop cart "$name" nginx) count "named-$name"
    done
    expect "${id:0:12}" ".container.id == \"$id\""
    expect "$run" ".container.id == \"$id\""
    expect 3f2a '.container.id == "named-3f2a"'
    expect deadbeef00 '.container.id == "named-deadbeef00"'
}

# bats test_tags=slow
@test "show finds the latest of a name among live and ended runs, and one that ends while it looks" {
    for id in one two; do
        create $id
        prestart $id "$(in_pod shop $id web nginx)"
    done
    ANNOTATIONS=$(in_pod shop three web nginx) count three
    expect web '.container.id == "three"'
    fill-store "$LAB/reports" 20000
    for n in $(seq 10); do
        create "ending-$n" sleep $((n * 2))
        prestart "ending-$n"
        release "ending-$n"
        expect "ending-$n" '.run.outcome | IN("running", "complete")'
    done
}

@test "ls and export select, and --by computes metrics from the sums" {
    some_runs
    oci-perf ls --json --namespace shop --image 'ng*' | holds 'map(.container.name) == ["web"]'
    oci-perf export --since 1h --pod cart | holds 'length == 2'
    oci-perf export --until 1h | holds '. == []'
    oci-perf export --by pod | holds "length == 2 and (.[1] | .container.name == \"shop/cart\" and .events[0].value == 235000 and
        (metric(\"calls_per_fault\").value | near(235000 / ($(value web page-faults) + $(value side page-faults)); 1e-9)))"
    contains "$(oci-perf ls --by namespace)" shop
}

@test "every format is well formed, and names stay text in it" {
    needs promtool python3
    some_runs
    for format in table json perf-csv perf-json csv prometheus html; do
        oci-perf export --format $format >"$LAB/$format"
        run -1 env LC_ALL=C grep -P '\x1b|\xc2\x9b' "$LAB/$format"
    done
    for command in ls 'diff c c' 'ls --by pod'; do
        # shellcheck disable=SC2086
        run -0 oci-perf $command
        contains "$output" '\x1b[31m'
        run -1 env LC_ALL=C grep -P '\x1b|\xc2\x9b' <<<"$output"
    done
    promtool check metrics <"$LAB/prometheus"
    run -1 grep -E '<script|https?:|src=' "$LAB/html"
    run -1 grep 'config=99' "$LAB/prometheus"
    python3 -c 'import csv, sys
rows = list(csv.reader(open(sys.argv[1])))
assert len({len(row) for row in rows}) == 1 and not any(cell.startswith("=") for row in rows for cell in row)' "$LAB/csv"
    holds --arg name "$HOSTILE" '.[0].container.name == $name' <"$LAB/json"
}

@test "perf-csv and perf-json have perf's own fields" {
    needs perf
    profile task-clock,$CALLS,software/config=99/
    count app getppid 5 spin 5
    local ours theirs
    theirs=$(perf stat -a -x, -e task-clock -G "$PARENT" true 2>&1)
    ours=$(oci-perf show -f perf-csv app)
    [ "$(awk -F, '{print NF}' <<<"$ours" | sort -u)" = "$(awk -F, '{print NF}' <<<"$theirs")" ]
    grep -E "^[0-9]+\.[0-9]{2},msec,task-clock,/$PARENT/app,[0-9]+,100.00," <<<"$ours"
    grep "^<not supported>," <<<"$ours"
    oci-perf show -f perf-json app | holds -s '.[1] | .["counter-value"] == "5.000000" and .["pcnt-running"] == 100 and
        keys == ["cgroup", "counter-value", "event", "event-runtime", "pcnt-running", "unit"]'
}

@test "reports of every kind follow the schema" {
    /usr/bin/python3 -c 'import jsonschema' || skip "python3-jsonschema is not installed"
    some_runs
    ANNOTATIONS='"oci-perf/profile": "nope"' count skipped
    configure
    count usual
    create live
    prestart live
    { oci-perf export && oci-perf export --by image && jq -s . "$LAB"/reports/*.json; } | jq -s add | /usr/bin/python3 -c 'import json, jsonschema, sys
reports = json.load(sys.stdin)
assert {report["run"]["outcome"] for report in reports} >= {"complete", "skipped", "running"}
for report in reports:
    jsonschema.validate(report, json.load(open(sys.argv[1])))' "$ROOT/docs/report.schema.json"
}

# bats test_tags=timed
@test "a run of a second has a shape" {
    count app sleep 500 spin 500
    expect app '.timeline.rates[0] | length >= 8 and .[1] < 1e7 and .[6] > 2e8'
    oci-perf show app | grep 'task-clock  *▁▁▁.*█'
    contains "$(oci-perf show -f html app)" "<svg"
}

@test "the gate fails for a change past its limit, and cannot judge a number that is missing" {
    some_runs
    oci-perf diff web web --fail-if "$CALLS>0%"
    oci-perf diff web side --fail-if "$CALLS<-1%"
    run -1 oci-perf diff web side --fail-if "$CALLS>2%"
    contains "$output" "is 234 times as high"
    run -3 oci-perf diff web side --fail-if 'instructions>2%'
    contains "$output" "missing in A"
    contains "$output" 'Not compared: software/config=99/: this CPU or kernel does not count it'
}

@test "stat agrees with perf stat beside it, by pattern and by position" {
    needs perf
    create one getppid 111 faults 3000 pause
    create two getppid 222 pause
    oci-perf stat -f json -o "$LAB/each" -e $CALLS -M fault_rate --for-each-cgroup "$PARENT/*" -- \
        oci-perf stat -f json -o "$LAB/positional" -e $CALLS,cs,page-faults -G "$PARENT/one,,$PARENT/one" -- \
        perf stat -a -x, -o "$LAB/perf" -e page-faults -G "$PARENT/one" -- "$WORKLOAD" advance "${PIDS[one]}" advance "${PIDS[two]}"
    local faults
    faults=$(awk -F, '/page-faults/ {print $1}' "$LAB/perf")
    holds "map(.events[0].value) == [111, 222] and .[0].events[1].value == $faults and all(.metrics[0].value >= 0)" <"$LAB/each"
    holds "length == 2 and [.[0].events[].value] == [111, $faults] and .[1].events[0].value > 0" <"$LAB/positional"
    oci-perf stat -f perf-json -e task-clock,faults,cs -G "$CGROUPS/one,,$PARENT/one" -- true |
        holds -s "map([.event, .cgroup]) == [[\"task-clock\", \"$PARENT/one\"], [\"faults\", \"\"], [\"cs\", \"$PARENT/one\"]]"
}

@test "stat prints intervals that add up, and ends on a signal" {
    create app getppid 10 pause getppid 20 pause
    serve oci-perf stat -f perf-csv -I 100 -e $CALLS --for-each-cgroup "^$PARENT/a.*" >"$LAB/out"
    eventually test -s "$LAB/out"
    release app
    eventually grep -q ',10,' "$LAB/out"
    release app
    eventually grep -q ',20,' "$LAB/out"
    kill -TERM $!
    wait $!
    [ "$(awk -F, '{sum += $2} END {print sum}' "$LAB/out")" = 30 ]
}

@test "top sorts, follows a resize and restores the terminal; piped, it prints plain lines" {
    needs tmux
    create busy spin 60000
    create calm pause
    for name in busy calm; do
        prestart $name
        release $name
    done
    run -0 oci-perf top -n 1
    [[ ${lines[2]} == busy* && ${lines[3]} == calm* && $output != *$'\e'* ]]
    screen() { tmux -S "$LAB/tmux" "$@" 3>&-; }
    shows() { screen capture-pane -p | sed -n "$1p" | grep -q "$2"; }
    screen new-session -d -x 150 -y 10 "sh -c 'stty -g >$LAB/before; echo mine; oci-perf top -I 100; stty -g >$LAB/after; sleep 30'"
    eventually shows 4 ^busy
    shows 2 fault_
    screen send-keys r
    eventually shows 4 ^calm
    screen resize-window -x 40
    # Other tests may keep "busy" off the CPU, and the column "now" then comes first.
    eventually shows 3 '\(utilized  throttled  pressure\|now  utilized\)$'
    screen send-keys q
    eventually shows 1 ^mine
    eventually cmp "$LAB/before" "$LAB/after"
    screen kill-server
}

# bats test_tags=slow,timed
@test "top has the true CPUs, throttling and memory, with totals, and reaches all of thirty containers at 80 by 24" {
    needs tmux
    create limited faults 10000 keep 5120 spin 60000
    confine limited
    limit_cpu 25 limited
    for name in limited $(seq -f idle%g 29); do
        [ "$name" = limited ] || create "$name" pause
        prestart "$name" 2>/dev/null
        release "$name"
    done
    run -0 oci-perf top -n 2 -I 2000
    # It gave back 39 MiB, and keeps 20. The kernel charges up to 256 KiB ahead on each CPU that it has used.
    awk '$1 == "limited" {cpus = $2; throttled = $3 + 0; memory = $7; unit = $8; peak = $(NF - 4)} $1 == "TOTAL" {total = $2}
        END {exit !(cpus > 0.22 && cpus < 0.28 && total == cpus && throttled > 65 && throttled < 80 &&
            unit == "MiB" && memory >= 20 && memory < 21 && peak > 39)}' <<<"$output"
    screen() { tmux -S "$LAB/tmux" "$@" 3>&-; }
    shows() { screen capture-pane -p | sed -n "$1p" | grep -q "$2"; }
    screen new-session -d -x 80 -y 24 "oci-perf top -I 200"
    eventually shows 1 '1–20 of 30 containers'
    shows 3 ' now  *utilized  throttled  pressure  pressure  pressure'
    shows 4 '^limited  *cpu_limit '
    shows 24 ^TOTAL
    screen send-keys NPage
    eventually shows 23 '^idle29 '
    screen send-keys / l e 2 q BSpace Enter
    eventually shows 1 '11 containers of 30 match "le2"'
    shows 3 'utilized  throttled  pressure  pressure  pressure  *memory  ipc'
    screen send-keys Escape
    eventually shows 4 ^limited
    screen kill-server
}

@test "colour only on a terminal, and not under NO_COLOR" {
    count app
    TERM=xterm NO_COLOR='' script -qc 'oci-perf show app' /dev/null | grep -q $'\e\\['
    TERM=xterm NO_COLOR=1 run -0 script -qec 'oci-perf show app' /dev/null
    contains "$output" task-clock
    run -1 grep $'\e' <<<"$output"
}

@test "every command has help with examples; the man pages and completions work" {
    needs man zsh
    for command in $(oci-perf help --complete | grep -v '^-'); do
        contains "$(oci-perf "$command" --help)" $'Examples:\n  oci-perf '"$command"
    done
    contains "$(oci-perf --version)" "oci-perf 0."
    oci-perf help --man >"$LAB/oci-perf.1"
    for page in "$LAB/oci-perf.1" "$ROOT"/docs/man/*; do
        [ -z "$(man --warnings -l "$page" 2>&1 >/dev/null)" ]
    done
    count app
    completes() { bash -c ". $ROOT/packaging/completion.bash; COMP_WORDS=(oci-perf $1); COMP_CWORD=\$((\${#COMP_WORDS[@]} - 1)); _oci_perf; echo \${COMPREPLY[*]}"; }
    [ "$(completes 'show a')/$(completes 'show --format perf-c')/$(completes 'shared sto')" = app/perf-csv/stop ]
    [ "$(zsh -c "compadd() { print -l \$candidates; }; words=(oci-perf explain --profile ''); CURRENT=4; f() { . $ROOT/packaging/completion.zsh; }; f" | head -1)" = default ]
}
