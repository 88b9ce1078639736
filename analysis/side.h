/* A side of a comparison is the repeats of one job. This file groups runs into sides, and describes their numbers. */
#pragma once

#include "analysis/repeats.h"

#define DURATION "duration_time"

/* Runs that are too many to hold in memory, and are read anew for each pass over them. */
struct run_stream {
    size_t count;
    void (*visit_each)(struct run_stream *stream, report_visitor *visit, void *context);
};

struct side {
    const char *letter; /* "A" for the first; then "B" to "Z", "27" and so on */
    const char *title;  /* a tenant's text */
    /* At least one. With a stream, only the first run, the last, and the first with each side_traits. */
    report_list runs;
    struct run_stream *stream; /* or NULL */
    bool subtracts_setup;      /* from the stream's runs */
};
typedef LIST(struct side) side_list;

size_t side_run_count(const struct side *side);
/* Visits all of the side's runs in order, whatever the visitor returns. */
void side_each_run(const struct side *side, report_visitor *visit, void *context);

/* The wall-clock time at which the run's repeats began; for a single run, its start. */
uint64_t report_began(const struct report *report);
const char *side_letter(struct arena *arena, size_t index);
/* Appends a side with the next letter. `runs` must not be empty, and is not copied. */
void sides_add(struct arena *arena, side_list *sides, report_list runs);
/*
 * Makes a side of each set of repeats and of each single run. With `is_list`, or from `compare`, the oldest is first.
 */
side_list sides_to_show(struct arena *arena, report_list reports, bool is_list);
/* Whether these are two or more sides of one `compare`, which interleaves their runs, in order from its side A. */
bool sides_are_interleaved(side_list sides);
/* Returns the sides of the one comparison that starts at `*position`, lettered from A, and advances `*position`. */
side_list sides_take_comparison(struct arena *arena, side_list sides, size_t *position);
/* Subtracts the set-up from every run. Returns `sides` unchanged if the set-up of a successful run is not known. */
side_list sides_without_setup(struct arena *arena, side_list sides);
/* The duration, then the events, metrics and resources that the first run of any side has. */
strings sides_number_names(struct arena *arena, side_list sides);
/* The labels that all of the side's runs have. */
label_list side_labels(struct arena *arena, const struct side *side);
/* The first run for which report_has_finished is false; or NULL. */
const struct report *side_unfinished_run(const struct side *side);
/* Whether the side is a revision of a workload, so that each of its runs is a window of one pod. */
bool side_is_of_pods(const struct side *side);
/* Whether any of the side's runs was skipped, and so has no numbers. */
bool side_is_uncounted(const struct side *side);
/* Whether the run has the name, image, options and profile that a repeat of `first` would have. */
bool run_is_repeat_of(const struct report *run, const struct report *first);
/* Warnings for the reader: that a run is partial or failed, or that the runs may not be repeats of one job. */
strings side_cautions(struct arena *arena, const struct side *side);
/* A run's title without the image's tag, so that it stays the same from one build to the next. */
const char *job_name(struct arena *arena, const struct report *report);

/* Whether the machine's speed and load can change the number called `name`. False for counts such as instructions. */
bool number_depends_on_machine(const struct report *run, const char *name);
/* The names of the events and resources that the metric's formula reads. */
strings metric_input_names(struct arena *arena, const struct report *run, const struct report_metric *metric);
