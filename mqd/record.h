/* What the recorder knows about a rank, as tables of rows. The DLL fills them from the rank's memory.
 *
 * Ranks are world ranks unless they are called local. Times are nanoseconds of CLOCK_MONOTONIC. A `site` is a
 * call's return address. A `context` is an index into the table of contexts, or -1 for none. A step is one
 * collective call on a context. */
#pragma once

#include "mqd/counts.h"

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/* Increment this when a field of the recorder changes its meaning. */
enum { RECORD_VERSION = 5 };

enum record_table {
    RECORD_PROCESS,
    RECORD_THREADS,
    RECORD_CONTEXTS,
    RECORD_RUNS,
    RECORD_STEPS,
    RECORD_CHANNELS,
    RECORD_SENDS,
    RECORD_OPERATIONS,
    RECORD_PAST_CALLS,
    RECORD_SPANS,
    RECORD_EARLIER_CALLS,
    RECORD_TALLIES,
    RECORD_LOOPS,
    RECORD_LOOP_CALLS,
    RECORD_COUNTS,
    RECORD_COUNT_RUNS,
    RECORD_COUNT_SUMS,
    RECORD_TABLE_COUNT,
};

/* This table and those after it may be absent. Only a progress check fills those before RECORD_COUNTS. */
enum { RECORD_TIMING_TABLES = RECORD_SPANS };

enum { RECORD_ANY = -1, RECORD_NONE = -2 }; /* as a peer, a root or a tag */

/* Encodes a peer in another world: its rank in the communicator is mapped to a value below those two. The
 * same function decodes it. */
static inline int32_t record_stranger(int32_t peer)
{
    return RECORD_NONE - 1 - peer;
}

enum record_phase { PHASE_BEFORE_INIT, PHASE_IN_INIT, PHASE_ACTIVE, PHASE_IN_FINALIZE, PHASE_FINALIZED };
enum record_thread_level { THREADS_SINGLE, THREADS_FUNNELED, THREADS_SERIALIZED, THREADS_MULTIPLE };

enum record_process_flag {
    PROCESS_TORN = 1 << 0, /* caught in the middle of an update: the other tables are empty */
    PROCESS_LOST_TRACK = 1 << 1, /* some call went unrecorded, so the record proves nothing */
    PROCESS_FORGOT_CONTEXTS = 1 << 2, /* a context that is not listed may have existed */
    PROCESS_UNKNOWN_ABI = 1 << 3,
    PROCESS_UNLISTED_SENDS = 1 << 4, /* a buffered or freed one may still be pending in the library */
    PROCESS_UNLISTED_RECEIVES = 1 << 5,
    PROCESS_TIMED = 1 << 6, /* the timing tables were read, which they can be in the middle of an update */
    PROCESS_CALLBACKS_PENDING = 1 << 7, /* MPI may yet run the program's code within a call that waits */
    PROCESS_MAY_REVOKE = 1 << 8, /* the program has code that calls MPIX_Comm_revoke */
    PROCESS_HAS_REVOKED = 1 << 9,
    PROCESS_THREADED = 1 << 10, /* more than one thread has called MPI */
    PROCESS_WATCHES_PYTHON = 1 << 11, /* an uncaught Python exception would be recorded */
};

struct record_process {
    int32_t phase;
    int32_t thread_level;
    int32_t main_thread;
    uint32_t flags;
    uint64_t progress; /* completed operations */
    uint64_t progress_time;
};

enum record_wait {
    WAIT_NONE, /* the call waits for nothing that the recorder knows of */
    WAIT_ALL,
    WAIT_ANY,
    WAIT_POLL, /* the call returns at once */
};

struct record_thread {
    int32_t tid;
    int32_t wait;
    const char *call; /* NULL outside MPI */
    uint64_t site;
    uint64_t serial; /* changes with every call, but not with a poll that fails */
    uint64_t entry_time; /* of the call in progress; outside one, of the last entry or return */
    uint64_t failed_polls; /* since the serial last changed */
    uint64_t first_poll_time;
    uint64_t last_poll_time;
    const char *poll_call;
    uint64_t poll_site;
};

