/* Ending a run. Every step may be repeated, or cut short and taken up by another process. Problems are logged. */
#pragma once

#include "run/reader.h"

enum finish_result {
    FINISH_NOTHING, /* the run goes on, is another's to finish, or has no report */
    FINISH_DONE,
    FINISH_WAITING, /* its report cannot be written now */
};

/* Takes an open run's locks, reads it, and if it is over writes its report and removes it. */
enum finish_result finish_run(const struct config *config, struct reader *reader, struct run *run, struct cut cut);
/* Signals a loaded run's keeper, if it has one, and waits for it. One that is not gone by the deadline is killed. */
void finish_stop_keeper(const struct run *run, int signal, uint64_t deadline);
/* Poststop: finishes the container's runs whose process is dead, within about four seconds. */
void finish_container(const struct config *config, const char *container_id);
/* Replaces the report of an ended run that waits in run_dir. False if no such run waits, or it cannot be written. */
bool finish_amend(const struct config *config, const struct report *report);
