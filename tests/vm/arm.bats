#!/usr/bin/env bats
# The real hook on an emulated Arm PMU, whose counts are exact, under Debian's kernels.

# shellcheck source=tests/lab/checks.bash
. "$BATS_TEST_DIRNAME/../lab/checks.bash"
# shellcheck source=tests/lab/arm.bash
. "$BATS_TEST_DIRNAME/../lab/arm.bash"

LOOP=200000000

setup_file() {
    command -v qemu-system-aarch64 >/dev/null && command -v aarch64-linux-gnu-gcc >/dev/null || return 0
    local kernels
    kernels=$("$ROOT/tests/lab/images.sh" kernels)
    arm_build "$BATS_TEST_DIRNAME/arm-job.sh" "$BATS_FILE_TMPDIR"
    {
        arm_boot_exact cgroup=v2
        arm_boot_exact 'cgroup=v1 lsm=capability' # with no Landlock either, as old kernels have not
        arm_boot isolcpus=1
        arm_boot_exact kernel=5.10 -kernel "$kernels/5.10"
        arm_boot_exact kernel=6.12 -kernel "$kernels/6.12" -cpu neoverse-n1
        arm_boot_exact cpus=64 -M virt,gic-version=3 -smp 64
    } >"$BIN/arm.log"
}

setup() { needs qemu-system-aarch64 aarch64-linux-gnu-gcc; }

results() { sed -n "s/^RESULT $1 //p" "$BIN/arm.log"; }
# In both backends.
both() {
    for backend in cgroup shared; do
        results "$backend-$1" | holds ".run.backend == \"$backend\" and .run.outcome == \"complete\" and ($2)"
    done
}

@test "a loop of known length reads within 0.01%, on cgroup v2 and v1" {
    both loop ".events[0].status == \"counted\" and (.events[0].value | near($LOOP; 1e-4)) and (.metrics[0].value | near(1; 0.01))"
    results v1-loop | holds ".run.outcome == \"complete\" and .run.notes == [] and (.events[0].value | near($LOOP; 1e-4))"
}

@test "hardware events are split at the exec: exactly where the exec counters fit, and else as a marked estimate" {
    both split ".events[0].status == \"counted\" and (own(\"instructions:u\") | near($LOOP; 1e-3)) and (.events[0].setup | near($LOOP / 4; 1e-3))"
    results default-split | holds "event(\"instructions\") | .status == \"counted\" and .setup_status == \"scaled\" and
        (.value - .setup | near($LOOP; 0.05))"
    both ten-split "all(.events[]; .setup_status == \"scaled\" and (.value - .setup | near($LOOP * 4; 0.05)))"
    results more-work | holds '.cause == "more_work" and (.findings[0].message | test("more instructions"))'
}

@test "cgroup v1 alone has all totals but pressure" {
    # shellcheck disable=SC2016
    results v1-totals | holds 'event("task-clock").value as $clock | (resource("cpu_user").value + resource("cpu_system").value | near($clock; 0.1)) and
        resource("cpu_user").value > 2.5e8 and (resource("memory_peak").value | near(20480000; 0.05)) and resource("pids_peak").value == 5 and
        resource("oom_kills").value == 0 and .limits.cpus == 0.2 and .findings[0].cause == "cpu_limit" and
        (resource("cpu_pressure") | .value == null and (.reason | test("cgroup v2")))'
}

@test "the default profile counts without multiplexing, and doctor finds the counters" {
    results default | holds 'metric("ipc").status == "counted" and event("cycles").group == event("instructions").group'
    results doctor | holds '.findings[] | select(.check == "hardware") | .message | test("6 general counters")'
}

