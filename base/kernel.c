#include "base/kernel.h"

#include <linux/landlock.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

const struct kernel_probe kernel_probes[KERNEL_FEATURE_COUNT] = {
    [KERNEL_BTF] = {"BTF", "5.4", "the shared backend and attribution cannot be loaded", PROBE_FILE,
                    "/sys/kernel/btf/vmlinux"},
    [KERNEL_LANDLOCK] = {"Landlock", "5.13", "keepers are confined with detached mounts instead", PROBE_LANDLOCK},
    [KERNEL_BPF_TASK_REGISTERS] = {"BPF access to a task's registers", "5.15",
                                   "--stacks and compare cannot say what a container waits for", PROBE_VERSION},
    [KERNEL_ZOMBIE_STATUS] = {"exit status of zombies in /proc", "5.17",
                              "the exit status of a container that is reaped late may be missing", PROBE_VERSION},
    [KERNEL_BPF_PERCPU_LOOKUP] = {"BPF look-up on other CPUs", "5.19",
                                  "the shared backend cannot tell the runtime's set-up from the program",
                                  PROBE_PERCPU_HELPER},
    [KERNEL_BPF_ALLOCATOR] = {"BPF memory allocator", "6.1", "the shared backend takes no samples for timelines",
                              PROBE_BTF_TYPE, "bpf_mem_alloc"},
    [KERNEL_BPF_CAST] = {"BPF loads from any kernel address", "6.2", "the shared backend adds more to a context switch",
                         PROBE_BTF_TYPE, "bpf_rdonly_cast"},
    [KERNEL_ONE_PERF_CONTEXT] = {"single perf context for each CPU", "6.2",
                                 "a keeper of hardware events needs one more fd for each CPU", PROBE_VERSION},
    [KERNEL_PIDFD_EXIT_STATUS] = {"exit status through a pidfd", "6.15",
                                  "a run that has a keeper may lack its exit status, unless conmon records it",
                                  PROBE_VERSION},
    [KERNEL_SCHED_EXIT_TRACEPOINT] = {"sched_exit_tp tracepoint", "6.16",
                                      "an unannounced task switch makes the shared backend's counts incomplete",
                                      PROBE_BTF_TYPE, "btf_trace_sched_exit_tp"},
};

bool kernel_has(enum kernel_feature feature)
{
    const struct kernel_probe *probe = &kernel_probes[feature];
    struct utsname system;

    if (probe->method == PROBE_FILE)
        return access(probe->subject, F_OK) == 0;
    if (probe->method == PROBE_LANDLOCK)
        return syscall(__NR_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION) > 0;
    return probe->method == PROBE_VERSION && uname(&system) == 0 && strverscmp(system.release, probe->since) >= 0;
}
