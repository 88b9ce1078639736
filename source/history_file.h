/* The file in a run's directory in which a keeper stores the readings of the run's history, each in its slot. */
#pragma once

#include "model/recorder.h"
#include "source/event_counts.h"

#define HISTORY_FILE "history"

/* Start with `dir`, and `fd` as -1. The file is created when the first reading is stored. */
struct history_file {
    const int *dir; /* the fd of the run's directory */
    int fd;
};

/* The slots of `file`, which must outlive them. */
struct history_slots history_file_slots(struct history_file *file);

/* Gives each resource its column, and each of the first HISTORY_EVENTS events that are counted. */
void history_assign_columns(const struct event_counts *counts, struct report *report);
/* The wall-clock time of the run's start, by the clock as it is set now if this process can tell. */
uint64_t history_start_time(const struct report *report, bool has_shifted_clocks);

/*
 * For a report from a keeper's checkpoint. A keeper saves no checkpoint while its container is idle, so this extends
 * the report to the keeper's latest reading if nothing has changed.
 */
void history_file_add_idle_time(int dir, struct report *report);
/* For such a report too: gives it its history. */
void history_file_load(struct arena *arena, int dir, const struct event_counts *counts, bool has_shifted_clocks,
                       struct report *report);
/* The report's totals as a reading, by the columns of its numbers. It has no levels. */
struct history_reading reading_of_report(const struct report *report);
