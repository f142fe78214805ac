#include "watch/notifier.h"

#include "anomaly/detector.h"
#include "common/printable.h"
#include "report/format.h"
#include "report/text/anomalies.h"
#include "report/text/diagnosis.h"
#include "report/text/evidence.h"

#include <stdlib.h>

struct notifier {
    GMutex lock;
    FILE *out;
    bool colour;
    struct event_sink *sink;
    const char *job;
    int64_t job_id;

    struct job_status pulse; /* the latest; of size 0 before the first */
    int64_t pulsed_us;
    bool has_missed_pulse;
    char *findings; /* the report on the latest look, or NULL */
    int64_t found_us;
    enum verdict verdict;
    struct anomaly_detector *anomalies;
    uint64_t withheld; /* in earlier jobs */
};

#define LOCK(notifier) g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&(notifier)->lock)

static void send_event(struct notifier *notifier, struct event *event)
{
    event->job_id = notifier->job_id;
    event->size = notifier->pulse.size;
    event->withheld = notifier->withheld + anomaly_detector_withheld(notifier->anomalies);
    if (notifier->sink)
        event_sink_put(notifier->sink, event);
}

/* In one write, and with the time, since it lands amid the job's own output. */
static void print(struct notifier *notifier, const char *heading, const char *body)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *time = g_date_time_format(now, "%F %T");
    g_autofree char *text = g_strdup_printf("mpiwhy: %s, job %s: %s\n%s", time, notifier->job, heading, body);
    fputs(text, notifier->out);
    fflush(notifier->out);
}

struct notifier *notifier_new(FILE *out, bool colour, struct event_sink *sink, const char *job,
                              int64_t job_id)
{
    struct notifier *notifier = g_new(struct notifier, 1);
    *notifier = (struct notifier){ .out = out,
                                   .colour = colour,
                                   .sink = sink,
                                   .job = job,
                                   .job_id = job_id,
                                   .anomalies = anomaly_detector_new() };
    g_mutex_init(&notifier->lock);
    g_autofree char *message = g_strdup_printf("watching job %s", job);
    struct event event = event_new(EVENT_START);
    event.message = message;
    send_event(notifier, &event);
    return notifier;
}

void notifier_set_status(struct notifier *notifier, struct job_status pulse)
{
    LOCK(notifier);
    notifier->pulse = pulse;
    notifier->pulsed_us = g_get_monotonic_time();
    notifier->has_missed_pulse = false;
}

void notifier_mark_status_stale(struct notifier *notifier)
{
    LOCK(notifier);
    notifier->has_missed_pulse = true;
}

/* Takes over the array. */
static void announce_anomalies(struct notifier *notifier, GArray *anomalies)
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
        send_event(notifier, &event);
        report_anomaly(anomaly, "mpiwhy: ",
                       &(struct report_options){ .out = notifier->out, .colour = notifier->colour });
        fflush(notifier->out);
    }
    g_array_unref(anomalies);
}

int notifier_feed_anomalies(struct notifier *notifier, const struct snapshot *snapshot)
{
    LOCK(notifier);
    announce_anomalies(notifier, anomaly_detector_feed(notifier->anomalies, snapshot));
    return anomaly_detector_wanted_stack(notifier->anomalies);
}

rankset *notifier_wanted_records(struct notifier *notifier)
{
    LOCK(notifier);
    return anomaly_detector_wanted_records(notifier->anomalies);
}

void notifier_feed_records(struct notifier *notifier, const struct wait_state *wait_state)
{
    LOCK(notifier);
    anomaly_detector_feed_records(notifier->anomalies, wait_state);
}

void notifier_attach_anomalies(struct notifier *notifier, struct snapshot *snapshot)
{
    LOCK(notifier);
    anomaly_detector_attach(notifier->anomalies, snapshot);
}

static char *render(const struct diagnosis *diagnosis, bool colour)
{
    char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (out) {
        report_diagnosis(diagnosis, &(struct report_options){ .out = out, .colour = colour });
        fclose(out);
    }
    return text;
}

void notifier_store_report(struct notifier *notifier, const struct diagnosis *diagnosis)
{
    char *findings = diagnosis ? render(diagnosis, notifier->colour) : NULL;
    LOCK(notifier);
    free(notifier->findings);
    notifier->findings = findings;
    notifier->found_us = g_get_monotonic_time();
}

static uint64_t ns_since(int64_t moment_us)
{
    return (g_get_monotonic_time() - moment_us) * 1000;
}

static char *describe_pulse(const struct job_status *pulse)
{
    g_autofree char *quiet = format_duration(pulse->quiet_ns);
    if (pulse->is_held)
        return g_strdup("it was suspended, held by a debugger, or writing a core");
    if (!pulse->uses_mpi)
        return g_strdup("no rank was seen using MPI");
    return pulse->has_seen_progress && pulse->quiet_ns < SECONDS
               ? g_strdup("it was making progress")
               : g_strdup_printf("no progress was seen for %s", quiet);
}

