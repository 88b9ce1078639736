#include "cluster/nodes.h"

#include "store/codec.h"

#include <curl/curl.h>
#include <stdio.h>

#define WHOLE_TIMEOUT (100 * SECOND)
enum { NODES_AT_A_TIME = 128, CONNECT_SECONDS = 5, SILENT_SECONDS = 30, LONGEST_LINE = 32 << 20 };
enum { MOST_EXPLAINED = 10, MOST_NAMED = 100, MOST_MESSAGES = 20 };

struct transfer {
    struct round *round;
    const struct agent *agent;
    CURL *curl;
    struct arena arena;
    struct text unread; /* the start of a line */
    bool has_status;
    int status;
    unsigned error_lines; /* that are still to come */
    const char *last_message;
    char problem[CURL_ERROR_SIZE];
};

struct round {
    struct cli *cli;
    struct asking *asking;
    const char *path; /* with the arguments */
    struct curl_slist *peer_headers;
    CURLM *transfers;
    size_t running, answered, messages;
    strings silent;
};

static void take_line(struct transfer *transfer, const char *line, size_t length)
{
    SCOPED_ARENA(scratch);
    const struct json *root = NULL;
    struct error error;

    if (!transfer->has_status) {
        char *rest;

        transfer->status = (int)strtol(line, &rest, 10);
        transfer->error_lines = (unsigned)strtoul(rest, NULL, 10);
        transfer->has_status = rest > line;
        if (!transfer->has_status)
            transfer->last_message = arena_strdup(&transfer->arena, line);
    } else if (transfer->error_lines) {
        transfer->error_lines--;
        transfer->last_message = arena_strdup(&transfer->arena, line);
        if (!transfer->status && transfer->round->messages++ < MOST_MESSAGES)
            log_notice("%s: %s", transfer->agent->node, line);
    } else if (!transfer->status && json_parse(&scratch, line, length, &root, &error) < 0) {
        transfer->status = EXIT_FAILURE;
        transfer->last_message = arena_printf(&transfer->arena, "its answer is not JSON: %s", error.message);
    } else if (root) {
        transfer->round->asking->visit(transfer->round->asking->context, &scratch, transfer->agent, root);
    }
}

static size_t on_data(char *bytes, size_t size, size_t count, void *context)
{
    struct transfer *transfer = context;
    struct text *unread = &transfer->unread;

    for (const char *at = bytes, *end = bytes + size * count; at < end;) {
        const char *newline = memchr(at, '\n', (size_t)(end - at));

        text_append(unread, at, (size_t)((newline ?: end) - at));
        at = newline ? newline + 1 : end;
        if (newline) {
            take_line(transfer, text_string(unread), unread->length);
            unread->length = 0;
        }
    }
    return unread->length > LONGEST_LINE ? 0 : size * count;
}

static void note_silent(struct round *round, const struct agent *agent, const char *why)
{
    struct cli *cli = round->cli;

    if (round->silent.count < MOST_EXPLAINED)
        log_warning("%s: no answer from its agent %s: %s", agent->node, agent->pod, why);
    *PUSH(cli->arena, &round->silent) = agent->node;
    *PUSH(cli->arena, &cluster_of(cli)->silent_nodes) = agent->node;
}

/* Only an agent has the certificate's key, so the certificate alone tells that the server is one. */
static void set_peer(const struct transfer *transfer, struct arena *arena)
{
    const struct cluster *cluster = cluster_of(transfer->round->cli);
    const char *address = transfer->agent->address;

    curl_easy_setopt(transfer->curl, CURLOPT_URL,
                     arena_printf(arena, strchr(address, ':') ? "https://[%s]:%s%s" : "https://%s:%s%s", address,
                                  cluster->peer_port, transfer->round->path));
    curl_easy_setopt(transfer->curl, CURLOPT_CAINFO, arena_printf(arena, "%s/" PEER_CERTIFICATE, cluster->secret_dir));
    curl_easy_setopt(transfer->curl, CURLOPT_CAPATH, NULL);
    curl_easy_setopt(transfer->curl, CURLOPT_SSL_VERIFYHOST, 0L);
    curl_easy_setopt(transfer->curl, CURLOPT_HTTPHEADER, transfer->round->peer_headers);
}

