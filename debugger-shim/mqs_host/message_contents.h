/* The first bytes of messages. They are copied while the rank is stopped, and looked up when its queues are
 * listed. */
#pragma once

#include "mqd/mqsx.h"
#include "target/process.h"

struct message_contents;

/* `limit` is how much of each message to copy. */
struct message_contents *message_contents_new(struct process *process, size_t limit);
void message_contents_free(struct message_contents *contents);

/* The callback for mqsx_copy. Its context is a struct message_contents. */
mqsx_contents_fn message_contents_copy;

/* Returns what was copied of a piece, or NULL. */
GBytes *message_contents_get(const struct message_contents *contents, struct mqsx_piece piece);
