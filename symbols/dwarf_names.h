/* Names addresses from DWARF debug data, which knows inlined functions, source files and lines. */
#pragma once

#include "symbols/names.h"

#include <elfutils/libdw.h>

/* Names each address that `dwarf` covers and that has no name yet. Paths point into `dwarf`, which may be NULL. */
void dwarf_name(struct arena *arena, Dwarf *dwarf, address_list addresses);
