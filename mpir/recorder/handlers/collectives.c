/* Handles the collective calls that create no communicator, window or file. */
#include "mpir/recorder/contexts.h"
#include "mpir/recorder/handlers/common.h"
#include "mpir/recorder/handlers/handlers.h"
#include "mpir/recorder/peer_counts.h"

_Static_assert(PREDEFINED_REDUCTIONS + 1 == RECORD_USER_REDUCTION, "as reduction_of() numbers them");

static int32_t reduction_of(const struct call *call)
{
    if (!HAS(call, reduction))
        return 0;
    int32_t index = 0;
    while (index < PREDEFINED_REDUCTIONS && abi.reductions[index] != HANDLE(call, reduction))
        index++;
    return index + 1;
}

/* Returns whom the collective must wait for. Only data can force it to wait, so an empty one may end at once
 * unless it is a barrier. `bytes` is what this rank receives from each member, which on an intercommunicator
 * means each of the remote group. */
static uint32_t needs_of(const struct call *call, const mpiwhy_context_row *comm, int64_t bytes)
{
    bool inter = comm->remote_size > 0;
    if (!inter && comm->size <= 1)
        return 0;
    if (HAS(call, color)) /* the new group depends on every member's color */
        return !inter && INT(call, color) >= 0 ? OPERATION_NEEDS_ALL : 0;
    if (call_is(call, SYNCHRONOUS) || (bytes > 0 && call_is(call, ALL_TO_ALL)))
        return OPERATION_NEEDS_ALL;
    int root = INT(call, root);
    if (bytes <= 0 || root < 0 || root >= (inter ? comm->remote_size : comm->size))
        return 0;
    if (!inter && root == comm->local_rank)
        return call_is(call, TO_ROOT) ? OPERATION_NEEDS_ALL : 0;
    return call_is(call, FROM_ROOT) ? OPERATION_NEEDS_PEER : 0;
}

/* On an intercommunicator the root passes MPI_ROOT, and the rest of its group passes MPI_PROC_NULL. */
static int32_t root_across(const struct call *call, const struct context *context)
{
    int root = INT(call, root);
    if (root >= 0)
        return context->row.size + (root < context->row.remote_size ? root : 0);
    return root == abi.proc_null ? RECORD_ANY : context->row.local_rank;
}

struct operation *collective_new(const struct call *call, struct context *context, int64_t bytes)
{
    struct operation *step = operation_new(call, OPERATION_COLLECTIVE, context);
    if (!step || !context)
        return step;
    /* The two sides of an intercommunicator name the root differently, need not agree on sizes, and need
     * not wait for their own side. */
    bool inter = context->row.remote_size > 0;
    int32_t root = HAS(call, root) && !inter && INT(call, root) >= 0 ? INT(call, root) : RECORD_NONE;
    step->row.bytes = bytes;
    step->row.flags = needs_of(call, &context->row, bytes);
    step->row.peer = step->row.flags & OPERATION_NEEDS_PEER ? INT(call, root) : root;
    step->may_fail = call_is(call, FILE_IO);
    step->step = (struct record_step){
        .root = inter && HAS(call, root) ? root_across(call, context) : root,
        .reduction = reduction_of(call),
        .bytes = inter ? -1 : bytes,
        .history = record_hash(hash_text(call->spec->family)) + (uint32_t)root,
        .call = call->spec->family,
        .site = call->site,
    };
    return step;
}

struct amount {
    int64_t bytes; /* -1 when members need not agree */
    int64_t count;
    const char *type;
};

static struct amount amount_of(const struct call *call, int64_t count, word type)
{
    int64_t bytes = datatypes_measure(call, count, type).bytes;
    return bytes > 0 ? (struct amount){ bytes, count, datatypes_name(call, type) }
                     : (struct amount){ .bytes = bytes };
}

