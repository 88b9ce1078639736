/*
 * Work whose true count is known. The arguments are steps, done in order:
 *
 *   hold CGROUP   go on as a container would: a new process in that cgroup ("-" for none), which waits for SIGUSR1.
 *                 Its pid is printed.
 *   pause         wait for SIGUSR1         faults N   touch N fresh pages      getppid N  make N system calls
 *   spin MS       use that much CPU time   sleep MS                            loop N     retire N instructions
 *   pin CPU       join CGROUP              fork       go on in a child         say TEXT   exit STATUS
 *   await PID     wait for any process to end                spawn N    start N children that exit at once, in turn
 *   naps N        N times: retire 1,000 instructions, and sleep for 1 ms
 *   sync N        N times: write a page to a file here, and wait for the disk       crash N    fault (11), or trap
 *   reread MIB    write a file of that size here, then read it ten times           name NAME  take that name
 *   passes N      from now on, read such a file N times             keep N     touch N pages, and keep them
 *   workers N     do the rest in N children at once, and wait for them
 *   repeat N      do the rest N times                       read FILE  read that file as often as "passes" says
 *   fill FILE     write 100 MiB to that file, and do not wait for the disk
 *   populate N    have the kernel fill N pages, without a fault
 *   exec PROGRAM  go on in another copy of this program      child      do the rest in a child, and wait for it
 *   advance PID   send another workload SIGUSR1, and wait until it has come to its next pause
 *   slice US      ask for turns on the CPU of that length. Short ones let it run as soon as it wakes
 *   mark          begin an account of this process: what the kernel says of it, with no part played by oci-perf
 *   account FILE  append that account, from "mark" until now, to the file as a line of JSON
 */
#include <fcntl.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void require(int condition, const char *what)
{
    if (!condition) {
        perror(what);
        exit(99);
    }
}

static void join(const char *cgroup)
{
    int dir = open(cgroup, O_RDONLY), procs = openat(dir, "cgroup.procs", O_WRONLY);

    require(procs >= 0 && write(procs, "0", 1) == 1, cgroup);
    close(procs);
    close(dir);
}

static sigset_t go_signal(void)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    return set;
}

static void wait_for_go(void)
{
    sigset_t set = go_signal();

    while (sigwaitinfo(&set, NULL) < 0)
        continue;
}

static void hold(const char *cgroup)
{
    int ready[2];
    char byte;

    require(pipe(ready) == 0, "pipe");
    pid_t child = fork();
    require(child >= 0, "fork");
    if (child) {
        close(ready[1]);
        require(read(ready[0], &byte, 1) == 1, "the child");
        printf("%d\n", child);
        exit(0);
    }
    setsid();
    if (strcmp(cgroup, "-") != 0)
        join(cgroup);
    alarm(600);
    /* What it does after it says that it is ready may be counted. */
    for (int fd = 0; fd < 64; fd++)
        if (fd != ready[1])
            close(fd);
    require(write(ready[1], "", 1) == 1, "write");
    close(ready[1]);
    wait_for_go();
}

static void *touch_pages(long count)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE), size = ((size_t)count + 1) * page;
    volatile char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    require(memory != MAP_FAILED, "mmap");
    madvise((void *)memory, size, MADV_NOHUGEPAGE);
    for (long i = 0; i < count; i++)
        memory[(size_t)i * page] = 1;
    return (void *)memory;
}

static void keep(long count)
{
    touch_pages(count);
}

static void populate(long count)
{
    size_t size = (size_t)count * (size_t)sysconf(_SC_PAGESIZE);

    munmap(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0), size);
}

static void faults(long count)
{
    munmap(touch_pages(count), ((size_t)count + 1) * (size_t)sysconf(_SC_PAGESIZE));
}

/* The number is a multiple of 100. */
static void loop(long instructions)
{
#ifdef __aarch64__
    /* QEMU counts a nop like any instruction, and takes no time over it. */
    long turns = instructions / 100;

    __asm__ volatile("1: .rept 98\n nop\n .endr\n subs %0, %0, #1\n b.ne 1b" : "+r"(turns) : : "cc");
#else
    long turns = instructions / 2;

    __asm__ volatile("1: dec %0\n jnz 1b" : "+r"(turns) : : "cc");
#endif
}

static void spin(long milliseconds)
{
    for (clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000); clock() < end;)
        loop(100000);
}

