/* Writes the journal that mqd/journal.h describes. Only a single-threaded rank has one, and every call that
 * does not add to it flushes it first.
 *
 * A single store publishes an entry, so adding one needs no update. In return, no other call may be recorded
 * while journal_is_busy(). */
#pragma once

#include "mpir/recorder/call.h"

/* These begin the entry of a cached call with that model. They return NULL if it cannot have one, and the
 * caller must then flush the journal. A wait can have one only if all its requests are in the journal. */
struct journal_entry *journal_begin_message(const struct call *call, struct operation *model);
struct journal_entry *journal_begin_wait(const struct call *call, struct operation *model);

/* Ends the entry of a call that has succeeded, if the journal was not flushed meanwhile. */
void journal_return(const struct call *call, struct journal_entry *entry);

/* After a flush during a wait, returns the claimed operations for the wait's array of requests. */
void journal_list_awaited(const struct journal_entry *wait, int count, struct operation **requests_ret);

/* Returns whether the thread is in the recorder's own part of a call that may add to the journal. */
bool journal_is_busy(const struct thread_state *thread);

/* These move the journal's entries into the tables. The entries stay readable until the next one is begun. */
void journal_flush_in_update(void);
void journal_flush(void);
