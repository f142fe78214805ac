#include "report/text/wait_classes.h"

#include <string.h>

enum { FEW = 8 };

/* All that the words for a wait depend on. It has no padding. */
struct likeness {
    const char *call, *need_call, *made_by;
    const struct location *location;
    int64_t kind, need_kind, blocked, peer, tag, bytes, is_no_comm;
    uint64_t made_at;

    /* The rest tells communicators apart. */
    uint64_t comm_id, comm_name;
    const struct gathering *gathering;
    const rankset *awaited;
};

static guint hash_likeness(const void *data)
{
    uint64_t words[sizeof(struct likeness) / sizeof(uint64_t)], hash = 0;
    memcpy(words, data, sizeof words);
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        hash = hash * 31 + words[i];
    return (guint)record_hash(hash);
}

static gboolean are_alike(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(struct likeness)) == 0;
}

static struct likeness likeness_but_for_comm(const struct crowd *crowd)
{
    const struct need *need = crowd->shown;
    struct likeness likeness = { crowd->wait->call, .location = crowd->wait->location, .kind = crowd->kind,
                                 .need_kind = -1, .blocked = (int64_t)crowd->blocked };
    if (!need)
        return likeness;
    likeness.need_call = need->call;
    likeness.need_kind = need->kind;
    likeness.is_no_comm = need->context && need->context->kind != CONTEXT_COMMUNICATOR;
    if (need->context && !need->context->name[0]) {
        likeness.made_by = need->context->call;
        likeness.made_at = need->context->site;
    }
    if (need_is_transfer(need)) {
        likeness.peer = crowd->names_peer ? need->peer : INT64_MIN;
        likeness.tag = crowd->names_peer ? need->tag : 0;
        likeness.bytes = need->kind == NEED_MESSAGE ? 0 : need->bytes;
    }
    return likeness;
}

static struct likeness likeness_of(const struct crowd *crowd)
{
    const struct need *need = crowd->shown;
    struct likeness likeness = likeness_but_for_comm(crowd);
    if (need) {
        likeness.comm_id = need->comm_id;
        likeness.comm_name = g_str_hash(need->context ? need->context->name : need->comm_name ?: "");
        likeness.gathering = need->gathering;
        likeness.awaited = !need_is_transfer(need) && need_is_blocked(need) ? need->awaited : NULL;
    }
    return likeness;
}

/* In a mismatch the sender's fault lies behind it. Now it waits like any other. */
static bool is_at_the_fault(const struct finding *finding, bool is_culprit, const struct wait *wait)
{
    bool has_transfer = false;
    FOR_EACH (const struct need, need, wait->needs) {
        bool is_alike =
            finding->need && need->kind == finding->need->kind && need->site == finding->need->site;
        bool is_transfer = need->kind != NEED_MEMBERS && need->kind != NEED_START;
        if (is_transfer && (need == finding->need || (is_alike && need_is_blocked(need) &&
                                                      rankset_has(finding->culprits, need->peer))))
            return true;
        has_transfer |= is_transfer && need_is_blocked(need);
    }
    return is_culprit &&
           (!finding->message || has_transfer || finding->probed || finding->cause == CAUSE_UNREADABLE);
}

static struct crowd crowd_of_one(const struct finding *finding, const struct actor *actor,
                                 const struct wait *wait, bool is_culprit, bool is_among_few)
{
    struct crowd crowd = { .wait = wait, .comms = 1 };
    crowd.kind = !is_at_the_fault(finding, is_culprit, wait) ? IS_WAITING
                 : actor->activity == FINALIZING             ? IS_FINALIZING
                 : wait->mode == POLLS_IN_VAIN               ? IS_POLLING
                                                             : IS_BLOCKED;
    FOR_EACH (const struct need, need, wait->needs) {
        crowd.blocked += need_is_blocked(need);
        if (!crowd.shown || need == finding->need || (need_is_blocked(need) && !need_is_blocked(crowd.shown)))
            crowd.shown = need;
    }
    crowd.names_peer = crowd.shown && (is_among_few || crowd.shown == finding->need || crowd.shown->peer < 0);
    return crowd;
}

