#include "mqs_host/iterate.h"

#include "mqs_host/quirks.h"

enum { MAX_COMMS = 1 << 20, MAX_MEMBERS = 1 << 24, MAX_ENTRIES = 1 << 22 };

struct class_tally {
    size_t entries;
    size_t comms_seen;
    const char *failure;
};

struct walk {
    struct session *session;
    const struct dll *dll;
    mqs_process *rank;
    item_sink *sink;
    void *context;
    bool wants_members;
    size_t comms;
    struct class_tally tally[QUEUE_CLASSES];
    mqs_communicator comm;
    int *members; /* of that communicator; NULL when unknown */
};

static bool fetch_members(const struct walk *walk, int size, int *ret)
{
    if (walk->dll->mqs_get_comm_group)
        return walk->dll->mqs_get_comm_group(walk->rank, ret) == mqs_ok;
    for (int i = 0; i < size; i++)
        ret[i] = i;
    return strncmp(walk->comm.name, "MPI_COMM_WORLD", sizeof walk->comm.name) == 0;
}

static void list_members(struct walk *walk)
{
    g_clear_pointer(&walk->members, g_free);
    int size = (int)walk->comm.size;
    if (!walk->wants_members || size <= 0 || size > MAX_MEMBERS)
        return;
    int *members = walk->members = g_new0(int, size);
    if (!fetch_members(walk, size, members)) {
        g_clear_pointer(&walk->members, g_free);
        return;
    }
    for (int i = 0; i < size; i++)
        members[i] = members[i] < 0 ? RECORD_NONE : members[i];
    for (int i = 0; i < size;) {
        struct item item = { .kind = ITEM_MEMBERS, .members = { .first = members[i++], .count = 1 } };
        while (i < size && record_run_extend(&item.members, members[i]))
            i++;
        walk->sink(&item, walk->context);
    }
}

static int world_peer(const struct walk *walk, const mqs_pending_operation *operation)
{
    long local = operation->desired_local_rank;
    if (operation->desired_global_rank >= 0 && (local >= 0 || walk->dll->mqsx_get_entry))
        return (int)operation->desired_global_rank;
    if (local < 0)
        return RECORD_ANY;
    if (walk->dll->mqsx_get_entry)
        return record_stranger((int32_t)local);
    /* An intercommunicator's peers are not its members, but a DLL that knows groups gives world ranks. */
    bool guessed_world = walk->members && !walk->dll->mqs_get_comm_group;
    return guessed_world && local < (int)walk->comm.size ? walk->members[local] : RECORD_NONE;
}

static void describe(struct walk *walk, mqs_pending_operation *operation, struct item_entry *ret)
{
    uint32_t unread = quirks_mend(walk->dll, operation);
    *ret = (struct item_entry){
        .peer = world_peer(walk, operation),
        .tag = operation->tag_wild ? RECORD_ANY : (int)operation->desired_tag,
        .bytes = operation->desired_length,
        .status = operation->status,
    };
    if (!walk->dll->mqsx_get_entry ||
        walk->dll->mqsx_get_entry(walk->rank, &ret->detail, sizeof ret->detail) != mqs_ok) {
        ret->detail = (struct mqsx_entry){ .sources = MQSX_FROM_OTHER_DLL, .flags = unread };
        if (ret->bytes < 0)
            ret->detail.flags |= MQSX_BYTES_UNREAD;
        if (!(ret->detail.flags & MQSX_BYTES_UNREAD)) {
            ret->detail.data = operation->buffer;
            ret->detail.data_bytes = ret->bytes;
        }
    }
    if (ret->peer == RECORD_NONE || (ret->detail.flags & MQSX_PEER_UNREAD)) {
        ret->peer = MIN(ret->peer, RECORD_NONE); /* a stranger stays one */
        ret->detail.flags |= MQSX_PEER_UNREAD;
    }
}

