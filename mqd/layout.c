#include "mqd/layout.h"

#include <stdio.h>
#include <string.h>

enum { QUERY_BYTES = 256 };

#define ITEM_ROW(name, query) [name] = { #name, query },
static const struct {
    const char *name, *query;
} items[LAYOUT_ITEM_COUNT] = {
#define MQSX_SOURCE(constant, bit, name, items, source) items(ITEM_ROW)
#include "mqd/sources.def"
    MPICH_ITEMS(ITEM_ROW) OMPI_ITEMS(ITEM_ROW)
};

const char *layout_item_name(enum layout_item item)
{
    return items[item].name;
}

bool layout_item_is_address(enum layout_item item)
{
    return items[item].query[0] == '&';
}

void layout_set(struct layout *layout, enum layout_item item, uint64_t value)
{
    layout->known[item] = true;
    layout->value[item] = value;
}

bool layout_has(const struct layout *layout, enum layout_item first, enum layout_item last)
{
    for (enum layout_item item = first; item <= last; item++)
        if (!layout->known[item])
            return false;
    return true;
}

static bool evaluate_term(const struct debuggee *debuggee, char *term, uint64_t *ret)
{
    if (term[0] == '&')
        return debuggee_symbol(debuggee, term + 1, ret);
    char *member = term;
    const char *type_name = term[0] == '#' ? term + 1 : strsep(&member, ":");
    mqs_type *type = debuggee_type(debuggee, type_name);
    if (!type)
        return false;
    int value =
        term[0] == '#' ? debuggee_type_size(debuggee, type) : debuggee_field_offset(debuggee, type, member);
    *ret = value;
    return term[0] == '#' ? value > 0 : value >= 0;
}

static bool evaluate(const struct debuggee *debuggee, const char *query, uint64_t *ret)
{
    char copy[QUERY_BYTES], *alternatives = copy;
    snprintf(copy, sizeof copy, "%s", query);
    for (char *terms; (terms = strsep(&alternatives, "|"));) {
        uint64_t value = *ret = 0;
        bool found = true;
        for (char *term; found && (term = strsep(&terms, "+")); *ret += value)
            found = evaluate_term(debuggee, term, &value);
        if (found)
            return true;
    }
    return false;
}

void layout_query_debugger(struct layout *layout, const struct debuggee *debuggee)
{
    for (enum layout_item item = NO_ITEM + 1; item < LAYOUT_ITEM_COUNT; item++) {
        uint64_t value;
        if (evaluate(debuggee, items[item].query, &value))
            layout_set(layout, item, value);
    }
}

void layout_add_learned(struct layout *layout, const struct layout *learned, uint64_t anchor)
{
    for (enum layout_item item = NO_ITEM + 1; item < LAYOUT_ITEM_COUNT; item++)
        if (learned->known[item] && !layout->known[item])
            layout_set(layout, item, learned->value[item] + (layout_item_is_address(item) ? anchor : 0));
}
