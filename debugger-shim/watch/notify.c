#include "watch/notify.h"

#include "anomaly/detector.h"
#include "common/printable.h"
#include "report/format.h"
#include "report/text/anomalies.h"
#include "report/text/diagnosis.h"
#include "report/text/evidence.h"
#include "report/text/explain.h"

#include <stdlib.h>

struct bulletin {
    GMutex lock;
    FILE *out;
    bool colour;
    struct outlet *outlet;
    const char *job;
    int64_t job_id;

    struct pulse_summary pulse; /* the latest; of size 0 before the first */
    int64_t pulsed_us;
    bool has_missed_pulse;
    char *findings; /* the report on the latest look, or NULL */
    int64_t found_us;
    enum verdict verdict;
    struct anomalies *anomalies;
    uint64_t withheld; /* in earlier jobs */
};

#define LOCK(bulletin) g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&(bulletin)->lock)

static void send_event(struct bulletin *bulletin, struct event *event)
{
    event->job_id = bulletin->job_id;
    event->size = bulletin->pulse.size;
    event->withheld = bulletin->withheld + anomalies_withheld(bulletin->anomalies);
    if (bulletin->outlet)
        outlet_put(bulletin->outlet, event);
}

/* In one write, and with the time, since it lands amid the job's own output. */
static void print(struct bulletin *bulletin, const char *heading, const char *body)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *time = g_date_time_format(now, "%F %T");
    g_autofree char *text = g_strdup_printf("mpiwhy: %s, job %s: %s\n%s", time, bulletin->job, heading, body);
    fputs(text, bulletin->out);
    fflush(bulletin->out);
}

struct bulletin *bulletin_new(FILE *out, bool colour, struct outlet *outlet, const char *job, int64_t job_id)
{
    struct bulletin *bulletin = g_new(struct bulletin, 1);
    *bulletin = (struct bulletin){ .out = out,
                                   .colour = colour,
                                   .outlet = outlet,
                                   .job = job,
                                   .job_id = job_id,
                                   .anomalies = anomalies_new() };
    g_mutex_init(&bulletin->lock);
    g_autofree char *message = g_strdup_printf("watching job %s", job);
    struct event event = event_new(EVENT_START);
    event.message = message;
    send_event(bulletin, &event);
    return bulletin;
}

void bulletin_note_pulse(struct bulletin *bulletin, struct pulse_summary pulse)
{
    LOCK(bulletin);
    bulletin->pulse = pulse;
    bulletin->pulsed_us = g_get_monotonic_time();
    bulletin->has_missed_pulse = false;
}

void bulletin_note_missed_pulse(struct bulletin *bulletin)
{
    LOCK(bulletin);
    bulletin->has_missed_pulse = true;
}

/* Takes over the array. */
static void announce_anomalies(struct bulletin *bulletin, GArray *anomalies)
{
    FOR_EACH (const struct anomaly, anomaly, anomalies) {
        g_autofree char *sentence = anomaly_sentence(anomaly), *stack = anomaly_stack(anomaly);
        g_autofree char *earlier_calls = anomaly_earlier_calls(anomaly);
        g_autofree char *location = words_place(anomaly_place(&anomaly->at));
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
        send_event(bulletin, &event);
        report_anomaly(anomaly, "mpiwhy: ",
                       &(struct report_options){ .out = bulletin->out, .colour = bulletin->colour });
        fflush(bulletin->out);
    }
    g_array_unref(anomalies);
}

int bulletin_feed_anomalies(struct bulletin *bulletin, const struct snapshot *snapshot)
{
    LOCK(bulletin);
    announce_anomalies(bulletin, anomalies_feed(bulletin->anomalies, snapshot));
    return anomalies_wanted_stack(bulletin->anomalies);
}

rankset *bulletin_wanted_records(struct bulletin *bulletin)
{
    LOCK(bulletin);
    return anomalies_wanted_records(bulletin->anomalies);
}

void bulletin_feed_records(struct bulletin *bulletin, const struct wait_state *wait_state)
{
    LOCK(bulletin);
    anomalies_feed_records(bulletin->anomalies, wait_state);
}

