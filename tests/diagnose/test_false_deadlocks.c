/* States that look like a deadlock and may be none. Each is a proven one with one thing changed. */
#include "diagnose/deadlock.h"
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
    for (int rank = 0; rank < 2; rank++) {
        fake_block(job, rank, fake_sent(job, rank, WORLD, 1 - rank, 0));
        fake_listed(job, 1 - rank, mqs_unexpected_messages, WORLD, rank, 0)->flags = MQSX_AWAITS_RECEIVER;
    }
    return proven(job);
}

static GArray *queue_of(struct snapshot *job, int rank, mqs_op_class op_class)
{
    return snapshot_rank(job, rank)->queues.of[op_class].entries;
}

static void enter_step(struct snapshot *job, int rank, const char *call, int root, uint32_t flags)
{
    struct record_operation step = fake_step(job, rank, WORLD, call, root);
    step.flags = flags;
    fake_block(job, rank, step);
}

START_TEST(a_standard_send_is_blocked_only_by_its_own_rendezvous_header)
{
    SCOPED(snapshot) *job = both_send();
    GArray *arrived = queue_of(job, 1, mqs_unexpected_messages);
    if (_i == 0)
        g_array_set_size(arrived, 0);
    if (_i == 1)
        g_array_index(arrived, struct queue_entry, 0).flags = 0;
    if (_i == 2) { /* the header is an earlier send's, and this one is in flight */
        operation_of(job, 0, 0)->waiter = 0;
        fake_block(job, 0, fake_sent(job, 0, WORLD, 1, 0));
    }
    ck_assert_int_eq(verdict_of(job), VERDICT_STALLED);
    ck_assert_int_eq(cause_of(job), CAUSE_WAIT_CYCLE);
}
END_TEST

START_TEST(a_receive_needs_a_second_inspection_unless_the_rank_is_stopped)
{
    SCOPED(snapshot) *job = both_receive();
    fake_thread(job, 0)->observed_ns = 0;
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
    struct thread *worker = &fake_thread(job, 0)[1];
    worker->is_idle = true;
    ck_assert_int_eq(verdict_of(job), _i == THREADS_MULTIPLE ? VERDICT_STALLED : VERDICT_DEADLOCK);
    uint64_t site =
        snapshot_add_location(job, (struct location){ "pthread_cond_wait", .owner = OWNER_SYSTEM });
    const struct location *frames[] = { snapshot_location(job, site), worker->stack->frames[0] };
    worker->stack = snapshot_intern_stack(job, frames, 2, true);
    proven(job);
    fake_pending(job, 0, fake_step(job, 0, WORLD, "MPI_Iallreduce", RECORD_NONE), false);
    proven(job);
    fake_last_step(job, 0)->reduction = RECORD_USER_REDUCTION;
    ck_assert_int_eq(verdict_of(job), _i == THREADS_MULTIPLE ? VERDICT_STALLED : VERDICT_DEADLOCK);
}
END_TEST

START_TEST(what_could_not_be_read_may_act)
{
    SCOPED(snapshot) *job = both_receive();
    if (_i == 0)
        fake_lose(job, 0, RANK_UNREAD);
    if (_i == 1)
        fake_lose(job, 0, RANK_GONE_OR_LATE);
    if (_i == 2)
        fake_process(job, 0)->flags = PROCESS_LOST_TRACK;
    if (_i == 3)
        fake_process(job, 0)->flags = PROCESS_TORN;
    if (_i == 4)
        fake_thread(job, 0)->stack = NULL;
    if (_i == 5)
        snapshot_rank(job, 0)->unread_reason = "a thread could not be stopped";
    if (_i == 6)
        context_of(job, 0, WORLD)->flags = CONTEXT_INEXACT;
    if (_i == 7)
        operation_of(job, 0, 0)->flags = OPERATION_CANCELLED;
    if (_i == 8)
        fake_process(job, 0)->flags = PROCESS_CALLBACKS_PENDING;
    if (_i == 9)
        fake_process(job, 0)->flags = PROCESS_HAS_REVOKED;
    ck_assert_int_ne(verdict_of(job), VERDICT_DEADLOCK);
}
END_TEST

