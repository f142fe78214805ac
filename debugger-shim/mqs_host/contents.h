/* The first bytes of messages, copied while their rank is stopped and looked up when its queues are listed.
 */
#pragma once

#include "mqd/mqsx.h"
#include "target/process.h"

struct contents;

/* `limit` is how much of each message to copy. */
struct contents *contents_new(struct process *process, size_t limit);
void contents_free(struct contents *contents);
DEFINE_SCOPED(contents)

/* The context is a struct contents. */
mqsx_contents_fn contents_copy;

/* What was copied of a piece, or NULL. */
GBytes *contents_get(const struct contents *contents, struct mqsx_piece piece);
