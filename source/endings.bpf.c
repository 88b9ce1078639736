/* Takes a cgroup's totals as it is removed. */
#include "source/totals.bpf.h"

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(key_size, sizeof(struct shared_key));
    __uint(value_size, sizeof(struct shared_ending));
} endings SEC(".maps");

/* The first argument is the cgroup. Its controllers are told to go offline by now, but do that only later. */
SEC("tp_btf/cgroup_rmdir")
int on_removal(void **arguments)
{
    struct cgroup *cgroup = (void *)as_address(arguments[0]);
    struct shared_key key = {(__u64)BPF_CORE_READ(cgroup, root, hierarchy_id), BPF_CORE_READ(cgroup, kn, id)};
    struct shared_ending *ending = bpf_map_lookup_elem(&endings, &key);

    if (!ending)
        return 0;

    __u32 parts = take_throttling(ending, CONTROLLER(cgroup, cpu_cgrp_id));
    parts |= take_memory(ending, CONTROLLER(cgroup, memory_cgrp_id));
    parts |= take_pids(ending, CONTROLLER(cgroup, pids_cgrp_id));
    parts |= take_io(ending, CONTROLLER(cgroup, io_cgrp_id), key.space);
    if (key.space == V2_HIERARCHY) {
        parts |= take_cpu_time(ending, cgroup);
        parts |= take_pressure(ending, cgroup);
    }
    ending->had_children = BPF_CORE_READ(cgroup, self.children.next) != &cgroup->self.children;
    *(volatile __u32 *)&ending->parts = parts;
    return 0;
}
