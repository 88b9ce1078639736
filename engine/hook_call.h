/* How an engine is told to call the hook. */
#pragma once

#include "base/json_writer.h"
#include "config/config.h"

struct hook_call {
    const char *path;
    strings arguments; /* after the program's name */
    strings environment;
};

/* One of oci-perf's programs: beside this one, or else on PATH. NULL with an error if there is none. */
const char *own_program_path(struct arena *arena, const char *name, struct error *error);
const char *hook_path(struct arena *arena, struct error *error);
/* Passes the configuration's file on if the user has named it, and for a rootless user the way to its directories. */
int hook_call_make(struct arena *arena, const struct config *config, bool config_is_named, struct hook_call *call,
                   struct error *error);
/* The members of an OCI hook. `profile` may be NULL. */
void hook_call_put(struct json_writer *writer, const struct hook_call *call, const char *profile);

/* The stages at which an OCI spec or a CDI spec calls it. */
extern const char *const hook_stages[2];
/* Whether an OCI hook, as JSON, is ours. */
bool hook_is_ours(const struct json *hook);
bool file_mentions_hook(const char *path);
