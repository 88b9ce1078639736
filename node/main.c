/* oci-perf-node, the agent: counts containers through NRI, serves Prometheus, annotates its Node, and sweeps. */
#include "base/child.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "engine/nri_state.h"
#include "node/annotator.h"
#include "node/front.h"
#include "node/options.h"
#include "node/responder.h"
#include "node/shared_backend.h"
#include "node/stop.h"
#include "run/sweep.h"

#include <curl/curl.h>
#include <limits.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define UPKEEP_INTERVAL (5 * SECOND)
#define RETENTION_INTERVAL (10 * MINUTE)
#define KEEPERS_TIMEOUT (5 * SECOND)

enum { EXIT_USAGE = 2, OWN_MAPPING_BYTES = 256 << 10 };

struct agent {
    struct arena *arena;
    const struct options *options;
    struct api api;
    bool annotates;
    int features_file;  /* an O_PATH fd of the file that this agent wrote, or -1 */
    int daemonset_lock; /* -1 without --daemonset, or if run_dir could not be locked */
    bool was_alone;     /* whether no other agent ran on this node at the last upkeep */
    struct config config;
    struct abilities abilities;
    struct tracker tracker;
    struct annotator annotator;
    struct events events;
    struct plugin plugin;
    struct front front;
    struct responder responder;
    pthread_t front_thread, responder_thread;
    bool has_plugin, has_front, has_responder; /* which threads are running */
};

static int find_node(struct agent *agent, struct error *error)
{
    const struct options *options = agent->options;
    struct api *api = &agent->api;
    char host[HOST_NAME_MAX + 1] = "";

    api->kubeconfigs = kubeconfigs_find(agent->arena, options->kubeconfig);
    gethostname(host, sizeof host - 1);
    api->node = options->node ?: getenv("NODE_NAME") ?: lowercase(agent->arena, host);

    bool has_credentials = api->kubeconfigs.paths.count || in_cluster();
    bool writes_file = options->textfile || options->features_file;
    bool only_annotates = options->removes_annotations || (options->once && !writes_file);
    agent->annotates = has_credentials && !options->declines_to_annotate;
    if ((agent->annotates || options->plugin.socket) && has_credentials && !is_api_name(api->node))
        return fail(error, "\"%s\" cannot be a Node's name; give it with --node-name", api->node);
    if (!has_credentials && only_annotates && !options->declines_to_annotate)
        return fail(error, "no credentials to annotate the Node with: give --kubeconfig, or run in a pod");
    if (!has_credentials && (options->events || options->daemonset.path))
        return fail(error, "--events and --daemonset need credentials: give --kubeconfig, or run in a pod");
    return 0;
}

static int write_exposition(const void *exposition, int fd)
{
    const struct exposition *metrics = exposition;
    char chunk[65536];

    each (family, metrics->families) {
        struct unpacker unpacker = exposition_unpacker(metrics, family);

        for (size_t length; (length = unpack(&unpacker, chunk, sizeof chunk));)
            if (write_all(fd, chunk, length) < 0)
                return -1;
    }
    return 0;
}

static int write_textfile(struct agent *agent, struct error *error)
{
    SCOPED_ARENA(scratch);
    struct exposition exposition;

    if (!agent->options->textfile)
        return 0;
    if (tracker_scrape(&agent->tracker, &scratch, &exposition, error) < 0)
        return -1;
    return file_install_with(agent->options->textfile, write_exposition, &exposition, error);
}

static int write_features(struct agent *agent, struct error *error)
{
    const struct text features = abilities_features(agent->arena, &agent->abilities);

    if (!agent->options->features_file)
        return 0;
    if (file_install(agent->options->features_file, &features, error) < 0)
        return -1;
    agent->features_file = open(agent->options->features_file, O_PATH | O_CLOEXEC);
    return 0;
}

/* Leaves the file alone if the next agent has already replaced it. */
static void remove_features(const struct agent *agent)
{
    struct stat status;

    if (fstat(agent->features_file, &status) == 0 && status.st_nlink)
        unlink(agent->options->features_file);
}

static int remove_annotations(const struct agent *agent, struct error *error)
{
    SCOPED_ARENA(scratch);
    struct annotator *remover = NEW(&scratch, struct annotator, 1);

    *remover = (struct annotator){&agent->api, .interval_ns = agent->options->interval_ns, .removes = true};
    return annotator_once(remover, error);
}

static int start_plugin(struct agent *agent, struct error *error)
{
    struct sweep sweep;

    if (shared_backend_load(&agent->config, agent->options->plugin.profile, error) < 0)
        return -1;
    /* The runs of an agent that was killed must end before their containers can be adopted. */
    sweep_runs(&agent->config, &sweep, error);
    agent->plugin =
        (struct plugin){agent->options->plugin, &agent->config, agent->api.node, .stop_fd = agent->api.stop_fd};
    if (plugin_start(&agent->plugin, agent->arena, error) < 0)
        return -1;
    agent->has_plugin = true;
    agent->annotator.plugin = &agent->plugin;
    return 0;
}

