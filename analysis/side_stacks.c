#include "analysis/side_stacks.h"

#include "analysis/repeats.h"
#include "model/stacks.h"

#include <math.h>

table_list mean_stack_tables(struct arena *arena, report_list runs)
{
    const table_list all = mean_tables(arena, runs);
    table_list tables = {0};

    each (table, all)
        if (table->type.is_from_recorder)
            *PUSH(arena, &tables) = *table;
    return tables;
}

struct side_stacks side_stacks_of(struct arena *arena, report_list runs)
{
    report_list sampled = {0};

    each (run, runs) {
        if (run->stack_rounds.count)
            return (struct side_stacks){run->stack_rounds.tables, run->stack_rounds.count, NAN};
        if (tables_find(run->tables, stacks_table.name))
            *PUSH(arena, &sampled) = *run;
    }
    return (struct side_stacks){mean_stack_tables(arena, sampled), sampled.count, NAN};
}
