#!/usr/bin/env bats
# shellcheck disable=SC2016 # jq has variables of its own
# The hook, given states in the shape that each engine and runtime sends. They are constructed, not captured.

# shellcheck source=tests/lab/checks.bash
. "$BATS_TEST_DIRNAME/../lab/checks.bash"

STATES=$ROOT/tests/data/states

# The states ask for this profile by annotation.
offer_profile() { configure "\"profiles\": {\"calls\": {\"events\": \"$CALLS\"}}"; }

# replay STATE PROCESS ARGUMENT...: with the bundle in the lab, and the process's pid unless the state has none or 0.
# The hook exits 0 whatever happens, so it must also have nothing to say.
replay() {
    jq --argjson pid "${PIDS[$2]}" --arg lab "$LAB" '.bundle |= $lab + . | if .pid > 0 then .pid = $pid else . end' \
        "$STATES/$1.json" >"$LAB/state"
    hook "${@:3}" <"$LAB/state" 2>"$LAB/said"
    diff /dev/null "$LAB/said"
}

# podman_with RUNTIME: the name and image are only in podman's store, and poststop has fewer annotations.
podman_with() {
    offer_profile
    mkdir -p "$LAB/storage/overlay-containers"
    jq -c '[{id, names: ["builder"], metadata: ({"image-name": "localhost/builder:2"} | tojson)}]' \
        "$STATES/podman-$1-prestart.json" >"$LAB/storage/overlay-containers/volatile-containers.json"
    create app getppid 5
    replay "podman-$1-prestart" app
    expect builder '.run.outcome == "running"'
    release app
    await app
    replay podman-poststop app
    has_stored 1
    expect builder '.run.outcome == "complete" and .events[0].value == 5 and .container.image == "localhost/builder:2"'
    nothing_left
}

@test "CRI-O: a run ends without poststop, and a late one leaves the restarted container alone" {
    offer_profile
    create first getppid 10
    replay crio-prestart first createRuntime
    release first
    eventually has_stored 1
    create second getppid 20
    replay crio-prestart second createRuntime
    replay crio-poststop first
    expect indexer '.run.outcome == "running" and .container.image == "localhost/indexer:3" and
        .container.pod == {namespace: "library", name: "search-0", uid: "11111111-2222-4333-8444-555555555555"}'
    release second
    eventually has_stored 2
    oci-perf export indexer >"$LAB/runs"
    holds 'map([.run.outcome, .events[0].value]) == [["complete", 20], ["complete", 10]]' <"$LAB/runs"
}

@test "podman with runc, whose status at prestart is creating" {
    podman_with runc
}

@test "podman with crun, whose status at prestart is created" {
    podman_with crun
}

@test "containerd's CRI: the container is counted and its sandbox is not; crun's poststop has pid 0" {
    offer_profile
    create sandbox getppid 1
    replay containerd-sandbox-prestart sandbox --opt-in
    create app getppid 30
    replay containerd-prestart app --opt-in
    release app
    await app
    replay containerd-poststop app --opt-in
    has_stored 1
    expect sorter '.run.outcome == "complete" and .events[0].value == 30 and .container.image == "localhost/sorter:8" and
        .container.pod == {namespace: "post", name: "queue-1", uid: "66666666-7777-4888-9999-000000000000"}'
    nothing_left
}

# as_podman5 NAME IMAGE ARGUMENTS: a container of podman 5, which tells no container's type.
as_podman5() {
    local store=$LAB/storage/overlay-containers
    mkdir -p "$store/$1/userdata"
    jq -nc --arg name "$1" --arg image "$2" '[{id: $name, names: [$name], metadata: ({"image-name": $image} | tojson)}]' >"$store/containers.json"
    jq -n --argjson args "$3" '{process: {$args}}' >"$store/$1/userdata/config.json"
    create "$1"
    state "$1" created '"io.container.manager": "libpod"' | jq --arg bundle "$store/$1/userdata" '.bundle = $bundle' | hook
    finish "$1"
}

@test "podman 5: no pause container is counted, whatever its name, and one that only has such a name is" {
    as_podman5 shop-infra '' '["/catatonit", "-P"]'
    as_podman5 chosen localhost/podman-pause:5.4.2-1 '["/catatonit", "-P"]'
    as_podman5 0123456789ab-service '' '["/catatonit", "-P"]'
    as_podman5 other-infra localhost/pause:3.9 '["/pause"]'
    printf 'SQLite\0{"CgroupPath":"","InfraContainerID":"own-infra"}\0' >"$LAB/storage/db.sql"
    as_podman5 own-infra localhost/sleeper:1 '["sleep", "inf"]'
    has_stored 0
    as_podman5 test-infra '' '["/workload"]'
    as_podman5 build-infra localhost/builder:1 '["make"]'
    has_stored 2
}

# as_program NAME ARGUMENT0 [WRAPPER...]: the state's pid is a process that goes by that name. The state is CRI-O's.
as_program() {
    mkdir "$CGROUPS/$1"
    serve "${@:3}" bash -c 'exec -a "$0" sleep 60' "$2"
    disown
    eventually pgrep -xf "$2 60"
    PIDS[$1]=$(pgrep -nxf "$2 60")
    echo "${PIDS[$1]}" >"$CGROUPS/$1/cgroup.procs"
    prestart "$1" "$(in_pod shop "$1" "$1" app:1)${ANNOTATIONS:+, $ANNOTATIONS}"
}

@test "Kata and gVisor are known by the process that they give, not by what a pod says" {
    as_program kata "$LAB/qemu-system-x86_64"
    expect kata '.run.notes | any(test("runs under Kata"))'
    as_program gvisor "$LAB/runsc-sandbox" unshare --pid --fork
    expect gvisor '.run.notes | any(test("runs under gVisor"))'
    ANNOTATIONS='"dev.gvisor.flag.debug": "true", "io.katacontainers.config.hypervisor.default_vcpus": "2"' \
        as_program emulator "$LAB/qemu-system-aarch64" unshare --pid --fork
    expect emulator '.run.outcome == "running" and (.run.notes | any(test("runs under")) | not)'
}
