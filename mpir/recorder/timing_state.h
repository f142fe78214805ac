/* The state of timing.c, which the DLL reads by these names while the rank runs. Sites and cells are never
 * removed. */
#pragma once

#include <stdint.h>

/* In the arrays, element 0 is for the time after the call, and element 1 for the time in it. */
typedef struct {
    uint64_t address;
    const char *call;
    uint64_t count;
    uint64_t short_ns[2]; /* the sum for the first bucket, which has no cell */
    uint64_t long_count[2]; /* of all the other buckets */

    /* The DLL reads nothing below. */
    uint16_t next_in_chain;
    uint16_t first_cell;
} mpiwhy_site;

/* A cell is one bucket of a site's histogram. Cell 0 is unused. */
typedef struct {
    uint64_t total_ns;
    uint32_t count;
    uint16_t site;
    uint16_t flags; /* SPAN_IN_CALL, or 0 */

    /* The DLL reads nothing below. */
    uint16_t bucket;
    uint16_t next;
} mpiwhy_cell;

typedef struct {
    uint64_t began;
    uint64_t ended; /* 0 while the slot is being written */
    uint64_t cpu_began;
    uint64_t cpu_ended;
    uint64_t trail;
    int32_t tid;
    uint16_t flags;
    uint16_t next_site;
} mpiwhy_span;

/* See loops.h. A gap is the distance between two calls that follow each other at this place. */
typedef struct {
    uint64_t last; /* the thread's serial at the latest call */
    uint64_t longest_gap;
    uint64_t first;
    uint64_t dated; /* what `last` was when the times were updated */
    uint64_t first_time; /* 0 for a place that is unused */
    uint64_t last_time;
    uint64_t longest_gap_ns;
    uint16_t site, path_id;
    uint32_t polls; /* its latest call followed a poll that had failed */
} mpiwhy_place;

typedef struct {
    uint64_t latest_mark; /* of any thread */
    uint64_t latest_span_end;
    uint32_t shared; /* more than one thread has made calls */
    uint32_t site_count;
    uint32_t cell_count;
    uint32_t span_slots;
    uint32_t path_count; /* of the places */
    mpiwhy_site *sites;
    mpiwhy_cell *cells;
    mpiwhy_span *spans;
    mpiwhy_place *places;
} mpiwhy_timing_t;

extern mpiwhy_timing_t timing_state;
