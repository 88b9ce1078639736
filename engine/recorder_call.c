#include "engine/recorder_call.h"

#include "base/file.h"
#include "base/unix_socket.h"

void recorder_call(const char *directory, pid_t pid, uint64_t deadline_ns)
{
    SCOPED_FD recorder = unix_connect(directory, RECORDER_SOCKET);
    char nothing;

    if (recorder >= 0 && unix_send(recorder, &pid, sizeof pid, -1, deadline_ns) == 0)
        unix_receive(recorder, &nothing, 1, NULL, deadline_ns);
}
