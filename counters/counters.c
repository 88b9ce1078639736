#include "counters/counters.h"

#include "base/file.h"
#include "base/kernel.h"
#include "base/log.h"
#include "plan/attr.h"
#include "pmu/generic.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

struct opener {
    struct arena *arena, *scratch;
    const struct plan *plan;
    struct target target;
    size_t needed;            /* fds */
    size_t leaders_per_group; /* one for each CPU, or for a task for each thread and core PMU */
    int *leaders;             /* by group and slot; 0 for none, else the fd plus 1 */
    bool out_of_fds, refused_filter;
    uint32_t missing; /* a flag for each encoding of the latest event that its kind of core lacks */
};

static bool allow_fds(rlim_t wanted)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) < 0)
        return false;
    if (limit.rlim_cur >= wanted)
        return true;
    limit.rlim_cur = limit.rlim_max = MAX(limit.rlim_max, wanted);
    return setrlimit(RLIMIT_NOFILE, &limit) == 0;
}

static rlim_t soft_limit(void)
{
    struct rlimit limit = {0};

    getrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_cur;
}

static int open_on_target(struct target target, union attr *attr, int cpu, int leader)
{
    if (target.kind == TARGET_CGROUP)
        return attr_open(attr, target.cgroup_fd, cpu, leader, PERF_FLAG_PID_CGROUP);
    return attr_open(attr, target.kind == TARGET_TASK ? target.pid : -1, cpu, leader, 0);
}

int target_refusal(struct target target, int cpu)
{
    union attr attr = attr_dummy();
    SCOPED_FD fd = open_on_target(target, &attr, cpu, -1);

    return fd < 0 ? errno : 0;
}

static int try_open(struct opener *opener, struct target target, const struct event *event, union attr attr, int cpu,
                    int leader)
{
    for (;;) {
        int fd = open_on_target(target, &attr, cpu, leader), refusal = fd < 0 ? errno : 0;

        if (log_is_verbose())
            log_debug("%s: perf_event_open({%s}, cpu %d, group_fd %d) = %d%s%s", event->name,
                      attr_describe(opener->scratch, &attr), cpu, leader, fd, refusal ? ": " : "",
                      refusal ? strerror(refusal) : "");
        /* Without spare fds the report could not be written. */
        if (fd >= 0 && !allow_fds((rlim_t)fd + SPARE_FDS)) {
            fd_close(&fd);
            refusal = EMFILE;
        }
        if (refusal == EMFILE && !opener->out_of_fds) {
            opener->out_of_fds = !allow_fds(soft_limit() + 1) || !allow_fds(opener->needed + SPARE_FDS);
        } else if (!refusal || !attr_relax(&attr, event, cpu, refusal)) {
            errno = refusal;
            return fd;
        }
    }
}

/* A task moves between kinds of core, but a group's events must all be of one kind. */
static bool follows_task_on_hybrid(const struct opener *opener, const struct encoding *encoding)
{
    return opener->target.kind == TARGET_TASK && encoding->core && pmu_cores(encoding->core->machine).count > 1;
}

static size_t thread_count(const struct opener *opener)
{
    return MAX(opener->target.threads.count, 1);
}

/* `at` is a position among a counter's fds. */
static int *leader_slot(const struct opener *opener, const struct event *event, const struct encoding *encoding,
                        size_t at)
{
    size_t slot = at;

    if (opener->target.kind != TARGET_TASK)
        slot = (size_t)encoding->cpus.items[at];
    else if (follows_task_on_hybrid(opener, encoding))
        slot += (1 + (size_t)encoding->cpus.items[0]) * thread_count(opener);
    return &opener->leaders[(size_t)event->group * opener->leaders_per_group + slot];
}

void counter_close(const struct counter *counter)
{
    for (size_t cpu = 0; cpu < counter->cpus.count; cpu++)
        fd_close(&counter->fds[cpu]);
}

static void close_counters(struct counter *counters, size_t count)
{
    for (size_t i = 0; i < count; i++)
        counter_close(&counters[i]);
}

