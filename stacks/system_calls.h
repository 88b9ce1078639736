/* The counts of system calls, by name. */
#pragma once

#include "bpf/sleeps_loader.h"
#include "model/table.h"

/* Adds a row of `system_calls_table` for each system call that the container has made. */
void system_calls_add_rows(struct arena *arena, const struct sleeps_bpf *bpf, struct table *table);
