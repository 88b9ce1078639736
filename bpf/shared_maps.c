#include "bpf/shared_maps.h"

#include "base/clock.h"
#include "base/file.h"
#include "bpf/pins.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

/* A kernel that has announced every switch for this long, and this many, is trusted to go on doing so. */
#define TRIAL_TIME (10 * MINUTE)
#define TRIAL_SWITCHES 100000

/* The fds of struct shared. Each member has the name of its pin. */
#define PIN(member) #member, offsetof(struct shared, member)
static const struct pin {
    const char *name;
    size_t offset;
    bool is_optional;
} pins[] = {
    {PIN(accounts), false}, {PIN(flush), false},          {PIN(runs), false},     {PIN(firsts), false},
    {PIN(cpus), false},     {PIN(details), false},        {PIN(endings), true},   {PIN(trees), true},
    {PIN(setups), true},    {PIN(signals), true},         {PIN(hotplugs), true},  {PIN(histories), true},
    {PIN(samplers), true},  {PIN(start_sampling), true},  {PIN(recorders), true}, {PIN(history_timers), true},
    {PIN(chunks), true},    {PIN(start_recording), true},
};

static int *fd_of(struct shared *shared, const struct pin *pin)
{
    return (void *)((char *)shared + pin->offset);
}

static int open_maps(struct shared *shared, const char *bpf_dir)
{
    /* Without these pins the maps would still open, and read zero. Looking for them takes no right to call bpf(). */
    static const char *const unopened[] = {"on_switch", "on_move", "on_populated", "counters"};

    for (size_t i = 0; i < LENGTH(unopened); i++)
        if (!pin_exists(bpf_dir, unopened[i]))
            return -1;

    SCOPED_FD info = pin_open(bpf_dir, "info");
    if (info < 0 || !map_lookup(info, &(uint32_t){0}, &shared->info))
        return -1;
    for (const struct pin *pin = pins; pin < pins + LENGTH(pins); pin++)
        if ((*fd_of(shared, pin) = pin_open(bpf_dir, pin->name)) < 0 && !pin->is_optional)
            return -1;
    return 0;
}

/* The inode of the directory that holds the pins, or 0 if there is none. Keeps errno. */
static uint64_t directory_of(const char *bpf_dir)
{
    SCOPED_ARENA(scratch);
    struct stat status;
    int cause = errno;
    bool exists = stat(pin_path(&scratch, bpf_dir, ""), &status) == 0;

    errno = cause;
    return exists ? status.st_ino : 0;
}

bool shared_is_in_place(const struct shared *shared, const char *bpf_dir)
{
    return directory_of(bpf_dir) == shared->directory;
}

/* Starts again if the instance is replaced meanwhile, which would give some maps of each. */
static int open_instance(struct shared *shared, const char *bpf_dir)
{
    for (;;) {
        shared->directory = directory_of(bpf_dir);

        int result = open_maps(shared, bpf_dir);
        if (shared_is_in_place(shared, bpf_dir))
            return result;
        shared_close(shared);
    }
}

enum shared_result shared_open(struct shared *shared, const char *bpf_dir, struct error *error)
{
    *shared = (struct shared)SHARED_CLOSED;
    if (open_instance(shared, bpf_dir) == 0)
        return SHARED_OK;
    shared_close(shared);
    if (errno == ENOENT) {
        error_set(error, "this version's shared backend is not loaded in %s; run \"oci-perf shared start\"", bpf_dir);
        return SHARED_ABSENT;
    }
    error_set_errno(error, "cannot use the shared backend in %s", bpf_dir);
    return SHARED_FAILED;
}

void shared_close(struct shared *shared)
{
    for (const struct pin *pin = pins; pin < pins + LENGTH(pins); pin++)
        fd_close(fd_of(shared, pin));
}

#define HARDWARE_MARK "hardware"

bool shared_holds_hardware(const char *bpf_dir)
{
    return pin_exists(bpf_dir, HARDWARE_MARK);
}

