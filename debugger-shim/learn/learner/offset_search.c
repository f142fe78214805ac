#include "learn/learner/offset_search.h"

#include "learn/learner/learner.h"
#include "learn/learner/test_pattern.h"

#include <stdlib.h>
#include <string.h>

struct layout learned;

static struct offset_search search_new(uint64_t size, size_t width)
{
    struct offset_search search = { .candidates = malloc((size / width + 1) * sizeof(uint64_t)),
                                    .width = width };
    if (!search.candidates)
        fail("out of memory");
    return search;
}

struct offset_search search_members(uint64_t size, size_t width)
{
    struct offset_search search = search_new(size, width);
    for (uint64_t offset = 0; offset + width <= size; offset += width)
        search.candidates[search.count++] = offset;
    return search;
}

struct offset_search search_globals(void)
{
    struct address_range data = self_library_data();
    struct offset_search search = search_new(data.size, sizeof(uint64_t));
    const uint64_t *words = (const uint64_t *)data.start;
    for (size_t i = 0; i < data.size / sizeof *words; i++)
        if (words[i])
            search.candidates[search.count++] = (uint64_t)&words[i];
    return search;
}

void search_value(struct offset_search *search, uint64_t object, uint64_t value)
{
    uint64_t mask = UINT64_MAX >> (64 - 8 * search->width);
    SEARCH_KEEP(search, peek(object + at, search->width) == (value & mask));
}

size_t search_end(struct offset_search *search, uint64_t *ret, size_t room)
{
    size_t left = search->tested ? search->count : 0;
    for (size_t i = 0; i < left && i < room; i++)
        ret[i] = search->candidates[i];
    free(search->candidates);
    return left;
}

uint64_t learn_unique(enum layout_item item, struct offset_search *search)
{
    uint64_t value = 0;
    size_t left = search_end(search, &value, 1);
    if (left != 1)
        fail("%zu offsets fit %s", left, layout_item_name(item));
    learn_value(item, value);
    return value;
}

bool learn_if_unique(enum layout_item item, struct offset_search *search)
{
    uint64_t value = 0;
    bool unique = search_end(search, &value, 1) == 1;
    if (unique)
        learn_value(item, value);
    return unique;
}

void learn_value(enum layout_item item, uint64_t value)
{
    layout_set(&learned, item, value);
}

void forget_items(enum layout_item first, enum layout_item last)
{
    for (enum layout_item item = first; item <= last; item++)
        learned.known[item] = false;
}

struct scan *scan_self(void)
{
    static struct scan scan = { .debuggee = &self, .layout = &learned };
    memset(scan.block_numbers, 0, sizeof scan.block_numbers);
    scan.damaged = false;
    return &scan;
}

bool chain_reaches(uint64_t node, uint64_t next, uint64_t goal)
{
    for (int steps = 0; node && node != goal && steps < TEST_OPERATIONS; steps++)
        node = peek(node + next, sizeof node);
    return node == goal;
}

bool controls_result(uint64_t member, size_t size, uint64_t original, uint64_t trial, const char *accessor,
                     uintptr_t handle, int answer)
{
    if (peek(member, size) != original)
        return false;
    int (*function)(uintptr_t, int *) = self_required_symbol(accessor), given = -1;
    memcpy((void *)member, &trial, size);
    int result = function(handle, &given);
    memcpy((void *)member, &original, size);
    return result == 0 && given == answer;
}
