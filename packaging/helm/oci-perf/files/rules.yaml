# Recording rules for oci-perf-node. Ratios are taken of sums, never averaged.
# The names that start with container_ are those of --cadvisor-names; the label "run" tells them from cAdvisor's own.
# A Prometheus that does not honour labels, as OpenShift's, has a container's own under exported_.
groups:
  - name: oci-perf
    rules:
      - record: container:oci_perf_events:rate5m
        expr: >-
          sum by (namespace, pod, container, exported_namespace, exported_pod, exported_container, event)
          (rate(oci_perf_events_total[5m]) or rate(container_perf_events_total{run!=""}[5m]))
      - record: container:oci_perf_cpus:rate5m
        expr: sum without (event) (container:oci_perf_events:rate5m{event="task-clock"}) / 1e9
      - record: container:oci_perf_cpu_throttled_seconds:rate5m
        expr: >-
          sum by (namespace, pod, container, exported_namespace, exported_pod, exported_container)
          (rate(oci_perf_cpu_throttled_seconds_total[5m]) or rate(container_cpu_cfs_throttled_seconds_total{run!=""}[5m]))
      - record: container:oci_perf_memory_peak:ratio_to_limit
        expr: >-
          max by (namespace, pod, container, exported_namespace, exported_pod, exported_container)
          (oci_perf_memory_peak_bytes / oci_perf_limit_memory_bytes
          or container_memory_max_usage_bytes{run!=""} / container_spec_memory_limit_bytes{run!=""})
      - record: container:oci_perf_ipc:ratio_rate5m
        expr: >-
          container:oci_perf_events:rate5m{event="instructions"}
          / ignoring (event) (container:oci_perf_events:rate5m{event="cycles"} > 0)
      - record: container:oci_perf_cache_mpki:ratio_rate5m
        expr: >-
          1000 * container:oci_perf_events:rate5m{event="cache-misses"}
          / ignoring (event) (container:oci_perf_events:rate5m{event="instructions"} > 0)
      - record: namespace:oci_perf_ipc:ratio_rate5m
        expr: >-
          sum by (namespace, exported_namespace) (container:oci_perf_events:rate5m{event="instructions"})
          / (sum by (namespace, exported_namespace) (container:oci_perf_events:rate5m{event="cycles"}) > 0)
