#include "metrics/metric.h"

#include "base/text.h"

#include <ctype.h>
#include <math.h>
#include <strings.h>

/* Level 1 of top-down: the share of the pipeline's slots that each cause took. */
#define TOPDOWN(intel, arm, arm_without_slots, amd)                                                                    \
    "topdown\\-" intel " / (topdown\\-retiring + topdown\\-bad\\-spec + topdown\\-fe\\-bound + topdown\\-be\\-bound)"  \
    " if has_event(topdown\\-retiring) else " arm " if has_event(stall_slot) else " arm_without_slots                  \
    " if has_event(stall_frontend) else " amd " / (#slots * cycles)"

/* Neoverse N2 before r0p3 counts one stalled front-end slot too many in every cycle. */
#define ARM_SHARE(event)                                                                                               \
    "((" event " - cycles if strcmp_cpuid_str(0x410fd490) ^ strcmp_cpuid_str(0x410fd493) else " event                  \
    ") / (#slots * cycles))"
#define ARM_ISSUED "(1 - " ARM_SHARE("stall_slot") ")"
#define AMD(event, umask, name) "cpu@event\\=" event "\\,umask\\=" umask "\\,name\\=" name "@"
#define AMD_RETIRED AMD("0xc1", "0", "ex_ret_ops")

#define METRIC(...)                                                                                                    \
    {                                                                                                                  \
        __VA_ARGS__, .builtin = true                                                                                   \
    }

const struct metric builtin_metrics[] = {
    METRIC("cpus_utilized", "task\\-clock / 1e9 / duration_time", "1CPUs", "software", "CPUs kept busy, on average"),
    METRIC("switch_rate", "context\\-switches / duration_time", "1/s", "software", "Context switches a second"),
    METRIC("migration_rate", "cpu\\-migrations / duration_time", "1/s", "software", "CPU migrations a second"),
    METRIC("fault_rate", "page\\-faults / duration_time", "1/s", "software;memory", "Page faults a second"),
    METRIC("major_fault_rate", "major\\-faults / duration_time", "1/s", "software;memory", "Major faults a second"),
    METRIC("ipc", "instructions / cycles", NULL, NULL, "Instructions per cycle"),
    METRIC("cpi", "cycles / instructions", NULL, NULL, "Cycles per instruction"),
    METRIC("ghz", "cycles / task\\-clock", "1GHz", NULL, "Clock frequency while running"),
    METRIC("branch_miss_rate", "branch\\-misses / branches", "100%", "branch", "Share of branches mispredicted"),
    METRIC("branch_mpki", "branch\\-misses / instructions", "1000MPKI", "branch",
           "Mispredictions per 1,000 instructions"),
    METRIC("cache_miss_rate", "cache\\-misses / cache\\-references", "100%", "cache", "Share of cache accesses missed"),
    METRIC("cache_mpki", "cache\\-misses / instructions", "1000MPKI", "cache", "Cache misses per 1,000 instructions"),
    METRIC("l1d_miss_rate", "L1\\-dcache\\-load\\-misses / L1\\-dcache\\-loads", "100%", "cache",
           "Share of loads that missed the L1 data cache"),
    METRIC("l1d_mpki", "L1\\-dcache\\-load\\-misses / instructions", "1000MPKI", "cache",
           "L1 data cache misses per 1,000 instructions"),
    METRIC("dtlb_mpki", "dTLB\\-load\\-misses / instructions", "1000MPKI", "memory",
           "Data TLB misses per 1,000 instructions"),
    METRIC("itlb_mpki", "iTLB\\-load\\-misses / instructions", "1000MPKI", "memory",
           "Instruction TLB misses per 1,000 instructions"),
    METRIC("topdown_retiring", TOPDOWN("retiring", "op_retired / op_spec * " ARM_ISSUED, "#slots", AMD_RETIRED), "100%",
           "topdown", "Share of pipeline slots that did useful work"),
    METRIC("topdown_bad_speculation",
           TOPDOWN("bad\\-spec", "(1 - op_retired / op_spec) * " ARM_ISSUED, "#slots",
                   "(" AMD("0xaa", "7", "de_src_op_disp.all") " - " AMD_RETIRED ")"),
           "100%", "topdown", "Share of pipeline slots spent on work that was thrown away"),
    METRIC("topdown_frontend_bound",
           TOPDOWN("fe\\-bound", ARM_SHARE("stall_slot_frontend"), "stall_frontend / cycles",
                   AMD("0x1a0", "1", "de_no_dispatch_per_slot.no_ops_from_frontend")),
           "100%", "topdown", "Share of pipeline slots that waited for instructions"),
    METRIC("topdown_backend_bound",
           TOPDOWN("be\\-bound", "stall_slot_backend / (#slots * cycles)", "stall_backend / cycles",
                   AMD("0x1a0", "0x1e", "de_no_dispatch_per_slot.backend_stalls")),
           "100%", "topdown", "Share of pipeline slots that waited for data or for an execution unit"),
    {0},
};

struct metric metric_from_json(const struct json *object)
{
    const char *unit = json_get_string(object, "Unit");

    return (struct metric){
        .name = json_get_string(object, "MetricName"),
        .formula = json_get_string(object, "MetricExpr"),
        .scale_unit = json_get_string(object, "ScaleUnit"),
        .groups = json_get_string(object, "MetricGroup"),
        .description = json_get_string(object, "BriefDescription"),
        .constraint = json_get_string(object, "MetricConstraint"),
        .threshold = json_get_string(object, "MetricThreshold"),
        .pmu = unit && *unit && !same(unit, "cpu") ? unit : NULL,
    };
}

double metric_scale(const struct metric *metric, const char **unit)
{
    const char *text = metric->scale_unit ?: "";
    char *end;
    double factor = strtod(text, &end);
    bool has_factor = end != text && isfinite(factor);

    for (*unit = has_factor ? end : text; isspace((unsigned char)**unit);)
        ++*unit;
    return has_factor ? factor : 1;
}

bool metric_in_group(const struct metric *metric, const char *group)
{
    for (const char *at = metric->groups; at && *at;) {
        size_t length = strcspn(at, ";");

        if (length == strlen(group) && strncasecmp(at, group, length) == 0)
            return true;
        at += length + (at[length] == ';');
    }
    return false;
}
