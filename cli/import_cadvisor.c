/* `oci-perf import-cadvisor`: converts cAdvisor's perf_events_config into a profile. */
#include "cli/cli.h"
#include "pmu/core.h"
#include "pmu/libpfm_name.h"
#include "pmu/meaning.h"
#include "pmu/resolve.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <strings.h>

enum { CADVISOR_CONFIG_WORDS = 3 };

struct importer {
    struct cli *cli;
    struct arena *arena;
    const struct json *custom_events;
    strings names;           /* of the events so far */
    const char *lack_of_pmu; /* why an event was refused for lack of a PMU; NULL if none was */
};

/* cAdvisor takes each number as a string, in C's notation. */
static int read_config_word(const struct json *word, uint64_t *number, struct error *error)
{
    const char *text = word->text ?: "";
    char *end;

    errno = 0;
    *number = strtoull(text, &end, 0);
    if (errno || *end || *text < '0' || *text > '9')
        return fail(error, "\"config\" takes numbers of up to 64 bits, such as \"0x5300c0\", not \"%.40s\"", text);
    return 0;
}

static int spell_custom(struct arena *arena, const struct json *custom, struct perf_spelling *spelling,
                        struct error *error)
{
    const struct json *type_given = json_get(custom, "type"), *config = json_get(custom, "config");
    uint64_t type = 0, words[CADVISOR_CONFIG_WORDS] = {0};
    size_t count = 0;

    *spelling = (struct perf_spelling){.modifiers = ""};
    if (type_given && (!json_u64(type_given, &type) || type > UINT32_MAX))
        return fail(error, "\"type\" must be a PMU's number: whole, and without quotes");
    if (!json_is(config, JSON_ARRAY) || !config->first)
        return fail(error, "\"config\" must be a list of one to three numbers");
    json_each (word, config) {
        if (count == CADVISOR_CONFIG_WORDS)
            return fail(error, "\"config\" must be a list of one to three numbers");
        if (read_config_word(word, &words[count++], error) < 0)
            return -1;
    }
    if (type == PERF_TYPE_RAW)
        spelling->name = arena_printf(arena, "r%" PRIx64, words[0]);
    else
        spelling->name = arena_printf(arena, "%" PRIu64 ":0x%" PRIx64, type, words[0]);
    for (size_t i = 1; i < count; i++)
        *PUSH(arena, &spelling->terms) = arena_printf(arena, "config%zu=0x%" PRIx64, i, words[i]);
    return 0;
}

/* The last custom event called `name`, as in cAdvisor. */
static const struct json *find_custom(const struct importer *importer, const char *name)
{
    const struct json *found = NULL;

    json_each (custom, importer->custom_events)
        if (same(json_get_string(custom, "name"), name))
            found = custom;
    return found;
}

/* The event in perf's syntax. It keeps cAdvisor's name, and so its label in Prometheus. */
static const char *write_event(struct arena *arena, struct perf_spelling spelling, const char *name)
{
    const char *plain =
        arena_printf(arena, "%s%s%s", spelling.name, *spelling.modifiers ? ":" : "", spelling.modifiers);

    if (same(plain, name) && !spelling.terms.count)
        return plain;
    *PUSH(arena, &spelling.terms) = arena_printf(arena, "name='%s'", name);
    return arena_printf(arena, "%s/%s/%s", spelling.name, join(arena, spelling.terms, ","), spelling.modifiers);
}

/* Only on Intel do the generic events behind libpfm's "LLC" names all count the last-level cache. */
static void warn_if_not_last_level(const char *name, const struct encoding *encoding)
{
    if (!encoding->core || strncasecmp(name, "llc", strlen("llc")) != 0 || core_vendor(encoding->core) == VENDOR_INTEL)
        return;

    const char *meaning = generic_meaning(encoding->core, encoding->type, encoding->config[0]);
    if (meaning)
        log_warning("what %s counts on this CPU: %s", name, meaning);
}

static void warn_if_uncountable(struct importer *importer, const char *name, const char *written)
{
    event_list events = {0};

    events_parse(&(struct event_context){.machine = &importer->cli->machine}, written, &events);
    each (event, events) {
        if (event->lacks_pmu)
            importer->lack_of_pmu = event->reason;
        else if (event->status != STATUS_COUNTED)
            log_warning("%s will not count as it is: %s", name, event->reason);
        else if (event->encodings.count)
            warn_if_not_last_level(name, event->encodings.items);
    }
}

