apiVersion: v2
name: oci-perf
description: perf stat for every container of a cluster, and why it was slow
type: application
# scripts/copy-version writes these two.
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.25.0-0"
