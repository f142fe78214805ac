#include "mqd/scan.h"

#include <stdio.h>
#include <string.h>

enum { MAX_UNKNOWN_COMMS = 1024 };

static const char damaged[] = "the library's queue is damaged or was caught in an update; try again";

/* Reads are cached in blocks, since each call to the debugger is slow and an object's members are close. */
static const unsigned char *block_at(struct scan *scan, uint64_t number)
{
    size_t slot = record_hash(number) % SCAN_BLOCKS;
    if (scan->block_numbers[slot] != number + 1) {
        bool read =
            debuggee_read(scan->debuggee, number * SCAN_BLOCK_BYTES, scan->blocks[slot], SCAN_BLOCK_BYTES);
        scan->block_numbers[slot] = read ? number + 1 : 0;
    }
    return scan->block_numbers[slot] ? scan->blocks[slot] : NULL;
}

uint64_t scan_number(struct scan *scan, uint64_t address, size_t size)
{
    uint64_t number = 0;
    size_t offset = address % SCAN_BLOCK_BYTES;
    bool fits = offset + size <= SCAN_BLOCK_BYTES;
    const unsigned char *block = fits ? block_at(scan, address / SCAN_BLOCK_BYTES) : NULL;
    if (block)
        memcpy(&number, block + offset, size);
    else if (!debuggee_read(scan->debuggee, address, &number, size)) {
        scan->damaged = true;
        return 0;
    }
    return number;
}

void scan_string(struct scan *scan, uint64_t address, char *buffer, size_t size)
{
    size_t length = 0;
    while (length < size - 1 && (buffer[length] = (char)scan_number(scan, address + length, 1)))
        length++;
    buffer[length] = '\0';
}

bool scan_step(struct scan *scan, struct list_guard *guard, uint64_t node)
{
    scan->damaged |= !list_guard_step(guard, node);
    return !scan->damaged;
}

void *scan_append(struct scan *scan, struct vector *vector, const void *item, size_t item_size)
{
    void *added = vector_append(vector, item, item_size);
    scan->damaged |= !added;
    return added;
}

struct view_comm *scan_add_comm(struct scan *scan, const struct view_comm *comm)
{
    struct view *view = scan->view;
    struct view_comm *added = scan->damaged ? NULL : scan_append(scan, &view->comms, comm, sizeof *comm);
    if (added && !map_put(&view->by_context, comm->context, view->comms.count - 1)) {
        view->comms.count--;
        scan->damaged = true;
    }
    return scan->damaged ? NULL : added;
}

struct view_comm *scan_find_comm(const struct scan *scan, uint32_t context)
{
    size_t position;
    return map_get(&scan->view->by_context, context, &position) ? view_comm_at(scan->view, position) : NULL;
}

void scan_add_members(struct scan *scan, struct view_comm *comm, int first, int stride, int count)
{
    struct record_run *last =
        comm->runs.count ? VECTOR_AT(comm->runs, struct record_run, comm->runs.count - 1) : NULL;
    if (count == 1 && last && record_run_extend(last, first))
        return;
    struct record_run run = { first, first < 0 || count == 1 ? 0 : stride, count };
    scan_append(scan, &comm->runs, &run, sizeof run);
}

static int lowest_member(const struct view_comm *comm)
{
    int64_t lowest = INT32_MAX;
    VECTOR_FOR_EACH (const struct record_run, run, comm->runs) {
        int64_t member = run->first + (run->stride < 0 ? (int64_t)run->stride * (run->count - 1) : 0);
        if (member >= 0 && member < lowest)
            lowest = member;
    }
    return (int)lowest;
}

/* Communicators with the same number share no member, so any one member tells them apart. The second hash
 * keeps the id distinct from the recorder's ids, which hash small numbers once. */
void scan_set_comm_id(struct view_comm *comm, uint32_t number)
{
    comm->id = record_hash(record_hash((uint64_t)lowest_member(comm) << 32 | number));
    if (!comm->name[0])
        record_name_by_id(comm->name, sizeof comm->name, "comm", comm->id);
}

static struct view_comm *add_placeholder_comm(struct scan *scan, uint32_t context)
{
    struct view_comm comm = { .context = context, .local_rank = MQS_INVALID_PROCESS };
    snprintf(comm.name, sizeof comm.name, "unknown communicator %u", context);
    scan_set_comm_id(&comm, context);
    scan->damaged |= ++scan->placeholders > MAX_UNKNOWN_COMMS;
    return scan_add_comm(scan, &comm);
}

void scan_add_entry(struct scan *scan, struct view_comm *comm, uint32_t context, int op_class,
                    const struct view_entry *entry)
{
    if (!comm)
        comm = add_placeholder_comm(scan, context);
    if (!comm || !scan_append(scan, &comm->entries[op_class], entry, sizeof *entry))
        return;
    int peers = view_peer_count(comm);
    bool may_be_wild = op_class == mqs_pending_receives;
    if ((peers && entry->local_peer >= peers) || entry->bytes < 0 ||
        (entry->local_peer == RECORD_ANY && !may_be_wild))
        scan->damaged = true;
}

void scan_end_walk(struct scan *scan, int op_class)
{
    if (scan->damaged)
        scan_mark_unknown(scan, op_class, damaged);
    scan->damaged = false;
    for (int each = 0; each < VIEW_CLASSES; each++)
        scan->view->listed[each] |= op_class == each;
}

void scan_mark_partial(struct scan *scan, int op_class, const char *why)
{
    for (int each = 0; each < VIEW_CLASSES; each++)
        if ((op_class == each || op_class == EVERY_CLASS) && !scan->view->unread_reason[each])
            scan->view->unread_reason[each] = why;
}

void scan_mark_unknown(struct scan *scan, int op_class, const char *why)
{
    for (int each = 0; each < VIEW_CLASSES; each++) {
        if ((op_class == each || op_class == EVERY_CLASS) && !scan->failed[each]) {
            scan->failed[each] = true;
            scan->view->unread_reason[each] = why;
        }
    }
}

bool scan_end_comms(struct scan *scan, bool running)
{
    if (running && !scan->damaged)
        return true;
    scan_end_walk(scan, EVERY_CLASS);
    scan_mark_unknown(scan, EVERY_CLASS, "the rank has not finished MPI_Init, or has left MPI_Finalize");
    view_clear_comms(scan->view);
    return false;
}

void scan_finish(struct scan *scan)
{
    struct view *view = scan->view;
    for (int op_class = 0; op_class < VIEW_CLASSES; op_class++) {
        view->listed[op_class] &= !scan->failed[op_class];
        if (view->listed[op_class])
            continue;
        scan_mark_partial(scan, op_class,
                          "this MPI library keeps that queue in a place that mpiwhy cannot read");
        FOR_EACH_VIEW_COMM (view, comm)
            vector_clear(&comm->entries[op_class]);
    }
}
