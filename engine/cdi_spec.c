#include "engine/cdi_spec.h"

#define CDI_PUNCTUATION "_-."

static bool is_device_name(struct arena *arena, const char *profile)
{
    const char *name = lowercase(arena, profile);

    if (!*name || name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789" CDI_PUNCTUATION)])
        return false;
    return !strchr(CDI_PUNCTUATION, name[0]) && !strchr(CDI_PUNCTUATION, name[strlen(name) - 1]);
}

strings cdi_devices_for(struct arena *arena, const struct config *config)
{
    profile_list profiles = config_profiles(arena, config);
    strings names = {0};

    each (profile, profiles)
        if (is_device_name(arena, profile->name))
            *PUSH(arena, &names) = profile->name;
    return names;
}

strings cdi_devices_in(struct arena *arena, const struct json *spec)
{
    strings names = {0};

    json_each (device, json_get(spec, "devices"))
        if (is_device_name(arena, json_get_string(device, "name") ?: ""))
            *PUSH(arena, &names) = json_get_string(device, "name");
    return names;
}

/* CDI refuses a device that changes nothing, so an idle one has a hook too. */
static void put_device(struct json_writer *writer, const struct hook_call *call, const char *profile)
{
    put_object(writer, NULL);
    put_string(writer, "name", profile);
    put_object(writer, "containerEdits");
    put_array(writer, "hooks");
    for (size_t i = 0; call && i < LENGTH(hook_stages); i++) {
        put_object(writer, NULL);
        put_string(writer, "hookName", hook_stages[i]);
        hook_call_put(writer, call, profile);
        end_object(writer);
    }
    if (!call) {
        put_object(writer, NULL);
        put_string(writer, "hookName", "poststop");
        idle_hook_put(writer);
        end_object(writer);
    }
    end_array(writer);
    end_object(writer);
    end_object(writer);
}

struct text cdi_spec_file(struct arena *arena, strings devices, const struct hook_call *call)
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

bool cdi_device_call(struct arena *arena, const struct json *spec, const char *name, struct hook_call *call)
{
    json_each (device, json_get(spec, "devices"))
        if (same(json_get_string(device, "name"), name))
            return hook_call_read(arena, json_first(json_get(json_get(device, "containerEdits"), "hooks")), call);
    return false;
}
