/* Finds a thread's thread-local storage, as glibc lays it out on x86-64. Each function returns an address, or
 * 0 if that is unknown. */
#pragma once

#include "target/process.h"

/* The thread's %fs, which the next two take as `pointer`. */
uint64_t thread_local_pointer(struct process *process, pid_t tid);

/* `index` is the address of a module's number and an offset in its block, as __tls_get_addr takes them. */
uint64_t thread_local_by_index(struct process *process, uint64_t pointer, uint64_t index);
uint64_t thread_local_by_descriptor(struct process *process, uint64_t pointer, uint64_t descriptor);

/* Where the thread has the binary's variables. A library that was loaded late gets a block at its first use.
 */
uint64_t thread_local_block(struct process *process, pid_t tid, const struct binary *binary);