static int start_front(struct agent *agent, struct error *error)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return fail_errno(error, "cannot make a socket pair");
    agent->responder.link = ends[0];
    agent->front =
        (struct front){agent->api.stop_fd, ends[1], .listener = -1, .clients.token_file = agent->options->token_file};
    if (front_open(&agent->front, agent->options->listen, error) < 0)
        return -1;
    agent->has_front = pthread_create(&agent->front_thread, NULL, front_run, &agent->front) == 0;
    return agent->has_front ? 0 : fail(error, "cannot start a thread");
}

/* The responder is last: a pod is ready when it answers, and then the pod that it replaces is stopped. */
static int start_threads(struct agent *agent, struct error *error)
{
    const struct options *options = agent->options;

    agent->responder =
        (struct responder){&agent->tracker, options->behind, -1, agent->api.stop_fd,
                           .queries = {&agent->config, &agent->api, options->profiler, .recording = JOB_NONE}};
    if (options->plugin.socket && start_plugin(agent, error) < 0)
        return -1;
    /* Some distributions let no pod write there. Counting matters more than the labels. */
    if (write_features(agent, error) < 0)
        log_warning("node-feature-discovery gets no labels: %s; the chart's nodeFeatures.enabled=false turns them off",
                    error->message);
    if (options->listen && start_front(agent, error) < 0)
        return -1;
    if (!options->listen && !options->behind)
        return 0;
    agent->has_responder = pthread_create(&agent->responder_thread, NULL, responder_run, &agent->responder) == 0;
    return agent->has_responder ? 0 : fail(error, "cannot start a thread");
}

static void stop_threads(struct agent *agent)
{
    kill(getpid(), SIGTERM); /* makes stop_fd readable, if a failure has come first */
    if (agent->has_plugin)
        plugin_stop(&agent->plugin);
    if (agent->has_responder)
        pthread_join(agent->responder_thread, NULL);
    if (agent->has_front) {
        pthread_join(agent->front_thread, NULL);
        front_close(&agent->front);
    }
}

/* Rereads the retention limits, which may have been raised since the agent started. */
static int sweep_with_present_limits(const struct config *at_start, struct sweep *sweep, struct error *error)
{
    SCOPED_ARENA(scratch);
    struct config config = *at_start, now;

    config_load(&scratch, at_start->path, &now, error);
    config.max_reports = now.max_reports;
    config.max_report_age_ns = now.max_report_age_ns;
    config.warnings = now.warnings;
    config.is_broken = now.is_broken || !same(now.report_dir, config.report_dir);
    return sweep_all(&config, sweep, error);
}

/*
 * During an upgrade two agents run, and either may patch the Node last. So once this agent is alone it sends its own
 * annotations again. If it makes none, it removes those that an agent with other options has left.
 */
static void take_over_annotations(struct agent *agent)
{
    bool is_alone = !daemonset_has_other_agent(agent->daemonset_lock), is_newly_alone = is_alone && !agent->was_alone;
    struct error error;

    agent->was_alone = is_alone;
    if (is_newly_alone && agent->annotates)
        annotator_repeat(&agent->annotator);
    else if (is_newly_alone && remove_annotations(agent, &error) < 0)
        log_warning("%s", error.message);
}

static void do_upkeep(struct agent *agent, bool with_retention)
{
    struct sweep sweep;
    struct error error;

    if (agent->has_plugin)
        plugin_upkeep(&agent->plugin);
    if ((with_retention ? sweep_with_present_limits : sweep_ended)(&agent->config, &sweep, &error) < 0)
        log_warning("%s", error.message);
    tracker_update(&agent->tracker);
    if (write_textfile(agent, &error) < 0)
        log_warning("%s", error.message);
    if (agent->options->events)
        events_send(&agent->events);
    if (agent->options->daemonset.path)
        take_over_annotations(agent);
}

static void run_main_loop(struct agent *agent)
{
    uint64_t next_upkeep = 0, next_retention = 0, next = 0;

    while (!stop_wait(agent->api.stop_fd, milliseconds_until(next))) {
        uint64_t now = monotonic_ns();

        if (now >= next_upkeep) {
            do_upkeep(agent, now >= next_retention);
            next_retention = now >= next_retention ? now + RETENTION_INTERVAL : next_retention;
            next_upkeep = now + UPKEEP_INTERVAL;
        }
        next = agent->annotates ? annotator_step(&agent->annotator) : UINT64_MAX;
        next = MIN(next, next_upkeep);
        malloc_trim(0);
    }
}

/* Removes what the agent has put on the node, except the reports. An agent without NRI may have replaced this one. */
static void leave_node(struct agent *agent)
{
    struct error error;

    shared_backend_unload(&agent->config);
    nri_state_remove(&agent->config);
    remove_features(agent);
    if (daemonset_has_other_agent(agent->daemonset_lock))
        return;
    log_notice("the DaemonSet has left this node; removing the annotations");
    if (remove_annotations(agent, &error) < 0)
        log_warning("%s", error.message);
}

