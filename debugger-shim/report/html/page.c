/* Gathers what the page shows, as one JSON object. data.js describes it. */
#include "report/pictures.h"

#include "diagnose/fill_queues.h"
#include "report/format.h"
#include "report/graph/labels.h"
#include "report/html/document.h"
#include "report/html/ranks.h"
#include "report/html/string_table.h"
#include "report/text/anomalies.h"
#include "report/text/diagnosis.h"
#include "report/text/evidence.h"
#include "report/text/explain.h"
#include "report/unreachable_nodes.h"

#include <string.h>

enum { MOST_FINDINGS = 20, MOST_NOTES = 50 };

static json_t *finding_json(struct formatter *fmt, const struct finding *finding, struct locations *locations)
{
    json_t *evidence = json_array();
    g_autoptr(GArray) lines = evidence_brief(fmt, finding);
    FOR_EACH (const struct evidence, line, lines)
        json_array_append_new(evidence,
                              json_pack("{sssssisosi}", "label", evidence_label(line->kind), "who",
                                        fmt_take(fmt, evidence_who(line)), "first",
                                        rankset_first(line->ranks), "what", json_printable(line->what ?: ""),
                                        "place", locations_add(locations, line->location)));
    struct explanation explanation = explain_finding(fmt, finding);
    return json_pack("{sssbsososo}", "cause", cause_name(finding->cause), "proven", finding->proven,
                     "headline", json_printable(explanation.headline), "help",
                     json_printable(explanation.help), "evidence", evidence);
}

static json_t *findings_json(struct formatter *fmt, const struct diagnosis *diagnosis,
                             struct locations *locations)
{
    json_t *findings = json_array();
    for (guint i = 0; i < MIN(diagnosis->findings->len, MOST_FINDINGS); i++)
        json_array_append_new(
            findings, finding_json(fmt, &g_array_index(diagnosis->findings, struct finding, i), locations));
    return findings;
}

static json_t *folds_json(struct formatter *fmt, const struct diagnosis *diagnosis,
                          const struct folding *folding, struct locations *locations)
{
    json_t *folds = json_array();
    for (guint i = 0; i < folding->folds->len; i++) {
        const struct fold *fold = folding_fold(folding, i);
        struct caption caption = caption_of(fmt, diagnosis, folding, i);
        json_array_append_new(folds, json_pack("{sssosisosssbsisI}", "who", caption.who, "what",
                                               json_printable(caption.what), "place",
                                               locations_add(locations, caption.location), "remark",
                                               json_printable(caption.remark), "role", role_name(fold->role),
                                               "onCycle", fold->on_cycle, "first", rankset_first(fold->ranks),
                                               "count", (json_int_t)rankset_size(fold->ranks)));
    }
    return folds;
}

static json_t *arrows_json(const struct folding *folding)
{
    json_t *list = json_array();
    g_autoptr(GArray) arrows = folding_arrows(folding);
    FOR_EACH (const struct arrow, arrow, arrows)
        json_array_append_new(list, json_pack("{sisisbsb}", "from", arrow->from, "to", arrow->to, "onCycle",
                                              arrow->on_cycle, "isChoice", arrow->is_choice));
    return list;
}

static json_t *program_json(const struct snapshot *snapshot)
{
    FOR_EACH (const struct rank, rank, snapshot->ranks) {
        g_autofree char *name = rank->id.executable ? g_path_get_basename(rank->id.executable) : NULL;
        if (name)
            return json_printable(name);
    }
    return json_null();
}

/* Catches what a text report prints. */
struct printout {
    FILE *out;
    char *text;
    size_t size;
};

static FILE *printout_begin(struct printout *printout)
{
    return printout->out = open_memstream(&printout->text, &printout->size);
}

static char *printout_text(struct printout *printout)
{
    fclose(printout->out);
    return printout->text;
}

static json_t *printout_lines(struct printout *printout)
{
    g_autofree char *text = printout_text(printout);
    json_t *lines = json_array();
    for (char *rest = NULL, *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        json_array_append_new(lines, json_string(line));
    return lines;
}

static void put_notes(const struct diagnosis *diagnosis, json_t *page)
{
    SCOPED(notes) *notes = diagnosis_notes(diagnosis);
    struct printout printout;
    const struct report_options options = { .out = printout_begin(&printout) };
    silence_print(diagnosis->state->snapshot, &options);
    notes_print(notes, true, &options);
    json_t *lines = printout_lines(&printout);
    json_object_set_new(page, "noteCount", json_integer((json_int_t)json_array_size(lines)));
    while (json_array_size(lines) > MOST_NOTES)
        json_array_remove(lines, json_array_size(lines) - 1);
    json_object_set_new(page, "notes", lines);
}

static json_t *anomalies_json(struct formatter *fmt, const struct snapshot *snapshot,
                              struct locations *locations)
{
    json_t *list = json_array();
    FOR_EACH (const struct anomaly, anomaly, snapshot->anomalies) {
        struct printout printout;
        report_anomaly(anomaly, "", &(struct report_options){ .out = printout_begin(&printout) });
        json_t *provenance = printout_lines(&printout);
        json_array_remove(provenance, 0);
        uint64_t age = anomaly_age(snapshot, anomaly);
        json_array_append_new(
            list,
            json_pack("{sisososssfsfsbsi}", "rank", anomaly->rank, "sentence",
                      json_printable(fmt_take(fmt, anomaly_sentence(anomaly))), "provenance", provenance,
                      "ago", fmt_take(fmt, words_duration(age)), "age", (double)age / SECONDS, "seen",
                      (double)anomaly->seen_ns / SECONDS, "ongoing", anomaly->ongoing, "place",
                      locations_add(locations, anomaly_call_location(&anomaly->at))));
    }
    return list;
}

void report_page(struct snapshot *snapshot, const struct diagnosis *diagnosis, enum source_policy policy,
                 FILE *out)
{
    SCOPED(formatter) *fmt = formatter_new(diagnosis->state);
    SCOPED(folding) *folding = folding_new(diagnosis);
    SCOPED(locations) *locations = locations_new(snapshot, policy);
    SCOPED(frames) *frames = frames_new(snapshot, locations);
    json_auto_t *page =
        json_pack("{sssososssi}", "verdict", verdict_name(diagnosis->verdict), "summary",
                  json_printable(diagnosis_summary(fmt, diagnosis)), "program", program_json(snapshot),
                  "writer", PACKAGE_STRING, "findingCount", diagnosis->findings->len);
    json_object_set_new(page, "findings", findings_json(fmt, diagnosis, locations));
    put_notes(diagnosis, page);
    json_object_set_new(page, "folds", folds_json(fmt, diagnosis, folding, locations));
    json_object_set_new(page, "arrows", arrows_json(folding));
    json_object_set_new(page, "anomalies", anomalies_json(fmt, snapshot, locations));
    struct printout printout;
    report_diagnosis(diagnosis, &(struct report_options){ .out = printout_begin(&printout) });
    g_autofree char *report = printout_text(&printout);

    /* This moves the queues' entries, which the findings' messages point to. */
    fill_queues_from_counts(snapshot);
    details_put(diagnosis, folding, locations, frames, page);
    json_object_set_new(page, "frames", frames_json(frames));
    locations_put(locations, page);
    document_print(page, report, out);
}
