/* `oci-perf top`: the live runs, as rates over the last interval. */
#pragma once

#include "cli/cli.h"
#include "measure/top_frame.h"

/* Prints one frame as plain lines, in the order of --sort. Each line stands for a `subject`, such as "container". */
int top_print(struct cli *cli, const struct top_frame *frame, const char *subject, bool with_namespaces);
