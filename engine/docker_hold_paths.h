/* Where the program of hold/ finds things inside a container. /dev can take a mount even under --read-only. */
#pragma once

#define HOLD_DIRECTORY "/dev/.oci-perf"
#define HOLD_SOCKET "socket"
/* There only if the user asked for --init. */
#define HOLD_REAL_INIT "/dev/.oci-perf-init"
