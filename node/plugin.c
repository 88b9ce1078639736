#include "node/plugin.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "cgroup/spec_path.h"
#include "engine/engine.h"
#include "engine/hook_call.h"
#include "engine/nri_state.h"
#include "node/lock.h"
#include "node/stop.h"
#include "nri/session.h"
#include "run/priority.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

#define FIRST_PAUSE (50 * MILLISECOND)
#define FIRST_ATTEMPT_TIMEOUT (5 * SECOND)
/* A missing socket costs nothing to look for. But while a plugin registers, no container starts. */
#define LONGEST_PAUSE_UNCONNECTED (SECOND / 2)
#define LONGEST_PAUSE_DROPPED (30 * SECOND)

static bool matches_any(strings globs, const char *name)
{
    each (glob, globs)
        if (fnmatch(*glob, name, 0) == 0)
            return true;
    return false;
}

/* The OCI state that containerd would give a hook, whichever runtime is in use. */
static struct oci_state state_of(struct arena *arena, const struct nri_container *container)
{
    const struct nri_pod *pod = container->pod;
    const struct annotation identity[] = {{containerd_keys.name, container->name},
                                          {containerd_keys.image, container->image},
                                          {NRI_ANNOTATION_IMAGE_ID, container->image_id},
                                          {NRI_ANNOTATION_IMAGE_DIGEST, container->image_digest},
                                          {containerd_keys.namespace, pod->namespace},
                                          {containerd_keys.pod, pod->name},
                                          {containerd_keys.uid, pod->uid},
                                          {containerd_keys.runtime, pod->runtime_handler},
                                          {ANNOTATION_WORKLOAD, pod->workload},
                                          {ANNOTATION_REVISION, pod->revision}};
    struct oci_state state = {container->id, "running", .pid = container->pid, .resources = container->resources};

    for (size_t i = 0; i < LENGTH(identity); i++)
        *PUSH(arena, &state.annotations) = identity[i];
    /* Last, so that a pod can name a workload that its labels do not tell. */
    each (annotation, pod->annotations)
        *PUSH(arena, &state.annotations) = *annotation;
    return state;
}

static bool is_wanted(const struct plugin_options *options, const struct nri_container *container,
                      const struct oci_state *state)
{
    SCOPED_ARENA(scratch);
    const char *profile = oci_profile(&scratch, state, container->name);

    if (options->namespaces.count && !matches_any(options->namespaces, container->pod->namespace))
        return false;
    if (matches_any(options->excluded_namespaces, container->pod->namespace))
        return false;
    if (profile)
        return !same(profile, "off");
    return !options->opt_in || oci_has_opted_in(state);
}

static void take_container(struct plugin *plugin, const struct nri_container *container, bool is_starting)
{
    SCOPED_ARENA(arena);
    struct oci_state state = state_of(&arena, container);

    if (!is_wanted(&plugin->options, container, &state))
        return;
    /* CRI-O passes no pid before 1.36. */
    state.pid = state.pid ?: cgroup_first_process(container->cgroups_path);

    const char *to_adopt = oci_state_encode(&arena, &state).bytes;
    state.status = "created";
    /* A running container whose process cannot be found gets a "skipped" report from the hook. */
    if (is_starting || !state.pid)
        container_queue_call_hook(&plugin->queue, oci_state_encode(&arena, &state).bytes);
    container_queue_add(&plugin->queue, container->id, state.pid, to_adopt, !is_starting);
}

static void on_listed(void *plugin, const struct nri_container *container)
{
    take_container(plugin, container, false);
}

static void on_starting(void *plugin, const struct nri_container *container)
{
    take_container(plugin, container, true);
}

static void on_stopped(void *context, const char *id)
{
    struct plugin *plugin = context;

    container_queue_remove(&plugin->queue, id);
}

static void on_synchronized(void *context, const char *runtime, const char *version)
{
    SCOPED_ARENA(scratch);
    struct plugin *plugin = context;
    const char *sentence = printable(&scratch, arena_printf(&scratch, "connected to %s %s", runtime, version));

    log_notice("NRI: %s", sentence);
    nri_state_set(plugin->state_file, true, sentence);
    plugin->may_have_missed_starts = true;

    LOCK(&plugin->lock);
    plugin->state = (struct plugin_state){.is_connected = true};
    snprintf(plugin->state.runtime, sizeof plugin->state.runtime, "%s %s", runtime, version);
}

