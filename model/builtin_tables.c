#include "model/builtin_tables.h"

#include "model/attribution.h"
#include "model/stacks.h"

const struct table_type *builtin_table_type(const char *name)
{
    static const struct table_type *const types[] = {&commands_table,     &waits_table,       &stacks_table,
                                                     &event_stacks_table, &threads_table,     &sleeps_table,
                                                     &processes_table,    &system_calls_table};

    for (size_t i = 0; i < LENGTH(types); i++)
        if (same(name, types[i]->name))
            return types[i];
    return NULL;
}
