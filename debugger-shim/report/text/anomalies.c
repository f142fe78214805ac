#include "report/text/anomalies.h"

#include "report/format.h"
#include "report/json.h"
#include "report/table.h"

enum { NOTED_ANOMALIES = 3, SHOWN_FRAMES = 8 };

const char *anomaly_kind_name(enum anomaly_kind kind)
{
    return kind == ANOMALY_SLOW_COMPUTE ? "gap" : kind == ANOMALY_LATE_RANK ? "late" : "call";
}

/* The recorder's clock is coarse, so a short duration is a mean over many calls. */
static char *format_usual(uint64_t nanoseconds)
{
    if (nanoseconds < MILLISECONDS / 10)
        return g_strdup("under 0.1 ms");
    return nanoseconds < 10 * MILLISECONDS ? g_strdup_printf("%.1f ms", (double)nanoseconds / MILLISECONDS)
                                           : format_duration(nanoseconds);
}

static char *format_call(const struct anomaly_call *call)
{
    const struct location *location = anomaly_call_location(call);
    g_autofree char *line = location && !location_interpreter(location) ? format_line(location) : NULL;
    return g_strconcat(call->call ?: "an unknown call", line ? " at " : NULL, line, NULL);
}

static void append_ranks(GString *text, const char *before, const rankset *ranks, const char *after)
{
    if (!ranks || ranks->len == 0)
        return;
    g_autofree char *phrase = rankset_format_with_noun(ranks);
    g_string_append_printf(text, "%s%s%s", before, phrase, after);
}

char *anomaly_sentence(const struct anomaly *anomaly)
{
    g_autofree char *at = format_call(&anomaly->at), *seen = format_duration(anomaly->seen_ns),
                    *usual = format_usual(anomaly->usual_ns);
    bool ongoing = anomaly->ongoing;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "rank %d ", anomaly->rank);
    if (anomaly->kind == ANOMALY_LATE_RANK) {
        append_ranks(text, ongoing ? "has kept " : "kept ", anomaly->waiting, " ");
        g_string_append_printf(text, "waiting %s in %s", seen, at);
    } else {
        g_string_append_printf(text, "%s %s %s %s", ongoing ? "has spent" : "spent", seen,
                               anomaly->kind == ANOMALY_SLOW_COMPUTE ? "outside MPI after" : "in", at);
    }
    g_string_append_printf(text, "%s, where %s is usual", ongoing ? " so far" : "", usual);
    append_ranks(text, "; ", anomaly->also_late, " came late too");
    if (anomaly->kind == ANOMALY_SLOW_COMPUTE)
        append_ranks(text, "; ", anomaly->waiting, " waited");
    if (anomaly->kind == ANOMALY_SLOW_CALL)
        append_ranks(text, "; ", anomaly->waiting, " waited too, and none was seen to be late");
    if (anomaly->maybe_suspended)
        g_string_append(text, "; it was asleep, or suspended");
    if (anomaly->repeats > 0) {
        g_autofree char *times = format_count((int64_t)anomaly->repeats, "more time");
        g_string_append_printf(text, "; this happened %s", times);
    }
    return g_string_free(text, FALSE);
}

char *anomaly_earlier_calls(const struct anomaly *anomaly)
{
    GString *text = g_string_new(NULL);
    int times = 1;
    FOR_EACH (const struct anomaly_call, call, anomaly->earlier) {
        if (call + 1 != call_end && anomaly_calls_equal(call, call + 1)) {
            times++;
            continue;
        }
        g_autofree char *part = format_call(call);
        g_string_append_printf(text, "%s%s", text->len ? ", " : "", part);
        if (times > 1)
            g_string_append_printf(text, " (%d times)", times);
        times = 1;
    }
    return g_string_free(text, FALSE);
}

/* Of a library's frames, only the one that the program called means anything to the program's author. */
char *anomaly_stack(const struct anomaly *anomaly)
{
    GString *text = g_string_new(NULL);
    int shown = 0;
    FOR_EACH (const struct location, frame, anomaly->stack) {
        bool is_called_by_program =
            frame + 1 != frame_end && (frame[1].owner == OWNER_PROGRAM || frame[1].owner == OWNER_RECORDER);
        if (frame->owner == OWNER_RECORDER ||
            (frame->owner != OWNER_PROGRAM && (shown || !is_called_by_program)))
            continue;
        if (shown++ == SHOWN_FRAMES) {
            g_string_append(text, " < ...");
            break;
        }
        g_autofree char *part = frame->function && (frame->owner != OWNER_PROGRAM || !frame->file)
                                    ? g_strdup(frame->function)
                                    : format_location(frame);
        g_string_append_printf(text, "%s%s", text->len ? " < " : "", part);
        if (g_strcmp0(frame->function, "main") == 0)
            break;
    }
    return g_string_free(text, FALSE);
}

