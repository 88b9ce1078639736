/* Advice for users who give oci-perf a flag of perf stat that it does not support. */
#include "cli/cli.h"

static const struct {
    const char *flags, *advice;
} refusals[] = {
    {"-a --all-cpus", "a container is counted on all CPUs anyway; for the whole machine, use \"oci-perf stat -a\""},
    {"-A --no-aggr", "\"oci-perf stat -A\" counts a running container CPU by CPU"},
    {"-G --cgroup --for-each-cgroup", "\"oci-perf stat\" counts cgroups"},
    {"-C --cpu", "\"oci-perf stat -A\" gives each CPU's counts; to confine a container, give the engine --cpuset-cpus"},
    {"--per-socket --per-die --per-cluster --per-cache --per-core --per-node --percore-show-thread",
     "\"oci-perf stat -A\" gives each CPU's counts, which can be added up"},
    {"--pid -t --tid --per-thread", "whole containers are counted; --attribution gives CPU time by command"},
    {"-i --no-inherit", "a container's children are always counted"},
    {"-b --bpf-prog", "containers are counted, not BPF programs"},
    {"--bpf-counters --bpf-attr-map", "\"oci-perf shared start\" counts through BPF"},
    {"-g --group", "write the group in the list, as in -e '{cycles,instructions}'"},
    {"--all-user", "add :u to each event"},
    {"--all-kernel", "add :k to each event"},
    {"--cputype", "name the PMU in the event, as in cpu_core/cycles/"},
    {"--no-merge --hybrid-merge", "the table shows both the sum and each PMU's part"},
    {"--pfm-events", "events are named as in \"oci-perf list\""},
    {"--topdown --td-level", "use -p topdown, or -M with a group from \"oci-perf list\""},
    {"-T --transaction", "use -M transaction, after \"oci-perf tables import\""},
    {"--smi-cost --iostat", "this measures the whole machine, and cannot be split by container"},
    {"--metric-only", "-M counts only what its metrics need, and --format csv has a row for each"},
    {"--metric-no-group --metric-no-merge --metric-no-threshold --record-tpebs --tpebs-mode",
     "a metric's events are grouped where they fit; \"oci-perf explain\" shows how"},
    {"-c --scale --no-scale", "counts are always scaled, and marked so; --format json has the raw ones too"},
    {"-B --big-num --no-big-num", "the table groups digits, and -x does not"},
    {"-n --null", "use -e duration_time"},
    {"-S --sync --pre --post", "run those commands in a shell loop, and give the files of -o to \"oci-perf diff\""},
    {"--table", "--format csv has each run of -r"},
    {"--append --log-fd", "use -o FILE, or a redirection of the shell"},
    {"--quiet", "use -x , -o /dev/null"},
    {"--interval-print", "use -I MS, or --interval"},
    {"--interval-count --timeout",
     "end it by a command, as in \"oci-perf stat web -- sleep 10\", or by the engine's --timeout"},
    {"--interval-clear", "use \"oci-perf top\""},
    {"--summary --no-csv-summary", "the sum of the intervals is what you get without -I"},
    {"--control", "counting cannot be switched from outside; -D leaves out the start"},
};

const char *perf_flag_advice(const char *word)
{
    SCOPED_ARENA(scratch);
    const char *flag = arena_strndup(&scratch, word, strcspn(word, "="));

    for (size_t i = 0; i < LENGTH(refusals); i++)
        if (strings_contain(split(&scratch, refusals[i].flags, " "), flag))
            return refusals[i].advice;
    return NULL;
}