START_TEST(a_running_thread_without_a_stack_is_not_said_to_be_outside_mpi)
{
    SCOPED(snapshot) *job = fake_job(1);
    rank_queues_clear(&snapshot_rank(job, 0)->queues);
    ck_assert_int_eq(cause_of(job), CAUSE_OUTSIDE_MPI);
    fake_thread(job, 0)->stack = NULL;
    SCOPED(diagnosis) *diagnosis = diagnose(job);
    g_autofree char *report = fake_report(diagnosis, false);
    ck_assert_msg(g_str_has_prefix(report, "unknown: rank 0 could not be read without being stopped"), "%s",
                  report);
}
END_TEST

START_TEST(the_help_for_an_unread_rank_fits_its_node)
{
    SCOPED(snapshot) *job = both_receive();
    fake_lose(job, 0, RANK_UNREAD);
    snapshot_rank(job, 0)->id.host = g_intern_string("node1");
    snapshot_add_unreachable_node(job, _i ? "node1" : "node2", "it is down");
    SCOPED(diagnosis) *diagnosis = diagnose(job);
    g_autofree char *report = fake_report(diagnosis, false);
    ck_assert_msg(strstr(report, _i ? "--node-timeout" : "yours to trace"), "%s", report);
}
END_TEST

START_TEST(a_sender_without_room_for_its_counts_may_have_sent)
{
    SCOPED(snapshot) *job = fake_job(2);
    fake_block(job, 0, fake_step(job, 0, WORLD, "MPI_Barrier", RECORD_NONE));
    fake_block(job, 1, fake_receive(WORLD, _i ? RECORD_ANY : 0, 0));
    proven(job);
    context_of(job, 0, WORLD)->flags = CONTEXT_INEXACT;
    ck_assert_int_eq(verdict_of(job), VERDICT_STALLED);
}
END_TEST

START_TEST(a_buffer_is_held_only_by_a_rendezvous_that_the_call_must_wait_for)
{
    SCOPED(snapshot) *job = fake_job(2);
    fake_sent(job, 0, WORLD, 1, 0);
    ((struct record_send *)snapshot_rank(job, 0)->queues.record[RECORD_SENDS]->data)->flags =
        OPERATION_BUFFERED;
    fake_block(job, 0, (struct record_operation){ -1, OPERATION_DRAIN, .call = "MPI_Buffer_detach" });
    fake_block(job, 1, fake_receive(WORLD, 0, 1));
    struct queue_entry *header = fake_listed(job, 1, mqs_unexpected_messages, WORLD, 0, 0);
    header->flags = MQSX_AWAITS_RECEIVER;
    proven(job);
    if (_i == 0)
        header->flags = 0;
    if (_i == 1)
        operation_of(job, 0, 0)->flags = OPERATION_LAZY;
    ck_assert_int_eq(verdict_of(job), VERDICT_STALLED);
}
END_TEST

START_TEST(an_exited_rank_is_absent_only_if_its_last_record_says_so)
{
    SCOPED(snapshot) *job = fake_job(2);
    fake_block(job, 1,
               _i % 2 ? fake_receive(WORLD, 0, 0) : fake_step(job, 1, WORLD, "MPI_Barrier", RECORD_NONE));
    fake_exit(job, 0);
    proven(job);
    if (_i < 2)
        fake_lose(job, 0, RANK_GONE);
    else if (_i == 2)
        fake_step(job, 0, WORLD, "MPI_Barrier", RECORD_NONE);
    else if (_i == 3)
        fake_sent(job, 0, WORLD, 1, 0);
    else
        snapshot_rank(job, 0)->gone_before = false;
    ck_assert_int_eq(verdict_of(job), VERDICT_STALLED);
    ck_assert_int_eq(cause_of(job), CAUSE_RANK_EXITED);
}
END_TEST

START_TEST(a_member_that_has_forgotten_a_communicator_is_not_blamed)
{
    SCOPED(snapshot) *job = fake_job(2);
    fake_block(job, 0, fake_step(job, 0, fake_comm(job, 0, 2, 0, 2), "MPI_Allreduce", RECORD_NONE));
    fake_process(job, 1)->flags = PROCESS_FORGOT_CONTEXTS;
    fake_block(job, 1, fake_step(job, 1, WORLD, "MPI_Barrier", RECORD_NONE));
    ck_assert_int_eq(verdict_of(job), VERDICT_STALLED);
    ck_assert_int_eq(cause_of(job), CAUSE_INSIDE_MPI);
}
END_TEST

