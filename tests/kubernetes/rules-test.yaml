rule_files: [../../packaging/prometheus/rules.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'oci_perf_events_total{namespace="shop",pod="p",container="a",event="task-clock"}', values: 0+30000000000x10}
      - {series: 'oci_perf_events_total{namespace="shop",pod="p",container="a",event="cycles"}', values: 0+6000x10}
      - {series: 'oci_perf_events_total{namespace="shop",pod="p",container="a",event="instructions"}', values: 0+24000x10}
      - {series: 'oci_perf_events_total{namespace="shop",pod="p",container="a",event="cache-misses"}', values: 0+120x10}
      - {series: 'oci_perf_events_total{namespace="shop",pod="p",container="b",event="cycles"}', values: 0+18000x10}
      - {series: 'oci_perf_events_total{namespace="shop",pod="p",container="b",event="instructions"}', values: 0+18000x10}
      - {series: 'oci_perf_events_total{namespace="shop",pod="p",container="idle",event="cycles"}', values: 5x10}
      - {series: 'oci_perf_events_total{namespace="shop",pod="p",container="idle",event="instructions"}', values: 5x10}
      - {series: 'oci_perf_cpu_throttled_seconds_total{namespace="shop",pod="p",container="a"}', values: 0+15x10}
      - {series: 'oci_perf_memory_peak_bytes{namespace="shop",pod="p",container="a"}', values: 300x10}
      - {series: 'oci_perf_limit_memory_bytes{namespace="shop",pod="p",container="a"}', values: 400x10}
    promql_expr_test:
      - expr: round(container:oci_perf_cpu_throttled_seconds:rate5m, 0.25)
        eval_time: 10m
        exp_samples: [{labels: '{namespace="shop",pod="p",container="a"}', value: 0.25}]
      - expr: round(container:oci_perf_memory_peak:ratio_to_limit, 0.25)
        eval_time: 10m
        exp_samples: [{labels: '{namespace="shop",pod="p",container="a"}', value: 0.75}]
      - expr: round(container:oci_perf_cpus:rate5m, 0.25)
        eval_time: 10m
        exp_samples: [{labels: '{namespace="shop",pod="p",container="a"}', value: 0.5}]
      - expr: round(container:oci_perf_ipc:ratio_rate5m, 0.25)
        eval_time: 10m
        exp_samples:
          - {labels: '{namespace="shop",pod="p",container="a"}', value: 4}
          - {labels: '{namespace="shop",pod="p",container="b"}', value: 1}
      - expr: round(container:oci_perf_cache_mpki:ratio_rate5m, 0.25)
        eval_time: 10m
        exp_samples: [{labels: '{namespace="shop",pod="p",container="a"}', value: 5}]
      - expr: round(namespace:oci_perf_ipc:ratio_rate5m, 0.25)
        eval_time: 10m
        exp_samples: [{labels: '{namespace="shop"}', value: 1.75}]
  # With --cadvisor-names, beside cAdvisor's own series, and under a Prometheus that does not honour labels.
  - interval: 1m
    input_series:
      - {series: 'container_perf_events_total{namespace="shop",pod="p",container="a",event="task-clock",run="1"}', values: 0+30000000000x10}
      - {series: 'container_cpu_cfs_throttled_seconds_total{namespace="shop",pod="p",container="a",run="1"}', values: 0+15x10}
      - {series: 'container_cpu_cfs_throttled_seconds_total{namespace="shop",pod="p",container="a"}', values: 0+15x10}
      - {series: 'container_memory_max_usage_bytes{namespace="shop",pod="p",container="a",run="1"}', values: 300x10}
      - {series: 'container_spec_memory_limit_bytes{namespace="shop",pod="p",container="a",run="1"}', values: 400x10}
      - {series: 'oci_perf_events_total{namespace="agent",exported_namespace="shop",exported_pod="q",event="task-clock"}', values: 0+15000000000x10}
      - {series: 'oci_perf_events_total{namespace="agent",exported_namespace="bank",exported_pod="q",event="task-clock"}', values: 0+60000000000x10}
    promql_expr_test:
      - expr: round(container:oci_perf_cpus:rate5m, 0.25)
        eval_time: 10m
        exp_samples:
          - {labels: '{namespace="shop",pod="p",container="a"}', value: 0.5}
          - {labels: '{namespace="agent",exported_namespace="shop",exported_pod="q"}', value: 0.25}
          - {labels: '{namespace="agent",exported_namespace="bank",exported_pod="q"}', value: 1}
      - expr: round(container:oci_perf_cpu_throttled_seconds:rate5m, 0.25)
        eval_time: 10m
        exp_samples: [{labels: '{namespace="shop",pod="p",container="a"}', value: 0.25}]
      - expr: round(container:oci_perf_memory_peak:ratio_to_limit, 0.25)
        eval_time: 10m
        exp_samples: [{labels: '{namespace="shop",pod="p",container="a"}', value: 0.75}]
