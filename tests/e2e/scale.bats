#!/usr/bin/env bats
# shellcheck disable=SC2016 # jq's variables
# Memory follows the job, and what is written in parts is still one whole.

# shellcheck source=tests/lab/checks.bash
. "$BATS_TEST_DIRNAME/../lab/checks.bash"

# within MIB WORD...: oci-perf, with no more memory than that.
within() { prlimit --data=$(($1 << 20)) oci-perf "${@:2}"; }

# So many files take a disk longer to make and remove than to read.
in_memory() { mkdir "$LAB/$1" && mount -t tmpfs -o mode=700 tmpfs "$LAB/$1"; }

# Report N of fill-store has a count of N, and is later than those before it.
counts_down_from() { cmp - <(seq "$1" -1 1); }

@test "an export of many parts is one document in every format" {
    needs promtool
    local total=2700
    fill-store "$LAB/reports" $total 2
    oci-perf export | jq '.[].events[0].value' | counts_down_from $total
    oci-perf export --format csv >"$LAB/all.csv"
    [ "$(grep -c ',kind,' "$LAB/all.csv")" = 1 ]
    awk -F, '$11 == "page-faults" {print $12}' "$LAB/all.csv" | counts_down_from $total
    oci-perf export --format prometheus >"$LAB/all.prom"
    promtool check metrics <"$LAB/all.prom"
    awk '/^oci_perf_events_total.*"page-faults"/ {print $2}' "$LAB/all.prom" | counts_down_from $total
    [ -z "$(grep -o '^[a-z_]\+' "$LAB/all.prom" | uniq | sort | uniq -d)" ]
    oci-perf export --format html >"$LAB/all.html"
    [ "$(grep -o '</\?html' "$LAB/all.html" | xargs)" = '<html </html' ]
    cmp <(grep -oP '(?<=href="#)[^"]*' "$LAB/all.html" | sort) <(grep -oP '(?<=<section id=")[^"]*' "$LAB/all.html" | sort -u)
    [ "$(grep -o '<section id=' "$LAB/all.html" | wc -l)" = $total ]
}

@test "an export that cannot be written says so, and show may write over the file that it reads" {
    fill-store "$LAB/reports" 600 2
    run -1 oci-perf export -o /dev/full
    contains "$output" "/dev/full: No space left on device"
    oci-perf export -o "$LAB/all.json"
    cp "$LAB/all.json" "$LAB/before.json"
    oci-perf show -o "$LAB/all.json" "$LAB/all.json"
    cmp "$LAB/all.json" "$LAB/before.json"
}

@test "the file of -o is replaced only by a whole one, and keeps its mode, its owner and its links" {
    fill-store "$LAB/reports" 1000 9
    mkdir "$LAB/small"
    mount -t tmpfs -o size=64k tmpfs "$LAB/small"
    cd "$LAB"
    echo old | tee kept.json small/kept.json linked.json mounted.json >source.json
    run -1 oci-perf export -o small/kept.json
    oci-perf export -o all.json
    head -c -1000 all.json >cut.json
    run -1 oci-perf show cut.json -o kept.json
    [ "$(cat kept.json small/kept.json)" = $'old\nold' ]
    [ "$(ls -A small)" = kept.json ]

    chown 1:2 kept.json
    chmod 640 kept.json
    ln -s linked.json link.json
    mount --bind source.json mounted.json
    for file in kept link mounted; do oci-perf export -o $file.json; done
    for file in kept linked source; do cmp all.json $file.json; done
    [ "$(stat -c '%u %g %a' kept.json)" = "1 2 640" ]
}

@test "show reads an export whatever its file is called" {
    fill-store "$LAB/reports" 3 2
    cd "$LAB"
    oci-perf export >runs
    oci-perf show --json ./runs | cmp - runs
    run -1 oci-perf show runs
    contains "$output" "for the file, write ./runs"
}

# bats test_tags=plain
@test "of 140,000 reports, all are listed in order within 64 MiB, and one is found within 32" {
    local total=140000
    in_memory reports
    fill-store "$LAB/reports" $total
    within 64 export --format csv | awk -F, '$11 == "page-faults" {print $12}' | counts_down_from $total
    within 64 ls --all | grep -oP 'filler-\K\d+' | counts_down_from $total
    within 32 ls -n 3 --json | holds "map(.events[0].value) == [$total, $total - 1, $total - 2]"
    within 32 show --json filler-7 | holds '.events[0].value == 7'
}

