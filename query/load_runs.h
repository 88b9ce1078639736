/* The runs that a word on the command line stands for, as a side of a comparison. Each run is listed once. */
#pragma once

#include "config/config.h"
#include "model/report.h"

/* Loads the reports of a file, or of the *.json files in a directory. Fails if there is none, or one is damaged. */
int load_runs_of_path(struct arena *arena, const char *path, report_list *reports, struct error *error);
/* Whether load_runs would take the word for a file or directory that exists. */
bool reference_is_path(struct arena *arena, const struct config *config, const char *reference);
/*
 * Takes a path, or else a container's latest run with its repeats. Fails also for a word that could mean both. With
 * @SINCE..UNTIL behind it, where either time may be left out, takes that window of the last of those runs.
 */
int load_runs(struct arena *arena, const struct config *config, const char *reference, report_list *reports,
              struct error *error);
