#include "query/criteria.h"

#include <fnmatch.h>

const char *query_literal(const char *glob)
{
    return glob && !strpbrk(glob, "*?[\\") ? glob : NULL;
}

bool query_take_pod_path(struct arena *arena, const char *reference, struct query *query)
{
    strings parts = split(arena, reference, "/");

    if (parts.count < 2 || parts.count > 3 || !same(join(arena, parts, "/"), reference))
        return false;
    query->namespace = parts.items[0];
    query->pod = parts.items[1];
    if (parts.count == 3)
        query->name = parts.items[2];
    return true;
}

static bool glob_matches(const char *pattern, const char *text)
{
    return !pattern || (text && (same(pattern, text) || fnmatch(pattern, text, 0) == 0));
}

/* As in an engine's commands, the pattern may leave out the registry, leading path parts and the tag. */
static bool image_matches(const char *pattern, const char *image)
{
    SCOPED_ARENA(scratch);

    if (!pattern || !image)
        return !pattern;

    /* Docker leaves out the tag that it implies. */
    const char *repository = image_repository(&scratch, image);
    const char *tails[] = {same(image, repository) ? arena_printf(&scratch, "%s:latest", image) : image, repository};
    for (size_t i = 0; i < LENGTH(tails); i++)
        for (const char *tail = tails[i]; tail; tail = strchr(tail, '/') ? strchr(tail, '/') + 1 : NULL)
            if (glob_matches(pattern, tail))
                return true;
    return false;
}

static bool digest_matches(const char *start, const char *digest)
{
    const char *colon = digest ? strchr(digest, ':') : NULL;

    return colon && starts_with(colon + 1, start);
}

static bool matches_container(const struct query *query, const struct container *container)
{
    if (query->container && !same(query->container, container->id))
        return false;
    if (query->id_start && !starts_with(container->id, query->id_start))
        return false;
    /* A run that does not know its pod's uid can still match by the pod's name. */
    if (query->pod_uid && (container->pod.uid || !query->pod) && !same(query->pod_uid, container->pod.uid))
        return false;
    if (query->digest && !digest_matches(query->digest, container->image_id) &&
        !digest_matches(query->digest, container->image_digest))
        return false;
    if (!glob_matches(query->pod, container->pod.name) && !glob_matches(query->pod, container->pod.podman_name))
        return false;
    return glob_matches(query->name, container->name) && image_matches(query->image, container->image) &&
           glob_matches(query->namespace, container->pod.namespace) &&
           glob_matches(query->workload, container->pod.workload);
}

bool query_matches(const struct query *query, const struct report *report)
{
    if (query->run && !starts_with(report->run_id, query->run))
        return false;
    if (query->series && !same(query->series, report->series))
        return false;
    if (report->outcome != OUTCOME_RUNNING && report->ended < query->times.since)
        return false;
    if (query->times.until && report->started > query->times.until)
        return false;
    each (label, query->labels)
        if (!glob_matches(label->value, label_value(report->labels, label->key)))
            return false;
    return matches_container(query, &report->container);
}
