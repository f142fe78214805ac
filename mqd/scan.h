/* One reading of a rank's MPI library: its memory and layout in, a view out.
 *
 * A read that fails gives 0 and marks the look as damaged, so a source checks once, after a whole walk.
 */
#pragma once

#include "mqd/layout.h"
#include "mqd/list_guard.h"
#include "mqd/view.h"

enum { SCAN_BLOCKS = 16, SCAN_BLOCK_BYTES = 1024 };
enum { MAX_GROUP_SIZE = 1 << 24 };
enum { EVERY_CLASS = -1 };

struct scan {
    const struct debuggee *debuggee;
    const struct layout *layout;
    struct view *view;
    bool damaged;
    bool failed[VIEW_CLASSES];
    size_t placeholders, members; /* how many have been added, as both have a bound */
    uint64_t block_numbers[SCAN_BLOCKS]; /* each plus 1, so that 0 is none */
    unsigned char blocks[SCAN_BLOCKS][SCAN_BLOCK_BYTES];
};

/* An unsigned number of 1 to 8 bytes. */
uint64_t scan_number(struct scan *scan, uint64_t address, size_t size);

/* Cuts a longer string short. The result always ends in a NUL. */
void scan_string(struct scan *scan, uint64_t address, char *buffer, size_t size);

static inline uint64_t scan_item(const struct scan *scan, enum layout_item item)
{
    return scan->layout->value[item];
}

/* A member of the object at `base`. A global is a member of the object at 0. */
static inline uint64_t scan_word(struct scan *scan, uint64_t base, enum layout_item member)
{
    return scan_number(scan, base + scan_item(scan, member), sizeof(uint64_t));
}

static inline int32_t scan_int(struct scan *scan, uint64_t base, enum layout_item member)
{
    return (int32_t)scan_number(scan, base + scan_item(scan, member), sizeof(int32_t));
}

static inline uint16_t scan_short(struct scan *scan, uint64_t base, enum layout_item member)
{
    return scan_number(scan, base + scan_item(scan, member), sizeof(uint16_t));
}

/* False, with the look damaged, where list_guard_step() is, and after any other damage. */
bool scan_step(struct scan *scan, struct list_guard *guard, uint64_t node);

/* As vector_push, but running out of memory damages the look. */
void *scan_append(struct scan *scan, struct vector *vector, const void *item, size_t item_size);

/* Copies a communicator to the end of the view, which then owns its vectors. NULL after damage. */
struct view_comm *scan_add_comm(struct scan *scan, const struct view_comm *comm);

/* The communicator or stand-in that was added with this context, or NULL. */
struct view_comm *scan_find_comm(const struct scan *scan, uint32_t context);

/* Adds world ranks to the end of a communicator's groups. A `first` of RECORD_NONE is another world. */
void scan_add_members(struct scan *scan, struct view_comm *comm, int first, int stride, int count);

/* Gives a communicator whose groups are complete its id, and a name if it has none. `number` is anything
 * that its members agree on and that tells it from others with the same members. */
void scan_set_comm_id(struct view_comm *comm, uint32_t number);

/* Copies the entry. With no `comm`, files it under a stand-in for
 * the unknown communicator with that context. */
void scan_add_entry(struct scan *scan, struct view_comm *comm, uint32_t context, int op_class,
                    const struct view_entry *entry);

/* Ends one source's walk of a class: it has been seen, or after damage it is unknown. */
void scan_end_walk(struct scan *scan, int op_class);

/* These take EVERY_CLASS too. After a gap a queue is partial, and after a failure it is unknown. */
void scan_mark_partial(struct scan *scan, int op_class, const char *why);
void scan_mark_unknown(struct scan *scan, int op_class, const char *why);

/* Ends the walk of the communicators. After damage, or if MPI is not `running`, it drops them, marks every
 * queue as unknown and returns false. */
bool scan_end_comms(struct scan *scan, bool running);

/* Drops the entries of the queues that are unknown. */
void scan_finish(struct scan *scan);
