#include "base/json.h"

#include "base/file.h"

#include <unistd.h>
#include <yajl/yajl_parse.h>

enum { DEEPEST = 64, MOST_VALUES = 4 << 20, NUL_REPLACEMENT = 0x1a };

struct builder {
    struct arena *arena;
    char *spare; /* zeroed memory from the arena that is not used yet */
    size_t spare_size;
    struct json *root;
    const char *key;
    struct json **ends[DEEPEST + 1]; /* where the next value of each open container is linked */
    size_t depth, values;
    yajl_handle parser;
    size_t accepted;     /* where the last good token ends, in the bytes that are being fed */
    size_t line, column; /* of the first byte that is being fed */

    /* For json_load_each. `arena` then holds one item at a time. */
    json_item_visitor *visit;
    void *context;
    bool is_list, was_stopped;
    size_t item_bytes;
};

void json_replace_nuls(char *string, size_t length)
{
    for (char *nul = string; (nul = memchr(nul, '\0', length - (size_t)(nul - string)));)
        *nul = NUL_REPLACEMENT;
}

/* Takes the memory of values and strings from the arena in larger pieces, since a report has a thousand of them. */
static void *take_memory(struct builder *builder, size_t size)
{
    size = (size + _Alignof(struct json) - 1) & -_Alignof(struct json);
    if (size > builder->spare_size) {
        builder->spare_size = MAX(size, ARENA_PIECE);
        builder->spare = arena_alloc(builder->arena, builder->spare_size, 1);
    }
    builder->spare_size -= size;
    builder->spare += size;
    return builder->spare - size;
}

static const char *copy_string(struct builder *builder, const void *bytes, size_t length)
{
    char *copy = take_memory(builder, length + 1);

    for (size_t i = 0; i < length; i++)
        copy[i] = (char)(((const char *)bytes)[i] ?: NUL_REPLACEMENT);
    return copy;
}

/* Called after each token. If the token ends an item of the top-level array, gives that item to the visitor. */
static int visit_finished_item(struct builder *builder)
{
    bool ends_item = builder->is_list && builder->depth == 1 && builder->root;

    if (!ends_item || !builder->visit)
        return 1;
    builder->was_stopped = !builder->visit(builder->context, builder->arena, builder->root);
    arena_free(builder->arena);
    builder->root = NULL;
    builder->ends[1] = &builder->root;
    builder->values = builder->item_bytes = builder->spare_size = 0;
    return !builder->was_stopped;
}

static int add_value(struct builder *builder, enum json_type type, const char *text)
{
    struct json *value = take_memory(builder, sizeof *value);

    *value = (struct json){.type = type, .key = builder->key, .text = text};
    builder->key = NULL;
    builder->accepted = yajl_get_bytes_consumed(builder->parser);
    *builder->ends[builder->depth] = value;
    builder->ends[builder->depth] = &value->next;
    if (type == JSON_ARRAY || type == JSON_OBJECT) {
        if (builder->depth == DEEPEST)
            return 0;
        builder->ends[++builder->depth] = &value->first;
    }
    return ++builder->values <= MOST_VALUES && visit_finished_item(builder);
}

static int on_null(void *builder)
{
    return add_value(builder, JSON_NULL, NULL);
}

static int on_boolean(void *builder, int value)
{
    return add_value(builder, value ? JSON_TRUE : JSON_FALSE, NULL);
}

static int on_number(void *builder, const char *digits, size_t length)
{
    return add_value(builder, JSON_NUMBER, copy_string(builder, digits, length));
}

static int on_string(void *builder, const unsigned char *bytes, size_t length)
{
    return add_value(builder, JSON_STRING, copy_string(builder, bytes, length));
}

static int on_key(void *context, const unsigned char *bytes, size_t length)
{
    struct builder *builder = context;

    builder->key = copy_string(builder, bytes, length);
    builder->accepted = yajl_get_bytes_consumed(builder->parser);
    return 1;
}

static int on_object(void *builder)
{
    return add_value(builder, JSON_OBJECT, NULL);
}

static int on_array(void *context)
{
    struct builder *builder = context;

    if (!builder->visit || builder->depth)
        return add_value(builder, JSON_ARRAY, NULL);
    builder->is_list = true;
    builder->ends[++builder->depth] = &builder->root;
    builder->accepted = yajl_get_bytes_consumed(builder->parser);
    return 1;
}

