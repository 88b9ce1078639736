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
    const char *base_spec; /* the OCI spec that containerd's is made from; NULL for its default */
    struct text *out;      /* what was done, for the user */
    strings done;          /* podman and CRI-O share a file */
};

/* Carries out the action for one file. */
int setup_file(struct setup *setup, const char *path, struct text contents, struct error *error);
/* Tells the user what is left to do by hand. */
void setup_advise(struct setup *setup, const char *advice);
