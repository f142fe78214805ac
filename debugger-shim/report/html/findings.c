#include "report/html/findings.h"

#include "report/html/string_table.h"
#include "report/text/evidence_text.h"
#include "report/text/running.h"
#include "report/values.h"

enum { MAX_FINDINGS = 20, MAX_GROUPS = 12, ROWS_OF_RUNNING_JOB = 4 };

static json_t *row_json(struct formatter *fmt, const GArray *rows, const struct evidence *row,
                        struct locations *locations)
{
    json_t *path = row->path ? locations_add_path(locations, row->path->frames, row->path->depth)
                             : locations_add_path(locations, &row->location, evidence_shows_location(row));
    bool is_history = row->kind == EVIDENCE_EARLIER;
    return json_pack("{sssbsssisososIso}", "kind", evidence_label(row->kind), "isCause", row->is_culprit,
                     "who", is_history ? fmt_ranks(fmt, row->ranks) : evidence_subject(fmt, row), "first",
                     rankset_first(row->ranks), "what",
                     json_printable(is_history ? row->what : evidence_predicate(fmt, row)), "path", path,
                     "sharedCallers", (json_int_t)evidence_omitted_frames(rows, row), "remark",
                     json_printable(row->remark));
}

static json_t *rows_json(struct formatter *fmt, const GArray *rows, struct locations *locations)
{
    json_t *list = json_array();
    FOR_EACH (const struct evidence, row, rows)
        json_array_append_new(list, row_json(fmt, rows, row, locations));
    return list;
}

static json_t *finding_json(struct formatter *fmt, const struct finding *finding, struct locations *locations,
                            struct named_ranks *named)
{
    g_autoptr(GArray) rows = evidence_brief(fmt, finding);
    bool is_first = named->linked->len == 0;
    FOR_EACH (const struct evidence, row, rows) {
        if (is_first)
            rankset_add(named->linked, rankset_first(row->ranks));
        if (!row->is_culprit)
            continue;
        rankset_append_all_unsorted(named->marked, row->ranks);
        if (!named->mark || row->is_likely)
            named->mark = evidence_cause_mark(row);
    }
    struct explanation explanation = explain_finding(fmt, finding);
    return json_pack("{sssbsososo}", "cause", cause_name(finding->cause), "proven", finding->proven,
                     "headline", json_printable(explanation.headline), "help",
                     json_printable(explanation.help), "evidence", rows_json(fmt, rows, locations));
}

static json_t *positions_json(struct formatter *fmt, const struct running_job *running,
                              struct locations *locations)
{
    g_autoptr(GArray) rows = evidence_shorten(running->rows, ROWS_OF_RUNNING_JOB);
    return rows_json(fmt, rows, locations);
}

static json_t *value_json(struct formatter *fmt, const struct shown_value *value, rankset *linked)
{
    json_t *groups = json_array();
    for (guint i = 0; i < MIN(value->groups->len, MAX_GROUPS); i++) {
        const struct value_group *group = &g_array_index(value->groups, struct value_group, i);
        rankset_add(linked, rankset_first(group->ranks));
        json_array_append_new(
            groups, json_pack("{sosssi}", "value", json_printable(value_text(group->variable)), "who",
                              fmt_ranks(fmt, group->ranks), "first", rankset_first(group->ranks)));
    }
    return json_pack("{sososbsosi}", "label", json_printable(fmt_take(fmt, values_label(value))), "name",
                     json_printable(value->name), "isNotFinite", value->is_not_finite, "groups", groups,
                     "groupCount", value->groups->len);
}

void findings_put(struct formatter *fmt, const struct diagnosis *diagnosis, struct locations *locations,
                  struct named_ranks *named, json_t *page)
{
    json_t *findings = json_array(), *values = json_array();
    for (guint i = 0; i < MIN(diagnosis->findings->len, MAX_FINDINGS); i++)
        json_array_append_new(
            findings,
            finding_json(fmt, &g_array_index(diagnosis->findings, struct finding, i), locations, named));
    rankset_normalize(named->marked);
    g_autoptr(GArray) shown = values_select(diagnosis);
    FOR_EACH (const struct shown_value, value, shown)
        json_array_append_new(values, value_json(fmt, value, named->linked));
    SCOPED(running_job) *running = running_job_new(fmt, diagnosis);
    json_t *positions = running ? positions_json(fmt, running, locations) : json_array();
    json_object_set_new(page, "runningHelp", json_printable(running ? running->help : NULL));
    json_object_update_new(page,
                           json_pack("{sosisoso}", "findings", findings, "findingCount",
                                     diagnosis->findings->len, "positions", positions, "values", values));
}
