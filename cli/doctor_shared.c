#include "base/kernel.h"
#include "bpf/shared_loader.h"
#include "bpf/shared_match.h"
#include "cli/doctor_checks.h"
#include "cli/options.h"
#include "measure/shared_control.h"
#include "run/directory.h"

#define SUBJECT "shared backend"

enum { MANY_KEEPERS = 10, MANY_CPUS = 32 };

/* Compares the events as the hook does. A profile that cannot be planned is reported by another check. */
static bool serves_default_profile(struct cli *cli, const struct shared_info *info)
{
    struct plan plan;

    return plan_of_profile(cli, "default", &plan) < 0 || info->fingerprint == plan_fingerprint(&plan);
}

static void check_loaded(struct cli *cli, struct checklist *list, const struct shared *shared)
{
    const char *profile = shared->info.profile;
    size_t containers = shared_container_count(shared);

    if (cli->config.backend == BACKEND_SHARED && !serves_default_profile(cli, &shared->info))
        checklist_add(
            list, SUBJECT, VERDICT_PROBLEM,
            "run \"oci-perf shared start --replace\" unless a sweep reloads it, or set \"backend\" to \"auto\"",
            "it has other events than the default profile, those of \"%s\" at the time, so containers are "
            "skipped",
            profile);
    else if (!shared_rebuild_plan(&cli->machine, &cli->config, shared, &(struct plan){0}))
        checklist_add(list, SUBJECT, VERDICT_WARNING,
                      "the next sweep reloads it; or run \"oci-perf shared start\" again, with that profile",
                      "profile \"%s\" has changed since it was loaded, so new containers do not use it", profile);
    else if (!shared_has_our_programs(shared))
        checklist_add(list, SUBJECT, VERDICT_WARNING, SHARED_OUTDATED_REMEDY, SHARED_OUTDATED);
    else if (containers >= shared->info.capacity)
        checklist_add(list, SUBJECT, VERDICT_WARNING,
                      "raise \"shared_max_containers\", and run \"oci-perf shared start\" again",
                      "it is full with %zu containers, so new ones do not use it", containers);
    else
        checklist_add(list, SUBJECT, VERDICT_OK, NULL, "loaded for profile %s", profile);
}

/* Why loading the shared backend would save time here; NULL if it would not. */
static const char *reason_to_load(struct cli *cli, bool is_every_container_counted)
{
    size_t keepers = run_fd_demand(cli->config.run_dir).keepers, cpus = machine_online_cpus(&cli->machine).count;

    if (is_every_container_counted)
        return "every container is counted, each with counters of its own";
    if (keepers >= MANY_KEEPERS)
        return arena_printf(cli->arena, "%zu containers have counters of their own", keepers);
    if (keepers && cpus >= MANY_CPUS)
        return arena_printf(cli->arena, "each counted container waits for its counters on %zu CPUs", cpus);
    return NULL;
}

static bool may_work(struct cli *cli)
{
    return !cli->config.rootless && !shared_obstacle(cli->arena, cli->config.bpf_dir) && kernel_has(KERNEL_BTF);
}

void doctor_check_shared(struct cli *cli, struct checklist *list, bool is_every_container_counted)
{
    CLEANUP(shared_close) struct shared shared = SHARED_CLOSED;
    struct error error;

    if (shared_open(&shared, cli->config.bpf_dir, &error) == SHARED_OK) {
        check_loaded(cli, list, &shared);
        return;
    }
    if (cli->config.backend == BACKEND_SHARED)
        checklist_add(list, SUBJECT, VERDICT_PROBLEM, "run \"oci-perf shared start\", or set \"backend\" to \"auto\"",
                      "%s", error.message);

    const char *reason = reason_to_load(cli, is_every_container_counted);
    if (reason && cli->config.backend == BACKEND_AUTO && may_work(cli))
        checklist_add(list, SUBJECT, VERDICT_WARNING,
                      "systemctl enable --now oci-perf-shared oci-perf-sweep.timer, or \"oci-perf shared start\"; to "
                      "do without, set \"backend\" to \"cgroup\"",
                      "not loaded, and it would make starts and switches cheaper: %s", reason);
}
