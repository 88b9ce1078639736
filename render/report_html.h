/* One report, as a section of a page. */
#pragma once

#include "model/report.h"

/* Links lead to it as "#rNUMBER". `heading` may be NULL, for the container's name. */
void html_add_report(struct text *out, const struct report *report, size_t number, const char *heading);
