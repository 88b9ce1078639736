/* Loads the BPF programs of attribution, which split a container's CPU time by command and its waits by cause. */
#pragma once

#include "config/config.h"

/* Pins beside the loaded shared backend, whose lock the caller holds. Replaces what is loaded, but keeps its accounts.
 */
int attribution_load(const struct config *config, struct error *error);
/* Whether this version's programs are loaded. */
bool attribution_has_our_programs(const char *bpf_dir);

/*
 * Loads into a private BPF file system, and points config->attribution_dir there. Returns an fd; attribution is
 * unloaded when that fd is closed, however the process ends.
 */
int attribution_load_privately(struct arena *arena, struct config *config, struct error *error);
