/* Verifies a learned layout: reads a test pattern as the DLL would read a job, and compares the result. */
#include "learn/learner/learner.h"
#include "learn/learner/offset_search.h"
#include "learn/learner/test_pattern.h"

#include <string.h>

static const char *const class_names[VIEW_CLASSES] = { "send", "receive", "unexpected message" };

static const struct view_comm *find_comm(const struct view *view, const struct test_comm *comm)
{
    FOR_EACH_VIEW_COMM (view, found)
        if (strcmp(found->name, comm->name) == 0)
            return found;
    return NULL;
}

static bool same_comm(const struct view_comm *found, const struct test_comm *comm)
{
    bool same = found && found->size == comm->local.size && found->local_rank == comm->rank &&
                found->remote_size == (comm->inter ? comm->peers.size : 0);
    for (int i = 0; same && i < comm->local.size; i++)
        same = record_runs_at(found->runs.items, found->runs.count, i) == comm->local.members[i];
    for (int i = 0; same && i < comm->peers.size; i++)
        same = view_world_rank(found, i) == comm->peers.members[i];
    return same;
}

static bool is_in_class(const struct test_operation *operation, int op_class)
{
    return op_class == mqs_pending_sends      ? operation->is_send
           : op_class == mqs_pending_receives ? operation->is_receive
                                              : operation->is_unexpected;
}

static bool same_envelope(const struct view_entry *entry, const struct test_operation *operation)
{
    bool alone = operation->comm->local.size == 1; /* then "any source" means the same as the one rank */
    return entry->tag == operation->tag &&
           (alone || entry->peer == RECORD_NONE || entry->peer == operation->peer);
}

static bool same_details(const struct view_entry *entry, const struct test_operation *operation, int op_class)
{
    const struct mqsx_entry *detail = &entry->detail;
    bool awaits = detail->flags & MQSX_AWAITS_RECEIVER;
    bool to_self = operation->is_send && operation->is_unexpected; /* which some libraries never buffer */
    return (entry->bytes == operation->bytes || (detail->flags & MQSX_BYTES_UNREAD)) &&
           (awaits == operation->synchronous || (awaits && (to_self || operation->large))) &&
           (!detail->data ||
            (detail->data_bytes <= (uint64_t)operation->bytes && has_signature(operation, detail->data))) &&
           (op_class != mqs_pending_receives || operation->strided ||
            entry->buffer == (uint64_t)operation->buffer);
}

static bool may_overtake(const struct test_operation *left, const struct test_operation *right)
{
    return left->peer != right->peer && left->peer != RECORD_ANY && right->peer != RECORD_ANY;
}

/* `found` marks the operations that have been read so far. */
static void check_entry(const struct test_pattern *pattern, const struct view_comm *comm,
                        const struct view_entry *entry, int op_class, bool *found)
{
    const struct test_operation *match = NULL;
    FOR_EACH_OPERATION (pattern, operation) {
        bool *was_found = &found[operation - pattern->operations];
        if (!is_in_class(operation, op_class) || strcmp(operation->comm->name, comm->name) != 0)
            continue;
        if (!match && !*was_found && same_envelope(entry, operation)) {
            match = operation;
            *was_found = true;
        } else if (match && *was_found && op_class != mqs_pending_sends && !may_overtake(match, operation)) {
            fail("the check read one %s out of order", class_names[op_class]);
        }
    }
    if (!match)
        fail("the check read one %s that does not exist", class_names[op_class]);
    if (!same_details(entry, match, op_class))
        fail("the check read one %s wrongly", class_names[op_class]);
}

static void check_class(const struct test_pattern *pattern, const struct view *view, int op_class)
{
    bool found[TEST_OPERATIONS] = { false };
    const char *reason = view->unread_reason[op_class];
    FOR_EACH_VIEW_COMM (view, comm)
        FOR_EACH_ENTRY (comm, op_class, entry)
            if (!(entry->detail.flags & MQSX_INTERNAL))
                check_entry(pattern, comm, entry, op_class, found);
    FOR_EACH_OPERATION (pattern, operation) {
        bool may_be_complete = op_class == mqs_pending_sends && !operation->synchronous;
        /* In a partial queue, operations with the other node may be missing. Within a node, only sends may
         * be. */
        bool may_be_unread = reason && (op_class == mqs_pending_sends || operation->peer > OBSERVER);
        if (!found[operation - pattern->operations] && is_in_class(operation, op_class) && !may_be_complete &&
            !may_be_unread)
            fail("the check missed one %s%s%s", class_names[op_class], reason ? ": " : "", reason ?: "");
    }
}

/* Fills an empty view from this process, as the DLL would with the layout learned so far. */
static void read_self(struct view *view)
{
    static struct mpi_library library;
    mpi_library_query_debugger(&library, &self);
    library.anchor = 0;
    mpi_library_add_learned(&library, &learned);
    mpi_library_fill_view(&library, view);
    mpi_library_finish_view(&library, view);
}

void verify_layout(const struct test_pattern *pattern, const struct test_pattern *earlier)
{
    struct view view = { 0 };
    read_self(&view);
    for (int op_class = 0; op_class < VIEW_CLASSES; op_class++)
        check_class(pattern, &view, op_class);
    FOR_EACH_COMM (pattern, comm)
        if (!same_comm(find_comm(&view, comm), comm))
            fail("the check read a communicator wrongly");
    FOR_EACH_COMM (earlier, comm)
        if (comm != earlier->comms && find_comm(&view, comm))
            fail("the check read a communicator that was freed");
    view_clear(&view);
}
