/* Communicators, windows, files and their kin. All of these belong within an update, and take and may
 * give NULL: running out of room marks the record as incomplete, and never stops the program. */
#pragma once

#include "mpir/recorder/call.h"
#include "mpir/recorder/groups.h"

/* Takes the members' runs. The caller holds the one use of it. `maker` may be NULL. */
struct context *context_new(enum record_context_kind kind, uint64_t id, struct members members,
                            const struct call *maker);

/* Ranks agree on a child's id without talking: it comes from the parent's id, the number of the
 * constructor call on the parent, and the members. */
struct context *context_new_child(struct context *parent, uint64_t birth, enum record_context_kind kind,
                                  struct members members, const struct call *maker);

/* A constructor has failed, and other members may have counted it or not: later children are foreign. */
void context_mark_children_foreign(struct context *parent);

struct members context_copy_members(const struct context *context);
void context_set_name(struct context *context, const char *name);
void context_set_flag(struct context *context, enum record_context_flag flag);

/* Hands the caller's use over to the handle, until context_unbind. */
void context_bind(struct context *context, word handle);
void context_unbind(struct context *context);

/* Needs only the lock. */
struct context *context_find(enum record_context_kind kind, word handle);

/* A handle that we did not see being made gets a foreign context. */
struct context *context_of_handle(enum record_context_kind kind, word handle);

/* The call's communicator, window or file. */
struct context *context_of_call(const struct call *call);

/* Finds or makes the lasting context in which ranks count their meetings. Takes the members' runs. */
struct context *context_of_meeting(uint64_t id, struct members members, const struct call *maker);

struct context *context_for_partitioned(struct context *comm);

/* Keeps it for good, as the debugger traces a spanning context through its ancestors. False when out of room.
 */
bool context_pin(struct context *context);

/* Such a send may outlast its communicator, and no call shows its end. The last few that had one are held. */
COLD void context_note_buffered_send(struct context *context);

void context_ref(struct context *context);
void context_unref(struct context *context);

/* `step->history` covers that step alone. Returns the step's number. */
uint64_t context_enter_step(struct context *context, const struct record_step *step);
