#include "engine/docker_store.h"

#include "base/file.h"
#include "base/json.h"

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

void docker_look_up(struct arena *arena, const char *bundle, struct container *container)
{
    const char *directory = bundle ? find_directory(arena, bundle, container->id) : NULL;
    const struct json *record = NULL;

    if (!directory)
        return;
    json_load(arena, AT_FDCWD, arena_printf(arena, "%sconfig.v2.json", directory), &record, &(struct error){0});

    const char *name = json_get_string(record, "Name");
    container->name = name && *name == '/' ? name + 1 : name;
    container->image = json_get_string(json_get(record, "Config"), "Image");
    container->image_id = digest_from_reference(arena, json_get_string(record, "Image"));
}
