/*
 * Docker, which tells a hook only a container's id: identifying its containers, set-up, and `doctor`'s checks. A
 * container asks for the hook as a CDI device, and the CDI spec has one device for each profile.
 */
#include "base/file.h"
#include "base/log.h"
#include "engine/daemon.h"
#include "engine/engine.h"
#include "engine/setup.h"
#include "engine/trial.h"

#include <unistd.h>

#define CDI_DIRECTORY "/etc/cdi"
#define CDI_SPEC CDI_DIRECTORY "/oci-perf.json"
#define CDI_KIND "oci-perf/profile"
#define CDI_PUNCTUATION "_-."
#define DEFAULT_DEVICE CDI_KIND "=default"
#define SETUP_REMEDY "run \"oci-perf setup docker\""
#define CDI_FEATURE "{\"features\": {\"cdi\": true}}"

enum { ID_LENGTH = 64 };

/* Docker sets no annotation, but its bundles lie in containerd's namespace "moby" or "moby-UID.GID". */
static bool is_creator(const struct oci_state *state)
{
    return strlen(state->id) == ID_LENGTH && strstr(state->bundle ?: "", "/moby");
}

/* Wherever the daemon keeps its data, /etc/hostname and its like are mounted from ROOT/containers/ID. */
static const char *find_directory(struct arena *arena, const char *bundle, const char *id)
{
    const char *ending = arena_printf(arena, "/containers/%s/", id);
    const struct json *spec = NULL;

    json_load(arena, AT_FDCWD, arena_printf(arena, "%s/config.json", bundle), &spec, &(struct error){0});
    json_each (mount, json_get(spec, "mounts")) {
        const char *source = json_get_string(mount, "source") ?: "";
        const char *found = strstr(source, ending);

        if (found)
            return arena_strndup(arena, source, (size_t)(found - source) + strlen(ending));
    }
    return NULL;
}

/* Reads the daemon's files. Asking the daemon would deadlock, since the daemon is waiting for this hook. */
static void add_details(struct arena *arena, const struct oci_state *state, struct identity *identity)
{
    struct container *container = &identity->container;
    const char *directory = container->name ? NULL : find_directory(arena, state->bundle, container->id);
    const struct json *record = NULL;

    if (!directory)
        return;
    json_load(arena, AT_FDCWD, arena_printf(arena, "%sconfig.v2.json", directory), &record, &(struct error){0});

    const char *name = json_get_string(record, "Name");
    container->name = name && *name == '/' ? name + 1 : name;
    container->image = json_get_string(json_get(record, "Config"), "Image");
    container->image_id = digest_from_reference(arena, json_get_string(record, "Image"));
}

const struct engine_identity docker_identity = {&containerd_keys, .is_creator = is_creator, .add_details = add_details};

