#include "watch/warnings.h"

#include "common/error.h"
#include "common/printable.h"
#include "report/build_hints.h"

/* A job needs some time to start, and its ranks may be unreadable meanwhile. */
#define STARTUP_US (10 * G_TIME_SPAN_SECOND)

void warn_if_unreadable(const char *what, const char *reason)
{
    static gint64 since_us;
    static bool has_warned;
    gint64 now = g_get_monotonic_time();
    since_us = reason ? since_us ?: now : 0;
    if (reason && !has_warned && now - since_us >= STARTUP_US) {
        print_warning("cannot watch %s: %s", what, reason);
        has_warned = true;
    }
}

void warn_if_ranks_unreadable(const struct snapshot *snapshot)
{
    g_autoptr(rankset) unread = rankset_new();
    for (int i = 0; i < snapshot_size(snapshot); i++)
        if (snapshot_rank(snapshot, i)->presence == RANK_UNREAD)
            rankset_add(unread, i);
    g_autofree char *ranks = unread->len > 0 ? rankset_format_with_noun(unread) : NULL;
    warn_if_unreadable(ranks, ranks ? snapshot_rank(snapshot, rankset_first(unread))->unread_reason : NULL);
}

/* Returns NULL for a rank whose calls are recorded, or may be later. */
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
    bool has_comms = rank->queues.comms && rank->queues.comms->len > 0;
    return process->main_thread == 0 && (has_comms || build_has_static_mpi(rank))
               ? "its MPI calls bypass the recorder, as when MPI is linked statically"
               : NULL;
}

/* Such ranks are normal for plain `mpiwhy watch`. Only `run` and --kill promise more than they allow. */
void warn_if_unrecorded(const struct watch_options *options, const struct snapshot *snapshot)
{
    static bool has_warned;
    if (has_warned || !snapshot || !(options->starter || options->kill))
        return;
    g_autoptr(rankset) unrecorded = rankset_new();
    for (int i = 0; i < snapshot_size(snapshot); i++)
        if (why_unrecorded(snapshot_rank(snapshot, i)))
            rankset_add(unrecorded, i);
    has_warned = unrecorded->len > 0;
    g_autofree char *ranks = has_warned ? rankset_format_with_noun(unrecorded) : NULL;
    if (ranks)
        print_warning("cannot prove a deadlock of %s%s: %s", ranks,
                      options->kill ? ", and --kill will not end the job for a stall" : "",
                      why_unrecorded(snapshot_rank(snapshot, rankset_first(unrecorded))));
}

/* The command may start its job where we cannot see it, as sbatch, ssh and docker do. */
void warn_if_no_job_starts(const struct watch_options *options, bool has_found_job)
{
    static gint64 began_us;
    static bool is_done;
    began_us = began_us ?: g_get_monotonic_time();
    is_done |= has_found_job || !(options->kill || options->timeout || options->save || options->events);
    if (is_done || g_get_monotonic_time() - began_us < STARTUP_US)
        return;
    is_done = true;
    print_warning("nothing is watched yet, since the command has started no MPI job here; if it starts one "
                  "elsewhere, put `mpiwhy run` directly before that launcher");
}

/* Signal 0 only tests the permission. An unreachable node gets a warning of its own. */
void warn_if_kill_is_denied(const struct watch_options *options, struct live_job *live_job)
{
    static bool has_tested;
    if (!options->kill || has_tested || live_job_get_job(live_job)->ranks->len == 0)
        return;
    has_tested = true;
    g_autoptr(GError) error = NULL;
    if (!live_job_signal(live_job, 0, &error) && error->code == ERROR_DENIED)
        print_warning("--kill will not be able to end the job: %s; run mpiwhy as the job's owner",
                      error->message);
}