static int import_event(struct importer *importer, const struct json *item, strings *group)
{
    struct cli *cli = importer->cli;
    const char *name = json_string(item);
    struct perf_spelling spelling;

    if (!name || !*name)
        return fail(&cli->error, "each of \"events\" must be a name, or a list of names for a group");
    if (importer->names.count == cli->config.max_events)
        return fail(&cli->error, "it has more than %zu events; raise \"max_events\"", importer->names.count);
    if (strchr(name, '\''))
        return fail(&cli->error, "event \"%.100s\": a name cannot hold a quote", name);

    const struct json *custom = find_custom(importer, name);
    int result = custom ? spell_custom(importer->arena, custom, &spelling, &cli->error)
                        : libpfm_name_translate(&cli->machine, name, &spelling, &cli->error);
    if (result < 0)
        return fail_within(&cli->error, "event \"%.100s\"", name);

    const char *written = write_event(importer->arena, spelling, name);
    warn_if_uncountable(importer, name, written);
    *PUSH(importer->arena, &importer->names) = name;
    *PUSH(importer->arena, group) = written;
    return 0;
}

static int import_events(struct importer *importer, const struct json *events, strings *lists)
{
    json_each (item, events) {
        bool is_group = json_is(item, JSON_ARRAY);
        strings group = {0};

        for (const struct json *member = is_group ? item->first : item; member; member = is_group ? member->next : NULL)
            if (import_event(importer, member, &group) < 0)
                return -1;
        if (group.count == 1)
            *PUSH(importer->arena, lists) = group.items[0];
        else if (group.count)
            *PUSH(importer->arena, lists) = arena_printf(importer->arena, "{%s}", join(importer->arena, group, ","));
    }
    return 0;
}

static void warn_of_omissions(const struct importer *importer, const struct json *root)
{
    strings uncore = {0};

    json_each (item, json_get(json_get(root, "uncore"), "events"))
        for (const struct json *one = item->first ?: item; one; one = one == item ? NULL : one->next)
            *PUSH(importer->arena, &uncore) = json_string(one) ?: "?";
    if (importer->lack_of_pmu)
        log_warning("its hardware events will not count here: %s", importer->lack_of_pmu);
    if (uncore.count)
        log_warning("left out the uncore events, which cannot belong to a container: %s",
                    shorten(importer->arena, join(importer->arena, uncore, ", "), 500));
    json_each (custom, importer->custom_events) {
        const char *name = json_get_string(custom, "name") ?: "";

        if (!strings_contain(importer->names, name))
            log_warning(
                "left out the custom event \"%.100s\": \"events\" does not name it, so cAdvisor does not count it",
                name);
    }
}

static int import(struct cli *cli, const struct json *root, strings *lists)
{
    const struct json *core = json_get(root, "core"), *events = json_get(core, "events");
    struct importer importer = {cli, cli->arena, .custom_events = json_get(core, "custom_events")};
    size_t customs = 0;

    if (!core && !json_get(root, "uncore"))
        return fail(&cli->error, "it has no \"core\"; give the file of cAdvisor's --perf_events_config");
    if (events && !json_is(events, JSON_ARRAY))
        return fail(&cli->error, "\"events\" must be a list");
    json_each (custom, importer.custom_events)
        if (++customs > cli->config.max_events)
            return fail(&cli->error, "it has more than %zu custom events; raise \"max_events\"", customs - 1);
    if (import_events(&importer, events, lists) < 0)
        return -1;
    warn_of_omissions(&importer, root);
    return lists->count ? 0 : fail(&cli->error, "it has no core events, and only those can belong to a container");
}

static int run(struct cli *cli)
{
    struct json_writer writer = {.out = &cli->out, .line_depth = 4};
    const char *name = option(cli, "name") ?: "default";
    const struct json *root;
    strings lists = {0};

    if (expect_operands(cli, 1, 1) < 0)
        return -1;
    if (!*name || same(name, "off"))
        return fail_usage(cli, "a profile cannot be named \"%s\"", name);
    if (json_load(cli->arena, AT_FDCWD, cli->operands.items[0], &root, &cli->error) < 0)
        return -1;
    if (import(cli, root, &lists) < 0)
        return fail_within(&cli->error, "%s", cli->operands.items[0]);
    put_object(&writer, NULL);
    put_object(&writer, "profiles");
    put_object(&writer, name);
    put_strings(&writer, "events", lists);
    end_object(&writer);
    end_object(&writer);
    end_object(&writer);
    return 0;
}

const struct command import_cadvisor_command = {
    "import-cadvisor",
    "FILE",
    "print the profile for cAdvisor's perf events",
    "Reads the file of cAdvisor's --perf_events_config, and prints a configuration whose profile counts\n"
    "the same core events, in the same groups and under the same names. It changes no file. Vendor\n"
    "names need \"oci-perf tables import\".",
    "oci-perf import-cadvisor perf.json >config.json\noci-perf import-cadvisor --name cadvisor perf.json",
    (const struct cli_option[]){{"name", 0, "PROFILE", "what to call it; \"default\" unless given"}, {0}},
    run,
    .takes_sysroot = true};
