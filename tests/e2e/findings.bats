#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2030,SC2031 # jq has variables of its own, and each test its own PIDS
# One image, made slower in each way at two strengths: the report and the comparison must name the cause.

# shellcheck source=tests/lab/checks.bash
. "$BATS_TEST_DIRNAME/../lab/checks.bash"

JOB=(spin 250)
# A job that waits for the disk wakes thousands of times, and on a busy machine would wait for a neighbour's turn to end each time.
PROMPTLY=(slice 100)

begin() {
    [ -e "$CGROUPS/cpu.pressure" ] || skip "needs pressure figures"
    needs_podman
    job base -- "${JOB[@]}"
}

# job NAME OPTION... -- STEP...
job() {
    local name=$1 options=()
    while shift && [ "$1" != -- ]; do options+=("$1"); done
    podman_run --rm --name "$name" --cpuset-cpus 0 "${options[@]}" "$IMAGE" /workload "${@:2}" 2>/dev/null || true
}

# names NAME CAUSE: that is the main cause against the base.
names() { oci-perf diff --json base "$1" | holds ".cause == \"$2\" and .findings[0].cause == .cause"; }
# finds NAME CAUSE WORDS: the run's own report has it first, too.
finds() {
    expect "$1" ".findings[0] | .cause == \"$2\" and (.message | contains(\"$3\"))"
    contains "$(oci-perf show "$1" | sed -n 2p)" "$3"
    names "$1" "$2"
}

# bats test_tags=timed
@test "a job against itself has no cause, and a healthy run no finding" {
    begin
    for again in 1 2 3; do
        job again$again -- "${JOB[@]}"
        expect again$again '.findings == []'
        oci-perf diff --json base again$again | holds '.cause == null and .findings == []'
    done
}

# bats test_tags=slow,timed
@test "more work, and a sleep" {
    begin
    for more in 120 750; do
        job work$more -- "${JOB[@]}" spin $more
        names work$more more_work
        job sleep$more -- "${JOB[@]}" sleep $more
        names sleep$more idle
        expect sleep$more '.findings == []'
    done
    oci-perf diff --json work750 base | holds '.cause == null'
}

# bats test_tags=slow,timed
@test "a CPU limit, and a parent's" {
    begin
    for percent in 55 20; do
        job own$percent --cpus 0.$percent -- "${JOB[@]}"
        finds own$percent cpu_limit "Held back by its CPU limit of 0.${percent%0} for "
        limit_cpu $percent
        job parent$percent -- "${JOB[@]}"
        limit_cpu 0
        finds parent$percent cpu_limit "its parent's CPU limit of 0.${percent%0} "
    done
    expect own20 '.findings | length == 1 and (.[0].time_ns | near(1e9; 0.3))'
}

# bats test_tags=slow,timed
@test "a neighbour" {
    begin
    for hogs in 1 2; do
        podman_run -d --name hog$hogs --cpuset-cpus 0 "$IMAGE" /workload spin 100000
        job beside$hogs -- "${JOB[@]}"
        finds beside$hogs cpu_contention "Kept off the CPU"
    done
}

# moving OPTION...: the base's work, on one CPU after the other.
moving() {
    rm -f "$ACCOUNT"
    job moving --cpuset-cpus 0,1 -v "$LAB:$LAB" "$@" -- mark pin 0 spin 62 pin 1 spin 62 pin 0 spin 63 pin 1 spin 63 account "$ACCOUNT"
}

moving_job_keeps_its_stalls() {
    moving --cpus 0.25
    expect moving '.findings | map(.cause) == ["cpu_limit"] and (.[0].time_ns | near(7.5e8; 0.25))'
    for cpu in 0 1; do podman run "${RUN_OPTIONS[@]}" -d --name hog$cpu --cpuset-cpus $cpu "$IMAGE" /workload spin 100000; done
    moving
    podman rm --force --time 0 hog0 hog1
    report moving | holds --argjson waited "$(accounted waited_ns)" '$waited > 1.5e8 and
        (.findings | map(.cause) == ["cpu_contention"] and (.[0].time_ns | near($waited; 0.25)))'
}

# bats test_tags=slow,timed
@test "a job that moves from CPU to CPU keeps its stalls, although pressure is a mean over them" {
    [ "$(nproc)" -ge 2 ] || skip "needs two CPUs"
    begin
    under_each_backend moving_job_keeps_its_stalls
}

