rule_files: [../../packaging/prometheus/rules.yaml]
tests:
  - name: throttling alerts once for a workload, but not if it is brief or slight, and ends with the throttling
    interval: 1m
    input_series:
      - {series: 'oci_perf_held_back_ratio{namespace="shop",workload="deployment/cart",pod="a",run="1",cause="cpu_limit"}', values: 0.5x20 stale}
      - {series: 'oci_perf_held_back_ratio{namespace="shop",workload="deployment/cart",pod="b",run="2",cause="cpu_limit"}', values: 0.3x20 stale}
      - {series: 'oci_perf_held_back_ratio{namespace="shop",workload="deployment/brief",pod="c",run="3",cause="cpu_limit"}', values: _x3 0.9x7 stale}
      - {series: 'oci_perf_held_back_ratio{namespace="shop",workload="deployment/slight",pod="d",run="4",cause="cpu_limit"}', values: 0.15x30}
    alert_rule_test:
      - {eval_time: 9m, alertname: OciPerfWorkloadThrottled}
      - eval_time: 15m
        alertname: OciPerfWorkloadThrottled
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, workload: deployment/cart, cause: cpu_limit}
            exp_annotations:
              summary: A CPU limit holds a workload back.
              description: A container of shop/deployment/cart loses 50% of its time to a CPU limit. "kubectl oci-perf advise" says what to set.
      - {eval_time: 15m, alertname: OciPerfWorkloadStarved}
      - {eval_time: 23m, alertname: OciPerfWorkloadThrottled}

  - name: without a history the kernel's totals stand in, and throttling is not taken for starving
    interval: 1m
    input_series:
      - {series: 'oci_perf_now_unknown{namespace="shop",pod="capped",run="1"}', values: 1x20}
      - {series: 'container_cpu_cfs_throttled_seconds_total{namespace="shop",pod="capped",run="1"}', values: 0+30x20}
      - {series: 'container_pressure_cpu_stalled_seconds_total{namespace="shop",pod="capped",run="1"}', values: 0+30x20}
      - {series: 'oci_perf_now_unknown{namespace="shop",pod="starved",run="2"}', values: 1x20}
      - {series: 'oci_perf_cpu_throttled_seconds_total{namespace="shop",pod="starved",run="2"}', values: 0x20}
      - {series: 'oci_perf_cpu_starved_seconds_total{namespace="shop",pod="starved",run="2"}', values: 0+45x20}
      - {series: 'oci_perf_cpu_throttled_seconds_total{namespace="shop",pod="known",run="3"}', values: 0+30x20}
    alert_rule_test:
      - eval_time: 15m
        alertname: OciPerfWorkloadThrottled
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, workload: pod/capped, cause: cpu_limit}
            exp_annotations:
              summary: A CPU limit holds a workload back.
              description: A container of shop/pod/capped loses 50% of its time to a CPU limit. "kubectl oci-perf advise" says what to set.
      - eval_time: 15m
        alertname: OciPerfWorkloadStarved
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, workload: pod/starved, cause: cpu_contention}
            exp_annotations:
              summary: Other processes keep a workload off the CPU.
              description: A container of shop/pod/starved waits for a CPU for 75% of its time. Raise its CPU request; "kubectl oci-perf show" names the pod.

  - name: thrashing alerts without a share of the time, and under exported labels
    interval: 1m
    input_series:
      - {series: 'oci_perf_finding_now{namespace="agent",exported_namespace="bank",workload="statefulset/db",run="1",cause="memory_limit"}', values: 1x10}
    alert_rule_test:
      - {eval_time: 4m, alertname: OciPerfWorkloadThrashing}
      - eval_time: 6m
        alertname: OciPerfWorkloadThrashing
        exp_alerts:
          - exp_labels: {severity: warning, namespace: agent, exported_namespace: bank, workload: statefulset/db}
            exp_annotations:
              summary: A workload is short of memory, and reads the same pages again and again.
              description: A container of bank/statefulset/db thrashes. "kubectl oci-perf advise" says what to set.

  - name: an OOM kill alerts for ten minutes, also in a run that was first scraped after it, and not again for a new agent
    interval: 1m
    input_series:
      - {series: 'oci_perf_oom_kills_total{namespace="shop",workload="job/brief",pod="a",run="1",instance="old"}', values: _x20 1 1 stale}
      - {series: 'oci_perf_oom_kills_total{namespace="shop",workload="job/brief",pod="b",run="2",instance="old"}', values: 0x19 1x19 stale}
      - {series: 'oci_perf_oom_kills_total{namespace="shop",workload="job/brief",pod="b",run="2",instance="new"}', values: _x40 1x10}
    alert_rule_test:
      - {eval_time: 19m, alertname: OciPerfWorkloadOOMKilled}
      - eval_time: 25m
        alertname: OciPerfWorkloadOOMKilled
        exp_alerts:
          - exp_labels: {severity: warning, namespace: shop, workload: job/brief}
            exp_annotations:
              summary: A workload has run out of memory.
              description: >-
                The kernel has killed 2 of the processes of shop/job/brief in the last 10 minutes. "kubectl oci-perf advise" gives a lower
                bound for its memory limit.
      - {eval_time: 31m, alertname: OciPerfWorkloadOOMKilled}
      - {eval_time: 32m, alertname: OciPerfWorkloadOOMKilled}
      - {eval_time: 42m, alertname: OciPerfWorkloadOOMKilled}

  - name: an agent counts nothing without runs, without NRI, or if it skips all; but not if it has been told to count none
    interval: 1m
    input_series:
      - {series: 'oci_perf_live_runs{instance="no-hook"}', values: 0x30}
      - {series: 'oci_perf_live_runs{instance="cut-off"}', values: 7x30}
      - {series: 'oci_perf_nri_connected{instance="cut-off"}', values: 0x30}
      - {series: 'oci_perf_live_runs{instance="skipping"}', values: 0x30}
      - {series: 'oci_perf_nri_connected{instance="skipping"}', values: 1x30}
      - {series: 'oci_perf_runs_total{instance="skipping",outcome="skipped"}', values: 0+1x30}
      - {series: 'oci_perf_live_runs{instance="opt-in"}', values: 0x30}
      - {series: 'oci_perf_nri_connected{instance="opt-in"}', values: 1x30}
      - {series: 'oci_perf_live_runs{instance="brief-jobs"}', values: 0x30}
      - {series: 'oci_perf_runs_total{instance="brief-jobs",outcome="complete"}', values: 0+1x30}
      - {series: 'oci_perf_live_runs{instance="healthy"}', values: 3x30}
    alert_rule_test:
      - {eval_time: 14m, alertname: OciPerfAgentCountsNothing}
      - eval_time: 20m
        alertname: OciPerfAgentCountsNothing
        exp_alerts:
          - exp_labels: {severity: warning, instance: no-hook}
            exp_annotations:
              summary: An agent of oci-perf counts no containers.
              description: The agent on no-hook counts nothing. "kubectl oci-perf doctor" says why.
          - exp_labels: {severity: warning, instance: cut-off}
            exp_annotations:
              summary: An agent of oci-perf counts no containers.
              description: The agent on cut-off counts nothing. "kubectl oci-perf doctor" says why.
          - exp_labels: {severity: warning, instance: skipping}
            exp_annotations:
              summary: An agent of oci-perf counts no containers.
              description: The agent on skipping counts nothing. "kubectl oci-perf doctor" says why.
