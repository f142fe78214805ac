#include "watch/loop.h"

#include "common/error.h"
#include "common/printable.h"
#include "snapshot/file.h"
#include "watch/next_command.h"
#include "watch/sibling_jobs.h"
#include "watch/warnings.h"

#include <time.h>

#define DEFAULT_TIMEOUT_NS (300 * SECONDS)
#define MIN_PAUSE_NS scaled_time(250 * MILLISECONDS)
#define MAX_PAUSE_NS scaled_time(2 * SECONDS)
#define MAX_RETRY_NS (10 * SECONDS)

/* The pause between progress checks keeps them to 0.5% of a core. */
enum { PAUSE_PER_CPU_TIME = 200, COST_SMOOTHING = 8, RETRY_GROWTH = 8 };

/* A script may run one job after another, so this is done again whenever the job is gone. */
static bool open_job(struct watch_loop *loop, GError **error)
{
    const struct watch_options *options = &loop->options;
    GError *failure = NULL;
    struct live_job *live_job =
        g_steal_pointer(&loop->first_job) ?: live_job_open(loop->pid, &options->remote, &failure);
    warn_if_no_job_starts(options, live_job || failure->code != ERROR_NOT_A_JOB);
    if (!live_job) {
        if (sibling_jobs_warn(options->starter, NULL, failure))
            failure->code = ERROR_NOT_A_JOB;
        g_propagate_error(error, failure);
        return false;
    }
    warn_if_kill_is_denied(options, live_job);
    sibling_jobs_warn(options->starter, live_job_get_job(live_job), NULL);
    uint64_t timeout_ns = options->timeout ? (uint64_t)(options->timeout * SECONDS) + 1 : DEFAULT_TIMEOUT_NS;
    loop->watched = watched_job_new(live_job, timeout_ns, options->reader);
    return true;
}

static void report_on_running_job(const struct watch_loop *loop, struct snapshot *latest)
{
    if (latest && running_notices_update(loop->watched->notices, loop->watched->schedule, latest))
        next_command_print_for_running_job(loop);
}

static bool check_progress(struct watch_loop *loop, GError **error)
{
    clock_t before = clock();
    SCOPED(snapshot) *snapshot =
        loop->watched || open_job(loop, error) ? watched_job_check_progress(loop->watched, error) : NULL;
    uint64_t cost_ns = (uint64_t)(clock() - before) * (SECONDS / CLOCKS_PER_SEC);
    /* One costly check, such as the one that opens the ranks' files, says little about the next. */
    cost_ns = MIN(cost_ns, 2 * loop->check_cost_ns + MILLISECONDS);
    loop->check_cost_ns = ((COST_SMOOTHING - 1) * loop->check_cost_ns + cost_ns) / COST_SMOOTHING;
    if (!snapshot) {
        notifier_mark_status_stale();
        return false;
    }
    warn_if_unrecorded(&loop->options, snapshot);
    warn_if_ranks_unreadable(snapshot);
    report_on_running_job(loop, snapshot);
    return loop->has_read_a_job = true;
}

static void save_snapshot(struct watch_loop *loop, const struct diagnosed_snapshot *result)
{
    const char *path = loop->options.save;
    if (!path)
        return;
    SCOPED(diagnosed_snapshot) *full = watched_job_inspect_fully(loop->watched, result);
    struct snapshot *snapshot = (full ?: result)->snapshot;
    notifier_attach_anomalies(snapshot);
    g_autoptr(GError) error = NULL;
    g_mutex_lock(&loop->exit_lock);
    bool is_saved = snapshot_save(snapshot, path, &error);
    loop->has_saved |= is_saved;
    if (is_saved)
        print_warning("saved a snapshot in %s", path);
    else
        print_warning("%s", error->message);
    g_mutex_unlock(&loop->exit_lock);
}

