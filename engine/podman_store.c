#include "engine/podman_store.h"

#include "base/file.h"
#include "base/json.h"
#include "config/config.h"

#include <sys/stat.h>
#include <unistd.h>

/* The file grows with the number of containers, and the newest is last. */
enum { FIRST_TAIL = 4096, LONGEST_TAIL = 64 << 20 };

/* Parses only the entry whose id begins with `id`, searching from the end of the file. */
static const struct json *find_entry(struct arena *arena, const char *path, const char *id)
{
    const char *opening = arena_printf(arena, "{\"id\":\"%s", id);
    SCOPED_FD fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    const struct json *root;
    struct error ignored;
    struct stat status;

    if (fd < 0 || fstat(fd, &status) < 0 || !S_ISREG(status.st_mode))
        return NULL;
    for (size_t size = (size_t)status.st_size, tail = 0; tail < size && tail < LONGEST_TAIL;) {
        tail = MIN(size, MAX(tail * 16, FIRST_TAIL));
        char *bytes = arena_alloc(arena, tail, 1);
        ssize_t got = pread(fd, bytes, tail, (off_t)(size - tail));
        const char *entry = got > 0 ? memmem(bytes, (size_t)got, opening, strlen(opening)) : NULL;

        if (entry)
            return json_parse_first(arena, entry, (size_t)(bytes + got - entry), &root, &ignored) == 0 ? root : NULL;
        /* The id is in the file, but in an unexpected layout: parse the whole file. */
        if (tail == size && got > 0 && memmem(bytes, (size_t)got, id, strlen(id))) {
            json_parse(arena, bytes, (size_t)got, &root, &ignored);
            json_each (candidate, root)
                if (same(json_get_string(candidate, "id"), id))
                    return candidate;
        }
    }
    return NULL;
}

/* The bundle is STORE/ID/userdata. */
static const char *store_of(struct arena *arena, const char *bundle)
{
    char *store = arena_strdup(arena, bundle);

    for (int level = 0; store && level < 2; level++) {
        char *slash = strrchr(store, '/');

        if (!slash)
            return NULL;
        *slash = '\0';
    }
    return store;
}

static const char *const container_lists[] = {"volatile-containers.json", "containers.json"};

struct stored_container {
    const struct json *entry, *metadata; /* both NULL if the store does not know the container */
};

static struct stored_container find_container(struct arena *arena, const char *bundle, const char *id)
{
    const char *store = store_of(arena, bundle);
    struct stored_container found = {0};

    for (size_t i = 0; store && !found.entry && i < LENGTH(container_lists); i++) {
        const struct json *entry = find_entry(arena, arena_printf(arena, "%s/%s", store, container_lists[i]), id);

        found.entry = same(json_get_string(entry, "id"), id) ? entry : NULL;
    }

    const char *nested = json_get_string(found.entry, "metadata");
    if (nested)
        json_parse(arena, nested, strlen(nested), &found.metadata, &(struct error){0});
    return found;
}

static const char *current_name(const struct json *entry)
{
    return json_string(json_first(json_get(entry, "names")));
}

void podman_look_up(struct arena *arena, const char *bundle, struct container *container)
{
    const struct stored_container found = find_container(arena, bundle, container->id);

    if (!found.entry)
        return;
    container->name = current_name(found.entry) ?: json_get_string(found.metadata, "name");
    container->image = json_get_string(found.metadata, "image-name");
    container->image_id = digest_from_reference(arena, json_get_string(found.entry, "image"));
}

/* The metadata keeps the name that the container was created with. */
const char *podman_new_name(struct arena *arena, const char *bundle, const char *id)
{
    const struct stored_container found = find_container(arena, bundle, id);
    const char *first_name = json_get_string(found.metadata, "name");

    return first_name && !same(first_name, current_name(found.entry)) ? current_name(found.entry) : NULL;
}

static const char *default_storage(struct arena *arena)
{
    if (!geteuid())
        return "/var/lib/containers/storage";
    return arena_printf(arena, "%s/containers/storage", xdg_directory(arena, "XDG_DATA_HOME", ".local/share"));
}

const char *podman_find_id(struct arena *arena, const char *name)
{
    static const char *const drivers[] = {"overlay", "vfs", "btrfs", "zfs"};
    SCOPED_ARENA(scratch);

    for (size_t i = 0; i < LENGTH(drivers) * LENGTH(container_lists); i++) {
        const char *path =
            arena_printf(&scratch, "%s/%s-containers/%s", default_storage(&scratch),
                         drivers[i / LENGTH(container_lists)], container_lists[i % LENGTH(container_lists)]);
        const struct json *list = NULL;

        json_load(&scratch, AT_FDCWD, path, &list, &(struct error){0});
        json_each (entry, list)
            if (same(current_name(entry), name))
                return arena_strdup(arena, json_get_string(entry, "id"));
    }
    return NULL;
}

/* Both hold a pod's state as plain JSON, and are searched as bytes: opening one would wait for podman's lock. */
static const char *const databases[] = {"libpod/bolt_state.db", "db.sql"};

const char *podman_look_up_pod(struct arena *arena, const char *bundle, const char *id_start)
{
    const char *store = store_of(arena, bundle), *name = NULL;

    for (size_t i = 0; store && !name && i < LENGTH(databases); i++)
        name =
            json_get_string(find_entry(arena, arena_printf(arena, "%s/../%s", store, databases[i]), id_start), "name");
    return name;
}

bool podman_is_infra(struct arena *arena, const char *bundle, const char *id)
{
    const char *store = store_of(arena, bundle), *member = arena_printf(arena, "\"InfraContainerID\":\"%s\"", id);

    for (size_t i = 0; store && i < LENGTH(databases); i++) {
        struct text bytes = {.arena = arena};

        file_read(AT_FDCWD, arena_printf(arena, "%s/../%s", store, databases[i]), &bytes, &(struct error){0});
        if (memmem(text_string(&bytes), bytes.length, member, strlen(member)))
            return true;
    }
    return false;
}
