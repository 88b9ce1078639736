/* The perf samples that carry a stack: how to ask for them, and how to read them. */
#pragma once

#include "plan/attr.h"
#include "stacks/unwind.h"

/* Makes the event's samples carry the kernel's call chain, the user registers and the top 32 KiB of the user stack. */
void sample_ask_for_stack(union attr *attr);

/* What a sample has besides the thread, the time and a stack. */
enum sample_extra { SAMPLE_PLAIN, SAMPLE_WITH_PERIOD, SAMPLE_WITH_RAW_DATA };

/* It points into the record. */
struct stack_sample {
    pid_t pid, tid;
    uint64_t period;
    const void *raw_data;              /* aligned to only 4 bytes */
    LIST(const uint64_t) kernel_chain; /* the innermost first */
    enum { USER_NONE, USER_32_BIT, USER_64_BIT } user_kind;
    struct user_state user;
};

/* Reads a PERF_RECORD_SAMPLE of an event that was opened through stacks/rings.h. */
struct stack_sample sample_read(const struct perf_event_header *record, enum sample_extra extra, bool has_stack);
