#include "anomaly/attribution.h"

#include "anomaly/outliers.h"

/* On a crowded machine a rank gets a part of a CPU, so a longer gap needs less time of its own. */
#define OVERLOADED_FLOOR_NS (2 * ANOMALY_FLOOR_NS)
#define OVERLOADED_OWN_NS (100 * MILLISECONDS)

/* A call needs all its ranks on a CPU at once, so crowding excuses it, up to this length. */
#define LONGEST_OVERLOADED_CALL_NS (5 * SECONDS)

enum incident_role { ROLE_KEPT_RUNNING, ROLE_UNRELATED, ROLE_WAITED, ROLE_SLOW };

struct attribution {
    const struct snapshot *snapshot;
    struct incident incident;
    uint8_t *roles; /* of each rank */
    const rankset *awaited; /* NULL when it is not known who the waits were for */
    int timed, unread, gone; /* how many ranks are */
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

/* A gap that ends in a call never made before is a new phase of the program, unless others stumble on it. */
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

/* A rank with other work has long gaps as a matter of course, and an idle one has a span without end. */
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
        if (role != ROLE_UNRELATED)
            g_ptr_array_add(attribution->incident.overlapping, interval);
    }
}

#define FOR_EACH_OVERLAPPING(interval, attribution) \
    for (struct interval **interval##_at = (struct interval **)(attribution)->incident.overlapping->pdata, \
                         **interval##_end = interval##_at + (attribution)->incident.overlapping->len, \
                         *(interval); \
         interval##_at != interval##_end && ((interval) = *interval##_at); interval##_at++)

static rankset *ranks_with_role(const struct attribution *attribution, enum incident_role role, int except)
{
    rankset *ranks = rankset_new();
    for (int i = 0; i < snapshot_size(attribution->snapshot); i++)
        if (attribution->roles[i] == role && i != except &&
            rank_has_timing(snapshot_rank(attribution->snapshot, i)))
            rankset_add(ranks, i);
    return ranks;
}

static int count_with_role(const struct attribution *attribution, enum incident_role role)
{
    g_autoptr(rankset) ranks = ranks_with_role(attribution, role, -1);
    return (int)rankset_size(ranks);
}

/* A poller that yields uses next to no CPU time. Had it been paused, one of its polls or gaps would be long.
 */
static bool some_rank_kept_polling(const struct attribution *attribution)
{
    g_autoptr(rankset) in_long_interval = rankset_new();
    FOR_EACH_OVERLAPPING(interval, attribution)
    if (!(interval->row->flags & SPAN_POLLS))
        rankset_append_unsorted(in_long_interval, interval->rank);
    rankset_normalize(in_long_interval);
    FOR_EACH_OVERLAPPING(interval, attribution)
    if (!rankset_has(in_long_interval, interval->rank))
        return true;
    return false;
}

/* Ranks that wait for another spin. If none ran, the job was frozen, or suspended along with us. */
static bool job_paused(const struct attribution *attribution, const struct interval *suspect)
{
    FOR_EACH_OVERLAPPING(interval, attribution)
    if (interval->ran)
        return false;
    if (some_rank_kept_polling(attribution))
        return false;
    return attribution->timed > 1 ? 2 * count_with_role(attribution, ROLE_KEPT_RUNNING) < attribution->timed
                                  : !suspect->was_seen_open;
}

static GArray *earlier_calls(const struct snapshot *snapshot, const struct interval *interval)
{
    struct record_rows *const *record = snapshot_rank(snapshot, interval->rank)->queues.record;
    ptrdiff_t index = interval->row - (const struct record_span *)record[RECORD_SPANS]->data;
    GArray *calls = g_array_new(FALSE, FALSE, sizeof(struct anomaly_call));
    FOR_EACH (const struct record_earlier_call, row, record[RECORD_EARLIER_CALLS]) {
        struct anomaly_call call = call_at_site(snapshot, row->call, row->site);
        if (row->span == index && call.call && calls->len < RECORD_TRAIL_CALLS)
            g_array_append_val(calls, call);
    }
    return calls;
}

/* `own` is the culprit's span, or NULL if it had none. */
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

/* Until a gap ends, only the calls that others wait in tell whether the job has left its loop. */
static bool others_left_the_loop(const struct attribution *attribution)
{
    bool any_in_new_call = false;
    FOR_EACH_OVERLAPPING(interval, attribution)
    {
        if (!interval_is_compute(interval) &&
            (interval->rarity == RARITY_OUTLIER || interval->rarity == RARITY_RECURRING))
            return false;
        any_in_new_call |= !interval_is_compute(interval) && interval->rarity == RARITY_UNKNOWN;
    }
    return any_in_new_call;
}

/* What most ranks do at once is a phase of the job, and nobody is late. */
static void blame_compute(struct attribution *attribution, const struct interval *compute,
                          const struct interval *suspect)
{
    int slow = count_with_role(attribution, ROLE_SLOW);
    if (slow > 1 && 2 * slow > attribution->timed - count_with_role(attribution, ROLE_UNRELATED))
        return;
    if (interval_is_open(compute) && others_left_the_loop(attribution))
        return;
    bool has_history = compute->rarity == RARITY_OUTLIER;
    blame(attribution, has_history ? ANOMALY_SLOW_COMPUTE : ANOMALY_LATE_RANK, compute->rank, compute,
          has_history ? compute : suspect);
}

/* The records say who was awaited only if they were read within the wait, and from all that took part in it.
 */
static const rankset *awaited_during(const struct attribution *attribution, const struct interval *call,
                                     const struct awaited_ranks *waits)
{
    if (!waits->waiters || waits->time <= call->began || waits->time > interval_end(call) ||
        !rankset_has(waits->waiters, call->rank))
        return NULL;
    FOR_EACH_OVERLAPPING(interval, attribution)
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
    FOR_EACH_OVERLAPPING(interval, attribution)
    if (interval_is_compute(interval) && may_be_awaited(attribution, interval->rank) &&
        (!longest || overlap(interval, wait) > overlap(longest, wait)))
        longest = interval;
    return longest;
}

static bool overload_explains(const struct attribution *attribution, const struct interval *suspect)
{
    FOR_EACH_OVERLAPPING(interval, attribution)
    if (interval->suspended ||
        (interval->own_ns < interval->length / 2 && suspect->length < LONGEST_OVERLOADED_CALL_NS))
        return true;
    return false;
}

static bool all_have_enough_own_time(const struct attribution *attribution)
{
    FOR_EACH_OVERLAPPING(interval, attribution)
    if (!has_enough_own_time(interval))
        return false;
    return true;
}

/* A rank that is held up in a call of its own keeps the others waiting in theirs. */
static const struct interval *least_common_call(const struct attribution *attribution,
                                                const struct interval *suspect)
{
    g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
    FOR_EACH_OVERLAPPING(interval, attribution)
    {
        void *site = GSIZE_TO_POINTER(interval->row->site);
        g_hash_table_insert(counts, site, (char *)g_hash_table_lookup(counts, site) + 1);
    }
    const struct interval *rarest = suspect;
    FOR_EACH_OVERLAPPING(interval, attribution)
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
    /* A launcher takes a while to end a job of which a rank has died. */
    if (interval_is_open(call) && attribution->gone > 0)
        return;
    /* A rank can be late without one long gap, by making many calls that the others do not. */
    FOR_EACH_OVERLAPPING(interval, attribution)
    if (attribution->roles[interval->rank] == ROLE_SLOW)
        attribution->roles[interval->rank] = ROLE_KEPT_RUNNING;
    for (int rank = 0; rank < snapshot_size(attribution->snapshot); rank++)
        if (attribution->roles[rank] == ROLE_KEPT_RUNNING && !may_be_awaited(attribution, rank))
            attribution->roles[rank] = ROLE_UNRELATED;
    g_autoptr(rankset) busy = ranks_with_role(attribution, ROLE_KEPT_RUNNING, -1);
    if (busy->len > 0 && 2 * (int)rankset_size(busy) <= attribution->timed && attribution->unread == 0) {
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
    struct attribution attribution = { .snapshot = snapshot,
                                       .incident.overlapping = g_ptr_array_new(),
                                       .roles = roles };
    FOR_EACH (const struct rank, rank, snapshot->ranks) {
        attribution.timed += rank_has_timing(rank);
        attribution.unread += !rank_has_timing(rank);
        attribution.gone += rank->presence == RANK_GONE;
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
    g_clear_pointer(&incident->overlapping, g_ptr_array_unref);
    anomaly_clear(&incident->anomaly);
}