static void list_class(struct walk *walk, int op_class)
{
    struct class_tally *tally = &walk->tally[op_class];
    struct item item = { .kind = ITEM_ENTRY, .op_class = op_class };
    int code = walk->dll->mqs_setup_operation_iterator(walk->rank, op_class);
    while (code == mqs_ok) {
        mqs_pending_operation operation = { 0 };
        code = walk->dll->mqs_next_operation(walk->rank, &operation);
        if (code != mqs_ok)
            break;
        if (++tally->entries > MAX_ENTRIES) {
            tally->failure = "the DLL lists millions of entries; the rank's memory may be corrupt";
            return;
        }
        describe(walk, &operation, &item.entry);
        walk->sink(&item, walk->context);
    }
    if (code == mqs_end_of_list)
        tally->comms_seen++;
    else if (code != mqs_no_information)
        tally->failure = session_failure(walk->session, code, NULL);
}

/* Returns mqs_end_of_list when all went well. */
static int list_comms(struct walk *walk)
{
    int code = walk->dll->mqs_setup_communicator_iterator(walk->rank);
    while (code == mqs_ok && walk->comms < MAX_COMMS) {
        walk->comm = (mqs_communicator){ 0 };
        code = walk->dll->mqs_get_communicator(walk->rank, &walk->comm);
        if (code != mqs_ok)
            break;
        walk->comms++;
        walk->sink(&(struct item){ .kind = ITEM_COMM, .comm = walk->comm }, walk->context);
        list_members(walk);
        for (int op_class = 0; op_class < QUEUE_CLASSES; op_class++)
            if (!walk->tally[op_class].failure)
                list_class(walk, op_class);
        code = walk->dll->mqs_next_communicator(walk->rank);
    }
    g_clear_pointer(&walk->members, g_free);
    return code;
}

/* Returns the gap. `failure` is why the list of communicators broke off, or NULL. */
static const char *judge_class(const struct walk *walk, int op_class, const char *failure, int *seen_ret)
{
    const struct class_tally *tally = &walk->tally[op_class];
    const char *told = walk->dll->mqsx_queue_gap ? walk->dll->mqsx_queue_gap(walk->rank, op_class) : NULL;
    *seen_ret = false;
    if (failure || tally->failure)
        return tally->failure ?: told ?: failure;
    if (walk->comms == 0) {
        *seen_ret = walk->dll->mqsx_queue_gap && !told;
        return *seen_ret ? NULL : told ?: "the DLL lists no communicators";
    }
    *seen_ret = tally->comms_seen > 0 || tally->entries > 0;
    if (told || tally->comms_seen == walk->comms)
        return told ?: quirks_gap(walk->dll, op_class);
    return *seen_ret ? "the DLL cannot list this queue for every communicator"
                     : "the DLL cannot list this queue";
}

const char *walk_update(struct session *session)
{
    const char *failure = quirks_blindness(session);
    int code = failure ? mqs_ok : session->dll->mqs_update_communicator_list(&session->rank);
    return code == mqs_ok ? failure : session_failure(session, code, NULL);
}

void walk_queues(struct session *session, const char *failure, item_sink *sink, void *context)
{
    if (failure) {
        items_fail(failure, sink, context);
        return;
    }
    struct walk walk = { .session = session, session->dll, &session->rank, sink, context };
    walk.wants_members = !session_has_record(session);
    int code = list_comms(&walk);
    if (code != mqs_end_of_list)
        failure =
            code == mqs_ok ? "the DLL lists communicators without end" : session_failure(session, code, NULL);
    for (int op_class = 0; op_class < QUEUE_CLASSES; op_class++) {
        struct item item = { .kind = ITEM_CLASS, .op_class = op_class };
        g_strlcpy(item.class.gap, judge_class(&walk, op_class, failure, &item.class.seen) ?: "",
                  sizeof item.class.gap);
        sink(&item, context);
    }
    sink(&(struct item){ .kind = ITEM_END, .has_all_comms = !failure && walk.comms > 0 }, context);
}
