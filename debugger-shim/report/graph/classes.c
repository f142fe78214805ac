#include "report/graph/classes.h"

#include "diagnose/threads.h"
#include "diagnose/wait_graph.h"
#include "report/format_waits.h"

/* The ranks by which the first findings are told are never folded. */
enum { TOLD_FINDINGS = 3 };

/* What ranks must have in common to be folded. Each asks for what the later ones do, and more. */
enum likeness { SAME_PEERS, SAME_COMM, SAME_LINE, SAME_CALL, SAME_ROLE };

/* The first that fits is taken. The last always does. */
static const struct attempt {
    enum likeness culprits, others;
    guint most_folds;
} attempts[] = {
    { SAME_PEERS, SAME_PEERS, 8 }, { SAME_PEERS, SAME_COMM, 8 }, { SAME_COMM, SAME_COMM, 12 },
    { SAME_COMM, SAME_LINE, 12 },  { SAME_LINE, SAME_LINE, 16 }, { SAME_LINE, SAME_CALL, 20 },
    { SAME_CALL, SAME_CALL, 24 },  { SAME_CALL, SAME_ROLE, 24 }, { SAME_ROLE, SAME_ROLE, MAX_FOLDS },
};

struct traits {
    enum role role;
    bool on_cycle;
    bool is_involved; /* in a finding that may come of a cycle */
    bool is_told;
    bool is_named; /* as the one rank that another waits for */
};

struct folder {
    const struct diagnosis *diagnosis;
    const struct wait_state *state;
    struct traits *traits; /* by rank */
    struct folding *folding;
};

const char *role_name(enum role role)
{
    static const char *const names[] = {
        [ROLE_CULPRIT] = "culprit", [ROLE_HELD_UP] = "held up", [ROLE_BYSTANDER] = "bystander"
    };
    return names[role];
}

/* -1 unless the set is one rank. */
static int only_rank(const rankset *ranks)
{
    return ranks && ranks->len == 1 && rankset_size(ranks) == 1 ? rankset_first(ranks) : -1;
}

static bool is_told_need(const struct diagnosis *diagnosis, const struct dependency *dep)
{
    for (guint i = 0; i < MIN(diagnosis->findings->len, TOLD_FINDINGS); i++)
        if (g_array_index(diagnosis->findings, struct finding, i).dep == dep)
            return true;
    return false;
}

static struct stance stance_of(const struct diagnosis *diagnosis, int i)
{
    const struct rank_state *rank_state = &diagnosis->state->ranks[i];
    struct stance best = { 0 };
    int best_score = -1;
    FOR_EACH (const struct wait, wait, rank_state->waits) {
        if (!best.wait)
            best = (struct stance){ wait, NULL, wait->location };
        FOR_EACH (const struct dependency, dep, wait->deps) {
            int score = 2 * is_told_need(diagnosis, dep) + dep_is_blocked(dep);
            if (score > best_score)
                best = (struct stance){ wait, dep, wait->location };
            best_score = MAX(best_score, score);
        }
    }
    const struct rank *rank = snapshot_rank(diagnosis->state->snapshot, i);
    if (!best.wait && rank->presence == RANK_PRESENT)
        best.location = stack_user_location(threads_most_relevant(rank)->stack);
    return best;
}

static void mark_told(const struct folder *folder, const struct finding *finding)
{
    const struct dependency *dep = finding->dep;
    bool is_transfer = dep && (dep->kind == DEP_RECEIVE || dep->kind == DEP_SEND);
    const int told[] = { is_transfer ? dep->rank : -1, is_transfer ? only_rank(dep->awaited) : -1,
                         finding->message ? finding->message->from : -1,
                         finding->message ? finding->message->to : -1 };
    for (size_t i = 0; i < G_N_ELEMENTS(told); i++)
        if (told[i] >= 0)
            folder->traits[told[i]].is_told = true;
}

static void give_role(const struct folder *folder, const rankset *ranks, enum role role)
{
    FOR_EACH_RANK (rank, ranks)
        folder->traits[rank].role = MIN(folder->traits[rank].role, role);
}

static void mark_ranks(const struct folder *folder)
{
    for (int rank = 0; rank < folder->state->size; rank++) {
        folder->folding->stances[rank] = stance_of(folder->diagnosis, rank);
        folder->traits[rank].role = ROLE_BYSTANDER;
        FOR_EACH_DEP (dep, &folder->state->ranks[rank])
            if (dep->kind != DEP_COLLECTIVE && only_rank(dep->awaited) >= 0)
                folder->traits[only_rank(dep->awaited)].is_named = true;
    }
    int told = 0;
    FOR_EACH (const struct finding, finding, folder->diagnosis->findings) {
        give_role(folder, finding->culprits, ROLE_CULPRIT);
        give_role(folder, finding->directly_blocked, ROLE_HELD_UP);
        give_role(folder, finding->waiting, ROLE_HELD_UP);
        if (told++ < TOLD_FINDINGS)
            mark_told(folder, finding);
    }
}

