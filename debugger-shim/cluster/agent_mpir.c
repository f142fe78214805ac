#include "cluster/agent_mpir.h"

#include "common/foreach.h"
#include "common/printable.h"
#include "mpir/launchers/job.h"
#include "mpir/starter/hold_server.h"
#include "mpir/starter/tool_daemon.h"

#include <glib-unix.h>
#include <signal.h>

enum { MAX_OUTPUT = 1 << 16 };

/* An agent serves one job, and these last as long as it does. */
static struct hold_server hold_server;
static struct tool_daemon debugger_daemon;
static int daemon_output[2];

void agent_mpir_init(void)
{
    if (g_unix_open_pipe(daemon_output, FD_CLOEXEC, NULL) &&
        g_unix_set_fd_nonblocking(daemon_output[0], TRUE, NULL))
        hold_server_init(&hold_server, NULL);
}

/* A lost connection gives no sign, so the agent exits unless the next request comes in time. That releases
 * the held ranks. */
static void exit_after(unsigned seconds)
{
    signal(SIGALRM, SIG_DFL);
    alarm(seconds);
}

static void apply_settings(GVariant *settings, GError **error)
{
    g_autofree char *hold_name = NULL;
    g_strfreev(debugger_daemon.words);
    g_variant_get(settings, PROXY_REQUEST_FORMAT, &hold_name, &debugger_daemon.serial,
                  &debugger_daemon.words);
    hold_server.name = g_intern_string(hold_name);
    hold_server_set_enabled(&hold_server, *hold_name);
    tool_daemon_reap(&debugger_daemon);
    if (debugger_daemon.words[0])
        tool_daemon_start(&debugger_daemon, daemon_output[1], error);
}

static GVariant *list_held_ranks(void)
{
    GVariantBuilder list = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a(iii)"));
    FOR_EACH (struct held_rank, held, hold_server.held_ranks)
        g_variant_builder_add(&list, "(iii)", held->pid, held->request.event, held->request.error_code);
    return g_variant_builder_end(&list);
}

static GVariant *list_unexpected(const GArray *ranks)
{
    GVariantBuilder list = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("ai"));
    FOR_EACH (const struct job_rank, rank, ranks)
        if (rank->id.has_mpi && !hold_server_expects(&hold_server, rank->id.pid))
            g_variant_builder_add(&list, "i", rank->id.pid);
    return g_variant_builder_end(&list);
}

static char *read_daemon_output(const GError *error)
{
    g_autofree char *output = g_malloc(MAX_OUTPUT);
    int size = (int)read(daemon_output[0], output, MAX_OUTPUT);
    size = MAX(size, 0);
    g_autofree char *failure = error ? printable_copy(error->message) : NULL;
    return error ? g_strdup_printf("%.*smpiwhy-run: %s\n", size, output, failure) : g_strndup(output, size);
}

GVariant *agent_mpir_handle(GVariant *request, const GArray *ranks)
{
    if (!hold_server.held_ranks)
        return NULL;
    enum agent_mpir_task task;
    unsigned timeout_s;
    g_autoptr(GVariant) settings = NULL;
    g_autoptr(GError) error = NULL;
    g_variant_get(request, AGENT_MPIR_REQUEST, &task, &timeout_s, &settings);
    exit_after(timeout_s);
    if (task == AGENT_MPIR_ACCEPT) {
        apply_settings(settings, &error);
        hold_server_accept(&hold_server);
    } else if (task == AGENT_MPIR_RELEASE) {
        hold_server_release(&hold_server);
    }
    g_autofree char *output = read_daemon_output(error);
    return g_variant_new("(@a(iii)@ai^ay)", list_held_ranks(),
                         list_unexpected(task == AGENT_MPIR_ACCEPT ? ranks : NULL), output);
}
