/* The shared backend's main BPF object. Its parts use the same maps, and so are compiled together. */
#ifndef READS_EVENT_MEMORY
#define READS_EVENT_MEMORY 0
#endif

#include "bpf/counting.bpf.h"
#include "bpf/first_process.bpf.h"
#include "bpf/heap_runtimes.bpf.h"
#include "bpf/missed_switch.bpf.h"
#include "bpf/pinned_restart.bpf.h"