/* Returns the fd, or -1 with errno set. */
static int open_one(struct opener *opener, const struct event *event, const struct encoding *encoding, size_t at)
{
    int leader = event->group < 0 ? -1 : *leader_slot(opener, event, encoding, at) - 1;
    struct target target = opener->target;
    union attr attr = attr_make(event, encoding, leader < 0);
    /* A leader stays disabled until its members are open. Arm checks the fit only of events that will be enabled. */
    bool waits = target.from_exec || (event->group >= 0 && leader < 0);

    attr.known.enable_on_exec = waits;
    attr.known.disabled = waits || event->filter;
    attr.known.inherit = target.kind == TARGET_TASK;
    if (target.threads.count)
        target.pid = target.threads.items[at];

    SCOPED_FD fd =
        try_open(opener, target, event, attr, target.kind == TARGET_TASK ? -1 : encoding->cpus.items[at], leader);
    if (fd < 0 || !event->filter)
        return fd_take(&fd);
    opener->refused_filter = ioctl(fd, PERF_EVENT_IOC_SET_FILTER, event->filter) < 0;
    if (opener->refused_filter)
        return -1;
    if (!waits)
        ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
    return fd_take(&fd);
}

/* A CPU may have gone offline, or one of several threads may have ended. */
static bool has_vanished(const struct opener *opener, int refusal)
{
    return refusal == ENODEV || (refusal == ESRCH && opener->target.threads.count);
}

/* Opens all of an encoding's fds, or none. Returns 0 or an errno value. */
static int open_encoding(struct opener *opener, const struct event *event, const struct encoding *encoding,
                         const struct counter *counter)
{
    bool opened = false;

    for (size_t at = 0; at < counter->cpus.count; at++) {
        counter->fds[at] = open_one(opener, event, encoding, at);
        opened |= counter->fds[at] >= 0;
        if (counter->fds[at] < 0 && !has_vanished(opener, errno)) {
            counter_close(counter);
            return errno;
        }
    }
    return opened ? 0 : ENODEV;
}

/* x86 gives EINVAL for some of the cache events that a core does not have. */
static bool is_lacking(const struct encoding *encoding, int refusal)
{
    return refusal == ENOENT || refusal == EOPNOTSUPP || (refusal == EINVAL && encoding->type == PERF_TYPE_HW_CACHE);
}

/* Opens an event on all its PMUs or none, but skips a kind of core that lacks it. Returns 0 or an errno value. */
static int open_on_all_pmus(struct opener *opener, const struct event *event, struct counter *counters)
{
    int why_none = ENODEV;
    bool opened = false;

    opener->missing = 0;
    for (size_t i = 0; i < event->encodings.count; i++) {
        const struct encoding *encoding = &event->encodings.items[i];
        int refusal = open_encoding(opener, event, encoding, &counters[i]);

        opened |= !refusal;
        if (!refusal || refusal == ENODEV)
            continue;
        if (!encoding->core || i >= MOST_PARTIAL_ENCODINGS || !is_lacking(encoding, refusal)) {
            close_counters(counters, i);
            return refusal;
        }
        opener->missing |= (unsigned)OPEN_FIRST_MISSING << i;
        why_none = refusal;
    }
    for (size_t i = 0; event->group >= 0 && i < event->encodings.count; i++) {
        for (size_t at = 0; at < counters[i].cpus.count; at++) {
            int *leader = leader_slot(opener, event, &event->encodings.items[i], at);

            *leader = *leader ?: counters[i].fds[at] + 1;
        }
    }
    return opened ? 0 : why_none;
}

static bool happens_only_in_kernel(const struct event *event)
{
    const struct encoding *encoding = event->encodings.items;
    uint64_t config = encoding->config[0];

    return encoding->type == PERF_TYPE_TRACEPOINT ||
           (encoding->type == PERF_TYPE_SOFTWARE &&
            (config == PERF_COUNT_SW_CONTEXT_SWITCHES || config == PERF_COUNT_SW_CPU_MIGRATIONS ||
             config == SOFTWARE_CGROUP_SWITCHES));
}

static struct open_result open_event(struct opener *opener, struct event event, struct counter *counters)
{
    bool names_level = event.modifiers & MODIFIERS_LEVEL;

    if (event.only_cpus.count && opener->target.kind == TARGET_TASK)
        return (struct open_result){EOPNOTSUPP, OPEN_NEEDS_CPUS};
    opener->refused_filter = false;
    struct open_result result = {open_on_all_pmus(opener, &event, counters), 0};
    if (opener->refused_filter)
        return (struct open_result){result.error, OPEN_BAD_FILTER};
    if (result.error == EACCES && opener->target.kind == TARGET_TASK && !names_level) {
        if (happens_only_in_kernel(&event))
            return (struct open_result){EACCES, target_refusal(opener->target, -1) ? 0 : OPEN_KERNEL_ONLY};
        event.modifiers |= MODIFIER_USER;
        result.error = open_on_all_pmus(opener, &event, counters);
        result.flags = OPEN_USER_ONLY;
    }
    if (event.group < 0 || (result.error != EINVAL && result.error != ENOSPC))
        return result;

