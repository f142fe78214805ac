#include "variables/format_object.h"

#include "variables/scalar.h"

#include <inttypes.h>

enum { MAX_ELEMENTS = 8, MAX_STRING_BYTES = 80, MAX_TEXT_BYTES = 160, MAX_DEPTH = 4 };

/* Each of these leaves the object's state saying why, if it cannot be read. */
static void append_object(GString *text, struct object *object, int depth);

static void append_part(GString *text, struct object part, int depth)
{
    size_t length = text->len;
    if (depth > MAX_DEPTH)
        g_string_append(text, "...");
    else
        append_object(text, &part, depth + 1);
    if (!object_exists(&part))
        g_string_append_printf(g_string_truncate(text, length), "<%s>", part.reason ?: "optimized out");
}

/* `length` is -1 for a string that ends at its first zero. Fortran pads its strings with blanks. */
static void append_string(GString *text, struct object *first, int64_t length, bool ends_at_zero)
{
    char bytes[MAX_STRING_BYTES + 1] = "";
    int64_t count = 0;
    for (; count <= MAX_STRING_BYTES && count != length; count++) {
        struct object character = object_part(first, count, first->type);
        if (!object_read(&character, &bytes[count], 1)) {
            *first = character;
            return;
        }
        if (ends_at_zero && bytes[count] == '\0')
            break;
    }
    bool is_cut = count > MAX_STRING_BYTES;
    count -= is_cut;
    while (dwarf_tag(&first->type) == DW_TAG_string_type && count > 0 && bytes[count - 1] == ' ')
        count--;
    g_string_append_c(text, '"');
    for (const char *at = bytes; at < bytes + count;) {
        gunichar character = g_utf8_get_char_validated(at, bytes + count - at);
        bool is_plain = g_unichar_validate(character) && g_unichar_isprint(character);
        if (is_plain)
            g_string_append_unichar(g_string_append(text, *at == '"' || *at == '\\' ? "\\" : ""), character);
        else
            g_string_append_printf(text, *at == '\n' ? "\\n" : "\\x%02x", (uint8_t)*at);
        at = is_plain ? g_utf8_next_char(at) : at + 1;
    }
    g_string_append(text, is_cut ? "\"..." : "\"");
}

static bool is_character(Dwarf_Die *type)
{
    return dwarf_tag(type) == DW_TAG_base_type && g_strcmp0(dwarf_diename(type), "char") == 0;
}

/* Of an unknown number of elements, only the first is sure to exist. */
static void append_elements(GString *text, const struct array *array, int depth)
{
    const struct dimension *dimension = array->dimensions;
    int64_t count = dimension->count < 0 ? 1 : dimension->count, shown = 0;
    for (int i = 1; array->is_fortran && i < array->rank; i++)
        count = MIN(count, MAX_ELEMENTS + 1) * CLAMP(ABS(dimension[i].count), 0, MAX_ELEMENTS + 1);
    bool is_cut = false;
    for (; shown < count && !(is_cut = shown == MAX_ELEMENTS || text->len > MAX_TEXT_BYTES); shown++) {
        struct array rest = *array;
        /* Fortran's elements are listed flat, in the order of storage. */
        int64_t position = shown;
        do {
            int64_t extent = MAX(rest.dimensions->count, 1);
            array_index(&rest, (int64_t)((uint64_t)rest.dimensions->lower + position % extent));
            position /= extent;
        } while (rest.is_fortran && rest.rank > 0 && object_exists(&rest.first));
        g_string_append(text, shown > 0 ? ", " : "");
        if (rest.rank == 0 || !object_exists(&rest.first)) {
            append_part(text, rest.first, depth);
        } else if (rest.rank == 1 && is_character(&rest.first.type)) {
            append_string(text, &rest.first, rest.dimensions->count, true);
        } else {
            append_elements(g_string_append_c(text, '['), &rest, depth);
            g_string_append_c(text, ']');
        }
    }
    if (is_cut || dimension[array->is_fortran ? array->rank - 1 : 0].count < 0)
        g_string_append(text, shown > 0 ? ", ..." : "...");
}

static void append_array(GString *text, struct array *array, int depth)
{
    if (!object_exists(&array->first))
        return;
    if (array->rank == 1 && is_character(&array->first.type)) {
        append_string(text, &array->first, array->dimensions->count, true);
        return;
    }
    append_elements(g_string_append_c(text, '['), array, depth);
    bool is_cut = g_str_has_suffix(text->str, "...");
    g_string_append_c(text, ']');
    for (int i = 0; (is_cut || (array->is_fortran && array->rank > 1)) && i < array->rank; i++) {
        g_string_append(text, i == 0 ? " (" : " x ");
        g_string_append_printf(text, array->dimensions[i].count < 0 ? "?" : "%" PRId64,
                               array->dimensions[i].count);
        g_string_append(text, i == array->rank - 1 ? " elements)" : "");
    }
}

