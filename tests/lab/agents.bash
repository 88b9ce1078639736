# shellcheck shell=bash
# Agents on loopback, for the tests and the benchmarks of "kubectl oci-perf". Only the API server is stood in for.
# $LAB/agents has the agents' pods, and $LAB/objects what else the user may look up, in the plugin's columns.

# make_peer_secret DIRECTORY
make_peer_secret() {
    mkdir -p "$1"
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=oci-perf-node -keyout "$1/tls.key" -out "$1/tls.crt" 2>/dev/null
}

agents_open() {
    PEER_PORT=$(free_port)
    make_peer_secret "$LAB/peers"
    : >"$LAB/agents"
    : >"$LAB/objects"
    install -D /dev/stdin "$LAB/bin/kubectl" <<END
#!/bin/bash
case " \$* " in
*" --raw "*) exec $KUBERNETES/bin/kubectl "\$@" ;;
*" get pods "*) cat $LAB/agents ;;
*" -- replicasets "*) grep ^ReplicaSet $LAB/objects ;;
*" -- pod"*) grep ^Pod $LAB/objects ;;
*" create token "*) echo forged ;;
*" port-forward "*) echo "Forwarding from 127.0.0.1:\$(grep -oP 'pod/agent-\K\d+' <<<"\$*") -> 9754" && exec sleep 60 ;;
*) exit 1 ;;
esac
END
}

# add_agent NUMBER [SECRET_DIRECTORY]: of the node nNUMBER, which has the reports in $LAB/nNUMBER. Sets QUERY_PORT, and AGENT_PIDS.
add_agent() {
    QUERY_PORT=$(free_port)
    mkdir -p "$LAB/n$1"
    echo "{\"report_dir\": \"$LAB/n$1\", \"run_dir\": \"$LAB/n$1.run\"}" >"$LAB/n$1.json"
    serve oci-perf-node --front "$PARENT-$1" --listen off --queries "127.0.0.1:$QUERY_PORT" --peers "127.0.1.$1:$PEER_PORT" \
        --peer-secret "${2:-$LAB/peers}" 2>/dev/null
    AGENT_PIDS=($!)
    serve oci-perf-node --behind "$PARENT-$1" --config "$LAB/n$1.json" --no-annotate 2>/dev/null
    AGENT_PIDS+=($!)
    eventually curl -sf "http://127.0.0.1:$QUERY_PORT/readyz"
    echo "n$1 agent-$QUERY_PORT 127.0.1.$1 True <none>" >>"$LAB/agents"
}

# Under busybox's shell, which has little beyond POSIX.
plugin() { PATH=$LAB/bin:$PATH busybox sh "$ROOT/packaging/kubectl-oci_perf" "$@" 3>&-; }
