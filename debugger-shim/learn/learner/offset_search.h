/* Finds a layout item by elimination: every offset is a candidate until some object rules it out. */
#pragma once

#include "learn/learner/self_memory.h"
#include "mqd/scan.h"

/* The usual widths of a member. */
enum { WORD = sizeof(uint64_t), INT = sizeof(int32_t), SHORT = sizeof(int16_t) };

/* The items learned so far. Addresses are absolute, in this process. */
extern struct layout learned;

static inline uint64_t value_of(enum layout_item item)
{
    return learned.value[item];
}

struct offset_search {
    uint64_t *candidates;
    size_t count;
    size_t width;
    bool tested;
};

/* Starts a search among the members of `width` bytes that lie in the first `size` bytes of an object. */
struct offset_search search_members(uint64_t size, size_t width);
#define search_words(size) search_members(size, WORD)

/* Starts a search among the nonzero words of the MPI library's data. The candidates are addresses. */
struct offset_search search_globals(void);

/* Rules out each candidate, named `at`, for which the condition is false. */
#define SEARCH_KEEP(search, condition) \
    do { \
        (search)->tested = true; \
        size_t kept_ = 0; \
        for (size_t index_ = 0; index_ < (search)->count; index_++) { \
            uint64_t at = (search)->candidates[index_]; \
            if (condition) \
                (search)->candidates[kept_++] = at; \
        } \
        (search)->count = kept_; \
    } while (0)

/* Keeps the members of `object` that have this value. */
void search_value(struct offset_search *search, uint64_t object, uint64_t value);

/* Frees the search. Returns how many candidates are left, or 0 if none was tested, and stores the first
 * `room` of them. */
size_t search_end(struct offset_search *search, uint64_t *ret, size_t room);

/* These end the search, and learn the item if exactly one candidate is left. Otherwise the first fails. */
uint64_t learn_unique(enum layout_item item, struct offset_search *search);
bool learn_if_unique(enum layout_item item, struct offset_search *search);

/* For an item that follows from another one and from the library's source. verify_layout checks it. */
void learn_value(enum layout_item item, uint64_t value);

void forget_items(enum layout_item first, enum layout_item last);

/* Starts a scan of this process with the layout learned so far. The scan has no view. */
struct scan *scan_self(void);

/* Whether following the pointer at offset `next` of each node leads from `node` to `goal`. */
bool chain_reaches(uint64_t node, uint64_t next, uint64_t goal);

/* Whether `accessor(handle)` gives `answer` while a member is changed from `original` to `trial`. */
bool controls_result(uint64_t member, size_t size, uint64_t original, uint64_t trial, const char *accessor,
                     uintptr_t handle, int answer);
