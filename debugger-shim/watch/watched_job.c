#include "watch/watched_job.h"

#include "common/error.h"
#include "common/procfs.h"
#include "snapshot/compare.h"
#include "watch/deadlock_precheck.h"

/* A proof needs two looks, and more if the ranks seldom get a CPU. Once there is one, ranks that have just
 * joined the deadlock get only a little more time. */
#define BETWEEN_LOOKS_NS vigil_scaled(250 * MILLISECONDS)
enum { MOST_LOOKS = 12, MOST_LOOKS_WITH_A_PROOF = 4 };

struct ward *ward_new(struct live_job *live_job, uint64_t timeout_ns, struct reader_options reader,
                      struct bulletin *bulletin, struct heartbeat *heartbeat)
{
    struct ward *ward = g_new(struct ward, 1);
    *ward = (struct ward){ .live_job = live_job,
                           .vigil = vigil_new(timeout_ns),
                           .bulletin = bulletin,
                           .heartbeat = heartbeat,
                           .reader = reader,
                           .launcher_pid = live_job_get_job(live_job)->launcher_pid,
                           .deadlocked = rankset_new() };
    heartbeat_take_suspension(heartbeat);
    bulletin_begin_job(bulletin);
    return ward;
}

void ward_free(struct ward *ward)
{
    live_job_free(ward->live_job);
    vigil_free(ward->vigil);
    g_clear_pointer(&ward->sample, snapshot_free);
    g_array_unref(ward->deadlocked);
    g_free(ward);
}

bool ward_awaits_ranks(const struct ward *ward)
{
    return ward_is_spread(ward) && ward->launcher_pid &&
           ward->launcher_pid == live_job_get_job(ward->live_job)->launcher_pid &&
           !strchr("ZX", procfs_state(ward->launcher_pid));
}

bool ward_is_spread(const struct ward *ward)
{
    return live_job_get_job(ward->live_job)->local_job || !live_job_get_job(ward->live_job)->pid;
}

static bool is_stopped(pid_t pid)
{
    return pid && g_ascii_toupper(procfs_state(pid)) == 'T';
}

/* A starter that is being debugged keeps the ranks at its gate, just before MPI_Init. */
static bool is_at_gate(pid_t starter, const struct snapshot *snapshot)
{
    bool before_init = false;
    FOR_EACH (const struct rank, rank, snapshot->ranks)
        before_init |= rank_process_record(rank) && rank_process_record(rank)->main_thread == 0;
    g_autofree char *tracer = starter && before_init ? procfs_status(starter, "TracerPid") : NULL;
    return tracer && !g_str_equal(tracer, "0");
}

static bool is_held(const struct ward *ward, const struct snapshot *snapshot)
{
    FOR_EACH (const struct rank, rank, snapshot->ranks)
        FOR_EACH (const struct thread, thread, rank->threads)
            if (g_ascii_toupper(thread->state) == 'T')
                return true;
    const struct job *job = live_job_get_job(ward->live_job);
    return is_stopped(job->starter_pid) || is_stopped(job->launcher_pid) ||
           is_at_gate(job->starter_pid, snapshot);
}

static struct snapshot *take(struct ward *ward, enum collect_depth depth, const rankset *only, GError **error)
{
    heartbeat_set_looking(ward->heartbeat, true);
    SCOPED(snapshot) *snapshot = live_job_inspect(
        ward->live_job, &(struct collect_options){ depth | COLLECT_UNASKED, only, ward->reader }, error);
    heartbeat_set_looking(ward->heartbeat, false);
    if (!snapshot || live_job_get_job(ward->live_job)->launcher_pid == ward->launcher_pid)
        return g_steal_pointer(&snapshot);
    g_set_error(error, MPIWHY_ERROR, ERROR_GONE, "the job has ended, and another has begun");
    return NULL;
}

static void withdraw_if_disproved(struct ward *ward, bool moved)
{
    enum verdict standing = bulletin_verdict(ward->bulletin);
    if (standing == VERDICT_DEADLOCK ? !vigil_saw_move(ward->vigil, ward->deadlocked) : !moved)
        return;
    g_array_set_size(ward->deadlocked, 0);
    bulletin_keep(ward->bulletin, NULL);
    if (standing != VERDICT_RUNNING)
        bulletin_withdraw(ward->bulletin);
}

static void feed(struct ward *ward, const struct snapshot *snapshot)
{
    ward->is_held = is_held(ward, snapshot);
    bool paused = heartbeat_take_suspension(ward->heartbeat) || ward->is_held;
    withdraw_if_disproved(ward, vigil_feed(ward->vigil, snapshot, snapshot->time - ward->fed_at, paused));
    ward->fed_at = snapshot->time;
    bulletin_note_pulse(ward->bulletin,
                        (struct pulse_summary){ .size = snapshot_size(snapshot),
                                                .quiet_ns = vigil_quiet_ns(ward->vigil),
                                                .is_held = ward->is_held,
                                                .uses_mpi = vigil_uses_mpi(ward->vigil),
                                                .has_seen_progress = vigil_has_seen_progress(ward->vigil) });
}

