#include "bpf/object.h"

#include "base/file.h"
#include "base/log.h"
#include "bpf/pins.h"

#include <errno.h>

static int print_libbpf(enum libbpf_print_level level, const char *format, va_list arguments)
{
    return level == LIBBPF_WARN && log_is_verbose() ? vfprintf(stderr, format, arguments) : 0;
}

struct btf *kernel_types_load(void)
{
    libbpf_set_print(print_libbpf);
    return btf__load_vmlinux_btf();
}

void kernel_types_free(struct btf **types)
{
    btf__free(*types);
}

bool kernel_has_bpf(const struct btf *types, enum kernel_feature feature)
{
    const struct kernel_probe *probe = &kernel_probes[feature];

    if (probe->method == PROBE_BTF_TYPE)
        return types && btf__find_by_name(types, probe->subject) > 0;
    if (probe->method == PROBE_PERCPU_HELPER)
        return libbpf_probe_bpf_helper(BPF_PROG_TYPE_RAW_TRACEPOINT, BPF_FUNC_map_lookup_percpu_elem, NULL) > 0;
    return kernel_has(feature);
}

bool program_load_if(struct bpf_program *program, const struct btf *kernel, bool wanted)
{
    SCOPED_ARENA(scratch);
    const char *type = arena_printf(&scratch, "btf_trace_%s", strchr(bpf_program__section_name(program), '/') + 1);
    bool loads = wanted && kernel && btf__find_by_name_kind(kernel, type, BTF_KIND_TYPEDEF) > 0;

    bpf_program__set_autoload(program, loads);
    return loads;
}

/* Finds the verifier's reason in its log: the last line before the closing summary. */
static const char *verdict_in(struct arena *arena, const char *log)
{
    enum { TAIL = 1000 };
    strings lines = split(arena, log + excess(strlen(log), TAIL), "\n");

    while (lines.count && starts_with(lines.items[lines.count - 1], "processed "))
        lines.count--;
    return lines.count ? lines.items[lines.count - 1] : NULL;
}

/* The verifier gives EACCES too, so only its log tells its refusal from a lack of privilege. */
int object_load(struct bpf_object *object, const char *what, struct error *error)
{
    enum { LOG_BYTES = 16 << 20 }; /* its pages are not touched unless the verifier writes to them */
    SCOPED_ARENA(scratch);
    char *log = arena_alloc(&scratch, LOG_BYTES, 1);

    for (struct bpf_program *program = NULL; (program = bpf_object__next_program(object, program));)
        bpf_program__set_log_buf(program, log, LOG_BYTES);
    if (bpf_object__load(object) == 0)
        return 0;

    const char *verdict = verdict_in(&scratch, log);
    if (!verdict)
        return fail_to_load(error, what, "loading the program");
    if (log_is_verbose())
        fputs(log, stderr);
    return fail(error,
                "this kernel's verifier refuses the BPF program of %s: \"%s\". From Linux 5.11 on that is a fault of "
                "oci-perf; please report it with the output of --verbose",
                what, verdict);
}

static int pin(int fd, struct pin_place place, const char *name)
{
    SCOPED_ARENA(scratch);

    return bpf_obj_pin(fd, pin_path(&scratch, place.bpf_dir, arena_printf(&scratch, "%s%s", place.prefix, name)));
}

/* A tracing program stays attached as long as its link is pinned. Any other is pinned itself, to be run on demand. */
static int pin_program(const struct bpf_program *program, struct pin_place place)
{
    if (bpf_program__type(program) != BPF_PROG_TYPE_TRACING)
        return pin(bpf_program__fd(program), place, bpf_program__name(program));

    SCOPED_FD link = bpf_raw_tracepoint_open(NULL, bpf_program__fd(program));
    return link < 0 ? -1 : pin(link, place, bpf_program__name(program));
}

int object_pin(const struct bpf_object *object, struct bpf_map *const *maps, struct pin_place place)
{
    for (struct bpf_program *program = NULL; (program = bpf_object__next_program(object, program));)
        if (bpf_program__fd(program) >= 0 && pin_program(program, place) < 0)
            return -1;
    for (; *maps; maps++)
        if (pin(bpf_map__fd(*maps), place, bpf_map__name(*maps)) < 0)
            return -1;
    return 0;
}

int fail_to_load(struct error *error, const char *what, const char *step)
{
    if (errno == EPERM || errno == EACCES)
        return fail_errno(error, "the kernel denies %s (it needs BPF: root, and no lockdown): %s", what, step);
    return fail_errno(error, "this kernel cannot run %s (it needs Linux 5.11 with BTF; --verbose says more): %s", what,
                      step);
}
