#include "report/pickle.h"

#include <inttypes.h>
#include <stdbool.h>

enum { PROTOCOL = 0x80, FRAME = 0x95, MEMOIZE = 0x94, GLOBAL = 0x93, STOP = '.', FRAME_START = 11 };

struct reader {
    const uint8_t *at, *end;
    GPtrArray *values; /* as text */
    bool has_container;
};

static bool take_number(struct reader *reader, size_t size, uint64_t *ret)
{
    *ret = 0;
    if ((size_t)(reader->end - reader->at) < size)
        return false;
    memcpy(ret, reader->at, size);
    reader->at += size;
    return true;
}

static bool add_integer(struct reader *reader, uint64_t size, bool is_signed)
{
    uint64_t bits;
    if (size < 1 || size > sizeof bits || !take_number(reader, size, &bits))
        return false;
    uint64_t sign = is_signed ? UINT64_C(1) << (8 * size - 1) : 0;
    g_ptr_array_add(reader->values, g_strdup_printf("%" PRId64, (int64_t)((bits ^ sign) - sign)));
    return true;
}

static bool add_real(struct reader *reader)
{
    uint64_t bits;
    double real;
    if (!take_number(reader, sizeof bits, &bits))
        return false;
    bits = GUINT64_FROM_BE(bits);
    memcpy(&real, &bits, sizeof real);
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    if (g_ascii_strtod(g_ascii_formatd(text, sizeof text, "%.15g", real), NULL) != real)
        g_ascii_dtostr(text, sizeof text, real);
    g_ptr_array_add(reader->values, g_strconcat(text, strpbrk(text, ".en") ? "" : ".0", NULL));
    return true;
}

static bool add_string(struct reader *reader, size_t length_size, const char *prefix)
{
    uint64_t length;
    if (!take_number(reader, length_size, &length))
        return false;
    size_t seen = MIN(length, (size_t)(reader->end - reader->at));
    GString *text = g_string_append_c(g_string_new(prefix), '\'');
    for (const uint8_t *end = reader->at + seen; reader->at < end; reader->at++)
        g_string_append_printf(text, g_ascii_isprint(*reader->at) ? "%c" : "\\x%02x", *reader->at);
    g_ptr_array_add(reader->values, g_string_free(g_string_append(text, seen < length ? "" : "'"), FALSE));
    return seen == length;
}

/* The last two strings name a class, or the function that rebuilds the object. What follows is its state. */
static void name_class(GPtrArray *values)
{
    if (values->len < 2)
        return;
    g_autofree char *name = g_ptr_array_steal_index(values, values->len - 1);
    g_autofree char *module = g_ptr_array_steal_index(values, values->len - 1);
    g_ptr_array_add(values, g_str_has_prefix(module, "'numpy")
                                ? g_strdup("NumPy data")
                                : g_strconcat(g_strstrip(g_strdelimit(module, "'", ' ')), ".",
                                              g_strstrip(g_strdelimit(name, "'", ' ')), NULL));
}

/* Returns false at the end of the bytes, or of what can be listed. */
static bool read_operation(struct reader *reader, uint8_t operation)
{
    uint64_t size;
    switch (operation) {
    case 'K':
    case 'M':
    case 'J':
        return add_integer(reader, operation == 'K' ? 1 : operation == 'M' ? 2 : 4, operation == 'J');
    case 0x8a:
        return take_number(reader, 1, &size) && add_integer(reader, size, true);
    case 'G':
        return add_real(reader);
    case 0x8c:
    case 'X':
        return add_string(reader, operation == 'X' ? 4 : 1, "");
    case 'C':
    case 'B':
        return add_string(reader, operation == 'B' ? 4 : 1, "b");
    case 'N':
    case 0x88:
    case 0x89:
        g_ptr_array_add(reader->values, g_strdup(operation == 'N'    ? "None"
                                                 : operation == 0x88 ? "True"
                                                                     : "False"));
        return true;
    case FRAME:
    case 'q': /* stores the last value under a number */
        return take_number(reader, operation == FRAME ? sizeof size : 1, &size);
    case MEMOIZE:
        return true;
    case GLOBAL:
        name_class(reader->values);
        return false;
    default:
        /* These make and fill lists, tuples, dicts and sets. */
        return operation && strchr("]})(aesut\x85\x86\x87\x8f\x90\x91", operation) &&
               (reader->has_container = true);
    }
}

/* From protocol 4, all but the shortest and the longest pickles give their length. */
static bool has_own_length(const uint8_t *data, size_t size, int64_t total)
{
    uint64_t length;
    struct reader reader = { .at = data + 3, .end = data + size };
    return data[2] == FRAME && take_number(&reader, sizeof length, &length) && length > 0 &&
           total > FRAME_START && length <= (uint64_t)total - FRAME_START;
}

char *pickle_describe(GBytes *bytes, int64_t total)
{
    enum { OLDEST = 2, NEWEST = 5, SHORTEST = 4 };
    size_t size;
    const uint8_t *data = g_bytes_get_data(bytes, &size);
    if (size < SHORTEST || data[0] != PROTOCOL || data[1] < OLDEST || data[1] > NEWEST)
        return NULL;
    g_autoptr(GPtrArray) values = g_ptr_array_new_with_free_func(g_free);
    struct reader reader = { data + 2, data + size, values, false };
    bool is_listed = true;
    while (is_listed && reader.at < reader.end && *reader.at != STOP)
        is_listed = read_operation(&reader, *reader.at++);
    bool is_whole = is_listed && reader.at + 1 == reader.end && (int64_t)size >= total;
    if (!is_whole && !has_own_length(data, size, total))
        return NULL;
    bool is_single = is_whole && values->len == 1 && !reader.has_container;
    if (!is_whole)
        g_ptr_array_add(values, g_strdup("..."));
    g_ptr_array_add(values, NULL);
    g_autofree char *list = g_strjoinv(", ", (char **)values->pdata);
    return g_strconcat(is_single ? "pickled " : "pickled object with ", *list ? list : "no values", NULL);
}
