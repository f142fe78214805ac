/* A snapshot holds everything that one inspection of a job found. It refers to no live process or file.
 *
 * Every rank and peer in it is an index into the process table, the ids of communicators are distinct between
 * worlds, and a `site` (call site) is an index into `locations`. */
#pragma once

#include "common/foreach.h"
#include "common/node.h"
#include "common/rank_id.h"
#include "snapshot/anomaly.h"
#include "snapshot/queues.h"
#include "snapshot/rank_error.h"
#include "snapshot/stack.h"
#include "snapshot/variable.h"

#include <sys/types.h>

#define MILLISECONDS ((uint64_t)1000000)
#define SECONDS (1000 * MILLISECONDS)

static inline uint64_t minus_or_zero(uint64_t value, uint64_t less)
{
    return value - MIN(value, less);
}

struct thread {
    pid_t tid;
    char state; /* as in /proc */
    uint64_t cpu_ns;
    uint64_t run_delay_ns; /* time spent ready to run, but waiting for a CPU */
    uint64_t timeslices; /* how many times it has been given a CPU */
    const struct stack *stack; /* NULL when unread; equal stacks share one address */
    bool is_idle; /* asleep with no timeout on a private futex, so only its own process can wake it */
    bool is_in_io; /* left running, because a stop could have cut its system call short */

    /* For how long earlier inspections have found it in this same call, and how much it ran meanwhile. */
    uint64_t observed_ns;
    uint64_t observed_cpu_ns;
};

/* What is known of how a rank's process ended, besides its last record. */
enum rank_ending {
    ENDING_UNKNOWN,
    ENDING_NO_RECORD, /* it has not left the last record that a normal exit usually leaves */
    ENDING_STATUS, /* it has exited with the status `ending_number` */
    ENDING_SIGNAL, /* it was killed by the signal `ending_number` */
};

struct rank {
    enum rank_presence presence;
    struct rank_id id;
    const char *unread_reason; /* why the rank, or some thread of it, could not be read */
    const char *python_unread_reason; /* why its interpreter gave no Python frames; may be NULL */
    uint64_t time; /* when it was inspected, on its node's CLOCK_MONOTONIC */
    uint64_t stopped_ns; /* for how long the inspection kept it from running */
    bool traced; /* a debugger is attached, whether or not it has stopped the rank */
    GArray *threads; /* of struct thread, the main thread first */
    struct rank_queues queues;
    GArray *errors; /* of struct rank_error, the earliest first; NULL for none */
    GArray *resources; /* of struct resource; NULL for none */
    GArray *variables; /* of struct variable, from the innermost frame outwards; NULL for none */

    /* The rank's surroundings. snapshot/environment.h has the types of the rows. */
    GArray *connections; /* of struct connection; NULL for none */
    GArray *ports; /* of struct listening_port; NULL for none */
    bool is_singleton; /* MPI has made it rank 0 of 1, although its launcher has started several ranks */
    const char *mpi_name, *mpi_library; /* "Open MPI" and its path; read only where a report needs them */
    enum rank_ending ending;
    int ending_number;

    /* snapshot_compare() sets these from earlier inspections. */
    bool gone_before;
    bool progressed;
};

/* The strings are interned, and are NULL unless they are known and a report needs them. */
struct launcher_id {
    const char *kind; /* as in struct job */
    const char *command; /* the name by which the user ran it */
    const char *path;
    const char *mpi_name; /* the MPI that it belongs to */
};

struct snapshot {
    GArray *ranks; /* of struct rank */
    bool size_known; /* false when the job may have more ranks than are listed */
    GArray *unreachable_nodes; /* of struct node, with only the name and the reason; may be NULL */
    GPtrArray *locations; /* of struct location; the first is NULL */
    GHashTable *stacks;
    GHashTable *histories; /* NULL until there is one */
    GHashTable *location_indexes; /* by location; NULL until snapshot_intern_location() needs it */
    uint64_t time;
    int64_t date; /* of the inspection, or of the latest core file, in seconds since 1970; 0 when unknown */
    uint64_t observed_ns; /* time since the first inspection */
    GArray *anomalies; /* of struct anomaly, oldest first; NULL for none */
    struct launcher_id launcher;
    GArray *leftovers; /* of struct leftover; NULL unless all ranks have ended */
    GArray *oom_kills; /* of struct oom_kills; NULL for none */
};

/* Returns an empty array of struct rank that frees what its elements own. */
GArray *ranks_new(void);

struct snapshot *snapshot_new(size_t rank_count);
void snapshot_free(struct snapshot *snapshot);
DEFINE_SCOPED(snapshot)

void snapshot_add_unreachable_node(struct snapshot *snapshot, const char *host, const char *reason);

/* Both return the location's index. The second adds the location only if there is no equal one. */
uint64_t snapshot_add_location(struct snapshot *snapshot, struct location location);
uint64_t snapshot_intern_location(struct snapshot *snapshot, struct location location);
const struct stack *snapshot_intern_stack(struct snapshot *snapshot, const struct location *const *frames,
                                          size_t depth, bool is_complete);

static inline struct rank *snapshot_rank(const struct snapshot *snapshot, int rank)
{
    return &g_array_index(snapshot->ranks, struct rank, rank);
}

static inline int snapshot_size(const struct snapshot *snapshot)
{
    return (int)snapshot->ranks->len;
}

static inline const struct location *snapshot_location(const struct snapshot *snapshot, uint64_t site)
{
    return site < snapshot->locations->len ? g_ptr_array_index(snapshot->locations, site) : NULL;
}

/* Returns the first rank whose `is_singleton` is set, or NULL. */
const struct rank *snapshot_first_singleton(const struct snapshot *snapshot);

/* Converts between a world's own id for a communicator and the snapshot's. It is its own inverse. */
static inline uint64_t snapshot_translate_id(int world, uint64_t id)
{
    return world > 0 ? id ^ record_hash(world) : id;
}

/* Returns NULL for a rank without the recorder. */
const struct record_process *rank_process_record(const struct rank *rank);

/* Returns when the rank last entered a call or completed an operation, or 0. It must have a record. */
uint64_t rank_last_call_time(const struct rank *rank);

/* Returns whether the rank has a record with any of these flags. */
bool rank_has_flag(const struct rank *rank, enum record_process_flag flags);
/* Returns whether the recorder's tables show what the rank is doing. */
bool rank_is_recorded(const struct rank *rank);

bool rank_is_stopped(const struct rank *rank);

/* Whether it has ended, or perhaps has not started yet. */
static inline bool rank_lacks_process(const struct rank *rank)
{
    return rank->presence == RANK_GONE || rank->presence == RANK_GONE_OR_LATE;
}

/* A rank that was read from a core has no time, and counts as stopped. */
static inline bool rank_is_core(const struct rank *rank)
{
    return rank->presence == RANK_PRESENT && rank->time == 0;
}

/* These return NULL for a thread that never called MPI, and for an index that is out of range. */
const struct record_thread *rank_thread_record(const struct rank *rank, pid_t tid);

/* Returns the stack of the thread for which stack_python_has_exited() holds, or NULL. */
const struct stack *rank_python_exit_stack(const struct rank *rank);

/* Returns whether a peer of RECORD_NONE in the rank's calls on this context is MPI_PROC_NULL. Otherwise it
 * may also be a rank of another world, or an invalid one for which the call failed. `context` may be NULL. */
bool rank_knows_null_peers(const struct rank *rank, const struct record_context *context);

bool rank_has_thread_in_io(const struct rank *rank);
const struct record_context *rank_context(const struct rank *rank, int32_t index);
