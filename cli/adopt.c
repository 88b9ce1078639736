/* `oci-perf adopt`: calls the hook for containers that were started without it. */
#include "base/child.h"
#include "base/clock.h"
#include "cli/options.h"
#include "engine/hook_call.h"
#include "query/uncounted.h"

static int make_command(struct cli *cli, strings *command)
{
    const char *hook = hook_path(cli->arena, &cli->error);
    struct profile profile;

    if (!hook || option_profile(cli, &profile) < 0)
        return -1;
    *PUSH(cli->arena, command) = hook;
    *PUSH(cli->arena, command) = arena_printf(cli->arena, "--profile=%s", profile.name);
    if (cli->config.path)
        *PUSH(cli->arena, command) = arena_printf(cli->arena, "--config=%s", cli->config.path);
    *PUSH(cli->arena, command) = "prestart";
    return 0;
}

static int choose(struct cli *cli, running_list *chosen)
{
    running_list all = running_containers(cli->arena);

    each (reference, cli->operands) {
        running_list named = running_named(cli->arena, all, *reference);

        if (!named.count)
            return fail(&cli->error,
                        "this user has no running container \"%s\" under podman, Docker, CRI-O or containerd",
                        *reference);
        if (named.count > 1)
            return fail(&cli->error, "\"%s\" fits %zu running containers; give more of the id", *reference,
                        named.count);
        if (running_is_opted_out(named.items))
            return fail(&cli->error, "%s has the annotation " ANNOTATION_PROFILE "=off; \"oci-perf stat\" can count it",
                        *reference);
        *PUSH(cli->arena, chosen) = *named.items;
    }
    return 0;
}

static int run(struct cli *cli)
{
    running_list chosen = {0};
    strings command = {0};
    bool has_failed = false;

    if (option(cli, "all") && cli->operands.count)
        return fail_usage(cli, "--all takes every container, so name none beside it");
    if (!option(cli, "all") && !cli->operands.count)
        return fail_usage(cli, "name the containers to adopt, or give --all");
    if (make_command(cli, &command) < 0 || choose(cli, &chosen) < 0)
        return -1;
    if (option(cli, "all"))
        chosen = uncounted_containers(cli->arena, &cli->config);
    if (!chosen.count)
        text_add(&cli->out, "No running container is uncounted.\n");
    each (running, chosen) {
        const char *title = printable(cli->arena, container_title(cli->arena, &running->identity.container));
        const struct text state = oci_state_encode(cli->arena, &running->state);
        bool was_counted = running_is_counted(&cli->config, running);

        /* The hook's messages are not needed, since the container's report has them. */
        if (!was_counted &&
            child_run(command, (struct child_streams){.input = &state}, monotonic_ns() + MINUTE, &cli->error) < 0)
            return -1;
        if (was_counted) {
            text_printf(&cli->out, "%s is counted already.\n", title);
        } else if (running_is_counted(&cli->config, running)) {
            text_printf(&cli->out, "%s is counted from now on.\n", title);
        } else {
            text_printf(&cli->out, "%s cannot be counted; \"oci-perf show %.12s\" says why.\n", title,
                        printable(cli->arena, running->state.id));
            has_failed = true;
        }
    }
    return has_failed;
}

const struct command adopt_command = {
    "adopt",
    "[CONTAINER]...",
    "count containers that were started without the hook",
    "Counts running containers from now until they end, as the hook would have. Their runs are partial,\n"
    "since the start is missing. It finds the containers of podman, Docker, CRI-O and containerd that\n"
    "belong to this user, and asks no engine. Exits 1 if one cannot be counted.",
    "oci-perf adopt --all\noci-perf adopt --profile cache web db",
    (const struct cli_option[]){
        {"all", 'a', NULL, "every running container that is not counted"},
        {"profile", 'p', "NAME", "the profile for containers that name none; \"default\" unless given"},
        {0}},
    .run = run};
