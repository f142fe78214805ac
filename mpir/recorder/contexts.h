/* Keeps the contexts: communicators, windows, files, and the other kinds in mqd/record.h. Call these
 * functions within an update, that is, after state_begin_update(). They accept NULL and may return it,
 * because running out of room only marks the record as incomplete, and never stops the program. */
#pragma once

#include "mpir/recorder/call.h"
#include "mpir/recorder/groups.h"

/* Takes ownership of the members' runs. The caller gets the only reference. `maker` may be NULL. */
struct context *context_new(enum record_context_kind kind, uint64_t id, struct members members,
                            const struct call *maker);

/* Ranks agree on a child's id without communicating. It is a hash of the parent's id, the members, and
 * `birth`, which is the number of the constructor call on the parent. */
struct context *context_new_child(struct context *parent, uint64_t birth, enum record_context_kind kind,
                                  struct members members, const struct call *maker);

/* Call it when a constructor has failed. Other members may or may not have counted that call, so the ids of
 * later children cannot be trusted. */
void context_mark_children_foreign(struct context *parent);

struct members context_copy_members(const struct context *context);
void context_set_name(struct context *context, const char *name);
void context_set_flag(struct context *context, enum record_context_flag flag);

/* Hands the caller's reference over to the handle, until context_unbind. */
void context_bind(struct context *context, word handle);
void context_unbind(struct context *context);

/* Needs only the lock, and no update. */
struct context *context_find(enum record_context_kind kind, word handle);

/* Finds a context, or adds a foreign one for a handle whose creation was not recorded. */
struct context *context_of_handle(enum record_context_kind kind, word handle);

/* Returns the call's communicator, window or file. */
struct context *context_of_call(const struct call *call);

/* Finds or creates a CONTEXT_MEETING, which is never freed. Takes ownership of the members' runs. */
struct context *context_of_meeting(uint64_t id, struct members members, const struct call *maker);

struct context *context_for_partitioned(struct context *comm);

/* Keeps the context for ever, because mpiwhy identifies a context that spans worlds by its ancestors. Returns
 * false when there is no room. */
bool context_pin(struct context *context);

/* A buffered send may outlast its communicator, and no call shows when it ends. So the last few contexts that
 * had one are kept. */
COLD void context_note_buffered_send(struct context *context);

void context_ref(struct context *context);
void context_unref(struct context *context);

/* Counts a collective call, and returns its number. `step->history` is the hash of that call alone. */
uint64_t context_enter_step(struct context *context, const struct record_step *step, uint16_t path);
