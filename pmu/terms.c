#include "pmu/terms.h"

#include "pmu/core.h"
#include "pmu/event_table.h"
#include "pmu/generic.h"

#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <strings.h>

struct application {
    const struct event_context *context;
    struct pmu *pmu;
    term_list written;
    struct event *event;
    struct encoding *encoding;
};

#define SAMPLING_TERMS                                                                                                 \
    STRINGS("call-graph", "stack-size", "max-stack", "branch_type", "time", "nr", "overwrite", "inherit",              \
            "aux-output", "no-inherit", "no-overwrite", "aux-sample-size")
#define REFUSE(to, status, at, ...) event_refuse((to)->context->machine, (to)->event, status, at, __VA_ARGS__)

bool event_refuse(struct machine *machine, struct event *event, enum status status, size_t at, const char *format, ...)
{
    char message[1024];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    event->status = status;
    event->mistake.at = at;
    event->reason = status == STATUS_INVALID && at ? arena_printf(machine->arena, "column %zu: %s", at + 1, message)
                                                   : arena_strdup(machine->arena, message);
    return false;
}

bool parse_raw(const char *name, uint64_t *config)
{
    if (!name || *name++ != 'r')
        return false;
    name += starts_with(name, "0x") ? 2 : 0;
    size_t digits = strspn(name, "0123456789abcdefABCDEF");
    *config = strtoull(name, NULL, 16);
    return digits >= 1 && digits <= 16 && !name[digits];
}

void generic_encode(struct pmu *core, uint32_t type, uint64_t config, struct encoding *encoding)
{
    enum { ARM_BR_RETIRED = 0x21 };
    bool is_branches = type == PERF_TYPE_HARDWARE && config == PERF_COUNT_HW_BRANCH_INSTRUCTIONS;

    encoding->type = type;
    encoding->config[0] = pmu_cores(core->machine).count > 1 ? config | (uint64_t)core->type << 32 : config;
    if (!is_branches || core_vendor(core) != VENDOR_ARM)
        return;
    /* Linux maps "branches" to BR_RETIRED from 6.4 on. Earlier kernels map it to an event that Neoverse lacks. */
    if (core_lists_event(core, "br_retired") || core_known_event(core, "br_retired")) {
        encoding->type = core->type;
        encoding->config[0] = ARM_BR_RETIRED;
    }
}

static bool sysfs_alias(struct pmu *pmu, const char *name, struct pmu_alias *alias)
{
    struct arena *arena = pmu->machine->arena;

    *alias = (struct pmu_alias){.terms = pmu_read(pmu, arena_printf(arena, "events/%s", name)), .is_listed = true};
    if (!alias->terms)
        return false;
    alias->unit = pmu_read(pmu, arena_printf(arena, "events/%s.unit", name));
    if (!parse_double(pmu_read(pmu, arena_printf(arena, "events/%s.scale", name)), &alias->scale))
        alias->scale = 1;
    return true;
}

static bool table_alias(struct pmu *pmu, const char *name, struct pmu_alias *alias)
{
    event_table_rows rows = event_table_find(pmu->machine, TABLE_EVENTS, name);

    each (row, rows) {
        if (*row->pmu && !same(row->pmu, pmu->name))
            continue;
        char *unit;
        double scale = strtod(row->scale_unit, &unit);

        *alias = (struct pmu_alias){row->definition, unit, unit == row->scale_unit ? 1 : scale,
                                    .retirement_latency = strtod(row->retirement_latency, NULL)};
        return true;
    }
    return false;
}

bool pmu_alias(struct pmu *pmu, const char *name, struct pmu_alias *alias)
{
    if (!pmu_is_entry_name(name))
        return false;
    if (sysfs_alias(pmu, name, alias))
        return true;
    if (pmu->core && table_alias(pmu, name, alias))
        return true;

    strings names = pmu_entries(pmu, "events");
    each (other, names)
        if (strcasecmp(*other, name) == 0)
            return sysfs_alias(pmu, *other, alias);
    *alias = (struct pmu_alias){.terms = pmu->core ? core_known_event(pmu, name) : NULL, .scale = 1};
    return alias->terms;
}

static bool refuse_unknown(struct application *to, struct word key)
{
    struct machine *machine = to->context->machine;
    strings known = {0};

    if (!to->pmu)
        return REFUSE(to, STATUS_INVALID, key.at, "\"%s\" needs a PMU, as in cpu/%s/", key.text, key.text);
    if (to->context->skips_suggestions)
        return REFUSE(to, STATUS_INVALID, key.at, "%s has no term or event \"%s\"", to->pmu->name, key.text);

    strings fields = pmu_entries(to->pmu, "format"), aliases = pmu_entries(to->pmu, "events");
    event_table_rows rows = to->pmu->core ? event_table_all(machine, TABLE_EVENTS) : (event_table_rows){0};
    *PUSH(machine->arena, &known) = "config";
    *PUSH(machine->arena, &known) = "name";
    each (name, fields)
        *PUSH(machine->arena, &known) = *name;
    each (name, aliases)
        *PUSH(machine->arena, &known) = *name;
    each (row, rows)
        if (!*row->pmu || same(row->pmu, to->pmu->name))
            *PUSH(machine->arena, &known) = row->name;

    const char *hint = did_you_mean(machine->arena, key.text, known);
    if (!*hint && to->pmu->core && strchr(key.text, '.') && event_table_problem(machine))
        hint = arena_printf(machine->arena, "; %s", event_table_problem(machine));
    else if (!*hint && fields.count)
        hint = arena_printf(machine->arena, "; its terms are %s", join(machine->arena, fields, ", "));
    return REFUSE(to, STATUS_INVALID, key.at, "%s has no term or event \"%s\"%s", to->pmu->name, key.text, hint);
}

