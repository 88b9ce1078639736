/* Runs containers under podman or Docker, one at a time, and counts each through a hook that is set up for it alone. */
#pragma once

#include "cli/docker_hold.h"
#include "cli/pace.h"

#define OPTIONS_ENGINE                                                                                                 \
    {"podman", 0, "COMMAND", "use podman, as this command with its global options"},                                   \
    {                                                                                                                  \
        "docker", 0, "COMMAND", "use Docker, likewise; the default where podman is not installed"                      \
    }

struct launcher {
    struct cli *cli;
    const char *engine_name; /* for messages */
    strings engine;
    bool is_docker;
    struct docker_hold hold;
    struct own_hook hook;
    int signals;
    bool interrupted;
    label_list digests; /* of the images so far, by their ids */
};
#define LAUNCHER_CLOSED                                                                                                \
    {                                                                                                                  \
        .hold.listener = -1, .signals = -1                                                                             \
    }

/* What to run, and what its reports are to say of that. */
struct job {
    struct run_arguments arguments;
    const char *series, *title, *side;
    unsigned looks;
    label_list labels;
    bool is_background; /* it gets no input, its output is not shown, and a signal kills it */
    report_list runs;
};

/* Finds the engine, and refuses arguments that it cannot count. */
int launcher_choose(struct launcher *launcher, struct cli *cli);
int launcher_check(struct launcher *launcher, const struct run_arguments *arguments);
int launcher_open(struct launcher *launcher, const struct profile *profile);
void launcher_close(struct launcher *launcher);
/* Appends to the job's runs: none if the container was not started. Returns the engine's exit status. `pace` may be
 * NULL. */
int launcher_run(struct launcher *launcher, struct job *job, struct pace *pace);
/* Why a run gave no report. */
const char *launcher_explain(struct launcher *launcher, const struct job *job, int status);
/* Shows the end of what the last background job wrote to standard error. */
void launcher_show_errors(struct launcher *launcher);
/* Puts reports into the user's store, or says why not. */
void reports_keep(struct cli *cli, report_list reports);
