#include "run/run.h"

#include "analysis/evaluate.h"
#include "base/file.h"

void run_close(struct run *run)
{
    fd_close(&run->lock);
    fd_close(&run->dir);
}

void run_conclude(struct run *run, const char *partial_because)
{
    run->report.reason = partial_because ?: run->late;
    if (run->report.never_started) {
        run->report.reason = "its program never started, so the numbers are those of the runtime's set-up";
        if (!exit_signal(run->report.exit))
            run->report.exit = (struct exit_state){0}; /* the runtime's code is no exit of the program */
    }
    incidents_end(&run->report.incidents);
    run->report.now = (struct cpus_now){0};
    run->report.outcome = run->report.reason ? OUTCOME_PARTIAL : OUTCOME_COMPLETE;
}

void run_conclude_crowded(struct run *run)
{
    run_conclude(run, "another container was started in its cgroup, and their work cannot be told apart");
    report_mark_incomplete(&run->report, "it was counted only until another container was started in its cgroup");
}
