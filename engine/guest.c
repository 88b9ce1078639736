#include "engine/guest.h"

#include "base/file.h"
#include "base/process.h"

#define KATA "Kata"
#define GVISOR "gVisor"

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

/* In place of a container's first process, gVisor gives that of its kernel, and Kata that of its hypervisor. */
static const char *by_process(pid_t pid)
{
    SCOPED_ARENA(scratch);
    const char *first_argument = sys_read(&scratch, NULL, "/proc/%d/cmdline", pid) ?: "";
    const char *program = basename(first_argument);

    if (same(program, "runsc-sandbox"))
        return GVISOR;
    /* One in a pid namespace of its own is what an ordinary container runs. */
    if (is_hypervisor(program) && process_pid_namespace(pid) == pid_namespace())
        return KATA;
    return NULL;
}

const char *guest_runtime_of(const struct oci_state *state, const char *handler)
{
    if (oci_has_annotation_under(state, ANNOTATION_KATA_PREFIX))
        return KATA;
    return by_handler(handler ?: "") ?: by_process(state->pid);
}
