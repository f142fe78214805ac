/* Brings our copy of the recorder's tables up to date with its journal. */
#pragma once

#include "mqd/journal.h"
#include "mqd/sources/recorder.h"

struct journal_replay {
    struct recorder *recorder;
    struct journal journal;
    size_t past_call_slots;
    const struct journal_entry *entries;
    const struct record_operation *rows; /* what each entry describes, in the terms of our tables */
};

/* Returns false if the journal is invalid, or memory has run out. */
bool recorder_replay(const struct journal_replay *replay);
