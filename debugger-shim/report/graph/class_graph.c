#include "report/graph/class_graph.h"

#include "diagnose/threads.h"
#include "diagnose/wait_graph.h"
#include "report/format_waits.h"

/* The ranks that feature in the first findings, such as both ends of a stuck message, get a class each. */
enum { FEATURED_FINDINGS = 3 };

/* What ranks must have in common to share a class. Each level also requires all the later ones. */
enum class_detail { SAME_PEERS, SAME_COMM, SAME_LINE, SAME_CALL, SAME_ROLE };

/* The first attempt that gives few enough classes is used. The last one always does. */
static const struct attempt {
    enum class_detail culprits, others;
    guint max_classes;
} attempts[] = {
    { SAME_PEERS, SAME_PEERS, 8 }, { SAME_PEERS, SAME_COMM, 8 }, { SAME_COMM, SAME_COMM, 12 },
    { SAME_COMM, SAME_LINE, 12 },  { SAME_LINE, SAME_LINE, 16 }, { SAME_LINE, SAME_CALL, 20 },
    { SAME_CALL, SAME_CALL, 24 },  { SAME_CALL, SAME_ROLE, 24 }, { SAME_ROLE, SAME_ROLE, MAX_CLASSES },
};

struct rank_traits {
    enum rank_role role;
    bool on_cycle;
    bool is_involved; /* in a finding that a cycle may have caused */
    bool is_featured;
    bool is_awaited_alone; /* it is the only rank that some other rank waits for */
};

struct class_builder {
    const struct diagnosis *diagnosis;
    const struct wait_state *state;
    struct rank_traits *traits; /* by rank */
    struct class_graph *graph;
};

const char *rank_role_name(enum rank_role role)
{
    static const char *const names[] = {
        [ROLE_CULPRIT] = "culprit", [ROLE_WAITING] = "held up", [ROLE_BYSTANDER] = "bystander"
    };
    return names[role];
}

/* Returns the set's only rank, or -1. */
static int only_rank(const rankset *ranks)
{
    return ranks && ranks->len == 1 && rankset_size(ranks) == 1 ? rankset_first(ranks) : -1;
}

static bool is_featured_dep(const struct diagnosis *diagnosis, const struct dependency *dep)
{
    for (guint i = 0; i < MIN(diagnosis->findings->len, FEATURED_FINDINGS); i++)
        if (g_array_index(diagnosis->findings, struct finding, i).dep == dep)
            return true;
    return false;
}

/* Arrows go to the awaited ranks, so an operation that has some is preferred even if it is under way. */
static struct shown_wait choose_shown_wait(const struct diagnosis *diagnosis, int i)
{
    const struct rank_state *rank_state = &diagnosis->state->ranks[i];
    struct shown_wait best = { 0 };
    int best_score = -1;
    FOR_EACH (const struct wait, wait, rank_state->waits) {
        if (!best.wait)
            best = (struct shown_wait){ wait, NULL, shown_wait_location(wait) };
        FOR_EACH (const struct dependency, dep, wait->deps) {
            int score = 4 * is_featured_dep(diagnosis, dep) + dep_is_blocked(dep) + (dep->awaited != NULL);
            if (score > best_score)
                best = (struct shown_wait){ wait, dep, shown_wait_location(wait) };
            best_score = MAX(best_score, score);
        }
    }
    const struct rank *rank = snapshot_rank(diagnosis->state->snapshot, i);
    if (!best.wait && rank->presence == RANK_PRESENT)
        best.location = stack_user_location(threads_most_relevant(rank)->stack);
    return best;
}

static void mark_featured(const struct class_builder *builder, const struct finding *finding)
{
    const struct dependency *dep = finding->dep;
    bool is_message = dep && (dep->kind == DEP_RECEIVE || dep->kind == DEP_SEND);
    const int featured[] = { is_message ? dep->rank : -1, is_message ? only_rank(dep->awaited) : -1,
                             finding->message ? finding->message->from : -1,
                             finding->message ? finding->message->to : -1 };
    for (size_t i = 0; i < G_N_ELEMENTS(featured); i++)
        if (featured[i] >= 0)
            builder->traits[featured[i]].is_featured = true;
}

static void set_role(const struct class_builder *builder, const rankset *ranks, enum rank_role role)
{
    FOR_EACH_RANK (rank, ranks)
        builder->traits[rank].role = MIN(builder->traits[rank].role, role);
}

