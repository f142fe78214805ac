#include "watch/notifier.h"

#include "anomaly/detector.h"
#include "common/printable.h"
#include "report/format.h"
#include "report/table.h"
#include "report/text/anomalies.h"
#include "report/text/diagnosis.h"
#include "report/text/evidence.h"
#include "report/text/running.h"

#include <stdlib.h>

struct stored_report {
    char *text; /* NULL for none */
    int64_t time_us;
};

static struct notifier {
    FILE *out;
    bool colour;
    struct event_sink *sink;
    const char *job;
    int64_t job_id;

    struct job_progress progress; /* a copy, without its ranks */
    int size; /* 0 until the ranks have been seen */
    bool is_suspended, is_stale;
    int64_t status_us;

    struct stored_report latest; /* on the latest inspection */
    struct stored_report
        running; /* on ranks that stand still or stay in a loop while the job makes progress */
    enum verdict verdict; /* of the hang that was reported, or VERDICT_RUNNING */
    struct anomaly_detector *detector;
    uint64_t withheld; /* anomalies of earlier jobs */
} notifier;

static GMutex lock;
#define LOCK() g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&lock)

static void send_event(struct event *event)
{
    event->job_id = notifier.job_id;
    event->size = notifier.size;
    event->withheld = notifier.withheld + anomaly_detector_withheld(notifier.detector);
    if (notifier.sink)
        event_sink_put(notifier.sink, event);
}

/* A report lands amid the job's own output, so it is written in one piece and says when it was made. */
static void print_report(const char *heading, const char *body)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *time = g_date_time_format(now, "%F %T");
    g_autofree char *text = g_strdup_printf("mpiwhy: %s, job %s: %s\n%s", time, notifier.job, heading, body);
    fputs(text, notifier.out);
    fflush(notifier.out);
}

void notifier_start(FILE *out, bool colour, struct event_sink *sink, const char *job, int64_t job_id)
{
    notifier = (struct notifier){ out, colour, sink, job, job_id, .detector = anomaly_detector_new() };
    g_autofree char *message = g_strdup_printf("watching job %s", job);
    struct event event = event_new(EVENT_START);
    event.message = message;
    send_event(&event);
}

void notifier_set_status(const struct job_progress *progress, bool is_suspended)
{
    LOCK();
    notifier.progress = *progress;
    notifier.progress.ranks = NULL;
    notifier.size = (int)progress->ranks->len;
    notifier.is_suspended = is_suspended;
    notifier.is_stale = false;
    notifier.status_us = g_get_monotonic_time();
}

void notifier_mark_status_stale(void)
{
    LOCK();
    notifier.is_stale = true;
}

/* Frees the array. */
static void announce_anomalies(GArray *anomalies)
{
    FOR_EACH (const struct anomaly, anomaly, anomalies) {
        g_autofree char *sentence = anomaly_sentence(anomaly), *stack = anomaly_stack(anomaly);
        g_autofree char *earlier_calls = anomaly_earlier_calls(anomaly);
        g_autofree char *location = format_location(anomaly_call_location(&anomaly->at));
        g_autofree char *culprit = g_strdup_printf("%d", anomaly->rank);
        g_autofree char *waiting = anomaly->waiting ? rankset_format(anomaly->waiting) : NULL;
        struct event event = event_new(EVENT_ANOMALY);
        event.rank = anomaly->rank;
        event.host = anomaly->host;
        event.message = sentence;
        event.cause = anomaly_kind_name(anomaly->kind);
        event.culprits = culprit;
        event.waiting = waiting;
        event.call = anomaly->at.call;
        event.location = location;
        event.seen_ns = anomaly->seen_ns;
        event.usual_ns = anomaly->usual_ns;
        event.stack = stack;
        event.earlier_calls = earlier_calls;
        send_event(&event);
        const struct report_options options = { .out = notifier.out, .colour = notifier.colour };
        print_labelled(&options, STYLE_WARNING, "mpiwhy: anomaly", "%s", sentence);
        report_anomaly_details(anomaly, &options);
        fflush(notifier.out);
    }
    g_array_unref(anomalies);
}

