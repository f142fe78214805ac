/* Optional entry points for what the standard interface cannot express. Other debuggers ignore them.
 *
 * Results are copied into a struct whose size the caller passes, so structs may grow at their end.
 * Strings belong to the DLL and last until the process's next mqs_update_communicator_list.
 */
#pragma once

#include "mqd/mqs.h"
#include "mqd/record.h"

enum mqsx_source {
#define MQSX_SOURCE(constant, bit, ...) constant = 1 << (bit),
#include "mqd/sources.def"
#undef MQSX_SOURCE
};

enum mqsx_entry_flag {
    MQSX_PEER_UNREAD = 1 << 0,
    MQSX_TAG_UNREAD = 1 << 1,
    MQSX_BYTES_UNREAD = 1 << 2,
    MQSX_INTERNAL = 1 << 3, /* MPI's own traffic, such as a collective's */
    /* The send is synchronous or uses rendezvous, so the library cannot complete it before it is matched. A
     * buffered send's call returns anyway. Only on an unexpected message does the flag show that there is no
     * match yet. */
    MQSX_AWAITS_RECEIVER = 1 << 4,
};

/* Details of the operation that mqs_next_operation last returned. */
struct mqsx_entry {
    uint32_t sources;
    uint32_t flags;
    const char *call; /* the MPI function that made it, or NULL */
    uint64_t site; /* that call's return address, or 0 */
    uint64_t data; /* the address of its contents in this rank, or 0 */
    uint64_t data_bytes; /* how many bytes of the contents are contiguous there */
    uint64_t sequence; /* the library's number for a posted receive, which is higher for the next one; or 0 */
};

/* A range of a rank's memory. */
struct mqsx_piece {
    uint64_t address;
    uint64_t size;
};

/* Reads the pieces into the buffer, back to back. Returns how many were read before the first failure. */
typedef size_t mqsx_gather_fn(mqs_process *process, const struct mqsx_piece *pieces, size_t count,
                              void *buffer);

/* Receives the location of a message's contents, as `data` and `data_bytes` will later give it. */
typedef void mqsx_contents_fn(struct mqsx_piece contents, void *context);

#pragma GCC visibility push(default)
/* Does the slow lookups now, so that they need not be done while the rank is stopped. A debugger that uses it
 * must call it before every update. Returns mqs_no_information when the library's layout has yet to be
 * learned. */
int mqsx_prepare(mqs_process *process);

/* Reads ahead from the running rank, to shorten its next stop. The debugger must not serve these reads from a
 * cache. `gather` may be NULL. */
void mqsx_read_ahead(mqs_process *process, mqsx_gather_fn *gather);

/* The part of mqs_update_communicator_list for which the rank must be stopped. The next call of that function
 * does the rest, and the rank may run by then. `contents` may be NULL. Returns the classes of queue that will
 * be unknown, each as the bit `1 << class`. */
unsigned mqsx_copy(mqs_process *process, mqsx_contents_fn *contents, void *context);

/* Makes mqs_next_operation return MPI's internal traffic too. */
void mqsx_show_internal(mqs_process *process, int show);

/* Makes the iterators treat a partly known queue like a complete one, for a debugger that reports
 * mqsx_queue_gap itself. Otherwise they return mqs_no_information wherever it would seem empty or ended. */
void mqsx_show_partial(mqs_process *process, int show);

int mqsx_get_entry(mqs_process *process, struct mqsx_entry *ret, size_t size);

/* The name of the source `1 << bit`, such as "ucx". NULL past the last one. */
const char *mqsx_source_name(unsigned bit);

/* Why a class of queue is unknown, or only partly listed. NULL when it is complete. */
const char *mqsx_queue_gap(mqs_process *process, int op_class);

/* Copies one row of the recorder's record. Returns mqs_end_of_list past a table's end, and mqs_no_information
 * when there is no record. mqsx_record_gap then says why, or returns NULL for a rank without the recorder. */
int mqsx_get_row(mqs_process *process, enum record_table table, size_t index, void *ret, size_t size);
const char *mqsx_record_gap(mqs_process *process);

/* A progress check, which replaces mqs_update_communicator_list on a rank that may be running. It reads only
 * the small tables that show progress, and leaves the other tables empty and the queues unknown. */
int mqsx_update_pulse(mqs_process *process);

/* The same, but it reads all the tables that mqs_update_communicator_list does. They are consistent only if
 * the rank stays in one MPI call meanwhile. */
int mqsx_update_record(mqs_process *process);
#pragma GCC visibility pop
