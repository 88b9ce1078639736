#!/usr/bin/env bats
# shellcheck disable=SC2016 # jq has variables of its own
# The hook under containerd's CRI, alone and beside the chart's mode "hook". The tests follow one node, in order, from `setup` to removal.

# shellcheck source=tests/lab/checks.bash
. "$BATS_TEST_DIRNAME/../lab/checks.bash"
# shellcheck source=tests/lab/cluster.bash
. "$BATS_TEST_DIRNAME/../lab/cluster.bash"
# shellcheck source=tests/lab/doctor.bash
. "$BATS_TEST_DIRNAME/../lab/doctor.bash"

export TIMEOUT=60
CONFIG=/etc/containerd/config.toml

setup_file() {
    [ "$(id -u)" = 0 ] && cluster_can_run || return 0
    OCI_PERF_LAB_CRIO='' cluster_open
    install -D -t "$CLUSTER/share/bin" "$BIN/oci-perf" "$HOOK"
}
teardown_file() { cluster_close; }
setup() { [ -n "${CLUSTER:-}" ] || skip "needs root, a kubelet, and hybrid cgroups"; }
teardown() { [ -z "${CLUSTER:-}" ] || [ -n "${BATS_TEST_COMPLETED:-}" ] || kubectl describe pods | tail -n 30; }

oci-perf() { on_node /share/bin/oci-perf "$@"; }
finds() { oci-perf doctor --json | has_finding containerd "$@"; }
follow_advice() { oci-perf setup containerd | advised_lines | on_node tee -a $CONFIG; }
restart_containerd() { on_node daemon stop containerd && on_node daemon start containerd && eventually on_node ctr version; }

# start_pod NAME [OPTION...]: it asks to be counted, faults 500 pages, and stays.
start_pod() {
    kubectl run "$@" --annotations oci-perf/profile=default --image "$IMAGE" --image-pull-policy Never --command -- /workload faults 500 pause
    eventually spec_of "$1"
}
# That of its container, once that runs.
spec_of() {
    local id
    id=$(on_node ctr -n k8s.io containers ls -q "labels.\"io.kubernetes.container.name\"==$1")
    [ -n "$id" ] && on_node ctr -n k8s.io tasks ls | grep -q "$id.*RUNNING" &&
        on_node cat "/run/containerd/io.containerd.runtime.v2.task/k8s.io/$id/config.json"
}
is_counted() { expect "$1" '.run.outcome == "running" and .container.pod.namespace == "default" and (own("page-faults") | near(525; 0.03))'; }

@test "on a file with no runtime's table, as Debian's, the advice makes pods count once containerd is restarted" {
    on_node sed -i '/runtimes.runc/,$d' $CONFIG
    start_pod before
    finds warning 'no base_runtime_spec calls the hook'
    follow_advice
    finds warning 'not been restarted'
    restart_containerd
    start_pod after
    eventually is_counted after
    oci-perf ls --json | holds 'map(.container.name) == ["after"]'

    local rights='[(.process | del(.env)), .root.readonly, ([.mounts[] | [.destination, .options]] | sort), (.linux | del(.cgroupsPath, .namespaces))]'
    diff <(spec_of before | jq -S "$rights") <(spec_of after | jq -S "$rights")
}

@test "doctor proves it with a container, and leaves nothing; setup again needs no restart" {
    traces() { on_node sh -c 'ctr namespaces ls -q; find /var/lib/oci-perf /run/oci-perf /sys/fs/cgroup /run/containerd /var/lib/containerd -maxdepth 3 -name "*oci-perf-doctor*"'; }
    contains "$(oci-perf setup containerd)" "needs no change"
    finds ok 'a trial container was counted'
    [ "$(traces)" = k8s.io ]
    oci-perf ls --json | holds 'length == 1'
}

await_agent() {
    kubectl -n oci-perf rollout status daemonset/oci-perf-node --timeout 60s
    eventually has_one_agent
}
has_one_agent() { [ "$(kubectl -n oci-perf get pods -o name | wc -l)" = 1 ]; }
scrape() { on_node curl -s "$@" "http://$(kubectl -n oci-perf get pods -o 'jsonpath={.items[0].status.podIP}'):9753/metrics"; }

@test "the manifest is the chart's mode \"hook\", in which the hook learns the workload, and doctor and top work" {
    diff <(on_node scripts/print-manifest) "$ROOT/packaging/kubernetes/oci-perf-node.yaml"
    kubectl apply -f packaging/kubernetes/oci-perf-node.yaml
    sed '/^---/,$d; s/metadata: {labels: {app: cart}}/metadata: {labels: {app: cart}, annotations: {oci-perf\/profile: default}}/' \
        "$ROOT/tests/kubernetes/cart.yaml" >"$CLUSTER/share/cart.yaml"
    kubectl apply -f /share/cart.yaml
    kubectl rollout status deployment/cart --timeout 60s
    await_agent
    kubectl oci-perf show deployment/cart -o json |
        holds ".run.runs == 2 and .container.pod.revision == \"$(kubectl get replicasets -o 'jsonpath={.items[0].metadata.name}')\""
    kubectl oci-perf doctor -o json | jq '.[0]' >"$BATS_TEST_TMPDIR/doctor"
    has_finding engines ok 'has called the hook' <"$BATS_TEST_TMPDIR/doctor"
    has_finding containers warning 'default/before/before' <"$BATS_TEST_TMPDIR/doctor"
    # shellcheck disable=SC2317 # "eventually" calls it
    top_has() { kubectl oci-perf top deployment/cart 2>&1 | grep -E "$1"; }
    eventually top_has '^cart-\S+/web +0\.0[3-6] +0% '

    contains "$(scrape)" "nobody may read /metrics"
    kubectl -n oci-perf create secret generic oci-perf-metrics --from-literal token=mine
    kubectl -n oci-perf rollout restart daemonset/oci-perf-node
    await_agent
    contains "$(scrape -H 'Authorization: Bearer mine')" 'workload="deployment/cart"'
    kubectl delete -f packaging/kubernetes/oci-perf-node.yaml --wait=false
}

@test "an unprivileged agent says why top has no rates" {
    run -1 helm template oci-perf packaging/helm/oci-perf --set mode=hook,attribution=true
    contains "$output" "each node's own configuration"
    helm install oci-perf packaging/helm/oci-perf -n small --create-namespace --set mode=hook,privileged=false
    kubectl -n small rollout status daemonset/oci-perf-node --timeout 60s
    top_has() { kubectl oci-perf top deployment/cart --agent-namespace small 2>&1 | tr '\n' ' ' | grep -E "$1"; }
    eventually top_has 'with no new reading.* cart-\S+/web +~0\.[0-9]+ +- '
    has_tested() { kubectl get node n1 -o json | holds '.metadata.annotations["oci-perf/pmu"] | fromjson | .tested and (has("nri") | not)'; }
    eventually has_tested
    kubectl delete deployment cart
}

@test "pods start when the hook is gone and containerd still calls it, and after the restart that follows --undo" {
    oci-perf setup --undo
    rm "$CLUSTER/share/bin/oci-perf-hook"
    start_pod removed
    spec_of removed | holds '.hooks.createRuntime[0].args | index("/share/bin/oci-perf-hook") != null'
    restart_containerd
    start_pod restarted
    spec_of restarted | holds '[.hooks[]?[]] == []'
    oci-perf ls --json | holds 'map(.container.name) - ["web"] == ["after"]'
}
