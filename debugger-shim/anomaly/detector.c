#include "anomaly/detector.h"

#include "anomaly/attribution.h"
#include "anomaly/outliers.h"

/* What has not ended gets this long to do so, since its whole duration says more. */
#define PATIENCE_NS (3 * SECONDS)

/* Each incident costs a pass over the job. */
enum { INCIDENTS_A_LOOK = 16 };

/* Allows a burst, and then one in each period. */
struct allowance {
    uint64_t burst, period_ns;
    uint64_t spent_until;
};

/* The span whose durations an anomaly gives, by its rank's clock. */
struct origin {
    int rank;
    pid_t tid;
    uint64_t began;
};

struct entry {
    struct anomaly anomaly; /* first, so that anomaly_clear serves for both */
    struct origin origin;
};

struct anomalies {
    struct sightings *sightings;
    GArray *kept, *pending; /* of struct entry */
    struct allowance announcements, stack_looks;
    uint64_t withheld;
    uint64_t time;

    struct origin last_stack; /* the span for which a stack was last wanted */
    int wanted_rank;
    pid_t wanted_tid;
    rankset *wanted_records;
    struct waits_seen waits;
};

static GArray *entries_new(void)
{
    GArray *entries = g_array_new(FALSE, FALSE, sizeof(struct entry));
    g_array_set_clear_func(entries, anomaly_clear);
    return entries;
}

struct anomalies *anomalies_new(void)
{
    struct anomalies *anomalies = g_new(struct anomalies, 1);
    *anomalies = (struct anomalies){
        .sightings = sightings_new(),
        .kept = entries_new(),
        .pending = entries_new(),
        .announcements = { .burst = 10, .period_ns = 60 * SECONDS },
        .stack_looks = { .burst = 10, .period_ns = 10 * SECONDS },
        .wanted_rank = -1,
        .wanted_records = rankset_new(),
    };
    return anomalies;
}

void anomalies_free(struct anomalies *anomalies)
{
    sightings_free(anomalies->sightings);
    waits_seen_clear(&anomalies->waits);
    g_array_unref(anomalies->wanted_records);
    g_array_unref(anomalies->kept);
    g_array_unref(anomalies->pending);
    g_free(anomalies);
}

static bool spend(struct allowance *allowance, uint64_t now)
{
    uint64_t spent_until = MAX(allowance->spent_until, now) + allowance->period_ns;
    if (spent_until > now + allowance->burst * allowance->period_ns)
        return false;
    allowance->spent_until = spent_until;
    return true;
}

static struct origin origin_of(const struct span *span)
{
    return (struct origin){ span->rank, span->row->tid, span->row->began };
}

static bool is_origin(const struct origin *origin, const struct span *span)
{
    return origin->rank == span->rank && origin->tid == span->row->tid && origin->began == span->row->began;
}

/* Leaves the entry empty. */
static struct entry *move_entry(GArray *entries, struct entry *entry)
{
    g_array_append_vals(entries, entry, 1);
    *entry = (struct entry){ 0 };
    return &g_array_index(entries, struct entry, entries->len - 1);
}

static void keep(struct anomalies *anomalies, struct entry *entry, GArray *announced)
{
    if (spend(&anomalies->announcements, anomalies->time))
        anomaly_list_add(announced, &entry->anomaly);
    else
        anomalies->withheld++;
    if (anomalies->kept->len == MAX_ANOMALIES)
        g_array_remove_index(anomalies->kept, 0);
    move_entry(anomalies->kept, entry);
}

/* Those of a rank that can still be read are found anew. A rank that has exited will say no more. */
static void review_pending(struct anomalies *anomalies, const struct snapshot *snapshot, GArray *announced)
{
    g_autoptr(GArray) pending = g_steal_pointer(&anomalies->pending);
    anomalies->pending = entries_new();
    bool is_whole = is_pulse_of_most_ranks(snapshot);
    FOR_EACH (struct entry, entry, pending) {
        int rank = entry->origin.rank;
        enum presence presence =
            rank < snapshot_size(snapshot) ? snapshot_rank(snapshot, rank)->presence : RANK_GONE;
        if (presence == RANK_UNREAD || !is_whole)
            move_entry(anomalies->pending, entry);
        else if (presence != RANK_PRESENT)
            keep(anomalies, entry, announced);
    }
}

