#include "diagnose/counts.h"

#include "mqd/count_sums.h"

/* Past this many pairs for each member, only the ends of each run are compared. The sums cover the rest. */
enum { PAIRS_PER_MEMBER = 256 };

enum direction { SENDS, RECEIVES };

struct member {
    int rank;
    const struct record_counts *counts; /* NULL when unknown */
    struct recorder_table *const *record;
};

struct comparison {
    const struct collective *collective;
    bool is_inter;
    int32_t period;
    struct member *sides[2]; /* by local rank, `period` long; the same array unless `is_inter` */
    struct count_mismatch *found;
    int best_score;
    int common[2]; /* the ranks that have been in every pair so far, or RECORD_NONE */
};

const struct record_counts *counts_of_step(const struct rank *rank, uint64_t comm_id, uint64_t seq)
{
    const struct recorder_table *table = rank->queues.record[RECORD_COUNTS];
    for (guint i = 0; table && i < MIN(table->len, MAX_COUNTS_OF_A_RANK); i++) {
        const struct record_counts *counts = &g_array_index(table, struct record_counts, i);
        if (seq >= counts->first && seq <= counts->last && (seq - counts->first) % counts->stride == 0 &&
            rank_context(rank, counts->context)->id == comm_id)
            return counts;
    }
    return NULL;
}

static const struct record_count_run *runs_of(const struct member *member, enum direction direction,
                                              int32_t *count_ret)
{
    const struct record_counts *counts = member->counts;
    *count_ret = !counts ? 0 : direction == SENDS ? counts->send_runs : counts->receive_runs;
    return *count_ret == 0 ? NULL
                           : &g_array_index(member->record[RECORD_COUNT_RUNS], struct record_count_run,
                                            counts->first_run + (direction == SENDS ? 0 : counts->send_runs));
}

/* Returns false if the member has not listed that distance. */
static bool find_end(const struct member *member, enum direction direction, int32_t distance,
                     struct pair_end *ret)
{
    const struct record_counts *counts = member->counts;
    if (!counts || distance >= (direction == SENDS ? counts->sends_listed : counts->receives_listed))
        return false;
    *ret = (struct pair_end){ member->rank, .site = counts->site };
    int32_t low = 0, high;
    const struct record_count_run *runs = runs_of(member, direction, &high);
    while (low < high) {
        const struct record_count_run *run = &runs[(low + high) / 2];
        if (distance < run->distance) {
            high = (int32_t)(run - runs);
        } else if (distance - run->distance >= run->length) {
            low = (int32_t)(run - runs) + 1;
        } else {
            *ret = (struct pair_end){ member->rank, run->bytes, run->count, run->type, counts->site };
            break;
        }
    }
    return true;
}

/* Libraries send no empty message and post no empty receive, so the other end of one waits in vain. That is
 * more surely so for a receiver, since a small send needs no receive. */
enum score { ANY_PAIR = 1, ONE_IS_INSIDE, SENDER_WAITS, RECEIVER_WAITS };

static enum score score_of(const rankset *inside, const struct pair_end *sender,
                           const struct pair_end *receiver)
{
    bool has_sender = rankset_has(inside, sender->rank), has_receiver = rankset_has(inside, receiver->rank);
    if (has_receiver && sender->bytes == 0)
        return RECEIVER_WAITS;
    if (has_sender && receiver->bytes == 0)
        return SENDER_WAITS;
    return has_sender || has_receiver ? ONE_IS_INSIDE : ANY_PAIR;
}

static void add_pair(struct comparison *comparison, struct pair_end sender, struct pair_end receiver)
{
    struct count_mismatch *found = comparison->found;
    for (size_t i = 0; i < G_N_ELEMENTS(comparison->common); i++) {
        int *common = &comparison->common[i];
        if (comparison->best_score == 0)
            *common = i == 0 ? sender.rank : receiver.rank;
        else if (*common != sender.rank && *common != receiver.rank)
            *common = RECORD_NONE;
    }
    rankset_append_unsorted(found->ranks, sender.rank);
    rankset_append_unsorted(found->ranks, receiver.rank);
    int score = score_of(comparison->collective->inside, &sender, &receiver);
    if (score > comparison->best_score) {
        comparison->best_score = score;
        found->sender = sender;
        found->receiver = receiver;
    }
}

