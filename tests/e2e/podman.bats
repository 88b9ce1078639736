#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2030,SC2031 # jq has variables of its own, and each test its own PIDS
# Real containers, under each engine that runs without systemd.
# bats file_tags=pid_namespace

# shellcheck source=tests/lab/checks.bash
. "$BATS_TEST_DIRNAME/../lab/checks.bash"

@test "50,000 page faults read within 1% above an idle container, beside a busy neighbour" {
    needs_podman
    podman_run -d --name neighbour "$IMAGE" /bin/sh -c 'while :; do /workload faults 5000; done'
    podman_run --rm --name idle "$IMAGE" /workload faults 0
    podman_run --rm --name busy "$IMAGE" /workload faults 50000
    expect busy "event(\"page-faults\").value - $(value idle page-faults) | near(50000; 0.01)"
    expect busy ".run.outcome == \"complete\" and .container.image == \"$IMAGE\""
    expect neighbour '.run.outcome == "running" and event("page-faults").value > 5000'
}

@test "task-clock agrees with the cgroup's own accounting and with perf stat -G" {
    needs perf
    needs_podman
    podman_run -d --name app -v "$LAB:$LAB" "$IMAGE" /workload say ready pause mark spin 1500 account "$ACCOUNT" pause
    eventually has_logged app ready
    local cgroup before used
    cgroup=$(report app | jq -r .run.cgroup)
    before=$(value app task-clock)
    perf stat -a -x, -o "$LAB/perf" -e task-clock -G "$cgroup" -- "$WORKLOAD" advance "$(podman inspect -f '{{.State.Pid}}' app)"
    used=$(awk '/^usage_usec/ {print $2 "000"}' "$CGROUP_MOUNT$cgroup/cpu.stat")
    expect app "event(\"task-clock\").value - $before | near($(awk -F, '/task-clock/ {print $1}' "$LAB/perf") * 1e6; 0.01)"
    # The cgroup's count has the runtime's set-up. It leaves out what a hypervisor took, which is what the spin ran beyond its 1.5 s.
    expect app "event(\"task-clock\").value | near($used + $(accounted running_ns) - 1.5e9; 0.1)"
}

@test "a container of a few milliseconds gets a complete report, and a tracepoint's count is exact" {
    needs_podman
    profile $CALLS
    podman_run --rm --name none "$IMAGE" /workload
    podman_run --rm --name some "$IMAGE" /workload getppid 123456
    expect none '.run.outcome == "complete" and .events[0].status == "counted"'
    expect some ".events[0].value == $(value none $CALLS) + 123456"
}

@test "two containers at once each get their own counts and metrics" {
    needs_podman
    podman_run --rm --name small "$IMAGE" /workload faults 10000 sleep 700 &
    podman_run --name large "$IMAGE" /workload faults 40000 sleep 700
    wait $!
    expect small 'event("page-faults").value | near(10500; 0.06)'
    expect large 'event("page-faults").value | near(40500; 0.02)'
    for name in small large; do
        expect $name '(event("page-faults").value / .run.duration_ns * 1e9) as $rate | metric("fault_rate").value | near($rate; 1e-9)'
    done
    nothing_left
}

@test "only an oci-perf/ annotation opts in, off opts out, and a pod's pause container is not counted" {
    needs catatonit
    needs_podman
    podman run --rm "${RUN_OPTIONS[@]}" "$IMAGE" /workload
    podman run --rm "${RUN_OPTIONS[@]}" --annotation oci-perf/profile=off "$IMAGE" /workload
    has_stored 0
    podman run --rm "${RUN_OPTIONS[@]}" --annotation oci-perf/anything=1 "$IMAGE" /workload
    has_stored 1
    create pause
    prestart pause '"io.container.manager": "libpod", "io.kubernetes.cri-o.ContainerType": "sandbox"'
    finish pause
    has_stored 1
}

@test "a broken configuration does not stop a container, unless it is strict" {
    needs_podman
    configure '"backend": "bpf"'
    [ "$(podman_run --rm --name lax "$IMAGE" /workload say hello)" = hello ]
    configure '"backend": "bpf", "strict": true'
    run ! podman_run --rm --name strict "$IMAGE" /workload say hello
    configure
    expect lax '.run.outcome == "skipped" and (.run.reason | test("backend"))'
}

