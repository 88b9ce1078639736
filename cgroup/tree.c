#include "cgroup/tree.h"

#include "base/clock.h"

static void degrade_status(struct measurement *total, enum status status, const char *reason)
{
    if (status_has_value(total->status) && status > total->status) {
        total->status = status;
        total->reason = reason;
    }
}

static uint64_t hits_in_run(const struct ancestor_limit *ancestor)
{
    return ancestor->hits - ancestor->first_hits;
}

struct tightest {
    struct limit limit;
    bool is_inherited;
};

/* Of two equal limits, takes the nearer, which a user would have to raise first. */
static struct tightest find_tightest(const struct tree *tree, enum limit_kind kind, struct limit own, bool only_shared)
{
    struct tightest tightest = {own, false};

    each (ancestor, tree->ancestors)
        if (ancestor->kind == kind && !(only_shared && ancestor->is_containers_own) &&
            limit_is_tighter(ancestor->limit.value, tightest.limit.value))
            tightest = (struct tightest){ancestor->limit, !ancestor->is_containers_own};
    return tightest;
}

static void update_limits(const struct tree *tree, const struct limit own[LIMIT_KINDS], struct limits *limits)
{
    const struct tightest cpus = find_tightest(tree, LIMIT_CPU, own[LIMIT_CPU], false);
    const struct tightest memory = find_tightest(tree, LIMIT_MEMORY, own[LIMIT_MEMORY], false);
    const struct tightest pids = find_tightest(tree, LIMIT_PIDS, own[LIMIT_PIDS], false);
    const struct limits before = *limits;

    if (own[LIMIT_CPU].is_known) {
        limits->cpus = cpus.limit.value;
        limits->cpus_inherited = cpus.is_inherited;
    }
    if (own[LIMIT_MEMORY].is_known) {
        limits->memory_bytes = (uint64_t)memory.limit.value;
        limits->memory_inherited = memory.is_inherited;
    }
    if (own[LIMIT_PIDS].is_known) {
        limits->pids = (uint64_t)pids.limit.value;
        limits->pids_inherited = pids.is_inherited;
    }
    limits->longest_stall_ns = MAX(limits->longest_stall_ns, limit_longest_stall_ns(cpus.limit));
    limits->parent_cpus = find_tightest(tree, LIMIT_CPU, (struct limit){0}, true).limit.value;
    limits->are_known |= own[LIMIT_CPU].is_known && own[LIMIT_MEMORY].is_known && own[LIMIT_PIDS].is_known;

    /* A limit of CPUs may have passed through JSON, and lost its last digit. */
    bool cpus_differ = limits->cpus > before.cpus * 1.001 || before.cpus > limits->cpus * 1.001;
    limits->have_changed |=
        before.are_known && (cpus_differ || limits->memory_bytes != before.memory_bytes || limits->pids != before.pids);
}

/* The throttled times of nested limits overlap, so that the true time lies between their longest and their sum. */
struct overlap {
    uint64_t longest_ns, sum_ns;
};

static void overlap_add(struct overlap *overlap, uint64_t ns)
{
    overlap->longest_ns = MAX(overlap->longest_ns, ns);
    overlap->sum_ns += ns;
}

/* A shared ancestor is also throttled while this container is idle. CPU pressure bounds the container's part. */
static uint64_t most_throttled_ns(const struct tree *tree, const struct cgroup_totals *reading)
{
    const struct measurement *pressure = &reading->of[RESOURCE_CPU_PRESSURE];

    return status_has_value(pressure->status) ? pressure->value * tree->cpus : UINT64_MAX;
}