static void pin(long cpu)
{
    cpu_set_t set;

    CPU_ZERO(&set);
    CPU_SET(cpu, &set);
    require(sched_setaffinity(0, sizeof set, &set) == 0, "pin");
}

/* Linux heeds the length from 6.12. The structure is the start of its sched_attr, which glibc lacks before 2.41. */
static void ask_for_slice(long microseconds)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime_ns, deadline_ns, period_ns;
    } attr = {.size = sizeof attr, .nice = nice(0), .runtime_ns = (uint64_t)microseconds * 1000};

    require(syscall(SYS_sched_setattr, 0, &attr, 0) == 0, "slice");
}

static void await(long pid)
{
    struct pollfd ended = {(int)syscall(SYS_pidfd_open, pid, 0), POLLIN, 0};

    require(ended.fd < 0 || poll(&ended, 1, 120000) == 1, "await");
}

static const char *read_proc(long pid, const char *name)
{
    static char text[4096];

    snprintf(text, sizeof text, "/proc/%ld/%s", pid, name);
    int file = open(text, O_RDONLY);
    ssize_t length = read(file, text, sizeof text - 1);

    require(length >= 0, name);
    text[length] = 0;
    close(file);
    return text;
}

static void advance(long pid)
{
    require(kill((pid_t)pid, SIGUSR1) == 0, "advance");
    for (int waited_ms = 0; strstr(read_proc(pid, "status"), "ShdPnd:\t0000000000000000") == NULL ||
                            strstr(read_proc(pid, "wchan"), "sigtimedwait") == NULL;
         waited_ms += 10) {
        require(waited_ms < 120000, "advance");
        usleep(10000);
    }
}

static void call_getppid(long count)
{
    while (count--)
        syscall(SYS_getppid);
}

static void sleep_for(long milliseconds)
{
    usleep((useconds_t)milliseconds * 1000);
}

static void naps(long count)
{
    while (count--) {
        loop(1000);
        sleep_for(1);
    }
}

static void spawn(long count)
{
    while (count--) {
        if (!fork())
            _exit(0);
        require(wait(NULL) > 0, "spawn");
    }
}

static int open_scratch_file(void)
{
    int file = open("scratch", O_RDWR | O_CREAT | O_TRUNC, 0600);

    require(file >= 0 && unlink("scratch") == 0, "scratch");
    return file;
}

static void sync_pages(long count)
{
    static char page[4096];
    int file = open_scratch_file();

    while (count--)
        require(write(file, page, sizeof page) == sizeof page && fsync(file) == 0, "sync");
    close(file);
}

static long reading_passes = 10;

static void set_passes(long count)
{
    reading_passes = count;
}

static void reread(long mebibytes)
{
    static char chunk[1 << 20];
    int file = open_scratch_file();

    for (long i = 0; i < mebibytes; i++)
        require(write(file, chunk, sizeof chunk) == sizeof chunk && (i % 4 != 3 || fdatasync(file) == 0), "write");
    for (long i = 0; i < reading_passes * mebibytes; i++)
        require(pread(file, chunk, sizeof chunk, i % mebibytes * (off_t)sizeof chunk) > 0, "read");
    close(file);
}

static void read_file(const char *path)
{
    static char chunk[1 << 20];
    int file = open(path, O_RDONLY);

    require(file >= 0, path);
    for (long pass = 0; pass < reading_passes; pass++)
        for (off_t offset = 0; pread(file, chunk, sizeof chunk, offset) > 0;)
            offset += (off_t)sizeof chunk;
    close(file);
}

static void fill_file(const char *path)
{
    static char chunk[1 << 20];
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);

    for (int i = 0; i < 100; i++)
        require(write(file, chunk, sizeof chunk) == sizeof chunk, path);
    close(file);
}

/* A container's first process is deaf to its own signals, but not to a fault. */
static void crash(long number)
{
    if (number == SIGSEGV)
        *(volatile char *)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 0;
    __builtin_trap();
}

static void take_name(const char *name)
{
    prctl(PR_SET_NAME, name);
    usleep(1);
}

static void workers(long count)
{
    while (count--)
        if (!fork())
            return;
    while (wait(NULL) > 0)
        continue;
    _exit(0);
}

struct moment {
    long long clock_ns, run_delay_ns;
};

static struct moment marked;
static int instruction_counter = -1;

/* How long this process has waited on a run queue. */
static long long run_delay_ns(void)
{
    const char *second_field = strchr(read_proc(getpid(), "schedstat"), ' ');

    require(second_field != NULL, "schedstat");
    return strtoll(second_field, NULL, 10);
}

