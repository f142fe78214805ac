/* Describes one MPI call on its way through the recorder, and forwards it to MPI. */
#pragma once

#include "mpir/recorder/abi.h"
#include "mpir/recorder/private_stack.h"
#include "mpir/recorder/state.h"
#include "mpir/recorder/traits.h"

/* A call with up to NARROW_ARITY arguments has them all in registers. */
enum { NARROW_ARITY = 6, MAX_ARITY = 13 };

/* The length of a call's `arguments`. */
#define CALL_WORDS(arity) (1 + ((arity) <= NARROW_ARITY ? NARROW_ARITY : (arity)))

struct call;

struct call_spec {
    const char *name;
    const char *family; /* the name without the suffix of the large-count form, which matches the plain one */
    int (*handler)(struct call *call);
    uint32_t traits;
    uint8_t arity;
    uint8_t position[ROLE_COUNT]; /* from 1; 0 for a role that the call lacks */
};

struct call {
    const struct call_spec *spec;
    word *arguments; /* by position, from 1; element 0 is zero, and stands for any missing role */
    void *next;
    uint64_t site;
    struct thread_state *thread;
    struct exported_call *entry;
    struct entry_frame *frame;
    bool is_nested; /* made by a callback, within another call */
    bool is_fast_path;
    bool starts_poll_loop; /* set by a poll's handler if repeating the poll would only need counting */
};

static inline bool call_is(const struct call *call, unsigned traits)
{
    return call->spec->traits & traits;
}

#define HAS(call, role) ((call)->spec->position[ROLE_##role] != 0)
#define WORD(call, role) ((call)->arguments[(call)->spec->position[ROLE_##role]])
#define INT(call, role) ((int)WORD(call, role))
#define POINTER(call, role) ((void *)WORD(call, role))
#define HANDLE(call, role) abi_handle(WORD(call, role))
#define COUNT(call, role) (call_is(call, LARGE_COUNT) ? (int64_t)WORD(call, role) : INT(call, role))

struct message_arguments {
    uint64_t comm;
    uint64_t type;
    int64_t count;
    int32_t peer;
    int32_t tag;
};

/* MPI_Sendrecv_replace gives one count and type for both ways. */
static inline struct message_arguments call_message_arguments(const struct call *call,
                                                              enum record_operation_kind kind)
{
    bool has_own_size = kind == OPERATION_RECEIVE && HAS(call, recv_count);
    return (struct message_arguments){
        .comm = WORD(call, comm),
        .type = has_own_size ? WORD(call, recv_type) : WORD(call, type),
        .count = has_own_size ? COUNT(call, recv_count) : COUNT(call, count),
        .peer = kind == OPERATION_SEND ? INT(call, peer) : INT(call, source),
        .tag = kind == OPERATION_SEND ? INT(call, tag) : INT(call, recv_tag),
    };
}

/* Returns how many requests the call names, as one handle or as an array. */
static inline int call_request_count(const struct call *call)
{
    int count = HAS(call, count) ? INT(call, count) : 1;
    return (HAS(call, request) || WORD(call, requests)) && count > 0 ? count : 0;
}

static inline word call_request_handle(const struct call *call, size_t index)
{
    return HAS(call, request) ? HANDLE(call, request) : abi_handle_at(POINTER(call, requests), index);
}

/* The compiler keeps a common call's struct in registers unless its address escapes. So NOINLINE functions
 * are given a copy. */
struct call_copy {
    struct call call;
    word arguments[CALL_WORDS(MAX_ARITY)];
};

struct call *call_copy(const struct call *call, struct call_copy *room);

/* Calls the real MPI function. The first is for a call that is not the program's, and notes no error. */
int call_next_unrecorded(const struct call *call);
int call_next(const struct call *call);

/* Like call_next, but the thread's row shows the call while it lasts. */
int call_forward(const struct call *call, enum record_wait wait);

/* Like call_forward, for an outermost call that the statistics and the thread's row already show. */
int call_forward_published(const struct call *call);

/* Call it within an update, right after a blocking call_forward, whose clock reading it uses. */
void call_count_progress(const struct call *call);

/* Counts a failed poll. The thread keeps its serial until a poll succeeds, so the record shows every
 * operation that a loop polls for. */
void call_poll_failed(const struct call *call);

/* Returns whether the thread's last call was a failed poll from the same line. */
bool call_repeats_failed_poll(const struct call *call);

/* Gives the thread a new serial, so that nothing counts as awaited or polled by it. */
void call_stop_waiting(const struct call *call);

/* Adds the call to the rank's recent calls. Call it within an update. `subject` may be NULL. */
void call_add_to_history(const struct call *call, const struct operation *subject);
