#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2030,SC2031,SC2119 # jq has variables of its own, and each test its own PIDS
# Incidents, windows and advice, against the kernel's own files and the times at which the test itself acts.
# bats file_tags=pid_namespace

# shellcheck source=tests/lab/checks.bash
. "$BATS_TEST_DIRNAME/../lab/checks.bash"

TIMES='def seconds: (.[:19] + "Z" | fromdate) + ("0" + .[19:26] | tonumber); def at($time): (seconds - $time | fabs) <= 5;'

# launch ID STEP...: a counted container with all controllers.
launch() {
    create "$@" && confine "$1" && prestart "$1" "\"io.kubernetes.cri.container-name\": \"$1\"" 2>/dev/null && release "$1"
}

# stop ID...
stop() {
    local id
    for id; do kill -KILL "${PIDS[$id]}" && await "$id" && poststop "$id"; done
}

throttled_ns() {
    awk '$1 == "throttled_time" {print $2} $1 == "throttled_usec" {printf "%.0f\n", $2 * 1000}' "$(controller_dir cpu "$1")/cpu.stat"
}

# The containers named "cgroup-*" have a keeper. Nobody reads any of them before the spell has lasted 10 s.
# bats test_tags=slow,timed
@test "a spell is told while it lasts and afterwards, with its edges, its limit or its neighbour, under each backend" {
    [ "$(nproc)" -ge 2 ] || skip "needs two CPUs"
    needs tmux
    load_with task-clock,context-switches '"attribution": true'
    for backend in cgroup shared; do
        profile task-clock,context-switches "\"attribution\": true, \"backend\": \"$backend\""
        # With the same rhythm, the two would always want the CPU at the same time.
        cycle=$([ $backend = cgroup ] && echo 100 || echo 155)
        launch $backend-limited pin 0 slice 100 repeat 100000 spin $((cycle / 5)) sleep $((cycle * 4 / 5))
        launch $backend-victim pin 1 pause spin 100000
        launch $backend-bursty pin 0 slice 100 repeat 100000 spin 20 sleep 1400
    done
    launch hog pin 1 pause spin 100000
    sleep 11
    began=$EPOCHREALTIME
    for name in {cgroup,shared}-limited; do limit_cpu 5 "$name"; done
    for name in {cgroup,shared}-victim hog; do release "$name"; done
    # With its weight, the hog is most of what each victim waits behind.
    make_weighted "$(controller_dir cpu hog)" 4
    sleep 11

    for backend in cgroup shared; do
        run -0 oci-perf show $backend-limited
        [[ ${lines[1]} =~ ^Now:\ held\ back\ by\ its\ CPU\ limit\ of\ 0.05\ for\ [0-9]+%\ of\ the\ last\ [0-9]+\ s\.\ --cpus\ 0\.[0-9]+\ would ]]
        contains "$output" 'cpu_throttled  ▁'
        expect $backend-limited '.findings[0].now and .findings[0].remedy.cpus >= 0.2 and .incidents[0].ended == null'
        contains "$(oci-perf show $backend-victim | sed -n 2p)" "Now: kept off the CPU by container hog for"
        oci-perf ls $backend-limited | grep ' cpu_limit$'
        oci-perf top -n 1 | grep "^$backend-victim .* cpu_contention "
        oci-perf show -f prometheus $backend-limited | grep '^oci_perf_held_back_ratio{.*cause="cpu_limit"} 0\.'
    done
    screen() { tmux -S "$LAB/tmux" "$@" 3>&-; }
    shows() { screen capture-pane -p | sed -n "$1p" | grep -q "$2"; }
    screen new-session -d -x 100 -y 24 "oci-perf top --sort name --name '*-limited'"
    eventually shows 5 '^shared-limited  *cpu_limit '
    screen send-keys Down Enter
    eventually shows 2 '^shared-limited '
    shows 3 '^Now: held back'
    screen send-keys Escape
    eventually shows 4 '^cgroup-limited '
    screen kill-server

    ended=$EPOCHREALTIME
    for name in {cgroup,shared}-limited; do limit_cpu 0 "$name"; done
    stop hog {cgroup,shared}-victim
    sleep 8
    for backend in cgroup shared; do
        name=$backend-limited
        run -0 oci-perf show $name
        [[ ${lines[1]} == "Now: nothing holds it back." && $output != *--cpus* ]]
        oci-perf ls $name | grep ' - (earlier: cpu_limit)$'
        oci-perf show $name --json --since "$(date -u -d "@$began" +%T)" | holds "$TIMES .run.window and
            (.run.started | seconds | . <= $began and . > $began - 11) and (resource(\"cpu_throttled\").value | near($(throttled_ns $name); 0.01)) and
            .findings[0].cause == \"cpu_limit\" and .limits.cpus == 0.05"
        oci-perf show $name --json --until "$(date -u -d "@$((${began%.*} - 1))" +%T)" | holds '.findings == [] and .incidents == [] and
            (event("task-clock").value / .run.duration_ns | near(0.2; 0.15))'
        oci-perf diff --json "$name@..$(date -u -d "@$((${began%.*} - 1))" +%T)" "$name@$(date -u -d "@$began" +%T).." | holds '.cause == "cpu_limit"'
        contains "$(oci-perf show -f html $name)" '<rect class="incident"'

        stop $name $backend-bursty
        expect $name "$TIMES .run.outcome == \"complete\" and .now == null and (.history.steps_us | length >= 3) and
            (.incidents | length == 1 and (.[0] | .cause == \"cpu_limit\" and (.started | at($began)) and (.ended | at($ended)) and
                (.time_ns | near($(throttled_ns $name); 0.05))))"
        expect $backend-victim "$TIMES .incidents | length == 1 and (.[0] | (.message | test(\"by container hog\")) and
            (.started | at($began)) and (.ended | at($ended)))"
        expect $backend-bursty '.incidents == []'
    done
    nothing_left
    [ "$(bpftool --json map dump pinned "$LAB/bpf/oci-perf/v1/chunks")" = '[]' ]
}

@test "an OOM kill in a container that goes on is an incident, and its remedy only a lower bound" {
    kill_child() {
        create "$BACKEND" exec /bin/sh -c "$WORKLOAD keep 20000; exec $WORKLOAD say killed pause"
        confine "$BACKEND"
        limit_memory $((32 << 20)) "$BACKEND"
        prestart "$BACKEND" 2>/dev/null
        release "$BACKEND"
        eventually expect "$BACKEND" 'resource("oom_kills").value == 1'
        expect "$BACKEND" "$TIMES (.incidents | length == 1 and .[0].cause == \"oom_kill\" and (.[0].started | at($EPOCHREALTIME))) and
            (.findings[0] | .now and .remedy.lower_bound and .remedy.memory_bytes > 33554432 and
                (.message | test(\"^Now: ran out of memory at its memory limit of 32 MiB.* at least --memory\")))"
    }
    under_each_backend kill_child
}

# bats test_tags=slow
@test "an idle container's keeper saves nothing, yet its duration goes on, and its next work is counted in its place" {
    profile task-clock
    launch app pause spin 500 pause
    checkpoint=$(echo "$LAB"/run/*/start.json | sed 's/start.json$/checkpoint.json/')
    sleep 41
    saved=$(stat -c %y "$checkpoint")
    sleep 10
    [ "$(stat -c %y "$checkpoint")" = "$saved" ]
    start_agent
    curl -sf "http://$AGENT_ADDRESS/metrics" | awk '/^oci_perf_run_duration_seconds/ {seconds = $2} END {exit !(seconds >= 50)}'

    advance app
    TIMEOUT=15 eventually grep -q '"name":"task-clock","status":"counted","value":[5-9][0-9]\{8\},' "$checkpoint"
    kill -KILL "$(keeper_of app)"
    stop app
    expect app '.run.outcome == "partial" and .incidents == []'
    oci-perf show app --json --since "$(report app | jq -r '.run.started')" --until "$(report app | jq -r '.run.started[:19] + "Z" | fromdate + 45 | todate')" |
        holds '(.run.duration_ns | near(45e9; 0.03)) and event("task-clock").value < 1e7'
}

# bats test_tags=slow,timed
@test "a limit that is lowered and raised again while nobody reads is neither blamed nor taken for a neighbour" {
    load_with task-clock,context-switches
    create app pause slice 100 spin 250 pause
    confine app
    limit_cpu 100 app
    prestart app 2>/dev/null
    advance app
    limit_cpu 5 app
    advance app
    sleep 1
    limit_cpu 100 app
    expect app '.run.backend == "shared" and .limits.have_changed and (.findings | map(.cause) == ["cpu_limit"]) and
        (.findings[0].time_ns | near(4.75e9; 0.15))'
}

# A pod has the limit of its only container. The periods of the two limits begin at different times.
# bats test_tags=timed
@test "under an equal limit on its parent, a busy thread is advised a whole CPU" {
    under_both_limits() {
        for phase in 1 4 7; do
            create "$BACKEND$phase" slice 100 spin 150
            confine "$BACKEND$phase"
            limit_cpu 0
            limit_cpu 20
            sleep 0.0$phase
            limit_cpu 20 "$BACKEND$phase"
            prestart "$BACKEND$phase" 2>/dev/null
            finish "$BACKEND$phase"
            expect "$BACKEND$phase" '.findings[0].remedy | .lower_bound or .cpus >= 0.95'
        done
    }
    under_each_backend under_both_limits
}

# job NAME OPTION... -- STEP...
job() {
    local name=$1 options=()
    while shift && [ "$1" != -- ]; do options+=("$1"); done
    dd if="$LAB/data/file" iflag=nocache count=0 status=none
    podman_run --rm --name "$name" -v "$LAB/data:/data" "${options[@]}" "$IMAGE" /workload "${@:2}"
}

# advised NAME EXPRESSION
advised() { oci-perf advise --json "$1" | holds ".[0] | $2"; }

# bats test_tags=slow,timed
@test "under the advised limits a job is neither throttled nor short of memory, and they are at most half more than it needs" {
    [ "$(nproc)" -ge 2 ] || skip "needs two CPUs"
    needs_podman
    mkdir "$LAB/data"
    dd if=/dev/zero of="$LAB/data/file" bs=1M count=120 conv=fsync status=none
    advise_twice() {
        job "$BACKEND-bursty" --cpus 0.3 --cpu-shares 512 --memory-reservation 256m -- repeat 2 spin 150 sleep 200
        expect "$BACKEND-bursty" '.requests == {cpus: 0.5, memory_bytes: 268435456} and (.findings[0].remedy.cpus | . >= 1 and . <= 1.5)'
        advised "$BACKEND-bursty" '(.limits.cpus | . >= 1 and . <= 1.5) and .too_low == ["limits.cpus"] and (.too_high | index("requests.memory_bytes"))'

        # It holds 40 MiB, and reads 120 MiB once or three times.
        job "$BACKEND-streams" --memory 1g -- keep 10240 passes 1 read /data/file spin 1000
        advised "$BACKEND-streams" '(.limits.memory_bytes / 1048576 | . > 44 and . <= 66) and .too_high == ["limits.memory_bytes"]'
        expect "$BACKEND-streams" '.demand.heap_runtimes == []'
        # Under a lower limit, it would wait for its writes to reach the disk.
        job "$BACKEND-writes" -- keep 10240 fill /data/written spin 1000
        advised "$BACKEND-writes" '.limits.memory_bytes / 1048576 | . > 144 and . <= 216'
        rm "$LAB/data/written"
        job "$BACKEND-rereads" -- keep 10240 passes 3 read /data/file spin 1000
        advised "$BACKEND-rereads" '.limits.memory_bytes / 1048576 | . > 164 and . <= 246'
    }
    under_each_backend advise_twice

    # shellcheck disable=SC2046 # the options are several words
    job again $(oci-perf advise --format options cgroup-rereads) -- keep 10240 passes 3 read /data/file spin 300
    expect again 'resource("memory_refaults").value < 300 and resource("cpu_throttled").value < 0.05 * .run.duration_ns'
    job short -- spin 10
    contains "$(oci-perf advise short)" "No advice: too little history"
    run -1 oci-perf advise --format options short
}
