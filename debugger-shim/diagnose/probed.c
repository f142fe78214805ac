#include "diagnose/probed.h"

const struct need *probed_send(const struct scene *scene, int rank)
{
    FOR_EACH_NEED (need, &scene->actors[rank]) {
        bool is_probed = false;
        if (need->kind == NEED_RECEIVE && need->peer >= 0)
            FOR_EACH (const struct record_past_call, past,
                      snapshot_rank(scene->snapshot, need->peer)->queues.record[RECORD_PAST_CALLS])
                if (g_regex_match_simple("^MPI_(M|Im)(probe|recv)", past->call ?: "", G_REGEX_RAW, 0))
                    is_probed = past->kind == OPERATION_PROBE;
        if (is_probed)
            return need;
    }
    return NULL;
}
