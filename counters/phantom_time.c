#include "counters/phantom_time.h"

#include "pmu/resolve.h"

#include <linux/perf_event.h>
#include <unistd.h>

static void set_clock(struct arena *arena, struct phantom_time *phantom, const struct counter *clock)
{
    phantom->clock = clock;
    phantom->on_cpu = NEW(arena, uint64_t, clock->cpus.count);
}

void phantom_time_init(struct arena *arena, const struct plan *plan, const struct counters *counters,
                       struct phantom_time *phantom)
{
    *phantom = (struct phantom_time){.subtracted_ns = NEW(arena, uint64_t, counters->all.count)};
    each (counter, counters->all) {
        const struct event *event = &plan->events.items[counter->event];

        if (event_is_clock(event) && !event->only_cpus.count && counter->never_waits && !phantom->clock)
            set_clock(arena, phantom, counter);
    }
}

void phantom_time_watch(struct arena *arena, struct phantom_time *phantom, int cgroup_fd, ranges cpus)
{
    struct encoding encoding = {.type = PERF_TYPE_SOFTWARE, .config = {PERF_COUNT_SW_TASK_CLOCK}, .cpus = cpus};
    struct event event = {.name = "task-clock", .group = -1, .encodings = {&encoding, 1}};
    const struct plan plan = {.profile = "", .events = {&event, 1}};
    const struct target cgroup = {.kind = TARGET_CGROUP, .cgroup_fd = cgroup_fd};
    struct error error;

    if (!phantom->clock && counters_open(arena, &plan, cgroup, &phantom->own, &error) == 0 && phantom->own.all.count)
        set_clock(arena, phantom, phantom->own.all.items);
}

void phantom_time_measure(struct phantom_time *phantom)
{
    phantom->cpu_ns = 0;
    for (size_t i = 0; phantom->clock && i < phantom->clock->cpus.count; i++) {
        struct reading reading;

        if (read(phantom->clock->fds[i], &reading, sizeof reading) != sizeof reading)
            continue;
        phantom->on_cpu[i] = MAX(phantom->on_cpu[i], excess(reading.enabled_ns, reading.value));
        phantom->cpu_ns += reading.value;
    }
}

uint64_t phantom_time_of(const struct phantom_time *phantom, const struct counter *counter)
{
    uint64_t sum_ns = 0;

    for (size_t i = 0; phantom->clock && i < phantom->clock->cpus.count; i++)
        if (phantom->on_cpu[i] && ranges_contain(counter->cpus, phantom->clock->cpus.items[i]))
            sum_ns += phantom->on_cpu[i];
    return sum_ns;
}

void phantom_time_take_out(struct phantom_time *phantom, struct counters *counters)
{
    phantom_time_measure(phantom);
    for (size_t i = 0; phantom->clock && i < counters->all.count; i++) {
        uint64_t due_ns = excess(phantom_time_of(phantom, &counters->all.items[i]), phantom->subtracted_ns[i]);

        phantom->subtracted_ns[i] += tally_shorten(&counters->tallies.items[i], due_ns);
    }
}

void phantom_time_close(struct phantom_time *phantom)
{
    phantom->clock = NULL;
    counters_close(&phantom->own);
}
