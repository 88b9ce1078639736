/* oci-perf-cluster, which the agent starts for each question of "kubectl oci-perf". See docs/man/oci-perf-cluster.1. */
#include "cluster/cluster.h"

#include <curl/curl.h>
#include <getopt.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

/* The program ends at these, and not the agent's container at its own limit. */
enum { MOST_MERGING_BYTES = 256 << 20, LONGEST_ANSWER = 48 << 20 };

const struct command *const commands[] = {&cluster_show, &cluster_ls,   &cluster_top,    &cluster_advise,
                                          &cluster_diff, &cluster_stat, &cluster_doctor, NULL};
/* Whoever can ask an agent chooses the command line, so no option of any command may name a file. */
const struct cli_option global_options[] = {{0}};

/* Parses the user's command line, and gives kubectl's options the names that they have in oci-perf. */
static int parse_command(struct cli *cli, strings arguments)
{
    char **words = NEW(cli->arena, char *, arguments.count + 2);
    int count = 0;

    words[count++] = arena_strdup(cli->arena, "oci-perf-cluster");
    each (argument, arguments)
        words[count++] = arena_strdup(cli->arena, *argument);
    if (cli_parse(cli, count, words) < 0)
        return -1;
    each (given, cli->values) {
        given->name = same(given->name, "output") ? "format" : same(given->name, "container") ? "name" : given->name;
        /* kubectl takes -n=shop too. */
        given->value += *given->value == '=';
    }
    return cli->command ? 0 : fail_usage(cli, "name a command, such as ls");
}

/* kubectl takes these options before the command too. */
static strings with_command_first(strings arguments)
{
    each (argument, arguments) {
        const char *word = *argument;

        if (command_find(word) &&
            (argument == arguments.items || !strings_contain(STRINGS("-n", "--namespace", "-c"), argument[-1]))) {
            memmove(arguments.items + 1, arguments.items, (size_t)(argument - arguments.items) * sizeof word);
            arguments.items[0] = word;
            break;
        }
    }
    return arguments;
}

static void choose_namespace(struct cluster *cluster)
{
    struct cli *cli = &cluster->cli;
    size_t kept = 0;

    if (!option(cli, "namespace"))
        option_add(cli, "namespace", cluster->question.namespace ?: "default");
    if (!option(cli, "all-namespaces"))
        return;
    each (given, cli->values)
        if (!same(given->name, "namespace"))
            cli->values.items[kept++] = *given;
    cli->values.count = kept;
}

static int merge(struct cluster *cluster)
{
    struct cli *cli = &cluster->cli;
    struct text question = {.arena = cli->arena};

    log_set_prefix("kubectl oci-perf: ");
#ifndef SANITIZED
    setrlimit(RLIMIT_DATA, &(struct rlimit){MOST_MERGING_BYTES, MOST_MERGING_BYTES});
#endif
    signal(SIGPIPE, SIG_IGN);
    curl_global_init(CURL_GLOBAL_DEFAULT);
    if (file_read(AT_FDCWD, "/proc/self/fd/0", &question, &cli->error) < 0)
        return -1;
    cluster->question = question_parse(cli->arena, text_string(&question));
    if (parse_command(cli, with_command_first(cluster->question.arguments)) < 0)
        return -1;
    choose_namespace(cluster);
    return cli->command->run(cli);
}

static int answer_for_node(struct cluster *cluster, const char *config, strings arguments)
{
    struct cli *cli = &cluster->cli;

    log_set_prefix("");
    if (parse_command(cli, arguments) < 0)
        return -1;
    if (config_load(cli->arena, config, &cli->config, &cli->error) < 0) {
        if (!cli->command->survives_bad_config)
            return -1;
        cli->config_problem = arena_strdup(cli->arena, cli->error.message);
    }
    cli->machine = (struct machine){.arena = cli->arena, .tables_dir = cli->config.tables_dir};
    return cli->command->run(cli);
}

static int dispatch(struct cluster *cluster, int count, char **arguments)
{
    static const struct option known[] = {{"node", no_argument, NULL, 'n'},
                                          {"may-record", no_argument, NULL, 'r'},
                                          {"config", required_argument, NULL, 'c'},
                                          {"merge", required_argument, NULL, 'm'},
                                          {"peer-port", required_argument, NULL, 'p'},
                                          {"peer-secret", required_argument, NULL, 's'},
                                          {0}};
    const char *config = NULL;
    strings rest = {0};

    for (int which; (which = getopt_long(count, arguments, "+", known, NULL)) != -1;) {
        cluster->is_node |= which == 'n';
        cluster->may_record |= which == 'r';
        config = which == 'c' ? optarg : config;
        cluster->own_address = which == 'm' ? optarg : cluster->own_address;
        cluster->peer_port = which == 'p' ? optarg : cluster->peer_port;
        cluster->secret_dir = which == 's' ? optarg : cluster->secret_dir;
    }
    for (int i = optind; i < count; i++)
        *PUSH(cluster->cli.arena, &rest) = arguments[i];
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){LONGEST_ANSWER, LONGEST_ANSWER});
    if (cluster->is_node)
        return answer_for_node(cluster, config, rest);
    return cluster->own_address ? merge(cluster) : fail_usage(&cluster->cli, "only oci-perf-node starts this program");
}

int main(int count, char **arguments)
{
    SCOPED_ARENA(arena);
    struct cluster cluster = {.cli = {.arena = &arena, .out.arena = &arena}};
    struct cli *cli = &cluster.cli;

    cli->context = (struct context){&arena, &cli->config, &cli->machine, .error = &cli->error};

    int status = dispatch(&cluster, count, arguments);
    if (cli_flush(cli) < 0 || status < 0) {
        log_warning("%s%s", cli->error.message, cli->error.is_usage ? "; see \"kubectl oci-perf --help\"" : "");
        status = cli_error_status(cli);
    }
    machine_close(&cli->machine);
    return status;
}
