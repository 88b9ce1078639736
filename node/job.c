#include "node/job.h"

#include "base/child.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/process.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/wait.h>
#include <unistd.h>

static void close_job(struct job *job)
{
    fd_close(&job->pidfd);
    fd_close(&job->output);
    fd_close(&job->errors);
    *job = JOB_NONE;
}

int job_start(struct job *job, strings command, int input, uint64_t timeout_ns, struct error *error)
{
    SCOPED_ARENA(scratch);
    SCOPED_FD nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);

    *job = (struct job){0, -1, memfd_create("output", MFD_CLOEXEC), memfd_create("errors", MFD_CLOEXEC),
                        monotonic_ns() + timeout_ns};
    job->pid =
        child_start_on(&scratch, command, (const int[]){input < 0 ? nothing : input, job->output, job->errors}, error);
    if (job->pid < 0) {
        close_job(job);
        return -1;
    }
    job->pidfd = process_open(job->pid);
    return 0;
}

bool job_is_over(const struct job *job)
{
    return monotonic_ns() >= job->deadline_ns || process_wait(job->pidfd, 0);
}

const char *answer_of_failure(struct arena *arena, int status, const char *message)
{
    return arena_printf(arena, "%d 1\n%s\n", status, printable(arena, message));
}

static const char *answer_start(struct arena *arena, const struct job *job, int wait_status, bool was_late)
{
    struct text errors = {.arena = arena}, start = {.arena = arena};

    /* A gate must not take these for a regression. */
    if (was_late)
        return answer_of_failure(arena, 3,
                                 "the agent took too long for the answer, and gave up; select fewer containers");
    if (WIFSIGNALED(wait_status))
        return answer_of_failure(arena, 3,
                                 arena_printf(arena,
                                              "oci-perf-cluster was ended by a signal (%s), as it is if the answer "
                                              "gets too large; select fewer containers",
                                              strsignal(WTERMSIG(wait_status))));
    file_read(AT_FDCWD, arena_printf(arena, "/proc/self/fd/%d", job->errors), &errors, &(struct error){0});

    const strings lines = split(arena, text_string(&errors), "\n");
    text_printf(&start, "%d %zu\n", WEXITSTATUS(wait_status), lines.count);
    each (line, lines)
        text_printf(&start, "%s\n", *line);
    return start.bytes;
}

int job_finish(struct job *job)
{
    SCOPED_ARENA(scratch);
    SCOPED_FD answer = memfd_create("answer", MFD_CLOEXEC);
    bool is_late = !process_wait(job->pidfd, 0);
    int wait_status = 0;
    off_t offset = 0;

    if (is_late)
        kill(job->pid, SIGKILL);
    waitpid(job->pid, &wait_status, 0);

    const char *start = answer_start(&scratch, job, wait_status, is_late);
    ssize_t sent = write_all(answer, start, strlen(start));
    while (sent >= 0 && WIFEXITED(wait_status) && (sent = sendfile(answer, job->output, &offset, INT32_MAX)) > 0)
        continue;
    close_job(job);
    return sent < 0 ? -1 : fd_take(&answer);
}
