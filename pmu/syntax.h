/* Parses the syntax of perf's event lists. resolve.h gives the names their meaning. */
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

/* A piece of an event list, and its byte offset in the list. */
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
    struct word mistake; /* a syntax error's message and offset; `text` is NULL if there is none */
};

/* An event outside braces is a group of one that is not `braced`. */
struct group_syntax {
    bool braced;
    LIST(struct event_syntax) events;
};
typedef LIST(struct group_syntax) list_syntax;

/* Parses `list` into groups. Never fails: a syntax error is recorded in its event, and parsing goes on. */
list_syntax syntax_parse(struct arena *arena, const char *list);
/* Appends the terms of a text such as "event=0x3c,umask=1". Returns false for bad syntax. */
bool syntax_parse_terms(struct arena *arena, const char *text, term_list *terms);
/* Appends the modifier `letter` to an event's name, after a colon if the name needs one. */
const char *syntax_add_modifier(struct arena *arena, const char *name, bool has_modifiers, char letter);
