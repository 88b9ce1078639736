# shellcheck shell=bash
# "kubectl oci-perf" on a large cluster. The plugin and the agent that merges are real, and one process stands in for the others.

# cluster_row NODES WORKLOADS WORD...: each node has 100 pods.
cluster_row() {
    local label="$1 nodes, $2 workloads: ${*:3}" stand_ins began ns kib
    oci-perf-cluster --node -- "${@:3}" >"$LAB/line"
    serve python3 "$ROOT/bench/stand_in_agents.py" "$PEER_PORT" "$LAB/peers" "$LAB/line" 100 "$2"
    stand_ins=$!
    eventually curl -sk "https://127.0.0.1:$PEER_PORT"
    { head -n 1 "$LAB/agents" && seq -f 'other-%.0f unforwarded 127.0.0.1 True leaving' "$1"; } >"$LAB/all" && mv "$LAB/all" "$LAB/agents"
    for _ in 1 2 3; do
        began=$(date +%s%N)
        plugin "${@:3}" >"$LAB/answer" 2>"$LAB/errors" || { cat "$LAB/errors" && false; }
        sample "$label" $(($(date +%s%N) - began))
    done
    { printf 'argument %s\n' "${@:3}" && sed '1d; s/^/agent /' "$LAB/agents"; } >"$LAB/question"
    read -r ns kib < <(stopwatch peak "$LAB/question" "$BIN/oci-perf-cluster" --merge none --peer-port "$PEER_PORT" --peer-secret "$LAB/peers" 2>/dev/null)
    row "$label" "$(calculate '%.1f s' "$(median "$label") / 1e9")" "$((kib / 1024)) MiB; merging alone $(calculate '%.1f s' "$ns / 1e9")"
    kill $stand_ins
    wait $stand_ins || true
}

bench_cluster() {
    [ -x "$KUBERNETES/bin/kubectl" ] || { echo "The row \"cluster\" needs kubectl; run scripts/install-dependencies kubernetes" && return; }
    echo "A question for the whole cluster"
    rm -rf "$LAB/reports"
    configure
    create pod spin 100 pause
    confine pod
    prestart pod "$(in_pod some-namespace some-service-7d6fcc9cc-x2x4q web localhost/team/app:2026.12.27), \"oci-perf/workload\": \"deployment/some-service\"" 2>/dev/null
    release pod
    sleep 2
    agents_open
    add_agent 1
    cluster_row 500 5000 ls -A --by workload
    cluster_row 500 50000 ls -A --by workload
    cluster_row 500 5000 top -A --by workload
    cluster_row 500 5000 ls -A
    cluster_row 5000 50000 ls -A --by workload
    kill "${AGENT_PIDS[@]}"
    finish pod
}
