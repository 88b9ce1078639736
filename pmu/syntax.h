/* The grammar of perf's event lists. It knows no names: what they mean is for event.h. */
#pragma once

#include "base/error.h"

/* A modifier's bit is the position of its letter here. */
#define MODIFIER_LETTERS "ukhIGHDWepPSbRX"
enum {
    MODIFIER_USER = 1 << 0,
    MODIFIER_KERNEL = 1 << 1,
    MODIFIER_HYPERVISOR = 1 << 2,
    MODIFIERS_LEVEL = MODIFIER_USER | MODIFIER_KERNEL | MODIFIER_HYPERVISOR,
    MODIFIER_NON_IDLE = 1 << 3,
    MODIFIER_GUEST = 1 << 4,
    MODIFIER_HOST = 1 << 5,
    MODIFIER_PINNED = 1 << 6,
    MODIFIER_WEAK = 1 << 7,
    MODIFIER_EXCLUSIVE = 1 << 8,
    MODIFIER_BPF = 1 << 12,
    MODIFIER_LATENCY = 1 << 13,
    MODIFIERS_WITHOUT_EFFECT = 1 << 9 | 1 << 10 | 1 << 11 | 1 << 14, /* p, P, S and X change no count */
};

/* A piece of the list, and its offset there. */
struct word {
    const char *text;
    size_t at;
};

struct term {
    struct word key, value; /* value.text is NULL for a bare term */
};
typedef LIST(struct term) term_list;

/* HEAD[:TAIL][/TERMS/][[:]MODIFIERS] */
struct event_syntax {
    const char *text; /* as written, with its group's modifiers */
    struct word head, tail;
    bool has_terms;
    term_list terms;
    unsigned modifiers;
    struct word mistake; /* its text is the message, or NULL */
};

/* An event outside braces is a group of one that is not `braced`. */
struct group_syntax {
    bool braced;
    LIST(struct event_syntax) events;
};
typedef LIST(struct group_syntax) list_syntax;

/* Never fails: a mistake is recorded in the event that has it, and the rest is still read. */
list_syntax syntax_parse(struct arena *arena, const char *list);
/* The contents of an alias. */
bool syntax_parse_terms(struct arena *arena, const char *text, term_list *terms);
/* An event's name with one more modifier letter. */
const char *syntax_add_modifier(struct arena *arena, const char *name, bool has_modifiers, char letter);
