#include "collect/errors/read_errors.h"

#include "collect/errors/cxx_exceptions.h"
#include "collect/errors/python_exceptions.h"
#include "collect/errors/recorded.h"
#include "collect/errors/signals.h"

/* An exception that is being handled came before a signal that interrupted its handler. */
static void read_thread(const struct rank_reading *reading, const struct thread_sample *sample,
                        const struct thread *thread, struct snapshot *snapshot)
{
    python_exceptions_read_handled(reading, thread, snapshot);
    if (!stack_is_mpi_helper(thread->stack))
        cxx_exceptions_read(snapshot, reading->process, sample, thread->stack, &reading->rank->errors);
    g_autoptr(GArray) frames = unwind_thread(reading->process, sample->copy, &(bool){ false });
    signals_read(snapshot, reading->process, sample, frames, thread->stack, &reading->rank->errors);
}

void read_errors(const struct rank_reading *reading, struct symbolizer *symbolizer, struct snapshot *snapshot)
{
    struct rank *rank = reading->rank;
    if (rank->presence != RANK_PRESENT || !reading->sample.process)
        return;
    recorded_errors_read(reading, symbolizer, snapshot);
    python_exceptions_read_uncaught(reading, snapshot);
    for (guint i = 0; i < rank->threads->len; i++) {
        const struct thread *thread = &g_array_index(rank->threads, struct thread, i);
        if (thread->stack)
            read_thread(reading, &g_array_index(reading->sample.threads, struct thread_sample, i), thread,
                        snapshot);
    }
}