static void on_failure(struct plugin *plugin, const char *problem)
{
    LOCK(&plugin->lock);
    struct plugin_state *state = &plugin->state;

    state->is_connected = false;
    if (strncmp(state->problem, problem, sizeof state->problem - 1) == 0)
        return;
    snprintf(state->problem, sizeof state->problem, "%.*s", LONGEST_PLUGIN_STATE - 1, problem);
    log_warning("NRI: %s. If this persists: " NRI_REMEDY, problem);
    nri_state_set(plugin->state_file, false, problem);
}

static int connect_to_runtime(const char *path, struct error *error)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    SCOPED_FD fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    if (fd >= 0 && connect(fd, (const struct sockaddr *)&address, sizeof address) == 0)
        return fd_take(&fd);
    if (errno == ENOENT || errno == ECONNREFUSED)
        return fail(error, "nothing listens on %s, so NRI is off or the runtime is down", path);
    return fail_errno(error, "cannot connect to %s", path);
}

static void *stay_connected(void *argument)
{
    struct plugin *plugin = argument;
    const struct nri_handler handler = {plugin, on_synchronized, on_listed, on_starting, on_stopped};

    if (!priority_raise_for_hooks())
        log_notice("the kernel refuses real-time priority here, so while the node's CPUs are full, the time added to "
                   "a container's start depends on this pod's CPU request");
    for (uint64_t pause = 0; !stop_wait(plugin->stop_fd, (int)(pause / MILLISECOND));) {
        struct error error;
        int socket = connect_to_runtime(plugin->options.socket, &error);
        uint64_t longest = socket < 0 ? LONGEST_PAUSE_UNCONNECTED : LONGEST_PAUSE_DROPPED, began = monotonic_ns();

        if (socket >= 0)
            nri_serve(socket, plugin->stop_fd, &handler, &error);
        fd_close(&socket);

        bool has_served = plugin_state(plugin).is_connected && monotonic_ns() - began > SECOND;
        pause = has_served ? FIRST_PAUSE : MIN(MAX(pause * 2, FIRST_PAUSE), longest);
        if (!stop_wait(plugin->stop_fd, 0))
            on_failure(plugin, error.message);
    }
    return NULL;
}

/*
 * CRI-O and several releases of containerd send no event for a container that starts while a plugin registers, and
 * leave it out of the list. A second list has it. That is cheap, so every runtime is asked, whatever its version.
 */
void plugin_upkeep(struct plugin *plugin)
{
    struct error error;

    if (!atomic_exchange(&plugin->may_have_missed_starts, false))
        return;

    SCOPED_FD socket = stop_wait(plugin->stop_fd, 1000) ? -1 : connect_to_runtime(plugin->options.socket, &error);
    if (socket >= 0)
        nri_serve(socket, plugin->stop_fd, &(struct nri_handler){plugin, .on_listed = on_listed}, &error);
}

struct plugin_state plugin_state(struct plugin *plugin)
{
    LOCK(&plugin->lock);
    return plugin->state;
}

static int make_prestart(const struct plugin *plugin, struct arena *arena, strings *command, struct error *error)
{
    if (own_command(arena, "oci-perf-hook", plugin->config, command, error) < 0)
        return -1;
    *PUSH(arena, command) = "--timeout=500ms"; /* all the node's starts wait for this one */
    *PUSH(arena, command) = arena_printf(arena, "--profile=%s", plugin->options.profile);
    *PUSH(arena, command) = arena_printf(arena, "--host=%s", plugin->node);
    *PUSH(arena, command) = "prestart";
    return 0;
}

int plugin_start(struct plugin *plugin, struct arena *arena, struct error *error)
{
    plugin->queue = (struct container_queue){plugin->config, .stop_fd = plugin->stop_fd};
    pthread_mutex_init(&plugin->lock, NULL);
    plugin->state_file = nri_state_open(plugin->config, error);
    if (plugin->state_file < 0)
        return -1;
    if (make_prestart(plugin, arena, &plugin->queue.prestart, error) < 0 ||
        container_queue_start(&plugin->queue, error) < 0)
        return -1;
    if (pthread_create(&plugin->thread, NULL, stay_connected, plugin) != 0)
        return fail(error, "cannot start a thread");
    for (uint64_t deadline = monotonic_ns() + FIRST_ATTEMPT_TIMEOUT; monotonic_ns() < deadline;) {
        const struct plugin_state state = plugin_state(plugin);

        if (state.is_connected || *state.problem || stop_wait(plugin->stop_fd, 10))
            break;
    }
    return 0;
}

void plugin_stop(struct plugin *plugin)
{
    pthread_join(plugin->thread, NULL);
    container_queue_stop(&plugin->queue);
    fd_close(&plugin->state_file);
}
