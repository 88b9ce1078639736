#include "node/queries.h"

#include "base/child.h"
#include "base/clock.h"
#include "engine/hook_call.h"

#define QUERY_TIMEOUT (20 * SECOND)
/* The command's memory counts against the limit of the agent's container. */
enum { MOST_RUNS_LISTED = 1000, LONGEST_OUTPUT = 16 << 20, EXIT_USAGE = 2 };

#define SELECTION "name image namespace pod pod-uid workload label digest "

static const struct query_type {
    const char *path;
    const char *options, *flags;
    const char *fixed; /* an argument that it always gets; may be NULL */
} query_types[] = {
    {"/show", SELECTION "format", "with-setup", NULL},
    {"/ls", SELECTION "since until by limit format", "with-setup", NULL},
    {"/top", SELECTION "sort", "", "--iterations=1"},
    {"/doctor", "", "json", "--no-trial"},
};

static int add_argument(struct arena *arena, const struct query_type *type, const char *argument, strings *command,
                        struct error *error)
{
    const char *key = arena_strndup(arena, argument, strcspn(argument, "="));
    const char *value = argument[strlen(key)] ? argument + strlen(key) + 1 : "";
    uint64_t limit;

    if (same(key, "timeout")) /* kubectl tells its own */
        return 0;
    if (strings_contain(split(arena, type->flags, " "), key)) {
        *PUSH(arena, command) = arena_printf(arena, "--%s", key);
        return 0;
    }
    if (!strings_contain(split(arena, type->options, " "), key))
        return fail(error, "\"%s\" does not take --%.100s through kubectl", type->path + 1, key);
    if (same(key, "limit") && (!parse_u64(value, &limit) || !limit || limit > MOST_RUNS_LISTED))
        return fail(error, "--limit takes a number from 1 to %d through kubectl", MOST_RUNS_LISTED);
    *PUSH(arena, command) = arena_printf(arena, "--%s=%s", key, value);
    return 0;
}

static int make_command(struct arena *arena, const struct config *config, const char *path, strings arguments,
                        strings *command, struct error *error)
{
    const struct query_type *type = query_types;
    const char *program = own_program_path(arena, "oci-perf", error);

    while (type < query_types + LENGTH(query_types) && !same(type->path, path))
        type++;
    if (type == query_types + LENGTH(query_types))
        return fail(error, "the agent answers show, ls, top and doctor");
    if (!program)
        return -1;
    *PUSH(arena, command) = program;
    if (config->path)
        *PUSH(arena, command) = arena_printf(arena, "--config=%s", config->path);
    *PUSH(arena, command) = type->path + 1;
    if (type->fixed)
        *PUSH(arena, command) = type->fixed;
    each (argument, arguments)
        if (add_argument(arena, type, *argument, command, error) < 0)
            return -1;
    return 0;
}

static const char *refusal(struct arena *arena, int status, const char *message)
{
    return arena_printf(arena, "%d 1\noci-perf: %s\n", status, printable(arena, message));
}

const char *query_answer(struct arena *arena, const struct config *config, const char *path, strings arguments)
{
    struct text output = {.arena = arena}, errors = {.arena = arena}, answer = {.arena = arena};
    strings command = {0};
    struct error error;

    if (make_command(arena, config, path, arguments, &command, &error) < 0)
        return refusal(arena, EXIT_USAGE, error.message);

    int status =
        child_run(command, (struct child_streams){NULL, &output, &errors}, monotonic_ns() + QUERY_TIMEOUT, &error);
    if (status < 0)
        return refusal(arena, EXIT_FAILURE, error.message);
    if (output.length > LONGEST_OUTPUT)
        return refusal(arena, EXIT_FAILURE, "the answer is over 16 MiB; select fewer runs");

    strings lines = split(arena, text_string(&errors), "\n");
    text_printf(&answer, "%d %zu\n", status, lines.count);
    each (line, lines)
        text_printf(&answer, "%s\n", *line);
    text_add(&answer, text_string(&output));
    return answer.bytes;
}
