/* The flock on bpf_dir, which is held to load, change or unload the shared backend. Readers do not take it. */
#pragma once

#include "base/error.h"

struct shared_lock {
    const char *bpf_dir;
    int dir; /* -1 if bpf_dir is not on a BPF file system, where nothing can be loaded and so no lock is needed */
};

/* Whether `directory`, or its nearest ancestor that exists, is on a BPF file system. */
bool is_on_bpffs(const char *directory);
/* Creates `bpf_dir` if need be, and waits for its lock. `lock` may be given to shared_unlock even after a failure. */
int shared_lock(const char *bpf_dir, struct shared_lock *lock, struct error *error);
/* Removes bpf_dir if it is empty, and releases the lock. A second call does nothing. */
void shared_unlock(struct shared_lock *lock);
/* Takes the lock without waiting. Returns an fd that holds the lock until it is closed, or -1. */
int shared_try_lock(const char *bpf_dir);
