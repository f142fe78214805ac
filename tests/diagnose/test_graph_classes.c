/* The graph of rank classes is true to the ranks' own waits, on random jobs in which each rank receives from
 * one. */
#include "report/graph/class_graph.h"
#include "tests/diagnose/fake_job.h"
#include "tests/unit/unit.h"

enum { JOBS = 400, MAX_RANKS = 60, BUSY = -1 };

static bool is_on_cycle(const int *peers, int rank)
{
    for (int step = 0, at = peers[rank]; step < MAX_RANKS && at != BUSY; step++, at = peers[at])
        if (at == rank)
            return true;
    return false;
}

static void check_arrows(const struct class_graph *graph, const int *peers, int size)
{
    enum { NONE, PLAIN, CYCLE } expected[MAX_CLASSES][MAX_CLASSES] = { 0 };
    for (int rank = 0; rank < size; rank++)
        if (peers[rank] != BUSY)
            expected[graph->class_of[rank]][graph->class_of[peers[rank]]] =
                is_on_cycle(peers, rank) ? CYCLE : PLAIN;
    bool shows_cycle[MAX_CLASSES] = { 0 };
    g_autoptr(GArray) edges = class_graph_edges(graph);
    FOR_EACH (const struct class_edge, edge, edges) {
        ck_assert_int_eq(expected[edge->from][edge->to], edge->on_cycle ? CYCLE : PLAIN);
        ck_assert(edge->from != edge->to || edge->on_cycle);
        expected[edge->from][edge->to] = NONE;
        shows_cycle[edge->from] |= edge->on_cycle;
    }
    for (guint from = 0; from < graph->classes->len; from++) {
        ck_assert_int_eq(shows_cycle[from], class_graph_at(graph, from)->on_cycle);
        for (guint to = 0; to < graph->classes->len; to++)
            ck_assert_msg(from == to || expected[from][to] == NONE, "no arrow from %u to %u", from, to);
    }
}

START_TEST(every_wait_has_its_arrow_and_only_cycles_are_marked)
{
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);
    for (int i = 0; i < JOBS; i++) {
        int size = g_rand_int_range(chance, 1, i % 2 ? 8 : MAX_RANKS), peers[MAX_RANKS] = { 0 };
        SCOPED(snapshot) *job = fake_job(size);
        for (int rank = 0; rank < size; rank++) {
            peers[rank] = g_rand_int_range(chance, BUSY, size);
            if (peers[rank] != BUSY)
                fake_block(job, rank, fake_receive(WORLD, peers[rank], 0));
        }
        SCOPED(diagnosis) *diagnosis = diagnose(job);
        SCOPED(class_graph) *graph = class_graph_new(diagnosis);
        for (int rank = 0; rank < size; rank++) {
            const struct rank_class *class = class_graph_at(graph, graph->class_of[rank]);
            ck_assert(rankset_has(class->ranks, rank));
            ck_assert_msg(class->on_cycle == is_on_cycle(peers, rank), "job %d, rank %d", i, rank);
        }
        check_arrows(graph, peers, size);
    }
}
END_TEST

START_TEST(a_wildcard_that_a_busy_rank_could_satisfy_is_no_cycle)
{
    SCOPED(snapshot) *job = fake_job(3);
    fake_block(job, 0, fake_receive(WORLD, RECORD_ANY, 0));
    fake_block(job, 1, fake_receive(WORLD, 0, 0));
    SCOPED(diagnosis) *diagnosis = diagnose(job);
    SCOPED(class_graph) *graph = class_graph_new(diagnosis);
    g_autoptr(GArray) edges = class_graph_edges(graph);
    ck_assert_int_eq(edges->len, 3);
    FOR_EACH (const struct class_edge, edge, edges) {
        ck_assert(!edge->on_cycle);
        ck_assert_int_eq(edge->is_choice, edge->from == graph->class_of[0]);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, every_wait_has_its_arrow_and_only_cycles_are_marked);
    tcase_add_test(tests, a_wildcard_that_a_busy_rank_could_satisfy_is_no_cycle);
}
