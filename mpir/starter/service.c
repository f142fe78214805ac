#include "mpir/starter/service.h"

#include "common/array.h"
#include "mpir/launchers/proc.h"
#include "mpir/starter/mpir.h"
#include "mpir/starter/tables.h"

#include <sys/prctl.h>
#include <sys/wait.h>

/*
 * Plain gdb does not set MPIR_being_debugged, and a debugger that dies does not clear it. It counts alone
 * only for a tracer that we cannot see, such as one outside our container.
 */
static void notice_debugger(struct service *service)
{
    SCOPED(proc_table) *table = proc_table_new();
    struct proc *self = proc_get(table, getpid());
    bool is_traced = self && self->is_traced;
    service->was_traced |= is_traced;
    gate_set_holding(&service->gate, is_traced || (MPIR_being_debugged && !service->was_traced));
}

void service_init(struct service *service, const char *gate_name)
{
    /* Under Yama, only an ancestor could attach otherwise. */
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
    *service = (struct service){ 0 };
    gate_init(&service->gate, gate_name);
    roster_init(&service->roster, &service->gate);
    colaunch_init(&service->colaunch);
    notice_debugger(service);
}

static void raise_abort(char *reason)
{
    mpir_raise_abort(g_intern_string(reason));
    g_free(reason);
}

/* When many ranks abort, the first speaks for the job. */
static bool report_aborting_rank(struct service *service)
{
    FOR_EACH (struct visitor, visitor, service->gate.visitors) {
        if (visitor->visit.event != GATE_ABORT)
            continue;
        int rank = tables_rank_of(visitor->pid);
        if (!service->has_aborted)
            raise_abort(g_strdup_printf("%s %d called MPI_Abort with error code %d",
                                        rank < 0 ? "process" : "rank", rank < 0 ? visitor->pid : rank,
                                        visitor->visit.error_code));
        service->has_aborted = true;
        return true;
    }
    return false;
}

/* Returns the milliseconds until more is due. */
static int serve(struct service *service)
{
    guint waiting = service->gate.visitors->len;
    gate_admit(&service->gate);
    /* At launch, the event is yet to come. */
    if (colaunch_serve(&service->colaunch) && MPIR_proctable_size > 0)
        mpir_raise_launch();
    int timeout_ms = roster_update(&service->roster, service->gate.visitors->len > waiting);
    service->has_aborted &= MPIR_debug_state != MPIR_DEBUG_SPAWNED;
    if (report_aborting_rank(service) || !roster_is_incomplete(&service->roster))
        gate_release(&service->gate);
    notice_debugger(service);
    /* The debugger may have asked for its daemon during an event. */
    return colaunch_is_wanted() ? 0 : timeout_ms;
}

struct wakeup service_wait(struct service *service, int descriptor, int other_descriptor)
{
    int timeout_ms = serve(service);
    struct pollfd inputs[] = { { .fd = descriptor, .events = POLLIN },
                               { .fd = service->roster.job_end, .events = POLLIN },
                               { .fd = service->gate.listener, .events = POLLIN },
                               { .fd = service->colaunch.fifo, .events = POLLIN },
                               { .fd = other_descriptor, .events = POLLIN } };
    struct caught_signal signal = signals_poll(inputs, G_N_ELEMENTS(inputs), timeout_ms);
    return (struct wakeup){ signal, inputs[0].revents, inputs[1].revents };
}

void service_report_end(struct service *service, int status)
{
    if (status == 0 || service->has_aborted)
        return;
    tables_clear();
    raise_abort(WIFEXITED(status)
                    ? g_strdup_printf("the launcher exited with status %d", WEXITSTATUS(status))
                    : g_strdup_printf("the launcher was killed by signal %d", WTERMSIG(status)));
}
