/* The anomaly detector's rules, on made-up progress checks. Times are milliseconds since the job began. */
#include "anomaly/detector.h"
#include "tests/unit/unit.h"

enum { TID = 7, STEP_LINE = 10, OTHER_LINE, HISTORY = 1000, OPEN = -1 };
enum { COMPUTE = 0, SLEEP = SPAN_SLEPT, CALL = SPAN_IN_CALL };

static struct anomaly_detector *detector;
static struct snapshot *check;
static GArray *announced;

/* Every rank has a clock of its own. */
static uint64_t clock_of(int rank, int ms)
{
    return (rank % 7 + 1) * 1000 * SECONDS + ms * MILLISECONDS;
}

static struct thread *thread_of(int rank)
{
    return (struct thread *)snapshot_rank(check, rank)->threads->data;
}

static void add_row(int rank, enum record_table table, const void *row)
{
    struct recorder_table **rows = &snapshot_rank(check, rank)->queues.record[table];
    recorder_table_append(rows, table, row, 1);
}

static uint64_t site_at(int line)
{
    return snapshot_intern_location(check,
                                    (struct location){ .file = g_intern_string("steps.c"), .line = line });
}

static void add_history(int rank, int line, uint32_t flags, uint64_t count, int ms)
{
    add_row(rank, RECORD_TALLIES,
            &(struct record_tally){ flags & CALL, count, count * ms * MILLISECONDS,
                                    g_intern_string("MPI_Allreduce"), site_at(line) });
}

/* All ranks have made steps of a millisecond so far. */
static void begin_check(int size, int now)
{
    g_clear_pointer(&check, snapshot_free);
    check = snapshot_new(size);
    check->time = now * MILLISECONDS;
    for (int i = 0; i < size; i++) {
        *snapshot_rank(check, i) =
            (struct rank){ .id.pid = 100 + i,
                           .id.host = "node",
                           .time = clock_of(i, now),
                           .threads = g_array_new(FALSE, TRUE, sizeof(struct thread)) };
        g_array_append_vals(snapshot_rank(check, i)->threads, &(struct thread){ .tid = TID, .state = 'R' },
                            1);
        add_row(i, RECORD_PROCESS, &(struct record_process){ .main_thread = TID, .flags = PROCESS_TIMED });
        add_history(i, STEP_LINE, COMPUTE, HISTORY, 1);
        add_history(i, STEP_LINE, CALL, HISTORY, 1);
    }
}

static void add_interval_at(int line, int rank, uint32_t flags, int began, int length, int cpu)
{
    add_row(rank, RECORD_SPANS,
            &(struct record_span){ .tid = TID,
                                   .flags = flags,
                                   .began = clock_of(rank, began),
                                   .ended = length == OPEN ? 0 : clock_of(rank, began + length),
                                   .cpu_ended = length == OPEN ? 0 : cpu * MILLISECONDS,
                                   .call = g_intern_string("MPI_Allreduce"),
                                   .site = site_at(line) });
    if (length == OPEN)
        thread_of(rank)->cpu_ns = cpu * MILLISECONDS;
    else
        add_history(rank, line, flags, 1, length);
}

static void add_interval(int rank, uint32_t flags, int began, int length, int cpu)
{
    add_interval_at(STEP_LINE, rank, flags, began, length, cpu);
}

static void others_wait(int late, int began, int length)
{
    int spun = length == OPEN ? (int)(check->time / MILLISECONDS) - began : length;
    for (int i = 0; i < snapshot_size(check); i++)
        if (i != late)
            add_interval(i, CALL, began, length, spun);
}

static void add_slow_step(int late, uint32_t flags, int began, int length, int cpu)
{
    add_interval(late, flags, began, length, cpu);
    others_wait(late, began, length);
}

static void end_rank(int rank)
{
    rank_queues_clear(&snapshot_rank(check, rank)->queues);
    snapshot_rank(check, rank)->presence = RANK_GONE;
}

static guint feed(void)
{
    detector = detector ?: anomaly_detector_new();
    g_clear_pointer(&announced, g_array_unref);
    announced = anomaly_detector_feed(detector, check);
    return announced->len;
}

static void feed_uneventful_check(int size, int now)
{
    begin_check(size, now);
    ck_assert_uint_eq(feed(), 0);
}

