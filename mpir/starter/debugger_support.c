#include "mpir/starter/debugger_support.h"

#include "common/array.h"
#include "common/procfs.h"
#include "mpir/launchers/command_edit.h"
#include "mpir/starter/mpir.h"
#include "mpir/starter/proctable.h"

#include <sys/prctl.h>
#include <sys/wait.h>

/* The job's leader need not be our child, so nothing wakes us when it ends. */
enum { JOB_END_CHECK_MS = 250 };

static bool is_traced(void)
{
    return procfs_status(getpid()).tracer != 0;
}

char *debugger_support_hold_name(void)
{
    g_autofree char *unique = g_uuid_string_random();
    const char *host = g_get_host_name();
    bool is_awaited = (is_traced() || MPIR_being_debugged) && is_shell_safe(host) && !strpbrk(host, ":=");
    return g_strconcat(unique, is_awaited ? HOLD_HOST_MARK : NULL, host, NULL);
}

/*
 * Plain gdb does not set MPIR_being_debugged, and a debugger that dies does not clear it. So that variable
 * counts only for a tracer that we cannot see, such as one outside our container. Returns true if a debugger
 * has just attached.
 */
static bool update_is_debugged(struct debugger_support *support)
{
    bool has_tracer = is_traced(), was_debugged = support->discovery.is_debugged;
    support->was_traced |= has_tracer;
    support->discovery.is_debugged = has_tracer || (MPIR_being_debugged && !support->was_traced);
    hold_server_set_enabled(&support->hold_server, support->discovery.is_debugged);
    return support->discovery.is_debugged && !was_debugged;
}

void debugger_support_init(struct debugger_support *support, const char *hold_name)
{
    /* Under Yama, only an ancestor could attach otherwise. */
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
    *support = (struct debugger_support){ 0 };
    hold_server_init(&support->hold_server, hold_name);
    announce_init(&support->announcer, &support->hold_server);
    colaunch_init(&support->colaunch);
    rank_discovery_init(&support->discovery, &support->announcer, &support->colaunch.daemon);
    update_is_debugged(support);
}

static void raise_abort(char *reason)
{
    mpir_raise_abort(g_intern_string(reason));
    g_free(reason);
}

static struct aborting_rank find_aborting_rank(const struct hold_server *hold_server)
{
    FOR_EACH (struct held_rank, held, hold_server->held_ranks)
        if (held->request.event == HOLD_IN_ABORT)
            return (struct aborting_rank){ g_get_host_name(), held->pid, held->request.error_code };
    return (struct aborting_rank){ 0 };
}

/* When several ranks abort, only the first is reported. */
static void report_abort(struct debugger_support *support, struct aborting_rank aborting)
{
    int rank = proctable_rank_of(aborting.host, aborting.pid);
    if (!support->has_aborted)
        raise_abort(g_strdup_printf("%s %d called MPI_Abort with error code %d",
                                    rank < 0 ? "process" : "rank", rank < 0 ? aborting.pid : rank,
                                    aborting.error_code));
    support->has_aborted = true;
}

/* Reports an abort, and releases the held ranks unless they wait for the rest of their world. `aborting` is
 * from another node, and may be empty. */
static void handle_held_ranks(struct debugger_support *support, struct aborting_rank aborting)
{
    if (support->announcer.leader.pid && support->announcer.leader.pid != support->leader) {
        support->leader = support->announcer.leader.pid;
        support->has_aborted = false;
    }
    aborting = aborting.host ? aborting : find_aborting_rank(&support->hold_server);
    if (aborting.host)
        report_abort(support, aborting);
    if (aborting.host || support->announcer.new_ranks == 0 || !support->discovery.is_debugged) {
        /* Other nodes come first, since a rank here may stop us by running into a breakpoint. */
        proxy_client_release_ranks(&support->discovery.proxy);
        hold_server_release(&support->hold_server);
    }
}

/* Returns whether a rank or a request for a daemon has arrived, which calls for a search. */
static bool accept_requests(struct debugger_support *support)
{
    guint waiting = support->hold_server.held_ranks->len;
    hold_server_accept(&support->hold_server);
    bool has_request = colaunch_read_request(&support->colaunch);
    /* With an empty table, the first launch event is still to come. */
    support->announcer.is_launch_pending |= has_request && MPIR_proctable_size > 0;
    return has_request || support->hold_server.held_ranks->len > waiting;
}

/*
 * Returns the milliseconds until more is due, or -1. No rank is accepted or released while the proxy's reply
 * is awaited, so that every released rank has been in a reply.
 */
static int serve(struct debugger_support *support)
{
    struct rank_discovery *discovery = &support->discovery;
    struct aborting_rank aborting = { 0 };
    bool search_now = update_is_debugged(support);
    if (rank_discovery_receive(discovery, &aborting))
        handle_held_ranks(support, aborting);
    if (discovery->proxy.awaits_reply)
        return -1;
    search_now |= accept_requests(support);
    int timeout_ms = rank_discovery_update(discovery, search_now);
    if (discovery->proxy.awaits_reply)
        return -1;
    handle_held_ranks(support, (struct aborting_rank){ 0 });
    /* During an event, the debugger may have gone, or asked for its daemon. */
    return update_is_debugged(support) || colaunch_is_wanted() ? 0 : timeout_ms;
}

struct wakeup debugger_support_wait(struct debugger_support *support, int descriptor, int other_descriptor)
{
    int timeout_ms = serve(support);
    if (support->announcer.leader.pid && (timeout_ms < 0 || timeout_ms > JOB_END_CHECK_MS))
        timeout_ms = JOB_END_CHECK_MS;
    const struct proxy_client *proxy = &support->discovery.proxy;
    struct pollfd inputs[] = { { .fd = descriptor, .events = POLLIN },
                               { .fd = proxy->awaits_reply ? proxy->channel : support->hold_server.listener,
                                 .events = POLLIN },
                               { .fd = proxy->awaits_reply ? -1 : support->colaunch.fifo, .events = POLLIN },
                               { .fd = other_descriptor, .events = POLLIN } };
    struct process_id leader = support->announcer.leader;
    struct caught_signal signal = signals_poll(inputs, G_N_ELEMENTS(inputs), timeout_ms);
    return (struct wakeup){ signal, inputs[0].revents, leader.pid && process_id_has_ended(leader) };
}

void debugger_support_report_end(struct debugger_support *support, int status)
{
    if (status == 0 || support->has_aborted)
        return;
    proctable_clear();
    raise_abort(WIFEXITED(status)
                    ? g_strdup_printf("the launcher exited with status %d", WEXITSTATUS(status))
                    : g_strdup_printf("the launcher was killed by signal %d", WTERMSIG(status)));
}
