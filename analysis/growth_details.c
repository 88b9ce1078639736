#include "analysis/growth_details.h"

#include "base/units.h"

#include <math.h>

enum { LEAST_EXTRA_COUNT = 10 };

static double count_of(table_list tables, const struct table_type *type, const struct table_row *key)
{
    const struct table *table = tables_find_measured(tables, type);
    double count = 0;

    for (size_t i = 0; table && i < table->rows.count; i++)
        if (same(table->rows.items[i].cells[0], key->cells[0]))
            count += (double)table->rows.items[i].value;
    return table ? count : NAN;
}

double extra_count(const struct growth *growth, const struct table_type *type, const char *name)
{
    SCOPED_ARENA(scratch);
    const struct table_row key = {.cells = {name}};
    const struct table *in_a = tables_find_measured(growth->request->a.tables, type);
    double before = count_of(growth->request->a.tables, type, &key),
           now = count_of(growth->request->b.tables, type, &key);

    /* A's row for all others may hold some. */
    if (in_a && before == 0)
        before = (double)table_hidden_bound(&scratch, in_a, &key);
    return now >= 1.5 * before + LEAST_EXTRA_COUNT ? now - before : 0;
}

const char *count_shown(struct arena *arena, double count)
{
    double step = pow(10, fmax(floor(log10(count)) - 1, 0));

    return number_grouped(arena, count_round(round(count / step) * step));
}

/* "write" for the kernel's __x64_sys_write, and for ksys_write, which that may leave by a tail call; or NULL. */
static const char *system_call_of(const struct function *function)
{
    const char *name = function->frame.kind == FRAME_KERNEL ? function->frame.name : NULL;

    return name && starts_with_any(name, STRINGS("__x64_sys_", "__arm64_sys_", "__do_sys_", "__sys_", "ksys_"))
               ? strstr(name, "sys_") + strlen("sys_")
               : NULL;
}

/* These choose one function of a stack, or NULL, to group the stacks by. */

static const struct function *pick_innermost(const struct call_stack *stack, bool (*is_wanted)(const struct function *))
{
    size_t first = stack_owner(stack) ? stack->owner + 1 : 0;

    for (size_t i = stack->functions.count; i > first; i--)
        if (is_wanted(stack->functions.items[i - 1]))
            return stack->functions.items[i - 1];
    return NULL;
}

static bool is_page_fault(const struct function *function)
{
    return function->frame.kind == FRAME_KERNEL && same(function->frame.name, "handle_mm_fault");
}

static bool is_in_user_space(const struct function *function)
{
    return function->frame.kind == FRAME_OWN || function->frame.kind == FRAME_LIBRARY;
}

static bool is_named_in_user_space(const struct function *function)
{
    return is_in_user_space(function) && function->frame.name &&
           !starts_with_any(function->frame.name, STRINGS("_start", "__libc_start", "start_thread", "clone"));
}

/* A library in the program's own language says more than the interpreter's C functions. A runtime's stubs are none. */
static bool is_in_library_from_jit(const struct function *function)
{
    const struct frame *frame = &function->frame;

    return frame->name && same(frame->object, JIT_OBJECT) && (frame->source || strchr(frame->name, '.'));
}

static const struct function *pick_system_call(const struct call_stack *stack)
{
    each (function, stack->functions)
        if (system_call_of(*function))
            return *function;
    return NULL;
}

static const struct function *pick_page_fault(const struct call_stack *stack)
{
    return pick_innermost(stack, is_page_fault);
}

static const struct function *pick_callee(const struct call_stack *stack)
{
    return pick_innermost(stack, is_in_library_from_jit) ?: pick_innermost(stack, is_in_user_space);
}

static const struct function *pick_named_callee(const struct call_stack *stack)
{
    return pick_innermost(stack, is_named_in_user_space);
}

