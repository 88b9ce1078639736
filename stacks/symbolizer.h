/*
 * Runs oci-perf-symbolizer, and asks it for unwind rules and names. If it crashes or takes too long over a file, it is
 * started again, and that file's code gets no names.
 */
#pragma once

#include "base/error.h"
#include "stacks/stack_store.h"

/* Start with `path`, `files` and `store`. */
struct symbolizer {
    const char *path;
    struct code_files *files;
    struct stack_store *store;
    pid_t pid; /* 0 unless it is running */
    int socket;
    unsigned generation; /* how often it has been started */
    unsigned failures;   /* how many requests it has not answered */
};

/* Fails if the program cannot be started, or cannot enter its sandbox. */
int symbolizer_start(struct symbolizer *symbolizer, struct error *error);
void symbolizer_stop(struct symbolizer *symbolizer);
/* The rule for a location in an ELF file, which remembers it. The rule may be RULE_NONE, or nonsense. */
const struct unwind_rule *symbolizer_rule(struct symbolizer *symbolizer, struct location *location);
/* Gives every location of every file its frames, with names where the file has them. */
void symbolizer_name_all(struct symbolizer *symbolizer);
