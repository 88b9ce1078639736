/* oci-perf-node: serves a node's counts to Prometheus, keeps its Node's annotations, and sweeps. */
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "node/annotator.h"
#include "node/kubeconfig.h"
#include "node/server.h"
#include "run/sweep.h"

#include <curl/curl.h>
#include <getopt.h>
#include <limits.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <unistd.h>

#define UPKEEP_INTERVAL (5 * SECOND)
#define RETENTION_INTERVAL (10 * MINUTE)
enum { EXIT_USAGE = 2 };

static const char usage[] =
    "Usage: oci-perf-node [OPTION]...\n"
    "\n"
    "Serves this node's counts to Prometheus, and finishes orphaned runs. With a kubeconfig, or in a\n"
    "pod, it also keeps the Node's annotations oci-perf/pmu and oci-perf/summary.\n"
    "\n"
    "  --config FILE         oci-perf's configuration\n"
    "  --listen ADDR:PORT    where to serve /metrics and /healthz (127.0.0.1:9753), or \"off\"\n"
    "  --cadvisor-names      use cAdvisor's names for the counts and resources\n"
    "  --keep-ended TIME     how long an ended container is still served (2m)\n"
    "  --textfile FILE       also write the metrics to FILE, for node_exporter\n"
    "  --kubeconfig FILE     credentials, instead of $KUBECONFIG or the pod's service account\n"
    "  --node-name NAME      the Node, instead of $NODE_NAME or the host's name\n"
    "  --interval TIME       the summary's window, and the least time between patches (5m)\n"
    "  --top N               containers named in the summary (5); 0 keeps names off the Node\n"
    "  --no-annotate         leave the Node alone\n"
    "  --remove-annotations  remove both annotations, and exit\n"
    "  --features-file FILE  write labels for node-feature-discovery to FILE\n"
    "  --once                sweep, write and annotate once; exit 1 if anything failed\n"
    "\n"
    "Examples:\n"
    "  oci-perf-node --listen 127.0.0.1:9753\n"
    "  oci-perf-node --once --kubeconfig /etc/kubernetes/kubelet.conf\n";

struct agent {
    struct arena *arena;
    const char *config_path, *listen, *textfile, *features_file;
    bool once, annotates, declines_to_annotate;
    struct config config;
    struct tracker tracker;
    struct annotator annotator;
};

enum {
    CONFIG = 256,
    LISTEN,
    CADVISOR,
    KEEP,
    TEXTFILE,
    KUBECONFIG,
    NODE,
    INTERVAL,
    TOP,
    NO_ANNOTATE,
    REMOVE,
    FEATURES,
    ONCE,
    SHOW_VERSION
};

static const struct option options[] = {{"config", 1, NULL, CONFIG},
                                        {"listen", 1, NULL, LISTEN},
                                        {"cadvisor-names", 0, NULL, CADVISOR},
                                        {"keep-ended", 1, NULL, KEEP},
                                        {"textfile", 1, NULL, TEXTFILE},
                                        {"kubeconfig", 1, NULL, KUBECONFIG},
                                        {"node-name", 1, NULL, NODE},
                                        {"interval", 1, NULL, INTERVAL},
                                        {"top", 1, NULL, TOP},
                                        {"no-annotate", 0, NULL, NO_ANNOTATE},
                                        {"remove-annotations", 0, NULL, REMOVE},
                                        {"features-file", 1, NULL, FEATURES},
                                        {"once", 0, NULL, ONCE},
                                        {"version", 0, NULL, SHOW_VERSION},
                                        {"help", 0, NULL, 'h'},
                                        {0}};

static int take_option(struct agent *agent, int which, const char *value, struct error *error)
{
    const char **texts[ONCE] = {[CONFIG] = &agent->config_path,      [LISTEN] = &agent->listen,
                                [TEXTFILE] = &agent->textfile,       [KUBECONFIG] = &agent->annotator.api.kubeconfig,
                                [NODE] = &agent->annotator.api.node, [FEATURES] = &agent->features_file};
    uint64_t *duration = which == KEEP ? &agent->tracker.keep_ended_ns : &agent->annotator.interval_ns, top;

    if (which < ONCE && texts[which])
        *texts[which] = value;
    agent->tracker.cadvisor |= which == CADVISOR;
    agent->declines_to_annotate |= which == NO_ANNOTATE;
    agent->annotator.removes |= which == REMOVE;
    agent->once |= which == ONCE || which == REMOVE;
    if ((which == KEEP || which == INTERVAL) &&
        (!duration_parse(value, duration) || *duration < SECOND || *duration > 30 * DAY))
        return fail(error, "\"%s\" is not a time from 1s to 30d, such as 90s or 5m", value);
    if (which == TOP && (!parse_u64(value, &top) || (agent->annotator.top = top) > MOST_TOP_CONTAINERS))
        return fail(error, "--top takes a number from 0 to %d", MOST_TOP_CONTAINERS);
    return 0;
}

