{{- define "oci-perf.selector" -}}
app.kubernetes.io/name: oci-perf-node
{{- end }}

{{/* Names are fixed, since a node has room for one agent. */}}
{{- define "oci-perf.metadata" -}}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "oci-perf.labels" . | nindent 2 }}
{{- end }}

{{- define "oci-perf.labels" -}}
app.kubernetes.io/part-of: oci-perf
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{- define "oci-perf.image" -}}
image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{- end }}

{{/* The counter answers only a front with this user. */}}
{{- define "oci-perf.unprivileged" -}}
runAsNonRoot: true
runAsUser: 9753
runAsGroup: 9753
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities: {drop: [ALL]}
seccompProfile: {type: RuntimeDefault}
{{- end }}

{{- define "oci-perf.config" -}}
{{- merge (dict "attribution" .Values.attribution "profiles" .Values.profiles) .Values.config | toPrettyJson }}
{{- end }}

{{- define "oci-perf.usesSCC" -}}
{{- if eq (toString .Values.openShift) "auto" }}
{{- if .Capabilities.APIVersions.Has "security.openshift.io/v1" }}yes{{ end }}
{{- else if .Values.openShift }}yes{{ end }}
{{- end }}

{{/* The Secret whose token a scrape must send; nothing if none must. Values from before this key existed lack it. */}}
{{- define "oci-perf.tokenSecret" -}}
{{- if dig "token" "required" true .Values.metrics }}
{{- dig "token" "existingSecret" "" .Values.metrics | default "oci-perf-metrics" }}
{{- end }}
{{- end }}

{{/* These two are "yes" or nothing. */}}
{{- define "oci-perf.usesNRI" -}}
{{- if ne (toString .Values.mode) "hook" }}yes{{ end }}
{{- end }}

{{- define "oci-perf.isPrivileged" -}}
{{- if ne (toString .Values.privileged) "false" }}yes
{{- else if include "oci-perf.usesNRI" . }}{{ fail "privileged: false is only for mode: hook" }}{{ end }}
{{- end }}

{{- define "oci-perf.peerSecret" -}}
{{- dig "existingSecret" "" (.Values.peers | default dict) | default "oci-perf-peers" }}
{{- end }}
