#include "mpir/recorder/requests.h"

#include "mpir/recorder/heap.h"
#include "mpir/recorder/request_arrays.h"

enum { FIRST_SEATS = 512 };

/* A handle keeps its seat after its requests are gone, as MPI soon gives it out again. */
struct seat {
    word handle; /* 0 for a free seat */
    struct operation *first; /* the unclaimed ones, through `next_twin` */
    struct operation *last; /* stale without a first */
    struct operation *claimed; /* a ring, through `next_twin` and `previous_twin` */
};

static struct seat first_seats[FIRST_SEATS];
static struct seat *seats = first_seats;
static uint32_t seat_mask = FIRST_SEATS - 1, seats_taken;

/* The handle's seat, or the free one that it would take. */
static struct seat *find_seat(word handle)
{
    size_t number = abi_hash(handle) & seat_mask;
    while (UNLIKELY(seats[number].handle != handle) && seats[number].handle)
        number = (number + 1) & seat_mask;
    return &seats[number];
}

/* Frees the seats that have no request, and grows the table if that is not enough. */
static bool make_room(void)
{
    struct seat *old = seats;
    size_t old_count = (size_t)seat_mask + 1, in_use = 0;
    for (size_t i = 0; i < old_count; i++)
        in_use += old[i].first || old[i].claimed;
    size_t count = in_use > old_count / 8 ? 2 * old_count : old_count;
    struct seat *fresh = heap_allocate(count * sizeof *fresh);
    if (!fresh)
        return false;
    seats = fresh;
    seat_mask = count - 1;
    seats_taken = in_use;
    for (size_t i = 0; i < old_count; i++)
        if (old[i].first || old[i].claimed)
            *find_seat(old[i].handle) = old[i];
    if (old != first_seats)
        heap_free(old);
    return true;
}

RARE static struct seat *take_seat(word handle)
{
    if (!handle || (seats_taken > seat_mask / 2 && !make_room()))
        return NULL;
    struct seat *seat = find_seat(handle);
    seat->handle = handle;
    seats_taken++;
    return seat;
}

/* NULL when there is no room. */
static struct seat *seat_of(word handle)
{
    struct seat *seat = find_seat(handle);
    return seat->handle ? seat : take_seat(handle);
}

bool requests_add(struct operation *request, word handle)
{
    struct seat *seat = seat_of(handle);
    if (!seat)
        return false;
    request->request = handle;
    request->next_twin = NULL;
    *(seat->first ? &seat->last->next_twin : &seat->first) = request;
    seat->last = request;
    return true;
}

/* Another thread may cancel a request, or mark its partitions, while one waits for it. */
struct operation *requests_find(word handle)
{
    const struct seat *seat = find_seat(handle);
    return seat->first ? seat->last : seat->claimed ? seat->claimed->previous_twin : NULL;
}

static void join_claimed(struct seat *seat, struct operation *request)
{
    if (!seat->claimed)
        seat->claimed = request->previous_twin = request;
    struct operation *oldest = seat->claimed, *newest = oldest->previous_twin;
    newest->next_twin = oldest->previous_twin = request;
    request->next_twin = oldest;
    request->previous_twin = newest;
}

static void leave_claimed(struct seat *seat, const struct operation *request)
{
    request->previous_twin->next_twin = request->next_twin;
    request->next_twin->previous_twin = request->previous_twin;
    if (seat->claimed == request)
        seat->claimed = request->next_twin == request ? NULL : request->next_twin;
}

bool requests_add_claimed(struct operation *request, word handle)
{
    struct seat *seat = seat_of(handle);
    if (!seat)
        return false;
    request->request = handle;
    join_claimed(seat, request);
    return true;
}

APART static struct operation *take_from_idle_array(struct seat *seat)
{
    struct operation *request = seat->claimed;
    while (!request->array || request->array->busy)
        if ((request = request->next_twin) == seat->claimed)
            return NULL;
    seat->claimed = request->next_twin; /* the next search starts there */
    request_arrays_remove(request);
    return request;
}

struct operation *requests_claim(word handle)
{
    struct seat *seat = find_seat(handle);
    struct operation *request = seat->first;
    if (UNLIKELY(!request))
        return seat->claimed ? take_from_idle_array(seat) : NULL;
    seat->first = request->next_twin;
    join_claimed(seat, request);
    return request;
}

void requests_remove(struct operation *request)
{
    leave_claimed(find_seat(request->request), request);
}

void requests_give_back(struct operation *request)
{
    struct seat *seat = find_seat(request->request);
    leave_claimed(seat, request);
    request->next_twin = seat->first;
    if (!seat->first)
        seat->last = request;
    seat->first = request;
}
