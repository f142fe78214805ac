/* The recorder's state, which is also called the record. The DLL finds it through `mpiwhy_state`, and reads
 * it by the names of these typedefs and fields. So renaming one makes running jobs unreadable, and changing
 * its meaning needs a new RECORD_VERSION.
 *
 * The rows are those of mqd/record.h, with two differences. A `context` is a context's serial, or 0 in an
 * unused row, and a `peer` is a local rank. */
#pragma once

#include "mpir/recorder/compiler.h"
#include "mpir/recorder/fastpath/clock.h"
#include "mpir/recorder/timing_state.h"
#include "mqd/journal.h"

#include <stdbool.h>

typedef struct record_process mpiwhy_process_row;
typedef struct record_thread mpiwhy_thread_row;
typedef struct record_context mpiwhy_context_row;
typedef struct record_run mpiwhy_run_row;
typedef struct record_step mpiwhy_step_row;
typedef struct record_channel mpiwhy_channel_row;
typedef struct record_send mpiwhy_send_row;
typedef struct record_operation mpiwhy_operation_row;
typedef struct record_past_call mpiwhy_past_call_row;
typedef struct record_counts mpiwhy_counts_row;
typedef struct record_count_run mpiwhy_count_run_row;

typedef struct journal mpiwhy_journal;
typedef struct journal_entry mpiwhy_journal_entry;
typedef struct context mpiwhy_context;
typedef struct operation mpiwhy_operation;
typedef struct thread_state mpiwhy_thread;

enum {
    RECENT_STEPS = 8,
    RECENT_SENDS = 512,
    RECENT_COUNTS = 16,
    PAST_CALLS = 16,
    POLLED_PROBES = 8,
    KNOWN_TYPES = 16,
    ENVELOPE_WORDS = 8
};

struct context {
    mpiwhy_context_row row;
    int32_t serial; /* from 1, rising along the list */
    uint32_t step_slots;
    uint32_t channel_slots;
    mpiwhy_context *next;
    mpiwhy_run_row *runs;
    mpiwhy_step_row *steps;
    mpiwhy_channel_row *channels; /* a hash table by peer */

    /* The DLL reads nothing below. */
    uint32_t channel_count;
    uint32_t users; /* references from its handle, its operations and its parent */
    bool pinned;
    uint64_t history;
    struct path_log *paths;
    uint64_t children; /* constructor calls on it, which number its children */
    struct context *previous;
    struct context *next_in_bucket;
    struct context *partitioned;
    uint64_t envelopes[ENVELOPE_WORDS]; /* a bit set of the partitioned requests made in it */
    struct operation *epochs; /* a window's open epochs, through `sibling` */
    struct operation *split_collective; /* a file's, between its _begin and _end calls */
};

struct operation {
    mpiwhy_operation_row row;
    uint64_t waiter_serial; /* row.waiter is stale unless that thread has this serial */
    mpiwhy_operation *next;
    int64_t type_bytes; /* these two are only for the model of a cached call */
    uint32_t type_flags;
    struct request_array *array; /* if set, its serial replaces `waiter_serial` */

    /* The DLL reads nothing below. */
    struct operation **link; /* what points to it on the list */
    struct operation *sibling; /* the next one of the same call, request or window */
    struct context *context;
    bool active; /* on the list */
    bool receives; /* it counts as a received message: a receive, or a matching probe */
    bool needs_status; /* only a status can tell what it received */
    bool without_status; /* its status does not tell that */
    bool may_fail; /* it may fail on all members alike, as opening a missing file does */
    bool persistent;
    uint16_t path; /* of the call that begins a collective */

    /* The first operation of a request stands for the request. */
    uint64_t request;
    struct operation *next_with_handle, *previous_with_handle; /* the other requests with this handle */
    int32_t array_index; /* at least its index in `array` */
    int32_t partitions;
    int32_t partitions_unready;
    struct record_step step; /* what each start of a collective enters */
};

typedef struct {
    mpiwhy_counts_row row;
    mpiwhy_count_run_row *runs;
    struct record_count_sums sums[RECORD_COUNT_GROUPS];

    /* The DLL reads nothing below. */
    uint64_t last_use;
} mpiwhy_counts;

struct known_type {
    uint64_t handle;
    uint64_t generation;
    int64_t bytes;
    bool dense;
    bool has_asked_name;
    const char *name;
};

/* The innermost recorded call that a thread is in. */
struct current_call {
    const struct exported_call *entry; /* NULL for none */
    const void *next; /* NULL for the entry's `direct` */
    uintptr_t stack_mark;
};

struct thread_state {
    mpiwhy_thread_row row;
    mpiwhy_thread *next;
    uint64_t mark; /* the time at which it last entered or left a call */
    uint64_t trail;
    uint64_t mark_cpu; /* its CPU time at `usage_time`, which is shortly before the mark */

    /* The DLL reads nothing below. */
    struct current_call inside;
    /* A cacheable call sets this to threads_self(). Any other call clears it, even a nested one or a Fortran
     * stub. So while it is set, the next call may take the fast path, and nobody has flushed the journal
     * during the current one. */
    uintptr_t journal_owner;
    const struct exported_call *poll_loop_call; /* see fastpath/poll_loop.h; NULL for none */
    uintptr_t poll_loop_stack; /* the poller's stack pointer; 0 once there may be other threads */
    struct operation *polled_probes[POLLED_PROBES];
    unsigned next_polled_probe;
    struct request_array *arrays;
    struct thread_state *next_unused;
    struct known_type types[KNOWN_TYPES];
    uint64_t usage_time;
    long sleeps;
    mpiwhy_span *polls;
    uint32_t next_path, next_path_id; /* see loops_set_path() */
};

typedef struct {
    uint32_t version;
    uint32_t updating; /* incremented as an update begins and ends; the record is inconsistent while odd */
    mpiwhy_process_row row;
    mpiwhy_thread *threads;
    mpiwhy_context *contexts;
    mpiwhy_operation *operations;
    mpiwhy_send_row *sends; /* hashed by envelope, so frequent tags do not push out a rare one */
    mpiwhy_past_call_row *past_calls; /* a ring */
    uint32_t send_slots;
    uint32_t past_call_slots;
    uint32_t next_past_call;
    mpiwhy_timing_t *timing;
    mpiwhy_journal *journal;
    mpiwhy_counts *counts;
    uint32_t count_slots;

    /* The DLL reads nothing below. */
    uint64_t handles_generation; /* incremented, under the lock, when a handle may be reused */
} mpiwhy_state_t;

/* `recorder_state` is a hidden alias of `mpiwhy_state`, which we can reach without the GOT. */
extern EXPORTED mpiwhy_state_t mpiwhy_state;
extern HIDDEN mpiwhy_state_t recorder_state;
extern HIDDEN mpiwhy_journal journal_state;

/* Excludes other threads, if there can be any. This is enough for a change that the DLL cannot see half
 * done. */
void state_lock(void);
void state_unlock(void);
bool state_locked_by_caller(void);

/* Call it in the child of a fork, where no other thread will ever release the lock. */
void state_reset_after_fork(void);
void state_expect_threads(void);
bool state_expects_threads(void);

/* An update takes the lock, and tells the DLL that the record is inconsistent. Never call MPI within one. */
void state_begin_update(void);
void state_end_update(void);

void state_set_flag(enum record_process_flag flag);

/* Call these within an update. */
void state_count_progress(uint64_t now);
void state_add_past_call(const struct record_past_call *call);

/* Keeps the next past call from counting as a repeat of a collective that had another path. */
void state_note_past_path(uint16_t path);
