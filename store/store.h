/*
 * The store is the directory of reports. A file is named START-TAG-IDHASH-NAMEHASH-RUN.json, so names alone can sort
 * and select runs. TAG is the start of the container's id, reduced to [0-9a-z_] so that no tenant's text is a path.
 */
#pragma once

#include "model/report.h"

#include <sys/types.h>

enum { STORE_TAG_LENGTH = 12, STORE_NAME_LENGTH = 76 };

/* Opens the directory, and creates it if needed, open to all who may read `report_mode`. The caller closes the fd. */
int store_open(const char *path, mode_t report_mode, struct error *error);
const char *store_name(struct arena *arena, const struct report *report);
/* Writes or replaces the report's file, atomically and durably. Takes no lock, since each run has only one writer. */
int store_save(int dir, const struct report *report, mode_t mode, struct error *error);
/* Opens the store at `path` and saves the report there. The error names the directory. */
int store_deliver(const char *path, const struct report *report, mode_t mode, struct error *error);
bool store_has(int dir, const struct report *report);
/* Sets the container's name in its latest report. Succeeds also if the container has no report. */
int store_rename_latest(const char *path, const char *container_id, const char *name, mode_t mode, struct error *error);

/* Pointers to the parts of a file's name. The parts are not NUL-terminated, and `time` is also the whole name. */
struct store_key {
    const char *time, *tag, *id_hash, *name_hash, *run_id;
};

/* Returns false if `name` is not of the form that store_name makes. `key` points into `name`. */
bool store_parse_name(const char *name, struct store_key *key);
/*
 * These three make the parts of a name. Results of store_time sort as the times do, which are wall-clock nanoseconds.
 */
const char *store_tag(struct arena *arena, const char *id);
const char *store_hash(struct arena *arena, const char *text);
const char *store_time(struct arena *arena, uint64_t time);
