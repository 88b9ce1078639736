/* Parses engines' TOML configuration into a JSON tree. Debian and RHEL ship no C library for TOML. */
#pragma once

#include "base/json.h"
#include "base/text.h"

/* Numbers and dates become JSON_NUMBER, as written and unchecked. A syntax error starts with "line N:". */
int toml_parse(struct arena *arena, const struct text *document, const struct json **root, struct error *error);
/* Parses the file at `path`. A missing file is no error, and sets `*root` to NULL. An error names the file. */
int toml_load(struct arena *arena, const char *path, const struct json **root, struct error *error);

/* The lines, counted from 1, of a key with its value, or of a table's header. */
struct toml_lines {
    unsigned first, last;
};

/* `member` must come from toml_parse. Gives 0 for NULL, and for a table that only its subtables' headers imply. */
struct toml_lines toml_lines(const struct json *member);

/* Format a string, a key, and an array of strings in TOML's syntax. */
const char *toml_quote(struct arena *arena, const char *string);
const char *toml_key(struct arena *arena, const char *key);
const char *toml_array(struct arena *arena, strings items);
