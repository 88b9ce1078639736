/*
 * The files that hold a container's code or its names. They are opened while the container runs and then held, so that
 * they can be read after it and its image are gone. Only the symbolizer reads them.
 */
#pragma once

#include "base/hash_map.h"

#include <sys/stat.h>

struct location;

/* A program or library, or the JIT code of one process. */
struct code_file {
    const char *object; /* as in struct frame */
    bool is_own;        /* not a system library, nor the interpreter of a language */
    bool is_jit;
    int fd;                            /* the ELF file or the perf map; -1 if it could not be opened */
    struct stat status;                /* of an ELF file, when it was opened */
    uint32_t number;                   /* among the ELF files that are open */
    LIST(struct location *) locations; /* the places in it that stacks pass through */

    /* For stacks/symbolizer.c. */
    int debug_fd;
    unsigned symbolizer_generation;
    bool is_unreadable;
};

/* Start with CODE_FILES. Nothing is ever closed, since the recorder ends with its one container. */
struct code_files {
    struct arena *arena;
    LIST(struct code_file *) all;
    struct hash_map by_inode;
    uint32_t open_count;
    int root; /* the root directory of the container's process that has executed a program last; or -1 */
    struct code_file *vdso;
};

#define CODE_FILES(in) ((struct code_files){in, .by_inode.arena = (in), .root = -1})

/* An executable mapping, as the kernel describes it. */
struct mapped_file {
    pid_t pid;
    uint64_t start, end, offset;
    uint64_t device, inode, generation;
    const char *path; /* inside the container */
};

/* Call when `pid` has executed a program, so that the files of a process that has already ended can still be found. */
void code_files_note_root(struct code_files *files, pid_t pid);
/* The file of a mapping, which is opened if it is new. NULL for anonymous memory, which may hold JIT code. */
struct code_file *code_files_find(struct code_files *files, const struct mapped_file *mapping);
/* Adds an entry, without an fd yet, for the JIT code of one process. */
struct code_file *code_files_add_jit(struct code_files *files);
/* Whether an ELF file has been written to since it was opened, so that its names may be those of other code. */
bool code_file_has_changed(const struct code_file *file);

/*
 * Opens what `path` names below the directory `dir`, if that has `type` (S_IFREG or S_IFDIR); else returns -1. Follows
 * no symbolic link, and opens no device or FIFO, so a tenant cannot lead it out of the container. The caller owns the
 * fd.
 */
int open_below(int dir, const char *path, mode_t type);