/* A context is a group of ranks with its own messages and its own sequence of collective steps. */
enum record_context_kind {
    CONTEXT_COMMUNICATOR,
    CONTEXT_WINDOW,
    CONTEXT_FILE,
    CONTEXT_PERSISTENT, /* the starts of one persistent collective */
    CONTEXT_PARTITIONED, /* the partitioned messages of one communicator */
    CONTEXT_MEETING, /* ranks that meet, without a common parent, to make a communicator */
};

enum record_context_flag {
    CONTEXT_FREED = 1 << 0,
    CONTEXT_FOREIGN = 1 << 1, /* its origin or a member is unknown, so ranks do not agree on its id */
    CONTEXT_INEXACT = 1 << 2, /* as if every channel were inexact */
    CONTEXT_SPANS = 1 << 3, /* it is an intercommunicator to another world, or descends from one */
    CONTEXT_SEEKS = 1 << 4, /* the end of such an intercommunicator that connected or was spawned */
    CONTEXT_UNLISTED = 1 << 5, /* in a snapshot: it has no runs, as other members list them */
    CONTEXT_STEP_FAILED = 1 << 6, /* a collective returned an error, so the members' steps may not line up */
};

struct record_context {
    uint64_t id; /* the same on every member */
    uint64_t handle;
    int32_t kind;
    uint32_t flags;
    int32_t local_rank;
    int32_t size;
    int32_t remote_size; /* above 0 for an intercommunicator */
    uint32_t first_run; /* the runs list the local group, then the remote one */
    uint32_t run_count;
    uint64_t steps; /* collective steps entered */
    uint64_t empty_steps; /* those of them that move no data */
    const char *call; /* what made it; NULL for a predefined one */
    uint64_t site;
    char name[64];

    /* Each world has its own id for a context with CONTEXT_SPANS. These fields pair their rows. */
    uint64_t parent_id;
    uint64_t birth; /* numbers the parent's children, the same in every world */
    uint64_t opened; /* when the root entered and left its spawn, accept or connect; 0 elsewhere */
    uint64_t closed;
    uint64_t port; /* a hash of its name; 0 for a spawn */
};

/* What a communicator or window is called when the program has given it no name. */
static inline void record_name_by_id(char *ret, size_t size, const char *noun, uint64_t id)
{
    snprintf(ret, size, "%s %04x", noun, (unsigned)(id & 0xffff));
}

/* `count` ranks: first, first + stride, ... A rank of another world is RECORD_NONE. */
struct record_run {
    int32_t first;
    int32_t stride;
    int32_t count;
};

enum { RECORD_USER_REDUCTION = 13 };

/* One of a context's latest collective steps. */
struct record_step {
    int32_t context;
    int32_t root; /* a position in the runs, RECORD_NONE, or RECORD_ANY if this rank need not name it */
    int32_t reduction; /* 0 for none; equal for equal predefined operations; else RECORD_USER_REDUCTION */
    uint64_t number; /* from 1 */
    int64_t bytes; /* -1 when members need not agree */
    uint64_t history; /* a hash of the calls and roots of all steps up to this one */
    const char *call;
    uint64_t site;
    int64_t count; /* with `type`, what `bytes` came from; 0 when unknown */
    const char *type; /* NULL if it has no name */
};

/* Sums over messages. Subtracting a receiver's from a sender's shows which messages were not received. */
struct record_sums {
    uint64_t count;
    uint64_t tags;
    uint64_t hashes;
};

static inline uint64_t record_hash(uint64_t value)
{
    value = (value + 0x9e3779b97f4a7c15U) * 0xbf58476d1ce4e5b9U;
    value = (value ^ value >> 31) * 0x94d049bb133111ebU;
    return value ^ value >> 29;
}

static inline void record_sums_add_hashed(struct record_sums *sums, int32_t tag, uint64_t tag_hash,
                                          int64_t times)
{
    sums->count += times;
    sums->tags += (uint64_t)tag * times;
    sums->hashes += tag_hash * times;
}

static inline void record_sums_add(struct record_sums *sums, int32_t tag, int64_t times)
{
    record_sums_add_hashed(sums, tag, record_hash(tag), times);
}

/* The message counts for one peer in one context. A send is counted when it begins, and a receive when it
 * ends. */
struct record_channel {
    int32_t context;
    int32_t peer;
    int32_t inexact;
    struct record_sums sent;
    struct record_sums received;
};