void bulletin_attach_anomalies(struct bulletin *bulletin, struct snapshot *snapshot)
{
    LOCK(bulletin);
    anomalies_attach(bulletin->anomalies, snapshot);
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

void bulletin_keep(struct bulletin *bulletin, const struct diagnosis *diagnosis)
{
    char *findings = diagnosis ? render(diagnosis, bulletin->colour) : NULL;
    LOCK(bulletin);
    free(bulletin->findings);
    bulletin->findings = findings;
    bulletin->found_us = g_get_monotonic_time();
}

static uint64_t ns_since(int64_t moment_us)
{
    return (g_get_monotonic_time() - moment_us) * 1000;
}

static char *describe_pulse(const struct pulse_summary *pulse)
{
    g_autofree char *quiet = words_duration(pulse->quiet_ns);
    if (pulse->is_held)
        return g_strdup("it was suspended, held by a debugger, or writing a core");
    if (!pulse->uses_mpi)
        return g_strdup("no rank was seen using MPI");
    return pulse->has_seen_progress && pulse->quiet_ns < SECONDS
               ? g_strdup("it was making progress")
               : g_strdup_printf("no progress was seen for %s", quiet);
}

static char *describe_job(const struct bulletin *bulletin)
{
    if (bulletin->pulse.size == 0)
        return g_strdup("no rank has been seen");
    if (!bulletin->has_missed_pulse)
        return describe_pulse(&bulletin->pulse);
    g_autofree char *pulse = describe_pulse(&bulletin->pulse);
    g_autofree char *age = words_duration(ns_since(bulletin->pulsed_us));
    return g_strdup_printf("when its ranks were last seen, %s ago, %s", age, pulse);
}

void bulletin_print_latest(struct bulletin *bulletin, const char *occasion)
{
    LOCK(bulletin);
    uint64_t age_ns = ns_since(bulletin->found_us);
    g_autofree char *job = describe_job(bulletin), *age = words_duration(age_ns);
    g_autofree char *heading = bulletin->findings && age_ns >= SECONDS
                                   ? g_strdup_printf("%s; %s; this was found %s ago", occasion, job, age)
                                   : g_strdup_printf("%s; %s", occasion, job);
    print(bulletin, heading, bulletin->findings ?: "");
}

static void send_hang(struct bulletin *bulletin, const struct diagnosis *diagnosis)
{
    SCOPED(formatter) *fmt = formatter_new(diagnosis->state);
    const struct finding *finding = &g_array_index(diagnosis->findings, struct finding, 0);
    struct event event = event_new(diagnosis->verdict == VERDICT_DEADLOCK ? EVENT_DEADLOCK : EVENT_STALLED);
    event.message = explain_finding(fmt, finding).headline;
    event.cause = cause_name(finding->cause);
    event.culprits = fmt_take(fmt, rankset_format(finding->culprits));
    event.waiting = fmt_take(fmt, rankset_format(finding->waiting));
    event.seen_ns = bulletin->pulse.quiet_ns;
    if (finding->culprits->len > 0) {
        event.rank = rankset_first(finding->culprits);
        event.host = snapshot_rank(diagnosis->state->snapshot, event.rank)->id.host;
    }
    g_autoptr(GArray) lines = evidence_all(fmt, finding);
    if (lines->len > 0) {
        event.call = g_array_index(lines, struct evidence, 0).what;
        event.location = fmt_take(fmt, words_place(g_array_index(lines, struct evidence, 0).location));
    }
    send_event(bulletin, &event);
}

void bulletin_announce(struct bulletin *bulletin, const struct diagnosis *diagnosis)
{
    bulletin_keep(bulletin, diagnosis);
    LOCK(bulletin);
    bulletin->verdict = diagnosis->verdict;
    if (diagnosis->verdict != VERDICT_UNKNOWN)
        send_hang(bulletin, diagnosis);
    g_autofree char *quiet = words_duration(bulletin->pulse.quiet_ns);
    g_autofree char *heading = diagnosis->verdict == VERDICT_DEADLOCK
                                   ? g_strdup("some ranks can never continue")
                                   : g_strdup_printf("no progress was seen for %s", quiet);
    print(bulletin, heading, bulletin->findings ?: "");
}

void bulletin_withdraw(struct bulletin *bulletin)
{
    LOCK(bulletin);
    g_autofree char *quiet = words_duration(bulletin->pulse.quiet_ns);
    g_autofree char *message = g_strdup_printf("the job has moved again, after %s without progress", quiet);
    struct event event = event_new(EVENT_RESUMED);
    event.message = message;
    event.seen_ns = bulletin->pulse.quiet_ns;
    if (bulletin->verdict != VERDICT_UNKNOWN)
        send_event(bulletin, &event);
    g_autofree char *body = g_strdup_printf("resumed: %s\n", message);
    print(bulletin, "the last report is withdrawn", body);
    bulletin->verdict = VERDICT_RUNNING;
}

void bulletin_begin_job(struct bulletin *bulletin)
{
    bulletin_keep(bulletin, NULL);
    LOCK(bulletin);
    bulletin->verdict = VERDICT_RUNNING;
    announce_anomalies(bulletin, anomalies_finish(bulletin->anomalies));
    bulletin->withheld += anomalies_withheld(bulletin->anomalies);
    anomalies_free(bulletin->anomalies);
    bulletin->anomalies = anomalies_new();
}

enum verdict bulletin_verdict(struct bulletin *bulletin)
{
    LOCK(bulletin);
    return bulletin->verdict;
}

void bulletin_flush(struct bulletin *bulletin)
{
    LOCK(bulletin);
    if (bulletin->outlet)
        outlet_flush(bulletin->outlet);
}

enum verdict bulletin_end(struct bulletin *bulletin, const char *message, int status)
{
    g_mutex_lock(&bulletin->lock);
    announce_anomalies(bulletin, anomalies_finish(bulletin->anomalies));
    struct event event = event_new(EVENT_END);
    event.message = message;
    event.status = status;
    send_event(bulletin, &event);
    const char *why = NULL;
    uint64_t lost = bulletin->outlet ? outlet_undelivered(bulletin->outlet, &why) : 0;
    g_autofree char *count = words_count((int64_t)lost, "event");
    if (lost > 0)
        print_warning("dropped %s: %s", count, why);
    g_clear_pointer(&bulletin->outlet, outlet_free);
    return bulletin->verdict;
}
