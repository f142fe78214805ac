#include "report/text/diagnosis.h"

#include "diagnose/counts.h"
#include "report/environment.h"
#include "report/first_error.h"
#include "report/format.h"
#include "report/json.h"
#include "report/resources.h"
#include "report/table.h"
#include "report/text/anomalies.h"
#include "report/text/evidence_text.h"
#include "report/text/running.h"
#include "report/unreachable_nodes.h"
#include "report/values.h"

/* The text keeps to about one screen. */
enum { SHOWN_FINDINGS = 3, SCREEN_LINES = 38, LINES_AROUND_EVIDENCE = 4, FEWEST_EVIDENCE_LINES = 6 };

const char *diagnosis_summary(struct formatter *fmt, const struct diagnosis *diagnosis)
{
    if (diagnosis->verdict != VERDICT_RUNNING)
        return explain_finding(fmt, &g_array_index(diagnosis->findings, struct finding, 0)).headline;
    SCOPED(running_job) *running = running_job_new(fmt, diagnosis);
    return running->headline;
}

static json_t *evidence_json(struct formatter *fmt, const GArray *rows)
{
    json_t *array = json_array();
    FOR_EACH (const struct evidence, row, rows) {
        json_t *object =
            json_pack("{sssososo}", "kind", evidence_label(row->kind), "ranks", json_ranks(row->ranks),
                      "what", json_text(row->what), "message", json_text(evidence_sentence(fmt, row)));
        if (row->kind == EVIDENCE_UNRECEIVED)
            json_object_set_new(object, "receiver", json_integer(row->receiver));
        json_put_location(object, row->location);
        json_object_set_new(object, "path",
                            row->path ? json_locations(row->path->frames, row->path->depth) : json_array());
        json_array_append_new(array, object);
    }
    return array;
}

static json_t *pair_end_json(const struct pair_end *end)
{
    bool knows_count = end->count > 0 || end->bytes == 0;
    return json_pack("{sisososI}", "rank", end->rank, "count",
                     knows_count ? json_integer(end->count) : json_null(), "datatype",
                     end->type ? json_text(end->type) : json_null(), "bytes", (json_int_t)end->bytes);
}

/* Returns NULL unless the finding is about a pair whose counts disagree. */
static json_t *counts_json(const struct finding *finding)
{
    const struct count_mismatch *mismatch =
        finding->cause == CAUSE_COUNT_MISMATCH ? finding->collective->count_mismatch : NULL;
    if (!mismatch || mismatch->ranks->len == 0)
        return NULL;
    return json_pack("{sososo}", "call", json_text(mismatch->call), "sender",
                     pair_end_json(&mismatch->sender), "receiver", pair_end_json(&mismatch->receiver));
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
        g_autoptr(GArray) rows = evidence_all(fmt, finding);
        json_array_append_new(findings,
                              json_pack("{sssososososbsoso*so*}", "cause", cause_name(finding->cause),
                                        "culprits", json_ranks(finding->culprits), "waiting",
                                        json_ranks(finding->waiting), "message",
                                        json_text(explanation.headline), "help", json_text(explanation.help),
                                        "proven", finding->proven, "evidence", evidence_json(fmt, rows),
                                        "error", error_json(finding->error), "counts", counts_json(finding)));
        json_object_set_new(json_array_get(findings, json_array_size(findings) - 1), "resources",
                            resources_json(fmt->state, finding->culprits));
    }
    json_t *body = json_pack("{sssosososo*}", "verdict", verdict_name(diagnosis->verdict), "message",
                             json_text(diagnosis_summary(fmt, diagnosis)), "findings", findings, "notes",
                             notes_json(notes), "anomalies", json_anomalies(diagnosis->state->snapshot));
    json_object_set_new(body, "values", values_json(diagnosis));
    json_object_set_new(body, "environment", environment_json(diagnosis->state->snapshot));
    SCOPED(running_job) *running = running_job_new(fmt, diagnosis);
    if (running) {
        json_object_set_new(body, "evidence", evidence_json(fmt, running->rows));
        running_job_put_json(running, body);
    }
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

GPtrArray *diagnosis_note_sentences(const struct diagnosis *diagnosis)
{
    SCOPED(notes) *notes = diagnosis_notes(diagnosis);
    GPtrArray *sentences = unreachable_nodes_notes(diagnosis->state->snapshot);
    notes_append_sentences(notes, sentences);
    return sentences;
}

typedef void section_printer(const struct diagnosis *diagnosis, const struct report_options *options);

/* Returns a string for free(), or NULL if memory ran out. */
static char *print_to_string(section_printer *print, const struct diagnosis *diagnosis,
                             struct report_options options)
{
    char *text = NULL;
    size_t length;
    if ((options.out = open_memstream(&text, &length))) {
        print(diagnosis, &options);
        fclose(options.out);
    }
    return text;
}

static int count_lines(const char *text)
{
    int count = 0;
    for (; text && *text; text++)
        count += *text == '\n';
    return count;
}

