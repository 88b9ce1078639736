#include "run/neighbours.h"

#include "run/finish.h"

int neighbours_check(const struct config *config, const struct run *run, bool is_running, struct error *error)
{
    SCOPED_ARENA(scratch);
    pid_list members = cgroup_processes(&scratch, &run->cgroup);
    pid_t outsider = 0;

    each (pid, members)
        if (!outsider && process_is_outside_family(*pid, run->process.pid))
            outsider = *pid;
    if (!outsider)
        return 0;

    size_t other_runs = finish_crowded(config, run);
    if (is_running && !other_runs)
        return 0;
    return fail(error,
                "the container's cgroup %s also holds process %d of another container or program, whose work would be "
                "counted too; give it a cgroup of its own, or set \"backend\" to \"task\"",
                run->cgroup.path, outsider);
}
