#include "anomaly/detector.h"

#include "anomaly/attribution.h"
#include "anomaly/outliers.h"

/* An open interval gets this long to end before it is reported, since its full duration says more. */
#define OPEN_INTERVAL_TIMEOUT_NS (3 * SECONDS)

/* Each incident costs a pass over the job. */
enum { MAX_INCIDENTS_PER_CHECK = 16 };

/* Allows a burst, and then one in each period. */
struct rate_limit {
    uint64_t burst, period_ns;
    uint64_t used_until;
};

/* Identifies an interval from one snapshot to the next. `began` is on the rank's clock. */
struct interval_id {
    int rank;
    pid_t tid;
    uint64_t began;
};

struct tracked_anomaly {
    struct anomaly anomaly; /* comes first, so that anomaly_clear() also clears this struct */
    struct interval_id id;
};

struct anomaly_detector {
    struct interval_tracker tracker;
    GArray *kept, *pending; /* of struct tracked_anomaly; the pending ones are open and not yet announced */
    struct rate_limit announcements, stack_requests;
    uint64_t withheld;
    uint64_t time; /* of the latest snapshot */

    struct interval_id last_stack_request;
    int wanted_rank;
    pid_t wanted_tid;
    rankset *wanted_records;
    struct awaited_ranks waits;
};

static GArray *tracked_anomalies_new(void)
{
    GArray *entries = g_array_new(FALSE, FALSE, sizeof(struct tracked_anomaly));
    g_array_set_clear_func(entries, anomaly_clear);
    return entries;
}

struct anomaly_detector *anomaly_detector_new(void)
{
    struct anomaly_detector *detector = g_new(struct anomaly_detector, 1);
    *detector = (struct anomaly_detector){
        .kept = tracked_anomalies_new(),
        .pending = tracked_anomalies_new(),
        .announcements = { .burst = 10, .period_ns = 60 * SECONDS },
        .stack_requests = { .burst = 10, .period_ns = 10 * SECONDS },
        .wanted_rank = -1,
        .wanted_records = rankset_new(),
    };
    interval_tracker_init(&detector->tracker);
    return detector;
}

void anomaly_detector_free(struct anomaly_detector *detector)
{
    g_array_unref(detector->tracker.ranks);
    awaited_ranks_clear(&detector->waits);
    g_array_unref(detector->wanted_records);
    g_array_unref(detector->kept);
    g_array_unref(detector->pending);
    g_free(detector);
}

static bool rate_limit_allows(struct rate_limit *limit, uint64_t now)
{
    uint64_t used_until = MAX(limit->used_until, now) + limit->period_ns;
    if (used_until > now + limit->burst * limit->period_ns)
        return false;
    limit->used_until = used_until;
    return true;
}

static struct interval_id id_of(const struct interval *interval)
{
    return (struct interval_id){ interval->rank, interval->row->tid, interval->row->began };
}

static bool has_id(const struct interval_id *id, const struct interval *interval)
{
    return id->rank == interval->rank && id->tid == interval->row->tid && id->began == interval->row->began;
}

/* Leaves the entry empty. */
static void move_entry(GArray *entries, struct tracked_anomaly *entry)
{
    g_array_append_vals(entries, entry, 1);
    *entry = (struct tracked_anomaly){ 0 };
}

static void accept_anomaly(struct anomaly_detector *detector, struct tracked_anomaly *entry,
                           GArray *announced)
{
    if (rate_limit_allows(&detector->announcements, detector->time))
        anomaly_list_add(announced, &entry->anomaly);
    else
        detector->withheld++;
    if (detector->kept->len == MAX_ANOMALIES)
        g_array_remove_index(detector->kept, 0);
    move_entry(detector->kept, entry);
}

/* A pending anomaly is dropped if its rank is readable, since this snapshot will show it again. It is
 * announced if its rank has exited, since nothing more will be learned. */
static void review_pending(struct anomaly_detector *detector, const struct snapshot *snapshot,
                           GArray *announced)
{
    g_autoptr(GArray) pending = g_steal_pointer(&detector->pending);
    detector->pending = tracked_anomalies_new();
    bool is_complete = most_ranks_have_timing(snapshot);
    FOR_EACH (struct tracked_anomaly, entry, pending) {
        int rank = entry->id.rank;
        enum rank_presence presence =
            rank < snapshot_size(snapshot) ? snapshot_rank(snapshot, rank)->presence : RANK_GONE;
        if (presence == RANK_UNREAD || !is_complete)
            move_entry(detector->pending, entry);
        else if (presence != RANK_PRESENT)
            accept_anomaly(detector, entry, announced);
    }
}

