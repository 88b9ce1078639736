/* Support for `oci-perf setup`: writes an engine's files with backups, so that --undo can restore them. */
#pragma once

#include "engine/hook_call.h"

enum setup_action { SETUP_WRITE, SETUP_PRINT, SETUP_UNDO };

struct setup {
    struct arena *arena;
    const struct config *config;
    enum setup_action action;
    struct hook_call call;
    bool always;           /* every container is to be counted, not only those that ask */
    const char *root;      /* a prefix for every path, such as an image's directory; "" for this machine */
    const char *base_spec; /* the spec to add the hook to for containerd; NULL for the spec in use */
    struct text *out;      /* what was done, for the user */
    strings done;          /* the paths handled so far: podman and CRI-O share a file */
};

/* Backs up and writes, prints, or restores the file at `path` under the root, according to `setup->action`. */
int setup_file(struct setup *setup, const char *path, struct text contents, struct error *error);
/* Tells the user what is left to do by hand. */
void setup_advise(struct setup *setup, const char *advice);
/* The path of the file `name` in the directory where `setup` keeps its backups and records. */
const char *setup_state_path(const struct setup *setup, const char *name);

/* Parses the file at `path` under the root. NULL if the file is missing or is not JSON. */
const struct json *setup_read_json(struct setup *setup, const char *path);
/* For --undo of a file that containers cannot start without: replaces it with `contents`, which call no hook. */
int setup_remove_hook_from(struct setup *setup, const char *path, struct text contents, struct error *error);
/*
 * An engine may act on `document` (may be NULL) until it restarts. If the document calls the hook unguarded, this
 * writes a script that does nothing, which uninstalling puts in the hook's place.
 */
int setup_leave_stub_for(struct setup *setup, const struct json *document, struct error *error);

/* The `set_up` operations of struct engine that have a source file of their own. */
int podman_set_up(struct setup *setup, struct error *error);
int containerd_set_up(struct setup *setup, struct error *error);