static int on_end(void *context)
{
    struct builder *builder = context;

    builder->depth--;
    builder->accepted = yajl_get_bytes_consumed(builder->parser);
    return visit_finished_item(builder);
}

static void advance_position(struct builder *builder, const char *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        builder->line += bytes[i] == '\n';
        builder->column = bytes[i] == '\n' ? 1 : builder->column + (((unsigned char)bytes[i] & 0xc0) != 0x80);
    }
}

static int fail_at(struct builder *builder, const char *bytes, size_t offset, const char *cause, struct error *error)
{
    advance_position(builder, bytes, offset);
    return fail(error, "%zu:%zu: %s", builder->line, builder->column, cause);
}

/* yajl's position is somewhere inside the bad token, so the error points just past the last good token. */
static int explain_syntax_error(struct builder *builder, yajl_status status, const char *bytes, size_t length,
                                struct error *error)
{
    size_t consumed = MIN(yajl_get_bytes_consumed(builder->parser), length), at = builder->accepted;
    bool after_comma = false;

    if (status == yajl_status_client_canceled)
        return fail_at(builder, bytes, consumed, "nested too deeply, or too many values", error);
    for (; at + 1 < consumed && strchr(" \t\r\n,:", bytes[at]); at++)
        after_comma |= bytes[at] == ',';
    if (at == 0 && !builder->root && !builder->is_list)
        return fail_at(builder, bytes, at, "not JSON, or not saved as UTF-8", error);
    if (at < length && bytes[at] == '/') /* a comment lies between */
        at = consumed - 1;
    if (at < length && (bytes[at] == '\'' || bytes[at] == '\xe2')) /* 0xe2 starts a typographic quote */
        return fail_at(builder, bytes, at, "JSON's strings take straight double quotes", error);
    if (after_comma && at < length && strchr("]}", bytes[at]))
        return fail_at(builder, bytes, at, "JSON allows no comma after the last item", error);

    unsigned char *message = yajl_get_error(builder->parser, 0, NULL, 0);
    char *after_kind = strchr((char *)message, ':');
    fail_at(builder, bytes, at, trim(after_kind ? after_kind + 1 : (char *)message), error);
    yajl_free_error(builder->parser, message);
    return -1;
}

static bool feed(yajl_handle parser, const char *text)
{
    return yajl_parse(parser, (const unsigned char *)text, strlen(text)) == yajl_status_ok;
}

/* For a text without a value. Tells an empty text from an open comment or string by feeding one more value. */
static int finish_empty(struct builder *builder, const char *bytes, size_t length, struct error *error)
{
    if (feed(builder->parser, "\n") && builder->root)
        return 0; /* a bare number ends only here */

    bool is_empty = feed(builder->parser, "null") && builder->root;
    builder->root = NULL;
    return is_empty ? 0
                    : fail_at(builder, bytes, length, "the text ends inside a comment or a string that is not closed",
                              error);
}

/* `builder` must have its arena set, and its visitor if there is one. */
static void start_parser(struct builder *builder, bool more_may_follow)
{
    static const yajl_callbacks callbacks = {on_null,   on_boolean, NULL,   NULL,     on_number, on_string,
                                             on_object, on_key,     on_end, on_array, on_end};

    builder->ends[0] = &builder->root;
    builder->line = builder->column = 1;
    builder->parser = yajl_alloc(&callbacks, NULL, builder);
    yajl_config(builder->parser, yajl_allow_comments, 1);
    yajl_config(builder->parser, yajl_allow_trailing_garbage, more_may_follow);
    /* A tenant's broken UTF-8 must not cost the count; whoever prints a string repairs it. */
    yajl_config(builder->parser, yajl_dont_validate_strings, 1);
}

static int parse_bytes(struct builder *builder, const char *bytes, size_t length, bool are_last, struct error *error)
{
    bool are_first = builder->line == 1 && builder->column == 1;

    if (are_first && length >= 3 && !memcmp(bytes, "\xef\xbb\xbf", 3)) {
        bytes += 3;
        length -= 3;
    }
    builder->accepted = 0;

    yajl_status status = yajl_parse(builder->parser, (const unsigned char *)bytes, length);
    if (builder->was_stopped)
        return 0;
    if (status != yajl_status_ok)
        return explain_syntax_error(builder, status, bytes, length, error);
    if (!are_last)
        advance_position(builder, bytes, length);
    else if (builder->depth)
        return fail_at(builder, bytes, length, "the text ends before its last bracket is closed", error);
    else if (!builder->root && !builder->is_list)
        return finish_empty(builder, bytes, length, error);
    return 0;
}

