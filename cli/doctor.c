/* doctor: why is nothing counted? */
#include "bpf/attribution_maps.h"
#include "bpf/object.h"
#include "cgroup/cgroup.h"
#include "cli/doctor_checks.h"
#include "cli/options.h"
#include "counters/counters.h"
#include "counters/probe.h"
#include "engine/checklist.h"
#include "pmu/event_table.h"
#include "query/query.h"
#include "query/uncounted.h"
#include "run/directory.h"
#include "source/registry.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define AUTO_REMEDY "set \"backend\" to \"auto\""

struct doctor {
    struct cli *cli;
    struct checklist list;
};

static void check_directory(struct doctor *doctor, const char *key, const char *path)
{
    char *existing = arena_strdup(doctor->cli->arena, path);
    struct stat status;

    if (stat(path, &status) == 0 && status.st_uid != geteuid() && !(status.st_mode & S_IWOTH) &&
        !(status.st_mode & S_IWGRP && status.st_gid == getegid()))
        checklist_add(&doctor->list, "configuration", VERDICT_WARNING, "chown it to the user who runs the containers",
                      "%s %s is another user's, and a keeper has no capability to write there", key, path);
    while (access(existing, F_OK) < 0 && errno == ENOENT && strrchr(existing, '/') > existing)
        *strrchr(existing, '/') = '\0';
    if (access(arena_printf(doctor->cli->arena, "%s/.", existing), W_OK) < 0 && errno != ENOENT)
        checklist_add(&doctor->list, "configuration", VERDICT_PROBLEM, "make it writable, or set another", "%s %s: %s",
                      key, path, strerror(errno));
}

/* The hook skips a container when none of its events opens. */
static void check_default_events(struct doctor *doctor, const struct plan *plan)
{
    struct arena *arena = doctor->cli->arena;
    CLEANUP(counters_close) struct counters counters = {0};
    const struct target self = {.kind = TARGET_TASK};
    const char *reason = NULL;
    struct error error;

    if (target_refusal(self, -1) || counters_open(arena, plan, self, &counters, &error) < 0)
        return;
    for (size_t i = plan->events.count; i > 0; i--) {
        struct open_result result = counters.open_results[i - 1];

        if (result.flags & OPEN_NEEDS_CPUS)
            return;
        if (open_result_status(arena, &plan->events.items[i - 1], result, &reason) == STATUS_COUNTED)
            return;
    }
    if (reason)
        checklist_add(&doctor->list, "configuration", VERDICT_PROBLEM,
                      "add an event that counts here, such as task-clock",
                      "no event of profile \"default\" can be counted: %s", reason);
}

/* Returns the largest number of fds that any profile takes. */
static size_t check_configuration(struct doctor *doctor)
{
    struct cli *cli = doctor->cli;
    profile_list profiles = config_profiles(cli->arena, &cli->config);
    size_t before = doctor->list.checks.count, most_fds = 0;

    if (cli->config_problem)
        checklist_add(&doctor->list, "configuration", VERDICT_PROBLEM,
                      "correct the file; until then every container is skipped", "%s", cli->config_problem);
    each (warning, cli->config.warnings)
        checklist_add(&doctor->list, "configuration", VERDICT_WARNING, "correct or remove the key; it has no effect",
                      "%s", *warning);
    check_directory(doctor, "report_dir", cli->config.report_dir);
    check_directory(doctor, "run_dir", cli->config.run_dir);
    each (profile, profiles) {
        struct error error;
        struct plan plan;

        if (plan_build(&cli->machine, profile, cli->config.max_events, &plan, &error) < 0 ||
            plan_check_valid(&plan, &error) < 0)
            checklist_add(&doctor->list, "configuration", VERDICT_PROBLEM,
                          arena_printf(cli->arena, "see \"oci-perf explain --profile %s\"", profile->name),
                          "profile \"%s\": %s", profile->name, error.message);
        else if (same(profile->name, "default"))
            check_default_events(doctor, &plan);
        most_fds = MAX(most_fds, plan_fds(&plan));
    }
    if (doctor->list.checks.count == before)
        checklist_add(&doctor->list, "configuration", VERDICT_OK, NULL, "%s; reports go to %s",
                      cli->config.path ?: "no file, so the defaults", cli->config.report_dir);
    return most_fds;
}

static bool may_follow_tasks(const struct config *config)
{
    const struct source_type *const *type = backends_to_try(config);

    while (*type && *type != &task_source)
        type++;
    return *type;
}