/* Takes ownership of the text, and adds no row if it is empty. */
static void add_detail(struct table *table, const char *label, char *text)
{
    if (!*text) {
        g_free(text);
        return;
    }
    table_row(table);
    table_cell(table, "%s", label);
    table_take(table, text);
}

void report_anomaly_details(const struct anomaly *anomaly, const struct report_options *options)
{
    g_autofree char *cpu = format_duration(anomaly->cpu_ns);
    SCOPED(table) *table = table_new("  ");
    bool knows_cpu = anomaly->earlier != NULL;
    add_detail(table, "process",
               g_strdup_printf("%d on %s%s%s%s", anomaly->pid, anomaly->host ?: "an unknown host",
                               knows_cpu ? ", which ran for " : "", knows_cpu ? cpu : "",
                               knows_cpu ? " of that time" : ""));
    add_detail(table, "stack", anomaly_stack(anomaly));
    add_detail(table, "before", anomaly_earlier_calls(anomaly));
    if (anomaly->next.call)
        add_detail(table, "next", format_call(&anomaly->next));
    table_print(table, options);
}

void report_anomaly_notes(const struct snapshot *snapshot, bool with_ongoing,
                          const struct report_options *options)
{
    g_autoptr(GPtrArray) noted = g_ptr_array_new();
    FOR_EACH (struct anomaly, anomaly, snapshot->anomalies)
        if (with_ongoing || !anomaly->ongoing)
            g_ptr_array_add(noted, anomaly);
    for (guint i = noted->len - MIN(noted->len, NOTED_ANOMALIES); i < noted->len; i++) {
        const struct anomaly *anomaly = noted->pdata[i];
        g_autofree char *age = format_duration(minus_or_zero(snapshot->time, anomaly->time));
        g_autofree char *sentence = anomaly_sentence(anomaly);
        print_note(options, "anomaly %s ago: %s", age, sentence);
    }
    if (noted->len > NOTED_ANOMALIES)
        print_note(options, "`mpiwhy --json` lists all %u anomalies", snapshot->anomalies->len);
}

static json_t *json_seconds(uint64_t nanoseconds)
{
    return json_real((double)nanoseconds / SECONDS);
}

static json_t *json_call(const struct anomaly_call *call)
{
    json_t *object = json_pack("{so}", "call", json_text(call->call));
    json_put_location(object, anomaly_call_location(call));
    return object;
}

static json_t *json_anomaly(const struct snapshot *snapshot, const struct anomaly *anomaly)
{
    g_autofree char *sentence = anomaly_sentence(anomaly);
    json_t *before = json_array(), *stack = json_array();
    FOR_EACH (const struct anomaly_call, call, anomaly->earlier)
        json_array_append_new(before, json_call(call));
    FOR_EACH (const struct location, location, anomaly->stack) {
        json_t *frame = json_object();
        json_put_location(frame, location);
        json_array_append_new(stack, frame);
    }
    json_t *object = json_pack(
        "{sssisosiso sosososIsbsI sosososo}", "kind", anomaly_kind_name(anomaly->kind), "rank", anomaly->rank,
        "host", json_text(anomaly->host), "pid", anomaly->pid, "message", json_text(sentence), "age",
        json_seconds(minus_or_zero(snapshot->time, anomaly->time)), "seen", json_seconds(anomaly->seen_ns),
        "usual", json_seconds(anomaly->usual_ns), "samples", (json_int_t)anomaly->samples, "ongoing",
        anomaly->ongoing, "repeats", (json_int_t)anomaly->repeats, "waiting",
        anomaly->waiting ? json_ranks(anomaly->waiting) : json_array(), "also_late",
        anomaly->also_late ? json_ranks(anomaly->also_late) : json_array(), "before", before, "stack", stack);
    json_object_update_new(object, json_call(&anomaly->at));
    if (anomaly->next.call)
        json_object_set_new(object, "after", json_call(&anomaly->next));
    return object;
}

json_t *json_anomalies(const struct snapshot *snapshot)
{
    json_t *array = snapshot->anomalies ? json_array() : NULL;
    FOR_EACH (const struct anomaly, anomaly, snapshot->anomalies)
        json_array_append_new(array, json_anomaly(snapshot, anomaly));
    return array;
}
