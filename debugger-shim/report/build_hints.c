#include "report/build_hints.h"

#include "common/foreach.h"

static bool is_in_executable(const struct location *location, const struct rank *rank)
{
    return location && location->module && g_strcmp0(location->module, rank->id.executable) == 0;
}

bool build_has_static_mpi(const struct rank *rank)
{
    FOR_EACH (const struct thread, thread, rank->threads)
        for (size_t i = 0; thread->stack && i < thread->stack->depth; i++)
            if (is_in_executable(thread->stack->frames[i], rank) &&
                mpi_is_internal_name(thread->stack->frames[i]->function))
                return true;
    return false;
}

bool build_lacks_lines(const struct rank *rank, const struct rank_state *rank_state)
{
    FOR_EACH (const struct wait, wait, rank_state->waits)
        if (is_in_executable(wait->location, rank) && !wait->location->file &&
            !location_interpreter(wait->location))
            return true;
    return false;
}
