/* The counting behind `oci-perf stat`: several watches at once, until they end, a command ends or a signal comes. */
#pragma once

#include "measure/repeat_input.h"
#include "measure/watch.h"

/* Start with STAT_SESSION, set the members down to `input`, and end with stat_session_close. */
struct stat_session {
    struct context *context;
    watch_list watches; /* at least one, not yet opened */
    indexes positions;  /* for a -G of several cgroups: the watch of each event, in the order written */
    struct printer printer;
    const char *output_path; /* for intervals; NULL for standard output */
    label_list labels;
    strings command;      /* counting ends when it does; may be empty */
    uint64_t duration_ns; /* or after this time, unless that is 0 */
    bool wants_attribution, wants_exit;
    struct stack_request stacks; /* its `symbolizer` is NULL unless stacks are wanted */
    struct repeat_input input;   /* the command's */

    /* Results. */
    report_list *repeats;   /* a list for each watch */
    int status;             /* the command's exit status */
    bool interrupted;       /* by a signal */
    const char *unfinished; /* why there are fewer repeats than were asked for; or NULL */

    /* Private. */
    struct config config;
    struct source_cache cache;
    int output, attribution, signals;
    pid_t child;
    uint64_t started_ns;
};

#define STAT_SESSION(in)                                                                                               \
    ((struct stat_session){in, .cache = SOURCE_CACHE_EMPTY, .output = -1, .attribution = -1, .signals = -1})

/* Counts `times` times, and prints intervals meanwhile. Fails if nothing can be counted or the command cannot start. */
int stat_session_run(struct stat_session *session, uint64_t times);
/* Takes one report for each watch. Under perf's formats and -G, returns one for each event in the order written. */
report_list stat_session_order(const struct stat_session *session, struct arena *arena, report_list by_watch);
void stat_session_close(struct stat_session *session);
