/* Runs oci-perf-cluster beside the agent's other work, and makes an answer as in node/protocol.h of what it has
 * printed. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#include <sys/types.h>

struct job {
    pid_t pid;          /* 0 if there is no job */
    int pidfd;          /* readable once the job has ended */
    int output, errors; /* files in memory */
    uint64_t deadline_ns;
};

#define JOB_NONE ((struct job){0, -1, -1, -1, 0})

/* `input` is an fd, or -1 for none. The job is killed if it has not ended within `timeout_ns`. */
int job_start(struct job *job, strings command, int input, uint64_t timeout_ns, struct error *error);
/* Whether the job has ended or is out of time. */
bool job_is_over(const struct job *job);
/* Kills the job if it still runs, and leaves JOB_NONE. Returns a file with the answer, which the caller closes; or -1.
 */
int job_finish(struct job *job);
/* The answer of a question that fails with `message`. */
const char *answer_of_failure(struct arena *arena, int status, const char *message);
