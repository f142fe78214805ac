/* One job under watch. Every pulse and look passes through here to the vigil and the bulletin. */
#pragma once

#include "watch/heartbeat.h"
#include "watch/notify.h"
#include "watch/schedule.h"

struct ward {
    struct live_job *live_job;
    struct vigil *vigil;
    struct bulletin *bulletin;
    struct heartbeat *heartbeat;
    struct reader_options reader;
    pid_t launcher_pid;
    uint64_t fed_at;
    bool is_held;
    struct snapshot *sample; /* the latest, or NULL */
    rankset *deadlocked; /* as announced */
};

/* Takes over the survey. */
struct ward *ward_new(struct live_job *live_job, uint64_t timeout_ns, struct reader_options reader,
                      struct bulletin *bulletin, struct heartbeat *heartbeat);
void ward_free(struct ward *ward);

/* Fails with ERROR_GONE also when a script has gone on to its next job. */
struct snapshot *ward_pulse(struct ward *ward, GError **error);

/* Whether pulses that find no ranks are worth repeating, with the agents that it has. */
bool ward_awaits_ranks(const struct ward *ward);

/* Whether reaching it takes more than this machine's /proc. */
bool ward_is_spread(const struct ward *ward);

void ward_sample(struct ward *ward);

/* Stops no rank. False when the waits that the latest pulse showed cannot be a deadlock. */
bool ward_suspects_deadlock(struct ward *ward);

/* One look if that rules out a deadlock and `twice` is false. Else a few, a quarter of a second apart. */
struct observation *ward_examine(struct ward *ward, bool twice, GError **error);

/* The looks that `mpiwhy diagnose` takes. */
struct observation *ward_observe(struct ward *ward, bool is_asked, GError **error);

/* One more look, at everything. NULL if it fails, or gives another verdict. */
struct observation *ward_look_deeper(struct ward *ward, const struct observation *seen);
