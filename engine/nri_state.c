#include "engine/nri_state.h"

#include "base/file.h"

#include <unistd.h>

#define STATE_FILE "nri-plugin"

/* The offsets of the locked bytes. The locks are shared, because two plugins run during an upgrade. */
enum lock_byte { LOCK_RUNNING, LOCK_CONNECTED };

static const char *state_path(struct arena *arena, const struct config *config)
{
    return arena_printf(arena, "%s/" STATE_FILE, config->run_dir);
}

static bool is_locked(const struct config *config, enum lock_byte lock_byte)
{
    SCOPED_ARENA(scratch);
    SCOPED_FD fd = open(state_path(&scratch, config), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

    return fd_is_locked_by_other(fd, lock_byte);
}

int nri_state_open(const struct config *config, struct error *error)
{
    SCOPED_FD dir = dir_ensure(config->run_dir, 0700, error);

    if (dir < 0)
        return -1;

    SCOPED_FD fd = openat(dir, STATE_FILE, O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
    if (fd < 0 || fd_set_shared_lock(fd, LOCK_RUNNING, true) < 0)
        return fail_errno(error, "%s/" STATE_FILE, config->run_dir);
    return fd_take(&fd);
}

/* Writes in place, because a new file would not have the old file's locks. */
void nri_state_set(int fd, bool is_connected, const char *status_text)
{
    fd_set_shared_lock(fd, LOCK_CONNECTED, is_connected);
    if (ftruncate(fd, 0) == 0 && lseek(fd, 0, SEEK_SET) == 0)
        write_all(fd, status_text, strlen(status_text));
}

void nri_state_remove(const struct config *config)
{
    SCOPED_ARENA(scratch);

    unlink(state_path(&scratch, config));
}

bool nri_plugin_is_running(const struct config *config)
{
    return is_locked(config, LOCK_RUNNING);
}

bool nri_plugin_is_connected(const struct config *config)
{
    return is_locked(config, LOCK_CONNECTED);
}

bool nri_check(struct checklist *list, const struct config *config)
{
    const char *status_text = sys_read(list->arena, NULL, "%s", state_path(list->arena, config));
    bool is_connected = nri_plugin_is_connected(config);

    if (is_connected)
        checklist_add(list, "NRI", VERDICT_OK, NULL, "%s", status_text ?: "");
    else if (nri_plugin_is_running(config))
        checklist_add(list, "NRI", VERDICT_PROBLEM, NRI_REMEDY, "the plugin counts no container: %s",
                      status_text ?: "");
    else if (status_text)
        checklist_add(list, "NRI", VERDICT_WARNING, "see the log of oci-perf-node", "the plugin has stopped");
    return is_connected;
}
