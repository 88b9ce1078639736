/*
 * BPF programs that charge a container's CPU time to its commands, and its run-queue waits to whoever had the CPU.
 *
 * The kernel adds each wait to the task's run_delay. Each CPU remembers who ran on it recently, so a wait can be split
 * among all who ran during it, and not charged to the last alone.
 */
#include "bpf/attribution_layout.h"
#include "bpf/tasks.bpf.h"

#define TASK_SLOTS 65536
#define QUEUE_BITS 13

/* A party is a container's cgroup id, or one of these. An idle CPU that is slow to wake counts as the host. */
#define PARTY_HOST 0ULL
#define PARTY_UNKNOWN_CONTAINER (~0ULL)

/* A task's figures when its waits were last charged. */
struct task_mark {
    __u64 start_time, run_delay, at_ns;
    __u64 queue, throttled_ns;
    __u64 latest_queue;
};

/* The latest throttling of one cgroup's queue on one CPU. */
struct queue_mark {
    __u64 queue, throttled_ns;
    __u64 length_ns, over_ns;
};

/* A process in a pid namespace below the loader's is in some container. */
__u32 host_level;
/* Goes up whenever a cgroup's identity may have changed. */
volatile __u64 generation = 1;

/* Not per-CPU: a task that is moved is charged from the CPU that moves it. The loader sets the size. */
ARRAY(histories, struct cpu_history, 1);
/* Arrays and not hashes: nothing is allocated under the scheduler's lock, and nothing is left to clean up. */
ARRAY(task_marks, struct task_mark, TASK_SLOTS);
ARRAY(queue_marks, struct queue_mark, 1 << QUEUE_BITS);
ARRAY(info, struct attribution_info, 1);
HASH(accounts, __u64, struct attribution_entry);
MAP(names, LRU_HASH, __u64, struct attribution_name, 0, 0);

struct identity {
    __u64 party, account_id;
};

/* A cache of identities, which spares a switch the walk up the cgroups with two look-ups at each level. */
struct known_identity {
    __u64 id, generation;
    struct identity identity;
};

PER_CPU(known_identities, struct known_identity, 1 << KNOWN_CGROUP_BITS);

static __always_inline __u64 excess(__u64 a, __u64 b)
{
    return a > b ? a - b : 0;
}

static __always_inline __u64 least(__u64 a, __u64 b)
{
    return a < b ? a : b;
}

static __always_inline __u64 most(__u64 a, __u64 b)
{
    return a > b ? a : b;
}

static __always_inline void add_to_table(struct attribution_table *table, __u64 key_start, __u64 key_end, __u64 ns)
{
    __u64 hash = ((key_start ^ key_end) * 0x9e3779b97f4a7c15ULL) >> 58;
    struct attribution_slot *slots = &table->slots[hash & (ATTRIBUTION_SLOTS - ATTRIBUTION_WAYS)], *smallest = slots;

    UP_TO (way, ATTRIBUTION_WAYS, ATTRIBUTION_WAYS) {
        if (slots[way].key[0] == key_start && slots[way].key[1] == key_end) {
            __sync_fetch_and_add(&slots[way].ns, ns);
            return;
        }
    }
    UP_TO (way, ATTRIBUTION_WAYS, ATTRIBUTION_WAYS)
        if (slots[way].ns < smallest->ns)
            smallest = &slots[way];
    __sync_fetch_and_add(&table->dropped_ns, smallest->ns);
    *smallest = (struct attribution_slot){{key_start, key_end}, ns};
}

static __always_inline void add_to_party(struct attribution_entry *account, __u64 account_id, __u64 party, __u64 ns)
{
    if (party == account_id)
        __sync_fetch_and_add(&account->self_ns, ns);
    else if (party == PARTY_HOST)
        __sync_fetch_and_add(&account->host_ns, ns);
    else if (party == PARTY_UNKNOWN_CONTAINER)
        __sync_fetch_and_add(&account->unknown_containers_ns, ns);
    else
        add_to_table(&account->neighbours, party, 0, ns);
}

/* Global, like the next two functions, so that the verifier checks it once and not for each call. */
__noinline int charge_command(__u64 account_id, __u64 name_start, __u64 name_end, __u64 ns)
{
    struct attribution_entry *account = bpf_map_lookup_elem(&accounts, &account_id);

    if (account)
        add_to_table(&account->commands, name_start, name_end, ns);
    return 0;
}