static void mark_ranks(const struct class_builder *builder)
{
    for (int rank = 0; rank < builder->state->size; rank++) {
        builder->graph->shown_waits[rank] = choose_shown_wait(builder->diagnosis, rank);
        builder->traits[rank].role = ROLE_BYSTANDER;
        FOR_EACH_DEP (dep, &builder->state->ranks[rank])
            if (dep->kind != DEP_COLLECTIVE && only_rank(dep->awaited) >= 0)
                builder->traits[only_rank(dep->awaited)].is_awaited_alone = true;
    }
    int featured = 0;
    FOR_EACH (const struct finding, finding, builder->diagnosis->findings) {
        set_role(builder, finding->culprits, ROLE_CULPRIT);
        set_role(builder, finding->directly_blocked, ROLE_WAITING);
        set_role(builder, finding->waiting, ROLE_WAITING);
        if (featured++ < FEATURED_FINDINGS)
            mark_featured(builder, finding);
    }
}

static bool waits_for_itself(const struct wait_state *state, int rank)
{
    FOR_EACH_DEP (dep, &state->ranks[rank])
        if (only_rank(dep->awaited) == rank)
            return true;
    return false;
}

/* Healthy ranks wait for each other all the time, so only the cycles behind a finding are marked. */
static void mark_cycles(const struct class_builder *builder)
{
    FOR_EACH (const struct finding, finding, builder->diagnosis->findings) {
        const rankset *sets[] = { finding->culprits, finding->directly_blocked, finding->waiting };
        for (size_t i = 0; !cause_has(finding->cause, NEVER_A_CYCLE) && i < G_N_ELEMENTS(sets); i++)
            FOR_EACH_RANK (rank, sets[i])
                builder->traits[rank].is_involved = true;
    }
    g_autoptr(rankset) involved = rankset_new();
    for (int rank = 0; rank < builder->state->size; rank++)
        if (builder->traits[rank].is_involved)
            rankset_add(involved, rank);
    SCOPED(graph) *graph = wait_graph_new(builder->state, involved);
    g_autoptr(GPtrArray) sinks = graph_sinks(graph);
    FOR_EACH_PTR (const GArray, sink, sinks) {
        int ranks = 0;
        FOR_EACH (const int, node, sink)
            ranks += *node < builder->state->size;
        FOR_EACH (const int, node, sink)
            if (*node < builder->state->size && builder->traits[*node].is_involved)
                builder->traits[*node].on_cycle = ranks > 1 || waits_for_itself(builder->state, *node);
    }
}

static void mix(uint64_t *hash, uint64_t value)
{
    *hash = record_hash(*hash + 1) ^ value;
}

static void mix_location(uint64_t *hash, const struct location *location)
{
    if (!location)
        return;
    mix(hash, (uintptr_t)(location->file ?: location->module));
    mix(hash, location->line ? (uint64_t)location->line : location->offset);
}

/* Returns a hash that is equal for ranks of one class. A label shows only what all ranks of its class share,
 * so a collision would lose detail but would not say anything false. */
static uint64_t class_key(const struct class_builder *builder, int rank, enum class_detail detail)
{
    const struct rank_traits *traits = &builder->traits[rank];
    const struct shown_wait *shown = &builder->graph->shown_waits[rank];
    uint64_t hash = 0;
    mix(&hash, traits->is_featured || (detail == SAME_PEERS && traits->is_awaited_alone) ? rank : -1);
    mix(&hash, 2 * traits->role + traits->on_cycle);
    mix(&hash, builder->state->ranks[rank].activity);
    if (detail <= SAME_CALL && shown->wait)
        mix(&hash, g_str_hash(fmt_call(shown->wait)));
    if (detail <= SAME_LINE)
        mix_location(&hash, shown->location);
    if (detail <= SAME_COMM && shown->dep) {
        mix(&hash, shown->dep->comm_id);
        mix(&hash, (uintptr_t)(shown->dep->kind == DEP_COLLECTIVE ? shown->dep->awaited : NULL));
    }
    if (detail == SAME_PEERS) {
        FOR_EACH_DEP (dep, &builder->state->ranks[rank]) {
            mix(&hash, (uintptr_t)dep->awaited);
            mix(&hash, dep->tag);
        }
    }
    return hash;
}

/* Fills `class_of`, numbering the classes by their first rank. Returns their number, or 0 if there are too
 * many. */
static guint try_classes(const struct class_builder *builder, const struct attempt *attempt)
{
    uint64_t keys[MAX_CLASSES];
    guint count = 0;
    for (int rank = 0; rank < builder->state->size; rank++) {
        bool is_culprit = builder->traits[rank].role == ROLE_CULPRIT;
        uint64_t key = class_key(builder, rank, is_culprit ? attempt->culprits : attempt->others);
        guint class = 0;
        while (class < count && keys[class] != key)
            class ++;
        if (class == attempt->max_classes)
            return 0;
        keys[class] = key;
        count = MAX(count, class + 1);
        builder->graph->class_of[rank] = class;
    }
    return count;
}

