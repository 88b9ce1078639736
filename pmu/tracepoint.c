#include "pmu/tracepoint.h"

#include "base/file.h"

#include <errno.h>
#include <fnmatch.h>
#include <linux/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A mount that is attached nowhere: the host sees no change, and it ends with the fd. */
static int open_private_mount(void)
{
    SCOPED_FD context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);

    if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
        return -1;
    SCOPED_FD mount = (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
    return mount < 0 ? -1 : dir_open(mount, "events");
}

static int open_events(struct machine *machine)
{
    static const char *const usual[] = {"/sys/kernel/tracing/events", "/sys/kernel/debug/tracing/events"};

    if (machine->tracepoints && *machine->tracepoints >= 0)
        return *machine->tracepoints;

    int fd = -1;
    for (size_t i = 0; fd < 0 && i < LENGTH(usual); i++)
        fd = dir_open(AT_FDCWD, arena_printf(machine->arena, "%s%s", machine->root ?: "", usual[i]));
    if (fd < 0 && !machine->root)
        fd = open_private_mount();
    machine->tracepoints = arena_copy(machine->arena, &fd, 1, sizeof fd);
    return fd;
}

static strings matching(struct arena *arena, int dir, const char *path, const char *pattern)
{
    strings names = {0}, matches = {0};

    if (!strpbrk(pattern, "*?[")) {
        if (*pattern != '.' && !strchr(pattern, '/'))
            *PUSH(arena, &matches) = pattern;
        return matches;
    }
    dir_list(arena, dir, path, &names);
    SORT(names, compare_strings);
    each (name, names)
        if (fnmatch(pattern, *name, 0) == 0)
            *PUSH(arena, &matches) = *name;
    return matches;
}

int tracepoints_match(struct machine *machine, const char *subsystem, const char *event, tracepoint_list *matches,
                      struct error *error)
{
    SCOPED_ARENA(scratch);
    int dir = open_events(machine);

    if (dir < 0)
        return fail_errno(error, "cannot read tracefs, which lists the tracepoints");

    strings subsystems = matching(&scratch, dir, ".", subsystem);
    each (parent, subsystems) {
        strings events = matching(&scratch, dir, *parent, event);

        each (name, events) {
            struct text id = {.arena = &scratch};
            uint64_t number;

            if (file_read(dir, arena_printf(&scratch, "%s/%s/id", *parent, *name), &id, error) < 0) {
                if (error->code == EACCES)
                    return fail_within(error, "cannot read tracefs");
            } else if (parse_u64(trim(id.bytes), &number)) {
                *PUSH(machine->arena, matches) =
                    (struct tracepoint){arena_printf(machine->arena, "%s:%s", *parent, *name), number};
            }
        }
    }
    return 0;
}

strings tracepoint_names(struct machine *machine, const char *subsystem)
{
    struct arena *arena = machine->arena;
    int dir = open_events(machine);
    strings subsystems = dir < 0 ? (strings){0} : matching(arena, dir, ".", subsystem), names = {0};

    each (parent, subsystems) {
        strings events = matching(arena, dir, *parent, "*");

        each (name, events)
            if (!same(*name, "enable") && !same(*name, "filter"))
                *PUSH(arena, &names) = arena_printf(arena, "%s:%s", *parent, *name);
    }
    return names;
}
