/* Works out which controller owns a pod. A runtime is not told that, but each controller leaves its own labels. */
#pragma once

#include "model/report.h"

/* As in struct container. A member is NULL if the labels do not show it. */
struct pod_owner {
    const char *workload, *revision;
};

struct pod_owner pod_owner_of(struct arena *arena, const char *pod_name, label_list pod_labels);
