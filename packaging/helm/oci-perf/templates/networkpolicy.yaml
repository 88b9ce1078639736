{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: oci-perf-node
  {{- include "oci-perf.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "oci-perf.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: peers}]
      from:
        - podSelector:
            matchLabels:
              {{- include "oci-perf.selector" . | nindent 14 }}
  {{- /* A rule with no peers would admit everybody. */}}
  {{- with .Values.networkPolicy.from }}
    - ports: [{port: metrics}]
      from: {{ toJson . }}
  {{- end }}
{{- end }}