static const struct anomaly *only(const GArray *list, enum anomaly_kind kind, int rank, const char *waiting)
{
    ck_assert_uint_eq(list ? list->len : 0, 1);
    const struct anomaly *anomaly = (const struct anomaly *)list->data;
    g_autofree char *ranks = rankset_format(anomaly->waiting);
    ck_assert_int_eq(anomaly->kind, kind);
    ck_assert_int_eq(anomaly->rank, rank);
    ck_assert_str_eq(ranks, waiting);
    return anomaly;
}

static const struct anomaly *feed_for(enum anomaly_kind kind, int rank, const char *waiting)
{
    feed();
    return only(announced, kind, rank, waiting);
}

static const GArray *kept(void)
{
    anomaly_detector_attach(detector, check);
    return check->anomalies;
}

START_TEST(the_late_rank_is_blamed_once_and_the_others_waited)
{
    begin_check(4, 5000);
    add_slow_step(2, COMPUTE, 3000, 1500, 1400);
    const struct anomaly *anomaly = feed_for(ANOMALY_SLOW_COMPUTE, 2, "0-1,3");
    ck_assert_uint_eq(anomaly->time, 3000 * MILLISECONDS);
    ck_assert_uint_eq(anomaly->seen_ns, 1500 * MILLISECONDS);
    ck_assert_uint_eq(anomaly->usual_ns, MILLISECONDS);
    ck_assert_uint_eq(anomaly->samples, 4 * (uint64_t)HISTORY);
    ck_assert_int_eq(anomaly->at.location.line, STEP_LINE);
    begin_check(4, 5500);
    add_slow_step(2, COMPUTE, 3000, 1500, 1400);
    ck_assert_uint_eq(feed(), 0);
}

static const struct {
    int count, ms; /* of another peak in the history */
    int rank_with_peak;
    int length;
    guint anomalies;
} histories[] = {
    { 0, 0, 0, 400, 0 }, /* under the floor */
    { 1, 60000, 0, 1500, 1 }, /* one extreme value hides nothing */
    { 2, 1500, 0, 1500, 1 },    { 3, 1500, 0, 1500, 0 }, /* it recurs */
    { 3, 1500, 1, 1500, 1 }, /* another rank's */
    { 12, 1500, 1, 1500, 0 }, /* usual in the job, though new to the rank */
    { 200, 60000, 0, 1500, 1 }, /* between two peaks */
    { 200, 500, 0, 1500, 0 }, /* within the margin of a peak */
    { 200, 500, 0, 2500, 1 },   { 9000, 60000, 0, 1500, 0 }, /* faster than usual */
};

START_TEST(a_compute_interval_is_judged_by_the_durations_before_it)
{
    begin_check(4, 9000);
    add_history(histories[_i].rank_with_peak, STEP_LINE, COMPUTE, histories[_i].count, histories[_i].ms);
    add_slow_step(0, COMPUTE, 3000, histories[_i].length, histories[_i].length);
    ck_assert_uint_eq(feed(), histories[_i].anomalies);
}

START_TEST(repeats_are_counted_in_the_last_anomaly)
{
    for (int count = 1; count <= 5; count++) {
        begin_check(2, 2000 * count);
        for (int i = 0; i < count; i++)
            add_slow_step(1, COMPUTE, 2000 * i, 1500, 1500);
        ck_assert_uint_eq(feed(), count <= 3);
    }
    ck_assert_uint_eq(kept()->len, 3);
    ck_assert_uint_eq(g_array_index(kept(), struct anomaly, 2).repeats, 2);
}

static const struct {
    uint32_t flags;
    int length, cpu, queued, stopped;
    char state;
    bool traced;
    guint anomalies;
} own_time_cases[] = {
    { SLEEP, 1500, 0, 0, 0, 'S', false, 1 },
    { SLEEP, 1500, 0, 1450, 0, 'S', false, 1 }, /* seen asleep, however overloaded the machine was */
    { COMPUTE, 1500, 200, 1300, 0, 'R', false, 1 }, /* a part of a CPU */
    { COMPUTE, 700, 200, 500, 0, 'R', false, 0 },
    { COMPUTE, 1500, 2, 1498, 0, 'R', false, 0 }, /* starved */
    { SLEEP, 1500, 2, 1497, 0, 'R', false, 0 }, /* starved after a short sleep */
    { SLEEP, 1500, 2, 0, 1450, 'R', false, 0 }, /* stopped by our own inspection */
    { SLEEP, 1500, 0, 0, 0, 'T', false, 0 },
    { SLEEP, 1500, 0, 0, 0, 't', false, 0 },
    { SLEEP, 1500, 0, 0, 0, 'S', true, 0 },
};

