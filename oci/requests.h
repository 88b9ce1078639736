/* Works out what a container has requested, which no runtime is told directly. */
#pragma once

#include "model/limits.h"
#include "oci/state.h"

/* Reads the bundle's config.json. Nothing is known if that fails, or `bundle` is NULL. */
struct spec_resources spec_resources_load(const char *bundle);
/* The requests of a container outside Kubernetes: its CPU shares and its memory reservation. */
struct requests requests_of_spec(struct spec_resources spec);
/* Those of a pod's container, whose cgroup tells its QoS class. `memory_limit` is 0 for none. */
struct requests requests_of_pod(struct spec_resources spec, const char *cgroup_path, uint64_t memory_limit,
                                uint64_t node_memory);
