/* The repeats of one job, and each of its numbers over them. */
#pragma once

#include "report/format.h"
#include "report/repeats.h"

#define DURATION "duration_time"

struct side {
    const char *letter; /* "A" for the first; then "B" to "Z", "27" and so on */
    const char *title;  /* a tenant's text */
    report_list runs;   /* at least one */
};
typedef LIST(struct side) side_list;

/* When its series began, which is that series' name; or else when it started. */
uint64_t report_began(const struct report *report);
const char *side_letter(struct arena *arena, size_t index);
void sides_add(struct arena *arena, side_list *sides, report_list runs);
/* One for each series, and for each run that is in none: as they were named, or of a list the oldest first. */
side_list sides_to_show(struct arena *arena, report_list reports, const struct format_options *options);
/* Whether these are all the sides of one `compare`, in its order. */
bool sides_took_turns(side_list sides);
/* With the program's own part of each run, if all have one. */
side_list sides_own_part(struct arena *arena, side_list sides);
/* The duration, then the events, metrics and resources that the first run of any side has. */
strings sides_number_names(struct arena *arena, side_list sides);
/* The run whose duration is the median. */
const struct report *side_typical_run(const struct side *side);
/* What a reader must know of its runs: that one is partial or failed, or that they may not be repeats. */
strings side_cautions(struct arena *arena, const struct side *side);
/* A run's title without the image's tag, so that it stays the same from one build to the next. */
const char *job_name(struct arena *arena, const struct report *report);

/* One number over the runs of one side. Unless the sample has a value, `values` is NULL and the rest is NaN. */
struct figure {
    struct sample sample;
    const double *values; /* one for each run */
    const bool *is_outlier;
    size_t outliers;
    double median, least, most;
    double step; /* the least by which it can change */
};

struct figure figure_of(struct arena *arena, report_list runs, const char *name);
