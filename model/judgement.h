/* The rules of a comparison and its rulings, as each of its runs stores them. analysis/gate.h makes the rulings. */
#pragma once

#include "base/json_fields.h"

/* Ordered from best to worst. */
enum ruling_outcome {
    RULING_PASSED,
    RULING_UNSURE,    /* passed, although the confidence interval reaches a little past the limit */
    RULING_UNDECIDED, /* the runs cannot tell on which side of the limit the true value lies */
    RULING_UNFIT,     /* the number is missing or not comparable, or the work did not finish */
    RULING_FAILED,
};

/* The result of applying one rule to one side of a comparison. */
struct ruling {
    const char *rule, *side;
    const char *detail; /* the evidence, as in "task-clock changed by +7.1%" */
    enum ruling_outcome outcome;
    size_t runs_needed;          /* how many runs would decide it; 0 if it is decided, or that is not known */
    bool may_be_twice_the_limit; /* for RULING_UNSURE: an interval includes twice the limit. Not stored. */
};

typedef LIST(struct ruling) ruling_list;

struct judgement {
    size_t sides;           /* how many were compared */
    strings rules;          /* as they were typed */
    bool with_setup;        /* the numbers included the runtime's set-up */
    const char *unfinished; /* why some of the planned runs were not made; or NULL */
    ruling_list rulings;    /* none until the comparison has ended */
};

/* Writes a ruling's members into the JSON object that is open. */
void ruling_put_members(struct json_writer *writer, const struct ruling *ruling);
/* Writes the judgement as a JSON object under `key`. */
void judgement_put(struct json_writer *writer, const char *key, const struct judgement *judgement);
/* Reads it back; strings point into `object`. NULL if `object` is no JSON object. An unknown outcome is RULING_UNFIT.
 */
const struct judgement *judgement_get(struct arena *arena, const struct json *object);
/* Returns a copy that points only into the interner's arena. NULL gives NULL. */
const struct judgement *judgement_intern(struct interner *interner, const struct judgement *judgement);
