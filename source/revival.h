/*
 * A pinned event that once finds the PMU full is stopped for good, unless its owner enables it again. The shared
 * backend's have no owner left, so each container's start puts new ones in the place of any that have stopped.
 */
#pragma once

#include "plan/plan.h"
#include "source/shared_maps.h"

/* `plan` is the loaded one. Costs nothing unless that has pinned events; gives up where there is still no room. */
void revive_pinned_counters(const struct shared *shared, const char *bpf_dir, const struct plan *plan);
