#include "mqd/layout.h"

#include <string.h>

enum { TERM_BYTES = 128 };

#define FACT_ROW(name, recipe) [name] = { #name, recipe },
static const struct {
    const char *name, *recipe;
} facts[FACT_COUNT] = { ALL_FACTS(FACT_ROW) };

const char *fact_name(enum fact fact)
{
    return facts[fact].name;
}

bool fact_is_address(enum fact fact)
{
    return facts[fact].recipe[0] == '&';
}

void layout_set(struct layout *layout, enum fact fact, uint64_t value)
{
    layout->known[fact] = true;
    layout->value[fact] = value;
}

bool layout_has(const struct layout *layout, enum fact first, enum fact last)
{
    for (enum fact fact = first; fact <= last; fact++)
        if (!layout->known[fact])
            return false;
    return true;
}

static bool evaluate_term(const struct target *target, char *term, uint64_t *ret)
{
    if (term[0] == '&')
        return target_symbol(target, term + 1, ret);
    char *member = term;
    const char *type_name = term[0] == '#' ? term + 1 : strsep(&member, ":");
    mqs_type *type = target_type(target, type_name);
    if (!type)
        return false;
    int value = term[0] == '#' ? target_type_size(target, type) : target_field_offset(target, type, member);
    *ret = value;
    return term[0] == '#' ? value > 0 : value >= 0;
}

static bool evaluate(const struct target *target, const char *recipe, uint64_t *ret)
{
    uint64_t sum = 0;
    bool found = true;
    while (*recipe) {
        size_t length = strcspn(recipe, "+|");
        char term[TERM_BYTES] = "";
        memcpy(term, recipe, length < sizeof term ? length : sizeof term - 1);
        uint64_t value = 0;
        found = found && evaluate_term(target, term, &value);
        sum += value;
        recipe += length;
        if (*recipe != '+') {
            if (found) {
                *ret = sum;
                return true;
            }
            sum = 0;
            found = true;
        }
        recipe += *recipe != '\0';
    }
    return false;
}

void layout_ask_debugger(struct layout *layout, const struct target *target)
{
    for (enum fact fact = NO_FACT + 1; fact < FACT_COUNT; fact++) {
        uint64_t value;
        if (evaluate(target, facts[fact].recipe, &value))
            layout_set(layout, fact, value);
    }
}

void layout_add_learned(struct layout *layout, const struct layout *learned, uint64_t anchor)
{
    for (enum fact fact = NO_FACT + 1; fact < FACT_COUNT; fact++)
        if (learned->known[fact] && !layout->known[fact])
            layout_set(layout, fact, learned->value[fact] + (fact_is_address(fact) ? anchor : 0));
}
