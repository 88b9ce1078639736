# The small install: an agent beside oci-perf's package, whose hook does the counting on each node.
# The chart in packaging/helm needs no package.
apiVersion: v1
kind: Namespace
metadata:
  name: oci-perf
  labels:
    pod-security.kubernetes.io/enforce: privileged # for the hostPath volumes
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: oci-perf-node, namespace: oci-perf}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: oci-perf-node}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [patch]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: oci-perf-node}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: oci-perf-node}
subjects:
  - {kind: ServiceAccount, name: oci-perf-node, namespace: oci-perf}
---
# RBAC cannot narrow "patch" to two annotations of one Node. This does (Kubernetes 1.30).
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: oci-perf-node}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [nodes]}
  matchConditions:
    - name: the-agent
      expression: request.userInfo.username == "system:serviceaccount:oci-perf:oci-perf-node"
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
metadata: {name: oci-perf-node}
spec: {policyName: oci-perf-node, validationActions: [Deny]}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: oci-perf-node, namespace: oci-perf}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: oci-perf-node}
  template:
    metadata:
      labels: {app.kubernetes.io/name: oci-perf-node}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9753", kubectl.kubernetes.io/default-container: agent}
    spec:
      serviceAccountName: oci-perf-node
      automountServiceAccountToken: false # only the agent gets it
      nodeSelector: {kubernetes.io/os: linux}
      tolerations: [{operator: Exists}]
      containers:
        - name: server
          image: oci-perf-node:0.2.0 # see "make image"; name your own registry here, and below
          args: [--front=oci-perf, "--listen=[$(POD_IP)]:9753", "--queries=127.0.0.1:9754", --token-file=/etc/oci-perf-metrics/token]
          volumeMounts:
            - {name: metrics-token, mountPath: /etc/oci-perf-metrics, readOnly: true}
          env:
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
          ports: [{name: metrics, containerPort: 9753}]
          livenessProbe: {httpGet: {path: /healthz, port: metrics}}
          resources:
            requests: {cpu: 5m, memory: 16Mi}
            limits: {memory: 128Mi}
          securityContext:
            runAsUser: 9753 # the agent answers no other
            runAsGroup: 9753
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            seccompProfile: {type: RuntimeDefault}
            capabilities: {drop: [ALL]}
        - name: agent
          image: oci-perf-node:0.2.0
          args: [--behind=oci-perf, --events, --features-file=/features.d/oci-perf]
          env:
            - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
          startupProbe: {httpGet: {path: /readyz, port: 9753}, periodSeconds: 1, timeoutSeconds: 5, failureThreshold: 180}
          livenessProbe: {httpGet: {path: /readyz, port: 9753}, periodSeconds: 30, timeoutSeconds: 25, failureThreshold: 4}
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 256Mi}
          securityContext:
            runAsUser: 0 # the reports are root's
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            seccompProfile: {type: Unconfined} # CRI-O's default refuses perf_event_open, from 1.30 to 1.35.0
            seLinuxOptions: {type: spc_t} # container_t may not write to the host's directories
            capabilities: {drop: [ALL], add: [PERFMON]} # to test the counters
          volumeMounts:
            - {name: token, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
            - {name: config, mountPath: /etc/oci-perf, readOnly: true}
            - {name: runs, mountPath: /run/oci-perf}
            - {name: reports, mountPath: /var/lib/oci-perf}
            - {name: features, mountPath: /features.d}
      volumes:
        # Nobody can read /metrics until you have made this Secret; see docs/kubernetes.md.
        - {name: metrics-token, secret: {secretName: oci-perf-metrics, optional: true}}
        - {name: token, projected: {sources: [{serviceAccountToken: {path: token}}, {configMap: {name: kube-root-ca.crt}}]}}
        - {name: config, hostPath: {path: /etc/oci-perf, type: DirectoryOrCreate}}
        - {name: runs, hostPath: {path: /run/oci-perf, type: DirectoryOrCreate}}
        - {name: reports, hostPath: {path: /var/lib/oci-perf, type: DirectoryOrCreate}}
        - {name: features, hostPath: {path: /etc/kubernetes/node-feature-discovery/features.d, type: DirectoryOrCreate}}
