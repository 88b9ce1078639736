#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # jq has variables of its own, each test its own PIDS, and bats sets $stderr
# What run, compare and retention must not lose, and what they must not leak.
# bats file_tags=pid_namespace

# shellcheck source=tests/lab/checks.bash
. "$BATS_TEST_DIRNAME/../lab/checks.bash"

has_calls() { holds "own(\"$CALLS\") == $2" <"$1"; }

# bats test_tags=slow
@test "a baseline is replaced only by a run that finished and passed, wherever it lies" {
    needs_podman
    mkdir "$LAB/baselines"
    local base=$LAB/baselines/base.json
    run_workload -e $CALLS -o "$base" -- getppid 100
    run -5 run_workload -e $CALLS -o "$base" -- getppid 1 exit 5
    contains "$output" "is left as it was, since a run failed"
    ln -s "$base" "$LAB/link.json"
    for file in "$base" "$base" "$LAB/link.json"; do
        run -1 run_workload -e $CALLS --against "$base" --fail-if "$CALLS>5%" -o "$file" -- getppid 200
    done
    run -1 run_workload -e $CALLS --against "$LAB/baselines" --fail-if "$CALLS>5%" -o "$LAB/baselines/new.json" -- getppid 200
    [ "$(ls "$LAB/baselines")" = base.json ]
    run -2 run_workload --against "$base" --format markdown -o "$base" --
    run -2 oci-perf diff -o "$base" "$base" "$base"
    run -2 oci-perf stat -a --against "$base" -o "$base" -- true
    run -4 oci-perf stat -a -o "$base" -- "$WORKLOAD" exit 4
    contains "$output" '"schema"' # stat stores nothing, so it prints what it does not write
    has_calls "$base" 100

    run -0 run_workload -e $CALLS --against "$base" --fail-if "$CALLS>5%" -o "$LAB/link.json" -- getppid 103
    has_calls "$base" 103
    [ -L "$LAB/link.json" ]
    # An old verdict must not stay, and a failed run may go where nothing is lost.
    echo passed >"$LAB/out.md"
    run -1 run_workload -e $CALLS --fail-if "$CALLS>5" -o "$LAB/out.md" -- getppid 6
    grep -q Failed "$LAB/out.md"
    run -5 run_workload -e $CALLS -o "$LAB/crash.json" -- getppid 1 exit 5
    has_calls "$LAB/crash.json" 1
}

@test "a full disk leaves the old file of -o, also behind a link of either kind or a mount of its own" {
    count app
    mkdir "$LAB/small"
    mount -t tmpfs -o size=16k tmpfs "$LAB/small"
    for name in plain linked hard mounted; do echo old >"$LAB/small/$name"; done
    ln -s "$LAB/small/linked" "$LAB/symbolic"
    ln "$LAB/small/hard" "$LAB/small/other"
    touch "$LAB/mounted"
    mount --bind "$LAB/small/mounted" "$LAB/mounted"
    local files=("$LAB/small/plain" "$LAB/symbolic" "$LAB/small/other" "$LAB/mounted")
    for file in "${files[@]}"; do
        run -1 oci-perf show --format html -o "$file" app
        contains "$output" "No space left"
        [ "$(cat "$file")" = old ]
    done
    mount -o remount,size=1m "$LAB/small"
    for file in "${files[@]}"; do oci-perf show --format html -o "$file" app; done
    for name in plain linked hard mounted other; do oci-perf show --format html app | cmp - "$LAB/small/$name"; done
    [ "$(find "$LAB/small" -type f | wc -l)" = 5 ]
    { echo before && oci-perf show --format json -o /dev/stdout app; } >"$LAB/both"
    [ "$(head -2 "$LAB/both" | xargs)" = "before {" ]
}

@test "show and export replace no file by nothing, and no baseline by a run that did not finish" {
    count good
    count crashed exit 1
    oci-perf show -o "$LAB/base.json" good
    cp "$LAB/base.json" "$LAB/before"
    for command in "export --label absent=1" "export --label absent=1 -f markdown" "export crashed" "show crashed" \
        "export -f github-benchmark crashed"; do
        # shellcheck disable=SC2086 # it is several words
        run -1 oci-perf $command -o "$LAB/base.json"
        contains "$output" "base.json is left as it was"
        cmp "$LAB/base.json" "$LAB/before"
    done
    oci-perf export -o "$LAB/base.json"
    holds 'length == 2' <"$LAB/base.json"
    oci-perf show -o "$LAB/base.json" crashed
    holds '.container.id == "crashed"' <"$LAB/base.json"
}

