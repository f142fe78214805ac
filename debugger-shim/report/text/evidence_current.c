/* The evidence of what ranks are doing now. */
#include "report/text/evidence_builder.h"

#include "diagnose/threads.h"
#include "report/text/wait_classes.h"

static const char *say_for_whom(struct teller *teller, const struct need *need)
{
    if (!need_is_blocked(need))
        return "";
    if (need->awaited->len > RANKSET_SHOWN_RANGES)
        return say(teller, ", for %zu ranks", rankset_size(need->awaited));
    return say(teller, ", for %s", say_taken(teller, rankset_format(need->awaited)));
}

/* `comms` stands for the communicator, when there are many. */
static const char *say_need(struct teller *teller, const struct crowd *crowd, const char *comms)
{
    const struct need *need = crowd->shown;
    const char *call = say_call(crowd->wait);
    bool is_request = need->call && need->call != crowd->wait->call;
    const char *began = is_request ? say(teller, "%s: %s", call, need->call) : call;
    if (need_is_transfer(need))
        return say_transfer(teller, need, began, crowd->names_peer, comms);
    if (comms)
        return say(teller, "%s on %s", began, comms);
    switch (need->kind) {
    case NEED_MEMBERS:
        return say(teller, "%s%s%s", need->call != crowd->wait->call ? say(teller, "%s: ", call) : "",
                   say_collective(teller, need), say_for_whom(teller, need));
    case NEED_LOCK:
    case NEED_EPOCH:
        return say(teller, "%s on %s%s", call, say_comm_of_need(teller, need), say_for_whom(teller, need));
    case NEED_START:
        return say(teller, "%s%s", call, say_for_whom(teller, need));
    default:
        return began;
    }
}

static void add_crowd(struct sheet *sheet, const struct crowd *crowd)
{
    struct teller *teller = sheet->teller;
    const char *comms = crowd->comms > 1 ? say(teller, "%zu communicators", crowd->comms) : NULL;
    rankset *makers = sheet_makers(sheet, crowd->shown ? crowd->shown->context : NULL, comms);
    if (makers)
        rankset_append_all_unsorted(makers, crowd->ranks);
    const char *what = crowd->shown ? say_need(teller, crowd, comms) : say_call(crowd->wait);
    if (crowd->blocked > 1)
        what = say(teller, "%s, and %zu more", what, crowd->blocked - 1);
    rankset_append_all_unsorted(sheet_ranks(sheet, crowd->kind, what, crowd->wait->location), crowd->ranks);
}

/* The outermost function of the system's that the program called, such as sleep. */
static const char *say_occupation(struct teller *teller, const struct rank *rank, const struct thread *thread)
{
    const char *state = rank_is_core(rank)      ? "dumped"
                        : rank_is_stopped(rank) ? "stopped"
                        : thread->state == 'R'  ? "busy"
                                                : "asleep",
               *function = NULL;
    for (size_t i = 0;
         thread->stack && i < thread->stack->depth && thread->stack->frames[i]->owner == OWNER_SYSTEM; i++)
        function = thread->stack->frames[i]->function ?: function;
    if (thread->is_in_io)
        return "busy in I/O";
    if (stack_has_callback(thread->stack))
        return say(teller, "%s in a callback from MPI", state);
    return function && thread->state != 'R' ? say(teller, "%s in %s", state, function)
                                            : say(teller, "%s in its own code", state);
}

static bool is_waiting_thread(const struct actor *actor, const struct thread *thread)
{
    FOR_EACH (const struct wait, wait, actor->waits)
        if (wait->thread == thread)
            return true;
    return false;
}

static void add_outside_thread(struct sheet *sheet, int i)
{
    const struct rank *rank = snapshot_rank(sheet->teller->scene->snapshot, i);
    const struct actor *actor = &sheet->teller->scene->actors[i];
    const struct thread *thread = threads_busiest(rank);
    const struct location *location = stack_user_location(thread->stack);
    const char *what = say_occupation(sheet->teller, rank, thread);
    if (actor->waits->len == 0)
        sheet_add_rank(sheet, i, IS_OUTSIDE,
                       actor->activity == FINALIZING ? say(sheet->teller, "past MPI_Finalize, %s", what)
                                                     : what,
                       location);
    else if (location_is_user_line(location) && !is_waiting_thread(actor, thread))
        sheet_add_rank(sheet, i, IS_OUTSIDE, say(sheet->teller, "another thread, %s", what), location);
}

void evidence_add_states(struct sheet *sheet, const rankset *involved)
{
    const struct scene *scene = sheet->teller->scene;
    g_autoptr(GArray) crowds = crowds_of(scene, sheet->finding, involved);
    FOR_EACH (const struct crowd, crowd, crowds)
        add_crowd(sheet, crowd);
    FOR_EACH_RANK (rank, involved) {
        const struct actor *actor = &scene->actors[rank];
        if (actor->activity == EXITED || actor->activity == UNSEEN)
            sheet_add_rank(sheet, rank, actor->activity == EXITED ? IS_GONE : IS_UNREAD,
                           snapshot_rank(scene->snapshot, rank)->unread_reason
                               ?: "running, and its stack was not read",
                           NULL);
        else if (actor->waits->len == 0 ||
                 (actor->freedom == FREE_BY_THREAD && rankset_has(sheet->finding->culprits, rank)))
            add_outside_thread(sheet, rank);
    }
}
