#include "report/text/wait_classes.h"

#include <string.h>

enum { FEW = 8 };

/* All that the words for a wait depend on. It has no padding. */
struct wait_key {
    const char *call, *dep_call, *made_by;
    const struct location *location;
    int64_t kind, dep_kind, blocked, peer, tag, bytes, is_no_comm;
    uint64_t made_at;

    /* The rest tells communicators apart. */
    uint64_t comm_id, comm_name;
    const struct collective_instance *collective;
    const rankset *awaited;
};

static guint hash_key(const void *data)
{
    uint64_t words[sizeof(struct wait_key) / sizeof(uint64_t)], hash = 0;
    memcpy(words, data, sizeof words);
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        hash = hash * 31 + words[i];
    return (guint)record_hash(hash);
}

static gboolean keys_equal(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(struct wait_key)) == 0;
}

static struct wait_key key_without_comm(const struct wait_class *wait_class)
{
    const struct dependency *dep = wait_class->shown;
    struct wait_key key = { wait_class->wait->call, .location = wait_class->wait->location,
                            .kind = wait_class->kind, .dep_kind = -1,
                            .blocked = (int64_t)wait_class->blocked };
    if (!dep)
        return key;
    key.dep_call = dep->call;
    key.dep_kind = dep->kind;
    key.is_no_comm = dep->context && dep->context->kind != CONTEXT_COMMUNICATOR;
    if (dep->context && !dep->context->name[0]) {
        key.made_by = dep->context->call;
        key.made_at = dep->context->site;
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

/* In a mismatch the sender's fault lies behind it. Now it waits like any other. */
static bool is_at_the_fault(const struct finding *finding, bool is_culprit, const struct wait *wait)
{
    bool has_transfer = false;
    FOR_EACH (const struct dependency, dep, wait->deps) {
        bool is_alike = finding->dep && dep->kind == finding->dep->kind && dep->site == finding->dep->site;
        bool is_transfer = dep->kind != DEP_COLLECTIVE && dep->kind != DEP_INIT;
        if (is_transfer && (dep == finding->dep ||
                            (is_alike && dep_is_blocked(dep) && rankset_has(finding->culprits, dep->peer))))
            return true;
        has_transfer |= is_transfer && dep_is_blocked(dep);
    }
    return is_culprit &&
           (!finding->message || has_transfer || cause_has(finding->cause, BLAMES_CURRENT_CALL));
}

static struct wait_class class_of_one_wait(const struct finding *finding, const struct rank_state *rank_state,
                                           const struct wait *wait, bool is_culprit, bool is_among_few)
{
    struct wait_class wait_class = { .wait = wait, .comms = 1 };
    wait_class.kind = !is_at_the_fault(finding, is_culprit, wait)   ? EVIDENCE_WAITING
                      : rank_state->activity == ACTIVITY_FINALIZING ? EVIDENCE_FINALIZING
                      : wait->mode == WAITS_BY_POLLING              ? EVIDENCE_POLLING
                                                                    : EVIDENCE_BLOCKED;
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

struct sorter {
    GArray *wait_classes;
    GHashTable *numbers; /* from 1, by likeness */
};

static void clear_wait_class(void *wait_class)
{
    g_array_unref(((struct wait_class *)wait_class)->ranks);
}

static struct sorter sorter_new(void)
{
    GArray *wait_classes = g_array_new(FALSE, FALSE, sizeof(struct wait_class));
    g_array_set_clear_func(wait_classes, clear_wait_class);
    return (struct sorter){ wait_classes, g_hash_table_new_full(hash_key, keys_equal, g_free, NULL) };
}

static GArray *sorter_end(struct sorter *sorter)
{
    g_hash_table_unref(sorter->numbers);
    return sorter->wait_classes;
}

/* The crowd with that likeness. A new one is `model` without its ranks. */
static struct wait_class *sorter_find(const struct sorter *sorter, struct wait_key key,
                                      const struct wait_class *model)
{
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(sorter->numbers, &key));
    if (!number) {
        struct wait_class wait_class = *model;
        wait_class.ranks = rankset_new();
        number = g_array_append_val(sorter->wait_classes, wait_class)->len;
        g_hash_table_insert(sorter->numbers, g_memdup2(&key, sizeof key), GUINT_TO_POINTER(number));
    }
    return &g_array_index(sorter->wait_classes, struct wait_class, number - 1);
}

/* A line for each row of a grid would say no more than one line for all. */
static GArray *join_across_comms(const GArray *apart, const struct finding *finding)
{
    g_autoptr(GHashTable) comms =
        g_hash_table_new_full(hash_key, keys_equal, g_free, (GDestroyNotify)g_hash_table_unref);
    g_autoptr(GPtrArray) comms_of_class = g_ptr_array_new();
    FOR_EACH (const struct wait_class, wait_class, apart) {
        struct wait_key key = key_without_comm(wait_class);
        GHashTable *ids = g_hash_table_lookup(comms, &key);
        if (!ids)
            g_hash_table_insert(comms, g_memdup2(&key, sizeof key), ids = g_hash_table_new(NULL, NULL));
        bool joins = wait_class->shown && !key.is_no_comm &&
                     (wait_class->shown->kind == DEP_COLLECTIVE ||
                      (dep_is_p2p(wait_class->shown) && wait_class->shown != finding->dep));
        if (joins)
            g_hash_table_add(ids, GSIZE_TO_POINTER(wait_class->shown->comm_id));
        g_ptr_array_add(comms_of_class, joins ? ids : NULL);
    }
    struct sorter sorter = sorter_new();
    for (guint i = 0; i < apart->len; i++) {
        struct wait_class wait_class = g_array_index(apart, struct wait_class, i);
        size_t count = comms_of_class->pdata[i] ? g_hash_table_size(comms_of_class->pdata[i]) : 0;
        wait_class.comms = count > FEW ? count : 1;
        rankset_append_all_unsorted(
            sorter_find(&sorter, (count > FEW ? key_without_comm : key_of)(&wait_class), &wait_class)->ranks,
            wait_class.ranks);
    }
    FOR_EACH (const struct wait_class, wait_class, sorter.wait_classes)
        rankset_normalize(wait_class->ranks);
    return sorter_end(&sorter);
}

GArray *wait_classes_find(const struct wait_state *state, const struct finding *finding,
                          const rankset *involved)
{
    size_t culprits = rankset_size(finding->culprits), all = rankset_size(involved);
    struct sorter sorter = sorter_new();
    FOR_EACH_RANK (rank, involved) {
        bool is_culprit = rankset_has(finding->culprits, rank);
        FOR_EACH (const struct wait, wait, state->ranks[rank].waits) {
            struct wait_class one = class_of_one_wait(finding, &state->ranks[rank], wait, is_culprit,
                                                      (is_culprit ? culprits : all) <= FEW);
            rankset_add(sorter_find(&sorter, key_of(&one), &one)->ranks, rank);
        }
    }
    g_autoptr(GArray) apart = sorter_end(&sorter);
    return join_across_comms(apart, finding);
}
