#include "run/record.h"

#include "base/file.h"
#include "base/log.h"
#include "run/directory.h"
#include "store/codec.h"

#include <errno.h>

static const struct json_field state_fields[] = {
    FIELD(run, "pid", process.pid, ALWAYS),
    FIELD(run, "start_ticks", process.start_ticks, ALWAYS),
    FIELD(run, "keeper", keeper, ALWAYS),
    FIELD(run, "boot_id", boot_id, ALWAYS),
    FIELD(run, "pid_namespace", pid_namespace, ALWAYS),
    FIELD(run, "started_ns", started_ns, ALWAYS),
    FIELD(run, "cgroup_directory", cgroup.directory, ALWAYS),
    FIELD(run, "cgroup_version", cgroup.version, ALWAYS),
    FIELD(run, "cgroup_id", cgroup.id, ALWAYS),
    FIELD(run, "report_dir", report_dir, ALWAYS),
    FIELD(run, "report_mode", report_mode, ALWAYS),
    FIELD(run, "late", late, ALWAYS),
    {0},
};

static struct text encode(struct arena *arena, const struct run *run)
{
    struct text json = {.arena = arena};
    struct json_writer writer = {.out = &json};
    struct report report = run->report;

    /* A live run's history is elsewhere, and far larger than the rest. */
    if (report.outcome == OUTCOME_RUNNING)
        report.history = (struct history){0};
    text_reserve(&json, 6000);
    put_object(&writer, NULL);
    put_object(&writer, "state");
    put_u64(&writer, "version", RUN_STATE_VERSION);
    put_fields(&writer, state_fields, run);
    meter_save(&run->meter, &writer);
    end_object(&writer);
    report_put_members(&writer, &report);
    end_object(&writer);
    return json;
}

/* Needs no rename: while the hook holds the directory, nobody takes a half-written file for a damaged one. */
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

static bool restore_state(struct run *run, const struct json *state, struct source_cache *cache)
{
    const struct source_type *backend = backend_find(run->report.backend);

    run->cgroup = (struct cgroup){.path = run->report.cgroup};
    get_fields(run->arena, state, state_fields, run);
    run->report_mode &= 0644;
    /* A keeper cannot change its directory's name, and so cannot make its run pass for a run without a keeper. */
    if (!backend || !run->report_dir || backend->needs_keeper != run_has_keeper(run->name))
        return false;
    run->meter = meter_new(run->arena, cache, backend);
    run->meter.run->dir = &run->dir;
    return meter_restore(&run->meter, &run->cgroup, state) &&
           run->meter.counts->inputs.count == run->report.events.count;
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
    if (is_of_later_version(root)) {
        error_set(error, "written by a later oci-perf");
        return LOAD_FAILED;
    }
    if (report_from_json(run->arena, root, &run->report, error) < 0)
        return LOAD_DAMAGED;
    report_add_resources(run->arena, &run->report, NO_READING_SAVED);
    if (restore_state(run, json_get(root, "state"), cache))
        return LOAD_OK;
    error_set(error, "its state is damaged");
    return LOAD_DAMAGED;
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
