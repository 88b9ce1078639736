#!/usr/bin/env bats
# shellcheck disable=SC2016 # jq has variables of its own
# Comparisons with data that is not part of the project: perf's own encodings, the vendors' tables, and states captured
# from engines. OCI_PERF_TEST_DATA names its directory.

# shellcheck source=tests/lab/checks.bash
. "$BATS_TEST_DIRNAME/../lab/checks.bash"
set -o pipefail

needs_data() {
    DATA=${OCI_PERF_TEST_DATA:-}
    [ -d "$DATA" ] || skip "OCI_PERF_TEST_DATA does not name the captured states, machine trees and vendor tables"
}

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
        run -0 on "$machine" tables import "$DATA/tables/$tree"
        contains "$output" " $total metrics"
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

@test "the captured states: CRI-O's late poststop after a restart, and podman's with runc and crun" {
    needs_data
    profile $CALLS
    replay() {
        jq --argjson pid "${PIDS[$2]}" --arg lab "$LAB" '.bundle |= $lab + . | if .pid > 0 then .pid = $pid else . end' \
            "$DATA/states/$1.json" >"$LAB/state"
        hook "${@:3}" <"$LAB/state"
    }
    create first getppid 10
    replay cri-o-1.35-runc-prestart first createRuntime
    release first
    eventually has_stored 1
    create second getppid 20
    replay cri-o-1.35-runc-prestart second createRuntime
    replay cri-o-1.35-runc-poststop first
    expect app '.run.outcome == "running" and .container.image == "localhost/bb:latest" and
        .container.pod == {namespace: "shop", name: "checkout-7d9c5b-x2x4q", uid: "5f0c1c6e-3f0b-4c55-9d0e-7a1b2c3d4e5f"}'
    release second
    eventually has_stored 2
    oci-perf export app | holds 'map([.run.outcome, .events[0].value]) == [["complete", 20], ["complete", 10]]'
    for runtime in runc crun; do
        create $runtime getppid 5
        replay podman-4.3-$runtime-prestart $runtime
        release $runtime
        await $runtime
    done
    replay podman-4.3-poststop runc
    expect 8168b2e8 '.run.outcome == "complete" and .events[0].value == 5'
    eventually expect 5a2e1b49 '.run.outcome == "complete" and .events[0].value == 5'
}

@test "on the same counts, each built-in metric gives what the vendor's table does" {
    needs_data
    # agrees MACHINE MAKER OURS=THEIRS[*FACTOR]... A name that a built-in metric hides is defined again, from the table.
    agrees() {
        local hidden names
        on "$1" tables import "$DATA/tables/linux"
        names=$(printf '%s\n' "${@:3}" | sed 's/\*.*//; s/=/,/' | paste -sd,)
        hidden=$(cat "$DATA"/tables/linux/arm64/arm/*/metrics.json | jq '[.[] | select(.MetricName // "" | test("^(ipc|branch_mpki|.tlb_mpki)$")) |
            {MetricName: "arm_\(.MetricName)", MetricExpr}]')
        [ "$2" = arm ] || hidden='[]'
        configure "\"profiles\": {\"default\": {\"metrics\": $(jq --arg names "$names" '. + [$names]' <<<"$hidden")}}"
        on "$1" explain --json | "$ROOT/tests/lab/agree.py" "${@:2}"
    }
    local share intel=() plain=()
    for share in retiring bad_speculation frontend_bound backend_bound; do
        intel+=("topdown_$share=tma_$share") plain+=("topdown_$share=$share")
    done
    agrees sapphirerapids intel "${intel[@]}" ipc=tma_info_thread_ipc dtlb_mpki=tma_info_memory_tlb_load_stlb_mpki \
        itlb_mpki=tma_info_memory_tlb_code_stlb_mpki
    agrees alderlake intel "${intel[@]}"
    agrees amdzen4 amd "${plain[@]}" branch_miss_rate=branch_misprediction_ratio
    agrees neoverse-v2 arm "${plain[@]}" ipc=arm_ipc branch_mpki=arm_branch_mpki dtlb_mpki=arm_dtlb_mpki itlb_mpki=arm_itlb_mpki \
        'branch_miss_rate=branch_misprediction_ratio*100' 'l1d_miss_rate=l1d_cache_miss_ratio*100' l1d_mpki=l1d_cache_mpki \
        'llc_miss_rate=ll_cache_read_miss_ratio*100' llc_mpki=ll_cache_read_mpki
}
