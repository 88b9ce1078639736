#!/usr/bin/env bats
# Advice for the runtimes that size their heap from the memory limit.

# shellcheck source=tests/lab/checks.bash
. "$BATS_TEST_DIRNAME/../lab/checks.bash"
# shellcheck source=tests/lab/stacks.bash
. "$BATS_TEST_DIRNAME/../lab/stacks.bash"

# keeps_heap RUNTIME COMMAND: the command, as a shell's child, prints the same under the advice as without limits.
# shellcheck disable=SC2016,SC2046,SC2086 # jq has variables of its own; HOST and the advice are several words
keeps_heap() {
    local name=$BACKEND-$1 unlimited
    unlimited=$(podman_run --rm --name "$name" $HOST sh -c "$2 || exit")
    expect "$name" ".demand.heap_runtimes == [\"$1\"]"
    # The request follows what this run used, which varies by a third with the timing of garbage collections.
    oci-perf advise --json "$name" | holds --argjson run "$(report "$name")" '.[0] | any(.evidence[]; test("If you fix the heap")) and
        .requests.memory_bytes >= ($run | resource("memory_anon_peak").value) and
        .requests.memory_bytes <= ($run | resource("memory_peak").value) * 1.15'
    [ "$(podman_run --rm $(oci-perf advise --format options "$name") $HOST sh -c "$2 || exit")" = "$unlimited" ]
}

@test "under the advised limits a JVM keeps its heap and its collector, and node its young generation" {
    needs node javac
    needs_podman
    # shellcheck disable=SC2119 # it needs no further program
    import_host
    cp "$PROGRAMS/rows.js" "$LAB/app"
    javac -Xlint:all -Werror -d "$LAB/app" "$PROGRAMS/Rows.java"
    under_each_backend eval 'keeps_heap jvm "java -cp /app Rows"; keeps_heap node "node /app/rows.js"'
}