@test "a container that has been entered by exec can still be counted late" {
    needs_podman
    profile $CALLS
    podman run -d --name app "${RUN_OPTIONS[@]}" "$IMAGE" /workload pause getppid 33
    podman exec -d app /workload pause
    PIDS["app"]=$(podman inspect -f '{{.State.Pid}}' app)
    state app running | hook
    finish app
    expect app '.run.outcome == "partial" and .events[0].value == 33'
}

@test "bare runc" {
    needs runc busybox
    profile $CALLS
    make_rootfs "$LAB/bundle/rootfs"
    runc spec --bundle "$LAB/bundle"
    jq --arg hook "$HOOK" --arg config "$OCI_PERF_CONFIG" --arg cgroup "/$PARENT/bare" '
        [{path: $hook, args: ["hook", "--config", $config]}] as $call | .hooks = {prestart: $call, poststop: $call} |
        .process.terminal = false | .process.args = ["/workload", "getppid", "777"] | .linux.cgroupsPath = $cgroup' \
        "$LAB/bundle/config.json" >"$LAB/spec"
    mv "$LAB/spec" "$LAB/bundle/config.json"
    runc --root "$LAB/runc" run --bundle "$LAB/bundle" bare 3>&-
    expect bare '.run.outcome == "complete" and (.events[0].value - 777 | . >= 0 and . < 3)'
    nothing_left
}

@test "under gVisor itself the report says so" {
    needs runsc busybox
    make_rootfs "$LAB/bundle/rootfs"
    runsc spec --bundle "$LAB/bundle" -- /workload
    jq --arg hook "$HOOK" --arg config "$OCI_PERF_CONFIG" --arg cgroup "/$PARENT/guest" '.linux.cgroupsPath = $cgroup |
        .hooks.prestart = [{path: $hook, args: ["hook", "--config", $config]}] | del(.process.rlimits)' \
        "$LAB/bundle/config.json" >"$LAB/spec"
    mv "$LAB/spec" "$LAB/bundle/config.json"
    runsc --root "$LAB/runsc" --network none run --bundle "$LAB/bundle" guest 3>&-
    expect guest '.run.notes | any(test("runs under gVisor"))'
}

@test "containerd, with the base spec that setup writes, and adopted without it" {
    needs containerd ctr busybox
    profile $CALLS
    mount -t tmpfs tmpfs /run # containerd's shims use /run/containerd whatever they are told
    make_rootfs "$LAB/rootfs"
    printf 'version = 2\ndisabled_plugins = ["io.containerd.grpc.v1.cri"]\n[plugins."io.containerd.internal.v1.opt"]\npath = "%s"\n' "$LAB/opt" >"$LAB/containerd.toml"
    serve containerd --config "$LAB/containerd.toml" --root "$LAB/containerd" >"$LAB/log" 2>&1
    local server=$!
    eventually ctr --timeout 1s version
    oci-perf setup containerd --root "$LAB/etc"
    for name in unasked asked; do
        jq --arg root "$LAB/rootfs" --arg cgroup "/$PARENT/$name" --arg name $name '.root.path = $root | .linux.cgroupsPath = $cgroup |
            .process.args = ["/workload", "getppid", "888"] | .annotations = {"io.kubernetes.cri.container-name": $name,
            "io.kubernetes.cri.sandbox-namespace": "shop", (if $name == "asked" then "oci-perf/profile" else "x" end): "default"}' \
            "$LAB/etc/etc/containerd/oci-perf-base.json" >"$LAB/spec"
        ctr run --rm --config "$LAB/spec" "id-$name" 3>&-
    done
    has_stored 1
    jq '.process.args = ["/workload", "pause", "getppid", "99"] | .annotations = {"io.kubernetes.cri.container-name": "old",
        "io.kubernetes.cri.image-name": "app:1"} | del(.hooks)' "$LAB/spec" >"$LAB/unhooked"
    ctr run -d --config "$LAB/unhooked" id-old 3>&-
    oci-perf adopt old 3>&-
    ctr task kill --signal USR1 id-old
    eventually has_stored 2
    ctr task delete id-old
    kill "$server"
    wait "$server"
    umount --lazy /run
    expect old '.run.outcome == "partial" and .container.image == "app:1" and .events[0].value == 99'
    expect asked '.run.outcome == "complete" and .container.pod.namespace == "shop" and (.events[0].value - 888 | . >= 0 and . < 3)'
}

