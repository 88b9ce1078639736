/* `oci-perf explain`: shows how a profile would be counted, without opening any event. */
#include "cli/options.h"
#include "metrics/program.h"
#include "plan/attr.h"
#include "plan/grouping.h"
#include "pmu/meaning.h"

#include <inttypes.h>

#define SPLIT_REASON "an estimate when counters are shared: its events cannot be counted in one group"
#define CROWDED_REASON "its group needs more counters than are free, and will never run; shrink it or add :W"

static const char *status_word(enum status status)
{
    return status == STATUS_COUNTED ? "ok" : status_name(status);
}

static bool is_group_leader(struct arena *arena, const struct plan *plan, const struct event *event)
{
    indexes order = event->group < 0 ? (indexes){0} : plan_opening_order(arena, plan);

    each (index, order)
        if (plan->events.items[*index].group == event->group)
            return &plan->events.items[*index] == event;
    return true;
}

static const char *event_remark(struct cli *cli, const struct plan *plan, const struct event *event)
{
    if (event->reason)
        return event->reason;
    if (event->group >= 0 && !grouping_fits(&cli->machine, plan, event->group))
        return CROWDED_REASON;
    return NULL;
}

static const char *meaning_of(const struct event *event)
{
    const struct encoding *encoding = event->encodings.items;

    if (event->status != STATUS_COUNTED || !event->encodings.count || !encoding->core)
        return NULL;
    return generic_meaning(encoding->core, encoding->type, encoding->config[0]);
}

static strings metric_events(struct arena *arena, const struct plan *plan, const struct plan_metric *metric)
{
    indexes inputs = program_inputs(arena, metric->program);
    strings names = {0};

    each (input, inputs)
        if (!strings_contain(names, plan->events.items[*input].name))
            *PUSH(arena, &names) = plan->events.items[*input].name;

    indexes resources = program_resources(arena, metric->program);
    each (resource, resources)
        if (!strings_contain(names, resource_types[*resource].name))
            *PUSH(arena, &names) = resource_types[*resource].name;
    return names;
}

static void put_attr(struct json_writer *writer, struct arena *arena, const struct encoding *encoding, union attr attr)
{
    static const char *const words[CONFIG_WORDS] = {"config", "config1", "config2", "config3"};

    put_object(writer, NULL);
    put_string(writer, "pmu", encoding->pmu);
    put_u64(writer, "type", encoding->type);
    for (size_t i = 0; i < CONFIG_WORDS; i++)
        put_string(writer, words[i], arena_printf(arena, "0x%" PRIx64, encoding->config[i]));
    put_bool(writer, "exclude_user", attr.known.exclude_user);
    put_bool(writer, "exclude_kernel", attr.known.exclude_kernel);
    put_bool(writer, "exclude_hv", attr.known.exclude_hv);
    put_bool(writer, "exclude_guest", attr.known.exclude_guest);
    put_bool(writer, "exclude_host", attr.known.exclude_host);
    put_bool(writer, "exclude_idle", attr.known.exclude_idle);
    put_bool(writer, "pinned", attr.known.pinned);
    put_bool(writer, "exclusive", attr.known.exclusive);
    put_string(writer, "cpus", ranges_format(arena, encoding->cpus));
    end_object(writer);
}

static void write_json(struct cli *cli, const struct plan *plan)
{
    struct json_writer writer = {.out = &cli->out, .line_depth = 2};

    put_object(&writer, NULL);
    put_string(&writer, "profile", plan->profile);
    put_u64(&writer, "fds_per_container", plan_fds(plan));
    put_array(&writer, "events");
    each (event, plan->events) {
        put_object(&writer, NULL);
        put_string(&writer, "name", event->name);
        put_string(&writer, "status", status_word(event->status));
        put_string(&writer, "reason", event_remark(cli, plan, event));
        put_string(&writer, "meaning", meaning_of(event));
        put_string(&writer, "note", event->remark);
        put_index(&writer, "group", event->group);
        put_string(&writer, "unit", event->unit);
        put_double(&writer, "scale", event->scale, 17);
        put_array(&writer, "attrs");
        each (encoding, event->encodings)
            if (event->status == STATUS_COUNTED || event->lacks_pmu)
                put_attr(&writer, cli->arena, encoding,
                         attr_make(event, encoding, is_group_leader(cli->arena, plan, event)));
        end_array(&writer);
        end_object(&writer);
    }
    end_array(&writer);
    put_array(&writer, "metrics");
    each (metric, plan->metrics) {
        put_object(&writer, NULL);
        put_string(&writer, "name", metric->name);
        put_string(&writer, "pmu", metric->pmu);
        put_string(&writer, "status", status_word(metric->status));
        put_string(&writer, "reason", metric->split ? SPLIT_REASON : metric->reason);
        put_bool(&writer, "vendor", metric->from_table);
        put_bool(&writer, "estimate", metric->split);
        put_string(&writer, "program", metric->program);
        put_double(&writer, "scale", metric->scale, 17);
        put_strings(&writer, "events", metric_events(cli->arena, plan, metric));
        end_object(&writer);
    }
    end_array(&writer);
    end_object(&writer);
}

