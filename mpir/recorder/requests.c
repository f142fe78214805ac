#include "mpir/recorder/requests.h"

#include <stdlib.h>

enum { FIRST_SEATS = 512 };

/* A handle keeps its seat after its requests are gone, as MPI soon gives it out again. */
struct seat {
    word handle; /* 0 for a free seat */
    struct operation *first; /* the unclaimed ones, through `next_twin` */
    struct operation *last; /* stale without a first */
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
        in_use += old[i].first != NULL;
    size_t count = in_use > old_count / 8 ? 2 * old_count : old_count;
    struct seat *fresh = calloc(count, sizeof *fresh);
    if (!fresh)
        return false;
    seats = fresh;
    seat_mask = count - 1;
    seats_taken = in_use;
    for (size_t i = 0; i < old_count; i++)
        if (old[i].first)
            *find_seat(old[i].handle) = old[i];
    if (old != first_seats)
        free(old);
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
    if (seat->first)
        return seat->last;
    struct operation *claimed = NULL;
    for (struct operation *listed = recorder_state.operations; handle && listed; listed = listed->next)
        if (listed->request == handle)
            claimed = listed;
    return claimed;
}

struct operation *requests_find_unclaimed(word handle)
{
    return find_seat(handle)->first;
}

struct operation *requests_claim(word handle)
{
    struct seat *seat = find_seat(handle);
    struct operation *request = seat->first;
    if (request)
        seat->first = request->next_twin;
    return request;
}

void requests_give_back(struct operation *request)
{
    struct seat *seat = seat_of(request->request);
    if (!seat) {
        state_set_flag(PROCESS_LOST_TRACK);
        return;
    }
    request->next_twin = seat->first;
    if (!seat->first)
        seat->last = request;
    seat->first = request;
}
