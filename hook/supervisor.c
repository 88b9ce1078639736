#include "hook/supervisor.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/process.h"

#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

/* Sent among the worker's messages, which hold no control characters. */
enum { SAYS_STRICT = 1, SAYS_SUCCESS, SAYS_FAILURE };
/* A worker that is only slow may still count most of the run; one that hangs must not keep the engine's monitor alive.
 */
enum { WORKER_SECONDS = 15, STACK_SIZE = 8 << 20 };

struct job {
    void (*work)(void *);
    void *argument;
    int channel;
};

static int run_worker(void *pointer)
{
    struct job job = *(struct job *)pointer;

    /* runc waits for the end of these pipes, even after its timeout. */
    dup2(job.channel, STDOUT_FILENO);
    dup2(job.channel, STDERR_FILENO);
    close_fds_from(STDERR_FILENO + 1);
    signal(SIGALRM, SIG_DFL);
    alarm(WORKER_SECONDS);
    job.work(job.argument);
    _exit(0);
}

/*
 * The worker shares this process's memory, which saves copying the page tables and tearing them down again.
 * In return the supervisor must keep to its own stack, and use neither malloc nor stdio.
 */
static int start_worker(struct job *job)
{
    char *stack =
        mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);

    if (stack == MAP_FAILED)
        return -1;
    madvise(stack, STACK_SIZE, MADV_NOHUGEPAGE);
    /* Before Linux 5.16, a core dump kills all who share the memory. */
    prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
    return clone(run_worker, stack + STACK_SIZE, CLONE_VM | SIGCHLD, job);
}

static int relay(int channel, uint64_t deadline)
{
    bool strict = false;

    for (struct pollfd wait = {channel, POLLIN, 0}; poll(&wait, 1, milliseconds_until(deadline)) > 0;) {
        char bytes[4096];
        ssize_t got = read(channel, bytes, sizeof bytes), plain = 0;

        if (got <= 0) {
            log_plain("the hook's worker died; the container goes on, and may not be counted");
            return strict;
        }
        for (ssize_t i = 0; i <= got; i++) {
            if (i < got && (bytes[i] < SAYS_STRICT || bytes[i] > SAYS_FAILURE))
                continue;
            /* A reader that has stopped must not stop the hook. */
            if (i > plain && poll(&(struct pollfd){STDERR_FILENO, POLLOUT, 0}, 1, milliseconds_until(deadline)) > 0)
                write_all(STDERR_FILENO, bytes + plain, (size_t)(i - plain));
            plain = i + 1;
            strict |= i < got && bytes[i] == SAYS_STRICT;
            if (i < got && bytes[i] != SAYS_STRICT)
                return strict && bytes[i] == SAYS_FAILURE;
        }
    }
    if (poll(&(struct pollfd){STDERR_FILENO, POLLOUT, 0}, 1, 0) <= 0)
        close(STDERR_FILENO);
    log_plain("the hook has reached its deadline; the container goes on without waiting");
    return strict;
}

int supervise(void (*work)(void *), void *argument, uint64_t timeout_ns)
{
    static struct job job; /* the worker may start after this function has returned */
    uint64_t deadline = monotonic_ns() + timeout_ns;
    int ends[2];

    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    /* If stdio is closed, the channel must not take its place. */
    while (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0) {
        if (ends[0] <= STDERR_FILENO)
            continue;
        job = (struct job){work, argument, ends[1]};
        if (start_worker(&job) < 0)
            break;
        close(ends[1]);
        return relay(ends[0], deadline);
    }
    log_plain("cannot start the hook's worker: no process, memory or fd is left; the container is not counted");
    return 0;
}

static bool say(char what)
{
    return send(STDERR_FILENO, &what, 1, MSG_NOSIGNAL) == 1;
}

void supervisor_be_strict(void)
{
    say(SAYS_STRICT);
}

bool supervisor_release(bool success)
{
    /* Before the runtime goes on: it may signal the hook's process group once the hook has returned. */
    setsid();
    bool in_time = say(success ? SAYS_SUCCESS : SAYS_FAILURE);

    SCOPED_FD null = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(null, fd);
    return in_time;
}
