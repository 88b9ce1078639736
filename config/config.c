#include "config/config.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/json_writer.h"

#include <errno.h>

static const char *const backends[] = {"auto", "cgroup", "shared", "task"};

const char *backend_name(enum backend backend)
{
    return backends[backend];
}

enum setting_type {
    SETTING_PATH,
    SETTING_FLAG,
    SETTING_CHOICE,
    SETTING_NUMBER,
    SETTING_MODE,
    SETTING_BACKEND,
    SETTING_PROFILES
};

#define MEMBER(type, member) SETTING_##type, .offset = offsetof(struct config, member)

static const struct setting {
    const char *key;
    enum setting_type type;
    size_t offset;
    double least, most;
    uint64_t factor; /* from the file's unit to the member's; 0 for a whole number */
} settings[] = {
    {"report_dir", MEMBER(PATH, report_dir)},
    {"run_dir", MEMBER(PATH, run_dir)},
    {"tables_dir", MEMBER(PATH, tables_dir)},
    {"bpf_dir", MEMBER(PATH, bpf_dir)},
    {"backend", MEMBER(BACKEND, backend)},
    {"strict", MEMBER(FLAG, strict)},
    {"verbose", MEMBER(FLAG, verbose)},
    {"allow_annotation_events", MEMBER(FLAG, allow_annotation_events)},
    {"attribution", MEMBER(CHOICE, attribution)},
    {"name_neighbours", MEMBER(CHOICE, name_neighbours)},
    {"checkpoint_seconds", MEMBER(NUMBER, checkpoint_ns), 0.001, 1e7, SECOND},
    {"linger_seconds", MEMBER(NUMBER, linger_ns), 0, 1e7, SECOND},
    {"report_mode", MEMBER(MODE, report_mode)},
    {"max_fds_per_container", MEMBER(NUMBER, max_fds_per_container), 1, 1e9},
    {"max_fds_per_node", MEMBER(NUMBER, max_fds_per_node), 1, 1e9},
    {"max_state_bytes", MEMBER(NUMBER, max_state_bytes), 1024, 1e9},
    {"max_events", MEMBER(NUMBER, max_events), 1, 1e5},
    {"max_reports", MEMBER(NUMBER, max_reports), 0, 1e9},
    {"max_report_age_days", MEMBER(NUMBER, max_report_age_ns), 0, 1e5, DAY},
    {"shared_max_containers", MEMBER(NUMBER, shared_max_containers), 1, 1e6},
    {"profiles", MEMBER(PROFILES, profiles)},
};

/* An unknown key is only a warning: it may be meant for a later version, and must not stop the counting. */
static void warn_of_key(struct arena *arena, struct config *config, const char *where, const char *key, strings known)
{
    *PUSH(arena, &config->warnings) =
        arena_printf(arena, "%s: %sunknown key \"%.100s\"%s", config->path ?: "configuration", where, key,
                     did_you_mean(arena, key, known));
}

static void check_keys(struct arena *arena, struct config *config, const char *profile, const struct json *object,
                       const char *keys)
{
    strings known = split(arena, keys, " ");

    json_each (member, object)
        if (!strings_contain(known, member->key))
            warn_of_key(arena, config, arena_printf(arena, "profile \"%s\": ", profile), member->key, known);
}

static int add_metric(struct arena *arena, const struct json *item, struct profile *profile, struct config *config,
                      struct error *error)
{
    if (item->type == JSON_STRING) {
        profile_add_metrics(arena, profile, item->text);
        return 0;
    }
    if (item->type == JSON_OBJECT)
        check_keys(arena, config, profile->name, item,
                   "MetricName MetricExpr ScaleUnit MetricGroup MetricConstraint MetricThreshold BriefDescription "
                   "PublicDescription Unit DefaultMetricgroupName MetricgroupNoGroup PerPkg");
    if (!json_get_string(item, "MetricName"))
        return fail(error, "each of \"metrics\" must be a name, or an object with \"MetricName\" and \"MetricExpr\"");
    *PUSH(arena, &profile->metrics) = (struct profile_metric){json_get_string(item, "MetricName"), item};
    return 0;
}

static int add_events(struct arena *arena, const struct json *item, struct profile *profile, struct error *error)
{
    const char *list = json_string(item) ?: json_get_string(item, "event"), *filter = json_get_string(item, "filter");

    if (!list || (item->type == JSON_OBJECT && !filter))
        return fail(error, "each of \"events\" must be a string, or an object with \"event\" and \"filter\"");
    if (filter)
        *PUSH(arena, &profile->filters) = (struct event_filter){profile->events.count, filter};
    *PUSH(arena, &profile->events) = list;
    return 0;
}

