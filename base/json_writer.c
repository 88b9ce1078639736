#include "base/json_writer.h"

#include "base/decimal.h"

#include <math.h>

/* An export is mostly keys and short strings, so those are copied byte by byte into room that is reserved once. */
enum { LONGEST_PLAIN = 96 };

static bool is_plain_ascii(char c)
{
    return c >= ' ' && c <= '~' && c != '"' && c != '\\';
}

/* Ends the text at `end`, which lies in the room that text_reserve has made. */
static void end_at(struct text *out, char *end)
{
    *end = '\0';
    out->length = (size_t)(end - out->bytes);
}

static void add_escaped(struct text *out, const char *string)
{
    const char *plain = string;

    while (*string) {
        uint32_t code_point;
        size_t length = utf8_decode(string, &code_point);

        if (length && !is_control(code_point) && code_point != '"' && code_point != '\\') {
            string += length;
            continue;
        }
        text_append(out, plain, (size_t)(string - plain));
        if (length && !is_control(code_point))
            text_printf(out, "\\%c", *string);
        else
            text_printf(out, "\\u%04x", length ? code_point : 0xfffd);
        plain = string += MAX(length, 1);
    }
    text_append(out, plain, (size_t)(string - plain));
}

static void quote(struct text *out, const char *string)
{
    char *at = text_reserve(out, LONGEST_PLAIN + 2), *last = at + LONGEST_PLAIN;

    *at++ = '"';
    while (is_plain_ascii(*string) && at <= last)
        *at++ = *string++;
    if (*string) {
        end_at(out, at);
        add_escaped(out, string);
        at = text_reserve(out, 1);
    }
    *at++ = '"';
    end_at(out, at);
}

/* Inline, so that the compiler knows the length of a literal. */
static inline __attribute__((always_inline)) void add_word(struct text *out, const char *word)
{
    size_t length = strlen(word);

    end_at(out, mempcpy(text_reserve(out, length), word, length));
}

static void new_line(struct json_writer *writer)
{
    add_word(writer->out, "\n");
    for (unsigned i = 0; i < writer->depth; i++)
        add_word(writer->out, "  ");
}

static void begin_value(struct json_writer *writer, const char *key)
{
    bool starts_line = writer->depth && writer->depth <= writer->line_depth;

    if (writer->after_value)
        add_word(writer->out, ",");
    if (starts_line)
        new_line(writer);
    else if (writer->after_value && writer->line_depth)
        add_word(writer->out, " ");
    if (key) {
        quote(writer->out, key);
        add_word(writer->out, ":");
        if (writer->line_depth)
            add_word(writer->out, " ");
    }
    writer->after_value = true;
}

static inline __attribute__((always_inline)) void put_word(struct json_writer *writer, const char *key,
                                                           const char *word)
{
    begin_value(writer, key);
    add_word(writer->out, word);
}

static void open_container(struct json_writer *writer, const char *key, const char *bracket)
{
    put_word(writer, key, bracket);
    writer->depth++;
    writer->after_value = false;
}

static void close_container(struct json_writer *writer, const char *bracket)
{
    if (writer->depth-- <= writer->line_depth && writer->after_value)
        new_line(writer);
    add_word(writer->out, bracket);
    writer->after_value = writer->depth > 0;
    if (!writer->depth && writer->line_depth)
        text_add(writer->out, "\n");
}

void put_object(struct json_writer *writer, const char *key)
{
    open_container(writer, key, "{");
}

void end_object(struct json_writer *writer)
{
    close_container(writer, "}");
}

void put_array(struct json_writer *writer, const char *key)
{
    open_container(writer, key, "[");
}

void end_array(struct json_writer *writer)
{
    close_container(writer, "]");
}

void put_null(struct json_writer *writer, const char *key)
{
    put_word(writer, key, "null");
}

void put_bool(struct json_writer *writer, const char *key, bool value)
{
    put_word(writer, key, value ? "true" : "false");
}

void put_string(struct json_writer *writer, const char *key, const char *string)
{
    begin_value(writer, key);
    if (string)
        quote(writer->out, string);
    else
        add_word(writer->out, "null");
}

void put_u64(struct json_writer *writer, const char *key, uint64_t number)
{
    put_word(writer, key, decimal_of_u64((char[DECIMAL_SIZE]){0}, number));
}

void put_index(struct json_writer *writer, const char *key, int index)
{
    if (index < 0)
        put_null(writer, key);
    else
        put_u64(writer, key, (uint64_t)index);
}

void put_double(struct json_writer *writer, const char *key, double number, int digits)
{
    put_word(writer, key, isfinite(number) ? decimal_of_double((char[DECIMAL_SIZE]){0}, number, digits) : "null");
}

void put_strings(struct json_writer *writer, const char *key, strings list)
{
    put_array(writer, key);
    each (item, list)
        put_string(writer, NULL, *item);
    end_array(writer);
}

void put_tree(struct json_writer *writer, const char *key, const struct json *value)
{
    if (value->type == JSON_ARRAY || value->type == JSON_OBJECT) {
        open_container(writer, key, value->type == JSON_ARRAY ? "[" : "{");
        json_each (child, value)
            put_tree(writer, child->key, child);
        close_container(writer, value->type == JSON_ARRAY ? "]" : "}");
    } else if (value->type == JSON_NUMBER) {
        put_word(writer, key, value->text);
    } else if (value->type == JSON_TRUE || value->type == JSON_FALSE) {
        put_bool(writer, key, value->type == JSON_TRUE);
    } else {
        put_string(writer, key, value->text);
    }
}
