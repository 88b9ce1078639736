#include "stacks/recording.h"

#include "base/clock.h"
#include "base/file.h"
#include "counters/open_result.h"
#include "counters/process_tree.h"
#include "stacks/sample.h"

#include <errno.h>
#include <sys/sysmacros.h>
#include <unistd.h>

/* These bound the recorder's memory. docs/limits.md lists them. */
enum { MOST_THREADS = 200000, LARGEST_HISTORY = 1000000 };
/*
 * From the first size on, each further step halves the share of the samples that is kept. At
 * the last, recording ends.
 */
enum { USUAL_STORE_BYTES = 48 << 20, STORE_STEP_BYTES = 8 << 20, MOST_STORE_BYTES = 160 << 20 };
enum { DRAIN_PERIOD_MS = 100 };
/* Processes that start by the thousand wake the recorder only this often. */
#define SHORTEST_PAUSE MILLISECOND

static union attr software_attr(uint64_t config)
{
    return attr_make(&(struct event){0}, &(struct encoding){.type = PERF_TYPE_SOFTWARE, .config = {config}}, true);
}

static int open_sleep_outputs(struct recording *recording, enum ring_kind kind, struct error *error)
{
    union attr attr = software_attr(PERF_COUNT_SW_BPF_OUTPUT);

    attr.known.sample_type = PERF_SAMPLE_RAW;
    attr.known.sample_period = 1;
    if (kind == RING_SLEEPS_WITH_STACK)
        sample_ask_for_stack(&attr);
    if (rings_open(&recording->rings, kind, attr, NULL, (struct ring_target){.cgroup = -1}, recording->request->cpus,
                   error) < 0)
        return -1;
    each (ring, recording->rings.all)
        if (ring->kind == kind &&
            sleeps_set_output(recording->bpf, kind == RING_SLEEPS_WITH_STACK, ring->cpu, ring->fds.items[0]) < 0)
            return fail_errno(error, "cannot connect its BPF program");
    return 0;
}

static void refuse_sleeps(struct recording *recording, enum status status, const char *reason)
{
    recording->bpf = NULL;
    recording->sleeps_status = status;
    recording->sleeps_reason = arena_strdup(recording->arena, reason);
}

static void prepare_sleeps(struct recording *recording)
{
    struct error error;

    if (host_uid() != 0) {
        refuse_sleeps(recording, STATUS_DENIED, "finding what a container waits for needs root, for BPF");
        return;
    }
    recording->bpf = sleeps_load(recording->request->counts_system_calls, &error);
    if (!recording->bpf || open_sleep_outputs(recording, RING_SLEEPS, &error) < 0 ||
        open_sleep_outputs(recording, RING_SLEEPS_WITH_STACK, &error) < 0)
        refuse_sleeps(recording, error.code == EPERM || error.code == EACCES ? STATUS_DENIED : STATUS_UNSUPPORTED,
                      error.message);
}

int recording_prepare(struct recording *recording, struct arena *arena, const struct stack_request *request,
                      struct error *error)
{
    *recording = (struct recording){arena,
                                    request,
                                    CODE_FILES(arena),
                                    STACK_STORE(arena),
                                    .rings.arena = arena,
                                    .started_ns = NEVER,
                                    .ended_ns = NEVER,
                                    .history_ended_ns = NEVER};
    recording->processes = PROCESSES(&recording->store, &recording->files);
    recording->processes.removes_jit_files = request->removes_jit_files;
    recording->history = HISTORY(&recording->store);
    recording->symbolizer = (struct symbolizer){request->symbolizer, &recording->files, .store = &recording->store};
    if (symbolizer_start(&recording->symbolizer, error) < 0)
        return -1;
    prepare_sleeps(recording);
    recording->kernel = kernel_symbols_read(arena);
    return 0;
}

static void refuse_sampling(struct recording *recording, enum weight weight, const struct error *error)
{
    bool is_denied = error->code == EACCES || error->code == EPERM;

    recording->samplings[weight].status = is_denied ? STATUS_DENIED : STATUS_UNSUPPORTED;
    recording->samplings[weight].reason =
        arena_printf(recording->arena, "%s%s%s", error->message, is_denied ? "; " : "",
                     is_denied ? perf_access_remedy(recording->arena) : "");
}