# bats test_tags=plain
@test "16,000 pods are exported, summed and read back within 64 MiB" {
    local total=16000
    in_memory reports
    fill-store "$LAB/reports" $total 9
    within 64 export -o "$LAB/all.json"
    [ "$(stat -c %s "$LAB/all.json")" -gt $((64 << 20)) ]
    for format in html prometheus; do
        [ "$(within 64 export --format $format | grep -o 'filler-[0-9]*' | sort -u | wc -l)" = $total ]
    done
    [ "$(within 32 ls --by pod | grep -c '^some-namespace/')" = $total ]
    within 32 export --by namespace | holds "map(.events[0].value) == [$total * ($total + 1) / 2]"
    within 32 show --format csv "$LAB/all.json" | awk -F, '$11 == "page-faults" {print $12}' | counts_down_from $total
    within 32 diff --json "$LAB/all.json" filler-1 | holds "first(.changes[] | select(.name == \"page-faults\")).a == ($total + 1) / 2"
    within 32 export --by pod --format csv | awk -F, '$11 == "page-faults" {print $12}' | counts_down_from $total
    [ "$(within 32 trend page-faults --format html "$LAB/reports" | grep -c '<h2>page-faults of filler-')" = $total ]
}

@test "a side of over a thousand runs, which is not held in memory, is judged by every one of them" {
    fill-store "$LAB/a" 1100 2
    jq '.run.exit = {code: 0, signal: null}' "$LAB"/a/* | jq -s . >"$LAB/a.json"
    judge() { jq "$2" "$LAB/a.json" >"$LAB/b.json" && run "-$1" oci-perf diff "$LAB/a.json" "$LAB/b.json" --fail-if 'page-faults>500%' "${@:3}"; }
    judge 0 . -M 'double=page-faults * 2' --json
    holds '.sides[1] | .runs == 1100 and (.numbers[] | select(.name == "double") | .mean == 1101 and .values[1099] == 2200)' <<<"$output"
    judge 3 '.[1050].run.exit.code = 7'
    contains "$output" "a run of B failed, with exit status 7"
    judge 3 '.[1050].events[0].status = "incomplete"'
    judge 3 '.[1050].container.image = "localhost/other:1"'
    contains "$output" "are not of one job"
    judge 0 '.[].run.labels = {same: "1", commit: "a"} | .[1050].run.labels.commit = "b"' --json
    holds '.sides[1].labels == {same: "1"}' <<<"$output"
    # A second report of a run is no further run, and the better of the two counts.
    judge 0 '.[0:] as $all | .[1050].run.outcome = "partial" | . + [$all[1050], $all[3]]' --json
    holds '.sides[1].runs == 1100' <<<"$output"
}

@test "each sum in a file counts, and none among single runs" {
    fill-store "$LAB/reports" 3 2
    oci-perf export --by pod | jq '.[].run.started = "2026-01-01T00:00:00Z"' >"$LAB/sums.json"
    oci-perf diff --json "$LAB/sums.json" "$LAB/sums.json" | holds '.sides[0].runs == 3 and (.changes[] | select(.name == "page-faults").a == 2)'
    run -3 oci-perf diff --fail-if 'page-faults>500%' "$LAB/sums.json" "$LAB/sums.json"
    cp "$LAB/sums.json" "$LAB/reports"
    run -3 oci-perf diff "$LAB/reports" "$LAB/sums.json"
    contains "$output" "both single runs and sums"
}

@test "reports with 20,000 events are compared, summed and exported" {
    fill-store "$LAB/reports" 2 20000
    oci-perf diff --json filler-1 filler-2 | holds '[.changes[] | select(.name | startswith("some_vendors")) | [.a, .b]] | length == 19999 and unique == [[1, 2]]'
    oci-perf export --by namespace | holds '.[0].events | length == 20000 and all(.value == 3)'
}

# bats test_tags=plain
@test "2,500 live containers are shown and scraped within 64 MiB, and one is shown without the files of the others" {
    needs strace curl
    local total=2500
    in_memory run
    needs_bpf
    configure '"shared_max_containers": 4096'
    oci-perf shared start
    # Outside of bats, which takes longer over each command than the hook does.
    LAB=$LAB CGROUPS=$CGROUPS bash -ec '. "$0"; for n in $(seq "$1"); do create "c$n"; prestart "c$n"; done' \
        "$ROOT/tests/lab/lab.bash" $total 2>/dev/null 3>&-
    contains "$(oci-perf shared status)" "counting $total containers"
    [ "$(within 64 top -n 1 -I 10 | grep -c '^c[0-9]')" = $total ]
    [ "$(within 64 export --format html | grep -o '<section id=' | wc -l)" = $total ]
    strace -f -o "$LAB/calls" -e trace=openat oci-perf show --json c1234 | holds '.container.id == "c1234"'
    [ "$(grep -c start.json "$LAB/calls")" -lt 25 ]
    start_agent --no-annotate
    [ "$(curl -sf "http://$AGENT_ADDRESS/metrics" | grep -c '^oci_perf_events_total.*"task-clock"')" = $total ]
    [ "$(awk '/^VmHWM/ {print $2}' "/proc/$AGENT/status")" -lt $((64 << 10)) ]
}
