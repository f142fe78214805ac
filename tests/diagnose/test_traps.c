/* States that look like a deadlock and may be none. Each is a proven one with one thing changed. */
#include "diagnose/proof.h"
#include "tests/diagnose/fake_job.h"
#include "tests/unit/unit.h"

static enum verdict verdict_of(const struct snapshot *job)
{
    SCOPED(diagnosis) *diagnosis = diagnose(job);
    return diagnosis->verdict;
}

static enum cause cause_of(const struct snapshot *job)
{
    SCOPED(diagnosis) *diagnosis = diagnose(job);
    return g_array_index(diagnosis->findings, struct finding, 0).cause;
}

static struct record_operation *operation_of(struct snapshot *job, int rank, int index)
{
    return &g_array_index(snapshot_rank(job, rank)->queues.record[RECORD_OPERATIONS], struct record_operation,
                          index);
}

static struct record_context *context_of(struct snapshot *job, int rank, int index)
{
    return &g_array_index(snapshot_rank(job, rank)->queues.record[RECORD_CONTEXTS], struct record_context,
                          index);
}

static struct snapshot *proven(struct snapshot *job)
{
    ck_assert_int_eq(verdict_of(job), VERDICT_DEADLOCK);
    return job;
}

static struct snapshot *both_receive(void)
{
    struct snapshot *job = fake_job(2);
    for (int rank = 0; rank < 2; rank++)
        fake_block(job, rank, fake_receive(WORLD, 1 - rank, 0));
    return proven(job);
}

static struct snapshot *both_send(void)
{
    struct snapshot *job = fake_job(2);
    for (int rank = 0; rank < 2; rank++)
        fake_block(job, rank, fake_sent(job, rank, WORLD, 1 - rank, 0));
    return proven(job);
}

START_TEST(a_send_needs_time_and_a_processor)
{
    SCOPED(snapshot) *job = both_send();
    struct thread *thread = fake_thread(job, 0);
    if (_i == 0)
        fake_record(job, 0)->entry_time = snapshot_rank(job, 0)->time - SETTLING_NS + 1;
    if (_i == 1)
        thread->watched_ns = 100 * MILLISECONDS;
    if (_i == 2)
        thread->watched_cpu_ns = 2 * MILLISECONDS;
    if (_i >= 3)
        thread->state = "DTt"[_i - 3];
    ck_assert_int_eq(verdict_of(job), VERDICT_STALLED);
    ck_assert_int_eq(cause_of(job), CAUSE_WAIT_CYCLE);
}
END_TEST

START_TEST(a_receive_needs_a_second_look_unless_the_rank_is_stopped)
{
    SCOPED(snapshot) *job = both_receive();
    fake_thread(job, 0)->watched_ns = 0;
    ck_assert_int_eq(verdict_of(job), VERDICT_STALLED);
    fake_thread(job, 0)->state = 'T';
    ck_assert_int_eq(verdict_of(job), VERDICT_DEADLOCK);
}
END_TEST

START_TEST(a_message_in_flight_releases_its_receiver)
{
    SCOPED(snapshot) *job = both_receive();
    fake_sent(job, 0, WORLD, 1, 0);
    ck_assert_int_eq(verdict_of(job), VERDICT_STALLED);
    ck_assert_int_eq(cause_of(job), CAUSE_INSIDE_MPI);
}
END_TEST

START_TEST(a_second_thread_counts_only_where_it_may_call_mpi)
{
    SCOPED(snapshot) *job = both_receive();
    fake_add_thread(job, 0);
    fake_process(job, 0)->thread_level = _i;
    ck_assert_int_eq(verdict_of(job), _i == THREADS_MULTIPLE ? VERDICT_STALLED : VERDICT_DEADLOCK);
    ck_assert_int_eq(cause_of(job), CAUSE_WAIT_CYCLE);
}
END_TEST

START_TEST(what_could_not_be_read_may_act)
{
    SCOPED(snapshot) *job = both_receive();
    if (_i == 0)
        fake_lose(job, 0, UNREAD);
    if (_i == 1)
        fake_lose(job, 0, GONE_OR_LATE);
    if (_i == 2)
        fake_process(job, 0)->flags = PROCESS_LOST_TRACK;
    if (_i == 3)
        fake_process(job, 0)->flags = PROCESS_TORN;
    if (_i == 4)
        fake_thread(job, 0)->stack = NULL;
    if (_i == 5)
        snapshot_rank(job, 0)->gap = "a thread could not be held";
    if (_i == 6)
        context_of(job, 0, WORLD)->flags = CONTEXT_INEXACT;
    if (_i == 7)
        operation_of(job, 0, 0)->flags = OPERATION_CANCELLED;
    ck_assert_int_ne(verdict_of(job), VERDICT_DEADLOCK);
}
END_TEST

START_TEST(the_help_for_an_unread_rank_fits_its_node)
{
    SCOPED(snapshot) *job = both_receive();
    fake_lose(job, 0, UNREAD);
    snapshot_rank(job, 0)->host = g_intern_string("node1");
    snapshot_add_silent_node(job, _i ? "node1" : "node2", "it is down");
    SCOPED(diagnosis) *diagnosis = diagnose(job);
    g_autofree char *report = fake_report(diagnosis, false);
    ck_assert_msg(strstr(report, _i ? "--node-timeout" : "yours to trace"), "%s", report);
}
END_TEST

START_TEST(a_sender_without_room_in_its_ledger_may_have_sent)
{
    SCOPED(snapshot) *job = fake_job(2);
    fake_block(job, 0, fake_step(job, 0, WORLD, "MPI_Barrier", RECORD_NONE));
    fake_block(job, 1, fake_receive(WORLD, _i ? RECORD_ANY : 0, 0));
    proven(job);
    context_of(job, 0, WORLD)->flags = CONTEXT_INEXACT;
    ck_assert_int_eq(verdict_of(job), VERDICT_STALLED);
}
END_TEST

