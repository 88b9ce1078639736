#include "render/advice.h"

#include "base/clock.h"
#include "render/columns.h"
#include "render/format.h"

#include <inttypes.h>

static const struct {
    const char *title, *option;
    const char *group, *key; /* in JSON */
} settings[SETTING_COUNT] = {
    [SETTING_CPU_LIMIT] = {"CPU limit", "--cpus", "limits", "cpus"},
    [SETTING_CPU_REQUEST] = {"CPU request", "--cpu-shares", "requests", "cpus"},
    [SETTING_MEMORY_LIMIT] = {"memory limit", "--memory", "limits", "memory_bytes"},
    [SETTING_MEMORY_REQUEST] = {"memory request", "--memory-reservation", "requests", "memory_bytes"},
};

const struct json_field advised_container_fields[] = {
    FIELD(advised_container, "title", title, ALWAYS),       FIELD(advised_container, "name", name, ALWAYS),
    FIELD(advised_container, "image", image, ALWAYS),       FIELD(advised_container, "namespace", namespace, ALWAYS),
    FIELD(advised_container, "workload", workload, ALWAYS), {0},
};

static const char *value_setting(struct arena *arena, const struct advice *advice, enum setting setting,
                                 bool for_kubernetes)
{
    double value = advice->settings[setting].value;

    if (setting == SETTING_CPU_REQUEST && !for_kubernetes)
        return arena_printf(arena, "%" PRIu64, MAX(count_round(value * SHARES_OF_A_CPU), LEAST_SHARES));
    return setting_is_cpu(setting) ? cpus_setting(arena, value, for_kubernetes)
                                   : memory_setting(arena, (uint64_t)value, for_kubernetes);
}

static bool is_request(enum setting setting)
{
    return setting == SETTING_CPU_REQUEST || setting == SETTING_MEMORY_REQUEST;
}

static const char *options_of(struct arena *arena, const struct advice *advice, bool of_requests)
{
    strings options = {0};

    for (enum setting setting = 0; setting < SETTING_COUNT; setting++)
        if (is_request(setting) == of_requests && advice->settings[setting].value > 0)
            *PUSH(arena, &options) =
                arena_printf(arena, "%s %s", settings[setting].option, value_setting(arena, advice, setting, false));
    return join(arena, options, " ");
}

/* A container without CPU shares has 1,024, so fewer would put it behind each neighbour that has none. */
static bool takes_requests(const struct advice *advice)
{
    return advice->settings[SETTING_CPU_REQUEST].current > 0;
}

const char *advice_as_options(struct arena *arena, const struct advice *advice)
{
    const char *limits = options_of(arena, advice, false);

    return takes_requests(advice) ? arena_printf(arena, "%s %s", limits, options_of(arena, advice, true)) : limits;
}

const char *advice_as_resources(struct arena *arena, const struct advice *advice)
{
    struct text yaml = {.arena = arena};

    text_add(&yaml, "resources:");
    for (int requests = 1; requests >= 0; requests--) {
        text_printf(&yaml, "\n  %s:", requests ? "requests" : "limits");
        for (enum setting setting = 0; setting < SETTING_COUNT; setting++)
            if (is_request(setting) == requests && advice->settings[setting].value > 0)
                text_printf(&yaml, "\n    %s: %s%s", setting_is_cpu(setting) ? "cpu" : "memory",
                            value_setting(arena, advice, setting, true),
                            advice->settings[setting].is_lower_bound ? " # at least" : "");
    }
    return yaml.bytes;
}

static const char *amount_shown(struct arena *arena, enum setting setting, double value)
{
    return setting_is_cpu(setting) ? arena_printf(arena, "%.3g", value) : bytes_format(arena, value);
}

static const char *current_shown(struct arena *arena, const struct evidence *evidence, const struct advice *advice,
                                 enum setting setting)
{
    bool is_estimate = setting == SETTING_MEMORY_REQUEST && evidence->requests.memory_is_estimate;
    double current = advice->settings[setting].current;

    if (current > 0)
        return arena_printf(arena, "%s%s", is_estimate ? "~" : "", amount_shown(arena, setting, current));
    return is_estimate || !(is_request(setting) ? evidence->requests.are_known : evidence->limits.are_known) ? "unknown"
                                                                                                             : "none";
}

