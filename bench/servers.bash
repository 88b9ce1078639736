# shellcheck shell=bash
# What counting costs a server in a container: its throughput, and its p99. The server has the first CPU, and its client the second.

# Each prints the requests in a second, and the p99 in microseconds.
ask_redis() {
    taskset 2 redis-benchmark -p "$REDIS_PORT" -t get -c "$1" -n $(($1 > 1 ? 40000 : 8000)) --csv |
        awk -F '"' 'NR == 2 {printf "%d %d\n", $4, $14 * 1000}'
}
ask_nginx() {
    taskset 2 ab -q -k -c "$1" -n $(($1 > 1 ? 25000 : 6000)) -e "$LAB/percentiles" "http://127.0.0.1:$NGINX_PORT/" |
        awk '/^Requests per second/ {printf "%d ", $4}'
    awk -F, '$1 == 99 {printf "%d\n", $2 * 1000}' "$LAB/percentiles"
}

# time_servers CONTENDER
time_servers() {
    local server clients rate p99
    # The timeline and the CPU demand of a container are sampled often in its first seconds.
    [[ $1 != shared && $1 != attribution ]] || sleep 5
    for _ in 1 2 3; do
        for server in redis nginx; do
            for clients in 1 50; do
                read -r rate p99 < <("ask_$server" $clients)
                sample "$1-$server-$clients-rate" "$rate"
                sample "$1-$server-$clients-p99" "$p99"
            done
        done
    done
}

# serve_in CONTAINER COMMAND...
serve_in() {
    (echo $BASHPID >"$CGROUPS/$1/cgroup.procs" && exec taskset 1 "${@:2}" >/dev/null) &
    SERVERS+=($!)
}

start_servers() {
    REDIS_PORT=$(free_port) NGINX_PORT=$(free_port) SERVERS=()
    echo "daemon off; master_process off; pid $LAB/nginx.pid; events {}
        http { access_log off; keepalive_requests 1000000; server { listen 127.0.0.1:$NGINX_PORT; return 200 ok; } }" >"$LAB/nginx.conf"
    serve_in c1 redis-server --bind 127.0.0.1 --port "$REDIS_PORT" --save ''
    serve_in c2 nginx -e stderr -c "$LAB/nginx.conf"
    eventually redis-cli -p "$REDIS_PORT" ping
    eventually curl -sf "http://127.0.0.1:$NGINX_PORT/"
}

# change CONTENDER SAMPLE QUANTILE: against nothing.
change() { calculate '%+.1f%%' "100 * ($(quantile "$1-$2" "$3") / $(quantile "nothing-$2" "$3") - 1)"; }

bench_servers() {
    local name server clients CROWD=25
    "$ROOT/scripts/install-dependencies" servers
    crowd_create "$CROWD"
    start_servers
    # "again" counts nothing either, and so shows the noise.
    for _ in $(seq $((2 * ROUNDS))); do
        for name in nothing shared attribution again perf; do TIMED=time_servers under $name; done
    done
    kill "${SERVERS[@]}"
    wait "${SERVERS[@]}"
    crowd_end "$CROWD"
    for server in redis nginx; do
        for clients in 1 50; do
            echo "$server with $clients connections ($(quantile nothing-$server-$clients-rate 0.75) requests a second," \
                "p99 $(quantile nothing-$server-$clients-p99 0.25) us)"
            for name in again shared attribution perf; do
                row "$name" "$(change $name $server-$clients-rate 0.75)" "p99 $(change $name $server-$clients-p99 0.25)"
            done
        done
    done
}
