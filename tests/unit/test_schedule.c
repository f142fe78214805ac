/* Drives the schedule as the watcher's loop does, with a fake job and a fake clock. */
#include "tests/diagnose/fake_job.h"
#include "tests/unit/unit.h"
#include "watch/schedule.h"

enum { RANKS = 4, TIMEOUT_S = 300, CHECK_PERIOD_MS = 250, ACTIONS = ACTION_CONFIRM_STALL + 1 };

static struct snapshot *job;
static struct schedule *schedule;
static bool is_busy[RANKS];
static bool is_paused;
static enum action_result result;
static int done[ACTIONS];

static void set_up(void)
{
    job = fake_job(RANKS);
    schedule = schedule_new(TIMEOUT_S * SECONDS);
    result = RESULT_CONCLUSIVE;
    for (int rank = 0; rank < RANKS; rank++) {
        snapshot_rank(job, rank)->id.pid = rank + 1;
        snapshot_rank(job, rank)->id.has_mpi = true;
    }
    schedule_update(schedule, job, 0, false);
}

static void tear_down(void)
{
    schedule_free(schedule);
    snapshot_free(job);
}

static void complete(int rank)
{
    fake_process(job, rank)->progress++;
    fake_process(job, rank)->progress_time = snapshot_rank(job, rank)->time;
    fake_record(job, rank)->call = NULL;
}

static void block(int rank, const char *call)
{
    static uint64_t serial;
    is_busy[rank] = false;
    fake_enter(job, rank, call, WAIT_ALL);
    fake_record(job, rank)->serial = ++serial;
    fake_record(job, rank)->entry_time = snapshot_rank(job, rank)->time;
}

static void check_progress(uint64_t elapsed_ns)
{
    for (int rank = 0; rank < RANKS; rank++) {
        snapshot_rank(job, rank)->time += elapsed_ns;
        if (is_busy[rank])
            complete(rank);
    }
    schedule_update(schedule, job, elapsed_ns, is_paused);
    for (enum watch_action action; (action = schedule_begin_action(schedule)) != ACTION_NONE;) {
        ck_assert_int_lt(done[action]++, 10000);
        schedule_end_action(schedule, action == ACTION_CHECK_WAITS && result == RESULT_CONCLUSIVE
                                          ? RESULT_NOT_INSPECTED
                                          : result);
    }
}

/* Returns how often the waits were checked or inspected in that time. */
static int pass(double seconds)
{
    int before = done[ACTION_CHECK_WAITS] + done[ACTION_INSPECT_IDLE_JOB];
    for (int i = 0; i < seconds * 1000 / CHECK_PERIOD_MS; i++)
        check_progress(CHECK_PERIOD_MS * MILLISECONDS);
    return done[ACTION_CHECK_WAITS] + done[ACTION_INSPECT_IDLE_JOB] - before;
}

static void keep_busy(void)
{
    for (int rank = 0; rank < RANKS; rank++)
        is_busy[rank] = true;
}

static int compute_phase(int slow_rank, double seconds)
{
    for (int rank = 0; rank < RANKS; rank++) {
        complete(rank);
        if (rank != slow_rank)
            block(rank, "MPI_Barrier");
    }
    return pass(seconds);
}

static void drop_recorder(int rank)
{
    rank_queues_clear(&snapshot_rank(job, rank)->queues);
}

START_TEST(a_busy_job_is_never_stopped)
{
    keep_busy();
    ck_assert_int_eq(pass(2 * TIMEOUT_S), 0);
    ck_assert_int_eq(done[ACTION_SAMPLE] + done[ACTION_CONFIRM_STALL], 0);
}
END_TEST

START_TEST(a_call_is_checked_in_time_however_rare_the_progress_checks)
{
    keep_busy();
    block(0, "MPI_Recv");
    check_progress(2 * SECONDS);
    ck_assert_uint_eq(schedule_time_to_action(schedule), 550 * MILLISECONDS);
    check_progress(550 * MILLISECONDS);
    ck_assert_int_eq(done[ACTION_CHECK_WAITS], 1);
}
END_TEST