/* Returns the throttling by the container's own limit, which under crun may be on the parent cgroup. */
static uint64_t add_ancestors_throttling(const struct tree *tree, struct cgroup_totals *reading, struct overlap *all)
{
    struct measurement *throttled = &reading->of[RESOURCE_CPU_THROTTLED];
    uint64_t own_ns = reading->own_throttled_ns;

    each (ancestor, tree->ancestors) {
        if (ancestor->kind != LIMIT_CPU)
            continue;

        /* crun's cgroup is as old as the container's, so all its throttling belongs with the container's own. */
        uint64_t ns =
            ancestor->is_containers_own ? ancestor->hits : MIN(hits_in_run(ancestor), most_throttled_ns(tree, reading));
        if (ancestor->is_containers_own)
            own_ns = MAX(own_ns, ns);
        if (tree->throttling_covers_ancestors)
            continue;
        overlap_add(all, ns);
        if (!ancestor->is_containers_own && ns > own_ns)
            degrade_status(
                throttled, STATUS_SCALED,
                "an estimate from the time that its parent was throttled, since this kernel or cgroup has no "
                "cpu.stat.local");
        if (!ancestor->is_current)
            degrade_status(throttled, STATUS_INCOMPLETE,
                           "its parent cgroup was removed before its throttling could be read again");
    }
    return own_ns;
}

static void complete_throttling(const struct tree *tree, const struct inner_totals *inner,
                                struct cgroup_totals *reading, struct limits *limits)
{
    const uint64_t usual_period_ns = 100 * MILLISECOND;
    struct measurement *throttled = &reading->of[RESOURCE_CPU_THROTTLED];
    struct overlap all = {throttled->value, throttled->value};
    double lost_limit = tree->inner.lost[LIMIT_CPU].tightest_limit;

    if (!status_has_value(throttled->status))
        return;

    uint64_t own_ns = add_ancestors_throttling(tree, reading, &all), outer_ns = all.longest_ns;
    for (size_t i = 0; i < INNER_NESTINGS; i++)
        overlap_add(&all, inner->throttled_ns[i]);
    throttled->value = all.longest_ns;
    if (all.sum_ns - all.longest_ns > all.longest_ns / 100)
        degrade_status(throttled, STATUS_SCALED,
                       "an estimate: nested CPU limits held it back, and this is the longest of their times");
    if (lost_limit > 0)
        degrade_status(throttled, STATUS_INCOMPLETE, INNER_CGROUP_REMOVED_REASON);

    limits->parent_throttled_most = limits->parent_cpus > 0 && outer_ns > 2 * own_ns;
    if (inner->cpus.hits > outer_ns)
        limits->inner_cpus = (double)inner->cpus.value / SECOND;
    else
        limits->inner_cpus = outer_ns ? 0 : lost_limit;
    if (inner->cpus.hits) {
        const struct limit cpus = {true, (double)inner->cpus.value / SECOND, usual_period_ns};

        limits->longest_stall_ns = MAX(limits->longest_stall_ns, limit_longest_stall_ns(cpus));
    }
}

/* The tighter of the container's limit and those of the inner cgroups whose last totals are missing; or 0. */
static uint64_t limit_of_removed(const struct tree *tree, enum limit_kind kind, uint64_t containers)
{
    double lost = tree->inner.lost[kind].tightest_limit;

    if (!tree->inner.lost[kind].any)
        return 0;
    return limit_is_tighter(lost, (double)containers) ? (uint64_t)lost : containers;
}

static void complete_memory(const struct tree *tree, const struct inner_totals *inner, struct cgroup_totals *reading,
                            struct limits *limits)
{
    struct measurement *kills = &reading->of[RESOURCE_OOM_KILLS];
    uint64_t peak = reading->of[RESOURCE_MEMORY_PEAK].value;

