#include "render/printer.h"

#include "analysis/repeats.h"
#include "analysis/without_setup.h"
#include "base/clock.h"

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

    if (is_for_reading && !printer->options.with_setup && reports_know_setup(repeats))
        repeats = reports_without_setup(out->arena, repeats);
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