START_TEST(a_wait_that_may_run_the_programs_code_may_send)
{
    SCOPED(snapshot) *job = both_receive();
    fake_enter(job, 0, "MPI_Waitall", WAIT_ALL);
    proven(job);
    int freed = fake_comm(job, 0, 2, 0, 2);
    context_of(job, 0, freed)->flags = CONTEXT_FREED;
    struct record_operation generalized = { -1, OPERATION_OPAQUE, .call = "MPI_Waitall" };
    fake_pending(job, 0, _i ? fake_sent(job, 0, freed, 1, 0) : generalized, true);
    ck_assert_int_eq(verdict_of(job), VERDICT_STALLED);
}
END_TEST

START_TEST(a_third_rank_may_revoke_until_it_is_blocked_too)
{
    SCOPED(snapshot) *job = fake_job(3);
    for (int rank = 0; rank < 2; rank++)
        fake_block(job, rank, fake_receive(WORLD, 1 - rank, 0));
    proven(job);
    fake_process(job, 2)->flags = PROCESS_MAY_REVOKE;
    ck_assert_int_eq(verdict_of(job), VERDICT_STALLED);
    fake_block(job, 2, fake_receive(WORLD, 0, 0));
    proven(job);
}
END_TEST

START_TEST(nonblocking_collectives_may_be_paired_by_name)
{
    SCOPED(snapshot) *job = fake_job(2);
    fake_step(job, 0, WORLD, "MPI_Ibcast", 0);
    enter_step(job, 0, "MPI_Ibarrier", RECORD_NONE, OPERATION_NEEDS_ALL);
    fake_block(job, 1, fake_receive(WORLD, 0, 0));
    proven(job);
    fake_step(job, 1, WORLD, "MPI_Ibarrier", RECORD_NONE);
    ck_assert_int_eq(verdict_of(job), VERDICT_STALLED);
}
END_TEST

START_TEST(a_collective_that_need_not_wait_is_blocked_only_by_its_own_traffic)
{
    SCOPED(snapshot) *job = fake_job(2);
    enter_step(job, 0, "MPI_Alltoallv", RECORD_NONE, 0);
    fake_block(job, 1, fake_receive(WORLD, 0, 0));
    ck_assert_int_eq(verdict_of(job), VERDICT_STALLED);
    struct queue_entry *entry = _i % 2 ? fake_listed(job, 1, mqs_unexpected_messages, WORLD, 0, 9)
                                       : fake_listed(job, 0, mqs_pending_receives, WORLD, 1, 9);
    entry->flags = MQSX_INTERNAL | MQSX_AWAITS_RECEIVER;
    entry->sources = MQSX_FROM_UCX;
    proven(job);
    if (_i < 2)
        fake_pending(job, 0, fake_step(job, 0, WORLD, "MPI_Ibarrier", RECORD_NONE), false);
    else if (_i == 2)
        entry->flags = 0;
    else if (_i == 3)
        entry->flags = MQSX_INTERNAL;
    else if (_i == 4)
        context_of(job, 1, WORLD)->flags = CONTEXT_STEP_FAILED;
    else
        fake_step(job, 1, WORLD, "MPI_Alltoallv", RECORD_NONE);
    ck_assert_int_eq(verdict_of(job), VERDICT_STALLED);
}
END_TEST

START_TEST(different_collectives_deadlock_unless_one_may_be_built_from_the_other)
{
    static const struct {
        const char *call;
        int root;
        enum verdict verdict;
    } others[] = {
        { "MPI_Barrier", RECORD_NONE, VERDICT_DEADLOCK },
        { "MPI_Allgather", RECORD_NONE, VERDICT_DEADLOCK },
        { "MPI_Reduce", 1, VERDICT_STALLED },
        { "MPI_Comm_split", RECORD_NONE, VERDICT_STALLED },
    };
    SCOPED(snapshot) *job = fake_job(2);
    enter_step(job, 0, "MPI_Allreduce", RECORD_NONE, OPERATION_NEEDS_ALL);
    enter_step(job, 1, others[_i].call, others[_i].root, OPERATION_NEEDS_ALL);
    ck_assert_int_eq(verdict_of(job), others[_i].verdict);
    ck_assert_int_eq(cause_of(job), CAUSE_COLLECTIVE_MISMATCH);
}
END_TEST

