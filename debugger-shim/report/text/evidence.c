#include "report/text/evidence.h"

#include "diagnose/out_of_step.h"
#include "report/text/evidence_list.h"
#include "snapshot/call_kinds.h"

enum { ROWS_OF_A_KIND_ON_A_PAGE = 6 };

GArray *evidence_all(struct formatter *fmt, const struct finding *finding)
{
    g_autoptr(rankset) involved = g_array_copy(finding->waiting);
    rankset_add_all(involved, finding->culprits);
    rankset_add_all(involved, finding->directly_blocked);
    for (size_t i = 0; finding->out_of_step && i < G_N_ELEMENTS(finding->out_of_step->sides); i++)
        rankset_add_all(involved, finding->out_of_step->sides[i].ranks);
    struct evidence_list list = evidence_list_begin(fmt, finding);
    if (cause_specs[finding->cause].roots == IF_WHOLE_JOB)
        evidence_add_environment(&list);
    else
        evidence_add_past(&list);
    if (finding->cause != CAUSE_LEFTOVER_OF_RANK && finding->cause != CAUSE_LEFTOVER_OF_JOB)
        evidence_add_present(&list, involved);
    return evidence_list_end(&list);
}

static bool is_shown_at(const GArray *rows, const struct call_path *path)
{
    FOR_EACH (const struct evidence, row, rows)
        if (row->kind != EVIDENCE_EARLIER && row->path &&
            (row->path == path ||
             (path->depth == 1 && location_is_same_line(row->path->frames[0], path->frames[0]))))
            return true;
    return false;
}

/* A rank's last calls help if no row has the mistake itself, and they are all the user's own, and they lead
 * to a line that no other row has. */
static bool history_helps(const GArray *rows, const rankset *ranks)
{
    bool has_new_line = false;
    FOR_EACH (const struct evidence, row, rows) {
        if (row->kind == EVIDENCE_ERROR || row->kind == EVIDENCE_OUT_OF_STEP ||
            row->kind == EVIDENCE_UNRECEIVED || row->kind == EVIDENCE_HOLDS_LOCK)
            return false;
        if (row->kind != EVIDENCE_EARLIER || !rankset_equal(row->ranks, ranks))
            continue;
        if (!row->path)
            return false;
        has_new_line |= call_kind_of(row->what) != CALL_INIT && !is_shown_at(rows, row->path);
    }
    return has_new_line;
}

/* Adds the rows that are, or are not, the culprits'. */
static void add_shortened(GArray *shown, const GArray *rows, bool of_culprits, int most)
{
    int counts[EVIDENCE_CREATED] = { 0 };
    FOR_EACH (const struct evidence, row, rows) {
        if (row->kind >= EVIDENCE_CREATED || row->kind == EVIDENCE_OUT_OF_STEP ||
            row->is_culprit != of_culprits)
            continue;
        int count = ++counts[row->kind];
        struct evidence copy = *row;
        /* One row for the rest saves nothing if the rest is a single row. */
        bool has_more = row + 1 < (const struct evidence *)rows->data + rows->len && row[1].kind == row->kind;
        if (count == most + 1 && has_more)
            copy = (struct evidence){
                row->kind, .is_culprit = of_culprits, .is_likely = row->is_likely, .verb = { "is", "are" },
                .what = "at other lines or in other calls; `mpiwhy stacks` shows them all"
            };
        if (count <= most + 1) {
            copy.ranks = rankset_new();
            g_array_append_val(shown, copy);
        }
        rankset_append_all_unsorted(g_array_index(shown, struct evidence, shown->len - 1).ranks, row->ranks);
    }
}

static bool is_wait(const struct evidence *row)
{
    return row->kind == EVIDENCE_BLOCKED || row->kind == EVIDENCE_POLLING || row->kind == EVIDENCE_WAITING;
}

/* Rows that follow each other at the same lines have those lines once, under the last of them. */
static void drop_repeated_paths(const GArray *rows)
{
    for (guint i = 1; i < rows->len; i++) {
        struct evidence *row = &g_array_index(rows, struct evidence, i - 1);
        bool are_alike =
            is_wait(row) ? is_wait(row + 1) : row->kind == EVIDENCE_CALLED && row[1].kind == row->kind;
        if (row->path && row->path == row[1].path && row->is_culprit == row[1].is_culprit && are_alike) {
            row->path = NULL;
            row->location = NULL;
        }
    }
}

static void add_copy(GArray *shown, struct evidence row)
{
    row.ranks = g_array_copy(row.ranks);
    g_array_append_val(shown, row);
}

GArray *evidence_shorten(const GArray *rows, int most)
{
    GArray *shown = evidence_rows_new();
    FOR_EACH (const struct evidence, row, rows)
        if (row->kind == EVIDENCE_OUT_OF_STEP)
            add_copy(shown, *row);
    add_shortened(shown, rows, true, most);
    add_shortened(shown, rows, false, most);
    FOR_EACH (const struct evidence, row, shown)
        rankset_normalize(row->ranks);
    drop_repeated_paths(shown);
    FOR_EACH (const struct evidence, row, rows)
        if (row->kind == EVIDENCE_EARLIER && history_helps(rows, row->ranks))
            add_copy(shown, *row);
    return shown;
}

GArray *evidence_brief(struct formatter *fmt, const struct finding *finding)
{
    g_autoptr(GArray) rows = evidence_all(fmt, finding);
    return evidence_shorten(rows, ROWS_OF_A_KIND_ON_A_PAGE);
}

const char *evidence_label(enum evidence_kind kind)
{
    static const char *const labels[] = {
        [EVIDENCE_ERROR] = "error",         [EVIDENCE_BLOCKED] = "blocked",
        [EVIDENCE_POLLING] = "polling",     [EVIDENCE_OUTSIDE] = "outside",
        [EVIDENCE_FINALIZING] = "ended",    [EVIDENCE_GONE] = "gone",
        [EVIDENCE_UNREAD] = "unread",       [EVIDENCE_UNRECEIVED] = "stuck",
        [EVIDENCE_HOLDS_LOCK] = "holds",    [EVIDENCE_CALLED] = "called",
        [EVIDENCE_WAITING] = "waiting",     [EVIDENCE_CREATED] = "made",
        [EVIDENCE_EARLIER] = "earlier",     [EVIDENCE_CONNECTION] = "connection",
        [EVIDENCE_SINGLETON] = "singleton", [EVIDENCE_LEFTOVER] = "leftover",
        [EVIDENCE_OUT_OF_STEP] = "called"
    };
    return labels[kind];
}

const char *evidence_cause_mark(const struct evidence *row)
{
    return row->is_likely ? "the likely cause" : "the cause";
}

const char *evidence_subject(struct formatter *fmt, const struct evidence *row)
{
    const char *ranks = fmt_ranks(fmt, row->ranks);
    return row->is_culprit ? fmt_printf(fmt, "%s (%s)", ranks, evidence_cause_mark(row)) : ranks;
}

const char *evidence_predicate(struct formatter *fmt, const struct evidence *row)
{
    const char *verb = fmt_plural(row->ranks, row->verb.for_one, row->verb.for_many);
    return fmt_printf(fmt, "%s%s%s%s%s", verb ?: "", verb ? " " : "", row->link ?: "", row->link ? " " : "",
                      row->what);
}

const char *evidence_sentence(struct formatter *fmt, const struct evidence *row)
{
    return fmt_printf(fmt, "%s %s", evidence_subject(fmt, row), evidence_predicate(fmt, row));
}
