/*
 * Finds the sleeps that made a run longer. A sum over all threads would be dominated by idle threads. So the run's time
 * is followed backwards along one thread. Where another thread ended a sleep, that sleep is explained by what the other
 * thread did meanwhile. docs/stacks.md has the rules.
 */
#pragma once

#include "stacks/thread_histories.h"

/*
 * Adds rows of `sleeps_table` for what `thread` waited for from `from_ns` to `to_ns`. The
 * stacks must have been named.
 */
void critical_path_add_rows(struct arena *arena, const struct thread_histories *history,
                            const struct thread_history *thread, uint64_t from_ns, uint64_t to_ns,
                            struct table *sleeps);
