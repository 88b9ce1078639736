/* Asks the agents of many nodes at once for their parts of an answer, and reads each line as it comes. */
#pragma once

#include "cluster/cluster.h"

/* `line` lives in `arena`, which is freed after the call. */
typedef void line_visitor(void *context, struct arena *arena, const struct agent *from, const struct json *line);

struct asking {
    line_visitor *visit;
    void *context;
    strings nodes;       /* if there are none: that of --node, or else all */
    const char *command; /* NULL for the command line's own */
    strings options;     /* in addition to the command line's; with `command`, in their place */
    bool is_waiting;     /* set if a node has answered STATUS_WAIT */
};

/* Names each node that fails, and adds it to `silent_nodes`. Fails only if no node has answered. */
int nodes_ask(struct cli *cli, struct asking *asking);

/* On a node: ends a line that has been written to cli->out, and prints the lines if there are many. */
void line_end(struct cli *cli);
/* On a node: prints a report as a line. The context is the struct cli. */
report_visitor report_send;
/* Reads such a line. Returns false, with a warning, if it is no report. */
bool report_receive(struct arena *arena, const struct agent *from, const struct json *line, struct report *report);
/* A copy without history, timeline, stacks and the histogram of demand, which are most of a report's size. */
struct report report_brief(struct arena *arena, const struct report *report);
