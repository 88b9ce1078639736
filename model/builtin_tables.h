/* The tables that every version knows by name. A report describes any other table in full. */
#pragma once

#include "model/table.h"

/* The type of the built-in table called `name`; NULL for any other name. */
const struct table_type *builtin_table_type(const char *name);
