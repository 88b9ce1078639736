#include "bpf/attribution_loader.h"

#include "base/file.h"
#include "bpf/attribution_maps.h"
#include "bpf/object.h"
#include "bpf/pins.h"

#include <attribution.skel.h>
#include <sys/stat.h>
#include <unistd.h>

#define WHAT "attribution"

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

int attribution_load(const struct config *config, struct error *error)
{
    const struct attribution_info info = {(uint32_t)MAX(libbpf_num_possible_cpus(), 1),
                                          (uint32_t)config->shared_max_containers};
    const struct pin_place place = {config->attribution_dir ?: config->bpf_dir, ATTRIBUTION_PIN("")};
    SCOPED_KERNEL_TYPES(kernel);
    CLEANUP(skeleton_close) struct attribution_bpf *bpf = attribution_bpf__open();

    if (!bpf || size_maps(bpf, &info) < 0)
        return fail_to_load(error, WHAT, "sizing its maps");
    program_load_if(bpf->progs.on_arrival, kernel, true);
    if (object_load(bpf->obj, WHAT, error) < 0)
        return -1;
    if (!map_replace(bpf_map__fd(bpf->maps.info), &(uint32_t){0}, &info) ||
        run_here(bpf_program__fd(bpf->progs.note_host), NULL, 0) < 0)
        return fail_to_load(error, WHAT, "running the program");
    bpf_program__unload(bpf->progs.note_host);

    struct bpf_map *const maps[] = {bpf->maps.accounts, bpf->maps.names, bpf->maps.histories, bpf->maps.info, NULL};
    if (object_pin(bpf->obj, maps, place) == 0)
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
