#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2030,SC2031 # jq has variables of its own, and each test its own PIDS
# The hook and its keeper when all goes well, and what they make of their input.

# shellcheck source=tests/lab/checks.bash
. "$BATS_TEST_DIRNAME/../lab/checks.bash"

# bats test_tags=plain
@test "the hook links only yajl, libcap, libseccomp and libc" {
    run -0 readelf -d "$HOOK"
    local needed
    needed=$(sed -n 's/.*(NEEDED).*\[\(.*\)\.so.*/\1/p' <<<"$output")
    [ -n "$needed" ] || contains "$output" "no dynamic section"
    run -1 grep -vxE '|libyajl|libcap|libseccomp|libc|ld-linux.*' <<<"$needed"
}

@test "with no poststop the keeper writes the report and leaves" {
    create app spin 20
    prestart app
    release app
    await app
    TIMEOUT=1 eventually has_stored 1
    eventually nothing_left
    expect app '.run.outcome == "complete" and event("task-clock").value >= 20e6'
    [ "$(stat -c %a "$LAB/reports" "$LAB"/reports/*)" = $'700\n600' ]
}

@test "the default profile gives the software events, and says once why any other is missing" {
    count app spin 10
    expect app 'all(.events[], .metrics[]; (.value != null) or (.reason | length > 0)) and metric("cpus_utilized").value > 0'
    if oci-perf list pmus | grep -qE '^  (cpu|armv)'; then
        expect app 'event("instructions").value > 1e6 and metric("ipc").value > 0'
    else
        expect app 'event("cycles") | .value == null and .status == "unsupported"'
        [ "$(oci-perf show app | grep -c PMU)" = 1 ]
    fi
}

# bats test_tags=plain
@test "the keeper is small, has no privileges, and holds nothing of the runtime's" {
    create app
    (umask 0 && state app creating | env --block-signal --ignore-signal=PIPE,TERM "$HOOK" --config "$OCI_PERF_CONFIG" 9>"$LAB/stray" 3>&- | cat)
    local keeper
    keeper=$(keeper_of app)
    eventually is_sandboxed "$keeper"
    [ "$(grep -cE '^Cap...:\s*0{16}|^NoNewPrivs:\s*1|^Umask:\s*0022' "/proc/$keeper/status")" = 7 ]
    [ "$(ps -o sid= -p "$keeper")" -eq "$keeper" ]
    run -0 ls -l "/proc/$keeper/fd"
    contains "$output" perf_event
    run -1 grep -E 'pipe|stray' <<<"$output"
    expect app '.run.outcome == "running" and .run.ended == null and .run.notes == []'
    [ "$(awk '/^Anonymous:/ {print $2}' "/proc/$keeper/smaps_rollup")" -le 256 ]
    kill -TERM "$keeper"
    eventually has_stored 1
}

@test "48 events count under a soft limit of 32 fds; under a hard one the report says how many were needed" {
    profile "$(seq -s, -f 'page-faults/name=f%g/' 48)"
    create soft faults 1000
    (ulimit -Sn 32 && prestart soft)
    finish soft
    expect soft '(.events | length == 48) and all(.events[]; .value | near(1000; 0.05))'
    create hard
    state hard creating | prlimit --nofile=32 setpriv --bounding-set -sys_resource "$HOOK"
    expect hard ".run.outcome == \"skipped\" and (.run.reason | test(\"needs $((48 * $(getconf _NPROCESSORS_ONLN))) fds\"))"
}

@test "one event's failure costs only that event, even as a group's leader" {
    profile "{software/config=999/,page-faults,task-clock},no-such-event,cpu/event=,$CALLS,duration_time" '"verbose": true'
    create app faults 500 getppid 3
    run -0 prestart app
    contains "$output" "page-faults: perf_event_open({type=1 config=0x2}, cpu 0, group_fd -1)"
    finish app
    expect app '[.events[].status] == ["unsupported", "counted", "counted", "invalid", "invalid", "counted", "counted"] and
        .events[1].group == .events[2].group and .events[1].group != null and .events[1].value >= 500 and .events[5].value == 3'
}

@test "only the PMUs that a profile names are read" {
    needs strace
    create app
    state app creating | strace -o "$LAB/trace" -f -e trace=openat "$HOOK" 3>&- &
    eventually expect app '.run.outcome == "running"'
    finish app
    wait $!
    grep -q start.json "$LAB/trace"
    run -1 grep -E 'devices/(msr|power|uncore|breakpoint|uprobe)|cpu.table' "$LAB/trace"
}

