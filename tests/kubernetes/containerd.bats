#!/usr/bin/env bats
# shellcheck disable=SC2016 # jq has variables of its own
# The hook under containerd's CRI, with no agent. The tests follow one node, in order, from `setup` to removal.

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

@test "pods start when the hook is gone and containerd still calls it, and after the restart that follows --undo" {
    oci-perf setup --undo
    rm "$CLUSTER/share/bin/oci-perf-hook"
    start_pod removed
    spec_of removed | holds '.hooks.createRuntime[0].args | index("/share/bin/oci-perf-hook") != null'
    restart_containerd
    start_pod restarted
    spec_of restarted | holds '[.hooks[]?[]] == []'
    oci-perf ls --json | holds 'length == 1'
}
