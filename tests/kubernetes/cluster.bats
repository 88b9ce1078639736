#!/usr/bin/env bats
# The image and the chart under a real kubelet. The tests follow one cluster, in order, from install to removal.

# shellcheck source=tests/lab/checks.bash
. "$BATS_TEST_DIRNAME/../lab/checks.bash"
# shellcheck source=tests/lab/cluster.bash
. "$BATS_TEST_DIRNAME/../lab/cluster.bash"

export TIMEOUT=60
FEATURES=/etc/kubernetes/node-feature-discovery/features.d
CHART=(oci-perf packaging/helm/oci-perf -n oci-perf --set image.repository=localhost/oci-perf-node -f tests/kubernetes/values.yaml)
if [ -n "${OCI_PERF_LAB_CRIO:-}" ]; then
    RUNTIME=crio RUNTIME_CONFIG=/etc/crio/crio.conf NRI_ON='enable_nri = true' NRI_OFF='enable_nri = false' IS_UP=(crio status info)
else
    RUNTIME=containerd RUNTIME_CONFIG=/etc/containerd/config.toml NRI_ON='disable = false' NRI_OFF='disable = true' IS_UP=(ctr version)
fi

setup_file() { [ "$(id -u)" != 0 ] || ! cluster_can_run || cluster_open; }
teardown_file() { cluster_close; }

setup() {
    [ -n "${CLUSTER:-}" ] || skip "needs root, a kubelet, and hybrid cgroups"
    lab_open
}

teardown() {
    [ -z "${CLUSTER:-}" ] || [ -n "${BATS_TEST_COMPLETED:-}" ] || { kubectl get pods -A && agent_log; } || true
    lab_close
}

# start_pod NAME STEP...: in the namespace "shop".
start_pod() { kubectl -n shop run "$1" --image "$IMAGE" --image-pull-policy Never --restart Never "${POD_OPTIONS[@]}" --command -- /workload "${@:2}"; }
run_pod() { start_pod "$@" && kubectl -n shop wait "pod/$1" --for 'jsonpath={.status.phase}=Succeeded' --timeout 30s; }
# release_pod STEP...: lets the pod with those steps go past a pause.
release_pod() { on_node pkill -USR1 -xf "/workload $*"; }

# shows WHAT [OPTION...] EXPRESSION
shows() { kubectl oci-perf show -n shop "${@:1:$#-1}" --format json | holds "${*: -1}"; }
lists() { kubectl oci-perf ls -n shop "${@:1:$#-1}" --format json | holds "${*: -1}"; }
made_calls() { shows "$1" ".run.outcome == \"complete\" and own(\"$CALLS\") == $2"; }
node_holds() { kubectl get node n1 -o json | holds ".metadata.annotations[\"oci-perf/$1\"] | fromjson | $2"; }
has_no_annotations() { kubectl get node n1 -o json | holds '.metadata.annotations | keys | all(startswith("oci-perf/") | not)'; }

agents() { kubectl -n oci-perf get pods -l app.kubernetes.io/name=oci-perf-node -o json; }
agent_log() { kubectl -n oci-perf logs -l app.kubernetes.io/name=oci-perf-node -c counter --tail 100; }
agent_has_logged() { agent_log | grep -q "$1"; }
counter_pid() { on_node pgrep -f '^/usr/bin/oci-perf-node --nri'; }
has_one_agent() { agents | holds '.items | length == 1 and all(.[0].status.containerStatuses[]; .ready)'; }
await_agent() { kubectl -n oci-perf rollout status daemonset/oci-perf-node --timeout 60s && eventually has_one_agent; }
is_connected() { kubectl oci-perf doctor -o json | holds '.[0].findings | any(.check == "NRI" and .status == "ok")'; }
metrics_url() { agents | jq -r '"http://\(.items[0].status.podIP):9753/metrics"'; }
# scrape_token: what the chart's PodMonitor tells Prometheus to send.
scrape_token() {
    local reference
    reference=$(helm template "${CHART[@]}" --set metrics.podMonitor.enabled=true --show-only templates/monitoring.yaml |
        kubectl label --local -f - read=yes -o json | jq -c '.spec.podMetricsEndpoints[0].authorization.credentials')
    kubectl -n oci-perf get secret "$(jq -r .name <<<"$reference")" -o json | jq -r --argjson it "$reference" '.data[$it.key] | @base64d'
}
restart_runtime() { on_node daemon stop $RUNTIME && on_node daemon start $RUNTIME && eventually on_node "${IS_UP[@]}"; }

