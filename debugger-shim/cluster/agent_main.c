#include "cluster/agent_main.h"

#include "cluster/agent_requests.h"
#include "cluster/framing.h"
#include "common/error.h"
#include "common/printable.h"
#include "scheduler/scheduler.h"
#include "snapshot/schema.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>

/* A broken connection gives no sign, so an idle agent exits. It is started again if it is still needed. */
enum { IDLE_TIMEOUT_MS = 5 * 60 * 1000 };

enum { VERSION_ARGUMENT, MODE_ARGUMENT, REQUEST_ARGUMENT, ARGUMENT_COUNT };

static char *own_version(void)
{
    uint64_t hash = schema_fingerprint() ^ agent_requests_fingerprint();
    return g_strdup_printf(PACKAGE_VERSION "+%08" PRIx32, (uint32_t)(hash ^ hash >> 32));
}

char *agent_format_request(unsigned round, GVariant *request)
{
    g_autofree char *text = g_base64_encode(g_variant_get_data(request), g_variant_get_size(request));
    return g_strdup_printf("%u.%s", round, text);
}

GStrv agent_arguments(const char *request, bool stays)
{
    g_autofree char *version = own_version();
    return g_strdupv((char *[]){ "agent", version, stays ? "stay" : "once", (char *)request, NULL });
}

/* With one write for each line, the command that forwards them is less likely to split one. */
static bool write_lines(const GString *lines)
{
    for (const char *line = lines->str; *line;) {
        size_t size = strcspn(line, "\n") + 1;
        if (fwrite(line, size, 1, stdout) != 1 || fflush(stdout) != 0)
            return false;
        line += size;
    }
    return true;
}

/* All ranks are running again before the first line is written, so a slow reader cannot keep them stopped. */
static bool reply_to(struct agent_context *context, const char *word)
{
    char *rest;
    unsigned round = strtoul(word, &rest, 10);
    if (*rest != '.')
        return false;
    size_t size;
    guchar *bytes = g_base64_decode(rest + 1, &size);
    g_autoptr(GVariant) request = g_variant_ref_sink(
        g_variant_new_from_data(G_VARIANT_TYPE(REQUEST_TYPE), bytes, size, FALSE, g_free, bytes));
    g_autoptr(GBytes) message = agent_requests_handle(context, request);
    if (g_bytes_get_size(message) > SNAPSHOT_MAX_OBJECT_BYTES) {
        print_warning("the answer has more than %d MB, which is the limit; ask for less with --data",
                      SNAPSHOT_MAX_OBJECT_BYTES >> 20);
        return false;
    }
    /* A scheduler's name for the node is the one by which it was addressed. */
    const char *name = NULL;
    for (size_t i = 0; !name && schedulers[i]; i++)
        name = g_getenv(schedulers[i]->node_name_variable);
    g_autofree char *label = g_uri_escape_string(name ?: g_get_host_name(), NULL, FALSE);
    g_autoptr(GString) lines = g_string_new(NULL);
    framing_encode(label, round, message, lines);
    return write_lines(lines);
}

static void reply_to_input(struct agent_context *context)
{
    g_autoptr(GIOChannel) input = g_io_channel_unix_new(STDIN_FILENO);
    g_io_channel_set_encoding(input, NULL, NULL);
    g_autoptr(GString) word = g_string_new(NULL);
    struct pollfd next = { .fd = STDIN_FILENO, .events = POLLIN };
    while (((g_io_channel_get_buffer_condition(input) & G_IO_IN) ||
            TEMP_FAILURE_RETRY(poll(&next, 1, IDLE_TIMEOUT_MS)) > 0) &&
           g_io_channel_read_line_string(input, word, NULL, NULL) == G_IO_STATUS_NORMAL &&
           g_str_has_suffix(word->str, "\n") && reply_to(context, word->str))
        continue;
}

bool agent_main(char *const *arguments, GError **error)
{
    g_autofree char *version = own_version();
    if (g_strv_length((GStrv)arguments) != ARGUMENT_COUNT ||
        !g_str_equal(arguments[VERSION_ARGUMENT], version)) {
        g_set_error(error, MPIWHY_ERROR, ERROR_USAGE, "this agent has version %s, not %s", version,
                    arguments[VERSION_ARGUMENT]);
        return false;
    }
    SCOPED(rank_cache) *rank_cache = rank_cache_new();
    SCOPED(agent_context) *context = agent_context_new(rank_cache, 0);
    bool stays = g_str_equal(arguments[MODE_ARGUMENT], "stay");
    if (stays)
        agent_mpir_init();
    if (reply_to(context, arguments[REQUEST_ARGUMENT]) && stays)
        reply_to_input(context);
    return true;
}
