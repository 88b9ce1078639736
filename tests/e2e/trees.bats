#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2030,SC2031 # jq has variables of its own, and each test its own PIDS
# A container is a tree of cgroups inside a tree: limits above it, cgroups inside it, and containers inside it.

# shellcheck source=tests/lab/checks.bash
. "$BATS_TEST_DIRNAME/../lab/checks.bash"

SEEDS=${OCI_PERF_TREE_SEEDS:-3 8 9}

random_trees() {
    local controller directories=() seed
    for controller in cpu memory pids; do directories+=("$(controller_dir $controller)"); done
    mkdir -p "${directories[@]}"
    for seed in $SEEDS; do
        "$ROOT/tests/lab/random-tree.sh" "$seed" "$BACKEND-$seed" "$CGROUPS" "${directories[@]}" 3>&- | is_right_for_tree
    done
}

# bats test_tags=timed
@test "random trees with random limits have the totals, limits and causes of the kernel's files" {
    under_each_backend random_trees
}

# inside ID CHILD: the steps that take the workload to a new cgroup inside the container's.
inside() {
    local controller
    for controller in cpu memory pids; do
        mkdir -p "$(controller_dir $controller "$1/$2")"
        echo join "$(controller_dir $controller "$1/$2")"
    done
}

needs_v1() { [ -e /sys/fs/cgroup/cpu/tasks ] || skip "needs the controllers on cgroup v1; the systemd VM has the same on v2"; }

quota_inside() {
    # shellcheck disable=SC2046 # the steps are words
    create "$BACKEND" $(inside "$BACKEND" unit) spin 100
    confine "$BACKEND"
    limit_cpu 20 "$BACKEND/unit"
    prestart "$BACKEND"
    finish "$BACKEND"
    expect "$BACKEND" "(resource(\"cpu_throttled\") | .status == \"counted\" and .value > 2.5e8 and
        (.value | near($(sed -n 's/^throttled_time //p' "$(controller_dir cpu "$BACKEND/unit")/cpu.stat"); 0.01))) and
        .limits.cpus == null and (.findings | length == 1 and (.[0].message | test(\"CPU limit of 0.2 on a cgroup inside it\")))"
}

# bats test_tags=timed
@test "a quota on a cgroup inside the container is throttling, and no neighbour" {
    needs_v1
    under_each_backend quota_inside
}

below_a_large_parent() {
    local id=kubepods/burstable/pod1/$BACKEND
    cd "$LAB" || return
    create "$id" sync 5 keep 100
    confine "$id"
    limit_memory $((1 << 30)) kubepods
    prestart "$id"
    finish "$id"
    expect "$id" '.limits.memory_bytes == null'
    [[ $(oci-perf show --format prometheus "$id") != *'oci_perf_limit_memory_bytes{'* ]]

    # A parent's limit that nobody came near explains no wait.
    limit_memory $((512 << 20)) kubepods/burstable/pod1
    create "$id-2" sleep 1
    confine "$id-2"
    prestart "$id-2"
    finish "$id-2"
    limit_memory $((1 << 62)) kubepods/burstable/pod1
    report "$id-2" | jq '.run.duration_ns = 1e9 | (.resources[] | select(.name == "io_pressure").value) = 5e8 |
        (.resources[] | select(.name == "memory_refaults").value) = 5000' >"$LAB/waits.json"
    expect "$LAB/waits.json" '.limits.memory_bytes == 536870912 and .limits.memory_inherited and (.findings | map(.cause)) == ["io"]'
}

# bats test_tags=timed
@test "the kubelet's limit on all pods is no pod's limit, and a limit that was not reached is no cause" {
    needs_v1
    under_each_backend below_a_large_parent
}

nested_containers() {
    local outer=$BACKEND inner=$BACKEND/inner
    create "$outer" getppid 10 pause
    prestart "$outer" "$(in_pod shop "$BACKEND" outer app:1)"
    release "$outer"
    create "$inner" getppid 1000 pause
    prestart "$inner" "$(in_pod shop "$BACKEND" inner other:1)"
    release "$inner"
    eventually expect inner '.events[0].value == 1000'
    oci-perf export --by pod --pod "$BACKEND" | holds 'map(.events[0].value) == [1010]'
    finish "$inner"
    finish "$outer"
    oci-perf export --by pod --pod "$BACKEND" | holds 'map([.run.runs, .events[0].value, .events[0].status]) == [[2, 1010, "counted"]]'
    # In different sums, each has all that is its own.
    oci-perf export --by image --pod "$BACKEND" | holds 'map(.events[0].value) | sort == [1000, 1010]'
}

@test "a container inside another is added to a sum once" {
    profile "$CALLS"
    under_each_backend nested_containers
    # Here the outer container's events lack the inner one's, and its resources do not.
    profile "$CALLS" '"backend": "task"'
    create task getppid 10 pause
    prestart task "$(in_pod shop task outer app:1)"
    release task
    ANNOTATIONS=$(in_pod shop task inner app:1) count task/inner getppid 1000 spin 100
    finish task
    oci-perf export --by pod --pod task | holds '.[0] | .events[0].value == 1010 and
        (resource("cpu_user").value + resource("cpu_system").value | near(1e8; 0.2))'
}

one_thread_throttled() {
    create "$BACKEND" spin 80
    confine "$BACKEND"
    limit_cpu 10 "$BACKEND"
    prestart "$BACKEND"
    finish "$BACKEND"
    expect "$BACKEND" '.timeline.resources | (.cpu_throttled | length > 4 and max <= 1.001e9 and max > 8e8) and (.cpu_pressure | max <= 1.001e9)'
}

# bats test_tags=timed
@test "no step of one thread's timeline has more throttling than time" {
    under_each_backend one_thread_throttled
}

@test "the shared backend does not load maps that would outgrow the loader's memory limit" {
    needs_bpf
    create loader pause
    confine loader
    limit_memory $((24 << 20)) loader
    configure '"shared_max_containers": 65536'
    run -1 "$WORKLOAD" join "$CGROUPS/loader" join "$(controller_dir memory loader)" exec "$BIN/oci-perf" shared start
    contains "$output" "memory limit of 24 MiB"
}
