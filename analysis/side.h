/* The repeats of one job, and each of its numbers over them. */
#pragma once

#include "analysis/repeats.h"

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
side_list sides_to_show(struct arena *arena, report_list reports, bool is_list);
/* Whether these are two or more sides of one `compare`, from its first on and in its order. */
bool sides_took_turns(side_list sides);
/*
 * Takes the sides from `*position` on that took turns, or else the one side there, and moves `*position` past them. In
 * the result their letters begin with A.
 */
side_list sides_take_comparison(struct arena *arena, side_list sides, size_t *position);
/* With the program's own part of each run, if all that did not fail have one. */
side_list sides_own_part(struct arena *arena, side_list sides);
/* The duration, then the events, metrics and resources that the first run of any side has. */
strings sides_number_names(struct arena *arena, side_list sides);
/* The run whose duration is the median. */
const struct report *side_typical_run(const struct side *side);
/* The first of its runs of which report_has_finished is false; or NULL. */
const struct report *side_unfinished_run(const struct side *side);
/* Whether a run of it was skipped, so that it has no numbers. */
bool side_is_uncounted(const struct side *side);
/* The share of its time, from 0 to 1, in which other processes or a hypervisor kept it from a CPU. */
double side_load(const struct side *side);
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
/* From one sample for each run. */
struct figure figure_of_samples(struct arena *arena, const struct sample *samples, size_t count, double step);
/* Whether the machine's speed and load can change that number of a run. They cannot change a count of its work. */
bool number_depends_on_machine(const struct report *run, const char *name);
/* The events and resources of the run that the metric's formula reads. */
strings metric_input_names(struct arena *arena, const struct report *run, const struct report_metric *metric);
