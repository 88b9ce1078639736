/* Strings: building, splitting, cleaning, hashing and reading numbers. */
#pragma once

#include "base/arena.h"

#include <string.h>

/* A string that grows. Start with `struct text text = {.arena = arena}`. */
struct text {
    struct arena *arena;
    char *bytes;
    size_t length, capacity;
};

/* Room for `more` bytes and a NUL after the current end. */
char *text_reserve(struct text *text, size_t more);
void text_append(struct text *text, const char *bytes, size_t length);
void text_add(struct text *text, const char *string);
void text_printf(struct text *text, const char *format, ...) PRINTF(2, 3);
const char *text_string(const struct text *text);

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
/* In place. */
char *trim(char *string);
char *lowercase(struct arena *arena, const char *string);
/* The trimmed, non-empty pieces between any of the separators. */
strings split(struct arena *arena, const char *string, const char *separators);
const char *join(struct arena *arena, strings list, const char *separator);
bool strings_contain(strings list, const char *string);
bool strings_equal(strings a, strings b);
/* For qsort over strings. */
int compare_strings(const void *a, const void *b);

/* The length of the valid UTF-8 sequence at the start of a non-empty string, or 0. */
size_t utf8_decode(const char *string, uint32_t *code_point);
/* Terminal controls, and the marks that reorder or break a line. */
bool is_control(uint32_t code_point);
/* A copy that is safe on a terminal and in a log: controls and broken UTF-8 become \xNN. NULL gives "". */
const char *printable(struct arena *arena, const char *string);

/* The whole string as a decimal or 0x number. */
bool parse_u64(const char *string, uint64_t *value);
/* The whole string as a finite number. */
bool parse_double(const char *string, double *value);

/* FNV-1a, for naming files and noticing changes. Its values are stored, so it must stay as it is. */
#define HASH_SEED UINT64_C(0xcbf29ce484222325)
uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t length);
uint64_t hash_string(const char *string);

/* Copies strings into an arena, and as a rule only once those that recur. Start with `{.arena = arena}`. */
struct interner {
    struct arena *arena;
    const char *recent[512]; /* by hash */
};

/* NULL gives NULL. */
const char *intern(struct interner *interner, const char *string);

/* Edits that turn a into b, without regard to case; swapping two neighbours is one edit. */
size_t edit_distance(const char *a, const char *b);
/* "; did you mean "a" or "b"?" with the candidates nearest to a mistyped word, or "" if none is near. */
const char *did_you_mean(struct arena *arena, const char *word, strings candidates);
