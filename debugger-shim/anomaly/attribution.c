#include "anomaly/attribution.h"

#include "anomaly/outliers.h"

/* On an overloaded machine a rank gets only part of a CPU, so a longer interval needs less own time. */
#define OVERLOADED_FLOOR_NS (2 * ANOMALY_FLOOR_NS)
#define OVERLOADED_OWN_NS (100 * MILLISECONDS)

/* A call needs all its ranks on a CPU at once, so overload can explain a slow one, up to this length. */
#define LONGEST_OVERLOADED_CALL_NS (5 * SECONDS)

/* What a rank did during the suspect interval. If it has several long intervals, the last role here wins. */
enum incident_role { ROLE_KEPT_RUNNING, ROLE_UNRELATED, ROLE_WAITED, ROLE_SLOW };

struct attribution {
    const struct snapshot *snapshot;
    struct incident incident;
    uint8_t *roles; /* an enum incident_role for each rank */
    const rankset *awaited; /* NULL if we do not know which ranks the others waited for */
    int timed_count, gone_count; /* of ranks with timing statistics, and of ranks that have exited */
};

static uint64_t overlap(const struct interval *some, const struct interval *other)
{
    return MAX(MIN(interval_end(some), interval_end(other)) - MAX(some->began, other->began), 0);
}

static bool has_enough_own_time(const struct interval *interval)
{
    return !interval->suspended &&
           interval->own_ns >=
               (interval->length >= OVERLOADED_FLOOR_NS ? OVERLOADED_OWN_NS : ANOMALY_FLOOR_NS);
}

static bool is_slow_by_itself(const struct interval *compute)
{
    return has_enough_own_time(compute) && compute->own_ns / ANOMALY_MARGIN >= compute->usual_ns;
}

/* An interval that ends in a call never made before probably begins a new phase of the program. It is blamed
 * only if other ranks wait unusually long for it. */
static bool lacks_history(const struct interval *compute)
{
    return compute->rarity == RARITY_UNKNOWN ||
           (compute->rarity == RARITY_OUTLIER && (compute->row->flags & SPAN_NEW_PATH));
}

bool attribution_is_suspect(const struct interval *interval)
{
    return interval->is_new && interval->rarity == RARITY_OUTLIER &&
           (!interval_is_compute(interval) || (is_slow_by_itself(interval) && !lacks_history(interval)));
}

/* A rank with a different task often computes for long, and an idle rank has one endless interval. Neither
 * has anything to do with the suspect. */
static enum incident_role role_of(const struct interval *interval, const struct interval *suspect)
{
    bool is_routine = interval->rarity == RARITY_USUAL && interval->length >= ANOMALY_FLOOR_NS;
    if (interval->length / ANOMALY_MARGIN > suspect->length && interval->rarity != RARITY_OUTLIER)
        return ROLE_UNRELATED;
    if (!interval_is_compute(interval))
        return ROLE_WAITED;
    return is_routine && interval_is_compute(suspect) && interval->row->site != suspect->row->site
               ? ROLE_UNRELATED
               : ROLE_SLOW;
}

static void find_overlapping(struct attribution *attribution, const struct interval *suspect,
                             GArray *intervals)
{
    FOR_EACH (struct interval, interval, intervals) {
        if (overlap(interval, suspect) < suspect->length / ANOMALY_MARGIN)
            continue;
        enum incident_role role = role_of(interval, suspect);
        attribution->roles[interval->rank] = MAX(attribution->roles[interval->rank], role);
        if (role != ROLE_UNRELATED) {
            interval->is_new = false;
            g_array_append_vals(attribution->incident.overlapping, interval, 1);
        }
    }
}

static rankset *ranks_with_role(const struct attribution *attribution, enum incident_role role, int except)
{
    rankset *ranks = rankset_new();
    for (int i = 0; i < snapshot_size(attribution->snapshot); i++)
        if (attribution->roles[i] == role && i != except &&
            rank_has_flag(snapshot_rank(attribution->snapshot, i), PROCESS_TIMED))
            rankset_add(ranks, i);
    return ranks;
}

static int count_with_role(const struct attribution *attribution, enum incident_role role)
{
    g_autoptr(rankset) ranks = ranks_with_role(attribution, role, -1);
    return (int)rankset_size(ranks);
}

/* A rank that yields between polls uses almost no CPU time. If it had been paused, one of its polls or one of
 * the intervals between them would be long. */
static bool some_rank_kept_polling(const struct attribution *attribution)
{
    g_autoptr(rankset) in_long_interval = rankset_new();
    FOR_EACH (const struct interval, interval, attribution->incident.overlapping)
        if (!(interval->row->flags & SPAN_POLLS))
            rankset_append_unsorted(in_long_interval, interval->rank);
    rankset_normalize(in_long_interval);
    FOR_EACH (const struct interval, interval, attribution->incident.overlapping)
        if (!rankset_has(in_long_interval, interval->rank))
            return true;
    return false;
}