static void update_ongoing(struct anomaly_detector *detector, const struct interval *interval)
{
    FOR_EACH (struct tracked_anomaly, entry, detector->kept) {
        struct anomaly *anomaly = &entry->anomaly;
        if (anomaly->ongoing && has_id(&entry->id, interval) && !(interval->row->flags & SPAN_POLLS)) {
            anomaly->seen_ns = interval->length;
            anomaly->cpu_ns = anomaly->rank == interval->rank ? interval->cpu_ns : anomaly->cpu_ns;
            anomaly->ongoing = interval_is_open(interval);
        }
    }
}

static void count_repeat(struct anomaly_detector *detector, const struct snapshot *snapshot,
                         const struct interval *interval)
{
    struct anomaly_call at = call_at_site(snapshot, interval->row->call, interval->row->site);
    for (guint i = detector->kept->len; i-- > 0;) {
        struct tracked_anomaly *entry = &g_array_index(detector->kept, struct tracked_anomaly, i);
        if (entry->id.rank == interval->rank &&
            (entry->anomaly.kind == ANOMALY_SLOW_COMPUTE) == interval_is_compute(interval) &&
            anomaly_calls_equal(&entry->anomaly.at, &at)) {
            entry->anomaly.repeats++;
            return;
        }
    }
}

static void want_stack(struct anomaly_detector *detector, const struct interval *interval, int rank,
                       pid_t tid)
{
    if (detector->wanted_rank >= 0 || has_id(&detector->last_stack_request, interval) ||
        !rate_limit_allows(&detector->stack_requests, detector->time))
        return;
    detector->last_stack_request = id_of(interval);
    detector->wanted_rank = rank;
    detector->wanted_tid = tid;
}

/* A wait for which nobody is blamed stays a suspect while it lasts. The limit on its length keeps it from
 * costing a reading of records at every progress check. */
static void want_records(struct anomaly_detector *detector, const struct interval *suspect,
                         const GArray *overlapping)
{
    if (interval_is_compute(suspect) || !interval_is_open(suspect) ||
        suspect->length > 2 * OPEN_INTERVAL_TIMEOUT_NS)
        return;
    FOR_EACH (const struct interval, interval, overlapping)
        if (!interval_is_compute(interval))
            rankset_append_unsorted(detector->wanted_records, interval->rank);
    rankset_normalize(detector->wanted_records);
}

/* Compute intervals come first, since they can explain slow calls. Within a kind, the longest comes first. */
static struct interval *next_suspect(GArray *intervals)
{
    struct interval *best = NULL;
    FOR_EACH (struct interval, interval, intervals)
        if (attribution_is_suspect(interval) &&
            (!best ||
             (interval_is_compute(interval) == interval_is_compute(best) ? interval->length > best->length
                                                                         : interval_is_compute(interval))))
            best = interval;
    return best;
}

static void handle_incident(struct anomaly_detector *detector, const struct snapshot *snapshot,
                            struct incident *incident, GArray *announced)
{
    const struct interval *interval = incident->measured;
    struct tracked_anomaly entry = { incident->anomaly, id_of(interval) };
    incident->anomaly = (struct anomaly){ 0 };
    int rank = entry.anomaly.rank;
    entry.anomaly.stack = interval_tracker_find_stack(&detector->tracker, snapshot, rank, interval->began,
                                                      interval_end(interval));
    if (interval_is_open(interval) && !entry.anomaly.stack)
        want_stack(detector, interval, rank, incident->tid);
    bool is_due = interval->length >= OPEN_INTERVAL_TIMEOUT_NS && detector->tracker.is_on_time &&
                  detector->wanted_rank != rank;
    if (interval_is_open(interval) && !is_due) {
        if (detector->pending->len < MAX_INCIDENTS_PER_CHECK)
            move_entry(detector->pending, &entry);
        anomaly_clear(&entry.anomaly);
        return;
    }
    FOR_EACH (const struct interval, other, incident->overlapping)
        if (interval_is_open(other))
            interval_tracker_mark_handled(&detector->tracker, other);
    accept_anomaly(detector, &entry, announced);
}

