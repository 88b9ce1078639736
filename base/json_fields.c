#include "base/json_fields.h"

static uint64_t unsigned_at(const void *member, size_t size)
{
    return size == sizeof(uint64_t) ? *(const uint64_t *)member : *(const uint32_t *)member;
}

static bool is_set(const struct json_field *field, const void *member)
{
    static const char zeros[sizeof(strings)];

    return memcmp(member, zeros, field->size) != 0;
}

void put_fields(struct json_writer *writer, const struct json_field *fields, const void *object)
{
    for (const struct json_field *field = fields; field->key; field++) {
        const void *member = (const char *)object + field->offset;
        if (field->presence != FIELD_ALWAYS && !is_set(field, member)) {
            if (field->presence == FIELD_OR_NULL)
                put_null(writer, field->key);
        } else if (field->type == FIELD_STRING) {
            put_string(writer, field->key, *(const char *const *)member);
        } else if (field->type == FIELD_STRINGS) {
            put_strings(writer, field->key, *(const strings *)member);
        } else if (field->type == FIELD_BOOL) {
            put_bool(writer, field->key, *(const bool *)member);
        } else if (field->type == FIELD_DOUBLE) {
            put_double(writer, field->key, *(const double *)member, 15);
        } else {
            put_u64(writer, field->key, unsigned_at(member, field->size));
        }
    }
}

void put_struct(struct json_writer *writer, const char *key, const struct json_field *fields, const void *object)
{
    put_object(writer, key);
    put_fields(writer, fields, object);
    end_object(writer);
}

void get_fields(struct arena *arena, const struct json *json, const struct json_field *fields, void *object)
{
    for (const struct json_field *field = fields; field->key; field++) {
        void *member = memset((char *)object + field->offset, 0, field->size);
        if (field->type == FIELD_STRING)
            *(const char **)member = json_get_string(json, field->key);
        else if (field->type == FIELD_STRINGS)
            *(strings *)member = json_strings(arena, json_get(json, field->key));
        else if (field->type == FIELD_BOOL)
            *(bool *)member = json_get_bool(json, field->key);
        else if (field->type == FIELD_DOUBLE)
            json_double(json_get(json, field->key), member);
        else if (field->size == sizeof(uint64_t))
            *(uint64_t *)member = json_get_u64(json, field->key);
        else
            *(uint32_t *)member = (uint32_t)json_get_u64(json, field->key);
    }
}

void intern_fields(struct interner *interner, const struct json_field *fields, void *object)
{
    for (const struct json_field *field = fields; field->key; field++) {
        void *member = (char *)object + field->offset;
        if (field->type == FIELD_STRING)
            *(const char **)member = intern(interner, *(const char **)member);
        if (field->type != FIELD_STRINGS)
            continue;
        const strings original = *(strings *)member;
        *(strings *)member = (strings){0};
        each (string, original)
            *PUSH(interner->arena, (strings *)member) = intern(interner, *string);
    }
}