static void follow_kept(struct anomalies *anomalies, const struct span *span)
{
    FOR_EACH (struct entry, entry, anomalies->kept) {
        struct anomaly *anomaly = &entry->anomaly;
        if (anomaly->ongoing && is_origin(&entry->origin, span) && !(span->row->flags & SPAN_POLLS)) {
            anomaly->seen_ns = span->length;
            anomaly->cpu_ns = anomaly->rank == span->rank ? span->cpu_ns : anomaly->cpu_ns;
            anomaly->ongoing = span_is_open(span);
        }
    }
}

static void fold_repeat(struct anomalies *anomalies, const struct snapshot *snapshot, const struct span *span)
{
    struct anomaly_call at = call_at_site(snapshot, span->row->call, span->row->site);
    for (guint i = anomalies->kept->len; i-- > 0;) {
        struct entry *entry = &g_array_index(anomalies->kept, struct entry, i);
        if (entry->origin.rank == span->rank && (entry->anomaly.kind == ANOMALY_GAP) == span_is_gap(span) &&
            is_same_site(&entry->anomaly.at, &at)) {
            entry->anomaly.repeats++;
            return;
        }
    }
}

static void want_stack(struct anomalies *anomalies, const struct span *span, int rank, pid_t tid)
{
    if (anomalies->wanted_rank >= 0 || is_origin(&anomalies->last_stack, span) ||
        !spend(&anomalies->stack_looks, anomalies->time))
        return;
    anomalies->last_stack = origin_of(span);
    anomalies->wanted_rank = rank;
    anomalies->wanted_tid = tid;
}

/* A wait that is excused stays a suspect for as long as it lasts, and must not cost a reading at every pulse.
 */
static void want_records(struct anomalies *anomalies, const struct span *suspect, const GPtrArray *company)
{
    if (span_is_gap(suspect) || !span_is_open(suspect) || suspect->length > 2 * PATIENCE_NS)
        return;
    for (guint i = 0; i < company->len; i++)
        if (!span_is_gap(company->pdata[i]))
            rankset_append_unsorted(anomalies->wanted_records,
                                    ((const struct span *)company->pdata[i])->rank);
    rankset_normalize(anomalies->wanted_records);
}

/* Gaps come first, since they explain calls, and then the longest. */
static struct span *next_suspect(GArray *spans)
{
    struct span *best = NULL;
    FOR_EACH (struct span, span, spans)
        if (span_is_suspect(span) &&
            (!best ||
             (span_is_gap(span) == span_is_gap(best) ? span->length > best->length : span_is_gap(span))))
            best = span;
    return best;
}

static void take_incident(struct anomalies *anomalies, const struct snapshot *snapshot,
                          struct incident *incident, GArray *announced)
{
    const struct span *span = incident->measured;
    struct entry entry = { incident->anomaly, origin_of(span) };
    incident->anomaly = (struct anomaly){ 0 };
    int rank = entry.anomaly.rank;
    entry.anomaly.stack = sightings_stack(anomalies->sightings, snapshot, rank, span->began, span_end(span));
    if (span_is_open(span) && !entry.anomaly.stack)
        want_stack(anomalies, span, rank, incident->tid);
    bool is_ripe = span->length >= PATIENCE_NS && sightings_are_steady(anomalies->sightings) &&
                   anomalies->wanted_rank != rank;
    if (span_is_open(span) && !is_ripe) {
        if (anomalies->pending->len < INCIDENTS_A_LOOK)
            move_entry(anomalies->pending, &entry);
        anomaly_clear(&entry.anomaly);
        return;
    }
    for (guint i = 0; i < incident->company->len; i++)
        if (span_is_open(incident->company->pdata[i]))
            sightings_settle(anomalies->sightings, incident->company->pdata[i]);
    keep(anomalies, &entry, announced);
}