static char *describe_job(const struct notifier *notifier)
{
    if (notifier->pulse.size == 0)
        return g_strdup("no rank has been seen");
    if (!notifier->has_missed_pulse)
        return describe_pulse(&notifier->pulse);
    g_autofree char *pulse = describe_pulse(&notifier->pulse);
    g_autofree char *age = format_duration(ns_since(notifier->pulsed_us));
    return g_strdup_printf("when its ranks were last seen, %s ago, %s", age, pulse);
}

void notifier_print_latest(struct notifier *notifier, const char *occasion)
{
    LOCK(notifier);
    uint64_t age_ns = ns_since(notifier->found_us);
    g_autofree char *job = describe_job(notifier), *age = format_duration(age_ns);
    g_autofree char *heading = notifier->findings && age_ns >= SECONDS
                                   ? g_strdup_printf("%s; %s; this was found %s ago", occasion, job, age)
                                   : g_strdup_printf("%s; %s", occasion, job);
    print(notifier, heading, notifier->findings ?: "");
}

static void send_hang(struct notifier *notifier, const struct diagnosis *diagnosis)
{
    SCOPED(formatter) *fmt = formatter_new(diagnosis->state);
    const struct finding *finding = &g_array_index(diagnosis->findings, struct finding, 0);
    struct event event = event_new(diagnosis->verdict == VERDICT_DEADLOCK ? EVENT_DEADLOCK : EVENT_STALLED);
    event.message = explain_finding(fmt, finding).headline;
    event.cause = cause_name(finding->cause);
    event.culprits = fmt_take(fmt, rankset_format(finding->culprits));
    event.waiting = fmt_take(fmt, rankset_format(finding->waiting));
    event.seen_ns = notifier->pulse.quiet_ns;
    if (finding->culprits->len > 0) {
        event.rank = rankset_first(finding->culprits);
        event.host = snapshot_rank(diagnosis->state->snapshot, event.rank)->id.host;
    }
    g_autoptr(GArray) lines = evidence_all(fmt, finding);
    if (lines->len > 0) {
        event.call = g_array_index(lines, struct evidence, 0).what;
        event.location = fmt_take(fmt, format_location(g_array_index(lines, struct evidence, 0).location));
    }
    send_event(notifier, &event);
}

void notifier_report_hang(struct notifier *notifier, const struct diagnosis *diagnosis)
{
    notifier_store_report(notifier, diagnosis);
    LOCK(notifier);
    notifier->verdict = diagnosis->verdict;
    if (diagnosis->verdict != VERDICT_UNKNOWN)
        send_hang(notifier, diagnosis);
    g_autofree char *quiet = format_duration(notifier->pulse.quiet_ns);
    g_autofree char *heading = diagnosis->verdict == VERDICT_DEADLOCK
                                   ? g_strdup("some ranks can never continue")
                                   : g_strdup_printf("no progress was seen for %s", quiet);
    print(notifier, heading, notifier->findings ?: "");
}

void notifier_report_resumed(struct notifier *notifier)
{
    LOCK(notifier);
    g_autofree char *quiet = format_duration(notifier->pulse.quiet_ns);
    g_autofree char *message = g_strdup_printf("the job has moved again, after %s without progress", quiet);
    struct event event = event_new(EVENT_RESUMED);
    event.message = message;
    event.seen_ns = notifier->pulse.quiet_ns;
    if (notifier->verdict != VERDICT_UNKNOWN)
        send_event(notifier, &event);
    g_autofree char *body = g_strdup_printf("resumed: %s\n", message);
    print(notifier, "the last report is withdrawn", body);
    notifier->verdict = VERDICT_RUNNING;
}

void notifier_begin_job(struct notifier *notifier)
{
    notifier_store_report(notifier, NULL);
    LOCK(notifier);
    notifier->verdict = VERDICT_RUNNING;
    announce_anomalies(notifier, anomaly_detector_finish(notifier->anomalies));
    notifier->withheld += anomaly_detector_withheld(notifier->anomalies);
    anomaly_detector_free(notifier->anomalies);
    notifier->anomalies = anomaly_detector_new();
}

enum verdict notifier_verdict(struct notifier *notifier)
{
    LOCK(notifier);
    return notifier->verdict;
}

void notifier_flush(struct notifier *notifier)
{
    LOCK(notifier);
    if (notifier->sink)
        event_sink_flush(notifier->sink);
}

enum verdict notifier_end(struct notifier *notifier, const char *message, int status)
{
    g_mutex_lock(&notifier->lock);
    announce_anomalies(notifier, anomaly_detector_finish(notifier->anomalies));
    struct event event = event_new(EVENT_END);
    event.message = message;
    event.status = status;
    send_event(notifier, &event);
    const char *why = NULL;
    uint64_t lost = notifier->sink ? event_sink_undelivered(notifier->sink, &why) : 0;
    g_autofree char *count = format_count((int64_t)lost, "event");
    if (lost > 0)
        print_warning("dropped %s: %s", count, why);
    g_clear_pointer(&notifier->sink, event_sink_free);
    return notifier->verdict;
}
