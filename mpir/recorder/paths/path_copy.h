/* Copies the call paths for an exit record, as mpir/path_protocol.h describes. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct path_copy {
    char *bytes; /* aligned for a word */
    size_t room, size;
    uint64_t (*encode_site)(void *data, uint64_t site);
    void *data;
};

/* Leaves out the logs that do not fit. `size` stays 0 if the paths themselves do not. It needs the lock. */
void path_copy_write(struct path_copy *copy);
