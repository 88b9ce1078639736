# shellcheck shell=bash
# A real cluster of one or two nodes, for the tests and the benchmarks. OCI_PERF_LAB_SUITE=sid gives it containerd 2.
# OCI_PERF_LAB_CRIO, a directory with the programs crio and pinns, gives it CRI-O in place of containerd.

KUBERNETES=$LAB_CACHE/kubernetes

node_can_run() { [[ -e /sys/fs/cgroup/cpuacct/tasks && -e /sys/fs/cgroup/unified/cgroup.procs ]]; }
cluster_can_run() { [ -x "$KUBERNETES/bin/kubelet" ] && node_can_run; }

# add_crio ROOT: with this machine's conmon and jq, the libraries that ROOT lacks, and the images in its store.
add_crio() {
    local programs=("$OCI_PERF_LAB_CRIO"/{crio,pinns} "$(type -P conmon)" /usr/bin/jq) library archive
    local store=("$(type -P podman)" --root "$CLUSTER/containers/storage" --runroot "$CLUSTER/podman" --tmpdir "$CLUSTER/podman"
        --storage-driver overlay --events-backend none)
    install -D -t "$CLUSTER/share/crio/bin" "${programs[@]}"
    for library in $(ldd "${programs[@]}" 2>/dev/null | awk '$2 == "=>" {print $3}' | sort -u); do
        [ -e "$1$library" ] || install -D -t "$CLUSTER/share/crio/lib" "$library"
    done
    for archive in "$CLUSTER"/share/*.tar; do unshare --mount "${store[@]}" load --quiet --input "$archive" >/dev/null; done
}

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
    [ -z "${OCI_PERF_LAB_CRIO:-}" ] || add_crio "$files"
    "$ROOT/tests/lab/cluster/node" up "$CLUSTER" "$files" "$KUBERNETES" 3>&-
}

# Adds the node n2, and sets SECOND_NODE, its directory.
cluster_add_node() {
    local files
    files=$("$ROOT/tests/lab/images.sh" "${OCI_PERF_LAB_SUITE:-trixie}")/root
    SECOND_NODE=$(mktemp -d /tmp/oci-perf-cluster.XXXXXX)
    export SECOND_NODE
    install -D -t "$SECOND_NODE/share" "$CLUSTER"/share/*.tar
    [ -z "${OCI_PERF_LAB_CRIO:-}" ] || CLUSTER=$SECOND_NODE add_crio "$files"
    "$ROOT/tests/lab/cluster/node" join "$SECOND_NODE" "$files" "$KUBERNETES" "$CLUSTER" 3>&-
}

cluster_close() {
    local node
    for node in ${SECOND_NODE:-} ${CLUSTER:-}; do "$ROOT/tests/lab/cluster/node" down "$node"; done
}

on_node() { "$ROOT/tests/lab/cluster/node" exec "$CLUSTER" "$@" 3>&-; }
on_second_node() { CLUSTER=$SECOND_NODE on_node "$@"; }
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
    cp "$BIN"/oci-perf{,-symbolizer} "$HOOK" "$CLUSTER/share/bin"
    "$ROOT/tests/lab/cluster/node" up "$CLUSTER" "$files" 3>&-
}
