/* The main object once more, for the kernels that can read an event's count from memory. See event_memory.bpf.h. */
#define READS_EVENT_MEMORY 1

#include "bpf/shared.bpf.c" // NOLINT(bugprone-suspicious-include)
