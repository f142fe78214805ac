/* One reading of a rank's MPI library: its memory and layout in, a view out.
 *
 * A read that fails gives 0 and marks the look as damaged, so a source checks once, after a whole walk.
 */
#pragma once

#include "mqd/layout.h"
#include "mqd/list_guard.h"
#include "mqd/view.h"

enum { LOOK_BLOCKS = 16, LOOK_BLOCK_BYTES = 1024 };
enum { MAX_GROUP_SIZE = 1 << 24 };
enum { EVERY_CLASS = -1 };

struct look {
    const struct target *target;
    const struct layout *layout;
    struct view *view;
    bool damaged;
    bool failed[VIEW_CLASSES];
    size_t stand_ins, members; /* how many have been added, as both have a bound */
    uint64_t block_numbers[LOOK_BLOCKS]; /* each plus 1, so that 0 is none */
    unsigned char blocks[LOOK_BLOCKS][LOOK_BLOCK_BYTES];
};

/* An unsigned number of 1 to 8 bytes. */
uint64_t look_number(struct look *look, uint64_t address, size_t size);

/* Cuts a longer string short. The result always ends in a NUL. */
void look_string(struct look *look, uint64_t address, char *buffer, size_t size);

static inline uint64_t look_fact(const struct look *look, enum fact fact)
{
    return look->layout->value[fact];
}

/* A member of the object at `base`. A global is a member of the object at 0. */
static inline uint64_t look_word(struct look *look, uint64_t base, enum fact member)
{
    return look_number(look, base + look_fact(look, member), sizeof(uint64_t));
}

static inline int32_t look_int(struct look *look, uint64_t base, enum fact member)
{
    return (int32_t)look_number(look, base + look_fact(look, member), sizeof(int32_t));
}

static inline uint16_t look_short(struct look *look, uint64_t base, enum fact member)
{
    return look_number(look, base + look_fact(look, member), sizeof(uint16_t));
}

/* False, with the look damaged, where walk_step() is, and after any other damage. */
bool look_step(struct look *look, struct walk *walk, uint64_t node);

/* As vector_push, but running out of memory damages the look. */
void *look_push(struct look *look, struct vector *vector, size_t item_size);

/* Copies a communicator to the end of the view, which then owns its vectors. NULL after damage. */
struct view_comm *look_add_comm(struct look *look, const struct view_comm *comm);

/* The communicator or stand-in that was added with this context, or NULL. */
struct view_comm *look_find_comm(const struct look *look, uint32_t context);

/* Adds world ranks to the end of a communicator's groups. A `first` of RECORD_NONE is another world. */
void look_add_members(struct look *look, struct view_comm *comm, int first, int stride, int count);

/* Gives a communicator whose groups are complete its id, and a name if it has none. `number` is anything
 * that its members agree on and that tells it from others with the same members. */
void look_identify(struct view_comm *comm, uint32_t number);

/* Copies the entry. With no `comm`, files it under a stand-in for
 * the unknown communicator with that context. */
void look_add_entry(struct look *look, struct view_comm *comm, uint32_t context, int op_class,
                    const struct view_entry *entry);

/* Ends one source's walk of a class: it has been seen, or after damage it is unknown. */
void look_end_walk(struct look *look, int op_class);

/* These take EVERY_CLASS too. After a gap a queue is partial, and after a failure it is unknown. */
void look_gap(struct look *look, int op_class, const char *why);
void look_fail(struct look *look, int op_class, const char *why);

/* Fills in the entries' world peers. */
void look_find_peers(struct look *look);

/* Sorts the entries by their `order`. */
void look_sort(struct look *look);

/* Drops the entries of queues that failed. */
void look_finish(struct look *look);
