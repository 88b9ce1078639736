/* One page that needs nothing else: no script, no font, no request. */
#pragma once

#include "base/text.h"

void html_begin(struct text *out);
/* For a page that begins with its own heading. */
void html_begin_untitled(struct text *out);
void html_end(struct text *out);
/* For an element's text or an attribute's value. NULL gives "". */
const char *escaped(struct arena *arena, const char *text);
/* Nothing for no items. */
void html_add_list(struct text *out, strings items);