/* One item may stand where a list is expected. */
static const struct json *first_item(const struct json *list)
{
    return json_is(list, JSON_ARRAY) ? list->first : json_is(list, JSON_NULL) ? NULL : list;
}

static int read_profile(struct arena *arena, const struct json *object, struct config *config, struct error *error)
{
    struct profile profile = {.name = object->key, .description = json_get_string(object, "description") ?: ""};
    const struct json *events = json_get(object, "events"), *metrics = json_get(object, "metrics");

    if (object->type != JSON_OBJECT)
        return fail(error, "must be an object with \"events\" or \"metrics\"");
    if (same(profile.name, "off"))
        return fail(error, "that name means \"do not count\"; choose another");
    check_keys(arena, config, profile.name, object, "events metrics description");
    for (const struct json *item = first_item(events); item; item = item == events ? NULL : item->next)
        if (add_events(arena, item, &profile, error) < 0)
            return -1;
    for (const struct json *item = first_item(metrics); item; item = item == metrics ? NULL : item->next)
        if (add_metric(arena, item, &profile, config, error) < 0)
            return -1;
    *PUSH(arena, &config->profiles) = profile;
    return 0;
}

static int read_profiles(struct arena *arena, const struct json *value, struct config *config, struct error *error)
{
    if (value->type != JSON_OBJECT)
        return fail(error, "must be an object that has a profile under each name");
    json_each (object, value)
        if (read_profile(arena, object, config, error) < 0)
            return fail_within(error, "\"%s\"", object->key);
    return 0;
}

static int read_number(const struct setting *setting, const struct json *value, uint64_t *member, struct error *error)
{
    double number;

    if (!json_double(value, &number) || number < setting->least || number > setting->most ||
        (!setting->factor && number != (double)(uint64_t)number))
        return fail(error, "must be a %snumber from %.10g to %.10g, without quotes", setting->factor ? "" : "whole ",
                    setting->least, setting->most);
    *member = (uint64_t)(number * (double)(setting->factor ?: 1));
    return 0;
}

static int read_setting(struct arena *arena, const struct setting *setting, const struct json *value,
                        struct config *config, struct error *error)
{
    void *member = (char *)config + setting->offset;
    const char *string = json_string(value), *text = value->text ?: "";
    bool is_true = value->type == JSON_TRUE, is_boolean = is_true || value->type == JSON_FALSE;

    switch (setting->type) {
    case SETTING_PATH:
        if (!string || *string != '/')
            return fail(error, "must be an absolute path: a hook's working directory is the container's bundle");
        *(const char **)member = arena_strdup(arena, string);
        return 0;
    case SETTING_FLAG:
        if (!is_boolean)
            return fail(error, "must be true or false, without quotes");
        *(bool *)member = is_true;
        return 0;
    case SETTING_CHOICE:
        if (!is_boolean && !same(string, "auto"))
            return fail(error, "must be \"auto\", or true or false without quotes");
        *(enum choice *)member = !is_boolean ? CHOICE_AUTO : is_true ? CHOICE_YES : CHOICE_NO;
        return 0;
    case SETTING_MODE:
        if (!strings_contain(STRINGS("600", "640", "644"), text + (*text == '0')))
            return fail(error, "must be \"0600\", \"0640\" or \"0644\"");
        *(uint64_t *)member = strtoul(text, NULL, 8);
        return 0;
    case SETTING_BACKEND:
        for (enum backend backend = 0; backend < LENGTH(backends); backend++) {
            if (same(string, backends[backend])) {
                *(enum backend *)member = backend;
                return 0;
            }
        }
        return fail(error, "must be \"auto\", \"cgroup\", \"shared\" or \"task\", not \"%s\"", text);
    case SETTING_NUMBER:
        return read_number(setting, value, member, error);
    default:
        return read_profiles(arena, value, config, error);
    }
}

static void put_events(struct json_writer *writer, const struct profile *profile)
{
    put_array(writer, "events");
    for (size_t i = 0; i < profile->events.count; i++) {
        if (!profile_filter(profile, i)) {
            put_string(writer, NULL, profile->events.items[i]);
            continue;
        }
        put_object(writer, NULL);
        put_string(writer, "event", profile->events.items[i]);
        put_string(writer, "filter", profile_filter(profile, i));
        end_object(writer);
    }
    end_array(writer);
}

static void put_profiles(struct json_writer *writer, const char *key, const struct config *config)
{
    put_object(writer, key);
    each (profile, config->profiles) {
        put_object(writer, profile->name);
        put_events(writer, profile);
        put_array(writer, "metrics");
        each (metric, profile->metrics) {
            if (metric->definition)
                put_tree(writer, NULL, metric->definition);
            else
                put_string(writer, NULL, metric->name);
        }
        end_array(writer);
        end_object(writer);
    }
    end_object(writer);
}

