# Recording rules and alerts for oci-perf-node. Ratios are taken of sums, never averaged.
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
  - name: oci-perf-alerts
    rules:
      # The share of its time that each cause takes from a container. For one that has no history, the agent cannot tell
      # that, so it is estimated here from the kernel's totals. A pod that nothing owns is a workload of its own.
      - record: run:oci_perf_time_lost:ratio
        expr: >-
          oci_perf_held_back_ratio
          or label_replace(
            clamp_max(rate({__name__=~"oci_perf_cpu_throttled_seconds_total|container_cpu_cfs_throttled_seconds_total", run!=""}[2m]), 1) > 0.1
            and on (run) oci_perf_now_unknown, "cause", "cpu_limit", "", "")
          or label_replace(
            rate({__name__=~"oci_perf_cpu_starved_seconds_total|container_pressure_cpu_stalled_seconds_total", run!=""}[2m])
            - rate({__name__=~"oci_perf_cpu_throttled_seconds_total|container_cpu_cfs_throttled_seconds_total", run!=""}[2m]) > 0.1
            and on (run) oci_perf_now_unknown, "cause", "cpu_contention", "", "")
          or label_replace(
            rate({__name__=~"oci_perf_memory_pressure_seconds_total|container_pressure_memory_waiting_seconds_total", run!=""}[2m]) > 0.1
            and on (run) oci_perf_now_unknown, "cause", "memory_limit", "", "")
      - record: workload:oci_perf_time_lost:max_ratio
        expr: >-
          max by (namespace, exported_namespace, workload, cause) (
            run:oci_perf_time_lost:ratio{workload!=""}
            or label_replace(run:oci_perf_time_lost:ratio{workload=""}, "workload", "pod/$1", "pod", "(.+)"))
      # A run that is killed at once may have its first sample after the kill, which increase() would miss.
      - record: run:oci_perf_oom_kills:max10m
        expr: >-
          max by (namespace, exported_namespace, workload, pod, run)
          (max_over_time({__name__=~"oci_perf_oom_kills_total|container_oom_events_total", run!=""}[10m]))
      - record: run:oci_perf_oom_kills:increase10m
        expr: >-
          run:oci_perf_oom_kills:max10m - (
            max by (namespace, exported_namespace, workload, pod, run)
            ({__name__=~"oci_perf_oom_kills_total|container_oom_events_total", run!=""} offset 10m)
            or 0 * run:oci_perf_oom_kills:max10m) > 0

      - alert: OciPerfWorkloadThrottled
        expr: avg_over_time(workload:oci_perf_time_lost:max_ratio{cause="cpu_limit"}[5m]) > 0.25 and workload:oci_perf_time_lost:max_ratio
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A CPU limit holds a workload back.
          description: >-
            A container of {{ or $labels.exported_namespace $labels.namespace }}/{{ $labels.workload }} loses
            {{ $value | humanizePercentage }} of its time to a CPU limit. "kubectl oci-perf advise" says what to set.
      - alert: OciPerfWorkloadStarved
        expr: avg_over_time(workload:oci_perf_time_lost:max_ratio{cause="cpu_contention"}[5m]) > 0.25 and workload:oci_perf_time_lost:max_ratio
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Other processes keep a workload off the CPU.
          description: >-
            A container of {{ or $labels.exported_namespace $labels.namespace }}/{{ $labels.workload }} waits for a CPU for
            {{ $value | humanizePercentage }} of its time. Raise its CPU request; "kubectl oci-perf show" names the pod.
      # Thrashing may cost mostly CPU time, and then has no share. So any finding counts.
      - alert: OciPerfWorkloadThrashing
        expr: >-
          count by (namespace, exported_namespace, workload) (
            oci_perf_finding_now{cause="memory_limit", workload!=""}
            or label_replace(oci_perf_finding_now{cause="memory_limit", workload=""}, "workload", "pod/$1", "pod", "(.+)")
            or workload:oci_perf_time_lost:max_ratio{cause="memory_limit"})
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A workload is short of memory, and reads the same pages again and again.
          description: >-
            A container of {{ or $labels.exported_namespace $labels.namespace }}/{{ $labels.workload }} thrashes.
            "kubectl oci-perf advise" says what to set.
      - alert: OciPerfWorkloadOOMKilled
        expr: >-
          sum by (namespace, exported_namespace, workload) (
            run:oci_perf_oom_kills:increase10m{workload!=""}
            or label_replace(run:oci_perf_oom_kills:increase10m{workload=""}, "workload", "pod/$1", "pod", "(.+)"))
        labels: {severity: warning}
        annotations:
          summary: A workload has run out of memory.
          description: >-
            The kernel has killed {{ $value }} of the processes of {{ or $labels.exported_namespace $labels.namespace }}/{{ $labels.workload }}
            in the last 10 minutes. "kubectl oci-perf advise" gives a lower bound for its memory limit.
      # A connected agent that skips nothing may just have been told to count none of its node's pods.
      - alert: OciPerfAgentCountsNothing
        expr: >-
          oci_perf_nri_connected == 0
          or (oci_perf_live_runs == 0
            unless ignoring (outcome) increase(oci_perf_runs_total{outcome="complete"}[15m]) > 0
            unless (oci_perf_nri_connected == 1 unless ignoring (outcome) increase(oci_perf_runs_total{outcome="skipped"}[15m]) > 0))
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: An agent of oci-perf counts no containers.
          description: The agent on {{ $labels.instance }} counts nothing. "kubectl oci-perf doctor" says why.
