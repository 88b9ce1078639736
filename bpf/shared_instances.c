#include "bpf/shared_instances.h"

#include "base/file.h"
#include "bpf/attribution_maps.h"
#include "bpf/pins.h"
#include "bpf/shared_lock.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define RETIRED "retired-"

strings shared_layouts(struct arena *arena, const char *bpf_dir)
{
    strings names = sys_list(arena, NULL, "%s", bpf_dir), layouts = {0};
    uint64_t number;

    each (name, names)
        if (**name == 'v' && parse_u64(*name + 1, &number))
            *PUSH(arena, &layouts) = *name;
    return layouts;
}

const char *shared_retired_dir(struct arena *arena, const char *bpf_dir, uint64_t instance)
{
    return arena_printf(arena, "%s/" RETIRED "%" PRIu64, bpf_dir, instance);
}

const char *shared_staging_dir(struct arena *arena, const char *bpf_dir)
{
    return arena_printf(arena, "%s/staged", bpf_dir);
}

strings shared_retired_dirs(struct arena *arena, const char *bpf_dir)
{
    strings names = sys_list(arena, NULL, "%s", bpf_dir), paths = {0};

    each (name, names)
        if (starts_with(*name, RETIRED))
            *PUSH(arena, &paths) = arena_printf(arena, "%s/%s", bpf_dir, *name);
    return paths;
}

const char *shared_agent_mark(struct arena *arena, const struct config *config)
{
    return arena_printf(arena, "%s/shared-is-the-agents", config->run_dir);
}

size_t shared_count_on_retired(const char *bpf_dir)
{
    SCOPED_ARENA(scratch);
    strings retired = shared_retired_dirs(&scratch, bpf_dir);
    size_t containers = 0;

    each (directory, retired) {
        CLEANUP(shared_close) struct shared shared = SHARED_CLOSED;

        if (shared_open(&shared, *directory, &(struct error){0}) == SHARED_OK)
            containers += shared_container_count(&shared);
    }
    return containers;
}

static int remove_layouts(const char *directory, struct error *error)
{
    SCOPED_ARENA(scratch);
    strings layouts = shared_layouts(&scratch, directory);

    each (layout, layouts) {
        /* "info" means "ready", so it goes first: no hook must take the remains for a whole instance. */
        unlink(arena_printf(&scratch, "%s/%s/info", directory, *layout));
        if (dir_remove(AT_FDCWD, arena_printf(&scratch, "%s/%s", directory, *layout)) < 0)
            return fail_errno(error, "cannot remove %s/%s", directory, *layout);
    }
    return 0;
}

int shared_remove_dir(const char *directory, struct error *error)
{
    if (remove_layouts(directory, error) < 0)
        return -1;
    return rmdir(directory) < 0 && errno != ENOENT ? fail_errno(error, "cannot remove %s", directory) : 0;
}

int shared_unload(const char *bpf_dir, struct error *error)
{
    SCOPED_ARENA(scratch);
    strings others = shared_retired_dirs(&scratch, bpf_dir);

    if (!is_on_bpffs(bpf_dir))
        return 0;
    *PUSH(&scratch, &others) = shared_staging_dir(&scratch, bpf_dir);
    each (directory, others)
        if (shared_remove_dir(*directory, error) < 0)
            return -1;
    return remove_layouts(bpf_dir, error);
}

/* A hook that adds a container after this check finds that the instance is retired, and takes the container out. */
static void remove_if_idle(const char *directory)
{
    CLEANUP(shared_close) struct shared shared = SHARED_CLOSED;
    struct error error;
    enum shared_result result = shared_open(&shared, directory, &error);

    if (result == SHARED_ABSENT || (result == SHARED_OK && !shared_container_count(&shared)))
        shared_remove_dir(directory, &error);
}

void shared_remove_idle(const char *bpf_dir)
{
    SCOPED_ARENA(scratch);
    strings retired = shared_retired_dirs(&scratch, bpf_dir);
    SCOPED_FD lock = retired.count ? shared_try_lock(bpf_dir) : -1;

    if (lock < 0)
        return;
    each (directory, retired)
        remove_if_idle(*directory);
}

static int move_instance(const char *from, const char *to, struct error *error)
{
    SCOPED_ARENA(scratch);

    if (rename(pin_path(&scratch, from, ""), pin_path(&scratch, to, "")) < 0)
        return fail_errno(error, "cannot move the shared backend in %s to %s", from, to);
    return 0;
}

/* Attribution is independent of the instances, so its pins are linked into the next instance's directory. */
static int link_attribution(const char *from, const char *to, struct error *error)
{
    SCOPED_ARENA(scratch);
    strings pins = attribution_pins(&scratch, from);

    each (pin, pins)
        if (link(pin_path(&scratch, from, *pin), pin_path(&scratch, to, *pin)) < 0)
            return fail_errno(error, "cannot pin %s in %s", *pin, to);
    return 0;
}

static int retire(const char *bpf_dir, const char *retired, struct error *error)
{
    if (mkdir(retired, 0700) < 0 && errno != EEXIST)
        return fail_errno(error, "cannot create %s", retired);
    return move_instance(bpf_dir, retired, error);
}

int shared_promote(const char *bpf_dir, const struct shared *old, struct error *error)
{
    SCOPED_ARENA(scratch);
    const char *staged = shared_staging_dir(&scratch, bpf_dir);
    const char *retired = old ? shared_retired_dir(&scratch, bpf_dir, old->info.instance) : NULL;

    if (retired && (link_attribution(bpf_dir, staged, error) < 0 || retire(bpf_dir, retired, error) < 0))
        return -1;
    if (move_instance(staged, bpf_dir, error) < 0)
        return -1;
    rmdir(staged);
    if (retired) {
        attribution_unload(retired);
        remove_if_idle(retired);
    }
    return 0;
}