/* Ranks spin while they wait. If none of them ran, the whole job was frozen or suspended. */
static bool job_paused(const struct attribution *attribution, const struct interval *suspect)
{
    FOR_EACH (const struct interval, interval, attribution->incident.overlapping)
        if (interval->ran)
            return false;
    if (some_rank_kept_polling(attribution))
        return false;
    return attribution->timed_count > 1
               ? 2 * count_with_role(attribution, ROLE_KEPT_RUNNING) < attribution->timed_count
               : !suspect->was_seen_open;
}

static GArray *earlier_calls(const struct snapshot *snapshot, const struct interval *interval)
{
    struct recorder_table *const *record = snapshot_rank(snapshot, interval->rank)->queues.record;
    ptrdiff_t index = interval->row - (const struct record_span *)record[RECORD_SPANS]->data;
    GArray *calls = g_array_new(FALSE, FALSE, sizeof(struct anomaly_call));
    FOR_EACH (const struct record_earlier_call, row, record[RECORD_EARLIER_CALLS]) {
        struct anomaly_call call = call_at_site(snapshot, row->call, row->site);
        if (row->span == index && call.call && calls->len < RECORD_TRAIL_CALLS)
            g_array_append_val(calls, call);
    }
    return calls;
}

/* `own` is the culprit's interval, or NULL if it had no long one. */
static void blame(struct attribution *attribution, enum anomaly_kind kind, int culprit,
                  const struct interval *own, const struct interval *measured)
{
    const struct snapshot *snapshot = attribution->snapshot;
    const struct rank *rank = snapshot_rank(snapshot, culprit);
    attribution->incident.measured = measured;
    attribution->incident.tid = own ? own->row->tid : rank_process_record(rank)->main_thread;
    attribution->incident.anomaly = (struct anomaly){
        .kind = kind,
        .rank = culprit,
        .pid = rank->id.pid,
        .host = rank->id.host,
        .at = call_at_site(snapshot, measured->row->call, measured->row->site),
        .next = call_at_site(snapshot, measured->row->next_call, measured->row->next_site),
        .time = MAX(measured->began, 0),
        .seen_ns = measured->length,
        .usual_ns = measured->usual_ns,
        .samples = measured->samples,
        .cpu_ns = own ? own->cpu_ns : 0,
        .ongoing = interval_is_open(measured),
        .maybe_suspended = own && !own->was_seen_open && !own->ran,
        .waiting = ranks_with_role(attribution, ROLE_WAITED, culprit),
        .also_late = kind == ANOMALY_SLOW_CALL
                         ? NULL
                         : ranks_with_role(attribution, own ? ROLE_SLOW : ROLE_KEPT_RUNNING, culprit),
        .earlier = own ? earlier_calls(snapshot, own) : NULL,
    };
}

/* While a compute interval is open, only the calls that other ranks wait in show whether the job has left its
 * main loop. */
static bool others_left_the_loop(const struct attribution *attribution)
{
    bool any_in_new_call = false;
    FOR_EACH (const struct interval, interval, attribution->incident.overlapping) {
        if (!interval_is_compute(interval) &&
            (interval->rarity == RARITY_OUTLIER || interval->rarity == RARITY_RECURRING))
            return false;
        any_in_new_call |= !interval_is_compute(interval) && interval->rarity == RARITY_UNKNOWN;
    }
    return any_in_new_call;
}

/* If most ranks compute for long at once, that is a phase of the job, and no rank is late. */
static void blame_compute(struct attribution *attribution, const struct interval *compute,
                          const struct interval *suspect)
{
    int slow = count_with_role(attribution, ROLE_SLOW);
    if (slow > 1 && 2 * slow > attribution->timed_count - count_with_role(attribution, ROLE_UNRELATED))
        return;
    if (interval_is_open(compute) && others_left_the_loop(attribution))
        return;
    bool has_history = compute->rarity == RARITY_OUTLIER;
    blame(attribution, has_history ? ANOMALY_SLOW_COMPUTE : ANOMALY_LATE_RANK, compute->rank, compute,
          has_history ? compute : suspect);
}

/* The records show who was awaited only if they were read during the wait, and cover every awaited rank that
 * was itself waiting. */
static const rankset *awaited_during(const struct attribution *attribution, const struct interval *call,
                                     const struct awaited_ranks *waits)
{
    if (!waits->waiters || waits->time <= call->began || waits->time > interval_end(call) ||
        !rankset_has(waits->waiters, call->rank))
        return NULL;
    FOR_EACH (const struct interval, interval, attribution->incident.overlapping)
        if (!interval_is_compute(interval) && rankset_has(waits->awaited, interval->rank) &&
            !rankset_has(waits->waiters, interval->rank))
            return NULL;
    return waits->awaited;
}

static bool may_be_awaited(const struct attribution *attribution, int rank)
{
    return !attribution->awaited || rankset_has(attribution->awaited, rank);
}

