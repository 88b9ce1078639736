/* The tables that --stacks adds to a run, and the frames of which a stack consists. docs/stacks.md explains them. */
#pragma once

#include "model/table.h"

/*
 * The CPU time that one sample stands for. That is 499 Hz, which does not keep step with a program's timers, as 500 Hz
 * could.
 */
#define STACK_PERIOD_NS 2004008

enum { MOST_FRAMES = 256 };

enum frame_kind {
    FRAME_OWN,     /* the program's own code */
    FRAME_LIBRARY, /* a library, or a language's runtime */
    FRAME_KERNEL,
    FRAME_UNKNOWN, /* stands for frames or samples that are missing; `object` says which */
    FRAME_KIND_COUNT,
};

/* One call in a stack. All strings may be a tenant's text. */
struct frame {
    enum frame_kind kind;
    const char *name;   /* the function; NULL if the code has no name */
    const char *object; /* the file that has the code, without its directory, or "kernel" or JIT_OBJECT */
    const char *source; /* where the function is defined, such as "wc.c:8"; or NULL */
};

typedef LIST(struct frame) frame_list;

#define JIT_OBJECT "JIT code"
/* The `object` of the FRAME_UNKNOWN that stands for CPU time in which no sample could be taken. */
#define NOT_SAMPLED "not sampled"

/* The name that reports use, such as "library". The string is static. */
const char *frame_kind_name(enum frame_kind kind);
/* The function's name; or for code without a name, its object in brackets: "[libz.so.1]". */
const char *frame_label(struct arena *arena, const struct frame *frame);
/* The label with the source, or else with a library's name: "find_word (wc.c:8)". */
const char *frame_shown(struct arena *arena, const struct frame *frame);

/*
 * A stack is one cell of a table: a line of text for each frame, the outermost first. stack_append adds a frame, with
 * its strings made printable and cut to a fixed length. stack_frames does the reverse, and accepts NULL.
 */
void stack_append(struct text *stack, const struct frame *frame);
frame_list stack_frames(struct arena *arena, const char *stack);

/*
 * The cells of `stacks_table`, which is weighed by CPU time, and of `event_stacks_table`,
 * which has the last one too.
 */
enum { STACK_COMMAND, STACK_THREAD, STACK_FRAMES, STACK_EVENT };
/*
 * The cells of `sleeps_table`. All but the kind may be NULL. `holder` says what the holder
 * of a lock, or a peer, did.
 */
enum { SLEEP_KIND, SLEEP_PEER, SLEEP_FUNCTION, SLEEP_THREAD, SLEEP_HOLDER };
/* How the cell SLEEP_HOLDER begins if that other thread was on a CPU. */
#define HOLDER_RUNNING "running"
/* The cells of `processes_table`: a command, and the command that started it. */
enum { PROCESS_COMMAND, PROCESS_PARENT };

extern const struct table_type stacks_table, event_stacks_table, threads_table, sleeps_table, processes_table,
    system_calls_table;

enum sleep_kind { SLEEP_TIMER, SLEEP_NETWORK, SLEEP_LOCK, SLEEP_DISK, SLEEP_PIPE, SLEEP_CHILD, SLEEP_OTHER };

/* The value of the cell SLEEP_KIND, such as "timer". The string is static. */
const char *sleep_kind_name(enum sleep_kind kind);
/* A row of `sleeps_table` as a phrase: "waiting for the network, on 10.0.0.7:5432, in fetch_price". */
const char *sleep_shown(struct arena *arena, const struct table_row *sleep);

/* The table of that type if it has values; else NULL. */
const struct table *tables_find_measured(table_list tables, const struct table_type *type);
/* The stacks that views show: those weighed by an event if there are any, else those by CPU time; or NULL. */
const struct table *tables_main_stacks(table_list tables);
/* The event by which a table of stacks is weighed; NULL for CPU time. */
const char *stacks_event(const struct table *stacks);
