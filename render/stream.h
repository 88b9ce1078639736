/* Writes any number of reports in a format, to the file of --output or to standard output, with few in memory. */
#pragma once

#include "base/output_file.h"
#include "cli/cli.h"
#include "model/copy.h"

struct delivery {
    struct cli *cli;
    const struct format *format;
    bool as_list;
    bool holds_all; /* nothing is written before the last has been added */

    struct format_stream stream;
    struct text text;
    struct output_file file; /* opened when there is something to write to it */
    bool has_failed;
    size_t finished, unfinished; /* how many of the runs so far */
    struct arena arena;          /* of those that are held */
    struct interner interner;
    report_list held;
};

#define DELIVERY_OF(command, in_format, is_list)                                                                       \
    {                                                                                                                  \
        command, in_format, is_list, .text.arena = (command)->arena, .file.fd = -1                                     \
    }
void delivery_close(struct delivery *delivery);

/* A report_visitor for a struct delivery. It stops at a failure, which delivery_finish then returns. */
report_visitor delivery_add;
int delivery_finish(struct delivery *delivery);
