/* A report stays on one screen, however many ranks there are, and a large loop is seldom told of. */

#include "tests/diagnose/fake_job.h"
#include "tests/unit/unit.h"

enum { RANKS = 100000, SCREEN_LINES = 50 };

static void wrong_tag_before_barrier(struct snapshot *job, int rank)
{
    if (rank == 0)
        fake_sent(job, 0, WORLD, 1, 7);
    fake_block(job, rank,
               rank == 1 ? fake_receive(WORLD, 0, 8)
                         : fake_step(job, rank, WORLD, "MPI_Barrier", RECORD_NONE));
}

static void ring_of_sends(struct snapshot *job, int rank)
{
    fake_block(job, rank, fake_sent(job, rank, WORLD, (rank + 1) % RANKS, 0));
    fake_listed(job, (rank + 1) % RANKS, mqs_unexpected_messages, WORLD, rank, 0)->flags =
        MQSX_AWAITS_RECEIVER;
}

static void all_wait_for_anyone(struct snapshot *job, int rank)
{
    fake_block(job, rank, fake_receive(WORLD, RECORD_ANY, 0));
}

static void each_its_own_root(struct snapshot *job, int rank)
{
    fake_block(job, rank, fake_step(job, rank, WORLD, "MPI_Bcast", rank));
}

static void chain_to_a_busy_rank(struct snapshot *job, int rank)
{
    if (rank > 0)
        fake_block(job, rank, fake_receive(WORLD, rank - 1, rank));
}

static void wrong_tag_in_every_pair(struct snapshot *job, int rank)
{
    int pair = fake_comm(job, rank, 2 + rank / 2, rank & ~1, 2);
    if (rank % 2 == 0)
        fake_sent(job, rank, pair, rank + 1, 7);
    fake_block(job, rank,
               rank % 2 ? fake_receive(pair, rank - 1, 8)
                        : fake_step(job, rank, pair, "MPI_Barrier", RECORD_NONE));
}

static void half_have_finalized(struct snapshot *job, int rank)
{
    if (rank % 2)
        fake_enter(job, rank, "MPI_Finalize", WAIT_NONE);
    else
        fake_block(job, rank, fake_step(job, rank, WORLD, "MPI_Barrier", RECORD_NONE));
}

static void wrong_tags_in_no_order(struct snapshot *job, int rank)
{
    enum { FACTOR = 7919, INVERSE = 17679 };
    fake_sent(job, rank, WORLD, (rank * FACTOR + 1) % RANKS, 7);
    fake_block(job, rank, fake_receive(WORLD, (rank + RANKS - 1) % RANKS * INVERSE % RANKS, 8));
}

static void chain_to_a_polling_rank(struct snapshot *job, int rank)
{
    snapshot_rank(job, rank)->progressed = rank == 0;
    chain_to_a_busy_rank(job, rank);
}

static const struct {
    void (*place_rank)(struct snapshot *job, int rank);
    const char *headline;
} shapes[] = {
    { wrong_tag_before_barrier, "deadlock: rank 1 waits for tag 8 from rank 0, but rank 0 sent tag 7\n" },
    { ring_of_sends, "deadlock: ranks 0-99999 wait for each other in MPI_Send\n" },
    { all_wait_for_anyone, "deadlock: ranks 0-99999 wait for each other in MPI_Recv\n" },
    { each_its_own_root,
      "stalled: rank 0 called MPI_Bcast with root 0, but rank 1 called MPI_Bcast with root 1" },
    { chain_to_a_busy_rank, "stalled: rank 0 is outside MPI" },
    { chain_to_a_polling_rank, "running: rank 0 is completing MPI calls, but rank 1 has been waiting in" },
    { wrong_tag_in_every_pair, "deadlock: rank 1 waits for tag 8 from rank 0, but rank 0 sent tag 7\n" },
    { wrong_tags_in_no_order, "deadlock: rank 2968 waits for tag 8 from rank 53593, but rank 53593 sent" },
    { half_have_finalized,
      "deadlock: ranks 0,2,4,6,8,10,... (50000 in all) have made more collective calls" },
};

START_TEST(the_report_fits_on_a_screen)
{
    SCOPED(snapshot) *job = fake_job(RANKS);
    for (int rank = 0; rank < RANKS; rank++)
        shapes[_i].place_rank(job, rank);
    SCOPED(diagnosis) *diagnosis = diagnose(job);
    g_autofree char *text = fake_report(diagnosis, false);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    ck_assert_msg(g_str_has_prefix(text, shapes[_i].headline) && g_strv_length(lines) <= SCREEN_LINES,
                  "%.1500s", text);
}
END_TEST

static const struct {
    uint64_t call_count;
    uint64_t stays, ratio;
    bool is_told;
} loops[] = { { 8, 3, 100, true }, { 9, 19, 5000, false }, { 9, 50, 999, false }, { 9, 20, 1000, true } };

/* A library such as LAMMPS is rightly run for a few steps, and then for many. */
START_TEST(a_large_loop_needs_more_evidence)
{
    SCOPED(snapshot) *job = fake_job(1);
    struct rank *rank = snapshot_rank(job, 0);
    fake_enter(job, 0, "MPI_Allreduce", WAIT_NONE);
    rank->progressed = true;
    fake_process(job, 0)->progress_time = rank->time;
    struct record_loop_call call = { "MPI_Allreduce", .site = fake_record(job, 0)->site };
    struct record_loop loop = { 60 * SECONDS,         SECONDS, loops[_i].ratio, loops[_i].stays,
                                loops[_i].call_count, call };
    recorder_table_append(&rank->queues.record[RECORD_LOOPS], RECORD_LOOPS, &loop, 1);
    recorder_table_append(&rank->queues.record[RECORD_LOOP_CALLS], RECORD_LOOP_CALLS, &call, 1);
    SCOPED(diagnosis) *diagnosis = diagnose(job);
    g_autofree char *text = fake_report(diagnosis, false);
    ck_assert_msg((strstr(text, "stayed in one loop for 60 s") != NULL) == loops[_i].is_told, "%s", text);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, the_report_fits_on_a_screen, 0, G_N_ELEMENTS(shapes));
    tcase_add_loop_test(tests, a_large_loop_needs_more_evidence, 0, G_N_ELEMENTS(loops));
}