__noinline int charge_party(__u64 account_id, __u64 party, __u64 ns)
{
    struct attribution_entry *account = bpf_map_lookup_elem(&accounts, &account_id);

    if (account)
        add_to_party(account, account_id, party, ns);
    return 0;
}

/*
 * Splits a wait among those who ran during it. A wait older than the CPU's history is split like its known part. The
 * scheduler times a wait on a clock that lags, so it may seem to begin before the task last ran, at `ran_ns`.
 */
__noinline int share_out_wait(__u32 cpu, __u64 account_id, __u64 ran_ns, __u64 until_ns, __u64 waited_ns)
{
    struct cpu_history *history = bpf_map_lookup_elem(&histories, &cpu);

    if (!history)
        return 0;

    __u64 from_ns = most(most(excess(until_ns, waited_ns), ran_ns),
                         history->stints[(history->newest + 1) % ATTRIBUTION_STINTS].began_ns);
    __u64 remembered_ns = excess(until_ns, from_ns);
    if (!remembered_ns)
        return charge_party(account_id, PARTY_HOST, waited_ns);

    __u64 stretch = remembered_ns == waited_ns ? 1 << 16 : (waited_ns << 16) / remembered_ns;
    UP_TO (age, ATTRIBUTION_STINTS, ATTRIBUTION_STINTS) {
        __u64 index = (history->newest - age) % ATTRIBUTION_STINTS;
        __u64 began_ns = history->stints[index].began_ns;

        if (began_ns <= from_ns)
            return charge_party(account_id, history->stints[index].party, excess(until_ns, from_ns) * stretch >> 16);
        if (began_ns < until_ns) {
            charge_party(account_id, history->stints[index].party, (until_ns - began_ns) * stretch >> 16);
            until_ns = began_ns;
        }
    }
    return 0;
}

/* How long the queue has been throttled so far, by its own cgroup's limit or by an ancestor's. */
static __always_inline __u64 throttled_time(struct cfs_rq *queue)
{
    if (bpf_core_field_exists(queue->throttled_clock_self_time))
        return queue->throttled_clock_self_time;
    if (bpf_core_field_exists(queue->throttled_clock_pelt_time))
        return queue->throttled_clock_pelt_time;
    return bpf_core_field_exists(queue->throttled_clock_task_time) ? queue->throttled_clock_task_time : 0;
}

/* A throttling is taken to have ended when the first task of that queue got the CPU again. */
static __always_inline __u64 overlap_with_latest_throttling(const struct task_mark *now, __u64 waited_ns)
{
    __u32 slot = now->queue * 0x9e3779b97f4a7c15ULL >> (64 - QUEUE_BITS);
    struct queue_mark *mark = bpf_map_lookup_elem(&queue_marks, &slot);

    if (!mark)
        return 0;
    if (mark->queue != now->queue || mark->throttled_ns > now->throttled_ns)
        *mark = (struct queue_mark){.queue = now->queue, .throttled_ns = now->throttled_ns};
    if (mark->throttled_ns != now->throttled_ns)
        *mark = (struct queue_mark){now->queue, now->throttled_ns, now->throttled_ns - mark->throttled_ns, now->at_ns};
    return least(mark->length_ns, excess(mark->over_ns, now->at_ns - waited_ns));
}

/* The part of a wait that throttling caused. Some throttling since the task last ran may have passed while it slept. */
static __always_inline __u64 throttled_part(const struct task_mark *before, const struct task_mark *now,
                                            __u64 waited_ns)
{
    __u64 slept_ns = excess(now->at_ns - waited_ns, before->at_ns);
    __u64 since_ns = before->queue == now->queue ? excess(now->throttled_ns, before->throttled_ns) : 0;

    return least(waited_ns, most(excess(since_ns, slept_ns), overlap_with_latest_throttling(now, waited_ns)));
}

static __always_inline struct task_mark *mark_of(struct task_struct *task)
{
    return bpf_map_lookup_elem(&task_marks, &(__u32){(__u32)task->pid % TASK_SLOTS});
}

/* Nothing is known of the waits of a task that ran before it was first seen here. */
static __always_inline __u64 uncharged_wait(struct task_struct *task, const struct task_mark *mark)
{
    if (mark->start_time == task->start_time)
        return excess(task->sched_info.run_delay, mark->run_delay);
    return task->sched_info.pcount <= 1 ? task->sched_info.run_delay : 0;
}

