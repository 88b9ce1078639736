# What "kubectl oci-perf" needs. A forwarded port leads to the server, which takes four questions; exec would be root.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: oci-perf-reader
  {{- include "oci-perf.metadata" . | nindent 2 }}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [get, list]}
  - {apiGroups: [""], resources: [pods/portforward], verbs: [get, create]}
{{- with .Values.readers }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: oci-perf-reader
  {{- include "oci-perf.metadata" $ | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: oci-perf-reader}
subjects: {{ toJson . }}
{{- end }}