/* Returns whether there was a new one. */
static bool report_new_deadlock(struct watch_loop *loop, const struct diagnosed_snapshot *result)
{
    if (!schedule_add_deadlock(loop->watched->schedule, result->diagnosis))
        return false;
    notifier_report_hang(result->diagnosis);
    save_snapshot(loop, result);
    if (!loop->options.kill)
        next_command_print_for_live_job(loop);
    return true;
}

static void report_stall(struct watch_loop *loop, const struct diagnosed_snapshot *result)
{
    struct schedule *schedule = loop->watched->schedule;
    schedule_add_stall(schedule);
    notifier_report_hang(result->diagnosis);
    if (loop->options.kill && schedule_progress(schedule)->has_left_mpi)
        print_warning("the job goes on: --kill does not end a job whose ranks have all finished with MPI");
    else if (loop->options.kill && !loop->options.timeout)
        print_warning("the job goes on: --kill ends a stalled job only when --timeout is given");
    else if (loop->options.kill && !schedule_counters_show_stall(schedule))
        print_warning("the job goes on: --kill ends a stalled job only when a recorder shows the stall on "
                      "every rank");
    save_snapshot(loop, result);
    if (!loop->options.kill || !loop->options.timeout || schedule_state(schedule) != STATE_STALL_PROVEN)
        next_command_print_for_live_job(loop);
}

static struct diagnosed_snapshot *inspect_stall(const struct watch_loop *loop)
{
    if (schedule_counters_show_stall(loop->watched->schedule))
        return watched_job_inspect(loop->watched, 2);
    SCOPED(diagnosed_snapshot) *result = watched_job_diagnose(loop->watched, false, NULL);
    /* The user of `mpiwhy watch` has asked for a report at the timeout, even if that takes more stops. */
    bool needs_stops = result && result->diagnosis->verdict == VERDICT_UNKNOWN && !loop->options.starter;
    return needs_stops ? watched_job_diagnose(loop->watched, true, NULL) : g_steal_pointer(&result);
}

static enum action_result do_action(struct watch_loop *loop, enum watch_action action)
{
    struct watched_job *watched = loop->watched;
    if (action == ACTION_SAMPLE) {
        watched_job_sample(watched);
        warn_if_unrecorded(&loop->options, watched->sample);
        report_on_running_job(loop, watched->sample);
        return RESULT_CONCLUSIVE;
    }
    if (action == ACTION_CHECK_WAITS && !watched_job_may_be_deadlocked(watched))
        return RESULT_NOT_INSPECTED;
    SCOPED(diagnosed_snapshot) *result =
        action == ACTION_CONFIRM_STALL ? inspect_stall(loop) : watched_job_inspect(watched, 1);
    if (!result || !schedule_may_act(watched->schedule))
        return RESULT_FAILED;
    if (!report_new_deadlock(loop, result) && schedule_state(watched->schedule) != STATE_DEADLOCKED &&
        result->diagnosis->verdict != VERDICT_RUNNING) {
        if (action == ACTION_CONFIRM_STALL && schedule_is_stalled(watched->schedule))
            report_stall(loop, result);
        else if (progress_idle_ns(schedule_progress(watched->schedule)) >= SECONDS)
            notifier_store_report(result->diagnosis);
    }
    return result->diagnosis->needs_more_time ? RESULT_NEEDS_MORE_TIME : RESULT_CONCLUSIVE;
}

/* Sleeps for that long, or until SIGUSR1 asks for an inspection. */
static void pause_or_answer_request(struct watch_loop *loop, uint64_t pause_ns)
{
    if (!g_async_queue_timeout_pop(loop->requests, pause_ns / 1000 + 1))
        return;
    g_autoptr(GError) error = NULL;
    SCOPED(diagnosed_snapshot) *result =
        check_progress(loop, &error) ? watched_job_diagnose(loop->watched, true, &error) : NULL;
    if (!result) {
        print_warning("got SIGUSR1, but %s", error->message);
    } else if (!report_new_deadlock(loop, result)) {
        notifier_attach_anomalies(result->snapshot);
        notifier_store_report(result->diagnosis);
        notifier_print_latest("got SIGUSR1");
        save_snapshot(loop, result);
    }
}