static bool is_device_name(struct arena *arena, const char *profile)
{
    const char *name = lowercase(arena, profile);

    if (!*name || name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789" CDI_PUNCTUATION)])
        return false;
    return !strchr(CDI_PUNCTUATION, name[0]) && !strchr(CDI_PUNCTUATION, name[strlen(name) - 1]);
}

/* The profiles whose names CDI allows. One invalid name would make Docker reject the whole spec. */
static strings cdi_devices_for(struct arena *arena, const struct config *config)
{
    profile_list profiles = config_profiles(arena, config);
    strings names = {0};

    each (profile, profiles)
        if (is_device_name(arena, profile->name))
            *PUSH(arena, &names) = profile->name;
    return names;
}

static strings cdi_devices_in(struct arena *arena, const struct json *spec)
{
    strings names = {0};

    json_each (device, json_get(spec, "devices"))
        if (is_device_name(arena, json_get_string(device, "name") ?: ""))
            *PUSH(arena, &names) = json_get_string(device, "name");
    return names;
}

/* With a NULL `call` the device gets a hook that does nothing, because CDI refuses a device without edits. */
static void put_device(struct json_writer *writer, const struct hook_call *call, const char *profile)
{
    put_object(writer, NULL);
    put_string(writer, "name", profile);
    put_object(writer, "containerEdits");
    put_array(writer, "hooks");
    for (size_t i = call ? 0 : 1; i < LENGTH(hook_stages); i++) {
        put_object(writer, NULL);
        put_string(writer, "hookName", hook_stages[i]);
        if (call)
            hook_call_put(writer, call, profile);
        else
            idle_hook_put(writer);
        end_object(writer);
    }
    end_array(writer);
    end_object(writer);
    end_object(writer);
}

static struct text cdi_spec_file(struct arena *arena, strings devices, const struct hook_call *call)
{
    struct text file = {.arena = arena};
    struct json_writer writer = {.out = &file, .line_depth = 5};

    put_object(&writer, NULL);
    put_string(&writer, "cdiVersion", "0.5.0");
    put_string(&writer, "kind", CDI_KIND);
    put_array(&writer, "devices");
    each (device, devices)
        put_device(&writer, call, *device);
    end_array(&writer);
    end_object(&writer);
    return file;
}

static bool cdi_device_call(struct arena *arena, const struct json *spec, const char *name, struct hook_call *call)
{
    json_each (device, json_get(spec, "devices"))
        if (same(json_get_string(device, "name"), name))
            return hook_call_read(arena, json_first(json_get(json_get(device, "containerEdits"), "hooks")), call);
    return false;
}

/* An image that is being built has no containers yet. */
static bool may_have_containers(const struct setup *setup)
{
    return !*setup->root || access(arena_printf(setup->arena, "%s/var/lib/docker", setup->root), F_OK) == 0;
}

/* Docker looks a device up at each start, and any unit or Compose file may name one. So the devices stay. */
static int undo(struct setup *setup, const struct json *spec, struct error *error)
{
    strings devices = cdi_devices_in(setup->arena, spec);

    if (!devices.count || !may_have_containers(setup))
        return setup_file(setup, CDI_SPEC, (struct text){0}, error);
    if (setup_remove_hook_from(setup, CDI_SPEC, cdi_spec_file(setup->arena, devices, NULL), error) < 0)
        return -1;
    setup_advise(setup, CDI_SPEC " stays, so that containers with --device " CDI_KIND "=... still start. Delete it "
                                 "when none is left.");
    return 0;
}

static int set_up(struct setup *setup, struct error *error)
{
    const struct json *before = setup_read_json(setup, CDI_SPEC);
    strings devices = cdi_devices_for(setup->arena, setup->config), earlier = cdi_devices_in(setup->arena, before);
    struct hook_call call = setup->call;

    if (setup_leave_stub_for(setup, before, error) < 0)
        return -1;
    if (setup->action == SETUP_UNDO)
        return undo(setup, before, error);
    /* An existing container may still use the device of a deleted profile. */
    each (device, earlier)
        if (!strings_contain(devices, *device))
            *PUSH(setup->arena, &devices) = *device;
    call.is_guarded = true;
    if (setup_file(setup, CDI_SPEC, cdi_spec_file(setup->arena, devices, &call), error) < 0)
        return -1;
    if (setup->always)
        log_warning("--always does not apply to Docker, which calls a hook only for a container that asks for it");
    setup_advise(setup, "A container opts in with: docker run --device " DEFAULT_DEVICE "\n"
                        "(Docker 25 to 28.1 also need " CDI_FEATURE " in daemon.json.)");
    return 0;
}

/* The command that reaches `daemon` itself, wherever DOCKER_HOST or a context points. */
static strings client_of(struct arena *arena, const struct daemon *daemon)
{
    strings hosts = daemon_flag(arena, daemon, "host", "H");
    const char *socket = "unix:///var/run/docker.sock";
    const struct json *settings = NULL;

    json_load(arena, AT_FDCWD, daemon_last_flag(arena, daemon, "config-file", NULL, "/etc/docker/daemon.json"),
              &settings, &(struct error){0});
    if (!hosts.count)
        hosts = json_strings(arena, json_get(settings, "hosts"));
    each (host, hosts)
        if (starts_with(*host, "unix:///"))
            socket = *host;
    return command_with(arena, (strings){0}, "docker", "--host", socket, NULL);
}

/* Whether CDI is on depends on the version, the daemon's file and its flags, as they were when it started. */
static enum reach check_daemon(struct checklist *list, struct integration *integration)
{
    struct arena *arena = list->arena;
    struct daemon daemon = daemon_find(arena, "dockerd");
    const struct json *info = NULL;
    struct error error = {.message = "it is not running"};
    strings client = client_of(arena, &daemon);
    const char *answer =
        daemon.pid ? engine_ask(arena, command_with(arena, client, "info", "--format={{json .}}", NULL), &error) : NULL;

    if (!answer || json_parse(arena, answer, strlen(answer), &info, &error) < 0) {
        checklist_add(list, "docker", VERDICT_WARNING, "start Docker, and run this again",
                      "cannot ask its daemon whether it reads " CDI_SPEC ": %s", error.message);
        return REACH_SOME;
    }

    strings dirs = json_strings(arena, json_get(info, "CDISpecDirs"));
    const char *version = json_get_string(info, "ServerVersion") ?: "";
    if (strings_contain(dirs, CDI_DIRECTORY) || strings_contain(dirs, CDI_DIRECTORY "/")) {
        integration->client = client;
        return REACH_ALL;
    }
    if (dirs.count)
        checklist_add(list, "docker", VERDICT_PROBLEM,
                      "add " CDI_DIRECTORY " to \"cdi-spec-dirs\" in daemon.json, and restart Docker",
                      "it looks for CDI specs only in %s, and so refuses --device " DEFAULT_DEVICE,
                      join(arena, dirs, " and "));
    else
        checklist_add(list, "docker", VERDICT_PROBLEM,
                      strtol(version, NULL, 10) < 25
                          ? "upgrade to Docker 25 or later; \"oci-perf run\" and \"adopt\" work without"
                          : "put " CDI_FEATURE " into /etc/docker/daemon.json, and restart Docker",
                      "Docker %s runs with CDI off, and so refuses --device " DEFAULT_DEVICE, version);
    return REACH_NONE;
}

static enum reach check(struct checklist *list, const struct config *config, struct integration *integration)
{
    struct arena *arena = list->arena;
    strings wanted = cdi_devices_for(arena, config);
    const struct json *spec;

    if (json_load(arena, AT_FDCWD, CDI_SPEC, &spec, &(struct error){0}) < 0 ||
        !cdi_device_call(arena, spec, "default", &integration->call)) {
        checklist_add(list, "docker", VERDICT_WARNING, SETUP_REMEDY, "no CDI spec calls the hook");
        return REACH_NONE;
    }
    integration->summary = "counts containers that have --device " DEFAULT_DEVICE;

    enum reach reach = check_daemon(list, integration);
    each (profile, wanted) {
        if (reach == REACH_ALL && !strings_contain(cdi_devices_in(arena, spec), *profile)) {
            checklist_add(list, "docker", VERDICT_WARNING, SETUP_REMEDY,
                          CDI_SPEC " is older than the profile \"%s\", so Docker refuses that profile as a device",
                          *profile);
            reach = REACH_SOME;
        }
    }
    return reach;
}

/* Docker runs only images, so the trial's root directory is imported as an image without a name. */
static int run_trial(struct trial *trial, const struct integration *integration, struct error *error)
{
    struct arena *arena = trial->arena;
    const char *archive = arena_printf(arena, "%s/rootfs.tar", trial->directory);

    if (!engine_ask(arena, command_with(arena, (strings){0}, "tar", "-C", trial->rootfs, "-cf", archive, ".", NULL),
                    error))
        return -1;

    const char *image = engine_ask(arena, command_with(arena, integration->client, "import", archive, NULL), error);
    if (!image)
        return -1;

    int result = trial_run(trial, integration->client,
                           command_with(arena, (strings){0}, "--device=" DEFAULT_DEVICE, image, NULL), error);
    engine_ask(arena, command_with(arena, integration->client, "image", "rm", image, NULL), &(struct error){0});
    return result;
}

const struct engine docker_engine = {"docker", "dockerd", .set_up = set_up, .check = check, .run_trial = run_trial};
