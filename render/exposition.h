/*
 * Prometheus' text format, built one run at a time. What was not measured has no sample. Every line repeats its run's
 * labels, so the text is kept packed, at about a tenth of its size.
 */
#pragma once

#include "base/packed_text.h"
#include "model/report.h"

/* Start with `{.passages.bytes.arena = arena}`. Set `cadvisor` to use the metric names of cAdvisor. */
struct exposition {
    struct passages passages;
    bool cadvisor;
    LIST(struct text) families; /* the packed text of each metric family, in order */
};

/* Adds the run's samples, and keeps no pointer into `report`. Ignores a run with the labels of an earlier run. */
void exposition_add(struct exposition *exposition, const struct report *report);
/* The same in two steps, for a caller that adds a run to many expositions. The series take 2 KiB or so, and a last NUL.
 */
struct text series_of_run(struct arena *arena, const struct report *report, bool cadvisor);
void exposition_add_series(struct exposition *exposition, const char *series, size_t length);
/* Begins a metric family of the caller's own, and returns the text to append its samples to. Call it after the runs. */
struct text *exposition_add_family(struct exposition *exposition, const char *name, const char *type, const char *help);
/* Frees what only adding needs, so that nothing more can be added. The text stays in the arena. */
void exposition_close(struct exposition *exposition);
/* An unpacker that yields the plain text of `family`, an item of `exposition->families`. */
struct unpacker exposition_unpacker(const struct exposition *exposition, const struct text *family);
