#include "selftest/subject.h"

#include "base/clock.h"
#include "base/file.h"
#include "counters/workloads.h"
#include "model/status.h"

#include <inttypes.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define CGROUP_PREFIX "oci-perf-selftest-"

enum {
    LOOP_STEPS = 20000000,
    BRANCH_STEPS = 2000000,
    NEAR_STEPS = 2000000,
    RING_BYTES = 64 << 20,
    FAULTS = 1000,
    MAJOR_FAULTS = 20,
    NAPS = 100,
    HOPS = 20,
    SYSTEM_CALLS = 10000,
};

struct request {
    enum work work;
    int cpu;
};

struct worker {
    cpu_set_t allowed;
    int cpu;
    struct rings rings;
    char *pages; /* that the next workload is to fault in */
    size_t page_count;
};

static struct steps exactly(uint64_t count)
{
    return (struct steps){count, count};
}

static bool move_to(int cpu)
{
    cpu_set_t only;

    CPU_ZERO(&only);
    CPU_SET((size_t)cpu, &only);
    return sched_setaffinity(0, sizeof only, &only) == 0;
}

static struct rusage usage(void)
{
    struct rusage so_far = {0};

    getrusage(RUSAGE_SELF, &so_far);
    return so_far;
}

static void map_pages(struct worker *worker, size_t count, int flags, int fd)
{
    size_t bytes = count * (size_t)getpagesize();

    worker->pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags, fd, 0);
    worker->page_count = worker->pages == MAP_FAILED ? 0 : count;
    if (!worker->page_count)
        return;
    madvise(worker->pages, bytes, MADV_NOHUGEPAGE);
    madvise(worker->pages, bytes, MADV_RANDOM);
}

static void unmap_pages(struct worker *worker)
{
    if (worker->page_count)
        munmap(worker->pages, worker->page_count * (size_t)getpagesize());
    worker->page_count = 0;
}

