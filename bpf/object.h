/* The steps of loading a BPF object that all loaders share. They use libbpf, so the hook must call none of them. */
#pragma once

#include "base/error.h"
#include "base/kernel.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>

/* Reads the kernel's BTF, which is slow; NULL if there is none. Call it first: it also silences libbpf's warnings. */
struct btf *kernel_types_load(void);
void kernel_types_free(struct btf **types);
#define SCOPED_KERNEL_TYPES(name) CLEANUP(kernel_types_free) struct btf *name = kernel_types_load()
/* Like kernel_has, but also runs the probes that need libbpf. `types` may be NULL. */
bool kernel_has_bpf(const struct btf *types, enum kernel_feature feature);

/* Marks a tp_btf program for loading if it is `wanted` and the kernel has its tracepoint. Returns whether it did. */
bool program_load_if(struct bpf_program *program, const struct btf *kernel, bool wanted);
/* Loads an object into the kernel. The error names `what`, as in "the shared backend", and quotes the verifier. */
int object_load(struct bpf_object *object, const char *what, struct error *error);

struct pin_place {
    const char *bpf_dir;
    const char *prefix; /* of each pin's name */
};

/* Attaches and pins the loaded programs, then pins `maps` in order, up to a NULL. Returns -1 with errno set. */
int object_pin(const struct bpf_object *object, struct bpf_map *const *maps, struct pin_place place);
/* Sets the error from errno for a failed `step` of loading `what`, and returns -1. */
int fail_to_load(struct error *error, const char *what, const char *step);
