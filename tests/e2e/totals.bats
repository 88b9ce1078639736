#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2030,SC2031 # jq has variables of its own, and each test its own PIDS
# A container's final totals, limits and exit, against the kernel's own files.

# shellcheck source=tests/lab/checks.bash
. "$BATS_TEST_DIRNAME/../lab/checks.bash"

needs_accounting() {
    [[ -e $CGROUPS/cpu.pressure && -e $(dirname "$(controller_dir memory)")/memory.stat ]] || skip "needs pressure figures, and the memory controller"
}

files_of() {
    "$ROOT/tests/lab/kernel-totals.sh" "$CGROUPS/$1" "$(controller_dir cpu "$1")" "$(controller_dir memory "$1")" "$(controller_dir pids "$1")"
}

# A job that is throttled, thrashes, syncs, has a child OOM-killed, and has seven processes at once.
run_troubled_job() {
    cd "$LAB" || return
    create "$1" exec "$(command -v busybox)" sh -c "$WORKLOAD spin 150 reread 40 sync 20; $WORKLOAD faults 20000; $WORKLOAD workers 5 sleep 50; exit 7"
    confine "$1"
    limit_cpu 50 "$1"
    limit_memory $((24 << 20)) "$1"
    prestart "$1" 2>/dev/null
    release "$1"
    await "$1"
}

totals_equal_files() {
    run_troubled_job "$BACKEND"
    local files
    files=$(files_of "$BACKEND")
    remove "$BACKEND"
    poststop "$BACKEND"
    report "$BACKEND" | holds --argjson files "$files" --arg backend "$BACKEND" '. as $report | .run.backend == $backend and
        (resource("cpu_user").value + resource("cpu_system").value | near($files.cpu; 1e-3)) and
        all("cpu_throttled", "cpu_pressure", "cpu_starved", "memory_pressure", "io_pressure"; . as $name |
            $report | resource($name) | .status == "counted" and .value > 0 and (.value - $files[$name] | fabs) < 1e7) and
        all("memory_peak", "memory_refaults", "oom_kills", "pids_peak"; . as $name |
            $report | resource($name) | .status == "counted" and .value == $files[$name]) and
        resource("oom_kills").value == 1 and resource("pids_peak").value == 7 and resource("memory_refaults").value > 10000 and
        .limits.cpus == 0.5 and .limits.memory_bytes == 25165824'
}

# bats test_tags=timed
@test "the totals equal the kernel's files, also when the cgroup is removed before poststop" {
    needs_accounting
    needs busybox
    under_each_backend totals_equal_files
    expect shared '.run.exit == {code: 7, signal: null}'
}

# bats test_tags=timed
@test "the shared backend adds up what the kernel still keeps for each CPU" {
    needs_accounting
    load_with task-clock
    cd "$LAB" || return
    create app pin 0 spin 150 pin 1 spin 150 reread 32
    confine app
    limit_memory $((16 << 20)) app
    limit_cpu 50 app
    prestart app
    release app
    await app
    remove app
    poststop app
    # Each of its ten passes over 8,192 pages finds at most half of them in memory.
    expect app 'event("task-clock").value as $clock | (resource("cpu_user").value + resource("cpu_system").value | near($clock; 0.15)) and
        (resource("memory_refaults").value | . > 36000 and . < 90000) and
        resource("cpu_throttled").value > 5e7 and resource("cpu_pressure").value > 5e7 and resource("memory_peak").value == 16777216'
    # The parent has had no other task, and its file is still there.
    expect app "resource(\"cpu_pressure\").value | near($(sed -n 's/^some.*total=//p' "$CGROUPS/cpu.pressure") * 1000; 0.05)"
}

short_container() {
    podman_run --rm --name "$BACKEND-short" --memory 64m --cpus 1.5 --pids-limit 99 "$IMAGE" /workload faults 2000
    expect "$BACKEND-short" '.run.exit == {code: 0, signal: null} and .findings == [] and
        .limits == {cpus: 1.5, memory_bytes: 67108864, pids: 99} and
        all(.resources[]; .status == "counted" or (.name | test("^io_|anon")) and .reason != null) and
        (resource("memory_peak").value | . > 8192000 and . < 16e6) and
        resource("cpu_user").value + resource("cpu_system").value > event("task-clock").value * 0.9'
    run -139 podman_run --rm --name "$BACKEND-crash" "$IMAGE" /workload crash 11
    expect "$BACKEND-crash" '.run.exit | . == {code: null, signal: 11} or . == {code: 139, signal: null}'
}

# bats test_tags=timed
@test "a real container of a few milliseconds has its totals, limits and exit" {
    needs_accounting
    needs_podman
    under_each_backend short_container
}

