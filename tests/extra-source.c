/*
 * A source that only tests have. It emits one number and one table that nothing in the product knows of: the length of
 * the container's name, and how often each letter occurs in it. Linked before the library, this file's list of extra
 * sources takes the place of the product's.
 */
#include "source/registry.h"

static const struct number_type numbers[] = {{"name_length", "", KIND_COUNTER, "Bytes in the container's name"}, {0}};

static const struct table_type letters_table = {
    .name = "letters",
    .row_name = "letter",
    .title = "Letters in the name",
    .columns = {"letter"},
    .value_name = "times",
    .unit = "",
    .most_rows = 3,
};

static enum attach_result attach(struct source *source, const struct source_target *target, struct error *error)
{
    if (!target->container || !target->container->name)
        return refuse_attach(ATTACH_UNAVAILABLE, error, "the container has no name");
    source->state = arena_strdup(source->arena, target->container->name);
    return ATTACH_OK;
}

static void emit(struct source *source, struct emitter *out)
{
    const char *name = source->state;
    struct table *letters = emit_table(out, &letters_table, STATUS_COUNTED, NULL);

    for (const char *at = name; *at; at++)
        emit_row(out, letters, (struct table_row){{(char[]){*at, '\0'}}, 1});
    emit_number(out, &numbers[0], (struct measurement){strlen(name), .setup.is_known = true});
}

static void save(const struct source *source, struct json_writer *writer)
{
    put_string(writer, "name", source->state);
}

static enum attach_result restore(struct source *source, const struct source_target *target, const struct json *saved)
{
    (void)target;
    source->state = arena_strdup(source->arena, json_get_string(saved, "name"));
    return source->state ? ATTACH_OK : ATTACH_FAILED;
}

static const struct source_type letters_source = {"letters",    numbers,      attach,
                                                  .emit = emit, .save = save, .restore = restore};

extern const struct source_type totals_source, exit_source, attribution_source;
const struct source_type *const extra_sources[] = {&totals_source, &exit_source, &attribution_source, &letters_source,
                                                   NULL};
