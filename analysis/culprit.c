#include "analysis/culprit.h"

#include "analysis/growth_details.h"

#include <ctype.h>
#include <math.h>

/* A caller is named in place of its callees if it has this much of the extra time, and this little of A's. */
#define CALLER_LEAST_SHARE 0.7
#define CALLER_MOST_SHARE_BEFORE 0.5
/* Its goroutines run on any thread, so they count as one kind of thread. */
#define GO_COLLECTOR "Go's garbage collector"
enum { MOST_PARTS = 3 };

/* Part of the extra CPU time, with the words for it. */
struct part {
    const char *phrase;
    double ns;
    double before_ns; /* what its stacks took in A */
    bool is_function;
};

typedef LIST(struct part) part_list;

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
            *PUSH(arena, parts) = (struct part){with_details(growth, phrase, stacks), rise.ns, rise.before_ns, true};
    }
}

/* "GC Thread#0" and "GC Thread#1" are one kind of thread. */
static const char *thread_kind(struct arena *arena, const struct call_stack *stack)
{
    char *name = arena_strdup(arena, stack->thread ?: "");
    size_t length = strlen(name);

    each (function, stack->functions)
        if (starts_with_any((*function)->frame.name ?: "",
                            STRINGS("runtime.gcBgMarkWorker", "runtime.bgsweep", "runtime.gcDrain")))
            return GO_COLLECTOR;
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
    if (same(kind, GO_COLLECTOR))
        return "in " GO_COLLECTOR;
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

    stack_list only_in_a = {0};
    each (stack, growth->all)
        if ((*stack)->table == 0 && !stack_owner(*stack) && !strings_contain(kinds, thread_kind(arena, *stack)))
            *PUSH(arena, &only_in_a) = *stack;

    double lost_ns = growth_of(growth, only_in_a).before_ns;
    each (kind, kinds) {
        const stack_list stacks = growth_select(growth, growth->all, is_unowned_in_thread, *kind);
        struct rise rise = growth_of(growth, stacks);

        /* The program's file may have another name in B. */
        if (rise.before_ns == 0)
            rise.ns -= lost_ns;
        if (rise_is_significant(rise))
            *PUSH(arena, parts) = (struct part){with_details(growth, thread_phrase(growth, stacks, *kind), stacks),
                                                rise.ns, rise.before_ns, false};
    }
}

static bool ends_in_kernel(const struct call_stack *stack)
{
    return stack->functions.items[stack->functions.count - 1]->frame.kind == FRAME_KERNEL;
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
    double explained = 0, share_before = 0;

    for (size_t i = 0; i < MIN(parts.count, MOST_PARTS) && share_of(growth, parts.items[i]) >= LEAST_PART &&
                       explained < 1 - LEAST_PART;
         i++) {
        double share = fmin(share_of(growth, parts.items[i]), 1 - explained);

        explained += share;
        share_before += parts.items[i].before_ns / growth_of(growth, growth->all).before_ns;
        if (i)
            *PUSH(growth->arena, &others) =
                arena_printf(growth->arena, "%.0f%% of the extra CPU time is %s", 100 * share, parts.items[i].phrase);
    }
    if (!parts.count || explained < MOST_OF_IT || share_of(growth, parts.items[0]) < 2 * LEAST_PART)
        return (struct culprit){0};
    /* Functions that have each grown in step with the whole are not the cause. */
    if (share_of(growth, parts.items[0]) < MOST_OF_IT && share_before > explained - LEAST_PART)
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
    return "the rise is spread over the program's functions, so none is named";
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
    bool is_in_function = culprit.share >= MOST_OF_IT && parts.count && parts.items->is_function;
    if (processes.phrase && !is_in_function &&
        share_of(&growth, processes) >= fmin(MOST_OF_IT, fmax(culprit.share, 2 * LEAST_PART)))
        return (struct culprit){processes.phrase, .share = share_of(&growth, processes)};
    if (caller.phrase && culprit.share < MOST_OF_IT)
        culprit = (struct culprit){caller.phrase, .share = share_of(&growth, caller)};
    if (culprit.phrase && processes.phrase && share_of(&growth, processes) >= LEAST_PART)
        culprit.remark = arena_printf(arena, "%.0f%% of the extra CPU time is %s", 100 * share_of(&growth, processes),
                                      processes.phrase);
    return culprit.phrase ? culprit : (struct culprit){.remark = why_nobody(&growth)};
}