    each (ancestor, tree->ancestors)
        if (ancestor->kind == LIMIT_MEMORY && !ancestor->is_containers_own && hits_in_run(ancestor))
            limits->parent_memory_reached = true;
    limits->inner_memory_bytes = inner->memory.value ?: limits->inner_memory_bytes;
    limits->hung_at_memory_limit |= reading->hangs_at_memory_limit || inner->hangs;
    if (!status_has_value(kills->status))
        return;
    kills->value = reading->oom_kills_are_local ? kills->value + inner->oom_kills : MAX(kills->value, inner->oom_kills);
    /* In a group kill, the kernel counts its chosen victim twice, unless the victim has exited by then. */
    if (reading->oom_group_kills && kills->value > reading->oom_group_kills) {
        kills->value = MAX(kills->value - reading->oom_group_kills, reading->oom_group_kills);
        degrade_status(
            kills, STATUS_SCALED,
            "an estimate, and maybe one too low: in a kill of a whole cgroup, the kernel counts one process twice "
            "unless that exits at once");
    }
    if (reading->oom_kills_are_local &&
        memory_is_near_limit(peak, limit_of_removed(tree, LIMIT_MEMORY, limits->memory_bytes)))
        degrade_status(kills, STATUS_INCOMPLETE, INNER_CGROUP_REMOVED_REASON);
}

/* From Linux 6.11, cgroup v2 counts a refused fork only on the cgroup whose limit refused it, and above that. */
static void add_ancestors_refusals(const struct tree *tree, struct measurement *refused)
{
    each (ancestor, tree->ancestors) {
        if (ancestor->kind != LIMIT_PIDS || !hits_in_run(ancestor))
            continue;
        refused->value += hits_in_run(ancestor);
        if (!ancestor->is_containers_own)
            degrade_status(refused, STATUS_SCALED,
                           "an estimate: it has all that its parent's limit refused, to other containers too");
    }
}

static void complete_pids(const struct tree *tree, const struct inner_totals *inner, struct cgroup_totals *reading,
                          struct limits *limits)
{
    struct measurement *refused = &reading->of[RESOURCE_PIDS_REFUSED], *peak = &reading->of[RESOURCE_PIDS_PEAK];
    uint64_t lost_limit = limit_of_removed(tree, LIMIT_PIDS, limits->pids);

    if (!status_has_value(refused->status))
        return;
    if (reading->refusals_are_local) {
        refused->value += inner->pids_refused;
        if (lost_limit && (!status_has_value(peak->status) || peak->value >= lost_limit))
            degrade_status(refused, STATUS_INCOMPLETE, INNER_CGROUP_REMOVED_REASON);
    } else {
        refused->value = MAX(refused->value, inner->pids_refused);
        add_ancestors_refusals(tree, refused);
    }
    /* A fork inside may also have met the container's limit. */
    if (inner->pids.value && (!status_has_value(peak->status) || peak->value >= inner->pids.value))
        limits->inner_pids = inner->pids.value;
    /* The kernel raises a cgroup's peak before it finds that an ancestor refuses the fork. */
    if (refused->value && (double)limits->pids != reading->limits[LIMIT_PIDS].value && status_has_value(peak->status)) {
        degrade_status(peak, STATUS_SCALED, "an upper bound: it may include a fork that its parent's limit refused");
        peak->is_upper_bound = true;
    }
}

void tree_complete(const struct tree *tree, struct cgroup_totals *reading, struct limits *limits)
{
    static const char *const too_many =
        "the container has too many cgroups inside it, or too deep ones, to read them all";
    const struct inner_totals inner = inner_cgroups_totals(&tree->inner);

    update_limits(tree, reading->limits, limits);
    complete_throttling(tree, &inner, reading, limits);
    complete_memory(tree, &inner, reading, limits);
    complete_pids(tree, &inner, reading, limits);
    if (!tree->inner.is_truncated)
        return;
    degrade_status(&reading->of[RESOURCE_CPU_THROTTLED], STATUS_INCOMPLETE, too_many);
    if (reading->oom_kills_are_local)
        degrade_status(&reading->of[RESOURCE_OOM_KILLS], STATUS_INCOMPLETE, too_many);
    if (reading->refusals_are_local)
        degrade_status(&reading->of[RESOURCE_PIDS_REFUSED], STATUS_INCOMPLETE, too_many);
}
