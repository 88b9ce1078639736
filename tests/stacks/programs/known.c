/*
 * known STEP AMOUNT...: each step runs in a function of its own, for a known time in milliseconds or a known count.
 * After the step "distract", idle threads and a ticker run beside the other steps.
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define STEP __attribute__((noinline)) static

enum { PORT = 5432 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static volatile bool is_done;

static inline __attribute__((always_inline)) long cpu_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* A macro, so that the time is the step's own. */
#define SPIN(ms)                                                                                                       \
    for (long until = cpu_ms() + (ms); cpu_ms() < until;)                                                              \
        for (volatile int i = 0; i < 100000; i++)

/* A step must not end in a tail call, which would take it off the stack. */
#define RETURN __asm__ volatile("")

STEP void first(long ms)
{
    SPIN(ms);
}

STEP void second(long ms)
{
    SPIN(ms);
}

/* Gives the CPU time to `first` below so many calls. */
STEP void deep(long calls)
{
    volatile char room[1000];

    room[0] = 0;
    calls ? deep(calls - 1) : first(200);
    RETURN;
}

static inline __attribute__((always_inline)) void touch(long pages)
{
    char *memory = mmap(NULL, (size_t)pages * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    madvise(memory, (size_t)pages * 4096, MADV_NOHUGEPAGE);
    for (long i = 0; i < pages; i++)
        memory[i * 4096] = 1;
    munmap(memory, (size_t)pages * 4096);
    RETURN;
}

STEP void load_index(long pages)
{
    touch(pages);
}

STEP void load_cache(long pages)
{
    touch(pages);
}

/* Each pass is two instructions. */
static inline __attribute__((always_inline)) void count_down(long passes)
{
#if defined(__x86_64__)
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(passes));
#else
    __asm__ volatile("1: subs %0, %0, #1; b.ne 1b" : "+r"(passes)::"cc");
#endif
}

STEP void parse(long instructions)
{
    count_down(instructions / 2);
}

STEP void render(long instructions)
{
    count_down(instructions / 2);
}

/*
 * Runs a copy of `parse` in anonymous memory, and lists it in a perf map once for each of
 * NAME and NAME2 that is set.
 */
STEP void jit(long ms)
{
    char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), path[32];
    const char *names[] = {getenv("NAME"), getenv("NAME2")};

    memcpy(code, (const void *)parse, 64);
    __builtin___clear_cache(code, code + 64);
    for (long until = cpu_ms() + ms; cpu_ms() < until;)
        ((void (*)(long))code)(2000000);
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());

    FILE *map = names[0] ? fopen(path, "w") : NULL;
    for (int i = 0; map && i < 2 && names[i]; i++)
        fprintf(map, "%lx 40 %s\n", (unsigned long)code, names[i]);
    if (map)
        fclose(map);
}

static void *idle(void *unused)
{
    static pthread_mutex_t own = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t never = PTHREAD_COND_INITIALIZER;

    pthread_mutex_lock(&own);
    while (!unused)
        pthread_cond_wait(&never, &own);
    return NULL;
}

static void *tick(void *unused)
{
    while (!unused)
        usleep(10000);
    return NULL;
}

static pthread_t start(void *(*function)(void *), long argument)
{
    pthread_t thread;

    pthread_create(&thread, NULL, function, (void *)argument);
    return thread;
}

STEP void distract(long threads)
{
    start(tick, 0);
    while (threads--)
        start(idle, 0);
}

static void *spin_for_ever(void *unused)
{
    while (!unused)
        second(1000);
    return NULL;
}

/* Nothing waits for this thread. */
STEP void spin_beside(long unused)
{
    start(spin_for_ever, unused);
}

STEP void back_off(long ms)
{
    for (int i = 0; i < 4; i++)
        usleep((unsigned)ms * 250);
    RETURN;
}

STEP void *hold_lock(void *ms)
{
    pthread_mutex_lock(&mutex);
    is_done = true;
    SPIN((long)ms);
    pthread_mutex_unlock(&mutex);
    return NULL;
}

STEP void take_lock(long ms)
{
    is_done = false;
    start(hold_lock, ms);
    while (!is_done)
        continue;
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
    RETURN;
}

STEP void *work_in_thread(void *ms)
{
    back_off((long)ms);
    return NULL;
}

STEP void join(long ms)
{
    pthread_join(start(work_in_thread, ms), NULL);
    RETURN;
}

STEP void await_child(long ms)
{
    if (fork() == 0) {
        second(ms);
        _exit(0);
    }
    wait(NULL);
    RETURN;
}