/* `for_cgroups` and `for_tasks` are the errno with which the kernel refuses to count each, or 0. */
static void check_privileges(struct doctor *doctor, int for_cgroups, int for_tasks)
{
    bool lacks_controller = for_cgroups == ENOENT;
    const char *cause = lacks_controller ? "there is no perf_event controller" : strerror(for_cgroups);

    if (!for_cgroups)
        checklist_add(&doctor->list, "privileges", VERDICT_OK, NULL, "the kernel lets this user count cgroups");
    else if (!for_tasks && !may_follow_tasks(&doctor->cli->config))
        checklist_add(&doctor->list, "privileges", VERDICT_PROBLEM, AUTO_REMEDY,
                      "cgroups cannot be counted (%s), and \"backend\" allows nothing else", cause);
    else if (!for_tasks)
        checklist_add(&doctor->list, "privileges", VERDICT_WARNING,
                      lacks_controller ? "provide that controller, to count exec too"
                                       : "run containers as root, to see kernel time and exec too",
                      "cgroups cannot be counted (%s), so the task backend is used", cause);
    else
        checklist_add(&doctor->list, "privileges", VERDICT_PROBLEM, perf_access_remedy(doctor->cli->arena),
                      "the kernel refuses every event: %s", strerror(for_tasks));
}

static void check_kernel(struct doctor *doctor)
{
    SCOPED_KERNEL_TYPES(types);
    size_t before = doctor->list.checks.count;

    for (enum kernel_feature feature = 0; feature < KERNEL_FEATURE_COUNT; feature++) {
        const struct kernel_probe *probe = &kernel_probes[feature];

        /* Without BTF its types cannot be probed, and the line about BTF covers them. */
        if (!kernel_has_bpf(types, feature) && (types || probe->method != PROBE_BTF_TYPE))
            checklist_add(&doctor->list, "kernel", VERDICT_WARNING,
                          arena_printf(doctor->cli->arena, "if that matters, use Linux %s or later%s", probe->since,
                                       probe->method == PROBE_VERSION ? "" : ", with this feature enabled"),
                          "it has no %s, so %s", probe->name, probe->loss);
    }
    if (doctor->list.checks.count == before)
        checklist_add(&doctor->list, "kernel", VERDICT_OK, NULL, "it has every optional feature that oci-perf uses");
}

static void check_perf_access(struct doctor *doctor)
{
    struct cli *cli = doctor->cli;
    const char *paranoid = sys_read(cli->arena, NULL, "/proc/sys/kernel/perf_event_paranoid");
    ranges online = machine_online_cpus(&cli->machine);
    struct cgroup own;
    struct error error;
    SCOPED_FD cgroup = cgroup_of_self(cli->arena, &own, &error) == 0 ? cgroup_open(&own, &error) : -1;
    int for_cgroups = cgroup < 0 ? ENOENT
                                 : target_refusal((struct target){TARGET_CGROUP, .cgroup_fd = cgroup},
                                                  online.count ? online.items[0] : 0);
    int for_tasks = target_refusal((struct target){.kind = TARGET_TASK}, -1);

    enum backend backend = cli->config.backend;
    bool needs_cgroups = !may_follow_tasks(&cli->config);

    if (cgroup < 0)
        checklist_add(&doctor->list, "cgroups", needs_cgroups ? VERDICT_PROBLEM : VERDICT_WARNING,
                      "mount cgroup2 on /sys/fs/cgroup, or the perf_event controller on cgroup v1", "%s",
                      error.message);
    else if (backend == BACKEND_SHARED && own.version != 2)
        checklist_add(&doctor->list, "cgroups", VERDICT_PROBLEM, AUTO_REMEDY,
                      "the shared backend needs perf_event on cgroup v2, and here it is on v1");
    else if (for_cgroups == ENOENT)
        checklist_add(&doctor->list, "cgroups", needs_cgroups ? VERDICT_PROBLEM : VERDICT_WARNING,
                      "enable any controller in the root's cgroup.subtree_control",
                      "cgroup v2 has never had a controller enabled, so perf_event is absent");
    else
        checklist_add(&doctor->list, "cgroups", VERDICT_OK, NULL, "perf_event is on cgroup v%d", own.version);

    check_privileges(doctor, for_cgroups, for_tasks);
    if (!paranoid)
        checklist_add(&doctor->list, "perf_event_paranoid", VERDICT_PROBLEM,
                      "use a kernel built with CONFIG_PERF_EVENTS", "this kernel has no perf events");
    else if (strtol(paranoid, NULL, 10) > 2)
        checklist_add(&doctor->list, "perf_event_paranoid", for_tasks ? VERDICT_PROBLEM : VERDICT_WARNING,
                      "sysctl kernel.perf_event_paranoid=2",
                      "level %s: rootless containers cannot be counted, and CAP_PERFMON is not enough", paranoid);
    else
        checklist_add(&doctor->list, "perf_event_paranoid", VERDICT_OK, NULL,
                      "level %s: rootless containers can be counted%s", paranoid,
                      same(paranoid, "2") ? ", in user space only" : "");
}