/* Charges the task's waits since the last charge, taking them to have been on `cpu` and to have ended at `until_ns`. */
static __noinline void charge_waits(struct task_struct *task, __u32 cpu, __u64 account_id, __u64 until_ns, __u64 now_ns)
{
    struct task_mark *mark = mark_of(task), now = {task->start_time, task->sched_info.run_delay, until_ns, 0, 0, 0};

    if (!mark)
        return;
    if (bpf_core_field_exists(task->se.cfs_rq)) {
        struct cfs_rq *queue = task->se.cfs_rq;

        now.throttled_ns = throttled_time(queue);
        /* The verifier allows no arithmetic on a pointer, but takes what comes out of a map for a number. */
        *(struct cfs_rq *volatile *)&mark->latest_queue = queue;
        now.queue = *(volatile __u64 *)&mark->latest_queue;
    }
    if (mark->start_time != now.start_time)
        mark->queue = mark->at_ns = 0;

    __u64 waited_ns = uncharged_wait(task, mark);
    __u64 limit_ns = throttled_part(mark, &now, waited_ns);
    struct attribution_entry *account = limit_ns ? bpf_map_lookup_elem(&accounts, &account_id) : 0;
    if (account)
        __sync_fetch_and_add(&account->limit_ns, limit_ns);
    if (waited_ns > limit_ns)
        share_out_wait(cpu, account_id, mark->at_ns, until_ns, waited_ns - limit_ns);
    now.at_ns = now_ns;
    *mark = now;
}

/* Considers one cgroup, and returns whether to go on to its parent. Above a container that is done only once. */
static __noinline int consider(struct identity *identity, __u64 id)
{
    struct attribution_entry *account = bpf_map_lookup_elem(&accounts, &id);

    if (account && identity->account_id) {
        account->holds_another = 1;
        return 0;
    }
    if (account) {
        *identity = (struct identity){id, id};
        if (account->was_seen)
            return 0;
        account->was_seen = 1;
        return 1;
    }
    if (!identity->party && bpf_map_lookup_elem(&names, &id))
        identity->party = id;
    return 1;
}

static __noinline void identify(struct identity *identity, struct task_struct *task)
{
    struct cgroup *cgroup = task->cgroups->dfl_cgrp;

    *identity = (struct identity){PARTY_HOST, 0};
    /* A container may nest cgroups to any depth, so from far below only the top levels are visited. */
    if (cgroup->level > ATTRIBUTION_DEEPEST) {
        UP_TO (step, ATTRIBUTION_DEEPEST, ATTRIBUTION_DEEPEST)
            if (!consider(identity, ancestor_id(cgroup, ATTRIBUTION_DEEPEST - step)))
                break;
        return;
    }
    UP_TO (step, ATTRIBUTION_DEEPEST, ATTRIBUTION_DEEPEST) {
        if (!cgroup->self.parent || !consider(identity, cgroup->kn->id))
            break;
        cgroup = cgroup->self.parent->cgroup;
    }
}

static __always_inline void charge_cpu_time(struct cpu_history *history, __u64 now_ns)
{
    if (history->account_id)
        charge_command(history->account_id, history->command[0], history->command[1],
                       excess(now_ns, history->charged_until_ns));
    history->charged_until_ns = now_ns;
}

static __always_inline void take_identity(struct cpu_history *history, struct task_struct *task, __u64 cgroup_id)
{
    __u32 slot = cgroup_id * 0x9e3779b97f4a7c15ULL >> (64 - KNOWN_CGROUP_BITS);
    struct known_identity *known = bpf_map_lookup_elem(&known_identities, &slot);
    __u64 now = generation;

    if (!known)
        return;
    if (known->id != cgroup_id || known->generation != now) {
        struct identity identity;

        identify(&identity, task);
        *known = (struct known_identity){cgroup_id, now, identity};
    }
    history->cgroup_id = cgroup_id;
    history->account_id = known->identity.account_id;
    history->party = known->identity.party;
}