static void compare_pair(struct comparison *comparison, int side, int32_t local_rank,
                         enum direction direction, int64_t distance)
{
    int32_t period = comparison->period;
    if (distance < !comparison->is_inter || distance >= period)
        return;
    const struct member
        *own = &comparison->sides[side][local_rank],
        *peer =
            &comparison
                 ->sides[!side][(local_rank + (direction == SENDS ? distance : period - distance)) % period];
    struct pair_end sender, receiver;
    if (find_end(direction == SENDS ? own : peer, SENDS, (int32_t)distance, &sender) &&
        find_end(direction == SENDS ? peer : own, RECEIVES, (int32_t)distance, &receiver) &&
        sender.bytes != receiver.bytes)
        add_pair(comparison, sender, receiver);
}

/* Compares every pair of a run while `pairs_left` lasts, and then only those around the run's two ends. */
static void compare_runs(struct comparison *comparison, int side, int32_t local_rank,
                         enum direction direction, int64_t *pairs_left)
{
    int32_t count;
    const struct record_count_run *runs = runs_of(&comparison->sides[side][local_rank], direction, &count);
    for (int32_t i = 0; i < count; i++) {
        int64_t first = runs[i].distance, last = first + runs[i].length - 1;
        bool is_whole = runs[i].length <= *pairs_left;
        *pairs_left -= is_whole ? runs[i].length : 0;
        for (int64_t at = first - 1; at <= last + 1;
             at = at == first && !is_whole ? MAX(last, at + 1) : at + 1)
            compare_pair(comparison, side, local_rank, direction, at);
    }
}

/* Returns false unless every member has its sums. */
static bool add_up_sums(const struct comparison *comparison, struct record_count_sums *totals)
{
    for (int32_t i = 0; i < comparison->period; i++) {
        const struct member *member = &comparison->sides[0][i];
        if (comparison->is_inter || !member->counts || member->counts->sums_count != RECORD_COUNT_GROUPS)
            return false;
        for (int group = 0; group < RECORD_COUNT_GROUPS; group++) {
            const struct record_count_sums *sums =
                &g_array_index(member->record[RECORD_COUNT_SUMS], struct record_count_sums,
                               member->counts->first_sums + group);
            totals[group].bytes += sums->bytes;
            totals[group].squares += sums->squares;
            totals[group].senders += sums->senders;
            totals[group].receivers += sums->receivers;
            totals[group].hashes += sums->hashes;
        }
    }
    return true;
}

/* The sums give only a size. Unless each peer has its own datatype, any of the member's runs gives that. */
static struct pair_end end_of_size(const struct member *member, enum direction direction, int64_t bytes)
{
    struct pair_end end = { member->rank, bytes, .site = member->counts->site };
    int32_t count;
    const struct record_count_run *run = runs_of(member, direction, &count);
    if (run && !(member->counts->flags & COUNTS_TYPES_VARY) && run->count > 0 && run->bytes >= run->count) {
        end.count = bytes / (run->bytes / run->count);
        end.type = run->type;
    }
    return end;
}

/* Names the pair if a group has only one that disagrees. For sizes a and b, the sums are then a - b, that
 * times a + b, and that times each rank. The squares may have overflowed, so a size of 0 is tried too. */
