/*
 * Writes JSON that is safe to print: valid UTF-8, with every terminal control escaped. yajl's generator ensures
 * neither, and has only signed integers. `key` names a member of an object, and is NULL in an array or at the top.
 */
#pragma once

#include "base/json.h"
#include "base/text.h"

/* Start with `{.out = &text}`, and optionally `line_depth`. The other members are private. */
struct json_writer {
    struct text *out;
    unsigned line_depth; /* values nested this deep or less start a line; 0 gives one line */
    unsigned depth;
    bool after_value;
};

void put_object(struct json_writer *writer, const char *key);
void end_object(struct json_writer *writer);
void put_array(struct json_writer *writer, const char *key);
void end_array(struct json_writer *writer);

/* Writes null if `string` is NULL. */
void put_string(struct json_writer *writer, const char *key, const char *string);
void put_u64(struct json_writer *writer, const char *key, uint64_t number);
/* Writes `digits` significant digits, or null for NaN and infinity. */
void put_double(struct json_writer *writer, const char *key, double number, int digits);
void put_bool(struct json_writer *writer, const char *key, bool value);
void put_null(struct json_writer *writer, const char *key);
/* Writes null if `index` is negative. */
void put_index(struct json_writer *writer, const char *key, int index);
void put_strings(struct json_writer *writer, const char *key, strings list);
void put_tree(struct json_writer *writer, const char *key, const struct json *value);
