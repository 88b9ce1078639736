/*
 * Prometheus' text format, built one run at a time. What was not measured has no sample. Every line repeats its run's
 * labels, so the text is kept packed, at about a tenth of its size.
 */
#pragma once

#include "base/packed_text.h"
#include "model/report.h"

/* Start with `{.passages.bytes.arena = arena}`, and `cadvisor` for cAdvisor's names. */
struct exposition {
    struct passages passages;
    bool cadvisor;
    LIST(struct text) families; /* the packed text, in order */
};

/* Keeps nothing of the report. A second run with the same labels is left out, since Prometheus would refuse it. */
void exposition_add(struct exposition *exposition, const struct report *report);
/* Ends the runs' families, and begins another. Returns the text to which the caller adds its samples. */
struct text *exposition_add_family(struct exposition *exposition, const char *name, const char *type, const char *help);
/* Nothing can be added afterwards. The text stays, in the arena. */
void exposition_close(struct exposition *exposition);
/* A position at the start of one of its families. */
struct unpacker exposition_unpacker(const struct exposition *exposition, const struct text *family);
