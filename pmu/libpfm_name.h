/* Translates the event names of libpfm4 and cAdvisor, [PMU::]EVENT[:UMASK][:MODIFIER[=VALUE]]..., into perf's. */
#pragma once

#include "pmu/machine.h"

/* The parts of an event in perf's syntax, for the caller to join. */
struct perf_spelling {
    const char *name;
    strings terms;
    const char *modifiers; /* may be "" */
};

/* Allocates in the machine's arena. Fails if perf cannot express the name, but not if this machine lacks it. */
int libpfm_name_translate(struct machine *machine, const char *libpfm_name, struct perf_spelling *spelling,
                          struct error *error);
