/* Confines the symbolizer, so that a file that takes control of libdw gains nothing. */
#pragma once

#include "base/error.h"

/*
 * Root becomes the user nobody. Afterwards the process can only use its fds and a limited amount of memory: it can open
 * no file, start no process and send no signal. If this fails, the process must not read a tenant's file.
 */
int sandbox_enter_symbolizer(struct error *error);
