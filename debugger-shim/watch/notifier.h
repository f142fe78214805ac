/* All that the watcher says, to the user and to monitoring. Any thread may call these. */
#pragma once

#include "inspect/until_verdict.h"
#include "watch/event_sink.h"

#include <stdio.h>

struct notifier;

/* Reports go to `out`, and remarks to stderr. `sink` may be NULL. This sends the `start` event. */
struct notifier *notifier_new(FILE *out, bool colour, struct event_sink *sink, const char *job,
                              int64_t job_id);

struct job_status {
    int size;
    uint64_t quiet_ns;
    bool is_held;
    bool uses_mpi;
    bool has_seen_progress;
};

void notifier_set_status(struct notifier *notifier, struct job_status pulse);

/* The job has ended or cannot be read, so the last pulse no longer speaks for it. */
void notifier_mark_status_stale(struct notifier *notifier);

/* Announces the anomalies that a pulse or a look shows. Returns a rank whose stack should be fed next, or -1.
 */
int notifier_feed_anomalies(struct notifier *notifier, const struct snapshot *snapshot);
rankset *notifier_wanted_records(struct notifier *notifier);
void notifier_feed_records(struct notifier *notifier, const struct wait_state *wait_state);
void notifier_attach_anomalies(struct notifier *notifier, struct snapshot *snapshot);

/* Makes these the latest findings. NULL says that the job has left them behind. */
void notifier_store_report(struct notifier *notifier, const struct diagnosis *diagnosis);
void notifier_print_latest(struct notifier *notifier, const char *occasion);

/* Prints a hang and sends its event. The verdict stands until it is withdrawn, or another job begins. */
void notifier_report_hang(struct notifier *notifier, const struct diagnosis *diagnosis);
void notifier_report_resumed(struct notifier *notifier);
void notifier_begin_job(struct notifier *notifier);
enum verdict notifier_verdict(struct notifier *notifier);

/* Sends the events that had to wait. */
void notifier_flush(struct notifier *notifier);

/* Sends the `end` event, with the job's status or -1, closes the outlet, and returns the standing verdict.
 * Every later call waits for ever, so the process must exit. */
enum verdict notifier_end(struct notifier *notifier, const char *message, int status);
