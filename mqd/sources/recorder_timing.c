#include "mqd/sources/recorder_timing.h"

#include <string.h>
#include <time.h>

enum { MAX_SITES = 1 << RECORD_TRAIL_BITS, MAX_CELLS = 1 << 14, MAX_SLOTS = 64 };
enum { MAX_OPEN_SPANS = 16, MAX_THREADS = 1 << 10 };

/* Older spans are left out, so that a healthy rank's tables are empty. */
#define RECENT_NS UINT64_C(300000000000)

struct timing_reading {
    struct recorder *recorder;
    const struct debuggee *debuggee;
    uint64_t now;
    struct remote_timing timing;
    struct remote_span spans[MAX_SLOTS + MAX_OPEN_SPANS];
    size_t span_count, open_count;
    char *sites; /* as they lie in the rank */
    bool is_named[MAX_SITES]; /* by a span */
};

/* One system call for a whole array. The caller frees the copy. */
static char *copy_array(const struct timing_reading *reading, enum shape shape, uint64_t array, size_t count)
{
    size_t size = count * recorder_layout_size(reading->recorder->layout, shape);
    char *bytes = debugger_allocate(size + 1);
    if (bytes && !debuggee_read(reading->debuggee, array, bytes, size)) {
        debugger_free(bytes);
        return NULL;
    }
    return bytes;
}

static bool read_header(struct timing_reading *reading, uint64_t address)
{
    struct remote_timing *timing = &reading->timing;
    return recorder_layout_read(reading->recorder->layout, reading->debuggee, SHAPE_TIMING, address, 0,
                                timing) &&
           timing->site_count <= MAX_SITES && timing->cell_count <= MAX_CELLS &&
           timing->span_slots <= MAX_SLOTS;
}

static bool is_long_ago(const struct timing_reading *reading, uint64_t time, uint64_t least_age)
{
    return time < reading->now && reading->now - time >= least_age;
}

/* A thread moves its mark before it changes its row, so the row is read first. */
static bool read_open_spans(struct timing_reading *reading, uint64_t first_thread)
{
    const struct recorder_layout *layout = reading->recorder->layout;
    size_t row_offset = recorder_layout_row_offset(layout, SHAPE_THREAD);
    struct remote_node node = { .next = first_thread };
    for (size_t i = 0; node.next && i < MAX_THREADS && reading->open_count < MAX_OPEN_SPANS; i++) {
        struct record_thread row;
        if (!recorder_layout_read(layout, reading->debuggee, RECORD_THREADS, node.next + row_offset, 0,
                                  &row) ||
            !recorder_layout_read(layout, reading->debuggee, SHAPE_THREAD, node.next, 0, &node))
            return false;
        bool speaks_for_rank = row.call || node.mark >= reading->timing.latest_mark;
        if (row.tid && node.mark && speaks_for_rank && is_long_ago(reading, node.mark, RECORD_LONG_SPAN_NS))
            reading->spans[MAX_SLOTS + reading->open_count++] =
                (struct remote_span){ .began = node.mark,
                                      .cpu_began = node.mark_cpu,
                                      .trail = node.trail,
                                      .tid = row.tid,
                                      .flags = SPAN_RARE | (row.call ? SPAN_IN_CALL : 0) };
    }
    return true;
}

/* A slot that was being written differs between two copies, or has no end. */
static bool read_ended_spans(struct timing_reading *reading)
{
    const struct recorder_layout *layout = reading->recorder->layout;
    size_t slots = reading->timing.span_slots, size = recorder_layout_size(layout, SHAPE_SPAN);
    char *first = copy_array(reading, SHAPE_SPAN, reading->timing.spans, slots);
    char *second = copy_array(reading, SHAPE_SPAN, reading->timing.spans, slots);
    bool whole = first && second;
    for (size_t i = 0; whole && i < slots; i++) {
        struct remote_span *span = &reading->spans[reading->span_count];
        recorder_layout_decode(layout, SHAPE_SPAN, first, i, span);
        if (span->ended && !is_long_ago(reading, span->ended, RECENT_NS) &&
            memcmp(first + i * size, second + i * size, size) == 0)
            reading->span_count++;
    }
    debugger_free(first);
    debugger_free(second);
    return whole;
}

/* They come last, but for those that have ended since. */
static void append_open_spans(struct timing_reading *reading)
{
    for (size_t i = 0; i < reading->open_count; i++) {
        const struct remote_span *open = &reading->spans[MAX_SLOTS + i];
        bool has_ended = false;
        for (size_t j = 0; j < reading->span_count; j++)
            has_ended |= reading->spans[j].tid == open->tid && reading->spans[j].ended > open->began;
        if (!has_ended)
            reading->spans[reading->span_count++] = *open;
    }
}

/* Its call is NULL for a site that the recorder had no room for. */
static bool read_site(struct timing_reading *reading, size_t index, struct remote_site *ret)
{
    *ret = (struct remote_site){ 0 };
    if (index > 0 && index < reading->timing.site_count)
        recorder_layout_decode(reading->recorder->layout, SHAPE_SITE, reading->sites, index, ret);
    return recorder_fetch_name(reading->recorder, reading->debuggee, &ret->call);
}

