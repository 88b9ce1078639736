#!/usr/bin/env bats
# shellcheck disable=SC2016 # jq has variables of its own
# `selftest` on whatever PMU this machine has, and what becomes of a PMU that only pretends to count.

# shellcheck source=tests/lab/checks.bash
. "$BATS_TEST_DIRNAME/../lab/checks.bash"

VERDICTS='def verdicts($name): [.results[] | select(.name == $name).verdict] | unique;'

# in_lab COMMAND...: so that its cgroup comes under the lab's.
in_lab() { sh -c 'echo $$ >"$0/cgroup.procs" && exec "$@"' "$CGROUPS" "$@"; }
no_cgroup_left() { [ -z "$(find "$CGROUPS" -mindepth 1 -type d)" ]; }

# with_false_pmu: for the programs that follow, see tests/false-pmu.c. The mount ends with the lab.
with_false_pmu() {
    grep -q '^flags.* hypervisor' /proc/cpuinfo || skip "needs an x86 virtual machine"
    mkdir -p "$LAB"/pmus/{cpu,software}
    echo 4 >"$LAB/pmus/cpu/type"
    echo 1 >"$LAB/pmus/software/type"
    FALSE_PMU=(unshare --mount sh -c 'mount --bind "$0" /sys/bus/event_source/devices && exec "$@"' "$LAB/pmus" env LD_PRELOAD="$BIN/false-pmu.so")
}

# bats test_tags=timed
@test "selftest finds nothing wrong here through any backend, covers every built-in, and leaves nothing" {
    needs_bpf
    run in_lab oci-perf selftest --json
    holds '[.results[] | select(.verdict == "wrong")] == []' <<<"$output"
    [ "$status" = 0 ]
    holds '[.backends[] | select(.works).name] == ["cgroup", "task", "shared"]' <<<"$output"
    holds '[.results[] | select(.name == "'$CALLS'") | [.verdict, .value]] == [range(3) | ["right", 10000]]' <<<"$output"
    holds "$VERDICTS"' [verdicts("task-clock", "page-faults", "context-switches", "fault_rate")[]] == [range(4) | "right"]' <<<"$output"
    holds 'all(.results[]; if .verdict == "not available" then .value == null and .reason != null else .least <= .most end)' <<<"$output"

    local builtins profile
    builtins=$(oci-perf list metrics --json | jq '[.[].name]')
    for profile in $(oci-perf list profiles --json | jq -r '.[].name'); do
        builtins+=$(oci-perf explain -p "$profile" --json | jq '[.events[].name | select(test("[/_]|^slots|^topdown") | not)]')
    done
    holds --argjson builtins "$(jq -s add <<<"$builtins")" '$builtins - [.results[].name] == []' <<<"$output"
    no_cgroup_left
    [ -z "$(find "$LAB/bpf" -name v1)" ]
}

@test "an ordinary user gets the task backend, and is told why not the others" {
    [ "$(cat /proc/sys/kernel/perf_event_paranoid)" = 2 ] || skip "needs kernel.perf_event_paranoid=2"
    cp "$BIN/oci-perf" "$LAB"
    run -0 in_lab setpriv --reuid 65534 --regid 65534 --clear-groups "$LAB/oci-perf" selftest
    contains "$output" "does not work here: cannot make a cgroup"
    grep -E '^  right +page-faults +1,00[0-9] ' <<<"$output"
}

@test "an interrupted selftest leaves no cgroup" {
    serve sh -c 'echo $$ >"$0/cgroup.procs" && exec oci-perf selftest' "$CGROUPS"
    local pid=$!
    until compgen -G "$CGROUPS/oci-perf-selftest-*"; do kill -0 $pid; done
    kill -TERM $pid
    wait $pid || true
    no_cgroup_left
}

# bats test_tags=plain
@test "selftest removes the cgroup that a killed one left, and names the cause when its workloads cannot start" {
    mkdir "$CGROUPS/oci-perf-selftest-$(cat /proc/sys/kernel/pid_max)"
    run -1 in_lab prlimit --as=60000000 oci-perf selftest
    contains "$output" 'it needs 64 MiB of memory'
    no_cgroup_left
}

# bats test_tags=plain
@test "selftest says of a false PMU what is wrong and what reads zero" {
    with_false_pmu
    run -1 in_lab "${FALSE_PMU[@]}" oci-perf selftest --json
    jq '.results |= map(select(.backend != "shared"))' <<<"$output" |
        holds "$VERDICTS"' verdicts("ghz") - ["wrong", "reads zero"] == [] and verdicts("branches") == ["reads zero"] and
            verdicts("cache_mpki") == ["reads zero"] and verdicts("page-faults") == ["right"] and (verdicts("instructions") | index("wrong"))'
}

# bats test_tags=plain
@test "a false PMU's zeros are null, its 0.00001 GHz is marked, and its profiles are not advertised" {
    with_false_pmu
    create app spin 100 faults 100
    state app creating | "${FALSE_PMU[@]}" "$HOOK" 3>&-
    finish app
    expect app 'event("instructions").status == "counted" and (metric("ghz") | .status == "incomplete" and .value < 1e-4 and (.reason | test("far too low"))) and
        all(event("branches", "cache-misses"), metric("branch_mpki"); .status == "unsupported" and .value == null)'
    configure '"profiles": {"counts": {"events": "instructions"}}'
    "${FALSE_PMU[@]}" oci-perf-node --once --features-file "$LAB/features" >/dev/null
    [ "$(grep -o 'profile\..*\|hardware=.*' "$LAB/features" | sort | paste -sd' ')" = "hardware=true profile.counts=true profile.software=true" ]
}
