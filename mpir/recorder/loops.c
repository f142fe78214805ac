/* Threads may race here. The DLL ignores the places of a rank in which more than one has made calls. */
#include "mpir/recorder/loops.h"

mpiwhy_place loop_places[LOOP_PLACES];

void loops_enter(struct thread_state *thread, unsigned site)
{
    uint32_t path = thread->next_path, number = path > 0 && path < LOOP_SITES ? LOOP_SITES + path : site;
    mpiwhy_place *place = &loop_places[number];
    thread->next_path = 0;
    if (UNLIKELY(!place->first_time)) {
        place->first = place->last = thread->row.serial;
        place->site = site;
        place->path_id = number >= LOOP_SITES ? thread->next_path_id : 0;
        place->first_time = place->last_time = thread->mark;
        if (number >= LOOP_SITES + timing_state.path_count)
            timing_state.path_count = path + 1;
    }
    /* A poll that fails leaves the serial as it is. */
    place->dated = UINT64_MAX;
    place->polls = thread->row.failed_polls > 0;
    loops_count(thread, number);
}

static void update_times(mpiwhy_place *places, uint32_t count, uint64_t time)
{
    for (mpiwhy_place *place = places; place < places + count; place++) {
        if (place->dated == place->last || time < place->last_time)
            continue;
        if (time - place->last_time > place->longest_gap_ns)
            place->longest_gap_ns = time - place->last_time;
        place->last_time = time;
        place->dated = place->last;
    }
}

void loops_update_times(uint64_t time)
{
    update_times(loop_places, timing_state.site_count, time);
    update_times(loop_places + LOOP_SITES, timing_state.path_count, time);
}