static bool is_in_system_call(const struct call_stack *stack, const void *unused)
{
    (void)unused;
    each (function, stack->functions)
        if ((*function)->frame.kind == FRAME_KERNEL &&
            starts_with_any((*function)->frame.name ?: "", STRINGS("entry_SYSCALL_64", "el0_svc")))
            return true;
    return false;
}

/* The system call that makes up nearly all of B's extra calls; or NULL. */
static const char *most_added_call(const struct growth *growth)
{
    const struct table *a = tables_find_measured(growth->request->a.tables, &system_calls_table);
    const struct table *b = tables_find_measured(growth->request->b.tables, &system_calls_table);

    for (size_t i = 0; a && b && i < b->rows.count; i++)
        if (extra_count(growth, &system_calls_table, b->rows.items[i].cells[0]) >
            (1 - LEAST_PART) * (double)MAX(excess(table_total(b), table_total(a)), 1))
            return b->rows.items[i].cells[0];
    return NULL;
}

/* What the kernel did for these stacks, if that explains their growth; or NULL. */
static const char *kernel_work(const struct growth *growth, stack_list stacks)
{
    struct arena *arena = growth->arena;
    const struct group call = growth_largest_group(growth, stacks, pick_system_call);
    const struct group faults = growth_largest_group(growth, stacks, pick_page_fault);
    double ns = growth_of(growth, stacks).ns,
           calls_ns = growth_of(growth, growth_select(growth, stacks, is_in_system_call, NULL)).ns;

    if (faults.function && faults.ns >= MOST_OF_IT * ns && faults.ns > calls_ns)
        return "mostly in page faults";
    if (calls_ns < 2 * LEAST_PART * ns)
        return NULL;

    /*
     * Most of a cheap call's time is in entering and leaving the kernel, where the stack does
     * not say which call it is.
     */
    bool is_costly = call.function && call.ns >= MOST_OF_IT * calls_ns;
    const char *name = (is_costly ? NULL : most_added_call(growth))
                           ?: call.function ? system_call_of(call.function)
                                            : NULL;
    double extra = name ? extra_count(growth, &system_calls_table, name) : 0;
    if (extra > 0)
        return arena_printf(arena, "with %s more %s system calls%s", count_shown(arena, extra), name,
                            same(name, "futex") ? " (threads contend for a lock, or wake each other)" : "");
    if (calls_ns < MOST_OF_IT * ns)
        return NULL;
    return is_costly ? arena_printf(arena, "mostly in %s system calls", name) : "mostly in system calls";
}

/* What a library did for these stacks, if that explains their growth; or NULL. */
static const char *library_work(const struct growth *growth, stack_list stacks)
{
    struct arena *arena = growth->arena;
    const struct group callee = growth_largest_group(growth, stacks, pick_callee);
    const struct group named = growth_largest_group(growth, stacks, pick_named_callee);
    double least_ns = MOST_OF_IT * growth_of(growth, stacks).ns;

    if (callee.function && callee.ns >= least_ns && callee.function->frame.name)
        return arena_printf(arena, "mostly in %s", frame_shown(arena, &callee.function->frame));
    if (callee.function && callee.ns >= least_ns && same(callee.function->frame.object, JIT_OBJECT))
        return "mostly in JIT code without names";
    if (callee.function && callee.ns >= least_ns && named.function && named.ns >= least_ns)
        return arena_printf(arena, "mostly in unnamed code of %s, below %s", callee.function->frame.object,
                            named.function->frame.name);
    if (callee.function && callee.ns >= least_ns)
        return arena_printf(arena, "mostly in unnamed code of %s", callee.function->frame.object);
    if (named.function && named.ns >= least_ns * 2 / 3 && named.function->self[1] > 0)
        return arena_printf(arena, "much of it in %s", frame_shown(arena, &named.function->frame));
    return NULL;
}

const char *with_details(const struct growth *growth, const char *phrase, stack_list stacks)
{
    const char *details = kernel_work(growth, stacks) ?: library_work(growth, stacks);

    return details ? arena_printf(growth->arena, "%s, %s", phrase, details) : phrase;
}
