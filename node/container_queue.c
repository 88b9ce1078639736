#include "node/container_queue.h"

#include "base/child.h"
#include "base/file.h"
#include "base/log.h"
#include "node/lock.h"
#include "run/directory.h"
#include "run/finish.h"

#include <poll.h>
#include <sys/eventfd.h>

#define CHECK_INTERVAL (2 * SECOND)
/* Past the hook's own timeout, and short of the two seconds after which a runtime drops its plugin. */
#define HOOK_DEADLINE SECOND

enum standing {
    TO_ADOPT,
    JUST_STARTED, /* the hook has been called */
    COUNTED,
    SKIPPED, /* the hook has refused to adopt it, and would again */
    STOPPED,
};

struct roster_entry {
    struct roster_entry *next;
    enum standing standing;
    struct process process;
    const char *state;
    char id[]; /* and after it the state */
};

void roster_call_hook(const struct roster *roster, const char *state)
{
    SCOPED_ARENA(scratch);
    struct text input = {.arena = &scratch};
    struct error error;

    text_add(&input, state);
    if (child_run(roster->prestart, (struct child_streams){.input = &input}, monotonic_ns() + HOOK_DEADLINE, &error) <
        0)
        log_warning("%s", error.message);
}

static void post(struct roster *roster, const char *id, pid_t pid, const char *state, enum standing standing)
{
    size_t id_size = strlen(id) + 1, state_size = strlen(state) + 1;
    struct roster_entry *entry = calloc(1, sizeof *entry + id_size + state_size);

    if (!entry)
        return;
    entry->standing = standing;
    entry->state = memcpy((char *)memcpy(entry->id, id, id_size) + id_size, state, state_size);
    if (standing != STOPPED && process_inspect(pid, &entry->process, &(struct error){0}) != PROCESS_ALIVE) {
        free(entry);
        return;
    }

    LOCK(&roster->lock);
    *roster->news_end = entry;
    roster->news_end = &entry->next;
    /* The container that is just starting has more need of the CPU. */
    if (standing != JUST_STARTED)
        eventfd_write(roster->wakeup, 1);
}

void roster_add(struct roster *roster, const char *id, pid_t pid, const char *state, bool needs_adopting)
{
    post(roster, id, pid, state, needs_adopting ? TO_ADOPT : JUST_STARTED);
}

void roster_remove(struct roster *roster, const char *id)
{
    post(roster, id, 0, "", STOPPED);
}

static struct roster_entry *take_news(struct roster *roster)
{
    LOCK(&roster->lock);
    struct roster_entry *news = roster->news;

    roster->news = NULL;
    roster->news_end = &roster->news;
    return news;
}

static void drop(struct roster_entry **link)
{
    struct roster_entry *entry = *link;

    *link = entry->next;
    free(entry);
}

static void take_in(struct roster *roster, struct roster_entry *entry)
{
    struct roster_entry **link = &roster->known;

    while (*link && !same((*link)->id, entry->id))
        link = &(*link)->next;
    if (entry->standing == STOPPED) {
        finish_container(roster->config, entry->id);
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

static void adopt(struct roster *roster, struct roster_entry *entry)
{
    SCOPED_ARENA(scratch);

    roster_call_hook(roster, entry->state);
    entry->standing = has_run(sorted_runs(&scratch, roster->config), entry->id) ? COUNTED : SKIPPED;
}

static bool is_stopping(const struct roster *roster)
{
    return poll(&(struct pollfd){roster->stop_fd, POLLIN, 0}, 1, 0) > 0;
}

/* A run ends before its container does if its keeper dies, as it does with the pod of the agent that started it. */
static void check_all(struct roster *roster)
{
    SCOPED_ARENA(scratch);
    strings runs = sorted_runs(&scratch, roster->config);

    for (struct roster_entry **link = &roster->known; *link;) {
        struct roster_entry *entry = *link;

        if (has_run(runs, entry->id)) {
            entry->standing = COUNTED;
        } else if (process_has_ended(&entry->process)) {
            drop(link);
            continue;
        } else if (entry->standing != SKIPPED && !is_stopping(roster)) {
            adopt(roster, entry);
        }
        link = &entry->next;
    }
}

static void *work(void *argument)
{
    struct roster *roster = argument;
    uint64_t next_check = 0;

    while (!is_stopping(roster)) {
        struct pollfd waits[] = {{roster->wakeup, POLLIN, 0}, {roster->stop_fd, POLLIN, 0}};

        poll(waits, LENGTH(waits), milliseconds_until(next_check));
        eventfd_read(roster->wakeup, &(eventfd_t){0});
        for (struct roster_entry *entry = take_news(roster), *next; entry; entry = next) {
            next = entry->next;
            next_check = entry->standing == TO_ADOPT ? 0 : next_check;
            take_in(roster, entry);
        }
        if (monotonic_ns() >= next_check) {
            check_all(roster);
            next_check = monotonic_ns() + CHECK_INTERVAL;
        }
    }
    return NULL;
}

int roster_start(struct roster *roster, struct error *error)
{
    pthread_mutex_init(&roster->lock, NULL);
    roster->news_end = &roster->news;
    roster->wakeup = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (roster->wakeup < 0 || pthread_create(&roster->thread, NULL, work, roster) != 0)
        return fail(error, "cannot start a thread");
    return 0;
}

void roster_stop(struct roster *roster)
{
    pthread_join(roster->thread, NULL);
    fd_close(&roster->wakeup);
    while (roster->news)
        drop(&roster->news);
    while (roster->known)
        drop(&roster->known);
}
