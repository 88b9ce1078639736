/* One report, as a section of a page. */
#pragma once

#include "report/report.h"

/* Links lead to it as "#rNUMBER". `caption` goes before the title, and may be NULL. */
void html_add_report(struct text *out, const struct report *report, size_t number, const char *caption);
