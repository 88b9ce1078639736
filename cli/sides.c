#include "cli/sides.h"

#include "base/child.h"
#include "cli/selection.h"

#define IN_QUOTES "put each side in quotes, as in 'app:1 ./bench'"

/* With --rootfs, a path stands in the image's place. */
static bool is_only_a_command(const struct job *job)
{
    const char *image = job->arguments.job.items[0];

    return (starts_with(image, "/") || starts_with(image, "./")) && !run_flag_is_set(&job->arguments, "--rootfs");
}

/* The job's image, and its command as a script in double quotes. */
static const char *with_shell(struct arena *arena, strings job)
{
    struct text text = {.arena = arena};

    text_printf(&text, "%s sh -c \"", job.items[0]);
    for (const char *at = words_shown(arena, (strings){job.items + 1, job.count - 1}); *at; at++)
        text_printf(&text, "%s%c", strchr("\"\\", *at) ? "\\" : "", *at);
    text_add(&text, "\"");
    return text_string(&text);
}

static int refuse_operator(struct cli *cli, const struct job *job, const char *sign)
{
    return fail_usage(cli,
                      "side %s: no shell runs it, so its \"%.*s\" would be an argument. For a shell in the container, "
                      "write: %s%s",
                      job->side, (int)strspn(sign, SHELL_OPERATORS), sign, with_shell(cli->arena, job->shown.job),
                      *sign == '<' ? ". For a file of this machine, give the side -i, and redirect oci-perf's own input"
                                   : "");
}

static int check_job(struct cli *cli, struct launcher *launcher, const struct job *job, indexes with_operators)
{
    const strings words = job->arguments.words, command = job->arguments.job;
    const char *shown = run_arguments_title(cli->arena, &job->shown, &(struct run_arguments){0}, 1);

    if (!command.count)
        return fail_usage(cli, "side %s ('%s') names no image; " IN_QUOTES, job->side, shown);
    if (is_only_a_command(job))
        return fail_usage(cli, "side %s ('%s') is a command, and no image; " IN_QUOTES, job->side, shown);
    if (command.count > 1 && same(command.items[1], "run") && same(command.items[0], launcher->engine_name))
        return fail_usage(cli, "side %s: leave out \"%s run\"; a side is what follows that", job->side,
                          launcher->engine_name);
    each (index, with_operators)
        if (*index >= words.count - command.count)
            return refuse_operator(cli, job, strpbrk(words.items[*index], SHELL_OPERATORS));
    return launcher_check(launcher, job, true);
}

static int parse_side(struct cli *cli, struct launcher *launcher, const char *text, struct job *job)
{
    indexes with_operators = {0};
    strings words;

    if (command_split(cli->arena, arena_printf(cli->arena, "--rm %s", text), &words, &with_operators, &cli->error) < 0)
        return fail_usage(cli, "side %s: %s", job->side, arena_strdup(cli->arena, cli->error.message));
    launcher_set_arguments(launcher, job, words);
    return check_job(cli, launcher, job, with_operators) ?: option_labels(cli, &job->labels);
}

int option_sides(struct cli *cli, struct launcher *launcher, uint64_t first_series, job_list *jobs)
{
    strings titles = option_all(cli, "title");
    size_t sides = cli->operands.count;

    if (sides < 2 || sides > MOST_SIDES)
        return fail_usage(cli,
                          "give from 2 to %d sides, each in quotes: oci-perf compare 'app:1 ./bench' 'app:2 ./bench'",
                          MOST_SIDES);
    if (titles.count && titles.count != sides)
        return fail_usage(cli, "give one --title for each side, or none");
    launcher->secrets.are_numbered = true;

    struct run_arguments *all = NEW(cli->arena, struct run_arguments, sides);
    for (size_t i = 0; i < sides; i++) {
        struct job *job = PUSH(cli->arena, jobs);

        *job = (struct job){.series = arena_printf(cli->arena, "%llu", (unsigned long long)first_series + i),
                            .title = titles.count ? titles.items[i] : NULL,
                            .side = side_letter(cli->arena, i),
                            .is_background = true};
        if (parse_side(cli, launcher, cli->operands.items[i], job) < 0)
            return -1;
        all[i] = job->shown;
    }
    each (job, *jobs)
        job->title = job->title ?: run_arguments_title(cli->arena, &job->shown, all, sides);
    return 0;
}
