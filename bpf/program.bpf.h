/* What every BPF program here needs. */
#pragma once

#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

/* The kernel lets only GPL-compatible programs read counters and its own structures. */
char program_license[] SEC("license") = "Dual MIT/GPL";

/* Unrolled: before Linux 6.7 the verifier refuses a loop or not by how the compiler happened to lay it out. */
#define UP_TO(i, count, most) _Pragma("unroll") for (__u32 i = 0; i < (most); i++) if (i < (count))

#define ARRAY_OF_TYPE(map_type, name, value, entries)                                                                  \
    struct {                                                                                                           \
        __uint(type, map_type);                                                                                        \
        __uint(max_entries, entries);                                                                                  \
        __uint(key_size, sizeof(__u32));                                                                               \
        __uint(value_size, sizeof(value));                                                                             \
    } name SEC(".maps")
#define ARRAY(...) ARRAY_OF_TYPE(BPF_MAP_TYPE_ARRAY, __VA_ARGS__)
#define PER_CPU(...) ARRAY_OF_TYPE(BPF_MAP_TYPE_PERCPU_ARRAY, __VA_ARGS__)
