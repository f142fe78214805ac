#include "mqs_host/queue_builder.h"

void queue_builder_send_failure(const char *why, item_sink *sink, void *context)
{
    for (int op_class = 0; op_class < QUEUE_CLASSES; op_class++) {
        struct queue_builder_item item = { .kind = ITEM_CLASS, .op_class = op_class };
        g_strlcpy(item.class.unread_reason, why, sizeof item.class.unread_reason);
        sink(&item, context);
    }
    sink(&(struct queue_builder_item){ .kind = ITEM_END, .has_all_comms = false }, context);
}

struct queue_builder queue_builder_begin(struct process *process, struct message_contents *contents,
                                         struct rank_queues *ret)
{
    ret->comms = queue_comms_new();
    for (int op_class = 0; op_class < QUEUE_CLASSES; op_class++)
        ret->of[op_class] = (struct queue){ .entries = queue_entries_new() };
    return (struct queue_builder){ .process = process, .contents = contents, .queues = ret };
}

static void add_comm(GArray *comms, const mqs_communicator *listed)
{
    g_autofree char *name = g_strndup(listed->name, sizeof listed->name);
    struct queue_comm comm = {
        .id = listed->unique_id,
        .name = g_intern_string(name),
        .local_rank = (int)listed->local_rank,
        .size = (int)listed->size,
    };
    g_array_append_val(comms, comm);
}

static void add_members(struct queue_comm *comm, const struct record_run *run)
{
    if (!comm->members)
        comm->members = g_array_new(FALSE, FALSE, sizeof *run);
    g_array_append_vals(comm->members, run, 1);
}

static void copy_contents(const struct queue_builder *builder, const struct mqsx_entry *detail,
                          struct queue_entry *entry)
{
    struct mqsx_piece piece = { detail->data, detail->data ? detail->data_bytes : 0 };
    if (piece.size > 0 && builder->copies_contents)
        message_contents_copy(piece, builder->contents);
    GBytes *copied = message_contents_get(builder->contents, piece);
    if (copied)
        entry->data = g_bytes_ref(copied);
    else if (piece.size > 0)
        entry->data_unread_reason =
            g_intern_static_string("the contents lie in memory that cannot be read, such as a GPU's");
    else if (entry->bytes != 0 || (entry->flags & MQSX_BYTES_UNREAD))
        entry->data_unread_reason =
            g_intern_static_string("the contents are not in this rank's memory in one piece");
    else
        entry->data = g_bytes_new(NULL, 0);
}

static void add_entry(const struct queue_builder *builder, const struct queue_comm *comm,
                      const struct queue_builder_item *item)
{
    const struct item_entry *listed = &item->entry;
    struct queue_entry entry = {
        .comm_id = comm->id,
        .comm_name = comm->name,
        .peer = listed->peer,
        .tag = listed->tag,
        .bytes = listed->bytes,
        .status = (unsigned)listed->status <= mqs_st_complete ? listed->status : mqs_st_pending,
        .sources = listed->detail.sources,
        .flags = listed->detail.flags,
        .call = g_intern_string(listed->detail.call),
        .site = listed->detail.site,
    };
    builder->queues->receive_sequences += listed->detail.sequence;
    if (builder->contents && item->op_class != mqs_pending_receives)
        copy_contents(builder, &listed->detail, &entry);
    g_array_append_val(builder->queues->of[item->op_class].entries, entry);
}

static void close_class(struct queue *queue, const struct item_class *class)
{
    g_autofree char *reason = g_strndup(class->unread_reason, sizeof class->unread_reason);
    if (*reason || !class->listed)
        queue->unread_reason = g_intern_string(*reason ? reason : "the DLL gave no reason");
    if (!class->listed)
        g_clear_pointer(&queue->entries, g_array_unref);
}

static bool apply_item(struct queue_builder *builder, const struct queue_builder_item *item)
{
    GArray *comms = builder->queues->comms;
    if (builder->ended || (unsigned)item->op_class >= QUEUE_CLASSES)
        return false;
    struct queue_comm *comm =
        comms->len > 0 ? &g_array_index(comms, struct queue_comm, comms->len - 1) : NULL;
    bool open = !builder->closed[item->op_class];
    if (item->kind == ITEM_COMM) {
        add_comm(comms, &item->comm);
    } else if (item->kind == ITEM_MEMBERS && comm) {
        add_members(comm, &item->members);
    } else if (item->kind == ITEM_ENTRY && comm && open) {
        add_entry(builder, comm, item);
    } else if (item->kind == ITEM_CLASS && open) {
        close_class(&builder->queues->of[item->op_class], &item->class);
        builder->closed[item->op_class] = true;
    } else if (item->kind == ITEM_END && !memchr(builder->closed, false, sizeof builder->closed)) {
        if (!item->has_all_comms)
            g_clear_pointer(&builder->queues->comms, g_array_unref);
        builder->ended = true;
    } else {
        return false;
    }
    return true;
}

void queue_builder_add(struct queue_builder_item *item, void *context)
{
    struct queue_builder *builder = context;
    builder->damaged = builder->damaged || !apply_item(builder, item);
}

void queue_builder_fail(struct queue_builder *builder, const char *why)
{
    rank_queues_set_unknown(builder->queues, why);
    g_clear_pointer(&builder->queues->comms, g_array_unref);
}