/* Of a rank that is slow at this moment, or of none for -1. */
static void catch_stack(struct ward *ward, int rank)
{
    if (rank < 0)
        return;
    g_autoptr(rankset) only = rankset_new();
    rankset_add(only, rank);
    SCOPED(snapshot) *snapshot = take(ward, COLLECT_STACKS, only, NULL);
    if (snapshot)
        bulletin_feed_anomalies(ward->bulletin, snapshot);
}

static void find_who_is_awaited(struct ward *ward)
{
    g_autoptr(rankset) waiting = bulletin_wanted_records(ward->bulletin);
    SCOPED(snapshot) *records = waiting->len > 0 ? take(ward, COLLECT_RECORD, waiting, NULL) : NULL;
    SCOPED(wait_state) *wait_state = records ? wait_state_new(records) : NULL;
    if (wait_state)
        bulletin_feed_records(ward->bulletin, wait_state);
}

struct snapshot *ward_pulse(struct ward *ward, GError **error)
{
    struct snapshot *pulse = take(ward, COLLECT_PULSE, NULL, error);
    if (!pulse)
        return NULL;
    feed(ward, pulse);
    catch_stack(ward, bulletin_feed_anomalies(ward->bulletin, pulse));
    find_who_is_awaited(ward);
    return pulse;
}

static struct snapshot *look(struct ward *ward, enum collect_depth depth, const struct snapshot *earlier,
                             GError **error)
{
    struct snapshot *snapshot = take(ward, depth, NULL, error);
    if (!snapshot)
        return NULL;
    if (earlier)
        snapshot_compare(earlier, snapshot);
    feed(ward, snapshot);
    bulletin_feed_anomalies(ward->bulletin, snapshot);
    return snapshot;
}

void ward_sample(struct ward *ward)
{
    SCOPED(snapshot) *earlier = g_steal_pointer(&ward->sample);
    ward->sample = look(ward, COLLECT_QUICKLY, earlier, NULL);
    if (!ward->sample)
        return;
    if (earlier && vigil_quiet_ns(ward->vigil) > 0 && bulletin_verdict(ward->bulletin) != VERDICT_DEADLOCK) {
        SCOPED(diagnosis) *diagnosis = diagnose(ward->sample);
        bulletin_keep(ward->bulletin, diagnosis);
    }
    FOR_EACH (struct rank, rank, ward->sample->ranks)
        rank->progressed = false;
}

bool ward_suspects_deadlock(struct ward *ward)
{
    g_autoptr(rankset) waiting = vigil_waiting_ranks(ward->vigil);
    SCOPED(snapshot) *records = take(ward, COLLECT_RECORD, waiting, NULL);
    return !records || suspects_deadlock(records);
}

struct observation *ward_examine(struct ward *ward, bool twice, GError **error)
{
    SCOPED(observation) *seen = NULL;
    enum collect_depth depth = COLLECT_QUICKLY;
    for (int looks = 1;; looks++) {
        struct snapshot *snapshot = look(ward, depth, seen ? seen->snapshot : NULL, error);
        if (!snapshot)
            return NULL;
        g_clear_pointer(&seen, observation_free);
        seen = observation_new(snapshot);
        bool deepens = depth == COLLECT_QUICKLY && seen->diagnosis->needs_library_queues;
        bool has_proof = seen->diagnosis->verdict == VERDICT_DEADLOCK;
        bool needs_second = looks == 1 && (twice || has_proof);
        bool ripens = seen->diagnosis->needs_more_time && !ward->is_held &&
                      looks < (has_proof ? MOST_LOOKS_WITH_A_PROOF : MOST_LOOKS);
        if (!deepens && !needs_second && !ripens)
            return g_steal_pointer(&seen);
        depth = deepens ? COLLECT_ALL : depth;
        g_usleep(BETWEEN_LOOKS_NS / 1000);
    }
}

struct observation *ward_observe(struct ward *ward, bool is_asked, GError **error)
{
    heartbeat_set_looking(ward->heartbeat, true);
    enum collect_depth depth = COLLECT_QUICKLY | (is_asked ? 0 : COLLECT_UNASKED);
    struct observation *seen =
        observe(ward->live_job, (struct collect_options){ depth, NULL, ward->reader }, error);
    heartbeat_set_looking(ward->heartbeat, false);
    if (seen)
        feed(ward, seen->snapshot);
    return seen;
}

struct observation *ward_look_deeper(struct ward *ward, const struct observation *seen)
{
    struct snapshot *snapshot = look(ward, COLLECT_ALL, seen->snapshot, NULL);
    SCOPED(observation) *deeper = snapshot ? observation_new(snapshot) : NULL;
    return deeper && deeper->diagnosis->verdict == seen->diagnosis->verdict ? g_steal_pointer(&deeper) : NULL;
}
