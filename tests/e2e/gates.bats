#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # jq has variables of its own, each test its own PIDS, and bats sets $stderr
# What a gate must never pass, in each of the four commands, and how its verdict reads.
# bats file_tags=pid_namespace

# shellcheck source=tests/lab/checks.bash
. "$BATS_TEST_DIRNAME/../lab/checks.bash"

# baseline NAME CALLS...: a file with a run for each number of calls.
baseline() {
    local name=$1 runs=()
    for calls in "${@:2}"; do
        runs+=("$name-${#runs[@]}")
        count "${runs[-1]}" getppid "$calls"
    done
    oci-perf show -o "$LAB/$name.json" "${runs[@]}"
}

first_line() { cmark-gfm -t plaintext --width 0 -e table | head -1; }

# bats test_tags=slow
@test "thirty times the page faults in one run of five is seven times the cost, and never passes" {
    needs_podman
    run -3 --separate-stderr compare -r 5 --warmup 0 --json --fail-if 'page-faults>5%' "$(side faults 1000)" \
        "$(counting_side 'n=1000; [ $((run % 5)) != 0 ] || n=30000; exec /workload faults $n')"
    holds '.outcome == "cannot_judge" and (.changes[] | select(.name == "page-faults") | (.b - .a | near(5800; 0.05)))' <<<"$output"
}

# bats test_tags=slow
@test "diff, run and stat exit as compare does: 1 for a regression, 3 for what cannot be judged or goes wrong" {
    needs_podman
    profile $CALLS
    baseline a 1000 1000 1000
    baseline wild 2000 4000 9000
    baseline wide 800 1100 1400
    baseline more 1100 1100 1100
    judge() { run "$1" oci-perf diff "${@:3}" --fail-if "$CALLS>${LIMIT:-5}%" "$LAB/a.json" "$LAB/$2.json"; }
    judge -0 a
    judge -1 more
    judge -3 wild
    judge -3 wild --significant
    LIMIT=20 judge -3 wide
    contains "$output" "that interval reaches too far past the limit"
    judge -3 absent

    against() { run "$1" run_workload -r 2 --against "$LAB/$2.json" --fail-if "$CALLS>5%" -- "${@:3}"; }
    against -0 a getppid 1000
    against -1 a getppid 1100
    against -3 wide getppid 1200
    against -3 absent getppid 1000
    against -7 a getppid 10 exit 7
    [[ $output != *passed* ]]

    mkdir "$CGROUPS/jobs"
    watch() { run "$1" oci-perf stat --for-each-cgroup "$PARENT/jobs" --fail-if "$CALLS>100" -- "$WORKLOAD" join "$CGROUPS/jobs" "${@:2}"; }
    watch -0 getppid 100
    watch -1 getppid 101
    watch -3 getppid 10 exit 1
    contains "$output" 'failed, with exit status 1 of the command that "stat" ran'
    [[ $output != *"See its logs"* ]]
}

@test "a job that a signal ends early does not pass, although it exits with 0; nor does its stored run" {
    needs_podman
    mkdir "$LAB/state"
    run_workload -e $CALLS -o "$LAB/base.json" -- getppid 100
    serve oci-perf run --podman "${PODMAN[*]}" -e $CALLS --against "$LAB/base.json" --fail-if "$CALLS>5%" -o "$LAB/base.json" -- \
        --rm --name polite -v "$LAB/state:/s" "${RUN_OPTIONS[@]}" "$IMAGE" \
        sh -c 'trap "exit 0" TERM; trap ": >/s/signalled" USR1; : >/s/ready; /workload sleep 60000 & while :; do wait; done' 2>"$LAB/log"
    local running=$! status=0
    eventually test -e "$LAB/state/ready"
    # podman begins to pass signals on only after the container has started. Before that, SIGTERM ends podman itself.
    passes_signals_on() { kill -USR1 $running && [ -e "$LAB/state/signalled" ]; }
    eventually passes_signals_on
    kill -TERM $running
    wait $running || status=$?
    [ $status = 3 ]
    contains "$(cat "$LAB/log")" "a run of B was interrupted"
    holds "own(\"$CALLS\") == 100" <"$LAB/base.json"
    expect polite '.run.exit.code == 0 and .run.interrupted'
    run -3 oci-perf diff --fail-if "$CALLS>5%" "$LAB/base.json" polite
}

