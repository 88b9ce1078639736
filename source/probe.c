#include "source/probe.h"

#include "base/text.h"
#include "plan/build.h"
#include "source/counters.h"

enum { LOOPS = 100000, MOST_COUNTERS = 32 };

/* Counts a loop in this thread with a group of `members` copies of one event. */
static struct count count_loop(struct machine *machine, const char *name, unsigned members, const char **reason)
{
    struct text list = {.arena = machine->arena};
    struct profile profile = {.name = "probe"};
    struct counters counters;
    struct count count = {0};
    struct error error;
    struct plan plan;

    for (unsigned i = 0; i < members; i++)
        text_printf(&list, "%c%s%s", i ? ',' : '{', name, i + 1 == members ? "}:u" : "");
    *PUSH(machine->arena, &profile.events) = list.bytes;
    if (plan_build(machine, &profile, MOST_COUNTERS, &plan, &error) < 0 ||
        counters_open(machine->arena, &plan, (struct target){.kind = TARGET_TASK}, &counters, &error) < 0) {
        *reason = arena_strdup(machine->arena, error.message);
        return count;
    }
    for (volatile unsigned i = 0; i < LOOPS; i++)
        continue;
    counters_read(&counters);
    counters_close(&counters);
    if (opening_status(machine->arena, &plan.events.items[members - 1], counters.openings[members - 1], reason) ==
        STATUS_COUNTED)
        each (tally, counters.tallies)
            count_add(&count, &tally->count);
    return count;
}

struct probe probe_hardware(struct machine *machine)
{
    struct probe probe = {0};
    const char *unused;

    probe.counts = count_loop(machine, "instructions", 1, &probe.reason).raw >= LOOPS;
    if (!probe.counts) {
        probe.reason =
            probe.reason ?: "the counter opens but does not count: others hold it, or the hypervisor fakes it";
        return probe;
    }
    /* An event that has no fixed counter: on Intel `instructions` has. */
    const char *general = starts_with(machine_cpu_id(machine), "0x") ? "instructions" : "branches";
    while (probe.counters < MOST_COUNTERS && count_loop(machine, general, probe.counters + 1, &unused).running_ns)
        probe.counters++;
    return probe;
}
