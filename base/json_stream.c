#include "base/json_stream.h"

#include "base/text.h"

#include <yajl/yajl_parse.h>

enum { DEEPEST = 64, VISITED_DEPTH = 2 };

struct json_stream {
    yajl_handle parser;
    yajl_status status;
    json_visitor *visit;
    void *context;

    size_t depth;
    bool is_object[VISITED_DEPTH];
    struct text keys[VISITED_DEPTH], value;

    size_t longest_string, string_length;
    bool in_string, after_backslash;
};

static void set_text(struct text *text, const void *bytes, size_t length)
{
    text->length = 0;
    text_append(text, bytes, length);
    json_replace_nuls(text->bytes, length);
}

static bool is_visited(const struct json_stream *stream)
{
    if (!stream->depth || stream->depth > VISITED_DEPTH)
        return false;
    return stream->is_object[0] && stream->is_object[stream->depth - 1];
}

static int visit_value(struct json_stream *stream, enum json_type type, const void *bytes, size_t length)
{
    if (is_visited(stream)) {
        set_text(&stream->value, bytes, length);
        stream->visit(stream->context, stream->depth > 1 ? stream->keys[0].bytes : NULL,
                      &(struct json){type, stream->keys[stream->depth - 1].bytes, .text = stream->value.bytes});
    }
    return 1;
}

static int on_number(void *stream, const char *digits, size_t length)
{
    return visit_value(stream, JSON_NUMBER, digits, length);
}

static int on_string(void *stream, const unsigned char *bytes, size_t length)
{
    return visit_value(stream, JSON_STRING, bytes, length);
}

static int on_key(void *context, const unsigned char *bytes, size_t length)
{
    struct json_stream *stream = context;

    if (is_visited(stream))
        set_text(&stream->keys[stream->depth - 1], bytes, length);
    return 1;
}

static int enter(struct json_stream *stream, bool is_object)
{
    if (stream->depth < VISITED_DEPTH)
        stream->is_object[stream->depth] = is_object;
    return ++stream->depth <= DEEPEST;
}

static int on_object(void *stream)
{
    return enter(stream, true);
}

static int on_array(void *stream)
{
    return enter(stream, false);
}

static int on_end(void *stream)
{
    ((struct json_stream *)stream)->depth--;
    return 1;
}

struct json_stream *json_stream_open(struct arena *arena, size_t longest_string, json_visitor *visit, void *context)
{
    static const yajl_callbacks callbacks = {NULL,      NULL,   NULL,   NULL,     on_number, on_string,
                                             on_object, on_key, on_end, on_array, on_end};
    struct json_stream *stream = NEW(arena, struct json_stream, 1);

    *stream = (struct json_stream){.parser = yajl_alloc(&callbacks, NULL, stream),
                                   .visit = visit,
                                   .context = context,
                                   .keys = {{arena}, {arena}},
                                   .value = {arena},
                                   .longest_string = longest_string};
    yajl_config(stream->parser, yajl_allow_comments, 1);
    /* A tenant's broken UTF-8 must not cost the count; whoever prints a string repairs it. */
    yajl_config(stream->parser, yajl_dont_validate_strings, 1);
    return stream;
}

/* Whether to pass a byte to yajl. The end of a long string is dropped, since yajl would buffer all of it. */
static bool is_kept(struct json_stream *stream, char byte)
{
    bool is_escaped = stream->after_backslash;

    stream->after_backslash = stream->in_string && !is_escaped && byte == '\\';
    if (byte == '"' && !is_escaped) {
        stream->in_string = !stream->in_string;
        stream->string_length = 0;
        return true;
    }
    if (!stream->in_string)
        return true;
    /* No escape may begin so near the limit that the cut would fall inside it. */
    if (stream->after_backslash && stream->string_length + strlen("\\u0000") > stream->longest_string)
        stream->string_length = stream->longest_string;
    return stream->string_length++ < stream->longest_string;
}

void json_stream_feed(struct json_stream *stream, char *bytes, size_t length)
{
    size_t kept = 0;

    if (stream->status != yajl_status_ok)
        return;
    for (size_t i = 0; i < length; i++)
        if (is_kept(stream, bytes[i]))
            bytes[kept++] = bytes[i];
    if (kept)
        stream->status = yajl_parse(stream->parser, (const unsigned char *)bytes, kept);
}

int json_stream_close(struct json_stream *stream, struct error *error)
{
    if (stream->status == yajl_status_ok)
        stream->status = yajl_complete_parse(stream->parser);
    if (stream->status == yajl_status_client_canceled)
        error_set(error, "nested too deeply");
    if (stream->status == yajl_status_error) {
        unsigned char *message = yajl_get_error(stream->parser, 0, NULL, 0);

        error_set(error, "%s", trim((char *)message));
        yajl_free_error(stream->parser, message);
    }
    yajl_free(stream->parser);
    return stream->status == yajl_status_ok ? 0 : -1;
}
