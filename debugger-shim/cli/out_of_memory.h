/* A small snapshot can describe a huge job, and GLib aborts when memory runs out. So mpiwhy wraps malloc()
 * and its relatives, and exits with a message and status 2 when one of them fails. */
#pragma once

/* Makes failed allocations return NULL again. That suits live jobs, since elfutils and the DLLs can cope. */
void out_of_memory_allow(void);

/* Sets RLIMIT_DATA just below our cgroup's limit, so that an allocation fails before Linux kills us. */
void out_of_memory_apply_cgroup_limit(void);

/* Grows the stack while there is still memory, since a stack that cannot grow causes SIGSEGV. */
void out_of_memory_reserve_stack(void);
