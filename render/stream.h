/* Writes any number of reports in one format, to a file or to standard output, and holds only a few in memory. */
#pragma once

#include "base/error.h"
#include "base/output_file.h"
#include "render/formats.h"

/* Start with REPORT_STREAM, and end with stream_close. */
struct report_stream {
    const struct format *format;
    struct format_options options;
    const char *path; /* NULL for standard output */
    struct error *error;
    bool holds_all; /* nothing is written before stream_finish, as when the output is also an input */
    bool has_failed;

    /* Private. */
    struct format_stream parts;
    struct text text;
    struct output_file file;
    size_t finished, unfinished; /* how many of the runs so far */
    struct arena arena;          /* of `held` */
    struct interner interner;
    report_list held;
    size_t held_readings; /* in their histories */
};

/* `buffer` is an arena for the text that waits to be written. */
#define REPORT_STREAM(buffer, ...) ((struct report_stream){__VA_ARGS__, .text.arena = (buffer), .file.fd = -1})

/* A visitor whose context is the stream. It stops after a failure to write, which stream_finish then returns. */
report_visitor stream_add;
/* Why the reports so far are no reason to replace what the file holds, such as a baseline; NULL if they are. */
const char *stream_refusal(const struct report_stream *stream);
/* Writes the rest. Only then does a file get its new contents. */
int stream_finish(struct report_stream *stream);
/* For output that is no list of reports: write to this text, with the stream's options for format_drain, and finish. */
struct text *stream_begin_text(struct report_stream *stream);
int stream_finish_text(struct report_stream *stream);
void stream_close(struct report_stream *stream);
