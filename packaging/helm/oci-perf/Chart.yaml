apiVersion: v2
name: oci-perf
description: perf stat for every container of a cluster, and why it was slow
type: application
version: 0.1.0
appVersion: 0.1.0 # the Makefile's VERSION
kubeVersion: ">=1.25.0-0"
