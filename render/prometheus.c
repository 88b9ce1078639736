/* Prometheus needs each metric family in one piece, so a stream's parts wait in a temporary file until the last. */
#include "render/exposition.h"
#include "render/format.h"

#include <errno.h>

static void add_family(struct text *out, struct unpacker unpacker, const struct format_options *options)
{
    char chunk[4096];

    for (size_t length; (length = unpack(&unpacker, chunk, sizeof chunk));) {
        text_append(out, chunk, length);
        format_drain(out, options);
    }
}

static void spool_text(FILE *spool, const char *bytes, size_t length)
{
    fwrite(&length, sizeof length, 1, spool);
    fwrite(bytes, 1, length, spool);
}

/* The length of the HELP and TYPE lines, which only the first part keeps. */
static size_t heading_length(const struct text *family)
{
    return (size_t)(strchr(strchr(family->bytes, '\n') + 1, '\n') + 1 - family->bytes);
}

static void spool_part(struct format_stream *stream, const struct exposition *exposition)
{
    spool_text(stream->spool, text_string(&exposition->passages.bytes), exposition->passages.bytes.length);
    each (family, exposition->families) {
        size_t skipped = stream->runs_before ? heading_length(family) : 0;

        spool_text(stream->spool, family->bytes + skipped, family->length - skipped);
    }
}

/* Reads the spool's next piece into `text`, or skips it if `text` is NULL. Returns false at the end. */
static bool unspool_text(FILE *spool, struct text *text)
{
    size_t length;

    if (fread(&length, sizeof length, 1, spool) != 1)
        return false;
    if (!text)
        return fseeko(spool, (off_t)length, SEEK_CUR) == 0;
    text->length = 0;
    text->length = fread(text_reserve(text, length), 1, length, spool);
    return text->length == length;
}

static void add_spooled_family(struct text *out, size_t wanted, size_t families, const struct format_options *options)
{
    SCOPED_ARENA(scratch);
    FILE *spool = options->stream->spool;
    struct text passages = {.arena = &scratch}, packed = {.arena = &scratch};

    rewind(spool);
    while (unspool_text(spool, &passages)) {
        for (size_t family = 0; family < families; family++)
            unspool_text(spool, family == wanted ? &packed : NULL);
        add_family(out,
                   (struct unpacker){passages.bytes, packed.bytes, passages.length, .packed_length = packed.length},
                   options);
    }
    if (ferror(spool))
        options->stream->error = errno;
}

static void add_part(struct text *out, const struct exposition *exposition, const struct format_options *options)
{
    struct format_stream *stream = options->stream;

    stream->spool = stream->spool ?: tmpfile();
    if (stream->spool)
        spool_part(stream, exposition);
    if (!stream->spool || fflush(stream->spool) != 0 || ferror(stream->spool))
        stream->error = errno;
    for (size_t family = 0; !stream->goes_on && !stream->error && family < exposition->families.count; family++)
        add_spooled_family(out, family, exposition->families.count, options);
}

void format_prometheus(struct text *out, report_list reports, const struct format_options *options)
{
    SCOPED_ARENA(scratch);
    struct exposition exposition = {.passages.bytes.arena = &scratch};

    each (report, reports)
        exposition_add(&exposition, report);
    exposition_close(&exposition);
    if (format_runs_before(options) || format_goes_on(options)) {
        add_part(out, &exposition, options);
        return;
    }
    each (family, exposition.families)
        add_family(out, exposition_unpacker(&exposition, family), options);
}