/* A job that has connected to this one is inspected with it, and its ranks are numbered last. */
static bool own_ranks_are_deadlocked(const struct watched_job *watched)
{
    const struct job *job = live_job_get_job(watched->live_job);
    SCOPED(job) *own = job_is_multinode(job) ? NULL : job_find(job->pid, NULL);
    return !own || rankset_first(schedule_deadlocked_ranks(watched->schedule)) < (int)own->ranks->len;
}

/* This is asked right after a progress check, so that a job is not killed if it has just made progress or a
 * debugger has just stopped it. */
static bool must_kill(const struct watch_loop *loop)
{
    if (!loop->options.kill || !schedule_may_act(loop->watched->schedule))
        return false;
    enum watch_state state = schedule_state(loop->watched->schedule);
    return (state == STATE_DEADLOCKED && own_ranks_are_deadlocked(loop->watched)) ||
           (state == STATE_STALL_PROVEN && loop->options.timeout);
}

static uint64_t usual_pause_ns(const struct watch_loop *loop)
{
    return CLAMP(PAUSE_PER_CPU_TIME * loop->check_cost_ns, MIN_PAUSE_NS, MAX_PAUSE_NS);
}

static bool means_no_job(const GError *failure)
{
    return failure->code == ERROR_GONE || failure->code == ERROR_NOT_A_JOB;
}

/* Returns false if a failed progress check ends the watch. */
static bool wait_to_retry(struct watch_loop *loop, const GError *failure)
{
    warn_if_unreadable("the job", means_no_job(failure) ? NULL : failure->message);
    if (!loop->options.starter &&
        (means_no_job(failure) ? process_id_has_ended(loop->process) : !loop->has_read_a_job))
        return false;
    if (loop->watched && means_no_job(failure) && !watched_job_may_get_ranks(loop->watched))
        g_clear_pointer(&loop->watched, watched_job_free);
    /* A job may wait for hours in a scheduler's queue, and each try is a request to the scheduler. */
    uint64_t longer_ns = loop->retry_ns + loop->retry_ns / RETRY_GROWTH;
    loop->retry_ns = loop->watched && job_is_multinode(live_job_get_job(loop->watched->live_job))
                         ? CLAMP(longer_ns, MIN_PAUSE_NS, MAX_RETRY_NS)
                         : usual_pause_ns(loop);
    pause_or_answer_request(loop, loop->retry_ns);
    return true;
}

enum watch_outcome watch_loop_run(struct watch_loop *loop, GError **error)
{
    /* Leave the CPU to a job that is being launched. */
    if (loop->options.starter)
        pause_or_answer_request(loop, MIN_PAUSE_NS);
    for (;;) {
        g_autoptr(GError) failure = NULL;
        if (!check_progress(loop, &failure)) {
            if (wait_to_retry(loop, failure))
                continue;
            if (means_no_job(failure))
                return WATCH_JOB_ENDED;
            g_propagate_error(error, g_steal_pointer(&failure));
            return WATCH_FAILED;
        }
        loop->retry_ns = 0;
        if (must_kill(loop))
            return WATCH_MUST_KILL;
        sibling_jobs_poll(loop->options.starter);
        struct schedule *schedule = loop->watched->schedule;
        enum watch_action action = schedule_begin_action(schedule);
        if (action != ACTION_NONE) {
            schedule_end_action(schedule, do_action(loop, action));
        } else {
            uint64_t until_action_ns = schedule_time_to_action(schedule);
            pause_or_answer_request(loop, MIN(usual_pause_ns(loop), until_action_ns));
        }
        if (schedule_state(schedule) == STATE_DEADLOCKED && !loop->options.kill && !loop->options.starter)
            return WATCH_FOUND_DEADLOCK;
    }
}