static void put_setting(struct json_writer *writer, const struct setting *setting, const struct config *config)
{
    const void *member = (const char *)config + setting->offset;

    if (setting->type == SETTING_PATH)
        put_string(writer, setting->key, *(const char *const *)member);
    else if (setting->type == SETTING_FLAG)
        put_bool(writer, setting->key, *(const bool *)member);
    else if (setting->type == SETTING_CHOICE && *(const enum choice *)member == CHOICE_AUTO)
        put_string(writer, setting->key, "auto");
    else if (setting->type == SETTING_CHOICE)
        put_bool(writer, setting->key, *(const enum choice *)member == CHOICE_YES);
    else if (setting->type == SETTING_MODE)
        put_string(writer, setting->key, arena_printf(writer->out->arena, "%04o", (unsigned)*(const uint64_t *)member));
    else if (setting->type == SETTING_BACKEND)
        put_string(writer, setting->key, backend_name(*(const enum backend *)member));
    else if (setting->type == SETTING_NUMBER)
        put_double(writer, setting->key, (double)*(const uint64_t *)member / (double)(setting->factor ?: 1), 15);
    else
        put_profiles(writer, setting->key, config);
}

static int apply_member(struct arena *arena, const struct json *member, struct config *config, struct error *error)
{
    strings known = {0};

    for (const struct setting *setting = settings; setting < settings + LENGTH(settings); setting++)
        if (same(member->key, setting->key))
            return read_setting(arena, setting, member, config, error) < 0 ? fail_within(error, "\"%s\"", member->key)
                                                                           : 0;
    for (size_t i = 0; i < LENGTH(settings); i++)
        *PUSH(arena, &known) = settings[i].key;
    warn_of_key(arena, config, "", member->key, known);
    return 0;
}

static void warn_of_repeated_keys(struct arena *arena, const struct json *root, struct config *config)
{
    for (const struct setting *setting = settings; setting < settings + LENGTH(settings); setting++) {
        size_t count = 0;

        json_each (member, root)
            count += same(member->key, setting->key);
        if (count > 1)
            *PUSH(arena, &config->warnings) = arena_printf(arena, "%s: the key \"%s\" is given more than once",
                                                           config->path ?: "configuration", setting->key);
    }
}

int config_apply(struct arena *arena, const struct json *root, struct config *config, struct error *error)
{
    struct error later;
    int result = 0;

    if (root && root->type != JSON_OBJECT)
        return fail(error, "the configuration must be a JSON object");
    json_each (member, root)
        if (apply_member(arena, member, config, result ? &later : error) < 0)
            result = -1;
    warn_of_repeated_keys(arena, root, config);
    return result;
}

int config_load(struct arena *arena, const char *path, struct config *config, struct error *error)
{
    const char *usual = config_defaults(arena, config), *variable = getenv("OCI_PERF_CONFIG");
    const struct json *root;

    config->path = path ?: variable && *variable ? variable : usual;
    if (json_load(arena, AT_FDCWD, config->path, &root, error) == 0) {
        config->is_broken = config_apply(arena, root, config, error) < 0;
        return config->is_broken ? fail_within(error, "%s", config->path) : 0;
    }
    if (config->path == usual && error->code == ENOENT) {
        config->path = NULL;
        return 0;
    }
    config_apply(arena, root, config, &(struct error){0}); /* the settings that came before the syntax error */
    config->is_broken = true;
    return -1;
}

int config_decode(struct arena *arena, const char *json, struct config *config, struct error *error)
{
    const struct json *root;

    config_defaults(arena, config);
    config->is_broken =
        json_parse(arena, json, strlen(json), &root, error) < 0 || config_apply(arena, root, config, error) < 0;
    return config->is_broken ? fail_within(error, "--config-json") : 0;
}

bool config_is_understood(const struct config *config)
{
    return !config->is_broken && !config->warnings.count;
}

bool config_allows_naming(const struct config *config, bool is_in_kubernetes)
{
    return config->name_neighbours == CHOICE_AUTO ? !is_in_kubernetes : config->name_neighbours == CHOICE_YES;
}

const char *config_encode(struct arena *arena, const struct config *config)
{
    struct text json = {.arena = arena};
    struct json_writer writer = {.out = &json};

    put_object(&writer, NULL);
    for (const struct setting *setting = settings; setting < settings + LENGTH(settings); setting++)
        put_setting(&writer, setting, config);
    end_object(&writer);
    return trim(json.bytes);
}
