#include "cluster/agent_main.h"

#include "cluster/agent_requests.h"
#include "cluster/framing.h"
#include "common/error.h"
#include "common/printable.h"
#include "snapshot/schema.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>

/* A connection that was cut gives no sign. Whoever still wants us starts us again. */
enum { LONGEST_IDLE_MS = 5 * 60 * 1000 };

enum { VERSION_ARGUMENT, MODE_ARGUMENT, QUESTION_ARGUMENT, ARGUMENTS };

static char *own_version(void)
{
    uint64_t forms = schema_fingerprint() ^ g_str_hash(POST_FORMS);
    return g_strdup_printf(PACKAGE_VERSION "+%08" PRIx32, (uint32_t)(forms ^ forms >> 32));
}

char *agent_word(unsigned round, GVariant *question)
{
    g_autofree char *text = g_base64_encode(g_variant_get_data(question), g_variant_get_size(question));
    return g_strdup_printf("%u.%s", round, text);
}

GStrv agent_arguments(const char *word, bool stays)
{
    g_autofree char *version = own_version();
    return g_strdupv((char *[]){ "agent", version, stays ? "stay" : "once", (char *)word, NULL });
}

/* One write for each line, so that whatever passes them on is the less likely to split one. */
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

/* Every rank has been let go by the time that the first line is written. */
static bool answer(struct post *post, const char *word)
{
    char *rest;
    unsigned round = strtoul(word, &rest, 10);
    if (*rest != '.')
        return false;
    size_t size;
    guchar *bytes = g_base64_decode(rest + 1, &size);
    g_autoptr(GVariant) question = g_variant_ref_sink(
        g_variant_new_from_data(G_VARIANT_TYPE(QUESTION_FORM), bytes, size, FALSE, g_free, bytes));
    g_autoptr(GVariant) reply = post_answer(post, question);
    g_autoptr(GBytes) message = g_variant_get_data_as_bytes(reply);
    if (g_bytes_get_size(message) > SNAPSHOT_MAX_PART_BYTES) {
        print_warning("the answer has more than %d MB, which is the limit; ask for less with --data",
                      SNAPSHOT_MAX_PART_BYTES >> 20);
        return false;
    }
    g_autofree char *label =
        g_uri_escape_string(g_getenv("SLURMD_NODENAME") ?: g_get_host_name(), NULL, FALSE);
    g_autoptr(GString) lines = g_string_new(NULL);
    lines_encode(label, round, message, lines);
    return write_lines(lines);
}

static void answer_input(struct post *post)
{
    g_autoptr(GIOChannel) input = g_io_channel_unix_new(STDIN_FILENO);
    g_io_channel_set_encoding(input, NULL, NULL);
    g_autoptr(GString) word = g_string_new(NULL);
    struct pollfd next = { .fd = STDIN_FILENO, .events = POLLIN };
    while (((g_io_channel_get_buffer_condition(input) & G_IO_IN) ||
            TEMP_FAILURE_RETRY(poll(&next, 1, LONGEST_IDLE_MS)) > 0) &&
           g_io_channel_read_line_string(input, word, NULL, NULL) == G_IO_STATUS_NORMAL &&
           g_str_has_suffix(word->str, "\n") && answer(post, word->str))
        continue;
}

bool agent_serve(char *const *arguments, GError **error)
{
    g_autofree char *version = own_version();
    if (g_strv_length((GStrv)arguments) != ARGUMENTS || !g_str_equal(arguments[VERSION_ARGUMENT], version)) {
        g_set_error(error, MPIWHY_ERROR, ERROR_USAGE, "this agent is of version %s, not %s", version,
                    arguments[VERSION_ARGUMENT]);
        return false;
    }
    SCOPED(collector) *collector = collector_new();
    SCOPED(post) *post = post_new(collector, 0);
    bool stays = g_str_equal(arguments[MODE_ARGUMENT], "stay");
    if (stays)
        porter_take_office();
    if (answer(post, arguments[QUESTION_ARGUMENT]) && stays)
        answer_input(post);
    return true;
}
