/*
 * Turns call frame information, as libdw reads it from .eh_frame or .debug_frame, into unwind rules. libdwfl can unwind
 * by itself, but it would need the stack's memory inside the symbolizer, and would read each file again for each
 * process.
 */
#pragma once

#include "symbols/protocol.h"

#include <elfutils/libdw.h>

/* Gives RULE_NONE if `cfi` is NULL, does not cover the address, or has an expression that a rule cannot hold. */
struct unwind_rule cfi_rule(Dwarf_CFI *cfi, uint64_t address);
