#include "report/run_set.h"

#include <search.h>

/* One process over one interval of wall-clock time. */
struct span {
    uint64_t process, start, end;
};

/* Spans that overlap are equal. No two in a tree do, so they have an order. */
static int compare_spans(const void *left, const void *right)
{
    const struct span *a = left, *b = right;

    if (a->process != b->process)
        return ORDER(a->process, b->process);
    if (a->end < b->start)
        return -1;
    return a->start > b->end;
}

static uint64_t hash_more(uint64_t hash, const char *text)
{
    return text ? hash_bytes(hash, text, strlen(text) + 1) : hash;
}

static uint64_t hash_process(const struct report *report)
{
    uint64_t hash = hash_string(report->container.id);

    if (report->outcome == OUTCOME_SKIPPED)
        return hash_more(hash, report->run_id);
    /* Reports of version 0.1.0 do not name the process. A container has only one at a time. */
    if (!report->process_key)
        return hash_more(hash_more(hash, report->host.name), report->cgroup);
    return hash_more(hash, report->process_key);
}

bool run_set_add(struct run_set *set, const struct report *report)
{
    uint64_t end = report->started + MIN(report->duration_ns, UINT64_MAX - report->started);
    const struct span span = {hash_process(report), report->started, end};

    if (tfind(&span, &set->tree, compare_spans))
        return false;
    tsearch(arena_copy(&set->arena, &span, 1, sizeof span), &set->tree, compare_spans);
    return true;
}

static void leave_to_arena(void *span)
{
    (void)span;
}

void run_set_free(struct run_set *set)
{
    tdestroy(set->tree, leave_to_arena);
    arena_free(&set->arena);
    set->tree = NULL;
}
