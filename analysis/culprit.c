#include "analysis/culprit.h"

#include "analysis/growth.h"
#include "base/units.h"

#include <ctype.h>
#include <math.h>

/* Shares of the extra CPU time. One culprit, or a few together, must explain most of it. */
#define MOST_OF_IT 0.5
#define LEAST_PART 0.15
/* A caller is named in place of its callees if it has this much of the extra time, and this little of A's. */
#define CALLER_LEAST_SHARE 0.7
#define CALLER_MOST_SHARE_BEFORE 0.5
enum { MOST_PARTS = 3, LEAST_EXTRA_COUNT = 10 };

/* Part of the extra CPU time, with the words for it. */
struct part {
    const char *phrase;
    double ns;
};

typedef LIST(struct part) part_list;

static double count_of(table_list tables, const struct table_type *type, const struct table_row *key)
{
    const struct table *table = tables_find_measured(tables, type);
    double count = 0;

    for (size_t i = 0; table && i < table->rows.count; i++)
        if (same(table->rows.items[i].cells[0], key->cells[0]))
            count += (double)table->rows.items[i].value;
    return table ? count : NAN;
}

/* How many more of a process or a system call B has, if that is a clear rise; else 0. */
static double extra_count(const struct growth *growth, const struct table_type *type, const char *name)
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

/* With two significant digits, since it is a mean and may include the runtime's set-up. */
static const char *count_shown(struct arena *arena, double count)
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
    return is_in_user_space(function) && function->frame.name;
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
    return pick_innermost(stack, is_in_user_space);
}

static const struct function *pick_named_callee(const struct call_stack *stack)
{
    return pick_innermost(stack, is_named_in_user_space);
}

