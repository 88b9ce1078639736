#!/usr/bin/env bats
# A real Prometheus.

# shellcheck source=tests/lab/checks.bash
. "$BATS_TEST_DIRNAME/../lab/checks.bash"

@test "the recording rules give the right ratios" {
    needs promtool
    promtool test rules "$BATS_TEST_DIRNAME/rules-test.yaml"
}

@test "each alert fires for its fault, and for nothing else" {
    needs promtool
    promtool test rules "$BATS_TEST_DIRNAME/alerts-test.yaml"
}

@test "PromQL returns the known counts of podman containers, and every query of the dashboard has an answer" {
    needs prometheus
    needs_podman
    # Software events under the hardware's names, so that the dashboard has data on a machine without a PMU.
    profile "$CALLS,task-clock,page-faults,context-switches,cpu-clock/name=cycles/,minor-faults/name=instructions/,cs/name=cache-misses/"
    start_agent --no-annotate
    local address queries=0
    address=127.0.0.1:$(free_port)
    printf '{global: {scrape_interval: 1s}, scrape_configs: [{job_name: node, static_configs: [{targets: ["%s"]}]}]}' "$AGENT_ADDRESS" >"$LAB/prometheus.yaml"
    serve prometheus --config.file "$LAB/prometheus.yaml" --storage.tsdb.path "$LAB/tsdb" --web.listen-address "$address" 2>"$LAB/log"
    answers() { curl -sf "http://$address/api/v1/query" --data-urlencode "query=$1" | holds ".data.result | $2"; }

    podman_run -d --name steady "$IMAGE" /bin/sh -c 'while :; do /workload faults 500 sleep 100; done'
    podman_run -d --name limited --cpus 0.05 "$IMAGE" /workload spin 100000
    for calls in 0 1111 22222; do
        podman_run --rm --name "brief-$calls" "$IMAGE" /workload getppid $calls
    done
    TIMEOUT=40 eventually answers "sum by (container) (oci_perf_events_total{event=\"$CALLS\",container=~\"brief.*\"}) - $(value brief-0 $CALLS)" \
        'map({(.metric.container): .value[1]}) | add == {"brief-0": "0", "brief-1111": "1111", "brief-22222": "22222"}'
    while read -r query; do
        eventually answers "$query" 'length > 0'
        queries=$((queries + 1))
    done < <(jq -r '.panels[].targets[].expr | gsub("\\$__rate_interval"; "1m") | gsub("\\$namespace"; ".*")' "$ROOT/packaging/grafana/dashboard.json")
    [ $queries -ge 6 ]
    answers "$(jq -r '.panels[0].targets[0].expr | gsub("\\$namespace"; ".*")' "$ROOT/packaging/grafana/dashboard.json")" \
        'map(select(.metric.cause == "cpu_limit").value[1] | tonumber) | length == 1 and .[0] > 0.8'
    answers 'sum(resets(oci_perf_events_total[5m]))' '.[0].value[1] == "0"'
}
