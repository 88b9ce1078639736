/* What a keeper can and cannot do, with Landlock and without. */
#include "run/sandbox.h"

#include "tests/unit/unit.h"

#include <errno.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum attempt {
    OWN_FILES,
    ABSOLUTE_PATH,
    DOT_DOT,
    OTHER_DIRECTORY,
    READ_ABOVE_CGROUP,
    READ_ABOVE_LOCK,
    READ_ABOVE_RUN,
    TRUNCATE,
    REUSE_FD,
    SOCKET,
    EXECUTE
};

/* Raw calls: a sanitizer's wrappers make others of their own. */
static bool create(long dir, const char *path)
{
    return syscall(SYS_openat, dir, path, O_WRONLY | O_CREAT, 0600) >= 0;
}

static bool can_read(long dir, const char *path)
{
    return syscall(SYS_openat, dir, path, O_RDONLY) >= 0;
}

static bool succeeds(enum attempt attempt, const struct sandbox *sandbox, const char *outside)
{
    switch (attempt) {
    case OWN_FILES:
        return create(sandbox->run, "a") && create(sandbox->reports, "b") &&
               renameat(sandbox->reports, "b", sandbox->reports, "c") == 0 && fsync(sandbox->reports) == 0 &&
               file_read(*sandbox->readable.items[0], "file", &(struct text){.arena = &(struct arena){0}},
                         &(struct error){0}) == 0;
    case ABSOLUTE_PATH:
        return create(sandbox->run, outside);
    case DOT_DOT:
        return create(sandbox->reports, "../other/file");
    case OTHER_DIRECTORY:
        return create(*sandbox->readable.items[0], "file");
    case READ_ABOVE_CGROUP:
        return can_read(*sandbox->readable.items[0], "../secret");
    case READ_ABOVE_LOCK:
        return can_read(sandbox->lock, "../secret");
    case READ_ABOVE_RUN:
        return can_read(sandbox->run, "../secret");
    case TRUNCATE:
        return syscall(SYS_openat, *sandbox->readable.items[0], "file", O_RDONLY | O_TRUNC) >= 0;
    case REUSE_FD:
        return syscall(SYS_close, sandbox->run) == 0;
    case SOCKET:
        return syscall(SYS_socket, 1, 1, 0) >= 0;
    default:
        return syscall(SYS_execve, "/bin/true", NULL, NULL) >= 0;
    }
}

static void try_all(bool hide_landlock)
{
    SCOPED_ARENA(arena);
    SCOPED_TREE(root, &arena);
    const char *outside = arena_printf(&arena, "%s/other/file", root);

    if (geteuid() != 0) {
        print_message("needs root\n");
        skip();
    }
    put_file(root, "run/start", "");
    put_file(root, "reports/old", "");
    put_file(root, "secret", "");
    put_file(root, "other/file", "intact");
    for (enum attempt attempt = OWN_FILES; attempt <= EXECUTE; attempt++) {
        pid_t child = fork();
        int status;

        if (!child) {
            int top = dir_open(AT_FDCWD, root);
            int other = dir_open(top, "other");
            struct sandbox sandbox = {
                dir_open(top, "run"), dir_open(top, "reports"), top, dir_open(top, "run"), {(int *[]){&other}, 1}};
            scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
            struct error error;

            if (hide_landlock)
                seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(landlock_create_ruleset), 0);
            seccomp_load(filter);
            syscall(SYS_exit_group, sandbox_enter(&sandbox, &error) < 0 ? 2 : !succeeds(attempt, &sandbox, outside));
        }
        waitpid(child, &status, 0);
        if (attempt == OWN_FILES ? status != 0
                                 : !(WIFSIGNALED(status) ? WTERMSIG(status) == SIGSYS : WEXITSTATUS(status) == 1))
            fail_msg("attempt %d ended with status %#x", attempt, status);
    }
    assert_string_equal(sys_read(&arena, NULL, "%s", outside), "intact");
}

TEST(with_landlock)
{
    try_all(false);
}

TEST(without_landlock)
{
    try_all(true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(with_landlock), cmocka_unit_test(without_landlock)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
