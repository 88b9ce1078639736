apiVersion: v1
kind: ServiceAccount
metadata:
  name: oci-perf-node
  {{- include "oci-perf.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: oci-perf-node
  labels:
    {{- include "oci-perf.labels" . | nindent 4 }}
rules:
  # Even with the annotations off, to remove those of earlier values.
  - {apiGroups: [""], resources: [nodes], verbs: [patch]}
  {{- if .Values.events.enabled }}
  - {apiGroups: [""], resources: [events], verbs: [create]}
  {{- end }}
  {{- if include "oci-perf.isPrivileged" . }}
  # To check a user's right to "kubectl oci-perf stat".
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
  {{- end }}
  # To tell an upgrade from a removal.
  - {apiGroups: [apps], resources: [daemonsets], resourceNames: [oci-perf-node], verbs: [get]}
  {{- if include "oci-perf.usesSCC" . }}
  - {apiGroups: [security.openshift.io], resources: [securitycontextconstraints], resourceNames: [privileged], verbs: [use]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: oci-perf-node
  labels:
    {{- include "oci-perf.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: oci-perf-node}
subjects:
  - {kind: ServiceAccount, name: oci-perf-node, namespace: {{ quote .Release.Namespace }}}
{{- if semverCompare ">=1.30.0-0" .Capabilities.KubeVersion.Version }}
---
# RBAC cannot narrow "patch" to two annotations of one Node. This does.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: oci-perf-node
  labels:
    {{- include "oci-perf.labels" . | nindent 4 }}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [nodes]}
  matchConditions:
    - name: the-agent
      expression: request.userInfo.username == "system:serviceaccount:{{ .Release.Namespace }}:oci-perf-node"
  variables:
    - {name: now, expression: "object.metadata.?annotations.orValue({})"}
    - {name: before, expression: "oldObject.metadata.?annotations.orValue({})"}
  validations:
    - message: the agent may patch only its own Node, with a token that names it
      expression: >-
        request.userInfo.?extra[?"authentication.kubernetes.io/node-name"].orValue([]) == [object.metadata.name]
    - message: the agent may change only oci-perf/ annotations
      expression: >-
        object.?spec == oldObject.?spec && object.metadata.?labels == oldObject.metadata.?labels &&
        object.metadata.?finalizers == oldObject.metadata.?finalizers &&
        object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences &&
        variables.now.all(key, key.startsWith("oci-perf/") || (key in variables.before && variables.before[key] == variables.now[key])) &&
        variables.before.all(key, key.startsWith("oci-perf/") || key in variables.now)
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: oci-perf-node
  labels:
    {{- include "oci-perf.labels" . | nindent 4 }}
spec: {policyName: oci-perf-node, validationActions: [Deny]}
{{- end }}
