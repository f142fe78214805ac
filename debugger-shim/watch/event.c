#include "watch/event.h"

#include "common/printable.h"

#include <jansson.h>
#include <string.h>

enum { FORMAT = 1, DIGITS_OF_A_TIMESTAMP = 16 };

struct event event_new(enum event_kind kind)
{
    return (struct event){ .kind = kind, .real_time_us = g_get_real_time(), .rank = -1, .status = -1 };
}

/* LDMS copies a string into CSV with its JSON escapes, where \" would end the field. */
static json_t *text(const char *raw)
{
    g_autofree char *start = g_strndup(raw ?: "", EVENT_LINE_BYTES);
    g_autofree char *printable = printable_copy(start);
    return json_string(g_strdelimit(printable, "\"", '\''));
}

static json_t *seconds(uint64_t microseconds)
{
    return json_real((double)microseconds / G_USEC_PER_SEC);
}

static json_t *object_of(const struct event *event, uint64_t dropped)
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
        { "timestamp", seconds(event->real_time_us) },
        { "job_id", json_integer(event->job_id) },
        { "ProducerName", text(event->host ?: g_get_host_name()) },
        { "rank", json_integer(event->rank) },
        { "size", json_integer(event->size) },
        { "message", text(event->message) },
        { "cause", text(event->cause) },
        { "culprits", text(event->culprits) },
        { "waiting", text(event->waiting) },
        { "call", text(event->call) },
        { "place", text(event->location) },
        { "seconds", seconds(event->seen_ns / 1000) },
        { "usual_seconds", seconds(event->usual_ns / 1000) },
        { "stack", text(event->stack) },
        { "earlier_calls", text(event->earlier_calls) },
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
    const char *whole = json_string_value(longest);
    g_autofree char *start = g_utf8_substring(whole, 0, g_utf8_strlen(whole, -1) * 3 / 4);
    g_autofree char *marked = g_strconcat(start, "...", NULL);
    json_string_set(longest, marked);
}

char *event_format(const struct event *event, uint64_t dropped)
{
    json_auto_t *object = object_of(event, dropped);
    char line[EVENT_LINE_BYTES - 2];
    for (;;) {
        size_t length =
            json_dumpb(object, line, sizeof line, JSON_COMPACT | JSON_REAL_PRECISION(DIGITS_OF_A_TIMESTAMP));
        if (length <= sizeof line)
            return g_strdup_printf("%.*s\n", (int)length, line);
        shorten_longest_text(object);
    }
}
