#include "engine/engines.h"

#include "base/child.h"
#include "base/file.h"
#include "base/process.h"

/* Kata's runtime adds these annotations itself. A tenant can set Kata's other annotations under any runtime. */
#define ANNOTATION_KATA_PREFIX "io.katacontainers.pkg.oci."
#define KATA "Kata"
#define GVISOR "gVisor"

enum { LONGEST_TEXT = 1024 };

const struct engine *const engines[] = {&podman_engine, &crio_engine, &containerd_engine, &docker_engine, NULL};

/* containerd comes last and takes whatever is left, because under CRI-O a pod can forge containerd's keys. */
static const struct engine_identity *const identities[] = {&crio_identity, &podman_identity, &docker_identity,
                                                           &containerd_identity};

strings engine_annotation_keys(struct arena *arena)
{
    strings all = {0};

    *PUSH(arena, &all) = ANNOTATION_MANAGER;
    *PUSH(arena, &all) = ANNOTATION_KATA_PREFIX;
    for (size_t i = 0; i < LENGTH(identities); i++) {
        const struct identity_keys *keys = identities[i]->keys;
        const char *const *others = identities[i]->other_keys;
        const char *named[] = {keys->name, keys->image,   keys->namespace, keys->pod, keys->uid,
                               keys->type, keys->runtime, others[0],       others[1], others[2]};

        for (size_t key = 0; key < LENGTH(named); key++)
            if (named[key])
                *PUSH(arena, &all) = named[key];
    }
    return all;
}

static const char *by_handler(const char *handler)
{
    if (strstr(handler, "kata"))
        return KATA;
    return strstr(handler, "runsc") || strstr(handler, "gvisor") ? GVISOR : NULL;
}

/* Dragonball runs inside Kata's shim. */
static bool is_hypervisor(const char *program)
{
    static const char *const names[] = {"qemu-system-", "qemu-kvm",   "cloud-hypervisor",    "firecracker",
                                        "jailer",       "stratovirt", "containerd-shim-kata"};

    for (size_t i = 0; i < LENGTH(names); i++)
        if (starts_with(program, names[i]))
            return true;
    return false;
}

/* As a container's first process, gVisor reports its own kernel, and Kata its hypervisor. */
static const char *by_process(pid_t pid)
{
    SCOPED_ARENA(scratch);
    const char *first_argument = sys_read(&scratch, NULL, "/proc/%d/cmdline", pid) ?: "";
    const char *program = basename(first_argument);

    if (same(program, "runsc-sandbox"))
        return GVISOR;
    /* A hypervisor in a pid namespace of its own is just the program of an ordinary container. */
    if (is_hypervisor(program) && process_pid_namespace(pid) == pid_namespace())
        return KATA;
    return NULL;
}

/* "Kata", "gVisor" or NULL. `handler` names the pod's RuntimeClass; it is NULL except under NRI. */
static const char *guest_runtime_of(const struct oci_state *state, const char *handler)
{
    if (oci_has_annotation_under(state, ANNOTATION_KATA_PREFIX))
        return KATA;
    return by_handler(handler ?: "") ?: by_process(state->pid);
}

static struct identity from_annotations(const struct oci_state *state, const struct identity_keys *keys)
{
    return (struct identity){
        .container.id = state->id,
        .container.name = oci_annotation(state, keys->name),
        .container.image = oci_annotation(state, keys->image),
        .container.pod.namespace = oci_annotation(state, keys->namespace),
        .container.pod.name = oci_annotation(state, keys->pod),
        .container.pod.uid = oci_annotation(state, keys->uid),
        .container.pod.workload = oci_annotation(state, ANNOTATION_WORKLOAD),
        .container.pod.revision = oci_annotation(state, ANNOTATION_REVISION),
        .is_pause = same(oci_annotation(state, keys->type), "sandbox"),
        .guest_runtime = guest_runtime_of(state, oci_annotation(state, keys->runtime)),
    };
}

static const struct engine_identity *find_creator(const struct oci_state *state)
{
    size_t index = 0;

    while (index + 1 < LENGTH(identities) && !identities[index]->is_creator(state))
        index++;
    return identities[index];
}

struct identity engine_identify(struct arena *arena, const struct oci_state *state)
{
    SCOPED_ARENA(scratch);
    const struct engine_identity *creator = find_creator(state);
    struct identity identity = from_annotations(state, creator->keys);
    struct container *container = &identity.container;
    const char **texts[] = {&container->id,           &container->name,          &container->image,
                            &container->pod.name,     &container->pod.namespace, &container->pod.uid,
                            &container->pod.workload, &container->pod.revision,  &container->pod.podman_name,
                            &container->image_id,     &container->image_digest};

    creator->add_details(&scratch, state, &identity);
    for (size_t i = 0; i < LENGTH(texts); i++) {
        const char *text = *texts[i];

        *texts[i] = text && *text ? arena_strndup(arena, text, LONGEST_TEXT) : NULL;
    }
    return identity;
}

bool engine_is_installed(const struct engine *engine, const struct config *config)
{
    SCOPED_ARENA(scratch);

    if (config->rootless && !engine->serves_rootless)
        return false;
    return program_path(&scratch, engine->program);
}
