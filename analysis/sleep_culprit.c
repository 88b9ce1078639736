/* The part of analysis/culprit.h that explains idle time. */
#include "analysis/culprit.h"
#include "model/stacks.h"

#include <math.h>

/*
 * A sleep is named if it explains this share of the idle time, and a detail of it if that
 * has this share of the sleep.
 */
#define LEAST_SHARE 0.3
#define LEAST_FURTHER_SHARE 0.2 /* for a second kind */
#define DETAIL_SHARE 0.6

/* A row of either side. A's rows count negatively. */
struct change {
    const struct table_row *row;
    double ns;
};

typedef LIST(struct change) change_list;

static bool is_kind(const struct table_row *row, enum sleep_kind kind)
{
    return same(row->cells[SLEEP_KIND], sleep_kind_name(kind));
}

static bool is_behind_running_thread(const struct table_row *row)
{
    return row->cells[SLEEP_HOLDER] && starts_with(row->cells[SLEEP_HOLDER], HOLDER_RUNNING);
}

/* Waiting for a child, a pipe or a thread that runs is usually no idle time, since the container then uses a CPU. */
static bool is_behind_work(const struct table_row *row)
{
    return is_behind_running_thread(row) && !is_kind(row, SLEEP_LOCK) && !is_kind(row, SLEEP_NETWORK);
}

static void add_changes(struct arena *arena, change_list *changes, const struct table *table, double sign,
                        bool with_work)
{
    for (size_t i = 0; table && i < table->rows.count; i++)
        if (with_work || !is_behind_work(&table->rows.items[i]))
            *PUSH(arena, changes) = (struct change){&table->rows.items[i], sign * (double)table->rows.items[i].value};
}

static double sum_of(change_list changes)
{
    double ns = 0;

    each (change, changes)
        ns += change->ns;
    return ns;
}

/* The changes that share the value of `cell` with which they have grown most. */
static change_list largest_by(struct arena *arena, change_list changes, size_t cell)
{
    change_list largest = {0};

    each (candidate, changes) {
        change_list equal = {0};

        each (change, changes)
            if (same(change->row->cells[cell], candidate->row->cells[cell]))
                *PUSH(arena, &equal) = *change;
        if (sum_of(equal) > sum_of(largest))
            largest = equal;
    }
    return largest;
}

/* For changes of one kind: adds each detail that most of their growth shares. */
static struct culprit name_sleep(struct arena *arena, change_list changes, double idle_ns)
{
    static const size_t details[] = {SLEEP_FUNCTION, SLEEP_THREAD, SLEEP_PEER, SLEEP_HOLDER};
    struct table_row sleep = {0};

    sleep.cells[SLEEP_KIND] = changes.items->row->cells[SLEEP_KIND];

    double ns = sum_of(changes);
    for (size_t i = 0; i < LENGTH(details); i++) {
        const change_list narrower = largest_by(arena, changes, details[i]);

        if (!narrower.count || !narrower.items->row->cells[details[i]] || sum_of(narrower) < DETAIL_SHARE * ns)
            continue;
        sleep.cells[details[i]] = narrower.items->row->cells[details[i]];
        changes = narrower;
        /* B may have another peer than A, whose time must still be subtracted. */
        ns = fmin(ns, sum_of(narrower));
    }
    return (struct culprit){sleep_shown(arena, &sleep), .share = fmin(ns / idle_ns, 1)};
}

static struct culprit name_change(struct arena *arena, const struct table *a, const struct table *b, double idle_ns,
                                  bool with_work)
{
    SCOPED_ARENA(scratch);
    const struct table before = a ? table_ranked(&scratch, a) : (struct table){0}, now = table_ranked(&scratch, b);
    change_list changes = {0};

    add_changes(&scratch, &changes, &before, -1, with_work);
    add_changes(&scratch, &changes, &now, 1, with_work);

    const change_list first = largest_by(&scratch, changes, SLEEP_KIND);
    change_list others = {0};
    each (change, changes)
        if (first.count && !same(change->row->cells[SLEEP_KIND], first.items->row->cells[SLEEP_KIND]))
            *PUSH(&scratch, &others) = *change;
    others = largest_by(&scratch, others, SLEEP_KIND);
    if (!first.count || sum_of(first) < LEAST_SHARE * idle_ns)
        return (struct culprit){0};

    struct culprit culprit = name_sleep(arena, first, idle_ns);
    if (a && others.count && sum_of(others) >= LEAST_FURTHER_SHARE * idle_ns &&
        culprit.share < 1 - LEAST_FURTHER_SHARE / 2) {
        const struct culprit further = name_sleep(arena, others, idle_ns);

        culprit.remark = arena_printf(arena, "a further %.0f%% of the idle time is %s",
                                      100 * fmin(further.share, 1 - culprit.share), further.phrase);
    }
    return culprit;
}

/* A timer without a function may be the ticker of a runtime whose other threads do the work. */
static double sure_sleep_ns(const struct table *sleeps)
{
    double ns = 0;

    each (row, sleeps->rows)
        if (!is_behind_running_thread(row) && !is_kind(row, SLEEP_DISK) && !is_kind(row, SLEEP_OTHER) &&
            (row->cells[SLEEP_FUNCTION] || !is_kind(row, SLEEP_TIMER)))
            ns += (double)row->value;
    return ns;
}

double extra_sleep_ns(const struct culprit_request *request)
{
    const struct table *a = tables_find_measured(request->a.tables, &sleeps_table),
                       *b = tables_find_measured(request->b.tables, &sleeps_table);

    return a && b && a->status <= STATUS_SCALED && b->status <= STATUS_SCALED ? sure_sleep_ns(b) - sure_sleep_ns(a) : 0;
}

struct culprit culprit_of_idle_time(struct arena *arena, const struct culprit_request *request, double idle_ns)
{
    const struct table *a = tables_find(request->a.tables, sleeps_table.name),
                       *b = tables_find(request->b.tables, sleeps_table.name);

    if (!a || !b)
        return (struct culprit){0};

    const struct table *worse = a->status > b->status ? a : b;
    if (!status_has_value(worse->status))
        return (struct culprit){.remark = arena_printf(arena, "what it waits for is not known: %s",
                                                       worse->reason ?: "it was not recorded")};

    struct culprit culprit = name_change(arena, a, b, idle_ns, false);
    if (!culprit.phrase)
        culprit = name_change(arena, a, b, idle_ns, true);
    return culprit.phrase ? culprit : (struct culprit){.remark = "no one kind of wait has grown by enough to be named"};
}

struct culprit culprit_of_idle_run(struct arena *arena, table_list tables, double idle_ns)
{
    const struct table *sleeps = tables_find_measured(tables, &sleeps_table);

    return sleeps ? name_change(arena, NULL, sleeps, idle_ns, false) : (struct culprit){0};
}
