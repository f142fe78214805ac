/* One process of a job, live or in a core: its memory, and the binaries that it has mapped. */
#pragma once

#include "target/binary.h"

#include <sys/types.h>
#include <sys/uio.h>

struct process;

/* Does not stop the process, and sees only the binaries mapped now. Fails with ERROR_GONE or ERROR_DENIED. */
struct process *process_open(struct binary_cache *cache, pid_t pid, GError **error);
struct process *process_open_core(struct binary_cache *cache, const char *path, GError **error);
void process_free(struct process *process);
DEFINE_SCOPED(process)

/* The two halves of process_open(). The first shares nothing with other processes, so any thread may call it.
 */
struct process *process_open_mappings(pid_t pid, GError **error);
void process_find_modules(struct process *process, struct binary_cache *cache);

pid_t process_pid(const struct process *process);

/* Whether the pid was reused between the two openings. An exec does not count. */
bool process_is_different(const struct process *a, const struct process *b);

/* False once a live process has ended, run another program, or replaced a library of the program's. */
bool process_is_unchanged(const struct process *process);

/* Whether a live process has ended or run another program. */
bool process_has_exited_or_execed(const struct process *process);

/* NULL for a live process. The pid in a core may belong to another process by now. */
const struct core *process_core(const struct process *process);

/* Reads all of the bytes, or returns false. */
bool process_read(struct process *process, uint64_t address, void *buffer, size_t size);

/* Returns 0 for memory that cannot be read. */
uint64_t process_read_word(struct process *process, uint64_t address);

/* As memory_read_scattered. */
size_t process_read_scattered(struct process *process, const struct iovec *pieces, size_t count,
                              void *buffer);

/* Between these two calls every read is logged. The second returns whether the memory still has the same
 * contents, and so whether the reads were consistent. */
void process_begin_checked_reads(struct process *process);
bool process_end_checked_reads(struct process *process);

/* A binary as one process has mapped it. */
struct module {
    struct binary *binary;
    uint64_t bias; /* add it to the file's addresses to get the process's */
    uint64_t start;
    uint64_t end;
    bool keeps_queues; /* the recorder, a library that matches messages, or a program linked with one */
};

/* The executable first, then the recorder, then MPI, then the rest. */
const struct module *process_modules(const struct process *process, size_t *count_ret);

/* Looks in the executable first, then in the recorder, then in the other libraries. */
bool process_find_symbol(struct process *process, const char *name, uint64_t *ret);

bool process_has_recorder(struct process *process);

/* The code that made a call, from its return address. The binary is NULL outside every mapped file. */
struct code_address process_call_site(struct process *process, uint64_t return_address);

/* The instruction at an address. */
struct code_address process_code_at(struct process *process, uint64_t address);

/* The end of the mapping that contained the address when the process was opened, or 0. */
uint64_t process_mapping_end(const struct process *process, uint64_t address);

/* The process's own descriptor for /proc/PID/mem, or -1. */
int process_memory_fd(const struct process *process);

struct memory *process_memory(struct process *process);
struct lookup_cache *process_lookup_cache(const struct process *process);
