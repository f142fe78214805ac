/* Reads the recorder's memory into the tables of mqd/record.h, and from those into queues. */
#pragma once

#include "mqd/debugger.h"
#include "mqd/prefetch.h"
#include "mqd/view.h"

struct recorder_layout;

struct recorder {
    uint64_t address; /* of mpiwhy_state; 0 in a rank without a recorder */
    struct recorder_layout *layout; /* NULL when its types were not found */
    const char *unread_reason; /* why the tables are empty although there is a recorder */
    struct vector tables[RECORD_TABLE_COUNT];
    struct vector serials; /* of int32_t, rising: one per context row */
    struct vector names; /* of char *: call names, read once each */
    struct map name_positions; /* by address in the rank */
    uint64_t no_loop_at; /* the time of the rank's latest call when it was last found in no long loop */

    /* What recorder_read_ahead has read. */
    struct prefetch prefetch;
    struct vector known_contexts, known_runs;
    struct vector known_channels; /* as they are before the journal is added */
    struct vector aside[RECORD_TABLE_COUNT]; /* the contexts' tables, while `tables` must not show them */
    bool contexts_aside;
    bool has_contexts; /* those are as read ahead, and valid while the rank is at this update: */
    uint32_t contexts_update;
};

/* Does the symbol and type lookups. */
void recorder_open(struct recorder *recorder, const struct debuggee *debuggee);
void recorder_close(struct recorder *recorder);

/* Reads the contexts before the rank is stopped, since there may be tens of thousands. If the rank changes
 * nothing meanwhile, the next recorder_read keeps them. Otherwise it still knows their addresses and
 * members. */
void recorder_read_ahead(struct recorder *recorder, const struct debuggee *debuggee, mqsx_gather_fn *gather);

/* Replaces the tables with what the rank holds now. */
void recorder_read(struct recorder *recorder, const struct debuggee *debuggee);

/* Reads only the process, thread and timing rows, for a progress check. The rank may be running. */
void recorder_read_progress(struct recorder *recorder, const struct debuggee *debuggee);

/* These serve the other recorder_*.c files. The second replaces a pointer into the rank by one to our copy of
 * the name. */
bool recorder_add_row(struct recorder *recorder, enum record_table table, const void *row);
bool recorder_fetch_name(struct recorder *recorder, const struct debuggee *debuggee, const char **call);

/* Returns whether the last read found the sends and receives, at least in part. */
bool recorder_has_queues(const struct recorder *recorder);

/* Reports where the contents of the pending sends lie. */
void recorder_list_contents(const struct recorder *recorder, mqsx_contents_fn *contents, void *context);

/* Adds the communicators, the sends and the receives of the last read to an empty view. */
void recorder_fill_view(const struct recorder *recorder, struct view *view);
