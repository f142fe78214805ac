/* One process of a job: its memory, and the binaries that it has mapped. */
#pragma once

#include "target/binary.h"

#include <sys/types.h>

struct process;

/* Does not stop the process. Fails with ERROR_GONE or ERROR_DENIED. */
struct process *process_open(struct binary_cache *cache, pid_t pid, GError **error);
void process_free(struct process *process);
DEFINE_SCOPED(process)

pid_t process_pid(const struct process *process);

/* All of the bytes or none. */
bool process_read(struct process *process, uint64_t address, void *buffer, size_t size);

/* Looks in the executable first, then in the recorder, then in the other libraries. */
bool process_find_symbol(struct process *process, const char *name, uint64_t *ret);

/* The code that made a call, from its return address. The binary is NULL outside every mapped file. */
struct code_address process_call_site(struct process *process, uint64_t return_address);
