#include "run/neighbours.h"

#include "run/directory.h"
#include "run/finish.h"
#include "run/record.h"

#define KEEPER_TIMEOUT SECOND

struct neighbours {
    size_t count;
    bool newcomer_is_counted; /* this is a second prestart for its process */
};

static bool counts_same_cgroup(const struct run *run, const struct run *newcomer)
{
    if (run->report.outcome != OUTCOME_RUNNING || !meter_backend(&run->meter)->covers_cgroup)
        return false;
    return same(run->boot_id, newcomer->boot_id) && run->cgroup.id == newcomer->cgroup.id;
}

static struct neighbours finish_neighbours(const struct config *config, const struct run *newcomer,
                                           struct early_end early_end)
{
    CLEANUP(reader_close) struct reader reader = reader_open();
    SCOPED_WALK(walk);
    uint64_t deadline = monotonic_ns() + KEEPER_TIMEOUT;
    struct neighbours found = {0};
    struct error error;

    run_walk_begin(&walk, config->run_dir, NULL, &error);
    for (struct run *run; (run = run_walk_next(&walk));) {
        if (run_load(run, &reader.cache, &error) != LOAD_OK || !counts_same_cgroup(run, newcomer))
            continue;
        if (run->process.pid == newcomer->process.pid) {
            found.newcomer_is_counted = true;
            continue;
        }
        found.count++;
        if (early_end.is_crowded)
            finish_stop_keeper(run, SIGNAL_NEIGHBOUR, deadline);
        finish_run(config, &reader, run, early_end);
    }
    return found;
}

/* A process in the run's cgroup that does not descend from its first process; 0 if there is none. */
static pid_t find_outsider(const struct run *run)
{
    SCOPED_ARENA(scratch);
    pid_list members = cgroup_processes(&scratch, &run->cgroup);

    each (pid, members)
        if (process_is_outside_tree(*pid, run->process.pid))
            return *pid;
    return 0;
}

/* "podman exec" starts a process outside the process tree, but in the container's own pid namespace. */
static bool may_be_exec(pid_t outsider, const struct run *run)
{
    uint64_t own = process_pid_namespace(run->process.pid);

    return own != pid_namespace() && own == process_pid_namespace(outsider);
}

int neighbours_check(const struct config *config, const struct run *newcomer, struct error *error)
{
    pid_t outsider = find_outsider(newcomer);

    if (!outsider)
        return 0;

    struct neighbours found = finish_neighbours(config, newcomer, (struct early_end){.is_crowded = true});
    if (!found.count && (found.newcomer_is_counted || may_be_exec(outsider, newcomer)))
        return 0;
    return fail(error,
                "the container's cgroup %s also holds process %d of another container or program, whose work would be "
                "counted too; give it a cgroup of its own, or set \"backend\" to \"task\"",
                newcomer->cgroup.path, outsider);
}

void neighbours_finish_ended(const struct config *config, const struct run *newcomer)
{
    finish_neighbours(config, newcomer, (struct early_end){0});
}
