#!/usr/bin/env bats
# shellcheck disable=SC2154 # bats sets $stderr
# `import-cadvisor`.

# shellcheck source=tests/lab/checks.bash
. "$BATS_TEST_DIRNAME/../lab/checks.bash"
# shellcheck source=tests/lab/machines.bash
. "$BATS_TEST_DIRNAME/../lab/machines.bash"

# use COMMAND...: what it prints becomes the lab's profiles.
use() { configure "\"profiles\": $("$@" | jq -e .profiles)"; }

@test "names, groups and custom events are encoded as cAdvisor would, and keep their names" {
    on server tables import "$ROOT/tests/data/pmu-events"
    cat >"$LAB/perf.json" <<'EOF'
{"core": {"events": ["instructions", ["INSTRUCTION_RETIRED", "mine"], ["LLC-load-misses"], "spr::LOADS:FAR:c=2:k=0",
                     "PERF_COUNT_HW_CACHE_DTLB:READ:MISS", "offcore", "untyped"],
          "custom_events": [{"type": 4, "config": ["0x5300c0"], "name": "mine"}, {"config": ["5"], "name": "untyped"},
                            {"type": 4, "config": ["0x12a", "0x10001"], "name": "offcore"}, {"config": ["1"], "name": "unused"}]},
 "uncore": {"events": ["uncore_imc/cas_count_read"]}}
EOF
    run -0 --separate-stderr on server import-cadvisor "$LAB/perf.json"
    contains "$stderr" 'uncore events, which cannot belong to a container: uncore_imc/cas_count_read'
    contains "$stderr" 'left out the custom event "unused"'
    use echo "$output"
    on server explain --json | holds '[.events[] | [.name, .group, (.attrs[0] | .type, .config, .config1, .exclude_kernel)]] == [
        ["instructions", null, 0, "0x1", "0x0", false], ["INSTRUCTION_RETIRED", 0, 0, "0x1", "0x0", false], ["mine", 0, 4, "0x5300c0", "0x0", false],
        ["LLC-load-misses", null, 3, "0x10002", "0x0", false], ["spr::LOADS:FAR:c=2:k=0", null, 4, "0x20020d1", "0x0", true],
        ["PERF_COUNT_HW_CACHE_DTLB:READ:MISS", null, 3, "0x10003", "0x0", false], ["offcore", null, 4, "0x12a", "0x10001", false],
        ["untyped", null, 0, "0x5", "0x0", false]]'
}

@test "the profile counts a container" {
    printf '\xef\xbb\xbf{"core": {"events": [["PERF_COUNT_SW_PAGE_FAULTS", "mine"], "%s"],\r\n"custom_events": [{"type": 1, "config": ["0x5"], "name": "mine"}]}}' \
        "$CALLS" >"$LAB/perf.json"
    use oci-perf import-cadvisor "$LAB/perf.json"
    count app faults 2000 getppid 77
    expect app "(event(\"PERF_COUNT_SW_PAGE_FAULTS\").value | near(2000; 0.02)) and event(\"mine\").value == .events[0].value and event(\"$CALLS\").value == 77"
}

@test "a mistake is named, and so is an event that will not count" {
    local file message
    while IFS='|' read -r file message; do
        echo "$file" >"$LAB/perf.json"
        run -1 --separate-stderr oci-perf import-cadvisor "$LAB/perf.json"
        contains "$stderr" "$message"
        [ -z "$output" ]
    done <<'EOF'
{"profiles": {}}|it has no "core"
{"core": {"events": ["a",]}}|perf.json:1:
{"core": {"events": [1]}}|must be a name
{"uncore": {"events": ["a"]}}|no core events
{"core": {"events": ["X:Y:Z"]}}|event "X:Y:Z": perf takes one unit mask
{"core": {"events": ["a/b"]}}|not a name that libpfm takes
{"core": {"events": ["a"], "custom_events": [{"name": "a", "config": ["0xfg"]}]}}|not "0xfg"
EOF
    echo '{"core": {"events": ["LLC_MISSES"]}}' >"$LAB/perf.json"
    run -0 --separate-stderr on zen4 import-cadvisor "$LAB/perf.json"
    contains "$stderr" 'Misses of the L2 cache'
    echo '{"core": {"events": ["MEM_LOAD_RETIRED:L3_MISS"]}}' >"$LAB/perf.json"
    run -0 --separate-stderr on server import-cadvisor --name old "$LAB/perf.json"
    contains "$stderr" 'oci-perf tables import'
    holds '.profiles.old.events[0] | startswith("mem_load_retired.l3_miss/")' <<<"$output"
}
