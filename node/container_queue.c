#include "node/container_queue.h"

#include "base/child.h"
#include "base/file.h"
#include "base/log.h"
#include "node/lock.h"
#include "node/stop.h"
#include "run/directory.h"
#include "run/finish.h"

#include <sys/eventfd.h>

#define CHECK_INTERVAL (2 * SECOND)
/* Longer than the hook's own timeout, and shorter than the 2 s after which a runtime drops a plugin. */
#define HOOK_DEADLINE SECOND

enum stage {
    TO_ADOPT,
    JUST_STARTED, /* the hook has been called */
    COUNTED,
    SKIPPED, /* the hook has refused to adopt it, and would again */
    STOPPED,
};

struct queued_container {
    struct queued_container *next;
    enum stage stage;
    struct process process;
    const char *state;
    char id[]; /* followed by the text of `state` */
};

void container_queue_call_hook(const struct container_queue *queue, const char *state)
{
    SCOPED_ARENA(scratch);
    struct text input = {.arena = &scratch};
    struct error error;

    text_add(&input, state);
    if (child_run(queue->prestart, (struct child_streams){.input = &input}, monotonic_ns() + HOOK_DEADLINE, &error) < 0)
        log_warning("%s", error.message);
}

static void post(struct container_queue *queue, const char *id, pid_t pid, const char *state, enum stage stage)
{
    size_t id_size = strlen(id) + 1, state_size = strlen(state) + 1;
    struct queued_container *entry = calloc(1, sizeof *entry + id_size + state_size);

    if (!entry)
        return;
    entry->stage = stage;
    entry->state = memcpy((char *)memcpy(entry->id, id, id_size) + id_size, state, state_size);
    if (stage != STOPPED && process_inspect(pid, &entry->process, &(struct error){0}) != PROCESS_ALIVE) {
        free(entry);
        return;
    }

    LOCK(&queue->lock);
    *queue->pending_end = entry;
    queue->pending_end = &entry->next;
    /* Do not wake the thread for a container that is just starting: the container needs the CPU more. */
    if (stage != JUST_STARTED)
        eventfd_write(queue->wakeup, 1);
}

void container_queue_add(struct container_queue *queue, const char *id, pid_t pid, const char *state,
                         bool needs_adopting)
{
    post(queue, id, pid, state, needs_adopting ? TO_ADOPT : JUST_STARTED);
}

void container_queue_remove(struct container_queue *queue, const char *id)
{
    post(queue, id, 0, "", STOPPED);
}

static struct queued_container *take_pending(struct container_queue *queue)
{
    LOCK(&queue->lock);
    struct queued_container *pending = queue->pending;

    queue->pending = NULL;
    queue->pending_end = &queue->pending;
    return pending;
}

static void drop(struct queued_container **link)
{
    struct queued_container *entry = *link;

    *link = entry->next;
    free(entry);
}

static void process_entry(struct container_queue *queue, struct queued_container *entry)
{
    struct queued_container **link = &queue->known;

    while (*link && !same((*link)->id, entry->id))
        link = &(*link)->next;
    if (entry->stage == STOPPED) {
        finish_container(queue->config, entry->id);
        if (*link)
            drop(link);
        free(entry);
    } else if (*link) { /* listed again, after a new connection */
        free(entry);
    } else {
        entry->next = NULL;
        *link = entry;
    }
}

static strings sorted_runs(struct arena *arena, const struct config *config)
{
    strings runs = {0};

    run_list(arena, config->run_dir, &runs, &(struct error){0});
    SORT(runs, compare_strings);
    return runs;
}

static int compare_with_prefix(const void *prefix, const void *name)
{
    return strncmp(prefix, *(const char *const *)name, strlen(prefix));
}

static bool has_run(strings runs, const char *id)
{
    SCOPED_ARENA(scratch);

    return runs.count &&
           bsearch(run_prefix(&scratch, id), runs.items, runs.count, sizeof *runs.items, compare_with_prefix);
}

static void adopt(struct container_queue *queue, struct queued_container *entry)
{
    SCOPED_ARENA(scratch);

    container_queue_call_hook(queue, entry->state);
    entry->stage = has_run(sorted_runs(&scratch, queue->config), entry->id) ? COUNTED : SKIPPED;
}

/* A container loses its run if the keeper dies, as keepers do with the pod of the agent that started them. */
static void check_all(struct container_queue *queue)
{
    SCOPED_ARENA(scratch);
    strings runs = sorted_runs(&scratch, queue->config);

    for (struct queued_container **link = &queue->known; *link;) {
        struct queued_container *entry = *link;

        if (has_run(runs, entry->id)) {
            entry->stage = COUNTED;
        } else if (process_has_ended(&entry->process)) {
            drop(link);
            continue;
        } else if (entry->stage != SKIPPED && !stop_wait(queue->stop_fd, 0)) {
            adopt(queue, entry);
        }
        link = &entry->next;
    }
}

static void *work(void *argument)
{
    struct container_queue *queue = argument;
    uint64_t next_check = 0;

    while (!stop_wait(queue->stop_fd, 0)) {
        struct pollfd waits[] = {{queue->wakeup, POLLIN, 0}, {queue->stop_fd, POLLIN, 0}};

        poll(waits, LENGTH(waits), milliseconds_until(next_check));
        eventfd_read(queue->wakeup, &(eventfd_t){0});
        for (struct queued_container *entry = take_pending(queue), *next; entry; entry = next) {
            next = entry->next;
            next_check = entry->stage == TO_ADOPT ? 0 : next_check;
            process_entry(queue, entry);
        }
        if (monotonic_ns() >= next_check) {
            check_all(queue);
            next_check = monotonic_ns() + CHECK_INTERVAL;
        }
    }
    return NULL;
}

int container_queue_start(struct container_queue *queue, struct error *error)
{
    pthread_mutex_init(&queue->lock, NULL);
    queue->pending_end = &queue->pending;
    queue->wakeup = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (queue->wakeup < 0 || pthread_create(&queue->thread, NULL, work, queue) != 0)
        return fail(error, "cannot start a thread");
    return 0;
}

void container_queue_stop(struct container_queue *queue)
{
    pthread_join(queue->thread, NULL);
    fd_close(&queue->wakeup);
    while (queue->pending)
        drop(&queue->pending);
    while (queue->known)
        drop(&queue->known);
}
