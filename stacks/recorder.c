#include "stacks/recorder.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/unix_socket.h"
#include "engine/recorder_call.h"
#include "stacks/results.h"
#include "store/table_codec.h"

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* Longer than the symbolizer can take. A tenant's FUSE file system could block the recorder for ever. */
#define ANSWER_TIMEOUT (3 * MINUTE)
/* Under root. Samples are lost if the container's own threads keep the recorder from a CPU. */
enum { NICENESS = -10 };

/* Each message from the recorder is its length and then its text. The first is empty, or says why it cannot start. */
static int send_message(int socket, const char *text, uint64_t length)
{
    return unix_send(socket, &length, sizeof length, -1, NEVER) ?: unix_send(socket, text, length, -1, NEVER);
}

static const char *receive_message(struct arena *arena, int socket)
{
    uint64_t deadline_ns = monotonic_ns() + ANSWER_TIMEOUT, length;

    if (unix_receive(socket, &length, sizeof length, NULL, deadline_ns) < 0 || length > LARGEST_FILE)
        return NULL;

    char *text = arena_alloc(arena, length + 1, 1);
    return unix_receive(socket, text, length, NULL, deadline_ns) < 0 ? NULL : text;
}

/* The hook keeps the container waiting until the connection is closed. */
static void attach_to_next_container(struct recording *recording, int listener, int parent)
{
    struct pollfd waits[] = {{listener, POLLIN, 0}, {parent, POLLIN, 0}};
    struct error error;
    struct cgroup cgroup;
    pid_t pid;

    while (poll(waits, LENGTH(waits), -1) <= 0)
        continue;

    SCOPED_FD hook = waits[0].revents ? accept4(listener, NULL, NULL, SOCK_CLOEXEC) : -1;
    if (hook < 0 || unix_receive(hook, &pid, sizeof pid, NULL, monotonic_ns() + SECOND) < 0)
        return;

    bool has_cgroup = cgroup_of_container(recording->arena, NULL, pid, &cgroup, &error) == 0 && host_uid() == 0;
    recording_attach(recording, has_cgroup ? &cgroup : NULL, pid, true);
}

static void attach_when_told(struct recording *recording, struct recorder_subject subject, int parent)
{
    char go;

    if (unix_receive(parent, &go, 1, NULL, NEVER) < 0)
        return;
    recording_attach(recording, subject.cgroup, subject.pid, false);
    send_message(parent, "", 0);
}

/* In a session of its own, Ctrl-C reaches neither the recorder nor the symbolizer, so the stacks so far are kept. */
static void become_recorder(pid_t parent)
{
    struct rlimit files;

    setsid();
    prctl(PR_SET_NAME, "oci-perf-stacks", 0, 0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
    if (getppid() != parent)
        _exit(1);
    prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
    setpriority(PRIO_PROCESS, 0, NICENESS);
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    clearenv(); /* the symbolizer must not get the user's secrets */
}

static int record(int parent, const struct stack_request *request, struct recorder_subject subject)
{
    static struct arena arena; /* never freed, since the process ends */
    struct recording recording;
    struct text json = {.arena = &arena};
    struct json_writer writer = {.out = &json};
    struct error error;
    int listener = subject.socket_directory ? unix_listen(subject.socket_directory, RECORDER_SOCKET) : -1;

    if ((subject.socket_directory && listener < 0 &&
         fail_errno(&error, "cannot listen in %s", subject.socket_directory)) ||
        recording_prepare(&recording, &arena, request, &error) < 0)
        return send_message(parent, error.message, strlen(error.message));
    if (send_message(parent, "", 0) < 0)
        return -1;
    if (listener >= 0)
        attach_to_next_container(&recording, listener, parent);
    else
        attach_when_told(&recording, subject, parent);
    fd_close(&listener);
    recording_run(&recording, parent);
    put_object(&writer, NULL);
    tables_put(&writer, results_of_recording(&recording));
    end_object(&writer);
    return send_message(parent, json.bytes, json.length);
}

static void end_process(struct recorder *recorder)
{
    if (!recorder->pid)
        return;
    kill(recorder->pid, SIGKILL);
    waitpid(recorder->pid, NULL, 0);
    fd_close(&recorder->socket);
    recorder->pid = 0;
}

void recorder_start(struct arena *arena, struct recorder *recorder, const struct stack_request *request,
                    struct recorder_subject subject)
{
    pid_t parent = getpid();
    int ends[2];

    end_process(recorder);
    *recorder = (struct recorder){.request = *request, .problem = "the recorder of stacks could not be started"};
    if (subject.socket_directory)
        unlink(arena_printf(arena, "%s/" RECORDER_SOCKET, subject.socket_directory));
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return;

    pid_t pid = fork();
    if (pid == 0) {
        become_recorder(parent);
        _exit(record(ends[1], request, subject) < 0);
    }
    fd_close(&ends[1]);
    if (pid < 0) {
        fd_close(&ends[0]);
        return;
    }
    recorder->pid = pid;
    recorder->socket = ends[0];

    const char *problem = receive_message(arena, recorder->socket) ?: recorder->problem;
    recorder->problem = *problem ? problem : NULL;
    if (recorder->problem)
        end_process(recorder);
}

void recorder_begin(struct recorder *recorder)
{
    SCOPED_ARENA(scratch);

    if (recorder->pid &&
        (unix_send(recorder->socket, "", 1, -1, NEVER) < 0 || !receive_message(&scratch, recorder->socket)))
        end_process(recorder);
}

void recorder_stop(struct recorder *recorder)
{
    if (recorder->pid)
        shutdown(recorder->socket, SHUT_WR);
}

static table_list receive_tables(struct arena *arena, struct recorder *recorder)
{
    SCOPED_ARENA(scratch);
    const char *json = recorder->pid ? receive_message(&scratch, recorder->socket) : NULL;
    struct interner interner = {.arena = arena};
    table_list received = {0}, tables = {0};
    const struct json *root;
    struct error error;

    if (!json || json_parse(&scratch, json, strlen(json), &root, &error) < 0 ||
        tables_get(&scratch, root, &received, &error) < 0)
        return results_of_failure(arena, &recorder->request, STATUS_INVALID,
                                  recorder->problem ?: "the recorder of stacks was killed, or did not answer");
    each (table, received) {
        table_intern(&interner, table);
        *PUSH(arena, &tables) = *table;
    }
    return tables;
}

void recorder_finish(struct arena *arena, struct recorder *recorder, struct report *report)
{
    recorder_stop(recorder);
    if (report) {
        const table_list added = receive_tables(arena, recorder), own = report->tables;

        report->tables = (table_list){0};
        each (table, own)
            *PUSH(arena, &report->tables) = *table;
        each (table, added)
            *PUSH(arena, &report->tables) = *table;
    }
    end_process(recorder);
}
