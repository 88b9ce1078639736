{{- if .Values.metrics.podMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: oci-perf-node
  {{- include "oci-perf.metadata" . | nindent 2 }}
    {{- with .Values.metrics.podMonitor.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels:
      {{- include "oci-perf.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
      interval: {{ .Values.metrics.podMonitor.interval }}
      honorLabels: true
      {{- with include "oci-perf.tokenSecret" . }}
      authorization:
        credentials: {name: {{ quote . }}, key: token}
      {{- end }}
      relabelings:
        - {action: replace, sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: node}
        # So that a series goes on across an upgrade, instead of starting again beside itself.
        - {action: replace, sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: instance}
      # For a Prometheus that overrides honorLabels. OpenShift's then sets "namespace" once more, so that one stays exported.
      metricRelabelings:
        - {action: replace, sourceLabels: [exported_pod], regex: (.+), targetLabel: pod}
        - {action: replace, sourceLabels: [exported_container], regex: (.+), targetLabel: container}
        - {action: labeldrop, regex: exported_(pod|container)}
{{- end }}
{{- if .Values.metrics.rules.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: oci-perf
  {{- include "oci-perf.metadata" . | nindent 2 }}
    {{- with .Values.metrics.rules.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  {{- .Files.Get "files/rules.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.metrics.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: oci-perf-dashboard
  {{- include "oci-perf.metadata" . | nindent 2 }}
    {{- with .Values.metrics.dashboard.labels }}{{ toYaml . | nindent 4 }}{{ end }}
data:
  oci-perf.json: |
    {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
