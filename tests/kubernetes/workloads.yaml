# Workloads whose true counts are known, for the namespace "shop".
apiVersion: v1
kind: List
items:
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: brief}
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
            - &container {name: app, image: "localhost/workload:1", imagePullPolicy: Never, command: [/workload, getppid, "1111", spin, "100"]}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: staged
      annotations: {oci-perf/profile.hidden: "off", oci-perf/profile.other: software}
    spec:
      terminationGracePeriodSeconds: 0
      initContainers:
        - {<<: *container, name: init, command: [/workload, faults, "5000"]}
      containers:
        - {<<: *container, command: [/workload, getppid, "2222", pause], env: [{name: PASSWORD, value: hunter2-hunter2}]}
        - {<<: *container, name: hidden, command: [/workload, pause]}
        - {<<: *container, name: other, command: [/workload, faults, "700", pause]}
  - apiVersion: v1
    kind: Pod
    metadata: {name: crashing}
    spec:
      containers:
        - {<<: *container, command: [/workload, getppid, "333", spin, "300", exit, "3"]}
  - apiVersion: v1
    kind: Pod
    metadata: {name: throttled}
    spec:
      restartPolicy: Never
      containers:
        - {<<: *container, command: [/workload, spin, "400"], resources: {requests: {cpu: 50m, memory: 256Mi}, limits: {cpu: 100m}}}
  - apiVersion: v1
    kind: Pod
    metadata: {name: greedy}
    spec:
      restartPolicy: Never
      containers:
        - {<<: *container, command: [/workload, faults, "100000"], resources: {limits: {memory: 64Mi}}}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: typo
      annotations: {oci-perf/profile: defualt}
    spec:
      containers:
        - {<<: *container, command: [/workload, exit, "1"]}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec: &replicated
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          terminationGracePeriodSeconds: 0
          containers:
            - {<<: *container, command: [/workload, getppid, "44", pause]}
  - {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: *replicated}
  - {apiVersion: apps/v1, kind: DaemonSet, metadata: {name: logs}, spec: *replicated}
