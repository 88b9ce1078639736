#include "measure/docker_hold.h"

#include "base/child.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/unix_socket.h"
#include "engine/docker_hold_paths.h"
#include "engine/running.h"
#include "query/live.h"
#include "store/store.h"

#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

__asm__(".pushsection .rodata\n"
        "hold_program: .incbin \"" EMBEDDED "/oci-perf-hold\"\n"
        "hold_program_end:\n"
        ".popsection");
extern const char hold_program[] __attribute__((visibility("hidden")));
extern const char hold_program_end[] __attribute__((visibility("hidden")));

struct text docker_hold_program(struct arena *arena)
{
    struct text program = {.arena = arena};

    text_append(&program, hold_program, (size_t)((uintptr_t)hold_program_end - (uintptr_t)hold_program));
    return program;
}

/* Docker's containers are root's, unless the daemon itself is rootless. */
static int check_rights(struct docker_hold *hold, struct error *error)
{
    struct text options = {.arena = hold->arena};
    strings question = {0};

    if (geteuid() == 0)
        return 0;
    each (word, hold->docker)
        *PUSH(hold->arena, &question) = *word;
    *PUSH(hold->arena, &question) = "info";
    *PUSH(hold->arena, &question) = "--format={{.SecurityOptions}}";
    child_run(question, (struct child_streams){.output = &options}, monotonic_ns() + MINUTE, error);
    if (strstr(text_string(&options), "rootless"))
        return 0;
    return fail(error, "Docker's containers belong to root, and only root can count them; run this with sudo");
}

/* The file is never removed: a stopped container needs it to start again. The daemon may have a private /tmp. */
static int install_program(struct docker_hold *hold, const char *home, struct error *error)
{
    struct text program = docker_hold_program(hold->arena);
    SCOPED_FD dir = dir_ensure(home, 0700, error);

    if (dir < 0)
        return -1;

    const char *name = arena_printf(hold->arena, "hold-%016llx",
                                    (unsigned long long)hash_bytes(HASH_SEED, program.bytes, program.length));
    hold->program = arena_printf(hold->arena, "%s/%s", home, name);
    flock(dir, LOCK_EX);
    if (faccessat(dir, name, F_OK, 0) < 0 &&
        file_replace(dir, name, &program, (struct file_options){0755, true}, error) < 0)
        return -1;
    if (fchmodat(dir, name, 0755, 0) < 0) /* whatever the umask, for a container with --user */
        return fail_errno(error, "%s", hold->program);
    if (faccessat(dir, name, X_OK, 0) < 0)
        return fail(
            error, "Docker must run a program from %s, but that is mounted noexec; set \"report_dir\" to another place",
            home);
    return 0;
}

/* Any user of the container may connect. On the host, the parent directory keeps all others out. */
static int start_listening(struct docker_hold *hold, const char *home, struct error *error)
{
    if (temporary_directory_open(hold->arena, arena_printf(hold->arena, "%s/", home), &hold->directory, error) < 0)
        return -1;

    const char *directory = hold->directory.path;
    hold->listener = unix_listen(directory, HOLD_SOCKET);
    if (hold->listener < 0 || chmod(arena_printf(hold->arena, "%s/" HOLD_SOCKET, directory), 0666) < 0 ||
        chmod(directory, 0755) < 0)
        return fail_errno(error, "cannot listen in %s", directory);
    return 0;
}

int docker_hold_open(struct docker_hold *hold, const struct config *config, struct error *error)
{
    const char *home = arena_printf(hold->arena, "%s/.docker", config->report_dir);

    if (check_rights(hold, error) < 0)
        return -1;

    SCOPED_FD store = store_open(config->report_dir, (mode_t)config->report_mode, error);
    if (store < 0 || install_program(hold, home, error) < 0)
        return -1;
    return start_listening(hold, home, error);
}

void docker_hold_close(struct docker_hold *hold)
{
    fd_close(&hold->listener);
    temporary_directory_close(&hold->directory);
}

int docker_hold_check(const struct run_arguments *arguments, struct error *error)
{
    if (run_option_value(arguments, "--pid"))
        return fail(error, "with --pid, Docker cannot be made to wait until counting has begun; leave it out, or start "
                           "the container and use \"oci-perf stat\"");
    if (run_option_value(arguments, "--init") && !run_flag_is_set(arguments, "--init"))
        return fail(
            error, "leave out --init=false: Docker is counted through --init, and the program still becomes process 1");
    return 0;
}

static const char *find_real_init(struct arena *arena)
{
    static const char *const places[] = {"/usr/local/libexec/docker/docker-init", "/usr/libexec/docker/docker-init",
                                         "/usr/local/lib/docker/docker-init", "/usr/lib/docker/docker-init"};

    for (size_t i = 0; i < LENGTH(places); i++)
        if (access(places[i], X_OK) == 0)
            return places[i];
    return program_path(arena, "docker-init");
}

int docker_hold_add_options(struct docker_hold *hold, const struct run_arguments *arguments, strings *command,
                            struct error *error)
{
    struct arena *arena = hold->arena;

    *PUSH(arena, command) = "--init";
    *PUSH(arena, command) =
        arena_printf(arena, "--mount=type=bind,\"source=%s\",target=/sbin/docker-init,readonly", hold->program);
    /* Unlike a --mount, this may be missing when the container is started again. */
    *PUSH(arena, command) = arena_printf(arena, "--volume=%s:" HOLD_DIRECTORY ":ro", hold->directory.path);
    if (!run_flag_is_set(arguments, "--init"))
        return 0;

    const char *real_init = find_real_init(arena);
    if (!real_init)
        return fail(error, "--init needs docker-init, which is not on PATH");
    *PUSH(arena, command) = arena_printf(arena, "--volume=%s:" HOLD_REAL_INIT ":ro", real_init);
    return 0;
}

void docker_hold_serve(struct docker_hold *hold, const struct private_hook *hook)
{
    SCOPED_ARENA(scratch);
    SCOPED_FD connection = accept4(hold->listener, NULL, NULL, SOCK_CLOEXEC);
    struct ucred peer;
    struct error error;

    if (connection < 0 || getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) < 0)
        return;

    running_list running = running_containers(&scratch);
    strings command = {0};
    *PUSH(&scratch, &command) = hook->call.path;
    each (argument, hook->call.arguments)
        *PUSH(&scratch, &command) = *argument;
    each (container, running) {
        if (container->state.pid != peer.pid)
            continue;
        container->state.status = "created";
        hold->served++;

        const struct text state = oci_state_encode(&scratch, &container->state);
        if (child_run(command, (struct child_streams){.input = &state}, monotonic_ns() + MINUTE, &error) < 0)
            log_warning("%s", error.message);
        /* Waits for a checkpoint, which shows that the keeper is ready for a program that ends at once. */
        live_reports(&scratch, &hook->config,
                     (struct live_options){{.container_id = container->state.id}, .timeout_ns = SECOND},
                     &(report_list){0}, &error);
    }
}
