/* Imports this CPU's events and metrics from the JSON files of Linux's pmu-events or Intel's perfmon. */
#pragma once

#include "pmu/event_table.h"

struct import {
    const char *cpu_key; /* see table_cpu_key */
    event_table_rows rows[TABLE_KINDS];
    strings sources, warnings; /* the paths that were read; a message for each entry that was left out */
};

/* Reads a tree or a Linux checkout into the machine's arena. Fails if it is malformed, or lacks this CPU. */
int import_tables(struct machine *machine, const char *directory, struct import *import, struct error *error);