static struct operation *collective_of_amount(const struct call *call, struct context *context,
                                              struct amount amount)
{
    struct operation *step = collective_new(call, context, amount.bytes);
    if (step) {
        step->step.count = amount.count;
        step->step.type = amount.type;
    }
    return step;
}

/* Returns the size that all members agree on or, on an intercommunicator, what this rank receives. Arguments
 * that are not significant on this rank may be garbage. */
static struct amount agreed_amount(const struct call *call)
{
    if (!HAS(call, count))
        return (struct amount){ .bytes = -1 };
    bool is_root = false;
    if (HAS(call, root)) {
        state_begin_update();
        const struct context *comm = context_of_call(call);
        bool inter = comm && comm->row.remote_size > 0;
        bool known = inter ? call_is(call, FROM_ROOT) && INT(call, root) >= 0 : comm && comm->row.size > 0;
        is_root = known && !inter && comm->row.local_rank == INT(call, root);
        state_end_update();
        if (!known)
            return (struct amount){ .bytes = -1 };
    }
    if (is_root && HAS(call, root_count))
        return amount_of(call, COUNT(call, root_count), HANDLE(call, root_type));
    return amount_of(call, COUNT(call, count), HANDLE(call, type));
}

/* Creating the request is a collective of the communicator. Ranks may start their requests in different
 * orders, so each request counts its starts in a context of its own. */
static int make_persistent(struct call *call, struct context *comm, struct amount amount,
                           mpiwhy_counts *counts)
{
    struct operation *making = collective_of_amount(call, comm, amount);
    uint64_t birth = comm ? ++comm->children : 0;
    struct context *starts =
        context_new_child(comm, birth, CONTEXT_PERSISTENT, context_copy_members(comm), call);
    context_set_name(starts, comm ? comm->row.name : NULL);
    struct operation *request = collective_of_amount(call, starts, amount);
    if (counts)
        peer_counts_keep(counts, starts);
    context_unref(starts);
    if (making)
        making->row.flags = 0;
    operation_begin(making);
    operation_await(making, call->thread);
    state_end_update();
    int result = call_forward(call, WAIT_ALL);
    state_begin_update();
    operation_complete(making, operations_outcome(NULL, result, NULL));
    if (result != MPI_SUCCEEDED && making)
        context_mark_children_foreign(making->context);
    call_add_to_history(call, making);
    operations_discard(making);
    perform_attach_request(call, request, result);
    state_end_update();
    return result;
}

/* `counts` is NULL for a call whose counts do not vary by peer. */
static int enter_collective(struct call *call, struct amount amount, mpiwhy_counts *counts)
{
    state_begin_update();
    struct context *context = context_of_call(call);
    if (call_is(call, PERSISTENT))
        return make_persistent(call, context, amount, counts);
    if (counts)
        peer_counts_keep(counts, context);
    return perform(call, collective_of_amount(call, context, amount));
}

int on_collective(struct call *call)
{
    if (!HAS(call, send_type) && !HAS(call, send_types))
        return enter_collective(call, agreed_amount(call), NULL);
    mpiwhy_counts counts = peer_counts_read(call);
    return enter_collective(call, (struct amount){ .bytes = -1 }, &counts);
}

/* Either half of a split collective may be the one that waits. */
int on_split_begin(struct call *call)
{
    state_begin_update();
    struct context *file = context_of_call(call);
    if (!file || file->split_collective)
        return perform(call, NULL);
    file->split_collective = collective_new(call, file, -1);
    operation_begin(file->split_collective);
    operation_await(file->split_collective, call->thread);
    call_add_to_history(call, file->split_collective);
    state_end_update();
    int result = call_forward(call, WAIT_ALL);
    call_stop_waiting(call);
    return result;
}

int on_split_end(struct call *call)
{
    state_begin_update();
    struct context *file = context_of_call(call);
    struct operation *step = file ? file->split_collective : NULL;
    if (step)
        file->split_collective = NULL;
    return perform(call, step);
}
