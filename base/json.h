/* JSON documents as trees. The accessors take NULL and values of the wrong type, so that look-ups chain. */
#pragma once

#include "base/error.h"

enum json_type { JSON_NULL, JSON_FALSE, JSON_TRUE, JSON_NUMBER, JSON_STRING, JSON_ARRAY, JSON_OBJECT };

struct json {
    enum json_type type;
    const char *key;  /* of an object's member */
    const char *text; /* a string, or a number as written, so that 64-bit counts stay exact */
    struct json *first, *next;
};

#define json_each(item, parent) for (const struct json *item = json_first(parent); item; item = item->next)

/*
 * Takes a byte-order mark and comments. An empty document gives NULL. An error starts with "LINE:COLUMN:", and *root
 * then holds what came before it.
 */
int json_parse(struct arena *arena, const char *bytes, size_t length, const struct json **root, struct error *error);
/* The same for one value, whatever follows it. */
int json_parse_first(struct arena *arena, const char *bytes, size_t length, const struct json **root,
                     struct error *error);
/* An error starts with "PATH:". */
int json_load(struct arena *arena, int dir, const char *path, const struct json **root, struct error *error);

/* The item lives in `arena`, which is freed afterwards unless the visitor adopts it. Returns whether to go on. */
typedef bool json_item_visitor(void *context, struct arena *arena, const struct json *item);
/* Each item of a file that holds an array, of any length, as it is read; or else the file's one value. */
int json_load_each(const char *path, json_item_visitor *visit, void *context, struct error *error);

/* For parsers: an escaped NUL would cut a C string short, and make two names look alike. */
void json_replace_nuls(char *string, size_t length);

static inline bool json_is(const struct json *value, enum json_type type)
{
    return value && value->type == type;
}

static inline const struct json *json_first(const struct json *parent)
{
    return parent ? parent->first : NULL;
}

/* The last member of that name. */
const struct json *json_get(const struct json *object, const char *key);
const char *json_string(const struct json *value);
/* Those among an array's items. */
strings json_strings(struct arena *arena, const struct json *array);
bool json_u64(const struct json *value, uint64_t *number);
bool json_double(const struct json *value, double *number);

/* A member's value, or NULL, 0 or false. */
const char *json_get_string(const struct json *object, const char *key);
uint64_t json_get_u64(const struct json *object, const char *key);
bool json_get_bool(const struct json *object, const char *key);
