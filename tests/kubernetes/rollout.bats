#!/usr/bin/env bats
# shellcheck disable=SC2154 # bats sets $stderr
# One Deployment across two real kubelets. The tests follow one cluster, in order, through two rollouts.

# shellcheck source=tests/lab/checks.bash
. "$BATS_TEST_DIRNAME/../lab/checks.bash"
# shellcheck source=tests/lab/cluster.bash
. "$BATS_TEST_DIRNAME/../lab/cluster.bash"

export TIMEOUT=60
COST=(-M "cost=task-clock / $CALLS")

setup_file() {
    [ "$(id -u)" = 0 ] && cluster_can_run || return 0
    cluster_open
    cluster_add_node
    helm install oci-perf packaging/helm/oci-perf -n oci-perf --create-namespace -f tests/kubernetes/values.yaml
    kubectl -n oci-perf rollout status daemonset/oci-perf-node --timeout 60s
    kubectl create namespace shop
    eventually kubectl -n shop get serviceaccount default
    kubectl -n shop apply -f tests/kubernetes/cart.yaml
    kubectl -n shop wait deployment --all --for condition=Available --timeout 60s
}
teardown_file() { cluster_close; }
setup() { [ -n "${CLUSTER:-}" ] || skip "needs root, a kubelet, and hybrid cgroups"; }
teardown() { [ -z "${CLUSTER:-}" ] || [ -n "${BATS_TEST_COMPLETED:-}" ] || kubectl get pods -A -o wide; }

# answers COMMAND [OPTION...] EXPRESSION
answers() { kubectl oci-perf "${@:1:$#-1}" -n shop -o json | holds "${*: -1}"; }
pod_on() { kubectl -n shop get pods -l app=cart --field-selector "spec.nodeName=$1" -o 'jsonpath={.items[0].metadata.name}'; }
roll_out() { kubectl -n shop set env deployment/cart "$@" && kubectl -n shop rollout status deployment/cart --timeout 60s; }
# gate STATUS OPTION...: leaves the comparison's JSON in $output.
gate() { run "-$1" --separate-stderr kubectl oci-perf diff -n shop deployment/cart -o json "${@:2}"; }