START_TEST(an_idle_rank_is_left_alone_but_hides_no_deadlock)
{
    keep_busy();
    block(0, "MPI_Recv");
    ck_assert_int_eq(pass(20), 1);
    ck_assert_int_le(pass(3600), 4);
    block(1, "MPI_Recv");
    ck_assert_int_eq(pass(3), 1);
    is_busy[2] = false;
    fake_lose(job, 2, RANK_GONE);
    ck_assert_int_eq(pass(3), 1);
}
END_TEST

START_TEST(every_long_phase_is_checked_in_time_but_only_the_first_stops_the_job)
{
    for (int phase = 0; phase < 50; phase++) {
        ck_assert_int_eq(compute_phase(phase % (RANKS + 1), 3), 1 + (phase == 0));
        ck_assert_int_eq(pass(7), 0);
    }
    ck_assert_int_eq(done[ACTION_INSPECT_IDLE_JOB], 1);
}
END_TEST

START_TEST(an_idle_job_is_inspected_within_a_minute_however_long_its_phases_were)
{
    compute_phase(0, 200);
    int before = done[ACTION_INSPECT_IDLE_JOB];
    compute_phase(0, 59);
    ck_assert_int_eq(done[ACTION_INSPECT_IDLE_JOB], before);
    pass(2);
    ck_assert_int_eq(done[ACTION_INSPECT_IDLE_JOB], before + 1);
}
END_TEST

START_TEST(a_rank_with_a_thread_that_may_call_is_not_waiting)
{
    keep_busy();
    fake_process(job, 0)->thread_level = THREADS_MULTIPLE;
    block(0, "MPI_Recv");
    struct recorder_table **threads = &snapshot_rank(job, 0)->queues.record[RECORD_THREADS];
    recorder_table_append(threads, RECORD_THREADS, &(struct record_thread){ .tid = 99 }, 1);
    ck_assert_int_eq(pass(20), 0);
    (*threads)->len--;
    ck_assert_int_eq(pass(3), 1);
    const GArray *ranks = schedule_progress(schedule)->ranks;
    for (int rank = 0; rank < RANKS; rank++)
        ck_assert((g_array_index(ranks, struct rank_progress, rank).wait.id != 0) == (rank == 0));
}
END_TEST

START_TEST(a_job_has_left_mpi_when_its_last_rank_has)
{
    fake_lose(job, 0, RANK_GONE);
    for (int rank = 1; rank < RANKS; rank++) {
        pass(1);
        ck_assert(!schedule_progress(schedule)->has_left_mpi);
        fake_process(job, rank)->phase = PHASE_FINALIZED;
    }
    pass(1);
    ck_assert(schedule_progress(schedule)->has_left_mpi);
}
END_TEST

START_TEST(a_thread_that_ends_may_complete_a_deadlock)
{
    keep_busy();
    fake_process(job, 0)->thread_level = THREADS_MULTIPLE;
    fake_add_thread(job, 0);
    block(0, "MPI_Recv");
    ck_assert_int_eq(pass(20), 1);
    g_array_set_size(snapshot_rank(job, 0)->threads, 1);
    ck_assert_int_eq(pass(3), 1);
}
END_TEST

START_TEST(inconclusive_inspections_are_repeated_less_and_less_often)
{
    result = _i ? RESULT_NEEDS_MORE_TIME : RESULT_FAILED;
    ck_assert_int_ge(compute_phase(0, 5), 2);
    ck_assert_int_le(pass(3600) + done[ACTION_CONFIRM_STALL], 8);
}
END_TEST

START_TEST(the_waits_are_checked_again_when_the_finalize_callbacks_are_over)
{
    compute_phase(0, 0);
    block(0, "MPI_Finalize");
    fake_process(job, 0)->flags = PROCESS_CALLBACKS_PENDING;
    pass(5);
    ck_assert_int_eq(pass(20), 0);
    fake_process(job, 0)->flags = 0;
    ck_assert_int_eq(pass(3), 1);
}
END_TEST

