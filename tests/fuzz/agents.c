/* The input is what agents print. No mutation would pass a line's checksum, so the input is also tried as the
 * decoded replies, with a separator between them. */
#include "cluster/framing.h"
#include "cluster/proctable_merge.h"
#include "cluster/snapshot_merge.h"
#include "collect/collect.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

#define SEPARATOR "\nnext node\n"

/* A job may claim millions of ranks, which is valid but too slow to fuzz. */
enum { LARGEST_JOB = 1000 };

static void free_node(void *node)
{
    g_clear_pointer(&((struct node *)node)->reply, node_reply_free);
    g_free(node);
}

static void accept_reply(const char *label, G_GNUC_UNUSED unsigned round, GBytes *message, void *nodes)
{
    struct node *node = g_new(struct node, 1);
    *node = (struct node){ .name = label, .is_expected = true, .reply = node_reply_parse(message) };
    node->unreachable_reason = node->reply ? NULL : "its reply is invalid";
    g_ptr_array_add(nodes, node);
}

static bool is_small(const struct node_reply *reply)
{
    if (!reply)
        return true;
    FOR_EACH_PTR (const struct world, world, reply->job->worlds) {
        FOR_EACH (const struct job_rank, rank, world->ranks)
            if (rank->id.world_rank > LARGEST_JOB)
                return false;
        if (world->id.size > LARGEST_JOB)
            return false;
    }
    return true;
}

static GString *answers_as_lines(const uint8_t *data, const uint8_t *end)
{
    GString *lines = g_string_new(NULL);
    for (int node = 0; data < end; node++) {
        const uint8_t *separator = memmem(data, end - data, SEPARATOR, strlen(SEPARATOR));
        g_autoptr(GBytes) answer = g_bytes_new(data, (separator ?: end) - data);
        g_autofree char *label = g_strdup_printf("node%d", node);
        framing_encode(label, 1, answer, lines);
        data = separator ? separator + strlen(SEPARATOR) : end;
    }
    return lines;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GPtrArray) nodes = g_ptr_array_new_with_free_func(free_node);
    SCOPED(framing_reader) *reader = framing_reader_new(accept_reply, nodes);
    framing_reader_feed(reader, (const char *)data, size);
    g_autoptr(GString) lines = nodes->len == 0 ? answers_as_lines(data, data + size) : g_string_new(NULL);
    framing_reader_feed(reader, lines->str, lines->len);
    FOR_EACH_PTR (const struct node, node, nodes)
        if (!is_small(node->reply))
            return 0;
    SCOPED(proctable_merger) *merger = proctable_merger_new(NULL);
    SCOPED(job) *job = job_new_empty("fuzzed");
    SCOPED(snapshot) *snapshot = proctable_merge(merger, nodes, NULL, job, NULL) && job->ranks->len > 0
                                     ? snapshot_merge_parts(nodes, job)
                                     : NULL;
    if (!snapshot)
        return 0;
    collect_finish(snapshot);
    run_all_reports(snapshot);
    return 0;
}
