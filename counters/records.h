/* The kernel's records of a process's forks, execs, mappings and exit, from a perf event's buffer. */
#pragma once

#include "plan/attr.h"

/* Laid out as that of a mapping. The others begin alike. */
struct record {
    struct perf_event_header header;
    uint32_t pid, other_pid; /* of a fork, the second is the parent's */
    uint64_t address, length, offset;
    char name[8];       /* or longer */
    uint64_t last_word; /* the time, if the event asks for that */
};

/* An event that counts nothing, and wakes its reader once so many bytes of records have come. */
union attr records_attr(uint32_t wake_at_bytes);
/* A buffer of that size, or a smaller one if locked memory is short. NULL with errno set. */
struct perf_event_mmap_page *records_map(int fd, size_t bytes);
void records_unmap(struct perf_event_mmap_page *buffer);

typedef void record_visitor(void *context, const struct record *record);
/* Returns false if records were lost, or may have been. */
bool records_drain(struct perf_event_mmap_page *buffer, record_visitor *visit, void *context);

static inline bool record_is_exec(const struct record *record)
{
    return record->header.type == PERF_RECORD_COMM && record->header.misc & PERF_RECORD_MISC_COMM_EXEC;
}
