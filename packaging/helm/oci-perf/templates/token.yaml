{{- if and (include "oci-perf.tokenSecret" .) (not (dig "token" "existingSecret" "" .Values.metrics)) }}
{{- $earlier := lookup "v1" "Secret" .Release.Namespace "oci-perf-metrics" }}
# What Prometheus sends to read /metrics. It is good for nothing else, and an upgrade keeps it.
apiVersion: v1
kind: Secret
metadata:
  name: oci-perf-metrics
  {{- include "oci-perf.metadata" . | nindent 2 }}
data:
  token: {{ dig "data" "token" "" $earlier | default (randAlphaNum 48 | b64enc) | quote }}
{{- end }}
