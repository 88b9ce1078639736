#include "counters/time_inflation.h"

#include "pmu/resolve.h"

#include <linux/perf_event.h>
#include <unistd.h>

static void set_clock(struct arena *arena, struct time_inflation *inflation, const struct counter *clock)
{
    inflation->clock = clock;
    inflation->on_cpu = NEW(arena, uint64_t, clock->cpus.count);
}

void time_inflation_init(struct arena *arena, const struct plan *plan, const struct counters *counters,
                         struct time_inflation *inflation)
{
    *inflation = (struct time_inflation){.subtracted_ns = NEW(arena, uint64_t, counters->all.count)};
    each (counter, counters->all) {
        const struct event *event = &plan->events.items[counter->event];

        if (event_is_clock(event) && !event->only_cpus.count && counter->never_waits && !inflation->clock)
            set_clock(arena, inflation, counter);
    }
}

void time_inflation_open_clock(struct arena *arena, struct time_inflation *inflation, int cgroup_fd, ranges cpus)
{
    struct encoding encoding = {.type = PERF_TYPE_SOFTWARE, .config = {PERF_COUNT_SW_TASK_CLOCK}, .cpus = cpus};
    struct event event = {.name = "task-clock", .group = -1, .encodings = {&encoding, 1}};
    const struct plan plan = {.profile = "", .events = {&event, 1}};
    const struct target cgroup = {.kind = TARGET_CGROUP, .cgroup_fd = cgroup_fd};
    struct error error;

    if (!inflation->clock && counters_open(arena, &plan, cgroup, &inflation->own, &error) == 0 &&
        inflation->own.all.count)
        set_clock(arena, inflation, inflation->own.all.items);
}

void time_inflation_measure(struct time_inflation *inflation)
{
    inflation->cpu_ns = 0;
    for (size_t i = 0; inflation->clock && i < inflation->clock->cpus.count; i++) {
        struct reading reading;

        if (read(inflation->clock->fds[i], &reading, sizeof reading) != sizeof reading)
            continue;
        inflation->on_cpu[i] = MAX(inflation->on_cpu[i], excess(reading.enabled_ns, reading.value));
        inflation->cpu_ns += reading.value;
    }
}

uint64_t time_inflation_of(const struct time_inflation *inflation, const struct counter *counter)
{
    uint64_t sum_ns = 0;

    for (size_t i = 0; inflation->clock && i < inflation->clock->cpus.count; i++)
        if (inflation->on_cpu[i] && ranges_contain(counter->cpus, inflation->clock->cpus.items[i]))
            sum_ns += inflation->on_cpu[i];
    return sum_ns;
}

void time_inflation_subtract(struct time_inflation *inflation, struct counters *counters)
{
    time_inflation_measure(inflation);
    for (size_t i = 0; inflation->clock && i < counters->all.count; i++) {
        uint64_t due_ns = excess(time_inflation_of(inflation, &counters->all.items[i]), inflation->subtracted_ns[i]);

        inflation->subtracted_ns[i] += tally_shorten(&counters->tallies.items[i], due_ns);
    }
}

void time_inflation_close(struct time_inflation *inflation)
{
    inflation->clock = NULL;
    counters_close(&inflation->own);
}
