/* Handles the collective calls that create and free communicators, windows and files. */
#include "mpir/recorder/contexts.h"
#include "mpir/recorder/handlers/common.h"
#include "mpir/recorder/handlers/handlers.h"
#include "mpir/recorder/intercomm_links.h"
#include "mpir/recorder/private_heap.h"

#include <stdlib.h>
#include <string.h>

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* Returns false when this rank gets none, as with MPI_UNDEFINED in a split. */
static bool read_new_handle(const struct call *call, enum record_context_kind *kind_ret, word *handle_ret)
{
    if (HAS(call, new_file)) {
        *kind_ret = CONTEXT_FILE;
        *handle_ret = *(word *)POINTER(call, new_file);
    } else if (HAS(call, new_win)) {
        *kind_ret = CONTEXT_WINDOW;
        *handle_ret = abi_handle_at(POINTER(call, new_win), 0);
    } else {
        *kind_ret = CONTEXT_COMMUNICATOR;
        *handle_ret = abi_handle_at(POINTER(call, new_comm), 0);
    }
    return *handle_ret != abi.comm_null;
}

/* Ends the update in which `steps` was created. It also serves MPI_Comm_idup, which sets its handle at
 * once. */
static int construct(struct call *call, struct context *parent, struct operation *steps)
{
    uint64_t birth = parent ? ++parent->children : 0, began = call_is(call, OTHER_WORLD) ? clock_now() : 0;
    if (HAS(call, color))
        birth ^= (uint64_t)INT(call, color) << 32;
    context_ref(parent);
    int result = perform(call, steps);
    enum record_context_kind kind = CONTEXT_COMMUNICATOR;
    word handle = 0;
    bool made = result == MPI_SUCCEEDED && read_new_handle(call, &kind, &handle);
    struct members members =
        made && !call_is(call, SAME_GROUP) ? members_of_comm(handle) : (struct members){ 0 };
    state_begin_update();
    if (made) {
        if (call_is(call, SAME_GROUP))
            members = context_copy_members(parent);
        struct context *child = context_new_child(parent, birth, kind, members, call);
        if (kind == CONTEXT_FILE)
            context_set_name(child, base_name(POINTER(call, name)));
        if (call_is(call, OTHER_WORLD))
            intercomm_links_add(child, call, began);
        context_bind(child, handle);
    } else if (result != MPI_SUCCEEDED && !call_is(call, FILE_IO)) {
        context_mark_children_foreign(parent);
    }
    context_unref(parent);
    state_end_update();
    return result;
}

int on_construct(struct call *call)
{
    state_begin_update();
    struct context *parent = context_of_call(call);
    struct operation *step = collective_new(call, parent, -1);
    /* Even when every member has entered it, the call waits for processes that we cannot see. */
    if (step && call_is(call, OTHER_WORLD))
        step->sibling = operation_new(call, OPERATION_OPAQUE, NULL);
    return construct(call, parent, step);
}

/* The members have no common communicator, so they count these calls in a CONTEXT_MEETING for their group and
 * tag. */
int on_construct_from_group(struct call *call)
{
    word remote = HAS(call, remote_group) ? HANDLE(call, remote_group) : abi.group_null;
    struct members members = members_of_groups(HANDLE(call, group), remote);
    uint64_t id = record_hash(members.hash ^
                              (HAS(call, name) ? hash_text(POINTER(call, name)) : (uint32_t)INT(call, tag)));
    state_begin_update();
    if (members.local_rank < 0) {
        private_heap_free(members.runs);
        return perform(call, NULL);
    }
    const struct context *comm = context_of_call(call);
    if (comm) {
        id = record_hash(id ^ comm->row.id);
        members.unknown |= comm->row.flags & (CONTEXT_FOREIGN | CONTEXT_SPANS);
    }
    struct context *meeting = context_of_meeting(id, members, call);
    return construct(call, meeting, collective_new(call, meeting, -1));
}

static struct operation *meet_other_leader(const struct call *call)
{
    const struct context *peer_comm_context =
        context_of_handle(CONTEXT_COMMUNICATOR, HANDLE(call, peer_comm));
    if (!peer_comm_context || (peer_comm_context->row.flags & CONTEXT_FOREIGN))
        return operation_new(call, OPERATION_OPAQUE, NULL);
    const mpiwhy_context_row *row = &peer_comm_context->row;
    int32_t ours = record_runs_at(peer_comm_context->runs, row->run_count, row->local_rank);
    int32_t theirs = record_runs_at(peer_comm_context->runs, row->run_count,
                                    (int64_t)INT(call, peer) + (row->remote_size ? row->size : 0));
    if (theirs < 0 || theirs == ours)
        return operation_new(call, OPERATION_OPAQUE, NULL);
    struct record_run pair = { ours < theirs ? ours : theirs, abs(ours - theirs), 2 };
    struct members members = members_of_run(pair, ours > theirs);
    uint64_t id = record_hash(record_hash(row->id ^ members.hash) ^ (uint32_t)INT(call, tag));
    struct operation *step = collective_new(call, context_of_meeting(id, members, call), -1);
    if (step) {
        step->row.peer = step->step.root = RECORD_NONE; /* each names its own leader */
        step->step.history = 0;
    }
    return step;
}

/* Each side enters a collective on its own communicator, and the two leaders enter one with each other. The
 * sides share no parent, so the new id comes from a count of the intercommunicators between their two groups.
 * Calls that overlap may end in another order on the other side, so their results are foreign. So are all
 * those after a failed call, which may have succeeded on other ranks. */
int on_intercomm_create(struct call *call)
{
    static uint64_t begun, ended;
    state_begin_update();
    uint64_t ended_before = ended;
    begun++;
    struct context *side = context_of_call(call);
    struct operation *step = collective_new(call, side, -1);
    if (step && side && side->row.size > 0 && side->row.local_rank == INT(call, root))
        step->sibling = meet_other_leader(call);
    int result = perform(call, step);
    enum record_context_kind kind;
    word handle;
    bool made = result == MPI_SUCCEEDED && read_new_handle(call, &kind, &handle);
    struct members members = made ? members_of_comm(handle) : (struct members){ 0 };
    state_begin_update();
    members.unknown |= begun != ended_before + 1;
    if (result == MPI_SUCCEEDED)
        ended++;
    else
        state_set_flag(PROCESS_FORGOT_CONTEXTS);
    if (made) {
        struct context *pair = context_of_meeting(members.hash, (struct members){ 0 }, call);
        context_bind(context_new_child(pair, pair ? ++pair->children : 0, kind, members, call), handle);
    }
    state_end_update();
    return result;
}

int on_free(struct call *call)
{
    state_begin_update();
    struct context *context = context_of_call(call);
    context_ref(context);
    int result = perform(call, collective_new(call, context, -1));
    state_begin_update();
    if (context && result == MPI_SUCCEEDED) {
        operations_discard(context->epochs);
        operations_discard(context->split_collective);
        context->epochs = context->split_collective = NULL;
        context_unbind(context);
    }
    context_unref(context);
    state_end_update();
    return result;
}
