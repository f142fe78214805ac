#include "collect/errors/log_line.h"

#include <glib.h>

enum { MAX_LINE_BYTES = 2048, MAX_RANK_DIGITS = 8, MAX_TAG_BYTES = 256 };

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

/* Open MPI writes "[1,3]<stderr>:", perhaps after a time. Version 5 adds a blank, and may add the host and
 * the pid in brackets of their own. */
static const char *after_open_mpi_tag(const char *line, int *rank_ret)
{
    const char *end = g_strstr_len(line, MAX_TAG_BYTES, "]<std");
    if (!end || !(g_str_has_prefix(end, "]<stderr>:") || g_str_has_prefix(end, "]<stdout>:")))
        return NULL;
    for (const char *comma = line; (comma = memchr(comma, ',', end - comma)); comma++) {
        if (after_rank(comma + 1, "]", rank_ret)) {
            const char *rest = end + strlen("]<stderr>:");
            return rest + strspn(rest, " ") % 2;
        }
    }
    return NULL;
}

/* Hydra writes "[3] ", and srun "3: " with the number padded. */
static const char *after_prefix(const char *line, int *rank_ret)
{
    return after_open_mpi_tag(line, rank_ret)
               ?: *line == '[' ? after_rank(line + 1, "] ", rank_ret)
                               : after_rank(line + strspn(line, " "), ": ", rank_ret);
}

char *log_line_clean(const char *line, size_t size, int *rank_ret)
{
    g_autofree char *plain = without_colours(line, size);
    *rank_ret = -1;
    const char *rest = after_prefix(plain, rank_ret);
    if (!rest)
        return g_steal_pointer(&plain);
    /* A launcher may repeat the prefix for each piece in which the rank wrote the line. */
    g_autofree char *prefix = g_strndup(plain, rest - plain);
    GString *whole = g_string_new(rest);
    if (*prefix == '[')
        g_string_replace(whole, prefix, "", 0);
    return g_string_free(whole, FALSE);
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
