#include "collect/errors/traceback.h"

#include "collect/errors/log_line.h"
#include "common/foreach.h"

/* Other ranks' lines may come between those of one traceback. */
enum { MAX_FOREIGN_LINES = 200, MAX_LINES_IN_CHAIN = 40, MAX_COPIES = 64, MAX_MESSAGE_BYTES = 512 };

/* The lines with one prefix. Without prefixes, several tracebacks may be under way in it at once. */
struct stream {
    int rank;
    int begun, unfinished; /* tracebacks since there were none under way */
    GArray *frames; /* of all of those */
    int lines_since_frame, lines_since_end;
    bool has_log_message, follows_log_message; /* the last line has; all under way follow one */
    GPtrArray *ends; /* their last lines so far */
};

struct parser {
    GArray *found; /* of struct traceback */
    GHashTable *streams;
};

static void clear_frame(void *data)
{
    struct traceback_frame *frame = data;
    g_free(frame->file);
    g_free(frame->function);
    g_free(frame->statement);
}

static void clear_traceback(void *data)
{
    struct traceback *traceback = data;
    g_free(traceback->name);
    g_free(traceback->message);
    g_array_unref(traceback->frames);
}

static GArray *frames_new(void)
{
    GArray *frames = g_array_new(FALSE, FALSE, sizeof(struct traceback_frame));
    g_array_set_clear_func(frames, clear_frame);
    return frames;
}

static void free_stream(void *data)
{
    struct stream *stream = data;
    g_array_unref(stream->frames);
    g_ptr_array_unref(stream->ends);
    g_free(stream);
}

static struct stream *stream_of(struct parser *parser, int rank)
{
    struct stream *stream = g_hash_table_lookup(parser->streams, GINT_TO_POINTER(rank));
    if (!stream) {
        stream = g_new(struct stream, 1);
        *stream = (struct stream){ rank, .frames = frames_new(), .lines_since_end = MAX_LINES_IN_CHAIN,
                                   .ends = g_ptr_array_new_with_free_func(g_free) };
        g_hash_table_insert(parser->streams, GINT_TO_POINTER(rank), stream);
    }
    return stream;
}

static bool is_same_frame(const struct traceback_frame *a, const struct traceback_frame *b)
{
    return a->line == b->line && g_str_equal(a->file, b->file) && g_strcmp0(a->function, b->function) == 0;
}

/* Ranks that fail alike print each frame once each. Which quoted line is whose is lost. */
static GArray *untangle(const GArray *mixed, int copies, bool *is_garbled_ret)
{
    GArray *frames = frames_new();
    FOR_EACH (const struct traceback_frame, frame, mixed) {
        int count = 0, before = 0;
        FOR_EACH (const struct traceback_frame, other, mixed) {
            count += is_same_frame(frame, other);
            before += other < frame && is_same_frame(frame, other);
        }
        *is_garbled_ret |= count != copies;
        struct traceback_frame copy = { .line = frame->line };
        if (before == 0) {
            copy.file = g_strdup(frame->file);
            copy.function = g_strdup(frame->function);
            g_array_append_val(frames, copy);
        }
    }
    return *is_garbled_ret ? g_array_set_size(frames, 1) : frames;
}

static void add_traceback(struct parser *parser, const struct stream *stream, const char *end, GArray *frames,
                          bool is_garbled)
{
    const char *colon = end ? strchr(end, ':') : NULL;
    struct traceback traceback = { stream->rank,
                                   colon ? g_strndup(end, colon - end) : g_strdup(end),
                                   colon && colon[1] ? g_strndup(colon + strlen(": "), MAX_MESSAGE_BYTES)
                                                     : NULL,
                                   g_array_ref(frames),
                                   is_garbled,
                                   stream->follows_log_message };
    if (parser->found->len == TRACEBACK_MAX_KEPT)
        g_array_remove_range(parser->found, 0, TRACEBACK_MAX_KEPT / 2);
    g_array_append_val(parser->found, traceback);
}

static void finish(struct parser *parser, struct stream *stream)
{
    g_autoptr(GArray) mixed = stream->frames;
    bool is_garbled = mixed->len == TRACEBACK_MAX_FRAMES;
    g_autoptr(GArray) frames = stream->begun > 1 && mixed->len > 0
                                   ? untangle(mixed, stream->begun, &is_garbled)
                                   : g_array_ref(mixed);
    for (guint i = 0; frames->len > 0 && i < (guint)stream->begun; i++)
        add_traceback(parser, stream, i < stream->ends->len ? stream->ends->pdata[i] : NULL, frames,
                      is_garbled);
    g_ptr_array_set_size(stream->ends, 0);
    stream->frames = frames_new();
    stream->begun = stream->unfinished = stream->lines_since_end = 0;
}

/* Takes `  File "solver.py", line 15, in energy`. That of a SyntaxError names no function. */
static bool add_frame(struct stream *stream, const char *line)
{
    const char *file = strstr(line, TRACEBACK_FRAME), *file_end = file ? g_strrstr(file, "\", line ") : NULL;
    if (!file_end || file_end < (file += strlen(TRACEBACK_FRAME)))
        return false;
    char *rest;
    long number = strtol(file_end + strlen("\", line "), &rest, 10);
    if (stream->frames->len < TRACEBACK_MAX_FRAMES) {
        struct traceback_frame frame = { g_strndup(file, file_end - file),
                                         g_str_has_prefix(rest, ", in ") ? g_strdup(rest + strlen(", in "))
                                                                         : NULL,
                                         .line = (int)CLAMP(number, 0, INT_MAX) };
        g_array_append_val(stream->frames, frame);
    }
    return true;
}

