/* A scan reads an MPI library's queues from a rank's memory into a view, using the library's layout.
 *
 * A read that fails returns 0 and marks the scan as damaged, so a source checks only once, after a walk. */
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
    size_t placeholders, members; /* how many have been added so far; both are limited */
    uint64_t block_numbers[SCAN_BLOCKS]; /* each plus 1, so that 0 is none */
    unsigned char blocks[SCAN_BLOCKS][SCAN_BLOCK_BYTES];
};

/* Reads an unsigned number of 1 to 8 bytes. */
uint64_t scan_number(struct scan *scan, uint64_t address, size_t size);

/* Truncates a longer string. The result always ends in a NUL. */
void scan_string(struct scan *scan, uint64_t address, char *buffer, size_t size);

static inline uint64_t scan_item(const struct scan *scan, enum layout_item item)
{
    return scan->layout->value[item];
}

/* These read a member of the object at `base`. For a global, `base` is 0. */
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

/* Returns false if the scan is damaged. A failed list_guard_step counts as damage. */
bool scan_step(struct scan *scan, struct list_guard *guard, uint64_t node);

/* Like vector_append, but running out of memory marks the scan as damaged. */
void *scan_append(struct scan *scan, struct vector *vector, const void *item, size_t item_size);

/* Copies a communicator to the end of the view, which then owns its vectors. NULL after damage. */
struct view_comm *scan_add_comm(struct scan *scan, const struct view_comm *comm);

/* Returns the communicator or placeholder that was added with this context, or NULL. */
struct view_comm *scan_find_comm(const struct scan *scan, uint32_t context);

/* Appends world ranks to a communicator's groups. `first` is RECORD_NONE for members of another world. */
void scan_add_members(struct scan *scan, struct view_comm *comm, int first, int stride, int count);

/* Gives a communicator its id, and a name if it has none. Its groups must be complete. `number` is any value
 * that its members agree on, and that distinguishes it from others with the same members. */
void scan_set_comm_id(struct view_comm *comm, uint32_t number);

/* Copies the entry. If `comm` is NULL, it goes to a placeholder for the unknown communicator `context`. */
void scan_add_entry(struct scan *scan, struct view_comm *comm, uint32_t context, int op_class,
                    const struct view_entry *entry);

/* Ends one source's walk of a queue. The queue counts as listed, or as unknown after damage. */
void scan_end_walk(struct scan *scan, int op_class);

/* A partial queue keeps its entries, and an unknown one loses them. Both take EVERY_CLASS too. */
void scan_mark_partial(struct scan *scan, int op_class, const char *why);
void scan_mark_unknown(struct scan *scan, int op_class, const char *why);

/* Ends the walk of the communicators. After damage, or if MPI is not `running`, it drops them, marks every
 * queue as unknown and returns false. */
bool scan_end_comms(struct scan *scan, bool running);

/* Drops the entries of the queues that are unknown. */
void scan_finish(struct scan *scan);
