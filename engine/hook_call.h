/* The entry in an engine's configuration that makes the runtime call oci-perf-hook: writing it, and reading it. */
#pragma once

#include "base/json_writer.h"
#include "config/config.h"

struct hook_call {
    const char *path;
    strings arguments; /* after the program's name */
    strings environment;
    /* Call through a shell that exits 0 if the hook has been uninstalled, where the container would otherwise fail. */
    bool is_guarded;
};

/* The path of one of oci-perf's programs: beside this program, or else on PATH. Fails if it is in neither place. */
const char *own_program_path(struct arena *arena, const char *name, struct error *error);
/* The same for oci-perf-hook. */
const char *hook_path(struct arena *arena, struct error *error);
/* Starts a command line for the oci-perf program `name`, found in the same way, with --config for `config`. */
int own_command(struct arena *arena, const char *name, const struct config *config, strings *command,
                struct error *error);
/*
 * Makes the call for `config`. Passes --config if `config_is_named`, and for a rootless user HOME and the XDG
 * variables. Fails as hook_path does.
 */
int hook_call_make(struct arena *arena, const struct config *config, bool config_is_named, struct hook_call *call,
                   struct error *error);
/* Writes the members of an OCI hook object. Adds --profile unless `profile` is NULL. */
void hook_call_put(struct json_writer *writer, const struct hook_call *call, const char *profile);

/* The two stages at which a base spec or a CDI spec calls the hook: createRuntime and poststop. */
extern const char *const hook_stages[2];
/* Whether the OCI hook object `hook` calls oci-perf-hook. If so, fills in `call` unless that is NULL. */
bool hook_call_read(struct arena *arena, const struct json *hook, struct hook_call *call);
/* The last value of the option `name`, such as "--config": "" for a flag, and NULL if it is absent. */
const char *hook_call_option(const struct hook_call *call, const char *name);
/* Whether any object in `document` calls oci-perf-hook directly, and not through the shell. */
bool has_unguarded_call(const struct json *document);
/* Writes the members of an OCI hook object that does nothing. */
void idle_hook_put(struct json_writer *writer);
