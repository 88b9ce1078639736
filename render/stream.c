#include "render/stream.h"

#include "base/file.h"
#include "base/log.h"
#include "model/ending.h"
#include "model/stacks.h"
#include "store/codec.h"

#include <errno.h>
#include <unistd.h>

/* Reports in a part. Parts are large for a format that sums up repeats, and for a list, whose columns must align. */
enum { MOST_HELD_READINGS = 1 << 16, USUAL_PART = 256, LARGE_PART = 2560 };

void stream_close(struct report_stream *stream)
{
    if (stream->parts.spool)
        fclose(stream->parts.spool);
    output_file_close(&stream->file);
    arena_free(&stream->arena);
}

static void drain(void *context, struct text *out)
{
    struct report_stream *stream = context;

    if (stream->path && stream->file.fd < 0 && !stream->has_failed)
        output_file_open(&stream->file, stream->path);

    int fd = stream->path ? stream->file.fd : STDOUT_FILENO;
    if (!stream->has_failed && (fd < 0 || write_all(fd, out->bytes, out->length) < 0)) {
        error_set_errno(stream->error, "%s", stream->path ?: "standard output");
        stream->has_failed = true;
    }
    out->length = 0;
}

struct text *stream_begin_text(struct report_stream *stream)
{
    stream->options.stream = &stream->parts;
    stream->parts.drain = drain;
    stream->parts.context = stream;
    return &stream->text;
}

static void write_held(struct report_stream *stream, bool goes_on)
{
    struct format_stream *parts = &stream->parts;

    parts->goes_on = goes_on;
    stream->format->write(stream_begin_text(stream), stream->held, &stream->options);
    if (parts->error && !stream->has_failed) {
        errno = parts->error;
        error_set_errno(stream->error, "cannot keep so many runs in a temporary file");
        stream->has_failed = true;
    }
    drain(stream, &stream->text);
    parts->runs_before += stream->held.count;
    arena_free(&stream->arena);
    stream->held = (report_list){0};
    stream->held_readings = 0;
}

/* A list in JSON needs no other report to write one, and so saves the copy. */
static bool write_at_once(struct report_stream *stream, const struct report *report)
{
    struct report only = *report;

    stream->parts.goes_on = true;
    format_json(stream_begin_text(stream), (report_list){&only, 1}, &stream->options);
    stream->parts.runs_before++;
    format_drain(&stream->text, &stream->options);
    return !stream->has_failed;
}

static bool is_part_full(const struct report_stream *stream, const struct report *next)
{
    const report_list *held = &stream->held;

    if (stream->holds_all || stream->format->needs_all_at_once)
        return false;
    if (!stream->format->sums_up_repeats && stream->format != &run_list_format)
        return held->count >= USUAL_PART;
    return held->count >= LARGE_PART && !(next->series && same(next->series, held->items[held->count - 1].series));
}

bool stream_add(void *context, struct arena *arena, const struct report *report)
{
    struct report_stream *stream = context;

    ++*(report_has_finished(report) ? &stream->finished : &stream->unfinished);
    /* perf's formats have no place to say this. */
    if (report->reason && format_is_perfs(stream->format))
        log_notice("%s is %s: %s", report_title(arena, report), outcome_name(report->outcome), report->reason);
    if (stream->format->needs_stacks && !tables_find(report_stack_tables(report), stacks_table.name))
        return true;
    if (stream->format->write == format_json && stream->options.as_list && !stream->holds_all)
        return write_at_once(stream, report);
    if (is_part_full(stream, report))
        write_held(stream, true);
    if (!stream->held.count)
        stream->interner = (struct interner){.arena = &stream->arena};

    struct report copy = report_copy(arena, report);
    if (stream->format->needs_all_at_once || stream->format == &run_list_format)
        report_drop_timeline(&copy);
    /* A page of very many runs draws the later ones from their timelines. */
    stream->held_readings += copy.history.readings.count;
    if (stream->format->sums_up_repeats && stream->held_readings > MOST_HELD_READINGS)
        copy.history = (struct history){0};
    if (stream->format == &run_list_format || (stream->format->needs_all_at_once && !stream->format->needs_stacks))
        report_drop_stacks(&copy);
    copy = report_intern(&stream->interner, &copy);
    *PUSH(&stream->arena, &stream->held) = copy;
    return !stream->has_failed;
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

/* A list of many runs may well have some that failed. */
const char *stream_refusal(const struct report_stream *stream)
{
    if (!stream->path || stream->has_failed || !output_file_has_contents(stream->path))
        return NULL;
    if (!stream->finished && !stream->unfinished)
        return "no run matches";
    if (!stream->finished && stream->format->needs_all_at_once)
        return "no run finished";
    if (stream->format->write != format_json || !stream->unfinished || (stream->options.as_list && stream->finished))
        return NULL;
    return is_baseline(stream->path) ? "it holds finished runs, and a new one failed or is not complete" : NULL;
}

int stream_finish(struct report_stream *stream)
{
    if (format_check_stacks(stream->format, stream->held, stream->error) < 0)
        return -1;
    if (!stream->has_failed)
        write_held(stream, false);
    return stream_finish_text(stream);
}

int stream_finish_text(struct report_stream *stream)
{
    drain(stream, &stream->text);
    if (stream->has_failed)
        return -1;
    return output_file_commit(&stream->file) < 0 ? fail_errno(stream->error, "%s", stream->file.path) : 0;
}
