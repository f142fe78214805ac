/* Keeps the journal of mqd/journal.h. Only a rank with one thread has one, and every call that does not add
 * to it catches up first.
 *
 * An entry counts from one store on, so it needs no update. Instead no other call may be recorded while
 * journal_is_busy(). */
#pragma once

#include "mpir/recorder/call.h"

/* These begin the entry of a call that has the habit, and give NULL if it can have none. Then the caller must
 * catch up. A wait's requests must all be in the journal. */
struct journal_entry *journal_begin_message(const struct call *call, struct operation *cached);
struct journal_entry *journal_begin_wait(const struct call *call, struct operation *cached);

/* For a call that has succeeded, and within which nobody has caught up. */
void journal_return(const struct call *call, struct journal_entry *entry);

/* After catching up within a wait: the operations for its array of requests, which it has claimed. */
void journal_list_awaited(const struct journal_entry *wait, int count, struct operation **requests_ret);

/* The thread is in a call that may add to the journal, but not inside MPI. */
bool journal_is_busy(const struct thread_state *thread);

/* Within an update: empties the journal into the tables. The entries stay readable until the next one is
 * begun. */
void journal_flush_in_update(void);

/* The same in an update of its own, if there is anything to do. */
void journal_flush(void);