/* Both at one moment: a wait between the two readings would be in one and not in the other. */
static struct moment now(void)
{
    struct timespec clock;
    long long delay;

    do {
        delay = run_delay_ns();
        clock_gettime(CLOCK_MONOTONIC, &clock);
    } while (delay != run_delay_ns());
    return (struct moment){clock.tv_sec * 1000000000LL + clock.tv_nsec, delay};
}

static void mark(void)
{
    struct perf_event_attr attr = {.size = sizeof attr,
                                   .type = PERF_TYPE_HARDWARE,
                                   .config = PERF_COUNT_HW_INSTRUCTIONS,
                                   .exclude_kernel = 1,
                                   .exclude_hv = 1};

    instruction_counter = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
    marked = now();
}

/*
 * Unless the process has slept, running_ns is its time on a CPU. Like task-clock, and unlike the time that "spin" uses,
 * that includes what a hypervisor took. The instructions are those of user space, and 0 without a PMU.
 */
static void account(const char *path)
{
    struct moment end = now();
    long long waited = end.run_delay_ns - marked.run_delay_ns, instructions = 0;
    int file = open(path, O_WRONLY | O_CREAT | O_APPEND, 0644);

    require(file >= 0, path);
    require(instruction_counter < 0 || read(instruction_counter, &instructions, sizeof instructions) > 0,
            "instructions");
    dprintf(file, "{\"running_ns\": %lld, \"waited_ns\": %lld, \"instructions\": %lld}\n",
            end.clock_ns - marked.clock_ns - waited, waited, instructions);
    close(file);
}

static void leave(long status)
{
    exit((int)status);
}

static void say(const char *text)
{
    dprintf(STDOUT_FILENO, "%s\n", text);
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*with_number)(long);
        void (*with_text)(const char *);
    } steps[] = {{"hold", NULL, hold},
                 {"join", NULL, join},
                 {"say", NULL, say},
                 {"faults", faults, NULL},
                 {"spin", spin, NULL},
                 {"loop", loop, NULL},
                 {"pin", pin, NULL},
                 {"getppid", call_getppid, NULL},
                 {"sleep", sleep_for, NULL},
                 {"await", await, NULL},
                 {"advance", advance, NULL},
                 {"slice", ask_for_slice, NULL},
                 {"exit", leave, NULL},
                 {"naps", naps, NULL},
                 {"spawn", spawn, NULL},
                 {"sync", sync_pages, NULL},
                 {"reread", reread, NULL},
                 {"crash", crash, NULL},
                 {"name", NULL, take_name},
                 {"workers", workers, NULL},
                 {"passes", set_passes, NULL},
                 {"keep", keep, NULL},
                 {"account", NULL, account},
                 {"read", NULL, read_file},
                 {"fill", NULL, fill_file},
                 {"populate", populate, NULL},
                 {NULL, NULL, NULL}};
    sigset_t set = go_signal();
    long repeats = 1;
    int first_repeated = 0;

    sigprocmask(SIG_BLOCK, &set, NULL);
    for (int i = 1; i < count || (--repeats > 0 && (i = first_repeated) < count); i++) {
        int step = 0;

        if (strcmp(arguments[i], "repeat") == 0 && i + 1 < count) {
            repeats = strtol(arguments[++i], NULL, 10);
            first_repeated = i + 1;
            continue;
        }
        if (strcmp(arguments[i], "pause") == 0) {
            wait_for_go();
            continue;
        }
        if (strcmp(arguments[i], "mark") == 0) {
            mark();
            continue;
        }
        if (strcmp(arguments[i], "fork") == 0) {
            if (fork())
                _exit(0);
            continue;
        }
        if (strcmp(arguments[i], "child") == 0) {
            if (fork())
                _exit(wait(NULL) < 0);
            continue;
        }
        if (strcmp(arguments[i], "exec") == 0 && i + 1 < count)
            require(execv(arguments[i + 1], &arguments[i + 1]) == 0, arguments[i + 1]);
        while (steps[step].name && strcmp(steps[step].name, arguments[i]) != 0)
            step++;
        require(steps[step].name && i + 1 < count, arguments[i]);
        if (steps[step].with_text)
            steps[step].with_text(arguments[++i]);
        else
            steps[step].with_number(strtol(arguments[++i], NULL, 10));
    }
    return 0;
}