static int find_node(struct agent *agent, struct error *error)
{
    struct api *api = &agent->annotator.api;
    const char *variable = getenv("KUBECONFIG");
    char host[HOST_NAME_MAX + 1] = "";

    api->kubeconfig = api->kubeconfig ?: variable && *variable ? variable : NULL;
    agent->annotates = !agent->declines_to_annotate && (api->kubeconfig || in_cluster());
    gethostname(host, sizeof host - 1);
    api->node = api->node ?: getenv("NODE_NAME") ?: lowercase(agent->arena, host);
    if (agent->annotates &&
        (!*api->node || *api->node == '.' || api->node[strspn(api->node, "abcdefghijklmnopqrstuvwxyz0123456789.-")]))
        return fail(error, "\"%s\" cannot be a Node's name; give it with --node-name", api->node);
    if (agent->once && !agent->annotates && !agent->declines_to_annotate &&
        (agent->annotator.removes || (!agent->textfile && !agent->features_file)))
        return fail(error, "no credentials to annotate the Node with: give --kubeconfig, or run in a pod");
    return 0;
}

static int write_textfile(struct agent *agent, struct error *error)
{
    SCOPED_ARENA(scratch);
    struct text metrics = {.arena = &scratch};

    return agent->textfile
               ? tracker_scrape(&agent->tracker, &metrics, error) ?: file_install(agent->textfile, &metrics, error)
               : 0;
}

static int serve(struct agent *agent, struct error *error)
{
    bool listens = !same(agent->listen, "off");
    CLEANUP(server_stop)
    struct MHD_Daemon *server = listens ? server_start(agent->listen, &agent->tracker, error) : NULL;
    uint64_t next_upkeep = 0, next_retention = 0, next = 0;
    struct sweep sweep;

    if (listens && !server)
        return -1;
    log_notice("serving %s; annotating %s", listens ? agent->listen : "nothing",
               agent->annotates ? agent->annotator.api.node : "no Node");
    while (poll(&(struct pollfd){agent->annotator.api.stop_fd, POLLIN, 0}, 1, milliseconds_until(next)) <= 0) {
        uint64_t now = monotonic_ns();

        if (now >= next_upkeep) {
            if ((now >= next_retention ? sweep_all : sweep_runs)(&agent->config, &sweep, error) < 0)
                log_warning("%s", error->message);
            next_retention = now >= next_retention ? now + RETENTION_INTERVAL : next_retention;
            next_upkeep = now + UPKEEP_INTERVAL;
            tracker_update(&agent->tracker);
            if (write_textfile(agent, error) < 0)
                log_warning("%s", error->message);
            /* With nobody to read the window, it must still be turned over. */
            if (!agent->annotates && clock_ns(CLOCK_REALTIME) - agent->tracker.window.start > MINUTE) {
                SCOPED_ARENA(scratch);

                tracker_summarize(&agent->tracker, &scratch, 0, ANNOTATIONS_ROOM, error);
            }
            malloc_trim(0);
        }
        next = agent->annotates ? annotator_step(&agent->annotator) : UINT64_MAX;
        next = MIN(next, next_upkeep);
    }
    return 0;
}

static int run(struct agent *agent, struct error *error)
{
    struct abilities abilities = {0};
    struct sweep sweep;

    if (agent->annotator.removes)
        return annotator_once(&agent->annotator, error);
    if (config_load(agent->arena, agent->config_path, &agent->config, error) < 0)
        return -1;
    each (warning, agent->config.warnings)
        log_warning("%s", *warning);
    if (agent->annotates || agent->features_file)
        abilities = abilities_probe(agent->arena, &agent->config);

    struct text features = abilities_features(agent->arena, &abilities);
    if ((agent->features_file && file_install(agent->features_file, &features, error) < 0) ||
        (agent->once && sweep_all(&agent->config, &sweep, error) < 0))
        return -1;
    agent->annotator.abilities = arena_copy(agent->arena, &abilities, 1, sizeof abilities);
    tracker_start(&agent->tracker, agent->arena, agent->annotator.interval_ns);
    int result = !agent->once ? serve(agent, error) : write_textfile(agent, error) ?: agent->annotates ? annotator_once(&agent->annotator, error) : 0;
    tracker_stop(&agent->tracker);
    return result;
}

int main(int count, char **arguments)
{
    SCOPED_ARENA(arena);
    struct agent agent = {&arena, .listen = "127.0.0.1:9753",
                          .tracker = {.config = &agent.config, .keep_ended_ns = 2 * MINUTE},
                          .annotator = {.tracker = &agent.tracker, .interval_ns = 5 * MINUTE, .top = 5}};
    struct error error = {.message = "see \"oci-perf-node --help\""};
    sigset_t stop;

    for (int which; (which = getopt_long(count, arguments, "h", options, NULL)) != -1 || optind < count;) {
        if (which == 'h' || which == SHOW_VERSION)
            return fputs(which == 'h' ? usage : "oci-perf-node " VERSION "\n", stdout) < 0;
        if (which == -1)
            error_set(&error, "unexpected argument \"%s\"", arguments[optind]);
        if (which < CONFIG || take_option(&agent, which, optarg, &error) < 0) {
            log_warning("%s", error.message);
            return EXIT_USAGE;
        }
    }
    /* Blocked before any thread starts, so that all inherit it. */
    sigemptyset(&stop);
    sigaddset(&stop, SIGTERM);
    sigaddset(&stop, SIGINT);
    sigprocmask(SIG_BLOCK, &stop, NULL);
    signal(SIGPIPE, SIG_IGN);
    agent.annotator.api.stop_fd = signalfd(-1, &stop, SFD_CLOEXEC);
    curl_global_init(CURL_GLOBAL_DEFAULT);
    if (find_node(&agent, &error) == 0 && run(&agent, &error) == 0)
        return EXIT_SUCCESS;
    log_warning("%s", error.message);
    return EXIT_FAILURE;
}