int notifier_feed_anomalies(const struct snapshot *snapshot)
{
    LOCK();
    announce_anomalies(anomaly_detector_feed(notifier.detector, snapshot));
    return anomaly_detector_wanted_stack(notifier.detector);
}

rankset *notifier_wanted_records(void)
{
    LOCK();
    return anomaly_detector_wanted_records(notifier.detector);
}

void notifier_feed_records(const struct wait_state *wait_state)
{
    LOCK();
    anomaly_detector_feed_records(notifier.detector, wait_state);
}

void notifier_attach_anomalies(struct snapshot *snapshot)
{
    LOCK();
    anomaly_detector_attach(notifier.detector, snapshot);
}

static void store_report(struct stored_report *report, const struct diagnosis *diagnosis)
{
    char *text = diagnosis ? diagnosis_text(diagnosis, notifier.colour, SOURCE_TRUSTED) : NULL;
    LOCK();
    free(report->text);
    *report = (struct stored_report){ text, g_get_monotonic_time() };
}

void notifier_store_report(const struct diagnosis *diagnosis)
{
    store_report(&notifier.latest, diagnosis);
}

void notifier_store_running_report(const struct diagnosis *diagnosis)
{
    store_report(&notifier.running, diagnosis);
}

static uint64_t ns_since(int64_t moment_us)
{
    return (g_get_monotonic_time() - moment_us) * 1000;
}

static char *describe_progress(void)
{
    uint64_t idle_ns = progress_idle_ns(&notifier.progress);
    g_autofree char *idle = format_duration(idle_ns);
    if (notifier.is_suspended)
        return g_strdup("it was suspended, stopped by a debugger, or writing a core file");
    if (!notifier.progress.uses_mpi)
        return g_strdup("no rank was seen using MPI");
    return notifier.progress.has_seen_progress && idle_ns < SECONDS
               ? g_strdup("it was making progress")
               : g_strdup_printf("no progress was seen for %s", idle);
}

void notifier_print_latest(const char *occasion)
{
    LOCK();
    const struct stored_report *report = notifier.latest.text ? &notifier.latest : &notifier.running;
    uint64_t report_age_ns = ns_since(report->time_us);
    g_autofree char *progress = describe_progress(), *report_age = format_duration(report_age_ns);
    g_autofree char *status_age = format_duration(ns_since(notifier.status_us));
    g_autoptr(GString) heading = g_string_new(occasion);
    if (notifier.size > 0 && notifier.is_stale)
        g_string_append_printf(heading, "; when its ranks were last seen, %s ago, %s", status_age, progress);
    else
        g_string_append_printf(heading, "; %s", notifier.size > 0 ? progress : "no rank has been seen");
    if (report->text && report_age_ns >= SECONDS)
        g_string_append_printf(heading, "; this was found %s ago", report_age);
    print_report(heading->str, report->text ?: "");
}

static void send_hang(const struct diagnosis *diagnosis)
{
    SCOPED(formatter) *fmt = formatter_new(diagnosis->state);
    const struct finding *finding = &g_array_index(diagnosis->findings, struct finding, 0);
    struct event event = event_new(diagnosis->verdict == VERDICT_DEADLOCK ? EVENT_DEADLOCK : EVENT_STALLED);
    event.message = explain_finding(fmt, finding).headline;
    event.cause = cause_name(finding->cause);
    event.culprits = fmt_take(fmt, rankset_format(finding->culprits));
    event.waiting = fmt_take(fmt, rankset_format(finding->waiting));
    event.seen_ns = progress_idle_ns(&notifier.progress);
    if (finding->culprits->len > 0) {
        event.rank = rankset_first(finding->culprits);
        event.host = snapshot_rank(diagnosis->state->snapshot, event.rank)->id.host;
    }
    g_autoptr(GArray) lines = evidence_all(fmt, finding);
    if (lines->len > 0) {
        event.call = g_array_index(lines, struct evidence, 0).what;
        event.location = fmt_take(fmt, format_location(g_array_index(lines, struct evidence, 0).location));
    }
    send_event(&event);
}

