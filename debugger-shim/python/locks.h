/* Finds the Lock or RLock for which a thread sleeps, among the variables of its innermost Python frame. */
#pragma once

#include "python/sample.h"

struct python_lock {
    const char *name; /* interned, such as "lock" or "self.lock"; NULL if the lock was not found */
    pid_t owner; /* of an RLock, by the id that the process knows; 0 when unknown */
};

struct python_lock python_lock_find(const struct python_sample *sample, pid_t tid, uint64_t futex);
