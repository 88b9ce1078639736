#include "source/shared_maps.h"

#include "base/file.h"

#include <errno.h>
#include <linux/bpf.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The kernel wants the unused end of the union to be zero, which an initialiser does not promise. */
#define EMPTY_ATTR(name)                                                                                               \
    union bpf_attr name;                                                                                               \
    memset(&(name), 0, sizeof(name))

static int bpf(enum bpf_cmd command, union bpf_attr *attr)
{
    return (int)syscall(SYS_bpf, command, attr, sizeof *attr);
}

static const char *pin_path(struct arena *arena, const char *bpf_dir, const char *name)
{
    return arena_printf(arena, "%s/" SHARED_LAYOUT "/%s", bpf_dir, name);
}

/* -1 with errno set if it is not there. */
static int find_pin(const char *bpf_dir, const char *name)
{
    SCOPED_ARENA(scratch);

    return access(pin_path(&scratch, bpf_dir, name), F_OK);
}

static int open_pin(const char *bpf_dir, const char *name)
{
    SCOPED_ARENA(scratch);
    EMPTY_ATTR(attr);

    attr.pathname = (uintptr_t)pin_path(&scratch, bpf_dir, name);
    return bpf(BPF_OBJ_GET, &attr);
}

static int on_element(enum bpf_cmd command, int map, const void *key, void *value, uint64_t flags)
{
    EMPTY_ATTR(attr);

    attr.map_fd = (uint32_t)map;
    attr.key = (uintptr_t)key;
    attr.value = (uintptr_t)value;
    attr.flags = flags;
    return bpf(command, &attr);
}

static int open_maps(struct shared *shared, const char *bpf_dir)
{
    /* Without these the maps would still open, and read zero. Asking first also answers one who may not use bpf(). */
    static const char *const unopened[] = {"on_switch", "on_move", "counters"};

    for (size_t i = 0; i < LENGTH(unopened); i++)
        if (find_pin(bpf_dir, unopened[i]) < 0)
            return -1;

    SCOPED_FD info = open_pin(bpf_dir, "info");
    if (info < 0 || on_element(BPF_MAP_LOOKUP_ELEM, info, &(uint32_t){0}, &shared->info, 0) < 0)
        return -1;
    shared->accounts = open_pin(bpf_dir, "accounts");
    if (shared->accounts < 0)
        return -1;
    shared->flush = open_pin(bpf_dir, "flush");
    if (shared->flush < 0)
        return -1;
    shared->runs = open_pin(bpf_dir, "runs");
    if (shared->runs < 0)
        return errno == ENOENT ? 0 : -1;
    return find_pin(bpf_dir, "on_populated");
}

enum shared_result shared_open(struct shared *shared, const char *bpf_dir, struct error *error)
{
    *shared = (struct shared)SHARED_CLOSED;
    if (open_maps(shared, bpf_dir) == 0)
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
    fd_close(&shared->accounts);
    fd_close(&shared->flush);
    fd_close(&shared->runs);
}

uint32_t shared_map_id(const struct shared *shared)
{
    struct bpf_map_info map = {0};
    EMPTY_ATTR(attr);

    attr.info.bpf_fd = (uint32_t)shared->accounts;
    attr.info.info = (uintptr_t)&map;
    attr.info.info_len = offsetof(struct bpf_map_info, key_size);
    return bpf(BPF_OBJ_GET_INFO_BY_FD, &attr) < 0 ? 0 : map.id;
}

bool shared_map_is_gone(uint32_t id)
{
    EMPTY_ATTR(attr);

    attr.map_id = id;
    SCOPED_FD map = bpf(BPF_MAP_GET_FD_BY_ID, &attr);
    return id && map < 0 && errno == ENOENT;
}

bool shared_flush(const struct shared *shared)
{
    for (uint32_t cpu = 0; cpu < shared->info.possible_cpus; cpu++) {
        EMPTY_ATTR(attr);

        attr.test.prog_fd = (uint32_t)shared->flush;
        attr.test.flags = BPF_F_TEST_RUN_ON_CPU;
        attr.test.cpu = cpu;
        /* ENXIO is an offline CPU, on which nothing runs. */
        if (bpf(BPF_PROG_TEST_RUN, &attr) < 0 && errno != ENXIO)
            return false;
    }
    return true;
}

size_t shared_account_size(size_t counters)
{
    return offsetof(struct shared_account, sums) + counters * sizeof(struct shared_sum);
}

