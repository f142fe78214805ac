#include "mqs_host/message_contents.h"

struct message_contents {
    struct process *process;
    size_t limit;
    GHashTable *copies; /* from struct mqsx_piece to GBytes */
};

static guint hash_piece(const void *piece)
{
    return (guint)record_hash(((const struct mqsx_piece *)piece)->address) ^
           ((const struct mqsx_piece *)piece)->size;
}

static gboolean pieces_equal(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(struct mqsx_piece)) == 0;
}

struct message_contents *message_contents_new(struct process *process, size_t limit)
{
    struct message_contents contents = {
        process, limit, g_hash_table_new_full(hash_piece, pieces_equal, g_free, (GDestroyNotify)g_bytes_unref)
    };
    return g_memdup2(&contents, sizeof contents);
}

void message_contents_free(struct message_contents *contents)
{
    g_hash_table_unref(contents->copies);
    g_free(contents);
}

void message_contents_copy(struct mqsx_piece piece, void *context)
{
    struct message_contents *contents = context;
    if (message_contents_get(contents, piece))
        return;
    size_t size = MIN(piece.size, contents->limit);
    g_autofree void *bytes = g_try_malloc(size);
    if (bytes && process_read(contents->process, piece.address, bytes, size))
        g_hash_table_insert(contents->copies, g_memdup2(&piece, sizeof piece),
                            g_bytes_new_take(g_steal_pointer(&bytes), size));
}

GBytes *message_contents_get(const struct message_contents *contents, struct mqsx_piece piece)
{
    return g_hash_table_lookup(contents->copies, &piece);
}