static void print_closing_notes(const struct diagnosis *diagnosis, const struct report_options *options)
{
    g_autofree char *more = format_count((int64_t)diagnosis->findings->len - SHOWN_FINDINGS, "more finding");
    if (diagnosis->findings->len > SHOWN_FINDINGS)
        print_note(options, "`mpiwhy --json` lists %s", more);
    print_notes(options, diagnosis_note_sentences(diagnosis));
    report_anomaly_notes(diagnosis->state->snapshot, diagnosis->findings->len == 0, options);
    if (options->cost)
        print_note(options, "the last inspection stopped a rank for at most %.1f ms",
                   (double)longest_stop(diagnosis->state->snapshot) / MILLISECONDS);
}

struct text_report {
    struct formatter *fmt;
    const struct diagnosis *diagnosis;
    const struct report_options *options;
    struct source_files *sources;
    const char *values; /* the lines about variables, which follow the first evidence */
    int lines_left;
};

static void print_rows(struct text_report *report, const GArray *rows, enum colour_style style)
{
    FILE *out = report->options->out;
    if (rows->len > 0) {
        fputc('\n', out);
        report->lines_left -=
            evidence_print(report->fmt, rows, report->sources, style, report->lines_left, report->options);
    }
    fputs(g_steal_pointer(&report->values) ?: "", out);
}

/* A later finding gets only its headline if the screen is full. */
static void print_finding(struct text_report *report, const struct finding *finding, bool is_first)
{
    const struct report_options *options = report->options;
    struct explanation explanation = explain_finding(report->fmt, finding);
    if (!is_first || report->diagnosis->verdict == VERDICT_RUNNING) {
        fputc('\n', options->out);
        const char *label = fmt_printf(report->fmt, "%s %s", is_first ? "but" : "also",
                                       finding->proven ? "deadlocked" : "stalled");
        print_labelled(options, finding_style(finding), label, "%s", explanation.headline);
    }
    if (!is_first && report->lines_left < LINES_AROUND_EVIDENCE + FEWEST_EVIDENCE_LINES)
        return;
    report->lines_left -= LINES_AROUND_EVIDENCE;
    g_autoptr(GArray) rows = evidence_all(report->fmt, finding);
    print_rows(report, rows, finding_style(finding));
    fputc('\n', options->out);
    print_labelled(options, STYLE_HELP, "help", "%s", explanation.help);
}

/* Findings say more than these rows do, so they keep most of the screen. */
static void print_running(struct text_report *report, const struct running_job *running)
{
    bool has_findings = report->diagnosis->findings->len > 0;
    const char *values = has_findings ? g_steal_pointer(&report->values) : NULL;
    int lines_left = report->lines_left - LINES_AROUND_EVIDENCE;
    int room = running->help && !has_findings ? lines_left : MIN(lines_left, 2 * FEWEST_EVIDENCE_LINES);
    report->lines_left = room;
    print_rows(report, running->rows, STYLE_PLAIN);
    report->lines_left += lines_left - room + (running->rows->len > 0 ? 0 : LINES_AROUND_EVIDENCE);
    report->values = values;
    if (running->help) {
        fputc('\n', report->options->out);
        print_labelled(report->options, STYLE_HELP, "help", "%s", running->help);
    }
}

static void print_text(struct formatter *fmt, const struct diagnosis *diagnosis,
                       const struct report_options *options)
{
    SCOPED(source_files) *sources = source_files_new(diagnosis->state->snapshot, options->sources);
    g_autofree char *values = print_to_string(values_print, diagnosis, *options),
                    *notes = print_to_string(print_closing_notes, diagnosis, *options);
    int findings = (int)MIN(diagnosis->findings->len, SHOWN_FINDINGS);
    struct text_report report = {
        fmt,     diagnosis, options,
        sources, values,    SCREEN_LINES - count_lines(values) - count_lines(notes) - 2 * MAX(findings - 1, 0)
    };
    print_labelled(options, verdict_style(diagnosis->verdict), verdict_name(diagnosis->verdict), "%s",
                   diagnosis_summary(fmt, diagnosis));
    SCOPED(running_job) *running = running_job_new(fmt, diagnosis);
    if (running)
        print_running(&report, running);
    for (int i = 0; i < findings; i++)
        print_finding(&report, &g_array_index(diagnosis->findings, struct finding, i), i == 0);
    fputs(notes ?: "", options->out);
}

void report_diagnosis(const struct diagnosis *diagnosis, const struct report_options *options)
{
    SCOPED(formatter) *fmt = formatter_new(diagnosis->state);
    (options->json ? print_json : print_text)(fmt, diagnosis, options);
}

char *diagnosis_text(const struct diagnosis *diagnosis, bool colour, enum source_policy sources)
{
    return print_to_string(report_diagnosis, diagnosis,
                           (struct report_options){ .colour = colour, .sources = sources });
}