static bool is_supplied(const struct application *to, const char *key)
{
    uint64_t number;

    each (term, to->written)
        if (same(term->key.text, key) && (!term->value.text || parse_u64(term->value.text, &number)))
            return true;
    return false;
}

static bool set_number(struct application *to, const struct pmu_field *field, const struct term *term)
{
    uint64_t value = 1;

    if (same(term->value.text, "?"))
        return is_supplied(to, term->key.text) ||
               REFUSE(to, STATUS_INVALID, term->key.at, "it needs a value for \"%s\": add %s=NUMBER", field->name,
                      field->name);
    if (term->value.text && !parse_u64(term->value.text, &value))
        return REFUSE(to, STATUS_INVALID, term->value.at, "\"%s\" takes a number of up to 64 bits, not \"%s\"",
                      field->name, term->value.text);
    return pmu_field_set(field, value, to->encoding->config) ||
           REFUSE(to, STATUS_INVALID, term->value.at, "\"%s\" takes at most %#" PRIx64 " on this CPU", field->name,
                  pmu_field_largest(field));
}

static const struct pmu_field *find_field(struct application *to, const char *key, struct pmu_field *whole_word)
{
    *whole_word = (struct pmu_field){key, config_word(key), UINT64_MAX};
    return whole_word->word >= 0 ? whole_word : to->pmu ? pmu_field(to->pmu, key) : NULL;
}

static bool apply_alias(struct application *to, struct word name, const struct pmu_alias *alias)
{
    term_list terms = {0};

    if (!syntax_parse_terms(to->context->machine->arena, alias->terms, &terms))
        return REFUSE(to, STATUS_UNSUPPORTED, 0, "cannot understand its definition, \"%s\"", alias->terms);
    each (term, terms) {
        struct pmu_field whole_word;
        const struct pmu_field *field = find_field(to, term->key.text, &whole_word);

        term->key.at = term->value.at = name.at;
        if (same(term->key.text, "period") || is_supplied(to, term->key.text))
            continue;
        if (!field)
            return REFUSE(to, STATUS_UNSUPPORTED, 0, "it needs the term \"%s\", which %s lacks here", term->key.text,
                          to->pmu->name);
        if (!set_number(to, field, term))
            return false;
    }
    to->encoding->is_listed = alias->is_listed && !is_supplied(to, "event");
    to->event->unit = alias->unit ?: "";
    to->event->scale = alias->scale;
    to->event->retirement_latency = alias->retirement_latency;
    return true;
}

/* A term that stands for a whole event. */
static bool apply_name(struct application *to, struct word name)
{
    struct pmu_alias alias;
    uint64_t config;
    uint32_t type;

    if (to->pmu && pmu_alias(to->pmu, name.text, &alias))
        return apply_alias(to, name, &alias);
    if (to->pmu && parse_raw(name.text, &config)) {
        to->encoding->config[0] = config;
        return true;
    }
    if (!to->pmu || !generic_lookup(name.text, &type, &config) ||
        !(type == PERF_TYPE_SOFTWARE ? to->pmu->type == type : to->pmu->core))
        return refuse_unknown(to, name);
    to->encoding->type = type;
    to->encoding->config[0] = config;
    if (to->pmu->core)
        generic_encode(to->pmu, type, config, to->encoding);
    return true;
}

/* Each cpu= adds a CPU, a range, or those of a PMU. */
static bool add_cpus(struct application *to, const struct term *term)
{
    struct machine *machine = to->context->machine;
    const char *value = term->value.text ?: "";
    const struct pmu *pmu = pmu_find(machine, value);
    ranges cpus = pmu ? pmu->cpus : (ranges){0};

    if (!pmu && (!*value || !ranges_parse(machine->arena, value, LARGEST_CPU, &cpus)))
        return REFUSE(to, STATUS_INVALID, term->value.at ?: term->key.at,
                      "\"cpu\" takes a CPU, a range such as 0-3, or a PMU of this machine, not \"%s\"", value);
    if (!cpus.count)
        return REFUSE(to, STATUS_UNSUPPORTED, 0, "no CPU of %s is online", value);
    to->event->only_cpus = ranges_union(machine->arena, to->event->only_cpus, cpus);
    return true;
}

static bool apply_term(struct application *to, const struct term *term)
{
    const char *key = term->key.text, *value = term->value.text;
    struct pmu_field whole_word;
    uint64_t number;

    if (same(key, "name")) {
        to->event->written = to->event->written ?: to->event->name;
        to->event->name = value ?: to->event->name;
        return value || REFUSE(to, STATUS_INVALID, term->key.at, "\"name\" needs a value");
    }
    if (strings_contain(STRINGS("period", "freq", "metric-id"), key))
        return true;
    if (same(key, "cpu"))
        return add_cpus(to, term);
    if (same(key, "percore")) {
        to->event->per_core = !same(value, "0");
        return true;
    }
    if (same(key, "event") && value && !(*value >= '0' && *value <= '9') && *value != '?')
        return apply_name(to, term->value);

    const struct pmu_field *field = find_field(to, key, &whole_word);
    if (field)
        return set_number(to, field, term);
    if (strings_contain(SAMPLING_TERMS, key))
        return REFUSE(to, STATUS_UNSUPPORTED, 0, "\"%s\" has no meaning for a container's counts", key);
    if (!value || (parse_u64(value, &number) && number == 1))
        return apply_name(to, term->key);
    return refuse_unknown(to, term->key);
}

bool terms_apply(const struct event_context *context, struct pmu *pmu, term_list terms, struct event *event,
                 struct encoding *encoding)
{
    struct application application = {context, pmu, terms, event, encoding};

    each (term, terms)
        if (!apply_term(&application, term))
            return false;
    return true;
}
