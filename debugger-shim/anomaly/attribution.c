#include "anomaly/attribution.h"

#include "anomaly/outliers.h"

/* On a crowded machine a rank gets a part of a CPU, so a longer gap needs less time of its own. */
#define CROWDED_FLOOR_NS (2 * ANOMALY_FLOOR_NS)
#define CROWDED_OWN_NS (100 * MILLISECONDS)

/* A call needs all its ranks on a CPU at once, so crowding excuses it, up to this length. */
#define LONGEST_CROWDED_CALL_NS (5 * SECONDS)

enum part { TOOK_NO_PART, STOOD_BY, WAITED, WAS_SLOW };

struct inquiry {
    const struct snapshot *snapshot;
    struct incident incident;
    uint8_t *parts; /* of each rank */
    const rankset *awaited; /* NULL when it is not known who the waits were for */
    int timed, unread, gone; /* how many ranks are */
};

static uint64_t overlap(const struct span *some, const struct span *other)
{
    return MAX(MIN(span_end(some), span_end(other)) - MAX(some->began, other->began), 0);
}

static bool had_time_of_its_own(const struct span *span)
{
    return !span->suspended &&
           span->own_ns >= (span->length >= CROWDED_FLOOR_NS ? CROWDED_OWN_NS : ANOMALY_FLOOR_NS);
}

static bool is_own_doing(const struct span *gap)
{
    return had_time_of_its_own(gap) && gap->own_ns / ANOMALY_MARGIN >= gap->usual_ns;
}

/* A gap that ends in a call never made before is a new phase of the program, unless others stumble on it. */
static bool has_no_precedent(const struct span *gap)
{
    return gap->standing == STANDING_UNKNOWN ||
           (gap->standing == STANDING_OUTLIER && (gap->row->flags & SPAN_NEW_PATH));
}

bool span_is_suspect(const struct span *span)
{
    return span->is_new && span->standing == STANDING_OUTLIER &&
           (!span_is_gap(span) || (is_own_doing(span) && !has_no_precedent(span)));
}

/* A rank with other work has long gaps as a matter of course, and an idle one has a span without end. */
static enum part part_of(const struct span *span, const struct span *lead)
{
    bool is_routine = span->standing == STANDING_USUAL && span->length >= ANOMALY_FLOOR_NS;
    if (span->length / ANOMALY_MARGIN > lead->length && span->standing != STANDING_OUTLIER)
        return STOOD_BY;
    if (!span_is_gap(span))
        return WAITED;
    return is_routine && span_is_gap(lead) && span->row->site != lead->row->site ? STOOD_BY : WAS_SLOW;
}

static void gather_company(struct inquiry *inquiry, const struct span *lead, GArray *spans)
{
    FOR_EACH (struct span, span, spans) {
        if (overlap(span, lead) < lead->length / ANOMALY_MARGIN)
            continue;
        enum part part = part_of(span, lead);
        inquiry->parts[span->rank] = MAX(inquiry->parts[span->rank], part);
        if (part != STOOD_BY)
            g_ptr_array_add(inquiry->incident.company, span);
    }
}

