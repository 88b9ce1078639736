/* `setup podman`. */
#pragma once

#include "engine/setup.h"

int podman_set_up(struct setup *setup, struct error *error);
