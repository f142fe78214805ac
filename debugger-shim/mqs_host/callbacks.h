/* The debugger's half of the message-queue interface.
 *
 * The standard gives only a member's byte offset. To tell more, our field_offset takes names with a suffix,
 * which any other debugger reports as missing:
 *
 *   MEMBER:bit        a bit-field's lowest bit within the byte at its offset; 0 for other members
 *   MEMBER:width      the member's size in bits
 *   ENUMERATOR:value  its value, from the type that find_type gives for the enumerator's name
 */
#pragma once

#include "mqd/mqsx.h"
#include "target/process.h"

/* Each process has an image of its own, because addresses differ from rank to rank. */
struct mqs_image {
    struct process *process;
    mqs_image_info *info;
    const char *missing_type; /* interned; the first type that the DLL asked for and did not get */
};

struct mqs_process {
    mqs_image image;
    int world_rank;
    mqs_process_info *info;
};

extern const mqs_basic_callbacks basic_callbacks;
extern const mqs_image_callbacks image_callbacks;
extern const mqs_process_callbacks process_callbacks;

/* Only for a live process, not a core. */
mqsx_gather_fn callbacks_gather;