static struct shared_account *account_on(const struct shared *shared, void *accounts, size_t cpu)
{
    return (void *)((char *)accounts + cpu * shared_account_size(shared->info.counters));
}

/* With room for a whole struct at the last CPU's place. */
static void *new_accounts(struct arena *arena, const struct shared *shared)
{
    return arena_alloc(
        arena, shared->info.possible_cpus * shared_account_size(shared->info.counters) + sizeof(struct shared_account),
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

/* The entry in `runs` comes first and goes last, so that no account is ever left without a word of its owner. */
enum shared_result shared_register(const struct shared *shared, uint64_t cgroup_id, const struct shared_run *run,
                                   struct error *error)
{
    SCOPED_ARENA(scratch);
    struct shared_account *accounts = new_accounts(&scratch, shared);
    struct shared_run entry = *run;

    accounts->run = run->token;
    if (shared->runs >= 0 && on_element(BPF_MAP_UPDATE_ELEM, shared->runs, &cgroup_id, &entry, BPF_NOEXIST) < 0)
        return explain_refusal(shared, error);
    if (on_element(BPF_MAP_UPDATE_ELEM, shared->accounts, &cgroup_id, accounts, BPF_NOEXIST) < 0) {
        enum shared_result result = explain_refusal(shared, error);

        on_element(BPF_MAP_DELETE_ELEM, shared->runs, &cgroup_id, NULL, 0);
        return result;
    }
    if (shared_flush(shared))
        return SHARED_OK;
    error_set_errno(error, "cannot tell every CPU of the container's account in the shared backend");
    shared_unregister(shared, cgroup_id, run->token);
    return SHARED_FAILED;
}

bool shared_find_run(const struct shared *shared, uint64_t cgroup_id, struct shared_run *run)
{
    return shared->runs >= 0 && on_element(BPF_MAP_LOOKUP_ELEM, shared->runs, &cgroup_id, run, 0) == 0;
}

static void *look_up(struct arena *arena, const struct shared *shared, uint64_t cgroup_id, uint64_t token)
{
    struct shared_account *accounts = new_accounts(arena, shared);

    if (on_element(BPF_MAP_LOOKUP_ELEM, shared->accounts, &cgroup_id, accounts, 0) < 0)
        return NULL;
    errno = ENOENT;
    return accounts->run == token ? accounts : NULL;
}

void shared_unregister(const struct shared *shared, uint64_t cgroup_id, uint64_t token)
{
    SCOPED_ARENA(scratch);
    struct shared_run run;

    if (look_up(&scratch, shared, cgroup_id, token) &&
        on_element(BPF_MAP_DELETE_ELEM, shared->accounts, &cgroup_id, NULL, 0) == 0)
        shared_flush(shared);
    if (shared_find_run(shared, cgroup_id, &run) && run.token == token)
        on_element(BPF_MAP_DELETE_ELEM, shared->runs, &cgroup_id, NULL, 0);
}

enum shared_result shared_read(const struct shared *shared, uint64_t cgroup_id, uint64_t token, tally_list tallies,
                               uint64_t *last_seen)
{
    SCOPED_ARENA(scratch);
    void *accounts = look_up(&scratch, shared, cgroup_id, token);

    if (!accounts)
        return errno == ENOENT ? SHARED_ABSENT : SHARED_FAILED;
    *last_seen = 0;
    for (size_t i = 0; i < MIN(tallies.count, shared->info.counters); i++) {
        struct tally *tally = &tallies.items[i];

        for (size_t cpu = 0; cpu < MIN(tally->cpus, shared->info.possible_cpus); cpu++) {
            const struct shared_account *account = account_on(shared, accounts, cpu);
            struct shared_sum sum = account->sums[i];

            tally_update(
                tally, cpu,
                (struct reading){sum.value, sum.enabled_ns, sum.enabled_ns - MIN(sum.waiting_ns, sum.enabled_ns)});
            tally->failed |= account->failed >> i & 1;
            *last_seen = MAX(*last_seen, account->last_seen_ns);
        }
        tally_settle(tally);
    }
    return SHARED_OK;
}

cgroup_id_list shared_list(struct arena *arena, const struct shared *shared, int map)
{
    cgroup_id_list ids = {0};
    uint64_t id = 0;

    /* Bounded, since the walk starts over when the key in hand is removed. */
    while (ids.count < shared->info.capacity &&
           on_element(BPF_MAP_GET_NEXT_KEY, map, ids.count ? &id : NULL, &id, 0) == 0)
        *PUSH(arena, &ids) = id;
    return ids;
}
