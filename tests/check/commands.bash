# shellcheck shell=bash
# What a case may use beside oci-perf. Each case runs in a shell of its own, in a temporary copy of samples/.

# configure DIRECTORY STORE: makes oci-perf keep to that directory, with its reports in DIRECTORY/STORE. No report is
# too old to keep.
configure() {
    export OCI_PERF_CONFIG=$1/config.json
    cat >"$OCI_PERF_CONFIG" <<END
{"report_dir": "$1/$2", "run_dir": "$1/run", "tables_dir": "$1/tables", "bpf_dir": "$1/bpf", "max_report_age_days": 0}
END
}

# same_with_setup ARGUMENT...: prints nothing if --with-setup makes no difference to that command of oci-perf.
same_with_setup() {
    oci-perf "$@" >without-setup && [ -s without-setup ] && oci-perf "$@" --with-setup | diff without-setup -
}

# few_numbers: drops the lines about most numbers, to keep an expected file small. One number of each kind is left. The
# cases of a single run have them all.
few_numbers() {
    local cpu='context-switches|cpu_(user|system|throttled|starved)' memory='memory_(pressure|refaults|anon_peak)|oom_kills'
    grep -vE "[\",>]($cpu|$memory|io_(pressure|read)|pids_(peak|refused))[\",<]"
}

# short_csv: after the first row, drops the nine columns that are the same in all rows of a run.
short_csv() { sed -E '3,$s/^([^,]*,){9}//'; }

# edit CONTAINER FILTER: constructs edited.json from that container's stored report, with a filter of jq. In the filter,
# resource(NAME) is that resource.
edit() {
    # shellcheck disable=SC2016 # jq has variables of its own
    jq --arg name "$1" 'def resource($wanted): .resources[] | select(.name == $wanted);
        select(.container.name == $name) | '"$2" store/* >edited.json
}

# series NAME MILLISECONDS...: constructs NAME.json, with a run of each duration. $SIDE makes them a side of "compare".
series() {
    jq -n --arg name "$1" --arg side "${SIDE:-}" -f constructed/series.jq --args "${@:2}" >"$1.json"
}

# turns 'MILLISECONDS...'...: constructs turns.json, the runs of a "compare" with a side for each list of durations.
# Each side is also in a file of its own: A.json, B.json and so on.
turns() {
    local durations sides=(A B C) files=()
    for durations in "$@"; do
        # shellcheck disable=SC2086 # each duration is an argument
        SIDE=${sides[${#files[@]}]} series "${sides[${#files[@]}]}" $durations
        files+=("${sides[${#files[@]}]}.json")
    done
    jq -s add "${files[@]}" >turns.json
}

# with_tables MACHINE: from now on, oci-perf has the invented vendor tables of tests/data for that machine.
with_tables() {
    rm -rf vendor && mkdir vendor && configure "$LAB/vendor" reports
    on "$1" tables import "$ROOT/tests/data/pmu-events" >vendor/log 2>&1 || { cat vendor/log && false; }
}

# with_config MEMBERS: from now on, the configuration has only those members of JSON, and a tables_dir.
with_config() {
    export OCI_PERF_CONFIG=$LAB/other-config.json
    echo "{\"tables_dir\": \"$LAB/tables\", $1}" >"$OCI_PERF_CONFIG"
}
