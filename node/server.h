/* /metrics and /healthz, on a thread of their own that never waits for a client. */
#pragma once

#include "node/tracker.h"

struct MHD_Daemon;

/* `address` is HOST:PORT, [IPV6]:PORT, or :PORT for every interface. */
struct MHD_Daemon *server_start(const char *address, struct tracker *tracker, struct error *error);
void server_stop(struct MHD_Daemon **server);