START_TEST(the_librarys_queues_can_show_that_different_collectives_do_not_pair)
{
    enum { REDUCE_TAG = 11, ALLREDUCE_TAG = 14 };
    SCOPED(snapshot) *job = fake_job(2);
    enter_step(job, 0, "MPI_Reduce", 0, OPERATION_NEEDS_ALL);
    enter_step(job, 1, "MPI_Allreduce", RECORD_NONE, OPERATION_NEEDS_ALL);
    fake_listed(job, 0, mqs_pending_receives, WORLD, 1, REDUCE_TAG)->flags = MQSX_INTERNAL;
    struct queue_entry *arrived = fake_listed(job, 0, mqs_unexpected_messages, WORLD, 1, ALLREDUCE_TAG);
    arrived->flags = MQSX_INTERNAL;
    proven(job);
    arrived->tag = REDUCE_TAG;
    ck_assert_int_eq(verdict_of(job), VERDICT_STALLED);
}
END_TEST

/* Rank 0 skipped an empty broadcast, and has sent the data of the next. */
START_TEST(a_member_that_skipped_an_empty_collective_is_not_behind)
{
    SCOPED(snapshot) *job = fake_job(2);
    for (int rank = 0; rank < 2; rank++)
        fake_step(job, rank, WORLD, "MPI_Bcast", 0);
    fake_block(job, 0, fake_receive(WORLD, 1, 0));
    fake_block(job, 1, fake_step(job, 1, WORLD, "MPI_Bcast", 0));
    proven(job);
    context_of(job, 1, WORLD)->empty_steps = 1;
    ck_assert_int_eq(verdict_of(job), VERDICT_STALLED);
    context_of(job, 0, WORLD)->empty_steps = 1;
    proven(job);
}
END_TEST

/* Rank 0 has two like operations, of which one is matched, and waits for the one that was recorded last. */
START_TEST(threads_may_reach_mpi_in_another_order_than_the_recorder)
{
    SCOPED(snapshot) *job = fake_job(2);
    for (int nth = 0; nth < 2; nth++) {
        struct record_operation operation = _i ? fake_sent(job, 0, WORLD, 1, 0) : fake_receive(WORLD, 1, 0);
        operation.flags = _i ? OPERATION_SYNCHRONOUS : 0;
        fake_pending(job, 0, operation, nth == 1);
    }
    fake_enter(job, 0, "MPI_Wait", WAIT_ALL);
    if (_i)
        fake_received(job, 1, WORLD, 0, 0);
    else
        fake_sent(job, 1, WORLD, 0, 0);
    fake_block(job, 1, fake_receive(WORLD, 0, 1));
    fake_process(job, 0)->thread_level = THREADS_MULTIPLE;
    proven(job);
    fake_process(job, 0)->flags = PROCESS_THREADED;
    ck_assert_int_eq(verdict_of(job), VERDICT_STALLED);
}
END_TEST

START_TEST(a_lock_that_may_be_lazy_or_released_proves_nothing)
{
    SCOPED(snapshot) *job = fake_job(3);
    struct record_operation lock = { WORLD, OPERATION_LOCK, OPERATION_EXCLUSIVE | OPERATION_USED, .peer = 2,
                                     .call = "MPI_Win_lock" };
    fake_block(job, 1, lock);
    fake_pending(job, 0, lock, false);
    fake_block(job, 0, fake_step(job, 0, WORLD, "MPI_Barrier", RECORD_NONE));
    proven(job);
    if (_i == 0)
        snapshot_rank(job, 0)->id.host = g_intern_string("another");
    if (_i == 1)
        fake_enter(job, 1, "MPI_Win_flush", WAIT_ALL);
    if (_i == 3)
        fake_thread(job, 1)->state = 'T';
    if (_i == 2) {
        operation_of(job, 0, 0)->flags |= OPERATION_GRANTED;
        fake_enter(job, 1, "MPI_Win_flush", WAIT_ALL);
        proven(job);
        fake_enter(job, 1, "MPI_Win_unlock", WAIT_ALL);
    }
    ck_assert_int_eq(verdict_of(job), VERDICT_STALLED);
    ck_assert_int_eq(cause_of(job), CAUSE_RMA_LOCK);
}
END_TEST

