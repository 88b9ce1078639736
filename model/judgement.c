#include "model/judgement.h"

static const char *const outcomes[] = {"passed", "unsure", "undecided", "unfit", "failed"};

const char *ruling_outcome_name(enum ruling_outcome outcome)
{
    return outcomes[outcome];
}

static enum ruling_outcome parse_outcome(const char *name)
{
    for (size_t i = 0; i < LENGTH(outcomes); i++)
        if (same(name, outcomes[i]))
            return (enum ruling_outcome)i;
    return RULING_UNFIT;
}

void ruling_put_members(struct json_writer *writer, const struct ruling *ruling)
{
    put_string(writer, "rule", ruling->rule);
    put_string(writer, "side", ruling->side);
    put_string(writer, "outcome", ruling_outcome_name(ruling->outcome));
    put_string(writer, "detail", ruling->detail);
    put_index(writer, "runs_needed", ruling->runs_needed ? (int)ruling->runs_needed : -1);
}

void judgement_put(struct json_writer *writer, const char *key, const struct judgement *judgement)
{
    put_object(writer, key);
    put_u64(writer, "sides", judgement->sides);
    put_strings(writer, "rules", judgement->rules);
    put_bool(writer, "with_setup", judgement->with_setup);
    put_string(writer, "unfinished", judgement->unfinished);
    put_array(writer, "rulings");
    each (ruling, judgement->rulings) {
        put_object(writer, NULL);
        ruling_put_members(writer, ruling);
        end_object(writer);
    }
    end_array(writer);
    end_object(writer);
}

const struct judgement *judgement_get(struct arena *arena, const struct json *object)
{
    if (!json_is(object, JSON_OBJECT))
        return NULL;

    struct judgement *judgement = NEW(arena, struct judgement, 1);
    judgement->sides = json_get_u64(object, "sides");
    judgement->rules = json_strings(arena, json_get(object, "rules"));
    judgement->with_setup = json_get_bool(object, "with_setup");
    judgement->unfinished = json_get_string(object, "unfinished");
    json_each (item, json_get(object, "rulings"))
        *PUSH(arena, &judgement->rulings) =
            (struct ruling){json_get_string(item, "rule") ?: "", json_get_string(item, "side") ?: "",
                            json_get_string(item, "detail") ?: "", parse_outcome(json_get_string(item, "outcome")),
                            .runs_needed = json_get_u64(item, "runs_needed")};
    return judgement;
}

const struct judgement *judgement_keep(struct interner *interner, const struct judgement *judgement)
{
    if (!judgement)
        return NULL;

    struct judgement *kept = NEW(interner->arena, struct judgement, 1);
    kept->sides = judgement->sides;
    kept->with_setup = judgement->with_setup;
    kept->unfinished = intern(interner, judgement->unfinished);
    each (rule, judgement->rules)
        *PUSH(interner->arena, &kept->rules) = intern(interner, *rule);
    each (ruling, judgement->rulings)
        *PUSH(interner->arena, &kept->rulings) =
            (struct ruling){intern(interner, ruling->rule), intern(interner, ruling->side),
                            intern(interner, ruling->detail), ruling->outcome, .runs_needed = ruling->runs_needed};
    return kept;
}