/* The latest send with one envelope. Sequence numbers count a channel's sends from 1. */
struct record_send {
    int32_t context;
    int32_t peer;
    int32_t tag;
    uint32_t flags; /* as an operation's */
    uint64_t first_sequence; /* of the earliest send that `count` covers */
    uint64_t sequence;
    uint64_t count;
    uint64_t alike; /* how many of the latest share this size and site */
    int64_t bytes;
    const char *call;
    uint64_t site;
};

enum record_operation_kind {
    OPERATION_SEND,
    OPERATION_RECEIVE,
    OPERATION_PROBE,
    OPERATION_COLLECTIVE,
    OPERATION_LOCK, /* an open passive-target epoch; a peer of RECORD_ANY is MPI_Win_lock_all */
    OPERATION_DRAIN, /* waits for this rank's buffered sends to leave */
    OPERATION_OPAQUE, /* may complete at any time, as far as the recorder knows */
};

enum record_operation_flag {
    OPERATION_SYNCHRONOUS = 1 << 0, /* a send that needs its receive */
    OPERATION_BUFFERED = 1 << 1, /* a send that needs nobody, but fills the attached buffer */
    OPERATION_UNREADY = 1 << 2, /* a partitioned send with partitions left to mark; not counted yet */
    OPERATION_CANCELLED = 1 << 3,
    OPERATION_NEEDS_ALL = 1 << 4, /* a collective that cannot end before every member has entered it */
    OPERATION_NEEDS_PEER = 1 << 5, /* a collective that cannot end before `peer`, its root, has */
    OPERATION_LAZY = 1 << 6, /* a receive or OPERATION_DRAIN for which the call may or may not wait */
    OPERATION_EXCLUSIVE = 1 << 7,
    OPERATION_GRANTED = 1 << 8, /* a lock that is held for certain */
    OPERATION_USED = 1 << 9, /* a lock under which data has been moved */
    OPERATION_CONTIGUOUS = 1 << 10, /* the buffer holds the message's bytes in one piece */
    OPERATION_DONE = 1 << 11, /* known to need nothing more from any rank */
};

/* Something that has begun and that no call has completed yet. Rows are in the order of posting. */
struct record_operation {
    int32_t context;
    int32_t kind;
    uint32_t flags;
    int32_t peer;
    int32_t local_peer;
    int32_t tag;
    int32_t waiter; /* the thread that waits or polls for it now, or 0 */
    uint64_t sequence; /* a send's sequence number, or a collective's step */
    uint64_t ordinal; /* a send's record_send.count when it was posted */
    int64_t bytes;
    uint64_t buffer;
    const char *call;
    uint64_t site;
};

/* One of the rank's latest finished calls, oldest first. */
struct record_past_call {
    int32_t context;
    int32_t kind;
    int32_t peer;
    int32_t tag;
    uint64_t repeats;
    const char *call;
    uint64_t site;
    uint64_t step; /* the number of a collective, or of the first of its repeats; else 0 */
    int32_t also_sends; /* 1 for a call like MPI_Sendrecv, whose receive is described above */
    int32_t send_peer, send_tag;
};

/* A span is the time that a thread spends in one call, or computing between that call and the next. */
enum { RECORD_LONG_SPAN_NS = 250000000 };

enum record_span_flag {
    SPAN_IN_CALL = 1 << 0,
    SPAN_POLLS = 1 << 1, /* a run of failed polls, as far as it has come; the tallies leave it out */
    SPAN_SLEPT = 1 << 2, /* the thread blocked or was stopped in it */
    SPAN_NEW_PATH = 1 << 3, /* it ended at a site that had made no call before */
    SPAN_RARE = 1 << 4, /* it is open, or its site has had few like it; it has its earlier calls */
    SPAN_DISPLACED_ONE = 1 << 5, /* an earlier span that was not rare is no longer listed */
    SPAN_ALL_FLAGS = (1 << 6) - 1,
};

/* One of the rank's latest long spans. Those that are open come last. */
struct record_span {
    int32_t tid;
    uint32_t flags;
    uint64_t began;
    uint64_t ended; /* 0 while it is open, as is cpu_ended */
    uint64_t cpu_began; /* the thread's CPU time */
    uint64_t cpu_ended;
    const char *call; /* NULL when the rank has more sites than the recorder can tell apart */
    uint64_t site;
    const char *next_call; /* the call that ended a span outside MPI */
    uint64_t next_site;
};

