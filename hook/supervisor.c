#include "hook/supervisor.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/process.h"

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

/* The first byte of a control packet. Any other packet is a log message, which never has these bytes. */
enum { SAYS_STRICT = 1, SAYS_HANG_REPORT, SAYS_SUCCESS, SAYS_FAILURE, SAYS_TOO_LATE };
enum { LONGEST_PACKET = 60 << 10 };

#define EXTRA_TIME (21 * SECOND / 2)
#define DRAIN_TIME SECOND
/* Alarms end a worker whose watchdog could not be started, and a watchdog that hangs too. */
enum { WORKER_ALARM_SECONDS = 18, WATCHDOG_ALARM_SECONDS = 3 };

struct supervisor {
    int channel;
    pid_t worker;
    bool is_strict;
    char *packet, *hang_report;
};

enum ending { WORKER_SUCCEEDED, WORKER_FAILED, WORKER_DIED, WORKER_IS_LATE };

static void detach_from_stdio(void)
{
    SCOPED_FD null = open("/dev/null", O_RDWR | O_CLOEXEC);

    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(null, fd);
}

static _Noreturn void run_worker(const struct supervised_work *supervised, int channel)
{
    /* runc waits until the hook's output pipes close, even after its timeout. */
    dup2(channel, STDOUT_FILENO);
    dup2(channel, STDERR_FILENO);
    close_fds_from(STDERR_FILENO + 1);
    /* A core would be dumped into the container's bundle. */
    prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
    signal(SIGALRM, SIG_DFL);
    alarm(WORKER_ALARM_SECONDS);
    supervised->work(supervised);
    _exit(0);
}

static bool is_ready(int fd, short events, uint64_t deadline_ns)
{
    return poll(&(struct pollfd){fd, events, 0}, 1, milliseconds_until(deadline_ns)) > 0;
}

static enum ending relay(struct supervisor *supervisor, uint64_t deadline_ns)
{
    char *packet = supervisor->packet;

    while (is_ready(supervisor->channel, POLLIN, deadline_ns)) {
        ssize_t got = read(supervisor->channel, packet, LONGEST_PACKET);

        if (got <= 0)
            return WORKER_DIED;
        packet[got] = '\0';
        if (*packet == SAYS_SUCCESS)
            return WORKER_SUCCEEDED;
        if (*packet == SAYS_FAILURE)
            return WORKER_FAILED;
        if (*packet == SAYS_STRICT)
            supervisor->is_strict = true;
        else if (*packet == SAYS_HANG_REPORT)
            memcpy(supervisor->hang_report, packet + 1, (size_t)got);
        else if (is_ready(STDERR_FILENO, POLLOUT, deadline_ns)) /* a reader that has stopped must not stop the hook */
            write_all(STDERR_FILENO, packet, (size_t)got);
    }
    return WORKER_IS_LATE;
}

/* The runtime may still be writing the state, and takes a closed pipe for a failure. */
static void drain_input(struct supervisor *supervisor, uint64_t deadline_ns)
{
    deadline_ns = MIN(deadline_ns, monotonic_ns() + DRAIN_TIME);
    while (monotonic_ns() < deadline_ns && is_ready(STDIN_FILENO, POLLIN, deadline_ns))
        if (read(STDIN_FILENO, supervisor->packet, LONGEST_PACKET) <= 0)
            return;
}

static void start_watchdog(struct supervisor *supervisor, const struct supervised_work *supervised)
{
    /* Opened while the worker is this process's child, and its pid cannot be another's. */
    SCOPED_FD worker = process_open(supervisor->worker);

    if (fork() != 0)
        return;
    setsid();
    detach_from_stdio();
    if (relay(supervisor, supervised->deadline_ns + EXTRA_TIME) != WORKER_IS_LATE)
        _exit(0);
    process_signal(worker, SIGKILL);
    signal(SIGALRM, SIG_DFL);
    alarm(WATCHDOG_ALARM_SECONDS);
    if (*supervisor->hang_report)
        supervised->on_killed(supervised, supervisor->hang_report);
    _exit(0);
}

static bool say(int channel, char what)
{
    return send(channel, &what, 1, MSG_NOSIGNAL) == 1;
}

static int await_worker(struct supervisor *supervisor, const struct supervised_work *supervised)
{
    switch (relay(supervisor, supervised->deadline_ns)) {
    case WORKER_SUCCEEDED:
        return 0;
    case WORKER_FAILED:
        break;
    case WORKER_DIED:
        log_plain("the hook's worker died; the container goes on, and may not be counted");
        drain_input(supervisor, supervised->deadline_ns);
        break;
    case WORKER_IS_LATE:
        say(supervisor->channel, SAYS_TOO_LATE);
        start_watchdog(supervisor, supervised);
        if (!is_ready(STDERR_FILENO, POLLOUT, 0))
            close(STDERR_FILENO);
        log_plain("the hook has reached its deadline; the container goes on without waiting");
        break;
    }
    return supervisor->is_strict;
}

/* If stdio is closed, the channel must not take its place. */
static int open_channel(int ends[2])
{
    do {
        if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) < 0)
            return -1;
    } while (ends[0] <= STDERR_FILENO);
    return 0;
}

int supervise(const struct supervised_work *supervised)
{
    /* Not on the stack, where they would push the worker's frames on to further pages. */
    static char packet[LONGEST_PACKET + 1], hang_report[LONGEST_PACKET];
    int ends[2];

    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    /* Neither the worker nor the watchdog may keep what the runtime has left open. */
    close_fds_from(STDERR_FILENO + 1);
    /* Not vfork: the OOM killer kills every process that shares memory with its victim. */
    pid_t worker = open_channel(ends) == 0 ? fork() : -1;
    if (worker < 0) {
        log_plain("cannot start the hook's worker: no process, memory or fd is left; the container is not counted");
        return 0;
    }
    if (!worker)
        run_worker(supervised, ends[1]);
    close(ends[1]);
    return await_worker(&(struct supervisor){ends[0], worker, .packet = packet, .hang_report = hang_report},
                        supervised);
}

void supervisor_be_strict(void)
{
    say(STDERR_FILENO, SAYS_STRICT);
}

void supervisor_set_hang_report(const struct text *text)
{
    struct iovec parts[] = {{&(char){SAYS_HANG_REPORT}, 1}, {text->bytes, text->length}};

    if (text->length < LONGEST_PACKET)
        sendmsg(STDERR_FILENO, &(struct msghdr){.msg_iov = parts, .msg_iovlen = LENGTH(parts)}, MSG_NOSIGNAL);
}

bool supervisor_release(bool success)
{
    char answer = 0;

    /* Before the runtime goes on: it may signal the hook's process group once the hook has returned. */
    setsid();
    /* Read first: a watchdog that receives the release closes the channel, which discards this packet. */
    recv(STDERR_FILENO, &answer, 1, MSG_DONTWAIT);
    bool was_heard = say(STDERR_FILENO, success ? SAYS_SUCCESS : SAYS_FAILURE);
    detach_from_stdio();
    return was_heard && answer != SAYS_TOO_LATE;
}
