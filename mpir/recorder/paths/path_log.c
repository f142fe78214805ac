/* A loop is found by guessing its period. The log then takes one turn of it, and grows no further for as long
 * as the calls repeat that turn. A wrong guess costs room, but loses nothing. */
#include "mpir/recorder/paths/path_log.h"

#include "mpir/recorder/paths/path_tree.h"
#include "mpir/recorder/private_heap.h"
#include "mqd/record.h"

#include <stdbool.h>
#include <string.h>

/* The rings that are larger than SMALL_TOKENS share SHARED_TOKENS. Each has pages of its own, or the freed
 * rings of every size would add up, and so it counts for at least PAGE_TOKENS. */
enum { FIRST_TOKENS = 64, SMALL_TOKENS = 128, PAGE_TOKENS = 1024, SHARED_TOKENS = 9 * PATH_MAX_TOKENS / 4 };
enum { MAX_PERIOD = 1 << 14, TOKENS_PER_SIGHTING = 16, MIN_SIGHTINGS = 32 };

/* When a path, or a sequence of tokens, last occurred, and how many calls after the time before. */
struct sighting {
    uint32_t number;
    uint16_t gap;
    uint16_t tag;
};

struct path_log {
    struct recorded_path_log shown;
    uint32_t phase; /* where the next call should be in the pattern that repeats */
    uint32_t guess; /* a period, or 0 */
    uint64_t plain; /* how many of the last tokens are paths */
    uint64_t recent; /* a hash of the last 16 tokens */
    uint64_t *link; /* what points to it on the list */
    bool is_closed;
};

static size_t shared_tokens;

static uint16_t *token_at(const struct path_log *log, uint64_t position)
{
    return (uint16_t *)log->shown.tokens + (position & (log->shown.capacity - 1));
}

/* The sightings are a hash table, which follows the tokens in the same block. */
static size_t sighting_slots(size_t capacity)
{
    return capacity / TOKENS_PER_SIGHTING > MIN_SIGHTINGS ? capacity / TOKENS_PER_SIGHTING : MIN_SIGHTINGS;
}

static size_t share_of(size_t capacity)
{
    return capacity <= SMALL_TOKENS ? 0 : capacity < PAGE_TOKENS ? PAGE_TOKENS : capacity;
}

static void count_log_update(struct path_log *log)
{
    fence_for_readers();
    log->shown.updates++;
    fence_for_readers();
}

/* Keeps the latest tokens that fit. A ring that has wrapped around may only shrink. */
static bool resize(struct path_log *log, size_t capacity)
{
    size_t bytes = capacity * sizeof(uint16_t) + sighting_slots(capacity) * sizeof(struct sighting);
    uint16_t *tokens = share_of(capacity) ? private_heap_alloc_returnable(bytes) : private_heap_alloc(bytes);
    if (!tokens)
        return false;
    uint64_t written = log->shown.written;
    for (uint64_t position = written > capacity ? written - capacity : 0; position < written; position++)
        tokens[position & (capacity - 1)] = *token_at(log, position);
    private_heap_free((void *)log->shown.tokens);
    shared_tokens += share_of(capacity) - share_of(log->shown.capacity);
    log->shown.tokens = (uintptr_t)tokens;
    log->shown.capacity = capacity;
    return true;
}

/* Returns the largest ring that can spare half of itself for one of `capacity`, or NULL. One that is closed
 * goes first, and can spare anything. */
static struct path_log *find_donor(size_t capacity)
{
    struct path_log *donor = NULL;
    for (struct path_log *log = (struct path_log *)recorded_paths.logs; log;
         log = (struct path_log *)log->shown.next) {
        if (log->is_closed && share_of(log->shown.capacity))
            return log;
        if (log->shown.capacity > (donor ? donor->shown.capacity : share_of(capacity)) &&
            log->shown.period <= log->shown.capacity / 2)
            donor = log;
    }
    return donor;
}

static bool halve(struct path_log *log)
{
    count_log_update(log);
    bool is_done = resize(log, log->shown.capacity / 2);
    count_log_update(log);
    return is_done;
}

