#include "watch/event.h"

#include "common/printable.h"

#include <jansson.h>

enum { FORMAT = 1, TIMESTAMP_DIGITS = 16 };

struct event event_new(enum event_kind kind)
{
    return (struct event){ .kind = kind, .real_time_us = g_get_real_time(), .rank = -1, .status = -1 };
}

/* LDMS copies a string into CSV with its JSON escapes, where \" would end the field. */
static json_t *string_value(const char *raw)
{
    g_autofree char *start = g_strndup(raw ?: "", EVENT_LINE_BYTES);
    g_autofree char *printable = printable_copy(start);
    return json_string(g_strdelimit(printable, "\"", '\''));
}

static json_t *seconds_value(uint64_t microseconds)
{
    return json_real((double)microseconds / G_USEC_PER_SEC);
}

static json_t *event_to_json(const struct event *event, uint64_t dropped)
{
    static const char *const names[] = {
        [EVENT_START] = "start",       [EVENT_ANOMALY] = "anomaly", [EVENT_STALLED] = "stalled",
        [EVENT_DEADLOCK] = "deadlock", [EVENT_RESUMED] = "resumed", [EVENT_END] = "end",
    };
    const struct {
        const char *key;
        json_t *value;
    } fields[] = {
        { "format", json_integer(FORMAT) },
        { "event", json_string(names[event->kind]) },
        { "timestamp", seconds_value(event->real_time_us) },
        { "job_id", json_integer(event->job_id) },
        { "ProducerName", string_value(event->host ?: g_get_host_name()) },
        { "rank", json_integer(event->rank) },
        { "size", json_integer(event->size) },
        { "message", string_value(event->message) },
        { "cause", string_value(event->cause) },
        { "culprits", string_value(event->culprits) },
        { "waiting", string_value(event->waiting) },
        { "call", string_value(event->call) },
        { "place", string_value(event->location) },
        { "seconds", seconds_value(event->seen_ns / 1000) },
        { "usual_seconds", seconds_value(event->usual_ns / 1000) },
        { "stack", string_value(event->stack) },
        { "earlier_calls", string_value(event->earlier_calls) },
        { "status", json_integer(event->status) },
        { "withheld", json_integer((json_int_t)event->withheld) },
        { "dropped", json_integer((json_int_t)dropped) },
    };
    json_t *object = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        json_object_set_new(object, fields[i].key, fields[i].value);
    return object;
}

static void shorten_longest_text(json_t *object)
{
    const char *key;
    json_t *value, *longest = NULL;
    json_object_foreach(object, key, value)
    {
        if (json_string_length(value) > json_string_length(longest))
            longest = value;
    }
    const char *text = json_string_value(longest);
    g_autofree char *start = g_utf8_substring(text, 0, g_utf8_strlen(text, -1) * 3 / 4);
    g_autofree char *marked = g_strconcat(start, "...", NULL);
    json_string_set(longest, marked);
}

char *event_format(const struct event *event, uint64_t dropped)
{
    json_auto_t *object = event_to_json(event, dropped);
    char line[EVENT_LINE_BYTES - 2];
    for (;;) {
        size_t length =
            json_dumpb(object, line, sizeof line, JSON_COMPACT | JSON_REAL_PRECISION(TIMESTAMP_DIGITS));
        if (length <= sizeof line)
            return g_strdup_printf("%.*s\n", (int)length, line);
        shorten_longest_text(object);
    }
}
