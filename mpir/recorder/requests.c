#include "mpir/recorder/requests.h"

#include <stdlib.h>

enum { FIRST_SEATS = 512 };

/* A handle keeps its seat after its requests are gone, as MPI soon gives it out again. */
struct seat {
    word handle; /* 0 for a free seat */
    struct operation *newest; /* claimed or not */
    struct operation *first; /* the unclaimed ones, through `next_twin` */
    struct operation *last; /* stale without a first */
};

static struct seat first_seats[FIRST_SEATS];
static struct seat *seats = first_seats;
static uint32_t seat_mask = FIRST_SEATS - 1, seats_taken;

/* The handle's seat, or the free one that it would take. */
static uint32_t seat_number(word handle)
{
    uint32_t number = abi_hash(handle) & seat_mask;
    while (UNLIKELY(seats[number].handle != handle) && seats[number].handle)
        number = (number + 1) & seat_mask;
    return number;
}

static bool is_in_use(const struct seat *seat)
{
    return seat->newest || seat->first;
}

/* Frees the seats that are not in use, and grows the table if that is not enough. */
static bool make_room(void)
{
    struct seat *old = seats;
    uint32_t old_count = seat_mask + 1, in_use = 0;
    for (uint32_t i = 0; i < old_count; i++)
        in_use += is_in_use(&old[i]);
    uint32_t count = in_use > old_count / 8 ? 2 * old_count : old_count;
    struct seat *fresh = calloc(count, sizeof *fresh);
    if (!fresh)
        return false;
    seats = fresh;
    seat_mask = count - 1;
    seats_taken = in_use;
    for (uint32_t i = 0; i < old_count; i++) {
        if (!is_in_use(&old[i]))
            continue;
        uint32_t number = seat_number(old[i].handle);
        seats[number] = old[i];
        if (old[i].newest)
            old[i].newest->seat = number;
    }
    if (old != first_seats)
        free(old);
    return true;
}

RARE static struct seat *take_seat(word handle)
{
    if (!handle || (seats_taken > seat_mask / 2 && !make_room()))
        return NULL;
    struct seat *seat = &seats[seat_number(handle)];
    seat->handle = handle;
    seats_taken++;
    return seat;
}

/* NULL when there is no room. */
static struct seat *seat_of(word handle)
{
    struct seat *seat = &seats[seat_number(handle)];
    return seat->handle ? seat : take_seat(handle);
}

static void make_newest(struct seat *seat, struct operation *request)
{
    seat->newest = request;
    request->seat = seat - seats;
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
    make_newest(seat, request);
    return true;
}

struct operation *requests_find(word handle)
{
    const struct seat *seat = &seats[seat_number(handle)];
    return seat->newest || !seat->first ? seat->newest : seat->last;
}

struct operation *requests_find_unclaimed(word handle)
{
    return seats[seat_number(handle)].first;
}

struct operation *requests_claim(word handle)
{
    struct seat *seat = &seats[seat_number(handle)];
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
    if (!seat->newest)
        make_newest(seat, request);
}

/* Only the newest has its seat's number kept up to date, and only that one needs it. */
void requests_remove(struct operation *request)
{
    if (seats[request->seat].newest == request)
        seats[request->seat].newest = NULL;
}