# bats test_tags=slow,timed
@test "threads: fewer CPUs are a limit, serial work is work, and a limit on bursts is no neighbour" {
    [ "$(nproc)" -ge 2 ] || skip "needs two CPUs"
    begin
    job base --cpuset-cpus 0,1 -- workers 4 spin 200
    job narrow -- workers 4 spin 200
    names narrow cpu_limit
    job serial --cpuset-cpus 0,1 -- spin 500 workers 4 spin 200
    names serial more_work
    job bursts --cpuset-cpus 0,1 --cpus 1 -- sleep 500 workers 2 spin 400 sleep 500
    expect bursts '.findings | map(.cause) == ["cpu_limit"]'
}

blames_the_right_limit() {
    limit_cpu 60
    podman run "${RUN_OPTIONS[@]}" -d --name sibling "$IMAGE" /workload workers 4 spin 100000
    job squeezed --cpus 0.55 -- "${JOB[@]}"
    podman rm --force --time 0 sibling
    limit_cpu 0
    expect squeezed '.limits.cpus == 0.55 and (.findings[0].message | test("its parent.s CPU limit of 0.6 "))'

    podman_run -d --name raised --cpus 0.2 "$IMAGE" /workload spin 100 say spun pause
    eventually has_logged raised spun
    limit_cpu 150 "libpod-$(podman inspect -f '{{.Id}}' raised)"
    podman kill --signal USR1 raised
    podman wait raised
    podman rm raised
    expect raised '.limits.cpus == 1.5 and .limits.have_changed and (.findings[0].message | startswith("Held back by a CPU limit for"))'
}

# bats test_tags=slow,timed
@test "the limit that is named is the one that held the container back" {
    begin
    [ -e "$CGROUPS/cpu.stat.local" ] || skip "needs Linux 6.6"
    under_each_backend blames_the_right_limit
}

# bats test_tags=timed
@test "what the runtime's set-up waited is not the program's" {
    begin
    job brief --cpus 0.05 -- spin 0
    expect brief '(resource("cpu_throttled").value > 1e8) and all(.findings[]; .time_ns < 1.1e8)'
    podman_run -d --name hog --cpuset-cpus 0 "$IMAGE" /workload spin 100000
    job asleep -- sleep 200
    expect asleep '.findings == []'
}

# How many syncs take so many milliseconds on this disk.
syncs_for() {
    local began
    began=$(date +%s%N)
    (cd "$LAB" && "$WORKLOAD" "${PROMPTLY[@]}" sync 200)
    echo $(($1 * 200 * 1000000 / ($(date +%s%N) - began)))
}

# bats test_tags=slow,timed
@test "fsync" {
    [ "$(stat -f -c %T "$LAB")" != tmpfs ] || skip "needs /tmp on a disk"
    JOB=("${PROMPTLY[@]}" "${JOB[@]}")
    begin
    for ms in 400 1500; do
        job sync$ms -- "${JOB[@]}" sync "$(syncs_for $ms)"
        finds sync$ms io "Waited for the disk"
    done
    job both -- "${JOB[@]}" sync "$(syncs_for 400)" sleep 500
    oci-perf diff --json base both | holds '.findings | map({(.cause): .time_ns}) | add | .io > 1e8 and .idle > 4.5e8'
}

# bats test_tags=timed
@test "reclaim under a memory limit" {
    [ "$(stat -f -c %T "$LAB")" != tmpfs ] || skip "needs /tmp on a disk"
    # Writing the file takes what the disk and a VM's cold pages make of it, so reading has to outweigh that by far.
    JOB=("${PROMPTLY[@]}" passes 60 reread 32)
    begin
    for limit in 28 12; do
        job limit$limit --memory ${limit}m --memory-swap ${limit}m -- "${JOB[@]}"
        finds limit$limit memory_limit "its memory limit of $limit MiB"
    done
}

@test "an OOM kill, and a crash" {
    JOB=(faults 25000)
    begin
    for limit in 90 20; do
        job oom$limit --memory ${limit}m --memory-swap ${limit}m -- "${JOB[@]}"
        finds oom$limit oom_kill "Ran out of memory at its memory limit of $limit MiB"
    done
    job early -- crash 11
    finds early failed "See its logs"
    job late -- "${JOB[@]}" exit 1
    finds late failed "Failed with exit code 1"
}