# bats test_tags=slow,timed
@test "stat's rule passes on a container that ends well, and not on one that crashes or ends under the command" {
    needs_podman
    watched() {
        podman run -d --name "$2" "${RUN_OPTIONS[@]}" "$IMAGE" /workload sleep 1000 exit "$3"
        run "$1" oci-perf stat -e $CALLS --fail-if "$CALLS>5" "$2" "${@:4}"
    }
    watched -0 sound 0
    watched -3 crashing 9
    contains "$output" "failed, with exit status 9"
    watched -3 early 0 -- podman "${PODMAN[@]:1}" wait early
    contains "$output" "the container ended before the command did"
}

# bats test_tags=slow
@test "when one of several sides fails or cannot start, the others go on, and all get one summary table" {
    needs cmark-gfm
    needs_podman
    run -3 compare -r 3 --fail-if "$CALLS>5%" --label kept=yes -o "$LAB/out.md" "$(side getppid 1000)" "$(side exit 4)" \
        "$(side getppid 1000)" "${RUN_OPTIONS[*]} localhost/absent:1"
    contains "$output" "gate '$CALLS>5%' passed for C"
    oci-perf export | holds 'group_by(.run.side) | map(length) == [3, 1, 3, 1]'
    [ "$(first_line <"$LAB/out.md")" = "⚠️ Cannot be judged. A run of B failed, with exit status 4." ]
    sed '/<details>/,$d' "$LAB/out.md" | grep '^|' >"$LAB/summary"
    [ "$(cut -d'|' -f2,4 "$LAB/summary" | tail -n +3 | xargs)" = "A | **B** | did not finish C | passed **D** | did not finish" ]
    oci-perf export --label kept=yes --format markdown | diff - "$LAB/out.md"
    oci-perf export | jq -c '.[]' | while read -r report; do
        /usr/bin/python3 -m jsonschema "$ROOT/docs/report.schema.json" <<<"$report"
    done
}

@test "one round names no cause" {
    needs_podman
    compare -r 1 --warmup 0 --json "$(side)" "$(side spin 200)" | holds '.cause == null and .findings == []'
}

# bats test_tags=slow,timed
@test "a verdict comes first and in plain words, the rest is folded, and every later export says the same" {
    needs cmark-gfm
    needs_podman
    run -1 compare -r 4 --warmup 0 --label job=one --fail-if 'page-faults>5%' --fail-if 'memory_peak>1GiB' -o "$LAB/out.md" \
        "$(side faults 1000 sleep 50)" "$(side faults 37900 spin 300)"
    [[ $(first_line <"$LAB/out.md") == "❌ Failed. B breaks the rule 'page-faults>5%': page-faults is 37 times as high (interval "*")." ]]
    grep -q 'The main cause is more work\.' "$LAB/out.md"
    run -1 grep -E 'round by round|steal time aside|more_work|[0-9]{4}%' "$LAB/out.md"
    sed '/<details>/,$d' "$LAB/out.md" >"$LAB/open"
    grep -q '^| \*\*page-faults\*\* ' "$LAB/open"
    grep -q '^| \**memory_peak' "$LAB/open"
    run -1 grep -E '^\| \**(pids_peak|cpu-migrations)' "$LAB/open"
    grep -q '^| pids_peak' "$LAB/out.md"

    oci-perf export --label job=one --format markdown | diff - "$LAB/out.md"
    oci-perf export --label job=one -o "$LAB/runs.json"
    oci-perf show --format markdown "$LAB/runs.json" | diff - "$LAB/out.md"
    [[ $(oci-perf export --format html | sed '1,/<body>/d; s/<[^>]*>//g' | head -1) == "Failed. B breaks the rule"* ]]

    # The baseline of this one is in no store, and the store now has two comparisons.
    run_workload -e $CALLS -o "$LAB/base.json" -- getppid 100
    run -0 run_workload -e $CALLS --label job=two --against "$LAB/base.json" --fail-if "$CALLS>5%" -o "$LAB/two.md" -- getppid 101
    [[ $(first_line <"$LAB/two.md") == "✅ Passed. B keeps to the rule"* ]]
    [ "$(oci-perf export --label job=two --format markdown | head -1)" = "$(head -1 "$LAB/two.md")" ]
    [ "$(oci-perf export --format markdown | grep -oE '\*\*(Failed|Passed)' | xargs)" = "**Failed **Failed **Passed" ]
    [ "$(oci-perf export --format html | grep -oE '>(Failed|Passed)\.<' | xargs)" = ">Failed.< >Failed.< >Passed.<" ]
}

