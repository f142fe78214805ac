/* One record for each thread that calls MPI. A record is used again after its thread ends. */
#pragma once

#include "mpir/recorder/state.h"

/* The first record to be given out. Its address costs a shortcut no register. */
extern HIDDEN struct thread_state threads_first;

/* Differs between living threads, and is never 0. */
static inline uintptr_t threads_self(void)
{
    uintptr_t self;
    __asm__("mov %%fs:0, %0" : "=r"(self));
    return self;
}

/* The thread's next call must go the full way, and one that it is in must end in the tables. */
static inline void threads_close_fast_paths(struct thread_state *thread)
{
    thread->journal_owner = 0;
    thread->poll_loop_call = NULL;
}

/* NULL until the calling thread is enrolled. */
struct thread_state *threads_current(void);

/* NULL when memory has run out. */
struct thread_state *threads_register(void);

/* For a call that an exception or a longjmp has left. */
void threads_leave_call(void);
