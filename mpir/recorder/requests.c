#include "mpir/recorder/requests.h"

#include "mpir/recorder/fastpath/request_arrays.h"
#include "mpir/recorder/private_heap.h"

enum { INITIAL_SLOTS = 512 };

/* A handle keeps its slot after its requests are gone, because MPI soon reuses it. */
struct handle_slot {
    word handle; /* 0 for a free slot */
    struct operation *first; /* the unclaimed ones, through `next_with_handle` */
    struct operation *last; /* stale without a first */
    struct operation *claimed; /* a ring, through `next_with_handle` and `previous_with_handle` */
};

static struct handle_slot initial_slots[INITIAL_SLOTS];
static struct handle_slot *slots = initial_slots;
static uint32_t slot_mask = INITIAL_SLOTS - 1, slots_used;

/* Returns the handle's slot, or the free one that it would take. */
static struct handle_slot *find_slot(word handle)
{
    size_t number = abi_hash(handle) & slot_mask;
    while (UNLIKELY(slots[number].handle != handle) && slots[number].handle)
        number = (number + 1) & slot_mask;
    return &slots[number];
}

/* Frees the slots that have no request, and grows the table if that is not enough. */
static bool make_room(void)
{
    struct handle_slot *old = slots;
    size_t old_count = (size_t)slot_mask + 1, in_use = 0;
    for (size_t i = 0; i < old_count; i++)
        in_use += old[i].first || old[i].claimed;
    size_t count = in_use > old_count / 8 ? 2 * old_count : old_count;
    struct handle_slot *fresh = private_heap_alloc(count * sizeof *fresh);
    if (!fresh)
        return false;
    slots = fresh;
    slot_mask = count - 1;
    slots_used = in_use;
    for (size_t i = 0; i < old_count; i++)
        if (old[i].first || old[i].claimed)
            *find_slot(old[i].handle) = old[i];
    if (old != initial_slots)
        private_heap_free(old);
    return true;
}

COLD static struct handle_slot *add_slot(word handle)
{
    if (!handle || (slots_used > slot_mask / 2 && !make_room()))
        return NULL;
    struct handle_slot *slot = find_slot(handle);
    slot->handle = handle;
    slots_used++;
    return slot;
}

/* Returns NULL when there is no room. */
static struct handle_slot *slot_of(word handle)
{
    struct handle_slot *slot = find_slot(handle);
    return slot->handle ? slot : add_slot(handle);
}

bool requests_add(struct operation *request, word handle)
{
    struct handle_slot *slot = slot_of(handle);
    if (!slot)
        return false;
    request->request = handle;
    request->next_with_handle = NULL;
    *(slot->first ? &slot->last->next_with_handle : &slot->first) = request;
    slot->last = request;
    return true;
}

/* Another thread may cancel a request, or mark its partitions, while one waits for it. */
struct operation *requests_find(word handle)
{
    const struct handle_slot *slot = find_slot(handle);
    return slot->first ? slot->last : slot->claimed ? slot->claimed->previous_with_handle : NULL;
}

static void add_to_claimed(struct handle_slot *slot, struct operation *request)
{
    if (!slot->claimed)
        slot->claimed = request->previous_with_handle = request;
    struct operation *oldest = slot->claimed, *newest = oldest->previous_with_handle;
    newest->next_with_handle = oldest->previous_with_handle = request;
    request->next_with_handle = oldest;
    request->previous_with_handle = newest;
}

static void remove_from_claimed(struct handle_slot *slot, const struct operation *request)
{
    request->previous_with_handle->next_with_handle = request->next_with_handle;
    request->next_with_handle->previous_with_handle = request->previous_with_handle;
    if (slot->claimed == request)
        slot->claimed = request->next_with_handle == request ? NULL : request->next_with_handle;
}

bool requests_add_claimed(struct operation *request, word handle)
{
    struct handle_slot *slot = slot_of(handle);
    if (!slot)
        return false;
    request->request = handle;
    add_to_claimed(slot, request);
    return true;
}

NOINLINE static struct operation *take_from_idle_array(struct handle_slot *slot)
{
    struct operation *request = slot->claimed;
    while (!request->array || request->array->busy)
        if ((request = request->next_with_handle) == slot->claimed)
            return NULL;
    slot->claimed = request->next_with_handle; /* the next search starts there */
    request_arrays_remove(request);
    return request;
}

struct operation *requests_claim(word handle)
{
    struct handle_slot *slot = find_slot(handle);
    struct operation *request = slot->first;
    if (UNLIKELY(!request))
        return slot->claimed ? take_from_idle_array(slot) : NULL;
    slot->first = request->next_with_handle;
    add_to_claimed(slot, request);
    return request;
}

void requests_remove(struct operation *request)
{
    remove_from_claimed(find_slot(request->request), request);
}

void requests_unclaim(struct operation *request)
{
    struct handle_slot *slot = find_slot(request->request);
    remove_from_claimed(slot, request);
    request->next_with_handle = slot->first;
    if (!slot->first)
        slot->last = request;
    slot->first = request;
}
