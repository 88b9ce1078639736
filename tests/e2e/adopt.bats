#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2030,SC2031 # jq has variables of its own, and each test its own PIDS
# Containers that were started without the hook.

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
