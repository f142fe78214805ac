#include "mpir/recorder/paths/path_copy.h"

#include "mpir/exit_protocol.h"
#include "mpir/recorder/paths/path_tree.h"

/* Returns the offset of the bytes, which must fit. */
static uint64_t append_padded(struct path_copy *copy, const void *bytes, size_t size)
{
    size_t offset = copy->size;
    memcpy(copy->bytes + offset, bytes, size);
    copy->size += exit_padded(size);
    return offset;
}

static void append_logs(struct path_copy *copy, uint64_t *link)
{
    for (const struct recorded_path_log *log = (const void *)recorded_paths.logs; log;
         log = (const void *)log->next) {
        size_t size = (log->written < log->capacity ? log->written : log->capacity) * sizeof(uint16_t);
        if (sizeof *log + exit_padded(size) > copy->room - copy->size)
            continue;
        *link = append_padded(copy, log, sizeof *log);
        struct recorded_path_log *own = (void *)(copy->bytes + *link);
        own->tokens = append_padded(copy, (const void *)log->tokens, size);
        link = &own->next;
    }
    *link = 0;
}

void path_copy_write(struct path_copy *copy)
{
    size_t node_bytes = recorded_paths.node_count * sizeof *path_nodes;
    if (!recorded_paths.logs ||
        sizeof recorded_paths + node_bytes + exit_padded(recorded_paths.text_bytes) > copy->room)
        return;
    struct recorded_paths *paths =
        (void *)(copy->bytes + append_padded(copy, &recorded_paths, sizeof *paths));
    paths->texts = append_padded(copy, (const void *)recorded_paths.texts, recorded_paths.text_bytes);
    paths->nodes = append_padded(copy, path_nodes, node_bytes);
    struct path_node *nodes = (void *)(copy->bytes + paths->nodes);
    for (struct path_node *node = nodes + 1; node < nodes + paths->node_count; node++)
        if (node->kind < PATH_NOT_A_FRAME)
            node->key = copy->encode_site(copy->data, node->key);
    append_logs(copy, &paths->logs);
}
