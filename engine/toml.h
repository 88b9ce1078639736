/* TOML, in which engines keep their configuration, as a JSON tree. Debian and RHEL have no C library for it. */
#pragma once

#include "base/json.h"
#include "base/text.h"

/* Numbers and dates are JSON_NUMBER, as written and unchecked. An error starts with "line N:". */
int toml_parse(struct arena *arena, const struct text *document, const struct json **root, struct error *error);
/* A file that does not exist gives NULL. An error names the file. */
int toml_load(struct arena *arena, const char *path, const struct json **root, struct error *error);

/* The lines, counted from 1, of a key with its value, or of a table's header. */
struct toml_lines {
    unsigned first, last;
};

/* For a member of such a tree. Both are 0 for NULL, and for a table that only its children's headers imply. */
struct toml_lines toml_lines(const struct json *member);

/* As TOML writes them. */
const char *toml_quote(struct arena *arena, const char *string);
const char *toml_key(struct arena *arena, const char *key);
const char *toml_array(struct arena *arena, strings items);
