# Helm would delete the agents' permissions along with the agents, which need them to clear their Nodes' annotations.
# So this Job deletes the DaemonSet first, and waits for its pods.
apiVersion: batch/v1
kind: Job
metadata:
  name: oci-perf-removal
  {{- include "oci-perf.metadata" . | nindent 2 }}
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded,hook-failed
spec:
  activeDeadlineSeconds: 120
  backoffLimit: 2
  template:
    metadata:
      annotations: {oci-perf/profile: "off"}
    spec:
      serviceAccountName: oci-perf-removal
      restartPolicy: Never
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      nodeSelector: {kubernetes.io/os: linux}
      tolerations: {{ toJson .Values.tolerations }}
      containers:
        - name: removal
          {{- include "oci-perf.image" . | nindent 10 }}
          args: [--delete-daemonset, --no-annotate, --daemonset={{ .Release.Namespace }}/oci-perf-node]
          resources: {{ toJson .Values.resources.server }}
          securityContext:
            {{- include "oci-perf.unprivileged" . | nindent 12 }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: oci-perf-removal
  {{- include "oci-perf.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: oci-perf-removal
  {{- include "oci-perf.metadata" . | nindent 2 }}
rules:
  - {apiGroups: [apps], resources: [daemonsets], resourceNames: [oci-perf-node], verbs: [get, delete]}
  {{- if include "oci-perf.usesSCC" . }}
  - {apiGroups: [security.openshift.io], resources: [securitycontextconstraints], resourceNames: [nonroot-v2], verbs: [use]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: oci-perf-removal
  {{- include "oci-perf.metadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: oci-perf-removal}
subjects:
  - {kind: ServiceAccount, name: oci-perf-removal, namespace: {{ quote .Release.Namespace }}}