# bats test_tags=timed
@test "rootless podman is counted by the task backend, which says what it cannot see" {
    needs podman newuidmap busybox
    [ "$(cat /proc/sys/kernel/perf_event_paranoid)" = 2 ] || skip "needs kernel.perf_event_paranoid=2"
    # The user exists in this mount namespace only.
    local home=$LAB/home file
    mkdir -p "$home"/{bin,run}
    { cat /etc/passwd && echo "perf-lab:x:54321:54321::$home:/bin/sh"; } >"$LAB/passwd"
    echo perf-lab:700000:65536 | tee "$LAB/subuid" >"$LAB/subgid"
    for file in passwd subuid subgid; do mount --bind "$LAB/$file" /etc/$file; done
    cp "$BIN"/oci-perf{,-hook,-symbolizer} "$home/bin"
    make_rootfs "$home/rootfs"
    chown -R 54321:54321 "$home"
    as_user() {
        setpriv --reuid 54321 --regid 54321 --clear-groups env -i -C "$home" HOME="$home" XDG_RUNTIME_DIR="$home/run" \
            PATH="$home/bin:/usr/bin:/usr/sbin" "$@" 3>&-
    }
    local podman=(podman --storage-driver vfs --cgroup-manager cgroupfs --events-backend none --runtime runc) status=0
    printf '#!/bin/sh\nexec %s %s "$@"\n' "$(type -P podman)" "${podman[*]:1}" | install /dev/stdin "$home/bin/podman"
    as_user oci-perf setup podman &&
        as_user oci-perf doctor --json >"$LAB/doctor" &&
        as_user "${podman[@]}" run --rm --name mine --network none --annotation oci-perf/profile=default \
            --rootfs "$home/rootfs" /workload faults 20000 &&
        as_user oci-perf show --format json mine >"$LAB/report" &&
        as_user "${podman[@]}" run -d --rm --name web --network none --rootfs "$home/rootfs" /workload workers 2 sleep 1500 faults 5000 &&
        as_user timeout 20 oci-perf stat --format json web >"$LAB/stat" &&
        as_user "${podman[@]}" run -d --name entered --network none --annotation oci-perf/profile=default \
            --rootfs "$home/rootfs" /workload sleep 60000 &&
        as_user oci-perf show --json entered >"$LAB/before-exec" &&
        as_user "${podman[@]}" exec entered /workload faults 1000 &&
        as_user "${podman[@]}" rm --force --time 0 entered &&
        as_user oci-perf show --json entered >"$LAB/after-exec" &&
        as_user oci-perf run --podman "${podman[*]}" --stacks -o stacks.json -- \
            --rm --network none --rootfs "$home/rootfs" /workload child loop 900000000 faults 100000 &&
        as_user oci-perf run --podman "${podman[*]}" -o old.json -- --rm --network none --rootfs "$home/rootfs" /workload spin 100 &&
        as_user oci-perf run --podman "${podman[*]}" --against old.json --fail-if 'task-clock>50%' -- \
            --rm --network none --rootfs "$home/rootfs" /workload spin 100 2>"$LAB/gate" || status=1
    kill "$(cat "$home"/run/libpod/tmp/pause.pid)" || true
    umount /etc/passwd /etc/subuid /etc/subgid
    [ $status = 0 ]
    holds '.findings[] | select(.check == "podman") | .message | endswith("a trial container was counted")' <"$LAB/doctor"
    holds '.run.backend == "task" and (event("page-faults:u").value | near(10000; 0.02))' <"$LAB/stat"
    grep -q "gate 'task-clock>50%' passed" "$LAB/gate"
    holds 'function("main").total_ns > 0.9 * ((.stacks | map(.cpu_ns) | add) - function("[not sampled]").self_ns) and
        (table("stacks") | .status == "incomplete" and (.reason | test("only root may sample the kernel"))) and
        .sleeps == null and (table("sleeps").reason | test("needs root"))' <"$home/stacks.json"
    holds '.run.backend == "task" and .run.outcome == "complete" and (event("page-faults:u").value | near(20200; 0.03)) and
        (event("context-switches") | .value == null and .status == "denied") and (.run.notes[0] | test("kernel"))' <"$LAB/report"
    cat "$LAB"/{report,stat,before-exec} | jq -s . | holds 'map(event("page-faults:u").status) == ["counted", "counted", "counted"]'
    holds 'event("page-faults:u") | .status == "incomplete" and (.reason | test("podman exec"))' <"$LAB/after-exec"
}