START_TEST(only_a_ranks_own_time_counts_against_it)
{
    feed_uneventful_check(3, 2900);
    begin_check(3, 3400);
    add_slow_step(1, COMPUTE, 3000, OPEN, 0);
    thread_of(1)->state = own_time_cases[_i].state;
    snapshot_rank(check, 1)->traced = own_time_cases[_i].traced;
    snapshot_rank(check, 1)->stopped_ns = own_time_cases[_i].stopped * MILLISECONDS;
    ck_assert_uint_eq(feed(), 0);
    begin_check(3, 4600);
    add_slow_step(1, own_time_cases[_i].flags, 3000, own_time_cases[_i].length, own_time_cases[_i].cpu);
    thread_of(1)->run_delay_ns = own_time_cases[_i].queued * MILLISECONDS;
    ck_assert_uint_eq(feed(), own_time_cases[_i].anomalies);
}

START_TEST(a_rank_that_is_starved_or_stopped_within_a_call_is_no_anomaly)
{
    begin_check(3, _i ? 8900 : 3500);
    others_wait(1, 3000, OPEN);
    add_interval(1, CALL, 3000, OPEN, 0);
    thread_of(1)->state = _i ? 'T' : 'R';
    ck_assert_uint_eq(feed(), 0);
    begin_check(3, 9500);
    others_wait(1, 3000, _i ? 6000 : 1500);
    add_interval(1, CALL, 3000, _i ? 6000 : 1500, 0);
    ck_assert_uint_eq(feed(), 0);
}

START_TEST(a_job_that_paused_unseen_has_no_culprit)
{
    feed_uneventful_check(3, 2900);
    begin_check(3, 9000);
    for (int i = 0; i < 3; i++)
        add_interval(i, i == 1 ? COMPUTE : CALL, 3000, OPEN, 0);
    ck_assert_uint_eq(feed(), 0);
    begin_check(3, 9500);
    for (int i = 0; i < 3; i++)
        add_interval(i, i == 1 ? SLEEP : CALL | SLEEP, 3000, 6100, 0);
    ck_assert_uint_eq(feed(), 0);
    ck_assert_ptr_null(kept());
}

START_TEST(a_poller_with_no_cpu_time_shows_that_the_job_ran_unless_it_paused_too)
{
    begin_check(2, 5000);
    add_interval(0, SLEEP, 3000, 1500, 0);
    add_interval_at(OTHER_LINE, 1, CALL | SPAN_POLLS, 3000, 1500, 5);
    if (_i)
        add_interval_at(OTHER_LINE, 1, SLEEP | CALL, 3010, 1480, 0);
    ck_assert_uint_eq(feed(), !_i);
}

START_TEST(what_most_ranks_do_together_is_a_phase)
{
    int slow = _i;
    begin_check(4, 5000);
    for (int i = 0; i < 4; i++)
        add_interval(i, i < slow ? COMPUTE : CALL, 3000, 1500 - i, 1400);
    if (slow > 2)
        ck_assert_uint_eq(feed(), 0);
    else
        ck_assert(rankset_has(feed_for(ANOMALY_SLOW_COMPUTE, 0, "2-3")->also_late, 1));
}

START_TEST(an_idle_rank_is_neither_late_nor_waiting)
{
    begin_check(3, 60000);
    add_interval_at(OTHER_LINE, 0, _i ? CALL : COMPUTE, 100, OPEN, 50000);
    add_interval(1, COMPUTE, 58000, 1500, 1500);
    add_interval(2, CALL, 58000, 1500, 1500);
    ck_assert_uint_eq(feed_for(ANOMALY_SLOW_COMPUTE, 1, "2")->also_late->len, 0);
}

static void feed_open_compute(int now, guint expected)
{
    begin_check(3, now);
    add_slow_step(1, COMPUTE, 3000, OPEN, now - 3000);
    ck_assert_uint_eq(feed(), expected);
}

static void feed_stack_of(int rank, int now)
{
    begin_check(3, now);
    for (int i = 0; i < 3; i++) {
        rank_queues_clear(&snapshot_rank(check, i)->queues);
        snapshot_rank(check, i)->presence = i == rank ? RANK_PRESENT : RANK_UNREAD;
    }
    const struct location *frame = snapshot_location(check, site_at(OTHER_LINE));
    thread_of(rank)->stack = snapshot_intern_stack(check, &frame, 1, true);
    ck_assert_uint_eq(feed(), 0);
}

