#include "base/text.h"

#include "base/decimal.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

void text_grow(struct text *text, size_t more)
{
    text->capacity = MAX(text->capacity * 2, text->length + more + 64);

    char *grown = arena_alloc(text->arena, text->capacity, 1);
    text->bytes = text->bytes ? memcpy(grown, text->bytes, text->length) : grown;
}

void text_append(struct text *text, const char *bytes, size_t length)
{
    memcpy(text_reserve(text, length), bytes, length);
    text->length += length;
    text->bytes[text->length] = '\0';
}

void text_add(struct text *text, const char *string)
{
    text_append(text, string, strlen(string));
}

void text_printf(struct text *text, const char *format, ...)
{
    for (size_t needed = 32;;) {
        char *end = text_reserve(text, needed);
        va_list arguments;

        va_start(arguments, format);
        needed = (size_t)vsnprintf(end, text->capacity - text->length, format, arguments);
        va_end(arguments);
        if (text->length + needed < text->capacity) {
            text->length += needed;
            return;
        }
    }
}

const char *text_string(const struct text *text)
{
    return text->bytes ? text->bytes : "";
}

bool starts_with_any(const char *string, strings prefixes)
{
    each (prefix, prefixes)
        if (starts_with(string, *prefix))
            return true;
    return false;
}

bool ends_with(const char *string, const char *suffix)
{
    size_t length = strlen(string), suffix_length = strlen(suffix);

    return length >= suffix_length && same(string + length - suffix_length, suffix);
}

char *trim(char *string)
{
    while (isspace((unsigned char)*string))
        string++;
    for (size_t end = strlen(string); end && isspace((unsigned char)string[end - 1]); end--)
        string[end - 1] = '\0';
    return string;
}

char *lowercase(struct arena *arena, const char *string)
{
    char *copy = arena_strndup(arena, string, strlen(string));

    for (char *c = copy; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    return copy;
}

strings split(struct arena *arena, const char *string, const char *separators)
{
    strings pieces = {0};

    while (string && *string) {
        size_t length = strcspn(string, separators);
        const char *piece = trim(arena_strndup(arena, string, length));

        if (*piece)
            *PUSH(arena, &pieces) = piece;
        string += length + (string[length] != '\0');
    }
    return pieces;
}

const char *join(struct arena *arena, strings list, const char *separator)
{
    struct text joined = {.arena = arena};

    each (item, list)
        text_printf(&joined, "%s%s", item == list.items ? "" : separator, *item);
    return text_string(&joined);
}

bool strings_contain(strings list, const char *string)
{
    each (item, list)
        if (same(*item, string))
            return true;
    return false;
}

bool strings_equal(strings a, strings b)
{
    for (size_t i = 0; i < a.count && a.count == b.count; i++)
        if (!same(a.items[i], b.items[i]))
            return false;
    return a.count == b.count;
}

int compare_strings(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

size_t utf8_decode(const char *string, uint32_t *code_point)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)string;

    *code_point = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc2 || bytes[0] > 0xf4)
        return 0;
    size_t length = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    uint32_t value = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (bytes[i] & 0x3fU);
    }
    if (value < smallest[length] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
        return 0;
    *code_point = value;
    return length;
}

bool is_control(uint32_t c)
{
    return c < 0x20 || (c >= 0x7f && c < 0xa0) || (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

const char *printable(struct arena *arena, const char *string)
{
    struct text clean = {.arena = arena};

    while (string && *string) {
        const char *start = string;
        uint32_t code_point;

        for (size_t length; (length = utf8_decode(string, &code_point)) && !is_control(code_point);)
            string += length;
        text_append(&clean, start, (size_t)(string - start));
        if (*string)
            text_printf(&clean, "\\x%02x", (unsigned char)*string++);
    }
    return text_string(&clean);
}

bool parse_u64(const char *string, uint64_t *value)
{
    char *end;

    if (!string || !isdigit((unsigned char)string[0]))
        return false;
    errno = 0;
    *value = strtoull(string, &end, string[0] == '0' && tolower(string[1]) == 'x' ? 16 : 10);
    return !*end && !errno;
}

bool parse_double(const char *string, double *value)
{
    const char *end;

    if (!string || !*string)
        return false;
    *value = decimal_parse(string, &end);
    return !*end && isfinite(*value);
}

uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * UINT64_C(0x100000001b3);
    return hash;
}

uint64_t hash_string(const char *string)
{
    return string ? hash_bytes(HASH_SEED, string, strlen(string)) : HASH_SEED;
}

enum { LONGEST_WORD = 127, MOST_SUGGESTIONS = 3 };

size_t edit_distance(const char *a, const char *b)
{
    size_t a_length = strnlen(a, LONGEST_WORD), b_length = strnlen(b, LONGEST_WORD);
    size_t rows[3][LONGEST_WORD + 1] = {0};

    for (size_t j = 0; j <= b_length; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= a_length; i++) {
        size_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];

        row[0] = i;
        for (size_t j = 1; j <= b_length; j++) {
            size_t replaced = above[j - 1] + (tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]));

            row[j] = MIN(replaced, MIN(above[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                row[j] = MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

const char *did_you_mean(struct arena *arena, const char *word, strings candidates)
{
    size_t limit = MIN(strlen(word) / 3 + 1, 5), best = limit;
    strings nearest = {0};

    each (candidate, candidates) {
        size_t distance = edit_distance(word, *candidate);

        if (strlen(word) >= 4 && strcasestr(*candidate, word))
            distance = MIN(distance, limit);
        if (distance < best) {
            best = distance;
            nearest = (strings){0};
        }
        if (distance == best && nearest.count < MOST_SUGGESTIONS && !strings_contain(nearest, *candidate))
            *PUSH(arena, &nearest) = *candidate;
    }
    return nearest.count ? arena_printf(arena, "; did you mean \"%s\"?", join(arena, nearest, "\" or \"")) : "";
}

const char *intern(struct interner *interner, const char *string)
{
    const char **recent = &interner->recent[hash_string(string) % LENGTH(interner->recent)];

    if (string && !same(*recent, string))
        *recent = arena_strdup(interner->arena, string);
    return string ? *recent : NULL;
}
