/* Flame graphs as nested HTML boxes, with the outermost function at the top. A box's tooltip has its figures. */
#include "analysis/functions.h"
#include "render/format.h"
#include "render/function_cells.h"
#include "render/html.h"

#include <math.h>

/* Narrower boxes cannot be seen, and would only make the page larger. */
#define LEAST_SHARE 0.002
/* A narrower box has room for no whole letter. */
#define LEAST_LABELLED_SHARE 0.02
enum { MOST_BOXES = 5000 };

struct box {
    const char *label;
    const struct function *function; /* NULL for a thread */
    double weights[2];               /* in side A, and in the run or side that is drawn */
    LIST(struct box *) callees;
};

struct graph {
    struct arena *arena;
    struct hash_map boxes;
    struct box root;
    const char *unit, *letter; /* the letter of the side that is drawn against A; NULL for one run */
    size_t drawn;
};

static struct box *callee_of(struct graph *graph, struct box *caller, const struct function *function,
                             const char *thread)
{
    const uint64_t key[] = {(uintptr_t)caller, function ? (uintptr_t)function : hash_string(thread)};
    void **slot = hash_map_slot(&graph->boxes, key, sizeof key);

    if (!*slot) {
        const struct box box = {function ? frame_label(graph->arena, &function->frame) : thread, .function = function};

        *slot = *PUSH(graph->arena, &caller->callees) = arena_copy(graph->arena, &box, 1, sizeof box);
    }
    return *slot;
}

/* Two sides may have programs of different names, so their threads are not told apart. */
static void add_stack(struct graph *graph, const struct call_stack *stack)
{
    struct box *box = &graph->root;

    box->weights[stack->table] += stack->weight;
    if (!graph->letter) {
        box = callee_of(graph, box, NULL, stack->thread ?: stack->command ?: "");
        box->weights[stack->table] += stack->weight;
    }
    each (function, stack->functions) {
        box = callee_of(graph, box, *function, NULL);
        box->weights[stack->table] += stack->weight;
    }
}

static int compare_labels(const void *a, const void *b)
{
    return strcmp((*(struct box *const *)a)->label, (*(struct box *const *)b)->label);
}

/* Red for growth and blue for a fall, the stronger the larger the change is against the box's own size. */
static void add_colour(const struct graph *graph, struct text *out, const struct box *box)
{
    double change = (box->weights[1] - box->weights[0]) / fmax(box->weights[0], box->weights[1]);

    if (graph->letter)
        text_printf(out, " style=\"background:hsl(%d 85%% %.0f%%)\"", change > 0 ? 5 : 215, 94 - 26 * fabs(change));
    else if (box->function)
        text_printf(out, " class=\"%s\"", frame_kind_name(box->function->frame.kind));
}

static void draw(struct graph *graph, struct text *out, struct box *box, double parent_weight)
{
    SCOPED_ARENA(scratch);
    const char *name = box->function ? frame_shown(&scratch, &box->function->frame) : box->label;
    const char *figures =
        arena_printf(&scratch, "%s, %.1f%%", value_shown(&scratch, count_round(box->weights[1]), graph->unit),
                     100 * box->weights[1] / graph->root.weights[1]);

    if (graph->letter)
        figures = arena_printf(&scratch, "%s of %s; %s in A", figures, graph->letter,
                               value_shown(&scratch, count_round(box->weights[0]), graph->unit));
    graph->drawn++;
    text_printf(out, "<div style=\"width:%.2f%%\"><b title=\"%s: %s\"",
                floor(1e4 * box->weights[1] / parent_weight) / 100, escaped(&scratch, name),
                escaped(&scratch, figures));
    add_colour(graph, out, box);
    text_printf(out, ">%s</b>",
                box->weights[1] >= LEAST_LABELLED_SHARE * graph->root.weights[1] ? escaped(&scratch, box->label)
                                                                                 : "&nbsp;");
    SORT(box->callees, compare_labels);
    each (callee, box->callees)
        if ((*callee)->weights[1] >= LEAST_SHARE * graph->root.weights[1] && graph->drawn < MOST_BOXES)
            draw(graph, out, *callee, box->weights[1]);
    text_add(out, "</div>");
}

void html_add_flame_graph(struct text *out, const struct table *before, const struct table *stacks, const char *letter)
{
    SCOPED_ARENA(scratch);
    const struct stack_set set = stack_set_of(&scratch, before, stacks);
    struct graph graph = {
        &scratch, HASH_MAP(&scratch), {.label = "all"}, stacks->type.unit, .letter = before ? letter : NULL};

    if (!(set.totals[1] > 0))
        return;
    each (stack, set.stacks)
        add_stack(&graph, stack);
    text_printf(out, "<h3>%s%s%s</h3><div class=\"flame\">", escaped(&scratch, stacks_title(&scratch, stacks)),
                before ? " in " : "", before ? letter : "");
    draw(&graph, out, &graph.root, graph.root.weights[1]);
    text_printf(
        out,
        "</div><p><small>A flame graph: each function is below its caller, and as wide as its share. %s</small></p>\n",
        before ? "Red has grown since A, and blue has shrunk."
               : "The program's own functions are orange, libraries yellow, and the kernel green.");
}
