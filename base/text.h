/* Builds, splits, compares, escapes and hashes strings, and parses numbers. */
#pragma once

#include "base/arena.h"

#include <string.h>

/* A string that grows. Start with `struct text text = {.arena = arena}`. */
struct text {
    struct arena *arena;
    char *bytes;
    size_t length, capacity;
};

void text_grow(struct text *text, size_t more);

/* Makes room for `more` bytes and a NUL, and returns the end of the text. The caller then advances `length`. */
static inline char *text_reserve(struct text *text, size_t more)
{
    if (!text->bytes || text->length + more >= text->capacity)
        text_grow(text, more);
    return text->bytes + text->length;
}

void text_append(struct text *text, const char *bytes, size_t length);
void text_add(struct text *text, const char *string);
void text_printf(struct text *text, const char *format, ...) PRINTF(2, 3);
/* The text so far, without a copy; "" if nothing has been added. */
const char *text_string(const struct text *text);

/* Whether two strings are equal. NULL equals only NULL. */
static inline bool same(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static inline bool starts_with(const char *string, const char *prefix)
{
    return strncmp(string, prefix, strlen(prefix)) == 0;
}

/* A list of the arguments, valid until the end of the enclosing block. It cannot be pushed to. */
#define STRINGS(...) ((strings){(const char *[]){__VA_ARGS__}, LENGTH(((const char *[]){__VA_ARGS__}))})

bool starts_with_any(const char *string, strings prefixes);
bool ends_with(const char *string, const char *suffix);
/* Cuts trailing white space off in place, and returns a pointer past the leading white space. */
char *trim(char *string);
char *lowercase(struct arena *arena, const char *string);
/* Splits at any character of `separators`, trims the pieces, and drops the empty ones. `string` may be NULL. */
strings split(struct arena *arena, const char *string, const char *separators);
const char *join(struct arena *arena, strings list, const char *separator);
bool strings_contain(strings list, const char *string);
bool strings_equal(strings a, strings b);
/* Compares two items of a `strings`, for SORT or qsort(3). */
int compare_strings(const void *a, const void *b);

/* Decodes the first character of `string`, and returns its length in bytes; 0 if it is not valid UTF-8. */
size_t utf8_decode(const char *string, uint32_t *code_point);
/* Whether a character is a terminal control, or a Unicode mark that breaks a line or reorders its text. */
bool is_control(uint32_t code_point);
/* A copy that is safe on a terminal and in a log: controls and broken UTF-8 become \xNN. NULL gives "". */
const char *printable(struct arena *arena, const char *string);

/* Parses a decimal or 0x number. Returns false for NULL, a sign, trailing text or overflow. */
bool parse_u64(const char *string, uint64_t *value);
/* Parses a finite number. Returns false for NULL or trailing text. */
bool parse_double(const char *string, double *value);

/* 64-bit FNV-1a, which is not cryptographic. Start from HASH_SEED. Hashes are stored, so never change this. */
#define HASH_SEED UINT64_C(0xcbf29ce484222325)
uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t length);
uint64_t hash_string(const char *string);

/* Copies strings into an arena, and reuses recent copies of equal strings. Start with `{.arena = arena}`. */
struct interner {
    struct arena *arena;
    const char *recent[512]; /* by hash */
};

/* Returns a copy of `string` that may be shared, or NULL for NULL. */
const char *intern(struct interner *interner, const char *string);

/* The number of one-letter edits that turn `a` into `b`, ignoring case. Swapping neighbours is one edit. */
size_t edit_distance(const char *a, const char *b);
/* A suffix for a message, such as `; did you mean "a" or "b"?`. It is "" if no candidate resembles `word`. */
const char *did_you_mean(struct arena *arena, const char *word, strings candidates);