@test "one helm install counts a pod that is older than it, and restarts nothing" {
    kubectl create namespace shop
    eventually start_pod old getppid 5 pause getppid 77 pause
    kubectl -n shop wait pod/old --for condition=Ready
    touch "$LAB/before"
    helm install "${CHART[@]}" --create-namespace
    await_agent
    eventually shows old '.run.outcome == "running" and .run.backend == "shared" and (.run.reason | contains("began late"))'
    release_pod getppid 5 pause getppid 77 pause
    eventually shows old "event(\"$CALLS\").value == 77"
    kubectl -n shop get pod old -o json | holds '.status.containerStatuses[0].restartCount == 0'
    [ "$(grep -cE 'starting containerd|Starting CRI-O' "$CLUSTER/share/$RUNTIME.log")" = 1 ]
    [ -z "$(find "$CLUSTER/upper" -type f -newer "$LAB/before" \( -perm /111 -o -path "*/etc/$RUNTIME/*" \))" ]
    kubectl oci-perf doctor -o json | holds '.[0] | .node == "n1" and all(.findings[]; .status != "problem")'
    node_holds pmu '.nri.connected and .backend == "shared" and (.partial_profiles | index("topdown") == null or .hardware_counts)'
}

@test "a 100 ms Job, an init container, a crash loop, a throttled pod and an OOM kill have their counts and findings" {
    kubectl -n shop apply -f tests/kubernetes/workloads.yaml
    eventually made_calls job/brief 1111
    shows job/brief '.container.pod.workload == "job/brief" and .container.image == "localhost/workload:1" and .run.exit.code == 0 and
        .host.name == "n1" and own("task-clock") >= 1e8 and (resource("cpu_user").value + resource("cpu_system").value | . >= 1e8 and . < 2.5e8)'
    eventually shows staged -c init '.run.outcome == "complete" and (own("page-faults") | near(5025; 0.004))'
    eventually shows staged -c app "own(\"$CALLS\") == 2222"
    eventually lists crashing "map(select(.run.outcome == \"complete\")) | length >= 3 and
        all(own(\"$CALLS\") == 333 and .run.exit.code == 3 and .findings[0].cause == \"failed\")"
    eventually shows throttled '.run.outcome == "complete" and .findings[0].cause == "cpu_limit" and .limits.cpus == 0.1 and
        own("task-clock") >= 4e8 and (.run.duration_ns | near(4e9; 0.25))'
    eventually shows greedy '.findings[0].cause == "oom_kill" and .run.exit.signal == 9 and (resource("memory_peak").value | near(64 * 1048576; 0.02))'
    run -0 kubectl oci-perf show -n shop throttled
    contains "$output" "Raise resources.limits.cpu to "
    shows throttled '.requests == {cpus: 0.05, memory_bytes: 268435456, memory_is_estimate: true} and .findings[0].remedy.cpus > 0.1'
}

@test "reports know their workload, and annotations choose for one container" {
    for workload in deployment/web statefulset/db daemonset/logs; do
        eventually shows $workload ".container.pod.workload == \"$workload\" and own(\"$CALLS\") == 44"
    done
    kubectl -n shop get replicasets,controllerrevisions -o json | jq -c '[.items[].metadata.name] | sort' >"$LAB/revisions"
    lists --by revision "map(.container.pod.revision // empty) | sort == $(<"$LAB/revisions")"
    kubectl -n shop rollout restart deployment/web
    kubectl -n shop rollout status deployment/web --timeout 60s
    kubectl -n shop delete deployment web --cascade=foreground
    eventually lists deployment/web 'length == 2 and all(.run.outcome == "complete" and .run.stopped_by_engine and .findings == [])'
    lists deployment/web --by workload '.[0].findings == []'
    shows db-0 '.limits.memory_bytes == null'
    [ $RUNTIME != crio ] || shows db-0 '.container | [.image_id, .image_digest] | all(startswith("sha256:"))'
    lists --by workload 'map(.container.name) | contains(["shop/job/brief", "shop/deployment/web", "shop/crashing"])'
    shows staged 'map({(.container.name): .run.profile}) | add == {init: "default", app: "default", other: "software"}'
    run -0 kubectl oci-perf top -n shop
    contains "$output" db-0/app
    run -1 kubectl oci-perf show -n elsewhere staged
    contains "$output" "no run of staged in the namespace elsewhere"
    run_pod namesake getppid 1
    made_calls namesake 1
    kubectl -n shop delete pod namesake
    POD_OPTIONS=(--annotations oci-perf/profile=off)
    run_pod namesake getppid 2
    run -1 kubectl oci-perf show -n shop namesake
    lists namesake 'length == 1'
}

@test "a skipped run is one Event however often it restarts, and the Node's summary has the findings" {
    eventually lists typo 'length >= 3'
    kubectl -n shop get events --field-selector reason=NotCounted -o json |
        holds '.items | length == 1 and .[0].involvedObject.name == "typo" and (.[0].message | contains("did you mean \"default\""))'
    eventually node_holds summary '.findings.failed >= 1 and (.top | map(select(.pod == "crashing")) | length == 1)'
    kubectl -n shop delete pod crashing typo --grace-period 1
    POD_OPTIONS=(--override-type strategic --overrides '{"spec": {"containers": [{"name": "steady", "resources": {"limits": {"cpu": "100m"}}}]}}')
    start_pod steady spin 100000
    eventually node_holds summary '.findings.cpu_limit == 1 and .findings.failed == 0 and (.top[0] | .pod == "steady" and (.cpus | near(0.1; 0.1)))'
    kubectl -n shop delete pod steady --grace-period 1
}

@test "a real Prometheus has the same counts and findings" {
    needs prometheus
    cat >"$LAB/prometheus.yaml" <<END
global: {scrape_interval: 1s}
rule_files: [$ROOT/packaging/prometheus/rules.yaml]
scrape_configs:
  - job_name: pods
    honor_labels: true
    authorization: {credentials: "$(scrape_token)"}
    static_configs: [{targets: [$(agents | jq '.items[0] | "\(.status.podIP):\(.metadata.annotations["prometheus.io/port"])"')]}]
END
    serve nsenter --net --target "$(cat "$CLUSTER/init.pid")" prometheus --config.file "$LAB/prometheus.yaml" \
        --storage.tsdb.path "$LAB/tsdb" --web.listen-address 127.0.0.1:9090 2>"$LAB/log"
    answers() { in_node_network curl -sf http://127.0.0.1:9090/api/v1/query --data-urlencode "query=$1" | holds "[.data.result[].value[1] | tonumber] | $2"; }
    local calls="oci_perf_events_total{namespace=\"shop\",event=\"$CALLS\""
    eventually answers "$calls,workload=\"job/brief\"}" '. == [1111]'
    answers "$calls,pod=\"old\"}" '. == [77]'
    answers "$calls,pod=\"crashing\",run!=\"\"} > 0" 'length >= 3 and all(. == 333)'
    answers 'oci_perf_events_total{pod="staged",container="init",event="page-faults"}' '.[0] | near(5025; 0.02)'
    answers 'oci_perf_finding{pod="throttled",cause="cpu_limit"}' '. == [1]'
    answers 'oci_perf_finding{pod="greedy",cause="oom_kill"}' '. == [1]'
    answers 'oci_perf_finding{pod="crashing",cause="failed"}' 'length >= 3'
    answers 'oci_perf_runs_total{outcome="skipped"}' '.[0] >= 3'
}

@test "a restricted pod with no token reads nothing from /metrics, and the image's tag is the programs' version" {
    local restricted='{"spec": {"automountServiceAccountToken": false, "containers": [{"name": "curious", "securityContext": {
        "runAsNonRoot": true, "runAsUser": 1000, "allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]},
        "seccompProfile": {"type": "RuntimeDefault"}}}]}}'
    kubectl -n shop run curious --image "$IMAGE" --image-pull-policy Never --restart Never --override-type strategic \
        --overrides "$restricted" --command -- /bin/busybox wget -qO- "$(metrics_url)"
    kubectl -n shop wait pod/curious --for 'jsonpath={.status.phase}=Failed' --timeout 30s
    run -0 kubectl -n shop logs curious
    contains "$output" "401 Unauthorized"
    [[ $output != *oci_perf_* ]]
    kubectl -n shop delete pod curious
    agents | holds "all(.items[0].spec.containers[]; .image | endswith(\":$(oci-perf --version | cut -d' ' -f2)\"))"
}

@test "only a reader reads reports, and is not root by it; what listens has no privilege, and what has listens on nothing" {
    local agent address server counter
    agent=$(agents | jq -r '.items[0].metadata.name') address=$(agents | jq -r '.items[0].status.podIP')
    shows job/brief --as reader "own(\"$CALLS\") == 1111"
    shows staged -c init --as reader '.container.name == "init"'
    run -1 kubectl oci-perf ls -A --as stranger
    contains "$output" oci-perf-reader
    run -1 kubectl --as reader -n oci-perf exec "$agent" -- oci-perf ls
    contains "$output" orbidden
    run -7 on_node curl -s "http://$address:9754/node?argument=ls"
    run -22 on_node curl -sf "http://$address:9753/node?argument=ls"
    run -22 on_node curl -skf "https://$address:9755/node?argument=ls"

    server=$(on_node pgrep -f '^/usr/bin/oci-perf-node --front') counter=$(counter_pid)
    [ "$(on_node grep -cE '^(Cap(Prm|Eff|Bnd):\s0+|Uid:\s9753.*|NoNewPrivs:\s1)$' "/proc/$server/status")" = 5 ]
    # The kubelet's own files are root's, in any pod.
    run -0 on_node cat "/proc/$server/mounts"
    run -1 grep -vE ' ro[, ]|^\S+ /(proc|dev|sys|etc/(hosts|hostname|resolv.conf))[/ ]' <<<"$output"
    run -0 on_node nsenter --net --target "$counter" ss --listening --tcp --udp --unix --processes
    contains "$output" "pid=$server,"
    [[ $output != *"pid=$counter,"* ]]
    run -1 on_node grep -rl hunter2 /run/oci-perf /var/lib/oci-perf /var/log/pods
}

@test "an upgrade loses no count of the shared backend; a keeper's run ends partial, and is adopted again" {
    local steps=(getppid 10 pause getppid 20 pause getppid 30)
    start_pod across "${steps[@]}"
    eventually shows across "own(\"$CALLS\") == 10"
    helm upgrade "${CHART[@]}" --set config.max_reports=5000
    release_pod "${steps[@]}"
    run_pod meanwhile getppid 8
    await_agent
    release_pod "${steps[@]}"
    eventually made_calls across 60
    lists across 'length == 1'
    lists meanwhile "length == 1 and (.[0] | own(\"$CALLS\") == 8)"
    eventually lists staged -c other 'map(.run.outcome) == ["running", "partial"] and (.[1] | own("page-faults") | near(725; 0.03))'
    node_holds pmu .nri.connected
    on_node test -s "$FEATURES/oci-perf"
}

@test "pods start while the agent hangs, and while it is dead; it counts again afterwards" {
    local counter
    counter=$(counter_pid)
    on_node kill -STOP "$counter"
    start_pod while-hung pause getppid 6
    kubectl -n shop wait pod/while-hung --for condition=Ready
    on_node kill -CONT "$counter"
    eventually shows while-hung '.run.outcome == "running"'
    release_pod pause getppid 6
    eventually shows while-hung ".run.ended and event(\"$CALLS\").value == 6"

    on_node kill -KILL "$counter"
    run_pod while-dead getppid 1
    eventually is_connected
    run_pod revived getppid 9
    made_calls revived 9
    shows old "event(\"$CALLS\").value == 77"
}

@test "a broken configuration stops no pod, says what is wrong, and leaves the working agent in place" {
    run -1 helm upgrade "${CHART[@]}" --set atribution=true
    contains "$output" atribution
    helm upgrade "${CHART[@]}" --set 'profiles.default.events={cylces}'
    eventually agent_has_logged 'did you mean "cycles"'
    run -1 kubectl oci-perf doctor
    contains "$output" "is not ready"
    run_pod while-broken getppid 4
    made_calls while-broken 4
    helm rollback oci-perf -n oci-perf
    await_agent
}

@test "across a restart of the runtime; with NRI off, the log, the Node and doctor give the remedy" {
    restart_runtime
    eventually is_connected
    run_pod restarted getppid 3
    made_calls restarted 3

    on_node sed -i "s/$NRI_ON/$NRI_OFF/" $RUNTIME_CONFIG
    restart_runtime
    run_pod without-nri getppid 2
    eventually node_holds pmu ".nri | .connected == false and (.remedy | contains(\"$NRI_ON\"))"
    agent_has_logged "NRI is off.*$NRI_ON"
    run -1 kubectl oci-perf doctor
    contains "$output" "$NRI_ON"
    on_node sed -i "s/$NRI_OFF/$NRI_ON/" $RUNTIME_CONFIG
    restart_runtime
    eventually node_holds pmu .nri.connected
    lists old "length == 1 and (.[0] | event(\"$CALLS\").value == 77)"
}

@test "the values: annotated pods only, attribution, and what goes to other tools" {
    local others=(--set 'metrics.dashboard.enabled=true,networkPolicy.enabled=true,openShift=true'
        --set-json 'networkPolicy.from=[{"podSelector": {}}]')
    local token
    token=$(scrape_token)
    helm upgrade "${CHART[@]}" "${others[@]}" --set count=annotated,attribution=true,nodeAnnotations.enabled=false,nodeFeatures.enabled=false
    await_agent
    on_node curl -sf -o /dev/null -H "Authorization: Bearer $token" "$(metrics_url)" # an upgrade keeps the token
    eventually has_no_annotations
    on_node test ! -e "$FEATURES/oci-perf"
    run_pod unasked getppid 1
    POD_OPTIONS=(--annotations oci-perf/profile=default)
    run_pod asked name busy spin 50
    shows asked '.attribution.status == "counted" and .commands[0].name == "busy"'
    lists unasked '. == []'
    kubectl -n oci-perf get configmap oci-perf-dashboard -o json | holds '.data["oci-perf.json"] | fromjson | .panels | length > 5'
    kubectl get clusterrole oci-perf-node -o json | holds 'any(.rules[]; .resourceNames == ["privileged"])'

    # This cluster has no Prometheus Operator, so these two are only read.
    helm template "${CHART[@]}" --set metrics.podMonitor.enabled=true,metrics.rules.enabled=true,metrics.rules.labels.release=mine \
        --show-only templates/monitoring.yaml | kubectl label --local -f - read=yes -o json | jq -s . >"$LAB/monitoring.json"
    holds '.[0].spec.podMetricsEndpoints[0].honorLabels and .[1].metadata.labels.release == "mine"' <"$LAB/monitoring.json"
    jq '.[1].spec' "$LAB/monitoring.json" >"$LAB/rules.yaml"
    promtool check rules "$LAB/rules.yaml"
}

@test "helm uninstall leaves no annotation, label file, pin or process; reports stay, and pods start" {
    helm upgrade "${CHART[@]}"
    await_agent
    eventually node_holds summary '.counted > 0'
    on_node test -s "$FEATURES/oci-perf"
    helm uninstall oci-perf -n oci-perf
    has_no_annotations
    [ -z "$(on_node find "$FEATURES" /sys/fs/bpf /run/oci-perf -mindepth 1 -not -name '*.debug')" ]
    run -1 on_node pgrep oci-perf
    on_node sh -c 'cat /var/lib/oci-perf/reports/*.json' | holds -s "any(.container.name == \"old\" and event(\"$CALLS\").value == 77)"
    run_pod afterwards getppid 1
}
