/* BPF programs that record a container's cgroup totals at its exec and at a cgroup's removal, and sample its memory. */
#include "bpf/totals.bpf.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct css_set {
    struct cgroup_subsys_state *subsys[1];
    struct cgroup *dfl_cgrp;
};
struct task_struct {
    struct css_set *cgroups;
    int tgid;
};
#pragma clang attribute pop

HASH(endings, struct shared_key, struct shared_totals);
HASH(trees, struct shared_key, struct shared_tree);
HASH(setups, struct shared_key, struct shared_totals);

BORROWED(runs);
BORROWED(cpus);
BORROWED(readings);

#define MILLISECOND 1000000ULL
/* The most levels that are searched between a cgroup inside a container and the container's own cgroup. */
#define DEEPEST_INSIDE 64

static __always_inline struct shared_key key_of(struct cgroup *cgroup)
{
    return (struct shared_key){(__u64)BPF_CORE_READ(cgroup, root, hierarchy_id), BPF_CORE_READ(cgroup, kn, id)};
}

/* The lists of inactive and active anonymous pages come first on every kernel, and that of unevictable ones fifth. */
#define ANON_PAGES(type, pointer, array)                                                                               \
    (WORD(type, pointer, array, 0) + WORD(type, pointer, array, 1) + WORD(type, pointer, array, 4))

static long add_anon_pages(__u32 cpu, struct pass *pass)
{
    void *stats = on_cpu(pass->subject, cpu);

    pass->sum += ANON_PAGES(struct memcg_vmstats_percpu, stats, state) -
                 ANON_PAGES(struct memcg_vmstats_percpu, stats, state_prev);
    return 0;
}

/* The change that the kernel has not yet added to the cgroup's sum, nor to those of its ancestors. */
static __noinline __s64 recent_anon_pages(struct mem_cgroup *memory)
{
    struct pass pass = {.subject = BPF_CORE_READ(memory, vmstats_percpu),
                        .sum = ANON_PAGES(struct memcg_vmstats, BPF_CORE_READ(memory, vmstats), state_pending)};

    bpf_loop(settings.possible_cpus, add_anon_pages, &pass, 0);
    return (__s64)pass.sum;
}

static __always_inline __u64 memory_usage(struct mem_cgroup *memory)
{
    return (__u64)BPF_CORE_READ(memory, memory.usage.counter) * settings.page_size;
}

static __always_inline __u64 memory_watermark(struct mem_cgroup *memory)
{
    return BPF_CORE_READ(memory, memory.watermark) * settings.page_size;
}

/* `running` is the cgroup of the task on this CPU, which is `memory` or lies inside it. */
static __always_inline void sample_memory(struct mem_cgroup *memory, struct mem_cgroup *running,
                                          struct memory_sample *sample)
{
    __u64 watermark = memory_watermark(memory), usage = memory_usage(memory);
    __s64 pages =
        (__s64)ANON_PAGES(struct memcg_vmstats, BPF_CORE_READ(memory, vmstats), state) + recent_anon_pages(memory);

    if (running != memory)
        pages += recent_anon_pages(running);
    *sample = (struct memory_sample){pages > 0 ? (__u64)pages * settings.page_size : 0, usage, watermark, 0};
}

static __always_inline int can_sample_memory(void)
{
    return bpf_core_field_exists(((struct mem_cgroup *)0)->vmstats);
}

static __always_inline int has_hung(struct mem_cgroup *memory)
{
    return bpf_core_field_exists(memory->oom_kill_disable) && BPF_CORE_READ(memory, oom_kill_disable) &&
           MEMORY_EVENTS(memory, memory_events_local, MEMCG_OOM);
}

static __always_inline __u64 throttled_by_own_limit(struct task_group *group)
{
    return bpf_core_field_exists(group->cfs_bandwidth.throttled_time)
               ? BPF_CORE_READ(group, cfs_bandwidth.throttled_time)
               : 0;
}

struct usage_pass {
    struct cgroup *cgroup;
    struct shared_usage sum;
};

#define ADD_OWN_CPU_TIME(sum, stat)                                                                                    \
    ({                                                                                                                 \
        (sum)->cpu_ns += BPF_CORE_READ(stat, bstat.cputime.sum_exec_runtime);                                          \
        (sum)->user_ticks_ns += BPF_CORE_READ(stat, bstat.cputime.utime);                                              \
        (sum)->system_ticks_ns += BPF_CORE_READ(stat, bstat.cputime.stime);                                            \
    })

