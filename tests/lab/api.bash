# shellcheck shell=bash
# faulty_api.py as the agent's API server, for the tests and the benchmarks.

# start_api ANSWER...: a stand-in that gives those answers in turn, and then 200. Sets API, and writes a kubeconfig.
start_api() {
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=api -addext subjectAltName=IP:127.0.0.1 \
        -keyout "$LAB/key.pem" -out "$LAB/ca.pem" 2>/dev/null
    PORT=${PORT:-$(free_port)}
    : >"$LAB/requests"
    serve python3 "$ROOT/tests/lab/faulty_api.py" "$PORT" "$LAB/" "$@"
    API=$!
    export API
    echo first >"$LAB/token"
    cat >"$LAB/kubeconfig" <<EOF
current-context: here
contexts: [{name: other, context: {cluster: none}}, {name: here, context: {cluster: c, user: u}}]
clusters: [{name: c, cluster: {server: "https://127.0.0.1:$PORT", certificate-authority: ca.pem}}]
users: [{name: u, user: {tokenFile: token}}]
EOF
    eventually test -e "$LAB/listening"
    rm "$LAB/listening"
}
