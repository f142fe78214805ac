/* All that the watcher says, to the user and to monitoring. Any thread may call these. */
#pragma once

#include "inspect/until_verdict.h"
#include "watch/event_sink.h"

#include <stdio.h>

struct bulletin;

/* Reports go to `out`, and remarks to stderr. `outlet` may be NULL. This sends the `start` event. */
struct bulletin *bulletin_new(FILE *out, bool colour, struct outlet *outlet, const char *job, int64_t job_id);

struct pulse_summary {
    int size;
    uint64_t quiet_ns;
    bool is_held;
    bool uses_mpi;
    bool has_seen_progress;
};

void bulletin_note_pulse(struct bulletin *bulletin, struct pulse_summary pulse);

/* The job has ended or cannot be read, so the last pulse no longer speaks for it. */
void bulletin_note_missed_pulse(struct bulletin *bulletin);

/* Announces the anomalies that a pulse or a look shows. Returns a rank whose stack should be fed next, or -1.
 */
int bulletin_feed_anomalies(struct bulletin *bulletin, const struct snapshot *snapshot);
rankset *bulletin_wanted_records(struct bulletin *bulletin);
void bulletin_feed_records(struct bulletin *bulletin, const struct wait_state *wait_state);
void bulletin_attach_anomalies(struct bulletin *bulletin, struct snapshot *snapshot);

/* Makes these the latest findings. NULL says that the job has left them behind. */
void bulletin_keep(struct bulletin *bulletin, const struct diagnosis *diagnosis);
void bulletin_print_latest(struct bulletin *bulletin, const char *occasion);

/* Prints a hang and sends its event. The verdict stands until it is withdrawn, or another job begins. */
void bulletin_announce(struct bulletin *bulletin, const struct diagnosis *diagnosis);
void bulletin_withdraw(struct bulletin *bulletin);
void bulletin_begin_job(struct bulletin *bulletin);
enum verdict bulletin_verdict(struct bulletin *bulletin);

/* Sends the events that had to wait. */
void bulletin_flush(struct bulletin *bulletin);

/* Sends the `end` event, with the job's status or -1, closes the outlet, and returns the standing verdict.
 * Every later call waits for ever, so the process must exit. */
enum verdict bulletin_end(struct bulletin *bulletin, const char *message, int status);
