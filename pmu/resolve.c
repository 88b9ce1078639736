#include "pmu/resolve.h"

#include "model/resource.h"
#include "pmu/event_table.h"
#include "pmu/generic.h"
#include "pmu/terms.h"
#include "pmu/tracepoint.h"

#include <errno.h>
#include <linux/perf_event.h>

#define UNCORE_REASON "%s is an uncore PMU: it counts for a whole socket or device and cannot belong to a container"
#define ANY_CORE_PMU "default_core"

struct resolver {
    const struct event_context *context;
    struct machine *machine;
    const struct event_syntax *syntax;
    struct event event;
};

#define REFUSE(resolver, status, at, ...) event_refuse((resolver)->machine, &(resolver)->event, status, at, __VA_ARGS__)

static bool refuse_for_lack_of_pmu(struct resolver *resolver)
{
    resolver->event.lacks_pmu = true;
    return REFUSE(resolver, STATUS_UNSUPPORTED, 0,
                  "this machine exposes no hardware PMU, as is usual in a VM (software events still count)");
}

static pmu_list chosen_cores(struct resolver *resolver)
{
    pmu_list cores = pmu_cores(resolver->machine), chosen = {0};

    each (core, cores)
        if (!resolver->context->core_pmu || same((*core)->name, resolver->context->core_pmu))
            *PUSH(resolver->machine->arena, &chosen) = *core;
    return chosen;
}

static bool add_encoding(struct resolver *resolver, struct pmu *pmu, term_list terms, struct encoding encoding)
{
    if (!terms_apply(resolver->context, pmu, terms, &resolver->event, &encoding))
        return false;
    *PUSH(resolver->machine->arena, &resolver->event.encodings) = encoding;
    return true;
}

static bool add_on_pmu(struct resolver *resolver, struct pmu *pmu, term_list terms)
{
    struct encoding encoding = {pmu->name, pmu->core ? pmu : NULL, pmu->type, .cpus = pmu->cpus};
    bool encoded = add_encoding(resolver, pmu, terms, encoding);

    return pmu->uncore ? REFUSE(resolver, STATUS_UNSUPPORTED, 0, UNCORE_REASON, pmu->name) : encoded;
}

static bool add_on_all_cpus(struct resolver *resolver, const char *pmu, uint32_t type, uint64_t config)
{
    return add_encoding(resolver, NULL, resolver->syntax->terms,
                        (struct encoding){pmu, NULL, type, {config}, .cpus = machine_online_cpus(resolver->machine)});
}

/* A generic or raw event, once for each kind of core. */
static bool add_on_cores(struct resolver *resolver, uint32_t type, uint64_t config)
{
    pmu_list cores = chosen_cores(resolver);
    bool hybrid = pmu_cores(resolver->machine).count > 1;

    if (!cores.count)
        return add_on_all_cpus(resolver, "cpu", type, config) && refuse_for_lack_of_pmu(resolver);
    each (core, cores) {
        struct encoding encoding = {(*core)->name, *core, type, {config}, .cpus = (*core)->cpus};

        if (type != PERF_TYPE_RAW)
            generic_encode(*core, type, config, &encoding);
        else if (hybrid)
            encoding.type = (*core)->type;
        if (!add_encoding(resolver, NULL, resolver->syntax->terms, encoding))
            return false;
    }
    return true;
}

static bool add_numbered(struct resolver *resolver, uint32_t type, uint64_t config)
{
    if (type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE || type == PERF_TYPE_RAW)
        return add_on_cores(resolver, type, config);
    return add_on_all_cpus(resolver, type == PERF_TYPE_SOFTWARE ? "software" : "", type, config);
}

