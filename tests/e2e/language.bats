#!/usr/bin/env bats
# perf's events and metrics, on constructed machines and with invented tables in the vendors' layouts.
# Every expected encoding is worked out by hand, from the formats in machines.bash, the rows in tests/data and the
# numbers in linux/perf_event.h. None is taken from the program's output.

# shellcheck source=tests/lab/checks.bash
. "$BATS_TEST_DIRNAME/../lab/checks.bash"
# shellcheck source=tests/lab/machines.bash
. "$BATS_TEST_DIRNAME/../lab/machines.bash"

LINUX=$ROOT/tests/data/pmu-events
PERFMON=$ROOT/tests/data/perfmon

# gives MACHINE ARGUMENT... EXPRESSION: the command succeeds, and the expression holds for its JSON.
gives() {
    on "${@:1:$#-1}" --json >"$LAB/output" && holds "${*: -1}" <"$LAB/output"
}

# encodes MACHINE: each line of input has an event, its TYPE,CONFIG,CONFIG1,CONFIG2 (for several PMUs, joined by +),
# and perhaps the working.
encodes() {
    local event attrs
    while read -r event attrs _; do
        gives "$1" explain -e "$event" "[.events[].attrs | map([.type, .config, .config1, .config2] | join(\",\")) | join(\"+\")] == [\"$attrs\"]"
    done
}

# plans MACHINE: each line of input has a vendor's metric, "ok", "estimate" or "unsupported", and a pattern for its
# events or for the reason. The tables give no others.
plans() {
    local name outcome pattern count=0
    on "$1" explain --json -M all >"$LAB/plan"
    while read -r name outcome pattern; do
        holds --arg pattern "$pattern" "metric(\"$name\") | .vendor and (if .estimate then \"estimate\" else .status end) == \"$outcome\" and
            (if .status == \"ok\" then .events | map(ascii_downcase) | sort | join(\" \") else .reason end | test(\$pattern))" <"$LAB/plan"
        count=$((count + 1))
    done
    holds "[.metrics[] | select(.vendor)] | length == $count" <"$LAB/plan"
}

@test "generic, cache, raw and PMU events, and their modifiers" {
    encodes server <<'EOF'
instructions                               0,0x1,0x0,0x0
ref-cycles                                 0,0x9,0x0,0x0
major-faults                               1,0x6,0x0,0x0
L1-icache-load-misses                      3,0x10001,0x0,0x0       cache 1, operation 0 << 8, result 1 << 16
dTLB-stores                                3,0x103,0x0,0x0         cache 3, operation 1 << 8, result 0 << 16
LLC-prefetch-misses                        3,0x10202,0x0,0x0       cache 2, operation 2 << 8, result 1 << 16
r4f2e                                      4,0x4f2e,0x0,0x0
cpu/r0x4f2e/                               4,0x4f2e,0x0,0x0
cpu/event=163,umask=0x14,inv,cmask=5/      4,0x58014a3,0x0,0x0     0xa3, 0x14 << 8, 1 << 23, 5 << 24
cpu/config=7,config1=8,config2=9/          4,0x7,0x8,0x9
cpu/mem-loads/                             4,0x1cd,0x3,0x0
cpu/mem-loads,ldlat=16/                    4,0x1cd,0x10,0x0        16 in place of the alias's 3
msr/event=4/                               13,0x4,0x0,0x0
EOF
    encodes zen4 <<<'cpu/event=0x1a0,umask=0x1e/ 4,0x100001ea0,0x0,0x0    0xa0, 0x1e << 8, 1 << 32'
    encodes neoverse <<<'armv8_pmuv3_0/stall_slot,long/ 9,0x3f,0x1,0x0'
    gives zen4 explain -e cycles '.events[0].attrs[0].cpus == "0-1,3"'
    gives server explain -e r1:u,r2:k,r3:ukD,cycles:GI '[.events[].attrs[0]] |
        (.[:3] | map([.exclude_user, .exclude_kernel, .pinned])) == [[false, true, false], [true, false, false], [false, false, true]] and
        (.[3] | .exclude_host and .exclude_idle and .exclude_guest == false)'
}

@test "terms: fields in pieces, parameters, scale and unit, replacing an alias's, config3 and globs" {
    encodes split <<'EOF'
mosaic/ends=0xa5/          42,0xa000000000000005,0x0,0x0      5, 0xa << 60
mosaic/comb=11/            42,0x0,0x8a,0x0                    binary 1011 sets bits 1, 3 and 7
mosaic/flag,top/           42,0x100,0x8000000000000000,0x0
mosaic/traffic,port=0x3c/  42,0x20000,0x0,0x3000000c0         2 << 16; 0xc << 4, 3 << 32
mosaic/middle=4,HEAT/      42,0x40000,0xa,0x0                 4 << 16 in place of 0x21; 3 sets bits 1 and 3
mos*/event=heat/           42,0x210000,0xa,0x0
EOF
    gives split explain -e mosaic/heat,config3=7/ '.events[0] | .scale == 0.5 and .unit == "Joules" and .attrs[0].config3 == "0x7"'
    run -1 on split explain -e mosaic/traffic/
    contains "$output" 'needs a value for "port"'
    run -1 on split explain -e mosaic/comb=16/
    contains "$output" '"comb" takes at most 0xf'
}

@test "uncore and sampling are refused, and cost no other event" {
    gives server explain -e imc/cas_count_read/,cycles:pp,cycles '(.events | map(.status)) == ["unsupported", "unsupported", "ok"] and
        (.events[0].reason | test("is an uncore PMU")) and (.events[1].reason | test("sampling"))'
}

@test "Linux's layout and Intel's give the same encodings" {
    for tree in "$LINUX" "$PERFMON"; do
        on server tables import "$tree"
        encodes server <<'EOF'
loads.far               4,0x20d1,0x0,0x0              0xd1, 0x20 << 8
cpu/LOADS.FAR,cmask=1/  4,0x10020d1,0x0,0x0           and 1 << 24
issue.lulls             4,0xc8401ae,0x0,0x0           0xae, 1 << 8, 1 << 18, 1 << 23, 12 << 24
replies.remote          4,0x12a,0x1234500001,0x0      the first of the two codes
loads.slow              4,0x1cd,0x40,0x0
fetch.late              4,0x1c6,0x21,0x0
inst_retired.any        4,0xc0,0x0,0x0                the architectural code, not the row's
EOF
        gives server explain -e dram.loads '.events[0].reason | test("iMC is an uncore PMU")'
        on hybrid tables import "$tree"
        encodes hybrid <<'EOF'
loads.far               4,0x20d1,0x0,0x0+10,0x434,0x0,0x0
cpu_atom/loads.far/     10,0x434,0x0,0x0
vectors.wide            4,0x10c7,0x0,0x0
EOF
        run -1 on hybrid explain -e cpu_atom/vectors.wide/
        contains "$output" 'cpu_atom has no term or event "vectors.wide"'
    done
}

@test "AMD's tables have long codes, and Arm's inherit from the architecture's" {
    on zen4 tables import "$LINUX"
    encodes zen4 <<<'ops.uncached 4,0x20000048f,0x0,0x0    0x8f, 4 << 8, 2 << 32'
    on neoverse tables import "$LINUX"
    encodes neoverse <<'EOF'
walks_data     9,0x34,0x0,0x0
walks_code     9,0x35,0x0,0x0
walks_waiting  9,0x4005,0x0,0x0
EOF
    gives neoverse list walks_ 'map([.name, .description]) == [["walks_code", "Table walks for code, prefetches included"],
        ["walks_data", "Table walks for data"], ["walks_waiting", "Cycles spent waiting for a walk"]]'
    cp -r "$LINUX" "$LAB/orphaned"
    rm "$LAB/orphaned/arch/arm64/common.json"
    run -1 on neoverse tables import "$LAB/orphaned"
    contains "$output" "\"WALKS_DATA\" is in none of the architecture's files"
}

