#include "mqd/sources/recorder_timing.h"

#include "mqd/sources/recorder_loops.h"

#include <string.h>
#include <time.h>

enum { MAX_SITES = 1 << RECORD_TRAIL_BITS, MAX_CELLS = 1 << 14, MAX_SLOTS = 64 };
enum { MAX_OPEN_SPANS = 16, MAX_THREADS = 1 << 10 };

/* Older spans are left out, so that a healthy rank's tables are empty. */
#define RECENT_NS UINT64_C(300000000000)

struct timing_reader {
    struct recorder *recorder;
    const struct debuggee *debuggee;
    uint64_t now;
    struct remote_timing timing;
    struct remote_span spans[MAX_SLOTS + MAX_OPEN_SPANS];
    size_t span_count, open_count;
    char *sites; /* as they lie in the rank */
    bool is_named[MAX_SITES]; /* by a span */
};

/* Copies a whole array with one read. The caller frees the copy. */
static char *copy_array(const struct timing_reader *reader, enum recorder_type type_id, uint64_t array,
                        size_t count)
{
    size_t size = count * recorder_layout_size(reader->recorder->layout, type_id);
    char *bytes = debugger_allocate(size + 1);
    if (bytes && !debuggee_read(reader->debuggee, array, bytes, size)) {
        debugger_free(bytes);
        return NULL;
    }
    return bytes;
}

static bool read_header(struct timing_reader *reader, uint64_t address)
{
    struct remote_timing *timing = &reader->timing;
    return recorder_layout_read(reader->recorder->layout, reader->debuggee, RECORDER_TYPE_TIMING, address, 0,
                                timing) &&
           timing->site_count <= MAX_SITES && timing->cell_count <= MAX_CELLS &&
           timing->span_slots <= MAX_SLOTS;
}

static bool is_older_than(const struct timing_reader *reader, uint64_t time, uint64_t least_age)
{
    return time < reader->now && reader->now - time >= least_age;
}

/* A thread moves its mark before it changes its row, so the row is read first. */
static bool read_open_spans(struct timing_reader *reader, uint64_t first_thread)
{
    const struct recorder_layout *layout = reader->recorder->layout;
    size_t row_offset = recorder_layout_row_offset(layout, RECORDER_TYPE_THREAD);
    struct remote_node node = { .next = first_thread };
    for (size_t i = 0; node.next && i < MAX_THREADS && reader->open_count < MAX_OPEN_SPANS; i++) {
        struct record_thread row;
        if (!recorder_layout_read(layout, reader->debuggee, RECORD_THREADS, node.next + row_offset, 0,
                                  &row) ||
            !recorder_layout_read(layout, reader->debuggee, RECORDER_TYPE_THREAD, node.next, 0, &node))
            return false;
        bool is_ranks_latest = row.call || node.mark >= reader->timing.latest_mark;
        if (row.tid && node.mark && is_ranks_latest && is_older_than(reader, node.mark, RECORD_LONG_SPAN_NS))
            reader->spans[MAX_SLOTS + reader->open_count++] =
                (struct remote_span){ .began = node.mark,
                                      .cpu_began = node.mark_cpu,
                                      .trail = node.trail,
                                      .tid = row.tid,
                                      .flags = SPAN_RARE | (row.call ? SPAN_IN_CALL : 0) };
    }
    return true;
}

/* A slot that was being written differs between two copies, or has no end. */
static bool read_ended_spans(struct timing_reader *reader)
{
    const struct recorder_layout *layout = reader->recorder->layout;
    size_t slots = reader->timing.span_slots, size = recorder_layout_size(layout, RECORDER_TYPE_SPAN);
    char *first = copy_array(reader, RECORDER_TYPE_SPAN, reader->timing.spans, slots);
    char *second = copy_array(reader, RECORDER_TYPE_SPAN, reader->timing.spans, slots);
    bool ok = first && second;
    for (size_t i = 0; ok && i < slots; i++) {
        struct remote_span *span = &reader->spans[reader->span_count];
        recorder_layout_decode(layout, RECORDER_TYPE_SPAN, first, i, span);
        if (span->ended && !is_older_than(reader, span->ended, RECENT_NS) &&
            memcmp(first + i * size, second + i * size, size) == 0)
            reader->span_count++;
    }
    debugger_free(first);
    debugger_free(second);
    return ok;
}

/* The open spans come last. Those that have ended since they were read are left out. */
static void append_open_spans(struct timing_reader *reader)
{
    for (size_t i = 0; i < reader->open_count; i++) {
        const struct remote_span *open = &reader->spans[MAX_SLOTS + i];
        bool has_ended = false;
        for (size_t j = 0; j < reader->span_count; j++)
            has_ended |= reader->spans[j].tid == open->tid && reader->spans[j].ended > open->began;
        if (!has_ended)
            reader->spans[reader->span_count++] = *open;
    }
}

