/* Keeps a state for each thread that calls MPI. A state is reused after its thread ends. */
#pragma once

#include "mpir/recorder/state.h"

/* The state of the first thread. Its address is a constant, which saves the fast paths a register. */
extern HIDDEN struct thread_state threads_first;

/* Returns a value that differs between living threads, and is never 0. */
static inline uintptr_t threads_self(void)
{
    uintptr_t self;
    __asm__("mov %%fs:0, %0" : "=r"(self));
    return self;
}

/* Makes the thread's next call take the slow path. A cached call in progress then ends in the tables too. */
static inline void threads_close_fast_paths(struct thread_state *thread)
{
    thread->journal_owner = 0;
    thread->poll_loop_call = NULL;
}

/* Returns NULL until the calling thread is registered. */
struct thread_state *threads_current(void);

/* Returns NULL when memory has run out. */
struct thread_state *threads_register(void);

/* Cleans up after a call that an exception or a longjmp has left. */
void threads_leave_call(void);
