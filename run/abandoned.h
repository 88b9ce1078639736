/* What a source still holds in the kernel for a run whose directory has gone, as when run_dir is deleted. */
#pragma once

#include "config/config.h"

/* Frees it wherever this process can see for itself that the run is gone. Needs no lock. */
void abandoned_collect(const struct config *config);
