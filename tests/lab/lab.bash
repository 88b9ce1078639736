# shellcheck shell=bash
# A place to run the hook for real, for the tests, the demo and the benchmarks. All lives in one temporary directory
# and under one parent cgroup. The caller has a mount namespace of its own.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
BIN=${OCI_PERF_BIN:-$ROOT/build}
HOOK=$BIN/oci-perf-hook
WORKLOAD=$BIN/workload
LAB_CACHE=${OCI_PERF_LAB_CACHE:-${XDG_CACHE_HOME:-${HOME:-/root}/.cache}/oci-perf-lab}
PATH=$BIN:$LAB_CACHE/jq/bin:$PATH
declare -gA PIDS

lab_open() {
    LAB=$(mktemp -d /tmp/oci-perf-lab.XXXXXX)
    chmod 755 "$LAB"
    PARENT=oci-perf-lab-${LAB##*.}
    CGROUP_MOUNT=$(awk '$3 == "cgroup" && $4 ~ /perf_event/ {v1 = $2} $3 == "cgroup2" && !v2 {v2 = $2}
        END {print v1 ? v1 : v2}' /proc/mounts)
    CGROUPS=$CGROUP_MOUNT/$PARENT
    mkdir "$CGROUPS"
    export OCI_PERF_CONFIG=$LAB/config.json
    configure
}

lab_close() {
    [ -n "${LAB:-}" ] || return 0
    local mount pid
    [ ! -d "$LAB/storage" ] || podman rm --all --force --time 0 >/dev/null 2>&1 || true
    find "$CGROUPS" -name cgroup.procs -print0 | xargs -0r cat 2>/dev/null | xargs -r kill -KILL 2>/dev/null || true
    # The pids of this lab's servers and keepers, unless one has ended and become another's.
    for pid in $(cat "$LAB/servers" 2>/dev/null) $(grep -sho '"keeper":[0-9]*' "$LAB"/run/*/start.json | cut -d: -f2); do
        ! grep -qsF "$LAB/" "/proc/$pid/cmdline" "/proc/$pid/environ" || kill -KILL "$pid" 2>/dev/null || true
    done
    for mount in $(findmnt -rn -o TARGET | grep "^$LAB/" | sort -r); do
        umount --lazy "$mount"
    done
    eventually remove_cgroups
    eventually rm -rf "$LAB"
}

# serve COMMAND...: in the background, until lab_close at the latest. Its pid is in $!.
serve() {
    "$@" 3>&- &
    echo $! >>"$LAB/servers"
}

free_port() { python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'; }

remove_cgroups() {
    local top
    for top in /sys/fs/cgroup/"$PARENT" /sys/fs/cgroup/*/"$PARENT"; do
        [ ! -d "$top" ] || find "$top" -depth -type d -exec rmdir {} + 2>/dev/null || return 1
    done
}

# configure ['"key": value, ...']
configure() {
    cat >"$LAB/config.json" <<EOF
{"report_dir": "$LAB/reports", "run_dir": "$LAB/run", "tables_dir": "$LAB/tables", "bpf_dir": "$LAB/bpf/oci-perf"${1:+, $1}}
EOF
}

# profile EVENTS ['"key": value, ...']: makes that list the default profile.
profile() {
    configure "\"profiles\": {\"default\": {\"events\": \"$1\"}}${2:+, $2}"
}

mount_bpf() {
    mkdir -p "$LAB/bpf"
    mount -t bpf bpf "$LAB/bpf"
}

# eventually COMMAND...: tries for ten seconds, or for $TIMEOUT.
eventually() {
    local deadline=$((SECONDS + ${TIMEOUT:-10})) began=$SECONDS
    until "$@" >/dev/null 2>&1; do
        [ $SECONDS -le $deadline ] || { "$@" && return 0; echo "never true: $*" >&2; return 1; }
        # A long wait must not keep a CPU busy.
        if ((SECONDS - began < 2)); then sleep 0.02; else sleep 0.4; fi
    done
}

# Stand-ins for a runtime. Each takes the container's id.

# create ID STEP...: a process in a cgroup of its own, which waits for `release`.
create() {
    local id=$1
    shift
    mkdir -p "$CGROUPS/$id"
    PIDS[$id]=$("$WORKLOAD" hold "$CGROUPS/$id" "$@")
}

# controller_dir CONTROLLER ID: where that controller has the cgroup, on v1 or v2.
controller_dir() {
    if [ -e "/sys/fs/cgroup/$1/tasks" ]; then echo "/sys/fs/cgroup/$1/$PARENT${2:+/$2}"; else echo "$CGROUPS${2:+/$2}"; fi
}

# confine ID: after `create`, gives the process the cpu, memory and pids controllers too.
confine() {
    local controller
    for controller in cpu memory pids; do
        mkdir -p "$(controller_dir $controller "$1")"
        [ -e "/sys/fs/cgroup/$controller/tasks" ] || echo "+$controller" >"$CGROUPS/cgroup.subtree_control"
        echo "${PIDS[$1]}" >"$(controller_dir $controller "$1")/cgroup.procs"
    done
}

# limit_cpu PERCENT [ID]: of that cgroup, or else of the lab's parent. 0 lifts the limit.
limit_cpu() {
    local dir
    dir=$(controller_dir cpu "${2:-}")
    mkdir -p "$dir"
    if [ -e "$dir/cpu.max" ]; then
        echo "${1}000" | sed 's/^0000$/max/' >"$dir/cpu.max"
    else
        echo $(($1 ? $1 * 1000 : -1)) >"$dir/cpu.cfs_quota_us"
    fi
}

# make_weighted DIRECTORY N: a cgroup of the cpu controller with N times the usual weight. Cgroup v1 allows 256, and v2 100.
make_weighted() {
    mkdir -p "$1"
    if [ -e "$1/cpu.shares" ]; then echo $(($2 * 1024)) >"$1/cpu.shares"; else echo $(($2 < 100 ? $2 * 100 : 10000)) >"$1/cpu.weight"; fi
}

# limit_memory BYTES ID
limit_memory() {
    local dir
    dir=$(controller_dir memory "$2")
    if [ -e "$dir/memory.max" ]; then echo "$1" >"$dir/memory.max"; else echo "$1" >"$dir/memory.limit_in_bytes"; fi
}

# remove ID: its cgroups, as a runtime does before poststop.
remove() {
    local dir
    for dir in $({ echo "$CGROUPS/$1" && for name in cpu memory pids; do controller_dir $name "$1"; done; } | sort -u); do
        [ ! -d "$dir" ] || eventually rmdir "$dir"
    done
}

# state ID STATUS ['"annotation": "value", ...']
state() {
    printf '{"ociVersion":"1.0.2","id":"%s","status":"%s","pid":%s,"bundle":"/nowhere","annotations":{%s}}' \
        "$1" "$2" "${PIDS[$1]:-0}" "${3:-}"
}

# padded_state ID SIZE: that of a prestart, with an annotation of that size before all else.
padded_state() {
    printf '{"annotations": {"pad": "'
    head -c "$2" /dev/zero | tr '\0' x
    printf '"}, "id": "%s", "pid": %s}' "$1" "${PIDS[$1]}"
}

# shellcheck disable=SC2120
hook() { "$HOOK" --config "$LAB/config.json" "$@" 3>&-; }
prestart() { state "$1" creating "${2:-}" | hook; }
poststop() { state "$1" stopped | hook; }
release() { kill -USR1 "${PIDS[$1]}"; }
advance() { "$WORKLOAD" advance "${PIDS[$1]}"; }
await() { "$WORKLOAD" await "${PIDS[$1]}"; }
finish() { release "$1" && await "$1" && poststop "$1"; }

# count ID STEP...: a whole run.
count() {
    create "$@" && prestart "$1" "${ANNOTATIONS:-}" 2>/dev/null && finish "$1"
}

keeper_of() {
    jq -r --arg id "$1" 'select(.container.id == $id) | .state.keeper' "$LAB"/run/*/start.json
}

# in_pod NAMESPACE POD NAME IMAGE: CRI-O's annotations.
in_pod() {
    jq -rn '$ARGS.positional as [$namespace, $pod, $name, $image] | {"io.container.manager": "cri-o",
        "io.kubernetes.pod.namespace": $namespace, "io.kubernetes.pod.name": $pod,
        "io.kubernetes.container.name": $name, "io.kubernetes.cri-o.ImageName": $image} | tojson | .[1:-1]' --args "$@"
}

# podman, with a store of its own.

make_rootfs() {
    mkdir -p "$1/bin"
    cp "$WORKLOAD" "$1/"
    cp "$(command -v busybox)" "$1/bin/"
    ln -sf busybox "$1/bin/sh"
}

IMAGE=localhost/workload:1

podman_open() {
    PODMAN=(podman --root "$LAB/storage" --runroot "$LAB/runroot" --tmpdir "$LAB/libpod" --storage-driver vfs
        --cgroup-manager cgroupfs --events-backend none --runtime runc)
    # The default limits are above what some machines let root set.
    RUN_OPTIONS=(--pull=never --network none --ulimit nofile=1024:1024 --ulimit nproc=1024:1024 --cgroup-parent "/$PARENT")
    mkdir -p "$LAB/hooks.d"
    jq --arg hook "$HOOK" --arg config "$LAB/config.json" '.hook.path = $hook | .hook.args += ["--config", $config]' \
        "$ROOT/hooks.d/oci-perf.json" >"$LAB/hooks.d/oci-perf.json"
    make_rootfs "$LAB/rootfs"
    tar -C "$LAB/rootfs" -c . | podman import --quiet - "$IMAGE" >/dev/null
}

# In the lab's directory, because conmon leaves a file named "oom" where it runs.
podman() { (cd "$LAB" && exec "${PODMAN[@]}" --hooks-dir "$LAB/hooks.d" "$@" 3>&-); }

# podman_run OPTION... IMAGE COMMAND...: counted with the default profile.
podman_run() { podman run "${RUN_OPTIONS[@]}" --annotation oci-perf/profile=default "$@"; }