static __noinline void begin_stint(struct cpu_history *history, struct task_struct *task, __u64 now_ns)
{
    __u64 cgroup_id = task->cgroups->dfl_cgrp->kn->id;

    if (history->task != (__u64)task)
        history->arrived_ns = now_ns;
    history->task = (__u64)task;
    if (history->cgroup_id != cgroup_id)
        take_identity(history, task, cgroup_id);
    if (history->account_id) {
        const __u64 *name = (const __u64 *)task->group_leader->comm;

        history->command[0] = name[0];
        history->command[1] = name[1];
    }

    __u64 party = history->party;
    if (party == PARTY_HOST && task->thread_pid->level > host_level)
        party = PARTY_UNKNOWN_CONTAINER;
    if (history->stints[history->newest % ATTRIBUTION_STINTS].party != party) {
        __u64 index = ++history->newest % ATTRIBUTION_STINTS;

        history->stints[index].began_ns = now_ns;
        history->stints[index].party = party;
    }
}

/* Some kernels miss sched_switch at some switches. The scheduler has noted when `current` came, on a clock of its own.
 */
static __noinline void catch_up(struct cpu_history *history, struct task_struct *current, __u64 now_ns)
{
    struct cfs_rq *queue = bpf_core_field_exists(current->se.cfs_rq) ? current->se.cfs_rq : 0;
    __u64 ran_ns = queue && history->task ? excess(queue->rq->clock, current->sched_info.last_arrival) : 0;
    __u64 came_ns = most(excess(now_ns, ran_ns), history->charged_until_ns);

    charge_cpu_time(history, came_ns);
    begin_stint(history, current, came_ns);
}

/* Charges the CPU time and waits of `current` so far, and goes on with `next`, which may be the same task. */
static __always_inline int charge_and_switch(struct task_struct *current, struct task_struct *next, int rechecks_cgroup)
{
    __u32 cpu = bpf_get_smp_processor_id();
    struct cpu_history *history = bpf_map_lookup_elem(&histories, &cpu);

    if (!history || history->busy)
        return RUN_AGAIN;
    *(volatile __u64 *)&history->busy = 1;

    __u64 now_ns = bpf_ktime_get_ns();
    if (history->task != (__u64)current)
        catch_up(history, current, now_ns);
    charge_cpu_time(history, now_ns);
    if (history->account_id)
        charge_waits(current, cpu, history->account_id, history->arrived_ns, now_ns);
    if (rechecks_cgroup)
        history->cgroup_id = 0;
    begin_stint(history, next, now_ns);
    *(volatile __u64 *)&history->busy = 0;
    return 0;
}

static __always_inline int recheck_cgroup(void)
{
    struct task_struct *task = bpf_get_current_task_btf();

    return charge_and_switch(task, task, 1);
}

/* The arguments are: preempted, the task that leaves, the task that comes. */
SEC("tp_btf/sched_switch")
int on_switch(void **arguments)
{
    charge_and_switch(arguments[1], arguments[2], 0);
    return 0;
}

/* The first argument is the task. What it has waited so far, it waited on the CPU that it leaves. */
SEC("tp_btf/sched_migrate_task")
int on_migration(void **arguments)
{
    struct task_struct *task = arguments[0];
    struct task_mark *mark = mark_of(task);
    struct identity identity;

    if (!mark || !uncharged_wait(task, mark))
        return 0;
    identify(&identity, task);

    __u32 cpu = bpf_core_field_exists(task->cpu) ? task->cpu : task->thread_info.cpu;
    __u64 now_ns = bpf_ktime_get_ns();
    if (identity.account_id)
        charge_waits(task, cpu, identity.account_id, now_ns, now_ns);
    return 0;
}

/* A short-lived process may get its name and end with no switch between. */
SEC("tp_btf/sched_process_exec")
int on_exec(void **arguments)
{
    charge_and_switch(arguments[0], arguments[0], 0);
    return 0;
}

SEC("tp_btf/cgroup_attach_task")
int on_move(void **arguments __attribute__((unused)))
{
    recheck_cgroup();
    return 0;
}

/* Not attached: user space runs it on the CPUs concerned before a read, and after adding a container. */
SEC("raw_tp")
int flush(void **arguments __attribute__((unused)))
{
    __sync_fetch_and_add(&generation, 1);
    return recheck_cgroup();
}

/* Run once by the loader, to record the level of its pid namespace. */
SEC("raw_tp")
int note_host(void **arguments __attribute__((unused)))
{
    host_level = bpf_get_current_task_btf()->thread_pid->level;
    return 0;
}
