/* Builds the snapshots that recorders would give, of jobs too odd or too many to run. */
#pragma once

#include "diagnose/diagnose.h"

enum { WORLD }; /* every rank's first context */

/* All ranks are recorded, and outside MPI. */
struct snapshot *fake_job(int size);

/* The same in steps, for a job of which only some ranks are wanted. */
struct snapshot *fake_table(int size);
void fake_rank(struct snapshot *job, int rank);

/* Gives the rank a communicator of `count` ranks from `first`, and returns its index there. */
int fake_comm(struct snapshot *job, int rank, uint64_t id, int first, int count);
int fake_context(struct snapshot *job, int rank, struct record_context context,
                 const struct record_run *runs);

/* These two only update the message counts. The first returns the operation that the send would be. */
struct record_operation fake_sent(struct snapshot *job, int rank, int comm, int peer, int tag);
void fake_received(struct snapshot *job, int rank, int comm, int peer, int tag);

struct record_operation fake_receive(int comm, int peer, int tag);

/* Enters a collective. `root` may be RECORD_NONE. */
struct record_operation fake_step(struct snapshot *job, int rank, int comm, const char *call, int root);

/* Adds a pending operation. If it is `awaited`, the rank's current call covers it. */
void fake_pending(struct snapshot *job, int rank, struct record_operation operation, bool awaited);

/* Puts the rank's thread inside a call that two inspections have seen, and that has lasted long. */
void fake_enter(struct snapshot *job, int rank, const char *call, enum record_wait wait);

/* Blocks the rank in the operation's own call. */
void fake_block(struct snapshot *job, int rank, struct record_operation operation);

/* Gives the rank an entry in one of its library's queues. */
struct queue_entry *fake_listed(struct snapshot *job, int rank, mqs_op_class op_class, int comm, int peer,
                                int tag);

void fake_add_thread(struct snapshot *job, int rank);

/* Leaves nothing of the rank but its presence, as when it could not be read. */
void fake_lose(struct snapshot *job, int rank, enum rank_presence presence);

/* The rank exits, and leaves its last record. */
void fake_exit(struct snapshot *job, int rank);

struct record_process *fake_process(struct snapshot *job, int rank);
struct record_thread *fake_record(struct snapshot *job, int rank);
struct thread *fake_thread(struct snapshot *job, int rank);
struct record_step *fake_last_step(struct snapshot *job, int rank);

char *fake_report(const struct diagnosis *diagnosis, bool json);