static void start_transfer(struct round *round, const struct agent *agent)
{
    SCOPED_ARENA(scratch);
    const struct cluster *cluster = cluster_of(round->cli);
    bool is_own = same(agent->pod, cluster->question.asked_pod);

    if (!is_own && (!agent->address || agent->address[strspn(agent->address, "0123456789abcdef.:")])) {
        note_silent(round, agent, "the pod has no address yet");
        return;
    }
    if (!is_own && !round->peer_headers) {
        note_silent(round, agent,
                    "the agents need the Secret oci-perf-peers to ask each other; see docs/kubernetes.md");
        return;
    }

    struct transfer *transfer = calloc(1, sizeof *transfer);
    if (!transfer)
        abort();
    *transfer = (struct transfer){round, agent, curl_easy_init(), .unread.arena = &transfer->arena};
    if (is_own)
        curl_easy_setopt(transfer->curl, CURLOPT_URL,
                         arena_printf(&scratch, "http://%s%s", cluster->own_address, round->path));
    else
        set_peer(transfer, &scratch);
    curl_easy_setopt(transfer->curl, CURLOPT_PROXY, "");
    curl_easy_setopt(transfer->curl, CURLOPT_FORBID_REUSE, 1L);
    curl_easy_setopt(transfer->curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(transfer->curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(transfer->curl, CURLOPT_LOW_SPEED_TIME, (long)SILENT_SECONDS);
    curl_easy_setopt(transfer->curl, CURLOPT_TIMEOUT, 2L * SILENT_SECONDS);
    curl_easy_setopt(transfer->curl, CURLOPT_ERRORBUFFER, transfer->problem);
    curl_easy_setopt(transfer->curl, CURLOPT_WRITEFUNCTION, on_data);
    curl_easy_setopt(transfer->curl, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(transfer->curl, CURLOPT_PRIVATE, transfer);
    curl_multi_add_handle(round->transfers, transfer->curl);
    round->running++;
}

static void end_transfer(struct round *round, CURL *curl, CURLcode result)
{
    void *private = NULL;

    curl_easy_getinfo(curl, CURLINFO_PRIVATE, &private);

    struct transfer *transfer = private;
    bool is_waiting = transfer->status == STATUS_WAIT;
    if (result != CURLE_OK)
        note_silent(round, transfer->agent, *transfer->problem ? transfer->problem : curl_easy_strerror(result));
    else if (!transfer->has_status || (transfer->status && !is_waiting))
        note_silent(round, transfer->agent, transfer->last_message ?: "it has failed");
    else
        round->answered++;
    round->asking->is_waiting |= is_waiting;
    curl_multi_remove_handle(round->transfers, curl);
    curl_easy_cleanup(curl);
    arena_free(&transfer->arena);
    free(transfer);
    round->running--;
}

static void add_to_path(struct text *path, const char *key, const char *value)
{
    char *escaped = curl_easy_escape(NULL, value, 0);

    text_printf(path, "%s%s=%s", strchr(path->bytes, '?') ? "&" : "?", key, escaped);
    curl_free(escaped);
}

static const char *make_path(struct cli *cli, const struct asking *asking)
{
    const char *token = cluster_of(cli)->question.token;
    struct text path = {.arena = cli->arena};

    text_add(&path, PATH_NODE);
    add_to_path(&path, "argument", asking->command ?: cli->command->name);
    each (given, cli->values)
        if (!asking->command)
            add_to_path(&path, "argument",
                        arena_printf(cli->arena, *given->value ? "--%s=%s" : "--%s", given->name, given->value));
    each (option, asking->options)
        add_to_path(&path, "argument", *option);
    add_to_path(&path, "argument", "--");
    each (operand, cli->operands)
        add_to_path(&path, "argument", *operand);
    if (token && !asking->command)
        add_to_path(&path, "token", token);
    return path.bytes;
}

static agent_list agents_to_ask(struct cli *cli, const struct asking *asking)
{
    const agent_list all = question_nodes(cli->arena, &cluster_of(cli)->question);
    const char *only = option(cli, "node");
    agent_list chosen = {0};

    each (agent, all)
        if (asking->nodes.count ? strings_contain(asking->nodes, agent->node) : !only || same(only, agent->node))
            *PUSH(cli->arena, &chosen) = *agent;
    return chosen;
}

static void ask_all(struct round *round, agent_list agents)
{
    uint64_t deadline_ns = monotonic_ns() + WHOLE_TIMEOUT;

    for (size_t next = 0; next < agents.count || round->running;) {
        int count;

        for (; next < agents.count && round->running < NODES_AT_A_TIME; next++) {
            if (monotonic_ns() < deadline_ns)
                start_transfer(round, &agents.items[next]);
            else
                note_silent(round, &agents.items[next], "the time was up before it could be asked");
        }
        curl_multi_poll(round->transfers, NULL, 0, round->running ? 1000 : 0, NULL);
        curl_multi_perform(round->transfers, &count);
        for (const CURLMsg *done; (done = curl_multi_info_read(round->transfers, &count));)
            end_transfer(round, done->easy_handle, done->data.result);
    }
}

int nodes_ask(struct cli *cli, struct asking *asking)
{
    const agent_list agents = agents_to_ask(cli, asking);
    const char *token = peer_token(cli->arena, cluster_of(cli)->secret_dir);

    if (!agents.count)
        return fail(
            &cli->error,
            "no agent is on a node named %s; \"kubectl get pods -A -o wide -l app.kubernetes.io/name=oci-perf-node\" "
            "lists the agents",
            option(cli, "node") ?: "");

    struct round round = {cli, asking, make_path(cli, asking), .transfers = curl_multi_init()};
    if (token)
        round.peer_headers = curl_slist_append(NULL, arena_printf(cli->arena, "Authorization: Bearer %s", token));
    ask_all(&round, agents);
    curl_multi_cleanup(round.transfers);
    curl_slist_free_all(round.peer_headers);
    if (round.silent.count > MOST_EXPLAINED)
        log_warning(
            "no answer from %zu more nodes: %s%s", round.silent.count - MOST_EXPLAINED,
            join(cli->arena,
                 (strings){round.silent.items + MOST_EXPLAINED, MIN(round.silent.count, MOST_NAMED) - MOST_EXPLAINED},
                 ", "),
            round.silent.count > MOST_NAMED ? ", ..." : "");
    return round.answered ? 0 : fail(&cli->error, "no node has given a result");
}

void line_end(struct cli *cli)
{
    enum { WORTH_WRITING = 64 << 10 };

    if (!ends_with(text_string(&cli->out), "\n"))
        text_add(&cli->out, "\n");
    if (cli->out.length >= WORTH_WRITING)
        cli_flush(cli);
}

bool report_send(void *cli, struct arena *arena, const struct report *report)
{
    struct json_writer writer = {.out = &((struct cli *)cli)->out};

    (void)arena;
    put_object(&writer, NULL);
    report_put_members(&writer, report);
    put_array(&writer, "periods");
    each (period, report->sum.periods) {
        put_u64(&writer, NULL, period->start);
        put_u64(&writer, NULL, period->end);
    }
    end_array(&writer);
    put_bool(&writer, "excludes_setup", report->excludes_setup);
    end_object(&writer);
    line_end(cli);
    return true;
}

bool report_receive(struct arena *arena, const struct agent *from, const struct json *line, struct report *report)
{
    struct period period;
    struct error error;

    if (report_from_json(arena, line, report, &error) < 0) {
        log_warning("%s: skipping a report: %s", from->node, error.message);
        return false;
    }
    for (const struct json *start = json_first(json_get(line, "periods")); start && start->next;
         start = start->next->next)
        if (json_u64(start, &period.start) && json_u64(start->next, &period.end))
            *PUSH(arena, &report->sum.periods) = period;
    report->excludes_setup = json_get_bool(line, "excludes_setup");
    report->host.name = report_is_sum(report) ? NULL : from->node;
    return true;
}

struct report report_brief(struct arena *arena, const struct report *report)
{
    struct report brief = report_copy(arena, report);

    report_drop_timeline(&brief);
    report_drop_stacks(&brief);
    brief.demand.histogram.count = 0;
    return brief;
}
