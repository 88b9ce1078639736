# shellcheck shell=bash
# A real cluster of one node, for the tests and the benchmarks. OCI_PERF_LAB_SUITE=sid gives it containerd 2.

KUBERNETES=${OCI_PERF_LAB_CACHE:-${XDG_CACHE_HOME:-${HOME:-/root}/.cache}/oci-perf-lab}/kubernetes

node_can_run() { [[ -e /sys/fs/cgroup/cpuacct/tasks && -e /sys/fs/cgroup/unified/cgroup.procs ]]; }
cluster_can_run() { [ -x "$KUBERNETES/bin/kubelet" ] && node_can_run; }

# Sets CLUSTER, its directory.
cluster_open() {
    local files
    files=$("$ROOT/tests/lab/images.sh" "${OCI_PERF_LAB_SUITE:-trixie}")/root
    CLUSTER=$(mktemp -d /tmp/oci-perf-cluster.XXXXXX)
    export CLUSTER
    mkdir "$CLUSTER/share"
    make_rootfs "$CLUSTER/rootfs"
    "$ROOT/packaging/image/archive" localhost/pause:1 "$CLUSTER/rootfs" /bin/busybox sleep 2147483647 >"$CLUSTER/share/pause.tar"
    "$ROOT/packaging/image/archive" "$IMAGE" "$CLUSTER/rootfs" >"$CLUSTER/share/workload.tar"
    cp "$BIN/oci-perf-node.tar" "$CLUSTER/share"
    "$ROOT/tests/lab/cluster/node" up "$CLUSTER" "$files" "$KUBERNETES" 3>&-
}

cluster_close() { [ -z "${CLUSTER:-}" ] || "$ROOT/tests/lab/cluster/node" down "$CLUSTER"; }

on_node() { "$ROOT/tests/lab/cluster/node" exec "$CLUSTER" "$@" 3>&-; }
kubectl() { on_node kubectl "$@"; }
helm() { on_node helm "$@"; }

# in_node_network COMMAND...: one of this machine's programs, which then can reach the pods and the API server.
in_node_network() { nsenter --net --target "$(cat "$CLUSTER/init.pid")" "$@"; }

# The same machine with only Docker, and the image "app".
docker_open() {
    local files
    files=$("$ROOT/tests/lab/images.sh" "${OCI_PERF_LAB_SUITE:-trixie}")/root
    CLUSTER=$(mktemp -d /tmp/oci-perf-cluster.XXXXXX)
    export CLUSTER
    mkdir -p "$CLUSTER/share/bin"
    make_rootfs "$CLUSTER/rootfs"
    tar -C "$CLUSTER/rootfs" -cf "$CLUSTER/share/app.tar" .
    cp "$BIN/oci-perf" "$HOOK" "$CLUSTER/share/bin"
    "$ROOT/tests/lab/cluster/node" up "$CLUSTER" "$files" 3>&-
}
