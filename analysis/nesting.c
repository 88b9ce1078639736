#include "analysis/nesting.h"

#include "base/clock.h"
#include "model/copy.h"

#include <search.h>

/* An inner container may end with the outer one, and be reported a moment later. */
#define SLACK (100 * MILLISECOND)

struct nested_run {
    uint64_t start, end;
    struct nested_run *next;
    bool follows_tasks;
};

struct node {
    uint64_t hash; /* of the scope, the machine and the cgroup's path */
    struct nested_run *runs;
    bool has_run_below;
};

static int compare_nodes(const void *a, const void *b)
{
    return ORDER(((const struct node *)a)->hash, ((const struct node *)b)->hash);
}

/* For the cgroup whose path is the first `length` bytes of the report's. */
static struct node key_of(const char *scope, const struct report *report, size_t length)
{
    const uint64_t scope_hash = hash_string(scope);
    uint64_t hash = hash_bytes(hash_string(report->host.name), &scope_hash, sizeof scope_hash);

    return (struct node){.hash = hash_bytes(hash, report->cgroup, length)};
}

static struct node *find_or_add(struct nesting *nesting, struct node key)
{
    struct node *const *found = tfind(&key, &nesting->tree, compare_nodes);
    struct node *node = found ? *found : arena_copy(&nesting->arena, &key, 1, sizeof key);

    if (!found)
        tsearch(node, &nesting->tree, compare_nodes);
    return node;
}

static bool has_cgroup(const struct report *report)
{
    return report->cgroup && *report->cgroup && report->outcome != OUTCOME_SKIPPED;
}

/* Each ancestor's path ends before a slash. */
#define each_ancestor(slash, path)                                                                                     \
    for (const char *slash = strchr((path) + 1, '/'); slash; slash = strchr(slash + 1, '/'))

bool nesting_add(struct nesting *nesting, const char *scope, const struct report *report)
{
    if (!has_cgroup(report))
        return false;
    each_ancestor (slash, report->cgroup) {
        struct node *ancestor = find_or_add(nesting, key_of(scope, report, (size_t)(slash - report->cgroup)));

        ancestor->has_run_below = true;
        nesting->has_nested |= ancestor->runs != NULL;
    }

    struct node *own = find_or_add(nesting, key_of(scope, report, strlen(report->cgroup)));
    const struct nested_run run = {report->started, report->outcome == OUTCOME_RUNNING ? UINT64_MAX : report->ended,
                                   own->runs, same(report->backend, "task")};
    own->runs = arena_copy(&nesting->arena, &run, 1, sizeof run);
    nesting->has_nested |= own->has_run_below;
    return own->has_run_below;
}

enum enclosure nesting_find(const struct nesting *nesting, const char *scope, const struct report *report)
{
    enum enclosure enclosure = NOT_ENCLOSED;

    if (!has_cgroup(report))
        return NOT_ENCLOSED;
    each_ancestor (slash, report->cgroup) {
        const struct node key = key_of(scope, report, (size_t)(slash - report->cgroup));
        struct node *const *found = tfind(&key, &nesting->tree, compare_nodes);

        for (const struct nested_run *outer = found ? (*found)->runs : NULL; outer; outer = outer->next) {
            if (outer->start > report->ended || outer->end < report->started)
                continue;

            bool is_whole =
                excess(outer->start, report->started) <= SLACK && excess(report->ended, outer->end) <= SLACK;
            enclosure = MAX(enclosure, outer->follows_tasks ? RESOURCES_ENCLOSED
                                       : is_whole           ? ENCLOSED
                                                            : PARTLY_ENCLOSED);
        }
    }
    return enclosure;
}

struct report report_without_enclosed(struct arena *arena, const struct report *report)
{
    struct report copy = report_copy(arena, report);

    each (resource, copy.resources)
        if (resource->kind == KIND_COUNTER)
            resource->count = (struct count){0};
    return copy;
}

void nesting_free(struct nesting *nesting)
{
    arena_tree_free(&nesting->tree);
    arena_free(&nesting->arena);
    nesting->has_nested = false;
}
