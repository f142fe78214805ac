#include "report/text/evidence.h"

#include "report/text/evidence_builder.h"

enum { SHOWN_LINES_OF_A_KIND = 6, SHOWN_EARLIER_LINES = 12 };

const char *evidence_label(enum evidence_kind kind)
{
    static const char *const labels[] = {
        [IS_BLOCKED] = "blocked",  [IS_POLLING] = "polling", [IS_OUTSIDE] = "outside",
        [IS_FINALIZING] = "ended", [IS_GONE] = "gone",       [IS_UNREAD] = "unread",
        [IS_STUCK] = "stuck",      [HOLDS] = "holds",        [CALLED] = "called",
        [IS_WAITING] = "waiting",  [WAS_MADE] = "made",      [WAS_EARLIER] = "earlier"
    };
    return labels[kind];
}

char *evidence_who(const struct evidence *line)
{
    if (line->kind == IS_STUCK)
        return g_strdup_printf("%d -> %d", rankset_first(line->ranks), line->receiver);
    return rankset_size(line->ranks) == 1 ? rankset_format_with_noun(line->ranks)
                                          : rankset_format(line->ranks);
}

static void clear_line(void *line)
{
    g_array_unref(((struct evidence *)line)->ranks);
}

static int compare_lines(const void *left, const void *right)
{
    return (int)((const struct evidence *)left)->kind - (int)((const struct evidence *)right)->kind;
}

GArray *evidence_of(struct teller *teller, const struct finding *finding)
{
    g_autoptr(rankset) involved = g_array_copy(finding->waiting);
    rankset_add_all(involved, finding->culprits);
    rankset_add_all(involved, finding->held);
    g_autoptr(GHashTable) by_text = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct sheet sheet = { teller, finding, g_array_new(FALSE, FALSE, sizeof(struct evidence)), by_text };
    g_array_set_clear_func(sheet.lines, clear_line);
    evidence_add_fault(&sheet);
    evidence_add_states(&sheet, involved);
    evidence_add_history(&sheet);
    FOR_EACH (const struct evidence, line, sheet.lines)
        rankset_normalize(line->ranks);
    g_array_sort(sheet.lines, compare_lines); /* stable */
    return sheet.lines;
}

GArray *evidence_in_brief(struct teller *teller, const struct finding *finding)
{
    g_autoptr(GArray) lines = evidence_of(teller, finding);
    GArray *brief = g_array_new(FALSE, FALSE, sizeof(struct evidence));
    g_array_set_clear_func(brief, clear_line);
    int alike = 0;
    FOR_EACH (const struct evidence, line, lines) {
        alike = alike > 0 && line[-1].kind == line->kind ? alike + 1 : 1;
        int most = line->kind == WAS_EARLIER ? SHOWN_EARLIER_LINES : SHOWN_LINES_OF_A_KIND;
        if (alike <= most + 1) {
            struct evidence shown = *line;
            shown.ranks = rankset_new();
            shown.what = alike <= most ? line->what : "in other calls; `mpiwhy stacks` shows them all";
            shown.location = alike <= most ? line->location : NULL;
            g_array_append_val(brief, shown);
        }
        rankset_append_all_unsorted(g_array_index(brief, struct evidence, brief->len - 1).ranks, line->ranks);
    }
    FOR_EACH (const struct evidence, line, brief)
        rankset_normalize(line->ranks);
    return brief;
}
