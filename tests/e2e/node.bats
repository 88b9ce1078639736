#!/usr/bin/env bats
# The node agent: what it serves, and how it meets an API server that misbehaves.

# shellcheck source=tests/lab/checks.bash
. "$BATS_TEST_DIRNAME/../lab/checks.bash"
# shellcheck source=tests/lab/api.bash
. "$BATS_TEST_DIRNAME/../lab/api.bash"

setup_file() { needs python3 openssl curl; }

scrape() { curl -sf "http://$AGENT_ADDRESS/metrics"; }
serves() { scrape | grep -qE "$1"; }

once() { oci-perf-node --once --kubeconfig "$LAB/kubeconfig" --node-name n1 "$@"; }
requests() { holds -s "$1" <"$LAB/requests"; }

# bats test_tags=slow
@test "it serves live and just-ended containers and its own counts, and a stalled client holds up no other" {
    needs promtool
    profile "$CALLS,software/config=99/"
    start_agent --no-annotate --textfile "$LAB/textfile/oci-perf.prom"
    exec 8<>"/dev/tcp/${AGENT_ADDRESS/://}"
    printf 'GET /metr' >&8
    create live getppid 12 pause getppid 1
    prestart live "$(in_pod shop cart web nginx:1)"
    release live
    count brief getppid 34
    ANNOTATIONS='"oci-perf/profile": "nope"' count skipped
    eventually serves '^oci_perf_events_total\{namespace="shop",pod="cart",container="web",image="nginx:1",.*\} 12$'
    serves '^oci_perf_events_total\{container="brief",.*\} 34$'
    serves '^oci_perf_runs_total\{outcome="skipped"\} 1$'
    run ! serves 'config=99'
    finish live
    [ "$(scrape | grep -c '^oci_perf_events_total.*"web".* 13$')" = 1 ]
    scrape | promtool check metrics
    eventually grep -q '"brief".* 34$' "$LAB/textfile/oci-perf.prom"
    kill "$AGENT"
    wait "$AGENT"
}

@test "cAdvisor's names; and it sweeps" {
    profile $CALLS
    create app
    prestart app
    kill -KILL "$(keeper_of app)"
    count other getppid 3
    start_agent --no-annotate --cadvisor-names
    eventually has_stored 2
    serves "^container_perf_events_total\{.*id=\"/$PARENT/other\".*\} 3$"
    serves '^container_perf_events_scaling_ratio'
}

