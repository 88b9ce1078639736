/* A listening TCP socket. */
#pragma once

#include "base/error.h"

/* `address` is HOST:PORT, [IPV6]:PORT, or :PORT for every interface. */
int listen_on(const char *address, bool must_be_loopback, struct error *error);