START_TEST(an_open_interval_is_reported_once_with_its_stack_and_followed_to_its_end)
{
    feed_open_compute(3600, 0);
    ck_assert_int_eq(anomaly_detector_wanted_stack(detector), 1);
    feed_stack_of(1, 3650);
    for (int now = 4000; now < 9000; now += 500) {
        feed_open_compute(now, now == 6000);
        ck_assert_int_eq(anomaly_detector_wanted_stack(detector), -1);
        ck_assert(only(kept(), ANOMALY_SLOW_COMPUTE, 1, "0,2")->ongoing);
    }
    begin_check(3, 9500);
    add_slow_step(1, COMPUTE, 3000, 6200, 6200);
    ck_assert_uint_eq(feed(), 0);
    const struct anomaly *anomaly = only(kept(), ANOMALY_SLOW_COMPUTE, 1, "0,2");
    ck_assert(!anomaly->ongoing);
    ck_assert_uint_eq(anomaly->seen_ns, 6200 * MILLISECONDS);
    ck_assert_int_eq(g_array_index(anomaly->stack, struct location, 0).line, OTHER_LINE);
}

START_TEST(a_stack_from_after_the_interval_is_left_out)
{
    feed_open_compute(3600, 0);
    feed_stack_of(1, 3900);
    begin_check(3, 4100);
    add_slow_step(1, COMPUTE, 3000, 800, 800);
    ck_assert_ptr_null(feed_for(ANOMALY_SLOW_COMPUTE, 1, "0,2")->stack);
}

START_TEST(an_interval_that_was_open_when_the_job_ended_is_not_lost)
{
    feed_open_compute(4000, 0);
    if (_i == 0) {
        only(anomaly_detector_finish(detector), ANOMALY_SLOW_COMPUTE, 1, "0,2");
    } else {
        begin_check(3, 4500);
        end_rank(1);
        feed_for(ANOMALY_SLOW_COMPUTE, 1, "0,2");
    }
    ck_assert_uint_eq(anomaly_detector_finish(detector)->len, 0);
}

START_TEST(a_call_that_does_not_return_is_reported_once)
{
    guint count = 0;
    for (int now = 3500; now < 9000; now += 500) {
        begin_check(3, now);
        others_wait(2, 3000, OPEN);
        add_history(2, OTHER_LINE, CALL, HISTORY, 1);
        add_interval_at(OTHER_LINE, 2, CALL, 3010, OPEN, now - 3010);
        count += feed();
    }
    ck_assert_uint_eq(count, 1);
    ck_assert(only(kept(), ANOMALY_SLOW_CALL, 2, "0-1")->ongoing);
}

START_TEST(a_rank_is_late_when_others_wait_unusually_long_for_it)
{
    begin_check(3, 5000);
    others_wait(1, 3000, 1500);
    if (_i == 1)
        add_interval_at(OTHER_LINE, 1, COMPUTE, 3000, 1500, 1500);
    ck_assert_uint_eq(feed_for(ANOMALY_LATE_RANK, 1, "0,2")->usual_ns, MILLISECONDS);
}

START_TEST(a_busy_rank_is_late_on_an_overloaded_machine_unless_the_others_were_starved)
{
    begin_check(3, 5000);
    add_interval(0, CALL, 3000, 1500, _i ? 300 : 5);
    add_interval(2, CALL, 3000, 1500, 300);
    ck_assert_uint_eq(feed(), _i);
}

START_TEST(computing_while_others_wait_in_a_new_call_counts_only_if_the_loop_goes_on)
{
    begin_check(2, 8000);
    add_interval(0, COMPUTE, 3000, OPEN, 5000);
    add_interval_at(OTHER_LINE, 1, CALL, 3000, OPEN, 5000);
    ck_assert_uint_eq(feed(), 0);
    ck_assert_ptr_null(kept());
    begin_check(2, 8500);
    add_interval(0, _i ? COMPUTE : COMPUTE | SPAN_NEW_PATH, 3000, 5200, 5200);
    add_interval_at(OTHER_LINE, 1, CALL, 3000, 5200, 5200);
    ck_assert_uint_eq(feed(), _i);
}

START_TEST(waiting_for_a_rank_that_died_is_no_anomaly)
{
    begin_check(3, 4000);
    others_wait(1, 3000, OPEN);
    end_rank(1);
    ck_assert_uint_eq(feed(), 0);
    ck_assert_uint_eq(anomaly_detector_finish(detector)->len, 0);
}

START_TEST(a_wait_is_not_judged_once_its_cause_may_have_left_the_list)
{
    begin_check(3, 9000);
    others_wait(1, 3000, 1500);
    add_interval_at(OTHER_LINE, 1, COMPUTE | SPAN_DISPLACED_ONE, 8000, 300, 300);
    ck_assert_uint_eq(feed(), 0);
}

