#include "analysis/side_traits.h"

#include "analysis/mismatch.h"
#include "analysis/run_set.h"
#include "analysis/sum.h"
#include "analysis/without_setup.h"
#include "model/ending.h"
#include "model/judgement.h"
#include "model/stacks.h"

#include <ctype.h>

uint64_t side_traits(const struct report *run, const struct report *first)
{
    SCOPED_ARENA(scratch);
    bool has_stacks = run->stack_rounds.count || tables_find(run->tables, stacks_table.name);
    uint64_t labels = 0;

    each (label, first->labels)
        labels = labels * 3 + same(label_value(run->labels, label->key), label->value);

    const uint64_t facts[] = {sum_shape(run), run->outcome, report_is_sum(run), labels, run->exit.how, run->exit.number,
                              run->exit.stopper, run->exit_status, run->never_started, run->limits.hung_at_memory_limit,
                              resource_value(run, RESOURCE_OOM_KILLS) > 0,
                              report_resource(run, RESOURCE_OOM_KILLS)->status,
                              resource_value(run, RESOURCE_PIDS_REFUSED) > 0, report_knows_setup(run),
                              report_began_after_setup(run), run_is_repeat_of(run, first),
                              runs_are_of_other_jobs(first, run), run->series && !isdigit((unsigned char)*run->series),
                              run->judgement ? 1 + (run->judgement->rulings.count > 0) : 0,
                              hash_string(run->judgement ? run->judgement->unfinished : NULL),
                              hash_string(report_has_finished(run) ? NULL : unfinished_shown(&scratch, run)),
                              hash_string(run->backend), hash_string(run->host.cpu), hash_string(run->host.kernel),
                              /* The mean of the stacks is taken from the runs that are held, so each is. */
                              has_stacks ? run_process_hash(run) + run->started : 0};

    return hash_bytes(HASH_SEED, facts, sizeof facts);
}
