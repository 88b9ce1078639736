/* The runs of other configurations that have an account in this one's bpf_dir. */
#pragma once

#include "config/config.h"

/* Ends them as partial, and returns how many there were. Their counts wait in their own run_dir for their report. */
size_t guests_end(const struct config *config, const char *reason);