/* An ordinary user may be allowed to sample only user space. */
static void open_sampling(struct recording *recording, enum weight weight, union attr attr, const char *filter,
                          struct ring_target target, ranges cpus)
{
    enum ring_kind kind = weight == WEIGHT_CPU_TIME ? RING_CPU_SAMPLES : RING_EVENT_SAMPLES;
    struct error error;

    sample_ask_for_stack(&attr);
    if (rings_open(&recording->rings, kind, attr, filter, target, cpus, &error) == 0)
        return;
    if (error.code == EACCES && !attr.known.exclude_user && attr.known.type != PERF_TYPE_TRACEPOINT) {
        attr.known.exclude_kernel = attr.known.exclude_hv = attr.known.exclude_callchain_kernel = 1;
        recording->samplings[weight].lacks_kernel = true;
        if (rings_open(&recording->rings, kind, attr, filter, target, cpus, &error) == 0)
            return;
    }
    refuse_sampling(recording, weight, &error);
}

/*
 * The kernel can adjust the period to give as many samples as of CPU time. But it starts from a period of 1, and
 * throttles a frequent event until it has caught up. So the two events whose rate is roughly known get a fixed period,
 * a prime.
 */
static void choose_period(union attr *attr)
{
    uint32_t generic = (uint32_t)attr->known.config; /* on a hybrid CPU, the upper half is the PMU */

    if (attr->known.type == PERF_TYPE_HARDWARE &&
        (generic == PERF_COUNT_HW_CPU_CYCLES || generic == PERF_COUNT_HW_INSTRUCTIONS)) {
        attr->known.sample_period = 4999999;
        return;
    }
    attr->known.freq = 1;
    attr->known.sample_freq = SECOND / STACK_PERIOD_NS;
}

static void open_samplings(struct recording *recording, struct ring_target target)
{
    const struct event *event = recording->request->event;
    union attr attr = software_attr(PERF_COUNT_SW_CPU_CLOCK);

    attr.known.sample_period = STACK_PERIOD_NS;
    open_sampling(recording, WEIGHT_CPU_TIME, attr, NULL, target, recording->request->cpus);
    for (size_t i = 0; event && i < event->encodings.count; i++) {
        attr = attr_make(event, &event->encodings.items[i], true);
        choose_period(&attr);
        attr.known.sample_type = PERF_SAMPLE_PERIOD;
        attr.known.exclude_guest &= (event->modifiers & MODIFIER_HOST) != 0; /* which not every PMU can do */
        open_sampling(recording, WEIGHT_EVENT, attr, event->filter, target, event->encodings.items[i].cpus);
    }
}

static void start(struct recording *recording, uint64_t time_ns)
{
    recording->started_ns = time_ns + recording->request->delay_ns;
}

/* A user may seldom sample a cgroup, but may follow the tasks of a container of their own. */
void recording_attach(struct recording *recording, const struct cgroup *cgroup, pid_t pid, bool awaits_exec)
{
    struct error error = {.message = "the container has no cgroup of its own"};
    SCOPED_FD directory = cgroup ? cgroup_open(cgroup, &error) : -1;
    struct ring_target target = {.cgroup = directory};
    const ranges cpus = recording->request->cpus;
    union attr attr = attr_dummy();

    attr.known.task = attr.known.comm = attr.known.comm_exec = attr.known.mmap = attr.known.mmap2 = 1;
    int result = directory < 0 ? -1 : rings_open(&recording->rings, RING_PROCESSES, attr, NULL, target, cpus, &error);
    if (result < 0 && pid) {
        recording->follows_tasks = true;
        target = (struct ring_target){-1, process_tree_threads(recording->arena, pid)};
        result = rings_open(&recording->rings, RING_PROCESSES, attr, NULL, target, cpus, &error);
    }
    if (result < 0) {
        refuse_sampling(recording, WEIGHT_CPU_TIME, &error);
        refuse_sampling(recording, WEIGHT_EVENT, &error);
    } else {
        open_samplings(recording, target);
    }
    if (recording->bpf && (result < 0 || !cgroup || cgroup->version != 2))
        refuse_sleeps(recording, STATUS_UNSUPPORTED,
                      "it needs a cgroup of the container's own, with perf_event on cgroup v2");
    if (recording->bpf)
        sleeps_follow(recording->bpf, cgroup->id);
    recording->first_pid = awaits_exec ? pid : 0;
    if (!awaits_exec)
        start(recording, monotonic_ns());
}

