#!/usr/bin/env bats
# perf's events and metrics, against perf's own encodings and the vendors' tables.

# shellcheck source=tests/lab/checks.bash
. "$BATS_TEST_DIRNAME/../lab/checks.bash"

on() { oci-perf --sysroot "$DATA/sysroots/$1" "${@:2}"; }

# Compares the rows of one machine with what explain gives.
encodes_like_perf() {
    local events=()
    mapfile -t events < <(awk -F'\t' -v machine="$1" '$2 == machine {print "--events=" $3}' "$DATA/encodings.tsv")
    [ ${#events[@]} -gt 0 ]
    diff <(awk -F'\t' -v machine="$1" '$2 == machine {print $4}' "$DATA/encodings.tsv") <(on "$1" explain --json "${events[@]}" |
        jq -r '.events[] | [.attrs[] | [.type, .config, .config1, .config2, ((.exclude_user, .exclude_kernel, .pinned) | if . then 1 else 0 end)] | join(",")] | join(" ")')
}

@test "every row of perf's encodings" {
    needs_data
    encodes_like_perf split-fields
    for machine in amdzen4 alderlake sapphirerapids; do
        on $machine tables import "$DATA/tables/linux"
        encodes_like_perf $machine
    done
}

@test "Intel's own tree gives the same encodings; another CPU's tables are noticed and not used" {
    needs_data
    local names=(-e 'mem_load_retired.l3_miss,inst_retired.any,ocr.demand_data_rd.l3_miss,frontend_retired.l2_miss,uops_executed.stalls')
    on sapphirerapids tables import "$DATA/tables/linux"
    on sapphirerapids explain --json "${names[@]}" >"$LAB/linux"
    on sapphirerapids tables import "$DATA/tables/intel-perfmon"
    on sapphirerapids explain --json "${names[@]}" | diff - "$LAB/linux"
    run -1 on alderlake explain -e mem_load_retired.l3_miss
    contains "$output" "compiled for another CPU"
    truncate -s 5000 "$LAB/tables/cpu.table"
    run -1 on sapphirerapids explain -e mem_load_retired.l3_miss
    contains "$output" damaged
}

@test "every vendor formula parses, and is planned or refused for a reason that holds" {
    needs_data
    # The machine, the tree, and how many metrics it has and can be planned; docs/events.md has these counts.
    while read -r machine tree total planned; do
        contains "$(on "$machine" tables import "$DATA/tables/$tree")" " $total metrics"
        # A built-in metric hides the vendor's of the same name, which then is not among the planned.
        on "$machine" explain --json -M all | holds "[.metrics[] | select(.vendor)] | (map(select(.status == \"ok\")) | length) == $planned and
            all(.status == \"ok\" or (.status == \"unsupported\" and (.reason | test(\"uncore|TSC|msr has no|does not tell its number\"))))"
    done <<'EOF'
sapphirerapids linux 297 245
sapphirerapids intel-perfmon 58 18
alderlake linux 309 292
amdzen4 linux 73 48
neoverse-v2 linux 45 41
EOF
}

@test "the built-in profiles fit every machine's PMU at once, with no event twice" {
    needs_data
    for machine in sapphirerapids alderlake amdzen4 neoverse-v2; do
        for profile in default cache branch memory software topdown; do
            on $machine explain --json --profile $profile | holds 'all(.events[], .metrics[]; .status == "ok" and .reason == null) and
                ([.events[].name] | length == (unique | length))'
        done
    done
    on split-fields explain --json | holds '[.events[].group | values] == [0, 0, 0, 0, 0]'
}

@test "hybrid: a generic event opens on each core PMU's own CPUs" {
    needs_data
    on alderlake explain --json -e instructions,LLC-loads,r3c,cpu_atom/cycles/ | holds '[.events[].attrs | map([.type, .config, .cpus])] == [
        [[0, "0x400000001", "0-3"], [0, "0xa00000001", "4-7"]], [[3, "0x400000002", "0-3"], [3, "0xa00000002", "4-7"]],
        [[4, "0x3c", "0-3"], [10, "0x3c", "4-7"]], [[0, "0xa00000000", "4-7"]]]'
}

@test "terms: parameters, scale and unit, replacing an alias's, config3, globs; and uncore is refused by itself" {
    needs_data
    on split-fields explain --json -e 'split/needs,c1=5/,split/a2=1,BOTH,config3=7/,spl*/event=both/' | holds '
        .events[0].attrs[0].config2 == "0x5" and (.events[1] | .scale == 0.25 and .unit == "Joules" and
        .attrs[0].config == "0x400" and .attrs[0].config3 == "0x7") and .events[2].attrs[0].config == "0x4400"'
    run -1 on split-fields explain -e split/needs/
    contains "$output" 'needs a value for "c1"'
    on sapphirerapids explain --json -e imc/cas_count_read/,cycles:pp,cycles:GI | holds '(.events[0].reason | test("uncore")) and
        (.events[1].reason | test("sampling")) and (.events[2].attrs[0] | .exclude_host and .exclude_idle and (.exclude_guest | not))'
}

@test "a group that cannot fit beside the watchdog is split, and its metric says so" {
    needs_data
    configure '"profiles": {"six": {"metrics": {"MetricName": "six", "MetricExpr": "r1 + r2 + r3 + r4 + r5 + r6"}}}'
    on amdzen4 explain --json -p six | holds '.metrics[0].estimate and all(.events[]; .group == null)'
    on sapphirerapids explain --json -p six | holds '(.metrics[0].estimate | not) and all(.events[]; .group == 0)'
    on amdzen4 explain --json -e '{r1,r2,r3,r4,r5,r6}:W,{r1,r2,r3,r4,r5,r6}' | holds '.events[0].group == null and (.events[6].reason | test("never run"))'
}

@test "a mistake is pointed at, with the nearest names" {
    run -1 oci-perf explain -e cs,page-fualts
    contains "$output" $'  cs,page-fualts\n     ^ column 4: this machine has no event "page-fualts"; did you mean "page-faults"?'
    run -1 oci-perf explain -e syscalls:sys_enter_getpppid
    contains "$output" 'did you mean "syscalls:sys_enter_getppid"'
    run -1 oci-perf explain -M icp
    contains "$output" 'did you mean "ipc"'
}

@test "a tracepoint glob is one event for each match" {
    oci-perf explain --json -e 'syscalls:sys_*_getppid:u' | holds '[.events[].name] == ["syscalls:sys_enter_getppid:u", "syscalls:sys_exit_getppid:u"]'
}

@test "list finds events, metrics and profiles" {
    needs_data
    on sapphirerapids tables import "$DATA/tables/linux"
    on sapphirerapids list --json topdown | holds '(map(.kind) | unique) == ["events", "metrics", "profiles"] and all(.description != "")'
}
