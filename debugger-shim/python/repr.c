#include "python/repr.h"

#include "python/dict.h"
#include "python/object.h"

#include <inttypes.h>

/* No further item is begun once the text has FULL_BYTES, which also bounds the depth of a cycle. */
enum { MAX_CHARACTERS = 80, MAX_ITEMS = 10, FULL_BYTES = 160, MAX_DEPTH = 4, DICT_SLOTS = 256 };

static enum variable_kind append_object(const struct python *python, uint64_t object, int depth,
                                        GString *text);

static void append_escaped(GString *text, gunichar character, bool is_printable)
{
    const char *special = "\\'\n\r\t",
               *at = character && character < 0x80 ? strchr(special, (int)character) : NULL;
    if (at)
        g_string_append_printf(text, "\\%c", "\\'nrt"[at - special]);
    else if (is_printable)
        g_string_append_unichar(text, character);
    else
        g_string_append_printf(text, character <= UINT8_MAX ? "\\x%02x" : "\\U%08x", character);
}

static void end_string(GString *text, uint64_t length, const char *unit)
{
    g_string_append_c(text, '\'');
    if (length > MAX_CHARACTERS)
        g_string_append_printf(text, "... (%" PRIu64 " %s)", length, unit);
}

static bool append_str(const struct python *python, uint64_t object, GString *text)
{
    uint64_t length;
    g_autofree char *start = python_str(python, object, MAX_CHARACTERS, &length);
    if (!start)
        return false;
    g_string_append_c(text, '\'');
    for (const char *at = start; *at; at = g_utf8_next_char(at))
        append_escaped(text, g_utf8_get_char(at), g_unichar_isprint(g_utf8_get_char(at)));
    end_string(text, length, "characters");
    return true;
}

static bool append_bytes(const struct python *python, uint64_t object, GString *text)
{
    uint8_t start[MAX_CHARACTERS];
    uint64_t length = python_word(python, object + PY_OBJECT_SIZE);
    if (!python_is(python, object, PY_IS_BYTES) ||
        !process_read(python->process, object + PY_BYTES_DATA, start, MIN(length, sizeof start)))
        return false;
    g_string_append(text, "b'");
    for (size_t i = 0; i < MIN(length, sizeof start); i++)
        append_escaped(text, start[i], g_ascii_isprint(start[i]));
    end_string(text, length, "bytes");
    return true;
}

/* Returns false if the items are at an end. If there is no room for the rest, it says how many there are. */
static bool begin_item(GString *text, uint64_t index, uint64_t count, bool can_show)
{
    if (index >= count)
        return false;
    if (index > 0)
        g_string_append(text, ", ");
    if (can_show && index < MAX_ITEMS && text->len < FULL_BYTES)
        return true;
    g_string_append_printf(text, "... (%" PRIu64 " in all)", count);
    return false;
}

static bool append_sequence(const struct python *python, uint64_t object, int depth, GString *text)
{
    if (!python_is(python, object, PY_IS_LIST | PY_IS_TUPLE))
        return false;
    bool is_list = python_is(python, object, PY_IS_LIST);
    uint64_t count = python_sequence_length(python, object);
    g_string_append_c(text, is_list ? '[' : '(');
    for (uint64_t i = 0; begin_item(text, i, count, depth < MAX_DEPTH); i++)
        append_object(python, python_sequence_item(python, object, i), depth + 1, text);
    g_string_append(text, is_list ? "]" : count == 1 ? ",)" : ")");
    return true;
}

static bool append_dict(const struct python *python, uint64_t object, int depth, GString *text)
{
    if (!python_is(python, object, PY_IS_DICT))
        return false;
    g_autoptr(GArray) entries = python_dict_entries(python, object, DICT_SLOTS);
    uint64_t count = python_word(python, object + PY_OBJECT_SIZE);
    g_string_append_c(text, '{');
    for (uint64_t i = 0; begin_item(text, i, count, depth < MAX_DEPTH && i < entries->len); i++) {
        append_object(python, g_array_index(entries, struct python_entry, i).key, depth + 1, text);
        g_string_append(text, ": ");
        append_object(python, g_array_index(entries, struct python_entry, i).value, depth + 1, text);
    }
    g_string_append_c(text, '}');
    return true;
}

static enum variable_kind append_elements(const struct python *python, const struct python_array *array,
                                          GString *text)
{
    enum variable_kind kind;
    if (array->dimensions == 0) {
        if (python_append_raw_number(python, array->type, array->data, text, &kind))
            return kind;
        g_string_append(text, "<unreadable>");
        return VARIABLE_UNREADABLE;
    }
    g_string_append_c(text, '[');
    for (int64_t i = 0; begin_item(text, i, array->shape[0], true); i++) {
        struct python_array part = python_array_at(array, i);
        append_elements(python, &part, text);
    }
    g_string_append_c(text, ']');
    return VARIABLE_OTHER;
}

enum variable_kind python_append_array(const struct python *python, const struct python_array *array,
                                       GString *text)
{
    if (array->dimensions == 0)
        return append_elements(python, array, text);
    g_string_append(text, "array(");
    append_elements(python, array, text);
    const char *dot = strchr(array->type->name, '.');
    g_string_append_printf(text, ", dtype=%s)", dot ? dot + 1 : array->type->name);
    return VARIABLE_OTHER;
}

static enum variable_kind append_object(const struct python *python, uint64_t object, int depth,
                                        GString *text)
{
    enum variable_kind kind;
    struct python_array array;
    if (python_append_scalar(python, object, text, &kind))
        return kind;
    if (python_array_read(python, object, &array))
        return python_append_array(python, &array, text);
    if (append_str(python, object, text) || append_bytes(python, object, text) ||
        append_sequence(python, object, depth, text) || append_dict(python, object, depth, text))
        return VARIABLE_OTHER;
    g_autofree char *type_name = python_type_name(python, python_type_of(python, object));
    g_string_append_printf(text, type_name ? "<%s object>" : "<%s>", type_name ?: "unreadable");
    return type_name ? VARIABLE_OTHER : VARIABLE_UNREADABLE;
}

enum variable_kind python_append_repr(const struct python *python, uint64_t object, GString *text)
{
    return append_object(python, object, 0, text);
}
