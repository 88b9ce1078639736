/* Paths in a Docker container for hold/main.c. They are in /dev, which can take a mount even under --read-only. */
#pragma once

#define HOLD_DIRECTORY "/dev/.oci-perf"
#define HOLD_SOCKET "socket"
/* Docker's own init, which is mounted only if the user gave --init. */
#define HOLD_REAL_INIT "/dev/.oci-perf-init"
