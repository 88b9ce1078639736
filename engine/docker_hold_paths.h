/* Paths inside a Docker container that hold/main.c uses. They are in /dev, which is writable under --read-only. */
#pragma once

#define HOLD_DIRECTORY "/dev/.oci-perf"
#define HOLD_SOCKET "socket"
/* Docker's own init, which is mounted only if the user gave --init. */
#define HOLD_REAL_INIT "/dev/.oci-perf-init"
