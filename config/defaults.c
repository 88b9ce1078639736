/* The default settings and paths, for root and for a rootless user. */
#include "base/clock.h"
#include "base/process.h"
#include "base/text.h"
#include "config/config.h"

#include <pwd.h>
#include <stdio.h>
#include <unistd.h>

/* podman runs poststop with an empty environment. Not getpwuid: a static hook cannot load NSS modules. */
static const char *home_directory(struct arena *arena)
{
    const char *home = getenv("HOME");
    FILE *users = home && *home == '/' ? NULL : fopen("/etc/passwd", "re");

    if (!users)
        return home ?: "/nonexistent";
    uid_t uid = host_uid();
    const struct passwd *user = fgetpwent(users);
    while (user && user->pw_uid != uid)
        user = fgetpwent(users);
    home = arena_strdup(arena, user ? user->pw_dir : "/nonexistent");
    fclose(users);
    return home;
}

const char *xdg_directory(struct arena *arena, const char *variable, const char *under_home)
{
    const char *set = getenv(variable);

    return set && *set == '/' ? set : arena_printf(arena, "%s/%s", home_directory(arena), under_home);
}

static const char *use_rootless_paths(struct arena *arena, uid_t uid, struct config *config)
{
    const char *data = xdg_directory(arena, "XDG_DATA_HOME", ".local/share");
    const char *state = xdg_directory(arena, "XDG_STATE_HOME", ".local/state");
    const char *runtime = getenv("XDG_RUNTIME_DIR");

    if (!runtime || *runtime != '/')
        runtime = arena_printf(arena, "/run/user/%u", uid);
    config->report_dir = arena_printf(arena, "%s/oci-perf/reports", data);
    config->tables_dir = arena_printf(arena, "%s/oci-perf/tables", data);
    config->run_dir = access(runtime, W_OK) == 0 ? arena_printf(arena, "%s/oci-perf", runtime)
                                                 : arena_printf(arena, "%s/oci-perf/run", state);
    return arena_printf(arena, "%s/oci-perf/config.json", xdg_directory(arena, "XDG_CONFIG_HOME", ".config"));
}

const char *config_defaults(struct arena *arena, struct config *config)
{
    uid_t uid = host_uid();

    *config = (struct config){
        .report_dir = "/var/lib/oci-perf/reports",
        .run_dir = "/run/oci-perf",
        .tables_dir = "/var/lib/oci-perf/tables",
        .bpf_dir = "/sys/fs/bpf/oci-perf",
        .checkpoint_ns = 10 * SECOND,
        .linger_ns = 10 * SECOND,
        .report_mode = 0600,
        .max_fds_per_container = 65536,
        .max_fds_per_node = 2097152,
        .max_state_bytes = 64 << 20,
        .max_events = 1024,
        .max_reports = 200000,
        .max_report_age_ns = 90 * DAY,
        .shared_max_containers = 1024,
        .rootless = uid != 0,
    };
    return config->rootless ? use_rootless_paths(arena, uid, config) : "/etc/oci-perf/config.json";
}
