/* Which ranks count as gone, and which worlds can be filled in, when the nodes' replies are merged. */
#include "cluster/proctable_merge.h"
#include "common/foreach.h"
#include "snapshot/schema.h"
#include "tests/unit/unit.h"

enum { NODES = 2, SIZE = 3 };

static struct node nodes[NODES];
static GPtrArray *node_list;
static struct proctable_merger *merger;
static int world_size = SIZE;

static void set_up(void)
{
    node_list = g_ptr_array_new();
    for (int i = 0; i < NODES; i++) {
        nodes[i] = (struct node){ .name = g_intern_string(i ? "b" : "a"), .is_expected = true };
        g_ptr_array_add(node_list, &nodes[i]);
    }
    merger = proctable_merger_new(NULL);
}

/* Each word of `worlds` lists the node's ranks of one world. All worlds but the first are spawned and
 * unnamed. */
static GBytes *encode_reply(const char *worlds, int node_count, bool is_exhaustive)
{
    struct local_job local_job = { .worlds = worlds_new(),

                                   .node_count = node_count,
                                   .in_node_count = true,
                                   .is_exhaustive = is_exhaustive };
    g_auto(GStrv) words = g_strsplit(worlds, " ", -1);
    for (char **word = words; *word; word++) {
        struct world_id id = { .spawned = word > words, .size = world_size };
        id.duplicate_index = worlds_count_matches(local_job.worlds, &id);
        struct world *world = worlds_add(local_job.worlds, id);
        world->is_countable = !id.spawned;
        for (const char *digit = *word; *digit; digit++)
            g_array_append_vals(
                world->ranks,
                &(struct job_rank){ RANK_PRESENT, .id.world_rank = *digit - '0', .id.pid = 100 }, 1);
    }
    return node_reply_encode("id", "host", &local_job, NULL);
}

static void set_reply(int node, const char *worlds, int node_count, bool is_exhaustive)
{
    g_autoptr(GBytes) encoded = encode_reply(worlds, node_count, is_exhaustive);
    g_clear_pointer(&nodes[node].reply, node_reply_free);
    nodes[node].reply = node_reply_parse(encoded);
}

/* A letter for each rank: its host if it has a process, '-' if it is gone, and '?' if it is unread. */
static const char *merged_table(void)
{
    SCOPED(job) *job = job_new_empty("hydra");
    ck_assert(proctable_merge(merger, node_list, NULL, job, NULL));
    g_autoptr(GString) letters = g_string_new(NULL);
    FOR_EACH (const struct job_rank, rank, job->ranks) {
        ck_assert_int_ne(rank->presence, RANK_PRESENT);
        g_string_append(letters, rank->id.pid                          ? rank->id.host
                                 : rank->presence == RANK_GONE_OR_LATE ? "-"
                                                                       : "?");
    }
    return g_intern_string(letters->str);
}

START_TEST(a_rank_never_seen_is_gone_only_when_every_node_has_listed_all_ranks)
{
    set_reply(0, "0", NODES, true);
    set_reply(1, "2", 0, true);
    ck_assert_str_eq(merged_table(), "a-b");
    set_reply(1, "2", 0, false);
    ck_assert_str_eq(merged_table(), "a?b");
    set_reply(1, "2", NODES + 1, true);
    ck_assert_str_eq(merged_table(), "a?b");
    set_reply(0, "0", 0, true);
    set_reply(1, "2", 0, true);
    ck_assert_str_eq(merged_table(), "a?b");
}
END_TEST

START_TEST(a_rank_once_seen_is_gone_only_when_its_own_node_says_so)
{
    set_reply(0, "01", NODES, true);
    set_reply(1, "2", 0, true);
    ck_assert_str_eq(merged_table(), "aab");
    set_reply(0, "0", NODES, true);
    nodes[1].unreachable_reason = "down";
    ck_assert_str_eq(merged_table(), "a-?");
    nodes[1].unreachable_reason = NULL;
    set_reply(1, "", 0, false);
    ck_assert_str_eq(merged_table(), "a-?");
    set_reply(1, "", 0, true);
    ck_assert_str_eq(merged_table(), "a--");
}
END_TEST

START_TEST(unnamed_worlds_are_not_mixed)
{
    set_reply(0, "012 01", NODES, true);
    set_reply(1, " 2", 0, true);
    ck_assert_str_eq(merged_table(), "aaaaab");
    set_reply(1, " 12", 0, true);
    ck_assert_str_eq(merged_table(), "aaa???");
    set_reply(0, "012 01 0", NODES, true);
    set_reply(1, " 2 12", 0, true);
    ck_assert_str_eq(merged_table(), "aaa??????");
    set_reply(0, "012 012 012", NODES, true);
    set_reply(1, "", 0, true);
    ck_assert_str_eq(merged_table(), "aaaaaaaaa");
}
END_TEST

START_TEST(a_rank_outside_its_world_is_refused)
{
    set_reply(0, "03", NODES, true);
    ck_assert_ptr_null(nodes[0].reply);
}
END_TEST

START_TEST(worlds_that_together_exceed_the_limit_are_refused)
{
    world_size = SNAPSHOT_MAX_RANKS / 2;
    set_reply(0, "0 0", NODES, true);
    ck_assert_ptr_nonnull(nodes[0].reply);
    set_reply(0, "0 0 0", NODES, true);
    ck_assert_ptr_null(nodes[0].reply);
}
END_TEST

START_TEST(a_duplicate_index_is_less_than_the_number_of_worlds)
{
    g_autoptr(GBytes) encoded = encode_reply("0 0 0", NODES, true);
    size_t size = g_bytes_get_size(encoded);
    for (size_t i = 0; i < size / sizeof(int32_t); i++) {
        int32_t *words = g_memdup2(g_bytes_get_data(encoded, NULL), size);
        words[i] = INT32_MIN;
        g_autoptr(GBytes) damaged = g_bytes_new_take(words, size);
        SCOPED(node_reply) *reply = node_reply_parse(damaged);
        if (!reply)
            continue;
        FOR_EACH_PTR (const struct world, world, reply->job->worlds)
            ck_assert_uint_lt(world->id.duplicate_index, reply->job->worlds->len);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, NULL);
    tcase_add_test(tests, a_rank_never_seen_is_gone_only_when_every_node_has_listed_all_ranks);
    tcase_add_test(tests, a_rank_once_seen_is_gone_only_when_its_own_node_says_so);
    tcase_add_test(tests, unnamed_worlds_are_not_mixed);
    tcase_add_test(tests, a_rank_outside_its_world_is_refused);
    tcase_add_test(tests, worlds_that_together_exceed_the_limit_are_refused);
    tcase_add_test(tests, a_duplicate_index_is_less_than_the_number_of_worlds);
}