static int serve(struct agent *agent, struct error *error)
{
    const struct options *options = agent->options;
    struct daemonset daemonset = options->daemonset;

    if (daemonset.path && (agent->daemonset_lock = daemonset_lock(agent->config.run_dir, error)) < 0)
        log_warning("%s; an upgrade may leave the old agent's annotations on the Node", error->message);

    int result = start_threads(agent, error);
    if (result == 0) {
        const char *served = options->listen ?: (options->behind ? "through the front" : "nothing");

        log_notice("serving %s; annotating %s", served, agent->annotates ? agent->api.node : "no Node");
        if (daemonset.path)
            daemonset_note_generation(&agent->api, &daemonset);
        run_main_loop(agent);
    }
    stop_threads(agent);
    /* Keepers would be killed with the agent's cgroup, and lose their counts since the last checkpoint. */
    if (agent->has_plugin)
        sweep_stop_keepers_beside(&agent->config, monotonic_ns() + KEEPERS_TIMEOUT);
    agent->api.stop_fd = -1;
    if (result < 0 || !daemonset.path)
        return result;
    /* Unlocked first, so that of two agents that stop together at least one finds itself the last. */
    daemonset_unlock(agent->daemonset_lock);
    if (nri_plugin_is_running(&agent->config))
        remove_features(agent);
    else if (daemonset_has_left_node(&agent->api, &daemonset))
        leave_node(agent);
    return 0;
}

static int run_once(struct agent *agent, struct error *error)
{
    if (write_features(agent, error) < 0 || write_textfile(agent, error) < 0)
        return -1;
    if (agent->options->events)
        events_send(&agent->events);
    return agent->annotates ? annotator_once(&agent->annotator, error) : 0;
}

static int track(struct agent *agent, struct error *error)
{
    const struct options *options = agent->options;
    struct sweep sweep;

    if (config_load(agent->arena, options->config, &agent->config, error) < 0)
        return -1;
    each (warning, agent->config.warnings)
        log_warning("%s", *warning);
    if (agent->annotates || options->features_file)
        agent->abilities = abilities_probe(agent->arena, &agent->config);
    if (options->once && sweep_all(&agent->config, &sweep, error) < 0)
        return -1;
    agent->events = (struct events){&agent->api, .lock = PTHREAD_MUTEX_INITIALIZER};
    agent->tracker =
        (struct tracker){&agent->config, options->keep_ended_ns, options->cadvisor, .is_summarized = agent->annotates,
                         .events = options->events ? &agent->events : NULL};
    tracker_start(&agent->tracker, agent->arena, options->interval_ns);

    int result = options->once ? run_once(agent, error) : serve(agent, error);
    tracker_stop(&agent->tracker);
    fd_close(&agent->features_file);
    fd_close(&agent->daemonset_lock);
    return result;
}

/* Runs the agent until `stop_fd` is readable, or for one round with --once. */
static int agent_run(const struct options *options, int stop_fd, struct error *error)
{
    SCOPED_ARENA(arena);
    struct agent *agent = NEW(&arena, struct agent, 1);

    *agent = (struct agent){&arena, options, .api.stop_fd = stop_fd, .features_file = -1, .daemonset_lock = -1};
    agent->annotator = (struct annotator){.api = &agent->api,
                                          .tracker = &agent->tracker,
                                          .abilities = &agent->abilities,
                                          .interval_ns = options->interval_ns,
                                          .top = options->top};
    if (find_node(agent, error) < 0)
        return -1;
    if (options->deletes_daemonset)
        return daemonset_delete(&agent->api, &options->daemonset, error);
    if (options->removes_annotations)
        return remove_annotations(agent, error);
    return track(agent, error);
}

static int run_front(const struct options *options, int stop_fd, struct error *error)
{
    CLEANUP(front_close)
    struct front front = {stop_fd,
                          -1,
                          .listener = link_listen(options->front, error),
                          .queries = options->queries,
                          options->peers,
                          .clients = {options->token_file, .secret_dir = options->peer_secret}};

    if (front.listener < 0 || front_open(&front, options->listen, error) < 0)
        return -1;
    log_notice("serving %s for the agent behind \"%s\"", options->listen ?: "no metrics", options->front);
    front_run(&front);
    return 0;
}

int main(int count, char **arguments)
{
    SCOPED_ARENA(arena);
    struct options options;
    struct error error;

    if (options_parse(&arena, count, arguments, &options, &error) < 0) {
        log_warning("%s", error.message);
        return EXIT_USAGE;
    }
    if (options.answer)
        return fputs(options.answer, stdout) < 0;

    /* Blocked before any thread starts. Nobody reads the fd, so every thread finds it readable. */
    int stop_fd = signals_open((const int[]){SIGTERM, SIGINT, 0});
    signal(SIGPIPE, SIG_IGN);
    /* By default malloc raises this threshold after the first large answer, and keeps later answers' memory. */
    mallopt(M_MMAP_THRESHOLD, OWN_MAPPING_BYTES);
    curl_global_init(CURL_GLOBAL_DEFAULT);
    if ((options.front ? run_front : agent_run)(&options, stop_fd, &error) == 0)
        return EXIT_SUCCESS;
    log_warning("%s", error.message);
    return EXIT_FAILURE;
}
