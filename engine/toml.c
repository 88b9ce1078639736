#include "engine/toml.h"

#include "base/file.h"
#include "base/json_writer.h"

#include <errno.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define BARE_KEY "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"

enum { DEEPEST = 64 };

struct node {
    struct json json; /* first, so that either address gives the other */
    struct node *last_child;
    struct toml_lines lines;
};

struct parser {
    struct arena *arena;
    const char *at;
    unsigned line;
    struct error *error;
};

static bool take(struct parser *parser, const char *word)
{
    if (!starts_with(parser->at, word))
        return false;
    parser->at += strlen(word);
    return true;
}

static bool take_newline(struct parser *parser)
{
    bool found = take(parser, "\n") || take(parser, "\r\n");

    parser->line += found;
    return found;
}

static void skip_blanks(struct parser *parser)
{
    parser->at += strspn(parser->at, " \t");
}

static void skip_comment(struct parser *parser)
{
    skip_blanks(parser);
    if (*parser->at == '#')
        parser->at += strcspn(parser->at, "\n");
}

static void skip_empty_lines(struct parser *parser)
{
    do
        skip_comment(parser);
    while (take_newline(parser));
}

static int read_code_point(struct parser *parser, size_t digits, struct text *string)
{
    static const unsigned char first_bytes[] = {0, 0xc0, 0xe0, 0xf0};
    const char *hex = arena_strndup(parser->arena, parser->at, digits);
    unsigned long code = strtoul(hex, NULL, 16);
    int following = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

    if (strspn(hex, "0123456789abcdefABCDEF") != digits || !code || code > 0x10ffff)
        return fail(parser->error, "an escape in a string names no character");
    parser->at += digits;
    text_printf(string, "%c", (int)(first_bytes[following] | code >> 6 * following));
    while (following--)
        text_printf(string, "%c", (int)(0x80 | (code >> 6 * following & 0x3f)));
    return 0;
}

/* Reads what follows a backslash. */
static int read_escape(struct parser *parser, bool is_multiline, struct text *string)
{
    static const char letters[] = "btnfre\"\\", meanings[] = "\b\t\n\f\r\033\"\\";
    const char *letter = *parser->at ? strchr(letters, *parser->at) : NULL;

    if (letter) {
        text_append(string, &meanings[letter - letters], 1);
        parser->at++;
        return 0;
    }
    if (take(parser, "x"))
        return read_code_point(parser, 2, string);
    if (take(parser, "u"))
        return read_code_point(parser, 4, string);
    if (take(parser, "U"))
        return read_code_point(parser, 8, string);
    skip_blanks(parser);
    if (!is_multiline || !take_newline(parser))
        return fail(parser->error, "a string has an unknown escape");
    do
        skip_blanks(parser);
    while (take_newline(parser));
    return 0;
}

static int read_string(struct parser *parser, const char **result)
{
    const char quote[] = {*parser->at, '\0'}, triple[] = {*quote, *quote, *quote, '\0'};
    bool is_multiline = take(parser, triple);
    struct text string = {.arena = parser->arena};

    if (is_multiline)
        take_newline(parser);
    else
        parser->at++;
    for (;;) {
        /* Of four quotes or five, the last three close the string. */
        bool is_inner_quote = is_multiline && starts_with(parser->at, triple) && parser->at[3] == *quote;

        if (!is_inner_quote && take(parser, is_multiline ? triple : quote))
            break;
        if (!*parser->at || (!is_multiline && *parser->at == '\n'))
            return fail(parser->error, "a string is not closed");
        if (take_newline(parser))
            text_add(&string, "\n");
        else if (*quote == '\'' || !take(parser, "\\"))
            text_append(&string, parser->at++, 1);
        else if (read_escape(parser, is_multiline, &string) < 0)
            return -1;
    }
    *result = text_string(&string);
    return 0;
}

static int read_key(struct parser *parser, const char **key)
{
    skip_blanks(parser);
    if (*parser->at == '"' || *parser->at == '\'')
        return read_string(parser, key);

    size_t length = strspn(parser->at, BARE_KEY);
    if (!length)
        return fail(parser->error, "expected a key");
    *key = arena_strndup(parser->arena, parser->at, length);
    parser->at += length;
    return 0;
}

static struct node *add_child(struct parser *parser, struct node *parent, const char *key)
{
    struct node *child = NEW(parser->arena, struct node, 1);

    child->json = (struct json){JSON_OBJECT, .key = key};
    if (parent->last_child)
        parent->last_child->json.next = &child->json;
    else
        parent->json.first = &child->json;
    parent->last_child = child;
    return child;
}

/* Follows a dotted key down from a table, and adds what is missing as an empty table. */
static struct node *read_path(struct parser *parser, struct node *node, bool is_header)
{
    for (unsigned depth = 0; depth < DEEPEST; depth++) {
        const char *key;

        if (read_key(parser, &key) < 0)
            return NULL;
        node = (struct node *)(uintptr_t)json_get(&node->json, key) ?: add_child(parser, node, key);
        skip_blanks(parser);
        if (!take(parser, "."))
            return node;
        if (node->json.type == JSON_ARRAY && node->last_child)
            node = node->last_child;
        if (node->json.type != JSON_OBJECT) {
            error_set(parser->error, "\"%.100s\" is not a table", key);
            return NULL;
        }
        if (!is_header && !node->lines.first)
            node->lines = (struct toml_lines){parser->line, parser->line};
    }
    error_set(parser->error, "a key has too many parts");
    return NULL;
}

static int read_value(struct parser *parser, struct node *node, unsigned depth);

