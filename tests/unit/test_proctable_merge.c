/* Who counts as exited, and which worlds can be seated, from what nodes tell. */
#include "cluster/proctable_merge.h"
#include "snapshot/schema.h"
#include "tests/unit/unit.h"

enum { NODES = 2, SIZE = 3 };

static struct member nodes[NODES];
static GPtrArray *members;
static struct proctable_merger *merger;
static int world_size = SIZE;

static void set_up(void)
{
    members = g_ptr_array_new();
    for (int i = 0; i < NODES; i++) {
        nodes[i] = (struct member){ .name = g_intern_string(i ? "b" : "a"), .is_expected = true };
        g_ptr_array_add(members, &nodes[i]);
    }
    merger = proctable_merger_new(NULL);
}

/* Each word of `worlds` is the ranks that the node has of one world. All but the first are spawned, and
 * unnamed. */
static GVariant *encode_reply(const char *worlds, int node_count, bool is_exhaustive)
{
    struct local_job local_job = { .worlds = worlds_new(),
                                   .other_nodes = remote_hosts_new(),
                                   .node_count = node_count,
                                   .in_node_count = true,
                                   .is_exhaustive = is_exhaustive };
    g_auto(GStrv) words = g_strsplit(worlds, " ", -1);
    for (char **word = words; *word; word++) {
        int index = (int)(word - words);
        struct world *world =
            worlds_add(local_job.worlds, (struct world_id){ .spawned = index > 0,
                                                            .size = world_size,
                                                            .duplicate_index = MAX(index - 1, 0) });
        world->is_countable = index == 0;
        for (const char *digit = *word; *digit; digit++)
            g_array_append_vals(
                world->ranks,
                &(struct job_rank){ RANK_PRESENT, .id.world_rank = *digit - '0', .id.pid = 100 }, 1);
    }
    return g_variant_ref_sink(node_reply_encode(&local_job));
}

static void set_reply(int node, const char *worlds, int node_count, bool is_exhaustive)
{
    g_autoptr(GVariant) encoded = encode_reply(worlds, node_count, is_exhaustive);
    member_clear(&nodes[node]);
    nodes[node].reply = node_reply_decode(encoded);
}

/* A letter for each rank: its host if it has a process, '-' if it is absent, and '?' if it is unseen. */
static const char *merged_table(void)
{
    SCOPED(job) *job = job_new_empty("hydra");
    ck_assert(proctable_merge(merger, members, NULL, job, NULL));
    g_autoptr(GString) letters = g_string_new(NULL);
    FOR_EACH (const struct job_rank, rank, job->ranks) {
        ck_assert_int_ne(rank->presence, RANK_PRESENT);
        g_string_append(letters, rank->id.pid                          ? rank->id.host
                                 : rank->presence == RANK_GONE_OR_LATE ? "-"
                                                                       : "?");
    }
    return g_intern_string(letters->str);
}

START_TEST(a_rank_never_seen_is_absent_only_when_every_machine_is_sure)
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

START_TEST(a_rank_once_seen_is_absent_only_when_its_own_node_says_so)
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

START_TEST(worlds_that_pass_the_limit_together_are_refused)
{
    world_size = SNAPSHOT_MAX_RANKS / 2;
    set_reply(0, "0 0", NODES, true);
    ck_assert_ptr_nonnull(nodes[0].reply);
    set_reply(0, "0 0 0", NODES, true);
    ck_assert_ptr_null(nodes[0].reply);
}
END_TEST

START_TEST(no_world_has_more_twins_than_there_are_worlds)
{
    GVariant *whole = encode_reply("0 0 0", NODES, true);
    size_t size = g_variant_get_size(whole);
    for (size_t i = 0; i < size / sizeof(int32_t); i++) {
        int32_t *words = g_memdup2(g_variant_get_data(whole), size);
        words[i] = INT32_MIN;
        g_autoptr(GVariant) damaged = g_variant_ref_sink(
            g_variant_new_from_data(G_VARIANT_TYPE(LOCAL_JOB_TYPE), words, size, FALSE, g_free, words));
        const struct node_reply *reply = node_reply_decode(damaged);
        if (!reply)
            continue;
        FOR_EACH_PTR (const struct world, world, reply->worlds)
            ck_assert_uint_lt(world->id.duplicate_index, reply->worlds->len);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, NULL);
    tcase_add_test(tests, a_rank_never_seen_is_absent_only_when_every_machine_is_sure);
    tcase_add_test(tests, a_rank_once_seen_is_absent_only_when_its_own_node_says_so);
    tcase_add_test(tests, unnamed_worlds_are_not_mixed);
    tcase_add_test(tests, a_rank_outside_its_world_is_refused);
    tcase_add_test(tests, worlds_that_pass_the_limit_together_are_refused);
    tcase_add_test(tests, no_world_has_more_twins_than_there_are_worlds);
}
