/* Writing an engine's files in such a way that they can be taken back. */
#pragma once

#include "engine/hook_call.h"

enum setup_action { SETUP_WRITE, SETUP_PRINT, SETUP_UNDO };

struct setup {
    struct arena *arena;
    const struct config *config;
    enum setup_action action;
    struct hook_call call;
    bool always;           /* every container is to be counted, not only those that ask */
    const char *root;      /* goes before every path; "" for this machine */
    const char *base_spec; /* the OCI spec that containerd's is made from; NULL for the one in use */
    struct text *out;      /* what was done, for the user */
    strings done;          /* podman and CRI-O share a file */
};

/* Carries out the action for one file. */
int setup_file(struct setup *setup, const char *path, struct text contents, struct error *error);
/* Tells the user what is left to do by hand. */
void setup_advise(struct setup *setup, const char *advice);
/* Where `setup` keeps a file of its own. */
const char *setup_state_path(const struct setup *setup, const char *name);

/* Under the root; NULL unless it holds JSON. */
const struct json *setup_read_json(struct setup *setup, const char *path);
/* In place of undoing a file without which containers would fail: gives it contents that call no hook. */
int setup_disarm(struct setup *setup, const char *path, struct text contents, struct error *error);
/*
 * For a document that an engine has read, and so may act on until it restarts. If that calls the hook with no guard,
 * a package's removal is told to leave a stand-in for the hook.
 */
int setup_cover_calls_in(struct setup *setup, const struct json *document, struct error *error);
