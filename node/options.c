#include "node/options.h"

#include "base/clock.h"
#include "node/window.h"

#include <getopt.h>

#define NRI_SOCKET "/var/run/nri/nri.sock"
#define USUAL_ADDRESS "127.0.0.1:9753"

static const char usage[] =
    "Usage: oci-perf-node [OPTION]...\n"
    "\n"
    "Serves this node's counts to Prometheus, and writes the reports of runs that have ended.\n"
    "With a kubeconfig, or in a pod, it also keeps the Node's annotations oci-perf/pmu and oci-perf/summary.\n"
    "\n"
    "  --config FILE         oci-perf's configuration\n"
    "  --listen ADDR:PORT    where to serve /metrics and /healthz (127.0.0.1:9753), or \"off\"\n"
    "  --token-file FILE     serve /metrics only to a client that sends FILE's text as a bearer token\n"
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
    "  --events              leave an Event on the pod of each skipped run\n"
    "  --once                sweep, write and annotate once; exit 1 if anything failed\n"
    "\n"
    "As an NRI plugin, it counts a Kubernetes node's containers with no hook installed:\n"
    "  --nri[=SOCKET]            connect to the runtime (" NRI_SOCKET ")\n"
    "  --profile NAME            for a container that names none (default)\n"
    "  --opt-in                  count only pods that have an oci-perf/ annotation\n"
    "  --namespace GLOB          count only in these namespaces; may be repeated\n"
    "  --exclude-namespace GLOB  do not count in these namespaces\n"
    "  --daemonset NS/NAME       when the DaemonSet leaves the node, remove annotations, labels and pins\n"
    "  --delete-daemonset        delete the DaemonSet of --daemonset, wait for its pods, and exit\n"
    "\n"
    "As two processes, so that the one that listens has no privilege:\n"
    "  --front NAME          only listen, and forward each request to the process with --behind NAME\n"
    "  --queries ADDR:PORT   with --front: also serve \"kubectl oci-perf\", on loopback\n"
    "  --peers ADDR:PORT     with --queries: answer the other nodes' agents there, and ask them on that port\n"
    "  --peer-secret DIR     holds tls.crt and tls.key, which all agents share\n"
    "  --profiler NS/NAME    with --behind: a token of this ServiceAccount allows \"kubectl oci-perf stat\"\n"
    "  --behind NAME         open no port, and answer the requests that --front NAME forwards\n"
    "\n"
    "Examples:\n"
    "  oci-perf-node --listen 127.0.0.1:9753\n"
    "  oci-perf-node --once --kubeconfig /etc/kubernetes/kubelet.conf\n";

enum { KEEP_ENDED = 256, INTERVAL, TOP, NRI, NAMESPACE, EXCLUDE, DAEMONSET, SHOW_VERSION };
enum { FLAG_AT = 1 << 10, TEXT_AT = 1 << 11 };

/* getopt_long's results for an option that only sets a bool or a string: the result encodes the member's offset. */
#define FLAG(member) (FLAG_AT + (int)offsetof(struct options, member))
#define TEXT(member) (TEXT_AT + (int)offsetof(struct options, member))

static const struct option known[] = {
    {"config", required_argument, NULL, TEXT(config)},
    {"listen", required_argument, NULL, TEXT(listen)},
    {"token-file", required_argument, NULL, TEXT(token_file)},
    {"cadvisor-names", no_argument, NULL, FLAG(cadvisor)},
    {"keep-ended", required_argument, NULL, KEEP_ENDED},
    {"textfile", required_argument, NULL, TEXT(textfile)},
    {"kubeconfig", required_argument, NULL, TEXT(kubeconfig)},
    {"node-name", required_argument, NULL, TEXT(node)},
    {"interval", required_argument, NULL, INTERVAL},
    {"top", required_argument, NULL, TOP},
    {"no-annotate", no_argument, NULL, FLAG(declines_to_annotate)},
    {"remove-annotations", no_argument, NULL, FLAG(removes_annotations)},
    {"features-file", required_argument, NULL, TEXT(features_file)},
    {"events", no_argument, NULL, FLAG(events)},
    {"once", no_argument, NULL, FLAG(once)},
    {"nri", optional_argument, NULL, NRI},
    {"profile", required_argument, NULL, TEXT(plugin.profile)},
    {"opt-in", no_argument, NULL, FLAG(plugin.opt_in)},
    {"namespace", required_argument, NULL, NAMESPACE},
    {"exclude-namespace", required_argument, NULL, EXCLUDE},
    {"daemonset", required_argument, NULL, DAEMONSET},
    {"delete-daemonset", no_argument, NULL, FLAG(deletes_daemonset)},
    {"front", required_argument, NULL, TEXT(front)},
    {"queries", required_argument, NULL, TEXT(queries)},
    {"peers", required_argument, NULL, TEXT(peers)},
    {"peer-secret", required_argument, NULL, TEXT(peer_secret)},
    {"profiler", required_argument, NULL, TEXT(profiler)},
    {"behind", required_argument, NULL, TEXT(behind)},
    {"version", no_argument, NULL, SHOW_VERSION},
    {"help", no_argument, NULL, 'h'},
    {0},
};

