#include "oci/conmon.h"

#include "base/process.h"

/* The runtime may still stand between conmon and the container's first process. */
enum { MOST_GENERATIONS = 4 };

/* The arguments after this option are another program's command line. */
#define EXIT_COMMAND "--exit-command"

static const char *value_of(strings arguments, const char *letter, const char *word)
{
    for (size_t i = 1; i + 1 < arguments.count && !same(arguments.items[i], EXIT_COMMAND); i++)
        if (same(arguments.items[i], letter) || same(arguments.items[i], word))
            return arguments.items[i + 1];
    return NULL;
}

bool conmon_parse(strings arguments, struct conmon *conmon)
{
    if (!arguments.count || !ends_with(arguments.items[0], "conmon") || value_of(arguments, "-e", "--exec"))
        return false;
    *conmon = (struct conmon){.id = value_of(arguments, "-c", "--cid"),
                              .name = value_of(arguments, "-n", "--name"),
                              .bundle = value_of(arguments, "-b", "--bundle"),
                              .pid_file = value_of(arguments, "-p", "--container-pidfile"),
                              .exit_dir = value_of(arguments, NULL, "--exit-dir"),
                              .persist_dir = value_of(arguments, NULL, "--persist-dir")};
    return conmon->id;
}

static bool is_conmon_rs(strings arguments)
{
    return arguments.count && ends_with(arguments.items[0], "conmonrs");
}

const char *conmon_rs_runtime_root(struct arena *arena, strings arguments)
{
    const char *runtime = is_conmon_rs(arguments) ? value_of(arguments, "-r", "--runtime") : NULL;

    if (!runtime)
        return NULL;
    return value_of(arguments, NULL, "--runtime-root") ?: arena_printf(arena, "/run/%s", basename(runtime));
}

/* CRI-O runs conmon-rs in STORE/POD/userdata, and has it write each exit code in STORE/ID/userdata. */
static bool parse_conmon_rs(struct arena *arena, strings arguments, const char *id, struct conmon *conmon)
{
    const char *directory = is_conmon_rs(arguments) ? value_of(arguments, NULL, "--runtime-dir") : NULL;

    if (directory)
        *conmon = (struct conmon){id, .persist_dir = arena_printf(arena, "%s/../../%s/userdata", directory, id)};
    return directory;
}

bool conmon_find(struct arena *arena, pid_t pid, const char *id, struct conmon *conmon)
{
    for (int generation = 0; generation < MOST_GENERATIONS && (pid = process_parent(pid)); generation++) {
        strings arguments = process_arguments(arena, pid);

        if ((conmon_parse(arguments, conmon) && same(conmon->id, id)) ||
            parse_conmon_rs(arena, arguments, id, conmon)) {
            conmon->pid = pid;
            return true;
        }
    }
    return false;
}