static const struct interval *longest_awaited_compute(const struct attribution *attribution,
                                                      const struct interval *wait)
{
    const struct interval *longest = NULL;
    FOR_EACH (const struct interval, interval, attribution->incident.overlapping)
        if (interval_is_compute(interval) && may_be_awaited(attribution, interval->rank) &&
            (!longest || overlap(interval, wait) > overlap(longest, wait)))
            longest = interval;
    return longest;
}

static bool overload_explains(const struct attribution *attribution, const struct interval *suspect)
{
    FOR_EACH (const struct interval, interval, attribution->incident.overlapping)
        if (interval->suspended ||
            (interval->own_ns < interval->length / 2 && suspect->length < LONGEST_OVERLOADED_CALL_NS))
            return true;
    return false;
}

static bool all_have_enough_own_time(const struct attribution *attribution)
{
    FOR_EACH (const struct interval, interval, attribution->incident.overlapping)
        if (!has_enough_own_time(interval))
            return false;
    return true;
}

/* A rank that is slow in one call keeps the others waiting in theirs, so the call with the fewest ranks in it
 * is the likeliest cause. */
static const struct interval *least_common_call(const struct attribution *attribution,
                                                const struct interval *suspect)
{
    g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
    FOR_EACH (const struct interval, interval, attribution->incident.overlapping) {
        void *site = GSIZE_TO_POINTER(interval->row->site);
        g_hash_table_insert(counts, site, (char *)g_hash_table_lookup(counts, site) + 1);
    }
    const struct interval *rarest = suspect;
    FOR_EACH (const struct interval, interval, attribution->incident.overlapping)
        if (interval->rarity == RARITY_OUTLIER && !interval_is_compute(interval) &&
            g_hash_table_lookup(counts, GSIZE_TO_POINTER(interval->row->site)) <
                g_hash_table_lookup(counts, GSIZE_TO_POINTER(rarest->row->site)))
            rarest = interval;
    return rarest;
}

static void blame_call(struct attribution *attribution, const struct interval *call,
                       const struct awaited_ranks *waits)
{
    attribution->awaited = awaited_during(attribution, call, waits);
    const struct interval *compute = longest_awaited_compute(attribution, call);
    if (compute && overlap(compute, call) >= call->length / 2) {
        if (lacks_history(compute) && is_slow_by_itself(compute))
            blame_compute(attribution, compute, call);
        return;
    }
    /* When a rank dies, the others wait until the launcher ends the job. That is no anomaly. */
    if (interval_is_open(call) && attribution->gone_count > 0)
        return;
    /* A rank can also be late without any long interval, by making many calls that the others do not. */
    FOR_EACH (const struct interval, interval, attribution->incident.overlapping)
        if (attribution->roles[interval->rank] == ROLE_SLOW)
            attribution->roles[interval->rank] = ROLE_KEPT_RUNNING;
    for (int rank = 0; rank < snapshot_size(attribution->snapshot); rank++)
        if (attribution->roles[rank] == ROLE_KEPT_RUNNING && !may_be_awaited(attribution, rank))
            attribution->roles[rank] = ROLE_UNRELATED;
    g_autoptr(rankset) busy = ranks_with_role(attribution, ROLE_KEPT_RUNNING, -1);
    if (busy->len > 0 && 2 * (int)rankset_size(busy) <= attribution->timed_count &&
        attribution->timed_count == snapshot_size(attribution->snapshot)) {
        if (all_have_enough_own_time(attribution) || !overload_explains(attribution, call))
            blame(attribution, ANOMALY_LATE_RANK, rankset_first(busy), NULL, call);
    } else if (!overload_explains(attribution, call)) {
        call = least_common_call(attribution, call);
        blame(attribution, ANOMALY_SLOW_CALL, call->rank, call, call);
    }
}

struct incident attribution_explain(const struct interval *suspect, GArray *intervals,
                                    const struct snapshot *snapshot, const struct awaited_ranks *waits)
{
    g_autofree uint8_t *roles = g_malloc0(snapshot_size(snapshot));
    GArray *overlapping = g_array_new(FALSE, FALSE, sizeof(struct interval));
    struct attribution attribution = { .snapshot = snapshot,
                                       .incident.overlapping = overlapping,
                                       .roles = roles };
    FOR_EACH (const struct rank, rank, snapshot->ranks) {
        attribution.timed_count += rank_has_flag(rank, PROCESS_TIMED);
        attribution.gone_count += rank->presence == RANK_GONE;
    }
    find_overlapping(&attribution, suspect, intervals);
    if (job_paused(&attribution, suspect))
        return attribution.incident;
    if (interval_is_compute(suspect))
        blame_compute(&attribution, suspect, suspect);
    else
        blame_call(&attribution, suspect, waits);
    return attribution.incident;
}

void incident_clear(struct incident *incident)
{
    g_clear_pointer(&incident->overlapping, g_array_unref);
    anomaly_clear(&incident->anomaly);
}
