#include "python/parts.h"

#include "common/foreach.h"
#include "python/dict.h"
#include "python/object.h"
#include "python/repr.h"

#include <inttypes.h>

enum { MAX_CLASSES = 64, TYPE_GETTER = 272, TYPE_SETTER = 280 };
enum { DESCRIPTOR_MEMBER = 40, MEMBER_TYPE = 8, MEMBER_OFFSET = 16, MEMBER_OBJECT = 6, MEMBER_SLOT = 16 };

/* An object, or a part of a NumPy array, which is none. */
struct part {
    uint64_t object;
    struct python_array array; /* its type is NULL for any other object */
};

static uint64_t class_attribute(const struct python *python, uint64_t type, const char *name)
{
    uint64_t classes = python_word(python, type + PY_TYPE_MRO), found = 0;
    uint64_t count = MIN(python_sequence_length(python, classes), MAX_CLASSES);
    for (uint64_t i = 0; !found && i < count; i++)
        found = python_dict_find(
            python, python_word(python, python_sequence_item(python, classes, i) + PY_TYPE_DICT), name);
    return found;
}

/* Returns whether a descriptor only names a place in the object, as for __slots__ or a named tuple. */
static bool read_stored(const struct python *python, uint64_t object, uint64_t descriptor, uint64_t *ret)
{
    g_autofree char *type_name = python_type_name(python, python_type_of(python, descriptor));
    if (type_name && g_str_has_suffix(type_name, "collections._tuplegetter")) {
        uint64_t index = python_word(python, descriptor + PY_OBJECT_VALUE);
        *ret =
            index < python_sequence_length(python, object) ? python_sequence_item(python, object, index) : 0;
        return true;
    }
    if (!python_is_builtin(python, descriptor, "member_descriptor"))
        return false;
    uint64_t member = python_word(python, descriptor + DESCRIPTOR_MEMBER);
    int32_t type = python_int32(python, member + MEMBER_TYPE);
    *ret = python_word(python, object + python_word(python, member + MEMBER_OFFSET));
    return type == MEMBER_OBJECT || type == MEMBER_SLOT;
}

/* Keeps to Python's order: a descriptor that can be set, then the instance, then the class. */
static bool take_attribute(const struct python *python, struct part *part, const char *name, GString *problem)
{
    uint64_t object = part->object, type = python_type_of(python, object), found = 0;
    uint64_t in_class = class_attribute(python, python_is(python, object, PY_IS_TYPE) ? object : type, name);
    uint64_t descriptor_type = python_type_of(python, in_class);
    bool is_computed = descriptor_type && python_word(python, descriptor_type + TYPE_GETTER);
    if (is_computed && python_word(python, descriptor_type + TYPE_SETTER)) {
        is_computed = python_is(python, object, PY_IS_TYPE) || !read_stored(python, object, in_class, &found);
    } else {
        g_autoptr(GArray) entries = python_instance_entries(python, object);
        found = python_entries_find(python, entries, name);
        is_computed &= !found;
        found = found ?: in_class;
    }
    g_autofree char *type_name = python_type_name(python, type);
    if (is_computed)
        g_string_append_printf(problem, "%s is a property or a method, and no code is run in a rank", name);
    else if (!found)
        g_string_append_printf(problem, "this %s stores no attribute %s", type_name ?: "value", name);
    *part = (struct part){ .object = found };
    return found && !is_computed;
}

static uint64_t dict_item(const struct python *python, uint64_t dict, int64_t key)
{
    g_autoptr(GArray) entries = python_dict_entries(python, dict, PYTHON_MAX_ENTRIES);
    g_autofree char *wanted = g_strdup_printf("%" PRId64, key);
    g_autoptr(GString) text = g_string_new(NULL);
    enum variable_kind kind;
    FOR_EACH (const struct python_entry, entry, entries)
        if (python_append_scalar(python, entry->key, g_string_truncate(text, 0), &kind) &&
            g_str_equal(text->str, wanted))
            return entry->value;
    return 0;
}

static bool take_item(const struct python *python, struct part *part, int64_t index, GString *problem)
{
    if (part->object && !python_array_read(python, part->object, &part->array))
        part->array = (struct python_array){ 0 };
    uint64_t count = part->array.dimensions ? (uint64_t)part->array.shape[0]
                                            : python_sequence_length(python, part->object);
    uint64_t position = index < 0 ? count + index : (uint64_t)index;
    if (position < count && part->array.type) {
        *part = (struct part){ .array = python_array_at(&part->array, (int64_t)position) };
        return true;
    }
    part->object = position < count ? python_sequence_item(python, part->object, position)
                                    : dict_item(python, part->object, index);
    if (!part->object)
        g_string_append_printf(problem, "no item %" PRId64 " was found in it", index);
    return part->object;
}

enum variable_kind python_append_part(const struct python *python, uint64_t object,
                                      const struct variable_path *path, GString *text)
{
    struct part part = { .object = object };
    FOR_EACH (const struct path_step, step, path->steps) {
        if (step->kind == STEP_DEREFERENCE)
            g_string_append(text, "Python has no pointers");
        if (step->kind == STEP_DEREFERENCE ||
            !(step->kind == STEP_MEMBER ? take_attribute(python, &part, step->member, text)
                                        : take_item(python, &part, step->index, text)))
            return VARIABLE_UNREADABLE;
    }
    return part.object ? python_append_repr(python, part.object, text)
                       : python_append_array(python, &part.array, text);
}
