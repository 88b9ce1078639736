#include "symbolizer/sandbox.h"

#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/capability.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

enum { NOBODY = 65534 };

#ifdef SANITIZED
#define MOST_MEMORY RLIM_INFINITY /* a sanitizer reserves terabytes */
#else
#define MOST_MEMORY (512 << 20)
#endif

/* A user namespace may have no such user. Its root then only loses its capabilities. */
static int drop_privileges(void)
{
    cap_t none = cap_init();

    if (geteuid() == 0 &&
        (setgroups(0, NULL) < 0 || setresgid(NOBODY, NOBODY, NOBODY) < 0 || setresuid(NOBODY, NOBODY, NOBODY) < 0) &&
        host_uid() == 0)
        return -1;

    int result = none ? cap_set_proc(none) : -1;
    cap_free(none);
    return result;
}

/* Other calls fail, and do not kill: libdw tries to open the files that debug data names, and manages without them. */
static int filter_system_calls(void)
{
    static const int plain[] = {
        SCMP_SYS(read),          SCMP_SYS(pread64),      SCMP_SYS(lseek),           SCMP_SYS(close),
        SCMP_SYS(fstat),         SCMP_SYS(recvmsg),      SCMP_SYS(sendmsg),         SCMP_SYS(poll),
        SCMP_SYS(ppoll),         SCMP_SYS(brk),          SCMP_SYS(munmap),          SCMP_SYS(mremap),
        SCMP_SYS(clock_gettime), SCMP_SYS(rt_sigreturn), SCMP_SYS(restart_syscall), SCMP_SYS(sysinfo),
        SCMP_SYS(exit_group),
    };
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));

    if (!filter)
        return -1;

    int result = 0;
    for (size_t i = 0; i < LENGTH(plain); i++)
        result |= seccomp_rule_add(filter, SCMP_ACT_ALLOW, plain[i], 0);
    /* RLIMIT_DATA counts neither shared memory nor a stack. */
    result |= seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(mmap), 2, SCMP_A2(SCMP_CMP_MASKED_EQ, PROT_EXEC, 0),
                               SCMP_A3(SCMP_CMP_MASKED_EQ, MAP_SHARED | MAP_GROWSDOWN, 0));
    result |= seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(newfstatat), 1, SCMP_A3(SCMP_CMP_EQ, AT_EMPTY_PATH));
    result |= seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(fcntl), 1, SCMP_A1(SCMP_CMP_EQ, F_GETFL));
    result |= seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(fcntl), 1, SCMP_A1(SCMP_CMP_EQ, F_GETFD));
    result |= seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(write), 1, SCMP_A0(SCMP_CMP_EQ, STDERR_FILENO));
    result = result ?: seccomp_load(filter);
    seccomp_release(filter);
    errno = -result;
    return result < 0 ? -1 : 0;
}

int sandbox_enter_symbolizer(struct error *error)
{
    struct rlimit memory;

    close_fds_from(STDERR_FILENO + 1);
    getrlimit(RLIMIT_DATA, &memory);
    memory.rlim_cur = memory.rlim_max = MIN(memory.rlim_max, MOST_MEMORY);
    if (setrlimit(RLIMIT_DATA, &memory) < 0 || drop_privileges() < 0)
        return fail_errno(error, "cannot drop its privileges");
    /*
     * A change of user resets these two. The recorder sets the limits of time, so the symbolizer
     * must not outlive it.
     */
    prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
    return filter_system_calls() < 0 ? fail_errno(error, "cannot filter its system calls") : 0;
}
