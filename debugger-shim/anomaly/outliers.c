#include "anomaly/outliers.h"

enum {
    FEWEST_SAMPLES = 20, /* in the job */
    FEWEST_OWN_SAMPLES = 5, /* a rank that has a part of its own to play gets to show it */
    RARE_ONE_IN = 50,
    TIMES_TO_A_HABIT = 3,
};

struct site_key {
    const char *call, *file_or_module;
    uint64_t line_or_offset;
    bool in_call;
};

/* Doubles, so that no count from a rank can overflow them. */
struct histogram {
    struct site_key key;
    struct {
        double count, total_ns;
    } buckets[RECORD_BUCKETS];
};

struct anomaly_call call_at_site(const struct snapshot *snapshot, const char *call, uint64_t site)
{
    const struct location *location = snapshot_location(snapshot, site);
    return (struct anomaly_call){ call, location ? *location : (struct location){ 0 } };
}

/* A compiler may copy a call, and each copy has an address of its own. */
static struct site_key key_of(const char *call, const struct location *location, bool in_call)
{
    if (location && location->file)
        return (struct site_key){ call, location->file, location->line, in_call };
    return (struct site_key){ call, location ? location->module : NULL, location ? location->offset : 0,
                              in_call };
}

static guint hash_key(const void *data)
{
    const struct site_key *key = data;
    return (guint)record_hash((uintptr_t)key->call + 2 * key->line_or_offset + key->in_call);
}

static gboolean keys_equal(const void *left, const void *right)
{
    const struct site_key *a = left, *b = right;
    return a->call == b->call && a->file_or_module == b->file_or_module &&
           a->line_or_offset == b->line_or_offset && a->in_call == b->in_call;
}

static struct site_key key_of_span(const struct snapshot *snapshot, const struct record_span *row)
{
    return key_of(row->call, snapshot_location(snapshot, row->site), row->flags & SPAN_IN_CALL);
}

static struct site_key key_of_tally(const struct snapshot *snapshot, const struct record_tally *tally)
{
    return key_of(tally->call, snapshot_location(snapshot, tally->site), tally->flags & SPAN_IN_CALL);
}

static void add_tally(struct histogram *histogram, const struct record_tally *tally)
{
    if (tally->count == 0)
        return;
    unsigned bucket = record_bucket(tally->total_ns / tally->count);
    histogram->buckets[bucket].count += (double)tally->count;
    histogram->buckets[bucket].total_ns += (double)tally->total_ns;
}

/* The recorder has counted each span that ended, but for runs of polls. */
static void add_span(struct histogram *histogram, const struct record_span *row, int times)
{
    if (row->ended == 0 || (row->flags & SPAN_POLLS))
        return;
    uint64_t length = row->ended - row->began;
    histogram->buckets[record_bucket(length)].count += times;
    histogram->buckets[record_bucket(length)].total_ns += times * (double)length;
}

static double mean_in(const struct histogram *histogram, unsigned bucket)
{
    return MAX(histogram->buckets[bucket].total_ns, 0) / MAX(histogram->buckets[bucket].count, 1);
}

static double count_between(const struct histogram *histogram, double least_ns, double most_ns)
{
    double count = 0;
    for (unsigned i = 0; i < RECORD_BUCKETS; i++)
        if (mean_in(histogram, i) >= least_ns && mean_in(histogram, i) <= most_ns)
            count += MAX(histogram->buckets[i].count, 0);
    return count;
}

static double count_all(const struct histogram *histogram)
{
    return count_between(histogram, 0, G_MAXDOUBLE);
}

/* The mean of the bucket that holds the median, which no outlier moves. */
static double usual_duration(const struct histogram *histogram)
{
    double left = count_all(histogram) / 2;
    unsigned bucket = 0;
    for (; bucket + 1 < RECORD_BUCKETS && histogram->buckets[bucket].count < left; bucket++)
        left -= MAX(histogram->buckets[bucket].count, 0);
    return mean_in(histogram, bucket);
}

/* A span that is open may be on its way to any longer peak. */
static double count_near(const struct histogram *histogram, const struct span *span, double times_shorter)
{
    double length = (double)span->length;
    return count_between(histogram, length / times_shorter, span_is_open(span) ? G_MAXDOUBLE : 2 * length);
}

static struct histogram own_history(const struct snapshot *snapshot, const struct span *span)
{
    const struct rank_queues *queues = &snapshot_rank(snapshot, span->rank)->queues;
    struct histogram own = { .key = key_of_span(snapshot, span->row) };
    FOR_EACH (const struct record_tally, tally, queues->record[RECORD_TALLIES]) {
        struct site_key key = key_of_tally(snapshot, tally);
        if (keys_equal(&key, &own.key))
            add_tally(&own, tally);
    }
    FOR_EACH (const struct record_span, row, queues->record[RECORD_SPANS]) {
        struct site_key key = key_of_span(snapshot, row);
        if (row->began >= span->row->began && keys_equal(&key, &own.key))
            add_span(&own, row, -1);
    }
    return own;
}

static enum standing standing_of(const struct snapshot *snapshot, const struct histogram *job,
                                 const struct span *span)
{
    if (span->samples < FEWEST_SAMPLES || !span->row->call)
        return STANDING_UNKNOWN;
    if (span->length / ANOMALY_MARGIN < span->usual_ns ||
        count_near(job, span, ANOMALY_MARGIN) * RARE_ONE_IN > (double)span->samples)
        return STANDING_USUAL;
    struct histogram own = own_history(snapshot, span);
    if (count_all(&own) < FEWEST_OWN_SAMPLES)
        return STANDING_UNKNOWN;
    bool is_habit = count_near(&own, span, 2) >= TIMES_TO_A_HABIT ||
                    count_near(job, span, 2) >= (double)TIMES_TO_A_HABIT * snapshot_size(snapshot);
    return is_habit ? STANDING_HABIT : STANDING_OUTLIER;
}

static struct histogram *histogram_at(GHashTable *sites, struct site_key key)
{
    struct histogram *histogram = g_hash_table_lookup(sites, &key);
    if (!histogram) {
        histogram = g_new0(struct histogram, 1);
        histogram->key = key;
        g_hash_table_add(sites, histogram);
    }
    return histogram;
}

/* Each span is taken out of its histogram, and goes back in once it has been scored. */
void spans_score(GArray *spans, const struct snapshot *snapshot)
{
    g_autoptr(GHashTable) sites = g_hash_table_new_full(hash_key, keys_equal, g_free, NULL);
    FOR_EACH (const struct span, span, spans)
        add_span(histogram_at(sites, key_of_span(snapshot, span->row)), span->row, -1);
    FOR_EACH (const struct rank, rank, snapshot->ranks) {
        FOR_EACH (const struct record_tally, tally, rank->queues.record[RECORD_TALLIES]) {
            struct site_key key = key_of_tally(snapshot, tally);
            struct histogram *job = g_hash_table_lookup(sites, &key);
            if (job)
                add_tally(job, tally);
        }
    }
    FOR_EACH (struct span, span, spans) {
        struct histogram *job = histogram_at(sites, key_of_span(snapshot, span->row));
        if (span->length >= ANOMALY_FLOOR_NS && !(span->row->flags & SPAN_POLLS)) {
            span->samples = (uint64_t)MIN(count_all(job), (double)G_MAXINT64);
            span->usual_ns = (uint64_t)MIN(usual_duration(job), (double)G_MAXINT64);
            span->standing = standing_of(snapshot, job, span);
        }
        add_span(job, span->row, 1);
    }
}
