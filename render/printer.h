/* How "run" and "stat" print counts: in any format, or as perf stat does, at the end or at intervals. */
#pragma once

#include "render/formats.h"

struct printer {
    const struct format *format;
    struct format_options options;
    bool is_as_perf;      /* by -x or -j: the program's own part, and the mean of repeats */
    bool omits_resources; /* beside perf stat, there is a line for each event that was asked for, and no other */
    uint64_t interval_ns, delay_ns;
};

/* The repeats of one job. The table and -x give their mean. */
void printer_add_repeats(struct printer *printer, struct text *out, report_list repeats);
void printer_add(struct printer *printer, struct text *out, report_list reports);
/* What was counted in the interval that ends so long after the start. */
void printer_add_interval(struct printer *printer, struct text *out, report_list reports, uint64_t end_ns);
