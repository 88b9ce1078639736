# A token of this account shows an agent that its bearer may use "kubectl oci-perf stat". The account has no rights.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: oci-perf-profiler
  {{- include "oci-perf.metadata" . | nindent 2 }}
automountServiceAccountToken: false
{{- range $role, $subjects := dict "reader" .Values.readers "profiler" .Values.profilers }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: oci-perf-{{ $role }}
  {{- include "oci-perf.metadata" $ | nindent 2 }}
rules:
  # A forwarded port leads to the server, which takes only the plugin's questions; exec would be root.
  - {apiGroups: [""], resources: [pods], verbs: [get, list]}
  - {apiGroups: [""], resources: [pods/portforward], verbs: [get, create]}
  {{- if eq $role "profiler" }}
  - {apiGroups: [""], resources: [serviceaccounts/token], resourceNames: [oci-perf-profiler], verbs: [create]}
  {{- end }}
{{- with $subjects }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: oci-perf-{{ $role }}
  {{- include "oci-perf.metadata" $ | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: oci-perf-{{ $role }}}
subjects: {{ toJson . }}
{{- end }}
{{- end }}