void notifier_report_hang(const struct diagnosis *diagnosis)
{
    /* Only the thread that calls this changes the verdict, so reading it needs no lock. */
    if (diagnosis->verdict != VERDICT_DEADLOCK && diagnosis->verdict == notifier.verdict)
        return;
    notifier_store_report(diagnosis);
    LOCK();
    notifier.verdict = diagnosis->verdict;
    if (diagnosis->verdict != VERDICT_UNKNOWN)
        send_hang(diagnosis);
    g_autofree char *idle = format_duration(progress_idle_ns(&notifier.progress));
    g_autofree char *heading = diagnosis->verdict == VERDICT_DEADLOCK
                                   ? g_strdup("some ranks can never continue")
                                   : g_strdup_printf("no progress was seen for %s", idle);
    print_report(heading, notifier.latest.text ?: "");
}

void notifier_send_notice(const struct diagnosis *diagnosis, enum notice_kind kind)
{
    SCOPED(formatter) *fmt = formatter_new(diagnosis->state);
    SCOPED(running_job) *job = running_job_new(fmt, diagnosis);
    const rankset *ranks = kind == NOTICE_LOOP ? job->looping : job->first_still;
    struct event event = event_new(EVENT_ANOMALY);
    event.message = job->headline;
    event.cause = kind == NOTICE_LOOP ? "loop" : "wait";
    event.rank = rankset_first(ranks);
    event.host = snapshot_rank(diagnosis->state->snapshot, event.rank)->id.host;
    event.culprits = fmt_take(fmt, rankset_format(ranks));
    event.seen_ns = kind == NOTICE_LOOP ? job->loop_ns : job->still_ns;
    event.usual_ns = kind == NOTICE_LOOP ? job->longest_loop_ns : 0;
    FOR_EACH (const struct evidence, row, job->rows) {
        if (!event.call && rankset_has(row->ranks, event.rank)) {
            event.call = row->what;
            event.location = fmt_take(fmt, format_location(row->location));
        }
    }
    LOCK();
    send_event(&event);
}

void notifier_print_running_report(void)
{
    LOCK();
    print_report("it is making progress, and is left running", notifier.running.text ?: "");
}

void notifier_withdraw_report(void)
{
    LOCK();
    g_clear_pointer(&notifier.latest.text, free);
    if (notifier.verdict == VERDICT_RUNNING)
        return;
    g_autofree char *idle = format_duration(progress_idle_ns(&notifier.progress));
    g_autofree char *message =
        g_strdup_printf("the job is making progress again, after %s without any", idle);
    struct event event = event_new(EVENT_RESUMED);
    event.message = message;
    event.seen_ns = progress_idle_ns(&notifier.progress);
    if (notifier.verdict != VERDICT_UNKNOWN)
        send_event(&event);
    g_autofree char *body = g_strdup_printf("resumed: %s\n", message);
    print_report("the last report is withdrawn", body);
    notifier.verdict = VERDICT_RUNNING;
}

void notifier_begin_job(void)
{
    LOCK();
    g_clear_pointer(&notifier.latest.text, free);
    g_clear_pointer(&notifier.running.text, free);
    notifier.verdict = VERDICT_RUNNING;
    announce_anomalies(anomaly_detector_finish(notifier.detector));
    notifier.withheld += anomaly_detector_withheld(notifier.detector);
    anomaly_detector_free(notifier.detector);
    notifier.detector = anomaly_detector_new();
}

void notifier_flush(void)
{
    LOCK();
    if (notifier.sink)
        event_sink_flush(notifier.sink);
}

enum verdict notifier_end(const char *message, int status)
{
    g_mutex_lock(&lock);
    announce_anomalies(anomaly_detector_finish(notifier.detector));
    struct event event = event_new(EVENT_END);
    event.message = message;
    event.status = status;
    send_event(&event);
    const char *why = NULL;
    uint64_t lost = notifier.sink ? event_sink_undelivered(notifier.sink, &why) : 0;
    g_autofree char *count = format_count((int64_t)lost, "event");
    if (lost > 0)
        print_warning("dropped %s: %s", count, why);
    g_clear_pointer(&notifier.sink, event_sink_free);
    return notifier.verdict;
}
