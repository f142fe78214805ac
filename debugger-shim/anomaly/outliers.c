#include "anomaly/outliers.h"

enum {
    MIN_JOB_SAMPLES = 20,
    MIN_RANK_SAMPLES = 5, /* a rank with a task of its own needs some samples to show what is usual for it */
    RARE_ONE_IN = 50,
    TIMES_UNTIL_RECURRING = 3,
};

struct site_key {
    const char *call, *file_or_module;
    uint64_t line_or_offset;
    bool in_call;
};

/* The sums are doubles, so that no count read from a rank can overflow them. */
struct site_histogram {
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

/* A compiler may duplicate a call, so the source line is a better key than the address. */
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

static struct site_key key_of_interval(const struct snapshot *snapshot, const struct record_span *row)
{
    return key_of(row->call, snapshot_location(snapshot, row->site), row->flags & SPAN_IN_CALL);
}

static struct site_key key_of_tally(const struct snapshot *snapshot, const struct record_tally *tally)
{
    return key_of(tally->call, snapshot_location(snapshot, tally->site), tally->flags & SPAN_IN_CALL);
}

static void add_tally(struct site_histogram *histogram, const struct record_tally *tally)
{
    if (tally->count == 0)
        return;
    unsigned bucket = record_bucket(tally->total_ns / tally->count);
    histogram->buckets[bucket].count += (double)tally->count;
    histogram->buckets[bucket].total_ns += (double)tally->total_ns;
}

/* The recorder's histograms already include every interval that has ended, except for polling loops. `times`
 * is -1 to take one out, and 1 to put it back. */
static void add_interval(struct site_histogram *histogram, const struct record_span *row, int times)
{
    if (row->ended == 0 || (row->flags & SPAN_POLLS))
        return;
    uint64_t length = row->ended - row->began;
    histogram->buckets[record_bucket(length)].count += times;
    histogram->buckets[record_bucket(length)].total_ns += times * (double)length;
}

static double mean_in(const struct site_histogram *histogram, unsigned bucket)
{
    return MAX(histogram->buckets[bucket].total_ns, 0) / MAX(histogram->buckets[bucket].count, 1);
}

static double count_between(const struct site_histogram *histogram, double least_ns, double most_ns)
{
    double count = 0;
    for (unsigned i = 0; i < RECORD_BUCKETS; i++)
        if (mean_in(histogram, i) >= least_ns && mean_in(histogram, i) <= most_ns)
            count += MAX(histogram->buckets[i].count, 0);
    return count;
}

static double count_all(const struct site_histogram *histogram)
{
    return count_between(histogram, 0, G_MAXDOUBLE);
}

/* Returns the mean of the bucket that holds the median, which no outlier can move. */
static double usual_duration(const struct site_histogram *histogram)
{
    double left = count_all(histogram) / 2;
    unsigned bucket = 0;
    for (; bucket + 1 < RECORD_BUCKETS && histogram->buckets[bucket].count < left; bucket++)
        left -= MAX(histogram->buckets[bucket].count, 0);
    return mean_in(histogram, bucket);
}

/* Counts the samples of a similar length. An open interval may still grow, so longer ones count too. */
static double count_near(const struct site_histogram *histogram, const struct interval *interval,
                         double times_shorter)
{
    double length = (double)interval->length;
    return count_between(histogram, length / times_shorter,
                         interval_is_open(interval) ? G_MAXDOUBLE : 2 * length);
}

static struct site_histogram own_history(const struct snapshot *snapshot, const struct interval *interval)
{
    const struct rank_queues *queues = &snapshot_rank(snapshot, interval->rank)->queues;
    struct site_histogram own = { .key = key_of_interval(snapshot, interval->row) };
    FOR_EACH (const struct record_tally, tally, queues->record[RECORD_TALLIES]) {
        struct site_key key = key_of_tally(snapshot, tally);
        if (keys_equal(&key, &own.key))
            add_tally(&own, tally);
    }
    FOR_EACH (const struct record_span, row, queues->record[RECORD_SPANS]) {
        struct site_key key = key_of_interval(snapshot, row);
        if (row->began >= interval->row->began && keys_equal(&key, &own.key))
            add_interval(&own, row, -1);
    }
    return own;
}

static enum rarity rarity_of(const struct snapshot *snapshot, const struct site_histogram *job,
                             const struct interval *interval)
{
    if (interval->samples < MIN_JOB_SAMPLES || !interval->row->call)
        return RARITY_UNKNOWN;
    if (interval->length / ANOMALY_MARGIN < interval->usual_ns ||
        count_near(job, interval, ANOMALY_MARGIN) * RARE_ONE_IN > (double)interval->samples)
        return RARITY_USUAL;
    struct site_histogram own = own_history(snapshot, interval);
    if (count_all(&own) < MIN_RANK_SAMPLES)
        return RARITY_UNKNOWN;
    bool is_recurring =
        count_near(&own, interval, 2) >= TIMES_UNTIL_RECURRING ||
        count_near(job, interval, 2) >= (double)TIMES_UNTIL_RECURRING * snapshot_size(snapshot);
    return is_recurring ? RARITY_RECURRING : RARITY_OUTLIER;
}

static struct site_histogram *histogram_at(GHashTable *sites, struct site_key key)
{
    struct site_histogram *histogram = g_hash_table_lookup(sites, &key);
    if (!histogram) {
        histogram = g_new0(struct site_histogram, 1);
        histogram->key = key;
        g_hash_table_add(sites, histogram);
    }
    return histogram;
}

/* All intervals are first taken out of the histograms, and each is put back once it has been classified. */
void outliers_classify(GArray *intervals, const struct snapshot *snapshot)
{
    g_autoptr(GHashTable) sites = g_hash_table_new_full(hash_key, keys_equal, g_free, NULL);
    FOR_EACH (const struct interval, interval, intervals)
        add_interval(histogram_at(sites, key_of_interval(snapshot, interval->row)), interval->row, -1);
    FOR_EACH (const struct rank, rank, snapshot->ranks) {
        FOR_EACH (const struct record_tally, tally, rank->queues.record[RECORD_TALLIES]) {
            struct site_key key = key_of_tally(snapshot, tally);
            struct site_histogram *job = g_hash_table_lookup(sites, &key);
            if (job)
                add_tally(job, tally);
        }
    }
    FOR_EACH (struct interval, interval, intervals) {
        struct site_histogram *job = histogram_at(sites, key_of_interval(snapshot, interval->row));
        if (interval->length >= ANOMALY_FLOOR_NS && !(interval->row->flags & SPAN_POLLS)) {
            interval->samples = (uint64_t)MIN(count_all(job), (double)G_MAXINT64);
            interval->usual_ns = (uint64_t)MIN(usual_duration(job), (double)G_MAXINT64);
            interval->rarity = rarity_of(snapshot, job, interval);
        }
        add_interval(job, interval->row, 1);
    }
}
