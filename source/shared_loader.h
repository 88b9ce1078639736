/* Loads and pins the shared backend. The only user of libbpf; the hook links none of this. */
#pragma once

#include "config/config.h"
#include "plan/plan.h"

/* The names of the layouts that are pinned in `bpf_dir`, of this version or of others. */
strings shared_layouts(struct arena *arena, const char *bpf_dir);
int shared_load(struct arena *arena, const struct plan *plan, const struct config *config, struct error *error);
/* Removes every layout, and then the directory. */
int shared_unload(const char *bpf_dir, struct error *error);