START_TEST(a_stall_is_confirmed_once_and_again_after_progress)
{
    for (int stalls = 0; stalls < 2; stalls++) {
        complete(0);
        pass(TIMEOUT_S - 1);
        ck_assert(!schedule_is_stalled(schedule) && !schedule_counters_show_stall(schedule));
        ck_assert_int_eq(done[ACTION_CONFIRM_STALL], stalls);
        pass(3 * TIMEOUT_S);
        ck_assert(schedule_counters_show_stall(schedule));
        ck_assert_int_eq(done[ACTION_CONFIRM_STALL], stalls + 1);
    }
}
END_TEST

START_TEST(paused_time_does_not_count)
{
    compute_phase(-1, 2);
    is_paused = true;
    ck_assert_int_eq(pass(2 * TIMEOUT_S), 0);
    is_paused = false;
    check_progress(SECONDS * 2 * TIMEOUT_S);
    ck_assert_uint_le(progress_idle_ns(schedule_progress(schedule)), 2 * SECONDS);
    ck_assert_int_eq(pass(2.75), 0);
    ck_assert(!schedule_may_act(schedule));
    ck_assert_int_eq(pass(0.25), 1);
}
END_TEST

enum missing_counter {
    NO_RECORDER,
    BEFORE_INIT,
    LOST_TRACK,
    UNREACHABLE,
    LATE,
    UNLISTED,
    MISSING_COUNTER_CASES
};

START_TEST(one_rank_without_a_counter_forbids_killing)
{
    if (_i == NO_RECORDER)
        drop_recorder(1);
    else if (_i == BEFORE_INIT)
        fake_process(job, 1)->main_thread = 0;
    else if (_i == LOST_TRACK)
        fake_process(job, 1)->flags = PROCESS_LOST_TRACK;
    else if (_i == UNLISTED)
        job->size_known = false;
    else
        fake_lose(job, 1, _i == UNREACHABLE ? RANK_UNREAD : RANK_GONE_OR_LATE);
    pass(2 * TIMEOUT_S);
    ck_assert(schedule_is_stalled(schedule) && !schedule_counters_show_stall(schedule));
}
END_TEST

START_TEST(an_unreachable_node_shows_the_stall_when_it_answers_again)
{
    snapshot_rank(job, 1)->presence = RANK_UNREAD;
    pass(2 * TIMEOUT_S);
    snapshot_rank(job, 1)->presence = RANK_PRESENT;
    if (_i)
        complete(1);
    pass(1);
    ck_assert(schedule_counters_show_stall(schedule) == !_i);
    ck_assert_int_eq(done[ACTION_CONFIRM_STALL], _i ? 1 : 2);
}
END_TEST

START_TEST(an_exit_is_no_progress_but_may_hide_some)
{
    pass(2 * TIMEOUT_S);
    fake_lose(job, 1, RANK_GONE);
    pass(1);
    ck_assert(schedule_is_stalled(schedule) && !schedule_counters_show_stall(schedule));
    pass(TIMEOUT_S);
    ck_assert(schedule_counters_show_stall(schedule));
}
END_TEST

START_TEST(a_job_without_recorders_is_sampled)
{
    schedule_free(schedule);
    schedule = schedule_new(TIMEOUT_S * SECONDS);
    for (int rank = 0; rank < RANKS; rank++)
        drop_recorder(rank);
    pass(16);
    ck_assert_int_eq(done[ACTION_SAMPLE], 1);
    pass(30);
    ck_assert_int_eq(done[ACTION_SAMPLE], 11);
    snapshot_rank(job, 0)->progressed = true;
    ck_assert(schedule_update(schedule, job, 0, false));
    ck_assert_uint_eq(progress_idle_ns(schedule_progress(schedule)), 0);
}
END_TEST

START_TEST(the_first_reading_of_a_counter_shows_no_progress)
{
    pass(1);
    ck_assert(!schedule_progress(schedule)->has_seen_progress);
    is_busy[2] = true;
    pass(1);
    ck_assert(schedule_progress(schedule)->has_seen_progress);
}
END_TEST

