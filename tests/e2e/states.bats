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
