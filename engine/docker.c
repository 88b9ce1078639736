/* Docker, which calls the hooks of a CDI device. It tells a hook nothing of a container but its id. */
#include "base/log.h"
#include "engine/docker_store.h"
#include "engine/engine.h"
#include "engine/setup.h"

#define CDI_SPEC "/etc/cdi/oci-perf.json"
#define CDI_KIND "oci-perf/profile"
#define CDI_PUNCTUATION "_-."

enum { ID_LENGTH = 64 };

/* It leaves no annotation, but its bundles lie in containerd's namespace "moby", or "moby-UID.GID". */
static bool has_made(const struct oci_state *state)
{
    return strlen(state->id) == ID_LENGTH && strstr(state->bundle ?: "", "/moby");
}

static void complete(struct arena *arena, const struct oci_state *state, struct identity *identity)
{
    if (!identity->container.name)
        docker_look_up(arena, state->bundle, &identity->container);
}

const struct engine_identity docker_identity = {&containerd_keys, .has_made = has_made, .complete = complete};

static bool is_device_name(struct arena *arena, const char *profile)
{
    const char *name = lowercase(arena, profile);

    if (!*name || name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789" CDI_PUNCTUATION)])
        return false;
    return !strchr(CDI_PUNCTUATION, name[0]) && !strchr(CDI_PUNCTUATION, name[strlen(name) - 1]);
}

static void put_device(struct json_writer *writer, const struct hook_call *call, const char *profile)
{
    put_object(writer, NULL);
    put_string(writer, "name", profile);
    put_object(writer, "containerEdits");
    put_array(writer, "hooks");
    for (size_t i = 0; i < LENGTH(hook_stages); i++) {
        put_object(writer, NULL);
        put_string(writer, "hookName", hook_stages[i]);
        hook_call_put(writer, call, profile);
        end_object(writer);
    }
    end_array(writer);
    end_object(writer);
    end_object(writer);
}

/* A device for each profile. One name that CDI does not allow would void the whole file. */
static struct text cdi_file(struct arena *arena, const struct hook_call *call, profile_list profiles)
{
    struct text file = {.arena = arena};
    struct json_writer writer = {.out = &file, .line_depth = 5};

    put_object(&writer, NULL);
    put_string(&writer, "cdiVersion", "0.5.0");
    put_string(&writer, "kind", CDI_KIND);
    put_array(&writer, "devices");
    each (profile, profiles)
        if (is_device_name(arena, profile->name))
            put_device(&writer, call, profile->name);
    end_array(&writer);
    end_object(&writer);
    return file;
}

static int set_up(struct setup *setup, struct error *error)
{
    profile_list profiles = config_profiles(setup->arena, setup->config);

    if (setup_file(setup, CDI_SPEC, cdi_file(setup->arena, &setup->call, profiles), error) < 0)
        return -1;
    if (setup->always)
        log_warning("--always does not apply to Docker, which calls a hook only for a container that asks for it");
    if (setup->action != SETUP_UNDO)
        setup_advise(setup, "A container opts in with: docker run --device " CDI_KIND "=default\n"
                            "(Docker 25 to 28.1 also need {\"features\": {\"cdi\": true}} in daemon.json.)");
    return 0;
}

static bool check(struct checklist *list, const struct config *config)
{
    bool found = file_mentions_hook(CDI_SPEC);

    (void)config;
    if (found)
        checklist_add(list, "docker", VERDICT_OK, NULL, "counts containers that have --device " CDI_KIND "=default");
    else
        checklist_add(list, "docker", VERDICT_WARNING, "run \"oci-perf setup docker\"", "no CDI spec calls the hook");
    return found;
}

const struct engine docker_engine = {"docker", "dockerd", .set_up = set_up, .check = check};