static long add_own_usage(__u32 cpu, struct usage_pass *pass)
{
    struct cgroup *cgroup = pass->cgroup;
    struct mem_cgroup *memory = CONTROLLER(cgroup, memory_cgrp_id);

    if (memory && can_sample_memory())
        pass->sum.refaults += REFAULTS(struct memcg_vmstats_percpu, on_cpu(BPF_CORE_READ(memory, vmstats_percpu), cpu),
                                       state, index_of_refaults());
    if (BPF_CORE_READ(cgroup, root, hierarchy_id) != V2_HIERARCHY)
        return 0;
    if (bpf_core_field_exists(cgroup->rstat_base_cpu)) {
        struct cgroup_rstat_base_cpu *stat = on_cpu(BPF_CORE_READ(cgroup, rstat_base_cpu), cpu);
        ADD_OWN_CPU_TIME(&pass->sum, stat);
    } else {
        struct cgroup_rstat_cpu *stat = on_cpu(BPF_CORE_READ(cgroup, rstat_cpu), cpu);
        ADD_OWN_CPU_TIME(&pass->sum, stat);
    }
    return 0;
}

static __always_inline void usage_add(struct shared_usage *sum, const struct shared_usage *more)
{
    sum->cpu_ns += more->cpu_ns;
    sum->user_ticks_ns += more->user_ticks_ns;
    sum->system_ticks_ns += more->system_ticks_ns;
    sum->refaults += more->refaults;
}

static __noinline void add_usage_of(struct cgroup *cgroup, struct shared_usage *sum)
{
    struct usage_pass pass = {.cgroup = cgroup};

    bpf_loop(settings.possible_cpus, add_own_usage, &pass, 0);
    usage_add(sum, &pass.sum);
}

static __noinline __u32 take_tree(struct shared_tree *tree, struct cgroup *cgroup)
{
    struct task_group *group = CONTROLLER(cgroup, cpu_cgrp_id);
    struct mem_cgroup *memory = CONTROLLER(cgroup, memory_cgrp_id);
    struct pids_cgroup *pids = CONTROLLER(cgroup, pids_cgrp_id);
    struct cgroup_subsys_state *io = CONTROLLER(cgroup, io_cgrp_id);
    __u32 parts = io && !has_children(io) ? TOTALS_IO : 0;

    add_usage_of(cgroup, &tree->usage);
    if (tree->is_from_birth)
        parts |= (key_of(cgroup).space == V2_HIERARCHY ? TOTALS_CPU_TIME : 0) | (memory ? TOTALS_REFAULTS : 0);
    if (group && bpf_core_field_exists(group->parent)) {
        UP_TO (level, TREE_MOST_ANCESTORS, TREE_MOST_ANCESTORS) {
            group = BPF_CORE_READ(group, parent);
            tree->ancestors_throttled_ns[level] = throttled_by_own_limit(group);
        }
        parts |= TOTALS_THROTTLING;
    }
    if (memory && can_sample_memory()) {
        sample_memory(memory, memory, &tree->memory);
        tree->has_hung = has_hung(memory);
        tree->oom_group_kills =
            MEMORY_EVENTS(memory, memory_events, MEMCG_OOM_GROUP_KILL) ?: BPF_CORE_READ(memory, oom_group);
        parts |= TOTALS_MEMORY_SAMPLE;
    }
    if (pids && bpf_core_field_exists(pids->watermark)) {
        tree->refusals = refused_forks(pids);
        parts |= TOTALS_REFUSALS;
    }
    return parts;
}

/* The totals of a cgroup that is being removed, while they are added to each container above it. */
struct removal {
    struct cgroup *cgroup;
    struct inner_totals totals;
    struct shared_usage usage;
    __u64 throttled_ns, nesting;
};

