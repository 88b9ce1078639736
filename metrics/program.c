#include "metrics/program.h"

#include "base/text.h"

#include <math.h>

struct emitter {
    struct text out;
    const struct bound *bound;
    const size_t *positions;
    size_t steps;
};

static void emit(struct emitter *emitter, struct expr *expr)
{
    struct text *out = &emitter->out;

    for (unsigned i = 0; !expr->step && i < expr_arity(expr->kind); i++)
        emit(emitter, expr->operands[i]);
    text_add(out, emitter->steps++ ? " " : "");
    if (expr->step) {
        text_printf(out, "$%zu", expr->step - 1);
    } else if (expr->kind == EXPR_NUMBER && fabs(expr->number) < 1e15 && expr->number == (double)(long)expr->number) {
        text_printf(out, "%ld", (long)expr->number);
    } else if (expr->kind == EXPR_NUMBER) {
        text_printf(out, "%.17g", expr->number);
    } else if (expr->kind == EXPR_EVENT) {
        each (event, emitter->bound->events)
            if (*event == expr->event)
                text_printf(out, "e%zu", emitter->positions[event - emitter->bound->events.items]);
    } else if (expr->kind == EXPR_RESOURCE) {
        text_printf(out, "r%zu", expr->event);
    } else {
        text_append(out, &(char){(char)expr->kind}, 1);
    }
    expr->step = emitter->steps;
}

const char *program_write(struct arena *arena, const struct bound *bound, const size_t *positions)
{
    struct emitter emitter = {{.arena = arena}, bound, positions, 0};

    emit(&emitter, bound->root);
    return text_string(&emitter.out);
}

static const char *next_step(const char *step)
{
    step += strcspn(step, " ");
    return step + (*step == ' ');
}

bool program_reads_duration(const char *program)
{
    for (const char *step = program; step && *step; step = next_step(step))
        if (*step == EXPR_DURATION)
            return true;
    return false;
}

double program_run(const char *program, const struct program_values *values)
{
    SCOPED_ARENA(scratch);
    size_t room = strlen(program) + 3, steps = 0, depth = 0;
    double *results = NEW(&scratch, double, room), *stack = NEW(&scratch, double, room);

    for (const char *step = program; *step; step = next_step(step)) {
        unsigned arity = strchr(" ", step[1]) ? expr_arity((unsigned char)*step) : 0;
        size_t index = strtoul(step + 1, NULL, 10);
        double result;

        if (arity > depth)
            return NAN;
        depth -= arity;
        if (arity)
            result = expr_apply(*step, stack + depth);
        else if (*step == 'e')
            result = index < values->event_count ? values->events[index] : NAN;
        else if (*step == 'r')
            result = index < RESOURCE_COUNT ? values->resources[index] : NAN;
        else if (*step == '$')
            result = index < steps ? results[index] : NAN;
        else
            result = *step == EXPR_DURATION ? values->seconds : strtod(step, NULL);
        results[steps++] = stack[depth++] = result;
    }
    return depth == 1 && isfinite(stack[0]) ? stack[0] : NAN;
}

static indexes numbers_after(struct arena *arena, const char *program, char letter)
{
    indexes numbers = {0};

    for (const char *step = program; step && *step; step = next_step(step))
        if (*step == letter)
            *PUSH(arena, &numbers) = strtoul(step + 1, NULL, 10);
    return numbers;
}

indexes program_inputs(struct arena *arena, const char *program)
{
    return numbers_after(arena, program, 'e');
}

indexes program_resources(struct arena *arena, const char *program)
{
    return numbers_after(arena, program, 'r');
}

const char *program_renumber(struct arena *arena, const char *program, const size_t *positions, size_t event_count)
{
    struct text out = {.arena = arena};

    for (const char *step = program; step && *step; step = next_step(step)) {
        size_t index = strtoul(step + 1, NULL, 10);

        text_add(&out, out.length ? " " : "");
        if (*step == 'e')
            text_printf(&out, "e%zu", index < event_count ? positions[index] : SIZE_MAX);
        else
            text_append(&out, step, strcspn(step, " "));
    }
    return out.bytes;
}