static void grow(struct path_log *log)
{
    size_t capacity = 2 * (size_t)log->shown.capacity;
    if (capacity > PATH_MAX_TOKENS)
        return;
    while (shared_tokens + share_of(capacity) - share_of(log->shown.capacity) > SHARED_TOKENS) {
        struct path_log *donor = find_donor(capacity);
        if (!donor || !halve(donor))
            return;
    }
    resize(log, capacity);
}

static void put_token(struct path_log *log, uint16_t token)
{
    if (log->shown.written == log->shown.capacity)
        grow(log);
    *token_at(log, log->shown.written++) = token;
    log->recent = (log->recent << 4) + (token + 1) * 0x9e3779b97f4a7c15U;
    log->plain++;
}

/* A short repetition is written out, so that no call ever takes more than one token. */
static void end_repetition(struct path_log *log, uint64_t count)
{
    uint32_t period = log->shown.period;
    log->shown.period = 0;
    if (count <= PATH_COUNT_TOKENS + 1) {
        for (; count > 0; count--)
            put_token(log, *token_at(log, log->shown.written - period));
        return;
    }
    for (int i = 0; i < PATH_COUNT_TOKENS; i++)
        put_token(log, count >> 16 * i);
    put_token(log, PATH_REPEAT + period);
    log->plain = 0;
}

/* Something that has come twice after the same gap suggests that period. The longest suggestion wins, since a
 * loop includes its inner loops. */
static void note_sighting(struct path_log *log, uint64_t what, uint32_t number)
{
    uint64_t hash = record_hash(what);
    struct sighting *table = (struct sighting *)(token_at(log, 0) + log->shown.capacity);
    struct sighting *last = &table[hash & (sighting_slots(log->shown.capacity) - 1)];
    uint16_t tag = hash >> 48;
    uint32_t gap = last->tag == tag && number - last->number <= MAX_PERIOD ? number - last->number : 0;
    if (gap == last->gap && gap > log->guess)
        log->guess = gap;
    *last = (struct sighting){ number, gap, tag };
}

NOINLINE static void add_unexpected(struct path_log *log, uint64_t number, uint16_t path)
{
    count_log_update(log);
    if (log->shown.period)
        end_repetition(log, number - 1 - log->shown.calls);
    put_token(log, path);
    log->shown.calls = number;
    note_sighting(log, path, number);
    note_sighting(log, log->recent, number);
    if (log->guess && log->plain >= log->guess) {
        log->shown.period = log->guess <= log->shown.capacity ? log->guess : 0;
        log->guess = log->phase = 0;
    }
    count_log_update(log);
}

COLD static struct path_log *new_log(uint64_t context_id)
{
    struct path_log *log = private_heap_alloc(sizeof *log), *first = (struct path_log *)recorded_paths.logs;
    if (!log || !resize(log, FIRST_TOKENS)) {
        private_heap_free(log);
        return NULL;
    }
    log->shown.context_id = context_id;
    log->shown.next = recorded_paths.logs;
    log->link = &recorded_paths.logs;
    if (first)
        first->link = &log->shown.next;
    fence_for_readers();
    recorded_paths.logs = (uintptr_t)log;
    return log;
}

void path_log_add(struct path_log **own, uint64_t context_id, uint64_t number, uint16_t path)
{
    struct path_log *log = LIKELY(*own) ? *own : (*own = new_log(context_id));
    if (UNLIKELY(!log))
        return;
    uint32_t period = log->shown.period;
    if (period && *token_at(log, log->shown.written - period + log->phase) == path)
        log->phase = log->phase + 1 == period ? 0 : log->phase + 1;
    else
        add_unexpected(log, number, path);
}

void path_log_close(struct path_log *log)
{
    if (log)
        log->is_closed = true;
}

void path_log_free(struct path_log *log)
{
    if (!log)
        return;
    count_log_update(log); /* and never again, so that a reader gives up */
    shared_tokens -= share_of(log->shown.capacity);
    private_heap_free((void *)log->shown.tokens);
    *log->link = log->shown.next;
    if (log->shown.next)
        ((struct path_log *)log->shown.next)->link = log->link;
    private_heap_free(log);
}
