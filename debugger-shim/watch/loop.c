#include "watch/loop.h"

#include "common/error.h"
#include "common/printable.h"
#include "report/build_hints.h"
#include "snapshot/file.h"

#include <time.h>

#define DEFAULT_TIMEOUT_NS (300 * SECONDS)
#define SHORTEST_PAUSE_NS scaled_time(250 * MILLISECONDS)
#define LONGEST_PAUSE_NS scaled_time(2 * SECONDS)
#define LONGEST_RETRY_NS (10 * SECONDS)
/* Ranks may be unreadable for a while as they start. */
#define TROUBLE_PATIENCE_US (10 * G_TIME_SPAN_SECOND)

enum { PAUSE_PER_CPU_TIME = 200, COST_SMOOTHING = 8, RETRY_GROWTH = 8 };

void watch_loop_init(struct watch_loop *loop, const struct watch_plan *plan, struct notifier *notifier)
{
    *loop = (struct watch_loop){ .plan = *plan,
                                 .notifier = notifier,
                                 .siblings.starter = plan->starter,
                                 .requests = g_async_queue_new() };
    g_mutex_init(&loop->acting);
}

void watch_loop_request_inspection(struct watch_loop *loop)
{
    if (g_async_queue_length(loop->requests) <= 0)
        g_async_queue_push(loop->requests, loop);
}

/* The user may be counting on --kill, so a lasting blindness is told, once. `why` is NULL for none. */
static void note_trouble(struct watch_loop *loop, const char *what, const char *why)
{
    gint64 now = g_get_monotonic_time();
    loop->troubled_since_us = why ? loop->troubled_since_us ?: now : 0;
    if (why && !loop->has_told_trouble && now - loop->troubled_since_us >= TROUBLE_PATIENCE_US) {
        print_warning("cannot watch %s: %s", what, why);
        loop->has_told_trouble = true;
    }
}

static void note_unread_ranks(struct watch_loop *loop, const struct snapshot *pulse)
{
    g_autoptr(rankset) unread = rankset_new();
    for (int i = 0; i < snapshot_size(pulse); i++)
        if (snapshot_rank(pulse, i)->presence == RANK_UNREAD)
            rankset_add(unread, i);
    g_autofree char *ranks = unread->len > 0 ? rankset_format_with_noun(unread) : NULL;
    note_trouble(loop, ranks, ranks ? snapshot_rank(pulse, rankset_first(unread))->unread_reason : NULL);
}

/* NULL for a rank whose calls are recorded, or may yet be. */
static const char *why_unrecorded(const struct rank *rank)
{
    const struct record_process *process = rank_process_record(rank);
    if (rank->presence != RANK_PRESENT || !rank->id.has_mpi)
        return NULL;
    if (!process)
        return rank->queues.record_unread_reason
                   ?: "the recorder is not loaded; `mpiwhy run -- ...` starts a job with it";
    if (process->flags & PROCESS_LOST_TRACK)
        return "the recorder ran out of room or missed a call";
    bool is_bypassed = process->main_thread == 0 && rank->queues.comms && rank->queues.comms->len > 0;
    return is_bypassed || (process->main_thread == 0 && build_has_static_mpi(rank))
               ? "its MPI calls bypass the recorder, as when MPI is linked statically"
               : NULL;
}

/* Plain `watch` is expected to meet such ranks. `run` and --kill promise more than can be done for them. */
static void note_unrecorded_ranks(struct watch_loop *loop, const struct snapshot *snapshot)
{
    const struct watch_plan *plan = &loop->plan;
    if (loop->has_told_unrecorded || !snapshot || !(plan->starter || plan->options.kill))
        return;
    g_autoptr(rankset) unrecorded = rankset_new();
    for (int i = 0; i < snapshot_size(snapshot); i++)
        if (why_unrecorded(snapshot_rank(snapshot, i)))
            rankset_add(unrecorded, i);
    if (unrecorded->len == 0)
        return;
    g_autofree char *ranks = rankset_format_with_noun(unrecorded);
    print_warning("cannot prove a deadlock of %s%s: %s", ranks,
                  plan->options.kill ? ", and --kill will not end the job for a stall" : "",
                  why_unrecorded(snapshot_rank(snapshot, rankset_first(unrecorded))));
    loop->has_told_unrecorded = true;
}

static bool open_watched_job(struct watch_loop *loop, GError **error)
{
    const struct watch_plan *plan = &loop->plan;
    struct live_job *live_job = plan->open(plan->data, error);
    uint64_t timeout_ns =
        plan->options.timeout ? (uint64_t)(plan->options.timeout * SECONDS) + 1 : DEFAULT_TIMEOUT_NS;
    if (live_job)
        loop->watched = watched_job_new(live_job, timeout_ns, plan->reader, loop->notifier, &loop->heartbeat);
    return live_job;
}

static uint64_t cpu_time_ns(void)
{
    return (uint64_t)clock() * (SECONDS / CLOCKS_PER_SEC);
}

