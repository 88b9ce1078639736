#!/usr/bin/env bats
# The NRI plugin against a stand-in, for what the cluster's containerd does not do.

# shellcheck source=tests/lab/checks.bash
. "$BATS_TEST_DIRNAME/../lab/checks.bash"
# shellcheck source=tests/lab/nri.bash
. "$BATS_TEST_DIRNAME/../lab/nri.bash"

with_keepers() { profile $CALLS '"backend": "cgroup"'; }
end() { release "$1" && await "$1" && tell stop "$1"; }
runs() { oci-perf ls --json | holds "$1"; }

# pass ID ['"key": value, ...']: a whole run of 12 calls.
pass() { create "$1" getppid 12 && tell start "$@" && end "$1"; }

@test "CRI-O gives no pid, a systemd path with crun's child, and the image in its own annotation" {
    [ -e "$CGROUP_MOUNT/cgroup.controllers" ] || skip "needs perf_event on cgroup v2"
    with_keepers
    start_runtime cri-o 1.33.0
    local id=${PARENT//-/_}.slice/crio-app.scope/container
    create "$id" getppid 21
    # A slice lies at the top, and the lab's cgroups do not: so show the plugin only those.
    serve sh -c "echo \$\$ >$CGROUPS/cgroup.procs && exec unshare --cgroup --mount sh -c 'umount $CGROUP_MOUNT && mount -t cgroup2 none $CGROUP_MOUNT &&
        exec oci-perf-node --config $LAB/config.json --nri=$LAB/nri/nri.sock'" 2>"$LAB/plugin.log"
    eventually grep -q 'connected to cri-o 1.33.0' "$LAB/plugin.log"
    tell start app "\"cgroup\": \"${PARENT//-/_}.slice:crio:app\", \"own_annotations\": {\"io.container.manager\": \"cri-o\",
        \"io.kubernetes.cri-o.ImageName\": \"true:1\", \"io.kubernetes.cri.image-name\": \"forged:1\",
        \"io.kubernetes.cri-o.ImageRef\": \"1d\", \"io.kubernetes.cri-o.ImageRepoDigests\": \"true@sha256:d1\"}"
    release "$id"
    eventually expect app '.run.outcome == "complete" and .events[0].value == 21 and (.container | [.image, .image_id, .image_digest]) == ["true:1", "sha256:1d", "sha256:d1"]'
    tell start lost '"cgroup": "/nowhere"'
    expect lost '.run.outcome == "skipped"'
}

@test "NRI 0.12 has a method for the start; what is not known, not readable or too long is answered with success" {
    with_keepers
    start_runtime containerd v2.3.0
    start_plugin
    for what in garbage PostStartContainer; do tell $what none; done
    tell start huge '"padding": 18000000'
    grep -q 'over the limit of 17825792' "$LAB/plugin.log"
    create app getppid 34
    tell StartContainer app '"padding": 3000000, "digest": "sha256:d1", "config_digest": "sha256:1d"'
    end app
    eventually runs 'length == 1 and .[0].events[0].value == 34 and .[0].run.outcome == "complete" and .[0].host.name == "n1"'
    expect app '.container | .image_id == "sha256:1d" and .image_digest == "sha256:d1"'
}

@test "a container that starts while the agent connects is found by a second list" {
    with_keepers
    start_runtime cri-o 1.34.0
    start_plugin
    create unannounced
    described unannounced >"$LAB/nri/listed"
    eventually expect unannounced '.run.outcome == "running"'
}

@test "an unsplit list of 16 MB is read; after a longer one the agent stays connected, and counts what starts" {
    with_keepers
    start_runtime cri-o 1.30.0
    touch "$LAB/nri/unsplit"
    create old
    described old '"padding": 16000000' >"$LAB/nri/listed"
    start_plugin
    eventually expect old '.run.outcome == "running"'
    stop_plugin
    described old '"padding": 18000000' >"$LAB/nri/listed"
    : >"$LAB/plugin.log"
    start_plugin
    eventually grep -q 'connected to cri-o' "$LAB/plugin.log"
    grep -q 'list of containers is malformed or too long' "$LAB/plugin.log"
    pass new
    expect new '.events[0].value == 12'
}

@test "an agent that cannot write the file for node-feature-discovery says so, and counts" {
    with_keepers
    start_runtime containerd 2.1.0
    mkdir "$LAB/features.d"
    mount -t tmpfs -o ro tmpfs "$LAB/features.d"
    start_plugin --features-file "$LAB/features.d/oci-perf"
    eventually grep -q 'node-feature-discovery gets no labels.*Read-only' "$LAB/plugin.log"
    pass app
    expect app '.events[0].value == 12'
}

# bats test_tags=plain
@test "an environment is in no file, no log, and no memory of the agent or of a keeper" {
    with_keepers
    start_runtime containerd 2.1.0
    create old pause
    release old
    described old '"env": "A=hunter2"' >"$LAB/nri/listed"
    start_plugin
    create app
    tell start app '"env": "A=hunter2", "padding": 200000, "name": "kept-name"'
    tell stop none
    memory_has() {
        python3 - "$@" <<'END'
import sys
memory = open(f"/proc/{sys.argv[1]}/mem", "rb", 0)
def contents(line):
    start, end = (int(part, 16) for part in line.split()[0].split("-"))
    memory.seek(start)
    return memory.read(end - start)
sys.exit(not any(sys.argv[2].encode() in contents(line) for line in open(f"/proc/{sys.argv[1]}/maps") if " rw-p " in line))
END
    }
    for pid in "$PLUGIN" "$(keeper_of app)"; do
        memory_has "$pid" kept-name
        run -1 memory_has "$pid" hunter2
    done
    run -1 grep -r hunter2 "$LAB/run" "$LAB/plugin.log"
}

@test "what a long list holds is adopted once, across restarts of the runtime and of the agent" {
    with_keepers
    start_runtime containerd 1.7.24
    create old getppid 1 pause getppid 20 pause getppid 300
    create created
    release old
    { described old '"pod": "first"' && described created '"state": 1' && described ended '"state": 4'; } >"$LAB/nri/listed"
    start_plugin
    eventually runs 'length == 1 and .[0].container.pod.name == "first" and (.[0].run.reason | contains("began late"))'
    kill "$RUNTIME"
    eventually grep -q 'NRI is off or the runtime is down' "$LAB/plugin.log"
    start_runtime containerd 1.7.24
    await_plugin
    release old
    eventually runs 'map(.events[0].value) == [20]'
    kill -KILL "$PLUGIN"
    kill -TERM "$(keeper_of old)"
    start_plugin
    eventually runs 'map(.run.outcome) == ["running", "partial"]'
    end old
    eventually runs 'map([.run.outcome, .events[0].value]) == [["partial", 300], ["partial", 20]]'
}

@test "the agent loads the shared backend, and one that is killed loses nothing" {
    needs_bpf
    profile $CALLS
    start_runtime containerd 2.1.0
    start_plugin
    create app getppid 5 pause getppid 60
    tell start app
    release app
    kill -KILL "$PLUGIN"
    eventually expect app '.events[0].value == 5'
    release app
    await app
    start_plugin
    eventually has_stored 1
    expect app '.run.outcome == "complete" and .run.backend == "shared" and .events[0].value == 65'
}

@test "an agent with a changed profile loads that for new containers, and the old ones keep their counts" {
    needs_bpf
    profile $CALLS
    start_runtime containerd 2.1.0
    start_plugin
    create old getppid 65
    tell start old
    stop_plugin
    start_plugin --profile software
    create new
    tell start new
    end old
    end new
    eventually runs 'map([.run.backend, .run.profile, .run.outcome]) == [["shared", "software", "complete"], ["shared", "default", "complete"]]
        and .[1].events[0].value == 65'
}

@test "a container that the hook counts too has one run" {
    needs_bpf
    for backend in cgroup auto; do
        profile $CALLS "\"backend\": \"$backend\""
        [ -n "${RUNTIME:-}" ] || start_runtime containerd 2.1.0
        start_plugin
        create "both-$backend" getppid 7
        prestart "both-$backend"
        tell start "both-$backend" '"labels": {"job-name": "nightly"}'
        finish "both-$backend"
        tell stop "both-$backend"
        stop_plugin
    done
    runs 'map([.run.backend, .run.outcome, .events[0].value]) == [["shared", "complete", 7], ["cgroup", "complete", 7]]'
}

@test "namespaces in and out, annotated pods only, and a profile for one container" {
    with_keepers
    start_runtime containerd 2.1.0
    start_plugin --namespace 'team-*' --exclude-namespace team-secret --opt-in
    local asks='"annotations": {"oci-perf/profile": "default", "oci-perf/profile.muted": "off", "oci-perf/profile.soft": "software"}'
    pass outside "$asks"
    pass excluded "\"namespace\": \"team-secret\", $asks"
    pass silent '"namespace": "team-a"'
    for id in muted soft plain; do pass $id "\"namespace\": \"team-a\", $asks"; done
    eventually runs 'map([.container.id, .run.profile, .run.outcome]) == [["plain", "default", "complete"], ["soft", "software", "complete"]]'
}

# bats test_tags=slow
@test "a workload is told by its controller's labels, also where Kubernetes has cut the pod's name" {
    with_keepers
    start_runtime containerd 2.1.0
    start_plugin
    local long id=0
    long=$(printf 'a%.0s' {1..52})
    is_of() {
        id=$((id + 1))
        pass c$id "\"pod\": \"$2\", \"labels\": {${3:-}}, \"annotations\": {${4:-}}"
        expect c$id ".container.pod.workload == $1"
    }
    is_of '"deployment/my-shop"' my-shop-7d6fcc9cc-l4f96 '"pod-template-hash": "7d6fcc9cc"'
    is_of "\"deployment/$long\"" "$long-7d6fcl4f96" '"pod-template-hash": "7d6fcc9cc"'
    is_of null "${long}aaaaaal4f96" '"pod-template-hash": "7d6fcc9cc"'
    is_of '"statefulset/my-db"' my-db-12 '"statefulset.kubernetes.io/pod-name": "my-db-12", "controller-revision-hash": "x"'
    is_of '"daemonset/my-logs"' my-logs-z8srv '"controller-revision-hash": "x", "pod-template-generation": "1"'
    is_of '"job/nightly-123"' nightly-123-0-abcde '"batch.kubernetes.io/job-name": "nightly-123"'
    is_of null bare-abcde
    is_of '"rollout/own"' own-abcde '' '"oci-perf/workload": "rollout/own"'
}

@test "a configuration that breaks while the agent runs gives a skipped run, and no error" {
    with_keepers
    start_runtime containerd 2.1.0
    start_plugin
    configure '"backend": "cgroupp"'
    pass app
    configure
    expect app '.run.outcome == "skipped" and (.run.reason | contains("backend"))'
    run -2 oci-perf-node --nri --listen 127.0.0.1:1
    contains "$output" "listens on nothing"
}
