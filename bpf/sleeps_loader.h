/* Loads the programs of bpf/sleeps.bpf.c. They stay attached until this process ends. */
#pragma once

#include "base/error.h"
#include "bpf/sleeps_layout.h"

struct sleeps_bpf;

/* The programs send nothing until sleeps_follow. Counting system calls makes each of them slower, in all processes. */
struct sleeps_bpf *sleeps_load(bool counts_system_calls, struct error *error);
/*
 * Gives the programs the perf event of type PERF_COUNT_SW_BPF_OUTPUT for `cpu`. Returns -1
 * with errno set on failure.
 */
int sleeps_set_output(struct sleeps_bpf *bpf, bool with_stack, int cpu, int fd);
/* Starts to follow the threads in that cgroup of v2 and below it; with 0, stops. */
void sleeps_follow(struct sleeps_bpf *bpf, uint64_t cgroup_id);
/* Fills in how often each system call has been made, by its number. */
void sleeps_read_system_calls(const struct sleeps_bpf *bpf, uint64_t counts[MOST_SYSTEM_CALLS]);
