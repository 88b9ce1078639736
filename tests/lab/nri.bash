# shellcheck shell=bash
# The agent as a plugin of nri_runtime.py, for the tests and the benchmarks.

# start_runtime NAME VERSION: sets RUNTIME.
start_runtime() {
    mkdir -p "$LAB/nri"
    serve python3 "$ROOT/tests/lab/nri_runtime.py" serve "$LAB/nri" "$@" >"$LAB/nri/log"
    RUNTIME=$!
    export RUNTIME
}

# start_plugin OPTION...: sets PLUGIN.
start_plugin() {
    : >"$LAB/nri/log"
    serve oci-perf-node --config "$LAB/config.json" --nri="$LAB/nri/nri.sock" --node-name n1 "$@" 2>>"$LAB/plugin.log"
    PLUGIN=$!
    await_plugin
}

await_plugin() { eventually grep -qa registered "$LAB/nri/log"; }
stop_plugin() { kill "$PLUGIN" && wait "$PLUGIN"; }

# described ID ['"key": value, ...']
described() { echo "{\"id\": \"$1\", \"pid\": ${PIDS[$1]:-0}${2:+, $2}}"; }

# time_telling WHAT ID ['"key": value, ...']: prints how long the answer took, and fails unless that was a success.
time_telling() {
    local status nanoseconds
    read -r status nanoseconds < <(python3 "$ROOT/tests/lab/nri_runtime.py" call "$LAB/nri" "$1" "$(described "${@:2}")")
    [ "$status" = 0 ] && echo "$nanoseconds"
}

tell() { time_telling "$@" >/dev/null; }