static size_t trail_site(uint64_t trail, unsigned calls_back)
{
    return (trail >> calls_back * RECORD_TRAIL_BITS) % MAX_SITES;
}

static bool keep_earlier_calls(struct timing_reading *reading, uint64_t trail)
{
    int32_t span = (int32_t)reading->recorder->tables[RECORD_SPANS].count;
    for (unsigned back = RECORD_TRAIL_CALLS - 1; back > 0; back--) {
        struct remote_site site;
        reading->is_named[trail_site(trail, back)] = true;
        if (!read_site(reading, trail_site(trail, back), &site))
            return false;
        struct record_earlier_call row = { span, site.call, site.address };
        if (site.call && !recorder_keep(reading->recorder, RECORD_EARLIER_CALLS, &row))
            return false;
    }
    return true;
}

static bool keep_span(struct timing_reading *reading, const struct remote_span *span)
{
    struct remote_site site, next;
    reading->is_named[trail_site(span->trail, 0)] = true;
    if (!read_site(reading, trail_site(span->trail, 0), &site) || !read_site(reading, span->next_site, &next))
        return false;
    struct record_span row = {
        .tid = span->tid,
        .flags = span->flags & SPAN_ALL_FLAGS,
        .began = span->began,
        .ended = span->ended,
        .cpu_began = span->cpu_began,
        .cpu_ended = span->cpu_ended,
        .call = site.call,
        .site = site.address,
        .next_call = next.call,
        .next_site = next.address,
    };
    return (!(span->flags & SPAN_RARE) || keep_earlier_calls(reading, span->trail)) &&
           recorder_keep(reading->recorder, RECORD_SPANS, &row);
}

/* A side with more long spans than calls has lost some of its cells, and is left out whole. */
static bool keep_tally(struct timing_reading *reading, const struct remote_site *site, uint32_t flags,
                       uint64_t count, uint64_t total_ns)
{
    struct record_tally row = { flags, count, total_ns, site->call, site->address };
    return !site->call || count == 0 || site->long_count[flags] > site->count ||
           recorder_keep(reading->recorder, RECORD_TALLIES, &row);
}

static bool keep_first_buckets(struct timing_reading *reading)
{
    for (size_t i = 1; i < reading->timing.site_count; i++) {
        struct remote_site site;
        if (!reading->is_named[i])
            continue;
        if (!read_site(reading, i, &site))
            return false;
        for (uint32_t flags = 0; flags <= SPAN_IN_CALL; flags++)
            if (!keep_tally(reading, &site, flags, site.count - site.long_count[flags], site.short_ns[flags]))
                return false;
    }
    return true;
}

static bool keep_cells(struct timing_reading *reading)
{
    char *cells = copy_array(reading, SHAPE_CELL, reading->timing.cells, reading->timing.cell_count);
    bool whole = cells != NULL;
    for (size_t i = 1; whole && i < reading->timing.cell_count; i++) {
        struct remote_cell cell;
        struct remote_site site;
        recorder_layout_decode(reading->recorder->layout, SHAPE_CELL, cells, i, &cell);
        if (cell.site < MAX_SITES && reading->is_named[cell.site])
            whole = read_site(reading, cell.site, &site) &&
                    keep_tally(reading, &site, cell.flags & SPAN_IN_CALL, cell.count, cell.total_ns);
    }
    debugger_free(cells);
    return whole;
}

static bool keep_rows(struct timing_reading *reading)
{
    reading->sites = copy_array(reading, SHAPE_SITE, reading->timing.sites, reading->timing.site_count);
    bool whole = reading->sites != NULL;
    for (size_t i = 0; whole && i < reading->span_count; i++)
        whole = keep_span(reading, &reading->spans[i]);
    whole = whole && keep_first_buckets(reading) && keep_cells(reading);
    debugger_free(reading->sites);
    return whole;
}

/* The recorder counts a span before it lists it, so statistics that are read afterwards hold every span. */
bool recorder_read_timing(struct recorder *recorder, const struct debuggee *debuggee,
                          const struct remote_state *state)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    struct timing_reading reading = { .recorder = recorder,
                                      .debuggee = debuggee,
                                      .now = now.tv_sec * UINT64_C(1000000000) + now.tv_nsec };
    const struct remote_timing *timing = &reading.timing;
    if (!read_header(&reading, state->timing))
        return false;
    bool may_be_open = timing->shared || is_long_ago(&reading, timing->latest_mark, RECORD_LONG_SPAN_NS);
    if (!may_be_open &&
        (!timing->latest_span_end || is_long_ago(&reading, timing->latest_span_end, RECENT_NS)))
        return true;
    if ((may_be_open && !read_open_spans(&reading, state->threads)) || !read_ended_spans(&reading))
        return false;
    append_open_spans(&reading);
    return reading.span_count == 0 || (read_header(&reading, state->timing) && keep_rows(&reading));
}
