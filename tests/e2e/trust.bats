#!/usr/bin/env bats
# shellcheck disable=SC2016 # jq has variables of its own
# What root makes of files that a keeper or the agent can write, and of locks that fail.

# shellcheck source=tests/lab/checks.bash
. "$BATS_TEST_DIRNAME/../lab/checks.bash"

# edit_run JQ_OPTION... FILTER: in place, as a keeper could.
edit_run() {
    local file edited
    for file in "$LAB"/run/*/*.json; do
        edited=$(jq -c "$@" "$file")
        echo "$edited" >"$file"
    done
}

@test "a run's files choose neither a process to signal nor a path to write" {
    halfway
    serve sleep 600
    local bystander=$!
    kill -STOP "$KEEPER"
    edit_run --argjson pid "$bystander" --arg path "$LAB/chosen" '.state += {keeper: $pid, report_dir: $path, report_mode: 420}'
    oci-perf show app
    finish app
    kill -0 "$bystander"
    [ "$(ps -o stat= -p "$bystander" | cut -c1)" = S ]
    [ ! -e "$LAB/chosen" ]
    [ "$(stat -c %a "$LAB"/reports/*)" = 600 ]
    expect app '.run.outcome == "partial" and .events[0].value == 100'
    nothing_left
}

@test "a link in run_dir leads root nowhere" {
    mkdir -p "$LAB/run" "$LAB/precious"
    echo mine >"$LAB/precious/start.json"
    serve flock --no-fork "$LAB/precious" sleep 600
    eventually grep -q "FLOCK.* $! " /proc/locks
    ln -s "$LAB/precious" "$LAB/run/0000000000000000-0000000000000000-2"
    oci-perf ls
    oci-perf sweep
    [ "$(ps -o stat= -p $! | cut -c1)" = S ]
    [ "$(ls "$LAB/precious")" = start.json ]
}

@test "a lock that fails is a failure, and not a run that is already counted" {
    needs strace
    locks_fail() { state "$1" creating | strace -o /dev/null -f -e trace=flock -e inject=flock:error=ENOLCK "$HOOK" 3>&-; }
    create lax
    run -0 locks_fail lax
    expect lax '.run.outcome == "skipped" and (.run.reason | test("No locks available"))'
    configure '"strict": true'
    create strict
    run -1 locks_fail strict
    nothing_left
}

@test "a later version's run is left alone, whichever part of it is new" {
    halfway
    cp -r "$LAB"/run/* "$LAB/sample"
    finish app
    local later=$LAB/run/0000000000000000-0000000000000000-2
    for change in '.state.version = 2' '.schema = 2' '.run.backend = "future"'; do
        rm -rf "$later"
        cp -r "$LAB/sample" "$later"
        edit_run "$change"
        run -0 oci-perf sweep
        contains "$output" "later oci-perf"
        [ "$(ls "$later")" = $'checkpoint.json\nstart.json' ]
    done
}

@test "a run waits while a broken configuration may be hiding its report_dir" {
    halfway
    kill -KILL "$KEEPER"
    cp "$OCI_PERF_CONFIG" "$LAB/sound"
    echo "{\"run_dir\": \"$LAB/run\", \"report_dir\": \"$LAB/wrong\", oops" >"$OCI_PERF_CONFIG"
    finish app
    [ ! -e "$LAB/wrong" ]
    cp "$LAB/sound" "$OCI_PERF_CONFIG"
    oci-perf sweep
    expect app '.run.outcome == "partial" and .events[0].value == 100'
}

@test "a report's directory is synced after the rename, with Landlock and without" {
    needs strace
    for landlock in retval=0:when=65535 error=ENOSYS; do
        create app
        state app creating | strace -o "$LAB/trace" -f -y -e 'trace=fsync,?renameat,?renameat2,landlock_create_ruleset' \
            -e "inject=landlock_create_ruleset:$landlock" "$HOOK" 3>&- &
        eventually expect app '.run.outcome == "running"'
        release app
        wait $!
        tail -n 3 "$LAB/trace" | tr '\n' ' ' | grep -E 'renameat2?\(([0-9]+)<.*Z-app.*\.json"(, 0)?\) += 0 .*fsync\(\1<[^ ]*>\) += 0'
        poststop app
    done
    has_stored 2
    nothing_left
}
