#include "mqd/scan.h"

#include <stdio.h>
#include <string.h>

enum { MAX_UNKNOWN_COMMS = 1024 };

static const char damaged[] = "the library's queue is damaged or was caught in an update; look again";

/* Each read through the debugger is slow, and the members of one object lie close together. */
static const unsigned char *block_at(struct look *look, uint64_t number)
{
    size_t slot = record_hash(number) % LOOK_BLOCKS;
    if (look->block_numbers[slot] != number + 1) {
        bool read =
            target_read(look->target, number * LOOK_BLOCK_BYTES, look->blocks[slot], LOOK_BLOCK_BYTES);
        look->block_numbers[slot] = read ? number + 1 : 0;
    }
    return look->block_numbers[slot] ? look->blocks[slot] : NULL;
}

uint64_t look_number(struct look *look, uint64_t address, size_t size)
{
    uint64_t number = 0;
    size_t offset = address % LOOK_BLOCK_BYTES;
    bool fits = offset + size <= LOOK_BLOCK_BYTES;
    const unsigned char *block = fits ? block_at(look, address / LOOK_BLOCK_BYTES) : NULL;
    if (block)
        memcpy(&number, block + offset, size);
    else if (!target_read(look->target, address, &number, size)) {
        look->damaged = true;
        return 0;
    }
    return number;
}

void look_string(struct look *look, uint64_t address, char *buffer, size_t size)
{
    size_t length = 0;
    while (length < size - 1 && (buffer[length] = (char)look_number(look, address + length, 1)))
        length++;
    buffer[length] = '\0';
}

bool look_step(struct look *look, struct walk *walk, uint64_t node)
{
    look->damaged |= !walk_step(walk, node);
    return !look->damaged;
}

void *look_push(struct look *look, struct vector *vector, size_t item_size)
{
    void *item = vector_push(vector, item_size);
    look->damaged |= !item;
    return item;
}

struct view_comm *look_add_comm(struct look *look, const struct view_comm *comm)
{
    struct view *view = look->view;
    struct view_comm *added = look->damaged ? NULL : look_push(look, &view->comms, sizeof *added);
    if (added && !map_put(&view->by_context, comm->context, view->comms.count - 1)) {
        view->comms.count--;
        look->damaged = true;
    }
    return added && !look->damaged ? memcpy(added, comm, sizeof *comm) : NULL;
}

struct view_comm *look_find_comm(const struct look *look, uint32_t context)
{
    size_t position;
    return map_get(&look->view->by_context, context, &position)
               ? VECTOR_AT(look->view->comms, struct view_comm, position)
               : NULL;
}

void look_add_members(struct look *look, struct view_comm *comm, int first, int stride, int count)
{
    struct record_run *last =
        comm->runs.count ? VECTOR_AT(comm->runs, struct record_run, comm->runs.count - 1) : NULL;
    if (count == 1 && last && record_run_extend(last, first))
        return;
    struct record_run *run = look_push(look, &comm->runs, sizeof *run);
    if (run)
        *run = (struct record_run){ first, first < 0 || count == 1 ? 0 : stride, count };
}

static int lowest_member(const struct view_comm *comm)
{
    int64_t lowest = INT32_MAX;
    for (size_t i = 0; i < comm->runs.count; i++) {
        const struct record_run *run = VECTOR_AT(comm->runs, struct record_run, i);
        int64_t member = run->first + (run->stride < 0 ? (int64_t)run->stride * (run->count - 1) : 0);
        if (member >= 0 && member < lowest)
            lowest = member;
    }
    return (int)lowest;
}

/* Communicators with one number share no member, so any one member tells them apart. The second hash keeps
 * the id from those of the recorder, which hashes small numbers once. */
void look_identify(struct view_comm *comm, uint32_t number)
{
    comm->id = record_hash(record_hash((uint64_t)lowest_member(comm) << 32 | number));
    if (!comm->name[0])
        record_name_by_id(comm->name, sizeof comm->name, "comm", comm->id);
}

static struct view_comm *stand_in(struct look *look, uint32_t context)
{
    struct view_comm comm = { .context = context, .local_rank = MQS_INVALID_PROCESS };
    snprintf(comm.name, sizeof comm.name, "unknown communicator %u", context);
    look_identify(&comm, context);
    look->damaged |= ++look->stand_ins > MAX_UNKNOWN_COMMS;
    return look_add_comm(look, &comm);
}

void look_add_entry(struct look *look, struct view_comm *comm, uint32_t context, int op_class,
                    const struct view_entry *entry)
{
    if (!comm)
        comm = stand_in(look, context);
    struct view_entry *added = comm ? look_push(look, &comm->entries[op_class], sizeof *added) : NULL;
    if (!added)
        return;
    *added = *entry;
    int peers = comm->remote_size ? comm->remote_size : comm->size;
    bool may_be_wild = op_class == mqs_pending_receives;
    if ((peers && entry->local_peer >= peers) || entry->bytes < 0 ||
        (entry->local_peer == RECORD_ANY && !may_be_wild))
        look->damaged = true;
}

void look_end_walk(struct look *look, int op_class)
{
    if (look->damaged)
        look_fail(look, op_class, damaged);
    look->damaged = false;
    for (int each = 0; each < VIEW_CLASSES; each++)
        look->view->seen[each] |= op_class == each;
}

void look_gap(struct look *look, int op_class, const char *why)
{
    for (int each = 0; each < VIEW_CLASSES; each++)
        if ((op_class == each || op_class == EVERY_CLASS) && !look->view->gap[each])
            look->view->gap[each] = why;
}

void look_fail(struct look *look, int op_class, const char *why)
{
    for (int each = 0; each < VIEW_CLASSES; each++) {
        if ((op_class == each || op_class == EVERY_CLASS) && !look->failed[each]) {
            look->failed[each] = true;
            look->view->gap[each] = why;
        }
    }
}

void look_find_peers(struct look *look)
{
    for (size_t i = 0; i < look->view->comms.count; i++)
        view_find_peers(VECTOR_AT(look->view->comms, struct view_comm, i));
}

void look_sort(struct look *look)
{
    for (size_t i = 0; i < look->view->comms.count; i++)
        for (int op_class = 0; op_class < VIEW_CLASSES; op_class++)
            if (!vector_sort(&VECTOR_AT(look->view->comms, struct view_comm, i)->entries[op_class],
                             sizeof(struct view_entry)))
                look_fail(look, op_class, "the debugger ran out of memory");
}

void look_finish(struct look *look)
{
    struct view *view = look->view;
    for (int op_class = 0; op_class < VIEW_CLASSES; op_class++) {
        view->seen[op_class] &= !look->failed[op_class];
        if (view->seen[op_class])
            continue;
        look_gap(look, op_class, "this MPI library keeps that queue in a place that mpiwhy cannot read");
        for (size_t i = 0; i < view->comms.count; i++)
            vector_clear(&VECTOR_AT(view->comms, struct view_comm, i)->entries[op_class]);
    }
}
