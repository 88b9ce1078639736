#!/usr/bin/env bats
# kubectl oci-perf across several nodes. Each is an agent on loopback; only the finding and forwarding are stood in for.

# shellcheck source=tests/lab/checks.bash
. "$BATS_TEST_DIRNAME/../lab/checks.bash"
# shellcheck source=tests/lab/cluster.bash
. "$BATS_TEST_DIRNAME/../lab/cluster.bash"

# add_node NAME POD CALLS: with one ended run, of that pod of the Deployment "cart".
add_node() {
    local port
    port=$(free_port)
    ANNOTATIONS="$(in_pod shop "$2" web app:1), \"oci-perf/workload\": \"deployment/cart\"" count "$1" getppid "$3"
    mv "$LAB/reports" "$LAB/$1"
    echo "{\"report_dir\": \"$LAB/$1\", \"run_dir\": \"$LAB/run\"}" >"$LAB/$1.json"
    serve oci-perf-node --front "$PARENT-$1" --listen off --queries "127.0.0.1:$port" 2>/dev/null
    serve oci-perf-node --behind "$PARENT-$1" --config "$LAB/$1.json" --no-annotate 2>/dev/null
    eventually curl -sf "http://127.0.0.1:$port/readyz"
    echo "$1 $port True <none>" >>"$LAB/agents"
}

start_nodes() {
    [ -x "$KUBERNETES/bin/kubectl" ] || skip "kubectl is not installed"
    profile $CALLS
    add_node n1 cart-a 11
    add_node n2 cart-b 22
    install -D /dev/stdin "$LAB/bin/kubectl" <<END
#!/bin/bash
case " \$* " in
*" --raw "*) exec $KUBERNETES/bin/kubectl "\$@" ;;
*" get pods "*) grep "^\$(grep -oP 'nodeName=\K\S+' <<<"\$*")" $LAB/agents || true ;;
*" port-forward "*) echo "Forwarding from 127.0.0.1:\$(grep -oP 'pod/\K\d+' <<<"\$*") -> 9754" && exec sleep 60 ;;
*) exit 1 ;;
esac
END
}

plugin() { PATH=$LAB/bin:$PATH busybox sh "$ROOT/packaging/kubectl-oci_perf" "$@" 3>&-; }

@test "a pod is found on whichever node, and a workload on each" {
    start_nodes
    plugin show -n shop cart-b -ojson | holds '.events[0].value == 22'
    plugin show --namespace=shop deployment cart --format json | holds 'map(.events[0].value) == [11, 22]'
    plugin show -n shop deploy/cart --node n2 --json | holds '.events[0].value == 22'
    plugin ls -A -o json | holds 'map(.container.pod.name) == ["cart-a", "cart-b"]'
    plugin ls -n shop cart-a -o json | holds 'length == 1'
    plugin ls -o json | holds '. == []'
    plugin doctor -o json | holds 'map(.node) == ["n1", "n2"]'
    run -0 plugin show -n shop deploy/cart
    [[ $output == "Node n1"*shop/cart-a*"Node n2"*shop/cart-b* ]]
    run -1 plugin show -n shop deploy/cart -o html
    contains "$output" "--node"
    run -1 plugin show -n shop 'a&format=json #%'
    [ "$(grep -c 'no run' <<<"$output")" = 1 ]
}

@test "a node that does not answer is named, beside the others' answers; a mistake is named once" {
    start_nodes
    run -2 plugin ls -A --by colour
    [ "$(grep -c colour <<<"$output")" = 1 ]
    run -2 plugin top --since 1h
    contains "$output" "does not take --since"
    run -2 plugin show shop/cart-a
    contains "$output" "after -n"
    echo "n3 $(free_port) False <none>" >>"$LAB/agents"
    run -1 plugin show -n shop cart-a
    contains "$output" "n3: no answer"
    contains "$output" shop/cart-a
}

@test "a query cannot name a file" {
    start_nodes
    local port
    port=$(awk '{print $2; exit}' "$LAB/agents")
    for query in "show?pod=cart-a&output=$LAB/written" "ls?config=$LAB/n2.json" "export" "ls?limit=0"; do
        [[ $(curl -s "http://127.0.0.1:$port/$query") == "2 1"* ]]
    done
    [ ! -e "$LAB/written" ]
}
