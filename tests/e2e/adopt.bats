#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2030,SC2031 # jq has variables of its own, and each test its own PIDS
# Containers that were started without the hook.
# bats file_tags=pid_namespace

# shellcheck source=tests/lab/checks.bash
. "$BATS_TEST_DIRNAME/../lab/checks.bash"

uncounted() { podman run "${RUN_OPTIONS[@]}" -d --name "$@"; }

@test "top, show and doctor point to adopt, which counts from then on, with the name and image" {
    needs_podman
    profile $CALLS
    uncounted web --cpus 0.5 "$IMAGE" /workload spin 300 getppid 77 say ready pause getppid 500 exit 4
    uncounted db "$IMAGE" /workload pause
    uncounted private --annotation oci-perf/profile=off "$IMAGE" /workload pause
    is_ready() { podman logs web | grep ready; }
    eventually is_ready

    run -1 oci-perf show web
    contains "$output" '"oci-perf adopt web"'
    contains "$(oci-perf top -n 1 -I 10 2>&1)" '2 running containers are not counted'
    oci-perf doctor --json | holds '.findings[] | select(.check == "containers") | .remedy | test("adopt --all")'

    run -0 oci-perf adopt web 3>&-
    [ "$output" = "web is counted from now on." ]
    run -0 oci-perf adopt --all 3>&-
    [ "$output" = "db is counted from now on." ]
    run -0 oci-perf adopt db
    [ "$output" = "db is counted already." ]
    [[ $(oci-perf top -n 1 -I 10 2>&1) != *adopt* ]]

    podman kill --signal USR1 web
    eventually has_stored 1
    expect web ".run.outcome == \"partial\" and .container.image == \"$IMAGE\" and .events[0].value == 500 and .run.exit.code == 4 and
        .run.setup_ns == null and .limits.cpus == 0.5 and resource(\"cpu_user\").value < 5e7"
}

@test "adopt names what it cannot find or may not count" {
    needs_podman
    uncounted private --annotation oci-perf/profile=off "$IMAGE" /workload pause
    run -2 oci-perf adopt
    run -1 oci-perf adopt nobody
    contains "$output" 'no running container "nobody"'
    run -1 oci-perf adopt private
    contains "$output" "oci-perf/profile=off"
    run -1 oci-perf adopt --profile nonsense --all
    contains "$output" nonsense
}

@test "the containers of conmon-rs are found through the runtime's own directory, under runc and crun" {
    local id bundle
    profile $CALLS
    mkdir -p "$LAB"/state/{runc,crun} "$CGROUPS"/{runc,crun}
    for id in runc crun; do
        bundle=$LAB/bundle-$id
        mkdir "$bundle"
        echo "{\"annotations\": {$(in_pod shop cart "under-$id" app:1)}}" >"$bundle/config.json"
    done
    echo "{\"config\": {\"labels\": [\"a=b\", \"bundle=$LAB/bundle-runc\"]}}" >"$LAB/state/runc/state.json"
    echo "{\"bundle\": \"$LAB/bundle-crun\"}" >"$LAB/state/crun/status"
    cp /bin/sh "$LAB/conmonrs"
    serve "$LAB/conmonrs" -c 'for id in runc crun; do "$0" join "$1/$id" pause & echo $! >"$2/bundle-$id/pidfile"; done; wait' \
        "$WORKLOAD" "$CGROUPS" "$LAB" --runtime /usr/bin/crun --runtime-root "$LAB/state"
    for id in runc crun; do eventually grep -q . "$CGROUPS/$id/cgroup.procs"; done
    eventually test -s "$LAB/bundle-crun/pidfile"
    oci-perf adopt --all 3>&-
    oci-perf ls --json | holds 'map(.container.name) | sort == ["under-crun", "under-runc"]'
}

@test "after podman rename, the new name finds the run while it is live, and its report afterwards" {
    needs_podman
    profile $CALLS
    podman_run --rm --name new "$IMAGE" /workload getppid 1
    podman_run -d --rm --name old "$IMAGE" /workload getppid 4000 pause
    podman rename old new
    eventually expect new '.container.name == "new" and .run.outcome == "running" and .events[0].value >= 4000'
    podman kill --signal USR1 new
    has_gone() { ! podman container exists new; }
    eventually has_gone
    expect new '.container.name == "new" and .run.outcome == "complete" and .events[0].value >= 4000'
    has_stored 2
}