static bool may_be_cycle(enum cause cause)
{
    return cause != CAUSE_RANK_EXITED && cause != CAUSE_RANK_FINALIZED && cause != CAUSE_OUTSIDE_MPI &&
           cause != CAUSE_INSIDE_MPI && cause != CAUSE_UNREADABLE;
}

static bool waits_for_itself(const struct wait_state *state, int rank)
{
    FOR_EACH_DEP (dep, &state->ranks[rank])
        if (only_rank(dep->awaited) == rank)
            return true;
    return false;
}

/* Healthy ranks wait for each other all the time, so only the cycles behind a finding are marked. */
static void mark_cycles(const struct folder *folder)
{
    FOR_EACH (const struct finding, finding, folder->diagnosis->findings) {
        const rankset *sets[] = { finding->culprits, finding->directly_blocked, finding->waiting };
        for (size_t i = 0; may_be_cycle(finding->cause) && i < G_N_ELEMENTS(sets); i++)
            FOR_EACH_RANK (rank, sets[i])
                folder->traits[rank].is_involved = true;
    }
    g_autoptr(rankset) involved = rankset_new();
    for (int rank = 0; rank < folder->state->size; rank++)
        if (folder->traits[rank].is_involved)
            rankset_add(involved, rank);
    SCOPED(graph) *graph = wait_graph_new(folder->state, involved);
    g_autoptr(GPtrArray) sinks = graph_sinks(graph);
    for (guint i = 0; i < sinks->len; i++) {
        const GArray *sink = sinks->pdata[i];
        int ranks = 0;
        FOR_EACH (const int, node, sink)
            ranks += *node < folder->state->size;
        FOR_EACH (const int, node, sink)
            if (*node < folder->state->size && folder->traits[*node].is_involved)
                folder->traits[*node].on_cycle = ranks > 1 || waits_for_itself(folder->state, *node);
    }
}

static void mix(uint64_t *hash, uint64_t value)
{
    *hash = record_hash(*hash + 1) ^ value;
}

static void mix_place(uint64_t *hash, const struct location *location)
{
    if (!location)
        return;
    mix(hash, (uintptr_t)(location->file ?: location->module));
    mix(hash, location->file ? (uint64_t)location->line : location->offset);
}

/* Equal for ranks that are folded together. Captions say only what all of a fold share, so a collision
 * would cost detail, not truth. */
static uint64_t key_of(const struct folder *folder, int rank, enum likeness likeness)
{
    const struct traits *traits = &folder->traits[rank];
    const struct stance *stance = &folder->folding->stances[rank];
    uint64_t hash = 0;
    mix(&hash, traits->is_told || (likeness == SAME_PEERS && traits->is_named) ? rank : -1);
    mix(&hash, 2 * traits->role + traits->on_cycle);
    mix(&hash, folder->state->ranks[rank].activity);
    if (likeness <= SAME_CALL && stance->wait)
        mix(&hash, g_str_hash(fmt_call(stance->wait)));
    if (likeness <= SAME_LINE)
        mix_place(&hash, stance->location);
    if (likeness <= SAME_COMM && stance->dep) {
        mix(&hash, stance->dep->comm_id);
        mix(&hash, (uintptr_t)(stance->dep->kind == DEP_COLLECTIVE ? stance->dep->awaited : NULL));
    }
    if (likeness == SAME_PEERS) {
        FOR_EACH_DEP (dep, &folder->state->ranks[rank]) {
            mix(&hash, (uintptr_t)dep->awaited);
            mix(&hash, dep->tag);
        }
    }
    return hash;
}

/* Fills `fold_of`, with the folds by first rank. Returns their number, or 0 for too many. */
static guint try_folding(const struct folder *folder, const struct attempt *attempt)
{
    uint64_t keys[MAX_FOLDS];
    guint count = 0;
    for (int rank = 0; rank < folder->state->size; rank++) {
        bool is_culprit = folder->traits[rank].role == ROLE_CULPRIT;
        uint64_t key = key_of(folder, rank, is_culprit ? attempt->culprits : attempt->others);
        guint fold = 0;
        while (fold < count && keys[fold] != key)
            fold++;
        if (fold == attempt->most_folds)
            return 0;
        keys[fold] = key;
        count = MAX(count, fold + 1);
        folder->folding->fold_of[rank] = fold;
    }
    return count;
}

