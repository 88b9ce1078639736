#!/usr/bin/env bats
# kubectl oci-perf across several nodes, each of which is an agent on loopback.

# shellcheck source=tests/lab/checks.bash
. "$BATS_TEST_DIRNAME/../lab/checks.bash"
# shellcheck source=tests/lab/cluster.bash
. "$BATS_TEST_DIRNAME/../lab/cluster.bash"
# shellcheck source=tests/lab/agents.bash
. "$BATS_TEST_DIRNAME/../lab/agents.bash"

# add_run NODE POD WORKLOAD STEP...: an ended run of the container "web", in the namespace "shop".
add_run() {
    ANNOTATIONS="$(in_pod shop "$2" web app:1), \"oci-perf/workload\": \"$3\"" count "$2" "${@:4}"
    mkdir -p "$LAB/$1"
    mv "$LAB"/reports/*.json "$LAB/$1"
}

start_nodes() {
    [ -x "$KUBERNETES/bin/kubectl" ] || skip "kubectl is not installed"
    profile $CALLS
    add_run n1 cart-a deployment/cart getppid 11
    add_run n2 cart-b deployment/cart getppid 22 exit 3
    agents_open
    add_agent 2
    add_agent 1
}

@test "a pod is found on whichever node, and a workload is one sum" {
    start_nodes
    plugin show -n shop cart-b -ojson | holds '.events[0].value == 22 and .host.name == "n2"'
    plugin -n=shop show deployment cart --format json | holds '.events[0].value == 33 and .run.runs == 2 and .findings[0].cause == "failed"'
    plugin show -n shop deploy/cart --node n2 --json | holds '.events[0].value == 22'
    plugin ls -A -o json | holds 'map(.container.pod.name) == ["cart-b", "cart-a"]'
    plugin ls -A --limit 1 -o json | holds 'map(.container.pod.name) == ["cart-b"]'
    plugin ls -A --by workload -o json | holds 'length == 1 and (.[0] | .events[0].value == 33 and .run.failed_runs == 1)'
    plugin ls -n shop cart-a -o json | holds 'length == 1'
    plugin ls -o json | holds '. == []'
    plugin doctor -o json | holds 'map(.node) == ["n1", "n2"]'
    contains "$(plugin show -n shop deploy/cart)" "the sum of 2 pods on 2 nodes"
    contains "$(plugin show -n shop deploy/cart -o html)" "</html>"
    run -1 plugin show -n shop 'a&argument=--json #%'
    contains "$output" "no run of a&argument=--json #% in the namespace shop"
}

@test "the sums of all nodes are those that one machine makes of the same runs, also if their profiles differ" {
    start_nodes
    configure '"profiles": {"default": {"events": "task-clock,page-faults", "metrics": [{"MetricName": "cost", "MetricExpr": "task\\-clock / page\\-faults"}]}}'
    add_run n1 cart-c deployment/cart faults 100
    add_run n2 cart-d deployment/cart faults 900
    profile task-clock
    add_run n1 cart-e deployment/cart spin 30
    add_run n2 night-29000001-x job/night-29000001 spin 10
    add_run n1 night-29000002-x job/night-29000002 spin 20
    cp "$LAB"/n[12]/*.json "$LAB/reports"
    local same='sort_by(.container.name) | map([.container.name, .run.runs, .run.duration_ns, .run.summed_duration_ns, .run.causes,
        (.events + .metrics + .resources | sort_by(.name) | map([.name, .status, .value]))])' key
    for key in workload namespace image pod; do
        diff <(plugin ls -A --by $key -o json | jq "$same") <(oci-perf export --by $key | jq "$same")
    done
    plugin ls -A --by workload -o json | holds '.[0] | metric("cost").status == "incomplete" and event("task-clock").value > 3e7'
    plugin show -n shop cronjob/night -o json | holds '.container.pod.name == "night-29000002-x"'
    plugin advise -n shop cronjob/night -o json | holds 'map(.title) == ["shop/cronjob/night/web"]'
}

@test "a node that does not answer is named, and the sums are marked; a mistake is named once" {
    start_nodes
    run -2 plugin ls -A --by colour
    [ "$(grep -c colour <<<"$output")" = 1 ]
    run -2 plugin top --since 1h
    contains "$output" "unknown option --since"
    run -2 plugin show shop/cart-a
    contains "$output" "after -n"
    echo "n3 agent-1 127.0.1.3 False <none>" >>"$LAB/agents"
    run -1 plugin show -n shop cart-a
    contains "$output" "n3: no answer"
    contains "$output" shop/cart-a
    run -1 --separate-stderr plugin ls -A --by workload -o json
    holds '.[0] | .run.outcome == "partial" and .events[0].status == "incomplete" and (.events[0].reason | test("n3"))' <<<"$output"
    run -1 plugin ls -A --node n4
    contains "$output" "no agent is on a node named n4"

    # The first agent that the plugin tries is dead.
    echo "n0 agent-0 127.0.1.4 True <none>" >>"$LAB/agents"
    run -1 plugin ls -A --by workload
    contains "$output" "no answer from the pod oci-perf/agent-0"
    contains "$output" shop/deployment/cart
}

@test "only an agent with the same Secret is asked or answered, and a new Secret needs no restart" {
    start_nodes
    make_peer_secret "$LAB/other"
    add_run n3 cart-c deployment/cart getppid 44
    add_agent 3 "$LAB/other"
    sed -i '$s/True/False/' "$LAB/agents"
    run -1 plugin ls -A
    contains "$output" "n3: no answer"
    [[ $output != *cart-c* ]]
    run -0 curl -sk "https://127.0.1.1:$PEER_PORT/node?argument=ls"
    contains "$output" "for agents that have the same Secret"
    run -0 curl -sk -H "Authorization: Bearer $(tr -d ' \n' <"$LAB/peers/tls.key")" "https://127.0.1.1:$PEER_PORT/metrics"
    [[ $output != *oci_perf_* ]]
    cp "$LAB"/peers/* "$LAB/other"
    sum_is() { plugin ls -A --by workload -o json | holds ".[0].events[0].value == $1"; }
    eventually sum_is 77
}

@test "a question cannot name a file, nor record stacks without a token that the API server vouches for" {
    start_nodes
    local words
    for words in "ls --config=$LAB/n2.json" "--config=$LAB/n2.json ls" "show cart-a --output=$LAB/written" "export" "ls --limit=0" \
        "--may-record stat cart-a"; do
        [[ $(curl -s "http://127.0.0.1:$QUERY_PORT/node?argument=${words// /\&argument=}") == "2 1"* ]]
    done
    [ ! -e "$LAB/written" ]
    contains "$(curl -s "http://127.0.0.1:$QUERY_PORT/node?argument=stat&argument=-nshop&argument=cart-a")" "stat needs a token"
    echo "Pod cart-a n1 <none> <none> <none> <none> <none>" >"$LAB/objects"
    run -1 plugin stat --stacks -n shop cart-a --node n1
    contains "$output" "it has no --profiler"
}