STEP void read_pipe(long ms)
{
    int ends[2];
    char byte;

    if (pipe(ends) < 0)
        exit(1);
    if (fork() == 0) {
        second(ms);
        _exit(write(ends[1], "", 1) != 1);
    }
    if (read(ends[0], &byte, 1) != 1)
        exit(1);
}

/* It spins between syncs, so that their sleeps stay below the rate at which each sleep gets a stack. */
STEP void save(long syncs)
{
    int file = open("/data/saved", O_WRONLY | O_CREAT | O_TRUNC, 0600);

    while (syncs--) {
        if (write(file, &mutex, sizeof mutex) < 0 || fsync(file) < 0)
            exit(1);
        SPIN(5);
    }
}

static struct sockaddr_in server_address(void)
{
    return (struct sockaddr_in){AF_INET, htons(PORT), {inet_addr(getenv("SERVER") ?: "127.0.0.1")}, {0}};
}

/* Answers each request, which is a number of milliseconds, after that time. */
STEP void serve(long unused)
{
    const struct sockaddr_in address = server_address();
    int listener = socket(AF_INET, SOCK_STREAM, 0);

    if (bind(listener, (const struct sockaddr *)&address, sizeof address) < 0 || listen(listener, 8) < 0)
        exit(1);
    puts("ready");
    fflush(stdout);
    while (!unused) {
        int client = accept(listener, NULL, NULL);

        for (char request[16] = ""; read(client, request, sizeof request - 1) > 0;)
            if (usleep((unsigned)strtol(request, NULL, 10) * 1000) < 0 || write(client, "\n", 1) < 0)
                break;
        close(client);
    }
}

static inline __attribute__((always_inline)) int send_request(long ms)
{
    const struct sockaddr_in address = server_address();
    int server = socket(AF_INET, SOCK_STREAM, 0);

    if (connect(server, (const struct sockaddr *)&address, sizeof address) < 0 || dprintf(server, "%ld\n", ms) < 0)
        exit(1);
    return server;
}

STEP void fetch_price(long ms)
{
    int server = send_request(ms);
    char reply;

    if (read(server, &reply, 1) != 1)
        exit(1);
    close(server);
    RETURN;
}

/* The reply comes too late. */
STEP void time_out(long ms)
{
    int server = send_request(ms + 50);

    poll(&(struct pollfd){server, POLLIN, 0}, 1, (int)ms);
    close(server);
    RETURN;
}

STEP int ask_price(long ms)
{
    int server = send_request(ms);

    RETURN;
    return server;
}

/* With an interval timer of 10 ms. */
STEP void event_loop(long ms)
{
    struct epoll_event event = {EPOLLIN, {0}};
    int loop = epoll_create1(0), server = ask_price(ms);

    epoll_ctl(loop, EPOLL_CTL_ADD, server, &event);
    while (epoll_wait(loop, &event, 1, 10) <= 0)
        continue;
    close(server);
}

STEP void *fetch_in_thread(void *ms)
{
    fetch_price((long)ms);
    is_done = true;
    return NULL;
}

STEP void poll_worker(long ms)
{
    is_done = false;
    start(fetch_in_thread, ms);
    while (!is_done)
        usleep(10000);
}

static long elapsed_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

/* With TIMES in the environment, prints each step's elapsed time. */
int main(int count, char **arguments)
{
#define ENTRY(function)                                                                                                \
    {                                                                                                                  \
#function, function                                                                                            \
    }
    static const struct {
        const char *name;
        void (*function)(long);
    } steps[] = {ENTRY(first),       ENTRY(second),   ENTRY(deep),      ENTRY(load_index),  ENTRY(load_cache),
                 ENTRY(distract),    ENTRY(back_off), ENTRY(take_lock), ENTRY(join),        ENTRY(await_child),
                 ENTRY(read_pipe),   ENTRY(save),     ENTRY(serve),     ENTRY(fetch_price), ENTRY(event_loop),
                 ENTRY(poll_worker), ENTRY(parse),    ENTRY(render),    ENTRY(jit),         ENTRY(spin_beside),
                 ENTRY(time_out)};

    for (int i = 1; i + 1 < count; i += 2) {
        size_t step = 0;

        while (step < sizeof steps / sizeof *steps && strcmp(steps[step].name, arguments[i]) != 0)
            step++;
        if (step == sizeof steps / sizeof *steps)
            return 2;

        long began = elapsed_ns();
        steps[step].function(strtol(arguments[i + 1], NULL, 10));
        if (getenv("TIMES"))
            printf("{\"%s\": %ld}\n", arguments[i], elapsed_ns() - began);
    }
    return 0;
}
