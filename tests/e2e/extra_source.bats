#!/usr/bin/env bats
# The source of tests/extra-source.c in the real programs: its number and its table need no other change to reach users.

# shellcheck source=tests/lab/checks.bash
. "$BATS_TEST_DIRNAME/../lab/checks.bash"

# The hook has the extra source. Only the commands that count have it too, so the others go by the stored reports alone.
with_extra() { "$BIN/extra/oci-perf" "$@"; }

count_two() {
    local name
    for name in anna nan; do
        create "$BACKEND-$name" getppid 1
        prestart "$BACKEND-$name" "$(in_pod shop "$BACKEND" "$name" app)"
        with_extra show --json "$BACKEND-$name" | holds "resource(\"name_length\").value == ${#name}"
        finish "$BACKEND-$name"
    done
    expect "$BACKEND-anna" ".run.backend == \"$BACKEND\" and resource(\"name_length\").value == 4 and
        .letters == [{letter: \"a\", times: 2}, {letter: \"n\", times: 2}]"
    oci-perf export --pod "$BACKEND" --by pod | holds '.[0] | resource("name_length").value == 7 and
        .letters == [{letter: "n", times: 4}, {letter: "a", times: 3}]'
    oci-perf diff --json "$BACKEND-anna" "$BACKEND-nan" |
        holds '[.sides[].tables[] | select(.name == "letters").rows[] | select(.name == "a").mean] == [2, 1]'
}

@test "a new number and table are stored, summed and compared, with a keeper and without" {
    # shellcheck disable=SC2034 # lab.bash calls it
    HOOK=$BIN/extra/oci-perf-hook
    profile page-faults
    under_each_backend count_two
}

@test "a keeper's sandbox lets it sort a table of many rows" {
    # shellcheck disable=SC2034 # lab.bash calls it
    HOOK=$BIN/extra/oci-perf-hook
    profile page-faults
    ANNOTATIONS=$(in_pod shop cart "$(printf 'ab%.0s' {1..60})" app) count app getppid 1
    expect app '.run.outcome == "complete" and .letters == [{letter: "a", times: 60}, {letter: "b", times: 60}]'
}

@test "a rule can name a new number" {
    needs_podman
    run -1 with_extra run --podman "${PODMAN[*]}" --fail-if 'name_length>5' -- --rm --name banana "${RUN_OPTIONS[@]}" "$IMAGE" /workload
    contains "$output" "name_length is 6"
}
