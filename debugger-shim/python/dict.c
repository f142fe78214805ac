#include "python/dict.h"

#include "common/foreach.h"
#include "python/object.h"

enum { DICT_KEYS = 32, DICT_VALUES = 40 };
enum { MANAGED_DICT = -3 * PY_WORD, MANAGED_VALUES_IN_3_11 = -4 * PY_WORD, VALUES_ARE_VALID = 3 };

/* The entries follow a hash index. Each ends with its key and its value. */
struct key_table {
    uint64_t entries, count;
    size_t entry_words;
};

static struct key_table find_table(const struct python *python, uint64_t keys)
{
    enum {
        OLD_SIZE = 8,
        OLD_COUNT = 32,
        OLD_INDEX = 40,
        LOG_INDEX_BYTES = 9,
        KIND = 10,
        COUNT = 24,
        INDEX = 32
    };
    if (python->layout.minor >= 11)
        return (struct key_table){ keys + INDEX +
                                       (UINT64_C(1) << python_byte(python, keys + LOG_INDEX_BYTES) % 64),
                                   python_word(python, keys + COUNT),
                                   python_byte(python, keys + KIND) ? 2 : 3 };
    uint64_t size = python_word(python, keys + OLD_SIZE);
    uint64_t width = size <= UINT8_MAX ? 1 : size <= UINT16_MAX ? 2 : size <= UINT32_MAX ? 4 : 8;
    return (struct key_table){ keys + OLD_INDEX + size * width, python_word(python, keys + OLD_COUNT), 3 };
}

static GArray *no_entries(void)
{
    return g_array_new(FALSE, FALSE, sizeof(struct python_entry));
}

/* Instances of a class share their keys, and then each has an array of `values`. Otherwise that is 0. */
static GArray *read_entries(const struct python *python, uint64_t keys, uint64_t values, size_t limit)
{
    GArray *entries = no_entries();
    struct key_table table = find_table(python, keys);
    size_t count = MIN(table.count, limit);
    if (values && python->layout.minor >= 13) {
        count = MIN(count, python_byte(python, values));
        values += PY_WORD;
    }
    g_autofree uint64_t *words = g_new(uint64_t, count * table.entry_words + 1);
    if (!process_read(python->process, table.entries, words, count * table.entry_words * PY_WORD))
        return entries;
    for (size_t i = 0; i < count; i++) {
        const uint64_t *end = words + (i + 1) * table.entry_words;
        struct python_entry entry = { end[-2], values ? python_word(python, values + i * PY_WORD) : end[-1] };
        if (entry.key && entry.value)
            g_array_append_val(entries, entry);
    }
    return entries;
}

GArray *python_dict_entries(const struct python *python, uint64_t dict, size_t limit)
{
    if (!python_is(python, dict, PY_IS_DICT))
        return no_entries();
    return read_entries(python, python_word(python, dict + DICT_KEYS),
                        python_word(python, dict + DICT_VALUES), limit);
}

/* From 3.11, an instance has only an array of values until something asks for its dict. */
static uint64_t values_without_dict(const struct python *python, uint64_t object, uint64_t type)
{
    if (python->layout.minor == 11)
        return python_word(python, object + MANAGED_VALUES_IN_3_11);
    if (python->layout.minor == 12) {
        uint64_t tagged = python_word(python, object + MANAGED_DICT);
        return tagged & 1 ? tagged + 1 : 0;
    }
    uint64_t values = object + python_word(python, type + PY_TYPE_BASIC_SIZE);
    return python_is(python, object, PY_INLINE_VALUES) && python_byte(python, values + VALUES_ARE_VALID)
               ? values
               : 0;
}

GArray *python_instance_entries(const struct python *python, uint64_t object)
{
    uint64_t type = python_type_of(python, object);
    if (python->layout.minor < 11 || !python_is(python, object, PY_MANAGED_DICT)) {
        int64_t offset = (int64_t)python_word(python, type + PY_TYPE_DICT_OFFSET);
        return python_dict_entries(python, offset > 0 ? python_word(python, object + offset) : 0,
                                   PYTHON_MAX_ENTRIES);
    }
    uint64_t values = values_without_dict(python, object, type);
    if (!values)
        return python_dict_entries(python, python_word(python, object + MANAGED_DICT), PYTHON_MAX_ENTRIES);
    return read_entries(python, python_word(python, type + python->layout.type_shared_keys), values,
                        PYTHON_MAX_ENTRIES);
}

uint64_t python_entries_find(const struct python *python, const GArray *entries, const char *name)
{
    FOR_EACH (const struct python_entry, entry, entries)
        if (python_str_equals(python, entry->key, name))
            return entry->value;
    return 0;
}

uint64_t python_dict_find(const struct python *python, uint64_t dict, const char *name)
{
    g_autoptr(GArray) entries = python_dict_entries(python, dict, PYTHON_MAX_ENTRIES);
    return python_entries_find(python, entries, name);
}