START_TEST(a_flood_is_withheld_and_the_latest_are_kept)
{
    enum { FLOOD = 100 };
    uint64_t announced = 0;
    for (int i = 0; i < FLOOD; i++) {
        begin_check(FLOOD, 1000 * (i + 1));
        add_interval(i, COMPUTE, 1000 * i, 900, 900);
        announced += feed();
    }
    ck_assert_uint_eq(announced, 11);
    ck_assert_uint_eq(anomaly_detector_withheld(detector), FLOOD - announced);
    ck_assert_uint_eq(kept()->len, MAX_ANOMALIES);
    ck_assert_int_eq(g_array_index(kept(), struct anomaly, MAX_ANOMALIES - 1).rank, FLOOD - 1);
}

START_TEST(one_ranks_garbage_does_not_hide_anothers_anomaly)
{
    begin_check(3, 5000);
    add_slow_step(1, COMPUTE, 3000, 1500, 1500);
    const uint64_t times[] = { 0, 1, INT64_MAX, UINT64_MAX };
    for (int i = 0; i < 16; i++) {
        add_row(0, RECORD_SPANS,
                &(struct record_span){ .began = times[i / 4], .ended = times[i % 4], .site = times[i % 4] });
        add_row(0, RECORD_TALLIES, &(struct record_tally){ .count = times[i / 4], .total_ns = times[i % 4] });
        add_row(1, RECORD_EARLIER_CALLS,
                &(struct record_earlier_call){ .call = "MPI_Send", .site = times[i % 4] });
    }
    ck_assert_uint_eq(feed_for(ANOMALY_SLOW_COMPUTE, 1, "0,2")->earlier->len, RECORD_TRAIL_CALLS);
}

START_TEST(a_job_of_100000_ranks_gives_one_anomaly)
{
    begin_check(100000, 5000);
    add_slow_step(777, COMPUTE, 3000, 1500, 1500);
    feed_for(ANOMALY_SLOW_COMPUTE, 777, "0-776,778-99999");
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, the_late_rank_is_blamed_once_and_the_others_waited);
    tcase_add_loop_test(tests, a_compute_interval_is_judged_by_the_durations_before_it, 0,
                        G_N_ELEMENTS(histories));
    tcase_add_test(tests, repeats_are_counted_in_the_last_anomaly);
    tcase_add_loop_test(tests, only_a_ranks_own_time_counts_against_it, 0, G_N_ELEMENTS(own_time_cases));
    tcase_add_loop_test(tests, a_rank_that_is_starved_or_stopped_within_a_call_is_no_anomaly, 0, 2);
    tcase_add_test(tests, a_job_that_paused_unseen_has_no_culprit);
    tcase_add_loop_test(tests, a_poller_with_no_cpu_time_shows_that_the_job_ran_unless_it_paused_too, 0, 2);
    tcase_add_loop_test(tests, what_most_ranks_do_together_is_a_phase, 2, 5);
    tcase_add_loop_test(tests, an_idle_rank_is_neither_late_nor_waiting, 0, 2);
    tcase_add_test(tests, an_open_interval_is_reported_once_with_its_stack_and_followed_to_its_end);
    tcase_add_test(tests, a_stack_from_after_the_interval_is_left_out);
    tcase_add_loop_test(tests, an_interval_that_was_open_when_the_job_ended_is_not_lost, 0, 2);
    tcase_add_test(tests, a_call_that_does_not_return_is_reported_once);
    tcase_add_loop_test(tests, a_rank_is_late_when_others_wait_unusually_long_for_it, 0, 2);
    tcase_add_loop_test(tests, a_busy_rank_is_late_on_an_overloaded_machine_unless_the_others_were_starved, 0,
                        2);
    tcase_add_loop_test(tests, computing_while_others_wait_in_a_new_call_counts_only_if_the_loop_goes_on, 0,
                        2);
    tcase_add_test(tests, waiting_for_a_rank_that_died_is_no_anomaly);
    tcase_add_test(tests, a_wait_is_not_judged_once_its_cause_may_have_left_the_list);
    tcase_add_test(tests, a_flood_is_withheld_and_the_latest_are_kept);
    tcase_add_test(tests, one_ranks_garbage_does_not_hide_anothers_anomaly);
    tcase_add_test(tests, a_job_of_100000_ranks_gives_one_anomaly);
}
