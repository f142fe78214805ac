/* What monitoring is told, as one line of JSON. docs/reference/json-and-events.md lists the keys. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* LDMS cuts a line of 4,095 bytes in two, and a pipe takes one of 4,096 whole or not at all. */
enum { EVENT_LINE_BYTES = 4000 };

enum event_kind { EVENT_START, EVENT_ANOMALY, EVENT_STALLED, EVENT_DEADLOCK, EVENT_RESUMED, EVENT_END };

/* Any string may be NULL, of any length, and from the job. */
struct event {
    enum event_kind kind;
    int64_t real_time_us;
    int64_t job_id;
    int size;
    int rank; /* -1 for none, as is the next */
    int status;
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

/* One of now, with no rank and no status. */
struct event event_new(enum event_kind kind);

/* With its newline, the line is shorter than EVENT_LINE_BYTES. `dropped` counts the events lost so far. */
char *event_format(const struct event *event, uint64_t dropped);
