#include "stacks/processes.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/process.h"

#include <sys/sysmacros.h>

/* The kernel's default for vm.max_map_count. Beyond it, mappings were removed, of which perf does not tell. */
enum { MOST_MAPPINGS = 65536 };

/* The index of the first mapping that ends after `address`. */
static size_t mapping_index(const struct sampled_process *process, uint64_t address)
{
    size_t low = 0, high = process->mappings.count;

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (process->mappings.items[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct mapping *process_mapping(const struct sampled_process *process, uint64_t address)
{
    size_t index = mapping_index(process, address);

    return index < process->mappings.count && process->mappings.items[index].start <= address
               ? &process->mappings.items[index]
               : NULL;
}

static void forget_mappings(struct sampled_process *process)
{
    free(process->mappings.items);
    process->mappings.items = NULL;
    process->mappings.count = 0;
}

/* The new mapping replaces what it overlaps. */
static void insert_mapping(struct sampled_process *process, struct mapping added)
{
    struct mapping *old = process->mappings.items, pieces[3];
    size_t first = mapping_index(process, added.start), after = first, count = 0;

    while (after < process->mappings.count && old[after].start < added.end)
        after++;
    if (after > first && old[first].start < added.start)
        pieces[count++] = (struct mapping){old[first].start, added.start, old[first].offset, old[first].file};
    pieces[count++] = added;
    if (after > first && old[after - 1].end > added.end)
        pieces[count++] =
            (struct mapping){added.end, old[after - 1].end, old[after - 1].offset + added.end - old[after - 1].start,
                             old[after - 1].file};

    size_t later = process->mappings.count - after;
    struct mapping *items = process->mappings.count < MOST_MAPPINGS
                                ? reallocarray(old, process->mappings.count + count, sizeof *old)
                                : NULL;
    if (!items) {
        forget_mappings(process);
        return;
    }
    memmove(items + first + count, items + after, later * sizeof *items);
    memcpy(items + first, pieces, count * sizeof *items);
    process->mappings.items = items;
    process->mappings.count = first + count + later;
}

static void expect_jit_code(struct processes *processes, struct sampled_process *process)
{
    process->jit = code_files_add_jit(processes->files);
    process->jit_files = jit_files_open(process->pid, processes->removes_jit_files && process->runs_node);
}

static void open_perf_map(const struct processes *processes, struct sampled_process *process)
{
    if (process->jit && process->jit->fd < 0)
        process->jit->fd = jit_files_take_map(&process->jit_files, process->started, processes->removes_jit_files);
}

static void add_mapping(struct processes *processes, struct sampled_process *process, const struct mapped_file *mapping)
{
    struct code_file *file = code_files_find(processes->files, mapping);

    if (mapping->start >= mapping->end || same(mapping->path, "[vsyscall]"))
        return;
    insert_mapping(process, (struct mapping){mapping->start, mapping->end, mapping->offset, file});
    if (!file && !process->jit)
        expect_jit_code(processes, process);
    process->runs_python |= file && starts_with_any(file->object, STRINGS("python", "libpython"));
    process->runs_node |= file && starts_with_any(file->object, STRINGS("node", "libnode"));
}

static void read_mappings(struct processes *processes, struct sampled_process *process)
{
    SCOPED_ARENA(scratch);
    struct text maps = {.arena = &scratch};

    forget_mappings(process);
    code_files_note_root(processes->files, process->pid);
    file_read(AT_FDCWD, arena_printf(&scratch, "/proc/%d/maps", process->pid), &maps, &(struct error){0});

    /* START-END MODE OFFSET MAJOR:MINOR INODE PATH */
    for (char *rest = maps.bytes, *line; (line = strsep(&rest, "\n"));) {
        struct mapped_file mapping = {.pid = process->pid, strtoull(line, &line, 16)};

        if (*line != '-')
            continue;
        mapping.end = strtoull(line + 1, &line, 16);
        if (strlen(line) < strlen(" r-xp ") || line[3] != 'x')
            continue;
        mapping.offset = strtoull(line + strlen(" r-xp "), &line, 16);

        unsigned major = (unsigned)strtoul(line, &line, 16),
                 minor = (unsigned)strtoul(line + (*line == ':'), &line, 16);
        mapping.device = makedev(major, minor);
        mapping.inode = strtoull(line, &line, 10);
        mapping.path = trim(line);
        add_mapping(processes, process, &mapping);
    }
}

static struct sampled_process *new_process(struct processes *processes, pid_t pid, const char *command)
{
    struct arena *arena = processes->store->arena;
    struct sampled_process *process = *PUSH(arena, &processes->all) = NEW(arena, struct sampled_process, 1);

    *process = (struct sampled_process){pid, command, .started = clock_ns(CLOCK_REALTIME)};
    return process;
}

static struct sampled_thread *new_thread(struct processes *processes, pid_t tid, struct sampled_thread thread)
{
    void **slot = hash_map_slot(&processes->threads, &tid, sizeof tid);

    return *slot = arena_copy(processes->store->arena, &thread, 1, sizeof thread);
}

static struct sampled_process *read_process(struct processes *processes, pid_t pid, const char *command)
{
    struct sampled_process *process = new_process(processes, pid, command);
    struct process inspected;

    if (process_inspect(pid, &inspected, &(struct error){0}) == PROCESS_ALIVE)
        process->started -= excess(clock_ns(CLOCK_BOOTTIME), process_start_ns(&inspected));
    read_mappings(processes, process);
    return process;
}

struct sampled_thread *processes_thread(struct processes *processes, pid_t pid, pid_t tid)
{
    SCOPED_ARENA(scratch);
    struct sampled_thread *thread = hash_map_get(&processes->threads, &tid, sizeof tid);

    if (thread)
        return thread;

    /* At the very end of its exit, a thread has no id any more. */
    const char *name =
        stack_store_name(processes->store, sys_read(&scratch, NULL, "/proc/%d/task/%d/comm", pid, tid) ?: "(ended)");
    struct sampled_process *process =
        pid == tid ? read_process(processes, pid, name) : processes_thread(processes, pid, pid)->process;
    return new_thread(processes, tid, (struct sampled_thread){name, process});
}

void processes_fork(struct processes *processes, pid_t pid, pid_t tid, pid_t parent_pid, pid_t parent_tid)
{
    const struct sampled_thread *creator = processes_thread(processes, parent_pid, parent_tid);
    struct sampled_process *parent = creator->process, *process = parent;

    if (pid == tid) {
        process = new_process(processes, pid, parent->command);
        process->parent_command = parent->command;
        process->runs_python = parent->runs_python;
        each (mapping, parent->mappings)
            insert_mapping(process, *mapping);
        if (parent->jit)
            expect_jit_code(processes, process);
    }
    process->threads += pid == tid || process->threads;
    new_thread(processes, tid, (struct sampled_thread){creator->name, process});
}

void processes_rename(struct processes *processes, pid_t pid, pid_t tid, const char *name, bool is_exec)
{
    struct sampled_thread *thread = processes_thread(processes, pid, tid);
    struct sampled_process *process = thread->process;

    thread->name = stack_store_name(processes->store, name);
    if (pid == tid)
        process->command = thread->name;
    if (!is_exec)
        return;
    open_perf_map(processes, process);
    forget_mappings(process);
    code_files_note_root(processes->files, pid);
    *process = (struct sampled_process){
        pid, thread->name, process->parent_command, .threads = 1, .started = process->started, .is_in_exec = true};
}

void processes_map(struct processes *processes, pid_t tid, const struct mapped_file *mapping)
{
    struct sampled_process *process = processes_thread(processes, mapping->pid, tid)->process;

    /* The kernel maps the vDSO as the last step of an exec, and the loader maps libraries after that. */
    if (same(mapping->path, "[vdso]") || process->mappings.count > 2)
        process->is_in_exec = false;
    add_mapping(processes, process, mapping);
}

void processes_exit(struct processes *processes, pid_t pid, pid_t tid)
{
    struct sampled_process *process = processes_thread(processes, pid, tid)->process;

    if (process->threads && --process->threads == 0) {
        open_perf_map(processes, process);
        forget_mappings(process);
    } else if (!process->threads && pid == tid) {
        open_perf_map(processes, process);
    }
}

void processes_reload(struct processes *processes)
{
    each (process, processes->all)
        if ((*process)->mappings.count)
            read_mappings(processes, *process);
}

void processes_finish(struct processes *processes)
{
    each (process, processes->all)
        open_perf_map(processes, *process);
}
