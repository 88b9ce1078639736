#include "source/ledger.h"

/* A runtime's own set-up stays below these. */
static const uint64_t usual_peaks[RESOURCE_COUNT] = {[RESOURCE_MEMORY_PEAK] = 16 << 20, [RESOURCE_PIDS_PEAK] = 16};

struct ledger ledger_new(void)
{
    struct ledger ledger = {0};

    for (size_t i = 0; i < RESOURCE_COUNT; i++)
        ledger.latest[i].status = STATUS_INVALID;
    return ledger;
}

/* A new split of CPU time may give one side less than it had. The sum is kept, and neither side goes backwards. */
static void keep_from_falling(struct total *falling, struct total *other, uint64_t earlier)
{
    uint64_t fall = MIN(excess(earlier, falling->value), other->value);

    falling->value += fall;
    other->value -= fall;
}

void ledger_enter(struct ledger *ledger, const struct total reading[RESOURCE_COUNT])
{
    struct total *user = &ledger->latest[RESOURCE_CPU_USER], *system = &ledger->latest[RESOURCE_CPU_SYSTEM];
    uint64_t earlier_user_ns = user->value, earlier_system_ns = system->value;

    for (size_t i = 0; i < RESOURCE_COUNT; i++) {
        struct total *latest = &ledger->latest[i];
        bool was_never_there = latest->status == STATUS_UNSUPPORTED;

        /* A cgroup that is being removed may seem to lack a controller. */
        if (!status_has_value(reading[i].status) && latest->status != STATUS_INVALID) {
            ledger->is_current[i] = false;
        } else if (!was_never_there) {
            *latest = reading[i];
            ledger->is_current[i] = true;
        }
    }
    keep_from_falling(user, system, earlier_user_ns);
    keep_from_falling(system, user, earlier_system_ns);
}

void ledger_set_baseline(struct ledger *ledger)
{
    for (size_t i = 0; i < RESOURCE_COUNT; i++)
        ledger->baseline[i] = ledger->latest[i].value;
}

static struct total since_baseline(const struct ledger *ledger, size_t resource)
{
    struct total total = ledger->latest[resource];
    uint64_t baseline = ledger->baseline[resource];

    if (resource_types[resource].kind == KIND_COUNTER)
        total.value = excess(total.value, baseline);
    else if (total.value == baseline && baseline > usual_peaks[resource])
        total = (struct total){baseline, STATUS_SCALED,
                               "an upper bound: its cgroup had reached that before counting began"};
    return total;
}

void ledger_totals(const struct ledger *ledger, const char *if_outdated, struct total totals[RESOURCE_COUNT])
{
    for (size_t i = 0; i < RESOURCE_COUNT; i++) {
        totals[i] = since_baseline(ledger, i);
        if (totals[i].status == STATUS_INVALID)
            totals[i].reason = "its cgroup was gone before it could be read";
        else if (status_has_value(totals[i].status) && !ledger->is_current[i])
            totals[i] = (struct total){totals[i].value, STATUS_INCOMPLETE, if_outdated};
    }
}

void ledger_save(const struct ledger *ledger, struct json_writer *writer)
{
    for (size_t i = 0; i < RESOURCE_COUNT; i++) {
        put_object(writer, resource_types[i].name);
        put_u64(writer, "value", ledger->latest[i].value);
        put_string(writer, "status", status_name(ledger->latest[i].status));
        if (ledger->latest[i].reason)
            put_string(writer, "reason", ledger->latest[i].reason);
        if (ledger->baseline[i])
            put_u64(writer, "baseline", ledger->baseline[i]);
        end_object(writer);
    }
}

struct ledger ledger_restore(const struct json *saved)
{
    struct ledger ledger = ledger_new();

    for (size_t i = 0; i < RESOURCE_COUNT; i++) {
        const struct json *entry = json_get(saved, resource_types[i].name);

        ledger.latest[i].value = json_get_u64(entry, "value");
        ledger.latest[i].reason = json_get_string(entry, "reason");
        status_parse(json_get_string(entry, "status"), &ledger.latest[i].status);
        ledger.baseline[i] = json_get_u64(entry, "baseline");
    }
    return ledger;
}
