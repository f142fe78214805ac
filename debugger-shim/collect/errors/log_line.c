#include "collect/errors/log_line.h"

#include <glib.h>

enum { MAX_LINE_BYTES = 8192, MAX_RANK_DIGITS = 8, MAX_TAG_BYTES = 256 };

static char *without_colours(const char *line, size_t size)
{
    GString *plain = g_string_sized_new(MIN(size, MAX_LINE_BYTES));
    for (size_t i = 0; i < size && plain->len < MAX_LINE_BYTES; i++) {
        if (line[i] == '\033' && i + 1 < size && line[i + 1] == '[')
            for (i += 2; i < size && !g_ascii_isalpha(line[i]);)
                i++;
        else if (line[i] != '\r' && line[i] != '\0')
            g_string_append_c(plain, line[i]);
    }
    return g_string_free(plain, FALSE);
}

/* Returns what follows a number and `suffix`, or NULL. */
static const char *after_rank(const char *text, const char *suffix, int *rank_ret)
{
    size_t digits = strspn(text, "0123456789");
    if (digits == 0 || digits > MAX_RANK_DIGITS || !g_str_has_prefix(text + digits, suffix))
        return NULL;
    *rank_ret = (int)strtol(text, NULL, 10);
    return text + digits + strlen(suffix);
}

/* A launcher's prefix. A rank may write a line in pieces, each of which gets one, between other ranks'
 * pieces. */
struct prefix {
    const char *start, *end; /* NULL for none */
    int rank;
};

/* Open MPI writes "[1,3]<stderr>:". It may add the time before that, and the host and the pid within. */
static struct prefix find_open_mpi_tag(const char *text)
{
    for (const char *end = text; (end = strstr(end, "]<std")); text = ++end) {
        bool has_stream = g_str_has_prefix(end, "]<stderr>:") || g_str_has_prefix(end, "]<stdout>:");
        struct prefix tag = { .end = has_stream ? end + strlen("]<stderr>:") : NULL };
        for (const char *comma = end; has_stream && comma >= text && end - comma < MAX_TAG_BYTES; comma--)
            if (*comma == ',' && after_rank(comma + 1, "]", &tag.rank) &&
                (tag.start = memrchr(text, '[', comma - text)))
                return tag;
    }
    return (struct prefix){ 0 };
}

/* Hydra's "[3] " also occurs in programs. So within a line, another rank's counts only before a traceback's
 * text. */
static struct prefix find_hydra_label(const char *text, int rank)
{
    for (struct prefix label = { .start = text }; (label.start = strchr(label.start, '[')); label.start++)
        if ((label.end = after_rank(label.start + 1, "] ", &label.rank)) &&
            (label.rank == rank || g_str_has_prefix(label.end, TRACEBACK_HEADER) ||
             g_str_has_prefix(label.end, TRACEBACK_FRAME)))
            return label;
    return (struct prefix){ 0 };
}

/* srun writes "3: ", with the number padded. Open MPI 5 adds a blank to its tag, and Python indents by two.
 */
static struct prefix first_prefix(const char *line)
{
    struct prefix prefix = find_open_mpi_tag(line);
    if (prefix.end) {
        size_t blanks = strspn(prefix.end, " ");
        prefix.end += prefix.end[blanks] == '[' ? 0 : blanks % 2;
        return prefix;
    }
    prefix.end = *line == '[' ? after_rank(line + 1, "] ", &prefix.rank)
                              : after_rank(line + strspn(line, " "), ": ", &prefix.rank);
    return prefix;
}

static void free_text(void *text)
{
    g_string_free(text, TRUE);
}

/* `unfinished` has the start of each rank's next line. */
static void visit_line(const char *line, GHashTable *unfinished, log_line_visitor *visit, void *data)
{
    struct prefix prefix = first_prefix(line);
    if (!prefix.end)
        visit(-1, line, data);
    bool is_open_mpi = prefix.start;
    for (struct prefix next; prefix.end; prefix = next) {
        next = is_open_mpi    ? find_open_mpi_tag(prefix.end)
               : *line == '[' ? find_hydra_label(prefix.end, prefix.rank)
                              : (struct prefix){ 0 };
        GString *text = g_hash_table_lookup(unfinished, GINT_TO_POINTER(prefix.rank));
        if (!text)
            g_hash_table_insert(unfinished, GINT_TO_POINTER(prefix.rank), text = g_string_new(NULL));
        if (text->len < MAX_LINE_BYTES)
            g_string_append_len(text, prefix.end, next.end ? next.start - prefix.end : -1);
        if (!next.end) {
            visit(prefix.rank, text->str, data);
            g_hash_table_remove(unfinished, GINT_TO_POINTER(prefix.rank));
        }
    }
}

void log_lines_visit(const char *text, size_t size, log_line_visitor *visit, void *data)
{
    g_autoptr(GHashTable) unfinished = g_hash_table_new_full(NULL, NULL, NULL, free_text);
    for (size_t at = 0, length; at < size; at += length + 1) {
        const char *newline = memchr(text + at, '\n', size - at);
        length = newline ? (size_t)(newline - text) - at : size - at;
        g_autofree char *line = without_colours(text + at, length);
        visit_line(line, unfinished, visit, data);
    }
}

bool log_line_ends_job(const char *line)
{
    static const char *const messages[] = {
        "Primary job  terminated normally",
        " detected that one or more processes exited",
        " noticed that process rank",
        "MPI_ABORT was invoked",
        "application called MPI_Abort",
        "BAD TERMINATION OF ONE OF YOUR",
        "Sending Ctrl-C to processes",
        "bort is already in progress",
        "bort is in progress",
        " CANCELLED AT ",
        "srun: Job step aborted",
        "srun: Terminating ",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(messages); i++)
        if (strstr(line, messages[i]))
            return true;
    return false;
}
