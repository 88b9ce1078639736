image:
  # Where your nodes find the image of "make image", or of packaging/Containerfile.
  repository: localhost/oci-perf-node
  tag: "" # the chart's appVersion
  pullPolicy: IfNotPresent
  pullSecrets: []

# "nri": the agent counts, through the runtime's plugin interface.
# "hook": oci-perf's package on each node counts, and the agent serves its reports. The node's own configuration then
# takes the place of the values from "count" to "config".
mode: nri
# Only for the mode "hook". If false, the agent shares no namespace with the node, and has only the capability PERFMON.
# Its numbers for running containers are then not fresh, and "kubectl oci-perf stat" does not work.
privileged: true

# "all" containers, or only the "annotated" ones, whose pod has an oci-perf/ annotation.
count: all
# Globs. With nothing to include, every namespace is.
namespaces:
  include: []
  exclude: []

# For a container whose pod names none. The shared backend is loaded for this one.
profile: default
# Your own, as in docs/configuration.md, such as: {default: {events: [task-clock, cycles, instructions]}}
profiles: {}
# Name the commands that used a container's CPU time, and who kept it waiting: true, false, or "auto" for wherever
# the shared backend runs.
attribution: auto
# Any other key of docs/configuration.md but the directories, such as: {max_report_age_days: 14}
config: {}

# RBAC subjects who may use "kubectl oci-perf", and so read the reports of every namespace, such as:
# [{kind: Group, name: developers}]
readers: []
# Those who may also use "kubectl oci-perf stat", which slows a pod a little, and shows the names of its functions.
profilers: []

# The agents ask each other through TLS, with one key.
peers:
  # A TLS Secret of your own, with a self-signed certificate. Otherwise the chart makes oci-perf-peers.
  existingSecret: ""

# The Node's annotations oci-perf/pmu and oci-perf/summary.
nodeAnnotations:
  enabled: true
  interval: 5m
  top: 5 # containers named in the summary
# A file of labels for node-feature-discovery.
nodeFeatures:
  enabled: true
# An Event on the pod of each container that cannot be counted.
events:
  enabled: true

metrics:
  cadvisorNames: false
  keepEnded: 2m
  # /metrics names every namespace's pods and images, so a scrape must send a bearer token. The PodMonitor does.
  token:
    required: true
    # A Secret of your own, with the key "token". Otherwise the chart makes oci-perf-metrics, with a random one.
    existingSecret: ""
  # These two need the Prometheus Operator. The labels are those that your Prometheus selects by.
  podMonitor:
    enabled: false
    interval: 30s
    labels: {}
  # Recording rules and alerts.
  rules:
    enabled: false
    labels: {}
  # A ConfigMap, for Grafana's sidecar.
  dashboard:
    enabled: false
    labels: {grafana_dashboard: "1"}

# Which pods may reach /metrics at all, where the network plugin enforces that. The agents may always reach each other.
networkPolicy:
  enabled: false
  # Who may, such as: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}}]
  from: []

# Of the container that counts. Under container_t it could not write to the host's directories.
seLinuxOptions:
  type: spc_t
# Whether the agent may use the SCC "privileged": true, false, or "auto" where the cluster has SCCs.
openShift: auto

hostPaths:
  nri: /var/run/nri
  runs: /run/oci-perf
  state: /var/lib/oci-perf # reports, and vendor tables
  features: /etc/kubernetes/node-feature-discovery/features.d

# Each container's start waits for the counter. So it has no CPU limit, and a request far above its use. Its memory
# limit must hold the shared backend's maps, which take about 0.3 MiB for each CPU, and as much for each retired load,
# and up to 128 KiB for each container's history.
resources:
  counter:
    requests: {cpu: 100m, memory: 48Mi}
    limits: {memory: 1Gi}
  # It merges the answers of all nodes for "kubectl oci-perf", in at most 256 MiB.
  server:
    requests: {cpu: 5m, memory: 16Mi}
    limits: {memory: 384Mi}

nodeSelector:
  kubernetes.io/os: linux
tolerations:
  - operator: Exists
affinity: {}
priorityClassName: ""
podLabels: {}
podAnnotations: {}
# How many nodes are upgraded at a time.
maxSurge: 10%
