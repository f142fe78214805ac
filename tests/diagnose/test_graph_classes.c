/* The folded graph is true to the ranks' own waits, on random jobs in which each rank receives from one. */
#include "report/graph/classes.h"
#include "tests/diagnose/fake_job.h"
#include "tests/unit/unit.h"

enum { JOBS = 400, MOST_RANKS = 60, BUSY = -1 };

static bool is_on_cycle(const int *peers, int rank)
{
    for (int step = 0, at = peers[rank]; step < MOST_RANKS && at != BUSY; step++, at = peers[at])
        if (at == rank)
            return true;
    return false;
}

static void check_arrows(const struct folding *folding, const int *peers, int size)
{
    enum { NONE, PLAIN, CYCLE } expected[MAX_FOLDS][MAX_FOLDS] = { 0 };
    for (int rank = 0; rank < size; rank++)
        if (peers[rank] != BUSY)
            expected[folding->fold_of[rank]][folding->fold_of[peers[rank]]] =
                is_on_cycle(peers, rank) ? CYCLE : PLAIN;
    bool shows_cycle[MAX_FOLDS] = { 0 };
    g_autoptr(GArray) arrows = folding_arrows(folding);
    FOR_EACH (const struct arrow, arrow, arrows) {
        ck_assert_int_eq(expected[arrow->from][arrow->to], arrow->on_cycle ? CYCLE : PLAIN);
        ck_assert(arrow->from != arrow->to || arrow->on_cycle);
        expected[arrow->from][arrow->to] = NONE;
        shows_cycle[arrow->from] |= arrow->on_cycle;
    }
    for (guint from = 0; from < folding->folds->len; from++) {
        ck_assert_int_eq(shows_cycle[from], folding_fold(folding, from)->on_cycle);
        for (guint to = 0; to < folding->folds->len; to++)
            ck_assert_msg(from == to || expected[from][to] == NONE, "no arrow from %u to %u", from, to);
    }
}

START_TEST(every_wait_has_its_arrow_and_only_cycles_are_marked)
{
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);
    for (int i = 0; i < JOBS; i++) {
        int size = g_rand_int_range(chance, 1, i % 2 ? 8 : MOST_RANKS), peers[MOST_RANKS] = { 0 };
        SCOPED(snapshot) *job = fake_job(size);
        for (int rank = 0; rank < size; rank++) {
            peers[rank] = g_rand_int_range(chance, BUSY, size);
            if (peers[rank] != BUSY)
                fake_block(job, rank, fake_receive(WORLD, peers[rank], 0));
        }
        SCOPED(diagnosis) *diagnosis = diagnose(job);
        SCOPED(folding) *folding = folding_new(diagnosis);
        for (int rank = 0; rank < size; rank++) {
            const struct fold *fold = folding_fold(folding, folding->fold_of[rank]);
            ck_assert(rankset_has(fold->ranks, rank));
            ck_assert_msg(fold->on_cycle == is_on_cycle(peers, rank), "job %d, rank %d", i, rank);
        }
        check_arrows(folding, peers, size);
    }
}
END_TEST

START_TEST(a_wildcard_that_a_busy_rank_could_satisfy_is_no_cycle)
{
    SCOPED(snapshot) *job = fake_job(3);
    fake_block(job, 0, fake_receive(WORLD, RECORD_ANY, 0));
    fake_block(job, 1, fake_receive(WORLD, 0, 0));
    SCOPED(diagnosis) *diagnosis = diagnose(job);
    SCOPED(folding) *folding = folding_new(diagnosis);
    g_autoptr(GArray) arrows = folding_arrows(folding);
    ck_assert_int_eq(arrows->len, 3);
    FOR_EACH (const struct arrow, arrow, arrows) {
        ck_assert(!arrow->on_cycle);
        ck_assert_int_eq(arrow->is_choice, arrow->from == folding->fold_of[0]);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, every_wait_has_its_arrow_and_only_cycles_are_marked);
    tcase_add_test(tests, a_wildcard_that_a_busy_rank_could_satisfy_is_no_cycle);
}