struct sorter {
    GArray *crowds;
    GHashTable *numbers; /* from 1, by likeness */
};

static void clear_crowd(void *crowd)
{
    g_array_unref(((struct crowd *)crowd)->ranks);
}

static struct sorter sorter_new(void)
{
    GArray *crowds = g_array_new(FALSE, FALSE, sizeof(struct crowd));
    g_array_set_clear_func(crowds, clear_crowd);
    return (struct sorter){ crowds, g_hash_table_new_full(hash_likeness, are_alike, g_free, NULL) };
}

static GArray *sorter_end(struct sorter *sorter)
{
    g_hash_table_unref(sorter->numbers);
    return sorter->crowds;
}

/* The crowd with that likeness. A new one is `model` without its ranks. */
static struct crowd *sorter_find(const struct sorter *sorter, struct likeness likeness,
                                 const struct crowd *model)
{
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(sorter->numbers, &likeness));
    if (!number) {
        struct crowd crowd = *model;
        crowd.ranks = rankset_new();
        number = g_array_append_val(sorter->crowds, crowd)->len;
        g_hash_table_insert(sorter->numbers, g_memdup2(&likeness, sizeof likeness), GUINT_TO_POINTER(number));
    }
    return &g_array_index(sorter->crowds, struct crowd, number - 1);
}

/* A line for each row of a grid would say no more than one line for all. */
static GArray *join_across_comms(const GArray *apart, const struct finding *finding)
{
    g_autoptr(GHashTable) comms =
        g_hash_table_new_full(hash_likeness, are_alike, g_free, (GDestroyNotify)g_hash_table_unref);
    g_autoptr(GPtrArray) comms_of_crowd = g_ptr_array_new();
    FOR_EACH (const struct crowd, crowd, apart) {
        struct likeness likeness = likeness_but_for_comm(crowd);
        GHashTable *ids = g_hash_table_lookup(comms, &likeness);
        if (!ids)
            g_hash_table_insert(comms, g_memdup2(&likeness, sizeof likeness),
                                ids = g_hash_table_new(NULL, NULL));
        bool joins = crowd->shown && !likeness.is_no_comm &&
                     (crowd->shown->kind == NEED_MEMBERS ||
                      (need_is_transfer(crowd->shown) && crowd->shown != finding->need));
        if (joins)
            g_hash_table_add(ids, GSIZE_TO_POINTER(crowd->shown->comm_id));
        g_ptr_array_add(comms_of_crowd, joins ? ids : NULL);
    }
    struct sorter sorter = sorter_new();
    for (guint i = 0; i < apart->len; i++) {
        struct crowd crowd = g_array_index(apart, struct crowd, i);
        size_t count = comms_of_crowd->pdata[i] ? g_hash_table_size(comms_of_crowd->pdata[i]) : 0;
        crowd.comms = count > FEW ? count : 1;
        rankset_append_all_unsorted(
            sorter_find(&sorter, (count > FEW ? likeness_but_for_comm : likeness_of)(&crowd), &crowd)->ranks,
            crowd.ranks);
    }
    FOR_EACH (const struct crowd, crowd, sorter.crowds)
        rankset_normalize(crowd->ranks);
    return sorter_end(&sorter);
}

GArray *crowds_of(const struct scene *scene, const struct finding *finding, const rankset *involved)
{
    size_t culprits = rankset_size(finding->culprits), all = rankset_size(involved);
    struct sorter sorter = sorter_new();
    FOR_EACH_RANK (rank, involved) {
        bool is_culprit = rankset_has(finding->culprits, rank);
        FOR_EACH (const struct wait, wait, scene->actors[rank].waits) {
            struct crowd one = crowd_of_one(finding, &scene->actors[rank], wait, is_culprit,
                                            (is_culprit ? culprits : all) <= FEW);
            rankset_add(sorter_find(&sorter, likeness_of(&one), &one)->ranks, rank);
        }
    }
    g_autoptr(GArray) apart = sorter_end(&sorter);
    return join_across_comms(apart, finding);
}