# bats test_tags=slow,timed
@test "the guide's rules fail a job that only sleeps longer" {
    needs_podman
    local rules
    mapfile -t rules < <(sed -n '/oci-perf compare --docker/,/GITHUB_STEP_SUMMARY/p' "$ROOT/docs/guide.md" |
        grep -oE -e "--fail-if '[^']+'" | sed "s/ '/=/; s/'//")
    run -1 --separate-stderr compare -r 3 --warmup 0 --json "${rules[@]}" "$(side spin 50)" "$(side spin 50 sleep 1000)"
    holds '.cause == "idle" and any(.rules[]; .outcome == "failed" and (.rule | startswith("duration_time")))' <<<"$output"
}

# bats test_tags=slow
@test "each run gets the same input, or the command is refused" {
    needs_podman
    seq 500 >"$LAB/lines"
    local reader=(-i "${RUN_OPTIONS[@]}" "$IMAGE" sh -c 'exec /workload getppid $(busybox wc -l)')
    repeat() { oci-perf run --podman "${PODMAN[*]}" -e $CALLS -r 3 -o "$LAB/out.json" -- --rm "${reader[@]}" 3>&-; }
    repeat <"$LAB/lines"
    # The shell makes one call of its own.
    holds "map(own(\"$CALLS\")) == [501, 501, 501]" <"$LAB/out.json"
    compare -r 2 -e $CALLS --json "${reader[*]@Q}" "${reader[*]@Q}" <"$LAB/lines" |
        holds "[.sides[].numbers[] | select(.name == \"$CALLS\").values[]] == [501, 501, 501, 501]"
    [ "$(oci-perf stat -a -e page-faults -r 3 -o "$LAB/counts" -- wc -l <"$LAB/lines" | xargs)" = "500 500 500" ]

    run -2 repeat < <(seq 500)
    contains "$output" "standard input is a pipe"
    run -2 compare "${reader[*]@Q}" "${reader[*]@Q}" < <(seq 500)
    run -2 oci-perf stat -a -e page-faults -r 3 -- sleep 0.2 < <(seq 500)
    has_stored 7
}

@test "a side with a shell's operator outside quotes is refused, and the sh -c that it is told works" {
    needs_podman
    for rest in '&& /workload' '| /workload' '</dev/null' '; /workload' '2>/dev/null'; do
        run -2 compare "$(side)" "$(side getppid 5 "$rest")"
        contains "$output" "$IMAGE sh -c \"/workload getppid 5 $rest\""
    done
    has_stored 0
    compare -r 1 --warmup 0 -e $CALLS --json "$(side)" "${RUN_OPTIONS[*]} $IMAGE sh -c \"/workload getppid 5 && /workload getppid 7\"" |
        holds '.changes[1].b == 13'
}

@test "a trend keeps runs with other limits, options or hidden values apart" {
    needs_podman
    point() { oci-perf run --podman "${PODMAN[*]}" -e $CALLS --title job --label commit=a -- --rm "${RUN_OPTIONS[@]}" "${@:2}" "$IMAGE" /workload getppid "$1" 3>&-; }
    point 100 --cpus 0.2
    point 300 --cpus 1
    point 302 --cpus=1 --name again
    point 500 --cpus 1 -e MODE=fast
    point 700 --cpus 1 -e MODE=slow
    oci-perf trend $CALLS --by commit --json | holds '[.points[] | [.job, .median]] | sort_by(.[1]) == [["job (--cpus 0.2)", 100],
        ["job (--cpus 1)", 301], ["job (--cpus 1 -e MODE=[hidden])", 500], ["job (--cpus 1 -e MODE=[hidden])", 700]]'
    oci-perf export | jq '[first, (first | .run.id = "other" | .run.process_key = null | .run.delay_ns = 30000000)]' >"$LAB/delayed.json"
    oci-perf trend $CALLS --json "$LAB/delayed.json" | holds '[.points[].job] | sort == ["job", "job (-D 30)"]'
    # Reports of the last release have limits, but no options.
    oci-perf export | jq 'map(del(.run.options))' >"$LAB/old.json"
    oci-perf trend $CALLS --by commit --json "$LAB/old.json" | holds 'any(.points[]; .job == "job (0.2 CPUs)" and .median == 100)'
}