/* NAME/TERMS/ is PMU/NAME,TERMS/ on every PMU that has the name. Returns whether any has. */
static bool add_alias(struct resolver *resolver)
{
    struct machine *machine = resolver->machine;
    struct word name = resolver->syntax->head;
    pmu_list cores = chosen_cores(resolver);
    struct pmu_alias alias;
    term_list terms = {0};
    bool found = false;

    PUSH(machine->arena, &terms)->key = name;
    each (term, resolver->syntax->terms)
        *PUSH(machine->arena, &terms) = *term;
    each (core, cores) {
        if (pmu_alias(*core, name.text, &alias)) {
            found = true;
            add_on_pmu(resolver, *core, terms);
        }
    }
    if (found)
        return true;

    event_table_rows rows = event_table_find(machine, TABLE_EVENTS, name.text);
    each (row, rows) {
        if (*row->pmu && !pmu_name_is_core(row->pmu))
            REFUSE(resolver, STATUS_UNSUPPORTED, 0, UNCORE_REASON, row->pmu);
        else if (!pmu_cores(machine).count)
            refuse_for_lack_of_pmu(resolver);
        else
            REFUSE(resolver, STATUS_UNSUPPORTED, 0, "only %s has %s", row->pmu, name.text);
        return true;
    }

    strings others = pmu_names(machine);
    each (other, others) {
        struct pmu *pmu = pmu_name_is_core(*other) ? NULL : pmu_find(machine, *other);

        if (pmu && pmu_alias(pmu, name.text, &alias)) {
            found = true;
            add_on_pmu(resolver, pmu, terms);
        }
    }
    return found;
}

/* Every name that stands for an event without a PMU before it. */
static strings event_names(struct machine *machine)
{
    struct arena *arena = machine->arena;
    strings names = generic_cache_names(arena), pmus = pmu_names(machine);
    event_table_rows rows = event_table_all(machine, TABLE_EVENTS);

    for (const struct generic_event *event = generic_events; event->name; event++) {
        *PUSH(arena, &names) = event->name;
        if (event->alias)
            *PUSH(arena, &names) = event->alias;
    }
    *PUSH(arena, &names) = "duration_time";
    each (name, pmus) {
        strings aliases = pmu_entries(&(struct pmu){.machine = machine, .name = *name}, "events");

        each (alias, aliases)
            *PUSH(arena, &names) = *alias;
    }
    each (row, rows)
        *PUSH(arena, &names) = row->name;
    return names;
}

static bool is_uncore_name(const char *name)
{
    return same(name, "power") || starts_with_any(name, STRINGS("uncore_", "UNC_", "unc_", "cstate_", "amd_l3",
                                                                "amd_df", "amd_umc", "arm_cmn", "arm_dsu"));
}

static bool refuse_unknown(struct resolver *resolver)
{
    struct machine *machine = resolver->machine;
    struct word head = resolver->syntax->head;
    bool is_pmu = resolver->syntax->has_terms && !strchr(head.text, '.');
    const char *hint = "";

    if (is_uncore_name(head.text))
        return REFUSE(resolver, STATUS_UNSUPPORTED, 0,
                      "%s is uncore: it counts for a whole socket or device and cannot belong to a container",
                      head.text);
    if (is_pmu && (pmu_name_is_core(head.text) || same(head.text, ANY_CORE_PMU)) && !pmu_cores(machine).count)
        return refuse_for_lack_of_pmu(resolver);
    if (!resolver->context->skips_suggestions && is_pmu)
        hint = did_you_mean(machine->arena, head.text, pmu_names(machine));
    if (!resolver->context->skips_suggestions && !*hint)
        hint = did_you_mean(machine->arena, head.text, event_names(machine));
    if (!is_pmu && (!*hint || strchr(head.text, '.')) && event_table_problem(machine))
        hint = arena_printf(machine->arena, "; if it is a vendor's name, %s", event_table_problem(machine));
    return REFUSE(resolver, STATUS_INVALID, head.at, "this machine has no %s \"%s\"%s",
                  is_pmu ? "event or PMU" : "event", head.text, hint);
}

