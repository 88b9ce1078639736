#include "render/stream.h"

#include "store/codec.h"

#include <errno.h>
#include <unistd.h>

/* A format that sums up repeats is given more at a time, so that it sees them together. */
enum { USUAL_PART = 256, LARGE_PART = 2560 };

void delivery_close(struct delivery *delivery)
{
    if (delivery->stream.spool)
        fclose(delivery->stream.spool);
    output_file_close(&delivery->file);
    arena_free(&delivery->arena);
}

static void drain(void *context, struct text *out)
{
    struct delivery *delivery = context;
    const char *path = option_output_file(delivery->cli);
    bool is_to_file = path;

    if (is_to_file && delivery->file.fd < 0 && !delivery->has_failed)
        output_file_open(&delivery->file, path);

    int fd = is_to_file ? delivery->file.fd : STDOUT_FILENO;
    if (!delivery->has_failed && (fd < 0 || write_all(fd, out->bytes, out->length) < 0)) {
        error_set_errno(&delivery->cli->error, "%s", is_to_file ? path : "standard output");
        delivery->has_failed = true;
    }
    out->length = 0;
}

static void write_held(struct delivery *delivery, bool goes_on)
{
    struct cli *cli = delivery->cli;
    struct format_stream *stream = &delivery->stream;

    stream->goes_on = goes_on;
    stream->drain = drain;
    stream->context = delivery;
    delivery->format->write(&delivery->text, delivery->held,
                            &(struct format_options){.colour = !option(cli, "output") && wants_colour(STDOUT_FILENO),
                                                     .as_list = delivery->as_list,
                                                     .with_setup = option(cli, "with-setup"),
                                                     .stream = stream});
    if (stream->error && !delivery->has_failed) {
        errno = stream->error;
        error_set_errno(&cli->error, "cannot keep so many runs in a temporary file");
        delivery->has_failed = true;
    }
    drain(delivery, &delivery->text);
    stream->runs_before += delivery->held.count;
    arena_free(&delivery->arena);
    delivery->held = (report_list){0};
}

static bool is_part_full(const struct delivery *delivery, const struct report *next)
{
    const report_list *held = &delivery->held;

    if (delivery->holds_all || delivery->format->needs_all_at_once)
        return false;
    if (!delivery->format->sums_up_repeats)
        return held->count >= USUAL_PART;
    return held->count >= LARGE_PART && !(next->series && same(next->series, held->items[held->count - 1].series));
}

bool delivery_add(void *context, struct arena *arena, const struct report *report)
{
    struct delivery *delivery = context;
    bool needs_timelines = !delivery->format->needs_all_at_once;

    ++*(report_has_finished(report) ? &delivery->finished : &delivery->unfinished);
    /* perf's formats have no place to say this. */
    if (report->reason && format_is_perfs(delivery->format))
        log_notice("%s is %s: %s", report_title(arena, report), outcome_name(report->outcome), report->reason);
    if (is_part_full(delivery, report))
        write_held(delivery, true);
    if (!delivery->held.count)
        delivery->interner = (struct interner){.arena = &delivery->arena};

    const struct report kept = (needs_timelines ? report_keep : report_keep_totals)(&delivery->interner, report);
    *PUSH(&delivery->arena, &delivery->held) = kept;
    return !delivery->has_failed;
}

static bool note_whether_finished(void *context, struct arena *arena, const struct report *report)
{
    (void)arena;
    return *(bool *)context = report_has_finished(report);
}

static bool is_baseline(const char *path)
{
    bool all_finished = false;

    return report_load_each(path, note_whether_finished, &all_finished, &(struct error){0}) == 0 && all_finished;
}

/* Why the result must not replace the file at `path`; or NULL. A list of many runs may well have some that failed. */
static const char *find_flaw(const struct delivery *delivery, const char *path)
{
    if (!delivery->finished && !delivery->unfinished)
        return "no run matches";
    if (!delivery->finished && delivery->format->needs_all_at_once)
        return "no run finished";
    if (delivery->format->write != format_json || !delivery->unfinished || (delivery->as_list && delivery->finished))
        return NULL;
    return is_baseline(path) ? "it holds finished runs, and a new one failed or is not complete" : NULL;
}

int delivery_finish(struct delivery *delivery)
{
    const char *path = option_output_file(delivery->cli);
    const char *flaw = path && output_file_has_contents(path) ? find_flaw(delivery, path) : NULL;

    if (flaw && !delivery->has_failed) {
        cli_keep_output(delivery->cli, flaw);
        return 0;
    }
    if (!delivery->has_failed)
        write_held(delivery, false);
    if (delivery->has_failed)
        return -1;
    return output_file_commit(&delivery->file) < 0 ? fail_errno(&delivery->cli->error, "%s", delivery->file.path) : 0;
}
