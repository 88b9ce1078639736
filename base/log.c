#include "base/log.h"

#include "base/file.h"

#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <syslog.h>
#include <unistd.h>

enum { LONGEST_LINE = 2048 };

/* Set once by main. */
static struct {
    bool verbose, syslog;
    int kept_socket;
    const char *prefix;
} sink = {.kept_socket = -1, .prefix = "oci-perf: "};

void log_to_syslog(void)
{
    sink.syslog = true;
}

void log_set_prefix(const char *prefix)
{
    sink.prefix = prefix;
}

void log_set_verbose(void)
{
    sink.verbose = true;
}

bool log_is_verbose(void)
{
    return sink.verbose;
}

/* Not syslog(3): it blocks while the daemon is stuck, and a container's start would wait with it. */
static int connect_syslog(void)
{
    static const struct sockaddr_un address = {AF_UNIX, "/dev/log"};
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    if (fd >= 0 && connect(fd, (const struct sockaddr *)&address, sizeof address) < 0)
        fd_close(&fd);
    return fd;
}

int log_connect(void)
{
    sink.kept_socket = sink.syslog ? connect_syslog() : -1;
    sink.syslog = sink.kept_socket >= 0;
    return sink.kept_socket;
}

static void emit(const char *message, bool to_syslog)
{
    char line[LONGEST_LINE + 64];

    snprintf(line, sizeof line, "%s%.*s\n", sink.prefix, LONGEST_LINE, message);
    write_all(STDERR_FILENO, line, strlen(line));
    if (to_syslog && sink.syslog) {
        SCOPED_FD own = sink.kept_socket < 0 ? connect_syslog() : -1;

        snprintf(line, sizeof line, "<%d>oci-perf[%d]: %.*s", LOG_DAEMON | LOG_WARNING, getpid(), LONGEST_LINE,
                 message);
        write_all(MAX(own, sink.kept_socket), line, strlen(line));
    }
}

void log_plain(const char *message)
{
    emit(message, true);
}

void log_message(enum log_level level, const char *format, ...)
{
    SCOPED_ARENA(scratch);
    char message[LONGEST_LINE];
    va_list arguments;

    if (level == LOG_LEVEL_DEBUG && !sink.verbose)
        return;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    emit(printable(&scratch, message), level == LOG_LEVEL_WARNING);
}
