{{- if and (include "oci-perf.tokenSecret" .) (not (dig "token" "existingSecret" "" .Values.metrics)) }}
---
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
{{- if not (dig "existingSecret" "" (.Values.peers | default dict)) }}
---
{{- $earlier := lookup "v1" "Secret" .Release.Namespace "oci-perf-peers" }}
{{- $new := genSelfSignedCertWithKey "oci-perf-node" nil nil 36500 (genPrivateKey "ecdsa") }}
# With this, the agents ask each other for reports. Whoever has it can read those of every namespace.
apiVersion: v1
kind: Secret
type: kubernetes.io/tls
metadata:
  name: oci-perf-peers
  {{- include "oci-perf.metadata" . | nindent 2 }}
data:
  tls.crt: {{ dig "data" "tls.crt" ($new.Cert | b64enc) $earlier | quote }}
  tls.key: {{ dig "data" "tls.key" ($new.Key | b64enc) $earlier | quote }}
{{- end }}