#define FOR_COMPANY(span, inquiry) \
    for (struct span **span##_at = (struct span **)(inquiry)->incident.company->pdata, \
                     **span##_end = span##_at + (inquiry)->incident.company->len, *(span); \
         span##_at != span##_end && ((span) = *span##_at); span##_at++)

static rankset *ranks_that(const struct inquiry *inquiry, enum part part, int except)
{
    rankset *ranks = rankset_new();
    for (int i = 0; i < snapshot_size(inquiry->snapshot); i++)
        if (inquiry->parts[i] == part && i != except && rank_is_timed(snapshot_rank(inquiry->snapshot, i)))
            rankset_add(ranks, i);
    return ranks;
}

static int count_that(const struct inquiry *inquiry, enum part part)
{
    g_autoptr(rankset) ranks = ranks_that(inquiry, part, -1);
    return (int)rankset_size(ranks);
}

/* A poller that yields uses next to no CPU time. Had it been paused, one of its polls or gaps would be long.
 */
static bool some_rank_kept_polling(const struct inquiry *inquiry)
{
    g_autoptr(rankset) in_long_span = rankset_new();
    FOR_COMPANY (span, inquiry)
        if (!(span->row->flags & SPAN_POLLS))
            rankset_append_unsorted(in_long_span, span->rank);
    rankset_normalize(in_long_span);
    FOR_COMPANY (span, inquiry)
        if (!rankset_has(in_long_span, span->rank))
            return true;
    return false;
}

/* Ranks that wait for another spin. If none ran, the job was frozen, or suspended along with us. */
static bool job_paused(const struct inquiry *inquiry, const struct span *lead)
{
    FOR_COMPANY (span, inquiry)
        if (span->ran)
            return false;
    if (some_rank_kept_polling(inquiry))
        return false;
    return inquiry->timed > 1 ? 2 * count_that(inquiry, TOOK_NO_PART) < inquiry->timed : !lead->sighted;
}

static GArray *earlier_calls(const struct snapshot *snapshot, const struct span *span)
{
    struct record_rows *const *record = snapshot_rank(snapshot, span->rank)->queues.record;
    ptrdiff_t index = span->row - (const struct record_span *)record[RECORD_SPANS]->data;
    GArray *calls = g_array_new(FALSE, FALSE, sizeof(struct anomaly_call));
    FOR_EACH (const struct record_earlier_call, row, record[RECORD_EARLIER_CALLS]) {
        struct anomaly_call call = call_at_site(snapshot, row->call, row->site);
        if (row->span == index && call.call && calls->len < RECORD_TRAIL_CALLS)
            g_array_append_val(calls, call);
    }
    return calls;
}

/* `own` is the culprit's span, or NULL if it had none. */
static void blame(struct inquiry *inquiry, enum anomaly_kind kind, int culprit, const struct span *own,
                  const struct span *measured)
{
    const struct snapshot *snapshot = inquiry->snapshot;
    const struct rank *rank = snapshot_rank(snapshot, culprit);
    inquiry->incident.measured = measured;
    inquiry->incident.tid = own ? own->row->tid : rank_process_record(rank)->main_thread;
    inquiry->incident.anomaly = (struct anomaly){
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
        .ongoing = span_is_open(measured),
        .maybe_suspended = own && !own->sighted && !own->ran,
        .waiting = ranks_that(inquiry, WAITED, culprit),
        .also_late =
            kind == ANOMALY_CALL ? NULL : ranks_that(inquiry, own ? WAS_SLOW : TOOK_NO_PART, culprit),
        .earlier = own ? earlier_calls(snapshot, own) : NULL,
    };
}

/* Until a gap ends, only the calls that others wait in tell whether the job has left its loop. */
static bool others_have_moved_on(const struct inquiry *inquiry)
{
    bool any_in_new_call = false;
    FOR_COMPANY (span, inquiry) {
        if (!span_is_gap(span) && (span->standing == STANDING_OUTLIER || span->standing == STANDING_HABIT))
            return false;
        any_in_new_call |= !span_is_gap(span) && span->standing == STANDING_UNKNOWN;
    }
    return any_in_new_call;
}

/* What most ranks do at once is a phase of the job, and nobody is late. */
static void blame_gap(struct inquiry *inquiry, const struct span *gap, const struct span *lead)
{
    int slow = count_that(inquiry, WAS_SLOW);
    if (slow > 1 && 2 * slow > inquiry->timed - count_that(inquiry, STOOD_BY))
        return;
    if (span_is_open(gap) && others_have_moved_on(inquiry))
        return;
    bool has_history = gap->standing == STANDING_OUTLIER;
    blame(inquiry, has_history ? ANOMALY_GAP : ANOMALY_LATE, gap->rank, gap, has_history ? gap : lead);
}

/* The records say who was awaited only if they were read within the wait, and from all that took part in it.
 */
static const rankset *awaited_during(const struct inquiry *inquiry, const struct span *call,
                                     const struct waits_seen *waits)
{
    if (!waits->waiters || waits->time <= call->began || waits->time > span_end(call) ||
        !rankset_has(waits->waiters, call->rank))
        return NULL;
    FOR_COMPANY (span, inquiry)
        if (!span_is_gap(span) && rankset_has(waits->awaited, span->rank) &&
            !rankset_has(waits->waiters, span->rank))
            return NULL;
    return waits->awaited;
}

static bool may_be_awaited(const struct inquiry *inquiry, int rank)
{
    return !inquiry->awaited || rankset_has(inquiry->awaited, rank);
}

static const struct span *longest_gap(const struct inquiry *inquiry, const struct span *wait)
{
    const struct span *longest = NULL;
    FOR_COMPANY (span, inquiry)
        if (span_is_gap(span) && may_be_awaited(inquiry, span->rank) &&
            (!longest || overlap(span, wait) > overlap(longest, wait)))
            longest = span;
    return longest;
}

static bool is_crowding(const struct inquiry *inquiry, const struct span *lead)
{
    FOR_COMPANY (span, inquiry)
        if (span->suspended || (span->own_ns < span->length / 2 && lead->length < LONGEST_CROWDED_CALL_NS))
            return true;
    return false;
}

static bool have_truly_waited(const struct inquiry *inquiry)
{
    FOR_COMPANY (span, inquiry)
        if (!had_time_of_its_own(span))
            return false;
    return true;
}

/* A rank that is held up in a call of its own keeps the others waiting in theirs. */
static const struct span *odd_call_out(const struct inquiry *inquiry, const struct span *lead)
{
    g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
    FOR_COMPANY (span, inquiry) {
        void *site = GSIZE_TO_POINTER(span->row->site);
        g_hash_table_insert(counts, site, (char *)g_hash_table_lookup(counts, site) + 1);
    }
    const struct span *oddest = lead;
    FOR_COMPANY (span, inquiry)
        if (span->standing == STANDING_OUTLIER && !span_is_gap(span) &&
            g_hash_table_lookup(counts, GSIZE_TO_POINTER(span->row->site)) <
                g_hash_table_lookup(counts, GSIZE_TO_POINTER(oddest->row->site)))
            oddest = span;
    return oddest;
}

static void blame_call(struct inquiry *inquiry, const struct span *call, const struct waits_seen *waits)
{
    inquiry->awaited = awaited_during(inquiry, call, waits);
    const struct span *gap = longest_gap(inquiry, call);
    if (gap && overlap(gap, call) >= call->length / 2) {
        if (has_no_precedent(gap) && is_own_doing(gap))
            blame_gap(inquiry, gap, call);
        return;
    }
    /* A launcher takes a while to end a job of which a rank has died. */
    if (span_is_open(call) && inquiry->gone > 0)
        return;
    /* A rank can be late without one long gap, by making many calls that the others do not. */
    FOR_COMPANY (span, inquiry)
        if (inquiry->parts[span->rank] == WAS_SLOW)
            inquiry->parts[span->rank] = TOOK_NO_PART;
    for (int rank = 0; rank < snapshot_size(inquiry->snapshot); rank++)
        if (inquiry->parts[rank] == TOOK_NO_PART && !may_be_awaited(inquiry, rank))
            inquiry->parts[rank] = STOOD_BY;
    g_autoptr(rankset) busy = ranks_that(inquiry, TOOK_NO_PART, -1);
    if (busy->len > 0 && 2 * (int)rankset_size(busy) <= inquiry->timed && inquiry->unread == 0) {
        if (have_truly_waited(inquiry) || !is_crowding(inquiry, call))
            blame(inquiry, ANOMALY_LATE, rankset_first(busy), NULL, call);
    } else if (!is_crowding(inquiry, call)) {
        call = odd_call_out(inquiry, call);
        blame(inquiry, ANOMALY_CALL, call->rank, call, call);
    }
}

struct incident incident_of(const struct span *suspect, GArray *spans, const struct snapshot *snapshot,
                            const struct waits_seen *waits)
{
    g_autofree uint8_t *parts = g_malloc0(snapshot_size(snapshot));
    struct inquiry inquiry = { .snapshot = snapshot, .incident.company = g_ptr_array_new(), .parts = parts };
    FOR_EACH (const struct rank, rank, snapshot->ranks) {
        inquiry.timed += rank_is_timed(rank);
        inquiry.unread += !rank_is_timed(rank);
        inquiry.gone += rank->presence == RANK_GONE;
    }
    gather_company(&inquiry, suspect, spans);
    if (job_paused(&inquiry, suspect))
        return inquiry.incident;
    if (span_is_gap(suspect))
        blame_gap(&inquiry, suspect, suspect);
    else
        blame_call(&inquiry, suspect, waits);
    return inquiry.incident;
}

void incident_clear(struct incident *incident)
{
    g_clear_pointer(&incident->company, g_ptr_array_unref);
    anomaly_clear(&incident->anomaly);
}
