#include "mpir/recorder/fastpath/request_arrays.h"

#include "mpir/recorder/operations.h"
#include "mpir/recorder/private_heap.h"
#include "mpir/recorder/requests.h"

#include <string.h>

enum { IDLE_ARRAYS = 8, HANDLES_PER_COMPARISON = 256 };

static void set_handle(struct request_array *array, int index, word handle)
{
    if (abi.handle_bytes == sizeof(uint32_t))
        ((uint32_t *)array->handles)[index] = handle;
    else
        ((word *)array->handles)[index] = handle;
}

/* Requests only ever move towards the start, so the search goes down from `array_index`. */
void request_arrays_remove(struct operation *request)
{
    struct request_array *array = request->array;
    int index = request->array_index < array->count ? request->array_index : array->count - 1;
    while (array->requests[index] != request)
        index--;
    array->requests[index] = NULL;
    set_handle(array, index, abi.request_null);
    array->claimed--;
    for (; request; request = request->sibling) {
        request->waiter_serial = array->serial;
        request->array = NULL;
    }
}

static void unclaim_at(struct request_array *array, int index)
{
    struct operation *request = array->requests[index];
    if (request) {
        request->array_index = index;
        request_arrays_remove(request);
        requests_unclaim(request);
    }
}

static void claim_at(struct request_array *array, int index, const struct call *call)
{
    word handle = call_request_handle(call, index);
    struct operation *request = requests_claim(handle);
    array->has_unknown_request |= !request && handle != abi.request_null;
    if (!request)
        return;
    array->requests[index] = request;
    set_handle(array, index, handle);
    array->claimed++;
    array->needs_status |= operations_need_status(request);
    request->array_index = index;
    operations_await(request, call->thread);
    for (; request; request = request->sibling)
        request->array = array;
}

static void set_count(struct request_array *array, int count)
{
    while (array->count > count) {
        unclaim_at(array, array->count - 1);
        array->count--;
    }
    for (; array->count < count; array->count++) {
        array->requests[array->count] = NULL;
        set_handle(array, array->count, abi.request_null);
    }
}

/* All the arrays share one block, whose pages take memory only when they are used. */
static bool reserve(struct request_array *array, int count)
{
    if (count <= array->capacity)
        return true;
    size_t capacity = count < INT32_MAX / 2 ? 2 * count : count;
    struct operation **requests =
        private_heap_alloc(capacity * (sizeof(void *) + MAX_STATUS_BYTES + sizeof(word) + sizeof(int)));
    if (!requests)
        return false;
    char *statuses = (char *)(requests + capacity), *handles = statuses + capacity * MAX_STATUS_BYTES;
    if (array->count > 0) {
        memcpy(requests, array->requests, array->count * sizeof(void *));
        memcpy(handles, array->handles, array->count * abi.handle_bytes);
    }
    private_heap_free(array->requests);
    array->capacity = (int)capacity;
    array->requests = requests;
    array->statuses = statuses;
    array->handles = handles;
    array->changes = (int *)(handles + capacity * sizeof(word));
    return true;
}

/* Returns the first index from `index` on at which the handles differ, or `count`. */
static int next_change(const struct request_array *array, const char *handles, int index, int count)
{
    size_t size = abi.handle_bytes;
    if (index < count && abi_handle_at(handles, index) != abi_handle_at(array->handles, index))
        return index;
    for (int step = HANDLES_PER_COMPARISON; step > 1; step /= 16)
        while (count - index >= step &&
               memcmp(handles + index * size, array->handles + index * size, step * size) == 0)
            index += step;
    while (index < count && abi_handle_at(handles, index) == abi_handle_at(array->handles, index))
        index++;
    return index;
}

/* Whether the program seems to have erased a finished request, and moved up the rest. A wrong guess only
 * costs time. */
static bool was_erased(const struct request_array *array, const void *handles, int index, int count)
{
    if (array->requests[index] || index + 1 >= count || !array->requests[index + 1])
        return false;
    word next = abi_handle_at(array->handles, index + 1);
    return abi_handle_at(handles, index) == next && abi_handle_at(handles, index + 1) != next;
}

static void erase_at(struct request_array *array, int index)
{
    size_t size = abi.handle_bytes, moved = array->count - index - 1;
    memmove(array->requests + index, array->requests + index + 1, moved * sizeof(void *));
    memmove(array->handles + index * size, array->handles + (index + 1) * size, moved * size);
    array->requests[array->count - 1] = NULL;
    set_handle(array, array->count - 1, abi.request_null);
}

/* Unclaims all the changed requests before it claims any, since a request may only have moved. */
static void follow_changes(struct request_array *array, const struct call *call)
{
    enum { MAX_ERASURES = 8 }; /* each moves the rest of the array */
    const char *handles = POINTER(call, requests);
    int count = call_request_count(call), change_count = 0, erasures = 0;
    if (count > array->count)
        set_count(array, count);
    for (int index = 0; (index = next_change(array, handles, index, count)) < count;) {
        if (erasures < MAX_ERASURES && was_erased(array, handles, index, count)) {
            erase_at(array, index);
            erasures++;
        } else {
            unclaim_at(array, index);
            array->changes[change_count++] = index++;
        }
    }
    set_count(array, count);
    array->has_unknown_request = false;
    array->needs_status &= array->claimed > 0;
    for (int i = 0; i < change_count; i++)
        claim_at(array, array->changes[i], call);
}

/* Chooses the array that was last used at that address, or else an empty one, or else the least recently
 * used. */
static struct request_array *array_for(struct thread_state *thread, const void *address)
{
    struct request_array **chosen = NULL;
    int idle = 0;
    bool is_good_fit = false;
    for (struct request_array **link = &thread->arrays; *link; link = &(*link)->next) {
        if ((*link)->busy)
            continue;
        idle++;
        if (!is_good_fit || (*link)->address == address)
            chosen = link;
        is_good_fit |= (*link)->address == address || (*link)->claimed == 0;
    }
    struct request_array *array;
    if (chosen && (is_good_fit || idle >= IDLE_ARRAYS)) {
        array = *chosen;
        *chosen = array->next;
    } else if (!(array = private_heap_alloc(sizeof *array))) {
        return NULL;
    }
    array->address = address;
    array->next = thread->arrays;
    thread->arrays = array;
    return array;
}

__attribute__((flatten)) NOINLINE struct request_array *request_arrays_open(const struct call *call)
{
    struct request_array *array = array_for(call->thread, POINTER(call, requests));
    if (!array || !reserve(array, call_request_count(call)))
        return NULL;
    array->busy = true;
    follow_changes(array, call);
    array->serial = call->thread->row.serial;
    return array;
}

void request_arrays_discard(struct thread_state *thread)
{
    while (thread->arrays) {
        struct request_array *array = thread->arrays;
        thread->arrays = array->next;
        set_count(array, 0);
        private_heap_free(array->requests);
        private_heap_free(array);
    }
}