/* A thread's trail holds the numbers of its latest sites, the latest in the lowest bits. */
enum { RECORD_TRAIL_BITS = 10, RECORD_TRAIL_CALLS = 6 };

/* One of the calls before a span's own, oldest first. */
struct record_earlier_call {
    int32_t span; /* an index into the spans */
    const char *call;
    uint64_t site;
};

/* One bucket of a histogram, for a site that the two tables above name. The mean shows which bucket it is. */
struct record_tally {
    uint32_t flags; /* SPAN_IN_CALL, or 0 */
    uint64_t count;
    uint64_t total_ns;
    const char *call;
    uint64_t site;
};

/* The first bucket ends at 17 ms, past any tick of the clock, and each of the others is twice as long. */
enum { RECORD_BUCKETS = 20 };

static inline unsigned record_bucket(uint64_t nanoseconds)
{
    unsigned bucket = 0;
    for (nanoseconds >>= 24; nanoseconds > 0 && bucket + 1 < RECORD_BUCKETS; nanoseconds >>= 1)
        bucket++;
    return bucket;
}

enum { RECORD_LOOP_PERIOD_NS = 16000000, RECORD_LOOP_MIN_STAYS = 3 };

struct record_loop_call {
    const char *call;
    uint64_t site;
    uint32_t path_id; /* of a collective, as in mpir/path_protocol.h; else 0 */
    const struct stack *path; /* NULL until mpiwhy has looked that up */
};

/* The loop in which the rank has stayed for far longer than it used to. There is at most one. */
struct record_loop {
    uint64_t lasted_ns; /* up to the rank's latest call */
    uint64_t longest_ns; /* no earlier stay was longer */
    uint64_t ratio; /* of the calls in this stay to those in the longest before; of the times, for polls */
    uint64_t stays; /* the earlier stays together were as long as this many of the longest */
    uint32_t call_count; /* the places in the loop, of which the next table has the last 16 */
    struct record_loop_call exit; /* a call that the rank used to make between two stays */
};

static inline size_t record_row_size(enum record_table table)
{
    static const size_t sizes[RECORD_TABLE_COUNT] = {
        [RECORD_PROCESS] = sizeof(struct record_process),
        [RECORD_THREADS] = sizeof(struct record_thread),
        [RECORD_CONTEXTS] = sizeof(struct record_context),
        [RECORD_RUNS] = sizeof(struct record_run),
        [RECORD_STEPS] = sizeof(struct record_step),
        [RECORD_CHANNELS] = sizeof(struct record_channel),
        [RECORD_SENDS] = sizeof(struct record_send),
        [RECORD_OPERATIONS] = sizeof(struct record_operation),
        [RECORD_PAST_CALLS] = sizeof(struct record_past_call),
        [RECORD_SPANS] = sizeof(struct record_span),
        [RECORD_EARLIER_CALLS] = sizeof(struct record_earlier_call),
        [RECORD_TALLIES] = sizeof(struct record_tally),
        [RECORD_LOOPS] = sizeof(struct record_loop),
        [RECORD_LOOP_CALLS] = sizeof(struct record_loop_call),
        [RECORD_COUNTS] = sizeof(struct record_counts),
        [RECORD_COUNT_RUNS] = sizeof(struct record_count_run),
        [RECORD_COUNT_SUMS] = sizeof(struct record_count_sums),
    };
    return sizes[table];
}

/* Returns the world rank at a position of a group, or RECORD_NONE past its end. */
static inline int32_t record_runs_at(const struct record_run *runs, size_t run_count, int64_t position)
{
    for (size_t i = 0; i < run_count && position >= 0; position -= runs[i++].count)
        if (position < runs[i].count)
            return (int32_t)(runs[i].first + position * runs[i].stride);
    return RECORD_NONE;
}

/* Adds a rank to the end of a run, if it continues it. */
static inline int record_run_extend(struct record_run *run, int32_t rank)
{
    if (run->count == 1 && (run->first < 0) == (rank < 0))
        run->stride = rank - run->first;
    if (run->first + (int64_t)run->count * run->stride != rank || (run->first < 0) != (rank < 0))
        return 0;
    run->count++;
    return 1;
}
