#include "cgroup/inner.h"

#include "base/clock.h"
#include "base/file.h"

#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A container can create any number of cgroups. Each level of a walk holds an fd, and a keeper has few to spare. */
enum { MOST_CGROUPS = 2000, DEEPEST = 8 };

/* One cgroup, for one kind of limit. */
struct inner_cgroup {
    enum limit_kind kind;
    uint64_t id;
    double limit;
    struct inner_totals totals;
    bool is_empty, has_finished; /* has_finished: it had tasks and is empty, so its totals are final */
};

struct walk {
    struct arena arena;
    __typeof__(((struct inner_cgroups *)0)->present) found;
    unsigned kinds;
    int version;
    size_t visited;
    bool is_truncated;
};

void inner_roots_open(const struct controllers *controllers, struct inner_roots *roots)
{
    *roots = (struct inner_roots){.directories = {-1, -1, -1}};
    for (enum limit_kind kind = 0; kind < LIMIT_KINDS; kind++) {
        const struct cgroup *cgroup = &controllers->of[limit_types[kind].controller];
        enum limit_kind first = 0;

        while (!same(controllers->of[limit_types[first].controller].directory, cgroup->directory))
            first++;
        roots->kinds[first] |= 1U << kind;
        roots->versions[first] = cgroup->version;
        if (first == kind && cgroup->directory)
            roots->directories[kind] = cgroup_open(cgroup, &(struct error){0});
    }
}

void inner_roots_close(struct inner_roots *roots)
{
    for (enum limit_kind kind = 0; kind < LIMIT_KINDS; kind++)
        fd_close(&roots->directories[kind]);
}

/* For a cgroup that its own limit throttles, cpu.stat.local adds its ancestors' throttling without overlap. */
static uint64_t throttled_ns_of(const struct cgroup_files *files, uint64_t by_own_limit_ns)
{
    file_contents contents;
    uint64_t local_ns = 0;

    if (by_own_limit_ns && cgroup_file_read(files, FILE_LOCAL_THROTTLING, contents) == FILE_READ)
        throttling_parse(contents, &local_ns);
    return MAX(by_own_limit_ns, local_ns);
}

static void read_oom_events(const struct cgroup_files *files, struct inner_totals *totals)
{
    file_contents contents;
    uint64_t kills = 0;

    cgroup_file_read(files, FILE_MEMORY_LOCAL_EVENTS, contents);
    keyed_number(contents, "oom_kill", &kills);
    totals->oom_kills = kills;
    totals->hangs = oom_control_tells_of_hang(contents);
}

/* False if the cgroup lacks that controller, or has gone. */
static bool read_cgroup(int directory, int version, unsigned nesting, struct inner_cgroup *cgroup)
{
    CLEANUP(cgroup_files_close) struct cgroup_files files;
    const enum limit_kind kind = cgroup->kind;
    struct inner_totals *totals = &cgroup->totals;
    unsigned wanted =
        limit_files(kind) | limit_types[kind].hit_files | (kind == LIMIT_CPU ? FILE_BIT(LOCAL_THROTTLING) : 0);
    uint64_t hits;

    cgroup_files_open_at(directory, version, wanted, &files);

    const struct limit limit = limit_read(&files, kind);
    if (files.open_results[limit_types[kind].file] != FILE_READ || !limit.is_known || !limit_hits(&files, kind, &hits))
        return false;
    cgroup->limit = limit.value;
    if (kind == LIMIT_CPU) {
        totals->throttled_ns[MIN(nesting, INNER_NESTINGS - 1)] = throttled_ns_of(&files, hits);
        inner_limit_keep_most_hit(&totals->cpus, hits, count_round(limit.value * SECOND));
    } else if (kind == LIMIT_MEMORY) {
        read_oom_events(&files, totals);
        inner_limit_keep_most_hit(&totals->memory, hits, (uint64_t)limit.value);
    } else {
        totals->pids_refused = hits;
        inner_limit_keep_most_hit(&totals->pids, hits, (uint64_t)limit.value);
    }
    return true;
}

static void visit_children(struct walk *walk, int parent, unsigned depth, unsigned nesting);

