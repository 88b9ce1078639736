/* Reads the records of forks, execs, mappings and exits from a perf event's ring buffer. */
#pragma once

#include "plan/attr.h"

/* The start of a PERF_RECORD_MMAP. Other types of record share its first three members. */
struct record {
    struct perf_event_header header;
    uint32_t pid, other_pid; /* in a fork record, `other_pid` is the parent */
    uint64_t address, length, offset;
    char name[8];       /* the first bytes of the mapping's name */
    uint64_t last_word; /* the record's last 8 bytes: its time, if the event samples that */
};

/* The attr of an event that only records, and that wakes its reader once `wake_at_bytes` are waiting. */
union attr records_attr(uint32_t wake_at_bytes);
/* Maps a buffer of `bytes` (a power of two), or less if locked memory is short. Returns NULL with errno set. */
struct perf_event_mmap_page *records_map(int fd, size_t bytes);
void records_unmap(struct perf_event_mmap_page *buffer);

typedef void record_visitor(void *context, const struct record *record);
/* Calls `visit` for each waiting record, and empties the buffer. False if records were lost, or may have been. */
bool records_drain(struct perf_event_mmap_page *buffer, record_visitor *visit, void *context);

static inline bool record_is_exec(const struct record *record)
{
    return record->header.type == PERF_RECORD_COMM && record->header.misc & PERF_RECORD_MISC_COMM_EXEC;
}
