/* A send that is skipped in the first round leaves no earlier round to compare with. The help must allow for
 * it, and must not have the user change calls that are right. */

#include "tests/diagnose/fake_job.h"
#include "tests/unit/unit.h"

static void wait_for_receive(struct snapshot *job, int rank, int tag)
{
    fake_enter(job, rank, "MPI_Waitall", WAIT_ALL);
    fake_pending(job, rank, fake_receive(WORLD, !rank, tag), true);
}

static bool report_has(struct snapshot *job, const char *text)
{
    SCOPED(diagnosis) *diagnosis = diagnose(job);
    g_autofree char *report = fake_report(diagnosis, false);
    return strstr(report, text);
}

START_TEST(only_blocking_receives_are_told_to_use_sendrecv)
{
    SCOPED(snapshot) *job = fake_job(2);
    fake_block(job, 0, fake_receive(WORLD, 1, 1));
    if (_i)
        fake_block(job, 1, fake_receive(WORLD, 0, 2));
    else
        wait_for_receive(job, 1, 2);
    ck_assert(report_has(job, "skipped"));
    ck_assert_int_eq(report_has(job, "MPI_Sendrecv"), _i);
}
END_TEST

START_TEST(the_next_field_is_not_taken_for_a_wrong_tag)
{
    SCOPED(snapshot) *job = fake_job(2);
    wait_for_receive(job, 0, 1);
    fake_sent(job, 1, WORLD, 0, 2);
    wait_for_receive(job, 1, 2);
    ck_assert(report_has(job, "a send with tag 1 that rank 1 skipped"));
}
END_TEST

START_TEST(a_rank_that_has_finalized_may_have_skipped_a_send)
{
    SCOPED(snapshot) *job = fake_job(2);
    wait_for_receive(job, 0, 1);
    fake_enter(job, 1, "MPI_Finalize", WAIT_NONE);
    ck_assert(report_has(job, "send that was skipped"));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, only_blocking_receives_are_told_to_use_sendrecv, 0, 2);
    tcase_add_test(tests, the_next_field_is_not_taken_for_a_wrong_tag);
    tcase_add_test(tests, a_rank_that_has_finalized_may_have_skipped_a_send);
}
