#include "engine/pod_owner.h"

/* For a pod's name, Kubernetes cuts "OWNER-" to 58 bytes and adds five random letters. */
enum { LONGEST_GENERATED_PREFIX = 58, RANDOM_LETTERS = 5 };

/* The name before its last dash, or NULL. */
static const char *without_last_part(struct arena *arena, const char *name)
{
    const char *dash = strrchr(name, '-');

    return dash && dash > name ? arena_strndup(arena, name, (size_t)(dash - name)) : NULL;
}

/* A Deployment's pod is NAME-HASH-RANDOM. Of a long name, the end of the hash may be cut off, or all of it. */
static const char *deployment_of(struct arena *arena, const char *pod, const char *hash)
{
    size_t length = strlen(pod);
    const char *prefix = arena_strndup(arena, pod, length - MIN(length, RANDOM_LETTERS));
    const char *suffix = arena_printf(arena, "-%s-", hash);
    size_t shortest = strlen(prefix) == LONGEST_GENERATED_PREFIX ? strlen("-x") : strlen(suffix);

    for (size_t kept = strlen(suffix); kept >= shortest; kept--)
        if (ends_with(prefix, arena_strndup(arena, suffix, kept)))
            return arena_strndup(arena, prefix, strlen(prefix) - kept);
    return NULL;
}

static const char *daemon_set_of(struct arena *arena, const char *pod)
{
    size_t length = strlen(pod);

    return length > RANDOM_LETTERS && pod[length - RANDOM_LETTERS - 1] == '-' ? without_last_part(arena, pod) : NULL;
}

/* A revision has the name of its ReplicaSet or ControllerRevision: the owner's name, a dash and `hash`. */
static struct pod_owner owner(struct arena *arena, const char *kind, const char *name, const char *hash)
{
    if (!name || !*name)
        return (struct pod_owner){0};
    return (struct pod_owner){arena_printf(arena, "%s/%.253s", kind, name),
                              hash ? arena_printf(arena, "%.253s-%.63s", name, hash) : NULL};
}

struct pod_owner pod_owner_of(struct arena *arena, const char *pod, label_list labels)
{
    const char *job = label_value(labels, "batch.kubernetes.io/job-name") ?: label_value(labels, "job-name");
    const char *template_hash = label_value(labels, "pod-template-hash");
    const char *revision = label_value(labels, "controller-revision-hash");

    if (job)
        return owner(arena, "job", job, NULL);
    /* A StatefulSet puts the revision's whole name in that label. */
    if (label_value(labels, "statefulset.kubernetes.io/pod-name"))
        return owner(arena, "statefulset", without_last_part(arena, pod),
                     revision && strrchr(revision, '-') ? strrchr(revision, '-') + 1 : revision);
    if (revision && label_value(labels, "pod-template-generation"))
        return owner(arena, "daemonset", daemon_set_of(arena, pod), revision);
    if (!template_hash)
        return (struct pod_owner){0};
    return owner(arena, "deployment", deployment_of(arena, pod, arena_strndup(arena, template_hash, 63)),
                 template_hash);
}