int shared_mark_hardware(const char *bpf_dir)
{
    return mark_write(bpf_dir, HARDWARE_MARK, ".");
}

/* What runs on each possible CPU; NULL if the map cannot be read. */
static const struct shared_cpu *shared_cpus(struct arena *arena, const struct shared *shared)
{
    struct shared_cpu *cpus = NEW(arena, struct shared_cpu, shared->info.possible_cpus);

    return map_lookup(shared->cpus, &(uint32_t){0}, cpus) ? cpus : NULL;
}

void shared_detach_unneeded(const struct shared *shared, const char *bpf_dir)
{
    SCOPED_ARENA(scratch);
    const struct shared_cpu *cpus = shared_cpus(&scratch, shared);
    uint64_t switches = 0;

    for (uint32_t cpu = 0; cpus && cpu < shared->info.possible_cpus; cpu++) {
        if (cpus[cpu].has_missed_switch)
            return;
        switches += cpus[cpu].switches;
    }
    if (switches >= TRIAL_SWITCHES && excess(clock_ns(CLOCK_REALTIME), shared->info.instance) >= TRIAL_TIME)
        unlink(pin_path(&scratch, bpf_dir, "on_arrival"));
}

/* Runs the flush program on each CPU where the cgroup may be running; or with 0, where any counted cgroup is. */
static bool flush_for(const struct shared *shared, uint64_t cgroup_id)
{
    SCOPED_ARENA(scratch);

    /* This run makes every CPU look up a cgroup's owners again at its next switch. */
    if (run_here(shared->flush, NULL, 0) < 0)
        return false;

    const struct shared_cpu *cpus = shared_cpus(&scratch, shared);
    if (!cpus)
        return run_on_each_cpu(shared->flush, shared->info.possible_cpus);
    for (uint32_t cpu = 0; cpu < shared->info.possible_cpus; cpu++) {
        bool is_concerned = cgroup_id ? cgroup_may_be_within(cpus[cpu].cgroup, cgroup_id) : cpus[cpu].owner_count;

        if (is_concerned && !run_if_online(shared->flush, cpu))
            return false;
    }
    return true;
}

bool shared_flush(const struct shared *shared)
{
    return flush_for(shared, 0);
}

size_t shared_counts_size(size_t counters)
{
    return offsetof(struct shared_counts, sums) + counters * sizeof(struct shared_sum);
}

static struct shared_counts *counts_on(const struct shared *shared, void *accounts, size_t cpu)
{
    return (void *)((char *)accounts + cpu * shared_counts_size(shared->info.counters));
}

/* A buffer for one value of `accounts` on all CPUs, padded so that the last CPU's struct is whole. */
static void *new_counts(struct arena *arena, const struct shared *shared)
{
    return arena_alloc(
        arena, shared->info.possible_cpus * shared_counts_size(shared->info.counters) + sizeof(struct shared_counts),
        1);
}

static enum shared_result explain_refusal(const struct shared *shared, struct error *error)
{
    if (errno == EEXIST) {
        error_set(error, "the shared backend already counts this cgroup for another run");
        return SHARED_TAKEN;
    }
    if (errno == E2BIG) {
        error_set(error,
                  "the shared backend is full with %u containers; run \"oci-perf sweep\", or raise "
                  "\"shared_max_containers\" and load it again",
                  shared->info.capacity);
        return SHARED_FULL;
    }
    error_set_errno(error, "cannot add the container to the shared backend");
    return SHARED_FAILED;
}

/* The entry in `runs` is added first and deleted last, so that a sweep can always tell whose counts these are. */
enum shared_result shared_register(const struct shared *shared, uint64_t cgroup_id, const struct shared_run *run,
                                   struct error *error)
{
    SCOPED_ARENA(scratch);
    struct shared_counts *accounts = new_counts(&scratch, shared);

