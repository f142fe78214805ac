/* The user's cache of learned layouts: one small text file for each key. The DLL only reads it. */
#pragma once

#include "mqd/layout.h"
#include "mqd/layout_key.h"

enum { CACHE_REASON_BYTES = 320, CACHE_FILE_BYTES = 16384 };

struct cached_layout {
    struct layout_key key;
    struct layout layout; /* addresses are relative to MPI_ANCHOR */
    char failure[CACHE_REASON_BYTES]; /* why nothing was learned; otherwise empty */
    int64_t expires; /* when a failure is forgotten, in seconds since the epoch */
};

/* False when neither XDG_CACHE_HOME nor HOME is usable. */
bool layout_cache_path(const struct layout_key *key, char *buffer, size_t size);

/* False for a file that is missing, damaged, expired or someone else's. */
bool layout_cache_load(const struct layout_key *key, struct cached_layout *ret);

/* These convert an entry to and from the text of its file. Parsing modifies the text. */
void layout_cache_format(const struct cached_layout *entry, char text[CACHE_FILE_BYTES]);
bool layout_cache_parse(char *text, struct cached_layout *ret);