reads_back_what_it_evicts() {
    podman_run --rm --name "$BACKEND" --memory 16m --memory-swap 16m --device-read-bps "$1:100gb" "$IMAGE" /workload reread 32
    expect "$BACKEND" '(resource("io_read") | .status == "counted" and .value > 1.6e8) and
        (resource("io_read").value / 4096 / resource("memory_refaults").value | near(1; 0.15))'
}

@test "bytes from the disk are counted, on cgroup v1 once the disk has a limit" {
    needs_accounting
    local disk
    disk=$(lsblk -rsno PATH "$(findmnt -no SOURCE -T "$LAB")" 2>/dev/null | tail -1)
    [ -b "$disk" ] || skip "needs /tmp on a disk"
    needs_podman
    under_each_backend reads_back_what_it_evicts "$disk"
}

# bats test_tags=timed
@test "an ordinary user gets the totals of a cgroup whose files that user can read" {
    needs_accounting
    [ "$(cat /proc/sys/kernel/perf_event_paranoid)" -le 2 ] || skip "needs kernel.perf_event_paranoid=2"
    mkdir -p "$LAB/home" "$CGROUPS/mine"
    cp "$BIN"/oci-perf{,-hook} "$WORKLOAD" "$LAB/home"
    chown 54321 "$LAB/home"
    as_user() { setpriv --reuid 54321 --regid 54321 --clear-groups env -i HOME="$LAB/home" "$LAB/home/$1" "${@:2}" 3>&-; }
    PIDS[mine]=$(as_user workload hold - sleep 20 spin 100 faults 3000)
    echo "${PIDS[mine]}" >"$CGROUPS/mine/cgroup.procs"
    confine mine
    limit_cpu 25 mine
    state mine creating | as_user oci-perf-hook
    release mine
    await mine
    state mine stopped | as_user oci-perf-hook
    as_user oci-perf show --json mine | holds '.run.backend == "task" and .findings[0].cause == "cpu_limit" and
        (resource("memory_peak") | .status == "counted" and .value > 12288000)'
}

@test "a cgroup that is used again gives each run only its own totals" {
    needs_accounting
    for spin in 300 50; do
        create app sleep 20 spin $spin faults $((spin * 40))
        confine app
        prestart app 2>/dev/null
        finish app
        sleep 0.1
    done
    expect app '(resource("cpu_user").value + resource("cpu_system").value | . > 5e7 and . < 1.5e8) and
        (resource("memory_peak") | .status == "scaled" and (.reason | test("upper bound")))'
}

