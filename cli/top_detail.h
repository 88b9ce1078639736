/* The screen of `oci-perf top` that shows one container, as `show` does. */
#pragma once

#include "config/config.h"
#include "model/report.h"

/* Start with all zero, which is closed. */
struct top_detail {
    struct arena arena;
    const char *container_id, *run_id;
    const char *text;  /* the latest report as a table */
    size_t first_line; /* on the screen */
};

static inline bool top_detail_is_open(const struct top_detail *detail)
{
    return detail->run_id;
}

void top_detail_open(struct top_detail *detail, const struct config *config, const struct report *run);
/* Reads the run again, if the screen is open. */
void top_detail_refresh(struct top_detail *detail, const struct config *config);
/* Appends as many lines as a screen of that height holds. */
void top_detail_draw(struct top_detail *detail, struct text *out, size_t height);
void top_detail_close(struct top_detail *detail);
