/* Some ranks made a collective call that others did not, and MPI went on to pair the wrong calls. The hang
 * came later, so the place where the ranks wait says little. */
#include "diagnose/out_of_step.h"
#include "diagnose/cause_search.h"
#include "report/format.h"
#include "report/format_waits.h"

static bool involves(const struct cause_search *search, const struct step_side *side)
{
    return rankset_overlaps(side->ranks, search->root) || rankset_overlaps(side->ranks, search->blocked);
}

/* The ranks still wait on the context, and remember that the calls which MPI paired had different arguments.
 */
static bool is_mismatch(const struct cause_search *search, const struct out_of_step *found)
{
    if (search->blocked != search->root ||
        collective_find(search->state, found->rank, found->context, found->number)->call_groups->len < 2)
        return false;
    FOR_EACH_RANK (rank, search->root)
        FOR_EACH_DEP (dep, &search->state->ranks[rank])
            if (dep->collective && dep->collective->comm_id == found->context->id && dep_is_blocked(dep))
                return true;
    return false;
}

/* One shift can upset other contexts in turn, so the surest counts, and then the one that began first. */
static void search_contexts_of(struct cause_search *search, int rank, const struct out_of_step **best)
{
    FOR_EACH (const struct record_context, context,
              snapshot_rank(search->state->snapshot, rank)->queues.record[RECORD_CONTEXTS]) {
        const struct out_of_step *found = out_of_step_find(search->state, rank, context);
        if (!found || !involves(search, &found->sides[0]) || !involves(search, &found->sides[1]))
            continue;
        if (!*best || (found->is_certain != (*best)->is_certain ? found->is_certain
                                                                : found->calls_since > (*best)->calls_since))
            *best = found;
    }
}

/* Two causes share this rule. */
void find_out_of_step(struct cause_search *search)
{
    const struct out_of_step *found = NULL;
    if (search->blocked->len == 0)
        return;
    search_contexts_of(search, rankset_first(search->blocked), &found);
    search_contexts_of(search, rankset_first(search->root), &found);
    if (!found || is_mismatch(search, found) != (search->cause == CAUSE_MISMATCH_OUT_OF_STEP))
        return;
    /* For a mismatch, the arguments themselves say more, unless a few ranks have clearly strayed. */
    if (search->cause == CAUSE_MISMATCH_OUT_OF_STEP &&
        !(out_of_step_names_call(found) && found->is_blame_certain && found->calls_since > 0))
        return;
    struct finding *finding = search_add_finding(search, NULL);
    finding->out_of_step = found;
    finding->blame = !found->strayed ? BLAME_NOBODY : found->is_blame_certain ? BLAME_CERTAIN : BLAME_LIKELY;
    for (const struct step_side *side = found->sides; side < found->sides + 2; side++)
        if (!found->strayed || side == found->strayed)
            rankset_add_all(finding->culprits, side->ranks);
    rankset_add_all(finding->directly_blocked, search->blocked);
}

static const char *name_of_call(const struct step_side *side)
{
    return side->wrapper ?: fmt_path_call(step_side_path(side));
}

static const char *fmt_call_at(struct formatter *fmt, const struct step_side *side)
{
    /* Without -g, the function's name says more than the offset. */
    char *place = side->line->file ? format_line(side->line) : format_location(side->line);
    return fmt_printf(fmt, "%s at %s", name_of_call(side), fmt_take(fmt, place));
}

static const char *headline_of_differing(struct formatter *fmt, const struct out_of_step *found)
{
    const struct step_side *first = found->strayed ?: &found->sides[0],
                           *second = &found->sides[first == &found->sides[0]];
    return fmt_printf(fmt, "%s called %s where %s called %s, and they %s out of step since%s",
                      fmt_ranks(fmt, first->ranks), fmt_call_at(fmt, first), fmt_ranks(fmt, second->ranks),
                      fmt_call_at(fmt, second), found->is_certain ? "have been" : "seem to have been",
                      found->is_place_unsure ? " about then" : "");
}

static const char *headline_of_named(struct formatter *fmt, const struct out_of_step *found)
{
    bool skipped = found->fault == STEP_SKIPPED_CALL;
    const rankset *subject = found->sides[skipped].ranks;
    return fmt_printf(
        fmt, "%s %s%s %s that %s %s, %s%s, and %sbeen out of step since", fmt_ranks(fmt, subject),
        found->is_certain ? "" : fmt_plural(subject, "seems to have ", "seem to have "),
        skipped ? "skipped" : "made", found->is_several_calls ? "collective calls" : "a collective call",
        fmt_ranks(fmt, found->sides[!skipped].ranks), skipped ? "made" : "did not",
        found->is_several_calls ? "beginning with " : "", fmt_call_at(fmt, &found->sides[0]),
        found->is_certain ? "they have " : "to have ");
}

static const char *what_to_look_for(const struct out_of_step *found)
{
    if (!out_of_step_names_call(found))
        return "look around those lines for a branch or a loop count that differs between ranks";
    if (found->is_loop_pass)
        return "it is in a loop, so look for a count or an exit test that differs between ranks, or a pass "
               "that some skip";
    if (found->fault == STEP_SKIPPED_CALL)
        return "look for an `if`, or an early return, that lets some ranks pass it by";
    return "take it out of any `if` that only some ranks enter, even if only one needs the result";
}

/* A correct program may enter one collective from two lines, and only its author knows. */
static const char *other_reading(const struct out_of_step *found)
{
    if (found->is_certain || g_strcmp0(fmt_path_call(step_side_path(&found->sides[0])),
                                       fmt_path_call(step_side_path(&found->sides[1]))) != 0)
        return "";
    return ". If the two lines are meant to be one collective, look instead where the ranks wait now";
}

struct explanation explain_out_of_step(struct formatter *fmt, const struct finding *finding)
{
    const struct out_of_step *found = finding->out_of_step;
    bool names_call = out_of_step_names_call(found);
    return (struct explanation){
        (names_call ? headline_of_named : headline_of_differing)(fmt, found),
        fmt_printf(
            fmt,
            "%s; %s. %s%sMPI pairs collectives only by their order, so any results since then may be wrong%s",
            names_call ? fmt_printf(fmt, "%s is collective, so every rank must call it",
                                    name_of_call(&found->sides[0]))
                       : "all ranks must make the same collective calls in the same order",
            what_to_look_for(found), found->is_repeated ? "It has happened again since. " : "",
            found->strayed ? "" : "The calls do not show which side is wrong. ", other_reading(found)),
    };
}
