#include "mqs_host/iterate.h"

#include "mqs_host/vendor_quirks.h"

enum { MAX_COMMS = 1 << 20, MAX_MEMBERS = 1 << 24, MAX_ENTRIES = 1 << 22 };

struct class_result {
    size_t entries;
    size_t comms_listed;
    const char *failure;
};

struct iteration {
    struct session *session;
    const struct dll *dll;
    mqs_process *rank;
    item_sink *sink;
    void *context;
    bool wants_members;
    size_t comms;
    struct class_result results[QUEUE_CLASSES];
    mqs_communicator comm;
    int *members; /* of that communicator; NULL when unknown */
};

static bool fetch_members(const struct iteration *iteration, int size, int *ret)
{
    if (iteration->dll->mqs_get_comm_group)
        return iteration->dll->mqs_get_comm_group(iteration->rank, ret) == mqs_ok;
    for (int i = 0; i < size; i++)
        ret[i] = i;
    return strncmp(iteration->comm.name, "MPI_COMM_WORLD", sizeof iteration->comm.name) == 0;
}

static void list_members(struct iteration *iteration)
{
    g_clear_pointer(&iteration->members, g_free);
    int size = (int)iteration->comm.size;
    if (!iteration->wants_members || size <= 0 || size > MAX_MEMBERS)
        return;
    int *members = iteration->members = g_new0(int, size);
    if (!fetch_members(iteration, size, members)) {
        g_clear_pointer(&iteration->members, g_free);
        return;
    }
    for (int i = 0; i < size; i++)
        members[i] = members[i] < 0 ? RECORD_NONE : members[i];
    for (int i = 0; i < size;) {
        struct queue_builder_item item = { .kind = ITEM_MEMBERS,
                                           .members = { .first = members[i++], .count = 1 } };
        while (i < size && record_run_extend(&item.members, members[i]))
            i++;
        iteration->sink(&item, iteration->context);
    }
}

static int world_peer(const struct iteration *iteration, const mqs_pending_operation *operation)
{
    long local = operation->desired_local_rank;
    if (operation->desired_global_rank >= 0 && (local >= 0 || iteration->dll->mqsx_get_entry))
        return (int)operation->desired_global_rank;
    if (local < 0)
        return RECORD_ANY;
    if (iteration->dll->mqsx_get_entry)
        return record_stranger((int32_t)local);
    /* An intercommunicator's peers are not its members, but a DLL that knows groups gives world ranks. */
    bool guessed_world = iteration->members && !iteration->dll->mqs_get_comm_group;
    return guessed_world && local < (int)iteration->comm.size ? iteration->members[local] : RECORD_NONE;
}

static void describe(struct iteration *iteration, mqs_pending_operation *operation, struct item_entry *ret)
{
    uint32_t unread = quirks_fix_operation(iteration->dll, operation);
    *ret = (struct item_entry){
        .peer = world_peer(iteration, operation),
        .tag = operation->tag_wild ? RECORD_ANY : (int)operation->desired_tag,
        .bytes = operation->desired_length,
        .status = operation->status,
    };
    if (!iteration->dll->mqsx_get_entry ||
        iteration->dll->mqsx_get_entry(iteration->rank, &ret->detail, sizeof ret->detail) != mqs_ok) {
        ret->detail = (struct mqsx_entry){ .sources = MQSX_FROM_OTHER_DLL, .flags = unread };
        if (ret->bytes < 0)
            ret->detail.flags |= MQSX_BYTES_UNREAD;
        if (!(ret->detail.flags & MQSX_BYTES_UNREAD)) {
            ret->detail.data = operation->buffer;
            ret->detail.data_bytes = ret->bytes;
        }
    }
    if (ret->peer == RECORD_NONE || (ret->detail.flags & MQSX_PEER_UNREAD)) {
        ret->peer = MIN(ret->peer, RECORD_NONE); /* keeps the local rank of an unresolved peer */
        ret->detail.flags |= MQSX_PEER_UNREAD;
    }
}

