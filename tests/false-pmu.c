/*
 * For LD_PRELOAD: a PMU as a hypervisor may offer it. Every generic hardware event opens. Instructions count at 8 a ns,
 * cycles only at each page fault, and the rest not at all.
 */
#include <dlfcn.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MOST_FDS = 4096, INSTRUCTIONS_IN_NS = 8 };

static bool is_instructions[MOST_FDS];

static uint64_t software_event_for(const struct perf_event_attr *attr)
{
    if (attr->type == PERF_TYPE_HARDWARE && attr->config == PERF_COUNT_HW_INSTRUCTIONS)
        return PERF_COUNT_SW_CPU_CLOCK;
    if (attr->type == PERF_TYPE_HARDWARE && attr->config == PERF_COUNT_HW_CPU_CYCLES)
        return PERF_COUNT_SW_PAGE_FAULTS;
    return PERF_COUNT_SW_DUMMY;
}

long syscall(long number, ...)
{
    long (*real)(long, ...) = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
    long arguments[6];
    va_list list;

    va_start(list, number);
    for (int i = 0; i < 6; i++)
        arguments[i] = va_arg(list, long);
    va_end(list);

    struct perf_event_attr *attr = number == SYS_perf_event_open ? (void *)arguments[0] : NULL;
    bool is_hardware = attr && (attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE);
    if (is_hardware) {
        attr->config = software_event_for(attr);
        attr->type = PERF_TYPE_SOFTWARE;
    }

    long result = real(number, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4], arguments[5]);
    if (attr && result >= 0 && result < MOST_FDS)
        is_instructions[result] = is_hardware && attr->config == PERF_COUNT_SW_CPU_CLOCK;
    return result;
}

ssize_t read(int fd, void *buffer, size_t size)
{
    ssize_t got = syscall(SYS_read, fd, buffer, size);

    if (got == 3 * sizeof(uint64_t) && size == (size_t)got && fd < MOST_FDS && is_instructions[fd])
        *(uint64_t *)buffer *= INSTRUCTIONS_IN_NS;
    return got;
}
