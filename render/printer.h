/* How "run" and "stat" print counts: in any format, or as perf stat does, at the end or at intervals. */
#pragma once

#include "render/formats.h"

struct printer {
    const struct format *format;
    struct format_options options;
    bool is_as_perf;      /* -x or -j was given */
    bool omits_resources; /* like perf stat -e, print only the events that were asked for */
    uint64_t interval_ns, delay_ns;
};

/* Appends the repeats of one job. The table, -x and -j give their mean, by default without the runtime's set-up. */
void printer_add_repeats(struct printer *printer, struct text *out, report_list repeats);
/* Appends each report as it is. */
void printer_add(struct printer *printer, struct text *out, report_list reports);
/* Appends the counts of the interval that ends `end_ns` after the start. */
void printer_add_interval(struct printer *printer, struct text *out, report_list reports, uint64_t end_ns);