static void visit(struct walk *walk, int directory, unsigned depth, unsigned nesting)
{
    bool has_controller = false, is_empty = !cgroup_is_populated(directory, walk->version);
    unsigned nesting_below = nesting;
    struct stat status;

    if (fd_stat(directory, &status) < 0)
        return;
    for (enum limit_kind kind = 0; kind < LIMIT_KINDS; kind++) {
        struct inner_cgroup cgroup = {kind, status.st_ino, .is_empty = is_empty};

        if (!(walk->kinds & 1U << kind) || !read_cgroup(directory, walk->version, nesting, &cgroup))
            continue;
        has_controller = true;
        nesting_below += cgroup.totals.throttled_ns[MIN(nesting, INNER_NESTINGS - 1)] > 0;
        *PUSH(&walk->arena, &walk->found) = cgroup;
    }
    if (has_controller)
        visit_children(walk, directory, depth + 1, nesting_below);
}

static void visit_children(struct walk *walk, int parent, unsigned depth, unsigned nesting)
{
    enum { LINKS_WITHOUT_CHILDREN = 2 };
    SCOPED_ARENA(scratch);
    struct stat status;

    if (fd_stat(parent, &status) < 0 || status.st_nlink <= LINKS_WITHOUT_CHILDREN)
        return;
    walk->visited += status.st_nlink - LINKS_WITHOUT_CHILDREN;
    if (depth > DEEPEST || walk->visited > MOST_CGROUPS) {
        walk->is_truncated = true;
        return;
    }

    strings names = dir_list_directories(&scratch, parent, ".");
    each (name, names) {
        SCOPED_FD child = dir_open(parent, *name);

        if (child >= 0)
            visit(walk, child, depth, nesting);
    }
}

static int compare_cgroups(const void *left, const void *right)
{
    const struct inner_cgroup *a = left, *b = right;

    return ORDER(a->kind, b->kind) ?: ORDER(a->id, b->id);
}

static void note_removal(struct inner_cgroups *inner, const struct inner_cgroup *gone)
{
    double *tightest = &inner->lost[gone->kind].tightest_limit;

    inner_totals_add(&inner->removed, &gone->totals);
    if (gone->has_finished)
        return;
    inner->lost[gone->kind].any = true;
    if (limit_is_tighter(gone->limit, *tightest))
        *tightest = gone->limit;
}

bool inner_cgroups_walk(struct inner_cgroups *inner, const struct inner_roots *roots)
{
    struct walk walk = {0};
    size_t kept = 0;

    for (enum limit_kind kind = 0; kind < LIMIT_KINDS; kind++) {
        walk.kinds = roots->kinds[kind];
        walk.version = roots->versions[kind];
        if (roots->directories[kind] >= 0)
            visit_children(&walk, roots->directories[kind], 1, 0);
    }
    inner->is_truncated |= walk.is_truncated;
    /* A cgroup that a truncated walk missed would count as removed, and then count twice when it is seen again. */
    if (walk.is_truncated) {
        arena_free(&walk.arena);
        return false;
    }
    SORT(walk.found, compare_cgroups);
    each (before, inner->present) {
        struct inner_cgroup *now =
            walk.found.count ? bsearch(before, walk.found.items, walk.found.count, sizeof *before, compare_cgroups)
                             : NULL;

        if (!now) {
            note_removal(inner, before);
            continue;
        }
        now->has_finished = now->is_empty && (before->has_finished || !before->is_empty);
        now->totals.hangs |= before->totals.hangs;
        kept++;
    }

    bool has_changed = kept != inner->present.count || kept != walk.found.count;
    arena_free(&inner->arena);
    inner->arena = walk.arena;
    inner->present = walk.found;
    return has_changed;
}

struct inner_totals inner_cgroups_totals(const struct inner_cgroups *inner)
{
    struct inner_totals sum = inner->removed;

    each (cgroup, inner->present)
        inner_totals_add(&sum, &cgroup->totals);
    return sum;
}

void inner_cgroups_free(struct inner_cgroups *inner)
{
    arena_free(&inner->arena);
    *inner = (struct inner_cgroups){0};
}