@test "an import says what it leaves out; another CPU's tables and damaged ones are not used" {
    run -1 on split tables import "$LINUX"
    contains "$output" "no tables for this CPU (GenuineIntel-6-3C-3)"
    run -0 on server tables import "$LINUX"
    contains "$output" "left out odd.register: it needs MSR 0x123"
    contains "$output" "8 events and 10 metrics"
    run -1 on hybrid explain -e loads.far
    contains "$output" "compiled for another CPU"
    truncate -s -1 "$LAB/tables/cpu.table"
    run -1 on server explain -e loads.far
    contains "$output" damaged
}

@test "tables compiled in format 1, as released, are still used" {
    mkdir "$LAB/tables"
    cp "$ROOT/tests/formats/1/tables/cpu.table" "$LAB/tables"
    encodes server <<'EOF'
loads.far       4,0x20d1,0x0,0x0
replies.remote  4,0x12a,0x1234500001,0x0
EOF
    gives server explain -M far_loads '(metric("far_loads") | .vendor and .status == "ok") and
        ([.events[].attrs[].config] | sort) == ["0x20d1", "0xc0"]'
    gives server explain -e lines.filled,dram.loads -M lull_length '(event("lines.filled") | .scale == 64 and .unit == "Bytes") and
        (event("dram.loads").reason | test("iMC")) and metric("lull_length").estimate'
    gives server list far_loads 'map([.tag, .description]) == [["Loads", "Far loads for each instruction"]]'
}

