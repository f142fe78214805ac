#include "report/html/page.h"

#include "diagnose/infer_queues.h"
#include "report/format.h"
#include "report/graph/labels.h"
#include "report/html/document.h"
#include "report/html/findings.h"
#include "report/html/rank_tables.h"
#include "report/html/string_table.h"
#include "report/text/anomalies.h"
#include "report/text/diagnosis.h"

enum { MAX_NOTES = 50 };

static json_t *classes_json(struct formatter *fmt, const struct diagnosis *diagnosis,
                            const struct class_graph *graph, const struct named_ranks *named,
                            struct locations *locations)
{
    json_t *classes = json_array();
    for (guint i = 0; i < graph->classes->len; i++) {
        const struct rank_class *class = class_graph_at(graph, i);
        struct class_label label = label_of_class(fmt, diagnosis, graph, i);
        g_autoptr(rankset) unmarked = rankset_new();
        rankset_add_difference(unmarked, class->ranks, named->marked);
        json_array_append_new(
            classes, json_pack("{sssosisossss?sbsisI}", "who", label.who, "what", json_printable(label.what),
                               "location", locations_add(locations, label.location), "remark",
                               json_printable(label.remark), "role", rank_role_name(class->role), "mark",
                               unmarked->len == 0 ? named->mark : NULL, "onCycle", class->on_cycle, "first",
                               rankset_first(class->ranks), "count", (json_int_t)rankset_size(class->ranks)));
    }
    return classes;
}

static json_t *edges_json(const struct class_graph *graph)
{
    json_t *list = json_array();
    g_autoptr(GArray) edges = class_graph_edges(graph);
    FOR_EACH (const struct class_edge, edge, edges)
        json_array_append_new(list, json_pack("{sisisbsb}", "from", edge->from, "to", edge->to, "onCycle",
                                              edge->on_cycle, "isChoice", edge->is_choice));
    return list;
}

/* Returns the file of the main thread's outermost Python frame that is the user's, or NULL. */
static const char *script_of(const struct rank *rank)
{
    const struct stack *stack =
        rank->threads && rank->threads->len > 0 ? g_array_index(rank->threads, struct thread, 0).stack : NULL;
    for (size_t i = stack ? stack->depth : 0; i-- > 0;)
        if (stack->frames[i]->is_python && location_is_user_line(stack->frames[i]))
            return stack->frames[i]->file;
    return NULL;
}

static json_t *program_json(const struct snapshot *snapshot)
{
    const char *script = NULL, *executable = NULL;
    FOR_EACH (const struct rank, rank, snapshot->ranks) {
        script = script ?: script_of(rank);
        executable = executable ?: rank->id.executable;
    }
    g_autofree char *name = script || executable ? g_path_get_basename(script ?: executable) : NULL;
    return json_printable(name);
}

/* Cores do not say when they were taken, and copying may have changed their files' dates. */
static char *format_date(const struct snapshot *snapshot)
{
    g_autoptr(GDateTime) date = snapshot->date ? g_date_time_new_from_unix_utc(snapshot->date) : NULL;
    bool has_cores = false;
    FOR_EACH (const struct rank, rank, snapshot->ranks)
        has_cores |= rank_is_core(rank);
    if (!date)
        return g_strdup("The snapshot has no date");
    return g_date_time_format(date,
                              has_cores ? "From core files dated %F %T UTC" : "Inspected on %F at %T UTC");
}

static void put_notes(const struct diagnosis *diagnosis, json_t *page)
{
    g_autoptr(GPtrArray) notes = diagnosis_note_sentences(diagnosis);
    json_t *shown = json_array();
    for (guint i = 0; i < MIN(notes->len, MAX_NOTES); i++)
        json_array_append_new(shown, json_printable(notes->pdata[i]));
    json_object_update_new(page, json_pack("{siso}", "noteCount", notes->len, "notes", shown));
}

static json_t *anomaly_details_json(const struct anomaly *anomaly)
{
    g_autofree char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    report_anomaly_details(anomaly, &(struct report_options){ .out = out });
    fclose(out);
    return json_string(g_strchomp(text));
}

static json_t *anomalies_json(struct formatter *fmt, const struct snapshot *snapshot,
                              struct locations *locations)
{
    json_t *list = json_array();
    FOR_EACH (const struct anomaly, anomaly, snapshot->anomalies) {
        uint64_t age = minus_or_zero(snapshot->time, anomaly->time);
        json_array_append_new(
            list, json_pack("{sisososssfsfsbsi}", "rank", anomaly->rank, "sentence",
                            json_printable(fmt_take(fmt, anomaly_sentence(anomaly))), "details",
                            anomaly_details_json(anomaly), "ago", fmt_take(fmt, format_duration(age)), "age",
                            (double)age / SECONDS, "seen", (double)anomaly->seen_ns / SECONDS, "ongoing",
                            anomaly->ongoing, "location",
                            locations_add(locations, anomaly_call_location(&anomaly->at))));
    }
    return list;
}

/* app/data.js describes the JSON object that this builds. */
void report_html(struct snapshot *snapshot, const struct diagnosis *diagnosis, enum source_policy policy,
                 FILE *out)
{
    SCOPED(formatter) *fmt = formatter_new(diagnosis->state);
    SCOPED(class_graph) *graph = class_graph_new(diagnosis);
    const char *date = fmt_take(fmt, format_date(snapshot));
    json_auto_t *page = json_pack("{sssosossss}", "verdict", verdict_name(diagnosis->verdict), "summary",
                                  json_printable(diagnosis_summary(fmt, diagnosis)), "program",
                                  program_json(snapshot), "date", date, "writer", PACKAGE_STRING);
    SCOPED(locations) *locations = locations_new(snapshot, policy, page);
    SCOPED(frames) *frames = frames_new(snapshot, locations, page);
    g_autoptr(rankset) linked = rankset_new(), marked = rankset_new();
    struct named_ranks named = { linked, marked, NULL };
    findings_put(fmt, diagnosis, locations, &named, page);
    put_notes(diagnosis, page);
    json_object_set_new(page, "classes", classes_json(fmt, diagnosis, graph, &named, locations));
    json_object_set_new(page, "edges", edges_json(graph));
    json_object_set_new(page, "anomalies", anomalies_json(fmt, snapshot, locations));
    g_autofree char *report = diagnosis_text(diagnosis, false, policy);

    /* This moves the queues' entries, which the findings' messages point to. */
    infer_queues_from_counts(snapshot);
    rank_tables_put(fmt, diagnosis, graph, linked, locations, frames, page);
    document_print(page, report, out);
}
