/*
 * The timed parts of the benchmarks.
 *
 *   stopwatch run INPUT COMMAND...     nanoseconds until a program has exited and its output has ended
 *   stopwatch switch CGROUP CGROUP     nanoseconds of one switch between two processes that share a CPU
 *   stopwatch faults CGROUP CGROUP     the same, if each process has FAULTS page faults in each of its turns
 *   stopwatch floor CGROUP CGROUP [N]  as "switch", while a BPF program runs at each switch. It does nothing, but to
 * read N hardware counters of the first CPU stopwatch peak INPUT COMMAND...    as "run", and then the most memory that
 * the program held, in KiB stopwatch spin                     nanoseconds until a loop has run for 0.2 s between
 * interrupts. Unlike the time of a fixed amount of work, that does not drift with the CPU's speed
 */
#include <bpf/bpf.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { ROUND_TRIPS = 50, FAULTS = 16, PAGE = 4096, MOST_READS = 6, BATCHES_FOR_NS = 50000000 };

static void require(int condition, const char *what)
{
    if (!condition) {
        perror(what);
        exit(1);
    }
}

static long now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static long time_program(const char *input, char **command)
{
    posix_spawn_file_actions_t actions;
    int output[2], status;
    static char discarded[1 << 16];
    pid_t child;

    require(pipe2(output, O_CLOEXEC) == 0, "pipe");
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, input, O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, output[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output[1], STDERR_FILENO);

    long start = now();
    require(posix_spawn(&child, command[0], &actions, NULL, command, (char *[]){NULL}) == 0, command[0]);
    close(output[1]);
    while (read(output[0], discarded, sizeof discarded) > 0)
        continue;
    require(waitpid(child, &status, 0) == child && status == 0, command[0]);
    return now() - start;
}

static void join(const char *cgroup)
{
    int procs = openat(open(cgroup, O_RDONLY), "cgroup.procs", O_WRONLY);

    require(procs >= 0 && write(procs, "0", 1) == 1, cgroup);
}

static void cause_faults(char *pages, long count)
{
    for (long page = 0; page < count; page++)
        pages[page * PAGE] = 1;
    if (count)
        madvise(pages, (size_t)count * PAGE, MADV_DONTNEED);
}

/* Noise only adds time, so the least of many short batches repeats far better than their median. */
static void time_switch(const char *one, const char *other, long faults)
{
    char *pages = mmap(NULL, (size_t)FAULTS * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    long least = LONG_MAX;
    int there[2], back[2];
    cpu_set_t cpus;
    char byte = 0;

    CPU_ZERO(&cpus);
    CPU_SET(sched_getcpu(), &cpus);
    require(sched_setaffinity(0, sizeof cpus, &cpus) == 0 && pipe(there) == 0 && pipe(back) == 0, "set-up");
    if (fork() == 0) {
        close(there[1]);
        join(other);
        while (read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1)
            cause_faults(pages, faults);
        _exit(0);
    }
    join(one);
    for (long end = now() + BATCHES_FOR_NS, start; (start = now()) < end;) {
        for (int trip = 0; trip < ROUND_TRIPS; trip++) {
            require(write(there[1], &byte, 1) == 1 && read(back[0], &byte, 1) == 1, "pipe");
            cause_faults(pages, faults);
        }

        long time = now() - start;
        least = time < least ? time : least;
    }
    close(there[1]);
    wait(NULL);
    printf("%ld\n", least / ROUND_TRIPS / 2);
}

/* On the first CPU. */
static int open_hardware_counters(int count)
{
    int map = bpf_map_create(BPF_MAP_TYPE_PERF_EVENT_ARRAY, "counters", sizeof(int), sizeof(int), MOST_READS, NULL);

    for (int i = 0; i < count; i++) {
        struct perf_event_attr attr = {PERF_TYPE_HARDWARE, sizeof attr, .config = PERF_COUNT_HW_INSTRUCTIONS};
        int event = (int)syscall(SYS_perf_event_open, &attr, -1, 0, -1, 0);

        require(bpf_map_update_elem(map, &i, &event, BPF_ANY) == 0, "a hardware counter");
    }
    return map;
}

#define SET(target, value) ((struct bpf_insn){BPF_ALU64 | BPF_MOV | BPF_K, target, .imm = (value)})

/* The program does nothing but read so many hardware counters. */
static void attach_program(int reads)
{
    const int size = sizeof(struct bpf_perf_event_value), map = open_hardware_counters(reads);
    struct bpf_insn code[7 * MOST_READS + 2], *next = code;

    for (int i = 0; i < reads && i < MOST_READS; i++) {
        *next++ = (struct bpf_insn){BPF_LD | BPF_DW, BPF_REG_1, BPF_PSEUDO_MAP_FD, .imm = map};
        *next++ = (struct bpf_insn){0};
        *next++ = SET(BPF_REG_2, i);
        *next++ = (struct bpf_insn){BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_3, BPF_REG_10, .imm = 0};
        *next++ = (struct bpf_insn){BPF_ALU64 | BPF_ADD, BPF_REG_3, .imm = -size};
        *next++ = SET(BPF_REG_4, size);
        *next++ = (struct bpf_insn){BPF_JMP | BPF_CALL, .imm = BPF_FUNC_perf_event_read_value};
    }
    *next++ = SET(BPF_REG_0, 0);
    *next++ = (struct bpf_insn){.code = BPF_JMP | BPF_EXIT};

    int program =
        bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, "floor", "Dual MIT/GPL", code, (size_t)(next - code), NULL);
    require(program >= 0 && bpf_raw_tracepoint_open("sched_switch", program) >= 0, "BPF");
}

static void print_time_and_peak(const char *input, char **command)
{
    long ns = time_program(input, command);
    struct rusage usage;

    getrusage(RUSAGE_CHILDREN, &usage);
    printf("%ld %ld\n", ns, usage.ru_maxrss);
}

static long time_spin(void)
{
    const long shortest_interrupt_ns = 1000;
    long began = now(), last = began;

    for (long ran = 0, next; ran < 200000000; last = next) {
        next = now();
        ran += next - last < shortest_interrupt_ns ? next - last : 0;
    }
    return last - began;
}

int main(int count, char **arguments)
{
    if (count == 2 && strcmp(arguments[1], "spin") == 0)
        return printf("%ld\n", time_spin()) < 0;
    require(count >= 4, "usage");
    if (strcmp(arguments[1], "floor") == 0)
        attach_program(count > 4 ? (int)strtol(arguments[4], NULL, 10) : 0);
    if (strcmp(arguments[1], "run") == 0)
        printf("%ld\n", time_program(arguments[2], arguments + 3));
    else if (strcmp(arguments[1], "peak") == 0)
        print_time_and_peak(arguments[2], arguments + 3);
    else
        time_switch(arguments[2], arguments[3], strcmp(arguments[1], "faults") == 0 ? FAULTS : 0);
    return 0;
}