static bool take_pulse(struct watch_loop *loop, GError **error)
{
    uint64_t before = cpu_time_ns();
    SCOPED(snapshot) *pulse = loop->watched || open_watched_job(loop, error)
                                  ? watched_job_check_progress(loop->watched, error)
                                  : NULL;
    /* A pulse that opens the ranks' files says little about the next. */
    uint64_t cost = MIN(cpu_time_ns() - before, 2 * loop->pulse_cost_ns + MILLISECONDS);
    loop->pulse_cost_ns = ((COST_SMOOTHING - 1) * loop->pulse_cost_ns + cost) / COST_SMOOTHING;
    note_unrecorded_ranks(loop, pulse);
    if (pulse)
        note_unread_ranks(loop, pulse);
    else
        notifier_mark_status_stale(loop->notifier);
    loop->has_read_a_job |= pulse != NULL;
    return pulse;
}

static void save(struct watch_loop *loop, const struct diagnosed_snapshot *seen)
{
    const char *path = loop->plan.options.save;
    if (!path)
        return;
    SCOPED(diagnosed_snapshot) *deeper = watched_job_inspect_fully(loop->watched, seen);
    struct snapshot *snapshot = (deeper ?: seen)->snapshot;
    notifier_attach_anomalies(loop->notifier, snapshot);
    g_autoptr(GError) error = NULL;
    g_mutex_lock(&loop->acting);
    if (snapshot_save(snapshot, path, &error))
        print_warning("saved a snapshot in %s", path);
    else
        print_warning("%s", error->message);
    g_mutex_unlock(&loop->acting);
}

static bool is_new_deadlock(const struct watched_job *watched, const struct diagnosis *diagnosis)
{
    if (diagnosis->verdict != VERDICT_DEADLOCK || !schedule_may_act(watched->schedule))
        return false;
    FOR_EACH (const struct finding, finding, diagnosis->findings)
        if (finding->proven && !rankset_overlaps(finding->directly_blocked, watched->deadlocked))
            return true;
    return watched->deadlocked->len == 0;
}

/* Returns whether there was one. */
static bool report_new_deadlock(struct watch_loop *loop, const struct diagnosed_snapshot *seen)
{
    if (!is_new_deadlock(loop->watched, seen->diagnosis))
        return false;
    rankset_add_all(loop->watched->deadlocked, seen->diagnosis->deadlocked);
    notifier_report_hang(loop->notifier, seen->diagnosis);
    save(loop, seen);
    return true;
}

static void report_stall(struct watch_loop *loop, const struct diagnosed_snapshot *seen)
{
    const struct watch_options *options = &loop->plan.options;
    if (notifier_verdict(loop->notifier) != seen->diagnosis->verdict)
        notifier_report_hang(loop->notifier, seen->diagnosis);
    if (options->kill && schedule_has_left_mpi(loop->watched->schedule))
        print_warning("the job goes on: --kill ends no job whose ranks have all finished with MPI");
    else if (options->kill && !options->timeout)
        print_warning("the job goes on: --kill ends a stalled job only when --timeout is given");
    else if (options->kill && !schedule_counters_show_stall(loop->watched->schedule))
        print_warning("the job goes on: --kill ends a stalled job only when a recorder shows the stall on "
                      "every rank");
    save(loop, seen);
}

/* Whoever runs `watch` on a job has asked for a report at the timeout, even if that takes stops. */
static struct diagnosed_snapshot *observe_stall(const struct watch_loop *loop)
{
    SCOPED(diagnosed_snapshot) *seen = watched_job_diagnose(loop->watched, false, NULL);
    bool tries_stops = seen && seen->diagnosis->verdict == VERDICT_UNKNOWN && !loop->plan.starter;
    return tries_stops ? watched_job_diagnose(loop->watched, true, NULL) : g_steal_pointer(&seen);
}

static enum action_result examine(struct watch_loop *loop, enum watch_action action)
{
    struct watched_job *watched = loop->watched;
    if (action == ACTION_CHECK_WAITS && !watched_job_may_be_deadlocked(watched))
        return RESULT_NOT_INSPECTED;
    bool for_stall = action == ACTION_CONFIRM_STALL;
    SCOPED(diagnosed_snapshot) *seen = for_stall && !schedule_counters_show_stall(watched->schedule)
                                           ? observe_stall(loop)
                                           : watched_job_inspect(watched, for_stall, NULL);
    if (!seen || !schedule_may_act(watched->schedule))
        return RESULT_FAILED;
    enum verdict verdict = seen->diagnosis->verdict;
    if (!report_new_deadlock(loop, seen) && watched->deadlocked->len == 0 && verdict != VERDICT_RUNNING) {
        if (for_stall && schedule_is_stalled(watched->schedule))
            report_stall(loop, seen);
        else if (schedule_idle_ns(watched->schedule) >= SECONDS)
            notifier_store_report(loop->notifier, seen->diagnosis);
    }
    return seen->diagnosis->needs_more_time ? RESULT_NEEDS_MORE_TIME : RESULT_CONCLUSIVE;
}

