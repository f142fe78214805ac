/* Reads the operations in MPICH's requests, and the lists that link them. */
#include "mqd/sources/mpich.h"

enum { BUILTIN_SIZE_SHIFT = 8 };
enum { LOWEST_WILDCARD = -2 }; /* the wildcards are -1 and -2, and the two ABIs swap them */

static void describe_buffer(struct scan *scan, const struct mpich_request_items *fields, uint64_t request,
                            int op_class, struct view_entry *entry)
{
    uint32_t datatype = scan_int(scan, request, fields->datatype);
    uint64_t count = scan_word(scan, request, fields->count), each = 0;
    bool builtin = datatype >> MPICH_STORAGE_SHIFT == MPICH_BUILTIN;
    if (builtin)
        each = (uint8_t)(datatype >> BUILTIN_SIZE_SHIFT);
    else if (count && layout_has(scan->layout, MPICH_DATATYPES_DIRECT, MPICH_DATATYPE_BYTES))
        each = scan_word(scan, mpich_object(scan, &mpich_datatypes, datatype), MPICH_DATATYPE_BYTES);
    else if (count)
        entry->detail.flags |= MQSX_BYTES_UNREAD;
    scan->damaged |= __builtin_mul_overflow(count, each, &entry->bytes);
    entry->buffer = scan_word(scan, request, fields->buffer);
    if (builtin && entry->bytes && op_class == mqs_pending_sends) {
        entry->detail.data = entry->buffer;
        entry->detail.data_bytes = entry->bytes;
    }
}

uint32_t mpich_describe_request(struct scan *scan, const struct mpich_request_items *fields, uint64_t request,
                                int op_class, struct view_entry *ret)
{
    /* ch3 keeps ranks in 16 bits. */
    int peer = fields->peer == NO_ITEM    ? 0
               : fields->peer == CH3_PEER ? (int16_t)scan_short(scan, request, fields->peer)
                                          : scan_int(scan, request, fields->peer);
    int tag = scan_int(scan, request, fields->tag);
    scan->damaged |= peer < LOWEST_WILDCARD || tag < LOWEST_WILDCARD;
    *ret = (struct view_entry){
        .local_peer = peer < 0 ? RECORD_ANY : peer,
        .tag = tag < 0 ? RECORD_ANY : tag,
        .detail.sources = fields->source,
    };
    if (op_class == mqs_unexpected_messages)
        fields->describe_unexpected(scan, request, ret);
    else
        describe_buffer(scan, fields, request, op_class, ret);
    if (fields->peer == NO_ITEM && op_class == mqs_pending_sends)
        ret->detail.flags |= MQSX_AWAITS_RECEIVER;
    return scan_short(scan, request, fields->context);
}

uint64_t mpich_receive_order(const struct view_entry *entry, uint64_t *any_source_count)
{
    return entry->local_peer == RECORD_ANY ? 2 * (*any_source_count)++ + 1 : 2 * *any_source_count;
}

void mpich_read_list(struct scan *scan, const struct mpich_request_items *fields, enum layout_item head,
                     int op_class)
{
    struct list_guard guard = { 0 };
    uint64_t any_source_count = 0;
    for (uint64_t request = scan_word(scan, 0, head); request && scan_step(scan, &guard, request);
         request = scan_word(scan, request, MPICH_REQUEST_NEXT)) {
        scan->damaged |= !mpich_is_a(scan, request, MPICH_KIND_REQUEST);
        struct view_entry entry;
        uint32_t context = mpich_describe_request(scan, fields, request, op_class, &entry);
        entry.order = mpich_receive_order(&entry, &any_source_count);
        mpich_add_entry(scan, mpich_find_comm(scan, context), context, op_class, &entry);
    }
    scan_end_walk(scan, op_class);
}
