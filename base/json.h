/* Parses JSON into a tree. The accessors accept NULL and values of the wrong type, so look-ups can be chained. */
#pragma once

#include "base/error.h"

enum json_type { JSON_NULL, JSON_FALSE, JSON_TRUE, JSON_NUMBER, JSON_STRING, JSON_ARRAY, JSON_OBJECT };

struct json {
    enum json_type type;
    const char *key;           /* NULL unless the value is a member of an object */
    const char *text;          /* a string, or a number as written, so that 64-bit counts stay exact */
    struct json *first, *next; /* the first child of an array or object; the next sibling */
};

#define json_each(item, parent) for (const struct json *item = json_first(parent); item; item = item->next)

/*
 * Parses a document, which may have a byte-order mark and comments. An empty document sets *root to NULL. Fails for bad
 * syntax, or too deep or too many values: the message starts with "LINE:COLUMN:", and *root holds what came before.
 */
int json_parse(struct arena *arena, const char *bytes, size_t length, const struct json **root, struct error *error);
/* Like json_parse, but ignores whatever follows the first value. */
int json_parse_first(struct arena *arena, const char *bytes, size_t length, const struct json **root,
                     struct error *error);
/* Reads a file with file_read, and parses it with json_parse. An error's message starts with "PATH:". */
int json_load(struct arena *arena, int dir, const char *path, const struct json **root, struct error *error);

/* `item` lives in `arena`, which is freed after the call unless the visitor adopts it. Returns false to stop. */
typedef bool json_item_visitor(void *context, struct arena *arena, const struct json *item);
/* Visits each item of a file's array as it is read, or else the file's only value. Fails as json_load does. */
int json_load_each(const char *path, json_item_visitor *visit, void *context, struct error *error);

/* Replaces each NUL with U+001A. A NUL would end a C string early, and make different names compare equal. */
void json_replace_nuls(char *string, size_t length);

static inline bool json_is(const struct json *value, enum json_type type)
{
    return value && value->type == type;
}

static inline const struct json *json_first(const struct json *parent)
{
    return parent ? parent->first : NULL;
}

/* The last member called `key`, or NULL. */
const struct json *json_get(const struct json *object, const char *key);
/* The text of a string; NULL for any other value. */
const char *json_string(const struct json *value);
/* The strings among an array's items. They point into the tree. */
strings json_strings(struct arena *arena, const struct json *array);
/* These return false unless `value` is a number that fits the type. */
bool json_u64(const struct json *value, uint64_t *number);
bool json_double(const struct json *value, double *number);

/* The value of the member `key`; NULL, 0 or false if it is missing or has another type. */
const char *json_get_string(const struct json *object, const char *key);
uint64_t json_get_u64(const struct json *object, const char *key);
bool json_get_bool(const struct json *object, const char *key);
