/* What the fuzz targets share: a made-up machine in a temporary directory. */
#pragma once

#include "base/file.h"

#include <ftw.h>
#include <stdio.h>

int LLVMFuzzerTestOneInput(const char *bytes, size_t size);

#define DEVICES "sys/bus/event_source/devices/"

static char root[] = "/tmp/oci-perf-fuzz.XXXXXX";

static inline void put_bytes(const char *path, const char *bytes, size_t size)
{
    SCOPED_ARENA(arena);
    char *whole = arena_printf(&arena, "%s/%s", root, path), *slash = strrchr(whole, '/');
    struct text text = {.arena = &arena};
    struct error error;

    *slash = '\0';
    text_append(&text, bytes, size);
    SCOPED_FD dir = dir_ensure(whole, 0700, &error);
    if (file_replace(dir, slash + 1, &text, (struct file_options){0600, false}, &error) < 0)
        abort();
}

static inline void put_text(const char *path, const char *text)
{
    put_bytes(path, text, strlen(text));
}

static inline int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

__attribute__((constructor)) static void make_machine(void)
{
    if (!mkdtemp(root))
        abort();
    put_text("sys/devices/system/cpu/online", "0-3");
    put_text("proc/cpuinfo", "vendor_id: GenuineIntel\ncpu family: 6\nmodel: 143\nstepping: 1\n");
    put_text(DEVICES "cpu/type", "4");
    put_text(DEVICES "cpu/format/event", "config:0-7");
    put_text(DEVICES "cpu/format/umask", "config:8-15");
    put_text(DEVICES "cpu/events/alias", "event=1,umask=?");
    put_text(DEVICES "cpu/events/slots", "event=0,umask=4");
    put_text("sys/kernel/tracing/events/sched/sched_switch/id", "7");
}

__attribute__((destructor)) static void remove_machine(void)
{
    nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}
