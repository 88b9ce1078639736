#include "model/container.h"

#include <string.h>

const char *container_title(struct arena *arena, const struct container *container)
{
    bool is_hash = strspn(container->id, "0123456789abcdef") >= 32;

    if (container->name)
        return container->name;
    return is_hash ? arena_strndup(arena, container->id, 12) : container->id;
}

const char *container_pod_title(const struct container *container)
{
    return container->pod.podman_name ?: container->pod.name;
}

bool container_is_in_kubernetes(const struct container *container, const char *cgroup_path)
{
    return container->pod.namespace || (cgroup_path && strstr(cgroup_path, "kubepods"));
}

const char *image_repository(struct arena *arena, const char *image)
{
    const char *last_part = strrchr(image, '/') ?: image;

    return arena_strndup(arena, image, (size_t)(last_part - image) + strcspn(last_part, ":@"));
}

const char *digest_from_reference(struct arena *arena, const char *reference)
{
    const char *at = reference ? strrchr(reference, '@') : NULL;

    if (!reference || !*reference)
        return NULL;
    if (at)
        return at + 1;
    return strchr(reference, ':') ? reference : arena_printf(arena, "sha256:%s", reference);
}

const char *container_path(struct arena *arena, const struct container *container)
{
    const char *title = container_title(arena, container);

    if (!container->pod.namespace || !container->pod.name)
        return title;
    return arena_printf(arena, "%s/%s/%s", container->pod.namespace, container->pod.name, title);
}