    event.group = -1;
    if (open_on_all_pmus(opener, &event, counters) != 0)
        return result;
    if (event.modifiers & MODIFIER_WEAK)
        return (struct open_result){0, result.flags | OPEN_LEFT_GROUP};
    close_counters(counters, event.encodings.count);
    return (struct open_result){result.error, OPEN_GROUP_FULL};
}

static struct counter *make_counters(struct opener *opener, const struct event *event)
{
    struct counter *counters = NEW(opener->scratch, struct counter, event->encodings.count);

    for (size_t i = 0; i < event->encodings.count; i++) {
        if (opener->target.kind != TARGET_TASK)
            counters[i].cpus = event->encodings.items[i].cpus;
        while (opener->target.kind == TARGET_TASK && counters[i].cpus.count < thread_count(opener))
            *PUSH(opener->arena, &counters[i].cpus) = -1;
        counters[i].fds =
            memset(NEW(opener->arena, int, counters[i].cpus.count), -1, counters[i].cpus.count * sizeof(int));
    }
    return counters;
}

static void allocate_leaders(struct opener *opener)
{
    opener->leaders_per_group = 1;
    each (event, opener->plan->events) {
        each (encoding, event->encodings) {
            if (event->status == STATUS_COUNTED && encoding->cpus.count) {
                opener->leaders_per_group =
                    MAX(opener->leaders_per_group, (size_t)encoding->cpus.items[encoding->cpus.count - 1] + 2);
                opener->needed += opener->target.kind == TARGET_TASK ? thread_count(opener) : encoding->cpus.count;
            }
        }
    }
    opener->leaders_per_group *= thread_count(opener);
    opener->leaders = NEW(opener->scratch, int, opener->leaders_per_group *(size_t)opener->plan->groups);
}

/* Opens and enables either the events that may have to wait for a hardware counter, or all the others. */
static void open_events(struct opener *opener, bool may_wait, struct counter **of_event,
                        struct open_result *open_results)
{
    const struct plan *plan = opener->plan;
    indexes order = plan_opening_order(opener->scratch, plan);

    each (index, order) {
        const struct event *event = &plan->events.items[*index];

        if (!event_is_opened(event) || opener->out_of_fds)
            continue;
        if (plan_may_multiplex(plan, event) != may_wait)
            continue;
        of_event[*index] = make_counters(opener, event);
        open_results[*index] = open_event(opener, *event, of_event[*index]);
        if (!open_results[*index].error)
            open_results[*index].flags |= opener->missing;
    }
    for (size_t i = 0; i < opener->leaders_per_group * (size_t)plan->groups; i++) {
        if (opener->leaders[i])
            ioctl(opener->leaders[i] - 1, PERF_EVENT_IOC_ENABLE, 0);
        opener->leaders[i] = 0;
    }
}

/* Finds the plan's first hardware event on `cpu`, or on any CPU if that is -1. Returns whether there is one. */
static bool find_hardware(const struct plan *plan, int cpu, union attr *attr)
{
    each (event, plan->events) {
        each (encoding, event->encodings) {
            if (!event_is_opened(event) || !encoding->core || (cpu >= 0 && !ranges_contain(encoding->cpus, cpu)))
                continue;
            *attr = attr_make(event, encoding, false);
            return true;
        }
    }
    return false;
}

static bool has_switch_gaps(const struct plan *plan)
{
    return find_hardware(plan, -1, &(union attr){0}) && !kernel_has(KERNEL_ONE_PERF_CONTEXT);
}

size_t counters_fds_on_cgroup(const struct plan *plan, size_t cpus)
{
    return plan_fds(plan) + (has_switch_gaps(plan) ? cpus : 0);
}

static void open_switch_gaps(struct opener *opener, struct counters *counters)
{
    if (opener->target.kind != TARGET_CGROUP || !has_switch_gaps(opener->plan))
        return;
    opener->needed += opener->leaders_per_group;
    counters->gaps.items = NEW(opener->arena, struct switch_gap, opener->leaders_per_group);
    counters->gaps.count = opener->leaders_per_group;
    for (size_t cpu = 0; cpu < opener->leaders_per_group; cpu++) {
        union attr hardware;

        counters->gaps.items[cpu].reference = -1;
        if (find_hardware(opener->plan, (int)cpu, &hardware))
            switch_gap_open(&counters->gaps.items[cpu], hardware, opener->target.cgroup_fd, (int)cpu);
    }
}

