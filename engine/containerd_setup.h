/* `setup containerd`: it writes base specs, and says how the configuration must name them. */
#pragma once

#include "engine/setup.h"

int containerd_set_up(struct setup *setup, struct error *error);
