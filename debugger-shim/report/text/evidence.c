#include "report/text/evidence.h"

#include "report/text/evidence_builder.h"

enum { SHOWN_LINES_OF_A_KIND = 6, SHOWN_EARLIER_LINES = 12 };

const char *evidence_label(enum evidence_kind kind)
{
    static const char *const labels[] = {
        [EVIDENCE_BLOCKED] = "blocked",  [EVIDENCE_POLLING] = "polling",  [EVIDENCE_OUTSIDE] = "outside",
        [EVIDENCE_FINALIZING] = "ended", [EVIDENCE_GONE] = "gone",        [EVIDENCE_UNREAD] = "unread",
        [EVIDENCE_UNRECEIVED] = "stuck", [EVIDENCE_HOLDS_LOCK] = "holds", [EVIDENCE_CALLED] = "called",
        [EVIDENCE_WAITING] = "waiting",  [EVIDENCE_CREATED] = "made",     [EVIDENCE_EARLIER] = "earlier"
    };
    return labels[kind];
}

char *evidence_who(const struct evidence *line)
{
    if (line->kind == EVIDENCE_UNRECEIVED)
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

GArray *evidence_all(struct formatter *fmt, const struct finding *finding)
{
    g_autoptr(rankset) involved = g_array_copy(finding->waiting);
    rankset_add_all(involved, finding->culprits);
    rankset_add_all(involved, finding->directly_blocked);
    g_autoptr(GHashTable) by_text = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct evidence_builder builder = { fmt, finding, g_array_new(FALSE, FALSE, sizeof(struct evidence)),
                                        by_text };
    g_array_set_clear_func(builder.lines, clear_line);
    evidence_add_fault(&builder);
    evidence_add_states(&builder, involved);
    evidence_add_history(&builder);
    FOR_EACH (const struct evidence, line, builder.lines)
        rankset_normalize(line->ranks);
    g_array_sort(builder.lines, compare_lines); /* stable */
    return builder.lines;
}

GArray *evidence_brief(struct formatter *fmt, const struct finding *finding)
{
    g_autoptr(GArray) lines = evidence_all(fmt, finding);
    GArray *brief = g_array_new(FALSE, FALSE, sizeof(struct evidence));
    g_array_set_clear_func(brief, clear_line);
    int alike = 0;
    FOR_EACH (const struct evidence, line, lines) {
        alike = alike > 0 && line[-1].kind == line->kind ? alike + 1 : 1;
        int most = line->kind == EVIDENCE_EARLIER ? SHOWN_EARLIER_LINES : SHOWN_LINES_OF_A_KIND;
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