static bool add_named(struct resolver *resolver)
{
    const struct event_syntax *syntax = resolver->syntax;
    const char *name = syntax->head.text;
    uint64_t config;
    uint32_t type;

    if (same(name, "duration_time")) {
        resolver->event.unit = "ns";
        return resolver->event.is_duration = true;
    }
    if (same(name, "user_time") || same(name, "system_time"))
        return REFUSE(resolver, STATUS_UNSUPPORTED, 0,
                      "perf takes it from its own child; every report has cpu_user and cpu_system");
    if (resource_find(name) < RESOURCE_COUNT)
        return REFUSE(resolver, STATUS_INVALID, syntax->head.at,
                      "%s is no event but a resource, which every report has; leave it out of the list", name);

    pmu_list pmus = {0};
    if (syntax->has_terms)
        pmus = same(name, ANY_CORE_PMU) ? chosen_cores(resolver) : pmu_match(resolver->machine, name);
    each (pmu, pmus)
        add_on_pmu(resolver, *pmu, syntax->terms);
    if (pmus.count)
        return true;
    if (generic_lookup(name, &type, &config))
        return add_numbered(resolver, type, config);
    if (parse_raw(name, &config))
        return add_on_cores(resolver, PERF_TYPE_RAW, config);
    return add_alias(resolver) || refuse_unknown(resolver);
}

static void refuse_tracepoint(struct resolver *resolver)
{
    const struct event_syntax *syntax = resolver->syntax;
    struct machine *machine = resolver->machine;
    const char *name = arena_printf(machine->arena, "%s:%s", syntax->head.text, syntax->tail.text), *hint = "";
    strings siblings = tracepoint_names(machine, syntax->head.text);

    if (!resolver->context->skips_suggestions)
        hint = did_you_mean(machine->arena, name, siblings.count ? siblings : tracepoint_names(machine, "*"));
    REFUSE(resolver, STATUS_INVALID, siblings.count ? syntax->tail.at : syntax->head.at,
           "this kernel has no tracepoint \"%s\"%s", name, hint);
}

/* HEAD:TAIL is TYPE:CONFIG, a mistyped modifier, or tracepoints. Returns the tracepoints. */
static tracepoint_list resolve_pair(struct resolver *resolver)
{
    const struct event_syntax *syntax = resolver->syntax;
    const char *head = syntax->head.text, *tail = syntax->tail.text;
    tracepoint_list tracepoints = {0};
    uint64_t type, config;
    struct error error;

    if (parse_u64(head, &type) && type <= UINT32_MAX && parse_u64(tail, &config)) {
        add_numbered(resolver, (uint32_t)type, config);
        return tracepoints;
    }
    if (same(head, "mem")) {
        REFUSE(resolver, STATUS_UNSUPPORTED, 0, "a breakpoint's address has no meaning across a container's processes");
        return tracepoints;
    }
    int result = tracepoints_match(resolver->machine, head, tail, &tracepoints, &error);
    if (tracepoints.count)
        return tracepoints;
    if (strings_contain(event_names(resolver->machine), head) || parse_raw(head, &config))
        REFUSE(resolver, STATUS_INVALID, syntax->tail.at + strspn(tail, MODIFIER_LETTERS),
               "\"%c\" is not a modifier; those for counting are u k h I G H D W e",
               tail[strspn(tail, MODIFIER_LETTERS)]);
    else if (result < 0)
        REFUSE(resolver, error.code == EACCES || error.code == EPERM ? STATUS_DENIED : STATUS_UNSUPPORTED, 0, "%s",
               error.message);
    else
        refuse_tracepoint(resolver);
    return tracepoints;
}

static void keep_to_named_cpus(struct resolver *resolver)
{
    struct arena *arena = resolver->machine->arena;
    struct event *event = &resolver->event;
    size_t kept = 0;

    each (encoding, event->encodings) {
        encoding->cpus = ranges_intersect(arena, encoding->cpus, event->only_cpus);
        if (encoding->cpus.count)
            event->encodings.items[kept++] = *encoding;
    }
    event->encodings.count = kept;
    if (!kept)
        REFUSE(resolver, STATUS_UNSUPPORTED, 0, "its PMU has no online CPU among %s",
               ranges_format(arena, event->only_cpus));
}

