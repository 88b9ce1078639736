/*
 * The directory of reports. A file is named START-TAG-IDHASH-NAMEHASH-RUN.json, so that the names alone sort the runs
 * and find a container's, and so that a run written twice is one file. TAG is the start of the id, reduced to
 * [0-9a-z_]: no tenant's text becomes a path.
 */
#pragma once

#include "model/report.h"

#include <sys/types.h>

enum { STORE_TAG_LENGTH = 12, STORE_NAME_LENGTH = 76 };

/* Creates it if need be. The caller owns the fd. */
int store_open(const char *path, mode_t report_mode, struct error *error);
const char *store_name(struct arena *arena, const struct report *report);
/* Atomic, and durable when it returns. Needs no lock: only a run's own keeper or finisher writes its report. */
int store_save(int dir, const struct report *report, mode_t mode, struct error *error);
/* store_open, then store_save. The error names the directory. */
int store_deliver(const char *path, const struct report *report, mode_t mode, struct error *error);
bool store_has(int dir, const struct report *report);
/* Gives the container that name in its latest report. Having no report is no failure. */
int store_rename_latest(const char *path, const char *container_id, const char *name, mode_t mode, struct error *error);

/* The parts of a name that store_name gave. */
struct store_key {
    const char *time, *tag, *id_hash, *name_hash, *run_id;
};

bool store_parse_name(const char *name, struct store_key *key);
const char *store_tag(struct arena *arena, const char *id);
const char *store_hash(struct arena *arena, const char *text);
/* A name's start, for comparing with the names of runs before and after that time. */
const char *store_time(struct arena *arena, uint64_t time);
