#include "bpf/attribution_loader.h"

#include "base/file.h"
#include "bpf/attribution_maps.h"
#include "bpf/object.h"
#include "bpf/pins.h"

#include <attribution.skel.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#define WHAT "attribution"
#define PROGRAMS_MARK ATTRIBUTION_PIN("programs")

/* The kernel may hold back this many entries of an LRU map for each CPU. */
enum { LRU_BATCH = 128 };

static void skeleton_close(struct attribution_bpf **bpf)
{
    attribution_bpf__destroy(*bpf);
}

static int size_maps(const struct attribution_bpf *bpf, const struct attribution_info *info)
{
    /* Names outlast their containers, so the map has room for as many ended containers as live ones. */
    uint32_t names = 2 * info->capacity + LRU_BATCH * info->possible_cpus;

    return bpf_map__set_max_entries(bpf->maps.histories, info->possible_cpus)
               ?: bpf_map__set_max_entries(bpf->maps.accounts, info->capacity)
               ?: bpf_map__set_max_entries(bpf->maps.names, names);
}

static const char *hash_programs(struct arena *arena)
{
    size_t size;
    const void *bytes = attribution_bpf__elf_bytes(&size);

    return arena_printf(arena, "%016" PRIx64, hash_bytes(HASH_SEED, bytes, size));
}

bool attribution_has_our_programs(const char *bpf_dir)
{
    SCOPED_ARENA(scratch);

    return attribution_is_loaded(bpf_dir) && same(mark_read(&scratch, bpf_dir, PROGRAMS_MARK), hash_programs(&scratch));
}

/* The programs of another version hand over their accounts, so that running containers keep their tables. */
static int take_over(const struct attribution_bpf *bpf, const struct attribution_maps *old)
{
    return bpf_map__reuse_fd(bpf->maps.accounts, old->accounts) ?: bpf_map__reuse_fd(bpf->maps.names, old->names);
}

int attribution_load(const struct config *config, struct error *error)
{
    SCOPED_ARENA(scratch);
    const struct pin_place place = {config->attribution_dir ?: config->bpf_dir, ATTRIBUTION_PIN("")};
    CLEANUP(attribution_close) struct attribution_maps old;
    bool has_old = attribution_open(&old, place.bpf_dir);
    const struct attribution_info info = {(uint32_t)MAX(libbpf_num_possible_cpus(), 1),
                                          has_old ? old.info.capacity : (uint32_t)config->shared_max_containers};
    SCOPED_KERNEL_TYPES(kernel);
    CLEANUP(skeleton_close) struct attribution_bpf *bpf = attribution_bpf__open();

    if (!bpf || size_maps(bpf, &info) < 0 || (has_old && take_over(bpf, &old) < 0))
        return fail_to_load(error, WHAT, "sizing its maps");
    if (object_load(bpf->obj, WHAT, error) < 0)
        return -1;
    if (!map_replace(bpf_map__fd(bpf->maps.info), &(uint32_t){0}, &info) ||
        run_here(bpf_program__fd(bpf->progs.note_host), NULL, 0) < 0)
        return fail_to_load(error, WHAT, "running the program");
    bpf_program__unload(bpf->progs.note_host);

    struct bpf_map *const maps[] = {bpf->maps.accounts, bpf->maps.names, bpf->maps.histories, bpf->maps.info, NULL};
    attribution_unload(place.bpf_dir);
    if (object_pin(bpf->obj, maps, place) == 0 &&
        mark_write(place.bpf_dir, PROGRAMS_MARK, hash_programs(&scratch)) == 0)
        return 0;
    fail_to_load(error, WHAT, "attaching the program");
    attribution_unload(place.bpf_dir);
    return -1;
}

int attribution_load_privately(struct arena *arena, struct config *config, struct error *error)
{
    SCOPED_FD mount = private_bpf_dir(arena, &config->attribution_dir);

    if (mount < 0 || mkdirat(mount, SHARED_LAYOUT, 0700) < 0)
        return fail_to_load(error, WHAT, "making a BPF file system");
    return attribution_load(config, error) < 0 ? -1 : fd_take(&mount);
}
