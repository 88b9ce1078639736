#include "cli/judge.h"

#include "base/output_file.h"
#include "measure/preflight.h"
#include "measure/private_hook.h"
#include "model/ending.h"
#include "query/load_runs.h"
#include "render/wording.h"

#include <libgen.h>
#include <unistd.h>

int option_request(struct cli *cli, struct comparison_request *request)
{
    strings texts = option_all(cli, "fail-if");

    *request = (struct comparison_request){.with_setup = option(cli, "with-setup"),
                                           .needs_repeats = option(cli, "significant")};
    each (text, texts)
        if (rule_parse(cli->arena, *text, PUSH(cli->arena, &request->rules), &cli->error) < 0)
            return fail_usage(cli, "%s", cli->error.message);
    if (request->needs_repeats && !request->rules.count)
        return fail_usage(cli, "--significant is for the rules of --fail-if, and there is none");
    return 0;
}

int check_rules_of_windows(struct cli *cli, const struct comparison_request *request)
{
    each (rule, request->rules)
        if (same(rule->name, DURATION))
            return fail_usage(cli,
                              "--fail-if '%s': a window lasts as long as you choose; use a rule on a count or a stall",
                              rule->text);
    return 0;
}

int option_expectation(struct cli *cli, struct profile *profile, uint64_t repeats, struct expectation *expectation)
{
    const char *against = option(cli, "against");
    rule_list absolute = {0};

    *expectation = (struct expectation){0};
    if (option_request(cli, &expectation->request) < 0)
        return -1;
    if (against && load_runs(cli->arena, &cli->config, against, &expectation->baseline, &cli->error) < 0)
        return -1;
    each (rule, expectation->request.rules) {
        if (!rule->is_relative)
            *PUSH(cli->arena, &absolute) = *rule;
        else if (!against)
            return fail_usage(cli, "--fail-if needs --against for a limit on a change, such as '%s'", rule->text);
        else if (option(cli, "significant") && MIN(repeats, expectation->baseline.count) < 2)
            return fail_usage(cli, "--significant needs repeats (-r 10), here and in %s", against);
    }
    return preflight_rules(&cli->context, profile, absolute);
}

const char *why_cut_short(struct arena *arena, report_list runs, const char *letter)
{
    const char *why = gate_why_cut_short(runs);

    each (run, runs)
        if (starts_with(run->series ?: "", UNCOLLECTED_SERIES))
            why = "the command that started a container did not see it end";
    /* A run that did not finish gets a ruling that says more. */
    if (!why || side_unfinished_run(&(struct side){.runs = runs}))
        return NULL;
    return arena_printf(arena, "the runs of %s come from work that did not finish (%s)", letter, why);
}

struct comparison expectation_judge(struct cli *cli, const struct expectation *expectation, report_list runs,
                                    const char *unfinished)
{
    struct comparison_request request = expectation->request;
    side_list sides = {0};

    if (expectation->baseline.count)
        sides_add(cli->arena, &sides, expectation->baseline);
    sides_add(cli->arena, &sides, runs);
    each (side, sides)
        side->stream = expectation->streams[side - sides.items];
    if (request.rules.count)
        request.unfinished = unfinished ?: why_cut_short(cli->arena, expectation->baseline, "A");
    request.is_paired = sides_are_interleaved(sides);
    request.interim_tests = request.is_paired ? runs.items->interim_tests : 0;

    struct comparison comparison = comparison_make(cli->arena, sides, request);
    gate_judge(&comparison);
    return comparison;
}

void rulings_tell(const struct comparison *comparison)
{
    styled_list statements = ruling_statements(comparison, RULINGS_ALL);

    each (statement, statements)
        log_notice("%s", statement->text);
}

enum contents contents_of(const struct comparison *comparison, const struct format *format)
{
    if (comparison->sides.count > 1)
        return format->write_comparison ? CONTENTS_VERDICT : CONTENTS_NUMBERS;
    if (format->write == format_json)
        return CONTENTS_REPORTS;
    /* Markdown and HTML give the verdict that the runs carry. */
    return format->write_comparison && format->sums_up_repeats && gate_verdict(comparison) != GATE_NO_VERDICT
               ? CONTENTS_VERDICT
               : CONTENTS_NUMBERS;
}

const char *flaw_of_runs(struct arena *arena, report_list runs)
{
    const struct report *run = side_unfinished_run(&(struct side){.runs = runs});

    return run ? arena_printf(arena, "a run %s", unfinished_shown(arena, run)) : NULL;
}

const char *flaw_of_result(const struct comparison *comparison, enum contents contents, const char *unfinished)
{
    const struct side *last = &comparison->sides.items[comparison->sides.count - 1];

    if (contents == CONTENTS_VERDICT)
        return NULL;

    const char *flaw = flaw_of_runs(comparison->arena, last->runs) ?: unfinished ?: comparison->judgement.unfinished;
    if (!flaw && contents == CONTENTS_REPORTS && gate_verdict(comparison) > GATE_PASSED)
        return "the runs did not pass every rule of --fail-if";
    return flaw;
}

int result_deliver(struct cli *cli, const struct text *text, const char *flaw)
{
    const char *path = option_output_file(cli), *against = option(cli, "against");
    bool joins_baseline = path && against && is_same_file(dirname(arena_strdup(cli->arena, path)), against);

    if (!flaw || !path || !(output_file_has_contents(path) || joins_baseline))
        return cli_deliver(cli, text) < 0 ? -1 : true;
    cli_keep_output(cli, flaw);
    return false;
}

/* JSON has every value of every run, and so is written as it is made. */
static int stream_comparison(struct cli *cli, const struct format *format, const struct comparison *comparison)
{
    CLEANUP(stream_close) struct report_stream stream = cli_stream(cli, format, false);

    if (!stream.path && cli_flush(cli) < 0)
        return -1;
    comparison_as_json(stream_begin_text(&stream), comparison, &stream.options);
    return stream_finish_text(&stream);
}

int comparison_deliver(struct cli *cli, const struct format *format, const struct comparison *comparison)
{
    bool is_to_file = option_output_file(cli);
    struct format_options on_screen = cli_format_options(cli, STDOUT_FILENO), in_file = cli_format_options(cli, -1);
    struct text text = {.arena = cli->arena};

    if (is_to_file)
        comparison_as_table(&cli->out, comparison, &on_screen);
    else if (format->write != format_table && format->write != format_json)
        rulings_tell(comparison);
    each (side, comparison->sides)
        if (format_check_stacks(format, side->runs, &cli->error) < 0)
            return fail_within(&cli->error, "side %s", side->letter);
    if (format->write == format_json)
        return stream_comparison(cli, format, comparison) ?: verdict_exit_status(comparison);
    format_comparison(format, &text, comparison, is_to_file ? &in_file : &on_screen);
    if (result_deliver(cli, &text, flaw_of_result(comparison, contents_of(comparison, format), NULL)) < 0)
        return -1;
    return verdict_exit_status(comparison);
}

int verdict_exit_status(const struct comparison *comparison)
{
    enum gate_verdict verdict = gate_verdict(comparison);

    return verdict == GATE_FAILED ? EXIT_REGRESSION : verdict == GATE_CANNOT_JUDGE ? EXIT_CANNOT_JUDGE : 0;
}
