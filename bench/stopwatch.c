/*
 * The timed parts of the benchmarks.
 *
 *   stopwatch run INPUT COMMAND...     nanoseconds until a program has exited and its output has ended
 *   stopwatch switch CGROUP CGROUP     nanoseconds of one switch between two processes that share a CPU
 *   stopwatch faults CGROUP CGROUP     the same, if each process has FAULTS page faults in each of its turns
 *   stopwatch floor CGROUP CGROUP      the same, while a BPF program that does nothing runs at each switch
 *   stopwatch peak INPUT COMMAND...    as "run", and then the most memory that the program held, in KiB
 *   stopwatch spin                     nanoseconds until a loop has run for 0.2 s between interrupts. Unlike the time
 * of a fixed amount of work, that does not drift with the CPU's speed
 */
#include <bpf/bpf.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { ROUND_TRIPS = 50, FAULTS = 16, PAGE = 4096, BATCHES_FOR_NS = 500000000 };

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
static long time_switch(const char *one, const char *other, long faults)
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
    for (long start = now(), end = start + BATCHES_FOR_NS, next; start < end; start = next) {
        for (int trip = 0; trip < ROUND_TRIPS; trip++) {
            require(write(there[1], &byte, 1) == 1 && read(back[0], &byte, 1) == 1, "pipe");
            cause_faults(pages, faults);
        }
        next = now();
        least = next - start < least ? next - start : least;
    }
    close(there[1]);
    wait(NULL);
    return least / ROUND_TRIPS / 2;
}

static void attach_empty_program(void)
{
    const struct bpf_insn nothing[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K}, {.code = BPF_JMP | BPF_EXIT}};
    int program = bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, "floor", "MIT", nothing, 2, NULL);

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
        attach_empty_program();
    if (strcmp(arguments[1], "run") == 0)
        printf("%ld\n", time_program(arguments[2], arguments + 3));
    else if (strcmp(arguments[1], "peak") == 0)
        print_time_and_peak(arguments[2], arguments + 3);
    else
        printf("%ld\n", time_switch(arguments[2], arguments[3], strcmp(arguments[1], "faults") == 0 ? FAULTS : 0));
    return 0;
}
