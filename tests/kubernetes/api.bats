#!/usr/bin/env bats
# A real kube-apiserver and etcd, on loopback.

# shellcheck source=tests/lab/checks.bash
. "$BATS_TEST_DIRNAME/../lab/checks.bash"

PATH=$LAB_CACHE/kubernetes/bin:$PATH

# certify NAME SUBJECT
certify() {
    openssl req -x509 -newkey rsa:2048 -nodes -CA "$API/ca.crt" -CAkey "$API/ca.key" -subj "$2" -keyout "$API/$1.key" \
        -out "$API/$1.crt" -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:false 2>/dev/null
}

# write_kubeconfig NAME OPTION...: as kubectl writes one.
write_kubeconfig() {
    local config=(kubectl --kubeconfig "$API/$1.conf" config)
    "${config[@]}" set-cluster lab --server "https://127.0.0.1:$API_PORT" --certificate-authority "$API/ca.crt" --embed-certs
    "${config[@]}" set-credentials user "${@:2}"
    "${config[@]}" set-context lab --cluster lab --user user
    "${config[@]}" use-context lab
}

admin() { kubectl --kubeconfig "$API/admin.conf" --cache-dir "$API/cache" "$@"; }

setup_file() {
    command -v kube-apiserver etcd kubectl >/dev/null || return 0
    local etcd
    API=$BATS_FILE_TMPDIR API_PORT=$(free_port) etcd=http://127.0.0.1:$(free_port)
    export API API_PORT
    openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=lab -keyout "$API/ca.key" -out "$API/ca.crt" 2>/dev/null
    certify server /CN=server
    certify admin /O=system:masters/CN=admin
    certify kubelet /O=system:nodes/CN=system:node:n1
    etcd --data-dir "$API/etcd" --listen-client-urls "$etcd" --advertise-client-urls "$etcd" \
        --listen-peer-urls "http://127.0.0.1:$(free_port)" --unsafe-no-fsync >"$API/etcd.log" 2>&1 3>&- &
    echo $! >"$API/pids"
    kube-apiserver --etcd-servers "$etcd" --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --secure-port "$API_PORT" \
        --endpoint-reconciler-type none --tls-cert-file "$API/server.crt" --tls-private-key-file "$API/server.key" \
        --client-ca-file "$API/ca.crt" --authorization-mode Node,RBAC --enable-admission-plugins NodeRestriction \
        --service-account-issuer lab --service-account-key-file "$API/ca.key" --service-account-signing-key-file "$API/ca.key" \
        --allow-privileged --service-cluster-ip-range 10.0.0.0/24 >"$API/server.log" 2>&1 3>&- &
    echo $! >>"$API/pids"
    write_kubeconfig admin --client-certificate "$API/admin.crt" --client-key "$API/admin.key" --embed-certs
    write_kubeconfig kubelet --client-certificate "$API/kubelet.crt" --client-key "$API/kubelet.key"
    TIMEOUT=90 eventually admin get --raw /readyz || { tail -n 5 "$API"/*.log && false; }
    for node in n1 n2; do
        admin create -f - <<<"{\"apiVersion\": \"v1\", \"kind\": \"Node\", \"metadata\": {\"name\": \"$node\", \"annotations\": {\"other\": \"kept\"}}}"
    done
}

teardown_file() { [ -z "${API:-}" ] || xargs kill -KILL <"$API/pids"; }

node_holds() { admin get node "$1" -o json | holds ".metadata.annotations | $2"; }

@test "as a kubelet under NodeRestriction: its own Node only, others' annotations kept, no needless change, removable" {
    needs kube-apiserver
    grep -q 'client-key: kubelet.key' "$API/kubelet.conf" # relative
    ANNOTATIONS=$(in_pod shop cart web nginx) count app spin 50
    ANNOTATIONS='"oci-perf/profile": "nope"' count skipped
    agent() { oci-perf-node --kubeconfig "$API/kubelet.conf" "$@"; }
    agent --once --node-name n1
    node_holds n1 '.other == "kept" and (.["oci-perf/pmu"] | fromjson | .backend == "cgroup" and (.profiles | index("software") != null)) and
        (.["oci-perf/summary"] | fromjson | .counted == 1 and .skipped == 1 and .top[0].pod == "cart")'
    local version
    version=$(admin get node n1 -o 'jsonpath={.metadata.resourceVersion}')
    agent --once --node-name n1
    [ "$(admin get node n1 -o 'jsonpath={.metadata.resourceVersion}')" = "$version" ]
    run -1 agent --once --node-name n2
    contains "$output" "HTTP 403"
    agent --remove-annotations --node-name n1
    node_holds n1 '. == {other: "kept"}'
}

@test "a kubeconfig with inline certificates, or with a token; a missing Node" {
    needs kube-apiserver
    oci-perf-node --once --kubeconfig "$API/admin.conf" --node-name n1
    run -1 oci-perf-node --once --kubeconfig "$API/admin.conf" --node-name n3
    contains "$output" "HTTP 404"
    write_kubeconfig stranger --token wrong
    run -1 oci-perf-node --once --kubeconfig "$API/stranger.conf" --node-name n1
    contains "$output" "HTTP 401"
}

@test "the shipped manifests are valid, and the service account can do just what it must" {
    needs kube-apiserver
    admin apply --validate=strict --warnings-as-errors -f "$ROOT/packaging/kubernetes/oci-perf-node.yaml"
    local account=/var/run/secrets/kubernetes.io/serviceaccount
    admin -n oci-perf create token oci-perf-node --bound-object-kind Node --bound-object-name n2 >"$LAB/token"
    
    # As under the chart's "privileged: false": its own pid namespace, and one capability.
    in_pod_on() {
        NODE_NAME=$1 KUBERNETES_SERVICE_HOST=127.0.0.1 KUBERNETES_SERVICE_PORT=$API_PORT unshare --mount --pid --fork --mount-proc sh -ec "
            mount -t tmpfs tmpfs /run; mkdir -p $account; cp $LAB/token $API/ca.crt $account
            setpriv --bounding-set -all,+perfmon --no-new-privs oci-perf-node --once ${2:-}"
    }
    create live spin 100 pause
    prestart live
    release live
    eventually expect live '.events[0].value > 9e7'
    eventually in_pod_on n2
    node_holds n2 '.other == "kept" and (.["oci-perf/summary"] | fromjson | .top[0].container == "live")'
    expect live '.run.outcome == "running"'
    denied() {
        curl -s --cacert "$API/ca.crt" -H "Authorization: Bearer $(cat "$LAB/token")" -H 'Content-Type: application/merge-patch+json' \
            -X PATCH -d "$1" "https://127.0.0.1:$API_PORT/api/v1/nodes/n2?dryRun=All" | grep 'may change only'
    }
    eventually denied '{"spec": {"unschedulable": true}}'
    denied '{"metadata": {"labels": {"mine": "yes"}}}'
    denied '{"metadata": {"annotations": {"other": null}}}'
    in_pod_on n2 --remove-annotations
    node_holds n2 '. == {other: "kept"}'
    run -1 in_pod_on n1
    contains "$output" "only its own Node"
    admin -n oci-perf create token oci-perf-node >"$LAB/token"
    run -1 in_pod_on n2
    contains "$output" "a token that names it"
}
