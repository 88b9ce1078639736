#include "measure/printer.h"

#include "analysis/own_part.h"
#include "analysis/repeats.h"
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

void printer_add(struct printer *printer, struct text *out, report_list reports)
{
    reports.items = arena_copy(out->arena, reports.items, reports.count, sizeof *reports.items);
    each (report, reports)
        if (printer->omits_resources)
            report->resources.count = 0;
    printer->format->write(out, reports, &printer->options);
    printer->options.continued = true;
}

void printer_add_repeats(struct printer *printer, struct text *out, report_list repeats)
{
    bool is_for_reading = printer->is_as_perf || printer->format->write == format_table;

    if (is_for_reading && !printer->options.with_setup && reports_have_own_part(repeats))
        repeats = reports_own_part(out->arena, repeats);
    if (is_for_reading && repeats.count > 1) {
        struct report mean = report_mean(out->arena, repeats);

        printer_add(printer, out, (report_list){&mean, 1});
    } else {
        printer_add(printer, out, repeats);
    }
}

void printer_add_interval(struct printer *printer, struct text *out, report_list reports, uint64_t end_ns)
{
    printer->options.timestamp = (double)end_ns / SECOND;
    if (printer->format->write == format_table)
        text_printf(out, "%s── %.3f s\n", printer->options.continued ? "\n" : "", printer->options.timestamp);
    printer_add(printer, out, reports);
    printer->options.timestamp = 0;
}