# bats test_tags=slow
@test "run needs no hook: it passes I/O, signals and the exit status, repeats, and gates" {
    needs_podman
    perf_run() { oci-perf run --podman "${PODMAN[*]}" "$@" 3>&-; }
    run -7 --separate-stderr perf_run -e page-faults -- --rm -i "${RUN_OPTIONS[@]}" "$IMAGE" /bin/sh -c 'read x; echo got $x; exit 7' <<<input
    [ "$output" = "got input" ]
    contains "${stderr:-}" page-faults

    oci-perf run --podman "${PODMAN[*]}" -- --rm "${RUN_OPTIONS[@]}" "$IMAGE" \
        /bin/sh -c 'trap "exit 9" TERM; trap "echo signalled" USR1; echo ready; while :; do /workload sleep 50; done' >"$LAB/out" 3>&- &
    eventually grep -q ready "$LAB/out"
    local running=$! exited=0
    # podman begins to pass signals on only after the container has started. Before that, SIGTERM ends podman itself.
    passes_signals_on() { kill -USR1 $running && grep -q signalled "$LAB/out"; }
    eventually passes_signals_on
    kill -TERM $running
    wait $running || exited=$?
    [ $exited = 9 ]

    run -0 perf_run -r 3 -M fault_rate -o "$LAB/old.json" -- --rm --name old "${RUN_OPTIONS[@]}" "$IMAGE" /workload faults 20000
    contains "$output" "run 3 of 3"
    contains "$output" "±"
    run -1 perf_run -r 3 -M fault_rate --against "$LAB/old.json" --fail-if 'page-faults>20%' -- \
        --rm --name new "${RUN_OPTIONS[@]}" "$IMAGE" /workload faults 30000
    contains "$output" "gate 'page-faults>20%' failed"
    contains "$(oci-perf show "$LAB/old.json")" "mean of 3 runs"
    run -3 perf_run -M fault_rate -o "$LAB/crash.json" -- --rm --annotation oci-perf/profile=off "${RUN_OPTIONS[@]}" "$IMAGE" /workload exit 3
    run -3 oci-perf diff --fail-if 'page-faults>2%' "$LAB/old.json" "$LAB/crash.json"
    contains "$output" "a run of B failed"
    run -1 perf_run -o "$LAB/no/such.json" -- --rm "${RUN_OPTIONS[@]}" "$IMAGE" /workload say ran
    [[ $output != ran* ]]
    oci-perf diff --json old new | holds '.changes[] | select(.name == "page-faults") | .exceeds_noise and (.change_percent | near(49; 0.05))'
}

@test "stat finds a container that no hook counts, by id and by name" {
    needs_podman
    local id
    id=$(podman run -d --name uncounted-app "${RUN_OPTIONS[@]}" "$IMAGE" /workload say ready pause getppid 4321 pause)
    eventually has_logged uncounted-app ready
    oci-perf stat -e $CALLS -f json "${id:0:10}" -- "$WORKLOAD" advance "$(podman inspect -f '{{.State.Pid}}' uncounted-app)" |
        holds '.events[0].value == 4321'
    mkdir "$LAB/bin"
    printf '#!/bin/sh\nexec %s %s "$@"\n' "$(type -P podman)" "${PODMAN[*]:1}" | install /dev/stdin "$LAB/bin/podman"
    PATH=$LAB/bin:$PATH oci-perf stat -e $CALLS -f json uncounted-app -- true | holds ".events[0].value == 0 and (.run.cgroup | test(\"$id\"))"
}
