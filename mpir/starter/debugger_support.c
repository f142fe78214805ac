#include "mpir/starter/debugger_support.h"

#include "common/array.h"
#include "mpir/launchers/command_edit.h"
#include "mpir/launchers/proc_tree.h"
#include "mpir/starter/mpir.h"
#include "mpir/starter/proctable.h"

#include <sys/prctl.h>
#include <sys/wait.h>

/* The job's leader need not be our child, so nothing wakes us when it ends. */
enum { JOB_END_CHECK_MS = 250 };

static bool is_traced(void)
{
    SCOPED(proc_table) *table = proc_table_new();
    struct proc *self = proc_get(table, getpid());
    return self && self->is_traced;
}

char *service_name_gate(void)
{
    g_autofree char *unique = g_uuid_string_random();
    const char *home = g_get_host_name();
    bool is_awaited = (is_traced() || MPIR_being_debugged) && is_plain_word(home) && !strpbrk(home, ":=");
    return g_strconcat(unique, is_awaited ? GATE_HOME_MARK : NULL, home, NULL);
}

/*
 * Plain gdb does not set MPIR_being_debugged, and a debugger that dies does not clear it. It counts alone
 * only for a tracer that we cannot see, such as one outside our container. True if a debugger has just come.
 */
static bool notice_debugger(struct service *service)
{
    bool has_tracer = is_traced(), was_debugged = service->lookout.is_debugged;
    service->was_traced |= has_tracer;
    service->lookout.is_debugged = has_tracer || (MPIR_being_debugged && !service->was_traced);
    gate_set_holding(&service->gate, service->lookout.is_debugged);
    return service->lookout.is_debugged && !was_debugged;
}

void service_init(struct service *service, const char *gate_name)
{
    /* Under Yama, only an ancestor could attach otherwise. */
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
    *service = (struct service){ 0 };
    gate_init(&service->gate, gate_name);
    roster_init(&service->roster, &service->gate);
    colaunch_init(&service->colaunch);
    lookout_init(&service->lookout, &service->roster, &service->colaunch.daemon);
    notice_debugger(service);
}

static void raise_abort(char *reason)
{
    mpir_raise_abort(g_intern_string(reason));
    g_free(reason);
}

static struct aborter find_aborter_here(const struct gate *gate)
{
    FOR_EACH (struct visitor, visitor, gate->visitors) {
        if (visitor->visit.event == GATE_ABORT)
            return (struct aborter){ g_get_host_name(), visitor->pid, visitor->visit.error_code };
    }
    return (struct aborter){ 0 };
}

/* When many ranks abort, the first speaks for the job. */
static void report_abort(struct service *service, struct aborter aborter)
{
    int rank = tables_rank_of(aborter.host, aborter.pid);
    if (!service->has_aborted)
        raise_abort(g_strdup_printf("%s %d called MPI_Abort with error code %d",
                                    rank < 0 ? "process" : "rank", rank < 0 ? aborter.pid : rank,
                                    aborter.error_code));
    service->has_aborted = true;
}

/* `aborter` is a rank on another node, if it has a host. */
static void settle_visitors(struct service *service, struct aborter aborter)
{
    if (service->roster.leader && service->roster.leader != service->leader) {
        service->leader = service->roster.leader;
        service->has_aborted = false;
    }
    aborter = aborter.host ? aborter : find_aborter_here(&service->gate);
    if (aborter.host)
        report_abort(service, aborter);
    if (aborter.host || !roster_is_incomplete(&service->roster) || !service->lookout.is_debugged) {
        /* Other nodes come first, since a rank here may stop us by running into a breakpoint. */
        scout_release_ranks(&service->lookout.scout);
        gate_release(&service->gate);
    }
}

/* Whether anything has come that calls for a look. */
static bool take_arrivals(struct service *service)
{
    guint waiting = service->gate.visitors->len;
    gate_admit(&service->gate);
    bool has_request = colaunch_take_request(&service->colaunch);
    /* At launch, the event is yet to come. */
    service->roster.owes_launch |= has_request && MPIR_proctable_size > 0;
    return has_request || service->gate.visitors->len > waiting;
}

/*
 * Returns the milliseconds until more is due. Nobody is admitted or let go while the scout is out, so that
 * each rank that is let go has been in a report.
 */
static int serve(struct service *service)
{
    struct lookout *lookout = &service->lookout;
    struct aborter aborter = { 0 };
    bool has_news = notice_debugger(service);
    if (lookout_hear(lookout, &aborter))
        settle_visitors(service, aborter);
    if (lookout->scout.is_out)
        return -1;
    has_news |= take_arrivals(service);
    int timeout_ms = lookout_update(lookout, has_news);
    if (lookout->scout.is_out)
        return -1;
    settle_visitors(service, (struct aborter){ 0 });
    /* During an event, the debugger may have gone, or asked for its daemon. */
    return notice_debugger(service) || colaunch_is_wanted() ? 0 : timeout_ms;
}

struct wakeup service_wait(struct service *service, int descriptor, int other_descriptor)
{
    int timeout_ms = serve(service);
    if (service->roster.leader && (timeout_ms < 0 || timeout_ms > JOB_END_CHECK_MS))
        timeout_ms = JOB_END_CHECK_MS;
    const struct scout *scout = &service->lookout.scout;
    struct pollfd inputs[] = { { .fd = descriptor, .events = POLLIN },
                               { .fd = scout->is_out ? scout->channel : service->gate.listener,
                                 .events = POLLIN },
                               { .fd = scout->is_out ? -1 : service->colaunch.fifo, .events = POLLIN },
                               { .fd = other_descriptor, .events = POLLIN } };
    struct caught_signal signal = signals_poll(inputs, G_N_ELEMENTS(inputs), timeout_ms);
    return (struct wakeup){ signal, inputs[0].revents, roster_job_has_ended(&service->roster) };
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
