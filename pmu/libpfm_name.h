/* Event names as libpfm4 writes them, which is how cAdvisor takes them: [PMU::]EVENT[:UMASK][:MODIFIER[=VALUE]]... */
#pragma once

#include "pmu/machine.h"

/* The same in perf's words, which the caller puts together. */
struct perf_spelling {
    const char *name;
    strings terms;
    const char *modifiers; /* may be "" */
};

/* Fails for what perf cannot say. Whether this machine has the event is another matter. */
int libpfm_name_translate(struct machine *machine, const char *libpfm_name, struct perf_spelling *spelling,
                          struct error *error);
