/* What the loaders of the embedded BPF programs have in common. Only they use libbpf; the hook links none of it. */
#pragma once

#include "base/error.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>

/* Defines NAME_object and NAME_object_end, around what the build has made of source/NAME.bpf.c. */
#define EMBED_OBJECT(name)                                                                                             \
    __asm__(".pushsection .rodata\n"                                                                                   \
            ".balign 8\n" #name "_object: .incbin \"" EMBEDDED "/" #name ".bpf.o\"\n" #name "_object_end:\n"           \
            ".popsection");                                                                                            \
    extern const char name##_object[] __attribute__((visibility("hidden")));                                           \
    extern const char name##_object_end[] __attribute__((visibility("hidden")))

/* NULL with errno set. */
struct bpf_object *object_open(const char *start, const char *end);
void object_close(struct bpf_object **object);
#define SCOPED_OBJECT CLEANUP(object_close) struct bpf_object

struct bpf_map *object_map(const struct bpf_object *object, const char *name);
struct bpf_program *object_program(const struct bpf_object *object, const char *name);

/* The kernel's own BTF, or NULL. It is slow to read, so that is done once for each load. */
void kernel_types_free(struct btf **types);
#define SCOPED_KERNEL_TYPES(name) CLEANUP(kernel_types_free) struct btf *name = btf__load_vmlinux_btf()
/* Returns whether the kernel has the program's tracepoint. Unless `wanted`, the program is left out even so. */
bool object_load_if_possible(const struct bpf_object *object, const struct btf *kernel, const char *name, bool wanted);
/* `what` is "the shared backend" or the like. */
int object_load(struct bpf_object *object, const char *what, struct error *error);

/* Where an object's pins go, and with what their names begin. */
struct pin_place {
    const char *bpf_dir, *prefix;
};

/* Attaches each loaded program that has a tracepoint, and pins that. These three give -1 with errno set. */
int object_attach_all(const struct bpf_object *object, struct pin_place place);
int object_pin_program(const struct bpf_object *object, const char *name, struct pin_place place);
/* The list ends with NULL. */
int object_pin_maps(const struct bpf_object *object, const char *const *names, struct pin_place place);

/* For a failure of any other step, with errno set. */
int fail_to_load(struct error *error, const char *what, const char *step);