/* The default profile's events that open, and then count nothing. */
static strings find_idle_events(struct cli *cli)
{
    CLEANUP(rings_free) struct rings rings = {0};
    struct plan plan = {0};
    strings names = {0};

    plan_of_profile(cli, "default", &plan);
    each (event, plan.events)
        if (probe_reads_too_little(event, &rings))
            *PUSH(cli->arena, &names) = event->name;
    return names;
}

static void check_hardware(struct doctor *doctor)
{
    struct machine *machine = &doctor->cli->machine;
    struct probe probe = probe_hardware(machine);
    strings idle = probe.counts ? find_idle_events(doctor->cli) : (strings){0};
    const char *tables = event_table_problem(machine);

    if (idle.count)
        checklist_add(&doctor->list, "hardware", VERDICT_WARNING,
                      "have the hypervisor allow them, or leave them out; \"oci-perf selftest\" tries the other events",
                      "instructions are counted, but these events open and count nothing: %s",
                      join(doctor->cli->arena, idle, ", "));
    else if (probe.counts)
        checklist_add(&doctor->list, "hardware", VERDICT_OK, NULL, "%s; %u general counters fit at once",
                      probe.is_presumed ? "pinned events are using every counter" : "a test loop was counted",
                      probe.counters);
    else
        checklist_add(&doctor->list, "hardware", VERDICT_WARNING,
                      "use bare metal or a VM with a virtual PMU (QEMU: -cpu host,pmu=on), or the profile \"software\"",
                      "%s", probe.reason);
    if (probe.counts && machine_has_watchdog(machine))
        checklist_add(&doctor->list, "watchdog", VERDICT_WARNING,
                      "the built-in profiles fit beside it; for larger ones: sysctl kernel.nmi_watchdog=0",
                      "the NMI watchdog holds one counter");
    else
        checklist_add(&doctor->list, "watchdog", VERDICT_OK, NULL, "the NMI watchdog holds no counter");
    if (tables && table_is_imported(machine))
        checklist_add(&doctor->list, "tables", VERDICT_WARNING, "run \"oci-perf tables import\" on this machine", "%s",
                      tables);
    else
        checklist_add(&doctor->list, "tables", VERDICT_OK, NULL, "%s",
                      tables ? "none imported; only vendor names need them" : "imported for this CPU");
}

static void check_limits(struct doctor *doctor, size_t fds)
{
    const struct config *config = &doctor->cli->config;
    struct rlimit limit = {0};

    getrlimit(RLIMIT_NOFILE, &limit);
    if (fds > config->max_fds_per_container)
        checklist_add(&doctor->list, "fd limits", VERDICT_PROBLEM,
                      "raise \"max_fds_per_container\", or use the shared backend",
                      "a profile takes %zu fds, which is more than \"max_fds_per_container\" allows", fds);
    else if (fds + SPARE_FDS > limit.rlim_max)
        checklist_add(
            &doctor->list, "fd limits", VERDICT_WARNING, "raise the engine's LimitNOFILE, or use the shared backend",
            "a profile takes %zu fds, and the hard limit here is %llu", fds, (unsigned long long)limit.rlim_max);
    else
        checklist_add(&doctor->list, "fd limits", VERDICT_OK, NULL,
                      "a container takes up to %zu fds; the hard limit here is %llu", fds,
                      (unsigned long long)limit.rlim_max);
}

/* Keepers stop well short of fs.file-max, so on a small machine with many CPUs that is what limits them. */
static void check_file_table(struct doctor *doctor, size_t fds)
{
    enum { USUAL_MOST_CONTAINERS = 250 };
    const char *remedy = "raise the sysctl fs.file-max, or use the shared backend";
    struct file_table table = file_table_read();
    struct fd_demand demand = run_fd_demand(doctor->cli->config.run_dir);
    uint64_t containers = file_table_allowance(table) / (fds + KEEPER_OWN_FDS);
    struct error error;

    demand.fds += fds;
    demand.keepers++;
    if (budget_check(fds, demand, doctor->cli->config.max_fds_per_node, table, &error) < 0)
        checklist_add(&doctor->list, "open files", VERDICT_PROBLEM, "raise that limit, or use the shared backend",
                      "the next container that needs a keeper would be skipped: %s", error.message);
    else if (containers < USUAL_MOST_CONTAINERS)
        checklist_add(&doctor->list, "open files", VERDICT_WARNING, remedy,
                      "fs.file-max is %" PRIu64 ", which leaves room for the keepers of %" PRIu64
                      " containers; any more are skipped",
                      table.most, containers);
    else
        checklist_add(&doctor->list, "open files", VERDICT_OK, NULL, "fs.file-max has room for %d containers or more",
                      USUAL_MOST_CONTAINERS);
}

