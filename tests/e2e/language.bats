#!/usr/bin/env bats
# shellcheck disable=SC2016 # jq has variables of its own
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

@test "uncore events and terms for sampling are refused, and cost no other event" {
    gives server explain -e imc/cas_count_read/,cycles/call-graph=fp/,cycles '(.events | map(.status)) == ["unsupported", "unsupported", "ok"] and
        (.events[0].reason | test("is an uncore PMU")) and (.events[1].reason | test("no meaning"))'
}

@test "precise modifiers, default_core and percore count as the plain event does" {
    encodes server <<'EOF'
cycles:pp                       0,0x0,0x0,0x0
cycles:PSX                      0,0x0,0x0,0x0
default_core/event=0x3c/        4,0x3c,0x0,0x0
cpu/event=0x3c,percore=1/       4,0x3c,0x0,0x0
EOF
    encodes hybrid <<<'default_core/event=0x3c/ 4,0x3c,0x0,0x0+10,0x3c,0x0,0x0'
    gives server explain -e cycles:pp -M ipc '[.events[].name] == ["cycles:pp", "instructions"]'
    profile page-faults:pp,page-faults/percore/,page-faults
    count app faults 500
    expect app '[.events[].value] | unique | length == 1 and .[0] >= 500'
    oci-perf stat -A -a -e cs/percore/,cs --format json -- true | holds '.[0].events | (.[0].reason | test("-A shows each CPU")) and .[1].status == "counted"'
}

@test "a guest's work is left out as perf 6.12 leaves it out" {
    gives server explain -e 'cycles,cycles:u,cycles:uk,cycles:pp,cycles:H,cycles:k,cycles:h,cycles:I,cycles:GH' \
        '[.events[].attrs[0].exclude_guest] == [true, true, true, true, true, false, false, false, false]'
}

@test "cpu= opens an event on those CPUs, in a list and in a formula" {
    gives hybrid explain -e 'msr/tsc,cpu=cpu_core/,cycles/cpu=1-2/,cycles/cpu=0,cpu=1/,cpu_atom/cycles,cpu=0/' \
        '[.events[] | [.attrs[].cpus]] == [["0-1"], ["1", "2"], ["0-1"], []] and (.events[3].reason | test("no online CPU among 0"))'
    gives hybrid explain -M 'both=msr@tsc\,cpu=cpu_core@ / msr@tsc\,cpu\=cpu_atom@' '[.events[].attrs[].cpus] == ["0-1", "2-3"]'
    run -1 on server explain -e msr/tsc,cpu=cpu_core/
    contains "$output" 'takes a CPU, a range such as 0-3, or a PMU'
}

@test "an event with cpu= counts only there, under each backend that can" {
    [ "$(nproc)" -gt 1 ] || skip "needs two CPUs"
    profile page-faults/cpu=1/,task-clock/cpu=1/,page-faults/cpu=0/
    on_two_cpus() {
        count "$BACKEND" pin 0 faults 3000 spin 100 pin 1 faults 1000
        expect "$BACKEND" 'all(.events[]; .status == "counted") and (.events[0].value | near(1000; 0.03)) and .events[1].value < 5e7 and
            (.events[2].value | near(3000; 0.02))'
    }
    under_each_backend on_two_cpus
    profile page-faults/cpu=1/,cs '"backend": "task"'
    count task
    expect task '.events[0] | .value == null and (.reason | test("cannot take cpu="))'
}

@test "EVENT:R in a formula is the table's mean latency" {
    on server tables import "$LINUX"
    gives server explain -M 'slow=loads.far * LOADS.FAR:R + cpu@loads.far@R' -M 'unknown=loads.slow:R' \
        '[.events[].name] == ["loads.far"] and metric("slow").program == "e0 57.5 * 57.5 +" and
        (metric("unknown") | .status == "unsupported" and (.reason | test("no RetirementLatencyMean")))'
}

