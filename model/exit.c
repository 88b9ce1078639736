#include "model/exit.h"

#include "base/arena.h"

#include <sys/wait.h>

struct exit_state exit_state_of(int wait_status)
{
    if (wait_status < 0)
        return (struct exit_state){0};
    if (WIFSIGNALED(wait_status))
        return (struct exit_state){EXIT_BY_SIGNAL, .number = (unsigned)WTERMSIG(wait_status)};
    return (struct exit_state){EXIT_BY_CODE, .number = (unsigned)WEXITSTATUS(wait_status)};
}

bool exit_is_nonzero(struct exit_state exit)
{
    return exit.how != EXIT_NOT_KNOWN && exit.number != 0;
}

unsigned exit_signal(struct exit_state exit)
{
    enum { FIRST_REAL_TIME_SIGNAL = 32 };

    if (exit.how != EXIT_BY_CODE)
        return exit.number;
    return exit.number < SHELL_SIGNAL_BASE + FIRST_REAL_TIME_SIGNAL ? (unsigned)excess(exit.number, SHELL_SIGNAL_BASE)
                                                                    : 0;
}