static void judge(struct anomalies *anomalies, const struct snapshot *snapshot, GArray *spans,
                  GArray *announced)
{
    spans_score(spans, snapshot);
    for (int i = 0; i < INCIDENTS_A_LOOK; i++) {
        struct span *suspect = next_suspect(spans);
        if (!suspect)
            break;
        struct incident incident = incident_of(suspect, spans, snapshot, &anomalies->waits);
        want_records(anomalies, suspect, incident.company);
        if (incident.measured)
            take_incident(anomalies, snapshot, &incident, announced);
        for (guint j = 0; j < incident.company->len; j++)
            ((struct span *)incident.company->pdata[j])->is_new = false;
        incident_clear(&incident);
    }
    FOR_EACH (const struct span, span, spans) {
        if (span->is_new && span->standing == STANDING_HABIT && !span_is_open(span) && !span->suspended)
            fold_repeat(anomalies, snapshot, span);
        /* It may be over by the time that it has had enough of a CPU to be blamed. */
        if (span->is_new && span->standing == STANDING_OUTLIER && span_is_open(span) && span_is_gap(span) &&
            !span->suspended)
            want_stack(anomalies, span, span->rank, span->row->tid);
    }
}

GArray *anomalies_feed(struct anomalies *anomalies, const struct snapshot *snapshot)
{
    GArray *announced = anomaly_list_new();
    g_autoptr(GArray) spans = sightings_add(anomalies->sightings, snapshot);
    anomalies->time = snapshot->time;
    if (anomalies->wanted_rank >= 0 && anomalies->wanted_rank < snapshot_size(snapshot))
        sightings_catch_stack(anomalies->sightings, snapshot, anomalies->wanted_rank, anomalies->wanted_tid);
    anomalies->wanted_rank = -1;
    g_array_set_size(anomalies->wanted_records, 0);
    review_pending(anomalies, snapshot, announced);
    bool has_news = false;
    FOR_EACH (const struct span, span, spans) {
        has_news |= span->is_new && span->length >= ANOMALY_FLOOR_NS;
        if (!span->is_new)
            follow_kept(anomalies, span);
    }
    if (has_news)
        judge(anomalies, snapshot, spans, announced);
    return announced;
}

GArray *anomalies_finish(struct anomalies *anomalies)
{
    GArray *announced = anomaly_list_new();
    FOR_EACH (struct entry, entry, anomalies->pending)
        keep(anomalies, entry, announced);
    g_array_set_size(anomalies->pending, 0);
    return announced;
}

int anomalies_wanted_stack(const struct anomalies *anomalies)
{
    return anomalies->wanted_rank;
}

rankset *anomalies_wanted_records(const struct anomalies *anomalies)
{
    return g_array_copy(anomalies->wanted_records);
}

void anomalies_feed_records(struct anomalies *anomalies, const struct wait_state *wait_state)
{
    waits_seen_clear(&anomalies->waits);
    anomalies->waits = waits_seen_in(wait_state);
}

uint64_t anomalies_withheld(const struct anomalies *anomalies)
{
    return anomalies->withheld;
}

static int by_time(const void *left, const void *right)
{
    const struct anomaly *a = left, *b = right;
    return (a->time > b->time) - (a->time < b->time);
}

void anomalies_attach(const struct anomalies *anomalies, struct snapshot *snapshot)
{
    g_autoptr(GArray) list = anomaly_list_new();
    const GArray *sources[] = { anomalies->kept, anomalies->pending };
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++)
        FOR_EACH (const struct entry, entry, sources[i])
            if (anomaly_fits(&entry->anomaly, snapshot_size(snapshot)))
                anomaly_list_add(list, &entry->anomaly);
    g_array_sort(list, by_time);
    if (list->len > MAX_ANOMALIES)
        g_array_remove_range(list, 0, list->len - MAX_ANOMALIES);
    g_clear_pointer(&snapshot->anomalies, g_array_unref);
    snapshot->anomalies = list->len > 0 ? g_steal_pointer(&list) : NULL;
}

/* The pulse says whose stack is wanted, the look has it, and the pulse then finds it in place. */
void anomalies_attach_from_pulse(const struct snapshot *pulse, struct snapshot *look,
                                 const struct wait_state *wait_state)
{
    SCOPED(anomalies) *anomalies = anomalies_new();
    anomalies_feed_records(anomalies, wait_state);
    g_array_unref(anomalies_feed(anomalies, pulse));
    if (anomalies->wanted_rank >= 0) {
        g_array_unref(anomalies_feed(anomalies, look));
        g_array_unref(anomalies_feed(anomalies, pulse));
    }
    anomalies_attach(anomalies, look);
}
