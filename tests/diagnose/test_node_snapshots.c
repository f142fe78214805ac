/* The parts that nodes send give the snapshot that a single node would, and a damaged part changes nothing.
 */
#include "snapshot/encode.h"
#include "snapshot/file.h"
#include "snapshot/intercomm_records.h"
#include "snapshot/wire.h"
#include "tests/diagnose/fake_job.h"
#include "tests/diagnose/halo_job.h"
#include "tests/unit/unit.h"

#include <string.h>

enum { NO_NODE = -1 };

static struct snapshot *merged(const struct halo_job *job, int unreachable_node)
{
    SCOPED(snapshot) *scratch = halo_table(job);
    struct snapshot *snapshot = halo_table(job);
    for (int node = halo_nodes(job) - 1; node >= 0; node--) {
        g_autoptr(GBytes) part = halo_part(job, node, scratch);
        g_autoptr(GError) error = NULL;
        ck_assert_msg(node == unreachable_node || wire_merge(snapshot, part, &error), "%s", error->message);
    }
    intercomm_records_join(snapshot);
    return snapshot;
}

static const struct {
    enum halo_fault fault;
    enum verdict verdict;
    enum cause cause;
    size_t culprits;
} faults[] = {
    { HALO_WRONG_TAG, VERDICT_DEADLOCK, CAUSE_TAG_MISMATCH, 2 },
    { HALO_SKIPPED_REDUCTION, VERDICT_DEADLOCK, CAUSE_SKIPPED_COLLECTIVE, 1 },
    { HALO_BUSY_RANK, VERDICT_STALLED, CAUSE_OUTSIDE_MPI, 1 },
};

START_TEST(the_planted_fault_is_found)
{
    const struct halo_job job = { 50, 40, faults[_i].fault };
    SCOPED(snapshot) *snapshot = merged(&job, NO_NODE);
    SCOPED(diagnosis) *diagnosis = diagnose(snapshot);
    const struct finding *finding = (const struct finding *)diagnosis->findings->data;
    ck_assert_int_eq(diagnosis->verdict, faults[_i].verdict);
    ck_assert_int_eq(diagnosis->findings->len, 1);
    ck_assert_str_eq(cause_name(finding->cause), cause_name(faults[_i].cause));
    ck_assert(rankset_has(finding->culprits, halo_culprit(&job)));
    ck_assert_int_eq(rankset_size(finding->culprits), faults[_i].culprits);
    ck_assert_int_eq(rankset_size(finding->waiting), halo_size(&job) - faults[_i].culprits);
}
END_TEST

START_TEST(a_grid_of_communicators_takes_one_line)
{
    SCOPED(snapshot) *snapshot = merged(&(struct halo_job){ 50, 40, HALO_BUSY_RANK }, NO_NODE);
    SCOPED(diagnosis) *diagnosis = diagnose(snapshot);
    g_autofree char *text = fake_report(diagnosis, false);
    ck_assert_msg(
        g_regex_match_simple("ranks 0-999,1050-1999 wait in MPI_Allreduce on 50 communicators\\n +heat.c",
                             text, 0, 0) &&
            strstr(text, "for rank 1016 in MPI_Allreduce (collective #8 on row)"),
        "%s", text);
}
END_TEST

START_TEST(no_deadlock_rests_on_an_unreachable_node)
{
    const struct halo_job job = { HALO_RANKS_A_NODE, 10, faults[_i].fault };
    SCOPED(snapshot) *snapshot = merged(&job, halo_culprit(&job) / HALO_RANKS_A_NODE);
    SCOPED(diagnosis) *diagnosis = diagnose(snapshot);
    ck_assert_int_eq(diagnosis->verdict, VERDICT_UNKNOWN);
}
END_TEST

START_TEST(nodes_share_their_stacks)
{
    const struct halo_job small = { 20, 20, HALO_BUSY_RANK }, large = { 60, 60, HALO_BUSY_RANK };
    SCOPED(snapshot) *few = merged(&small, NO_NODE);
    SCOPED(snapshot) *many = merged(&large, NO_NODE);
    ck_assert_int_eq(few->locations->len, many->locations->len);
    ck_assert_int_lt(g_hash_table_size(many->stacks), halo_nodes(&large));
}
END_TEST

static char *ranks_as_saved(const struct snapshot *snapshot)
{
    g_autofree char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    snapshot_encode(snapshot, out);
    fclose(out);
    return g_strdup(strstr(text, "{\"rank\":0"));
}

static GBytes *part_of(const struct snapshot *snapshot, int first, int last)
{
    g_autoptr(rankset) ranks = rankset_new();
    rankset_add_range(ranks, (struct rank_range){ first, last });
    return wire_encode(snapshot, ranks, snapshot_size(snapshot));
}