static void keep_counters(struct opener *opener, size_t index, const struct counter *opened, struct counters *counters)
{
    const struct event *event = &opener->plan->events.items[index];

    for (size_t i = 0; i < event->encodings.count; i++) {
        if (!open_result_has_encoding(counters->open_results[index], i))
            continue;

        struct counter *counter = PUSH(opener->arena, &counters->all);
        struct tally *tally = tally_add(opener->arena, &counters->tallies, opened[i].cpus.count);
        *counter = opened[i];
        counter->event = index;
        counter->encoding = &event->encodings.items[i];
        counter->never_waits = !plan_may_multiplex(opener->plan, event);
        counter->gaps = counter->never_waits ? NULL : counters->gaps.items;
        for (size_t at = 0; counter->gaps && at < counter->cpus.count; at++)
            switch_gap_watch(opener->arena, &counter->gaps[counter->cpus.items[at]], counter->fds[at]);
        tally->unscaled = follows_task_on_hybrid(opener, &event->encodings.items[i]);
    }
}

int counters_open(struct arena *arena, const struct plan *plan, struct target target, struct counters *counters,
                  struct error *error)
{
    SCOPED_ARENA(scratch);
    struct opener opener = {.arena = arena, .scratch = &scratch, .plan = plan, .target = target};
    struct counter **of_event = NEW(&scratch, struct counter *, plan->events.count);

    allocate_leaders(&opener);
    *counters = (struct counters){.open_results = NEW(arena, struct open_result, plan->events.count)};
    open_switch_gaps(&opener, counters);
    /*
     * The kernel switches the kind enabled last first, which gives it the switch gaps. Software events can bear them.
     */
    open_events(&opener, true, of_event, counters->open_results);
    open_events(&opener, false, of_event, counters->open_results);
    for (size_t index = 0; index < plan->events.count; index++)
        if (of_event[index] && !counters->open_results[index].error)
            keep_counters(&opener, index, of_event[index], counters);
    if (!opener.out_of_fds)
        return 0;
    counters_close(counters);
    return fail(error,
                "profile \"%s\" needs %zu fds, one for each event and CPU, and the limit of %llu cannot be raised; "
                "raise the engine's LimitNOFILE, count fewer events, or use the shared backend",
                plan->profile, opener.needed, (unsigned long long)soft_limit());
}

/* Reads one fd and corrects its running time. Returns what read(2) does. */
static ssize_t read_on_cpu(const struct counter *counter, size_t at, struct reading *reading)
{
    ssize_t got = read(counter->fds[at], reading, sizeof *reading);

    if (got == sizeof *reading && counter->never_waits)
        reading->running_ns = reading->enabled_ns;
    else if (got == sizeof *reading && counter->gaps)
        switch_gap_correct(&counter->gaps[counter->cpus.items[at]], reading);
    return got;
}

void counters_read(struct counters *counters)
{
    for (size_t i = 0; i < counters->all.count; i++) {
        const struct counter *counter = &counters->all.items[i];
        struct tally *tally = &counters->tallies.items[i];

        tally->failed = false;
        for (size_t cpu = 0; cpu < counter->cpus.count; cpu++) {
            struct reading reading;

            if (counter->fds[cpu] < 0)
                continue;
            ssize_t got = read_on_cpu(counter, cpu, &reading);
            if (got == sizeof reading)
                tally_update(tally, cpu, reading);
            else if (got == 0)
                tally->evicted = true;
            else
                tally->failed = true;
        }
        tally_settle(tally);
    }
}

bool counter_peek(const struct counter *counter, struct reading *sum)
{
    *sum = (struct reading){0};
    for (size_t cpu = 0; cpu < counter->cpus.count; cpu++) {
        struct reading reading = {0};

        if (counter->fds[cpu] >= 0 && read_on_cpu(counter, cpu, &reading) != sizeof reading)
            return false;
        sum->value += reading.value;
        sum->enabled_ns += reading.enabled_ns;
        sum->running_ns += reading.running_ns;
    }
    return true;
}

bool counters_use_hardware(const struct counters *counters)
{
    each (counter, counters->all)
        if (counter->encoding->core)
            return true;
    return false;
}

void counters_close(struct counters *counters)
{
    close_counters(counters->all.items, counters->all.count);
    each (gap, counters->gaps)
        switch_gap_close(gap);
}