@test "a vendor's metric is planned, or refused for its own reason" {
    on server tables import "$LINUX"
    # The tables' ipc is missing here, because the built-in one hides it.
    plans server <<'EOF'
far_loads        ok           ^inst_retired.any loads.far$
bad_loads        ok           ^inst_retired.any loads.far loads.slow$
useful_slots     ok           ^slots topdown-retiring$
late_fetches     ok           ^cpu/fetch.late,cmask=2/$
lull_length      estimate     ^cycles issue.lulls$
dram_rate        unsupported  iMC is an uncore PMU
tsc_seconds      unsupported  the frequency of its TSC
smi_rate         unsupported  msr has no term or event "smi"
cycles_per_core  unsupported  does not tell its number of cores
EOF
    gives server explain -M Loads '[.metrics[].name] == ["bad_loads", "far_loads"]'
    on server tables import "$PERFMON"
    plans server <<'EOF'
far_loads        ok           ^inst_retired.any loads.far$
dram_rate        unsupported  iMC is an uncore PMU
EOF
    on zen4 tables import "$LINUX"
    # ops.done is code 0xc1, which the built-in topdown metrics already count as ex_ret_ops.
    plans zen4 <<'EOF'
useful_slots     ok           ^cycles ex_ret_ops$
uncached_ops     estimate     ^ex_ret_ops ops.uncached$
l3_rate          unsupported  L3PMC is an uncore PMU
EOF
    on neoverse tables import "$LINUX"
    plans neoverse <<'EOF'
walk_rate        ok           ^walks_code walks_data$
walk_cost        ok           ^cycles walks_waiting$
EOF
}

@test "the built-in profiles fit every machine's PMU at once, with no event twice" {
    for machine in server hybrid zen4 neoverse; do
        for profile in default cache branch memory software topdown; do
            gives $machine explain --profile $profile '(.metrics | length) > 1 and
                all(.events[], .metrics[]; .status == "ok" and .reason == null) and ([.events[].name] | length == (unique | length))'
        done
    done
    gives split explain '[.events[].group | values] == [0, 0, 0, 0, 0]'
}

@test "topdown takes each vendor's own events, and Intel's get slots into their group" {
    local grouped='[.events[] | select(.group == 0).attrs[].config] | sort'
    gives server explain -p topdown "$grouped"' == ["0x400", "0x8000", "0x8100", "0x8200", "0x8300"]'
    gives server explain -e topdown-be-bound "$grouped"' == ["0x400", "0x8300"]'
    # 0x0 is cycles. On AMD the others are 0x1a0 with the masks 1 and 0x1e, 0xaa with 7, and 0xc1.
    gives zen4 explain -p topdown "$grouped"' == ["0x0", "0x1000001a0", "0x100001ea0", "0x7aa", "0xc1"]'
    gives neoverse explain -p topdown "$grouped"' == ["0x0", "0x3a", "0x3b", "0x3d", "0x3e", "0x3f"]'
    gives split explain -p topdown 'metric("topdown_retiring").reason | test("needs Intel from Ice Lake")'
}

@test "hybrid: a generic event opens on each core PMU's own CPUs, and a vendor's metric on one" {
    # A generic event has its PMU's type, 4 or 10, from bit 32 on.
    gives hybrid explain -e instructions,LLC-loads,r3c,cpu_atom/cycles/ '[.events[].attrs | map([.type, .config, .cpus])] == [
        [[0, "0x400000001", "0-1"], [0, "0xa00000001", "2-3"]], [[3, "0x400000002", "0-1"], [3, "0xa00000002", "2-3"]],
        [[4, "0x3c", "0-1"], [10, "0x3c", "2-3"]], [[0, "0xa00000000", "2-3"]]]'
    on hybrid tables import "$LINUX"
    gives hybrid explain -M far_loads '[.metrics[] | [.pmu, .events]] == [
        ["cpu_core", ["cpu_core/LOADS.FAR/", "cpu_core/cycles/"]], ["cpu_atom", ["cpu_atom/LOADS.FAR/", "cpu_atom/instructions/"]]] and
        [.events[] | [.group, .attrs[].config]] == [[0, "0x20d1"], [0, "0x400000000"], [1, "0x434"], [1, "0xa00000001"]]'
}

@test "a group that cannot fit beside the watchdog is split, and its metric says so" {
    configure '"profiles": {"six": {"metrics": {"MetricName": "six", "MetricExpr": "r1 + r2 + r3 + r4 + r5 + r6"}}}'
    local together='.metrics[0].estimate == false and [.events[].group] == [0, 0, 0, 0, 0, 0]'
    gives zen4 explain -p six '.metrics[0].estimate and ([.events[].group] | unique) == [null]'
    gives server explain -p six "$together"
    gives zen4 explain -e '{r1,r2,r3,r4,r5,r6}:W,{r1,r2,r3,r4,r5,r6}' '.events[0].group == null and (.events[6].reason | test("never run"))'
    echo 0 >"$LAB/machines/zen4/proc/sys/kernel/nmi_watchdog"
    gives zen4 explain -p six "$together"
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
    gives server list topdown '(map(.kind) | unique) == ["events", "metrics", "profiles"] and all(.description != "")'
    on server tables import "$LINUX"
    # Not dram.loads, which no container can count.
    gives server list '*[._]loads' 'map(.name) == ["bad_loads", "far_loads"]'
    gives server list loads. 'map([.name, .description]) ==
        [["loads.far", "Loads that no cache could serve"], ["loads.slow", "Loads that took over 64 cycles"]]'
}