/* clang leaves the members of std::string out of the DWARF, so this goes by libstdc++'s layout: a pointer and
 * a length. The zero at the end confirms it. */
static bool append_std_string(GString *text, struct object *object)
{
    uint64_t words[2];
    char last = 1;
    if (!g_str_has_prefix(dwarf_diename(&object->type) ?: "", "basic_string<char,"))
        return false;
    if (!object_read(object, words, sizeof words))
        return true;
    if (words[1] > INT32_MAX ||
        !dwarf_context_read(&object->frame->context, words[0] + words[1], &last, sizeof last) || last != '\0')
        return false;
    *object = object_at(object, words[0], object->type);
    append_string(text, object, (int64_t)words[1], false);
    return true;
}

static void append_struct(GString *text, struct object *object, int depth)
{
    if (dwarf_hasattr(&object->type, DW_AT_declaration)) {
        *object = object_unreadable("the debug info does not describe its type");
        return;
    }
    int count = 0;
    g_string_append_c(text, '{');
    FOR_EACH_CHILD (member, &object->type) {
        if (!type_is_data_member(member) || dwarf_hasattr(member, DW_AT_artificial))
            continue;
        g_string_append(text, count++ > 0 ? ", " : "");
        if (text->len > MAX_TEXT_BYTES) {
            g_string_append(text, "...");
            break;
        }
        if (dwarf_diename(member))
            g_string_append_printf(text, "%.64s = ", dwarf_diename(member));
        append_part(text, object_member(object, member), depth);
    }
    g_string_append_c(text, '}');
}

/* Fortran's pointers and allocatable scalars stand for their targets. */
static void append_pointer(GString *text, struct object *object, int depth)
{
    Dwarf_Die target = die_type(&object->type);
    uint64_t address;
    if (!object_read(object, &address, sizeof address))
        return;
    if (target.addr && die_is_fortran(&object->type) && depth <= MAX_DEPTH) {
        *object = object_dereference(*object);
        append_object(text, object, depth + 1);
    } else if (address && is_character(&target)) {
        *object = object_dereference(*object);
        append_string(text, object, -1, true);
    } else {
        g_string_append_printf(text, "0x%" PRIx64, address);
    }
}

static void append_fortran_string(GString *text, struct object *object)
{
    int64_t length = array_string_length(object);
    if (length < 0)
        *object = object_unreadable("its length is unknown");
    else
        append_string(text, object, length, false);
}

static void append_object(GString *text, struct object *object, int depth)
{
    if (!object_exists(object))
        return;
    int tag = dwarf_tag(&object->type);
    uint8_t bytes[MAX_SCALAR_BYTES];
    struct array array;
    if (scalar_kind(&object->type) != VARIABLE_OTHER) {
        if (object_read(object, bytes, scalar_size(&object->type)))
            scalar_append(text, &object->type, bytes);
    } else if (array_of(object, &array)) {
        append_array(text, &array, depth);
        *object = object_exists(&array.first) ? *object : array.first;
    } else if (tag == DW_TAG_pointer_type) {
        append_pointer(text, object, depth);
    } else if (tag == DW_TAG_string_type) {
        append_fortran_string(text, object);
    } else if (!type_is_struct(&object->type)) {
        *object = object_unreadable("mpiwhy cannot show its type");
    } else if (!append_std_string(text, object)) {
        append_struct(text, object, depth);
    }
}

static void set_value(struct variable *variable, const struct object *object, enum variable_kind kind,
                      const GString *text)
{
    bool is_lost = object->state == OBJECT_OPTIMIZED_OUT;
    variable->kind = object_exists(object) ? kind : is_lost ? VARIABLE_OPTIMIZED_OUT : VARIABLE_UNREADABLE;
    variable->value = object_exists(object) ? g_intern_string(text->str) : object->reason;
}

void format_object(struct object object, struct variable *variable)
{
    g_autoptr(GString) text = g_string_new(NULL);
    enum variable_kind kind = scalar_kind(&object.type);
    append_object(text, &object, 0);
    set_value(variable, &object, kind, text);
}

void format_array(const struct array *array, struct variable *variable)
{
    g_autoptr(GString) text = g_string_new(NULL);
    struct array copy = *array;
    append_array(text, &copy, 0);
    set_value(variable, &copy.first, VARIABLE_OTHER, text);
}
