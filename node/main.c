/* oci-perf-node: counts a node's containers through NRI, serves Prometheus, keeps its Node's annotations, and sweeps.
 */
#include "base/child.h"
#include "base/log.h"
#include "node/agent.h"
#include "node/front.h"

#include <curl/curl.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>

enum { EXIT_USAGE = 2, OWN_MAPPING_BYTES = 256 << 10 };

static int run_front(const struct options *options, int stop_fd, struct error *error)
{
    CLEANUP(front_close)
    struct front front = {stop_fd, -1, .listener = link_listen(options->front, error),
                          .clients.token_file = options->token_file};

    if (front.listener < 0 || front_open(&front, options->listen, options->queries, error) < 0)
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
    /* Left to itself, malloc raises this after the first large answer, and keeps the later ones' memory. */
    mallopt(M_MMAP_THRESHOLD, OWN_MAPPING_BYTES);
    curl_global_init(CURL_GLOBAL_DEFAULT);
    if ((options.front ? run_front : agent_run)(&options, stop_fd, &error) == 0)
        return EXIT_SUCCESS;
    log_warning("%s", error.message);
    return EXIT_FAILURE;
}