static void do_duty(struct watch_loop *loop, enum watch_action action)
{
    schedule_begin_action(loop->watched->schedule, action);
    if (action == ACTION_SAMPLE) {
        watched_job_sample(loop->watched);
        note_unrecorded_ranks(loop, loop->watched->sample);
    }
    schedule_end_action(loop->watched->schedule,
                        action == ACTION_SAMPLE ? RESULT_CONCLUSIVE : examine(loop, action));
}

static void look_on_request(struct watch_loop *loop)
{
    g_autoptr(GError) error = NULL;
    SCOPED(diagnosed_snapshot) *seen =
        take_pulse(loop, &error) ? watched_job_diagnose(loop->watched, true, &error) : NULL;
    if (!seen) {
        print_warning("got SIGUSR1, but %s", error->message);
    } else if (!report_new_deadlock(loop, seen)) {
        notifier_attach_anomalies(loop->notifier, seen->snapshot);
        notifier_store_report(loop->notifier, seen->diagnosis);
        notifier_print_latest(loop->notifier, "got SIGUSR1");
        save(loop, seen);
    }
}

/* A job that connected to this one is looked at with it, and its ranks come last. */
static bool owns_deadlock(const struct watched_job *watched)
{
    SCOPED(job) *own =
        watched_job_is_multinode(watched) ? NULL : job_find(live_job_get_job(watched->live_job)->pid, NULL);
    return !own || rankset_first(watched->deadlocked) < (int)own->ranks->len;
}

/* Asked right after a pulse, so that a job which has just moved, or been taken by a debugger, is spared. */
static bool must_kill(const struct watch_loop *loop)
{
    const struct watch_options *options = &loop->plan.options;
    const struct watched_job *watched = loop->watched;
    if (!options->kill || !schedule_may_act(watched->schedule))
        return false;
    enum verdict verdict = notifier_verdict(loop->notifier);
    if (verdict == VERDICT_DEADLOCK)
        return owns_deadlock(watched);
    return verdict != VERDICT_RUNNING && options->timeout &&
           schedule_counters_show_stall(watched->schedule) && !schedule_has_left_mpi(watched->schedule) &&
           schedule_due_action(watched->schedule) != ACTION_CONFIRM_STALL;
}

static uint64_t usual_pause_ns(const struct watch_loop *loop)
{
    return CLAMP(PAUSE_PER_CPU_TIME * loop->pulse_cost_ns, SHORTEST_PAUSE_NS, LONGEST_PAUSE_NS);
}

static void rest(struct watch_loop *loop, uint64_t pause_ns)
{
    if (g_async_queue_timeout_pop(loop->requests, pause_ns / 1000 + 1))
        look_on_request(loop);
}

static bool means_no_job(const GError *failure)
{
    return failure->code == ERROR_GONE || failure->code == ERROR_NOT_A_JOB;
}

/* Returns whether to go on. */
static bool bear_failure(struct watch_loop *loop, const GError *failure)
{
    const struct watch_plan *plan = &loop->plan;
    note_trouble(loop, "the job", means_no_job(failure) ? NULL : failure->message);
    if (means_no_job(failure) ? !plan->may_reopen(plan->data)
                              : !plan->outlasts_trouble && !loop->has_read_a_job)
        return false;
    if (loop->watched && means_no_job(failure) && !watched_job_may_get_ranks(loop->watched))
        g_clear_pointer(&loop->watched, watched_job_free);
    /* A job may wait for hours in a batch system's queue, and each try asks that system. */
    uint64_t longer = loop->retry_ns + loop->retry_ns / RETRY_GROWTH;
    loop->retry_ns = loop->watched && watched_job_is_multinode(loop->watched)
                         ? CLAMP(longer, SHORTEST_PAUSE_NS, LONGEST_RETRY_NS)
                         : usual_pause_ns(loop);
    rest(loop, loop->retry_ns);
    return true;
}

enum watch_outcome watch_loop_run(struct watch_loop *loop, GError **error)
{
    /* A job that is being launched has better use for the CPU. */
    if (loop->plan.outlasts_trouble)
        rest(loop, SHORTEST_PAUSE_NS);
    for (;;) {
        g_autoptr(GError) failure = NULL;
        if (!take_pulse(loop, &failure)) {
            if (bear_failure(loop, failure))
                continue;
            if (means_no_job(failure))
                return WATCH_JOB_ENDED;
            g_propagate_error(error, g_steal_pointer(&failure));
            return WATCH_FAILED;
        }
        loop->retry_ns = 0;
        struct watched_job *watched = loop->watched;
        if (must_kill(loop))
            return WATCH_MUST_KILL;
        sibling_jobs_check(&loop->siblings);
        enum watch_action action = schedule_due_action(watched->schedule);
        if (action != ACTION_NONE)
            do_duty(loop, action);
        else
            rest(loop, MIN(usual_pause_ns(loop), schedule_time_to_action(watched->schedule)));
        if (watched->deadlocked->len > 0 && !loop->plan.options.kill && !loop->plan.outlasts_trouble)
            return WATCH_FOUND_DEADLOCK;
    }
}