static void add_settings(struct text *out, const struct evidence *evidence, const struct advice *advice, bool colour)
{
    SCOPED_ARENA(scratch);
    struct columns table = {.arena = &scratch, .alignment = "lrrl", .colour = colour};

    columns_line(&table, STYLE_DIM, "", "now", "advised", "", NULL);
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++) {
        const struct advised_setting *advised = &advice->settings[setting];

        columns_line(&table, STYLE_PLAIN, settings[setting].title, current_shown(&scratch, evidence, advice, setting),
                     NULL);
        columns_add(&table, STYLE_BOLD,
                    advised->value > 0 ? arena_printf(&scratch, "%s%s", advised->is_lower_bound ? "at least " : "",
                                                      amount_shown(&scratch, setting, advised->value))
                                       : "-");
        columns_add(&table, STYLE_WARNING,
                    advised->fit == FIT_TOO_LOW    ? "set too low"
                    : advised->fit == FIT_TOO_HIGH ? "set too high"
                                                   : "");
    }
    columns_render(&table, "  ", out);
}

void advice_as_table(struct text *out, const struct advised_container *container, const struct advice *advice,
                     bool colour)
{
    SCOPED_ARENA(scratch);
    const struct evidence *evidence = &container->evidence;

    add_styled(out, colour, STYLE_BOLD, printable(&scratch, container->title));
    if (evidence->runs)
        text_printf(out, "  %s run%s, %s in all, from %s", number_grouped(&scratch, evidence->runs),
                    evidence->runs == 1 ? "" : "s", duration_format(&scratch, evidence->duration_ns),
                    window_shown(&scratch, &(struct report){.started = evidence->from, .ended = evidence->to}));
    if (advice->refusal) {
        text_printf(out, "\nNo advice: %s.\n", advice->refusal);
        return;
    }
    text_add(out, "\n\n");
    add_settings(out, evidence, advice, colour);
    text_add(out, "\n");
    each (reason, advice->reasons)
        add_wrapped(&scratch, out, colour, STYLE_PLAIN, *reason);
    if (!evidence->in_kubernetes && !takes_requests(advice))
        add_wrapped(
            &scratch, out, colour, STYLE_DIM,
            arena_printf(&scratch, "If its neighbours have requests too, add %s.", options_of(&scratch, advice, true)));
    text_printf(out, "\n%s\n",
                evidence->in_kubernetes ? advice_as_resources(&scratch, advice) : advice_as_options(&scratch, advice));
}

/* Writes "limits" and "requests", with null for a setting that has no value. */
static void put_settings(struct json_writer *writer, const struct advice *advice, bool current)
{
    for (int requests = 0; requests <= 1; requests++) {
        put_object(writer, requests ? "requests" : "limits");
        for (enum setting setting = 0; setting < SETTING_COUNT; setting++) {
            double value = current ? advice->settings[setting].current : advice->settings[setting].value;

            if (is_request(setting) == requests && value > 0)
                put_double(writer, settings[setting].key, value, 15);
            else if (is_request(setting) == requests)
                put_null(writer, settings[setting].key);
        }
        end_object(writer);
    }
}

/* Names such as "limits.cpus": those of the settings with that fit, or with FIT_UNKNOWN of the lower bounds. */
static strings settings_that(struct arena *arena, const struct advice *advice, enum fit fit)
{
    strings names = {0};

    for (enum setting setting = 0; setting < SETTING_COUNT; setting++)
        if (fit ? advice->settings[setting].fit == fit
                : advice->settings[setting].is_lower_bound && advice->settings[setting].value > 0)
            *PUSH(arena, &names) = arena_printf(arena, "%s.%s", settings[setting].group, settings[setting].key);
    return names;
}

void advice_put(struct json_writer *writer, const struct advised_container *container, const struct advice *advice)
{
    SCOPED_ARENA(scratch);
    const struct evidence *evidence = &container->evidence;

    put_object(writer, NULL);
    put_fields(writer, advised_container_fields, container);
    put_u64(writer, "runs", evidence->runs);
    put_string(writer, "started", evidence->runs ? time_format(&scratch, evidence->from) : NULL);
    put_string(writer, "ended", evidence->runs ? time_format(&scratch, evidence->to) : NULL);
    put_u64(writer, "duration_ns", evidence->duration_ns);
    put_string(writer, "reason", advice->refusal);
    put_settings(writer, advice, false);
    put_strings(writer, "lower_bounds", settings_that(&scratch, advice, FIT_UNKNOWN));
    put_object(writer, "current");
    put_settings(writer, advice, true);
    end_object(writer);
    put_strings(writer, "too_low", settings_that(&scratch, advice, FIT_TOO_LOW));
    put_strings(writer, "too_high", settings_that(&scratch, advice, FIT_TOO_HIGH));
    put_strings(writer, "evidence", advice->reasons);
    put_string(writer, "options", advice->refusal ? NULL : advice_as_options(&scratch, advice));
    put_string(writer, "resources", advice->refusal ? NULL : advice_as_resources(&scratch, advice));
    end_object(writer);
}
