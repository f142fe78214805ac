#include "snapshot/anomaly.h"

#include "common/foreach.h"

void anomaly_clear(void *anomaly)
{
    struct anomaly *cleared = anomaly;
    g_clear_pointer(&cleared->waiting, g_array_unref);
    g_clear_pointer(&cleared->also_late, g_array_unref);
    g_clear_pointer(&cleared->earlier, g_array_unref);
    g_clear_pointer(&cleared->stack, g_array_unref);
}

GArray *anomaly_list_new(void)
{
    GArray *list = g_array_new(FALSE, TRUE, sizeof(struct anomaly));
    g_array_set_clear_func(list, anomaly_clear);
    return list;
}

struct anomaly *anomaly_list_add(GArray *list, const struct anomaly *anomaly)
{
    GArray *shared[] = { anomaly->waiting, anomaly->also_late, anomaly->earlier, anomaly->stack };
    for (size_t i = 0; i < G_N_ELEMENTS(shared); i++)
        if (shared[i])
            g_array_ref(shared[i]);
    g_array_append_vals(list, anomaly, 1);
    return &g_array_index(list, struct anomaly, list->len - 1);
}

static bool ranks_are_valid(const rankset *ranks, int job_size)
{
    int previous = -1;
    FOR_EACH (const struct rank_range, range, ranks) {
        if (range->first <= previous || range->last < range->first || range->last >= job_size)
            return false;
        previous = range->last;
    }
    return true;
}

bool anomaly_is_valid(const struct anomaly *anomaly, int job_size)
{
    return anomaly->rank < job_size && anomaly->at.call && ranks_are_valid(anomaly->waiting, job_size) &&
           ranks_are_valid(anomaly->also_late, job_size);
}

bool anomaly_list_is_valid(const GArray *list, int job_size)
{
    FOR_EACH (const struct anomaly, anomaly, list)
        if (!anomaly_is_valid(anomaly, job_size))
            return false;
    return !list || list->len <= MAX_ANOMALIES;
}

const struct location *anomaly_call_location(const struct anomaly_call *call)
{
    return call->location.module || call->location.file || call->location.function ? &call->location : NULL;
}

bool anomaly_calls_equal(const struct anomaly_call *some, const struct anomaly_call *other)
{
    return some->call == other->call && location_is_same_line(&some->location, &other->location);
}
