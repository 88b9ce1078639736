/* `oci-perf list`: the PMUs, events, resources, metrics and profiles of a machine. */
#include "cli/cli.h"
#include "model/resource.h"
#include "plan/metrics.h"
#include "pmu/event_table.h"
#include "pmu/generic.h"
#include "pmu/meaning.h"
#include "pmu/tracepoint.h"

#include <fnmatch.h>
#include <linux/perf_event.h>
#include <unistd.h>

struct listing {
    struct cli *cli;
    const char *pattern;
    const char *kind, *shown_kind;
    struct json_writer *json;
};

static bool is_wanted(const struct listing *listing, const char *text)
{
    return text && (strcasestr(text, listing->pattern) || fnmatch(listing->pattern, text, FNM_CASEFOLD) == 0);
}

static void list_entry(struct listing *listing, const char *name, const char *tag, const char *description)
{
    struct arena *arena = listing->cli->arena;
    struct text *out = &listing->cli->out;
    bool colour = wants_colour(STDOUT_FILENO);

    if (!is_wanted(listing, name) && !is_wanted(listing, tag) && !same(listing->pattern, listing->kind))
        return;
    description = join(arena, split(arena, description, "\n"), " ");
    if (listing->json) {
        put_object(listing->json, NULL);
        put_string(listing->json, "kind", listing->kind);
        put_string(listing->json, "name", name);
        put_string(listing->json, "tag", tag);
        put_string(listing->json, "description", description);
        end_object(listing->json);
    } else {
        if (listing->shown_kind != listing->kind)
            add_styled(out, colour, STYLE_BOLD,
                       arena_printf(arena, "%s%s:\n", listing->shown_kind ? "\n" : "", listing->kind));
        text_printf(out, "  %-*s", *description || tag ? 39 : 0, printable(arena, name));
        add_styled(out, colour, STYLE_DIM,
                   printable(arena, arena_printf(arena, "%s%s%s%s%s", *description ? " " : "", description,
                                                 tag ? " [" : "", tag ?: "", tag ? "]" : "")));
        text_add(out, "\n");
    }
    listing->shown_kind = listing->kind;
}

static void list_pmus(struct listing *listing, struct machine *machine)
{
    strings names = pmu_names(machine);

    listing->kind = "pmus";
    each (name, names) {
        struct pmu *pmu = pmu_find(machine, *name);
        strings terms = pmu ? pmu_entries(pmu, "format") : (strings){0};

        if (pmu)
            list_entry(listing, *name, pmu->uncore ? "uncore: not per container" : NULL,
                       arena_printf(machine->arena, "type %u, CPUs %s%s%s", pmu->type,
                                    ranges_format(machine->arena, pmu->cpus), terms.count ? ", terms " : "",
                                    join(machine->arena, terms, " ")));
    }
}

static const char *describe_generic(struct machine *machine, const char *name, const char *fallback)
{
    pmu_list cores = pmu_cores(machine);
    uint64_t config;
    uint32_t type;

    if (!cores.count || !generic_lookup(name, &type, &config))
        return fallback;
    return generic_meaning(cores.items[0], type, config) ?: fallback;
}

static const char *describe_metric(struct arena *arena, const struct metric *metric)
{
    if (metric->refusal)
        return arena_printf(arena, "%s. Not here: %s", metric->description, metric->refusal);
    return metric->pmu ? arena_printf(arena, "On %s: %s", metric->pmu, metric->description) : metric->description;
}

static void list_events(struct listing *listing, struct machine *machine)
{
    const char *hardware = pmu_cores(machine).count ? "hardware" : "hardware: no PMU here";
    strings caches = generic_cache_names(machine->arena), pmus = pmu_names(machine);
    event_table_rows rows = event_table_all(machine, TABLE_EVENTS);

    listing->kind = "events";
    for (const struct generic_event *event = generic_events; event->name; event++)
        list_entry(listing, event->name, event->type == PERF_TYPE_SOFTWARE ? "software" : hardware,
                   event->alias ? arena_printf(machine->arena, "%s; also %s", event->description, event->alias)
                                : describe_generic(machine, event->name, event->description));
    each (name, caches)
        list_entry(listing, *name, hardware, describe_generic(machine, *name, "Cache event"));
    each (name, pmus) {
        struct pmu *pmu = pmu_find(machine, *name);
        strings aliases = pmu && !pmu->uncore ? pmu_entries(pmu, "events") : (strings){0};

        each (alias, aliases)
            list_entry(listing, arena_printf(machine->arena, "%s/%s/", *name, *alias), NULL,
                       pmu_read(pmu, arena_printf(machine->arena, "events/%s", *alias)));
    }
    each (row, rows)
        if (!*row->pmu || pmu_name_is_core(row->pmu))
            list_entry(listing, row->name, *row->pmu ? row->pmu : NULL, row->description);

    /* There are thousands of tracepoints, so they are listed only for a pattern. */
    strings tracepoints = *listing->pattern ? tracepoint_names(machine, "*") : (strings){0};
    listing->kind = "tracepoints";
    each (name, tracepoints)
        list_entry(listing, *name, NULL, NULL);
}

static int run(struct cli *cli)
{
    struct json_writer writer = {.out = &cli->out, .line_depth = 1};
    struct listing listing = {cli, cli->operands.count ? cli->operands.items[0] : "",
                              .json = option(cli, "json") ? &writer : NULL};
    metric_list metrics = metrics_available(&cli->machine);
    profile_list profiles = config_profiles(cli->arena, &cli->config);

    if (expect_operands(cli, 0, 1) < 0)
        return -1;
    if (listing.json)
        put_array(&writer, NULL);
    list_pmus(&listing, &cli->machine);
    list_events(&listing, &cli->machine);
    listing.kind = "resources";
    for (const struct number_type *type = resource_types; type < resource_types + RESOURCE_COUNT; type++)
        list_entry(&listing, type->name, *type->unit ? type->unit : NULL, type->description);
    listing.kind = "metrics";
    each (profile, cli->config.profiles)
        each (own, profile->metrics)
            if (own->definition)
                list_entry(&listing, own->name, arena_printf(cli->arena, "in profile %s", profile->name),
                           metric_from_json(own->definition).description);
    each (metric, metrics)
        list_entry(&listing, metric->name, metric->groups && *metric->groups ? metric->groups : NULL,
                   describe_metric(cli->arena, metric));
    listing.kind = "profiles";
    each (profile, profiles)
        list_entry(&listing, profile->name, NULL, profile->description);
    if (listing.json)
        end_array(&writer);
    if (cli_flush(cli) < 0)
        return -1;
    if (event_table_problem(&cli->machine) && (!listing.shown_kind || !*listing.pattern))
        log_notice("%s", event_table_problem(&cli->machine));
    return listing.shown_kind ? 0 : fail(&cli->error, "nothing matches \"%s\"", listing.pattern);
}

const struct command list_command = {"list",
                                     "[PATTERN]",
                                     "list PMUs, events, resources, metrics and profiles",
                                     "Lists what has PATTERN in its name or its metric groups. PATTERN may be a glob, "
                                     "or one of pmus,\nevents, tracepoints, resources, metrics and profiles.",
                                     "oci-perf list l3_miss\noci-perf list 'sched:*'\noci-perf list profiles",
                                     (const struct cli_option[]){OPTION_JSON, {0}},
                                     run,
                                     .takes_sysroot = true};