/* Rank 0's listed send may be over, and its buffer held by an unlisted one to another world. */
START_TEST(a_buffer_may_be_held_by_another_world)
{
    SCOPED(snapshot) *job = fake_job(3);
    fake_sent(job, 0, WORLD, 1, 0);
    ((struct record_send *)snapshot_rank(job, 0)->queues.record[RECORD_SENDS]->data)->flags =
        OPERATION_BUFFERED;
    fake_block(job, 0, (struct record_operation){ -1, OPERATION_DRAIN, .call = "MPI_Buffer_detach" });
    for (int rank = 1; rank < 3; rank++)
        fake_block(job, rank, fake_receive(WORLD, 0, 1));
    proven(job);
    if (_i == 0)
        fake_context(job, 0, (struct record_context){ 2, .flags = CONTEXT_FOREIGN }, NULL);
    if (_i == 1) {
        snapshot_rank(job, 2)->world = 1;
        fake_record(job, 2)->call = NULL;
    }
    ck_assert_int_eq(verdict_of(job), VERDICT_STALLED);
}
END_TEST

START_TEST(a_rank_that_just_exited_may_have_sent)
{
    SCOPED(snapshot) *job = both_receive();
    fake_lose(job, 0, GONE);
    proven(job);
    snapshot_rank(job, 0)->gone_before = false;
    ck_assert_int_eq(verdict_of(job), VERDICT_STALLED);
    ck_assert_int_eq(cause_of(job), CAUSE_RANK_EXITED);
}
END_TEST

START_TEST(a_large_matched_transfer_may_be_all_that_holds_a_waitall)
{
    SCOPED(snapshot) *job = fake_job(2);
    for (int rank = 0; rank < 2; rank++) {
        fake_block(job, rank, fake_sent(job, rank, WORLD, 1 - rank, 0));
        fake_pending(job, rank, rank ? fake_receive(WORLD, 0, 1) : fake_sent(job, 0, WORLD, 1, 1), true);
    }
    proven(job);
    operation_of(job, 0, 1)->bytes = 1 << 30;
    ck_assert_int_eq(verdict_of(job), VERDICT_STALLED);
}
END_TEST

START_TEST(a_lock_that_may_be_lazy_proves_nothing)
{
    SCOPED(snapshot) *job = fake_job(2);
    struct record_operation lock = { WORLD, OPERATION_LOCK, OPERATION_EXCLUSIVE | OPERATION_USED, .peer = 0,
                                     .call = "MPI_Win_lock" };
    fake_block(job, 1, lock);
    lock.flags |= OPERATION_GRANTED;
    fake_pending(job, 0, lock, false);
    fake_block(job, 0, fake_step(job, 0, WORLD, "MPI_Barrier", RECORD_NONE));
    proven(job);
    operation_of(job, 0, 0)->flags &= ~OPERATION_GRANTED;
    ck_assert_int_eq(verdict_of(job), VERDICT_STALLED);
    ck_assert_int_eq(cause_of(job), CAUSE_RMA_SYNC);
}
END_TEST

/* Rank 1 skipped a broadcast and got away with it. Now both are in one slow call, under different numbers. */
START_TEST(collectives_may_pair_up_after_a_skipped_one)
{
    SCOPED(snapshot) *job = fake_job(2);
    fake_step(job, 0, WORLD, "MPI_Bcast", 0);
    for (int rank = 0; rank < 2; rank++) {
        struct record_operation exchange = fake_step(job, rank, WORLD, "MPI_Alltoallv", RECORD_NONE);
        exchange.flags = 0;
        fake_block(job, rank, exchange);
    }
    ck_assert_int_eq(verdict_of(job), VERDICT_STALLED);
    ck_assert_int_eq(cause_of(job), CAUSE_COLLECTIVE_MISMATCH);
}
END_TEST

START_TEST(progress_elsewhere_hides_no_deadlock)
{
    SCOPED(snapshot) *job = fake_job(3);
    for (int rank = 0; rank < 2; rank++)
        fake_block(job, rank, fake_receive(WORLD, 1 - rank, 0));
    snapshot_rank(job, 2)->progressed = true;
    proven(job);
    operation_of(job, 0, 0)->peer = RECORD_ANY;
    ck_assert_int_eq(verdict_of(job), VERDICT_RUNNING);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_send_needs_time_and_a_processor, 0, 6);
    tcase_add_test(tests, a_receive_needs_a_second_look_unless_the_rank_is_stopped);
    tcase_add_test(tests, a_message_in_flight_releases_its_receiver);
    tcase_add_loop_test(tests, a_second_thread_counts_only_where_it_may_call_mpi, THREADS_SINGLE,
                        THREADS_MULTIPLE + 1);
    tcase_add_loop_test(tests, what_could_not_be_read_may_act, 0, 8);
    tcase_add_loop_test(tests, the_help_for_an_unread_rank_fits_its_node, 0, 2);
    tcase_add_loop_test(tests, a_sender_without_room_in_its_ledger_may_have_sent, 0, 2);
    tcase_add_loop_test(tests, a_buffer_may_be_held_by_another_world, 0, 2);
    tcase_add_test(tests, a_rank_that_just_exited_may_have_sent);
    tcase_add_test(tests, a_large_matched_transfer_may_be_all_that_holds_a_waitall);
    tcase_add_test(tests, a_lock_that_may_be_lazy_proves_nothing);
    tcase_add_test(tests, collectives_may_pair_up_after_a_skipped_one);
    tcase_add_test(tests, progress_elsewhere_hides_no_deadlock);
}