/* The call is NULL for a site that the recorder had no room for. */
static bool read_site(struct timing_reader *reader, size_t index, struct remote_site *ret)
{
    *ret = (struct remote_site){ 0 };
    if (index > 0 && index < reader->timing.site_count)
        recorder_layout_decode(reader->recorder->layout, RECORDER_TYPE_SITE, reader->sites, index, ret);
    return recorder_fetch_name(reader->recorder, reader->debuggee, &ret->call);
}

static size_t trail_site(uint64_t trail, unsigned calls_back)
{
    return (trail >> calls_back * RECORD_TRAIL_BITS) % MAX_SITES;
}

static bool add_earlier_calls(struct timing_reader *reader, uint64_t trail)
{
    int32_t span = (int32_t)reader->recorder->tables[RECORD_SPANS].count;
    for (unsigned back = RECORD_TRAIL_CALLS - 1; back > 0; back--) {
        struct remote_site site;
        reader->is_named[trail_site(trail, back)] = true;
        if (!read_site(reader, trail_site(trail, back), &site))
            return false;
        struct record_earlier_call row = { span, site.call, site.address };
        if (site.call && !recorder_add_row(reader->recorder, RECORD_EARLIER_CALLS, &row))
            return false;
    }
    return true;
}

static bool add_span(struct timing_reader *reader, const struct remote_span *span)
{
    struct remote_site site, next;
    reader->is_named[trail_site(span->trail, 0)] = true;
    if (!read_site(reader, trail_site(span->trail, 0), &site) || !read_site(reader, span->next_site, &next))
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
    return (!(span->flags & SPAN_RARE) || add_earlier_calls(reader, span->trail)) &&
           recorder_add_row(reader->recorder, RECORD_SPANS, &row);
}

/* A histogram with more long spans than calls has lost some of its cells, and is left out. */
static bool add_tally(struct timing_reader *reader, const struct remote_site *site, uint32_t flags,
                      uint64_t count, uint64_t total_ns)
{
    struct record_tally row = { flags, count, total_ns, site->call, site->address };
    return !site->call || count == 0 || site->long_count[flags] > site->count ||
           recorder_add_row(reader->recorder, RECORD_TALLIES, &row);
}

static bool add_first_buckets(struct timing_reader *reader)
{
    for (size_t i = 1; i < reader->timing.site_count; i++) {
        struct remote_site site;
        if (!reader->is_named[i])
            continue;
        if (!read_site(reader, i, &site))
            return false;
        for (uint32_t flags = 0; flags <= SPAN_IN_CALL; flags++)
            if (!add_tally(reader, &site, flags, site.count - site.long_count[flags], site.short_ns[flags]))
                return false;
    }
    return true;
}

static bool add_cells(struct timing_reader *reader)
{
    char *cells = copy_array(reader, RECORDER_TYPE_CELL, reader->timing.cells, reader->timing.cell_count);
    bool ok = cells != NULL;
    for (size_t i = 1; ok && i < reader->timing.cell_count; i++) {
        struct remote_cell cell;
        struct remote_site site;
        recorder_layout_decode(reader->recorder->layout, RECORDER_TYPE_CELL, cells, i, &cell);
        if (cell.site < MAX_SITES && reader->is_named[cell.site])
            ok = read_site(reader, cell.site, &site) &&
                 add_tally(reader, &site, cell.flags & SPAN_IN_CALL, cell.count, cell.total_ns);
    }
    debugger_free(cells);
    return ok;
}

static bool add_rows(struct timing_reader *reader)
{
    reader->sites = copy_array(reader, RECORDER_TYPE_SITE, reader->timing.sites, reader->timing.site_count);
    bool ok = reader->sites != NULL;
    for (size_t i = 0; ok && i < reader->span_count; i++)
        ok = add_span(reader, &reader->spans[i]);
    ok = ok && add_first_buckets(reader) && add_cells(reader);
    debugger_free(reader->sites);
    return ok;
}

/* The recorder counts a span before it lists it, so statistics that are read afterwards hold every span. */
bool recorder_read_timing(struct recorder *recorder, const struct debuggee *debuggee,
                          const struct remote_state *state)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    struct timing_reader reader = { .recorder = recorder,
                                    .debuggee = debuggee,
                                    .now = now.tv_sec * UINT64_C(1000000000) + now.tv_nsec };
    const struct remote_timing *timing = &reader.timing;
    if (!read_header(&reader, state->timing) || !recorder_read_loop(recorder, debuggee, timing))
        return false;
    bool may_be_open = timing->shared || is_older_than(&reader, timing->latest_mark, RECORD_LONG_SPAN_NS);
    if (!may_be_open &&
        (!timing->latest_span_end || is_older_than(&reader, timing->latest_span_end, RECENT_NS)))
        return true;
    if ((may_be_open && !read_open_spans(&reader, state->threads)) || !read_ended_spans(&reader))
        return false;
    append_open_spans(&reader);
    return reader.span_count == 0 || (read_header(&reader, state->timing) && add_rows(&reader));
}
