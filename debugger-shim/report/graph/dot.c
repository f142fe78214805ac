#include "report/graph/dot.h"

#include "common/printable.h"
#include "report/format.h"
#include "report/graph/labels.h"
#include "report/text/diagnosis.h"

enum { LONGEST_LINE = 200 };

#define CYCLE_STYLE "color=\"#c62f2f\", penwidth=2"

/* Prints one line of a label, escaping the backslashes and HTML entities that Graphviz would interpret. */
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

static void print_node(guint index, const struct rank_class *class, struct class_label label, FILE *out)
{
    static const char *const fills[] = {
        [ROLE_CULPRIT] = "#fde4e2", [ROLE_WAITING] = "#eef1f5", [ROLE_BYSTANDER] = "white"
    };
    g_autofree char *where = format_location(label.location);
    fprintf(out, "    n%u [label=\"", index);
    print_label_line(label.who, out);
    print_label_line(label.what, out);
    print_label_line(where, out);
    print_label_line(label.remark, out);
    g_autofree char *role = g_strdelimit(g_strdup(rank_role_name(class->role)), " ", '-');
    fprintf(out, "\", class=\"%s%s\", fillcolor=\"%s\"%s%s];\n", role, class->on_cycle ? " cycle" : "",
            fills[class->role], class->on_cycle ? ", " CYCLE_STYLE : "",
            rankset_size(class->ranks) > 1 ? ", peripheries=2" : "");
}

static void print_edge(const struct class_edge *edge, FILE *out)
{
    fprintf(out, "    n%u -> n%u [style=%s%s];\n", edge->from, edge->to, edge->is_choice ? "dashed" : "solid",
            edge->on_cycle ? ", class=\"cycle\", " CYCLE_STYLE : "");
}

void report_dot(const struct diagnosis *diagnosis, FILE *out)
{
    SCOPED(formatter) *fmt = formatter_new(diagnosis->state);
    SCOPED(class_graph) *graph = class_graph_new(diagnosis);
    g_autoptr(GArray) edges = class_graph_edges(graph);
    fputs("digraph mpiwhy {\n    graph [fontname=Helvetica, fontsize=12, labelloc=t, pad=0.2, label=\"", out);
    print_label_line(
        fmt_printf(fmt, "%s: %s", verdict_name(diagnosis->verdict), diagnosis_summary(fmt, diagnosis)), out);
    fputs(" \"];\n"
          "    node [fontname=Helvetica, fontsize=11, shape=box, style=\"rounded,filled\", "
          "margin=\"0.15,0.1\", "
          "color=\"#7b8594\"];\n"
          "    edge [color=\"#7b8594\"];\n",
          out);
    for (guint i = 0; i < graph->classes->len; i++)
        print_node(i, class_graph_at(graph, i), label_of_class(fmt, diagnosis, graph, i), out);
    FOR_EACH (const struct class_edge, edge, edges)
        print_edge(edge, out);
    fputs("}\n", out);
}
