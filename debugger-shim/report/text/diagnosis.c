#include "report/text/diagnosis.h"

#include "report/first_error.h"
#include "report/format.h"
#include "report/json.h"
#include "report/table.h"
#include "report/text/anomalies.h"
#include "report/text/evidence.h"
#include "report/unreachable_nodes.h"
#include "report/values.h"

/* The text keeps to about one screen. */
enum { SHOWN_FINDINGS = 3 };

const char *diagnosis_summary(struct formatter *fmt, const struct diagnosis *diagnosis)
{
    if (diagnosis->verdict != VERDICT_RUNNING)
        return explain_finding(fmt, &g_array_index(diagnosis->findings, struct finding, 0)).headline;
    g_autoptr(rankset) progressed = rankset_new();
    for (int rank = 0; rank < diagnosis->state->size; rank++)
        if (snapshot_rank(diagnosis->state->snapshot, rank)->progressed)
            rankset_add(progressed, rank);
    return fmt_printf(fmt, "%s completed MPI operations in the %s that we looked", fmt_ranks(fmt, progressed),
                      fmt_take(fmt, format_duration(diagnosis->state->snapshot->observed_ns)));
}

static json_t *evidence_json(struct formatter *fmt, const struct finding *finding)
{
    json_t *array = json_array();
    g_autoptr(GArray) lines = evidence_all(fmt, finding);
    FOR_EACH (const struct evidence, line, lines) {
        json_t *object = json_pack("{sssoso}", "kind", evidence_label(line->kind), "ranks",
                                   json_ranks(line->ranks), "what", json_text(line->what));
        if (line->kind == EVIDENCE_UNRECEIVED)
            json_object_set_new(object, "receiver", json_integer(line->receiver));
        json_put_location(object, line->location);
        json_array_append_new(array, object);
    }
    return array;
}

static uint64_t longest_stop(const struct snapshot *snapshot)
{
    uint64_t longest = 0;
    FOR_EACH (const struct rank, rank, snapshot->ranks)
        longest = MAX(longest, rank->stopped_ns);
    return longest;
}

static void print_json(struct formatter *fmt, const struct diagnosis *diagnosis,
                       const struct report_options *options)
{
    SCOPED(notes) *notes = diagnosis_notes(diagnosis);
    json_t *findings = json_array();
    FOR_EACH (const struct finding, finding, diagnosis->findings) {
        struct explanation explanation = explain_finding(fmt, finding);
        json_array_append_new(
            findings, json_pack("{sssososososbsoso*}", "cause", cause_name(finding->cause), "culprits",
                                json_ranks(finding->culprits), "waiting", json_ranks(finding->waiting),
                                "message", json_text(explanation.headline), "help",
                                json_text(explanation.help), "proven", finding->proven, "evidence",
                                evidence_json(fmt, finding), "error", error_json(finding->error)));
    }
    json_t *body = json_pack("{sssosososo*}", "verdict", verdict_name(diagnosis->verdict), "message",
                             json_text(diagnosis_summary(fmt, diagnosis)), "findings", findings, "notes",
                             notes_json(notes), "anomalies", json_anomalies(diagnosis->state->snapshot));
    json_object_set_new(body, "values", values_json(diagnosis));
    if (options->cost)
        json_object_set_new(body, "held_seconds",
                            json_real((double)longest_stop(diagnosis->state->snapshot) / SECONDS));
    json_print_document(unreachable_nodes_put_json(diagnosis->state->snapshot, body), options->out);
}

static enum colour_style finding_style(const struct finding *finding)
{
    return finding->proven ? STYLE_ERROR : STYLE_WARNING;
}

static enum colour_style verdict_style(enum verdict verdict)
{
    return verdict == VERDICT_DEADLOCK ? STYLE_ERROR : verdict == VERDICT_RUNNING ? STYLE_OK : STYLE_WARNING;
}

static void print_evidence(struct formatter *fmt, const struct finding *finding,
                           const struct report_options *options)
{
    g_autoptr(GArray) lines = evidence_brief(fmt, finding);
    SCOPED(table) *table = table_new("  ");
    bool in_history = false;
    FOR_EACH (const struct evidence, line, lines) {
        if (line->kind == EVIDENCE_EARLIER && !in_history)
            table_row(table);
        in_history = line->kind == EVIDENCE_EARLIER;
        table_row(table);
        table_cell(table, "%s", evidence_label(line->kind));
        table_style(table, line->kind < EVIDENCE_WAITING ? finding_style(finding) : STYLE_PLAIN);
        table_take(table, evidence_who(line));
        table_cell(table, "%s", line->what);
        table_take(table, format_location(line->location));
        table_style(table, STYLE_LOCATION);
    }
    table_print(table, options);
}

GPtrArray *diagnosis_note_sentences(const struct diagnosis *diagnosis)
{
    SCOPED(notes) *notes = diagnosis_notes(diagnosis);
    GPtrArray *sentences = unreachable_nodes_notes(diagnosis->state->snapshot);
    notes_append_sentences(notes, sentences);
    return sentences;
}

static void print_text(struct formatter *fmt, const struct diagnosis *diagnosis,
                       const struct report_options *options)
{
    FILE *out = options->out;
    print_labelled(options, verdict_style(diagnosis->verdict), verdict_name(diagnosis->verdict), "%s",
                   diagnosis_summary(fmt, diagnosis));
    for (guint i = 0; i < MIN(diagnosis->findings->len, SHOWN_FINDINGS); i++) {
        const struct finding *finding = &g_array_index(diagnosis->findings, struct finding, i);
        struct explanation explanation = explain_finding(fmt, finding);
        if (i > 0 || diagnosis->verdict == VERDICT_RUNNING) {
            fputc('\n', out);
            const char *label =
                fmt_printf(fmt, "%s %s", i > 0 ? "also" : "but", finding->proven ? "deadlocked" : "stalled");
            print_labelled(options, finding_style(finding), label, "%s", explanation.headline);
        }
        fputc('\n', out);
        print_evidence(fmt, finding, options);
        if (i == 0)
            values_print(diagnosis, options);
        fputc('\n', out);
        print_labelled(options, STYLE_HELP, "help", "%s", explanation.help);
    }
    if (diagnosis->findings->len == 0)
        values_print(diagnosis, options);
    if (diagnosis->findings->len > SHOWN_FINDINGS)
        print_note(options, "`mpiwhy --json` lists %s",
                   fmt_take(fmt, format_count(diagnosis->findings->len - SHOWN_FINDINGS, "more finding")));
    print_notes(options, diagnosis_note_sentences(diagnosis));
    report_anomaly_notes(diagnosis->state->snapshot, diagnosis->findings->len == 0, options);
    if (options->cost)
        print_note(options, "the last inspection stopped a rank for at most %.1f ms",
                   (double)longest_stop(diagnosis->state->snapshot) / MILLISECONDS);
}

void report_diagnosis(const struct diagnosis *diagnosis, const struct report_options *options)
{
    SCOPED(formatter) *fmt = formatter_new(diagnosis->state);
    (options->json ? print_json : print_text)(fmt, diagnosis, options);
}

char *diagnosis_text(const struct diagnosis *diagnosis, bool colour)
{
    char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (out) {
        report_diagnosis(diagnosis, &(struct report_options){ .out = out, .colour = colour });
        fclose(out);
    }
    return text;
}
