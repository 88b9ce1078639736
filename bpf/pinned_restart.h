/*
 * The kernel stops a CPU's counters for good when that CPU goes offline, and a pinned event when it finds the PMU full.
 * A CPU that comes online has none at all. The shared backend's counters have no owner who would open them again, so
 * each container's start and each sweep does that.
 */
#pragma once

#include "bpf/shared_maps.h"
#include "config/config.h"
#include "plan/plan.h"

/*
 * `plan` is the loaded one, or NULL to have it built from the configuration, in which case only hotplug is looked for.
 * Costs one look-up unless a CPU has been hotplugged or the plan has pinned events. Gives up where there is still no
 * room, or where this process may not open the events.
 */
void revive_counters(const struct config *config, const struct shared *shared, const struct plan *plan);
/* The same for whatever is loaded now, if anything is. */
void revive_loaded_counters(const struct config *config);