static void decode_group(struct comparison *comparison, const struct record_count_sums *totals, int group)
{
    int64_t difference = (int64_t)totals[group].bytes;
    uint64_t sign = difference < 0 ? -1 : 1, gap = difference * sign;
    if (gap == 0)
        return;
    uint64_t sender = totals[group].senders * sign / gap, receiver = totals[group].receivers * sign / gap;
    if (sender >= (uint64_t)comparison->period || receiver >= (uint64_t)comparison->period)
        return;
    const uint64_t both_sizes[] = { gap, totals[group].squares * sign / gap };
    for (size_t i = 0; i < G_N_ELEMENTS(both_sizes); i++) {
        uint64_t sent = (both_sizes[i] + difference) / 2, expected = sent - difference;
        struct record_count_sums alone[RECORD_COUNT_GROUPS] = { 0 };
        count_sums_add(alone, sender, receiver, sent, 1);
        count_sums_add(alone, sender, receiver, expected, -1);
        if (memcmp(&alone[group], &totals[group], sizeof *alone) == 0)
            add_pair(comparison, end_of_size(&comparison->sides[0][sender], SENDS, (int64_t)sent),
                     end_of_size(&comparison->sides[0][receiver], RECEIVES, (int64_t)expected));
    }
}

/* Returns whether any members disagree. */
static bool compare_members(struct comparison *comparison)
{
    struct record_count_sums totals[RECORD_COUNT_GROUPS] = { 0 }, zeroes[RECORD_COUNT_GROUPS] = { 0 };
    bool has_sums = add_up_sums(comparison, totals);
    if (has_sums && memcmp(totals, zeroes, sizeof totals) == 0)
        return false;
    for (int group = 0; has_sums && group < RECORD_COUNT_GROUPS; group++)
        decode_group(comparison, totals, group);
    int64_t pairs_left = (int64_t)PAIRS_PER_MEMBER * MIN(comparison->period, 16 * PAIRS_PER_MEMBER);
    for (int side = 0; side <= comparison->is_inter; side++)
        for (int32_t i = 0; i < comparison->period; i++)
            for (enum direction direction = SENDS; direction <= RECEIVES; direction++)
                compare_runs(comparison, side, i, direction, &pairs_left);
    return has_sums || comparison->best_score > 0;
}

static void find_members(struct wait_state *state, const struct dependency *dep,
                         struct comparison *comparison)
{
    const struct member_list *list = index_members(state->index, dep->rank, dep->context);
    for (int side = 0; side <= comparison->is_inter; side++) {
        FOR_EACH_RANK (i, list->sides[side]) {
            const struct rank *rank = snapshot_rank(state->snapshot, i);
            const struct record_counts *counts = counts_of_step(rank, dep->comm_id, comparison->found->seq);
            int32_t local_rank = counts ? rank_context(rank, counts->context)->local_rank : -1;
            if (local_rank >= 0 && local_rank < comparison->period &&
                g_str_equal(counts->call, comparison->found->call) &&
                !rank_has_flag(rank, PROCESS_LOST_TRACK))
                comparison->sides[side][local_rank] = (struct member){ i, counts, rank->queues.record };
        }
    }
}

struct count_mismatch *counts_compare(struct wait_state *state, const struct dependency *dep, uint64_t seq)
{
    const struct record_counts *own =
        counts_of_step(snapshot_rank(state->snapshot, dep->rank), dep->comm_id, seq);
    int32_t period = record_counts_period(dep->context->size, dep->context->remote_size);
    if (!own || period > state->size)
        return NULL;
    struct count_mismatch *found = g_new(struct count_mismatch, 1);
    *found = (struct count_mismatch){ seq, own->call, rankset_new(), .common_rank = RECORD_NONE };
    bool is_inter = dep->context->remote_size > 0;
    struct member *members = g_new0(struct member, (size_t)period * (1 + is_inter));
    struct comparison comparison = {
        dep->collective, is_inter, period, { members, is_inter ? members + period : members }, .found = found
    };
    find_members(state, dep, &comparison);
    bool disagree = compare_members(&comparison);
    g_free(members);
    if (!disagree) {
        count_mismatch_free(found);
        return NULL;
    }
    rankset_normalize(found->ranks);
    if (rankset_size(found->ranks) > 2)
        found->common_rank = MAX(comparison.common[0], comparison.common[1]);
    found->leaves_one_waiting = comparison.best_score >= SENDER_WAITS;
    return found;
}

void count_mismatch_free(struct count_mismatch *mismatch)
{
    g_array_unref(mismatch->ranks);
    g_free(mismatch);
}
