#include "snapshot/queues.h"

static void clear_entry(void *entry)
{
    g_clear_pointer(&((struct queue_entry *)entry)->data, g_bytes_unref);
}

GArray *queue_entries_new(void)
{
    GArray *entries = g_array_new(FALSE, TRUE, sizeof(struct queue_entry));
    g_array_set_clear_func(entries, clear_entry);
    return entries;
}

static void clear_comm(void *comm)
{
    g_clear_pointer(&((struct queue_comm *)comm)->members, g_array_unref);
}

GArray *queue_comms_new(void)
{
    GArray *comms = g_array_new(FALSE, TRUE, sizeof(struct queue_comm));
    g_array_set_clear_func(comms, clear_comm);
    return comms;
}

GArray *record_table_new(enum record_table table)
{
    return g_array_new(FALSE, TRUE, record_row_size(table));
}

void rank_queues_set_unknown(struct rank_queues *queues, const char *reason)
{
    for (int op_class = 0; op_class < QUEUE_CLASSES; op_class++) {
        g_clear_pointer(&queues->of[op_class].entries, g_array_unref);
        queues->of[op_class].unread_reason = g_intern_string(reason);
    }
}

void rank_queues_clear(struct rank_queues *queues)
{
    rank_queues_set_unknown(queues, NULL);
    g_clear_pointer(&queues->comms, g_array_unref);
    for (int table = 0; table < RECORD_TABLE_COUNT; table++)
        g_clear_pointer(&queues->record[table], recorder_table_unref);
    g_clear_pointer(&queues->histories, recorder_table_unref);
    queues->record_unread_reason = NULL;
}
