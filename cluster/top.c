/* `kubectl oci-perf top`: what the running containers of all nodes do in one second. */
#include "cli/top.h"

#include "analysis/evaluate.h"
#include "analysis/interval.h"
#include "cluster/nodes.h"
#include "store/codec.h"

#include <math.h>

enum { MOST_LINES = 20000 };

static int send_lines(struct cli *cli, const struct query *query)
{
    CLEANUP(top_frame_free) struct top_frame frame = {0};
    uint64_t due_ns = monotonic_ns() + SECOND;

    if (top_frame_advance(&frame, &cli->context, query, NULL) < 0)
        return -1;
    sleep_ns(frame.lines.count ? MAX(excess(due_ns, monotonic_ns()), SECOND / 2) : 0);
    if (top_frame_advance(&frame, &cli->context, query, NULL) < 0)
        return -1;
    each (line, frame.lines) {
        SCOPED_ARENA(scratch);
        struct report interval = report_brief(&scratch, &line->interval);
        struct json_writer writer = {.out = &cli->out};

        interval.tables.count = 0;
        interval.now = line->cpus_now;
        interval.incidents = (struct incidents){
            .knows_now = true,
            .now = {arena_copy(&scratch, line->now, line->now != NULL, sizeof *line->now), line->now != NULL}};
        put_object(&writer, NULL);
        report_put_members(&writer, &interval);
        put_double(&writer, "memory_bytes", line->memory_bytes, 15);
        end_object(&writer);
        line_end(cli);
    }
    return 0;
}

/* What a group has beside its sum. */
struct group_extra {
    double memory_bytes;
    bool lacks_memory;
};

struct merging {
    struct cli *cli;
    struct top_frame frame;
    struct interner interner;
    struct groups groups;
    struct hash_map extras; /* by the group's title */
    uint64_t began;
    size_t containers;
};

static struct top_line line_of(const char *title, struct report interval, double memory_bytes)
{
    return (struct top_line){title, interval, interval.incidents.now.count ? interval.incidents.now.items : NULL,
                             memory_bytes, .cpus_now = interval.now};
}

static void add_to_group(struct merging *merging, const struct report *interval, double memory_bytes)
{
    struct group *group = groups_find(&merging->groups, interval);
    struct group_extra **extra = (void *)hash_map_slot(&merging->extras, group->key.name, strlen(group->key.name));

    *extra = *extra ?: NEW(merging->cli->arena, struct group_extra, 1);
    (*extra)->memory_bytes += isnan(memory_bytes) ? 0 : memory_bytes;
    (*extra)->lacks_memory |= isnan(memory_bytes);
    group_add(&merging->groups, group, interval, NOT_ENCLOSED);
}

static void take_line(void *context, struct arena *arena, const struct agent *from, const struct json *line)
{
    struct merging *merging = context;
    struct arena *lasting = merging->cli->arena;
    struct report interval;
    double memory_bytes;

    if (!report_receive(arena, from, line, &interval))
        return;
    if (!json_double(json_get(line, "memory_bytes"), &memory_bytes))
        memory_bytes = NAN;
    /* The nodes measure at different times, and their rates must add up as if all had measured the same second. */
    if (interval.duration_ns)
        report_extrapolate(&interval, SECOND, NULL);
    else
        merging->frame.unread++;
    interval.started = merging->began;
    if (merging->groups.request.by) {
        if (!interval.duration_ns)
            report_mark_incomplete(&interval, TOP_UNREAD_REASON);
        add_to_group(merging, &interval, memory_bytes);
    } else if (merging->containers++ < MOST_LINES) {
        const char *pod = container_pod_title(&interval.container);

        *PUSH(lasting, &merging->frame.lines) =
            line_of(arena_printf(lasting, "%s%s%s", pod ?: "", pod ? "/" : "", report_title(arena, &interval)),
                    report_intern(&merging->interner, &interval), memory_bytes);
    }
}

static void add_sums(struct merging *merging)
{
    struct cli *cli = merging->cli;
    const char *lack = why_incomplete(cli);

    each (group, merging->groups.all) {
        const struct container *key = &(*group)->key;
        const struct group_extra *extra = hash_map_get(&merging->extras, key->name, strlen(key->name));
        const char *title = key->pod.namespace && strchr(key->name, '/') ? strchr(key->name, '/') + 1 : key->name;
        struct report sum = group_result(*group);

        if (lack)
            sum_mark_incomplete(&sum, lack);

        struct top_line *line = PUSH(cli->arena, &merging->frame.lines);
        *line = line_of(title, sum, extra->lacks_memory && !(extra->memory_bytes > 0) ? NAN : extra->memory_bytes);
        line->is_incomplete = lack || extra->lacks_memory;
    }
}

static int run(struct cli *cli)
{
    const char *by = option(cli, "by");
    struct merging merging = {cli, .interner.arena = cli->arena, .extras = HASH_MAP(cli->arena),
                              .began = clock_ns(CLOCK_REALTIME)};
    struct top_frame *frame = &merging.frame;
    struct query query;

    if (cluster_query(cli, &query) < 0 || option_check_by(cli) < 0)
        return -1;
    if (option(cli, "json") || !same(option(cli, "format") ?: "table", "table"))
        return fail_usage(cli, "top prints only a table; \"ls -o json\" has each container's cpus_now");
    if (cluster_of(cli)->is_node)
        return send_lines(cli, &query);
    merging.groups = GROUPS(((struct grouping){by, .with_setup = true, .adds_peaks = true}), cli->arena);
    if (nodes_ask(cli, &(struct asking){.visit = take_line, &merging}) < 0)
        return -1;
    if (merging.containers > MOST_LINES)
        return fail(&cli->error,
                    "%zu containers match, and top lists at most %d; select fewer, or add them up with --by",
                    merging.containers, MOST_LINES);
    add_sums(&merging);
    each (line, frame->lines)
        *PUSH(cli->arena, &frame->totals) = line->interval;
    frame->lacks_lines = why_incomplete(cli);
    top_frame_choose_columns(frame, option(cli, "sort"));

    int result = top_print(cli, frame, by ?: "container",
                           !option(cli, "namespace") && !same(by, "namespace") && !same(by, "image"));
    top_frame_free(frame);
    return status_with_nodes(cli, result);
}

const struct command cluster_top = {
    "top", .options = (const struct cli_option[]){OPTIONS_OF_PODS, OPTION_BY, {"sort", 0, "COLUMN", ""}, {0}}, run};
