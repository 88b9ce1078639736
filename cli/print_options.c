#include "cli/print_options.h"

#include "base/clock.h"

static int choose_format(struct cli *cli, struct printer *printer)
{
    const char *separator = option(cli, "field-separator");

    if ((separator != NULL) + (option(cli, "json-output") != NULL) + (option(cli, "format") != NULL) > 1)
        return fail_usage(cli, "-x, -j and --format each choose the format; give one of them");
    if (separator && !*separator)
        return fail_usage(cli, "-x needs a separator, such as a comma");
    printer->is_as_perf = separator || option(cli, "json-output");
    printer->options.separator = same(separator, "\\t") ? "\t" : separator;
    if (!printer->is_as_perf)
        return option_format(cli, "table", &printer->format);
    printer->format = format_find(separator ? "perf-csv" : "perf-json");
    return 0;
}

int option_printer(struct cli *cli, struct printer *printer)
{
    uint64_t interval_ms = 0, delay_ms = 0;

    *printer = (struct printer){.options.with_setup = option(cli, "with-setup")};
    if (choose_format(cli, printer) < 0 || option_number(cli, "interval", 1, &interval_ms) < 0 ||
        option_number(cli, "delay", 0, &delay_ms) < 0)
        return -1;
    if (interval_ms && (printer->format->is_document || printer->format->sums_up_repeats))
        return fail_usage(cli, "the format %s is one document, and cannot take --interval", printer->format->name);
    printer->interval_ns = interval_ms * MILLISECOND;
    printer->delay_ns = delay_ms * MILLISECOND;
    printer->omits_resources = printer->is_as_perf && option(cli, "events");
    return 0;
}
