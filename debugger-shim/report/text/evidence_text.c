#include "report/text/evidence_text.h"

#include "common/printable.h"
#include "report/format.h"
#include "snapshot/library.h"

enum {
    LINE_WIDTH = 120,
    WIDEST_FUNCTION = 48,
    WIDEST_LOCATION = 56,
    NARROWEST_SOURCE = 40,
    SHARED_FRAMES = 4
};

/* From the most detail to the least. */
static const struct detail {
    int rows_of_a_kind;
    unsigned frames; /* of one row */
    int histories; /* ranks whose last calls are listed */
} details[] = { { 6, 8, 2 }, { 6, 5, 1 }, { 4, 4, 0 }, { 3, 3, 0 }, { 2, 3, 0 }, { 2, 1, 0 }, { 1, 1, 0 } };

struct text_line {
    enum { SENTENCE, FRAME, REMARK } kind;
    const char *start; /* the sentence's subject, the frame's location, or the remark */
    const char *rest; /* may be NULL */
    bool is_culprit;
    const struct location *quoted; /* if set, its source text is the rest */
};

static void add_line(GArray *lines, struct text_line line)
{
    g_array_append_val(lines, line);
}

static void add_remark(GArray *lines, const char *text)
{
    add_line(lines, (struct text_line){ REMARK, .start = text });
}

static const char *fmt_cut(struct formatter *fmt, const char *raw, glong width)
{
    const char *text = fmt_take(fmt, printable_copy(raw));
    if (g_utf8_strlen(text, -1) <= width)
        return text;
    return fmt_printf(fmt, "%s...", fmt_take(fmt, g_utf8_substring(text, 0, width - 3)));
}

static const char *fmt_frame(struct formatter *fmt, const struct location *location)
{
    struct location shortened = *location;
    shortened.function = location->function ? fmt_cut(fmt, location->function, WIDEST_FUNCTION) : NULL;
    return fmt_take(fmt, format_location(&shortened));
}

/* Most rows of the past have one line and no callers, so they say nothing of where the paths meet. */
static bool is_of_past(const struct evidence *row)
{
    return row->kind == EVIDENCE_UNRECEIVED || row->kind == EVIDENCE_HOLDS_LOCK ||
           row->kind == EVIDENCE_CALLED || row->kind == EVIDENCE_EARLIER;
}

static bool are_of_one_time(const struct evidence *a, const struct evidence *b)
{
    return is_of_past(a) == is_of_past(b) &&
           (a->kind == EVIDENCE_OUT_OF_STEP) == (b->kind == EVIDENCE_OUT_OF_STEP);
}

/* Returns how many outer frames the paths of that row's time leave out: those beyond the function in which
 * they all meet. If the paths are equal, they keep a few callers, since a wrapper's own line says little. */
static size_t count_omitted_frames(const GArray *rows, const struct evidence *like)
{
    const struct call_path *first = NULL;
    size_t common = SIZE_MAX, shortest = SIZE_MAX;
    bool are_equal = true;
    FOR_EACH (const struct evidence, row, rows) {
        if (!row->path || !are_of_one_time(row, like))
            continue;
        first = first ?: row->path;
        are_equal &= row->path == first;
        common = MIN(common, call_path_common_depth(first, row->path));
        shortest = MIN(shortest, row->path->depth);
    }
    if (!first)
        return 0;
    return are_equal ? minus_or_zero(common, SHARED_FRAMES) : MIN(common, shortest - 1);
}

/* An installed package may be a library, so its frames alone do not reach the user's mistake. */
static size_t first_own_frame(const struct call_path *path)
{
    for (size_t i = 0; i < path->depth; i++)
        if (!location_is_installed(path->frames[i]))
            return i;
    return 0;
}

size_t evidence_omitted_frames(const GArray *rows, const struct evidence *row)
{
    return row->path && !is_of_past(row) ? count_omitted_frames(rows, row) : 0;
}

bool evidence_shows_location(const struct evidence *row)
{
    return row->location && row->kind != EVIDENCE_FINALIZING && !is_of_past(row);
}

/* A long path keeps both of its ends: the call, and the line at which it parts from the others. */
static void add_path(struct formatter *fmt, GArray *lines, const struct call_path *path, size_t omitted,
                     size_t most)
{
    size_t own = first_own_frame(path), depth = MAX(path->depth - omitted, own + 1);
    size_t first = depth <= most ? 0 : own, count = depth - first;
    size_t inner = count <= most ? count : MAX(most / 2, 1),
           outer = count <= most || most < 3 ? 0 : most - inner - 1;
    for (size_t i = 0; i < count; i++) {
        const struct location *frame = path->frames[first + i];
        if (i < inner || i >= count - outer)
            add_line(lines, (struct text_line){ FRAME, fmt_frame(fmt, frame), .quoted = frame });
        else if (i == inner && outer > 0)
            add_remark(lines, fmt_printf(fmt, "    (%zu more frames)", count - inner - outer));
    }
}

