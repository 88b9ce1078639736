#include "engine/podman_store.h"

#include "base/file.h"
#include "base/json.h"

#include <sys/stat.h>
#include <unistd.h>

/* The file grows with the number of containers, and the newest is last. */
enum { FIRST_TAIL = 4096, LONGEST_TAIL = 64 << 20 };

/* Parses only the entry whose id begins so. */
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

        if (entry) {
            return json_parse_first(arena, entry, (size_t)(bytes + got - entry), &root, &ignored) == 0 ? root : NULL;
        }
        /* The id is there but laid out otherwise than podman does today: take the slow way. */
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

void podman_look_up(struct arena *arena, const char *bundle, struct container *container)
{
    static const char *const files[] = {"volatile-containers.json", "containers.json"};
    const char *store = store_of(arena, bundle);

    for (size_t i = 0; store && i < LENGTH(files); i++) {
        const struct json *entry = find_entry(arena, arena_printf(arena, "%s/%s", store, files[i]), container->id);
        const char *nested = json_get_string(entry, "metadata");
        const struct json *metadata = NULL;
        struct error ignored;

        if (!same(json_get_string(entry, "id"), container->id))
            continue;
        if (nested)
            json_parse(arena, nested, strlen(nested), &metadata, &ignored);
        container->name = json_string(json_first(json_get(entry, "names"))) ?: json_get_string(metadata, "name");
        container->image = json_get_string(metadata, "image-name");
        container->image_id = digest_from_reference(arena, json_get_string(entry, "image"));
        return;
    }
}

/* Opening either would wait for podman's lock. Both hold a pod's configuration and state as plain JSON. */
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
