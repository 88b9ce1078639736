#include "query/windows.h"

#include "analysis/window.h"
#include "query/query.h"

int query_window(struct arena *arena, const struct config *config, const struct report *latest, struct time_range range,
                 struct report *window, struct error *error)
{
    const struct container *container = &latest->container;
    const struct query same_container = {.container = container->name ? NULL : container->id,
                                         .name = container->name,
                                         .namespace = container->pod.namespace,
                                         .pod = container->pod.name,
                                         .times = range};
    report_list earlier = {0};

    if (range.until && range.until <= latest->started &&
        query_collect(arena, config, &same_container, 1, &earlier, error) < 0)
        return -1;
    return report_window(arena, earlier.count ? earlier.items : latest, range.since, range.until, window, error);
}