static void add_row(struct formatter *fmt, GArray *lines, const struct evidence *row,
                    const struct evidence *previous, size_t omitted, size_t most)
{
    bool follows_error = previous && previous->kind == EVIDENCE_ERROR && row->kind != EVIDENCE_ERROR &&
                         rankset_equal(previous->ranks, row->ranks);
    const char *subject =
        follows_error ? fmt_plural(row->ranks, "  and now it", "  and now they") : evidence_subject(fmt, row);
    add_line(lines, (struct text_line){ SENTENCE, subject, evidence_predicate(fmt, row),
                                        row->is_culprit && !follows_error, NULL });
    /* A signal's handler is called from the frames that the error's row has just listed. */
    if (follows_error && row->path && previous->path && row->path->depth > previous->path->depth &&
        call_path_common_depth(row->path, previous->path) == previous->path->depth)
        omitted = MAX(omitted, previous->path->depth);
    if (row->path)
        add_path(fmt, lines, row->path, omitted, most);
    else if (evidence_shows_location(row))
        add_line(lines, (struct text_line){ FRAME, .start = fmt_frame(fmt, row->location) });
    if (row->remark)
        add_remark(lines, fmt_printf(fmt, "    (%s)", fmt_take(fmt, printable_copy(row->remark))));
}

/* Calls through one wrapper differ only further out, so the line shown is where the path leaves the others.
 */
static struct text_line earlier_call_line(struct formatter *fmt, const GArray *rows,
                                          const struct evidence *row)
{
    size_t common = row->path->depth - 1;
    FOR_EACH (const struct evidence, other, rows)
        if (other->path && other->path != row->path && other->path->depth > 1 &&
            rankset_overlaps(other->ranks, row->ranks))
            common = MIN(common, call_path_common_depth(row->path, other->path));
    size_t shown = row->path->depth - 1 - common;
    const char *through = shown > 0 ? row->path->frames[shown - 1]->function : NULL;
    return (struct text_line){ FRAME, fmt_frame(fmt, row->path->frames[shown]),
                               .rest = through ? fmt_printf(fmt, "%s, through %s", row->what, through)
                                               : row->what };
}

static void add_histories(struct formatter *fmt, GArray *lines, const GArray *rows, int most)
{
    const rankset *listed = NULL;
    FOR_EACH (const struct evidence, row, rows) {
        if (row->kind != EVIDENCE_EARLIER)
            continue;
        if (!listed || !rankset_equal(listed, row->ranks)) {
            if (most-- == 0)
                return;
            if (!listed)
                add_remark(lines, "");
            add_remark(lines,
                       fmt_printf(fmt, "the last %s calls of %s before the hang, oldest first:",
                                  row->is_of_collectives ? "collective" : "MPI", fmt_ranks(fmt, row->ranks)));
        }
        listed = row->ranks;
        add_line(lines, earlier_call_line(fmt, rows, row));
    }
}

static GArray *lay_out(struct formatter *fmt, const GArray *all_rows, struct detail detail)
{
    GArray *lines = g_array_new(FALSE, FALSE, sizeof(struct text_line));
    g_autoptr(GArray) rows = evidence_shorten(all_rows, detail.rows_of_a_kind);
    const struct evidence *previous = NULL;
    FOR_EACH (const struct evidence, row, rows) {
        if (row->kind == EVIDENCE_EARLIER)
            break;
        if (previous && row->kind != EVIDENCE_OUT_OF_STEP &&
            (previous->kind == EVIDENCE_OUT_OF_STEP || (previous->is_culprit && !row->is_culprit)))
            add_remark(lines, "");
        if (previous && previous->kind == EVIDENCE_OUT_OF_STEP && row->kind != EVIDENCE_OUT_OF_STEP)
            add_remark(lines, "and now:");
        add_row(fmt, lines, row, previous, evidence_omitted_frames(rows, row), detail.frames);
        previous = row;
    }
    add_histories(fmt, lines, rows, detail.histories);
    return lines;
}

static glong location_column_width(const GArray *lines)
{
    glong widest = 0;
    FOR_EACH (const struct text_line, line, lines) {
        g_autofree char *text = printable_copy(line->start);
        if (line->kind == FRAME && g_utf8_strlen(text, -1) <= WIDEST_LOCATION)
            widest = MAX(widest, g_utf8_strlen(text, -1));
    }
    return widest;
}

static void append_frame(struct formatter *fmt, GString *out, const struct text_line *line, glong column,
                         struct source_files *sources, bool colour)
{
    const char *location = fmt_take(fmt, printable_copy(line->start));
    g_autofree char *statement =
        line->quoted && line->quoted->file ? source_files_statement(sources, line->quoted) : NULL;
    g_string_append(out, "    ");
    colour_append(out, colour ? STYLE_LOCATION : STYLE_PLAIN, location);
    glong width = g_utf8_strlen(location, -1),
          room = LINE_WIDTH - (glong)strlen("      ") - MAX(column, width);
    if (statement || line->rest)
        g_string_append_printf(out, "%*s  %s", (int)MAX(column - width, 0), "",
                               fmt_cut(fmt, statement ?: line->rest, MAX(room, NARROWEST_SOURCE)));
}

int evidence_print(struct formatter *fmt, const GArray *rows, struct source_files *sources,
                   enum colour_style style, int max_lines, const struct report_options *options)
{
    g_autoptr(GArray) lines = lay_out(fmt, rows, details[0]);
    for (size_t i = 1; i < G_N_ELEMENTS(details) && (int)lines->len > max_lines; i++) {
        g_array_unref(lines);
        lines = lay_out(fmt, rows, details[i]);
    }
    glong column = location_column_width(lines);
    FOR_EACH (const struct text_line, line, lines) {
        g_autoptr(GString) out = g_string_new(NULL);
        if (line->kind == FRAME)
            append_frame(fmt, out, line, column, sources, options->colour);
        else
            colour_append(out, options->colour && line->is_culprit ? style : STYLE_PLAIN, line->start);
        if (line->kind == SENTENCE)
            g_string_append_printf(out, " %s", fmt_take(fmt, printable_copy(line->rest)));
        fprintf(options->out, "%s\n", out->str);
    }
    return (int)lines->len;
}
