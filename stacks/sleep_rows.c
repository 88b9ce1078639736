#include "stacks/sleep_rows.h"

/* Rows below this share of the total are not worth a reader's time. */
#define LEAST_SHARE 0.002
/* Shorter rows are left out, since the times of sleeps and wakes are not that exact. */
#define SHORTEST_NS 100000

enum holder_state { HOLDER_NOT_KNOWN, HOLDER_RUNS, HOLDER_WAITS };

struct sleep_row {
    struct wait wait, holder;
    enum holder_state holder_state;
    uint64_t ns;
    size_t samples, most_samples; /* of a holder that runs: in all, and in `holder.function` */
};

/* A thread's name matters only where there is no function to name. */
static struct wait simplified(const struct wait *wait)
{
    return (struct wait){wait->kind, wait->peer, wait->function, wait->function ? NULL : wait->thread};
}

static struct sleep_row *add_time(struct sleep_rows *rows, struct sleep_row fresh, uint64_t ns)
{
    const struct wait *a = &fresh.wait, *b = &fresh.holder;
    const uintptr_t key[] = {a->kind,           (uintptr_t)a->peer, (uintptr_t)a->function, (uintptr_t)a->thread,
                             b->kind,           (uintptr_t)b->peer, (uintptr_t)b->function, (uintptr_t)b->thread,
                             fresh.holder_state};
    void **slot = hash_map_slot(&rows->by_waits, key, sizeof key);

    if (!*slot)
        *slot = *PUSH(rows->arena, &rows->all) = arena_copy(rows->arena, &fresh, 1, sizeof fresh);

    struct sleep_row *row = *slot;
    row->ns += ns;
    return row;
}

void sleep_rows_add(struct sleep_rows *rows, const struct wait *wait, const struct wait *holder, uint64_t ns)
{
    add_time(rows,
             (struct sleep_row){simplified(wait), holder ? simplified(holder) : (struct wait){0},
                                .holder_state = holder ? HOLDER_WAITS : HOLDER_NOT_KNOWN},
             ns);
}

struct sleep_row *sleep_rows_add_running(struct sleep_rows *rows, const struct wait *wait, uint64_t ns)
{
    return add_time(rows, (struct sleep_row){simplified(wait), .holder_state = HOLDER_RUNS}, ns);
}

void sleep_rows_add_sample(struct sleep_rows *rows, struct sleep_row *row, const char *function)
{
    const void *const key[] = {row, function};
    void **slot = hash_map_slot(&rows->samples, key, sizeof key);
    size_t *samples = *slot = *slot ?: NEW(rows->arena, size_t, 1);

    row->samples++;
    if (++*samples > row->most_samples) {
        row->most_samples = *samples;
        row->holder.function = function;
    }
}

static struct table_row row_of_wait(const struct wait *wait)
{
    return (struct table_row){.cells = {sleep_kind_name(wait->kind), wait->peer, wait->function, wait->thread}};
}

static const char *holder_shown(struct arena *arena, const struct sleep_row *row)
{
    const struct table_row holder = row_of_wait(&row->holder);

    if (row->holder_state != HOLDER_RUNS)
        return row->holder_state == HOLDER_WAITS ? sleep_shown(arena, &holder) : NULL;
    return row->holder.function && 2 * row->most_samples > row->samples
               ? arena_printf(arena, HOLDER_RUNNING " %s", row->holder.function)
               : HOLDER_RUNNING;
}

static int compare_times(const void *a, const void *b)
{
    return ORDER((*(struct sleep_row *const *)b)->ns, (*(struct sleep_row *const *)a)->ns);
}

void sleep_rows_finish(struct sleep_rows *rows, struct table *sleeps)
{
    double total_ns = 0;

    SORT(rows->all, compare_times);
    each (item, rows->all)
        total_ns += (double)(*item)->ns;
    each (item, rows->all) {
        const struct sleep_row *row = *item;
        struct table_row cells = row_of_wait(&(struct wait){.kind = row->wait.kind});

        if (row->ns < SHORTEST_NS)
            break;
        if ((size_t)(item - rows->all.items) < sleeps->type.most_rows - 1 &&
            (double)row->ns >= LEAST_SHARE * total_ns) {
            cells = row_of_wait(&row->wait);
            cells.cells[SLEEP_HOLDER] = holder_shown(rows->arena, row);
        }
        cells.value = row->ns;
        table_add_row(rows->arena, sleeps, cells);
    }
}