static bool ends_in_kernel(const struct call_stack *stack)
{
    return stack->functions.items[stack->functions.count - 1]->frame.kind == FRAME_KERNEL;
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

static const char *with_details(const struct growth *growth, const char *phrase, stack_list stacks)
{
    const char *details = kernel_work(growth, stacks) ?: library_work(growth, stacks);

    return details ? arena_printf(growth->arena, "%s, %s", phrase, details) : phrase;
}

static const struct function *pick_owner(const struct call_stack *stack)
{
    return stack_owner(stack);
}

/*
 * The next of the program's own functions outside the owner; NULL if that has no name, or is
 * a JVM's interpreted code.
 */
static const struct function *pick_caller(const struct call_stack *stack)
{
    for (size_t i = stack_owner(stack) ? stack->owner : 0; i--;) {
        const struct function *function = stack->functions.items[i];

        if (same(function->frame.name, "Interpreter") || same(function->frame.name, "(anonymous)"))
            return NULL;
        if (function->frame.kind == FRAME_OWN && function != stack_owner(stack))
            return function->frame.name ? function : NULL;
    }
    return NULL;
}

static bool is_owned_by(const struct call_stack *stack, const void *function)
{
    return stack_owner(stack) == function;
}

/*
 * A function may have taken over another's work: it was renamed, or the compiler inlined differently. So what its
 * callers, and the functions that only A has, have lost around it is subtracted from its growth.
 */
static double lost_nearby(const struct growth *growth, const struct function *function, const struct function *caller)
{
    stack_list nearby = {0};

    each (stack, growth->all) {
        const struct function *owner = stack_owner(*stack), *its_caller = pick_caller(*stack);

        if (owner && owner != function && function->total[0] == 0 &&
            (owner == caller || (owner->total[1] == 0 && its_caller == caller)))
            *PUSH(growth->arena, &nearby) = *stack;
        else if (owner && owner->total[1] == 0 && its_caller == function)
            *PUSH(growth->arena, &nearby) = *stack;
    }
    return fmax(-growth_of(growth, nearby).ns, 0);
}

static void add_own_functions(const struct growth *growth, part_list *parts)
{
    struct arena *arena = growth->arena;
    const group_list owners = growth_groups(growth, growth->all, pick_owner);

    for (size_t i = 0; i < MIN(owners.count, 2 * MOST_PARTS); i++) {
        const struct function *function = owners.items[i].function;
        const stack_list stacks = growth_select(growth, growth->all, is_owned_by, function);
        const struct group caller = growth_largest_group(growth, stacks, pick_caller);
        struct rise rise = growth_of(growth, stacks);
        const char *phrase = arena_printf(arena, "in %s", frame_shown(arena, &function->frame));

        if (caller.function && caller.ns >= MOST_OF_IT * rise.ns)
            phrase = arena_printf(arena, "%s, called from %s", phrase, caller.function->frame.name);
        rise.ns -= lost_nearby(growth, function, caller.function);
        if (rise_is_significant(rise))
            *PUSH(arena, parts) = (struct part){with_details(growth, phrase, stacks), .ns = rise.ns};
    }
}

/* "GC Thread#0" and "GC Thread#1" are one kind of thread. */
static const char *thread_kind(struct arena *arena, const struct call_stack *stack)
{
    char *name = arena_strdup(arena, stack->thread ?: "");
    size_t length = strlen(name);

    if (same(stack->thread, stack->command))
        return name;
    while (length > 1 && (isdigit((unsigned char)name[length - 1]) || strchr("#-_/ ", name[length - 1])))
        length--;
    name[length] = '\0';
    return name;
}

static bool is_unowned_in_thread(const struct call_stack *stack, const void *kind)
{
    SCOPED_ARENA(scratch);

    return !stack_owner(stack) && same(thread_kind(&scratch, stack), kind);
}

static const char *thread_phrase(const struct growth *growth, stack_list stacks, const char *kind)
{
    const struct call_stack *first = stacks.items[0];
    bool is_collector = starts_with_any(kind, STRINGS("GC Thread", "G1 ", "ZWorker", "Shenandoah"));
    bool are_several = false;

    each (stack, stacks)
        are_several |= !same((*stack)->thread, first->thread);
    if (same(first->thread, first->command))
        return arena_printf(growth->arena, "in the command %s", first->command);
    return arena_printf(growth->arena, "in the thread%s %s%s", are_several ? "s named" : "",
                        are_several ? kind : first->thread,
                        is_collector              ? " (the JVM's garbage collector)"
                        : same(kind, "VM Thread") ? " (the JVM's pauses, such as for garbage collection)"
                                                  : "");
}

/* Where no function of the program is on the stack, the thread or the command is named. */
static void add_threads(const struct growth *growth, part_list *parts)
{
    enum { MOST_KINDS = 64 };
    struct arena *arena = growth->arena;
    strings kinds = {0};

    each (stack, growth->all) {
        bool is_candidate =
            (*stack)->table == 1 && !stack_owner(*stack) && (*stack)->thread && *(*stack)->thread != '(';

        if (is_candidate && kinds.count < MOST_KINDS && !strings_contain(kinds, thread_kind(arena, *stack)))
            *PUSH(arena, &kinds) = thread_kind(arena, *stack);
    }
    each (kind, kinds) {
        const stack_list stacks = growth_select(growth, growth->all, is_unowned_in_thread, *kind);
        const struct rise rise = growth_of(growth, stacks);

        if (rise_is_significant(rise))
            *PUSH(arena, parts) =
                (struct part){with_details(growth, thread_phrase(growth, stacks, *kind), stacks), .ns = rise.ns};
    }
}

/* A process costs its own time, and the kernel's time in its parent. */
static bool is_cost_of_process(const struct call_stack *stack, const void *process)
{
    const struct table_row *row = process;

    return same(stack->command, row->cells[PROCESS_COMMAND]) ||
           (same(stack->command, row->cells[PROCESS_PARENT]) && ends_in_kernel(stack)) ||
           same(stack->command, "(" NOT_SAMPLED ")");
}

/* The command of which B starts the most more processes; the phrase is NULL if there is none. */
static struct part more_processes(const struct growth *growth)
{
    const struct table *table = tables_find_measured(growth->request->b.tables, &processes_table);
    struct part largest = {0};

    for (size_t i = 0; table && i < table->rows.count; i++) {
        const struct table_row *row = &table->rows.items[i];
        double extra =
            row->cells[PROCESS_PARENT] ? extra_count(growth, &processes_table, row->cells[PROCESS_COMMAND]) : 0;
        const struct rise rise = extra > 0
                                     ? growth_of(growth, growth_select(growth, growth->all, is_cost_of_process, row))
                                     : (struct rise){0};

        if (rise_is_significant(rise) && rise.ns > largest.ns)
            largest = (struct part){arena_printf(growth->arena, "for %s more processes of %s",
                                                 count_shown(growth->arena, extra), row->cells[PROCESS_COMMAND]),
                                    .ns = rise.ns};
    }
    return largest;
}

static bool has_function(const struct call_stack *stack, const void *function)
{
    each (item, stack->functions)
        if (*item == function)
            return true;
    return false;
}

/* A rise in many small functions may still lie below one function, which A called seldom or never. */
static struct part common_caller(const struct growth *growth)
{
    struct part best = {0};
    double least_total = INFINITY;

    each (item, growth->set.functions) {
        const struct function *function = *item;
        double ns = function->total[1] * growth->scales[1] - function->total[0] * growth->scales[0];

        if (function->frame.kind != FRAME_OWN || !function->frame.name || ns < CALLER_LEAST_SHARE * growth->extra_ns ||
            ns > 2 * growth->extra_ns || function->total[0] > CALLER_MOST_SHARE_BEFORE * growth->set.totals[0] ||
            function->total[1] >= least_total)
            continue;

        const struct rise rise = growth_of(growth, growth_select(growth, growth->all, has_function, function));
        if (rise_is_significant(rise) && rise.ns >= CALLER_LEAST_SHARE * growth->extra_ns) {
            least_total = function->total[1];
            best = (struct part){arena_printf(growth->arena, "in %s and the functions that it calls",
                                              frame_shown(growth->arena, &function->frame)),
                                 .ns = rise.ns};
        }
    }
    return best;
}

static int compare_parts(const void *a, const void *b)
{
    return ORDER(((const struct part *)b)->ns, ((const struct part *)a)->ns);
}

static double share_of(const struct growth *growth, struct part part)
{
    return fmin(part.ns / growth->extra_ns, 1);
}

/* The largest part, if it and at most two more explain most of the extra time. */
static struct culprit name_parts(const struct growth *growth, part_list parts)
{
    strings others = {0};
    double explained = 0;

    for (size_t i = 0; i < MIN(parts.count, MOST_PARTS) && share_of(growth, parts.items[i]) >= LEAST_PART &&
                       explained < 1 - LEAST_PART;
         i++) {
        double share = fmin(share_of(growth, parts.items[i]), 1 - explained);

        explained += share;
        if (i)
            *PUSH(growth->arena, &others) =
                arena_printf(growth->arena, "%.0f%% of the extra CPU time is %s", 100 * share, parts.items[i].phrase);
    }
    if (!parts.count || explained < MOST_OF_IT || share_of(growth, parts.items[0]) < 2 * LEAST_PART)
        return (struct culprit){0};
    return (struct culprit){
        parts.items[0].phrase, share_of(growth, parts.items[0]),
        others.count ? arena_printf(growth->arena, "a further %s", join(growth->arena, others, ", and ")) : NULL};
}

static bool is_not_sampled(const struct call_stack *stack, const void *unused)
{
    (void)unused;
    return same(stack->command, "(" NOT_SAMPLED ")");
}

static const char *why_nobody(const struct growth *growth)
{
    const struct rise unseen = growth_of(growth, growth_select(growth, growth->all, is_not_sampled, NULL));

    if (unseen.ns >= MOST_OF_IT * growth->extra_ns)
        return "the rise is in CPU time that has no samples, such as the kernel's for a user who is not root, so no "
               "function is named";
    if (!rise_is_significant(growth_of(growth, growth->all)))
        return "the rise is within the sampling error of the stacks, so no function is named";
    return "the rise is spread over many functions, so none is named";
}

struct culprit culprit_of_cpu_time(struct arena *arena, const struct culprit_request *request, bool per_instruction)
{
    struct growth growth;
    const char *problem = growth_open(arena, request, per_instruction, &growth);
    part_list parts = {0};

    if (problem || !growth.all.count)
        return (struct culprit){.remark = problem};
    add_own_functions(&growth, &parts);
    add_threads(&growth, &parts);
    SORT(parts, compare_parts);

    const struct part processes = more_processes(&growth), caller = common_caller(&growth);
    struct culprit culprit = name_parts(&growth, parts);
    if (processes.phrase && share_of(&growth, processes) >= fmin(MOST_OF_IT, fmax(culprit.share, 2 * LEAST_PART)))
        return (struct culprit){processes.phrase, .share = share_of(&growth, processes)};
    if (caller.phrase && culprit.share < MOST_OF_IT)
        culprit = (struct culprit){caller.phrase, .share = share_of(&growth, caller)};
    if (culprit.phrase && processes.phrase && share_of(&growth, processes) >= LEAST_PART)
        culprit.remark = arena_printf(arena, "%.0f%% of the extra CPU time is %s", 100 * share_of(&growth, processes),
                                      processes.phrase);
    return culprit.phrase ? culprit : (struct culprit){.remark = why_nobody(&growth)};
}