static __noinline void take_inner_totals(struct removal *removal)
{
    struct task_group *group = CONTROLLER(removal->cgroup, cpu_cgrp_id);
    struct mem_cgroup *memory = CONTROLLER(removal->cgroup, memory_cgrp_id);
    struct pids_cgroup *pids = CONTROLLER(removal->cgroup, pids_cgrp_id);
    struct inner_totals *totals = &removal->totals;
    __u64 by_own_limit_ns = throttled_by_own_limit(group);

    if (by_own_limit_ns && bpf_core_field_exists(group->cfs_bandwidth.quota)) {
        __u64 quota_ns = BPF_CORE_READ(group, cfs_bandwidth.quota), local_ns = local_throttling(group).sum;
        __u64 period_us = (__u64)BPF_CORE_READ(group, cfs_bandwidth.period) / 1000;

        removal->throttled_ns = local_ns > by_own_limit_ns ? local_ns : by_own_limit_ns;
        inner_limit_keep_most_hit(&totals->cpus, by_own_limit_ns,
                                  (__s64)quota_ns > 0 ? quota_ns * MILLISECOND / period_us : 0);
    }
    if (memory && can_sample_memory()) {
        totals->oom_kills = MEMORY_EVENTS(memory, memory_events_local, MEMCG_OOM_KILL);
        totals->hangs = has_hung(memory);
        inner_limit_keep_most_hit(&totals->memory, MEMORY_EVENTS(memory, memory_events_local, MEMCG_MAX),
                                  BPF_CORE_READ(memory, memory.max) * settings.page_size);
    }
    if (pids && bpf_core_field_exists(pids->watermark)) {
        __u64 most = (__u64)BPF_CORE_READ(pids, limit.counter);

        totals->pids_refused = refused_forks(pids);
        inner_limit_keep_most_hit(&totals->pids, totals->pids_refused, most < BEYOND_ALL_PIDS ? most : 0);
    }
}

static long credit_ancestor(__u32 step __attribute__((unused)), struct removal *removal)
{
    struct cgroup *below = removal->cgroup, *cgroup = BPF_CORE_READ(below, self.parent, cgroup);
    const struct shared_key key = key_of(cgroup);
    struct shared_tree *tree = bpf_map_lookup_elem(&trees, &key);

    if (tree) {
        inner_totals_add(&tree->removed, &removal->totals);
        usage_add(&tree->usage, &removal->usage);
        UP_TO (nesting, INNER_NESTINGS, INNER_NESTINGS)
            tree->removed.throttled_ns[nesting] += removal->nesting == nesting ? removal->throttled_ns : 0;
    }
    if (removal->nesting < INNER_NESTINGS - 1 && throttled_by_own_limit(CONTROLLER(cgroup, cpu_cgrp_id)))
        removal->nesting++;
    removal->cgroup = cgroup;
    return !cgroup;
}

/* The argument is the cgroup. Its controllers are about to go offline, and can still be read. */
SEC("tp_btf/cgroup_rmdir")
int on_inner_removal(void **arguments)
{
    /* Before Linux 6.7 the verifier follows only a loop's first round, and would take a known nesting for constant. */
    struct removal removal = {.cgroup = (void *)as_address(arguments[0]), .nesting = read_word(&(__u64){0})};

    take_inner_totals(&removal);
    add_usage_of(removal.cgroup, &removal.usage);
    bpf_loop(DEEPEST_INSIDE, credit_ancestor, &removal, 0);
    return 0;
}

SEC("tp_btf/cgroup_rmdir")
int on_removal(void **arguments)
{
    struct cgroup *cgroup = (void *)as_address(arguments[0]);
    const struct shared_key key = key_of(cgroup);
    struct shared_totals *totals = bpf_map_lookup_elem(&endings, &key);
    struct shared_tree *tree = bpf_map_lookup_elem(&trees, &key);

    if (tree)
        *(volatile __u32 *)&tree->parts = take_tree(tree, cgroup);
    if (!totals)
        return 0;

    __u32 parts = take_throttling(totals, CONTROLLER(cgroup, cpu_cgrp_id));
    parts |= take_memory(totals, CONTROLLER(cgroup, memory_cgrp_id));
    parts |= take_pids(totals, CONTROLLER(cgroup, pids_cgrp_id));
    parts |= take_io(totals, CONTROLLER(cgroup, io_cgrp_id), key.space);
    if (key.space == V2_HIERARCHY) {
        parts |= take_cpu_time(totals, cgroup);
        parts |= take_pressure(totals, cgroup);
    }
    totals->had_children = has_children(&cgroup->self);
    *(volatile __u32 *)&totals->parts = parts;
    return 0;
}

#define CONTROLLER_OF_TASK(set, id)                                                                                    \
    (bpf_core_enum_value_exists(enum cgroup_subsys_id, id)                                                             \
         ? (void *)WORD(struct css_set, set, subsys, bpf_core_enum_value(enum cgroup_subsys_id, id))                   \
         : 0)

/* NULL if the controller is an ancestor's, as on cgroup v2 where the task's own cgroup lacks that controller. */
static __always_inline void *unless_inherited(struct cgroup_subsys_state *controller, struct cgroup *own)
{
    struct cgroup *cgroup = BPF_CORE_READ(controller, cgroup);

    return cgroup == own || BPF_CORE_READ(cgroup, root, hierarchy_id) != V2_HIERARCHY ? controller : 0;
}