/* Maps an unnamed file whose pages are on the disk but not in the page cache. */
static void map_pages_on_disk(struct worker *worker)
{
    SCOPED_FD file = open("/var/tmp", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    size_t bytes = MAJOR_FAULTS * (size_t)getpagesize();

    if (file < 0 || write_all(file, worker->rings.memory, bytes) < 0 || fdatasync(file) < 0)
        return;
    posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
    map_pages(worker, MAJOR_FAULTS, MAP_PRIVATE, file);
}

/* How long this thread has waited for a CPU; 0 if the kernel does not say. */
static uint64_t waited_ns(void)
{
    SCOPED_ARENA(scratch);
    strings fields = split(&scratch, sys_read(&scratch, NULL, "/proc/thread-self/schedstat"), " ");
    uint64_t waited = 0;

    return fields.count > 1 && parse_u64(fields.items[1], &waited) ? waited : 0;
}

/* The kernel's own account of CPU time leaves out what a hypervisor took, and perf's clocks do not. */
static struct steps spin(void)
{
    uint64_t began_ns = monotonic_ns(), waited_before_ns = waited_ns();
    uint64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

    while (clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns < 20 * MILLISECOND)
        work_loop(LOOP_STEPS / 100);
    cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;

    uint64_t off_cpu_ns = excess(waited_ns(), waited_before_ns);
    return (struct steps){cpu_ns, excess(monotonic_ns() - began_ns, off_cpu_ns)};
}

static struct steps read_pages(struct worker *worker)
{
    long before = usage().ru_majflt;

    for (size_t page = 0; page < worker->page_count; page++)
        (void)((volatile char *)worker->pages)[page * (size_t)getpagesize()];
    return exactly((uint64_t)(usage().ru_majflt - before));
}

static struct steps nap(void)
{
    struct rusage before = usage();

    for (int i = 0; i < NAPS; i++)
        sleep_ns(100 * MICROSECOND);

    struct rusage after = usage();
    return exactly((uint64_t)(after.ru_nvcsw + after.ru_nivcsw - before.ru_nvcsw - before.ru_nivcsw));
}

static struct steps hop(struct worker *worker)
{
    int other = 0;
    uint64_t hops = 0;

    while (other < CPU_SETSIZE && (other == worker->cpu || !CPU_ISSET((size_t)other, &worker->allowed)))
        other++;
    while (other < CPU_SETSIZE && hops < HOPS && move_to(hops % 2 ? worker->cpu : other))
        hops++;
    return exactly(hops);
}

/* Does what must come before the workload and must not be counted. */
static void prepare(struct worker *worker, enum work work)
{
    if (work == WORK_FAULTS)
        map_pages(worker, FAULTS, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    else if (work == WORK_MAJOR_FAULTS)
        map_pages_on_disk(worker);
    else if (work == WORK_FAR_CHASE || work == WORK_CALLS)
        rings_make_cold(&worker->rings);
}

static struct steps run_workload(struct worker *worker, enum work work)
{
    switch (work) {
    case WORK_SPIN:
        return spin();
    case WORK_FAULTS:
        for (size_t page = 0; page < worker->page_count; page++)
            ((volatile char *)worker->pages)[page * (size_t)getpagesize()] = 1;
        return exactly(worker->page_count);
    case WORK_MAJOR_FAULTS:
        return read_pages(worker);
    case WORK_NAPS:
        return nap();
    case WORK_HOPS:
        return hop(worker);
    case WORK_SYSTEM_CALLS:
        for (int i = 0; i < SYSTEM_CALLS; i++)
            syscall(SYS_getppid);
        return exactly(SYSTEM_CALLS);
    case WORK_LOOP:
        work_loop(LOOP_STEPS);
        return exactly(LOOP_STEPS);
    case WORK_RANDOM_BRANCHES:
    case WORK_STEADY_BRANCHES:
        work_branches(BRANCH_STEPS, work == WORK_RANDOM_BRANCHES);
        return exactly(BRANCH_STEPS);
    case WORK_FAR_CHASE:
        work_chase(worker->rings.far, worker->rings.far_steps);
        return exactly(worker->rings.far_steps);
    case WORK_NEAR_CHASE:
        work_chase(worker->rings.near, NEAR_STEPS);
        return exactly(NEAR_STEPS);
    case WORK_CALLS:
        if (!worker->rings.has_code)
            break;
        work_calls(&worker->rings);
        return exactly(worker->rings.pages);
    case WORK_COUNT:
        break;
    }
    return exactly(0);
}

static const struct {
    const char *name, *obstacle;
} workloads[WORK_COUNT] = {
    [WORK_SPIN] = {"20 ms of CPU time", NULL},
    [WORK_FAULTS] = {"fresh pages", "there is no memory for its workload"},
    [WORK_MAJOR_FAULTS] = {"pages from the disk", "its workload needs /var/tmp on a disk"},
    [WORK_NAPS] = {"short sleeps", NULL},
    [WORK_HOPS] = {"moves between two CPUs", "its workload needs two CPUs"},
    [WORK_SYSTEM_CALLS] = {"system calls", NULL},
    [WORK_LOOP] = {"a counted loop", NULL},
    [WORK_RANDOM_BRANCHES] = {"random branches", NULL},
    [WORK_STEADY_BRANCHES] = {"predictable branches", NULL},
    [WORK_FAR_CHASE] = {"pointers beyond caches and TLB", NULL},
    [WORK_NEAR_CHASE] = {"pointers inside L1 and TLB", NULL},
    [WORK_CALLS] = {"calls beyond the TLB", "its workload needs executable memory, which this system forbids"},
};

const char *work_name(enum work work)
{
    return workloads[work].name;
}

const char *work_obstacle(enum work work)
{
    return workloads[work].obstacle ?: "its workload did nothing";
}

static bool receive_message(int socket, void *message, size_t size)
{
    return recv(socket, message, size, 0) == (ssize_t)size;
}

static bool send_message(int socket, const void *message, size_t size)
{
    return send(socket, message, size, MSG_NOSIGNAL) == (ssize_t)size;
}

/* The child's loop: receives a request, confirms it, awaits a start byte, and sends the steps. */
static void serve(int socket)
{
    struct worker worker = {0};
    struct request request;
    char start;

    if (sched_getaffinity(0, sizeof worker.allowed, &worker.allowed) < 0 ||
        rings_make(RING_BYTES, &worker.rings, &(struct error){0}) < 0)
        return;
    rings_add_code(&worker.rings);
    while (receive_message(socket, &request, sizeof request)) {
        worker.cpu = request.cpu;
        move_to(request.cpu);
        unmap_pages(&worker);
        prepare(&worker, request.work);
        if (!send_message(socket, "", 1) || !receive_message(socket, &start, 1))
            return;

        struct steps steps = run_workload(&worker, request.work);
        send_message(socket, &steps, sizeof steps);
    }
}

/* Removes the cgroups of selftests that were killed. The kernel refuses to remove a cgroup with a process. */
static void remove_abandoned_cgroups(struct arena *arena, const char *parent)
{
    strings names = sys_list(arena, NULL, "%s", parent);
    uint64_t pid;

    each (name, names) {
        if (!starts_with(*name, CGROUP_PREFIX) || !parse_u64(*name + strlen(CGROUP_PREFIX), &pid))
            continue;
        if (access(arena_printf(arena, "/proc/%" PRIu64, pid), F_OK) < 0)
            rmdir(arena_printf(arena, "%s/%s", parent, *name));
    }
}

static int move_to_own_cgroup(struct arena *arena, struct test_subject *subject, struct error *error)
{
    struct cgroup parent;

    if (cgroup_of_self(arena, &parent, error) < 0)
        return -1;
    remove_abandoned_cgroups(arena, parent.directory);

    const char *directory = arena_printf(arena, "%s/" CGROUP_PREFIX "%d", parent.directory, subject->pid);
    if (mkdir(directory, 0755) < 0)
        return fail_errno(error, "cannot make a cgroup in %s", parent.directory);
    subject->cgroup.directory = directory;

    SCOPED_FD members = open(arena_printf(arena, "%s/cgroup.procs", directory), O_WRONLY | O_CLOEXEC);
    const char *pid = arena_printf(arena, "%d", subject->pid);
    struct cgroup own;
    if (members < 0 || write_all(members, pid, strlen(pid)) < 0)
        return fail_errno(error, "cannot move a process to %s", directory);
    if (cgroup_of_container(arena, NULL, subject->pid, &own, error) < 0)
        return -1;
    subject->cgroup = own;
    return 0;
}

int test_subject_start(struct arena *arena, struct test_subject *subject, struct error *error)
{
    struct error problem;
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return fail_errno(error, "socketpair");
    subject->socket = ends[0];
    subject->pid = fork();
    if (subject->pid == 0) {
        close(ends[0]);
        serve(ends[1]);
        _exit(0);
    }
    fd_close(&ends[1]);
    if (subject->pid < 0)
        return fail_errno(error, "cannot start the workloads' process");
    if (move_to_own_cgroup(arena, subject, &problem) < 0)
        subject->cgroup_problem = arena_strdup(arena, problem.message);

    /* A first workload shows that the child is alive, so that no backend is blamed for its death. */
    struct steps steps;
    if (test_subject_prepare(subject, WORK_SYSTEM_CALLS, sched_getcpu(), error) < 0)
        return -1;
    return test_subject_work(subject, &steps, error);
}

void test_subject_stop(struct test_subject *subject)
{
    fd_close(&subject->socket);
    if (subject->pid > 0)
        waitpid(subject->pid, NULL, 0);
    if (subject->cgroup.directory)
        rmdir(subject->cgroup.directory);
}

static int ask(const struct test_subject *subject, const void *request, size_t request_size, void *reply,
               size_t reply_size, struct error *error)
{
    if (send_message(subject->socket, request, request_size) && receive_message(subject->socket, reply, reply_size))
        return 0;
    return fail(error, "the workloads' process has died; it needs %d MiB of memory", RING_BYTES >> 20);
}

int test_subject_prepare(const struct test_subject *subject, enum work work, int cpu, struct error *error)
{
    return ask(subject, &(struct request){work, cpu}, sizeof(struct request), &(char){0}, 1, error);
}

int test_subject_work(const struct test_subject *subject, struct steps *steps, struct error *error)
{
    return ask(subject, "", 1, steps, sizeof *steps, error);
}
