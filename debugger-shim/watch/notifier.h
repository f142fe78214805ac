/* Prints the watcher's reports, and sends its events. It also owns the anomaly detector, whose last anomalies
 * must be announced by whichever thread ends the process. Any thread may call these functions. */
#pragma once

#include "diagnose/diagnose.h"
#include "watch/event_sink.h"
#include "watch/progress.h"

#include <stdio.h>

/* Sends the `start` event. Reports go to `out`. `sink` may be NULL. */
void notifier_start(FILE *out, bool colour, struct event_sink *sink, const char *job, int64_t job_id);

/* Forgets the previous job of a script. */
void notifier_begin_job(void);

/* The status is what a report's heading says about the job. It is stale once a progress check has failed. */
void notifier_set_status(const struct job_progress *progress, bool is_suspended);
void notifier_mark_status_stale(void);

/* These lock the detector; see anomaly/detector.h. The first announces new anomalies, and returns the rank
 * whose stack is wanted, or -1. */
int notifier_feed_anomalies(const struct snapshot *snapshot);
rankset *notifier_wanted_records(void);
void notifier_feed_records(const struct wait_state *wait_state);
void notifier_attach_anomalies(struct snapshot *snapshot);

/* The latest report is kept as text, so that it can be printed at once when a signal comes. */
void notifier_store_report(const struct diagnosis *diagnosis);
void notifier_print_latest(const char *occasion);

/* Prints a hang and sends its event, unless it is a stall that has been reported already. */
void notifier_report_hang(const struct diagnosis *diagnosis);

/* A report on a job that makes progress outlasts that progress, until NULL replaces it. */
void notifier_store_running_report(const struct diagnosis *diagnosis);

/* The first sends an `anomaly` event, and the second prints the report that has just been stored. */
enum notice_kind { NOTICE_LOOP, NOTICE_WAIT, NOTICE_KINDS };
void notifier_send_notice(const struct diagnosis *diagnosis, enum notice_kind kind);
void notifier_print_running_report(void);

/* Drops the latest report, and says that the job has resumed if a hang was reported. */
void notifier_withdraw_report(void);

/* Sends the events that had to wait for their reader. */
void notifier_flush(void);

/* Sends the `end` event, with the job's exit status or -1, and returns the verdict that is still in force.
 * Every later call blocks for ever, so the process must exit. */
enum verdict notifier_end(const char *message, int status);
