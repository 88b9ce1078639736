/* How an engine is told to call the hook. */
#pragma once

#include "base/json_writer.h"
#include "config/config.h"

struct hook_call {
    const char *path;
    strings arguments; /* after the program's name */
    strings environment;
    /* Through a shell that does nothing once the hook is gone, for an engine that would then fail the container. */
    bool is_guarded;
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
/* Whether an OCI hook, as JSON, is ours. `call` is then what it does, and may be NULL. */
bool hook_call_read(struct arena *arena, const struct json *hook, struct hook_call *call);
/* The value of one of its options, "" for a flag, or NULL. */
const char *hook_call_option(const struct hook_call *call, const char *name);
/* Whether a document calls the hook anywhere without the guard. */
bool has_unguarded_call(const struct json *document);
/* The members of an OCI hook that does nothing. */
void idle_hook_put(struct json_writer *writer);