static void find_anomalies(struct anomaly_detector *detector, const struct snapshot *snapshot,
                           GArray *intervals, GArray *announced)
{
    outliers_classify(intervals, snapshot);
    for (int i = 0; i < MAX_INCIDENTS_PER_CHECK; i++) {
        struct interval *suspect = next_suspect(intervals);
        if (!suspect)
            break;
        struct incident incident = attribution_explain(suspect, intervals, snapshot, &detector->waits);
        want_records(detector, suspect, incident.overlapping);
        if (incident.measured)
            handle_incident(detector, snapshot, &incident, announced);
        incident_clear(&incident);
    }
    FOR_EACH (const struct interval, interval, intervals) {
        if (!interval->is_new || interval->suspended)
            continue;
        if (interval->rarity == RARITY_RECURRING && !interval_is_open(interval))
            count_repeat(detector, snapshot, interval);
        /* Get the stack now, since the interval may end before it has used enough CPU time to be blamed. */
        if (interval->rarity == RARITY_OUTLIER && interval_is_open(interval) && interval_is_compute(interval))
            want_stack(detector, interval, interval->rank, interval->row->tid);
    }
}

GArray *anomaly_detector_feed(struct anomaly_detector *detector, const struct snapshot *snapshot)
{
    GArray *announced = anomaly_list_new();
    g_autoptr(GArray) intervals = interval_tracker_update(&detector->tracker, snapshot);
    detector->time = snapshot->time;
    if (detector->wanted_rank >= 0 && detector->wanted_rank < snapshot_size(snapshot))
        interval_tracker_store_stack(&detector->tracker, snapshot, detector->wanted_rank,
                                     detector->wanted_tid);
    detector->wanted_rank = -1;
    g_array_set_size(detector->wanted_records, 0);
    review_pending(detector, snapshot, announced);
    bool has_new_interval = false;
    FOR_EACH (const struct interval, interval, intervals) {
        has_new_interval |= interval->is_new && interval->length >= ANOMALY_FLOOR_NS;
        if (!interval->is_new)
            update_ongoing(detector, interval);
    }
    if (has_new_interval)
        find_anomalies(detector, snapshot, intervals, announced);
    return announced;
}

GArray *anomaly_detector_finish(struct anomaly_detector *detector)
{
    GArray *announced = anomaly_list_new();
    FOR_EACH (struct tracked_anomaly, entry, detector->pending)
        accept_anomaly(detector, entry, announced);
    g_array_set_size(detector->pending, 0);
    return announced;
}

int anomaly_detector_wanted_stack(const struct anomaly_detector *detector)
{
    return detector->wanted_rank;
}

rankset *anomaly_detector_wanted_records(const struct anomaly_detector *detector)
{
    return g_array_copy(detector->wanted_records);
}

void anomaly_detector_feed_records(struct anomaly_detector *detector, const struct wait_state *wait_state)
{
    awaited_ranks_clear(&detector->waits);
    detector->waits = awaited_ranks_find(wait_state);
}

uint64_t anomaly_detector_withheld(const struct anomaly_detector *detector)
{
    return detector->withheld;
}

static int by_time(const void *left, const void *right)
{
    const struct anomaly *a = left, *b = right;
    return (a->time > b->time) - (a->time < b->time);
}

void anomaly_detector_attach(const struct anomaly_detector *detector, struct snapshot *snapshot)
{
    g_autoptr(GArray) list = anomaly_list_new();
    const GArray *sources[] = { detector->kept, detector->pending };
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++)
        FOR_EACH (const struct tracked_anomaly, entry, sources[i])
            if (anomaly_is_valid(&entry->anomaly, snapshot_size(snapshot)))
                anomaly_list_add(list, &entry->anomaly);
    g_array_sort(list, by_time);
    if (list->len > MAX_ANOMALIES)
        g_array_remove_range(list, 0, list->len - MAX_ANOMALIES);
    g_clear_pointer(&snapshot->anomalies, g_array_unref);
    snapshot->anomalies = list->len > 0 ? g_steal_pointer(&list) : NULL;
}

/* The first feed names the rank whose stack is wanted, the second supplies that stack, and the third adds it
 * to the anomaly. */
void anomaly_detector_run_once(const struct snapshot *progress_check, struct snapshot *snapshot,
                               const struct wait_state *wait_state)
{
    SCOPED(anomaly_detector) *detector = anomaly_detector_new();
    anomaly_detector_feed_records(detector, wait_state);
    g_array_unref(anomaly_detector_feed(detector, progress_check));
    if (detector->wanted_rank >= 0) {
        g_array_unref(anomaly_detector_feed(detector, snapshot));
        g_array_unref(anomaly_detector_feed(detector, progress_check));
    }
    anomaly_detector_attach(detector, snapshot);
}