START_TEST(a_job_that_has_not_loaded_mpi_cannot_stall)
{
    schedule_free(schedule);
    schedule = schedule_new(TIMEOUT_S * SECONDS);
    for (int rank = 0; rank < RANKS; rank++) {
        drop_recorder(rank);
        snapshot_rank(job, rank)->id.has_mpi = false;
    }
    ck_assert_int_eq(pass(2 * TIMEOUT_S) + done[ACTION_SAMPLE] + done[ACTION_CONFIRM_STALL], 0);
}
END_TEST

static void assert_state(enum watch_state state)
{
    ck_assert_int_eq(schedule_state(schedule), state);
}

START_TEST(a_stall_is_proven_only_while_every_counter_shows_it)
{
    pass(2 * TIMEOUT_S);
    assert_state(STATE_RUNNING);
    schedule_add_stall(schedule);
    assert_state(STATE_STALLED);
    pass(1);
    assert_state(STATE_STALL_PROVEN);
    snapshot_rank(job, 1)->presence = RANK_UNREAD;
    pass(1);
    assert_state(STATE_STALLED);
    snapshot_rank(job, 1)->presence = RANK_PRESENT;
    pass(1);
    assert_state(STATE_STALL_PROVEN);
    for (int rank = 0; _i && rank < RANKS; rank++)
        fake_process(job, rank)->phase = PHASE_FINALIZED;
    pass(1);
    assert_state(_i ? STATE_STALLED : STATE_STALL_PROVEN);
    complete(0);
    pass(1);
    assert_state(STATE_RUNNING);
}
END_TEST

START_TEST(only_progress_of_a_deadlocked_rank_ends_a_deadlock)
{
    g_autoptr(rankset) deadlocked = rankset_new();
    rankset_add(deadlocked, 1);
    const struct diagnosis diagnosis = { .verdict = VERDICT_DEADLOCK, .deadlocked = deadlocked };
    ck_assert(schedule_add_deadlock(schedule, &diagnosis));
    ck_assert(!schedule_add_deadlock(schedule, &diagnosis));
    complete(0);
    pass(2 * TIMEOUT_S);
    assert_state(STATE_DEADLOCKED);
    complete(1);
    ck_assert(schedule_update(schedule, job, 0, true));
    ck_assert(!schedule_add_deadlock(schedule, &diagnosis));
    assert_state(STATE_RUNNING);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, a_busy_job_is_never_stopped);
    tcase_add_test(tests, a_call_is_checked_in_time_however_rare_the_progress_checks);
    tcase_add_test(tests, an_idle_rank_is_left_alone_but_hides_no_deadlock);
    tcase_add_test(tests, every_long_phase_is_checked_in_time_but_only_the_first_stops_the_job);
    tcase_add_test(tests, an_idle_job_is_inspected_within_a_minute_however_long_its_phases_were);
    tcase_add_test(tests, a_rank_with_a_thread_that_may_call_is_not_waiting);
    tcase_add_test(tests, a_job_has_left_mpi_when_its_last_rank_has);
    tcase_add_test(tests, a_thread_that_ends_may_complete_a_deadlock);
    tcase_add_loop_test(tests, inconclusive_inspections_are_repeated_less_and_less_often, 0, 2);
    tcase_add_test(tests, the_waits_are_checked_again_when_the_finalize_callbacks_are_over);
    tcase_add_test(tests, a_stall_is_confirmed_once_and_again_after_progress);
    tcase_add_test(tests, paused_time_does_not_count);
    tcase_add_loop_test(tests, one_rank_without_a_counter_forbids_killing, 0, MISSING_COUNTER_CASES);
    tcase_add_loop_test(tests, an_unreachable_node_shows_the_stall_when_it_answers_again, 0, 2);
    tcase_add_test(tests, an_exit_is_no_progress_but_may_hide_some);
    tcase_add_test(tests, a_job_without_recorders_is_sampled);
    tcase_add_test(tests, the_first_reading_of_a_counter_shows_no_progress);
    tcase_add_test(tests, a_job_that_has_not_loaded_mpi_cannot_stall);
    tcase_add_loop_test(tests, a_stall_is_proven_only_while_every_counter_shows_it, 0, 2);
    tcase_add_test(tests, only_progress_of_a_deadlocked_rank_ends_a_deadlock);
}
