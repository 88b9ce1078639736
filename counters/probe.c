#include "counters/probe.h"

#include "base/text.h"
#include "counters/counters.h"
#include "plan/build.h"
#include "pmu/capacity.h"
#include "pmu/core.h"
#include "pmu/least_count.h"

enum { LOOP_STEPS = 100000, MOST_COUNTERS = 32 };

/* Opens the events of `list` on this thread. Returns why the last event does not count, or NULL. */
static const char *open_list(struct machine *machine, const char *list, struct counters *counters)
{
    struct profile profile = {.name = "probe"};
    const char *reason;
    struct error error;
    struct plan plan;

    *PUSH(machine->arena, &profile.events) = list;
    if (plan_build(machine, &profile, MOST_COUNTERS, &plan, &error) < 0 ||
        counters_open(machine->arena, &plan, (struct target){.kind = TARGET_TASK}, counters, &error) < 0)
        return arena_strdup(machine->arena, error.message);

    size_t last = plan.events.count - 1;
    open_result_status(machine->arena, &plan.events.items[last], counters->open_results[last], &reason);
    return reason;
}

static struct count read_total(struct counters *counters)
{
    struct count total = {0};

    counters_read(counters);
    each (tally, counters->tallies)
        count_add(&total, &tally->count);
    return total;
}

/* A task's event gets a counter before those of a CPU or cgroup only if it is pinned. */
static struct probe count_loop(struct machine *machine)
{
    CLEANUP(counters_close) struct counters counters = {0};
    const char *reason = open_list(machine, "instructions:uD", &counters);

    if (reason)
        return (struct probe){.reason = reason};
    work_loop(LOOP_STEPS);

    struct count count = read_total(&counters);
    if (!count.running_ns)
        return (struct probe){.counts = true, .is_presumed = true};
    if (count.raw < LOOP_STEPS)
        return (struct probe){.reason = "the counter opens but does not count: the hypervisor fakes it"};
    return (struct probe){.counts = true};
}

/* The kernel opens a group if it would fit an empty PMU. */
static bool group_opens(struct machine *machine, const char *name, unsigned members)
{
    CLEANUP(counters_close) struct counters counters = {0};
    struct text list = {.arena = machine->arena};

    for (unsigned i = 0; i < members; i++)
        text_printf(&list, "%c%s", i ? ',' : '{', name);
    text_add(&list, "}:u");
    return !open_list(machine, list.bytes, &counters);
}

struct probe probe_hardware(struct machine *machine)
{
    struct probe probe = count_loop(machine);

    if (!probe.counts)
        return probe;

    enum core_vendor vendor = core_vendor(pmu_cores(machine).items[0]);
    const char *without_fixed_counter = vendor == VENDOR_ARM ? "r3" : "branch-misses";
    while (probe.counters < MOST_COUNTERS && group_opens(machine, without_fixed_counter, probe.counters + 1))
        probe.counters++;
    /* On other vendors' CPUs the watchdog uses a fixed counter. */
    if (vendor == VENDOR_AMD && probe.counters && machine_has_watchdog(machine))
        probe.counters--;
    return probe;
}

static void work_of_every_kind(const struct rings *rings)
{
    rings_make_cold(rings);
    work_branches(LOOP_STEPS, true);
    work_chase(rings->far, rings->far_steps);
    work_loop(10 * (uint64_t)LOOP_STEPS);
}

bool probe_reads_too_little(const struct event *event, struct rings *rings)
{
    enum { RING_BYTES = 16 << 20 };
    SCOPED_ARENA(scratch);
    CLEANUP(counters_close) struct counters counters = {0};
    struct event pinned = *event;
    const struct plan plan = {.profile = "probe", .events = {&pinned, 1}};
    const char *reason;
    struct error error;

    if (!event_is_opened(event) || least_count_of(event) < LEAST_SOME || needs_slots_leader(event->encodings.items))
        return false;
    pinned.group = -1;
    pinned.modifiers |= MODIFIER_PINNED;
    if (!rings->memory && rings_make(RING_BYTES, rings, &error) < 0)
        return false;
    if (counters_open(&scratch, &plan, (struct target){.kind = TARGET_TASK}, &counters, &error) < 0)
        return false;
    work_of_every_kind(rings);

    struct count count = read_total(&counters);
    return least_count_judge(least_count_of(event), &count, &reason) != STATUS_COUNTED;
}
