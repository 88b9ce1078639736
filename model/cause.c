#include "model/cause.h"

#include "base/json_fields.h"

const char *cause_name(enum cause cause)
{
    static const char *const names[CAUSE_COUNT] = {"oom_kill",       "pids_limit",   "failed", "cpu_limit",
                                                   "cpu_contention", "memory_limit", "io",     "more_work",
                                                   "slower_cpu",     "idle"};

    return names[cause];
}

enum cause cause_find(const char *name)
{
    enum cause cause = 0;

    while (cause < CAUSE_COUNT && !same(cause_name(cause), name))
        cause++;
    return cause;
}

static const struct json_field remedy_fields[] = {
    FIELD(remedy, "cpus", cpus, IF_SET),
    FIELD(remedy, "memory_bytes", memory_bytes, IF_SET),
    FIELD(remedy, "pids", pids, IF_SET),
    FIELD(remedy, "lower_bound", is_lower_bound, IF_SET),
    {0},
};

void remedy_put(struct json_writer *writer, const struct remedy *remedy)
{
    if (remedy->cpus > 0 || remedy->memory_bytes || remedy->pids)
        put_struct(writer, "remedy", remedy_fields, remedy);
    else
        put_null(writer, "remedy");
}

struct remedy remedy_get(const struct json *object)
{
    struct remedy remedy = {0};

    get_fields(NULL, json_get(object, "remedy"), remedy_fields, &remedy);
    return remedy;
}
