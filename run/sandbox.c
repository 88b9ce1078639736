#include "run/sandbox.h"

#include "base/file.h"
#include "base/process.h"

#include <errno.h>
#include <linux/bpf.h>
#include <linux/landlock.h>
#include <linux/mount.h>
#include <seccomp.h>
#include <sys/capability.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Spare fd numbers, for a temporary file and for walking down a container's cgroups. */
enum { WORKING_FDS = 24 };

static void call_between_steps(const struct sandbox *sandbox)
{
    if (sandbox->between_steps)
        sandbox->between_steps(sandbox->context);
}

#define ACCESS(right) LANDLOCK_ACCESS_FS_##right

static int allow_beneath(int ruleset, int dir, uint64_t access)
{
    struct landlock_path_beneath_attr rule = {.allowed_access = access, .parent_fd = dir};

    return dir < 0 ? 0 : (int)syscall(__NR_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
}

/* The rights of Landlock's first version are enough: seccomp forbids what later ones add, such as truncation. */
static int confine_with_landlock(const struct sandbox *sandbox)
{
    const uint64_t reading = ACCESS(READ_FILE) | ACCESS(READ_DIR);
    const uint64_t writing = ACCESS(WRITE_FILE) | ACCESS(MAKE_REG) | ACCESS(REMOVE_FILE);
    struct landlock_ruleset_attr handled = {.handled_access_fs = (ACCESS(MAKE_SYM) << 1) - 1};
    SCOPED_FD ruleset = (int)syscall(__NR_landlock_create_ruleset, &handled, sizeof handled, 0);

    if (ruleset < 0 || allow_beneath(ruleset, sandbox->run, reading | writing) < 0 ||
        allow_beneath(ruleset, sandbox->reports, writing) < 0 ||
        allow_beneath(ruleset, sandbox->runs, ACCESS(REMOVE_DIR)) < 0)
        return -1;
    each (directory, sandbox->readable)
        if (allow_beneath(ruleset, **directory, reading) < 0)
            return -1;
    return (int)syscall(__NR_landlock_restrict_self, ruleset, 0);
}

static int detach(int *dir)
{
    if (*dir < 0)
        return 0;

    /* The tree's own fd is only a path, which cannot be synced. */
    SCOPED_FD tree = (int)syscall(SYS_open_tree, *dir, "", OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH);
    int detached = tree < 0 ? -1 : dir_open(tree, ".");
    if (detached < 0)
        return -1;
    fd_close(dir);
    *dir = detached;
    return 0;
}

/*
 * Without Landlock (before Linux 5.13, or switched off): each directory becomes a mount that is attached nowhere, so
 * ".." leads no further, and the run becomes the root, so neither does an absolute path.
 */
static int confine_with_mounts(struct sandbox *sandbox)
{
    fd_close(&sandbox->runs);
    if (detach(&sandbox->run) < 0 || detach(&sandbox->reports) < 0)
        return -1;
    each (directory, sandbox->readable)
        if (detach(*directory) < 0)
            return -1;
    return fchdir(sandbox->run) < 0 ? -1 : chroot(".");
}

/*
 * The seccomp filter knows directories by fd number. So the two writable ones move above every fd that may be closed
 * and reused. The lock moves above those, where the filter lets nothing be opened through it: it cannot become a
 * detached mount without losing its flock.
 */
static int move_up(struct sandbox *sandbox)
{
    int gap[WORKING_FDS];

    for (size_t i = 0; i < LENGTH(gap); i++)
        gap[i] = dup(STDIN_FILENO);
    int highest = gap[WORKING_FDS - 1];
    each (directory, sandbox->readable)
        highest = MAX(highest, **directory);
    int run = fcntl(sandbox->run, F_DUPFD, highest + 1);
    int reports = fcntl(sandbox->reports < 0 ? STDIN_FILENO : sandbox->reports, F_DUPFD, run + 1);
    int lock = fcntl(sandbox->lock, F_DUPFD, reports + 1);
    for (size_t i = 0; i < LENGTH(gap); i++)
        fd_close(&gap[i]);
    if (run < 0 || reports < 0 || lock < 0)
        return -1;
    fd_close(&sandbox->run);
    fd_close(&sandbox->reports);
    fd_close(&sandbox->lock);
    sandbox->run = run;
    sandbox->reports = reports;
    sandbox->lock = lock;
    return 0;
}

static int drop_capabilities(void)
{
    cap_t none = cap_init();

    /* These need a capability themselves, and fail harmlessly for one who has none. */
    for (unsigned long capability = 0; prctl(PR_CAPBSET_DROP, capability, 0, 0, 0) == 0;)
        capability++;
    prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0);
    int result = none ? cap_set_proc(none) : -1;
    cap_free(none);
    return result;
}

