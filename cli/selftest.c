/* `oci-perf selftest`: prints how this machine's counters fare against workloads with known counts. */
#include "selftest/selftest.h"
#include "base/child.h"
#include "base/clock.h"
#include "bpf/shared_maps.h"
#include "cli/cli.h"
#include "counters/probe.h"
#include "pmu/pmu.h"

#include <math.h>
#include <signal.h>
#include <sys/utsname.h>
#include <unistd.h>

static size_t count_results(const struct selftest *selftest, enum accuracy accuracy)
{
    size_t count = 0;

    each (result, selftest->results)
        count += result->accuracy == accuracy;
    return count;
}

static void put_pmus(struct cli *cli, struct json_writer *writer)
{
    pmu_list cores = pmu_cores(&cli->machine);

    put_array(writer, "pmus");
    each (core, cores) {
        put_object(writer, NULL);
        put_string(writer, "name", (*core)->name);
        put_string(writer, "cpus", ranges_format(cli->arena, (*core)->cpus));
        put_strings(writer, "events", pmu_entries(*core, "events"));
        end_object(writer);
    }
    end_array(writer);
}

/* Writes nothing that identifies the machine or its owner, because the output goes into bug reports. */
static void put_machine(struct cli *cli, struct json_writer *writer)
{
    struct machine *machine = &cli->machine;
    struct utsname system = {0};

    uname(&system);
    put_object(writer, "machine");
    put_string(writer, "kernel", system.release);
    put_string(writer, "architecture", system.machine);
    put_string(writer, "cpu", machine_cpu_name(machine));
    put_string(writer, "cpu_id", machine_cpu_id(machine));
    put_string(writer, "online_cpus", ranges_format(cli->arena, machine_online_cpus(machine)));
    if (same(system.machine, "x86_64"))
        put_bool(writer, "hypervisor", machine_is_x86_guest(machine));
    else
        put_null(writer, "hypervisor");
    put_bool(writer, "nmi_watchdog", machine_has_watchdog(machine));
    put_string(writer, "perf_event_paranoid", sys_read(cli->arena, NULL, "/proc/sys/kernel/perf_event_paranoid"));
    put_bool(writer, "root", !cli->config.rootless);
    put_bool(writer, "shared_backend_holds_counters", shared_holds_hardware(cli->config.bpf_dir));
    put_u64(writer, "counters", probe_hardware(machine).counters);
    put_pmus(cli, writer);
    end_object(writer);
}

static void put_result(struct json_writer *writer, const struct test_result *result)
{
    put_object(writer, NULL);
    put_string(writer, "backend", result->backend);
    put_string(writer, "pmu", result->pmu);
    put_string(writer, "kind", result->is_metric ? "metric" : "event");
    put_string(writer, "name", result->name);
    put_string(writer, "workload", work_name(result->work));
    put_string(writer, "verdict", accuracy_name(result->accuracy));
    put_double(writer, "value", result->value, 12);
    put_double(writer, "least", result->least, 12);
    put_double(writer, "most", result->most, 12);
    put_string(writer, "unit", result->unit);
    put_string(writer, "reason", result->reason);
    end_object(writer);
}

static void write_json(struct cli *cli, const struct selftest *selftest)
{
    struct json_writer writer = {.out = &cli->out, .line_depth = 2};

    put_object(&writer, NULL);
    put_string(&writer, "version", VERSION);
    put_u64(&writer, "duration_ns", selftest->duration_ns);
    put_machine(cli, &writer);
    put_array(&writer, "backends");
    each (backend, selftest->backends) {
        put_object(&writer, NULL);
        put_string(&writer, "name", backend->name);
        put_bool(&writer, "works", !backend->problem);
        put_string(&writer, "reason", backend->problem);
        end_object(&writer);
    }
    end_array(&writer);
    put_array(&writer, "results");
    each (result, selftest->results)
        put_result(&writer, result);
    end_array(&writer);
    end_object(&writer);
}

static const char *format_value(struct arena *arena, double number, const char *unit)
{
    if (same(unit, "ns"))
        return duration_format(arena, count_round(number));
    if (!*unit && number >= 10 && number == floor(number))
        return number_grouped(arena, count_round(number));
    return arena_printf(arena, "%s%s%s", number_rounded(arena, number), *unit ? " " : "", unit);
}

static const char *label_of(struct arena *arena, const struct test_result *result)
{
    return result->pmu ? arena_printf(arena, "%s on %s", result->name, result->pmu) : result->name;
}

static void add_row(struct columns *columns, const struct test_result *result)
{
    static const enum style styles[] = {STYLE_GOOD, STYLE_BAD, STYLE_WARNING};
    struct arena *arena = columns->arena;

    columns_line(columns, styles[result->accuracy], accuracy_name(result->accuracy), NULL);
    columns_add(columns, STYLE_BOLD, label_of(arena, result));
    columns_add(columns, STYLE_PLAIN,
                arena_printf(arena, "%s%s", result->status == STATUS_SCALED ? "~" : "",
                             format_value(arena, result->value, result->unit)));
    columns_add(columns, STYLE_DIM,
                arena_printf(arena, "%s to %s", format_value(arena, result->least, result->unit),
                             format_value(arena, result->most, result->unit)));
    columns_add(columns, STYLE_DIM, work_name(result->work));
}