# bats test_tags=plain
@test "its memory stays flat while runs come and go" {
    start_agent --no-annotate --keep-ended 1s
    resident() { awk '/^RssAnon:/ {print $2}' "/proc/$AGENT/status"; }
    churn() {
        for _ in 1 2 3 4 5 6; do
            fill-store "$LAB/reports" 500
            scrape >/dev/null
            rm "$LAB"/reports/*
        done
    }
    churn
    local before
    before=$(resident)
    churn
    churn
    serves '^oci_perf_runs_total\{outcome="complete"\} 9000$'
    [ "$(resident)" -lt $((before + 2048)) ]
}

# bats test_tags=plain
@test "clients that never read hold up no probe, and with 4,096 ended runs of 24 events it stays under 100 MiB" {
    start_agent --no-annotate --keep-ended 1h
    fill-store "$LAB/reports" 4096 24
    [ "$(scrape | grep -c '^oci_perf_events_total')" = $((4096 * 24)) ]
    # Some at once, who share an answer, and some apart, who do not.
    serve python3 -c 'import socket, sys, time
clients = []
for n in range(200):
    clients.append(socket.create_connection(("127.0.0.1", int(sys.argv[1]))))
    clients[-1].sendall(b"GET /metrics HTTP/1.1\r\nHost: x\r\n\r\n")
    if n % 25 == 0:
        clients[-1].recv(1)
print("asked", flush=True)
time.sleep(60)' "${AGENT_ADDRESS#*:}" >"$LAB/clients"
    # A probe's own timeout is one second.
    until [ -s "$LAB/clients" ]; do
        curl -sf --max-time 1 "http://$AGENT_ADDRESS/healthz" >/dev/null
        sleep 0.2
    done
    curl -sf --max-time 1 "http://$AGENT_ADDRESS/healthz"
    [ "$(scrape | grep -c '^oci_perf_events_total')" = $((4096 * 24)) ]
    [ "$(awk '/^VmHWM:/ {print $2}' "/proc/$AGENT/status")" -lt $((100 * 1024)) ]
}

@test "a scrape opens no report that the agent has read before" {
    start_agent --no-annotate --keep-ended 1h
    fill-store "$LAB/reports" 20 2
    scrape | grep '^oci_perf_events_total' | sort >"$LAB/first"
    [ "$(wc -l <"$LAB/first")" = 40 ]
    rm "$LAB"/reports/*.json
    scrape | grep '^oci_perf_events_total' | sort | cmp - "$LAB/first"
}

@test "a restarted agent serves what has just ended, and does not count it as a new run" {
    count before
    start_agent --no-annotate
    count after
    serves '^oci_perf_events_total\{container="before"'
    serves '^oci_perf_runs_total\{outcome="complete"\} 1$'
}

@test "names that print alike are different series" {
    needs promtool
    profile 'task-clock,page-faults/name=same/,cs/name=same/'
    start_agent --no-annotate
    local name n=0
    for name in 'a\u0001' 'a\u0002' 'a\\x01' 'a\u200b' 'a?'; do
        ANNOTATIONS="\"io.kubernetes.cri.container-name\": \"$name\"" count c$((n += 1))
    done
    scrape | promtool check metrics
    [ -z "$(scrape | grep -v '^#' | sed 's/ [^ ]*$//' | sort | uniq -d)" ]
    [ "$(scrape | grep '^oci_perf_run_duration' | sed 's/,id=.*//' | sort -u | wc -l)" = 5 ]
}

@test "an agent that may not test the counters still names the profiles, and no clock alone makes one partial" {
    needs strace
    start_api
    once
    ASAN_OPTIONS=detect_leaks=0 strace -f -o /dev/null -e inject=perf_event_open:error=EACCES \
        oci-perf-node --once --kubeconfig "$LAB/kubeconfig" --node-name n1
    requests 'map(.body.metadata.annotations["oci-perf/pmu"] | fromjson) | map(.tested) == [true, false] and
        all(.profiles | index("software") != null) and (.[0] | .hardware_counts or (.partial_profiles | index("topdown") == null))'
}

@test "KUBECONFIG is a list, in which the first file to set a thing wins and a missing one is passed over" {
    start_api
    mkdir "$LAB/other"
    echo own >"$LAB/other/token"
    echo 'users: [{name: u, user: {tokenFile: token}}]' >"$LAB/other/user"
    echo 'current-context: other' >"$LAB/other/context"
    KUBECONFIG=$LAB/missing::$LAB/other/user:$LAB/kubeconfig:$LAB/other/context oci-perf-node --once --node-name n1
    requests 'map(.authorization) == ["Bearer own"]'
    run -1 env KUBECONFIG="$LAB/missing:$LAB/gone" oci-perf-node --once --node-name n1
    contains "$output" "$LAB/missing"
}

@test "both annotations stay within 8 KiB with 1,000 containers, and --top 0 names none" {
    start_api
    local long
    long=$(printf '\\u0001%.0s' {1..250})
    ANNOTATIONS="\"io.kubernetes.cri.container-name\": \"$long\", \"io.kubernetes.cri.sandbox-name\": \"$long\"" count app faults 100
    python3 -c 'import sys
report = open(sys.argv[1]).read()
for n in range(999):
    open(f"{sys.argv[2]}/other-{n}.json", "w").write(report.replace("\"app\"", f"\"app-{n}\""))' "$LAB"/reports/*.json "$LAB/reports"
    once --top 50 --features-file "$LAB/features.d/oci-perf"
    once --top 0
    requests 'map(.body.metadata.annotations) | all(to_entries | map(.key + .value | utf8bytelength) | add <= 8192) and
        (map(.["oci-perf/summary"] | fromjson) | all(.counted == 1000 and (.metrics.fault_rate * .window_seconds | near(1.1e5; 0.1))) and (.[0].top | length > 0) and .[1].top == [])'
    grep -qx 'feature.node.kubernetes.io/oci-perf.profile.software=true' "$LAB/features.d/oci-perf"
}

@test "401, 409, 429 and 5xx are tried again, after Retry-After; 403 and 404 fail at once, with advice" {
    start_api 401 409 503 200 429 200 403 404-cut
    once
    once
    requests '.[5].time - .[4].time >= 2 and all(.path == "/api/v1/nodes/n1" and .type == "application/merge-patch+json")'
    run -1 once
    contains "$output" RBAC
    run -1 once
    contains "$output" --node-name
    requests 'length == 8'
}

# bats test_tags=slow
@test "a stalled server holds up no scrape, a restarted one is found again, and a rotated token is used" {
    start_api stall
    start_agent --kubeconfig "$LAB/kubeconfig" --node-name n1 --interval 1s
    eventually requests 'length == 1'
    curl -sf --max-time 5 "http://$AGENT_ADDRESS/metrics" >/dev/null
    TIMEOUT=20 eventually requests 'length == 2'
    grep -q 'timed out' "$LAB/agent.log"
    sleep 2.5
    requests 'length == 2' # nothing has changed
    kill "$API"
    count app
    eventually grep -q 'connect' "$LAB/agent.log"
    start_api
    echo second >"$LAB/token"
    count another
    eventually requests '.[-1].authorization == "Bearer second"'
}

# start_pod_agent NAME OPTION...: an agent of a DaemonSet, whose token is its name.
start_pod_agent() {
    sed "s/tokenFile: token/token: $1/" "$LAB/kubeconfig" >"$LAB/$1.kubeconfig"
    start_agent --kubeconfig "$LAB/$1.kubeconfig" --node-name n1 --daemonset oci-perf/agents "${@:2}"
}
last_patch_is_from() { requests ".[-1].authorization == \"Bearer $1\""; }

# bats test_tags=slow
@test "after an upgrade the Node has the new agent's annotations, or none, although the old agent patched later" {
    local removals='map(select(all(.body.metadata.annotations[]; . == null)).authorization)' first second
    start_api
    start_pod_agent first --interval 1s
    first=$AGENT
    eventually last_patch_is_from first
    start_pod_agent second --interval 1h
    second=$AGENT
    eventually last_patch_is_from second
    count app
    eventually last_patch_is_from first
    kill "$first" && wait "$first"
    eventually last_patch_is_from second

    start_pod_agent third --no-annotate
    requests "$removals == []"
    kill -KILL "$second"
    eventually last_patch_is_from third
    requests "$removals == [\"Bearer third\"]"
}

@test "TLS is always verified, and an exec plugin is refused by name" {
    start_api
    cp "$LAB/kubeconfig" "$LAB/sound"
    refused() {
        sed "$1" "$LAB/sound" >"$LAB/kubeconfig"
        run -1 once
        contains "$output" "$2"
    }
    refused 's/, certificate-authority: ca.pem//' certificate
    refused 's/certificate-authority: ca.pem/&, tls-server-name: elsewhere/' elsewhere
    refused 's/certificate-authority: ca.pem/insecure-skip-tls-verify: true/' "always verified"
    refused 's/tokenFile: token/exec: {command: aws-iam-authenticator}/' aws-iam-authenticator
    refused 's/current-context: here/current-context: gone/' 'no context "gone"'
    requests '. == []'
}
