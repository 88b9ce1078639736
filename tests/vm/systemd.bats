#!/usr/bin/env bats
# The packages, and podman under systemd on cgroup v2 with crun and runc, in a virtual machine.
# "make test-systemd" builds the packages first.

# shellcheck source=tests/lab/checks.bash
. "$BATS_TEST_DIRNAME/../lab/checks.bash"
# shellcheck source=tests/lab/doctor.bash
. "$BATS_TEST_DIRNAME/../lab/doctor.bash"

# How many short containers each backend gets.
RACES=${OCI_PERF_RACES:-10}

can_run() { [ "$(id -u) $(uname -m)" = "0 x86_64" ] && type qemu-system-x86_64 mmdebstrap dh >/dev/null 2>&1; }

setup_file() {
    can_run || return 0
    local images job=$BATS_FILE_TMPDIR/job disk=$BATS_FILE_TMPDIR/disk
    images=$("$ROOT/tests/lab/images.sh" systemd)
    make_rootfs "$job/rootfs"
    cp "$BIN"/*.deb "$job"
    cp "$BATS_TEST_DIRNAME/systemd-job.sh" "$job/job.sh"
    cp "$BATS_TEST_DIRNAME/totals-job.sh" "$ROOT/tests/lab/kernel-totals.sh" "$job"
    echo "$RACES" >"$job/race-count"
    tar -C "$job" -cf "$job.tar" .
    cp --sparse=always "$images/disk" "$disk"
    # One thread: with two, both CPUs can hang on an instruction that the kernel has patched to switch a tracepoint.
    # For speed: a plain CPU, and no random addresses, at which QEMU would translate a program anew each time that it starts.
    timeout 1500 qemu-system-x86_64 -accel tcg,thread=single -cpu qemu64 -smp 2 -m 2048 -nographic -nic none -no-reboot \
        -kernel "$images/kernel" -initrd "$images/initrd" -drive "file=$disk,format=raw,if=virtio,cache=unsafe" -drive "file=$job.tar,format=raw,if=virtio" \
        -append 'root=/dev/vda rw console=ttyS0 quiet loglevel=0 panic=-1 mitigations=off norandmaps systemd.show_status=0 systemd.mask=serial-getty@ttyS0.service' \
        </dev/null | tr -d '\r' >"$BIN/systemd.log"
    debugfs -R "rdump /var/lib/oci-perf/reports $BATS_FILE_TMPDIR" "$disk" 2>/dev/null
}

setup() { can_run || skip "needs root on x86-64, with qemu-system-x86, mmdebstrap and debhelper"; }

results() { sed -n "s/^.*RESULT $1 //p" "$BIN/systemd.log"; }
# calls NAME '[[OUTCOME, CALLS], ...]', latest first. A shell or a runtime may add a call or two.
calls() { results "$1" | holds "map([.run.outcome, (.events[1].value / 10 | floor * 10)]) == $2"; }

@test "once the package is installed, an annotated container gets a report, under crun and runc" {
    results first | holds '.[0] | .run.outcome == "complete" and (.run.cgroup | test("machine.slice/libpod-")) and (event("page-faults").value | near(5500; 0.1))'
    calls runc '[["complete", 1000]]'
}

@test "a short container's last totals are had although systemd removes its cgroup at once" {
    local exact='map(select(all(.resources | del(.memory_anon_peak)[]; .[0] == "counted") and .resources.memory_peak[1] > 4096000)) | length'
    for backend in cgroup shared; do
        echo "# $backend: $(results races-$backend | jq "$exact") of $RACES" >&3
        results races-$backend | holds "length == $RACES and all(.backend == \"$backend\") and ($exact) >= $RACES - ($RACES / 100 | ceil)"
        results races-$backend | holds 'all(.resources.memory_peak | .[0] != "counted" or .[1] > 4096000)'
    done
    results races-shared | holds 'all(.exit.code == 0)'
}

@test "on cgroup v2 the totals equal the kernel's files" {
    for backend in cgroup shared; do
        # shellcheck disable=SC2016
        results files-$backend | holds --argjson files "$(results kernel-$backend)" '. as $report | all(.resources[]; .status == "counted" or .name == "memory_anon_peak") and
            (resource("cpu_user").value + resource("cpu_system").value | near($files.cpu; 0.01)) and
            all($files | keys[] | select(. != "cpu"); . as $name | $report | resource($name).value | near($files[$name]; 0.02))'
        results files-$backend-unread | holds '(resource("io_written").value | near(6291456; 0.1)) and resource("oom_kills").value == 1 and
            (resource("memory_refaults").value * 4096 / resource("io_read").value | near(1; 0.15))'
    done
}

@test "under podman and systemd: the exit, the limits, a parent's limit on a kernel without cpu.stat.local, and attribution" {
    for backend in cgroup shared; do
        results $backend-limited | holds '.[0] | .run.exit.code == 3 and .limits.cpus == 0.1 and .limits.memory_bytes == 67108864 and
            (.limits.cpus_inherited | not) and (.findings | map(.cause)[:2]) == ["failed", "cpu_limit"] and .run.setup_ns > 0'
        results $backend-inherited | holds '.[0] | .limits.cpus_inherited and (resource("cpu_throttled").status | . == "scaled" or . == "incomplete") and .findings[0].cause == "cpu_limit"'
    done
    results shared-limited | holds '.[0] | .commands[0].name == "workload" and .waits[0].behind == "limit"'
}

@test "equal quotas on crun's cgroup and those above it throttle once, and blame no neighbour" {
    for backend in cgroup shared; do
        for report in "$(results $backend-equal)" "$(results $backend-limited | jq '.[0]')"; do
            # It never sleeps, so it was throttled whenever it did not run.
            # shellcheck disable=SC2016
            holds '(.run.duration_ns - event("task-clock").value) as $waited | (resource("cpu_throttled").value | near($waited; 0.15)) and
                (.findings | map(.cause) - ["failed"]) == ["cpu_limit"]' <<<"$report"
        done
    done
}

@test "under crun, a script without its interpreter never started" {
    for backend in cgroup shared; do
        results $backend-unstarted | holds '.run.never_started and (.findings[0].message | startswith("Never started"))'
    done
}

@test "a keeper has the exit code that conmon writes two seconds late" {
    results late | holds '.[0].run | .outcome == "complete" and .exit.code == 5'
}

@test "a restart policy gives a run for each start" {
    calls policy '[["complete", 1000], ["complete", 1000]]'
}

@test "exec is counted; an upgrade loses nothing; restart and kill each end a run" {
    calls long '[["complete", 1000], ["complete", 6000]]'
}

@test "the sandbox holds on this kernel" {
    results sandbox | holds 'test("CapEff:\t0{16}\nCapBnd:\t0{16}\nNoNewPrivs:\t1\nSeccomp:\t2")'
    results long | holds 'all(.run.notes == [])'
}

@test "a pod's member is counted, and its pause container is not" {
    results pod | holds "map([.name, .pod.name]) == [[\"member\", $(results pod-id)[:12]]]"
}

@test "kube play: a pod's annotation chooses the profile, and its container is POD-NAME" {
    results kube | holds 'map([.container.name, .container.pod.podman_name, .run.profile]) == [["web-app", "web", "software"]]'
}

@test "doctor counts a trial container under systemd and crun" {
    results doctor | has_finding podman ok 'every container; a trial container was counted'
}

@test "at paranoid level 3, a hook with CAP_PERFMON is told what it lacks, and doctor says the same" {
    local remedy='CAP_PERFMON that this process has is not enough; give it CAP_SYS_ADMIN'
    results denied | holds ".run.outcome == \"skipped\" and (.run.reason | test(\"paranoid=3.*$remedy\"))"
    results doctor-denied | has_finding privileges problem "$remedy"
}

@test "foreground crun run does not wait for the keeper for ever" {
    results foreground | holds '.run.outcome == "complete" and .events[1].value == 1000'
}

@test "a container that is a service is counted until the service stops" {
    calls service '[["complete", 1000]]'
}

@test "the hardened units: the shared backend, which setup turns on and off, the agent and the sweep" {
    results units-on | holds '. == "enabled\nenabled\nactive\n"'
    results units-off | holds '. == "disabled\nenabled\ninactive\n"'
    calls shared '[["partial", 1000]]'
    results shared | holds '.[0].run.backend == "shared"'
    results call-programs | holds '. == "on_x86_call\non_x86_one_call\n"'
    results agent | holds 'test("} 100.\n")'
    results sweep | holds '. == "enabled\n"'
}

@test "after removal containers start as ever, and one that runs at shutdown keeps its counts" {
    results removed | holds '. == "started\n"'
    results leftovers | holds '. == "0\n"'
    cat "$BATS_FILE_TMPDIR"/reports/*.json | holds -s 'map(select(.container.name == "shutdown").events[1].value / 10 | floor) == [100]'
}