@test "totals that could not be read at the end are incomplete, and those that the machine lacks are null with a remedy" {
    needs_accounting
    halfway
    kill -STOP "$KEEPER"
    release app
    await app
    remove app
    kill -CONT "$KEEPER"
    poststop app
    expect app 'resource("cpu_user") | .status == "incomplete" and .value >= 0 and (.reason | test("earlier reading"))'
    expect app 'resource("memory_peak") | .value == null and .status == "unsupported" and (.reason | test("memory controller"))'

    rm "$LAB"/reports/*.json
    halfway
    kill -KILL "$KEEPER"
    finish app
    expect app '.run.outcome == "partial" and resource("cpu_user").status == "incomplete"'

    create quiet spin 10
    echo 0 >"$CGROUPS/quiet/cgroup.pressure"
    prestart quiet
    finish quiet
    expect quiet 'resource("io_pressure") | .value == null and (.reason | test("psi=1"))'
}

# bats test_tags=timed
@test "resources work in formulas, sums, top, the timeline, every format and Prometheus" {
    needs_accounting
    needs promtool
    configure '"profiles": {"default": {"events": "task-clock", "metrics": [{"MetricName": "held", "MetricExpr": "cpu_throttled / (duration_time * 1e9)"}]}}'
    for pages in 3000 9000; do
        create "m$pages" faults $pages spin 150 pause
        confine "m$pages"
        limit_cpu 20 "m$pages"
        prestart "m$pages" "$(in_pod shop cart "m$pages" app:1)"
        release "m$pages"
    done
    eventually expect m9000 'resource("cpu_throttled").value > 3e8'
    oci-perf top -n 1 -I 100 --sort memory_peak >"$LAB/top"
    contains "$(sed -n 2p "$LAB/top")" cpu_throttled
    contains "$(sed -n 3p "$LAB/top")" cart/m9000
    start_agent --no-annotate --cadvisor-names
    curl -sf "http://$AGENT_ADDRESS/metrics" | grep '^container_cpu_cfs_throttled_seconds_total{.*m9000.*} 0\.[3-9]'
    finish m3000
    finish m9000

    expect m9000 '(metric("held").value - resource("cpu_throttled").value / .run.duration_ns | fabs) < 1e-6'
    # A step holds the end of one stall or of two. Four steps are five whole periods, throttled for 80% each.
    expect m9000 '.timeline.resources.cpu_throttled[1:5] | add / 4 | near(8e8; 0.25)'
    expect m9000 '.timeline.step_ns as $step | .run.duration_ns as $duration | resource("cpu_throttled").value as $total |
        [.timeline.resources.cpu_throttled | to_entries[] | .value * ([$step, $duration - .key * $step] | min) / 1e9] |
        add | near($total; 0.01)'
    oci-perf export --by pod | holds --argjson a "$(report m3000)" --argjson b "$(report m9000)" '.[0] |
        resource("memory_peak").value == ($b | resource("memory_peak").value) and
        resource("cpu_throttled").value == ([$a, $b | resource("cpu_throttled").value] | add) and .findings[0].cause == "cpu_limit"'
    for format in table json csv perf-csv perf-json prometheus html; do
        contains "$(oci-perf show --format $format m9000)" memory_peak
    done
    oci-perf show --format csv m9000 | grep -F ",resource,pids_peak,1,,counted,"
    oci-perf show --format prometheus m9000 | promtool check metrics
    oci-perf export | jq -c '.[0]' >"$LAB/report.json"
    /usr/bin/python3 -m jsonschema -i "$LAB/report.json" "$ROOT/docs/report.schema.json"
}

@test "a gate cannot judge a container that failed, was OOM-killed, or whose exit is not known" {
    needs_accounting
    needs_podman
    podman_run --rm --name good "$IMAGE" /workload faults 20000
    run -3 podman_run --rm --name failed "$IMAGE" /workload exit 3
    podman_run --rm --name hidden --memory 20m --memory-swap 20m "$IMAGE" /bin/sh -c '/workload faults 20000; true'
    run -0 oci-perf diff --fail-if 'page-faults>5%' good good
    [[ $output != *warning* ]]
    run -3 oci-perf diff --fail-if 'page-faults>5%' good failed
    contains "$output" "a run of B failed, with exit status 3"
    run -3 oci-perf diff --fail-if 'page-faults>5%' good hidden
    contains "$output" "OOM-killed"
    podman_run --rm --name larger "$IMAGE" /workload faults 30000
    run -1 oci-perf diff --fail-if 'memory_peak>20%' good larger
    contains "$output" "memory_peak changed by +"
    report good | jq '.run.exit = null' >"$LAB/unknown.json"
    run -3 oci-perf diff --fail-if 'page-faults>5%' good "$LAB/unknown.json"
    contains "$output" "the exit of a run of B is not known"
}

@test "poststop tells the keeper the exit of a process that its parent has not reaped" {
    [ "$(printf '5.17\n%s\n' "$(uname -r)" | sort -V | head -1)" = 5.17 ] || skip "needs Linux 5.17"
    mkdir "$CGROUPS/app"
    # The shell becomes sleep, which reaps nothing.
    serve sh -c '"$0" join "$1" pause exit 6 & echo $! >"$2"; exec sleep 60' "$WORKLOAD" "$CGROUPS/app" "$LAB/pid"
    eventually grep -q . "$CGROUPS/app/cgroup.procs"
    eventually test -s "$LAB/pid"
    PIDS[app]=$(cat "$LAB/pid")
    prestart app 2>/dev/null
    finish app
    grep -q '^State:\s*Z' "/proc/${PIDS[app]}/status"
    expect app '.run.exit == {code: 6, signal: null}'
}

follows_a_resize() {
    create "resized-$BACKEND" spin 20 pause spin 20
    confine "resized-$BACKEND"
    resize() { limit_cpu "$1" "${3:-}" && limit_memory "$2" "${3:-}"; }
    resize 10 $((64 << 20)) "resized-$BACKEND"
    resize 10 $((64 << 20))
    prestart "resized-$BACKEND"
    advance "resized-$BACKEND"
    expect "resized-$BACKEND" '.limits.cpus == 0.1'
    resize 50 $((128 << 20))
    resize 50 $((128 << 20)) "resized-$BACKEND"
    finish "resized-$BACKEND"
    expect "resized-$BACKEND" '.limits | .cpus == 0.5 and .parent_cpus == 0.5 and .memory_bytes == 128 * 1048576 and
        (.cpus_inherited or .memory_inherited | not)'
    limit_cpu 0 "resized-$BACKEND"
}

@test "a pod that is resized in place has its new limits" {
    under_each_backend follows_a_resize
}
