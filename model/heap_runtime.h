/* The language runtimes that size their heap from the memory limit. A BPF program includes this file too. */
#pragma once

#include <linux/types.h>

enum heap_runtime { RUNTIME_JVM, RUNTIME_NODE, RUNTIME_DOTNET, HEAP_RUNTIMES };

/* With less anonymous memory than this, a runtime's heap is as small as any limit would make it. */
#define SMALLEST_RUNTIME_BYTES (24 << 20)

/* As the kernel stores it, padded with zeros. */
union thread_name {
    char text[16];
    __u64 words[2];
};

/* A bit for the runtime that gives a thread this name; or 0. A program may rename its main thread, but not the others.
 */
static inline __u32 heap_runtimes_of_thread(const union thread_name *name)
{
    static const struct {
        union thread_name name;
        __u64 runtime;
    } known[] = {{{"VM Thread"}, RUNTIME_JVM}, {{"node"}, RUNTIME_NODE},          {{"nodejs"}, RUNTIME_NODE},
                 {{"V8Worker"}, RUNTIME_NODE}, {{"node-V8Worker"}, RUNTIME_NODE}, {{".NET Finalizer"}, RUNTIME_DOTNET}};

    for (unsigned i = 0; i < sizeof known / sizeof *known; i++)
        if (name->words[0] == known[i].name.words[0] && name->words[1] == known[i].name.words[1])
            return 1U << known[i].runtime;
    return 0;
}
