#include "pmu/syntax.h"

#include "base/text.h"

#include <ctype.h>

struct parser {
    struct arena *arena;
    const char *source;
    size_t at;
    struct word mistake;
};

static char peek(struct parser *parser)
{
    while (isspace((unsigned char)parser->source[parser->at]))
        parser->at++;
    return parser->source[parser->at];
}

static bool take(struct parser *parser, char wanted)
{
    bool found = peek(parser) == wanted;

    parser->at += found;
    return found;
}

static bool mistake(struct parser *parser, size_t at, const char *message)
{
    parser->mistake = (struct word){message, at};
    return false;
}

static bool is_name_character(char c, const char *also)
{
    return c && (isalnum((unsigned char)c) || strchr("_-.*?[]!", c) || strchr(also, c));
}

static bool take_word(struct parser *parser, const char *also, const char *if_missing, struct word *word)
{
    bool quoted = take(parser, '\'');
    const char *start = parser->source + parser->at;
    size_t length = quoted ? strcspn(start, "'") : 0;

    if (quoted && !start[length])
        return mistake(parser, parser->at - 1, "this quote is never closed");
    while (!quoted && is_name_character(start[length], also))
        length++;
    if (!length)
        return mistake(parser, parser->at, if_missing);
    *word = (struct word){arena_strndup(parser->arena, start, length), parser->at};
    parser->at += length + quoted;
    return true;
}

static bool take_terms(struct parser *parser, term_list *terms)
{
    do {
        struct term *term = PUSH(parser->arena, terms);

        if (!take_word(parser, "", "expected a term", &term->key) ||
            (take(parser, '=') && !take_word(parser, ":", "expected a value", &term->value)))
            return false;
    } while (take(parser, ','));
    return true;
}

static bool read_modifiers(struct parser *parser, struct word word, unsigned *modifiers)
{
    for (size_t i = 0; word.text[i]; i++) {
        const char *letters = MODIFIER_LETTERS, *letter = strchr(letters, word.text[i]);

        if (!letter)
            return mistake(parser, word.at + i, "not a modifier; those for counting are u k h I G H D W e");
        *modifiers |= 1U << (letter - letters);
    }
    return true;
}

static bool take_modifiers(struct parser *parser, unsigned *modifiers)
{
    struct word word;

    return take_word(parser, "", "expected modifiers", &word) && read_modifiers(parser, word, modifiers);
}

/* A space may stand for a comma. */
static bool at_event_end(struct parser *parser)
{
    char next = peek(parser);

    return strchr(",}", next) || (parser->at && isspace((unsigned char)parser->source[parser->at - 1]));
}

static bool take_event_parts(struct parser *parser, struct event_syntax *event)
{
    if (peek(parser) == '{')
        return mistake(parser, parser->at, "groups do not nest");
    if (!take_word(parser, "", "expected an event", &event->head))
        return false;
    if (take(parser, ':')) {
        if (!take_word(parser, "", "expected modifiers or a tracepoint", &event->tail))
            return false;
        if (!event->tail.text[strspn(event->tail.text, MODIFIER_LETTERS)]) {
            read_modifiers(parser, event->tail, &event->modifiers);
            event->tail.text = NULL;
        }
    }
    if (!event->modifiers && take(parser, '/')) {
        event->has_terms = true;
        if (peek(parser) != '/' && !take_terms(parser, &event->terms))
            return false;
        if (!take(parser, '/'))
            return mistake(parser, parser->at, "expected ',' or the closing '/'");
        if (isalpha((unsigned char)parser->source[parser->at]) && !take_modifiers(parser, &event->modifiers))
            return false;
    }
    if (!event->modifiers && take(parser, ':') && !take_modifiers(parser, &event->modifiers))
        return false;
    return at_event_end(parser) || mistake(parser, parser->at, "expected ',' or the end");
}

/* Finds the comma or brace that ends a faulty event, so that its neighbours are not lost with it. */
static size_t end_of_faulty_event(const char *source, size_t start, bool in_group)
{
    size_t end = start;

    for (int depth = 0; source[end]; end++) {
        const char *closer = strchr("/'", source[end]) ? strchr(source + end + 1, source[end]) : NULL;

        if (!depth && (source[end] == ',' || (source[end] == '}' && in_group)))
            break;
        depth += (source[end] == '{') - (source[end] == '}' && depth);
        if (closer)
            end = (size_t)(closer - source);
    }
    return end;
}

static void take_event(struct parser *parser, struct event_syntax *event, bool in_group)
{
    peek(parser);
    size_t start = parser->at;

    if (!take_event_parts(parser, event) ||
        (!in_group && peek(parser) == '}' && !mistake(parser, parser->at, "this brace closes no group"))) {
        event->mistake = parser->mistake;
        parser->at = end_of_faulty_event(parser->source, start, in_group);
    }
    event->text = trim(arena_strndup(parser->arena, parser->source + start, parser->at - start));
}

const char *syntax_add_modifier(struct arena *arena, const char *name, bool has_modifiers, char letter)
{
    return arena_printf(arena, "%s%s%c", name, has_modifiers || ends_with(name, "/") ? "" : ":", letter);
}

/* A group's modifiers add to each member's own. */
static void inherit_modifiers(struct arena *arena, struct event_syntax *event, unsigned modifiers)
{
    for (unsigned bit = 0; MODIFIER_LETTERS[bit]; bit++) {
        if ((modifiers & ~event->modifiers & ~(unsigned)MODIFIER_WEAK) >> bit & 1) {
            event->text = syntax_add_modifier(arena, event->text, event->modifiers, MODIFIER_LETTERS[bit]);
            event->modifiers |= 1U << bit;
        }
    }
    event->modifiers |= modifiers;
}

static void take_group(struct parser *parser, struct group_syntax *group)
{
    size_t opening = parser->at - 1;
    unsigned modifiers = 0;
    bool is_valid;

    group->braced = true;
    do {
        take_event(parser, PUSH(parser->arena, &group->events), true);
        while (take(parser, ','))
            continue;
    } while (!strchr("}", peek(parser)));
    if (take(parser, '}'))
        is_valid = (!take(parser, ':') || take_modifiers(parser, &modifiers)) &&
                   (at_event_end(parser) || mistake(parser, parser->at, "expected ':', ',' or the end"));
    else
        is_valid = mistake(parser, opening, "this group is never closed");
    if (!is_valid)
        parser->at = end_of_faulty_event(parser->source, parser->at, false);
    each (event, group->events) {
        if (is_valid)
            inherit_modifiers(parser->arena, event, modifiers);
        else if (!event->mistake.text)
            event->mistake = parser->mistake;
        if (!*event->text)
            event->text = "{}";
    }
}

list_syntax syntax_parse(struct arena *arena, const char *list)
{
    struct parser parser = {.arena = arena, .source = list};
    list_syntax groups = {0};

    while (peek(&parser)) {
        size_t after_name = parser.at;

        if (take(&parser, ','))
            continue;
        /* A group's name only labels it. */
        while (is_name_character(list[after_name], ""))
            after_name++;
        struct group_syntax *group = PUSH(arena, &groups);
        if (list[after_name] == '{') {
            parser.at = after_name + 1;
            take_group(&parser, group);
        } else {
            take_event(&parser, PUSH(arena, &group->events), false);
        }
    }
    return groups;
}

bool syntax_parse_terms(struct arena *arena, const char *text, term_list *terms)
{
    struct parser parser = {.arena = arena, .source = text};

    return take_terms(&parser, terms) && !peek(&parser);
}
