#include "watch/loop.h"

#include "common/error.h"
#include "common/printable.h"
#include "report/text/build_hints.h"
#include "snapshot/file.h"

#include <time.h>

#define DEFAULT_TIMEOUT_NS (300 * SECONDS)
#define SHORTEST_PAUSE_NS vigil_scaled(250 * MILLISECONDS)
#define LONGEST_PAUSE_NS vigil_scaled(2 * SECONDS)
#define LONGEST_RETRY_NS (10 * SECONDS)
/* Ranks may be unreadable for a while as they start. */
#define TROUBLE_PATIENCE_US (10 * G_TIME_SPAN_SECOND)

enum { PAUSE_PER_CPU_TIME = 200, COST_SMOOTHING = 8, RETRY_GROWTH = 8 };

void watcher_init(struct watcher *watcher, const struct watch_plan *plan, struct bulletin *bulletin)
{
    *watcher = (struct watcher){
        .plan = *plan, .bulletin = bulletin, .company.starter = plan->starter, .requests = g_async_queue_new()
    };
    g_mutex_init(&watcher->acting);
}

void watcher_ask_for_look(struct watcher *watcher)
{
    if (g_async_queue_length(watcher->requests) <= 0)
        g_async_queue_push(watcher->requests, watcher);
}

/* The user may be counting on --kill, so a lasting blindness is told, once. `why` is NULL for none. */
static void note_trouble(struct watcher *watcher, const char *what, const char *why)
{
    gint64 now = g_get_monotonic_time();
    watcher->troubled_since_us = why ? watcher->troubled_since_us ?: now : 0;
    if (why && !watcher->has_told_trouble && now - watcher->troubled_since_us >= TROUBLE_PATIENCE_US) {
        print_warning("cannot watch %s: %s", what, why);
        watcher->has_told_trouble = true;
    }
}