static int compare_roles(const void *left, const void *right)
{
    return (int)((const struct fold *)left)->role - (int)((const struct fold *)right)->role;
}

static void make_folds(const struct folder *folder)
{
    GArray *folds = folder->folding->folds;
    for (const struct attempt *attempt = attempts; folds->len == 0; attempt++)
        g_array_set_size(folds, try_folding(folder, attempt));
    for (int rank = 0; rank < folder->state->size; rank++) {
        struct fold *fold = &g_array_index(folds, struct fold, folder->folding->fold_of[rank]);
        if (!fold->ranks)
            *fold = (struct fold){ rankset_new(), folder->traits[rank].role,
                                   .on_cycle = folder->traits[rank].on_cycle };
        rankset_add(fold->ranks, rank);
    }
    g_array_sort(folds, compare_roles); /* stable */
    for (guint i = 0; i < folds->len; i++)
        FOR_EACH_RANK (rank, folding_fold(folder->folding, i)->ranks)
            folder->folding->fold_of[rank] = i;
}

/* Many ranks may wait for one large set, which is gone through once. */
static uint64_t folds_of(const struct folding *folding, const rankset *ranks, GHashTable *known)
{
    if (only_rank(ranks) >= 0)
        return UINT64_C(1) << folding->fold_of[rankset_first(ranks)];
    uint64_t folds = (uintptr_t)g_hash_table_lookup(known, ranks);
    if (!folds) {
        FOR_EACH_RANK (rank, ranks)
            folds |= UINT64_C(1) << folding->fold_of[rank];
        g_hash_table_insert(known, (void *)ranks, (void *)(uintptr_t)folds);
    }
    return folds;
}

static void link_folds(const struct folder *folder)
{
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    for (int rank = 0; rank < folder->state->size; rank++) {
        struct fold *fold =
            &g_array_index(folder->folding->folds, struct fold, folder->folding->fold_of[rank]);
        FOR_EACH (const struct wait, wait, folder->state->ranks[rank].waits) {
            FOR_EACH (const struct dependency, dep, wait->deps) {
                uint64_t awaited = dep->awaited ? folds_of(folder->folding, dep->awaited, known) : 0;
                bool is_choice = (dep->kind == DEP_RECEIVE && dep->peer < 0) || dep->kind == DEP_UNKNOWN ||
                                 (wait->mode == WAITS_FOR_ANY && wait->deps->len > 1);
                fold->awaits |= awaited;
                fold->awaits_by_name |= is_choice ? 0 : awaited;
            }
        }
    }
}

struct folding *folding_new(const struct diagnosis *diagnosis)
{
    int size = diagnosis->state->size;
    struct folding *folding = g_new(struct folding, 1);
    *folding = (struct folding){ g_array_new(FALSE, TRUE, sizeof(struct fold)), g_new(uint8_t, size),
                                 g_new(struct stance, size) };
    struct traits *traits = g_new0(struct traits, size);
    const struct folder folder = { diagnosis, diagnosis->state, traits, folding };
    mark_ranks(&folder);
    mark_cycles(&folder);
    make_folds(&folder);
    link_folds(&folder);
    g_free(traits);
    return folding;
}

void folding_free(struct folding *folding)
{
    FOR_EACH (struct fold, fold, folding->folds)
        g_array_unref(fold->ranks);
    g_array_unref(folding->folds);
    g_free(folding->fold_of);
    g_free(folding->stances);
    g_free(folding);
}

GArray *folding_arrows(const struct folding *folding)
{
    uint64_t on_cycle = 0;
    for (guint i = 0; i < folding->folds->len; i++)
        on_cycle |= (uint64_t)folding_fold(folding, i)->on_cycle << i;
    GArray *arrows = g_array_new(FALSE, FALSE, sizeof(struct arrow));
    for (guint from = 0; from < folding->folds->len; from++) {
        const struct fold *fold = folding_fold(folding, from);
        uint64_t self = UINT64_C(1) << from, cycle = fold->on_cycle ? fold->awaits & on_cycle : 0;
        uint64_t shown = cycle == self ? fold->awaits : fold->awaits & ~self;
        for (guint to = 0; to < folding->folds->len; to++) {
            struct arrow arrow = { from, to, cycle >> to & 1, !(fold->awaits_by_name >> to & 1) };
            if (shown >> to & 1)
                g_array_append_val(arrows, arrow);
        }
    }
    return arrows;
}