@test "metrics: a profile's own, naming each other, a zero divisor, a cycle" {
    configure '"profiles": {"default": {"events": ["page-faults/name=pf/"], "metrics": [
        {"MetricName": "half", "MetricExpr": "whole / 2", "ScaleUnit": "10widgets", "MetricThreshold": "half > 1"},
        {"MetricName": "whole", "MetricExpr": "pf + syscalls:sys_enter_getppid"},
        {"MetricName": "zero", "MetricExpr": "pf / alignment\\-faults"}, {"MetricName": "loop", "MetricExpr": "loop + 1"}]}}'
    count app getppid 1000
    expect app '(event("pf").value + 1000) as $whole | metric("half") | .value == $whole * 5 and .unit == "widgets" and .over_threshold'
    expect app '(metric("zero") | .status == "undefined" and .value == null) and (metric("loop").reason | test("cycle"))'
}

@test "annotations choose a profile, and replace its lists only if that is allowed" {
    ANNOTATIONS='"oci-perf/profile": "software", "oci-perf/events": "cs"' count ignored
    expect ignored '.run.profile == "software" and (.events | length == 5) and (.run.notes[0] | test("allow_annotation_events"))'
    configure '"allow_annotation_events": true'
    ANNOTATIONS='"oci-perf/events": "cs", "oci-perf/metrics": "fault_rate"' count allowed
    expect allowed '[.events[].name] == ["cs", "page-faults"]'
    ANNOTATIONS='"oci-perf/profile": "sofware"' count unknown
    expect unknown '.run.outcome == "skipped" and (.run.reason | test("did you mean \"software\""))'
}

@test "a mistyped annotation is named, in the log and in the report" {
    create app
    run -0 prestart app '"oci-perf/proflie": "software"'
    contains "$output" '"oci-perf/proflie" is unknown, and was ignored; did you mean "profile"?'
    finish app
    expect app '.run.profile == "default" and (.run.notes | length == 1 and (.[0] | test("oci-perf/proflie")))'
}

@test "the hook's options may be written with or without =, before or after the stage" {
    create one
    create two
    state one creating | hook --profile=software prestart
    state two creating | hook createRuntime --profile software
    for id in one two; do
        expect $id '.run.outcome == "running" and .run.profile == "software"'
    done
    run -0 hook --profile <<<'{"id": "bare"}'
    contains "$output" "--profile needs a value"
}

@test "a container that is already running at prestart gets a partial report" {
    profile $CALLS
    create app getppid 100000 pause getppid 5
    advance app
    state app running | hook
    finish app
    expect app '.run.outcome == "partial" and (.run.reason | test("already running")) and .events[0].value == 5'
}

@test "the status stopped with a live process is a restore, and is counted" {
    profile $CALLS
    create restored getppid 12
    state restored stopped | hook poststop
    [ ! -e "$LAB/run" ]
    state restored stopped | hook
    finish restored
    has_stored 1
    expect restored '.run.outcome == "complete" and .events[0].value == 12'
}

@test "a configuration as people write it" {
    printf '\xef\xbb\xbf// ours\r\n{"report_dir": "%s/reports", /* here */ "run_dir": "%s/run", "report_mode": "0644", "stirct": true,\r\n' "$LAB" "$LAB" >"$OCI_PERF_CONFIG"
    printf '"profiles": {"default": {"events": " cs , { faults task-clock } :u ", "metrics": "switch_rate"}}}\r\n' >>"$OCI_PERF_CONFIG"
    count app
    expect app '[.events[].name] == ["cs", "faults:u", "task-clock:u"] and (.run.notes[0] | test("\"stirct\"; did you mean \"strict\""))'
    [ "$(stat -c %a "$LAB"/reports/*)" = 644 ]
    printf '{"report_dir": "%s/reports",\n  "strict" true}' "$LAB" >"$OCI_PERF_CONFIG"
    create broken
    run -0 prestart broken
    contains "$output" "config.json:2:12: "
    has_stored 2
}

@test "a configuration that starts with an unclosed comment is a mistake, and not an empty one" {
    sed -i '1i /* ours' "$OCI_PERF_CONFIG"
    run -1 oci-perf ls
    contains "$output" "config.json:3:1: the text ends inside a comment"
}

