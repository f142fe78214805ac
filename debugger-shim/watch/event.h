/* Formats an event for a monitoring system as one line of JSON. docs/reference/json-and-events.md lists the
 * keys. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* LDMS splits a line of 4,095 bytes, and a write to a pipe is atomic only up to 4,096. */
enum { EVENT_LINE_BYTES = 4000 };

enum event_kind { EVENT_START, EVENT_ANOMALY, EVENT_STALLED, EVENT_DEADLOCK, EVENT_RESUMED, EVENT_END };

/* Any string may be NULL or very long, and may come from the job. */
struct event {
    enum event_kind kind;
    int64_t real_time_us;
    int64_t job_id;
    int size;
    int rank; /* -1 for none */
    int status; /* -1 for none */
    uint64_t seen_ns;
    uint64_t usual_ns;
    uint64_t withheld;
    const char *host;
    const char *cause;
    const char *culprits;
    const char *waiting;
    const char *call;
    const char *location;
    const char *stack;
    const char *earlier_calls;
    const char *message;
};

/* Returns an event with the current time, and with no rank and no status. */
struct event event_new(enum event_kind kind);

/* With its newline, the line is shorter than EVENT_LINE_BYTES. `dropped` counts the events lost so far. */
char *event_format(const struct event *event, uint64_t dropped);