@test "a word that is both a container and a path with reports is refused" {
    profile $CALLS
    baseline good 1000
    count new getppid 1000
    mkdir "$LAB/new"
    cd "$LAB"
    echo '{"name": "no report"}' >new/package.json
    oci-perf diff --fail-if "$CALLS>5%" good.json new
    rm new/package.json
    baseline slow 2000
    mv slow.json new
    run -2 oci-perf diff --fail-if "$CALLS>5%" good.json new
    contains "$output" "may mean the reports in ./new, or the container"
    run -1 oci-perf diff --fail-if "$CALLS>5%" good.json ./new
}

# bats test_tags=slow
@test "diff passes no runs whose command was cut short or could not start, nor other jobs or filters" {
    needs_podman
    make_runs() { oci-perf run --podman "${PODMAN[*]}" -e "$CALLS" "$@" 3>&-; }
    gate() { oci-perf diff --fail-if "$CALLS>5%" "$LAB/good.json" "$@"; }
    local job=("${RUN_OPTIONS[@]}" "$IMAGE" /workload getppid 1000)
    make_runs -r 2 -o "$LAB/good.json" -- --rm --name job "${job[@]}"
    gate -o "$LAB/out.md" job
    run -3 gate -o "$LAB/out.md" absent.json
    contains "$output" "out.md is left as it was"

    run -125 make_runs --against "$LAB/good.json" --fail-if "$CALLS>5%" -o "$LAB/out.md" -- \
        --rm --name job "${RUN_OPTIONS[@]}" localhost/absent:1
    contains "$(head -1 "$LAB/out.md")" "Cannot be judged"
    run -3 gate job
    contains "$output" "podman did not start the container"

    run -125 make_runs -r 3 -o "$LAB/part.json" -- --name kept "${job[@]}"
    for reference in kept "$LAB/part.json"; do
        run -3 gate "$reference"
        contains "$output" "only 1 of 3 runs were made"
    done

    serve oci-perf run --podman "${PODMAN[*]}" -e "$CALLS" -r 3 -- --rm --name orphan "${job[@]}" pause >/dev/null 2>&1
    local command=$!
    eventually expect orphan "own(\"$CALLS\") == 1000"
    kill -KILL $command
    podman kill --signal USR1 orphan
    eventually expect orphan '.run.outcome == "complete"'
    run -3 gate orphan
    contains "$output" "did not see it end"

    mkdir "$LAB/mixed"
    cp "$LAB/good.json" "$LAB/mixed"
    make_runs -o "$LAB/mixed/other.json" -- --rm "${job[@]}" faults 1
    run -3 gate "$LAB/mixed"
    contains "$output" "the runs of B are not of one job"

    run -3 make_runs --filter 'common_pid == 0' --against "$LAB/good.json" --fail-if "$CALLS>5%" -- --rm "${job[@]}"
    contains "$output" "$CALLS has another filter in A than in B"
    run -2 make_runs -r 2 -- --rm --preserve-fds 1 "${job[@]}"
    contains "$output" "not get the same input"
}

@test "an export of several verdicts begins with the worst" {
    needs cmark-gfm
    needs_podman
    gate() { oci-perf run --podman "${PODMAN[*]}" --fail-if "$CALLS>1500" -- --rm "${RUN_OPTIONS[@]}" "$IMAGE" /workload getppid "$1" 3>&-; }
    gate 1000
    run -1 gate 2000
    gate 1200
    local sentence="Of the 3 results below, 2 passed, 1 failed, and 0 cannot be judged."
    [ "$(oci-perf export --format markdown | first_line)" = "❌ Failed. $sentence" ]
    contains "$(oci-perf export --format html | grep -m1 '<h1><span')" "Failed.</span> $sentence"
    contains "$(oci-perf export --by image --format markdown)" "(sum of 3 runs)"
}

@test "a trend has the mean, and so a cost that falls on one run" {
    profile $CALLS
    baseline runs 100 100 2800
    jq 'map(.run.series = "1" | .run.title = "job")' "$LAB/runs.json" >"$LAB/series.json"
    oci-perf trend $CALLS --json "$LAB/series.json" | holds '[.points[] | [.mean, .median]] == [[1000, 100]]'
    contains "$(oci-perf trend $CALLS "$LAB/series.json")" "1,000  100"
}
