#include "report/text/wait_classes.h"

/* Up to this many ranks get a line for each peer, and this many communicators a line each. */
enum { MAX_SEPARATE_LINES = 8 };

/* Everything that the wording of a wait depends on. It is compared as bytes, so it must have no padding. */
struct wait_key {
    const char *call, *library_call, *dep_call, *created_by;
    const struct location *location;
    const struct call_path *path;
    int64_t kind, is_culprit, is_one_of_many, mode, dep_kind, blocked, peer, tag, bytes, is_not_comm;
    uint64_t created_at;

    /* The rest tells communicators apart. */
    uint64_t comm_id, comm_name;
    const struct collective *collective;
    const rankset *awaited;
};

static struct wait_key key_without_comm(const struct wait_class *wait_class)
{
    const struct dependency *dep = wait_class->shown;
    struct wait_key key = { wait_class->wait->call,
                            wait_class->wait->library_call,
                            .location = wait_class->wait->location,
                            .path = wait_class->path,
                            .is_culprit = wait_class->is_culprit,
                            .is_one_of_many = wait_class->is_one_of_many,
                            .mode = wait_class->wait->mode,
                            .kind = wait_class->kind,
                            .dep_kind = -1,
                            .blocked = (int64_t)wait_class->blocked };
    if (!dep)
        return key;
    key.dep_call = dep->call;
    key.dep_kind = dep->kind;
    key.is_not_comm = dep->context && dep->context->kind != CONTEXT_COMMUNICATOR;
    if (dep->context && !dep->context->name[0]) {
        key.created_by = dep->context->call;
        key.created_at = dep->context->site;
    }
    if (dep_is_p2p(dep)) {
        key.peer = wait_class->names_peer ? dep->peer : INT64_MIN;
        key.tag = wait_class->names_peer ? dep->tag : 0;
        key.bytes = dep->kind == DEP_RECEIVE ? 0 : dep->bytes;
    }
    return key;
}

static struct wait_key key_of(const struct wait_class *wait_class)
{
    const struct dependency *dep = wait_class->shown;
    struct wait_key key = key_without_comm(wait_class);
    if (dep) {
        key.comm_id = dep->comm_id;
        key.comm_name = g_str_hash(dep->context ? dep->context->name : dep->comm_name ?: "");
        key.collective = dep->collective;
        key.awaited = !dep_is_p2p(dep) && dep_is_blocked(dep) ? dep->awaited : NULL;
    }
    return key;
}

/* A culprit that sent a wrong message has gone on since, and now waits like any other rank. */
static bool is_part_of_fault(const struct finding *finding, bool is_culprit, const struct wait *wait)
{
    if (finding->calls || (cause_has(finding->cause, SHOWS_CALL_GROUPS) && wait->mode == WAITS_IN_FINALIZE))
        return false;
    if (is_culprit && finding->cause == CAUSE_MAIN_THREAD_OUTSIDE)
        return false;
    if (finding->out_of_step && wait->mode == WAITS_IN_FINALIZE)
        return true;
    bool has_blocked_peer = false;
    FOR_EACH (const struct dependency, dep, wait->deps) {
        bool is_alike = finding->dep && dep->kind == finding->dep->kind && dep->site == finding->dep->site;
        bool has_peer = dep->kind != DEP_COLLECTIVE && dep->kind != DEP_INIT;
        if (has_peer && (dep == finding->dep ||
                         (is_alike && dep_is_blocked(dep) && rankset_has(finding->culprits, dep->peer))))
            return true;
        has_blocked_peer |= has_peer && dep_is_blocked(dep);
    }
    return is_culprit &&
           (!finding->message || has_blocked_peer || cause_has(finding->cause, BLAMES_CURRENT_CALL));
}

static struct wait_class class_of_one_wait(const struct finding *finding, const struct rank_state *rank_state,
                                           const struct wait *wait, bool is_culprit, bool is_among_few)
{
    struct wait_class wait_class = { .wait = wait,
                                     .is_one_of_many =
                                         rank_state->waits->len > 1 ||
                                         (is_culprit && finding->cause == CAUSE_MAIN_THREAD_OUTSIDE),
                                     .comms = 1 };
    wait_class.kind = !is_part_of_fault(finding, is_culprit, wait)  ? EVIDENCE_WAITING
                      : rank_state->activity == ACTIVITY_FINALIZING ? EVIDENCE_FINALIZING
                      : wait->mode == WAITS_BY_POLLING              ? EVIDENCE_POLLING
                                                                    : EVIDENCE_BLOCKED;
    wait_class.is_culprit = is_culprit && wait_class.kind != EVIDENCE_WAITING;
    FOR_EACH (const struct dependency, dep, wait->deps) {
        wait_class.blocked += dep_is_blocked(dep);
        if (!wait_class.shown || dep == finding->dep ||
            (dep_is_blocked(dep) && !dep_is_blocked(wait_class.shown)))
            wait_class.shown = dep;
    }
    wait_class.names_peer =
        wait_class.shown && (is_among_few || wait_class.shown == finding->dep || wait_class.shown->peer < 0);
    return wait_class;
}

