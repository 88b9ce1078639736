/* The container's processes and threads, with their names and executable mappings, as perf's records describe them. */
#pragma once

#include "stacks/jit_files.h"
#include "stacks/stack_store.h"

struct mapping {
    uint64_t start, end, offset;
    struct code_file *file; /* NULL for anonymous memory */
};

struct sampled_process {
    pid_t pid;
    const char *command;
    const char *parent_command;    /* NULL unless the process was started during the recording */
    LIST(struct mapping) mappings; /* sorted, in memory from malloc */
    size_t threads;                /* that are alive; 0 if that is not known */
    uint64_t started;              /* on CLOCK_REALTIME, rounded down */
    bool is_in_exec;               /* its registers are still those of the program before */
    bool runs_python, runs_node;

    /* Set once it has anonymous executable memory. */
    struct code_file *jit;
    struct jit_files jit_files;
};

struct sampled_thread {
    const char *name;
    struct sampled_process *process;
};

/* Start with PROCESSES. */
struct processes {
    struct stack_store *store;
    struct code_files *files;
    struct hash_map threads; /* by id. An ended thread stays, since samples follow its exit record */
    LIST(struct sampled_process *) all;
    bool removes_jit_files; /* as in struct stack_request */
};

#define PROCESSES(stack_store, code_files)                                                                             \
    ((struct processes){stack_store, code_files, .threads.arena = (stack_store)->arena})

/* Never NULL. A thread that no record has announced is looked up in /proc. */
struct sampled_thread *processes_thread(struct processes *processes, pid_t pid, pid_t tid);
/* The mapping that has `address`; or NULL. */
const struct mapping *process_mapping(const struct sampled_process *process, uint64_t address);

/* Each of these four takes one of perf's records. */
void processes_fork(struct processes *processes, pid_t pid, pid_t tid, pid_t parent_pid, pid_t parent_tid);
void processes_rename(struct processes *processes, pid_t pid, pid_t tid, const char *name, bool is_exec);
void processes_map(struct processes *processes, pid_t tid, const struct mapped_file *mapping);
void processes_exit(struct processes *processes, pid_t pid, pid_t tid);
/* Call when such records were lost. Each process's mappings are then read from /proc again. */
void processes_reload(struct processes *processes);
/* Opens the perf maps of the processes that still run. */
void processes_finish(struct processes *processes);
