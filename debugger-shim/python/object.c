#include "python/object.h"

enum { MAX_C_STRING_BYTES = 256, MAX_NAME_LENGTH = 4096, PAGE_BYTES = 4096 };

struct type_info {
    bool is_type;
    uint64_t flags;
    const char *name; /* interned; NULL unless the type is static */
};

/* Nearly every read of an object asks for its type. A static type is never freed, so it is read only once. */
static struct type_info type_info(const struct python *python, uint64_t type)
{
    const struct type_info *known = g_hash_table_lookup(python->static_types, (void *)type);
    if (known)
        return *known;
    uint64_t metatype = type ? python_word(python, type + PY_OBJECT_TYPE) : 0;
    struct type_info info = { .is_type =
                                  metatype && (python_word(python, metatype + PY_TYPE_FLAGS) & PY_IS_TYPE) };
    info.flags = info.is_type ? python_word(python, type + PY_TYPE_FLAGS) : 0;
    if (info.is_type && !(info.flags & PY_HEAP_TYPE)) {
        g_autofree char *name = python_c_string(python, python_word(python, type + PY_TYPE_NAME));
        info.name = g_intern_string(name);
        g_hash_table_insert(python->static_types, (void *)type, g_memdup2(&info, sizeof info));
    }
    return info;
}

static uint64_t type_field_of(const struct python *python, uint64_t object)
{
    return object && object % PY_WORD == 0 ? python_word(python, object + PY_OBJECT_TYPE) : 0;
}

uint64_t python_type_of(const struct python *python, uint64_t object)
{
    uint64_t type = type_field_of(python, object);
    return type_info(python, type).is_type ? type : 0;
}

bool python_is(const struct python *python, uint64_t object, uint64_t flags)
{
    return type_info(python, type_field_of(python, object)).flags & flags;
}

bool python_is_builtin(const struct python *python, uint64_t object, const char *type_name)
{
    return g_strcmp0(type_info(python, type_field_of(python, object)).name, type_name) == 0;
}

/* The string may end just before a page that is not mapped. */
char *python_c_string(const struct python *python, uint64_t address)
{
    char text[MAX_C_STRING_BYTES];
    for (size_t done = 0, count; address && done < sizeof text; done += count) {
        count = MIN(sizeof text - done, PAGE_BYTES - (address + done) % PAGE_BYTES);
        if (!process_read(python->process, address + done, text + done, count))
            break;
        if (memchr(text + done, '\0', count))
            return g_utf8_make_valid(text, -1);
    }
    return NULL;
}

char *python_type_name(const struct python *python, uint64_t type)
{
    const struct type_info *known = g_hash_table_lookup(python->static_types, (void *)type);
    if (known)
        return g_strdup(known->name);
    return type ? python_c_string(python, python_word(python, type + PY_TYPE_NAME)) : NULL;
}

static char *utf8_of(const char *characters, size_t count, size_t width)
{
    GString *text = g_string_sized_new(count);
    for (size_t i = 0; i < count; i++) {
        gunichar character = 0;
        memcpy(&character, characters + i * width, width);
        g_string_append_unichar(text, character && g_unichar_validate(character) ? character : 0xfffd);
    }
    return g_string_free(text, FALSE);
}

char *python_str(const struct python *python, uint64_t object, size_t limit, uint64_t *length_ret)
{
    if (!python_is(python, object, PY_IS_STR))
        return NULL;
    uint64_t length = python_word(python, object + PY_OBJECT_SIZE);
    uint8_t state = python_byte(python, object + STR_STATE);
    size_t width = state >> STR_KIND_SHIFT & 7, count = MIN(length, limit);
    if (width != 1 && width != 2 && width != 4)
        return NULL;
    uint64_t data = object + python->layout.str.compact_data;
    if (!(state & STR_IS_COMPACT))
        data = python_word(python, data);
    else if (state & STR_IS_ASCII)
        data = object + python->layout.str.ascii_data;
    g_autofree char *characters = g_malloc(count * width + 1);
    if (!process_read(python->process, data, characters, count * width))
        return NULL;
    if (length_ret)
        *length_ret = length;
    return utf8_of(characters, count, width);
}

bool python_str_equals(const struct python *python, uint64_t object, const char *text)
{
    uint64_t length = g_utf8_strlen(text, -1);
    g_autofree char *own = python_word(python, object + PY_OBJECT_SIZE) == length
                               ? python_str(python, object, length, NULL)
                               : NULL;
    return g_strcmp0(own, text) == 0;
}

GBytes *python_bytes(const struct python *python, uint64_t object, size_t limit)
{
    uint64_t size = python_word(python, object + PY_OBJECT_SIZE);
    if (!python_is(python, object, PY_IS_BYTES) || size > limit)
        return NULL;
    g_autofree char *data = g_malloc(size + 1);
    if (!process_read(python->process, object + PY_BYTES_DATA, data, size))
        return NULL;
    return g_bytes_new_take(g_steal_pointer(&data), size);
}

const char *python_name(const struct python *python, uint64_t object)
{
    uint64_t length;
    g_autofree char *name = python_str(python, object, MAX_NAME_LENGTH, &length);
    return name && length <= MAX_NAME_LENGTH ? g_intern_string(name) : NULL;
}

uint64_t python_sequence_length(const struct python *python, uint64_t object)
{
    return python_is(python, object, PY_IS_TUPLE | PY_IS_LIST) ? python_word(python, object + PY_OBJECT_SIZE)
                                                               : 0;
}

uint64_t python_sequence_item(const struct python *python, uint64_t object, uint64_t index)
{
    uint64_t items = python_is(python, object, PY_IS_LIST) ? python_word(python, object + PY_LIST_ITEMS)
                                                           : object + python->layout.tuple_items;
    return python_word(python, items + index * PY_WORD);
}

uint64_t python_untag(const struct python *python, uint64_t reference)
{
    enum { TAG_BITS = 3, INTEGER_TAG = 3 };
    if (python->layout.minor < 14)
        return reference;
    return (reference & TAG_BITS) == INTEGER_TAG ? 0 : reference & ~(uint64_t)TAG_BITS;
}