static int parse(struct arena *arena, const char *bytes, size_t length, bool more_may_follow, const struct json **root,
                 struct error *error)
{
    struct builder builder = {.arena = arena};

    start_parser(&builder, more_may_follow);

    int result = parse_bytes(&builder, bytes, length, true, error);
    yajl_free(builder.parser);
    *root = builder.root;
    return result;
}

int json_parse(struct arena *arena, const char *bytes, size_t length, const struct json **root, struct error *error)
{
    return parse(arena, bytes, length, false, root, error);
}

int json_parse_first(struct arena *arena, const char *bytes, size_t length, const struct json **root,
                     struct error *error)
{
    return parse(arena, bytes, length, true, root, error);
}

int json_load(struct arena *arena, int dir, const char *path, const struct json **root, struct error *error)
{
    SCOPED_ARENA(scratch);
    struct text contents = {.arena = &scratch};

    *root = NULL;
    if (file_read(dir, path, &contents, error) < 0)
        return -1;
    if (json_parse(arena, contents.bytes, contents.length, root, error) < 0)
        return fail(error, "%s:%s", path, error->message);
    return 0;
}

static int parse_file(struct builder *builder, int fd, const char *path, struct error *error)
{
    enum { CHUNK = 1 << 20 };
    SCOPED_ARENA(scratch);
    char *chunk = arena_alloc(&scratch, CHUNK, 1);

    for (ssize_t got = 1; got && !builder->was_stopped;) {
        got = read(fd, chunk, CHUNK);
        if (got < 0)
            return fail_errno(error, "%s", path);
        builder->item_bytes += (size_t)got;
        if (builder->item_bytes > LARGEST_FILE)
            return fail(error, "%s: one value in it is larger than %d MiB", path, LARGEST_FILE >> 20);
        if (parse_bytes(builder, chunk, (size_t)got, !got, error) < 0)
            return fail(error, "%s:%s", path, error->message);
    }
    return 0;
}

int json_load_each(const char *path, json_item_visitor *visit, void *context, struct error *error)
{
    SCOPED_ARENA(arena);
    SCOPED_FD fd = file_open(AT_FDCWD, path, error);
    struct builder builder = {.arena = &arena, .visit = visit, .context = context};

    if (fd < 0)
        return -1;
    start_parser(&builder, false);

    int result = parse_file(&builder, fd, path, error);
    yajl_free(builder.parser);
    if (result == 0 && builder.root)
        visit(context, &arena, builder.root);
    return result;
}

const struct json *json_get(const struct json *object, const char *key)
{
    const struct json *found = NULL;

    json_each (member, object)
        if (member->key && member->key[0] == key[0] && (!key[0] || member->key[1] == key[1]) && same(member->key, key))
            found = member;
    return found;
}

const char *json_string(const struct json *value)
{
    return json_is(value, JSON_STRING) ? value->text : NULL;
}

strings json_strings(struct arena *arena, const struct json *array)
{
    strings items = {0};

    json_each (item, array)
        if (json_string(item))
            *PUSH(arena, &items) = item->text;
    return items;
}

bool json_u64(const struct json *value, uint64_t *number)
{
    double real;

    if (json_is(value, JSON_NUMBER) && parse_u64(value->text, number))
        return true;
    /* Tools such as jq may write a whole number as 5E+8 or 5.0. A double holds it exactly below 2^53. */
    if (!json_double(value, &real) || real < 0 || real >= 0x1p53 || real != (double)(uint64_t)real)
        return false;
    *number = (uint64_t)real;
    return true;
}

bool json_double(const struct json *value, double *number)
{
    return json_is(value, JSON_NUMBER) && parse_double(value->text, number);
}

const char *json_get_string(const struct json *object, const char *key)
{
    return json_string(json_get(object, key));
}

uint64_t json_get_u64(const struct json *object, const char *key)
{
    uint64_t number;

    return json_u64(json_get(object, key), &number) ? number : 0;
}

bool json_get_bool(const struct json *object, const char *key)
{
    return json_is(json_get(object, key), JSON_TRUE);
}