@test "two events with one name= are both exported and summed, and the clash is named" {
    profile "page-faults/name=x/,$CALLS/name=x/"
    count one getppid 70 faults 1000
    count two getppid 30
    expect one '(.run.notes | any(test("two different events have the name \"x\""))) and (event("x").value | near(1000; 0.03))'
    oci-perf export --format prometheus | grep -F "event=\"$CALLS/name=x/\"" | grep -q ' 70$'
    oci-perf ls --by image --json | holds ".[0] | event(\"$CALLS/name=x/\").value == 100"
    contains "$(oci-perf explain)" 'two different events have the name "x"'
}

@test "a metric takes the event that keeps the name, and says when name= has put another in its place" {
    gives server explain -e 'cpu/event=0xc5,name=cycles/,cycles' -M ipc 'metric("ipc").events == ["instructions", "cycles"]'
    gives server explain -e 'cpu/event=0xc5,name=instructions/' -M ipc 'event("instructions").note | test("built-in metrics take cpu/event=0xc5")'
}

@test "Atom cores have no L1 misses, in a hybrid or alone" {
    machine_atom() { x86 GenuineIntel 6 0xaf 3 && x86_core cpu type=4; }
    gives atom explain -p cache 'metric("l1d_mpki").reason | test("Atom")'
}

@test "a software event ignores :G and says so" {
    profile page-faults:G,page-faults:GH
    count app faults 100
    expect app '[.run.notes[] | select(test("heed :G"))] | length == 1 and (.[0] | startswith("page-faults:G "))'
}

@test "a clock ignores :u and says so, and a ratio of it to user-only counts is marked" {
    configure '"profiles": {"default": {"events": "task-clock:u", "metrics": [{"MetricName": "busy", "MetricExpr": "task\\-clock:u / duration_time"},
        {"MetricName": "mixed", "MetricExpr": "page\\-faults:u / task\\-clock:u"}]}}'
    count app faults 100
    expect app '(.run.notes | any(test("task-clock:u has both user and kernel time"))) and metric("busy").status == "counted" and
        (metric("mixed") | .status == "incomplete" and (.reason | test("its clock has both")))'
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
    # Likewise the built-in TLB metrics have the codes of walks_data and walks_code.
    plans neoverse <<'EOF'
walk_rate        ok           ^dtlb_walk itlb_walk$
walk_cost        ok           ^cycles walks_waiting$
EOF
}

@test "the built-in profiles fit every machine's PMU at once, with no event twice" {
    for machine in server hybrid zen4 neoverse; do
        for profile in default cache branch memory software topdown; do
            # Arm's formulas need all of its counters, and so do not fit beside the watchdog.
            [ $machine/$profile != neoverse/topdown ] || echo 0 >"$LAB/machines/neoverse/proc/sys/kernel/nmi_watchdog"
            gives $machine explain --profile $profile '(.metrics | length) > 1 and ([.events[].name] | length == (unique | length)) and
                all(.events[], .metrics[]; (.status == "ok" and .reason == null) or (.reason | test("^AMD counts its last level")))'
        done
    done
    gives split explain '[.events[].group | values] == [0, 0, 0, 0, 0]'
}

@test "the last level of cache is that, or refused; generic events say what they count here" {
    local configs='. as $plan | [metric("llc_miss_rate").events[] as $name | $plan | event($name).attrs[0].config]'
    gives server explain -p cache "$configs"' == ["0x3", "0x2"] and (event("cache-misses").meaning | test("last level"))'
    gives neoverse explain -p cache "$configs"' == ["0x37", "0x36"] and (event("cache-misses").meaning | test("L1"))'
    gives zen4 explain -p cache '(metric("llc_mpki").reason | test("uncore")) and (event("cache-misses").meaning | test("L2"))'
    gives neoverse_guest explain -p cache 'metric("llc_mpki").reason | test("ll_cache_miss_rd")'
    gives zen4 list cache-misses '.[0].description | test("L2")'
    contains "$(on zen4 explain -e cache-misses)" "Misses of the L2 cache"
    # On Arm two of the profile's names are of events that it has already, so they take no fds: 4 CPUs for each of 6.
    gives neoverse explain -p cache '.fds_per_container == 24 and (event("L1-dcache-loads").note | test("same event as cache-references")) and
        ([.metrics[].name] | contains(["cache_miss_rate", "cache_mpki", "l1d_miss_rate", "l1d_mpki"]))'
    gives hybrid explain -p cache '[.metrics[] | select(.name == "l1d_mpki").pmu] == ["cpu_core"]'
}