static int read_pair(struct parser *parser, struct node *table, unsigned depth)
{
    struct node *node = read_path(parser, table, false);

    if (!node)
        return -1;
    if (node->lines.first || node->json.first)
        return fail(parser->error, "\"%.100s\" is defined twice", node->json.key);
    if (!take(parser, "="))
        return fail(parser->error, "expected \"=\" after \"%.100s\"", node->json.key);
    skip_blanks(parser);
    return read_value(parser, node, depth);
}

/* Reads the items of an array or an inline table, after its opening bracket. */
static int read_items(struct parser *parser, struct node *node, enum json_type type, unsigned depth)
{
    const char *closing = type == JSON_ARRAY ? "]" : "}";

    node->json.type = type;
    if (depth > DEEPEST)
        return fail(parser->error, "values are nested too deeply");
    for (skip_empty_lines(parser); !take(parser, closing); skip_empty_lines(parser)) {
        int result = type == JSON_ARRAY ? read_value(parser, add_child(parser, node, NULL), depth + 1)
                                        : read_pair(parser, node, depth + 1);

        if (result < 0)
            return -1;
        skip_empty_lines(parser);
        if (!take(parser, ",") && !starts_with(parser->at, closing))
            return fail(parser->error, "expected \",\" or \"%s\"", closing);
    }
    return 0;
}

static int read_scalar(struct parser *parser, struct json *value)
{
    size_t length = strcspn(parser->at, ",]}#\r\n");
    const char *word = trim(arena_strndup(parser->arena, parser->at, length));
    bool is_number = (*word && strchr("+-0123456789", *word)) || same(word, "inf") || same(word, "nan");

    parser->at += length;
    value->text = word;
    if (is_number)
        value->type = JSON_NUMBER;
    else if (same(word, "true"))
        value->type = JSON_TRUE;
    else if (same(word, "false"))
        value->type = JSON_FALSE;
    else
        return fail(parser->error, "expected a value; a string needs quotes");
    return 0;
}

static int read_value(struct parser *parser, struct node *node, unsigned depth)
{
    int result;

    node->lines.first = parser->line;
    if (take(parser, "[")) {
        result = read_items(parser, node, JSON_ARRAY, depth);
    } else if (take(parser, "{")) {
        result = read_items(parser, node, JSON_OBJECT, depth);
    } else if (*parser->at == '"' || *parser->at == '\'') {
        node->json.type = JSON_STRING;
        result = read_string(parser, &node->json.text);
    } else {
        result = read_scalar(parser, &node->json);
    }
    node->lines.last = parser->line;
    return result;
}

/* Reads a table's header, after its first bracket. */
static int read_header(struct parser *parser, struct node *root, struct node **table)
{
    bool is_item = take(parser, "[");
    struct node *node = read_path(parser, root, true);

    if (!node)
        return -1;
    if (!take(parser, is_item ? "]]" : "]"))
        return fail(parser->error, "a table's header is not closed");
    if (is_item && !node->lines.first && !node->json.first)
        node->json.type = JSON_ARRAY;
    if (node->json.type != (is_item ? JSON_ARRAY : JSON_OBJECT) || node->lines.first)
        return fail(parser->error, "\"%.100s\" is defined twice", node->json.key);
    *table = is_item ? add_child(parser, node, NULL) : node;
    (*table)->lines = (struct toml_lines){parser->line, parser->line};
    return 0;
}

static int read_document(struct parser *parser, struct node *root)
{
    struct node *table = root;

    take(parser, BYTE_ORDER_MARK);
    for (skip_empty_lines(parser); *parser->at; skip_empty_lines(parser)) {
        int result = take(parser, "[") ? read_header(parser, root, &table) : read_pair(parser, table, 0);

        if (result < 0)
            return -1;
        skip_comment(parser);
        if (*parser->at && !take_newline(parser))
            return fail(parser->error, "expected the end of the line");
    }
    return 0;
}

int toml_parse(struct arena *arena, const struct text *document, const struct json **root, struct error *error)
{
    struct parser parser = {arena, text_string(document), 1, error};
    struct node *top = NEW(arena, struct node, 1);

    *root = NULL;
    top->json.type = JSON_OBJECT;
    if (strlen(parser.at) != document->length)
        return fail(error, "line 1: it holds NUL bytes; save it as UTF-8");
    if (read_document(&parser, top) < 0)
        return fail_within(error, "line %u", parser.line);
    *root = &top->json;
    return 0;
}

int toml_load(struct arena *arena, const char *path, const struct json **root, struct error *error)
{
    struct text document = {.arena = arena};

    *root = NULL;
    if (file_read(AT_FDCWD, path, &document, error) < 0)
        return error->code == ENOENT ? 0 : -1;
    return toml_parse(arena, &document, root, error) < 0 ? fail_within(error, "%s", path) : 0;
}

struct toml_lines toml_lines(const struct json *member)
{
    return member ? ((const struct node *)member)->lines : (struct toml_lines){0};
}

/* JSON's escapes are among TOML's. */
const char *toml_quote(struct arena *arena, const char *string)
{
    struct text quoted = {.arena = arena};

    put_string(&(struct json_writer){.out = &quoted}, NULL, string);
    return trim(quoted.bytes);
}

const char *toml_key(struct arena *arena, const char *key)
{
    return *key && !key[strspn(key, BARE_KEY)] ? key : toml_quote(arena, key);
}

const char *toml_array(struct arena *arena, strings items)
{
    strings quoted = {0};

    each (item, items)
        *PUSH(arena, &quoted) = toml_quote(arena, *item);
    return arena_printf(arena, "[%s]", join(arena, quoted, ", "));
}
