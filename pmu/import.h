/* Reads this CPU's part of Linux's pmu-events tree or Intel's perfmon tree. The hook links none of this. */
#pragma once

#include "pmu/table.h"

struct import {
    const char *cpu_key;
    table_rows rows[TABLE_KINDS];
    strings sources, warnings;
};

/* `directory` is the tree, or a Linux checkout that holds it. */
int import_tables(struct machine *machine, const char *directory, struct import *import, struct error *error);
