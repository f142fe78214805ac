#include "mpir/starter/mpir_session.h"

#include "common/foreach.h"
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

char *mpir_session_hold_name(void)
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
static bool update_is_debugged(struct mpir_session *session)
{
    bool has_tracer = is_traced(), was_debugged = session->discovery.is_debugged;
    session->was_traced |= has_tracer;
    session->discovery.is_debugged = has_tracer || (MPIR_being_debugged && !session->was_traced);
    hold_server_set_enabled(&session->hold_server, session->discovery.is_debugged);
    return session->discovery.is_debugged && !was_debugged;
}

void mpir_session_init(struct mpir_session *session, const char *hold_name)
{
    /* Under Yama, only an ancestor could attach otherwise. */
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
    *session = (struct mpir_session){ 0 };
    hold_server_init(&session->hold_server, hold_name);
    mpir_events_init(&session->events, &session->hold_server);
    colaunch_init(&session->colaunch);
    rank_discovery_init(&session->discovery, &session->events, &session->colaunch.daemon);
    update_is_debugged(session);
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
static void report_abort(struct mpir_session *session, struct aborting_rank aborting)
{
    int rank = proctable_rank_of(aborting.host, aborting.pid);
    if (!session->has_aborted)
        raise_abort(g_strdup_printf("%s %d called MPI_Abort with error code %d",
                                    rank < 0 ? "process" : "rank", rank < 0 ? aborting.pid : rank,
                                    aborting.error_code));
    session->has_aborted = true;
}

/* Reports an abort, and releases the held ranks unless they wait for the rest of their world. `aborting` is
 * from another node, and may be empty. */
static void handle_held_ranks(struct mpir_session *session, struct aborting_rank aborting)
{
    if (session->events.leader.pid && session->events.leader.pid != session->leader) {
        session->leader = session->events.leader.pid;
        session->has_aborted = false;
    }
    aborting = aborting.host ? aborting : find_aborting_rank(&session->hold_server);
    if (aborting.host)
        report_abort(session, aborting);
    if (aborting.host || session->events.new_ranks == 0 || !session->discovery.is_debugged) {
        /* Other nodes come first, since a rank here may stop us by running into a breakpoint. */
        proxy_client_release_ranks(&session->discovery.proxy);
        hold_server_release(&session->hold_server);
    }
}

/* Returns whether a rank or a request for a daemon has arrived, which calls for a search. */
static bool accept_requests(struct mpir_session *session)
{
    guint waiting = session->hold_server.held_ranks->len;
    hold_server_accept(&session->hold_server);
    bool has_request = colaunch_read_request(&session->colaunch);
    /* With an empty table, the first launch event is still to come. */
    session->events.is_launch_pending |= has_request && MPIR_proctable_size > 0;
    return has_request || session->hold_server.held_ranks->len > waiting;
}

/*
 * Returns the milliseconds until more is due, or -1. No rank is accepted or released while the proxy's reply
 * is awaited, so that every released rank has been in a reply.
 */
static int serve(struct mpir_session *session)
{
    struct rank_discovery *discovery = &session->discovery;
    struct aborting_rank aborting = { 0 };
    bool search_now = update_is_debugged(session);
    if (rank_discovery_receive(discovery, &aborting))
        handle_held_ranks(session, aborting);
    if (discovery->proxy.awaits_reply)
        return -1;
    search_now |= accept_requests(session);
    int timeout_ms = rank_discovery_update(discovery, search_now);
    if (discovery->proxy.awaits_reply)
        return -1;
    handle_held_ranks(session, (struct aborting_rank){ 0 });
    /* During an event, the debugger may have gone, or asked for its daemon. */
    return update_is_debugged(session) || colaunch_is_wanted() ? 0 : timeout_ms;
}

struct wakeup mpir_session_wait(struct mpir_session *session, int descriptor, int other_descriptor)
{
    int timeout_ms = serve(session);
    if (session->events.leader.pid && (timeout_ms < 0 || timeout_ms > JOB_END_CHECK_MS))
        timeout_ms = JOB_END_CHECK_MS;
    const struct proxy_client *proxy = &session->discovery.proxy;
    struct pollfd inputs[] = { { .fd = descriptor, .events = POLLIN },
                               { .fd = proxy->awaits_reply ? proxy->channel : session->hold_server.listener,
                                 .events = POLLIN },
                               { .fd = proxy->awaits_reply ? -1 : session->colaunch.fifo, .events = POLLIN },
                               { .fd = other_descriptor, .events = POLLIN } };
    struct process_id leader = session->events.leader;
    struct caught_signal signal = signals_poll(inputs, G_N_ELEMENTS(inputs), timeout_ms);
    return (struct wakeup){ signal, inputs[0].revents, leader.pid && process_id_has_ended(leader) };
}

void mpir_session_report_end(struct mpir_session *session, int status)
{
    if (status == 0 || session->has_aborted)
        return;
    proctable_clear();
    raise_abort(WIFEXITED(status)
                    ? g_strdup_printf("the launcher exited with status %d", WEXITSTATUS(status))
                    : g_strdup_printf("the launcher was killed by signal %d", WTERMSIG(status)));
}