/* The first argument is the task. The totals at a first process's first exec are those of the runtime's set-up. */
SEC("tp_btf/sched_process_exec")
int on_setup_end(void **arguments)
{
    static struct shared_totals empty;
    struct task_struct *task = (void *)as_address(arguments[0]);
    struct css_set *set = BPF_CORE_READ(task, cgroups);
    struct cgroup *cgroup = BPF_CORE_READ(set, dfl_cgrp);
    const struct shared_key key = key_of(cgroup);
    struct shared_run *run = bpf_map_lookup_elem(&runs, &key.id);

    if (!run || run->first_pid != (__u32)BPF_CORE_READ(task, tgid) ||
        bpf_map_update_elem(&setups, &key, &empty, BPF_NOEXIST))
        return 0;

    struct shared_totals *setup = bpf_map_lookup_elem(&setups, &key);
    if (!setup)
        return 0;
    setup->run_id = (struct shared_run_id){key.id, run->token};

    struct cgroup_subsys_state *io = unless_inherited(CONTROLLER_OF_TASK(set, io_cgrp_id), cgroup);
    __u32 parts = take_cpu_time(setup, cgroup) | take_pressure(setup, cgroup);
    parts |= take_throttling(setup, unless_inherited(CONTROLLER_OF_TASK(set, cpu_cgrp_id), cgroup));
    parts |= take_memory(setup, unless_inherited(CONTROLLER_OF_TASK(set, memory_cgrp_id), cgroup));
    parts |= take_pids(setup, unless_inherited(CONTROLLER_OF_TASK(set, pids_cgrp_id), cgroup));
    parts |= take_io(setup, (void *)io, BPF_CORE_READ(io, cgroup, root, hierarchy_id));
    *(volatile __u32 *)&setup->parts = parts;
    return 0;
}

struct search {
    struct cgroup_subsys_state *controller; /* NULL if there is none */
    __u64 wanted_id;
};

static long move_up_unless_wanted(__u32 step __attribute__((unused)), struct search *search)
{
    struct cgroup_subsys_state *controller = search->controller;

    if (BPF_CORE_READ(controller, cgroup, kn, id) == search->wanted_id)
        return 1;
    search->controller = BPF_CORE_READ(controller, parent);
    return !search->controller;
}

/* Global, to be verified once. Two CPUs may sample at once, which at worst loses the smaller of two samples. */
__noinline int sample_if_due(__u64 cgroup_id)
{
    const __u64 shortest_pause_ns = 2 * MILLISECOND, longest_pause_ns = 100 * MILLISECOND;
    struct shared_tree *tree = bpf_map_lookup_elem(&trees, &(struct shared_key){V2_HIERARCHY, cgroup_id});
    __u64 now_ns = bpf_ktime_get_ns();

    if (!tree || !tree->memory_cgroup_id || now_ns < tree->sampled_ns + shortest_pause_ns || !can_sample_memory())
        return 0;

    struct task_struct *task = (void *)bpf_get_current_task();
    void *running = CONTROLLER_OF_TASK(BPF_CORE_READ(task, cgroups), memory_cgrp_id);
    struct search search = {running, tree->memory_cgroup_id};
    bpf_loop(DEEPEST_INSIDE, move_up_unless_wanted, &search, 0);

    struct mem_cgroup *memory = (void *)search.controller;
    if (!memory)
        return 0;
    /* At its limit a cgroup's usage stays the same, while anonymous memory takes the place of page cache. */
    if (now_ns < tree->sampled_ns + longest_pause_ns && !anon_peak_is_stale(&tree->anon_peak, memory_usage(memory)))
        return 0;

    struct memory_sample sample;
    tree->sampled_ns = now_ns;
    sample_memory(memory, running, &sample);
    anon_peak_add(&tree->anon_peak, &sample);
    return 0;
}

/* A container's memory grows only while it is on a CPU, so an idle one is not sampled. */
SEC("tp_btf/hrtimer_expire_exit")
int on_memory_tick(void **arguments __attribute__((unused)))
{
    struct shared_cpu *cpu = bpf_map_lookup_elem(&cpus, &(__u32){0});
    struct shared_readings *here = bpf_map_lookup_elem(&readings, &(__u32){0});

    if (!cpu || !here)
        return 0;
    UP_TO (owner, cpu->owner_count, SHARED_MOST_OWNERS)
        sample_if_due(here->owners[owner]);
    return 0;
}