# agrees MACHINE MAKER: each line of input has a built-in metric, the PMU or "-", and its maker's formula, in which EVENT(HEX)
# is a raw event.
agrees() {
    local name pmu formula definitions=() pairs=()
    while read -r name pmu formula; do
        definitions+=("$(jq -n --arg name "$name" --arg pmu "${pmu#-}" --arg formula "$formula" \
            '$name, {MetricName: "their_\($name)", Unit: $pmu, MetricExpr: ($formula | gsub("EVENT\\((?<code>\\w+)\\)"; "r\(.code)"))}')")
        pairs+=("$name=their_$name")
    done
    configure "\"profiles\": {\"default\": {\"metrics\": $(jq -s . <<<"${definitions[*]}")}}"
    on "$1" explain --json | "$ROOT/tests/lab/agree.py" "$2" "${pairs[@]}"
}

@test "on the same counts, each built-in metric gives what Arm's own formula does" {
    agrees neoverse arm <<'EOF'
branch_mpki              -  1000 * EVENT(22) / EVENT(8)
branch_miss_rate         -  100 * EVENT(22) / EVENT(21)
dtlb_mpki                -  1000 * EVENT(34) / EVENT(8)
itlb_mpki                -  1000 * EVENT(35) / EVENT(8)
l1d_mpki                 -  1000 * EVENT(3) / EVENT(8)
llc_mpki                 -  1000 * EVENT(37) / EVENT(8)
topdown_retiring         -  100 * EVENT(3a) / EVENT(3b) * (1 - EVENT(3f) / 8 / EVENT(11))
topdown_bad_speculation  -  100 * (1 - EVENT(3a) / EVENT(3b)) * (1 - EVENT(3f) / 8 / EVENT(11)) + 400 * EVENT(10) / EVENT(11)
topdown_frontend_bound   -  100 * (EVENT(3e) / 8 - EVENT(10)) / EVENT(11)
topdown_backend_bound    -  100 * (EVENT(3d) / 8 - 3 * EVENT(10)) / EVENT(11)
EOF
    agrees neoverse_v1 arm <<'EOF'
topdown_frontend_bound   -  100 * (EVENT(3e) / 8 - 4 * EVENT(10)) / EVENT(11)
topdown_backend_bound    -  100 * EVENT(3d) / 8 / EVENT(11)
EOF
    agrees neoverse_n2_r0p0 arm <<'EOF'
topdown_retiring         -  100 * EVENT(3a) / EVENT(3b) * (1.2 - EVENT(3f) / 5 / EVENT(11))
topdown_frontend_bound   -  100 * (EVENT(3e) / 5 - EVENT(10)) / EVENT(11) - 20
EOF
    agrees neoverse_v3 arm <<<'topdown_frontend_bound - 100 * (EVENT(3e) / 10 - EVENT(8162)) / EVENT(11)'
    run ! agrees neoverse arm <<<'topdown_backend_bound - 100 * EVENT(3d) / 8 / EVENT(11)'
    configure
    encodes neoverse <<<'branches 9,0x21,0x0,0x0    whatever the kernel would take'
    gives cortex_a72 explain -M dtlb_mpki 'metric("dtlb_mpki").reason | test("dtlb_walk")'
}

@test "and what Intel's and AMD's do" {
    local all='(EVENT(8000) + EVENT(8100) + EVENT(8200) + EVENT(8300))'
    agrees server intel <<EOF
topdown_retiring         -  100 * EVENT(8000) / $all
topdown_bad_speculation  -  100 * (EVENT(8100) / $all + EVENT(10ad) / EVENT(400))
topdown_frontend_bound   -  100 * (EVENT(8200) / $all - EVENT(10ad) / EVENT(400))
topdown_backend_bound    -  100 * EVENT(8300) / $all
EOF
    agrees icelake intel <<EOF
topdown_bad_speculation  -  100 * max(EVENT(8100) / $all + (EVENT(100d) - 5 * EVENT(104010d)) / EVENT(400), 0)
topdown_backend_bound    -  100 * (EVENT(8300) / $all + 5 * EVENT(104010d) / EVENT(400))
EOF
    agrees hybrid intel <<EOF
topdown_frontend_bound   cpu_core  100 * (EVENT(8200) / $all - EVENT(10ad) / EVENT(400))
topdown_bad_speculation  cpu_atom  100 - 20 * (EVENT(c2) + EVENT(71) + EVENT(74)) / EVENT(3c)
EOF
    agrees meteorlake intel <<<'topdown_retiring cpu_atom 100 * EVENT(72) / 6 / EVENT(3c)'
    agrees lunarlake intel <<EOF
topdown_frontend_bound   cpu_core  100 * EVENT(8200) / $all
topdown_backend_bound    cpu_atom  100 * EVENT(2a4) / 8 / EVENT(3c)
EOF
    agrees zen4_model_90 amd <<<'topdown_bad_speculation - 100 * (EVENT(7aa) - EVENT(c1)) / 6 / EVENT(76)'
    agrees zen6 amd <<<'topdown_backend_bound - 100 * EVENT(100001ea0) / 8 / EVENT(76)'
}

@test "where there is no top-down the refusal speaks of this CPU, and an Arm guest keeps its two shares" {
    gives cascadelake explain -p topdown 'all(.metrics[1:][].reason; test("GenuineIntel-6-55-7.*Ice Lake") and (test("AMD|de_|ex_") | not))'
    gives zen3 explain -p topdown 'all(.metrics[1:][].reason; test("Zen 4.*AuthenticAMD-25-21"))'
    local shares='[.metrics[1:][].events] == [[], [], ["stall_frontend", "cycles"], ["stall_backend", "cycles"]] and (.metrics[1].reason | test("KVM"))'
    gives neoverse_guest explain -p topdown "$shares"
    cp -r "$LINUX" "$LAB/tables-with-slots"
    echo '[{"EventName": "STALL_SLOT", "EventCode": "0x3f"}]' >"$LAB/tables-with-slots/arch/arm64/arm/neoverse/stall.json"
    on neoverse_guest tables import "$LAB/tables-with-slots"
    gives neoverse_guest explain -p topdown "$shares"
}

@test "Intel's topdown-* events get slots as their leader, with their own modifiers" {
    local groups='[.events | group_by(.group)[] | map([.name, .attrs[0].exclude_kernel]) | sort]'
    gives server explain -e topdown-be-bound "$groups"' == [[["slots", false], ["topdown-be-bound", false]]]'
    gives server explain -e topdown-retiring:u,topdown-be-bound,topdown-fe-bound:u "$groups"' ==
        [[["slots:u", true], ["topdown-fe-bound:u", true], ["topdown-retiring:u", true]], [["slots", false], ["topdown-be-bound", false]]]'
    gives server explain -e '{slots,topdown-retiring:u}' '.events[1] | .status == "unsupported" and (.reason | test("leader"))'
    # Atom's events of those names are ordinary ones.
    gives hybrid explain -e topdown-retiring '[.events[] | [.name, [.attrs[].config]]] == [["topdown-retiring", ["0x8000", "0xc2"]], ["slots", ["0x400"]]]'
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
