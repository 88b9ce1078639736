/*
 * The commands of "kubectl oci-perf". Each has two halves, which get the same options. On each node, one half prints
 * that node's part as lines of JSON. In the agent that the plugin has asked, the other half merges those parts.
 */
#pragma once

#include "cli/options.h"
#include "cluster/question.h"
#include "node/protocol.h"

struct cluster {
    struct cli cli;  /* first, so that a command can get from it to the whole */
    bool is_node;    /* this process is to print one node's part */
    bool may_record; /* on a node: the agent has checked the user's right to record stacks */

    /* For merging. */
    struct question question;
    const char *own_address;            /* where this node's agent takes questions, on loopback */
    const char *peer_port, *secret_dir; /* of all agents; NULL if this one has no --peers */
    strings silent_nodes;               /* that have not answered; each has been named on standard error */
};

static inline struct cluster *cluster_of(struct cli *cli)
{
    return (struct cluster *)cli;
}

extern const struct command cluster_show, cluster_ls, cluster_top, cluster_advise, cluster_diff, cluster_stat,
    cluster_doctor;

/* The plugin has the help, so that it needs no cluster for that. */
/* clang-format off */
#define OPTIONS_OF_ALL \
    {"node", 0, "NAME", ""}, {"output", 'o', "FORMAT", ""}, {"format", 'f', "FORMAT", ""}, OPTION_JSON, \
    {"namespace", 'n', "NAME", ""}, {"all-namespaces", 'A', NULL, ""}
#define OPTIONS_OF_PODS \
    OPTIONS_OF_ALL, {"container", 'c', "NAME", ""}, {"name", 0, "NAME", ""}, {"image", 0, "GLOB", ""}, {"pod-uid", 0, "UID", ""}, OPTION_WITH_SETUP
/* clang-format on */

/* Adds a value to the command line, as if the user had given it. The nodes get it too. */
void option_add(struct cli *cli, const char *name, const char *value);
/* Sets `query` from the options and the operand, which is POD or KIND/NAME. Fails as wrong usage for a bad one. */
int cluster_query(struct cli *cli, struct query *query);
/* Fails with the message that no run matches. */
int fail_without_runs(struct cli *cli);

/*
 * Makes the plugin get `objects` of the namespace, such as "pod/web", into question.objects, unless it has done that.
 * Returns the status with which the command must then end, or else 0.
 */
int cluster_look_up(struct cli *cli, const char *objects);
/* For a pod that the operand names, sets --node and --pod-uid if the user may see the pod. Returns as cluster_look_up.
 */
int cluster_locate_pod(struct cli *cli, const struct query *query);
/* Makes the plugin ask again after that time. Returns the status with which the command must then end. */
int cluster_wait(struct cli *cli, uint64_t duration_ns);

/* The reason for a sum that is too low; NULL if all nodes have answered. */
const char *why_incomplete(struct cli *cli);
/* `status`; but a failure in place of success if a node has not answered. */
int status_with_nodes(struct cli *cli, int status);
/* The options that narrow the runs, as words to append: " with a container named web on the node n1"; or "". */
const char *selection_shown(struct cli *cli);
/* "cronjob/NAME" for a Job that is named after the minute at which it was due, as a CronJob's are; else `workload`. */
const char *cron_job_or_workload(struct arena *arena, const char *workload);