static void list_class(struct iteration *iteration, int op_class)
{
    struct class_result *results = &iteration->results[op_class];
    struct queue_builder_item item = { .kind = ITEM_ENTRY, .op_class = op_class };
    int code = iteration->dll->mqs_setup_operation_iterator(iteration->rank, op_class);
    while (code == mqs_ok) {
        mqs_pending_operation operation = { 0 };
        code = iteration->dll->mqs_next_operation(iteration->rank, &operation);
        if (code != mqs_ok)
            break;
        if (++results->entries > MAX_ENTRIES) {
            results->failure = "the DLL lists millions of entries; the rank's memory may be corrupt";
            return;
        }
        describe(iteration, &operation, &item.entry);
        iteration->sink(&item, iteration->context);
    }
    if (code == mqs_end_of_list)
        results->comms_listed++;
    else if (code != mqs_no_information)
        results->failure = session_failure(iteration->session, code, NULL);
}

/* Returns mqs_end_of_list when all went well. */
static int list_comms(struct iteration *iteration)
{
    int code = iteration->dll->mqs_setup_communicator_iterator(iteration->rank);
    while (code == mqs_ok && iteration->comms < MAX_COMMS) {
        iteration->comm = (mqs_communicator){ 0 };
        code = iteration->dll->mqs_get_communicator(iteration->rank, &iteration->comm);
        if (code != mqs_ok)
            break;
        iteration->comms++;
        iteration->sink(&(struct queue_builder_item){ .kind = ITEM_COMM, .comm = iteration->comm },
                        iteration->context);
        list_members(iteration);
        for (int op_class = 0; op_class < QUEUE_CLASSES; op_class++)
            if (!iteration->results[op_class].failure)
                list_class(iteration, op_class);
        code = iteration->dll->mqs_next_communicator(iteration->rank);
    }
    g_clear_pointer(&iteration->members, g_free);
    return code;
}

/* Returns why a queue is unknown or partial, or NULL. `failure` is why the list of communicators ended early,
 * or NULL. */
static const char *class_unread_reason(const struct iteration *iteration, int op_class, const char *failure,
                                       int *listed_ret)
{
    const struct class_result *results = &iteration->results[op_class];
    const char *dll_reason =
        iteration->dll->mqsx_queue_gap ? iteration->dll->mqsx_queue_gap(iteration->rank, op_class) : NULL;
    *listed_ret = false;
    if (failure || results->failure)
        return results->failure ?: dll_reason ?: failure;
    if (iteration->comms == 0) {
        *listed_ret = iteration->dll->mqsx_queue_gap && !dll_reason;
        return *listed_ret ? NULL : dll_reason ?: "the DLL lists no communicators";
    }
    *listed_ret = results->comms_listed > 0 || results->entries > 0;
    if (dll_reason || results->comms_listed == iteration->comms)
        return dll_reason ?: quirks_partial_reason(iteration->dll, op_class);
    return *listed_ret ? "the DLL cannot list this queue for every communicator"
                       : "the DLL cannot list this queue";
}

const char *iterate_update(struct session *session)
{
    const char *failure = quirks_unusable_reason(session);
    int code = failure ? mqs_ok : session->dll->mqs_update_communicator_list(&session->rank);
    return code == mqs_ok ? failure : session_failure(session, code, NULL);
}

void iterate_queues(struct session *session, const char *failure, item_sink *sink, void *context)
{
    if (failure) {
        queue_builder_send_failure(failure, sink, context);
        return;
    }
    struct iteration iteration = { .session = session, session->dll, &session->rank, sink, context };
    iteration.wants_members = !session_has_record(session);
    int code = list_comms(&iteration);
    if (code != mqs_end_of_list)
        failure =
            code == mqs_ok ? "the DLL lists communicators without end" : session_failure(session, code, NULL);
    for (int op_class = 0; op_class < QUEUE_CLASSES; op_class++) {
        struct queue_builder_item item = { .kind = ITEM_CLASS, .op_class = op_class };
        g_strlcpy(item.class.unread_reason,
                  class_unread_reason(&iteration, op_class, failure, &item.class.listed) ?: "",
                  sizeof item.class.unread_reason);
        sink(&item, context);
    }
    sink(&(struct queue_builder_item){ .kind = ITEM_END, .has_all_comms = !failure && iteration.comms > 0 },
         context);
}
