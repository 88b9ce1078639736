/*
 * Whether a path means here what it meant to another process. In a container it may lead nowhere, or to something else,
 * and then its being empty proves nothing.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* What a directory was when it was noted. Plain data, to be kept in a file or a map. */
struct place {
    uint64_t device, inode, parent_inode;
};

/* All zero if the directory cannot be found. */
struct place place_of(const char *directory);
/* Whether the path leads to that directory, to one that has replaced it, or to where it was removed from. */
bool place_is_in_sight(struct place place, const char *directory);

/* The first of a path and its ancestors that exists. */
struct ancestor {
    uint64_t device, inode;
    long file_system; /* a magic number of statfs */
    unsigned levels_up;
    bool is_mount_root; /* false before Linux 5.8 */
};

bool nearest_ancestor(const char *path, struct ancestor *ancestor);
