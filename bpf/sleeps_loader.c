#include "bpf/sleeps_loader.h"

#include "base/process.h"
#include "bpf/object.h"

#include <sleeps.skel.h>

#define WHAT "the tracing of sleeps"

static int load(struct sleeps_bpf *bpf, const struct btf *kernel, bool counts_system_calls, struct error *error)
{
    for (struct bpf_program *program = NULL; (program = bpf_object__next_program(bpf->obj, program));)
        program_load_if(program, kernel, program != bpf->progs.on_system_call || counts_system_calls);
    if (object_load(bpf->obj, WHAT, error) < 0)
        return -1;
    return sleeps_bpf__attach(bpf) < 0 ? fail_to_load(error, WHAT, "attaching the program") : 0;
}

struct sleeps_bpf *sleeps_load(bool counts_system_calls, struct error *error)
{
    SCOPED_KERNEL_TYPES(kernel);

    if (!kernel || !kernel_has(KERNEL_BPF_TASK_REGISTERS)) {
        error_set(error, "it needs Linux %s with BTF", kernel_probes[KERNEL_BPF_TASK_REGISTERS].since);
        return NULL;
    }

    struct sleeps_bpf *bpf = sleeps_bpf__open();
    if ((bpf ? load(bpf, kernel, counts_system_calls, error) : fail_to_load(error, WHAT, "opening the program")) == 0)
        return bpf;
    sleeps_bpf__destroy(bpf);
    return NULL;
}

int sleeps_set_output(struct sleeps_bpf *bpf, bool with_stack, int cpu, int fd)
{
    return bpf_map_update_elem(bpf_map__fd(with_stack ? bpf->maps.events_with_stack : bpf->maps.events), &cpu, &fd,
                               BPF_ANY) < 0
               ? -1
               : 0;
}

void sleeps_follow(struct sleeps_bpf *bpf, uint64_t cgroup_id)
{
    const struct sleeps_bpf__bss variables = {.cgroup_id = cgroup_id, .pid_namespace = (uint32_t)pid_namespace()};

    bpf_map_update_elem(bpf_map__fd(bpf->maps.bss), &(uint32_t){0}, &variables, BPF_ANY);
}

void sleeps_read_system_calls(const struct sleeps_bpf *bpf, uint64_t counts[MOST_SYSTEM_CALLS])
{
    SCOPED_ARENA(scratch);
    size_t cpus = (size_t)MAX(libbpf_num_possible_cpus(), 1);
    uint64_t *by_cpu = NEW(&scratch, uint64_t, cpus);

    for (uint32_t number = 0; number < MOST_SYSTEM_CALLS; number++) {
        bool is_read = bpf_map_lookup_elem(bpf_map__fd(bpf->maps.system_calls), &number, by_cpu) == 0;

        counts[number] = 0;
        for (size_t cpu = 0; is_read && cpu < cpus; cpu++)
            counts[number] += by_cpu[cpu];
    }
}
