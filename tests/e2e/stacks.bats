#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # jq has variables of its own, each test its own PIDS, and bats sets $stderr
# --stacks, on C programs whose functions take a known time. tests/stacks has other languages.

# shellcheck source=tests/lab/checks.bash
. "$BATS_TEST_DIRNAME/../lab/checks.bash"
# shellcheck source=tests/lab/stacks.bash
. "$BATS_TEST_DIRNAME/../lab/stacks.bash"

setup_file() { if command -v cc >/dev/null; then build_c "$BATS_FILE_TMPDIR" known wc; fi; }

# open_native [PROGRAM...]
open_native() {
    needs cc
    needs_podman
    import_native "$BATS_FILE_TMPDIR"/{known,wc} "$@"
}

ALL='(.stacks | map(.cpu_ns) | add)'

# start_known STEP...: in the container "app", which runs already. Sets STAT, the pid of a "stat --stacks" of it.
start_known() {
    needs cc
    create app pause exec "$BATS_FILE_TMPDIR/known" "$@"
    release app
    serve oci-perf stat --stacks --format json -o "$LAB/stat.json" --for-each-cgroup "$PARENT/app" -- \
        sh -c "touch $LAB/began && '$WORKLOAD' await ${PIDS[app]}"
    STAT=$!
    eventually test -e "$LAB/began"
    RECORDER=$(pgrep -P "$STAT" -x oci-perf-stacks)
    SYMBOLIZER=$(pgrep -P "$RECORDER")
}