static struct snapshot *every_name(void)
{
    g_autoptr(GError) error = NULL;
    struct snapshot *snapshot = snapshot_load(SAMPLES "/every_name.v1.jsonl", SIZE_MAX, &error);
    ck_assert_msg(snapshot, "%s", error->message);
    return snapshot;
}

/* The same locations under the same numbers, so that files can be compared. */
static struct snapshot *emptied(struct snapshot *snapshot)
{
    for (int rank = 0; rank < snapshot_size(snapshot); rank++) {
        fake_lose(snapshot, rank, RANK_UNREAD);
        *snapshot_rank(snapshot, rank) = (struct rank){ .presence = RANK_UNREAD };
    }
    return snapshot;
}

START_TEST(every_field_travels)
{
    SCOPED(snapshot) *sent = every_name();
    SCOPED(snapshot) *received = emptied(every_name());
    struct record_context *link = (struct record_context *)rank_context(snapshot_rank(sent, 0), 0);
    link->port = UINT64_MAX;
    link->flags |= CONTEXT_SEEKS;
    g_autoptr(GBytes) part = part_of(sent, 0, snapshot_size(sent) - 1);
    ck_assert(wire_merge(received, part, NULL));
    g_autofree char *before = ranks_as_saved(sent), *after = ranks_as_saved(received);
    ck_assert_msg(g_str_equal(before, after), "%.2000s", after);
    ck_assert_mem_eq(link, rank_context(snapshot_rank(received, 0), 0), sizeof *link);
}
END_TEST

static void check_refused(struct snapshot *into, GBytes *part, const char *why)
{
    g_autofree char *before = ranks_as_saved(into);
    g_autoptr(GError) error = NULL;
    ck_assert(!wire_merge(into, part, &error));
    ck_assert_msg(strstr(error->message, why), "%s", error->message);
    g_autofree char *after = ranks_as_saved(into);
    ck_assert(g_str_equal(before, after));
}

START_TEST(a_part_that_does_not_fit_is_refused)
{
    SCOPED(snapshot) *sent = every_name();
    SCOPED(snapshot) *empty = emptied(every_name());
    SCOPED(snapshot) *other_job = fake_table(snapshot_size(sent) + 1);
    g_autoptr(GBytes) part = part_of(sent, 0, 1), other_version = g_bytes_new("\x01\x02\x01", 3);
    check_refused(sent, part, "read already");
    check_refused(other_job, part, "another size");
    check_refused(empty, other_version, "another version");
    for (size_t size = 0; size < g_bytes_get_size(part); size++) {
        g_autoptr(GBytes) cut = g_bytes_new_from_bytes(part, 0, size);
        check_refused(empty, cut, "cannot be used");
    }
}
END_TEST

START_TEST(a_part_that_no_file_could_hold_is_refused)
{
    SCOPED(snapshot) *sent = every_name();
    SCOPED(snapshot) *empty = emptied(every_name());
    struct rank *rank = snapshot_rank(sent, 0);
    struct record_operation *operation = (void *)rank->queues.record[RECORD_OPERATIONS]->data;
    *(_i == 0 ? &rank->id.parent : &operation->context) = -7;
    g_autoptr(GBytes) part = part_of(sent, 0, 1);
    check_refused(empty, part, "out of range");
}
END_TEST

START_TEST(a_damaged_part_is_refused_or_can_be_diagnosed)
{
    const struct halo_job job = { 3, 3, HALO_WRONG_TAG };
    SCOPED(snapshot) *scratch = halo_table(&job);
    size_t size, refused = 0;
    g_autofree uint8_t *bytes = g_bytes_unref_to_data(halo_part(&job, 0, scratch), &size);
    for (size_t bit = 0; bit < 8 * size; bit += 3) {
        bytes[bit / 8] ^= 1 << bit % 8;
        g_autoptr(GBytes) part = g_bytes_new(bytes, size);
        bytes[bit / 8] ^= 1 << bit % 8;
        SCOPED(snapshot) *snapshot = halo_table(&job);
        refused += !wire_merge(snapshot, part, NULL);
        intercomm_records_join(snapshot);
        diagnosis_free(diagnose(snapshot));
    }
    ck_assert_int_gt(refused, size);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, the_planted_fault_is_found, 0, G_N_ELEMENTS(faults));
    tcase_add_loop_test(tests, no_deadlock_rests_on_an_unreachable_node, 0, G_N_ELEMENTS(faults));
    tcase_add_test(tests, a_grid_of_communicators_takes_one_line);
    tcase_add_test(tests, nodes_share_their_stacks);
    tcase_add_test(tests, every_field_travels);
    tcase_add_test(tests, a_part_that_does_not_fit_is_refused);
    tcase_add_loop_test(tests, a_part_that_no_file_could_hold_is_refused, 0, 2);
    tcase_add_test(tests, a_damaged_part_is_refused_or_can_be_diagnosed);
}