/* Rank 1 skipped a broadcast and got away with it. Now both are in one slow call, under different numbers. */
START_TEST(collectives_may_pair_up_after_a_skipped_one)
{
    SCOPED(snapshot) *job = fake_job(2);
    fake_step(job, 0, WORLD, "MPI_Bcast", 0);
    for (int rank = 0; rank < 2; rank++) {
        struct record_operation exchange = fake_step(job, rank, WORLD, "MPI_Alltoall", RECORD_NONE);
        fake_block(job, rank, exchange);
    }
    ck_assert_int_eq(verdict_of(job), VERDICT_STALLED);
    ck_assert_int_eq(cause_of(job), CAUSE_COLLECTIVE_MISMATCH);
}
END_TEST

START_TEST(a_job_that_stays_in_finalize_is_only_stalled)
{
    SCOPED(snapshot) *job = fake_job(2);
    for (int rank = 0; rank < 2; rank++)
        fake_enter(job, rank, "MPI_Finalize", WAIT_NONE);
    ck_assert_int_eq(cause_of(job), CAUSE_INSIDE_MPI);
    fake_sent(job, 0, WORLD, 1, 7);
    SCOPED(diagnosis) *diagnosis = diagnose(job);
    g_autofree char *report = fake_report(diagnosis, false);
    ck_assert_msg(g_str_has_prefix(report, "stalled: rank 0 sent tag 7 to rank 1, but rank 1 went on to "
                                           "MPI_Finalize without receiving it\n"),
                  "%s", report);
    fake_exit(job, 1);
    ck_assert_int_eq(cause_of(job), CAUSE_RANK_EXITED);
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
    tcase_add_loop_test(tests, a_standard_send_is_blocked_only_by_its_own_rendezvous_header, 0, 3);
    tcase_add_test(tests, a_receive_needs_a_second_inspection_unless_the_rank_is_stopped);
    tcase_add_test(tests, a_message_in_flight_releases_its_receiver);
    tcase_add_loop_test(tests, a_second_thread_counts_only_where_it_may_call_mpi, THREADS_SINGLE,
                        THREADS_MULTIPLE + 1);
    tcase_add_loop_test(tests, what_could_not_be_read_may_act, 0, 10);
    tcase_add_test(tests, a_running_thread_without_a_stack_is_not_said_to_be_outside_mpi);
    tcase_add_loop_test(tests, the_help_for_an_unread_rank_fits_its_node, 0, 2);
    tcase_add_loop_test(tests, a_sender_without_room_for_its_counts_may_have_sent, 0, 2);
    tcase_add_loop_test(tests, a_buffer_is_held_only_by_a_rendezvous_that_the_call_must_wait_for, 0, 2);
    tcase_add_loop_test(tests, an_exited_rank_is_absent_only_if_its_last_record_says_so, 0, 5);
    tcase_add_test(tests, a_member_that_has_forgotten_a_communicator_is_not_blamed);
    tcase_add_loop_test(tests, a_wait_that_may_run_the_programs_code_may_send, 0, 2);
    tcase_add_test(tests, a_third_rank_may_revoke_until_it_is_blocked_too);
    tcase_add_test(tests, nonblocking_collectives_may_be_paired_by_name);
    tcase_add_loop_test(tests, a_collective_that_need_not_wait_is_blocked_only_by_its_own_traffic, 0, 6);
    tcase_add_loop_test(tests, different_collectives_deadlock_unless_one_may_be_built_from_the_other, 0, 4);
    tcase_add_test(tests, the_librarys_queues_can_show_that_different_collectives_do_not_pair);
    tcase_add_test(tests, a_member_that_skipped_an_empty_collective_is_not_behind);
    tcase_add_loop_test(tests, threads_may_reach_mpi_in_another_order_than_the_recorder, 0, 2);
    tcase_add_loop_test(tests, a_lock_that_may_be_lazy_or_released_proves_nothing, 0, 4);
    tcase_add_test(tests, collectives_may_pair_up_after_a_skipped_one);
    tcase_add_test(tests, a_job_that_stays_in_finalize_is_only_stalled);
    tcase_add_test(tests, progress_elsewhere_hides_no_deadlock);
}