@test "a bad state or argument gives exit 0 and a message, on standard error and in syslog" {
    needs python3
    for input in '' '[]' '{"pid": 1}' '{"id": "cut", "pid": 1' $'\xff\x01'; do
        run -0 hook <<<"$input"
        contains "$output" "oci-perf: "
    done
    expect cut '.run.outcome == "skipped"'
    run -0 hook --nonsense <<<'{"id": "flag"}'
    contains "$output" --nonsense
    hook <&- >&- 2>&-
    run -0 unshare --mount python3 -c 'import socket, subprocess, sys
subprocess.run(["mount", "-t", "tmpfs", "tmpfs", "/dev"])
log = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
log.bind("/dev/log")
subprocess.run(sys.argv[1], input=b"{", stderr=subprocess.PIPE)
print(log.recv(999, socket.MSG_DONTWAIT))' "$HOOK"
    contains "$output" "<28>oci-perf["
}

@test "the root cgroup and the hook's own are refused" {
    PIDS["root"]=$("$WORKLOAD" hold "$CGROUP_MOUNT")
    prestart root
    prestart root
    finish root
    has_stored 1
    expect root '.run.outcome == "skipped" and (.run.reason | test("root cgroup"))'
    create same
    mkdir "$CGROUPS/same/below"
    state same creating | (echo 0 >"$CGROUPS/same/below/cgroup.procs" && hook)
    expect same '.run.reason | test("shared with the hook")'
}

@test "ids and annotations never become paths" {
    create app
    PIDS["../../evil"]=${PIDS[app]}
    prestart ../../evil '"io.kubernetes.cri.container-name": "../../../x"'
    finish ../../evil
    expect ../../evil '.run.outcome == "complete"'
    [ "$(find "$LAB" -type f | wc -l)" = 2 ]
}

@test "past each budget the report says why; a state of 16 MiB is within it" {
    over() {
        configure "$1"
        ANNOTATIONS="\"pad\": \"$(printf '%2000s' '')\"" count "$2"
        expect "$2" ".run.outcome == \"skipped\" and (.run.reason | test(\"$2\"))"
    }
    over '"max_fds_per_container": 3' max_fds_per_container
    over '"max_events": 3' max_events
    over '"max_state_bytes": 1024' max_state_bytes
    profile cs
    create holder
    prestart holder
    over "\"max_fds_per_node\": $(getconf _NPROCESSORS_ONLN), \"profiles\": {\"default\": {\"events\": \"cs\"}}" max_fds_per_node
    kill -KILL "$(keeper_of holder)"
    eventually no_keepers
    count after-its-death
    expect after-its-death '.run.outcome == "complete"'
    configure
    create large
    padded_state large 16M | hook
    finish large
    expect large '.run.outcome == "complete"'
}

@test "several sweeps at once remove the surplus once, and a long run's fresh report is not the oldest" {
    configure '"max_reports": 3000'
    fill-store "$LAB/reports" 5000
    seq 4 | xargs -P4 -I{} oci-perf sweep
    has_stored 3000
    rm -r "$LAB/reports"
    configure '"max_reports": 3'
    create long
    prestart long
    for n in 1 2 3 4; do count short-$n; done
    finish long
    oci-perf export | holds 'map(.container.id) == ["short-4", "short-3", "long"]'
}

@test "retention by count and by age spares what is not ours" {
    fill-store "$LAB/reports" 20
    echo mine >"$LAB/reports/notes.txt"
    configure '"max_reports": 5'
    count app
    oci-perf export | holds '[.[].container.name] == [null, "filler-20", "filler-19", "filler-18", "filler-17"]'
    touch -d '1 hour ago' "$LAB"/reports/*
    configure '"max_report_age_days": 0.02'
    oci-perf sweep
    has_stored 1
    [ -e "$LAB/reports/notes.txt" ]
}

@test "a profile for a container of another name is remarked on, unless that may be another of the pod" {
    noted() { count "$1" && expect "$1" "(.run.notes | map(select(test(\"was ignored here\"))) | length) == $2"; }
    ANNOTATIONS='"nerdctl/name": "web", "oci-perf/profile.db": "off"' noted alone 1
    ANNOTATIONS="$(in_pod shop cart web app:1), \"oci-perf/profile.wbe\": \"off\"" noted typo 1
    expect typo '.run.notes[0] | contains("oci-perf/profile.wbe") and contains("name is \"web\"")'
    ANNOTATIONS="$(in_pod shop cart app1 app:1), \"oci-perf/profile.app2\": \"off\", \"oci-perf/profile.db\": \"off\"" noted siblings 0
}
