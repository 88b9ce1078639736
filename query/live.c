#include "query/live.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "run/reader.h"
#include "run/record.h"

#include <errno.h>

/* Returns whether a fresh checkpoint is on its way. */
static bool ask_keeper(const char *run_dir, const char *name)
{
    SCOPED_ARENA(scratch);
    CLEANUP(run_close) struct run run = RUN_CLOSED;
    struct error error;

    if (!run_has_keeper(name) || run_open(&scratch, run_dir, name, &run, &error) < 0)
        return false;

    SCOPED_FD keeper = keeper_lock_open_holder(&run);
    return keeper >= 0 && process_signal(keeper, SIGNAL_CHECKPOINT) == 0;
}

struct freshness {
    uint64_t asked_at_ns; /* 0 if any reading will do */
    uint64_t deadline_ns;
};

static enum load_result load_from_keeper(struct reader *reader, struct run *run, struct freshness wanted,
                                         struct error *error)
{
    for (uint64_t pause = 100 * MICROSECOND;; pause = MIN(pause * 2, 50 * MILLISECOND)) {
        if (run_load(run, &reader->cache, error) != LOAD_OK)
            return LOAD_ABSENT; /* it is just starting, or has just ended */
        bool is_fresh =
            run->report.outcome != OUTCOME_RUNNING || run->started_ns + run->report.duration_ns >= wanted.asked_at_ns;
        if (is_fresh || monotonic_ns() >= wanted.deadline_ns || !run_is_held(run))
            return LOAD_OK;
        sleep_ns(pause);
    }
}

/* Returns whether there is a report to show. */
static bool read_run(struct arena *arena, struct reader *reader, const char *run_dir, const char *name,
                     struct freshness wanted, struct report *report)
{
    CLEANUP(run_close) struct run run = RUN_CLOSED;
    enum load_result result;
    struct error error;

    if (run_open(arena, run_dir, name, &run, &error) < 0) {
        result = error.code == ENOENT ? LOAD_ABSENT : LOAD_FAILED;
    } else if (run_is_held(&run)) {
        result = load_from_keeper(reader, &run, wanted, &error);
        if (result == LOAD_OK)
            reader_read_history_file(reader, &run);
    } else {
        bool is_locked = run_lock(&run);

        result = run_load(&run, &reader->cache, &error);
        if (result == LOAD_OK && is_locked)
            reader_refresh(reader, &run, (struct early_end){0});
    }
    if (result == LOAD_DAMAGED || result == LOAD_FAILED)
        log_warning("skipping %s", error.message);
    *report = run.report;
    return result == LOAD_OK;
}

int live_each(const struct config *config, struct live_options options, report_visitor *visit, void *context,
              struct error *error)
{
    SCOPED_ARENA(scratch);
    CLEANUP(reader_close) struct reader reader = reader_open();
    uint64_t now = monotonic_ns();
    strings names;

    reader.cache.wants_history = options.with_history;
    if (!options.listed && run_list(&scratch, config->run_dir, &names, error) < 0)
        return -1;
    names = run_select(&scratch, options.listed ? *options.listed : names, &options.wanted);

    /* All are asked first, so that they work at the same time. */
    bool *asked = NEW(&scratch, bool, names.count);
    for (size_t i = 0; options.timeout_ns && i < names.count; i++)
        asked[i] = ask_keeper(config->run_dir, names.items[i]);

    for (size_t i = 0; i < names.count; i++) {
        SCOPED_ARENA(arena);
        const struct freshness wanted = {asked[i] ? now : 0, now + options.timeout_ns};
        struct report report;

        if (!read_run(&arena, &reader, config->run_dir, names.items[i], wanted, &report))
            continue;
        if (!visit(context, &arena, &report))
            break;
    }
    return 0;
}

int live_reports(struct arena *arena, const struct config *config, struct live_options options, report_list *reports,
                 struct error *error)
{
    return live_each(config, options, collect_report, COLLECTION(reports, 0, arena), error);
}
