/* One job under watch. Every pulse and look passes through here to the vigil and the bulletin. */
#pragma once

#include "watch/heartbeat.h"
#include "watch/notifier.h"
#include "watch/schedule.h"

struct watched_job {
    struct live_job *live_job;
    struct schedule *schedule;
    struct notifier *notifier;
    struct heartbeat *heartbeat;
    struct reader_options reader;
    pid_t launcher_pid;
    uint64_t fed_at;
    bool is_held;
    struct snapshot *sample; /* the latest, or NULL */
    rankset *deadlocked; /* as announced */
};

/* Takes over the survey. */
struct watched_job *watched_job_new(struct live_job *live_job, uint64_t timeout_ns,
                                    struct reader_options reader, struct notifier *notifier,
                                    struct heartbeat *heartbeat);
void watched_job_free(struct watched_job *watched);

/* Fails with ERROR_GONE also when a script has gone on to its next job. */
struct snapshot *watched_job_check_progress(struct watched_job *watched, GError **error);

/* Whether pulses that find no ranks are worth repeating, with the agents that it has. */
bool watched_job_may_get_ranks(const struct watched_job *watched);

/* Whether reaching it takes more than this machine's /proc. */
bool watched_job_is_multinode(const struct watched_job *watched);

void watched_job_sample(struct watched_job *watched);

/* Stops no rank. False when the waits that the latest pulse showed cannot be a deadlock. */
bool watched_job_may_be_deadlocked(struct watched_job *watched);

/* One look if that rules out a deadlock and `twice` is false. Else a few, a quarter of a second apart. */
struct diagnosed_snapshot *watched_job_inspect(struct watched_job *watched, bool twice, GError **error);

/* The looks that `mpiwhy diagnose` takes. */
struct diagnosed_snapshot *watched_job_diagnose(struct watched_job *watched, bool is_asked, GError **error);

/* One more look, at everything. NULL if it fails, or gives another verdict. */
struct diagnosed_snapshot *watched_job_inspect_fully(struct watched_job *watched,
                                                     const struct diagnosed_snapshot *seen);