static int compare_roles(const void *left, const void *right)
{
    return (int)((const struct rank_class *)left)->role - (int)((const struct rank_class *)right)->role;
}

static void make_classes(const struct class_builder *builder)
{
    GArray *classes = builder->graph->classes;
    for (const struct attempt *attempt = attempts; classes->len == 0; attempt++)
        g_array_set_size(classes, try_classes(builder, attempt));
    for (int rank = 0; rank < builder->state->size; rank++) {
        struct rank_class *class = &g_array_index(classes, struct rank_class, builder->graph->class_of[rank]);
        if (!class->ranks)
            *class = (struct rank_class){ rankset_new(), builder->traits[rank].role,
                                          .on_cycle = builder->traits[rank].on_cycle };
        rankset_add(class->ranks, rank);
    }
    g_array_sort(classes, compare_roles); /* stable */
    for (guint i = 0; i < classes->len; i++)
        FOR_EACH_RANK (rank, class_graph_at(builder->graph, i)->ranks)
            builder->graph->class_of[rank] = i;
}

/* Returns the classes of `ranks`. Many ranks may wait for one large set, so the result is cached in
 * `known`. */
static uint64_t classes_of(const struct class_graph *graph, const rankset *ranks, GHashTable *known)
{
    if (only_rank(ranks) >= 0)
        return UINT64_C(1) << graph->class_of[rankset_first(ranks)];
    uint64_t classes = (uintptr_t)g_hash_table_lookup(known, ranks);
    if (!classes) {
        FOR_EACH_RANK (rank, ranks)
            classes |= UINT64_C(1) << graph->class_of[rank];
        g_hash_table_insert(known, (void *)ranks, (void *)(uintptr_t)classes);
    }
    return classes;
}

static void link_classes(const struct class_builder *builder)
{
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    for (int rank = 0; rank < builder->state->size; rank++) {
        struct rank_class *class =
            &g_array_index(builder->graph->classes, struct rank_class, builder->graph->class_of[rank]);
        FOR_EACH (const struct wait, wait, builder->state->ranks[rank].waits) {
            FOR_EACH (const struct dependency, dep, wait->deps) {
                uint64_t awaited = dep->awaited ? classes_of(builder->graph, dep->awaited, known) : 0;
                bool is_choice = (dep->kind == DEP_RECEIVE && dep->peer < 0) || dep->kind == DEP_UNKNOWN ||
                                 (wait->mode == WAITS_FOR_ANY && wait->deps->len > 1);
                class->awaits |= awaited;
                class->awaits_strictly |= is_choice ? 0 : awaited;
            }
        }
    }
}

struct class_graph *class_graph_new(const struct diagnosis *diagnosis)
{
    int size = diagnosis->state->size;
    struct class_graph *graph = g_new(struct class_graph, 1);
    *graph = (struct class_graph){ g_array_new(FALSE, TRUE, sizeof(struct rank_class)), g_new(uint8_t, size),
                                   g_new(struct shown_wait, size) };
    struct rank_traits *traits = g_new0(struct rank_traits, size);
    const struct class_builder builder = { diagnosis, diagnosis->state, traits, graph };
    mark_ranks(&builder);
    mark_cycles(&builder);
    make_classes(&builder);
    link_classes(&builder);
    g_free(traits);
    return graph;
}

void class_graph_free(struct class_graph *graph)
{
    FOR_EACH (struct rank_class, class, graph->classes)
        g_array_unref(class->ranks);
    g_array_unref(graph->classes);
    g_free(graph->class_of);
    g_free(graph->shown_waits);
    g_free(graph);
}

GArray *class_graph_edges(const struct class_graph *graph)
{
    uint64_t on_cycle = 0;
    for (guint i = 0; i < graph->classes->len; i++)
        on_cycle |= (uint64_t)class_graph_at(graph, i)->on_cycle << i;
    GArray *edges = g_array_new(FALSE, FALSE, sizeof(struct class_edge));
    for (guint from = 0; from < graph->classes->len; from++) {
        const struct rank_class *class = class_graph_at(graph, from);
        uint64_t self = UINT64_C(1) << from, cycle = class->on_cycle ? class->awaits & on_cycle : 0;
        uint64_t shown = cycle == self ? class->awaits : class->awaits & ~self;
        for (guint to = 0; to < graph->classes->len; to++) {
            struct class_edge edge = { from, to, cycle >> to & 1, !(class->awaits_strictly >> to & 1) };
            if (shown >> to & 1)
                g_array_append_val(edges, edge);
        }
    }
    return edges;
}
