/* One entry of a vendor's JSON, as a row of the compiled table. */
#pragma once

#include "base/json.h"
#include "pmu/table.h"

/*
 * `standard` is the architecture's entry that this one inherits from, or NULL. `core_pmu` is the PMU of an entry that
 * names none. Returns the kind of row, TABLE_KINDS for an entry that is neither event nor metric, or -1.
 */
int vendor_row(struct arena *arena, const struct json *entry, const struct json *standard, const char *core_pmu,
               struct table_row *row, struct error *error);
