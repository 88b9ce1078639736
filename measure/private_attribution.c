#include "measure/private_attribution.h"

#include "bpf/attribution_loader.h"
#include "bpf/attribution_maps.h"
#include "measure/targets.h"

int private_attribution_load(struct context *context, struct config *config)
{
    struct error error;
    int holder = attribution_load_privately(context->arena, config, &error);

    config->attribution = CHOICE_YES;
    if (holder < 0) {
        log_warning("%s", error.message);
        config->attribution_dir = "/nonexistent"; /* so that the hook does not fall back on the shared backend's maps */
    }
    return holder;
}

void private_attribution_name_neighbours(struct context *context, const struct config *config)
{
    CLEANUP(attribution_close) struct attribution_maps maps;

    if (!attribution_open(&maps, config->attribution_dir))
        return;

    subject_list running = subjects_running(context);
    each (subject, running) {
        bool is_in_kubernetes = container_is_in_kubernetes(&subject->container, subject->cgroup.path);

        attribution_name(&maps, subject->cgroup.id,
                         config_allows_naming(config, is_in_kubernetes) ? &subject->container : NULL);
    }
}