# bats test_tags=timed
@test "functions get their true CPU time, their callers and their lines, after the container has been removed" {
    open_native
    record -- --name app "$NATIVE" /known first 150 second 450 | holds "$ALL as \$all |
        (function(\"first\") | .object == \"known\" and .source == \"known.c:42\" and (.total_ns | near(150e6; 0.1))) and
        (function(\"second\").total_ns | near(450e6; 0.05)) and function(\"main\").total_ns >= function(\"first\").total_ns + function(\"second\").total_ns and
        .threads[0].name == \"known\" and (.threads | map(.cpu_ns) | add) == \$all and table(\"stacks\").status != \"counted\" and
        all(.frames[]; .object | test(\"runc\") | not)"
    report app | /usr/bin/python3 -m jsonschema "$ROOT/docs/report.schema.json"
    oci-perf show --format folded app | grep -E '^known;_start;.*;main;second [0-9]+$'
    # The shares are of all CPU time, which includes any steal time.
    local shares
    shares=$(report app | jq -r "$ALL as \$all | .functions[] | select(.name == \"second\") | 100 * (.self_ns, .total_ns) / \$all" | xargs printf ' +%.0f%%')
    oci-perf show app | grep -E "^  second \(known.c:47\) +4[0-9]{2} ms$shares\$"
    record -D 300 -- "$NATIVE" /known first 150 second 450 |
        holds 'all(.functions[]; .name != "first") and function("second").total_ns < 350e6'
}

# bats test_tags=timed,slow
@test "processes that live 20 ms are named, each from a file that is deleted at once" {
    open_native
    record -- "$NATIVE" sh -c 'for n in $(busybox seq 20); do busybox cp /known /copy$n; /copy$n second 20; busybox rm /copy$n; done' |
        holds '(function("second").total_ns | near(390e6; 0.15)) and ([.frames[] | select(.name == "second").object] | unique | length) == 20'
}

# bats test_tags=timed
@test "an event's samples add up to its true count in each function" {
    open_native
    record --stacks=page-faults -- "$NATIVE" /known load_index 150000 first 100 load_cache 50000 |
        holds '(function("load_index").total_count | near(150000; 0.05)) and (function("load_cache").total_count | near(50000; 0.15)) and
            .functions[0].name == "touch" and (function("first") | .total_count < 1000 and .total_ns > 80e6)'
}

# record_steps ARGUMENT...: records "known", and keeps the times that it prints.
record_steps() {
    record -- -e TIMES=1 "$@" 2>"$LAB/printed" >/dev/null
    cat "$LAB/printed"
}

# holds_for_steps EXPRESSION: about that run. A sleep may end late, so it lies between the time asked for and what its step took.
holds_for_steps() {
    holds --argjson took "$(grep '^{"' "$LAB/printed" | jq -s add)" \
        'def lasted($asked; $step): . >= $asked * 0.9 and . <= $took[$step] * 1.1; '"$1" <"$LAB/recorded.json"
}

# bats test_tags=timed
@test "each kind of wait is found with its function, beside idle threads and a ticker" {
    needs ip nsenter
    needs_bpf
    open_native
    open_network
    start_server "$BATS_FILE_TMPDIR/known"
    record_steps "$NATIVE" /known distract 4 back_off 200 take_lock 100 await_child 100 read_pipe 100 fetch_price 150
    holds_for_steps '(slept(.kind == "timer" and .function == "back_off") | lasted(200e6; "back_off")) and
        slept(.kind == "lock" and .function == "take_lock" and .holder == "running hold_lock") > 80e6 and
        slept(.kind == "child" and .function == "await_child" and .holder == "running second") > 80e6 and
        slept(.kind == "pipe" and .function == "read_pipe") > 80e6 and slept(.function == "tick" or .function == "idle") == 0 and
        (slept(.kind == "network" and .peer == "10.0.0.7:5432" and .function == "fetch_price") | lasted(150e6; "fetch_price")) and
        slept(true) < .run.duration_ns'
    # Behind a join, an event loop with an interval timer, and a thread that polls.
    record_steps --name app "$NATIVE" /known distract 4 join 200 event_loop 250 poll_worker 300
    holds_for_steps '(slept(.kind == "timer") | near(200e6; 0.15) or lasted(200e6; "join")) and (slept(.function == "back_off") | lasted(200e6; "join")) and
        (slept(.peer == "10.0.0.7:5432" and .function == "send_request") | lasted(250e6; "event_loop")) and
        (slept(.peer == "10.0.0.7:5432" and .function == "fetch_price") | lasted(300e6; "poll_worker"))'
    # The shell becomes the last program, but it has waited under its own name.
    record_steps "$NATIVE" sh -c '/known second 50; exec /known time_out 100'
    holds_for_steps '(slept(.kind == "network" and .peer == "10.0.0.7:5432") | lasted(100e6; "time_out")) and slept(.kind == "child" and .thread == "sh") > 40e6'
    contains "$(oci-perf show app)" "Mostly idle: it used"
    contains "$(oci-perf show app)" "of the idle time is waiting for the network, on 10.0.0.7:5432"

    [[ $(stat -f -c %T "$LAB") != tmpfs ]] || return 0
    record -- -v "$LAB:/data" "$NATIVE" /known distract 4 save 300 | holds 'slept(.kind == "disk" and .function == "save") > 0.9 * slept(true)'
}

@test "a stripped program gets no wrong name, and a stack that is too deep says so" {
    needs cc
    strip -o "$LAB/stripped" "$BATS_FILE_TMPDIR/wc"
    open_native "$LAB/stripped"
    record -- "$NATIVE" /stripped scan 100000 | holds "all(.frames[]; .object != \"stripped\" or .name == null or .name == \"PLT stubs\") and
        function(\"[stripped]\").total_ns > $ALL / 2 and function(\"__libc_start_main\").total_ns > 0.9 * function(\"[stripped]\").total_ns"
    record -- "$NATIVE" /known deep 100 | holds "function(\"[unknown]\").total_ns > 0.9 * function(\"first\").total_ns and
        function(\"deep\").total_ns >= function(\"first\").total_ns"
}

@test "a damaged or huge program gives frames without names, and the others keep theirs" {
    needs cc python3
    python3 "$ROOT/tests/lab/damage_elf.py" "$BATS_FILE_TMPDIR/known" "$LAB"
    open_native "$LAB"/{no-sections,random-debug-data,huge-debug-data}
    record -- "$NATIVE" sh -c '/no-sections first 100; /random-debug-data second 100; /huge-debug-data deep 1; /wc scan 50000' |
        holds 'def named($object): [.frames[] | select(.object == $object).name | values] | unique;
            .run.exit.code == 0 and named("no-sections") == [] and function("[no-sections]").self_ns > 0 and
            (named("random-debug-data") | index("second")) and (named("huge-debug-data") | index("deep")) and function("find_word").total_ns > 0'
}

@test "a perf map's names stay text, and a map that is ambiguous, old or a link gives none" {
    open_native
    local name=$'<script>a;b</script> \e[2J|*x*' format
    record -- --name app --tmpfs /tmp -e "NAME=$name" "$NATIVE" /known jit 200 |
        holds "function(\"<script>a;b</script> \\\\x1b[2J|*x*\") | .object == \"JIT code\" and .self_ns > 100e6"
    for format in table markdown html csv folded; do
        oci-perf show --format $format app >"$LAB/$format"
        grep -q 'x1b' "$LAB/$format"
        run -1 grep $'\e' "$LAB/$format"
    done
    run -1 grep '<script' "$LAB/html" "$LAB/markdown"
    grep -q ';<script>a:b</script>' "$LAB/folded"

    local unnamed='function("[JIT code]").self_ns > 100e6'
    record -- --tmpfs /tmp -e NAME=one -e NAME2=other "$NATIVE" /known jit 200 | holds "$unnamed"
    mkdir "$LAB/tmp" && echo '0 ffffffffffff secret' >"$LAB/tmp/perf-1.map"
    record -- -v "$LAB/tmp:/tmp" "$NATIVE" sh -c 'busybox touch /tmp/perf-1.map; exec /known jit 200' | holds 'function("secret").self_ns > 100e6'
    touch -d '1 minute ago' "$LAB/tmp/perf-1.map"
    record -- -v "$LAB/tmp:/tmp" "$NATIVE" /known jit 200 | holds "$unnamed"
    touch -d '1 minute' "$LAB/tmp/perf-1.map"
    record -- --tmpfs /tmp "$NATIVE" sh -c "busybox ln -s $LAB/tmp/perf-1.map /tmp; exec /known jit 200" | holds "$unnamed"
    record -- --tmpfs /tmp "$NATIVE" sh -c 'busybox mkfifo /tmp/perf-1.map; exec /known jit 200' | holds "$unnamed"
}

# bats test_tags=plain
@test "the symbolizer has no privilege, neither process can dump core, and a symbolizer that dies is replaced" {
    start_known second 600
    holds -R -s 'test("Uid:\t65534\t65534") and test("CapPrm:\t0+\n") and test("Seccomp:\t2") and test("NoNewPrivs:\t1")' <"/proc/$SYMBOLIZER/status"
    grep -E '^Max data size +536870912' "/proc/$SYMBOLIZER/limits"
    [ -z "$(tr -d '\0' <"/proc/$SYMBOLIZER/environ")" ]
    # The files of a process that cannot dump core belong to root.
    [ "$(stat -c %u "/proc/$SYMBOLIZER/environ")" = 0 ]
    kill -KILL "$SYMBOLIZER"
    release app
    wait "$STAT"
    holds 'function("second").total_ns > 500e6' <"$LAB/stat.json"
}

@test "samples that are lost are counted and marked" {
    start_known first 900 second 300
    kill -STOP "$RECORDER"
    taskset -pc 0 "${PIDS[app]}"
    release app
    # A ring holds a quarter of a second.
    has_used() { [ "$(cut -d' ' -f14 "/proc/${PIDS[app]}/stat")" -ge "$1" ]; }
    TIMEOUT=60 eventually has_used 70
    # The full ring then gets no further record that would announce its losses. From Linux 6.0 they can be read.
    [[ $(uname -r) == 5.* ]] || taskset -pc $(($(nproc) - 1)) "${PIDS[app]}"
    kill -CONT "$RECORDER"
    wait "$STAT"
    holds "(table(\"stacks\") | .status == \"incomplete\" and (.reason | test(\"^[0-9]+ of [0-9]+ samples were lost\"))) and
        function(\"[lost samples]\").self_ns > 100e6 and ($ALL | near(1.2e9; 0.1))" <"$LAB/stat.json"
}

@test "a recorder that is killed, or a missing symbolizer, costs only the stacks" {
    start_known second 100
    kill -KILL "$RECORDER"
    release app
    wait "$STAT"
    holds '.functions == null and .sleeps == null and (table("stacks").reason | test("killed")) and event("task-clock").value > 9e7' <"$LAB/stat.json"

    open_native
    install -D -t "$LAB/bin" "$BIN"/oci-perf{,-hook}
    PATH=$LAB/bin:/usr/bin:/usr/sbin run -1 record -- "$NATIVE" /known
    contains "$output" "oci-perf-symbolizer is neither beside this program nor on PATH"
}

# bats test_tags=timed
@test "stat has the waits of the whole time if a container's work is done by processes that come and go" {
    create app exec /bin/sh -c "while sleep 0.2; do '$WORKLOAD' spin 20; done"
    release app
    oci-perf stat --stacks --format json --for-each-cgroup "$PARENT/app" -- sleep 3 |
        holds '.sleeps | map(.wait_ns) | add > 2.2e9'
}

@test "stat names the functions of a container that ran before it began" {
    open_native
    podman run -d --name app "${RUN_OPTIONS[@]}" "$NATIVE" /known distract 2 second 60000
    has_threads() { [ "$(find "/proc/$(podman inspect --format '{{.State.Pid}}' app)/task" -mindepth 2 -maxdepth 2 -name comm -exec cat {} + | grep -cx known)" = 4 ]; }
    eventually has_threads
    oci-perf stat --stacks --format json app -- sleep 0.5 |
        holds '.functions[0].name == "second" and function("main").total_ns >= function("second").total_ns'
    run -2 oci-perf stat --stacks -a -- true
    run -2 oci-perf stat --stacks -I 100 app -- true
    run -2 oci-perf stat --format folded app -- true
    run -2 oci-perf stat --stacks=page-faults,cs app -- true
    run -1 oci-perf stat --stacks=page-fault app -- true
    contains "$output" 'did you mean "page-faults"'
}

# bats test_tags=timed
@test "compare's extra rounds name the culprit, count toward no statistic, and are stored with the last run" {
    open_native
    local sides=("--name a ${RUN_OPTIONS[*]} $NATIVE /known first 100 second 20" "--name b ${RUN_OPTIONS[*]} $NATIVE /known first 100 second 400")
    run -0 --separate-stderr compare_with_stacks -r 3 --warmup 0 -o "$LAB/page.html" "${sides[@]}"
    [[ ${lines[-1]} =~ ^"B is 4."[0-9]" times as slow as A. "(9[0-9]|100)"% of the extra time is CPU time in second (known.c:47), called from main."$ ]]
    contains "$stderr" "extra round 3 of 3"
    has_stored 6
    grep -q 'title="second (known.c:47): [0-9]* ms, [0-9.]*% of B; [0-9.]* ms in A"' "$LAB/page.html"
    run -1 grep -E '<script|src=|url\(' "$LAB/page.html"
    oci-perf show --format html a b | grep -q 'CPU time in second'
    expect b '.functions == null and .stack_rounds.rounds == 3 and (.stack_rounds | function("second").total_ns | near(400e6; 0.05))'

    run -0 --separate-stderr compare_with_stacks -r 3 --warmup 0 --no-stacks "${sides[@]}"
    contains "$output" "The main cause is more work."
    [[ $stderr != *stacks* ]]
}

# bats test_tags=timed,slow
@test "a thread that nothing waits for is not blamed for a longer sleep" {
    needs_bpf
    open_native
    local side="${RUN_OPTIONS[*]} $NATIVE /known spin_beside 0 back_off"
    compare_with_stacks -r 4 --warmup 0 --json "$side 40" "$side 400" |
        holds '.cause == "idle" and (.verdict | test("(9[0-9]|100)% of the extra time is sleeping on a timer, in back_off"))'
}
