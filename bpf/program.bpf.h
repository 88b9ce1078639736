/* What every BPF program here needs. */
#pragma once

#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

/* The kernel lets only GPL-compatible programs read counters and its own structures. */
char program_license[] SEC("license") = "Dual MIT/GPL";

/* Loops `count` times, up to `most`. Unrolled, since before Linux 6.7 the verifier refuses some compiled loops. */
#define UP_TO(i, count, most) _Pragma("unroll") for (__u32 i = 0; i < (most); i++) if (i < (count))

/* Defines a map. Where `entries` is 0, the loader sets the number. */
#define MAP(name, map_type, key, value, entries, flags)                                                                \
    struct {                                                                                                           \
        __uint(type, BPF_MAP_TYPE_##map_type);                                                                         \
        __uint(map_flags, flags);                                                                                      \
        __uint(max_entries, entries);                                                                                  \
        __uint(key_size, sizeof(key));                                                                                 \
        __uint(value_size, sizeof(value));                                                                             \
    } name SEC(".maps")
#define ARRAY(name, value, entries) MAP(name, ARRAY, __u32, value, entries, 0)
#define PER_CPU(name, value, entries) MAP(name, PERCPU_ARRAY, __u32, value, entries, 0)
#define HASH(name, key, value) MAP(name, HASH, key, value, 0, 0)