@test "hardware events beside software ones are not scaled for the kernel's own switching" {
    local alone
    alone=$(results alone-naps | jq '.events[0].value')
    [ "$alone" -gt 200000 ]
    both naps "all(.events[]; .status == \"counted\" and .running_ns == .enabled_ns) and event(\"cs\").value >= 200 and
        (event(\"instructions:u\").value | near($alone; 1e-3))"
    results default-naps | holds 'all(.events[] | select(.value); .status == "counted" and .value == .raw) and metric("ipc").status == "counted"'
    results beside-software | holds "event(\"instructions:u\") | .status == \"counted\" and .value == .raw and (.raw | near($alone; 1e-3))"
    results ten-beside-software | holds "all(.events[]; .status == \"scaled\" and (.value | near(4 * $LOOP; 0.01)))"
}

@test "a task that is moved while it runs on an isolated CPU is counted from then on, or the count says that it is not" {
    for backend in cgroup shared; do
        # shellcheck disable=SC2016
        results $backend-moved | holds --argjson at "$(results $backend-moved-times)" --arg backend $backend '.run.backend == $backend and
            (.events[0] | .status == "counted" and .value / 1e9 > $at[2] - $at[1] - 0.05 and .value / 1e9 < $at[3] - $at[0] + 0.2)'
    done
    results blind-moved | holds '.run.backend == "shared" and .events[0].status == "incomplete"'
}

@test "keepers stop at a quarter of fs.file-max, and doctor says so" {
    results crowd | holds 'map(select(.container.id | test("crowd"))) | group_by(.run.outcome) | map([.[0].run.outcome, length]) == [["running", 6], ["skipped", 8]] and
        all(.[1][]; .run.reason | test("fs.file-max"))'
    results files-open | holds '. < 600'
    results files-before | holds '.findings[] | select(.check == "open files") | .status == "warning"'
    results files-after | holds '.findings[] | select(.check == "open files") | .status == "problem"'
}

@test "a clock that leaps ahead removes no report, and after a step back show finds the later run" {
    results stored-ahead | holds '. == 3'
    results kept-at-last | holds 'map(.container.id) == ["week-later", "stays-ahead", "ahead"]'
    for moment in stepped-back stepped-forward-again; do
        results $moment | holds '.events[0].value >= 5000'
    done
}

@test "the task backend follows an exec, and says when the kernel has stopped it" {
    results task-plain | holds ".run.backend == \"task\" and (.events[0] | .status == \"counted\" and (.value | near($LOOP; 2e-4)))"
    results task-set-uid | holds '.events[0] | .status == "incomplete" and (.reason | test("set-uid"))'
}

@test "ten events multiplex, are marked scaled, and land within 1%" {
    both ten "(.events | length == 10) and all(.events[]; .status == \"scaled\" and .raw < .value and (.value | near(4 * $LOOP; 0.01)))"
}

@test "a starved event is null; a member that its group has no room for costs only itself" {
    both starved "(.events[0].value | near($LOOP; 1e-4)) and all(.events[1:7][]; .status == \"starved\" and .value == null)"
    results crowded | holds '[.events[].status] == [range(6) | "counted"] + ["unsupported"]'
}

@test "with a CPU offline at the start, or one that goes, the counts are right" {
    both offline ".events[0] | .status == \"counted\" and (.value | near($LOOP; 1e-4))"
    both gone ".events[0] | .status == \"counted\" and (.value | near(2 * $LOOP; 0.005))"
}

@test "with a CPU that comes, or goes and returns, they are right or marked incomplete, and right for the next container" {
    for scenario in came returned; do
        both $scenario ".events[0] | .status == \"incomplete\" or (.value | near(2 * $LOOP; 0.005))"
        both after-it-$scenario ".events[0] | .status == \"counted\" and (.value | near(2 * $LOOP; 0.005))"
    done
}

@test "on cgroup v2, random trees have the totals, limits and causes of the kernel's files" {
    local tree
    for kernel in 6.1 6.12; do
        [ "$(results $kernel-tree | wc -l)" = 6 ]
        while read -r tree; do is_right_for_tree <<<"$tree"; done < <(results $kernel-tree)
    done
}

# A function may gain or lose one sample, which is five million instructions.
@test "stacks on arm64 give each function its instructions, and sleeps need Linux 5.15" {
    for kernel in 5.10 6.12; do
        results $kernel-stacks | holds "(function(\"parse\").total_count | near($LOOP * 1.5; 0.03)) and
            (function(\"render\") | (.total_count | near($LOOP / 2; 0.06)) and (.total_ns | near($LOOP / 2; 0.05))) and
            (function(\"main\").total_count | near($LOOP * 2; 0.03))"
    done
    results 6.12-stacks | holds 'slept(.kind == "timer" and .function == "back_off") | near(200e6; 0.05)'
    results 5.10-stacks | holds '.sleeps == null and (table("sleeps").reason | test("Linux 5.15"))'
}

@test "a kill of a whole cgroup counts each of its two processes once" {
    for name in 6.{1,12}-{cgroup,shared}-group; do
        results "$name" | holds 'resource("oom_kills").value == 2'
    done
}

@test "where no hierarchy has the perf_event controller, the hook follows tasks, as doctor says" {
    results without-controller | holds ".run.backend == \"task\" and (.events[0].value | near($LOOP; 2e-4))"
    results doctor-without-controller | holds 'any(.findings[]; .message | test("task backend"))'
}

@test "live values never go backwards" {
    for backend in cgroup shared; do
        results $backend-live | holds -s '(map(select(.run.outcome == "running" and .events[0].status == "scaled")) | length > 5) and
            (map([.events[].value]) | transpose | all(map(values) | . == sort))'
    done
}

@test "on cgroup v1 the shared backend says why it cannot" {
    results v1-shared | holds 'test("cgroup v2")'
}

@test "selftest finds right what this PMU counts, under each kernel, and says what it does not" {
    # shellcheck disable=SC2016
    local verdicts='def verdicts($name): [.results[] | select(.name == $name).verdict] | unique;'
    for kernel in 5.10 6.1 6.12; do
        results $kernel-selftest | holds "$verdicts . as \$all | .duration_ns < 1e10 and all(.results[]; .verdict != \"wrong\") and
            all(\"instructions\", \"cycles\", \"ipc\", \"ghz\", \"page-faults\", \"context-switches\"; . as \$name | \$all | verdicts(\$name) == [\"right\"])"
    done
    results 6.1-selftest | holds "$verdicts verdicts(\"branch_mpki\") == [\"not available\"] and all(.backends[]; .works)"
    results 6.12-selftest | holds "$verdicts all(.backends[]; .works) and
        [verdicts(\"branches\", \"branch_mpki\", \"stalled-cycles-frontend\", \"topdown_backend_bound\")[]] == [range(4) | \"reads zero\"]"
    results 5.10-selftest | holds '[.backends[] | select(.works).name] == ["cgroup", "task"]'
}

@test "on Linux 5.10 the hook counts, and the verifier's refusal of the shared backend is called that" {
    results 5.10-release | holds 'startswith("5.10.")'
    results 5.10-cgroup | holds ".run.outcome == \"complete\" and all(.events[]; .status == \"counted\") and
        (own(\"instructions:u\") | near($LOOP; 1e-3)) and (own(\"page-faults\") | near(1020; 0.02))"
    results 5.10-task | holds ".run.backend == \"task\" and (.events[0] | .status == \"counted\" and (.value | near($LOOP; 2e-4)))"
    results 5.10-shared | holds 'test("verifier refuses.*5.11") and (test("root") | not)'
}

@test "on Linux 6.12 every BPF program loads and counts" {
    results 6.12-release | holds 'startswith("6.12.")'
    [ -z "$(results 6.12-load)" ]
    for backend in cgroup shared; do
        results 6.12-$backend | holds ".run.backend == \"$backend\" and .run.outcome == \"complete\" and
            (own(\"instructions:u\") | near($LOOP; 1e-3)) and (own(\"page-faults\") | near(1020; 0.02))"
    done
    results 6.12-shared | holds "(.commands | map(.cpu_ns) | add | near(1.25 * $LOOP; 0.1)) and .run.exit.code == 0 and
        (resource(\"cpu_user\") | .status == \"counted\" and (.value | near(1.25 * $LOOP; 0.1)))"
}

@test "on Linux 6.12 software events are marked incomplete after a CPU has been offline, and right for the next container" {
    results 6.12-returned | holds '.run.backend == "shared" and (.events[0] | .status == "incomplete" and .value >= 1000)'
    results 6.12-after-it-returned | holds '.run.backend == "shared" and all(.events[]; .status == "counted") and
        (.events[0].value | near(2020; 0.02)) and .events[1].value == 20'
}

@test "an event that opens and counts nothing is not counted, and doctor names it" {
    both zero 'event("instructions").status == "counted" and (event("instructions:h") | .status == "counted" and .value == 0) and
        all(event("stall_frontend", "branches:u"), .metrics[]; .status == "unsupported" and .value == null and (.reason | test("hypervisor"))) and
        (event("r1000") | .status == "incomplete" and .value == 0)'
    results doctor-zero | holds '.findings[] | select(.check == "hardware") | .status == "warning" and (.message | test("nothing: branches, br_mis_pred_retired$"))'
}

@test "doctor's probe gives the same answer whatever is loaded" {
    for load in full pinned; do
        results doctor-beside-$load | holds '.findings[] | select(.check == "hardware") | .status == "ok" and (.message | test("6 general counters"))'
    done
}

@test "starved and scaled name the shared backend" {
    results task-beside-shared | holds '.events[0] | .status == "starved" and (.reason | test("the shared backend holds"))'
    results cgroup-beside-shared | holds '.run.backend == "cgroup" and (.events[0] | .status == "scaled" and (.reason | test("the shared backend holds")))'
    results cgroup-ten | holds '.events[0].reason | test("shared backend") | not'
}

@test "under shared, pinned events count after stop and start, and again once a full PMU has room" {
    local all_count='.run.backend == "shared" and (.events | length == 6) and all(.events[]; .status == "counted" and (.value | near(TRUTH; 1e-3)))'
    results pinned-again | holds "${all_count/TRUTH/$LOOP}"
    results no-room | holds 'test("i0 is pinned, and other pinned events hold")'
    results pinned-without-room | holds 'all(.events[]; .status == "starved")'
    results pinned-revived | holds "${all_count/TRUTH/2 * $LOOP}"
}

@test "an event that one kind of core lacks is counted once, on the others, and says so" {
    local partial=".events[0] | .status == \"incomplete\" and (.reason | test(\"CPUs of armv8_small is missing\")) and (.value | near($LOOP; 1e-3))"
    both hybrid "($partial) and (.events[2] | .status == \"counted\" and (.value | near($LOOP; 1e-3)))"
    results task-hybrid | holds "$partial"
}

@test "on 64 CPUs, some of them offline, both backends count all that ran on the others" {
    results online | holds '. == "0,3-31,40-62"'
    both many "all(.events[]; .status == \"counted\") and (own(\"page-faults\") | near(4000; 0.02)) and own(\"cpu-migrations\") == 4"
    # QEMU adds the resting CPUs' interrupts to every count of instructions. So the true number is that of the workload's own
    # counter, which follows its task and knows nothing of cgroups or of which CPUs there are.
    for backend in cgroup shared; do
        # shellcheck disable=SC2016
        results $backend-many | holds --argjson loop $LOOP --argjson account "$(results $backend-many-account)" \
            '$account.instructions >= $loop and (own("instructions:u") | near($account.instructions; 1e-3))'
    done
}

@test "an isolated CPU on which no counted container has run takes no interrupt from a start, a sweep or a reading" {
    results undisturbed | holds '.run.backend == "shared" and .attribution.status == "counted"'
    results undisturbed-calls | holds '.before == .after and .after < .on_load'
}

@test "a load that replaces one with the same events takes no counter of its own" {
    for name in lender borrower; do
        results $name | holds ".run.backend == \"shared\" and all(.events[]; .status == \"counted\" and (.value | near($LOOP; 1e-3)))"
    done
}

@test "the shared backend gives a run its timeline on Linux 6.1 and 6.12" {
    # Poststop alone would make one reading.
    for name in shared-split 6.12-shared; do
        results $name | holds '.timeline | .readings > 1 and (.rates[0][1] | near(1e9; 0.05))'
    done
}

@test "on Linux 6.1 and 6.12 a spell is one incident with its remedy, whatever the wall clock does" {
    for name in {6.1,6.12}-{cgroup,shared}-spell; do
        # shellcheck disable=SC2016
        results "$name" | holds 'def seconds: .[:19] + "Z" | fromdate; .clock as $ended |
            .incidents | length == 1 and (.[0] | .cause == "cpu_limit" and (.time_ns | near(12e9; 0.1)) and
                ($ended - (.started | seconds) - 20 | fabs) <= 5 and ($ended - (.ended | seconds) - 8 | fabs) <= 5)'
        results "$name" | holds '.findings[0].remedy.cpus | . >= 1 and . <= 1.5'
    done
    # Debian turns the multi-generational LRU on in 6.12, and off in 6.1.
    results 6.12-cgroup-spell | holds '.demand.hides_reuse'
    results 6.1-cgroup-spell | holds '.demand.hides_reuse | not'
}
