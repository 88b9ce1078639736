#include "hook/options.h"

#include "base/clock.h"
#include "base/text.h"

#include <getopt.h>

#define LONGEST_TIMEOUT (9 * SECOND / 2)

static const char usage[] =
    "Usage: oci-perf-hook [OPTION]... [prestart|createRuntime|poststop]\n"
    "\n"
    "Counts a container's perf events from its start to its stop. A container runtime calls it with\n"
    "the OCI state on standard input; \"oci-perf setup\" arranges that. Without a stage, the status\n"
    "\"stopped\" with no live process means poststop, and any other prestart. It exits 0 whatever goes\n"
    "wrong, unless the configuration is \"strict\".\n"
    "\n"
    "  --config FILE  the configuration, instead of $OCI_PERF_CONFIG or /etc/oci-perf/config.json\n"
    "  --config-json JSON  the configuration itself, instead of a file\n"
    "  --verbose      print each event's attr and each perf_event_open\n"
    "  --profile NAME the profile of a container that names none, instead of \"default\"\n"
    "  --opt-in       count only a container that has an oci-perf/ annotation\n"
    "  --series NAME  mark the run as one of a set of repeats, for which --profile overrides annotations,\n"
    "                 and the shared backend is used even if it has other events too\n"
    "  --attribution-dir DIR  where attribution is pinned, instead of bpf_dir\n"
    "  --recorder-dir DIR  where \"run\" or \"compare\" may be waiting to record the container's stacks\n"
    "  --host NAME    the machine's name in the report, for a hook that runs in a container\n"
    "  --timeout TIME the longest that a container waits, up to the usual 4500ms\n"
    "\n"
    "Example:\n"
    "  runc state app | oci-perf-hook --verbose prestart\n";

enum { OPERAND = 1, TIMEOUT = 256, OPT_IN, SHOW_VERSION, TEXT_AT };

/* getopt_long's result for an option whose value is stored as it is: the result encodes the member's offset. */
#define TEXT(member) (TEXT_AT + (int)offsetof(struct options, member))

static const struct option known[] = {
    {"config", required_argument, NULL, TEXT(config)},
    {"config-json", required_argument, NULL, TEXT(config_json)},
    {"profile", required_argument, NULL, TEXT(profile)},
    {"series", required_argument, NULL, TEXT(series)},
    {"opt-in", no_argument, NULL, OPT_IN},
    {"verbose", no_argument, NULL, 'v'},
    {"help", no_argument, NULL, 'h'},
    {"host", required_argument, NULL, TEXT(host)},
    {"timeout", required_argument, NULL, TIMEOUT},
    {"version", no_argument, NULL, SHOW_VERSION},
    {"attribution-dir", required_argument, NULL, TEXT(attribution_dir)},
    {"recorder-dir", required_argument, NULL, TEXT(recorder_dir)},
    {0},
};

static int refuse(const char *word, struct error *error)
{
    return fail(error, "the hook does not take the argument \"%.100s\"; see oci-perf-hook --help", word);
}

static int take_stage(struct options *options, const char *word, struct error *error)
{
    if (same(word, "prestart") || same(word, "createRuntime"))
        options->stage = STAGE_PRESTART;
    else if (same(word, "poststop"))
        options->stage = STAGE_POSTSTOP;
    else
        return refuse(word, error);
    return 0;
}

static int take_timeout(struct options *options, const char *word, struct error *error)
{
    uint64_t timeout;

    if (!duration_parse(word, &timeout) || !timeout || timeout > LONGEST_TIMEOUT)
        return fail(error, "the hook's --timeout takes a time from 1ms to 4500ms, not \"%.100s\"", word);
    options->timeout_ns = timeout;
    return 0;
}

static int take_option(struct options *options, int which, const char *word, struct error *error)
{
    if (which == OPERAND)
        return take_stage(options, optarg, error);
    if (which == TIMEOUT)
        return take_timeout(options, optarg, error);
    if (which == ':')
        return fail(error, "the hook's option %.100s needs a value", word);
    if (which >= TEXT_AT)
        *(const char **)((char *)options + (which - TEXT_AT)) = optarg;
    else if (which == OPT_IN)
        options->opt_in = true;
    else if (which == 'v')
        options->verbose = true;
    else if (which == 'h' || which == SHOW_VERSION)
        options->answer = which == 'h' ? usage : "oci-perf-hook " VERSION "\n";
    else
        return refuse(word, error);
    return 0;
}

int options_parse(int count, char **arguments, struct options *options, struct error *error)
{
    int result = 0;

    *options = (struct options){.timeout_ns = LONGEST_TIMEOUT};
    /* getopt_long advances optind only at the end of "-abc", so the word for a message is noted beforehand. */
    for (int word = 1, which; (which = getopt_long(count, arguments, "-:vh", known, NULL)) != -1; word = optind)
        if (take_option(options, which, arguments[word], error) < 0)
            result = -1;
    for (int word = optind; word < count; word++)
        if (take_stage(options, arguments[word], error) < 0)
            result = -1;
    return result;
}
