/*
 * How others find a run's keeper. It holds a POSIX lock on start.json, and the kernel names the holder: a pid in a file
 * would let whoever can write there choose a process for root to kill.
 */
#pragma once

#include "run/run.h"

/* For the keeper, once start.json is written. Sets run->lock, and holds until any fd of that file is closed. */
int keeper_lock_take(struct run *run, struct error *error);
/* A pidfd that is certainly the keeper's, which the caller owns; -1 if it has none, or none in this pid namespace. */
int keeper_lock_open_holder(const struct run *run);