static struct stored_stack *add_stack(struct recording *recording, const struct stack_sample *sample)
{
    const struct sampled_thread *thread = processes_thread(&recording->processes, sample->pid, sample->tid);
    struct location *locations[MOST_FRAMES + 1];
    location_list stack = {locations, 0};

    each (address, sample->kernel_chain) {
        uint64_t instruction = *address - (stack.count > 0); /* all but the first are return addresses */

        if (*address < (uint64_t)PERF_CONTEXT_MAX && stack.count < MOST_FRAMES / 2)
            locations[stack.count++] = kernel_symbols_locate(recording->kernel, &recording->store, instruction);
    }
    recording->has_32_bit_code |= sample->user_kind == USER_32_BIT;
    if (sample->user_kind != USER_64_BIT || thread->process->is_in_exec ||
        !unwind(&recording->symbolizer, thread->process, &sample->user, &stack))
        locations[stack.count++] = stack_store_named_location(&recording->store, FRAME_UNKNOWN, NULL, "unknown");
    return stack_store_add(&recording->store, thread->process->command, thread->name, stack);
}

static bool keeps_history(struct recording *recording, uint64_t time_ns)
{
    if (recording->history.size >= LARGEST_HISTORY)
        recording->history_ended_ns = MIN(recording->history_ended_ns, time_ns);
    return recording->bpf && recording->history_ended_ns == NEVER;
}

static void name_in_history(struct recording *recording, pid_t pid, pid_t tid)
{
    struct thread_history *thread = history_thread(&recording->history, tid);

    thread->pid = pid;
    thread->name = processes_thread(&recording->processes, pid, tid)->name;
}

static void take_sample(struct recording *recording, enum weight weight, const struct perf_event_header *record,
                        uint64_t time_ns)
{
    const struct stack_sample sample =
        sample_read(record, weight == WEIGHT_EVENT ? SAMPLE_WITH_PERIOD : SAMPLE_PLAIN, true);
    struct sampling *sampling = &recording->samplings[weight];
    uint64_t period = weight == WEIGHT_EVENT ? sample.period : STACK_PERIOD_NS;

    sampling->seen_weight += period;
    if (time_ns < recording->started_ns)
        return;
    sampling->passed_weight += period;
    if (++sampling->passed <
        UINT64_C(1) << MIN(excess(recording->store.bytes + STORE_STEP_BYTES, USUAL_STORE_BYTES) / STORE_STEP_BYTES, 16))
        return;

    struct stored_stack *stack = add_stack(recording, &sample);
    stack->weights[weight] += sampling->passed_weight;
    sampling->passed = sampling->passed_weight = 0;
    sampling->samples++;
    if (weight == WEIGHT_CPU_TIME && keeps_history(recording, time_ns))
        history_cpu_sample(&recording->history, sample.tid, (struct timed_stack){time_ns, stack});
}

static void take_sleep(struct recording *recording, bool has_stack, const struct perf_event_header *record,
                       uint64_t time_ns)
{
    const struct stack_sample sample = sample_read(record, SAMPLE_WITH_RAW_DATA, has_stack);
    struct sleep_event event;

    if (recording->started_ns == NEVER || !keeps_history(recording, time_ns))
        return;
    memcpy(&event, sample.raw_data, sizeof event);
    if (event.type == EVENT_SLEEP)
        name_in_history(recording, sample.pid, sample.tid);
    history_add_event(&recording->history, &event,
                      (struct timed_stack){time_ns, has_stack ? add_stack(recording, &sample) : NULL});
}

/* The records of perf_event_open(2) that describe processes. */
union process_record {
    struct {
        struct perf_event_header header;
        pid_t pid, parent_pid, tid, parent_tid;
    } task;
    struct {
        struct perf_event_header header;
        pid_t pid, tid;
        char name[16];
    } comm;
    struct {
        struct perf_event_header header;
        pid_t pid, tid;
        uint64_t start, length, offset;
        uint32_t major, minor;
        uint64_t inode, generation;
        uint32_t protection, flags;
    } mmap; /* the path follows */
};

