#include "model/judgement.h"

static const char *const outcomes[] = {"passed", "unsure", "undecided", "unfit", "failed"};

static const struct json_field judgement_fields[] = {
    FIELD(judgement, "sides", sides, ALWAYS),
    FIELD(judgement, "rules", rules, ALWAYS),
    FIELD(judgement, "with_setup", with_setup, ALWAYS),
    FIELD(judgement, "unfinished", unfinished, ALWAYS),
    {0},
};

static const struct json_field ruling_fields[] = {
    FIELD(ruling, "rule", rule, ALWAYS),
    FIELD(ruling, "side", side, ALWAYS),
    FIELD(ruling, "detail", detail, ALWAYS),
    FIELD(ruling, "runs_needed", runs_needed, OR_NULL),
    {0},
};

void ruling_put_members(struct json_writer *writer, const struct ruling *ruling)
{
    put_fields(writer, ruling_fields, ruling);
    put_string(writer, "outcome", outcomes[ruling->outcome]);
}

void judgement_put(struct json_writer *writer, const char *key, const struct judgement *judgement)
{
    put_object(writer, key);
    put_fields(writer, judgement_fields, judgement);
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
    get_fields(arena, object, judgement_fields, judgement);
    json_each (item, json_get(object, "rulings")) {
        struct ruling got;
        get_fields(arena, item, ruling_fields, &got);
        struct ruling *ruling = PUSH(arena, &judgement->rulings);
        *ruling = (struct ruling){got.rule ?: "", got.side ?: "", got.detail ?: "", RULING_UNFIT,
                                  .runs_needed = got.runs_needed};
        for (size_t i = 0; i < LENGTH(outcomes); i++)
            if (same(json_get_string(item, "outcome"), outcomes[i]))
                ruling->outcome = (enum ruling_outcome)i;
    }
    return judgement;
}

const struct judgement *judgement_intern(struct interner *interner, const struct judgement *judgement)
{
    if (!judgement)
        return NULL;

    struct judgement *copy = arena_copy(interner->arena, judgement, 1, sizeof *judgement);
    intern_fields(interner, judgement_fields, copy);
    copy->rulings.items = arena_copy(interner->arena, copy->rulings.items, copy->rulings.count, sizeof(struct ruling));
    each (ruling, copy->rulings)
        intern_fields(interner, ruling_fields, ruling);
    return copy;
}
