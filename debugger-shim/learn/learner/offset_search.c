#include "learn/learner/offset_search.h"

#include "learn/learner/family_probe.h"
#include "learn/learner/test_pattern.h"

#include <stdlib.h>
#include <string.h>

struct layout learned;

static struct search search_new(uint64_t size, size_t width)
{
    struct search search = { .candidates = malloc((size / width + 1) * sizeof(uint64_t)), .width = width };
    if (!search.candidates)
        give_up("out of memory");
    return search;
}

struct search search_members(uint64_t size, size_t width)
{
    struct search search = search_new(size, width);
    for (uint64_t offset = 0; offset + width <= size; offset += width)
        search.candidates[search.count++] = offset;
    return search;
}

struct search search_globals(void)
{
    struct span data = self_library_data();
    struct search search = search_new(data.size, sizeof(uint64_t));
    const uint64_t *words = (const uint64_t *)data.start;
    for (size_t i = 0; i < data.size / sizeof *words; i++)
        if (words[i])
            search.candidates[search.count++] = (uint64_t)&words[i];
    return search;
}

void search_value(struct search *search, uint64_t object, uint64_t value)
{
    uint64_t mask = UINT64_MAX >> (64 - 8 * search->width);
    SEARCH_KEEP(search, peek(object + at, search->width) == (value & mask));
}

size_t search_end(struct search *search, uint64_t *ret, size_t room)
{
    size_t left = search->tested ? search->count : 0;
    for (size_t i = 0; i < left && i < room; i++)
        ret[i] = search->candidates[i];
    free(search->candidates);
    return left;
}

uint64_t learn_unique(enum fact fact, struct search *search)
{
    uint64_t value = 0;
    size_t left = search_end(search, &value, 1);
    if (left != 1)
        give_up("%zu places fit %s", left, fact_name(fact));
    learn_value(fact, value);
    return value;
}

bool learn_if_unique(enum fact fact, struct search *search)
{
    uint64_t value = 0;
    bool unique = search_end(search, &value, 1) == 1;
    if (unique)
        learn_value(fact, value);
    return unique;
}

void learn_value(enum fact fact, uint64_t value)
{
    layout_set(&learned, fact, value);
}

void unlearn(enum fact first, enum fact last)
{
    for (enum fact fact = first; fact <= last; fact++)
        learned.known[fact] = false;
}

struct look *look_at_self(void)
{
    static struct look look = { .target = &self, .layout = &learned };
    memset(look.block_numbers, 0, sizeof look.block_numbers);
    look.damaged = false;
    return &look;
}

bool chain_reaches(uint64_t node, uint64_t next, uint64_t goal)
{
    for (int steps = 0; node && node != goal && steps < SCENE_OPERATIONS; steps++)
        node = peek(node + next, sizeof node);
    return node == goal;
}
