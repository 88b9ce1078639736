/* The rules of a comparison and its rulings, as each of its runs stores them. analysis/gate.h makes the rulings. */
#pragma once

#include "base/json_writer.h"

/* From best to worst. */
enum ruling_outcome {
    RULING_PASSED,
    RULING_UNSURE,    /* passed, although the interval reaches a little past the limit */
    RULING_UNDECIDED, /* the runs cannot tell on which side of the limit the truth lies */
    RULING_UNFIT,     /* the number is missing or not comparable, or the work did not finish */
    RULING_FAILED,
};

/* Of one rule on one side. */
struct ruling {
    const char *rule, *side;
    const char *detail; /* the evidence, as in "task-clock changed by +7.1%" */
    enum ruling_outcome outcome;
    size_t runs_needed;          /* to decide it; 0 if it is decided, or that is not known */
    bool may_be_twice_the_limit; /* of an unsure one: an interval does not rule that out. Not stored. */
};
typedef LIST(struct ruling) ruling_list;

struct judgement {
    size_t sides; /* how many were compared */
    strings rules;
    bool with_setup;
    const char *unfinished; /* why not all of the planned work was done; or NULL */
    ruling_list rulings;    /* none until the comparison has ended */
};

const char *ruling_outcome_name(enum ruling_outcome outcome);
/* Writes the members that the stored form and a comparison's JSON have in common, not the braces around them. */
void ruling_put_members(struct json_writer *writer, const struct ruling *ruling);

void judgement_put(struct json_writer *writer, const char *key, const struct judgement *judgement);
/* The result points into the tree. NULL if `object` is no JSON object. An unknown outcome is read as RULING_UNFIT. */
const struct judgement *judgement_get(struct arena *arena, const struct json *object);
/* A copy that points to nothing outside the interner's arena. NULL gives NULL. */
const struct judgement *judgement_keep(struct interner *interner, const struct judgement *judgement);
