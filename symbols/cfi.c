#include "symbols/cfi.h"

#include <dwarf.h>
#include <stdlib.h>

/* The CFA in x86-64's procedure linkage table: rsp + 8, and 8 more from some byte of each 16-byte entry on. */
static bool translate_linkage_table(const Dwarf_Op *ops, size_t count, uint64_t address, struct register_rule *rule)
{
    if (count != 9 || ops[0].atom != DW_OP_breg7 || ops[1].atom != DW_OP_breg16 || ops[5].atom != DW_OP_ge)
        return false;
    *rule = (struct register_rule){(int32_t)ops[0].number, .base = REGISTER_STACK_POINTER};
    if ((int)(address & 15) >= ops[4].atom - DW_OP_lit0)
        rule->offset += 8;
    return true;
}

static bool set_base(struct register_rule *rule, Dwarf_Word base, Dwarf_Word offset)
{
    *rule = (struct register_rule){(int32_t)offset, .base = (uint8_t)base};
    return base <= BASE_CFA;
}

static bool translate_operation(const Dwarf_Op *op, struct register_rule *rule, bool *is_location)
{
    int32_t *sum = rule->is_saved ? &rule->addend : &rule->offset;

    if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
        return set_base(rule, op->atom - DW_OP_breg0, op->number);
    switch (op->atom) {
    case DW_OP_call_frame_cfa:
        return set_base(rule, BASE_CFA, 0);
    case DW_OP_bregx:
        return set_base(rule, op->number, op->number2);
    case DW_OP_regx:
        *is_location = false;
        return set_base(rule, op->number, 0);
    case DW_OP_stack_value:
        *is_location = false;
        return true;
    case DW_OP_plus_uconst:
        *sum = (int32_t)((uint32_t)*sum + op->number);
        return true;
    case DW_OP_deref:
        return !rule->is_saved++;
    default:
        return false;
    }
}

/* An expression gives either a value, or if `is_location` the address at which the value is saved. */
static bool translate(const Dwarf_Op *ops, size_t count, bool is_location, struct register_rule *rule)
{
    *rule = (struct register_rule){0};
    for (size_t i = 0; i < count; i++)
        if (!translate_operation(&ops[i], rule, &is_location))
            return false;
    return count && (!is_location || !rule->is_saved++);
}

enum register_state { REGISTER_KNOWN, REGISTER_UNDEFINED, REGISTER_UNKNOWN };

/* Unless the result is REGISTER_KNOWN, the rule says that the register keeps its value. */
static enum register_state register_rule(Dwarf_Frame *frame, int number, struct register_rule *rule)
{
    Dwarf_Op storage[3], *ops;
    size_t count;
    int result = dwarf_frame_register(frame, number, storage, &ops, &count);

    if (result == 0 && translate(ops, count, true, rule))
        return REGISTER_KNOWN;
    *rule = (struct register_rule){.base = (uint8_t)number};
    if (result < 0 || count)
        return REGISTER_UNKNOWN;
    return ops ? REGISTER_UNDEFINED : REGISTER_KNOWN;
}

static struct unwind_rule rule_of_frame(Dwarf_Frame *frame, uint64_t address)
{
    struct unwind_rule rule = {.kind = RULE_NONE};
    bool is_signal_frame;
    int return_register = dwarf_frame_info(frame, NULL, NULL, &is_signal_frame);
    Dwarf_Op *ops;
    size_t count;

    if (return_register < 0 || return_register >= REGISTER_COUNT || dwarf_frame_cfa(frame, &ops, &count) < 0 ||
        !(translate_linkage_table(ops, count, address, &rule.cfa) || translate(ops, count, false, &rule.cfa)))
        return rule;
    register_rule(frame, REGISTER_FRAME_POINTER, &rule.frame_pointer);

    enum register_state state = register_rule(frame, return_register, &rule.return_address);
    if (state != REGISTER_UNKNOWN)
        rule.kind = state == REGISTER_UNDEFINED ? RULE_OUTERMOST : is_signal_frame ? RULE_SIGNAL_FRAME : RULE_CALLED;
    return rule;
}

struct unwind_rule cfi_rule(Dwarf_CFI *cfi, uint64_t address)
{
    struct unwind_rule rule = {.kind = RULE_NONE};
    Dwarf_Frame *frame = NULL;

    if (cfi && dwarf_cfi_addrframe(cfi, address, &frame) == 0)
        rule = rule_of_frame(frame, address);
    free(frame);
    return rule;
}