static void note_unread_ranks(struct watcher *watcher, const struct snapshot *pulse)
{
    g_autoptr(rankset) unread = rankset_new();
    for (int i = 0; i < snapshot_size(pulse); i++)
        if (snapshot_rank(pulse, i)->presence == RANK_UNREAD)
            rankset_add(unread, i);
    g_autofree char *ranks = unread->len > 0 ? rankset_format_with_noun(unread) : NULL;
    note_trouble(watcher, ranks, ranks ? snapshot_rank(pulse, rankset_first(unread))->unread_reason : NULL);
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
static void note_unrecorded_ranks(struct watcher *watcher, const struct snapshot *snapshot)
{
    const struct watch_plan *plan = &watcher->plan;
    if (watcher->has_told_unrecorded || !snapshot || !(plan->starter || plan->options.kill))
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
    watcher->has_told_unrecorded = true;
}

static bool open_ward(struct watcher *watcher, GError **error)
{
    const struct watch_plan *plan = &watcher->plan;
    struct live_job *live_job = plan->open(plan->data, error);
    uint64_t timeout_ns =
        plan->options.timeout ? (uint64_t)(plan->options.timeout * SECONDS) + 1 : DEFAULT_TIMEOUT_NS;
    if (live_job)
        watcher->ward = ward_new(live_job, timeout_ns, plan->reader, watcher->bulletin, &watcher->heartbeat);
    return live_job;
}

static uint64_t cpu_time_ns(void)
{
    return (uint64_t)clock() * (SECONDS / CLOCKS_PER_SEC);
}

static bool take_pulse(struct watcher *watcher, GError **error)
{
    uint64_t before = cpu_time_ns();
    SCOPED(snapshot) *pulse =
        watcher->ward || open_ward(watcher, error) ? ward_pulse(watcher->ward, error) : NULL;
    /* A pulse that opens the ranks' files says little about the next. */
    uint64_t cost = MIN(cpu_time_ns() - before, 2 * watcher->pulse_cost_ns + MILLISECONDS);
    watcher->pulse_cost_ns = ((COST_SMOOTHING - 1) * watcher->pulse_cost_ns + cost) / COST_SMOOTHING;
    note_unrecorded_ranks(watcher, pulse);
    if (pulse)
        note_unread_ranks(watcher, pulse);
    else
        bulletin_note_missed_pulse(watcher->bulletin);
    watcher->has_read_a_job |= pulse != NULL;
    return pulse;
}

static void save(struct watcher *watcher, const struct observation *seen)
{
    const char *path = watcher->plan.options.save;
    if (!path)
        return;
    SCOPED(observation) *deeper = ward_look_deeper(watcher->ward, seen);
    struct snapshot *snapshot = (deeper ?: seen)->snapshot;
    bulletin_attach_anomalies(watcher->bulletin, snapshot);
    g_autoptr(GError) error = NULL;
    g_mutex_lock(&watcher->acting);
    if (snapshot_save(snapshot, path, &error))
        print_warning("saved a snapshot in %s", path);
    else
        print_warning("%s", error->message);
    g_mutex_unlock(&watcher->acting);
}

static bool is_new_deadlock(const struct ward *ward, const struct diagnosis *diagnosis)
{
    if (diagnosis->verdict != VERDICT_DEADLOCK || !vigil_trusts_looks(ward->vigil))
        return false;
    FOR_EACH (const struct finding, finding, diagnosis->findings)
        if (finding->proven && !rankset_overlaps(finding->directly_blocked, ward->deadlocked))
            return true;
    return ward->deadlocked->len == 0;
}

/* Returns whether there was one. */
static bool report_new_deadlock(struct watcher *watcher, const struct observation *seen)
{
    if (!is_new_deadlock(watcher->ward, seen->diagnosis))
        return false;
    rankset_add_all(watcher->ward->deadlocked, seen->diagnosis->deadlocked);
    bulletin_announce(watcher->bulletin, seen->diagnosis);
    save(watcher, seen);
    return true;
}

static void report_stall(struct watcher *watcher, const struct observation *seen)
{
    const struct watch_options *options = &watcher->plan.options;
    if (bulletin_verdict(watcher->bulletin) != seen->diagnosis->verdict)
        bulletin_announce(watcher->bulletin, seen->diagnosis);
    if (options->kill && vigil_has_left_mpi(watcher->ward->vigil))
        print_warning("the job goes on: --kill ends no job whose ranks have all finished with MPI");
    else if (options->kill && !options->timeout)
        print_warning("the job goes on: --kill ends a stalled job only when --timeout is given");
    else if (options->kill && !vigil_counters_show_stall(watcher->ward->vigil))
        print_warning("the job goes on: --kill ends a stalled job only when a recorder shows the stall on "
                      "every rank");
    save(watcher, seen);
}

/* Whoever runs `watch` on a job has asked for a report at the timeout, even if that takes stops. */
static struct observation *observe_stall(const struct watcher *watcher)
{
    SCOPED(observation) *seen = ward_observe(watcher->ward, false, NULL);
    bool tries_stops = seen && seen->diagnosis->verdict == VERDICT_UNKNOWN && !watcher->plan.starter;
    return tries_stops ? ward_observe(watcher->ward, true, NULL) : g_steal_pointer(&seen);
}

static enum yield examine(struct watcher *watcher, enum duty duty)
{
    struct ward *ward = watcher->ward;
    if (duty == DUTY_CHECK_WAITS && !ward_suspects_deadlock(ward))
        return YIELD_HARMLESS;
    bool for_stall = duty == DUTY_CONFIRM_STALL;
    SCOPED(observation) *seen = for_stall && !vigil_counters_show_stall(ward->vigil)
                                    ? observe_stall(watcher)
                                    : ward_examine(ward, for_stall, NULL);
    if (!seen || !vigil_trusts_looks(ward->vigil))
        return YIELD_NOTHING;
    enum verdict verdict = seen->diagnosis->verdict;
    if (!report_new_deadlock(watcher, seen) && ward->deadlocked->len == 0 && verdict != VERDICT_RUNNING) {
        if (for_stall && vigil_is_stalled(ward->vigil))
            report_stall(watcher, seen);
        else if (vigil_quiet_ns(ward->vigil) >= SECONDS)
            bulletin_keep(watcher->bulletin, seen->diagnosis);
    }
    return seen->diagnosis->needs_more_time ? YIELD_RIPENING : YIELD_CONCLUSIVE;
}

static void do_duty(struct watcher *watcher, enum duty duty)
{
    vigil_begin(watcher->ward->vigil, duty);
    if (duty == DUTY_SAMPLE) {
        ward_sample(watcher->ward);
        note_unrecorded_ranks(watcher, watcher->ward->sample);
    }
    vigil_end(watcher->ward->vigil, duty == DUTY_SAMPLE ? YIELD_CONCLUSIVE : examine(watcher, duty));
}

static void look_on_request(struct watcher *watcher)
{
    g_autoptr(GError) error = NULL;
    SCOPED(observation) *seen =
        take_pulse(watcher, &error) ? ward_observe(watcher->ward, true, &error) : NULL;
    if (!seen) {
        print_warning("got SIGUSR1, but %s", error->message);
    } else if (!report_new_deadlock(watcher, seen)) {
        bulletin_attach_anomalies(watcher->bulletin, seen->snapshot);
        bulletin_keep(watcher->bulletin, seen->diagnosis);
        bulletin_print_latest(watcher->bulletin, "got SIGUSR1");
        save(watcher, seen);
    }
}

/* A job that connected to this one is looked at with it, and its ranks come last. */
static bool owns_deadlock(const struct ward *ward)
{
    SCOPED(job) *own = ward_is_spread(ward) ? NULL : job_find(live_job_get_job(ward->live_job)->pid, NULL);
    return !own || rankset_first(ward->deadlocked) < (int)own->ranks->len;
}

/* Asked right after a pulse, so that a job which has just moved, or been taken by a debugger, is spared. */
static bool must_kill(const struct watcher *watcher)
{
    const struct watch_options *options = &watcher->plan.options;
    const struct ward *ward = watcher->ward;
    if (!options->kill || !vigil_trusts_looks(ward->vigil))
        return false;
    enum verdict verdict = bulletin_verdict(watcher->bulletin);
    if (verdict == VERDICT_DEADLOCK)
        return owns_deadlock(ward);
    return verdict != VERDICT_RUNNING && options->timeout && vigil_counters_show_stall(ward->vigil) &&
           !vigil_has_left_mpi(ward->vigil) && vigil_duty(ward->vigil) != DUTY_CONFIRM_STALL;
}

static uint64_t usual_pause_ns(const struct watcher *watcher)
{
    return CLAMP(PAUSE_PER_CPU_TIME * watcher->pulse_cost_ns, SHORTEST_PAUSE_NS, LONGEST_PAUSE_NS);
}

static void rest(struct watcher *watcher, uint64_t pause_ns)
{
    if (g_async_queue_timeout_pop(watcher->requests, pause_ns / 1000 + 1))
        look_on_request(watcher);
}

static bool means_no_job(const GError *failure)
{
    return failure->code == ERROR_GONE || failure->code == ERROR_NOT_A_JOB;
}

/* Returns whether to go on. */
static bool bear_failure(struct watcher *watcher, const GError *failure)
{
    const struct watch_plan *plan = &watcher->plan;
    note_trouble(watcher, "the job", means_no_job(failure) ? NULL : failure->message);
    if (means_no_job(failure) ? !plan->may_reopen(plan->data)
                              : !plan->outlasts_trouble && !watcher->has_read_a_job)
        return false;
    if (watcher->ward && means_no_job(failure) && !ward_awaits_ranks(watcher->ward))
        g_clear_pointer(&watcher->ward, ward_free);
    /* A job may wait for hours in a batch system's queue, and each try asks that system. */
    uint64_t longer = watcher->retry_ns + watcher->retry_ns / RETRY_GROWTH;
    watcher->retry_ns = watcher->ward && ward_is_spread(watcher->ward)
                            ? CLAMP(longer, SHORTEST_PAUSE_NS, LONGEST_RETRY_NS)
                            : usual_pause_ns(watcher);
    rest(watcher, watcher->retry_ns);
    return true;
}

enum watch_outcome watcher_run(struct watcher *watcher, GError **error)
{
    /* A job that is being launched has better use for the CPU. */
    if (watcher->plan.outlasts_trouble)
        rest(watcher, SHORTEST_PAUSE_NS);
    for (;;) {
        g_autoptr(GError) failure = NULL;
        if (!take_pulse(watcher, &failure)) {
            if (bear_failure(watcher, failure))
                continue;
            if (means_no_job(failure))
                return WATCH_JOB_ENDED;
            g_propagate_error(error, g_steal_pointer(&failure));
            return WATCH_FAILED;
        }
        watcher->retry_ns = 0;
        struct ward *ward = watcher->ward;
        if (must_kill(watcher))
            return WATCH_MUST_KILL;
        company_check(&watcher->company);
        enum duty duty = vigil_duty(ward->vigil);
        if (duty != DUTY_NONE)
            do_duty(watcher, duty);
        else
            rest(watcher, MIN(usual_pause_ns(watcher), vigil_time_to_duty(ward->vigil)));
        if (ward->deadlocked->len > 0 && !watcher->plan.options.kill && !watcher->plan.outlasts_trouble)
            return WATCH_FOUND_DEADLOCK;
    }
}
