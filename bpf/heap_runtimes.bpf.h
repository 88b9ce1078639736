/* A BPF program that notes which runtimes of model/heap_runtime.h start in a container, as they name their threads. */
#pragma once

#include "bpf/counting.bpf.h"
#include "model/heap_runtime.h"

/* The arguments are the task and its new name. An exec renames a task too. */
SEC("tp_btf/task_rename")
int on_rename(void **arguments)
{
    struct task_struct *task = arguments[0];
    union thread_name name = {0};

    bpf_probe_read_kernel_str(name.text, sizeof name.text, arguments[1]);

    __u32 runtimes = heap_runtimes_of_thread(&name);
    struct cgroup *cgroup = task->cgroups->dfl_cgrp;

    UP_TO (step, runtimes ? SHARED_DEEPEST : 0, SHARED_DEEPEST) {
        __u64 id = cgroup->kn->id;
        struct shared_recorder *entry = bpf_map_lookup_elem(&recorders, &id);

        if (entry)
            entry->heap_runtimes |= runtimes;
        if (!cgroup->self.parent)
            break;
        cgroup = cgroup->self.parent->cgroup;
    }
    return 0;
}