@test "ls, top, show and advise give one answer for a workload on two nodes" {
    answers ls deployment/cart 'map(.host.name) | sort == ["n1", "n2"]'
    # Each of the two pods of "capped" has a tenth of a CPU, and has made 500 calls.
    eventually answers show deployment/capped ".run.runs == 2 and event(\"$CALLS\").value >= 1000 and (.incidents | length == 2) and
        (.findings[0] | .cause == \"cpu_limit\" and .now and .remedy.cpus > 0.1 and (.message | test(\"capped-.*/web, the worst of 2\")))"
    answers ls --by workload 'map(.container.name) == ["shop/deployment/capped", "shop/deployment/cart"] and all(.run.runs == 2) and
        (.[0].run.cpus_now | near(0.2; 0.1)) and .[0].now[0].cause == "cpu_limit"'
    run -0 kubectl oci-perf ls -A --by workload deployment/capped
    [[ ${lines[0]} == *" CPUS "* && ${lines[1]} =~ \ 0\.(1[89]|2[012])\ .*cpu_limit ]]
    run -0 kubectl oci-perf top -A
    [[ ${lines[1]} == NAMESPACE* && $(grep -c '^shop  *capped-.*/web .*cpu_limit' <<<"$output") = 2 ]]
    run -0 kubectl oci-perf top -n shop --by workload
    [[ $(grep deployment/capped <<<"$output") =~ ^deployment/capped\ +0\.(1[789]|2[0123])\ +(8|9).%.*cpu_limit ]]
    eventually answers advise deployment/capped 'length == 1 and (.[0] | .runs == 2 and .too_low[0] == "limits.cpus" and .limits.cpus >= 0.5)'
    kubectl -n shop delete deployment capped
}

@test "stat --stacks names a pod's function and draws it, for a profiler but not for a reader" {
    run -1 kubectl oci-perf stat --stacks -n shop "$(pod_on n2)" --as reader
    contains "$output" "needs the Role oci-perf-profiler"
    answers stat --stacks "$(pod_on n2)" --duration 3s --as profiler '.host.name == "n2" and .functions[0].name == "spin" and
        (.run.duration_ns | near(3e9; 0.1))'
    run -0 --separate-stderr kubectl oci-perf stat --stacks -n shop "$(pod_on n1)" -o html -- sleep 2
    [[ $output == *"<svg"*spin* ]]

    # A token of another account, which the reader may well have, is refused on the node.
    install -D /dev/stdin "$CLUSTER/share/other-token/kubectl" <<'END'
#!/bin/sh
[ "$1 $2" != "create token" ] || exec /opt/kubernetes/bin/kubectl create token default -n shop --audience oci-perf
exec /opt/kubernetes/bin/kubectl "$@"
END
    # shellcheck disable=SC2016 # the node's own PATH
    run -1 on_node sh -c 'PATH=/share/other-token:$PATH kubectl-oci_perf stat -n shop "$0"' "$(pod_on n1)"
    contains "$output" "the token is not a valid one"
}

@test "an unchanged rollout passes, although its pods have just spent half a second on starting" {
    gate 3 --fail-if 'task-clock>20%'
    contains "$stderr" "no earlier revision"
    roll_out NOTE=unchanged
    gate 0 --fail-if 'task-clock>20%' --fail-if 'cost>10%' "${COST[@]}" --warm-up 10s --window 10s
    holds '.outcome == "passed" and .warnings == [] and all(.sides[]; .pods | map(.node) | sort == ["n1", "n2"]) and
        (.changes[] | select(.name == "cost") | (.a | near(5e6; 0.1)) and (.b | near(5e6; 0.1)))' <<<"$output"
}

@test "a rollout that triples the work of a request fails, and ls keeps the revisions apart" {
    roll_out CPU_MS=15
    gate 1 --fail-if 'task-clock>20%' --window 10s --warm-up 10s
    holds '.outcome == "failed" and (.warnings[0] | test("no formula for the cost per unit of work"))' <<<"$output"
    gate 1 --fail-if 'cost>20%' "${COST[@]}" --window 10s --warm-up 10s --as reader
    holds '(.changes[] | select(.name == "cost").change_percent | near(200; 0.1)) and (.warnings[0] | test("taken from their runs"))' <<<"$output"
    answers ls deployment/cart --by revision "map(.container.pod.revision) | sort ==
        $(kubectl -n shop get replicasets -o json | jq -c '[.items[].metadata.name | select(startswith("cart"))] | sort')"
}

@test "a revision with a container that cannot start does not pass, and a window has every restart" {
    kubectl -n shop patch deployment cart -p '{"spec": {"template": {"spec": {"containers": [
        {"name": "mesh", "image": "localhost/missing:1", "imagePullPolicy": "Never"}]}}}}'
    kubectl -n shop run crashing --image localhost/workload:1 --image-pull-policy Never --overrides '{"spec": {"nodeName": "n1"}}' \
        --command -- /workload getppid 100 exit 7
    is_refused() { kubectl oci-perf diff -n shop deployment/cart --fail-if 'task-clock>500%' --warm-up 0 --window 10s 2>&1 | grep 'does not run (ErrImageNeverPull)'; }
    eventually is_refused
    gate 3 --fail-if 'task-clock>500%' --warm-up 0 --window 10s
    eventually answers show crashing --since 10m ".run.runs >= 2 and event(\"$CALLS\").value == 100 * .run.runs"
    kubectl -n shop delete pod crashing
    kubectl -n shop rollout undo deployment/cart
    kubectl -n shop rollout status deployment/cart --timeout 60s
}

@test "with a node's agent gone, the node is named, the sums are marked, and no gate passes" {
    on_second_node daemon stop kubelet
    on_second_node pkill -KILL oci-perf-node
    run -1 --separate-stderr kubectl oci-perf ls -n shop deployment/cart --by workload
    contains "$stderr" "n2: no answer"
    [[ ${lines[1]} == *partial*~* ]]
    gate 3 --fail-if 'task-clock>500%' --window 10s --warm-up 10s
    holds '.summary | test("n2 did not answer")' <<<"$output"
}

@test "a latest revision that never runs, or that crashes, cannot pass" {
    kubectl -n shop patch deployment cart -p '{"spec": {"strategy": {"rollingUpdate": {"maxSurge": 2}}}}'
    kubectl -n shop set image deployment/cart web=localhost/missing:1
    has_revisions() { [ "$(kubectl -n shop get replicasets -l app=cart -o name | wc -l)" = "$1" ]; }
    eventually has_revisions 5
    gate 3 --fail-if 'task-clock>500%' --node n1
    contains "$stderr" "no pod of the latest revision"
    kubectl -n shop patch deployment cart -p '{"spec": {"template": {"spec": {"nodeName": "n1", "containers": [
        {"name": "web", "image": "localhost/workload:1", "command": ["/workload", "exit", "7"]}]}}, "strategy": {"rollingUpdate": {"maxSurge": 9}}}}'
    has_crashed() { kubectl oci-perf diff -n shop deployment/cart --node n1 2>&1 | grep 'of B failed, with exit status 7'; }
    eventually has_crashed
    gate 3 --fail-if 'task-clock>500%' --node n1
}
