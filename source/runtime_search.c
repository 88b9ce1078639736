#include "source/runtime_search.h"

#include "base/file.h"
#include "base/kernel.h"
#include "model/heap_runtime.h"

#include <stdio.h>
#include <unistd.h>

/* A runtime's own threads are among the first of its process. */
enum { MOST_THREADS = 256, MOST_CGROUPS = 64, DEEPEST_CGROUP = 4 };

void runtime_search_open(struct source *source, const struct source_target *target, struct runtime_search *search)
{
    char first_threads[32];

    /* Only Landlock keeps a keeper from following /proc/PID/root out of its sandbox. */
    search->sees_all = !source->is_resident || kernel_has(KERNEL_LANDLOCK);
    snprintf(first_threads, sizeof first_threads, "/proc/%d/task", target->pid);
    search->threads = dir_open(AT_FDCWD, search->sees_all ? "/proc" : first_threads);
    search->cgroup =
        !target->cgroup_problem && target->cgroup.directory ? cgroup_open(&target->cgroup, &(struct error){0}) : -1;
    search->list = target->cgroup.version == 1 ? "tasks" : "cgroup.threads";
    search->sees_all &= search->threads >= 0 && search->cgroup >= 0;
    source_add_directory(source, &search->threads);
    source_add_directory(source, &search->cgroup);
}

/* Appends the start of a file to `bytes`, which stays a string. */
static void read_start(int dir, const char *path, char *bytes, size_t size)
{
    SCOPED_FD fd = openat(dir, path, O_RDONLY | O_CLOEXEC);
    size_t used = strlen(bytes);
    ssize_t length = fd < 0 ? -1 : read(fd, bytes + used, size - used - 1);

    bytes[used + (size_t)MAX(length, 0)] = '\0';
}

struct listing {
    const char *list;
    int dir;
    unsigned depth, cgroups;
    char ids[MOST_THREADS * 8];
};

static void list_cgroup(void *context, const char *name, bool is_directory)
{
    struct listing *listing = context;
    int parent = listing->dir;

    if (!is_directory || listing->depth > DEEPEST_CGROUP || listing->cgroups++ >= MOST_CGROUPS)
        return;

    SCOPED_FD dir = listing->dir = dir_open(parent, name);
    read_start(dir, listing->list, listing->ids, sizeof listing->ids);
    listing->depth++;
    dir_each(dir, ".", list_cgroup, listing);
    listing->depth--;
    listing->dir = parent;
}

unsigned runtime_search_run(struct runtime_search *search)
{
    struct listing listing = {search->list, .dir = search->cgroup};
    unsigned runtimes = 0;

    list_cgroup(&listing, ".", true);
    if (search->list_hash == hash_string(listing.ids))
        return 0;
    search->list_hash = hash_string(listing.ids);
    for (char *id = listing.ids, *end; (end = strchr(id, '\n')); id = end + 1) {
        union thread_name name = {0};
        char path[32];

        snprintf(path, sizeof path, "%.*s/comm", (int)(end - id), id);
        read_start(search->threads, path, name.text, sizeof name.text);
        name.text[strcspn(name.text, "\n")] = '\0';
        runtimes |= heap_runtimes_of_thread(&name);
    }
    return runtimes;
}

void runtime_search_close(struct runtime_search *search)
{
    fd_close(&search->cgroup);
    fd_close(&search->threads);
}
