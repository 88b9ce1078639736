#include "run/reader.h"

#include "analysis/evaluate.h"
#include "base/clock.h"
#include "base/directory_identity.h"
#include "base/file.h"
#include "run/record.h"
#include "source/history_file.h"

#include <linux/magic.h>

/* A system container mounts a boot id of its own over the kernel's, and a hardened service may see none. */
static const char *true_boot_id(struct arena *arena)
{
    const char *id = boot_id(arena);
    struct ancestor file;

    return *id && nearest_ancestor(BOOT_ID_FILE, &file) && file.file_system == PROC_SUPER_MAGIC ? id : NULL;
}

struct reader reader_open(void)
{
    struct reader reader = {.pid_namespace = pid_namespace(), .cache = SOURCE_CACHE_EMPTY};

    reader.boot_id = true_boot_id(&reader.cache.arena);
    /* In a time namespace, the monotonic clock and the start times of processes are not those that the hook saw. */
    reader.cache.has_shifted_clocks =
        strpbrk(sys_read(&reader.cache.arena, NULL, "/proc/self/timens_offsets") ?: "", "123456789");
    return reader;
}

void reader_close(struct reader *reader)
{
    source_cache_close(&reader->cache);
}

static bool sees_processes(const struct reader *reader, const struct run *run)
{
    if (reader->cache.has_shifted_clocks && !reader->is_poststop)
        return false;
    return run->pid_namespace == reader->pid_namespace;
}

static bool is_of_earlier_boot(const struct reader *reader, const struct run *run)
{
    return reader->boot_id && !same(run->boot_id, reader->boot_id);
}

bool reader_finds_ended(const struct reader *reader, const struct run *run)
{
    if (is_of_earlier_boot(reader, run))
        return true;
    return sees_processes(reader, run) && process_has_ended(&run->process);
}

/* Saves each step of the timeline, as a keeper would. Also saves a scaled count, which must not change once shown. */
static bool is_worth_a_checkpoint(const struct run *run, uint64_t earlier_duration_ns)
{
    uint64_t step = MIN(run->report.timeline.step_ns, MINUTE);

    return run->report.duration_ns / step != earlier_duration_ns / step || meter_has_estimates(&run->meter);
}

static void conclude_from_checkpoint(struct run *run, const char *reason)
{
    run_conclude(run, reason);
    report_mark_accounting_incomplete(&run->report, "from an earlier reading, and not from the container's end");
}

static void read_sources(struct reader *reader, struct run *run, struct early_end early_end)
{
    bool is_empty = meter_is_empty(&run->meter);
    bool has_ended = is_empty && reader_finds_ended(reader, run);
    uint64_t earlier_duration_ns = run->report.duration_ns;
    enum read_result result = meter_read(&run->meter);

    if (result == READ_LOST)
        conclude_from_checkpoint(run, meter_backend(&run->meter)->lost_reason);
    if (result != READ_OK)
        return;

    /* Unless the container is known to be running still, its run is measured up to when it was last on a CPU. */
    bool is_running = !is_empty && sees_processes(reader, run);
    uint64_t until_ns = is_running ? monotonic_ns() : run->meter.counts->last_active_ns;
    meter_update(&run->meter, &run->report, run->started_ns, until_ns - MIN(run->started_ns, until_ns));
    if (has_ended)
        run_conclude(run, NULL);
    else if (early_end.is_crowded)
        run_conclude_crowded(run);
    else if (early_end.reason)
        run_conclude(run, early_end.reason);
    else if (is_worth_a_checkpoint(run, earlier_duration_ns))
        run_save_checkpoint(run, &(struct error){0});
}

void reader_read_history_file(const struct reader *reader, struct run *run)
{
    if (run->report.outcome != OUTCOME_RUNNING || !meter_backend(&run->meter)->needs_keeper)
        return;
    history_file_add_idle_time(run->dir, &run->report);
    if (reader->cache.wants_history)
        history_file_load(run->arena, run->dir, run->meter.counts,
                          reader->cache.has_shifted_clocks || is_of_earlier_boot(reader, run), &run->report);
}

void reader_refresh(struct reader *reader, struct run *run, struct early_end early_end)
{
    if (run->report.outcome != OUTCOME_RUNNING)
        return;
    reader_read_history_file(reader, run);
    if (is_of_earlier_boot(reader, run)) {
        conclude_from_checkpoint(run, "the machine was restarted; the counts are those last saved");
        return;
    }
    report_describe_cpu(run->arena, &run->report);
    if (meter_backend(&run->meter)->needs_keeper)
        conclude_from_checkpoint(run, "its keeper was killed; the counts are those of its last checkpoint");
    else
        read_sources(reader, run, early_end);
}
