# Two Deployments, each across two nodes. A request to "cart" is one getppid call and some CPU time. Each start first takes half a second of it.
apiVersion: apps/v1
kind: Deployment
metadata: {name: cart}
spec:
  replicas: 2
  selector: {matchLabels: {app: cart}}
  template:
    metadata: {labels: {app: cart}}
    spec:
      terminationGracePeriodSeconds: 0
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: DoNotSchedule
          labelSelector: {matchLabels: {app: cart}}
          matchLabelKeys: [pod-template-hash]
      containers:
        - name: web
          image: localhost/workload:1
          imagePullPolicy: Never
          env: [{name: CPU_MS, value: "5"}]
          command: [/workload, spin, "500", repeat, "1000000", getppid, "1", spin, $(CPU_MS), sleep, "100"]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: capped}
spec:
  replicas: 2
  selector: {matchLabels: {app: capped}}
  template:
    metadata: {labels: {app: capped}}
    spec:
      terminationGracePeriodSeconds: 0
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: DoNotSchedule
          labelSelector: {matchLabels: {app: capped}}
          matchLabelKeys: [pod-template-hash]
      containers:
        - name: web
          image: localhost/workload:1
          imagePullPolicy: Never
          command: [/workload, getppid, "500", spin, "100000000"]
          resources: {limits: {cpu: 100m}}
