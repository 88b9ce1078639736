/* For BPF programs that read a run's cgroups from a kernel timer. */
#pragma once

#include "bpf/samples_layout.h"
#include "bpf/totals.bpf.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct inode {
    void *i_private;
};
struct file {
    struct inode *f_inode;
};
struct fdtable {
    struct file **fd;
};
struct files_struct {
    struct fdtable *fdt;
};
struct task_struct {
    struct files_struct *files;
};
#pragma clang attribute pop

#define CLOCK_MONOTONIC 1
/* The delay of a sample, within which a CPU that runs the container without a break has a tick and credits it. */
#define WAIT_FOR_TICK_NS 5000000

struct sampled_cgroups {
    struct {
        __u64 address, id;
    } of[SAMPLED_CGROUPS];
};

/* The address of the cgroup whose directory the caller has open. A look-up by id needs cgroup v2 and Linux 6.4. */
static __always_inline __u64 cgroup_behind(__s64 directory)
{
    struct task_struct *caller = (void *)bpf_get_current_task();
    struct file *file = (void *)read_word(BPF_CORE_READ(caller, files, fdt, fd) + directory);
    struct kernfs_node *node = BPF_CORE_READ(file, f_inode, i_private);

    return directory < 0 ? 0 : (__u64)BPF_CORE_READ(node, priv);
}

static __always_inline void find_cgroups(struct sampled_cgroups *cgroups, const struct sampling_request *request)
{
    UP_TO (i, SAMPLED_CGROUPS, SAMPLED_CGROUPS) {
        cgroups->of[i].address = cgroup_behind(request->cgroups[i].directory);
        cgroups->of[i].id = request->cgroups[i].id;
    }
}

/* NULL if the cgroup has been freed, and its memory reused. */
static __always_inline struct cgroup *cgroup_of(const struct sampled_cgroups *cgroups, enum sampled_cgroup which)
{
    struct cgroup *cgroup = (void *)cgroups->of[which].address;

    return BPF_CORE_READ(cgroup, kn, id) == cgroups->of[which].id ? cgroup : 0;
}

static __always_inline void take_totals(struct shared_totals *totals, const struct sampled_cgroups *cgroups)
{
    struct cgroup *core = cgroup_of(cgroups, SAMPLED_CORE), *cpu = cgroup_of(cgroups, SAMPLED_CPU);
    struct cgroup *memory = cgroup_of(cgroups, SAMPLED_MEMORY), *io = cgroup_of(cgroups, SAMPLED_IO);

    __builtin_memset(totals, 0, sizeof *totals);
    if (core)
        totals->parts = take_cpu_time(totals, core) | take_pressure(totals, core);
    if (cpu)
        totals->parts |= take_throttling(totals, CONTROLLER(cpu, cpu_cgrp_id));
    if (memory)
        totals->parts |= take_memory(totals, CONTROLLER(memory, memory_cgrp_id));
    if (io)
        totals->parts |= take_io(totals, CONTROLLER(io, io_cgrp_id), BPF_CORE_READ(io, root, hierarchy_id));
}