static void check_latest_run(struct doctor *doctor)
{
    struct cli *cli = doctor->cli;
    struct error error;
    report_list latest;

    if (query_collect(cli->arena, &cli->config, &(struct query){0}, 1, &latest, &error) == 0 && latest.count &&
        latest.items->outcome == OUTCOME_SKIPPED)
        checklist_add(&doctor->list, "latest run", VERDICT_WARNING,
                      "do as its reason says, and start the container again", "%s was skipped: %s",
                      report_title(cli->arena, latest.items), latest.items->reason ?: "");
}

static void check_accounting(struct doctor *doctor)
{
    struct cli *cli = doctor->cli;
    running_list uncounted = uncounted_containers(cli->arena, &cli->config);
    struct cgroup io;

    if (cgroup_of_membership(cli->arena, sys_read(cli->arena, NULL, "/proc/self/cgroup") ?: "", "blkio", &io) &&
        io.version == 1)
        checklist_add(
            &doctor->list, "cgroup v1", VERDICT_WARNING, "boot with systemd.unified_cgroup_hierarchy=1",
            "io_written lacks the writes that the kernel flushes later; io_read and io_written lack each disk "
            "that has never had an I/O limit; and memory_refaults needs Linux 6.1");
    if (sys_read(cli->arena, NULL, "/proc/pressure/cpu"))
        checklist_add(&doctor->list, "pressure", VERDICT_OK, NULL, "the kernel keeps pressure figures");
    else
        checklist_add(&doctor->list, "pressure", VERDICT_WARNING, "boot with psi=1",
                      "the kernel keeps no pressure figures, so no finding can name a neighbour or the disk");
    if (cli->config.attribution == CHOICE_YES && !attribution_is_loaded(cli->config.bpf_dir))
        checklist_add(&doctor->list, "attribution", VERDICT_WARNING, "run \"oci-perf shared start\" as root",
                      "the configuration asks for it, and it is not loaded");
    if (uncounted.count)
        checklist_add(&doctor->list, "containers", VERDICT_WARNING, UNCOUNTED_REMEDY, "%s",
                      uncounted_shown(cli->arena, uncounted));
}

struct checklist doctor_check_all(struct cli *cli)
{
    struct doctor doctor = {.cli = cli, .list.arena = cli->arena};
    size_t fds = check_configuration(&doctor);

    check_kernel(&doctor);
    check_perf_access(&doctor);
    check_hardware(&doctor);
    check_limits(&doctor, fds);
    check_file_table(&doctor, fds);
    doctor_check_shared(cli, &doctor.list, doctor_check_engines(cli, &doctor.list));
    check_latest_run(&doctor);
    check_accounting(&doctor);
    return doctor.list;
}

static int run(struct cli *cli)
{
    struct json_writer writer = {.out = &cli->out, .line_depth = 2};

    if (expect_operands(cli, 0, 0) < 0)
        return -1;

    const struct checklist list = doctor_check_all(cli);
    if (option(cli, "json")) {
        put_object(&writer, NULL);
        checklist_put(&writer, &list);
        end_object(&writer);
    } else {
        checklist_print(cli, &list);
    }
    return checklist_has_problem(&list);
}

const struct command doctor_command = {
    "doctor",
    "",
    "find out why nothing is counted",
    "Checks the configuration, the kernel, cgroups, privileges, the hardware counters (by counting a loop),\n"
    "limits, and whether each installed engine will call the hook. Under podman, containerd and Docker it then\n"
    "runs a container of its own, sees whether that is counted, and removes it with its report. It pulls\n"
    "nothing. Run it as the user who runs the containers.\n"
    "Exits 1 if it finds a problem; warnings do not count.",
    "oci-perf doctor\noci-perf doctor --json | jq '.findings[] | select(.remedy)'",
    (const struct cli_option[]){OPTION_JSON, {"no-trial", 0, NULL, "start no container"}, {0}},
    run,
    .survives_bad_config = true};
