#!/usr/bin/env bats
# shellcheck disable=SC2016 # jq has variables of its own
# What `doctor` says of the machine and the configuration, beside what the hook then does.

# shellcheck source=tests/lab/checks.bash
. "$BATS_TEST_DIRNAME/../lab/checks.bash"
# shellcheck source=tests/lab/doctor.bash
. "$BATS_TEST_DIRNAME/../lab/doctor.bash"

doctor() { oci-perf doctor --json --no-trial; }

@test "doctor gives every finding its remedy, and names a broken configuration" {
    doctor | holds '(.findings | map(.check)) as $checks | all(.findings[]; .status == "ok" or .remedy != null) and
        all("cgroups", "privileges", "perf_event_paranoid", "hardware", "watchdog", "fd limits", "configuration"; IN($checks[]))'
    profile cylces
    run -1 oci-perf doctor --no-trial
    contains "$output" 'did you mean "cycles"'
    echo '{,' >"$OCI_PERF_CONFIG"
    run -1 oci-perf doctor --no-trial
    contains "$output" config.json:1:2
}

@test "a default profile of which nothing opens is a problem" {
    profile software/config=999/
    count app
    expect app '.run.outcome == "skipped" and (.run.reason | startswith("no event of profile \"default\" can be counted"))'
    doctor | has_finding configuration problem 'no event of profile "default" can be counted'
}

@test "so is a shared backend with other events, where no other backend is allowed" {
    load_with task-clock '"backend": "shared"'
    doctor | has_finding 'shared backend' ok default
    profile page-faults '"backend": "shared"'
    count app
    expect app '.run.outcome == "skipped"'
    doctor | has_finding 'shared backend' problem 'other events'
}

@test "so is the cgroup backend for one who may not count cgroups" {
    [ "$(cat /proc/sys/kernel/perf_event_paranoid)" = 2 ] || skip "needs kernel.perf_event_paranoid=2"
    configure '"backend": "cgroup"'
    setpriv --bounding-set -perfmon,-sys_admin oci-perf doctor --json --no-trial | has_finding privileges problem 'allows nothing else'
}