@test "an explicit format wins over the file's name" {
    needs_podman
    run_workload -e $CALLS --format github-benchmark -o "$LAB/x.json" -- getppid 7
    holds 'map(select(.name | endswith("getppid")).value) == [7]' <"$LAB/x.json"
    run_workload --format csv -o "$LAB/y.md" --
    grep -q '^container_id,' "$LAB/y.md"
}

runs_on_a_full_disk() {
    mount -o remount,size=1m "$LAB/reports"
    oci-perf run --podman "${PODMAN[*]}" -o "$LAB/base.json" -- --rm --name "$BACKEND" "${RUN_OPTIONS[@]}" "$IMAGE" /workload getppid 100 3>&-
    run -1 cp /dev/zero "$LAB/reports/filling"
    run -1 oci-perf run --podman "${PODMAN[*]}" -r 2 --label commit=b -- --rm --name "$BACKEND" "${RUN_OPTIONS[@]}" "$IMAGE" /workload getppid 200 3>&-
    contains "$output" "the run is not stored"
    run -1 oci-perf diff --fail-if "$CALLS>5%" "$LAB/base.json" "$BACKEND"
    contains "$output" "commit=b, 2 runs"
    run -3 run_workload --fail-if "$CALLS>5" --
    rm "$LAB/reports/filling"
    oci-perf sweep
    nothing_left
    cat "$LAB"/reports/*.json | holds -s "map(select(.run.backend == \"$BACKEND\" and .run.labels.commit == \"b\") | own(\"$CALLS\")) == [200, 200]"
}

# bats test_tags=slow
@test "with the store's disk full, run fails, its runs wait for a sweep, and diff judges them and not the run before" {
    needs_podman
    profile $CALLS
    mkdir "$LAB/reports"
    mount -t tmpfs tmpfs "$LAB/reports"
    under_each_backend runs_on_a_full_disk
}

# killed_at RUN COMMAND...: kills the command's process group while that run of counting_side waits.
killed_at() {
    mkdir -p "$LAB/tmp"
    TMPDIR=$LAB/tmp serve setsid "${@:2}" >/dev/null 2>&1
    local command=$!
    is_waiting() { [ "$(wc -l <"$LAB/state/runs")" = "$1" ] && expect waiter '.run.outcome == "running"'; }
    TIMEOUT=30 eventually is_waiting "$1"
    oci-perf ls --json | holds '.[0] | .container.name == "waiter" and .run.outcome == "running"'
    run -0 oci-perf top -n 1
    [[ $output == *waiter* && $output != *"not counted"* ]]
    kill -KILL -- -$command
    eventually rmdir "$LAB/tmp"
    podman rm --force --time 0 waiter
    eventually nothing_left
}

# bats test_tags=slow
@test "other commands see the container of run or compare, and a kill loses no finished run and leaves no directory" {
    needs_podman
    profile $CALLS
    local words third_waits
    third_waits="--name waiter $(counting_side '[ $run != 3 ] || exec /workload pause; exec /workload getppid 9')"
    eval "words=($third_waits)"
    killed_at 3 oci-perf run --podman "${PODMAN[*]}" -r 5 --label by=run -- --rm "${words[@]}"
    oci-perf ls --json --label by=run | holds "map(own(\"$CALLS\")) == [10, 10] and (map(.run.series) | unique | length) == 1"
    oci-perf export --label by=run -o "$LAB/killed.json"
    run -3 oci-perf diff --fail-if "$CALLS>5%" "$LAB/killed.json" "$LAB/killed.json"
    contains "$output" "has not ended, or was killed"

    rm "$LAB/state/runs"
    killed_at 3 oci-perf compare --podman "${PODMAN[*]}" -r 5 --warmup 0 --label by=compare --fail-if "$CALLS>5%" "$(side getppid 10)" "$third_waits"
    oci-perf ls --json --label by=compare | holds 'map(select(.run.side == "B")) | length == 2'
    contains "$(oci-perf export --label by=compare --format markdown | head -1)" "**Cannot be judged.** The command that makes these runs has not ended, or was killed."
}

@test "run counts beside an installed hook that has another file name and profile" {
    needs_podman
    mkdir "$LAB/more-hooks"
    jq '.when = {always: true}' "$LAB/hooks.d/oci-perf.json" >"$LAB/more-hooks/00-mine.json"
    oci-perf run --podman "${PODMAN[*]} --hooks-dir $LAB/more-hooks" -e $CALLS -o "$LAB/out.json" -- --rm "${RUN_OPTIONS[@]}" "$IMAGE" /workload getppid 44 3>&-
    has_calls "$LAB/out.json" 44
    oci-perf export | holds 'length == 2 and (map(.run.process_key) | unique | length) == 1'
}

@test "no report is removed under a configuration with an unknown or repeated key, by poststop, sweep or the agent" {
    configure '"max_reports": 1, "max_report_age_day": 365'
    for name in a b c; do count $name; done 2>/dev/null
    run -0 oci-perf sweep
    contains "$output" "no report is removed"
    oci-perf-node --config "$LAB/config.json" --once --textfile "$LAB/metrics"
    configure '"max_reports": 0, "max_reports": 1'
    run -0 oci-perf sweep
    contains "$output" '"max_reports" is given more than once'
    has_stored 3
    configure '"max_reports": 1'
    oci-perf sweep
    has_stored 1
}

@test "the value of a variable or a password reaches no output and no file, and the sides are still told apart" {
    needs_podman
    mkdir "$LAB/out"
    local start="${RUN_OPTIONS[*]} -e THREADS=8 $IMAGE /workload"
    compare -r 2 --warmup 0 -o "$LAB/out/verdict.md" "-e TOKEN=hunter2a $start" "-e TOKEN=hunter2b $start" >"$LAB/out/table" 2>&1
    grep -qF 'A: -e TOKEN=[hidden-1] localhost' "$LAB/out/table"
    grep -qF 'B: -e TOKEN=[hidden-2] localhost' "$LAB/out/table"
    oci-perf run --podman "${PODMAN[*]}" -o "$LAB/out/run.json" -- --rm -e N=12 -e KEY=hunter2c "${RUN_OPTIONS[@]}" "$IMAGE" \
        sh -c 'true --password hunter2d' >"$LAB/out/run" 2>&1 3>&-
    holds '.run.title | endswith("--password [hidden]\u0027")' <"$LAB/out/run.json"
    holds '.run.options | index("-e N=12") != null' <"$LAB/out/run.json"
    printf 'FROM_FILE=hunter2e\r\n' >"$LAB/variables"
    INHERITED=hunter2f run -3 compare "$start" "-e A=hunter2g -e INHERITED --env-file $LAB/variables ${RUN_OPTIONS[*]} $IMAGE sh -c 'busybox env >&2; exit 1'"
    contains "$output" "FROM_FILE=[hidden]"
    echo "$output" >"$LAB/out/failure"
    run -2 compare "$start" "-e A=hunter2h $start --token hunter2i && x"
    echo "$output" >"$LAB/out/refusal"
    for format in table json markdown html csv prometheus benchstat bencher github-benchmark; do
        oci-perf export --format $format -o "$LAB/out/$format"
    done
    oci-perf trend task-clock -o "$LAB/out/trend.html"
    run -1 grep -r hunter2 "$LAB/out" "$LAB/reports" "$LAB/run"
}

@test "with a token, /metrics answers only who sends it, and follows the file" {
    count app
    start_agent --token-file "$LAB/token"
    status_of() { curl -s -o /dev/null -w '%{http_code}' -H "Authorization: $1" "http://$AGENT_ADDRESS/${2:-metrics}"; }
    [ "$(status_of 'Bearer ')" = 401 ]
    : >"$LAB/token"
    [ "$(status_of 'Bearer ')" = 401 ]
    printf 'secret\r\n' >"$LAB/token"
    for wrong in '' 'Bearer ' 'Bearer secre' 'Bearer secretsecret' 'Basic secret'; do [ "$(status_of "$wrong")" = 401 ]; done
    [ "$(status_of '' readyz)" = 200 ]
    contains "$(curl -s -H 'Authorization: Bearer secret' "http://$AGENT_ADDRESS/metrics")" 'id="app"'
    echo newer >"$LAB/token"
    [ "$(status_of 'Bearer secret') $(status_of 'bearer newer')" = "401 200" ]
}
