/* The operations in MPICH's requests, and the lists that link them. */
#include "mqd/sources/mpich.h"

enum { BUILTIN_SIZE_SHIFT = 8 };
enum { LOWEST_WILDCARD = -2 }; /* the two ABIs use -1 and -2 the opposite ways */

static void describe_buffer(struct look *look, const struct mpich_request_shape *shape, uint64_t request,
                            int op_class, struct view_entry *entry)
{
    uint32_t datatype = look_int(look, request, shape->datatype);
    uint64_t count = look_word(look, request, shape->count), each = 0;
    bool builtin = datatype >> MPICH_STORAGE_SHIFT == MPICH_BUILTIN;
    if (builtin)
        each = (uint8_t)(datatype >> BUILTIN_SIZE_SHIFT);
    else if (count && layout_has(look->layout, MPICH_DATATYPES_DIRECT, MPICH_DATATYPE_BYTES))
        each = look_word(look, mpich_object(look, &mpich_datatypes, datatype), MPICH_DATATYPE_BYTES);
    else if (count)
        entry->detail.flags |= MQSX_BYTES_UNREAD;
    look->damaged |= __builtin_mul_overflow(count, each, &entry->bytes);
    entry->buffer = look_word(look, request, shape->buffer);
    if (builtin && entry->bytes && op_class == mqs_pending_sends) {
        entry->detail.data = entry->buffer;
        entry->detail.data_bytes = entry->bytes;
    }
}

uint32_t mpich_describe_request(struct look *look, const struct mpich_request_shape *shape, uint64_t request,
                                int op_class, struct view_entry *ret)
{
    /* ch3 keeps ranks in 16 bits. */
    int peer = shape->peer == NO_FACT    ? 0
               : shape->peer == CH3_PEER ? (int16_t)look_short(look, request, shape->peer)
                                         : look_int(look, request, shape->peer);
    int tag = look_int(look, request, shape->tag);
    look->damaged |= peer < LOWEST_WILDCARD || tag < LOWEST_WILDCARD;
    *ret = (struct view_entry){
        .local_peer = peer < 0 ? RECORD_ANY : peer,
        .tag = tag < 0 ? RECORD_ANY : tag,
        .detail.sources = shape->source,
    };
    if (op_class == mqs_unexpected_messages)
        shape->describe_arrival(look, request, ret);
    else
        describe_buffer(look, shape, request, op_class, ret);
    if (shape->peer == NO_FACT && op_class == mqs_pending_sends)
        ret->detail.flags |= MQSX_AWAITS_RECEIVER;
    return look_short(look, request, shape->context);
}

int64_t mpich_status_bytes(struct look *look, uint64_t request)
{
    uint64_t high_and_cancelled = (uint32_t)look_int(look, request, MPICH_REQUEST_COUNT_HIGH);
    return (int64_t)(high_and_cancelled >> 1 << 32 |
                     (uint32_t)look_int(look, request, MPICH_REQUEST_COUNT_LOW));
}

uint64_t mpich_receive_order(const struct view_entry *entry, uint64_t *any_source_count)
{
    return entry->local_peer == RECORD_ANY ? 2 * (*any_source_count)++ + 1 : 2 * *any_source_count;
}

void mpich_read_list(struct look *look, const struct mpich_request_shape *shape, enum fact head, int op_class)
{
    struct walk walk = { 0 };
    uint64_t any_source_count = 0;
    for (uint64_t request = look_word(look, 0, head); request && look_step(look, &walk, request);
         request = look_word(look, request, MPICH_REQUEST_NEXT)) {
        look->damaged |= !mpich_is_a(look, request, MPICH_KIND_REQUEST);
        struct view_entry entry;
        uint32_t context = mpich_describe_request(look, shape, request, op_class, &entry);
        entry.order = mpich_receive_order(&entry, &any_source_count);
        mpich_add_entry(look, mpich_find_comm(look, context), context, op_class, &entry);
    }
    look_end_walk(look, op_class);
}