static bool is_unavailable(const struct test_result *result, const char *backend)
{
    return same(result->backend, backend) && result->accuracy == ACCURACY_NOT_AVAILABLE;
}

/* Lists the unavailable events and metrics, in one line for each reason. */
static void write_unavailable(struct cli *cli, const struct selftest *selftest, const char *backend, strings *shown)
{
    strings reasons = {0};

    each (result, selftest->results)
        if (is_unavailable(result, backend) && !strings_contain(reasons, result->reason))
            *PUSH(cli->arena, &reasons) = result->reason;
    each (reason, reasons) {
        strings names = {0};

        each (result, selftest->results) {
            const char *label = label_of(cli->arena, result);

            if (is_unavailable(result, backend) && same(result->reason, *reason) && !strings_contain(names, label))
                *PUSH(cli->arena, &names) = label;
        }

        const char *list = join(cli->arena, names, ", ");
        if (names.count > 3 && strings_contain(*shown, list))
            list = arena_printf(cli->arena, "%s and %zu more, as above", names.items[0], names.count - 1);
        *PUSH(cli->arena, shown) = list;
        add_wrapped(cli->arena, &cli->out, wants_colour(STDOUT_FILENO), STYLE_DIM,
                    arena_printf(cli->arena, "not available: %s: %s", list, *reason));
    }
}

static void write_table(struct cli *cli, const struct selftest *selftest)
{
    strings shown = {0};

    each (backend, selftest->backends) {
        struct columns columns = new_columns(cli, "llrll");

        add_styled(&cli->out, columns.colour, STYLE_BOLD, arena_printf(cli->arena, "The %s backend", backend->name));
        text_add(&cli->out, "\n");
        columns_line(&columns, STYLE_BOLD, "VERDICT", "NAME", "READS", "EXPECTED", "WORKLOAD", NULL);
        each (result, selftest->results)
            if (same(result->backend, backend->name) && result->accuracy != ACCURACY_NOT_AVAILABLE)
                add_row(&columns, result);
        if (columns.rows.count > 1)
            columns_render(&columns, "  ", &cli->out);
        write_unavailable(cli, selftest, backend->name, &shown);
        if (backend->problem)
            add_wrapped(cli->arena, &cli->out, columns.colour, STYLE_WARNING,
                        arena_printf(cli->arena, "does not work here: %s", backend->problem));
        text_add(&cli->out, "\n");
    }
    text_printf(&cli->out, "%zu right, %zu wrong, %zu read zero, %zu not available, in %s on %s.\n",
                count_results(selftest, ACCURACY_RIGHT), count_results(selftest, ACCURACY_WRONG),
                count_results(selftest, ACCURACY_READS_ZERO), count_results(selftest, ACCURACY_NOT_AVAILABLE),
                duration_format(cli->arena, selftest->duration_ns),
                printable(cli->arena, machine_cpu_name(&cli->machine)));
    if (count_results(selftest, ACCURACY_READS_ZERO))
        text_add(&cli->out, "This CPU or its hypervisor accepts the events that read zero, but does not count them. "
                            "Reports mark them.\n");
    if (count_results(selftest, ACCURACY_WRONG))
        text_add(&cli->out, "Do not trust the numbers marked wrong. Please report them, with the output of \"oci-perf "
                            "selftest --json\".\n");
}

static int run(struct cli *cli)
{
    struct selftest selftest;

    if (expect_operands(cli, 0, 0) < 0)
        return -1;

    /* So that Ctrl-C leaves no cgroup behind. */
    SCOPED_FD signals = signals_open((const int[]){SIGINT, SIGTERM, SIGHUP, 0});
    if (selftest_run(&cli->machine, &cli->config, signals, &selftest, &cli->error) < 0)
        return -1;
    (option(cli, "json") ? write_json : write_table)(cli, &selftest);
    if (count_results(&selftest, ACCURACY_NOT_AVAILABLE) == selftest.results.count)
        return fail(&cli->error, "nothing could be counted; \"oci-perf doctor\" says what to do");
    return count_results(&selftest, ACCURACY_WRONG) > 0;
}

const struct command selftest_command = {
    "selftest",
    "",
    "check this machine's counters against known workloads",
    "Counts workloads whose answer is known, in a cgroup of its own, through each backend that works\n"
    "here. Each built-in event and metric is right, wrong, reads zero, or is not available. It takes a\n"
    "few seconds, in which hardware counts of running containers may be estimates. Exits 1 if any is\n"
    "wrong, or if nothing can be counted. A bug report should hold the output of --json.",
    "oci-perf selftest\noci-perf selftest --json >selftest.json",
    (const struct cli_option[]){OPTION_JSON, {0}},
    run,
    .survives_bad_config = true};
