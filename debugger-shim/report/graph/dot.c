#include "report/pictures.h"

#include "common/printable.h"
#include "report/format.h"
#include "report/graph/labels.h"
#include "report/text/diagnosis.h"

enum { LONGEST_LINE = 200 };

#define CYCLE_STYLE "color=\"#c62f2f\", penwidth=2"

/* One line of a label. Graphviz gives a meaning to backslashes and to HTML's entities. */
static void print_label_line(const char *raw, FILE *out)
{
    if (!raw)
        return;
    g_autofree char *printable = printable_copy(raw);
    g_autoptr(GString) line = g_string_new(printable);
    if (g_utf8_strlen(printable, -1) > LONGEST_LINE)
        g_string_append(
            g_string_truncate(line, g_utf8_offset_to_pointer(printable, LONGEST_LINE) - printable), "...");
    g_string_replace(line, "\\", "\\\\", 0);
    g_string_replace(line, "\"", "\\\"", 0);
    g_string_replace(line, "&", "&amp;", 0);
    fprintf(out, "%s\\n", line->str);
}

static void print_node(guint index, const struct fold *fold, struct caption caption, FILE *out)
{
    static const char *const fills[] = {
        [ROLE_CULPRIT] = "#fde4e2", [ROLE_HELD_UP] = "#eef1f5", [ROLE_BYSTANDER] = "white"
    };
    g_autofree char *where = words_place(caption.location);
    fprintf(out, "    n%u [label=\"", index);
    print_label_line(caption.who, out);
    print_label_line(caption.what, out);
    print_label_line(where, out);
    print_label_line(caption.remark, out);
    g_autofree char *role = g_strdelimit(g_strdup(role_name(fold->role)), " ", '-');
    fprintf(out, "\", class=\"%s%s\", fillcolor=\"%s\"%s%s];\n", role, fold->on_cycle ? " cycle" : "",
            fills[fold->role], fold->on_cycle ? ", " CYCLE_STYLE : "",
            rankset_size(fold->ranks) > 1 ? ", peripheries=2" : "");
}

static void print_edge(const struct arrow *arrow, FILE *out)
{
    fprintf(out, "    n%u -> n%u [style=%s%s];\n", arrow->from, arrow->to,
            arrow->is_choice ? "dashed" : "solid", arrow->on_cycle ? ", class=\"cycle\", " CYCLE_STYLE : "");
}

void report_dot(const struct diagnosis *diagnosis, FILE *out)
{
    SCOPED(formatter) *fmt = formatter_new(diagnosis->state);
    SCOPED(folding) *folding = folding_new(diagnosis);
    g_autoptr(GArray) arrows = folding_arrows(folding);
    fputs("digraph mpiwhy {\n    graph [fontname=Helvetica, fontsize=12, labelloc=t, pad=0.2, label=\"", out);
    print_label_line(
        fmt_printf(fmt, "%s: %s", verdict_name(diagnosis->verdict), diagnosis_summary(fmt, diagnosis)), out);
    fputs(" \"];\n"
          "    node [fontname=Helvetica, fontsize=11, shape=box, style=\"rounded,filled\", "
          "margin=\"0.15,0.1\", "
          "color=\"#7b8594\"];\n"
          "    edge [color=\"#7b8594\"];\n",
          out);
    for (guint i = 0; i < folding->folds->len; i++)
        print_node(i, folding_fold(folding, i), caption_of(fmt, diagnosis, folding, i), out);
    FOR_EACH (const struct arrow, arrow, arrows)
        print_edge(arrow, out);
    fputs("}\n", out);
}