static int take_time(const char *value, uint64_t *time, struct error *error)
{
    if (!duration_parse(value, time) || *time < SECOND || *time > 30 * DAY)
        return fail(error, "\"%s\" is not a time from 1s to 30d, such as 90s or 5m", value);
    return 0;
}

static int take_option(struct arena *arena, struct options *options, int which, const char *value, struct error *error)
{
    switch (which) {
    case 'h':
        options->answer = usage;
        return 0;
    case SHOW_VERSION:
        options->answer = "oci-perf-node " VERSION "\n";
        return 0;
    case KEEP_ENDED:
        return take_time(value, &options->keep_ended_ns, error);
    case INTERVAL:
        return take_time(value, &options->interval_ns, error);
    case TOP:
        if (!parse_u64(value, &options->top) || options->top > MOST_TOP_CONTAINERS)
            return fail(error, "--top takes a number from 0 to %d", MOST_TOP_CONTAINERS);
        return 0;
    case NRI:
        options->plugin.socket = value ?: NRI_SOCKET;
        return 0;
    case NAMESPACE:
        *PUSH(arena, &options->plugin.namespaces) = value;
        return 0;
    case EXCLUDE:
        *PUSH(arena, &options->plugin.excluded_namespaces) = value;
        return 0;
    case DAEMONSET:
        return daemonset_parse(arena, value, &options->daemonset, error);
    default:
        if (which < FLAG_AT)
            return fail(error, "see \"oci-perf-node --help\"");
        if (which < TEXT_AT)
            *(bool *)((char *)options + (which - FLAG_AT)) = true;
        else
            *(const char **)((char *)options + (which - TEXT_AT)) = value;
        return 0;
    }
}

static int check_combination(const struct options *options, struct error *error)
{
    const struct plugin_options *plugin = &options->plugin;
    bool selects = plugin->profile || plugin->opt_in || plugin->namespaces.count || plugin->excluded_namespaces.count;
    bool listens = options->listen && !same(options->listen, "off");

    if (selects && !plugin->socket)
        return fail(error, "--profile, --opt-in and the namespaces are for --nri");
    if (plugin->socket && (options->once || options->front))
        return fail(error, "--nri goes with neither --once nor --front");
    if (plugin->socket && listens)
        return fail(error, "NRI's socket is as good as root, so --nri listens on nothing; give --listen to a --front");
    if (options->behind && (listens || options->front))
        return fail(error, "--behind listens on nothing; give --listen to its --front");
    if (options->token_file && (options->behind || plugin->socket))
        return fail(error, "--token-file is for the process that listens; give it to the --front");
    if (options->queries && !options->front)
        return fail(error, "--queries is for a --front");
    if (!options->peers != !options->peer_secret || (options->peers && !options->queries))
        return fail(error, "--peers and --peer-secret go together, and with --queries");
    if (options->profiler && !options->behind)
        return fail(error, "--profiler is for the process with --behind");
    if (options->deletes_daemonset && !options->daemonset.path)
        return fail(error, "--delete-daemonset needs --daemonset");
    return 0;
}

int options_parse(struct arena *arena, int count, char **arguments, struct options *options, struct error *error)
{
    *options = (struct options){.keep_ended_ns = 2 * MINUTE, .interval_ns = 5 * MINUTE, .top = 5};
    for (int which; !options->answer && (which = getopt_long(count, arguments, "h", known, NULL)) != -1;)
        if (take_option(arena, options, which, optarg, error) < 0)
            return -1;
    if (options->answer)
        return 0;
    if (optind < count)
        return fail(error, "unexpected argument \"%s\"", arguments[optind]);
    if (check_combination(options, error) < 0)
        return -1;
    options->once |= options->removes_annotations;
    options->plugin.profile = options->plugin.profile ?: "default";
    if (same(options->listen, "off") || options->plugin.socket || options->behind)
        options->listen = NULL;
    else
        options->listen = options->listen ?: USUAL_ADDRESS;
    return 0;
}
