#include "store/store.h"

#include "base/clock.h"
#include "base/file.h"
#include "store/codec.h"

#include <ctype.h>
#include <unistd.h>

enum { TIME_LENGTH = sizeof "20260101T000000.000000Z" - 1, HASH_LENGTH = 8, RUN_LENGTH = 16 };

_Static_assert(STORE_NAME_LENGTH ==
                   TIME_LENGTH + STORE_TAG_LENGTH + 2 * HASH_LENGTH + RUN_LENGTH + sizeof "----.json" - 1,
               "a name is its parts");

int store_open(const char *path, mode_t report_mode, struct error *error)
{
    mode_t readers = report_mode & 0044;

    return dir_ensure(path, 0700 | readers | readers >> 2, error);
}

const char *store_time(struct arena *arena, uint64_t time)
{
    return join(arena, split(arena, time_format(arena, time), "-:"), "");
}

const char *store_tag(struct arena *arena, const char *id)
{
    char *tag = arena_strndup(arena, id, STORE_TAG_LENGTH);

    for (char *c = tag; *c; c++)
        *c = (char)(isalnum((unsigned char)*c) ? tolower((unsigned char)*c) : '_');
    return tag;
}

const char *store_hash(struct arena *arena, const char *text)
{
    uint64_t hash = hash_string(text);

    return arena_printf(arena, "%08x", (uint32_t)(hash ^ hash >> 32));
}

const char *store_name(struct arena *arena, const struct report *report)
{
    const char *run = report->run_id, *tag = store_tag(arena, report->container.id);

    if (strlen(run) != RUN_LENGTH || strspn(run, "0123456789abcdef") != RUN_LENGTH)
        run = arena_printf(arena, "%016llx", (unsigned long long)hash_string(run));
    return arena_printf(arena, "%s-%s%.*s-%s-%s-%s.json", store_time(arena, report->started), tag,
                        (int)(STORE_TAG_LENGTH - strlen(tag)), "____________", store_hash(arena, report->container.id),
                        store_hash(arena, report->container.name), run);
}

bool store_parse_name(const char *name, struct store_key *key)
{
    if (strlen(name) != STORE_NAME_LENGTH)
        return false;
    key->time = name;
    key->tag = key->time + TIME_LENGTH + 1;
    key->id_hash = key->tag + STORE_TAG_LENGTH + 1;
    key->name_hash = key->id_hash + HASH_LENGTH + 1;
    key->run_id = key->name_hash + HASH_LENGTH + 1;
    return isdigit((unsigned char)*name) && key->tag[-2] == 'Z' && key->id_hash[-1] == '-' &&
           key->name_hash[-1] == '-' && key->run_id[-1] == '-' && same(key->run_id + RUN_LENGTH, ".json");
}

int store_save(int dir, const struct report *report, mode_t mode, struct error *error)
{
    SCOPED_ARENA(scratch);
    struct text json = {.arena = &scratch};

    report_put(&(struct json_writer){.out = &json, .line_depth = 2}, report);
    return file_replace(dir, store_name(&scratch, report), &json, (struct file_options){mode, true}, error);
}

int store_deliver(const char *path, const struct report *report, mode_t mode, struct error *error)
{
    SCOPED_FD dir = store_open(path, mode, error);

    if (dir < 0)
        return -1;
    return store_save(dir, report, mode, error) < 0 ? fail_within(error, "%s", path) : 0;
}

bool store_has(int dir, const struct report *report)
{
    SCOPED_ARENA(scratch);

    return faccessat(dir, store_name(&scratch, report), F_OK, 0) == 0;
}

struct latest_file {
    const char *id_hash;
    char name[STORE_NAME_LENGTH + 1];
};

static void keep_if_later(void *context, const char *name, bool is_directory)
{
    struct latest_file *latest = context;
    struct store_key key;

    if (!is_directory && store_parse_name(name, &key) && starts_with(key.id_hash, latest->id_hash) &&
        strcmp(name, latest->name) > 0)
        memcpy(latest->name, name, sizeof latest->name);
}

int store_rename_latest(const char *path, const char *container_id, const char *name, mode_t mode, struct error *error)
{
    SCOPED_ARENA(scratch);
    SCOPED_FD dir = dir_open(AT_FDCWD, path);
    struct latest_file latest = {store_hash(&scratch, container_id), ""};
    struct report report;

    dir_each(dir, ".", keep_if_later, &latest);
    if (!*latest.name)
        return 0;
    if (report_load(&scratch, dir, latest.name, &report, error) < 0)
        return -1;
    if (!same(report.container.id, container_id) || same(report.container.name, name))
        return 0;
    report.container.name = name;
    if (store_save(dir, &report, mode, error) < 0)
        return -1;
    if (!same(latest.name, store_name(&scratch, &report)))
        unlinkat(dir, latest.name, 0);
    return 0;
}
