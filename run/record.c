/* The files in a run's directory. */
#include "base/file.h"
#include "base/log.h"
#include "run/run.h"

#include <errno.h>
#include <limits.h>

/* Only what cannot be had again from the maps: once a count is scaled, it depends on when it was read. */
static void put_tally(struct json_writer *writer, const struct tally *tally)
{
    if (tally->count.running_ns == tally->count.enabled_ns) {
        put_null(writer, NULL);
        return;
    }
    put_array(writer, NULL);
    put_u64(writer, NULL, tally->count.value);
    put_u64(writer, NULL, tally->unseen_ns);
    for (size_t cpu = 0; cpu < tally->cpus; cpu++) {
        put_u64(writer, NULL, tally->last[cpu].value);
        put_u64(writer, NULL, tally->last[cpu].enabled_ns);
        put_u64(writer, NULL, tally->last[cpu].running_ns);
    }
    end_array(writer);
}

static uint64_t take_number(const struct json **item)
{
    uint64_t number = 0;

    json_u64(*item, &number);
    *item = *item ? (*item)->next : NULL;
    return number;
}

static void get_tally(const struct json *array, struct tally *tally)
{
    const struct json *item = json_first(array);

    tally->count.value = take_number(&item);
    tally->unseen_ns = take_number(&item);
    for (struct reading *last = tally->last; item && last < tally->last + tally->cpus; last++) {
        tally->count.raw += last->value = take_number(&item);
        tally->count.enabled_ns += last->enabled_ns = take_number(&item);
        tally->count.running_ns += last->running_ns = take_number(&item);
    }
}

static void put_shared(struct json_writer *writer, const struct run *run)
{
    put_string(writer, "bpf_dir", run->bpf_dir);
    put_u64(writer, "instance", run->instance);
    put_u64(writer, "token", run->token);
    put_u64(writer, "cpus", run->cpus);
    put_array(writer, "tallies");
    each (tally, run->tallies)
        put_tally(writer, tally);
    end_array(writer);
}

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
    put_array(&writer, "sources");
    each (source, run->sources)
        put_index(&writer, NULL, *source);
    end_array(&writer);
    if (run->backend == BACKEND_SHARED)
        put_shared(&writer, run);
    end_object(&writer);
    report_put_members(&writer, &run->report);
    end_object(&writer);
    return json;
}

/* Written in place: nobody takes it for damaged while the hook holds the directory. */
int run_save_start(const struct run *run, struct error *error)
{
    SCOPED_ARENA(scratch);
    struct text json = encode(&scratch, run);
    SCOPED_FD fd = openat(run->dir, "start.json", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

    if (fd < 0 || write_all(fd, json.bytes, json.length) < 0)
        return fail_errno(error, "cannot write %s/start.json", run->path);
    return 0;
}

int run_save_checkpoint(const struct run *run, struct error *error)
{
    SCOPED_ARENA(scratch);
    struct text json = encode(&scratch, run);

    if (file_replace(run->dir, "checkpoint.json", &json, (struct file_options){0600, false}, error) < 0)
        return fail_within(error, "%s", run->path);
    return 0;
}

static int decode(struct run *run, const struct json *root, struct error *error)
{
    const struct json *state = json_get(root, "state"), *tally = json_first(json_get(state, "tallies"));
    uint64_t number;

    if (json_get_u64(state, "version") > RUN_STATE_VERSION)
        return fail_with(error, ENOTSUP, "written by a later oci-perf");
    if (report_from_json(run->arena, root, &run->report, error) < 0)
        return -1;
    run->process =
        (struct process){.pid = (pid_t)json_get_u64(state, "pid"), .start_ticks = json_get_u64(state, "start_ticks")};
    run->keeper = (pid_t)json_get_u64(state, "keeper");
    run->boot_id = json_get_string(state, "boot_id");
    run->pid_namespace = json_get_u64(state, "pid_namespace");
    run->started_ns = json_get_u64(state, "started_ns");
    run->cgroup = (struct cgroup){run->report.cgroup, json_get_string(state, "cgroup_directory"),
                                  (int)json_get_u64(state, "cgroup_version"), json_get_u64(state, "cgroup_id")};
    run->report_dir = json_get_string(state, "report_dir");
    run->report_mode = json_get_u64(state, "report_mode") & 0644;
    run->late = json_get_string(state, "late");
    run->bpf_dir = json_get_string(state, "bpf_dir");
    run->instance = json_get_u64(state, "instance");
    run->token = json_get_u64(state, "token");
    run->cpus = MIN(json_get_u64(state, "cpus"), LARGEST_CPU + 1);
    run->sources = (source_list){0};
    json_each (source, json_get(state, "sources"))
        *PUSH(run->arena, &run->sources) = json_u64(source, &number) ? (int)MIN(number, UCHAR_MAX) : SOURCE_DURATION;
    if (!run->report_dir || run->sources.count != run->report.events.count ||
        !backend_parse(run->report.backend, &run->backend) ||
        (run->backend == BACKEND_SHARED && (!run->bpf_dir || !run->cgroup.directory)))
        return fail(error, "its state is damaged");

    run->tallies = (tally_list){0};
    for (size_t left = run->backend == BACKEND_SHARED ? measure_tally_count(run->sources) : 0; left; left--) {
        get_tally(tally, tally_add(run->arena, &run->tallies, run->cpus));
        tally = tally ? tally->next : NULL;
    }
    return 0;
}

static int load_file(struct run *run, const char *name, struct error *error)
{
    const struct json *root;

    if (json_load(run->arena, run->dir, name, &root, error) < 0)
        return fail_with(error, error->code, "%s/%s", run->path, error->message);
    return decode(run, root, error) < 0 ? fail_within(error, "%s/%s", run->path, name) : 0;
}

int run_load(struct run *run, struct error *error)
{
    if (load_file(run, "checkpoint.json", error) == 0)
        return 0;
    if (error->code == ENOTSUP)
        return -1;
    if (error->code != ENOENT)
        log_warning("skipping a damaged checkpoint: %s", error->message);
    return load_file(run, "start.json", error);
}
