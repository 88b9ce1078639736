#include "engine/nri_state.h"

#include "base/file.h"

#include <unistd.h>

#define STATE_FILE "nri-plugin"

/* The bytes that are locked. During an upgrade two plugins hold each. */
enum claim { CLAIM_RUNNING, CLAIM_CONNECTED };

static const char *state_path(struct arena *arena, const struct config *config)
{
    return arena_printf(arena, "%s/" STATE_FILE, config->run_dir);
}

static int set_claim(int fd, enum claim claim, bool holds)
{
    return fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = holds ? F_RDLCK : F_UNLCK, .l_start = claim, .l_len = 1});
}

static bool is_claimed(const struct config *config, enum claim claim)
{
    SCOPED_ARENA(scratch);
    SCOPED_FD fd = open(state_path(&scratch, config), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    struct flock lock = {.l_type = F_WRLCK, .l_start = claim, .l_len = 1};

    return fd >= 0 && fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

int nri_state_open(const struct config *config, struct error *error)
{
    SCOPED_FD dir = dir_ensure(config->run_dir, 0700, error);

    if (dir < 0)
        return -1;

    SCOPED_FD fd = openat(dir, STATE_FILE, O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
    if (fd < 0 || set_claim(fd, CLAIM_RUNNING, true) < 0)
        return fail_errno(error, "%s/" STATE_FILE, config->run_dir);
    return fd_take(&fd);
}

/* In place, since a new file would not have the old one's locks. */
void nri_state_set(int fd, bool is_connected, const char *sentence)
{
    set_claim(fd, CLAIM_CONNECTED, is_connected);
    if (ftruncate(fd, 0) == 0 && lseek(fd, 0, SEEK_SET) == 0)
        write_all(fd, sentence, strlen(sentence));
}

void nri_state_remove(const struct config *config)
{
    SCOPED_ARENA(scratch);

    unlink(state_path(&scratch, config));
}

bool nri_plugin_is_running(const struct config *config)
{
    return is_claimed(config, CLAIM_RUNNING);
}

bool nri_plugin_is_connected(const struct config *config)
{
    return is_claimed(config, CLAIM_CONNECTED);
}

bool nri_check(struct checklist *list, const struct config *config)
{
    const char *sentence = sys_read(list->arena, NULL, "%s", state_path(list->arena, config));
    bool is_connected = nri_plugin_is_connected(config);

    if (is_connected)
        checklist_add(list, "NRI", VERDICT_OK, NULL, "%s", sentence ?: "");
    else if (nri_plugin_is_running(config))
        checklist_add(list, "NRI", VERDICT_PROBLEM, NRI_REMEDY, "the plugin counts no container: %s", sentence ?: "");
    else if (sentence)
        checklist_add(list, "NRI", VERDICT_WARNING, "see the log of oci-perf-node", "the plugin has stopped");
    return is_connected;
}
