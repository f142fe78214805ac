#include "python/numbers.h"

#include "python/object.h"

#include <inttypes.h>
#include <math.h>

enum { INT_DIGITS = 24, DIGIT_BITS = 30, MAX_DIGITS = 16, MAX_BASES = 16, MAX_NUMBER_BYTES = 32 };

static const struct number_type number_types[] = {
    { "float", 'f', 8 },
    { "complex", 'c', 16 },
    { "numpy.bool", 'b', 1 },
    { "numpy.bool_", 'b', 1 },
    { "numpy.int8", 'i', 1 },
    { "numpy.int16", 'i', 2 },
    { "numpy.int32", 'i', 4 },
    { "numpy.int64", 'i', 8 },
    { "numpy.uint8", 'u', 1 },
    { "numpy.uint16", 'u', 2 },
    { "numpy.uint32", 'u', 4 },
    { "numpy.uint64", 'u', 8 },
    { "numpy.longlong", 'i', 8 },
    { "numpy.ulonglong", 'u', 8 },
    { "numpy.float16", 'f', 2 },
    { "numpy.float32", 'f', 4 },
    { "numpy.float64", 'f', 8 },
    { "numpy.longdouble", 'f', 16 },
    { "numpy.float128", 'f', 16 },
    { "numpy.complex64", 'c', 8 },
    { "numpy.complex128", 'c', 16 },
    { "numpy.clongdouble", 'c', 32 },
    { "numpy.complex256", 'c', 32 },
};

/* A class of the program's may have the name of a built-in type, but a name with a dot comes from C. */
const struct number_type *python_number_type(const struct python *python, uint64_t type)
{
    for (int depth = 0; type && depth < MAX_BASES; depth++, type = python_word(python, type + PY_TYPE_BASE)) {
        g_autofree char *name = python_type_name(python, type);
        if (!name || (!strchr(name, '.') && (python_word(python, type + PY_TYPE_FLAGS) & PY_HEAP_TYPE)))
            continue;
        for (size_t i = 0; i < G_N_ELEMENTS(number_types); i++)
            if (g_str_equal(name, number_types[i].name))
                return &number_types[i];
    }
    return NULL;
}

static double half_value(uint16_t bits)
{
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    double size = exponent == 31
                      ? (fraction ? NAN : INFINITY)
                      : (exponent ? fraction + 1024 : fraction * 2) * (double)(1U << exponent) / (1 << 25);
    return bits >> 15 ? -size : size;
}

static double real_value(const char *bytes, size_t size)
{
    union {
        uint16_t half;
        float single;
        double normal;
        long double extended;
    } real;
    memcpy(&real, bytes, size);
    return size == 2   ? half_value(real.half)
           : size == 4 ? real.single
           : size == 8 ? real.normal
                       : (double)real.extended;
}

/* Uses the fewest digits that give the same number again. A part of a complex number needs no ".0". */
static void append_real(GString *text, double value, size_t size, int min_decimals)
{
    if (!isfinite(value)) {
        g_string_append(text, isnan(value) ? "nan" : value < 0 ? "-inf" : "inf");
        return;
    }
    char format[16], digits[G_ASCII_DTOSTR_BUF_SIZE];
    int decimals = -1;
    double again;
    do {
        g_snprintf(format, sizeof format, "%%.%de", ++decimals);
        again = g_ascii_strtod(g_ascii_formatd(digits, sizeof digits, format, value), NULL);
    } while (size <= sizeof(float) ? (float)again != (float)value : again != value);
    int exponent = (int)g_ascii_strtoll(strchr(digits, 'e') + 1, NULL, 10);
    if (exponent >= -4 && exponent < 16) {
        g_snprintf(format, sizeof format, "%%.%df", MAX(decimals - exponent, min_decimals));
        g_ascii_formatd(digits, sizeof digits, format, again);
    }
    g_string_append(text, digits);
}

static void append_complex(GString *text, const char *bytes, size_t part_size)
{
    double imaginary = real_value(bytes + part_size, part_size);
    g_string_append_c(text, '(');
    append_real(text, real_value(bytes, part_size), part_size, 0);
    if (!signbit(imaginary) || isnan(imaginary))
        g_string_append_c(text, '+');
    append_real(text, imaginary, part_size, 0);
    g_string_append(text, "j)");
}

bool python_append_raw_number(const struct python *python, const struct number_type *type, uint64_t address,
                              GString *text, enum variable_kind *kind_ret)
{
    char bytes[MAX_NUMBER_BYTES] = { 0 };
    if (!process_read(python->process, address, bytes, type->size))
        return false;
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    size_t unused_bits = (sizeof word - MIN(type->size, sizeof word)) * CHAR_BIT;
    *kind_ret = type->kind == 'b'          ? VARIABLE_BOOLEAN
                : strchr("iu", type->kind) ? VARIABLE_INTEGER
                                           : VARIABLE_REAL;
    if (type->kind == 'b')
        g_string_append(text, word ? "True" : "False");
    else if (type->kind == 'i')
        g_string_append_printf(text, "%" PRId64, (int64_t)(word << unused_bits) >> unused_bits);
    else if (type->kind == 'u')
        g_string_append_printf(text, "%" PRIu64, word);
    else if (type->kind == 'f')
        append_real(text, real_value(bytes, type->size), type->size, 1);
    else
        append_complex(text, bytes, type->size / 2);
    return true;
}

/* Divides the digits by ten until none are left. */
static void append_decimal(GString *text, uint32_t *digits, size_t count)
{
    gssize start = (gssize)text->len;
    do {
        uint64_t rest = 0;
        for (size_t i = count; i-- > 0; rest %= 10) {
            rest = rest << DIGIT_BITS | (digits[i] & ((1U << DIGIT_BITS) - 1));
            digits[i] = rest / 10;
        }
        g_string_insert_c(text, start, (char)('0' + rest));
        count -= count > 0 && digits[count - 1] == 0;
    } while (count > 0);
}

/* The sign and the number of digits share a word, in a way that changed in 3.12. */
static bool append_int(const struct python *python, uint64_t object, GString *text)
{
    enum { SIGN_MASK = 3, NEGATIVE = 2, FLAG_BITS = 3 };
    uint64_t size = python_word(python, object + PY_OBJECT_SIZE);
    bool is_negative = python->layout.minor >= 12 ? (size & SIGN_MASK) == NEGATIVE : (int64_t)size < 0;
    uint64_t count = python->layout.minor >= 12 ? size >> FLAG_BITS : is_negative ? -size : size;
    uint32_t digits[MAX_DIGITS];
    if (count > MAX_DIGITS ||
        !process_read(python->process, object + INT_DIGITS, digits, count * sizeof *digits))
        return false;
    if (is_negative)
        g_string_append_c(text, '-');
    append_decimal(text, digits, count);
    return true;
}

bool python_append_scalar(const struct python *python, uint64_t object, GString *text,
                          enum variable_kind *kind_ret)
{
    if (object == python->none || object == python->true_ || object == python->false_) {
        *kind_ret = object == python->none ? VARIABLE_OTHER : VARIABLE_BOOLEAN;
        g_string_append(text, object == python->none ? "None" : object == python->true_ ? "True" : "False");
        return true;
    }
    *kind_ret = VARIABLE_INTEGER;
    if (python_is(python, object, PY_IS_INT))
        return append_int(python, object, text);
    const struct number_type *type = python_number_type(python, python_type_of(python, object));
    return type && python_append_raw_number(python, type, object + PY_OBJECT_VALUE, text, kind_ret);
}
