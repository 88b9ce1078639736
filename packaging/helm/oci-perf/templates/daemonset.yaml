{{- $nri := include "oci-perf.usesNRI" . }}
{{- $privileged := include "oci-perf.isPrivileged" . }}
{{- if $nri }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: oci-perf-node
  {{- include "oci-perf.metadata" . | nindent 2 }}
data:
  config.json: |
    {{- include "oci-perf.config" . | nindent 4 }}
{{- else if or (ne .Values.count "all") .Values.namespaces.include .Values.namespaces.exclude (ne .Values.profile "default") .Values.profiles (eq (toString .Values.attribution) "true") .Values.config }}
{{- fail "under mode: hook, each node's own configuration and hook decide what is counted; leave out count, namespaces, profile, profiles, attribution and config" }}
{{- end }}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: oci-perf-node
  {{- include "oci-perf.metadata" . | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "oci-perf.selector" . | nindent 6 }}
  # The old pod counts until the new one is ready, and stays if that never is.
  updateStrategy:
    rollingUpdate:
      maxSurge: {{ .Values.maxSurge }}
      maxUnavailable: 0
  template:
    metadata:
      labels:
        {{- merge (include "oci-perf.selector" . | fromYaml) (include "oci-perf.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        kubectl.kubernetes.io/default-container: counter
        {{- if $nri }}
        checksum/config: {{ include "oci-perf.config" . | sha256sum | quote }}
        # Its keepers would be in the cgroup that they wait for.
        oci-perf/profile.counter: "off"
        {{- end }}
        {{- $scraping := dict "prometheus.io/scrape" "true" "prometheus.io/port" "9753" }}
        {{- with merge (dict) .Values.podAnnotations (ternary (dict) $scraping .Values.metrics.podMonitor.enabled) }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: oci-perf-node
      automountServiceAccountToken: false # only the counter gets it
      enableServiceLinks: false
      {{- if $privileged }}
      hostPID: true # the runtime names a container by its pid
      {{- end }}
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity: {{ toJson .Values.affinity }}
      priorityClassName: {{ quote .Values.priorityClassName }}
      containers:
        # Listens, passes each question on to the counter, and merges the answers of all nodes.
        - name: server
          {{- include "oci-perf.image" . | nindent 10 }}
          args:
            - --front=oci-perf
            - --listen=[$(POD_IP)]:9753
            - --queries=127.0.0.1:9754
            - --peers=[$(POD_IP)]:9755
            - --peer-secret=/etc/oci-perf-peers
            {{- if include "oci-perf.tokenSecret" . }}
            - --token-file=/etc/oci-perf-metrics/token
            {{- end }}
          volumeMounts:
            - {name: peers, mountPath: /etc/oci-perf-peers, readOnly: true}
            {{- if include "oci-perf.tokenSecret" . }}
            - {name: metrics-token, mountPath: /etc/oci-perf-metrics, readOnly: true}
            {{- end }}
          env:
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
          ports: [{name: metrics, containerPort: 9753}, {name: peers, containerPort: 9755}]
          livenessProbe: {httpGet: {path: /healthz, port: metrics}, timeoutSeconds: 5}
          resources: {{ toJson .Values.resources.server }}
          securityContext:
            {{- include "oci-perf.unprivileged" . | nindent 12 }}
        # Reads the runs, and under NRI holds its socket. It listens on nothing. Its probes go through the server.
        - name: counter
          {{- include "oci-perf.image" . | nindent 10 }}
          args:
            {{- if $nri }}
            - --nri
            - {{ printf "--profile=%s" .Values.profile | quote }}
            {{- end }}
            - --behind=oci-perf
            - --daemonset={{ .Release.Namespace }}/oci-perf-node
            {{- if $privileged }}
            - --profiler={{ .Release.Namespace }}/oci-perf-profiler
            {{- end }}
            {{- if eq .Values.count "annotated" }}
            - --opt-in
            {{- end }}
            {{- range .Values.namespaces.include }}
            - {{ printf "--namespace=%s" . | quote }}
            {{- end }}
            {{- range .Values.namespaces.exclude }}
            - {{ printf "--exclude-namespace=%s" . | quote }}
            {{- end }}
            - --keep-ended={{ .Values.metrics.keepEnded }}
            {{- if .Values.metrics.cadvisorNames }}
            - --cadvisor-names
            {{- end }}
            {{- if .Values.nodeAnnotations.enabled }}
            - --interval={{ .Values.nodeAnnotations.interval }}
            - --top={{ .Values.nodeAnnotations.top }}
            {{- else }}
            - --no-annotate
            {{- end }}
            {{- if .Values.nodeFeatures.enabled }}
            - --features-file=/features.d/oci-perf
            {{- end }}
            {{- if .Values.events.enabled }}
            - --events
            {{- end }}
          env:
            - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
          startupProbe: {httpGet: {path: /readyz, port: 9753}, periodSeconds: 1, timeoutSeconds: 5, failureThreshold: 180}
          livenessProbe: {httpGet: {path: /readyz, port: 9753}, periodSeconds: 30, timeoutSeconds: 25, failureThreshold: 4}
          terminationMessagePolicy: FallbackToLogsOnError
          resources: {{ toJson .Values.resources.counter }}
          securityContext:
            {{- if $privileged }}
            privileged: true # for the host's cgroup namespace, its BPF maps, and the files of other containers
            {{- else }}
            allowPrivilegeEscalation: false
            seccompProfile: {type: Unconfined} # CRI-O's default refuses perf_event_open, from 1.30 to 1.35.0
            capabilities: {drop: [ALL], add: [PERFMON]} # to test the counters
            {{- end }}
            runAsUser: 0
            readOnlyRootFilesystem: true
            seLinuxOptions: {{ toJson .Values.seLinuxOptions }}
          volumeMounts:
            {{- if $nri }}
            # As a subPath it is never updated, so a broken change cannot reach a pod that works.
            - {name: config, mountPath: /etc/oci-perf/config.json, subPath: config.json, readOnly: true}
            - {name: nri, mountPath: /var/run/nri, readOnly: true}
            {{- else }}
            - {name: config, mountPath: /etc/oci-perf, readOnly: true}
            {{- end }}
            - {name: token, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
            {{- if $privileged }}
            - {name: cgroups, mountPath: /sys/fs/cgroup, readOnly: true}
            - {name: tracing, mountPath: /sys/kernel/tracing, readOnly: true}
            - {name: bpf, mountPath: /sys/fs/bpf}
            {{- end }}
            - {name: runs, mountPath: /run/oci-perf}
            - {name: state, mountPath: /var/lib/oci-perf}
            {{- if .Values.nodeFeatures.enabled }}
            - {name: features, mountPath: /features.d}
            {{- end }}
      volumes:
        {{- if $nri }}
        - {name: config, configMap: {name: oci-perf-node}}
        - {name: nri, hostPath: {path: {{ quote .Values.hostPaths.nri }}, type: DirectoryOrCreate}}
        {{- else }}
        - {name: config, hostPath: {path: /etc/oci-perf, type: DirectoryOrCreate}}
        {{- end }}
        # The Secrets are optional, so that a missing one does not stop the counting.
        - {name: peers, secret: {secretName: {{ include "oci-perf.peerSecret" . | quote }}, optional: true}}
        {{- with include "oci-perf.tokenSecret" . }}
        - {name: metrics-token, secret: {secretName: {{ quote . }}, optional: true}}
        {{- end }}
        - name: token
          projected:
            sources:
              - serviceAccountToken: {path: token}
              - configMap: {name: kube-root-ca.crt}
        {{- if $privileged }}
        - {name: cgroups, hostPath: {path: /sys/fs/cgroup}}
        - {name: tracing, hostPath: {path: /sys/kernel/tracing}}
        - {name: bpf, hostPath: {path: /sys/fs/bpf}}
        {{- end }}
        - {name: runs, hostPath: {path: {{ quote .Values.hostPaths.runs }}, type: DirectoryOrCreate}}
        - {name: state, hostPath: {path: {{ quote .Values.hostPaths.state }}, type: DirectoryOrCreate}}
        {{- if .Values.nodeFeatures.enabled }}
        - {name: features, hostPath: {path: {{ quote .Values.hostPaths.features }}, type: DirectoryOrCreate}}
        {{- end }}
