/* Counts that disagree are found among many ranks, each of which lists only a few of its own. */

#include "mqd/count_sums.h"
#include "tests/diagnose/fake_job.h"
#include "tests/unit/unit.h"

enum { LISTED = 4 };

typedef int64_t count_fn(int sender, int receiver, bool receives);

static int64_t all_agree(int sender, int receiver, G_GNUC_UNUSED bool receives)
{
    return 1 + (sender * 7 + receiver) % 5;
}

static int64_t one_far_pair(int sender, int receiver, bool receives)
{
    return sender == 30 && receiver == 200 && receives ? 9 : all_agree(sender, receiver, receives);
}

static int64_t one_huge_pair(int sender, int receiver, bool receives)
{
    return sender == 200 && receiver == 30 ? receives * ((int64_t)1 << 33)
                                           : all_agree(sender, receiver, receives);
}

static int64_t one_silent_rank(int sender, int receiver, bool receives)
{
    return sender == 77 && !receives ? 0 : all_agree(sender, receiver, receives);
}

static int64_t many_far_pairs(int sender, int receiver, bool receives)
{
    return all_agree(sender, receiver, receives) + (receives && receiver == sender + 100);
}

/* Lists the nearest peers, and adds those up to distance `reach` to the sums. */
static void enter_alltoallv(struct snapshot *job, int rank, count_fn *count_of, int reach)
{
    int size = snapshot_size(job);
    struct recorder_table **record = snapshot_rank(job, rank)->queues.record;
    struct record_count_sums sums[RECORD_COUNT_GROUPS] = { 0 };
    for (int receives = 0; receives <= 1; receives++) {
        for (int distance = 1; distance <= reach; distance++) {
            int sender = receives ? (rank + size - distance) % size : rank,
                receiver = (sender + distance) % size;
            int64_t count = count_of(sender, receiver, receives);
            count_sums_add(sums, sender, receiver, 4 * count, receives ? -1 : 1);
            if (distance <= LISTED)
                recorder_table_append(&record[RECORD_COUNT_RUNS], RECORD_COUNT_RUNS,
                                      &(struct record_count_run){ distance, 1, count, 4 * count, "MPI_INT" },
                                      1);
        }
    }
    struct record_counts counts = { WORLD,
                                    .first = 1,
                                    .last = 1,
                                    .stride = 1,
                                    .send_runs = LISTED,
                                    .receive_runs = LISTED,
                                    .sends_listed = LISTED + 1,
                                    .receives_listed = LISTED + 1,
                                    .sums_count = RECORD_COUNT_GROUPS,
                                    .call = "MPI_Alltoallv" };
    recorder_table_append(&record[RECORD_COUNTS], RECORD_COUNTS, &counts, 1);
    recorder_table_append(&record[RECORD_COUNT_SUMS], RECORD_COUNT_SUMS, sums, RECORD_COUNT_GROUPS);
    fake_block(job, rank, fake_step(job, rank, WORLD, "MPI_Alltoallv", RECORD_NONE));
}

static const struct {
    count_fn *count_of;
    int size, reach;
    const char *text;
} jobs[] = {
    { all_agree, 300, 299, "no partner is missing" },
    { one_far_pair, 300, 299,
      "rank 200 expects 9 MPI_INT (36 bytes) from rank 30, but rank 30 sends it 1 MPI_INT" },
    { one_huge_pair, 300, 299, "rank 30 expects 8589934592 MPI_INT (34359738368 bytes) from rank 200, but" },
    { one_silent_rank, 300, 299, "rank 77 sends it nothing; rank 77 disagrees with other ranks too" },
    { many_far_pairs, 300, 299, "disagree between too many pairs of ranks to name one" },
    { one_silent_rank, 100000, 6, "rank 77 sends it nothing; rank 77 disagrees with other ranks too" },
};

START_TEST(the_pair_is_named_if_it_can_be)
{
    SCOPED(snapshot) *job = fake_job(jobs[_i].size);
    for (int rank = 0; rank < jobs[_i].size; rank++)
        enter_alltoallv(job, rank, jobs[_i].count_of, jobs[_i].reach);
    SCOPED(diagnosis) *diagnosis = diagnose(job);
    g_autofree char *text = fake_report(diagnosis, false);
    ck_assert_msg(g_str_has_prefix(text, "stalled") && strstr(text, jobs[_i].text), "%.1500s", text);
    ck_assert_int_eq(diagnosis->findings->len, 1);
}
END_TEST

START_TEST(an_absent_member_comes_first)
{
    SCOPED(snapshot) *job = fake_job(100);
    for (int rank = 1; rank < 100; rank++)
        enter_alltoallv(job, rank, one_silent_rank, 99);
    SCOPED(diagnosis) *diagnosis = diagnose(job);
    ck_assert_int_eq(g_array_index(diagnosis->findings, struct finding, 0).cause, CAUSE_OUTSIDE_MPI);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, the_pair_is_named_if_it_can_be, 0, G_N_ELEMENTS(jobs));
    tcase_add_test(tests, an_absent_member_comes_first);
}
