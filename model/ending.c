#include "model/ending.h"

#include <signal.h>

bool report_has_nonzero_exit(const struct report *report)
{
    return exit_is_nonzero(report->exit) || report->exit_status || report->sum.failed || report->never_started;
}

unsigned report_unexplained_signal(const struct report *report)
{
    struct exit_state exit = report->exit;

    if (exit.how == EXIT_NOT_KNOWN && !report_has_failed_command(report))
        exit = (struct exit_state){EXIT_BY_CODE, .number = report->exit_status};

    unsigned signal = exit.stopper == STOPPER_NOT_KNOWN ? exit_signal(exit) : 0;
    return signal == SIGTERM || signal == SIGINT || (signal == SIGKILL && !resource_value(report, RESOURCE_OOM_KILLS))
               ? signal
               : 0;
}

bool report_has_failed(const struct report *report)
{
    return report_has_nonzero_exit(report) && report->exit.stopper != STOPPER_ENGINE &&
           !report_unexplained_signal(report);
}

bool report_has_failed_command(const struct report *report)
{
    return same(report->run_id, STAT_RUN_ID) && report->exit_status && !exit_is_nonzero(report->exit);
}

bool report_has_finished(const struct report *report)
{
    if (report->is_window)
        return report->outcome <= OUTCOME_RUNNING && !report_has_failed(report) &&
               !resource_value(report, RESOURCE_OOM_KILLS);
    return report->outcome == OUTCOME_COMPLETE && !report_has_nonzero_exit(report) && !report->was_interrupted &&
           !resource_value(report, RESOURCE_OOM_KILLS);
}

const char *exit_format(struct arena *arena, const struct report *report)
{
    if (report->never_started)
        return "never started";
    if (report->exit.how == EXIT_BY_SIGNAL)
        return arena_printf(arena, "signal %u", report->exit.number);
    if (report->exit.how == EXIT_BY_CODE)
        return arena_printf(arena, "exit %u", report->exit.number);
    return report->exit_status && !report_has_failed_command(report)
               ? arena_printf(arena, "exit %u", report->exit_status)
               : NULL;
}

static const char *failure_shown(struct arena *arena, const struct report *report)
{
    if (report->exit.how == EXIT_BY_SIGNAL)
        return arena_printf(arena, "signal %u", report->exit.number);
    if (report->sum.failed)
        return "an error among those that it sums";
    return arena_printf(arena, "exit status %u%s", report->exit.number ?: report->exit_status,
                        report_has_failed_command(report) ? " of the command that \"stat\" ran" : "");
}

const char *unfinished_shown(struct arena *arena, const struct report *report)
{
    if (resource_value(report, RESOURCE_OOM_KILLS))
        return "ran out of memory, and had a process OOM-killed";
    if (report->never_started)
        return "never started its program";
    if (report_has_nonzero_exit(report))
        return arena_printf(arena, "%s, with %s",
                            report_has_failed(report)                ? "failed"
                            : report->exit.stopper == STOPPER_ENGINE ? "was stopped by its engine"
                                                                     : "ended",
                            failure_shown(arena, report));
    if (report->outcome == OUTCOME_RUNNING)
        return "has not ended yet";
    if (report->outcome != OUTCOME_COMPLETE)
        return arena_printf(arena, "is %s: %s", outcome_name(report->outcome), report->reason ?: "");
    return "was interrupted";
}