static void refuse_latency(struct resolver *resolver)
{
    if (resolver->event.retirement_latency > 0)
        REFUSE(resolver, STATUS_UNSUPPORTED, 0,
               "the modifier R gives no count; in a formula it stands for the tables' mean latency, %g cycles",
               resolver->event.retirement_latency);
    else if (event_table_problem(resolver->machine))
        REFUSE(resolver, STATUS_UNSUPPORTED, 0, "the modifier R takes a latency from the vendor's tables, and %s",
               event_table_problem(resolver->machine));
    else
        REFUSE(resolver, STATUS_UNSUPPORTED, 0,
               "its retirement latency takes sampling, and the imported tables have no RetirementLatencyMean for it "
               "(Linux's have them for Granite Rapids; if you imported those with an earlier oci-perf, do so again)");
}

static void finish_event(struct resolver *resolver, event_list *events)
{
    struct event *event = &resolver->event;

    if (event_is_clock(event))
        event->unit = "ns";
    if (event->status == STATUS_COUNTED && event->only_cpus.count && event->encodings.count)
        keep_to_named_cpus(resolver);
    if (event->status == STATUS_COUNTED && event->modifiers & MODIFIER_LATENCY)
        refuse_latency(resolver);
    else if (event->status != STATUS_INVALID && event->modifiers & MODIFIER_BPF)
        REFUSE(resolver, STATUS_UNSUPPORTED, 0, "for the modifier b, use \"oci-perf shared start\"");
    *PUSH(resolver->machine->arena, events) = *event;
}

static void resolve(struct resolver *resolver, event_list *events)
{
    const struct event_syntax *syntax = resolver->syntax;
    tracepoint_list tracepoints = {0};

    if (syntax->mistake.text)
        REFUSE(resolver, STATUS_INVALID, syntax->mistake.at, "%s", syntax->mistake.text);
    else if (syntax->tail.text)
        tracepoints = resolve_pair(resolver);
    else
        add_named(resolver);
    if (!tracepoints.count)
        finish_event(resolver, events);

    each (tracepoint, tracepoints) {
        struct resolver one = *resolver;
        const char *after_glob = strstr(strchr(syntax->text, ':'), syntax->tail.text) + strlen(syntax->tail.text);

        one.event.name = arena_printf(one.machine->arena, "%s%s", tracepoint->name, after_glob);
        add_on_all_cpus(&one, "tracepoint", PERF_TYPE_TRACEPOINT, tracepoint->id);
        finish_event(&one, events);
    }
}

void events_parse(struct event_context *context, const char *list, event_list *events)
{
    list_syntax groups = syntax_parse(context->machine->arena, list);

    each (group, groups) {
        int number = group->braced ? context->groups++ : -1;

        each (syntax, group->events) {
            struct resolver resolver = {context,
                                        context->machine,
                                        syntax,
                                        {.name = syntax->text,
                                         .mistake.text = list,
                                         .modifiers = syntax->modifiers,
                                         .unit = "",
                                         .scale = 1,
                                         .group = number}};

            resolve(&resolver, events);
        }
    }
}

bool event_is_clock(const struct event *event)
{
    const struct encoding *encoding = event->encodings.items;

    return event->encodings.count && encoding->type == PERF_TYPE_SOFTWARE &&
           encoding->config[0] <= PERF_COUNT_SW_TASK_CLOCK;
}

bool events_equal(const struct event *a, const struct event *b)
{
    const unsigned ignored = MODIFIER_WEAK | MODIFIER_PINNED | MODIFIER_EXCLUSIVE | MODIFIERS_WITHOUT_EFFECT;

    if ((a->modifiers ^ b->modifiers) & ~ignored || a->encodings.count != b->encodings.count)
        return false;
    if (a->status != b->status || !same(a->filter, b->filter) || !ranges_equal(a->only_cpus, b->only_cpus))
        return false;
    for (size_t i = 0; i < a->encodings.count; i++) {
        const struct encoding *left = &a->encodings.items[i], *right = &b->encodings.items[i];

        if (left->type != right->type || left->core != right->core ||
            memcmp(left->config, right->config, sizeof left->config) != 0)
            return false;
    }
    return a->encodings.count || same(a->name, b->name);
}