static void point_at_mistakes(struct cli *cli, const struct plan *plan)
{
    enum { CONTEXT = 60 };

    each (event, plan->events) {
        if (event->status != STATUS_INVALID || !event->mistake.text)
            continue;
        size_t skipped = event->mistake.at > CONTEXT ? event->mistake.at - CONTEXT : 0;
        const char *list = event->mistake.text + skipped;
        text_printf(&cli->out, "\n  %s\n  %*s^ %s\n", shorten(cli->arena, list, 2 * (size_t)CONTEXT),
                    (int)strlen(printable(cli->arena, arena_strndup(cli->arena, list, event->mistake.at - skipped))),
                    "", printable(cli->arena, event->reason));
    }
}

static void write_meanings(struct cli *cli, const struct plan *plan)
{
    struct columns meanings = new_columns(cli, "l");
    strings shown = {0};

    each (event, plan->events) {
        if (!meaning_of(event) || strings_contain(shown, event->name))
            continue;
        *PUSH(cli->arena, &shown) = event->name;
        columns_line(&meanings, STYLE_PLAIN, event->name, meaning_of(event), NULL);
    }
    text_add(&cli->out, shown.count ? "\nOn this CPU:\n" : "");
    columns_render(&meanings, "  ", &cli->out);
    each (event, plan->events)
        if (event->remark)
            text_printf(&cli->out, "Note: %s.\n", printable(cli->arena, event->remark));
}

static void write_table(struct cli *cli, const struct plan *plan)
{
    struct columns events = new_columns(cli, "l"), metrics = new_columns(cli, "l");
    struct arena *arena = cli->arena;

    text_printf(&cli->out, "Profile %s on %s: %s fds per container\n\n", printable(arena, plan->profile),
                printable(arena, machine_cpu_name(&cli->machine)), number_grouped(arena, plan_fds(plan)));
    columns_line(&events, STYLE_BOLD, "EVENT", "GROUP", "PMU", "CPUS", "ATTR", NULL);
    each (event, plan->events) {
        const char *group = event->group < 0 ? "-" : number_grouped(arena, (uint64_t)event->group),
                   *remark = event_remark(cli, plan, event);

        each (encoding, event->encodings) {
            union attr attr = attr_make(event, encoding, is_group_leader(arena, plan, event));

            if (event->status == STATUS_COUNTED)
                columns_line(&events, STYLE_PLAIN, event->name, group, encoding->pmu,
                             ranges_format(arena, encoding->cpus), attr_describe(arena, &attr), NULL);
        }
        if (remark || event->is_duration)
            columns_line(
                &events, STYLE_WARNING, event->name, group, "-", "-",
                !remark ? "the run's duration"
                : event->status == STATUS_INVALID
                    ? "invalid: see below"
                    : arena_printf(arena, "%s: %s", event->reason ? status_name(event->status) : "starved", remark),
                NULL);
    }
    columns_render(&events, "", &cli->out);
    columns_line(&metrics, STYLE_BOLD, "METRIC", "STATUS", "EVENTS", NULL);
    each (metric, plan->metrics)
        columns_line(&metrics, metric->program ? STYLE_PLAIN : STYLE_WARNING,
                     metric_label(arena, &(struct report_metric){.name = metric->name, .pmu = metric->pmu}),
                     metric->split ? "estimate" : status_word(metric->status),
                     metric->reason ?: join(arena, metric_events(arena, plan, metric), ", "), NULL);
    text_add(&cli->out, plan->metrics.count ? "\n" : "");
    if (plan->metrics.count)
        columns_render(&metrics, "", &cli->out);
    write_meanings(cli, plan);
    point_at_mistakes(cli, plan);
}

static int run(struct cli *cli)
{
    struct profile profile;
    struct plan plan;

    if (expect_operands(cli, 0, 0) < 0 || option_profile(cli, &profile) < 0 ||
        plan_build(&cli->machine, &profile, MAX(cli->config.max_events, 10000), &plan, &cli->error) < 0)
        return -1;
    (option(cli, "json") ? write_json : write_table)(cli, &plan);
    if (plan.events.count > cli->config.max_events || plan_fds(&plan) > cli->config.max_fds_per_container)
        log_warning("with %zu events and %zu fds, a container would be skipped: see \"max_events\" and "
                    "\"max_fds_per_container\"",
                    plan.events.count, plan_fds(&plan));
    return plan_check_valid(&plan, &cli->error);
}

const struct command explain_command = {
    "explain",
    "",
    "show how a profile would be counted",
    "Shows each event's attributes, group and CPUs, each metric's events, the open files per container,\n"
    "what the generic events count on this CPU, and what is refused and why. Nothing is opened. Exits 1\n"
    "if something is invalid; what this machine merely cannot count is no failure.",
    "oci-perf explain --profile topdown\n"
    "oci-perf explain -e '{cycles,instructions}:u,cpu/event=0x3c/' -M ipc\n"
    "oci-perf --sysroot other-machine/ explain --json -M TopdownL1",
    (const struct cli_option[]){OPTIONS_PROFILE, OPTION_JSON, {0}},
    run,
    .takes_sysroot = true};
