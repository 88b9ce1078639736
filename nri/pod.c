#include "nri/pod.h"

#include "engine/pod_owner.h"

#include <limits.h>

enum { LONGEST_TEXT = 1024, MOST_ANNOTATIONS = 256 };
enum { STATE_PAUSED = 2, STATE_RUNNING = 3 };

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

struct nri_pod nri_pod_copy(struct arena *arena, const Nri__Pod *message)
{
    SCOPED_ARENA(scratch);
    const struct pairs annotations = {message->annotations, message->n_annotations};
    struct nri_pod pod = {.id = copy(arena, message->id),
                          .namespace = copy(arena, message->namespace_name),
                          .name = copy(arena, message->name),
                          .uid = copy(arena, message->uid),
                          .runtime_handler = copy(arena, message->runtime_handler)};
    label_list labels = {0};

    for (size_t i = 0; i < message->n_labels; i++)
        *PUSH(&scratch, &labels) = (struct label){message->labels[i]->key, message->labels[i]->value};

    const struct pod_owner owner = pod_owner_of(&scratch, pod.name, labels);
    pod.workload = copy(arena, owner.workload);
    pod.revision = copy(arena, owner.revision);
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
