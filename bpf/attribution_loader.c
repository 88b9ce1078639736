#include "bpf/attribution_loader.h"

#include "base/file.h"
#include "bpf/attribution_maps.h"
#include "bpf/object.h"
#include "bpf/pins.h"

#include <sys/stat.h>
#include <unistd.h>

EMBED_OBJECT(attribution);

#define WHAT "attribution"

/* The kernel may hold back this many entries of an LRU map for each CPU. */
enum { LRU_BATCH = 128 };

static int size_maps(struct bpf_object *object, const struct attribution_info *info)
{
    /* Names outlast their containers, so there is room for as many again that have ended. */
    uint32_t names = 2 * info->capacity + LRU_BATCH * info->possible_cpus;

    if (bpf_map__set_max_entries(object_map(object, "histories"), info->possible_cpus) < 0 ||
        bpf_map__set_max_entries(object_map(object, "accounts"), info->capacity) < 0 ||
        bpf_map__set_max_entries(object_map(object, "names"), names) < 0)
        return -1;
    return 0;
}

static int prime(struct bpf_object *object, const struct attribution_info *info)
{
    if (!map_replace(bpf_map__fd(object_map(object, "info")), &(uint32_t){0}, info))
        return -1;

    LIBBPF_OPTS(bpf_test_run_opts, here);
    return bpf_prog_test_run_opts(bpf_program__fd(object_program(object, "note_host")), &here) < 0 ? -1 : 0;
}

int attribution_load(const struct config *config, struct error *error)
{
    static const char *const maps[] = {"accounts", "names", "histories", "info", NULL};
    const struct attribution_info info = {(uint32_t)MAX(libbpf_num_possible_cpus(), 1),
                                          (uint32_t)config->shared_max_containers};
    const struct pin_place place = {config->attribution_dir ?: config->bpf_dir, ATTRIBUTION_PIN("")};
    SCOPED_OBJECT *object = object_open(attribution_object, attribution_object_end);
    SCOPED_KERNEL_TYPES(kernel);

    if (!object || size_maps(object, &info) < 0)
        return fail_to_load(error, WHAT, "sizing its maps");
    object_load_if_possible(object, kernel, "on_arrival", true);
    if (object_load(object, WHAT, error) < 0)
        return -1;
    if (prime(object, &info) < 0)
        return fail_to_load(error, WHAT, "running the program");
    if (object_attach_all(object, place) == 0 && object_pin_program(object, "flush", place) == 0 &&
        object_pin_maps(object, maps, place) == 0)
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
