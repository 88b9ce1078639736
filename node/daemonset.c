#include "node/daemonset.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "node/stop.h"

#define DELETION_TIMEOUT MINUTE
enum { HTTP_UNAUTHORIZED = 401, HTTP_FORBIDDEN = 403, HTTP_NOT_FOUND = 404, POLL_MILLISECONDS = 300 };

int daemonset_parse(struct arena *arena, const char *text, struct daemonset *daemonset, struct error *error)
{
    strings parts = split(arena, text, "/");

    if (parts.count != 2 || !is_api_name(parts.items[0]) || !is_api_name(parts.items[1]))
        return fail(error, "\"%s\" is not a DaemonSet's NAMESPACE/NAME", text);
    daemonset->path = arena_printf(arena, "/apis/apps/v1/namespaces/%s/daemonsets/%s", parts.items[0], parts.items[1]);
    return 0;
}

/* The offset of the locked byte of run_dir. */
enum { LOCK_AGENT };

int daemonset_lock(const char *run_dir, struct error *error)
{
    SCOPED_FD dir = dir_ensure(run_dir, 0700, error);

    if (dir >= 0 && fd_set_shared_lock(dir, LOCK_AGENT, true) < 0)
        return fail_errno(error, "cannot lock %s", run_dir);
    return fd_take(&dir);
}

bool daemonset_has_other_agent(int own_lock)
{
    return fd_is_locked_by_other(own_lock, LOCK_AGENT);
}

void daemonset_unlock(int own_lock)
{
    fd_set_shared_lock(own_lock, LOCK_AGENT, false);
}

static enum api_result call(struct arena *arena, const struct api *api, const struct daemonset *daemonset, bool deletes,
                            struct api_answer *answer, struct error *error)
{
    const struct api_request request = {deletes ? "DELETE" : "GET",
                                        daemonset->path,
                                        deletes ? "{\"propagationPolicy\": \"Foreground\"}" : NULL,
                                        deletes ? "delete the DaemonSet" : "read the DaemonSet",
                                        "this identity lacks the permission; apply the chart's RBAC",
                                        .if_missing = "there is none"};

    return api_call(arena, api, &request, answer, error);
}

void daemonset_note_generation(const struct api *api, struct daemonset *daemonset)
{
    SCOPED_ARENA(scratch);
    struct api_answer answer;

    if (call(&scratch, api, daemonset, false, &answer, &(struct error){0}) == API_DONE)
        daemonset->generation = json_get_u64(json_get(answer.body, "metadata"), "generation");
}

bool daemonset_has_left_node(const struct api *api, const struct daemonset *daemonset)
{
    SCOPED_ARENA(scratch);
    struct api_answer answer;

    /* Its ServiceAccount and roles may have been deleted along with it. */
    if (call(&scratch, api, daemonset, false, &answer, &(struct error){0}) != API_DONE)
        return answer.status == HTTP_NOT_FOUND || answer.status == HTTP_UNAUTHORIZED || answer.status == HTTP_FORBIDDEN;

    const struct json *metadata = json_get(answer.body, "metadata");
    /* An upgrade starts the new pod first. So a changed DaemonSet with no new pod here has left this node. */
    bool has_changed = daemonset->generation && json_get_u64(metadata, "generation") != daemonset->generation;
    return has_changed || json_get_string(metadata, "deletionTimestamp");
}

int daemonset_delete(const struct api *api, const struct daemonset *daemonset, struct error *error)
{
    bool is_accepted = false;

    for (uint64_t deadline = monotonic_ns() + DELETION_TIMEOUT; monotonic_ns() < deadline;) {
        SCOPED_ARENA(scratch);
        struct api_answer answer;
        enum api_result result = call(&scratch, api, daemonset, !is_accepted, &answer, error);

        if (answer.status == HTTP_NOT_FOUND)
            return 0;
        is_accepted |= result == API_DONE;
        if (result == API_PERMANENT)
            return -1;
        if (stop_wait(api->stop_fd, POLL_MILLISECONDS))
            return fail(error, "stopped before the DaemonSet's pods were gone");
    }
    if (is_accepted)
        log_warning("some pods of the DaemonSet are still there; their Nodes may keep oci-perf's annotations");
    return is_accepted ? 0 : -1;
}
