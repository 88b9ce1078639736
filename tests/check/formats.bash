# shellcheck shell=bash
# shellcheck disable=SC2016 # jq has variables of its own
# The files of earlier releases, in tests/formats, must open whole. These tests compare with the samples themselves, so
# "run --update" cannot make them pass.

# is_within FILTER FILE: each value that the filter of jq takes from the file must be in the JSON on standard input, at
# the same place. Lists must be as long as they were, except that of resources, to which a release may add. Findings may
# be worded anew.
is_within() {
    jq -rn --slurpfile stored "$2" "(\$stored[0] | $1) as \$old | input as \$new | "'
        def at($path): try getpath($path) catch "no such member";
        def has_path($path): try (getpath($path[:-1]) | has($path[-1])) catch false;
        def outline: if type == "object" then "an object" elif type == "array" then "a list of \(length)" else tojson end;
        [$old | paths | select(. != ["resources"] and (.[-3] != "findings" or .[-1] != "message")) | . as $path |
            ($old | getpath($path) | outline) as $was |
            ($new | if has_path($path) then at($path) | outline else "absent" end) as $is |
            select($is != $was) | "\($path | map(tostring) | join(".")) was \($was), and is \($is)\n"] |
        if . == [] then empty else add | halt_error(1) end'
}

# holds EXPRESSION [FILE]: about the JSON in the file, or on standard input. It fails if there is none.
holds() { jq -en "input | $1" "${@:2}"; }

# silently COMMAND...: the command must succeed, with nothing on standard error.
silently() {
    "$@" 2>"$LAB/warnings" && [ ! -s "$LAB/warnings" ] && return
    echo "failed or warned: $*" >&2
    cat "$LAB/warnings" >&2
    return 1
}

# Goes to an empty directory with a configuration of its own.
start_afresh() { cd "$(mktemp -d "$LAB/formats.XXXXXX")" && configure "$PWD" reports; }

# stored_report_opens FILE: in a store, where it must be found by its run's id.
stored_report_opens() {
    start_afresh && mkdir reports && cp "$1" reports &&
        silently oci-perf show --json "$(jq -r .run.id "$1")" | is_within . "$1"
}

# sum_opens FILE: a list of one sum, as "export --by" writes it.
sum_opens() { silently oci-perf show --json "$1" | jq 'if type == "array" then .[0] else . end' | is_within '.[0]' "$1"; }

# comparison_opens DIRECTORY: its runs of "compare" must be found by their label, and be compared round by round.
comparison_opens() {
    start_afresh && cp -r "$1" reports && silently oci-perf export --label commit=4f2a --format markdown >verdict &&
        cat verdict && grep -q 'Means of 2 rounds' verdict && grep -q 'page-faults.* 1,026 .* 3,026 .* significant' verdict
}

# config_loads FILE: with no warning, and with its profiles. The copy has its directories in the temporary one.
config_loads() {
    start_afresh && sed "s|/srv/oci-perf|$PWD|" "$1" >config.json && silently on server list --json profiles >list.json &&
        holds 'map(.name) | contains(["faults", "writes"])' list.json &&
        on server explain --json 2>warnings | holds '[.events[].name, .metrics[].name] ==
            ["task-clock", "cycles:u", "instructions:u", "cpus_utilized", "user_ipc"]' && ! grep . warnings
}

# table_is_used FILE: it was compiled from tests/data/pmu-events, whose rows give these encodings.
table_is_used() {
    start_afresh && mkdir tables && cp "$1" tables &&
        silently on server explain --json -e loads.far,replies.remote,lines.filled -M far_loads | holds '
            def event($name): first(.events[] | select(.name == $name));
            (event("loads.far").attrs[0] | .type == 4 and .config == "0x20d1") and
            (event("replies.remote").attrs[0] | .config == "0x12a" and .config1 == "0x1234500001") and
            (event("lines.filled") | .scale == 64 and .unit == "Bytes") and
            (.metrics | map([.name, .vendor, .status])) == [["far_loads", true, "ok"]]'
}

# live_run_is_reported DIRECTORY: its boot id is all zeros, so a sweep must end it with what was last saved. The
# resources keep their values, but become incomplete.
live_run_is_reported() {
    local saved=$1/checkpoint.json
    [ -e "$saved" ] || saved=$1/start.json
    start_afresh && mkdir run && cp -r "$1" run &&
        sed -i "s|/var/lib/oci-perf|$PWD|g; s|/sys/fs/bpf/oci-perf|$PWD/bpf|g; s|/sys/fs/cgroup|$PWD/cgroup|g" run/*/*.json &&
        silently oci-perf sweep && rmdir run &&
        holds '.run | .outcome == "partial" and (.reason | test("restarted"))' reports/*.json &&
        is_within 'del(.state, (.run | .outcome, .reason, .ended), ((.resources[]?, .attribution // empty) | .status, .reason))' \
            "$saved" <"$(echo reports/*.json)"
}

judge_formats() {
    local release path
    for release in "$ROOT"/tests/formats/*; do
        for path in "$release"/reports/*.json; do
            judge "formats-${release##*/}-report-${path: -21:8}" stored_report_opens "$path"
        done
        judge "formats-${release##*/}-table" table_is_used "$release/tables/cpu.table"
        while read -r path; do
            judge "formats-${release##*/}-live-$(jq -r .run.backend "$path")" live_run_is_reported "${path%/*}"
        done < <(find "$release" -name start.json | sort)
    done
    judge formats-2-sum sum_opens "$ROOT/tests/formats/2/sum.json"
    judge formats-2-comparison comparison_opens "$ROOT/tests/formats/2/reports"
    judge formats-2-config config_loads "$ROOT/tests/formats/2/config.json"
}