    accounts->run = run->token;
    if (!map_insert(shared->runs, &cgroup_id, run))
        return explain_refusal(shared, error);
    if (!map_insert(shared->accounts, &cgroup_id, accounts)) {
        enum shared_result result = explain_refusal(shared, error);

        map_delete(shared->runs, &cgroup_id);
        return result;
    }
    if (flush_for(shared, cgroup_id))
        return SHARED_OK;
    error_set_errno(error, "cannot tell every CPU that the shared backend counts the container");
    shared_unregister(shared, cgroup_id, run->token);
    return SHARED_FAILED;
}

bool shared_find_run(const struct shared *shared, uint64_t cgroup_id, struct shared_run *run)
{
    return map_lookup(shared->runs, &cgroup_id, run);
}

static void *look_up(struct arena *arena, const struct shared *shared, uint64_t cgroup_id, uint64_t token)
{
    struct shared_counts *accounts = new_counts(arena, shared);

    if (!map_lookup(shared->accounts, &cgroup_id, accounts))
        return NULL;
    errno = ENOENT;
    return accounts->run == token ? accounts : NULL;
}

void shared_unregister(const struct shared *shared, uint64_t cgroup_id, uint64_t token)
{
    SCOPED_ARENA(scratch);
    struct shared_run run;

    if (look_up(&scratch, shared, cgroup_id, token) && map_delete(shared->accounts, &cgroup_id))
        flush_for(shared, cgroup_id);
    if (shared_find_run(shared, cgroup_id, &run) && run.token == token)
        map_delete(shared->runs, &cgroup_id);
}

enum shared_result shared_read(const struct shared *shared, struct shared_run_id run, indexes counters,
                               tally_list tallies, uint64_t *last_seen)
{
    SCOPED_ARENA(scratch);
    void *accounts = look_up(&scratch, shared, run.cgroup_id, run.token);

    if (!accounts)
        return errno == ENOENT ? SHARED_ABSENT : SHARED_FAILED;
    *last_seen = 0;
    for (size_t i = 0; i < tallies.count; i++) {
        struct tally *tally = &tallies.items[i];
        size_t counter = counters.items[i];

        if (counter >= shared->info.counters)
            continue;
        for (size_t cpu = 0; cpu < MIN(tally->cpus, shared->info.possible_cpus); cpu++) {
            const struct shared_counts *account = counts_on(shared, accounts, cpu);
            struct shared_sum sum = account->sums[counter];

            tally_update(
                tally, cpu,
                (struct reading){sum.value, sum.enabled_ns, sum.enabled_ns - MIN(sum.waiting_ns, sum.enabled_ns)});
            tally->failed |= account->failed >> counter & 1;
            *last_seen = MAX(*last_seen, account->last_seen_ns);
        }
        tally_settle(tally);
    }
    return SHARED_OK;
}

size_t shared_container_count(const struct shared *shared)
{
    SCOPED_ARENA(scratch);

    return map_list(&scratch, shared->accounts, sizeof(uint64_t), shared->info.capacity).count;
}

/* Large enough for a value of any map whose values begin with a run's id. */
union run_value {
    struct shared_run_id run_id;
    struct shared_first_process first;
    struct shared_signal signal;
    struct shared_totals ending;
    struct shared_tree tree;
};

void shared_delete_entry(int map, struct shared_key key, uint64_t token)
{
    union run_value value;

    if (map >= 0 && map_lookup(map, &key, &value) && value.run_id.token == token)
        map_delete(map, &key);
}

void shared_delete_orphans(const struct shared *shared, int map)
{
    SCOPED_ARENA(scratch);
    struct map_keys listed = map_list(&scratch, map, sizeof(struct shared_key), (size_t)shared->info.capacity * 8);
    const struct shared_key *keys = listed.items;

    for (size_t i = 0; i < listed.count; i++) {
        union run_value value;
        struct shared_run run;

        if (!map_lookup(map, &keys[i], &value))
            continue;
        if (!shared_find_run(shared, value.run_id.cgroup_id, &run) || run.token != value.run_id.token)
            shared_delete_entry(map, keys[i], value.run_id.token);
    }
}