static GHashTable *key_table_new(GDestroyNotify free_value)
{
    return g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, free_value);
}

static void clear_wait_class(void *wait_class)
{
    g_array_unref(((struct wait_class *)wait_class)->ranks);
}

static GArray *classes_new(void)
{
    GArray *classes = g_array_new(FALSE, FALSE, sizeof(struct wait_class));
    g_array_set_clear_func(classes, clear_wait_class);
    return classes;
}

/* The ranks of the class with that key. A new class is a copy of `model`. `numbers` counts them from 1. */
static rankset *ranks_of_class(GArray *classes, GHashTable *numbers, struct wait_key key,
                               const struct wait_class *model)
{
    g_autoptr(GBytes) bytes = g_bytes_new(&key, sizeof key);
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, bytes));
    if (!number) {
        struct wait_class wait_class = *model;
        wait_class.ranks = rankset_new();
        number = g_array_append_val(classes, wait_class)->len;
        g_hash_table_insert(numbers, g_bytes_ref(bytes), GUINT_TO_POINTER(number));
    }
    return g_array_index(classes, struct wait_class, number - 1).ranks;
}

/* Merges many classes that differ only in their communicator, such as one for each row of a grid. */
static GArray *merge_across_comms(const GArray *classes, const struct finding *finding)
{
    g_autoptr(GHashTable) comms = key_table_new((GDestroyNotify)g_hash_table_unref);
    g_autoptr(GPtrArray) comms_of_class = g_ptr_array_new();
    FOR_EACH (const struct wait_class, wait_class, classes) {
        struct wait_key key = key_without_comm(wait_class);
        g_autoptr(GBytes) bytes = g_bytes_new(&key, sizeof key);
        GHashTable *ids = g_hash_table_lookup(comms, bytes);
        if (!ids)
            g_hash_table_insert(comms, g_bytes_ref(bytes), ids = g_hash_table_new(NULL, NULL));
        bool may_merge = wait_class->shown && !key.is_not_comm &&
                         (wait_class->shown->kind == DEP_COLLECTIVE ||
                          (dep_is_p2p(wait_class->shown) && wait_class->shown != finding->dep));
        if (may_merge)
            g_hash_table_add(ids, GSIZE_TO_POINTER(wait_class->shown->comm_id));
        g_ptr_array_add(comms_of_class, may_merge ? ids : NULL);
    }
    GArray *merged = classes_new();
    g_autoptr(GHashTable) numbers = key_table_new(NULL);
    for (guint i = 0; i < classes->len; i++) {
        struct wait_class wait_class = g_array_index(classes, struct wait_class, i);
        size_t count = comms_of_class->pdata[i] ? g_hash_table_size(comms_of_class->pdata[i]) : 0;
        wait_class.comms = count > MAX_SEPARATE_LINES ? count : 1;
        struct wait_key key =
            count > MAX_SEPARATE_LINES ? key_without_comm(&wait_class) : key_of(&wait_class);
        rankset_append_all_unsorted(ranks_of_class(merged, numbers, key, &wait_class), wait_class.ranks);
    }
    FOR_EACH (const struct wait_class, wait_class, merged)
        rankset_normalize(wait_class->ranks);
    return merged;
}

GArray *wait_classes_find(struct formatter *fmt, const struct finding *finding, const rankset *involved)
{
    const struct wait_state *state = fmt->state;
    size_t culprits = rankset_size(finding->culprits), all = rankset_size(involved);
    g_autoptr(GArray) classes = classes_new();
    g_autoptr(GHashTable) numbers = key_table_new(NULL);
    FOR_EACH_RANK (rank, involved) {
        bool is_culprit = rankset_has(finding->culprits, rank);
        FOR_EACH (const struct wait, wait, state->ranks[rank].waits) {
            struct wait_class one = class_of_one_wait(finding, &state->ranks[rank], wait, is_culprit,
                                                      (is_culprit ? culprits : all) <= MAX_SEPARATE_LINES);
            one.path = call_paths_get(fmt->paths, wait->thread->stack, wait->location);
            rankset_add(ranks_of_class(classes, numbers, key_of(&one), &one), rank);
        }
    }
    return merge_across_comms(classes, finding);
}