/* The program's own "Step: 3" must not pass for an exception. So a name must sound like one, or be qualified
 * by a module, or be raised by the line above. */
static bool is_last_line(const char *line, const struct traceback_frame *innermost)
{
    static const char *const endings[] = { "Error",     "Exception", "Interrupt", "Warning",
                                           "Iteration", "Exit",      "Group" };
    size_t length = strspn(line, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.<>");
    if (length == 0 || (line[length] && !g_str_has_prefix(line + length, ": ")))
        return false;
    g_autofree char *name = g_strndup(line, length);
    const char *dot = strrchr(name, '.'), *last = dot ? dot + 1 : name;
    if (!g_ascii_isupper(last[strspn(last, "_")]))
        return g_str_has_suffix(name, ".error");
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++)
        if (g_str_has_suffix(name, endings[i]) &&
            (strlen(name) > strlen(endings[i]) || g_str_equal(name, "Exception")))
            return true;
    const char *raise = innermost->statement ? strstr(innermost->statement, "raise ") : NULL;
    return (dot && g_ascii_isalpha(*name)) || (raise && strstr(raise, last));
}

static void continue_traceback(struct parser *parser, struct stream *stream, const char *line)
{
    if (add_frame(stream, line)) {
        stream->lines_since_frame = 0;
        return;
    }
    struct traceback_frame *innermost =
        stream->frames->len ? &g_array_index(stream->frames, struct traceback_frame, stream->frames->len - 1)
                            : NULL;
    if (innermost && stream->lines_since_frame == 0 && g_str_has_prefix(line, "    ") &&
        !innermost->statement)
        innermost->statement = g_strstrip(g_strdup(line));
    if (innermost && is_last_line(line, innermost)) {
        g_ptr_array_add(stream->ends, g_strdup(line));
        stream->unfinished--;
    }
    if (stream->unfinished == 0 || ++stream->lines_since_frame > MAX_FOREIGN_LINES)
        finish(parser, stream);
}

/* The exception before this line was caught, and has led to the next. */
static void drop_cause(struct parser *parser, struct stream *stream)
{
    if (stream->begun == 1)
        finish(parser, stream);
    for (guint i = parser->found->len;
         !stream->begun && stream->lines_since_end < MAX_LINES_IN_CHAIN && i > 0; i--) {
        if (g_array_index(parser->found, struct traceback, i - 1).rank == stream->rank) {
            g_array_remove_index(parser->found, i - 1);
            return;
        }
    }
}

/* With a prefix, or after other lines, a second header means that the first's last line was not recognised.
 */
static void begin_traceback(struct parser *parser, struct stream *stream, bool follows_log_message)
{
    enum { LINES_OF_ONE_FRAME = 4 };
    if (stream->begun > 0 &&
        (stream->rank >= 0 || stream->begun == MAX_COPIES || stream->lines_since_frame > LINES_OF_ONE_FRAME))
        finish(parser, stream);
    stream->follows_log_message = follows_log_message && (stream->begun == 0 || stream->follows_log_message);
    stream->begun++;
    stream->unfinished++;
    stream->lines_since_frame = 0;
}

static bool has_log_level(const char *line)
{
    return strstr(line, "ERROR") || strstr(line, "WARNING") || strstr(line, "CRITICAL");
}

static void add_line(int rank, const char *line, void *data)
{
    struct parser *parser = data;
    if (log_line_ends_job(line)) {
        g_array_set_size(parser->found, 0);
        g_hash_table_remove_all(parser->streams);
        return;
    }
    /* An exception group is drawn in a box, and its members in boxes further to the right. */
    if (g_str_has_prefix(line, "   ") && line[strspn(line, " ")] == '|')
        return;
    line += g_str_has_prefix(line, "  | ") ? strlen("  | ") : 0;
    bool is_header = g_str_has_suffix(line, TRACEBACK_HEADER);
    bool is_log_message = has_log_level(line);
    if (!is_header && !is_log_message && !g_hash_table_contains(parser->streams, GINT_TO_POINTER(rank)))
        return;
    struct stream *stream = stream_of(parser, rank);
    bool follows_log_message = is_log_message || stream->has_log_message;
    stream->has_log_message = is_log_message && !is_header;
    if (is_header)
        begin_traceback(parser, stream, follows_log_message);
    else if (strstr(line, "During handling of the above exception") ||
             strstr(line, "The above exception was the"))
        drop_cause(parser, stream);
    else if (stream->begun > 0)
        continue_traceback(parser, stream, line);
    else
        stream->lines_since_end++;
}

GArray *tracebacks_parse(const char *text, size_t size)
{
    struct parser parser = { g_array_new(FALSE, FALSE, sizeof(struct traceback)),
                             g_hash_table_new_full(NULL, NULL, NULL, free_stream) };
    g_array_set_clear_func(parser.found, clear_traceback);
    log_lines_visit(text, size, add_line, &parser);
    GHashTableIter streams;
    void *stream;
    for (g_hash_table_iter_init(&streams, parser.streams); g_hash_table_iter_next(&streams, NULL, &stream);)
        finish(&parser, stream);
    g_hash_table_unref(parser.streams);
    return parser.found;
}
