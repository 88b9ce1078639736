/* Whether a run failed, was stopped or finished its work, and how to say so. Strings are static or in `arena`. */
#pragma once

#include "model/report.h"

/* Whether the container, the engine under `run` or the command under `stat` ended with anything but exit code 0. */
bool report_has_nonzero_exit(const struct report *report);
/* SIGTERM, SIGINT or SIGKILL, if that ended the container and it is unknown whether its engine sent it; else 0. */
unsigned report_unexplained_signal(const struct report *report);
/* Whether the container, or any in a sum, ended with an error. A stop that its engine may have asked for is no error.
 */
bool report_has_failed(const struct report *report);
/* Whether the run counts as failed only because the command that `stat` ran beside the container failed. */
bool report_has_failed_command(const struct report *report);
/* Whether the run was counted from start to end, and no failure, stop, OOM kill or interruption cut its work short. A
 * window needs no end. */
bool report_has_finished(const struct report *report);

/* "exit 3", "signal 9" or "never started"; NULL if the exit is not known. */
const char *exit_format(struct arena *arena, const struct report *report);
/* Says why report_has_finished is false, to follow "a run": "failed, with signal 9", "is partial: REASON". */
const char *unfinished_shown(struct arena *arena, const struct report *report);