static void take_process_record(struct recording *recording, const struct perf_event_header *header, uint64_t time_ns)
{
    struct processes *processes = &recording->processes;
    union process_record record = {0};

    memcpy(&record, header, MIN(header->size, sizeof record));

    bool is_exec = header->type == PERF_RECORD_COMM && header->misc & PERF_RECORD_MISC_COMM_EXEC;
    if (recording->started_ns == NEVER && is_exec && record.comm.pid == recording->first_pid)
        start(recording, time_ns);
    if (recording->started_ns == NEVER)
        return;
    if (header->type == PERF_RECORD_COMM) {
        processes_rename(processes, record.comm.pid, record.comm.tid, record.comm.name, is_exec);
    } else if (header->type == PERF_RECORD_MMAP2) {
        processes_map(processes, record.mmap.tid,
                      &(struct mapped_file){record.mmap.pid, record.mmap.start, record.mmap.start + record.mmap.length,
                                            record.mmap.offset, makedev(record.mmap.major, record.mmap.minor),
                                            record.mmap.inode, record.mmap.generation,
                                            (const char *)header + sizeof record.mmap});
    } else if (header->type == PERF_RECORD_FORK) {
        processes_fork(processes, record.task.pid, record.task.tid, record.task.parent_pid, record.task.parent_tid);
        if (time_ns < recording->started_ns && record.task.pid == record.task.tid)
            processes_thread(processes, record.task.pid, record.task.tid)->process->parent_command = NULL;
        history_fork(&recording->history, record.task.tid, record.task.parent_tid, time_ns);
    } else if (header->type == PERF_RECORD_EXIT) {
        processes_exit(processes, record.task.pid, record.task.tid);
        history_exit(&recording->history, record.task.tid, time_ns);
    }
}

static void take_loss(struct recording *recording, enum ring_kind kind, uint64_t count, uint64_t time_ns)
{
    if (kind == RING_PROCESSES) {
        recording->has_lost_processes = true;
        if (recording->started_ns == NEVER)
            start(recording, time_ns);
        processes_reload(&recording->processes);
    } else if (kind == RING_CPU_SAMPLES || kind == RING_EVENT_SAMPLES) {
        recording->samplings[kind == RING_CPU_SAMPLES ? WEIGHT_CPU_TIME : WEIGHT_EVENT].lost += count;
    } else if (keeps_history(recording, time_ns)) {
        recording->lost_sleeps += count;
    }
}

static void take_record(void *context, enum ring_kind kind, const struct perf_event_header *record, uint64_t time_ns)
{
    struct recording *recording = context;

    if (record->type == PERF_RECORD_LOST)
        take_loss(recording, kind, ((const uint64_t *)(const void *)record)[2], time_ns);
    else if (kind == RING_PROCESSES)
        take_process_record(recording, record, time_ns);
    else if (record->type == PERF_RECORD_THROTTLE && kind == RING_EVENT_SAMPLES)
        recording->samplings[WEIGHT_EVENT].throttles++;
    else if (record->type != PERF_RECORD_SAMPLE)
        return;
    else if (kind == RING_CPU_SAMPLES || kind == RING_EVENT_SAMPLES)
        take_sample(recording, kind == RING_CPU_SAMPLES ? WEIGHT_CPU_TIME : WEIGHT_EVENT, record, time_ns);
    else
        take_sleep(recording, kind == RING_SLEEPS_WITH_STACK, record, time_ns);
}

void recording_run(struct recording *recording, int stop_fd)
{
    for (bool is_stopped = false; !is_stopped && !recording->is_full;) {
        is_stopped = rings_wait(&recording->rings, stop_fd, DRAIN_PERIOD_MS);
        recording->ended_ns = monotonic_ns();
        if (is_stopped) {
            recording->samplings[WEIGHT_CPU_TIME].counted = rings_count(&recording->rings, RING_CPU_SAMPLES);
            recording->samplings[WEIGHT_EVENT].counted = rings_count(&recording->rings, RING_EVENT_SAMPLES);
        }
        rings_drain(&recording->rings, take_record, recording);
        recording->is_full =
            recording->store.bytes > MOST_STORE_BYTES || recording->history.threads.count > MOST_THREADS;
        sleep_ns(excess(recording->ended_ns + SHORTEST_PAUSE, monotonic_ns()));
    }
    for (enum ring_kind kind = 0; kind < RING_KIND_COUNT; kind++) {
        uint64_t lost = rings_unannounced_losses(&recording->rings, kind);

        if (lost)
            take_loss(recording, kind, lost, recording->ended_ns);
    }
    rings_close(&recording->rings);
    if (recording->bpf)
        sleeps_follow(recording->bpf, 0);
    processes_finish(&recording->processes);
    symbolizer_name_all(&recording->symbolizer);
    symbolizer_stop(&recording->symbolizer);
}
