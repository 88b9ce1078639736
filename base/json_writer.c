#include "base/json_writer.h"

#include <math.h>

static bool is_plain_ascii(char c)
{
    return c >= ' ' && c <= '~' && c != '"' && c != '\\';
}

static void quote(struct text *out, const char *string)
{
    const char *plain = string;

    text_append(out, "\"", 1);
    while (*string) {
        if (is_plain_ascii(*string)) {
            string++;
            continue;
        }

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
    text_append(out, "\"", 1);
}

static void new_line(struct json_writer *writer)
{
    text_add(writer->out, "\n");
    for (unsigned i = 0; i < writer->depth; i++)
        text_add(writer->out, "  ");
}

static void begin_value(struct json_writer *writer, const char *key)
{
    if (writer->after_value)
        text_add(writer->out, ",");
    if (writer->depth && writer->depth <= writer->line_depth)
        new_line(writer);
    else if (writer->after_value && writer->line_depth)
        text_add(writer->out, " ");
    if (key) {
        quote(writer->out, key);
        text_add(writer->out, writer->line_depth ? ": " : ":");
    }
    writer->after_value = true;
}

static void put_word(struct json_writer *writer, const char *key, const char *word)
{
    begin_value(writer, key);
    text_add(writer->out, word);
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
    text_add(writer->out, bracket);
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
    put_word(writer, key, string ? "" : "null");
    if (string)
        quote(writer->out, string);
}

void put_u64(struct json_writer *writer, const char *key, uint64_t number)
{
    char digits[21] = "", *first = digits + sizeof digits - 1;

    do
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    put_word(writer, key, first);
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
    put_word(writer, key, isfinite(number) ? "" : "null");
    if (isfinite(number))
        text_printf(writer->out, "%.*g", digits, number);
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
