#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # jq has variables of its own, each test its own PIDS, and bats sets $stderr
# Under Docker's own daemon, which has not been set up for oci-perf.

# shellcheck source=tests/lab/checks.bash
. "$BATS_TEST_DIRNAME/../lab/checks.bash"
# shellcheck source=tests/lab/cluster.bash
. "$BATS_TEST_DIRNAME/../lab/cluster.bash"
# shellcheck source=tests/lab/doctor.bash
. "$BATS_TEST_DIRNAME/../lab/doctor.bash"

OPTIONS=(--pull=never --network none)

setup_file() {
    if [ "$(id -u)" = 0 ] && node_can_run; then docker_open; fi
}
teardown_file() { cluster_close; }
setup() { [ -n "${CLUSTER:-}" ] || skip "needs root and hybrid cgroups"; }
teardown() { :; }

docker() { on_node docker "$@"; }
# A strict umask must not keep a container's own user from what is mounted for it.
oci-perf() { (umask 077 && on_node /share/bin/oci-perf "$@"); }

@test "run counts from the program's first instruction, and the report has the name and image" {
    oci-perf run -e $CALLS,page-faults -- --rm --name first "${OPTIONS[@]}" app /workload getppid 77 faults 1000
    expect first ".run.outcome == \"complete\" and .events[0].value == 77 and (own(\"page-faults\") | near(1025; 0.01)) and
        .container.image == \"app\" and .container.image_id == \"$(docker image inspect --format '{{.Id}}' app)\" and
        .run.exit.code == 0 and resource(\"memory_peak\").status == \"counted\""
    contains "$(oci-perf ls --image app:latest)" first
}

@test "the container is as it would be without oci-perf, and can be started again" {
    local script='read line; echo $$ $line $(busybox id -u) $(busybox ls /proc/self/fd) $0 $#; exit 4' plain
    local locked=(--rm -i --user 1000 --read-only --cap-drop all --security-opt no-new-privileges "${OPTIONS[@]}")
    run -4 docker run "${locked[@]}" app sh -c "$script" "a b" "" <<<input
    plain=$output
    run -4 --separate-stderr oci-perf run -- "${locked[@]}" app sh -c "$script" "a b" "" <<<input
    [ "$output" = "$plain" ]
    contains "$stderr" "Failed with exit code 4"
    run -0 --separate-stderr oci-perf run -- --rm --init "${OPTIONS[@]}" app sh -c 'busybox cat /proc/1/cmdline | busybox tr "\0" " "'
    contains "$output" "/sbin/docker-init -- sh"
    run -127 oci-perf run -- --rm "${OPTIONS[@]}" app absent
    oci-perf run -e $CALLS -- -d --name kept "${OPTIONS[@]}" --entrypoint /workload app getppid 5 say again
    expect kept '.events[0].value == 5'
    [ "$(docker start -a kept)" = again ]
    run -2 oci-perf run -- --pid host "${OPTIONS[@]}" app /workload
    run -1 on_node setpriv --reuid 1000 env HOME=/tmp /share/bin/oci-perf run -- "${OPTIONS[@]}" app /workload
    contains "$output" sudo
}

@test "compare finds a change and its cause" {
    run -1 --separate-stderr oci-perf compare -r 4 --json --fail-if 'duration_time>20%' \
        "${OPTIONS[*]} app /workload spin 150" "${OPTIONS[*]} --cpus 0.25 app /workload spin 150"
    holds '.cause == "cpu_limit" and .sides[1].title == "--cpus 0.25 app /workload spin 150"' <<<"$output"
    run -3 --separate-stderr oci-perf compare --json "${OPTIONS[*]} app /workload" "${OPTIONS[*]} -m 20m --memory-swap 20m app /workload faults 20000"
    holds '.cause == "oom_kill"' <<<"$output"
}

@test "compare names the function and the wait, and the stacks leave out what holds the container" {
    run -0 --separate-stderr oci-perf compare -r 4 --json "${OPTIONS[*]} app /workload spin 20" "${OPTIONS[*]} app /workload spin 20 loop 2000000000"
    holds '(.verdict | test("CPU time in loop, called from main")) and all(.sides[].functions[]; .object | test("docker-init|runc") | not)' <<<"$output"
    run -0 --separate-stderr oci-perf compare -r 4 --json "${OPTIONS[*]} app /workload spin 20" "${OPTIONS[*]} app /workload spin 20 sleep 300"
    holds '.cause == "idle" and (.verdict | test("sleeping on a timer"))' <<<"$output"
}

@test "stat and adopt take a running container by its name" {
    docker run -d --name web "${OPTIONS[@]}" app /workload pause getppid 40 say made pause faults 3000
    oci-perf adopt web
    oci-perf stat -e $CALLS --format json web -- sh -c 'docker kill -s USR1 web; until docker logs web | grep -q made; do sleep 0.05; done' 2>/dev/null |
        holds '.events[0].value == 40 and .container.name == "web" and .container.image == "app"'
    docker kill -s USR1 web
    eventually expect web '.run.outcome == "partial" and .container.image == "app" and (event("page-faults").value | near(3000; 0.02))'
}

@test "under CDI a report has the name and image" {
    oci-perf setup docker
    eventually docker run --rm --name by-device --device oci-perf/profile=default "${OPTIONS[@]}" app /workload faults 500
    eventually expect by-device '.run.outcome == "complete" and .container.image == "app" and (own("page-faults") | near(525; 0.03))'
}

# restart_with SETTINGS: those of daemon.json.
restart_with() {
    on_node daemon stop dockerd
    on_node tee /etc/docker/daemon.json <<<"$1"
    on_node boot-docker again
}

@test "doctor proves that Docker counts and leaves nothing, and is not ok with CDI off or elsewhere" {
    oci-perf setup docker
    traces() { docker ps -aq && docker images -aq && on_node find /var/lib/oci-perf /run/oci-perf -not -name .retention; }
    local before
    before=$(traces)
    oci-perf doctor --json | has_finding docker ok 'a trial container was counted'
    [ "$(traces)" = "$before" ]
    restart_with '{"features": {"cdi": false}}'
    on_node tee /etc/docker/daemon.json <<<'{"features": {"cdi": true}}'
    run ! docker run --rm --device oci-perf/profile=default "${OPTIONS[@]}" app /workload
    oci-perf doctor --json | has_finding docker problem 'runs with CDI off.*restart Docker'
    restart_with '{"features": {"cdi": true}, "cdi-spec-dirs": ["/opt/cdi"]}'
    oci-perf doctor --json | has_finding docker problem 'only in /opt/cdi'
    restart_with '{"features": {"cdi": true}}'
}

@test "a container with the device starts after its profile has gone, after the hook has, and after --undo" {
    on_node install -D /dev/stdin /etc/oci-perf/config.json <<<'{"profiles": {"mine": {"events": "task-clock"}}}'
    oci-perf doctor --json --no-trial | has_finding docker warning 'older than the profile "mine"'
    oci-perf setup docker
    eventually docker run --name lasting --device oci-perf/profile=mine "${OPTIONS[@]}" app /workload say started
    starts() { [ "$(docker start -a lasting)" = started ]; }
    on_node rm /etc/oci-perf/config.json
    oci-perf setup docker
    starts
    mv "$CLUSTER/share/bin/oci-perf-hook" "$CLUSTER/share/bin/gone"
    starts
    oci-perf doctor --json | has_finding docker problem 'cannot be run'
    mv "$CLUSTER/share/bin/gone" "$CLUSTER/share/bin/oci-perf-hook"
    contains "$(oci-perf setup --undo)" "/etc/cdi/oci-perf.json stays"
    runs() { oci-perf export --name lasting | jq length; }
    local before
    before=$(runs)
    starts
    [ "$(runs)" = "$before" ]
    oci-perf doctor --json | has_finding docker warning 'no CDI spec calls the hook'
}
