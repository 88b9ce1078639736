/*
 * Tells whether a path leads to the same directory here as it did for another process. Inside a container the path may
 * lead nowhere, or somewhere else, and a missing file then proves nothing.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Identifies a directory. It has no pointers, so it can be stored in a file or a BPF map. */
struct directory_identity {
    uint64_t device, inode, parent_inode;
};

/* The identity of `directory`; all zero if that or its parent cannot be found. */
struct directory_identity directory_identity_of(const char *directory);
/* Whether `directory` is the identified directory, has replaced it, or has been removed from the same parent. */
bool directory_is_visible(struct directory_identity place, const char *directory);

/* The longest part of a path that exists. */
struct ancestor {
    uint64_t device, inode;
    long file_system;   /* a magic number of statfs */
    unsigned levels_up; /* 0 if the whole path exists */
    bool is_mount_root; /* false before Linux 5.8 */
};

/* Fills in `ancestor` for `path`. Returns false if no part of the path can be examined. */
bool nearest_ancestor(const char *path, struct ancestor *ancestor);