#define ALLOW(call, ...)                                                                                               \
    seccomp_rule_add_array(filter, SCMP_ACT_ALLOW, SCMP_SYS(call), LENGTH(((struct scmp_arg_cmp[]){__VA_ARGS__})),     \
                           (struct scmp_arg_cmp[]){__VA_ARGS__})
#define IS(argument, value)                                                                                            \
    {                                                                                                                  \
        argument, SCMP_CMP_MASKED_EQ, UINT32_MAX, (uint32_t)(value)                                                    \
    }
#define HAS_NONE(argument, bits)                                                                                       \
    {                                                                                                                  \
        argument, SCMP_CMP_MASKED_EQ, bits, 0                                                                          \
    }

static int allow_files(scmp_filter_ctx filter, const struct sandbox *sandbox)
{
    int result =
        ALLOW(openat, {0, SCMP_CMP_LT, (scmp_datum_t)sandbox->run, 0}, HAS_NONE(2, O_ACCMODE | O_CREAT | O_TRUNC)) |
        ALLOW(close, {0, SCMP_CMP_LT, (scmp_datum_t)sandbox->run, 0}) |
        ALLOW(unlinkat, IS(0, sandbox->runs), IS(2, AT_REMOVEDIR));

    for (int i = 0; i < 2; i++) {
        int dir = i ? sandbox->reports : sandbox->run;

        result |= ALLOW(openat, IS(0, dir), HAS_NONE(2, O_TRUNC)) | ALLOW(unlinkat, IS(0, dir)) |
                  ALLOW(renameat, IS(0, dir), IS(2, dir)) | ALLOW(renameat2, IS(0, dir), IS(2, dir));
    }
    return result;
}

static int filter_system_calls(const struct sandbox *sandbox)
{
    static const int plain[] = {
        SCMP_SYS(read),       SCMP_SYS(write),         SCMP_SYS(poll),         SCMP_SYS(ppoll),
        SCMP_SYS(fsync),      SCMP_SYS(getdents64),    SCMP_SYS(brk),          SCMP_SYS(munmap),
        SCMP_SYS(mremap),     SCMP_SYS(madvise),       SCMP_SYS(getpid),       SCMP_SYS(getrandom),
        SCMP_SYS(exit_group), SCMP_SYS(clock_gettime), SCMP_SYS(rt_sigreturn), SCMP_SYS(restart_syscall),
        SCMP_SYS(epoll_wait), SCMP_SYS(epoll_pwait),   SCMP_SYS(pread64),      SCMP_SYS(pwrite64),
        SCMP_SYS(fstat),      SCMP_SYS(sysinfo), /* before glibc 2.37, qsort asks how much memory there is */
    };
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_KILL_PROCESS);

    if (!filter)
        return -1;
    int result = allow_files(filter, sandbox) |
                 ALLOW(mmap, HAS_NONE(2, PROT_EXEC), {3, SCMP_CMP_MASKED_EQ, MAP_ANONYMOUS, MAP_ANONYMOUS});
    result |=
        ALLOW(ioctl, IS(1, PROCESS_INFO_IOCTL)) | ALLOW(sched_setscheduler, IS(0, 0)) | ALLOW(fcntl, IS(1, F_NOTIFY));
    if (sandbox->allows_bpf)
        result |= ALLOW(bpf, IS(0, BPF_MAP_LOOKUP_ELEM)) | ALLOW(bpf, IS(0, BPF_MAP_DELETE_ELEM)) |
                  ALLOW(bpf, IS(0, BPF_PROG_TEST_RUN));
    for (size_t i = 0; i < LENGTH(plain); i++)
        result |= seccomp_rule_add(filter, SCMP_ACT_ALLOW, plain[i], 0);
    call_between_steps(sandbox);
    result = result ?: seccomp_load(filter);
    seccomp_release(filter);
    errno = -result;
    return result < 0 ? -1 : 0;
}

int sandbox_enter(struct sandbox *sandbox, struct error *error)
{
    int result = 0;

    /* Landlock and seccomp need no_new_privs. The mounts need capabilities, which are therefore dropped later. */
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    if (confine_with_landlock(sandbox) < 0 && confine_with_mounts(sandbox) < 0 && geteuid() == 0)
        result = fail_errno(error, "cannot confine the keeper to its directories");
    call_between_steps(sandbox);
    if (drop_capabilities() < 0 && !result)
        result = fail_errno(error, "cannot drop the keeper's capabilities");
    call_between_steps(sandbox);
    if ((move_up(sandbox) < 0 || filter_system_calls(sandbox) < 0) && !result)
        result = fail_errno(error, "cannot filter the keeper's system calls");
    return result;
}
