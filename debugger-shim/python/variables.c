#include "python/variables.h"

#include "common/foreach.h"
#include "debugger-shim/snapshot/snapshot.h"
#include "python/dict.h"
#include "python/numbers.h"
#include "python/object.h"
#include "python/parts.h"
#include "snapshot/library.h"
#include "target/memory.h"

enum { MAX_SLOTS = 4096, MAX_SCALARS = 1024, KEPT_SCALARS = 48, READ_TRIES = 8 };
enum { MAX_OWNERS = 16, MAX_TRIED_OWNERS = 128 };
enum { CODE_HAS_FAST_LOCALS = 1, SLOT_IS_CELL = 0x40, SLOT_IS_FREE = 0x80 };

/* Adds the slots that one of the code's tuples names, and returns the address of the next slot. */
static uint64_t add_slots(const struct python *python, const struct python_frame *frame, uint32_t names_field,
                          uint64_t slot, GArray *entries)
{
    const struct python_layout *layout = &python->layout;
    uint64_t names = python_word(python, frame->code->address + names_field);
    uint64_t kinds =
        layout->code.slot_kinds ? python_word(python, frame->code->address + layout->code.slot_kinds) : 0;
    uint64_t count = python_sequence_length(python, names);
    for (uint64_t i = 0; i < MIN(count, MAX_SLOTS); i++) {
        struct python_entry entry = { python_sequence_item(python, names, i),
                                      python_untag(python, python_word(python, slot + i * PY_WORD)) };
        bool has_cell = kinds ? python_byte(python, kinds + PY_BYTES_DATA + i) & (SLOT_IS_CELL | SLOT_IS_FREE)
                              : names_field != layout->code.slot_names;
        if (has_cell && python_is_builtin(python, entry.value, "cell"))
            entry.value = python_word(python, entry.value + PY_OBJECT_VALUE);
        if (entry.value)
            g_array_append_val(entries, entry);
    }
    return slot + count * PY_WORD;
}

/* A function keeps its variables in slots, and a module or a class body in a dict. */
GArray *python_frame_entries(const struct python *python, const struct python_frame *frame,
                             enum python_scope scope)
{
    const struct python_layout *layout = &python->layout;
    if (scope == PYTHON_GLOBALS)
        return python_dict_entries(python, frame->globals, PYTHON_MAX_ENTRIES);
    GArray *entries = g_array_new(FALSE, FALSE, sizeof(struct python_entry));
    uint64_t slot =
        add_slots(python, frame, layout->code.slot_names, frame->address + layout->frame.slots, entries);
    if (layout->code.cell_names) {
        slot = add_slots(python, frame, layout->code.cell_names, slot, entries);
        add_slots(python, frame, layout->code.free_names, slot, entries);
    }
    if (python_int32(python, frame->code->address + layout->code.flags) & CODE_HAS_FAST_LOCALS)
        return entries;
    g_autoptr(GArray) named = python_dict_entries(
        python, python_word(python, frame->address + layout->frame.locals), PYTHON_MAX_ENTRIES);
    return g_array_append_vals(entries, named->data, named->len);
}

static bool is_still_there(struct python *python, const struct python_stack *stack,
                           const struct python_frame *frame)
{
    for (int try = 0; try < READ_TRIES; try++) {
        g_autoptr(GArray) frames = python_frames_read(python, stack->state);
        FOR_EACH (const struct python_frame, now, frames)
            if (now->address == frame->address && now->code == frame->code)
                return true;
        if (frames)
            break;
    }
    return false;
}

static bool is_telling(const struct variable *variable)
{
    return variable->kind == VARIABLE_INTEGER || variable->kind == VARIABLE_BOOLEAN ||
           strstr(variable->value, "nan") || strstr(variable->value, "inf");
}

/* Ordinary reals and Nones go first. Then the earliest go, since a module begins with its constants. */
static void keep_most_telling(GArray *variables)
{
    for (guint i = 0; i < variables->len && variables->len > KEPT_SCALARS;)
        if (is_telling(&g_array_index(variables, struct variable, i)))
            i++;
        else
            g_array_remove_index(variables, i);
    if (variables->len > KEPT_SCALARS)
        g_array_remove_range(variables, 0, variables->len - KEPT_SCALARS);
}

/* `owner` is the variable whose attributes the entries are, or NULL. Names such as __doc__ and ".0" are the
 * interpreter's, and private attributes are those of a library, unless the object is `self`. */
static void add_scalars(const struct python *python, const GArray *entries, const char *owner,
                        GArray *variables)
{
    const char *hidden = owner && !g_str_equal(owner, "self") ? "_" : "__";
    g_autoptr(GString) text = g_string_new(NULL);
    FOR_EACH (const struct python_entry, entry, entries) {
        struct variable variable = { 0 };
        if (variables->len == MAX_SCALARS ||
            !python_append_scalar(python, entry->value, g_string_truncate(text, 0), &variable.kind))
            continue;
        const char *name = python_name(python, entry->key);
        if (!name || !*name || *name == '.' || g_str_has_prefix(name, hidden))
            continue;
        variable.value = g_intern_string(text->str);
        g_string_printf(text, "%s%s%s", owner ?: "", owner ? "." : "", name);
        variable.name = g_intern_string(text->str);
        g_array_append_val(variables, variable);
    }
}

/* A module's __file__ is among its first entries. */
static bool is_user_module(const struct python *python, uint64_t dict)
{
    enum { FIRST_ENTRIES = 16 };
    g_autoptr(GArray) entries = python_dict_entries(python, dict, FIRST_ENTRIES);
    g_autofree char *file =
        python_str(python, python_entries_find(python, entries, "__file__"), PATH_MAX, NULL);
    struct location location = { .file = g_intern_string(file), .owner = OWNER_PROGRAM, .is_python = true };
    return location_is_user_line(&location) && !location_is_installed(&location) &&
           g_str_has_suffix(file, ".py");
}

