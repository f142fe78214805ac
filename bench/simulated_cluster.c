/* The output of a large job's agents, and what mpiwhy makes of it.
 *
 *     simulated_cluster agents WIDTH HEIGHT FAULT > STREAM
 *     simulated_cluster diagnose STREAM [SNAPSHOT]
 *
 * The job is that of tests/diagnose/halo_job.h, and FAULT is a number from there. */
#include "cluster/framing.h"
#include "cluster/proctable_merge.h"
#include "cluster/snapshot_merge.h"
#include "collect/collect.h"
#include "common/printable.h"
#include "report/text/diagnosis.h"
#include "snapshot/file.h"
#include "tests/diagnose/halo_job.h"

#include <stdlib.h>

enum { ROUND = 1, PIPE_BYTES = 1 << 16 };

static GBytes *reply_of(const struct halo_job *job, int node, const char *host, GBytes *part)
{
    g_autoptr(GArray) ranks = g_array_new(FALSE, FALSE, sizeof(struct job_rank));
    for (int rank = node * HALO_RANKS_A_NODE; rank < MIN((node + 1) * HALO_RANKS_A_NODE, halo_size(job));
         rank++)
        g_array_append_vals(ranks,
                            &(struct job_rank){ RANK_PRESENT, .id.world_rank = rank, .id.pid = halo_pid(rank),
                                                .id.has_mpi = true, .id.executable = HALO_PROGRAM },
                            1);
    struct world world = { { .size = halo_size(job) }, .is_countable = true, .ranks = ranks };
    g_autoptr(GPtrArray) worlds = g_ptr_array_new();
    g_ptr_array_add(worlds, &world);
    const struct local_job local = { .has_recorder = true,
                                     .worlds = worlds,
                                     .is_exhaustive = true,
                                     .node_count = halo_nodes(job),
                                     .in_node_count = true };
    return node_reply_encode(host, host, &local,
                             g_variant_new_from_bytes(G_VARIANT_TYPE_BYTESTRING, part, TRUE));
}

static void speak_as_agents(const struct halo_job *job)
{
    SCOPED(snapshot) *scratch = halo_table(job);
    for (int node = 0; node < halo_nodes(job); node++) {
        g_autofree char *host = g_strdup_printf("node%d", node);
        g_autoptr(GBytes) part = halo_part(job, node, scratch);
        g_autoptr(GBytes) message = reply_of(job, node, host, part);
        g_autoptr(GString) lines = g_string_new(NULL);
        framing_encode(host, ROUND, message, lines);
        fputs(lines->str, stdout);
    }
}

static void accept_reply(const char *label, G_GNUC_UNUSED unsigned round, GBytes *message, void *nodes)
{
    struct node *node = g_new(struct node, 1);
    *node = (struct node){ .name = label, .is_expected = true, .reply = node_reply_parse(message) };
    node->unreachable_reason = node->reply ? NULL : "its reply is invalid";
    g_ptr_array_add(nodes, node);
}

static bool diagnose_stream(FILE *stream, const char *save_as, GError **error)
{
    GPtrArray *nodes = g_ptr_array_new();
    SCOPED(framing_reader) *reader = framing_reader_new(accept_reply, nodes);
    char buffer[PIPE_BYTES];
    for (size_t size; (size = fread(buffer, 1, sizeof buffer, stream)) > 0;)
        framing_reader_feed(reader, buffer, size);
    SCOPED(proctable_merger) *merger = proctable_merger_new(NULL);
    SCOPED(job) *job = job_new_empty("simulated");
    if (!proctable_merge(merger, nodes, NULL, job, error))
        return false;
    SCOPED(snapshot) *snapshot = snapshot_merge_parts(nodes, job);
    collect_finish(snapshot);
    SCOPED(diagnosis) *diagnosis = diagnose(snapshot);
    report_diagnosis(diagnosis, &(struct report_options){ .out = stdout });
    return !save_as || snapshot_save(snapshot, save_as, error);
}

static int number(const char *text)
{
    return (int)g_ascii_strtoll(text, NULL, 10);
}

int main(int argc, char **argv)
{
    if (argc == 5 && g_str_equal(argv[1], "agents") && number(argv[2]) >= 3 && number(argv[3]) >= 3) {
        speak_as_agents(&(struct halo_job){ number(argv[2]), number(argv[3]), number(argv[4]) });
        return fflush(stdout) != 0;
    }
    FILE *stream = argc >= 3 && g_str_equal(argv[1], "diagnose") ? fopen(argv[2], "r") : NULL;
    g_autoptr(GError) error = NULL;
    if (stream && diagnose_stream(stream, argv[3], &error))
        return EXIT_SUCCESS;
    print_warning("%s",
                  error ? error->message
                        : "usage: simulated_cluster agents WIDTH HEIGHT FAULT | diagnose STREAM [SNAPSHOT]");
    return EXIT_FAILURE;
}
