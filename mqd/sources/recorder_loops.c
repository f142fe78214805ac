/* A loop's exit is a place that the rank used to come back to between its stays in the loop. */
#include "mqd/sources/recorder_loops.h"

enum { MAX_SITES = 1 << RECORD_TRAIL_BITS, MAX_LOOP_CALLS = 16 };
enum { MIN_CALL_RATIO = 100, MIN_TIME_RATIO = 10 };

#define MIN_STAY_NS UINT64_C(1000000000)

/* The recorder dates a call up to one period late, by a clock that is up to one tick behind. */
#define TIME_ERROR_NS (UINT64_C(2) * RECORD_LOOP_PERIOD_NS)

struct places {
    struct remote_place *all; /* the sites, and then the paths */
    size_t site_count, count;
    uint64_t serial, time; /* of the rank's latest call */
};

static uint64_t larger(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static uint64_t excess(uint64_t value, uint64_t limit)
{
    return value > limit ? value - limit : 0;
}

static bool copy_places(const struct recorder *recorder, const struct debuggee *debuggee, uint64_t address,
                        size_t count, struct remote_place *ret)
{
    size_t size = count * recorder_layout_size(recorder->layout, RECORDER_TYPE_PLACE);
    char *bytes = debugger_allocate(size + 1);
    bool ok = bytes && (size == 0 || debuggee_read(debuggee, address, bytes, size));
    for (size_t i = 0; ok && i < count; i++)
        recorder_layout_decode(recorder->layout, RECORDER_TYPE_PLACE, bytes, i, &ret[i]);
    debugger_free(bytes);
    return ok;
}

/* A loop's places are those that the rank has reached in the second half of the time since the exit. */
static bool is_in_loop(const struct places *places, const struct remote_place *exit,
                       const struct remote_place *place)
{
    return place->first_time && place->last_time > places->time - (places->time - exit->last_time) / 2;
}

/* Returns how many times as long as before a stay is: by its calls, or by its time if its polls all fail. */
static uint64_t ratio_of(uint64_t calls, uint64_t most_calls, const struct record_loop *loop, bool only_polls)
{
    uint64_t time_ratio = loop->lasted_ns / larger(loop->longest_ns, 1);
    return time_ratio < MIN_TIME_RATIO ? 0 : only_polls ? time_ratio : calls / larger(most_calls, 1);
}

/* Returns whether the rank is overdue at `exit`, and has since been only where it used to be in between. */
static bool measure_loop(const struct places *places, const struct remote_place *exit,
                         struct record_loop *ret)
{
    *ret = (struct record_loop){ .lasted_ns = places->time - exit->last_time,
                                 .longest_ns = exit->longest_gap_ns + TIME_ERROR_NS };
    if (exit->last == exit->first || ret->lasted_ns < MIN_STAY_NS ||
        ret->lasted_ns / MIN_TIME_RATIO < ret->longest_ns)
        return false;
    uint64_t first = exit->first, first_time = exit->first_time, began = exit->last, longest_absence = 0;
    bool only_polls = true;
    /* The newest places come first, since one that is new rules the loop out. */
    for (const struct remote_place *place = places->all + places->count; place-- > places->all;) {
        if (place->first_time && place->first > exit->last)
            return false;
        if (is_in_loop(places, exit, place)) {
            first = first < place->first ? first : place->first;
            first_time = first_time < place->first_time ? first_time : place->first_time;
            longest_absence = larger(longest_absence, place->longest_gap);
            only_polls &= place->polls && place->last == places->serial;
        } else if (place->last > began) {
            began = place->last;
            ret->lasted_ns = places->time - place->last_time;
        }
    }
    /* The rank may also have been in the loop before the exit's first call, and after its last. */
    uint64_t most_calls = larger(exit->longest_gap, larger(exit->first - first, began - exit->last));
    uint64_t outer_ns =
        larger(exit->first_time - first_time, excess(places->time - exit->last_time, ret->lasted_ns));
    ret->longest_ns = larger(ret->longest_ns, outer_ns + TIME_ERROR_NS);
    uint64_t calls = excess(places->serial, began), longest = larger(most_calls, longest_absence);
    ret->ratio = ratio_of(calls, most_calls, ret, only_polls);
    ret->stays = (excess(exit->last, first) + longest / 2) / larger(longest, 1);
    return ret->ratio >= MIN_CALL_RATIO && ret->stays >= RECORD_LOOP_MIN_STAYS &&
           ret->lasted_ns >= MIN_STAY_NS;
}

/* Of several exits, that which has the most earlier stays to show is the best witness. */
static const struct remote_place *find_exit(const struct places *places, struct record_loop *ret)
{
    const struct remote_place *best = NULL;
    for (const struct remote_place *exit = places->all + 1; exit < places->all + places->count; exit++) {
        struct record_loop loop;
        if (exit->first_time && measure_loop(places, exit, &loop) && (!best || loop.stays > ret->stays)) {
            best = exit;
            *ret = loop;
        }
    }
    /* Site 0 stands for all for which there was no room. */
    return best && !is_in_loop(places, best, places->all) ? best : NULL;
}

static bool read_call(struct recorder *recorder, const struct debuggee *debuggee,
                      const struct remote_timing *timing, const struct remote_place *place,
                      struct record_loop_call *ret)
{
    struct remote_site site = { 0 };
    if (place->site >= timing->site_count ||
        !recorder_layout_read(recorder->layout, debuggee, RECORDER_TYPE_SITE, timing->sites, place->site,
                              &site))
        return false;
    *ret = (struct record_loop_call){ site.call, site.address, place->path_id, NULL };
    return recorder_fetch_name(recorder, debuggee, &ret->call);
}

static bool add_rows(struct recorder *recorder, const struct debuggee *debuggee,
                     const struct remote_timing *timing, const struct places *places)
{
    struct record_loop loop;
    struct record_loop_call call;
    const struct remote_place *exit = find_exit(places, &loop);
    if (!exit)
        return true;
    for (size_t i = 1; i < places->count; i++)
        loop.call_count += is_in_loop(places, exit, &places->all[i]);
    for (size_t i = 1, left = loop.call_count; i < places->count; i++)
        if (is_in_loop(places, exit, &places->all[i]) && left-- <= MAX_LOOP_CALLS &&
            !(read_call(recorder, debuggee, timing, &places->all[i], &call) &&
              recorder_add_row(recorder, RECORD_LOOP_CALLS, &call)))
            return false;
    return read_call(recorder, debuggee, timing, exit, &loop.exit) &&
           recorder_add_row(recorder, RECORD_LOOPS, &loop);
}

/* A place whose latest call is not dated yet was reached just now. */
static void find_latest_call(struct places *places, uint64_t latest_mark)
{
    places->time = latest_mark;
    for (const struct remote_place *place = places->all; place < places->all + places->count; place++) {
        places->serial = larger(places->serial, place->last);
        places->time = larger(places->time, place->last_time);
    }
    for (struct remote_place *place = places->all; place < places->all + places->count; place++)
        if (place->dated != place->last)
            place->last_time = places->time;
}

bool recorder_read_loop(struct recorder *recorder, const struct debuggee *debuggee,
                        const struct remote_timing *timing)
{
    if (timing->site_count > MAX_SITES || timing->path_count > MAX_SITES)
        return false;
    /* A rank that was in no long loop a moment ago costs no reading. */
    if (timing->shared || timing->site_count == 0 || timing->latest_mark - recorder->no_loop_at < MIN_STAY_NS)
        return true;
    struct places places = { .site_count = timing->site_count,
                             .count = timing->site_count + timing->path_count };
    uint64_t paths = timing->places + MAX_SITES * recorder_layout_size(recorder->layout, RECORDER_TYPE_PLACE);
    places.all = debugger_allocate(places.count * sizeof *places.all);
    bool ok = places.all && copy_places(recorder, debuggee, timing->places, places.site_count, places.all) &&
              copy_places(recorder, debuggee, paths, timing->path_count, places.all + places.site_count);
    if (ok)
        find_latest_call(&places, timing->latest_mark);
    ok = ok && add_rows(recorder, debuggee, timing, &places);
    if (recorder->tables[RECORD_LOOPS].count == 0)
        recorder->no_loop_at = timing->latest_mark;
    debugger_free(places.all);
    return ok;
}