static GArray *attributes_of(const struct python *python, uint64_t object)
{
    if (!python_is_builtin(python, object, "module"))
        return python_is(python, object, PY_IS_TYPE) ? NULL : python_instance_entries(python, object);
    uint64_t dict = python_word(python, object + PY_OBJECT_VALUE);
    return is_user_module(python, dict) ? python_dict_entries(python, dict, MAX_SCALARS) : NULL;
}

/* Programs keep their state in `self.step` or `state.step` as often as in a plain variable. The latest
 * variables are looked at first, since a module begins with its imports. */
static void add_attributes(const struct python *python, const GArray *entries, GArray *variables)
{
    guint owners = 0;
    for (guint i = entries->len; i > minus_or_zero(entries->len, MAX_TRIED_OWNERS) && owners < MAX_OWNERS;
         i--) {
        const struct python_entry *entry = &g_array_index(entries, struct python_entry, i - 1);
        g_autoptr(GArray) attributes = attributes_of(python, entry->value);
        if (!attributes || attributes->len == 0)
            continue;
        owners++;
        const char *name = python_name(python, entry->key);
        if (name && *name != '.' && !g_str_has_prefix(name, "__"))
            add_scalars(python, attributes, name, variables);
    }
}

/* Attributes have a limit of their own, so that they displace no plain variable. */
static GArray *read_scalars(const struct python *python, const struct python_frame *frame,
                            enum python_scope scope, bool *is_unchanged_ret)
{
    GArray *variables = g_array_new(FALSE, FALSE, sizeof(struct variable));
    g_autoptr(GArray) attributes = g_array_new(FALSE, FALSE, sizeof(struct variable));
    memory_set_caching(process_memory(python->process), true);
    g_autoptr(GArray) entries = python_frame_entries(python, frame, scope);
    add_scalars(python, entries, NULL, variables);
    add_attributes(python, entries, attributes);
    if (is_unchanged_ret)
        *is_unchanged_ret =
            variables->len + attributes->len > 0 && memory_cache_is_current(process_memory(python->process));
    memory_set_caching(process_memory(python->process), false);
    keep_most_telling(variables);
    keep_most_telling(attributes);
    return g_array_append_vals(variables, attributes->data, attributes->len);
}

/* Returns a variable that has only the fields that say where it was found. */
static struct variable variable_in(const struct python *python, const struct python_stack *stack,
                                   const struct python_frame *frame, enum python_scope scope)
{
    if (scope == PYTHON_LOCALS)
        return (struct variable){ .site = frame->site, .tid = stack->tid };
    return (struct variable){ .scope =
                                  python_name(python, python_dict_find(python, frame->globals, "__name__")) };
}

void python_frame_scalars(struct python *python, const struct python_stack *stack,
                          const struct python_frame *frame, enum python_scope scope, GArray *variables)
{
    bool is_unchanged;
    g_autoptr(GArray) first = read_scalars(python, frame, scope, &is_unchanged);
    if (first->len == 0)
        return;
    g_autoptr(GArray) second = is_unchanged ? g_array_ref(first) : read_scalars(python, frame, scope, NULL);
    if (scope == PYTHON_LOCALS && !is_still_there(python, stack, frame))
        return;
    struct variable place = variable_in(python, stack, frame, scope);
    /* Of two variables with one name, the first hides the other. */
    g_autoptr(GHashTable) values = g_hash_table_new(NULL, NULL);
    FOR_EACH (const struct variable, variable, first)
        if (!g_hash_table_contains(values, variable->name))
            g_hash_table_insert(values, (char *)variable->name, (char *)variable->value);
    FOR_EACH (struct variable, variable, second) {
        variable->site = place.site;
        variable->tid = place.tid;
        variable->scope = place.scope;
        if (g_hash_table_lookup(values, variable->name) == variable->value)
            g_array_append_val(variables, *variable);
        g_hash_table_remove(values, variable->name);
    }
}

static bool read_named(const struct python *python, const struct python_frame *frame, enum python_scope scope,
                       const struct variable_path *path, struct variable *variable)
{
    g_autoptr(GString) text = g_string_new(NULL);
    memory_set_caching(process_memory(python->process), true);
    g_autoptr(GArray) entries = python_frame_entries(python, frame, scope);
    uint64_t object = python_entries_find(python, entries, path->name);
    if (object)
        variable->kind = python_append_part(python, object, path, text);
    variable->value = g_intern_string(text->str);
    memory_set_caching(process_memory(python->process), false);
    return object;
}

bool python_frame_find(struct python *python, const struct python_stack *stack,
                       const struct python_frame *frame, enum python_scope scope,
                       const struct variable_path *path, struct variable *ret)
{
    struct variable found = variable_in(python, stack, frame, scope);
    found.name = path->text;
    found.is_requested = true;
    bool wants_global = path->scope && !*path->scope;
    if (scope == PYTHON_GLOBALS
            ? !variable_path_matches(path, found.scope, path->name, FALSE)
            : wants_global || !variable_path_matches(path, frame->code->function, path->name, FALSE))
        return false;
    const char *earlier = NULL;
    for (int try = 0; try < READ_TRIES && (!earlier || earlier != found.value); try++) {
        earlier = found.value;
        if (!read_named(python, frame, scope, path, &found))
            return false;
    }
    if (earlier != found.value || (scope == PYTHON_LOCALS && !is_still_there(python, stack, frame))) {
        found.kind = VARIABLE_UNREADABLE;
        found.value = g_intern_static_string("it changed while it was read, because the rank is running");
    }
    *ret = found;
    return true;
}
