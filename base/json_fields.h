/*
 * Maps the members of a struct to the members of a JSON object. One table then serves for writing, reading and copying,
 * so that the three cannot disagree.
 */
#pragma once

#include "base/json_writer.h"

#include <stddef.h>

enum field_type { FIELD_STRING, FIELD_STRINGS, FIELD_BOOL, FIELD_DOUBLE, FIELD_UNSIGNED };

/* What is written for a value that is NULL, false or 0: the value itself, null, or nothing. */
enum field_presence { FIELD_ALWAYS, FIELD_OR_NULL, FIELD_IF_SET };

/* A table of fields ends with an entry that has no key. */
struct json_field {
    const char *key;
    size_t offset, size;
    enum field_type type;
    enum field_presence presence;
};

/*
 * An entry for `member` of `struct owner`, as in FIELD(run, "late", late, ALWAYS). The member is a `const char *`,
 * `strings`, bool or double; any other type is taken for an integer, which must have 32 or 64 bits and must not be
 * negative.
 */
/* clang-format off */
#define FIELD(owner, key, member, presence)                                                                            \
    {key, offsetof(struct owner, member), sizeof((struct owner *)0)->member,                                           \
     _Generic(((struct owner *)0)->member, const char *: FIELD_STRING, strings: FIELD_STRINGS, bool: FIELD_BOOL,       \
              double: FIELD_DOUBLE, default: FIELD_UNSIGNED),                                                          \
     FIELD_##presence}
/* clang-format on */

/* Writes the fields of `object` as members of the JSON object that is open. */
void put_fields(struct json_writer *writer, const struct json_field *fields, const void *object);
/* Writes them as a JSON object of their own, under `key`. */
void put_struct(struct json_writer *writer, const char *key, const struct json_field *fields, const void *object);
/*
 * Sets each field of `object` from `json`, which may be NULL. A JSON member that is missing or of the wrong type gives
 * NULL, false or 0. Strings point into `json`; lists are allocated in `arena`.
 */
void get_fields(struct arena *arena, const struct json *json, const struct json_field *fields, void *object);
/* Replaces the strings and lists of strings in `object` with copies in the interner's arena. */
void intern_fields(struct interner *interner, const struct json_field *fields, void *object);
