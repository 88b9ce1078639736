/*
 * Reopens counters of the shared backend that have stopped. Each container's start and each sweep does this.
 *
 * The kernel stops a CPU's counters for good when the CPU goes offline, and stops a pinned event when the PMU is full.
 * A CPU that comes online has no counters at all.
 */
#pragma once

#include "bpf/shared_maps.h"
#include "config/config.h"
#include "plan/plan.h"

/*
 * Replaces the stopped counters. `plan` is the instance's plan; with NULL it is rebuilt from `config`, and only
 * hotplugged CPUs are checked. Costs one map look-up unless a CPU was hotplugged or the plan has pinned events. Gives
 * up silently if the lock is held, the PMU is still full, or this process may not open the events.
 */
void shared_restart_counters(const struct config *config, const struct shared *shared, const struct plan *plan);
/* Does the same, with no plan, for the instance in config->bpf_dir if there is one. */
void shared_restart_current_counters(const struct config *config);
