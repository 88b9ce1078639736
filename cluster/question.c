#include "cluster/question.h"

/* NULL for a column that is missing, or that kubectl has left empty. */
static const char *column(strings words, size_t index)
{
    return index < words.count && !same(words.items[index], "<none>") ? words.items[index] : NULL;
}

static void add_agent(struct arena *arena, struct question *question, strings words)
{
    const struct agent agent = {column(words, 0), column(words, 1), column(words, 2), same(column(words, 3), "True"),
                                column(words, 4)};

    if (agent.node && agent.pod)
        *PUSH(arena, &question->agents) = agent;
}

static void add_object(struct arena *arena, struct question *question, strings words)
{
    struct api_object object = {column(words, 0),
                                column(words, 1),
                                column(words, 2),
                                column(words, 3),
                                .uid = column(words, 5) ?: column(words, 4),
                                .waiting = column(words, 8)};

    parse_u64(column(words, 6) ?: column(words, 7), &object.revision);
    if (object.kind && object.name)
        *PUSH(arena, &question->objects) = object;
}

struct question question_parse(struct arena *arena, const char *text)
{
    struct question question = {0};
    char *rest = arena_strdup(arena, text);

    for (char *line; (line = strsep(&rest, "\n"));) {
        const char *keyword = strsep(&line, " "), *value = line && *line ? line : NULL;

        if (same(keyword, "argument"))
            *PUSH(arena, &question.arguments) = value ?: "";
        else if (same(keyword, "namespace"))
            question.namespace = value;
        else if (same(keyword, "token"))
            question.token = value;
        else if (same(keyword, "asked"))
            question.asked_pod = value;
        else if (same(keyword, "agent"))
            add_agent(arena, &question, split(arena, value, " "));
        else if (same(keyword, "looked-up"))
            *PUSH(arena, &question.looked_up) = value ?: "";
        else if (same(keyword, "object"))
            add_object(arena, &question, split(arena, value, " "));
        else
            question.waits += same(keyword, "waited");
    }
    return question;
}

static int best_first(const void *left, const void *right)
{
    const struct agent *a = left, *b = right;

    return strverscmp(a->node, b->node) ?: ORDER(b->is_ready, a->is_ready) ?: ORDER(a->is_leaving, b->is_leaving);
}

agent_list question_nodes(struct arena *arena, const struct question *question)
{
    agent_list all = {arena_copy(arena, question->agents.items, question->agents.count, sizeof(struct agent)),
                      question->agents.count};
    agent_list best = {0};

    SORT(all, best_first);
    each (agent, all)
        if (agent == all.items || !same(agent->node, agent[-1].node))
            *PUSH(arena, &best) = *agent;
    return best;
}
