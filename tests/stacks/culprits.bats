#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2030,SC2031 # jq and node have variables of their own, and each test its own RUN_OPTIONS
# Slowdowns that are planted in real programs must be named in the main sentence of "compare", with no option.

# shellcheck source=tests/lab/checks.bash
. "$BATS_TEST_DIRNAME/../lab/checks.bash"
# shellcheck source=tests/lab/stacks.bash
. "$BATS_TEST_DIRNAME/../lab/stacks.bash"

PYTHON=/opt/python/bin/python3

# open_host [IMPORT_OPTION...]
open_host() {
    needs_podman
    import_host "$@"
    cp "$PROGRAMS"/*.{py,js} "$LAB/app"
    cd "$LAB" || return
}

needs_python() { [ -x "$PYTHON_PREFIX/bin/python3" ] || skip "needs Python 3.12; scripts/install-dependencies stacks gets it"; }

needs_server() {
    needs ip nsenter
    build_c "$LAB/app" known
    open_network
    start_server "$LAB/app/known"
}

# names CAUSE COMMAND_A COMMAND_B PATTERN: the main cause matches CAUSE, and the verdict and a finding both match the pattern.
names() {
    compare_with_stacks -r 6 --json "${RUN_OPTIONS[*]} $HOST $2" "${RUN_OPTIONS[*]} $HOST $3" >"$LAB/result.json"
    jq -r .verdict "$LAB/result.json" | sed 's/^/# /' >&3
    jq '{verdict, cause, findings}' "$LAB/result.json" | holds --arg cause "$1" --arg pattern "$4" \
        '(.cause | test($cause)) and (.verdict | test($pattern)) and any(.findings[]; .message | test($pattern))'
}

@test "C without frame pointers: a linear scan" {
    open_host
    build_c "$LAB/app" wc
    names more_work '/app/wc hash' '/app/wc scan' 'CPU time in find_word \(wc.c:13\), called from main'
}

@test "C: unbuffered writes" {
    open_host
    build_c "$LAB/app" log
    names more_work '/app/log buffered' '/app/log unbuffered' 'in write_lines .*with 600,000 more write system calls'
}

@test "a shell: a process for each file" {
    open_host
    mkdir "$LAB/app/files" && (cd "$LAB/app/files" && seq 1200 | xargs touch)
    names more_work "sh -c 'sha1sum /app/files/*'" 'sh -c '\''for file in /app/files/*; do sha1sum $file; done'\' \
        'for 1,200 more processes of sha1sum'
}

@test "Python: a list for a set" {
    needs_python
    open_host
    names more_work "$PYTHON /app/dedupe.py set" "$PYTHON /app/dedupe.py list" 'CPU time in remove_duplicates \(dedupe.py\), called from main'
}

@test "Python, beside idle threads and a ticker: a slow server, and a retry's sleep" {
    needs_python
    open_host
    needs_server
    names idle "$PYTHON /app/client.py 1 0" "$PYTHON /app/client.py 30 0" 'waiting for the network, on 10.0.0.7:5432, in fetch_price'
    names idle "$PYTHON /app/client.py 10 0" "$PYTHON /app/client.py 10 3" 'sleeping on a timer, in connect_with_retry'
}

@test "a JVM collects garbage, under the options of its image" {
    needs javac
    # Without this option of the image, the collector would run in other threads.
    open_host --change 'ENV JAVA_TOOL_OPTIONS=-XX:+UseSerialGC'
    javac -Xlint:all -Werror -d "$LAB/app" "$PROGRAMS/Shop.java"
    names more_work 'java -Xms1g -Xmx1g -cp /app Shop garbage' 'java -Xmx52m -cp /app Shop garbage' 'CPU time in the thread VM Thread'
    holds '.sides[1] | function("Shop.makeGarbage").total_ns > 0' <"$LAB/result.json"
}

@test "a JVM's lock, and its future, which is no lock" {
    needs javac
    [ "$(nproc)" -ge 2 ] || skip "needs two CPUs"
    open_host
    javac -Xlint:all -Werror -d "$LAB/app" "$PROGRAMS/Shop.java"
    # The threads spin for the lock too, and that CPU time can exceed their wait.
    names 'idle|more_work' 'java -cp /app Shop own' 'java -cp /app Shop shared' 'waiting for a lock, in Shop.book, while its holder was running Shop\.'
    names idle 'java -cp /app Shop future 1' 'java -cp /app Shop future 20' 'is sleeping on a timer, in Shop.pause'
}

@test "stripped Go: a scan in an inlined function, and a retry's sleep" {
    needs go
    open_host
    GOCACHE=$LAB/go go vet "$PROGRAMS/stock.go"
    GOCACHE=$LAB/go go build -ldflags='-s -w' -o "$LAB/app/stock" "$PROGRAMS/stock.go"
    names more_work '/app/stock map 0' '/app/stock scan 0' 'CPU time in main.findArticle \(stock.go.*\), called from main.countStock'
    names idle '/app/stock map 0' '/app/stock map 3' 'sleeping on a timer'
}

@test "node: a scan, under options from -e; and a slow server behind an interval timer" {
    needs node
    open_host
    needs_server
    # Without this option, the program stops at once.
    echo 'global.orders = 40000' >"$LAB/app/settings.js"
    RUN_OPTIONS+=(-e NODE_OPTIONS=--require=/app/settings.js)
    # node's compiler may inline the one function into the other.
    names more_work 'node /app/orders.js map' 'node /app/orders.js find' 'CPU time in (findCustomer|report) \(orders.js:'
    names idle 'node /app/orders.js map 10' 'node /app/orders.js map 300' 'waiting for the network, on 10.0.0.7:5432, in fetchPrice'
}

@test "a job that cannot write a perf map still gets its stacks, and nothing is left in its directory" {
    needs node
    open_host
    mkdir "$LAB/work"
    # As node 24 does by itself.
    echo 'global.orders = 40000
        if (/perf/.test(process.env.NODE_OPTIONS)) require("fs").writeFileSync(`isolate-0x1-${process.pid}-v8.log`, "")' >"$LAB/app/settings.js"
    touch "$LAB/work/mine"
    RUN_OPTIONS+=(-e NODE_OPTIONS=--require=/app/settings.js -w /work -v "$LAB/work:/work")
    local with_volume=("${RUN_OPTIONS[@]}")
    RUN_OPTIONS+=(-v "$LAB/work:/tmp")
    names more_work 'node /app/orders.js map' 'node /app/orders.js find' 'orders.js:'
    [ "$(ls -A "$LAB/work")" = mine ]
    RUN_OPTIONS=("${with_volume[@]}" --read-only --read-only-tmpfs=false)
    names more_work 'node /app/orders.js map' 'node /app/orders.js find' 'CPU time in the command node'
}

@test "a row lock in PostgreSQL, inside the container and as its server" {
    local bin
    bin=$(find /usr/lib/postgresql/*/bin -maxdepth 0 2>/dev/null | tail -1)
    [ -n "$bin" ] || skip "PostgreSQL is not installed"
    open_host
    needs_server
    install -d -o postgres "$LAB/data"
    as_postgres() { setpriv --reuid postgres --regid postgres --clear-groups "$@"; }
    as_postgres "$bin/initdb" --no-sync --auth trust "$LAB/data" >/dev/null
    echo 'host all all 10.0.0.0/24 trust' >>"$LAB/data/pg_hba.conf"
    echo 'create table stock as select 1 as id, 0 as count union select 2, 0' | as_postgres "$bin/postgres" --single -D "$LAB/data" >/dev/null
    cp "$PROGRAMS/stock.sh" "$LAB/app"

    RUN_OPTIONS+=(--user postgres -v "$LAB/data:/data" -e "PATH=$bin:/usr/bin")
    names idle 'sh /app/stock.sh 2 start' 'sh /app/stock.sh 1 start' \
        'waiting for a lock, in XactLockTableWait, while its holder was sleeping on a timer, in pg_sleep'

    serve nsenter --net="$LAB/server.net" setpriv --reuid postgres --regid postgres --clear-groups \
        "$bin/postgres" -D "$LAB/data" -F -h 10.0.0.7 -p 5433 -k '' 2>/dev/null
    eventually in_network client "$bin/pg_isready" -h 10.0.0.7 -p 5433
    RUN_OPTIONS+=(-e PGHOST=10.0.0.7 -e PGPORT=5433)
    names idle 'sh /app/stock.sh 2' 'sh /app/stock.sh 1' 'waiting for the network, on 10.0.0.7:5433'
    kill -INT $! && wait $!
}

@test "a job against itself gets no culprit in 20 trials" {
    open_host
    build_c "$LAB/app" wc
    local side="${RUN_OPTIONS[*]} $HOST /app/wc scan 20000"
    for _ in $(seq 20); do
        compare_with_stacks -r 4 --warmup 0 "$side" "$side" >"$LAB/table" 2>/dev/null
        grep -q '^  duration_time' "$LAB/table"
        run -1 grep 'of the extra time\|of that is' "$LAB/table"
    done
}
