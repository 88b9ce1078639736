#!/usr/bin/env bats
# shellcheck disable=SC2016 # the inner shells have variables of their own
# Cgroups as hosts mount them and engines name them, for the hook and for `stat` alike.

# shellcheck source=tests/lab/checks.bash
. "$BATS_TEST_DIRNAME/../lab/checks.bash"

# stat looks for an id among all of the machine's cgroups, so each test has its own.
ID=$(sha256sum </proc/sys/kernel/random/uuid | cut -c-64)

# from CGROUP SCRIPT COMMAND...: in that cgroup of the lab and a mount namespace, after the script. That may end in "unshare -C".
from() {
    mkdir -p "$CGROUPS/$1"
    unshare --mount sh -ec 'echo $$ >"$0/cgroup.procs"; '"$2"' "$@"' "$CGROUPS/$1" "${@:3}" 3>&-
}

# is_found CGROUP PATH HOOKS_CGROUP SCRIPT: by the hook, which reports that path, and by stat.
is_found() {
    profile $CALLS
    create "$1" getppid 100 pause getppid 50
    confine "$1"
    from "$3" "$4" oci-perf stat --format json -e $CALLS "${ID:0:12}" -- "$WORKLOAD" advance "${PIDS[$1]}" | holds '.events[0].value == 100'
    state "$1" creating | jq --arg id "$ID" '.id = $id' | from "$3" "$4" "$HOOK"
    release "$1"
    eventually expect "$ID" ".run.cgroup == \"$2\" and .run.outcome != \"running\" and .events[0].value == 50"
}

@test "a private cgroup namespace over the host's mount, with the container outside it" {
    mkdir -p "$CGROUPS"/{decoy/deep,system/other}
    is_found "machine/libpod-$ID.scope" "/$PARENT/machine/libpod-$ID.scope" system/engine 'exec unshare -C'
    expect "$ID" 'resource("cpu_user").value != null'
}

@test "the same, with the container inside it and a mount of the namespace's own beside the host's" {
    [ -e "$CGROUP_MOUNT/cgroup.controllers" ] || skip "needs perf_event on cgroup v2"
    mkdir -p "$LAB/own" "$CGROUPS/node/engine"
    is_found "node/$ID" "/$PARENT/node/$ID" node \
        "exec unshare -C sh -ec 'echo \$\$ >$CGROUPS/node/engine/cgroup.procs; mount -t cgroup2 none $LAB/own; exec \"\$@\"' -"
}

@test "only a subtree is mounted, as in a container that shares the host's cgroup namespace" {
    mkdir "$LAB/subtree"
    is_found "docker/$ID" "/$PARENT/docker/$ID" engine \
        "mount --bind $CGROUPS $LAB/subtree; umount -l $CGROUP_MOUNT; mount --move $LAB/subtree $CGROUP_MOUNT; exec"
}

@test "a namespace that hides the container is named as the cause, and so is a cgroup that holds the hook" {
    [ -e "$CGROUP_MOUNT/cgroup.controllers" ] || skip "needs perf_event on cgroup v2"
    create hidden
    state hidden creating | from engine "exec unshare -C sh -ec 'umount -l $CGROUP_MOUNT; mount -t cgroup2 none $CGROUP_MOUNT; exec \"\$@\"' -" "$HOOK"
    expect hidden '.run.outcome == "skipped" and (.run.reason | test("outside the hook.s cgroup namespace"))'
    create above
    state above creating | from above/below 'exec unshare -C' "$HOOK"
    expect above '.run.outcome == "skipped" and (.run.reason | test("shared with the hook"))'
}

@test "stat finds a container by its id in each engine's name, beside its monitor, its units and what an earlier start left" {
    local name
    mkdir -p "$CGROUPS"/{a/crio-"$ID",{libpod,crio}-conmon-"$ID".scope,"$ID"-1a2b.service,var-lib-"$ID".mount}
    for name in "kubepods-pod1.slice:cri-containerd:$ID" "cri-containerd-$ID.scope" "web.service/libpod-payload-$ID" \
        "crio-$ID.scope/container" "libpod-$ID.scope/libpod-payload-$ID" "k8s.io/$ID" "new_engine-$ID.scope"; do
        create "$name" getppid 100
        oci-perf stat --format json -e $CALLS "${ID:0:12}" -- sh -c "kill -USR1 ${PIDS[$name]}; workload await ${PIDS[$name]}" |
            holds ".container.id == \"$ID\" and .events[0].value == 100"
    done
}
