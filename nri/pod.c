#include "nri/pod.h"

#include <limits.h>

enum { LONGEST_TEXT = 1024, MOST_ANNOTATIONS = 256 };
enum { STATE_PAUSED = 2, STATE_RUNNING = 3 };
/* For a pod's name, Kubernetes cuts "OWNER-" to 58 bytes and adds five random letters. */
enum { LONGEST_GENERATED_PREFIX = 58, RANDOM_LETTERS = 5 };

struct pairs {
    Nri__Pair *const *items;
    size_t count;
};

static const char *value_of(struct pairs pairs, const char *key)
{
    each (pair, pairs)
        if (same((*pair)->key, key))
            return (*pair)->value;
    return NULL;
}

static const char *copy(struct arena *arena, const char *text)
{
    return arena_strndup(arena, text ?: "", LONGEST_TEXT);
}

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

static const char *owner(struct arena *arena, const char *kind, const char *name)
{
    return name && *name ? arena_printf(arena, "%s/%.*s", kind, LONGEST_TEXT, name) : "";
}

/* NRI does not pass a pod's owner, but each controller leaves its own labels. */
static const char *find_workload(struct arena *arena, const char *pod, struct pairs labels)
{
    const char *job = value_of(labels, "batch.kubernetes.io/job-name") ?: value_of(labels, "job-name");
    const char *hash = value_of(labels, "pod-template-hash");

    if (job)
        return owner(arena, "job", job);
    if (value_of(labels, "statefulset.kubernetes.io/pod-name"))
        return owner(arena, "statefulset", without_last_part(arena, pod));
    if (value_of(labels, "controller-revision-hash") && value_of(labels, "pod-template-generation"))
        return owner(arena, "daemonset", daemon_set_of(arena, pod));
    return hash ? owner(arena, "deployment", deployment_of(arena, pod, arena_strndup(arena, hash, 63))) : "";
}

struct nri_pod nri_pod_copy(struct arena *arena, const Nri__Pod *message)
{
    SCOPED_ARENA(scratch);
    const struct pairs annotations = {message->annotations, message->n_annotations};
    struct nri_pod pod = {.id = copy(arena, message->id),
                          .namespace = copy(arena, message->namespace_name),
                          .name = copy(arena, message->name),
                          .uid = copy(arena, message->uid),
                          .runtime_handler = copy(arena, message->runtime_handler)};

    pod.workload = copy(arena, find_workload(&scratch, pod.name, (struct pairs){message->labels, message->n_labels}));
    each (pair, annotations)
        if (starts_with((*pair)->key, ANNOTATION_PREFIX) && pod.annotations.count < MOST_ANNOTATIONS)
            *PUSH(arena, &pod.annotations) = (struct annotation){
                copy(arena, (*pair)->key), arena_strndup(arena, (*pair)->value, LONGEST_ANNOTATION + 1)};
    return pod;
}

size_t nri_pod_size(const struct nri_pod *pod)
{
    size_t size = 0;

    each (annotation, pod->annotations)
        size += strlen(annotation->key) + strlen(annotation->value);
    return size;
}

/* A pod can forge the annotations of the runtime that is not in use, so the running one's take precedence. */
static struct container find_image(struct arena *arena, const Nri__Container *message)
{
    const struct pairs annotations = {message->annotations, message->n_annotations};
    const Nri__Image *reported = message->image;
    const char *by_crio = value_of(annotations, "io.kubernetes.cri-o.ImageName");
    struct container found = {.image = value_of(annotations, "io.kubernetes.cri.image-name") ?: by_crio};

    if (same(value_of(annotations, "io.container.manager"), "cri-o")) {
        found.image = by_crio ?: found.image;
        container_take_crio_digests(arena, &found, value_of(annotations, CRIO_ANNOTATION_IMAGE_REFERENCE),
                                    value_of(annotations, CRIO_ANNOTATION_IMAGE_DIGESTS));
    }
    if (reported && *reported->name)
        found.image = reported->name;
    if (reported && *reported->config_digest)
        found.image_id = reported->config_digest;
    if (reported && *reported->digest)
        found.image_digest = reported->digest;
    return found;
}

static struct spec_resources find_resources(const Nri__LinuxPart *linux_part)
{
    const Nri__Cpu *cpu = linux_part && linux_part->resources ? linux_part->resources->cpu : NULL;
    int64_t adjustment = linux_part && linux_part->oom_score_adj ? linux_part->oom_score_adj->value : 0;

    return (struct spec_resources){cpu, cpu && cpu->shares ? cpu->shares->value : 0, 0, (uint64_t)MAX(adjustment, 0)};
}

struct nri_container nri_container_copy(struct arena *arena, const Nri__Container *message)
{
    SCOPED_ARENA(scratch);
    const struct container image = find_image(&scratch, message);

    return (struct nri_container){
        .id = copy(arena, message->id),
        .pod_id = copy(arena, message->pod_id),
        .name = copy(arena, message->name),
        .image = copy(arena, image.image),
        .image_id = copy(arena, image.image_id),
        .image_digest = copy(arena, image.image_digest),
        .cgroups_path = copy(arena, message->linux_part ? message->linux_part->cgroups_path : NULL),
        .resources = find_resources(message->linux_part),
        .pid = message->pid <= INT_MAX ? (pid_t)message->pid : 0,
        .has_started = message->state == STATE_RUNNING || message->state == STATE_PAUSED,
    };
}
