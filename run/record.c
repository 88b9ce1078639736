#include "run/record.h"

#include "base/file.h"
#include "base/log.h"
#include "run/directory.h"
#include "source/backends.h"
#include "store/codec.h"

#include <errno.h>

static struct text encode(struct arena *arena, const struct run *run)
{
    struct text json = {.arena = arena};
    struct json_writer writer = {.out = &json};

    text_reserve(&json, 6000);
    put_object(&writer, NULL);
    put_object(&writer, "state");
    put_u64(&writer, "version", RUN_STATE_VERSION);
    put_u64(&writer, "pid", (uint64_t)run->process.pid);
    put_u64(&writer, "start_ticks", run->process.start_ticks);
    put_u64(&writer, "keeper", (uint64_t)run->keeper);
    put_string(&writer, "boot_id", run->boot_id);
    put_u64(&writer, "pid_namespace", run->pid_namespace);
    put_u64(&writer, "started_ns", run->started_ns);
    put_string(&writer, "cgroup_directory", run->cgroup.directory);
    put_u64(&writer, "cgroup_version", (uint64_t)run->cgroup.version);
    put_u64(&writer, "cgroup_id", run->cgroup.id);
    put_string(&writer, "report_dir", run->report_dir);
    put_u64(&writer, "report_mode", run->report_mode);
    put_string(&writer, "late", run->late);
    feeds_save(run->meter.feeds, &writer);
    each (source, run->meter.sources)
        if (source->type->save && !run->keeper)
            source->type->save(source, &writer);
    end_object(&writer);
    report_put_members(&writer, &run->report);
    end_object(&writer);
    return json;
}

/* Written in place: nobody takes it for damaged while the hook holds the directory. */
int run_save_start(const struct run *run, struct error *error)
{
    SCOPED_ARENA(scratch);
    struct run bare = *run;

    bare.report.resources.count = 0; /* none has a value yet, and the container waits for this */

    struct text json = encode(&scratch, &bare);
    SCOPED_FD fd = openat(run->dir, RUN_START_FILE, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

    if (fd < 0 || write_all(fd, json.bytes, json.length) < 0)
        return fail_errno(error, "cannot write %s/" RUN_START_FILE, run->path);
    return 0;
}

int run_save_checkpoint(const struct run *run, struct error *error)
{
    SCOPED_ARENA(scratch);
    struct text json = encode(&scratch, run);

    if (file_replace(run->dir, RUN_CHECKPOINT_FILE, &json, (struct file_options){0600, false}, error) < 0)
        return fail_within(error, "%s", run->path);
    return 0;
}

static void decode_state(struct run *run, const struct json *state)
{
    run->process =
        (struct process){.pid = (pid_t)json_get_u64(state, "pid"), .start_ticks = json_get_u64(state, "start_ticks")};
    run->keeper = (pid_t)json_get_u64(state, "keeper");
    run->boot_id = json_get_string(state, "boot_id");
    run->pid_namespace = json_get_u64(state, "pid_namespace");
    run->started_ns = json_get_u64(state, "started_ns");
    run->cgroup = (struct cgroup){.path = run->report.cgroup,
                                  .directory = json_get_string(state, "cgroup_directory"),
                                  .version = (int)json_get_u64(state, "cgroup_version"),
                                  .id = json_get_u64(state, "cgroup_id")};
    run->report_dir = json_get_string(state, "report_dir");
    run->report_mode = json_get_u64(state, "report_mode") & 0644;
    run->late = json_get_string(state, "late");
}

static int restore_meter(struct run *run, const struct json *state, struct source_cache *cache, struct error *error)
{
    const struct source_type *type = backend_find(run->report.backend);
    const struct source_target target = {.cgroup = run->cgroup};
    struct meter *meter = &run->meter;

    *meter = (struct meter){.arena = run->arena, .feeds = feeds_restore(run->arena, state)};
    if (!type || !run->report_dir || meter->feeds.count != run->report.events.count)
        return fail(error, "its state is damaged");
    /* A keeper cannot change its directory's name, and so cannot make its run pass for one that has none. */
    if (type->needs_keeper != run_has_keeper(run->name))
        return fail(error, "its state is damaged");

    struct source *source = PUSH(run->arena, &meter->sources);
    *source = source_new(type, run->arena, cache);
    if (!type->restore)
        return 0;
    if (type->restore(source, &target, state, meter_tally_count(meter), error) < 0)
        return -1;
    return companions_restore(&meter->sources, &target, state, error);
}

static bool is_of_later_version(const struct json *root)
{
    const char *backend = json_get_string(json_get(root, "run"), "backend");

    if (json_get_u64(json_get(root, "state"), "version") > RUN_STATE_VERSION)
        return true;
    return json_get_u64(root, "schema") > REPORT_SCHEMA || (backend && !backend_find(backend));
}

static enum load_result decode(struct run *run, const struct json *root, struct source_cache *cache,
                               struct error *error)
{
    const struct json *state = json_get(root, "state");

    if (is_of_later_version(root)) {
        error_set(error, "written by a later oci-perf");
        return LOAD_FAILED;
    }
    if (report_from_json(run->arena, root, &run->report, error) < 0)
        return LOAD_DAMAGED;
    report_add_resources(run->arena, &run->report, NO_READING_SAVED);
    decode_state(run, state);
    return restore_meter(run, state, cache, error) < 0 ? LOAD_DAMAGED : LOAD_OK;
}

static enum load_result load_file(struct run *run, const char *name, struct source_cache *cache, struct error *error)
{
    SCOPED_ARENA(scratch);
    struct text contents = {.arena = &scratch};
    const struct json *root;

    if (file_read_no_follow(run->dir, name, &contents, error) < 0) {
        int cause = error->code;

        error_set(error, "%s/%s", run->path, error->message);
        if (cause == ENOENT)
            return LOAD_ABSENT;
        return !cause || cause == ELOOP ? LOAD_DAMAGED : LOAD_FAILED;
    }
    if (json_parse(run->arena, contents.bytes, contents.length, &root, error) < 0) {
        error_set(error, "%s/%s:%s", run->path, name, error->message);
        return LOAD_DAMAGED;
    }

    enum load_result result = decode(run, root, cache, error);
    if (result != LOAD_OK)
        error_add_context(error, "%s/%s", run->path, name);
    return result;
}

enum load_result run_load(struct run *run, struct source_cache *cache, struct error *error)
{
    enum load_result result = load_file(run, RUN_CHECKPOINT_FILE, cache, error);

    if (result == LOAD_OK || result == LOAD_FAILED)
        return result;
    if (result == LOAD_DAMAGED)
        log_warning("skipping a damaged checkpoint: %s", error->message);
    return load_file(run, RUN_START_FILE, cache, error);
}
