#include "diagnose/rules.h"

/* The earliest step that the members still remember and disagree on, or NULL. */
static const struct gathering *disagreement(struct scene *scene, const struct need *need)
{
    const struct gathering *gathering = need->gathering,
                           *earliest = gathering->parties->len > 1 ? gathering : NULL;
    if (!need->context)
        return gathering->absent->len == 0 ? earliest : NULL;
    for (uint64_t number = gathering->number - 1;
         gathering->diverged && index_step(scene->index, need->rank, need->comm_id, number); number--) {
        const struct gathering *earlier = gathering_at(scene, need->rank, need->context, number);
        earliest = earlier->parties->len > 1 ? earlier : earliest;
    }
    return earliest;
}

/* In a tie nobody is in the right. */
static void blame_minority(const struct gathering *gathering, rankset *culprits)
{
    const struct party *largest = NULL;
    size_t most = 0;
    FOR_EACH (const struct party, party, gathering->parties) {
        size_t size = party->is_rest ? 1 : rankset_size(party->ranks);
        largest = size > most ? party : size == most ? NULL : largest;
        most = MAX(most, size);
    }
    FOR_EACH (const struct party, party, gathering->parties)
        if (party != largest)
            rankset_add_all(culprits, party->ranks);
}

bool rule_collective_mismatch(struct scene *scene, const rankset *origin, GArray *findings)
{
    FOR_EACH_RANK (rank, origin) {
        FOR_EACH_NEED (need, &scene->actors[rank]) {
            const struct gathering *gathering =
                need->gathering && need_is_blocked(need) ? disagreement(scene, need) : NULL;
            if (gathering) {
                struct finding *finding = findings_add(findings, CAUSE_COLLECTIVE_MISMATCH, need);
                finding->gathering = gathering;
                blame_minority(gathering, finding->culprits);
                rankset_add_all(finding->held, origin);
                return true;
            }
        }
    }
    return false;
}
