#include "variables/scalar.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

size_t scalar_size(Dwarf_Die *type)
{
    return die_number(type, DW_AT_byte_size, 0);
}

static bool is_real_size(size_t size)
{
    return size == sizeof(float) || size == sizeof(double) || size == sizeof(long double);
}

enum variable_kind scalar_kind(Dwarf_Die *type)
{
    int tag = dwarf_tag(type);
    size_t size = scalar_size(type);
    bool is_word = size > 0 && size <= sizeof(uint64_t);
    if (tag != DW_TAG_base_type)
        return tag == DW_TAG_enumeration_type && is_word ? VARIABLE_INTEGER : VARIABLE_OTHER;
    switch (die_number(type, DW_AT_encoding, 0)) {
    case DW_ATE_boolean:
        return is_word ? VARIABLE_BOOLEAN : VARIABLE_OTHER;
    case DW_ATE_signed:
    case DW_ATE_unsigned:
    case DW_ATE_signed_char:
    case DW_ATE_unsigned_char:
    case DW_ATE_UTF:
        return is_word ? VARIABLE_INTEGER : VARIABLE_OTHER;
    case DW_ATE_float:
        return is_real_size(size) ? VARIABLE_REAL : VARIABLE_OTHER;
    case DW_ATE_complex_float:
        return size % 2 == 0 && is_real_size(size / 2) ? VARIABLE_REAL : VARIABLE_OTHER;
    default:
        return VARIABLE_OTHER;
    }
}

static bool is_signed(Dwarf_Die *type)
{
    Dwarf_Die base = dwarf_tag(type) == DW_TAG_enumeration_type ? die_type(type) : *type;
    uint64_t encoding = die_number(&base, DW_AT_encoding, DW_ATE_signed);
    return encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
}

int64_t scalar_integer(Dwarf_Die *type, const void *bytes)
{
    size_t size = scalar_size(type), unused_bits = 64 - 8 * size;
    uint64_t bits = 0;
    memcpy(&bits, bytes, size);
    return is_signed(type) ? (int64_t)(bits << unused_bits) >> unused_bits : (int64_t)bits;
}

static void append_integer(GString *text, Dwarf_Die *type, const void *bytes)
{
    int64_t number = scalar_integer(type, bytes);
    g_string_append_printf(text, is_signed(type) ? "%" PRId64 : "%" PRIu64, number);
    FOR_EACH_CHILD (enumerator, type) {
        if (dwarf_tag(enumerator) == DW_TAG_enumerator && dwarf_diename(enumerator) &&
            die_number(enumerator, DW_AT_const_value, ~(uint64_t)number) == (uint64_t)number) {
            g_string_append_printf(text, " (%.64s)", dwarf_diename(enumerator));
            return;
        }
    }
}

/* Only its name tells the x87's 80 bits from a quadruple of the same size. clang calls every complex type
 * "complex", and Fortran's REAL(10) has that number in its name. */
static long double real_of(Dwarf_Die *type, const void *bytes, size_t size)
{
    union {
        float single;
        double twice;
        long double extended;
        __float128 quadruple;
    } real;
    memcpy(&real, bytes, size);
    if (size != sizeof real.extended)
        return size == sizeof real.single ? real.single : real.twice;
    const char *name = dwarf_diename(type) ?: "";
    bool is_extended = strstr(name, "long") || strstr(name, "10") || strstr(name, "80") ||
                       strstr(name, "64x") || g_str_equal(name, "complex");
    return is_extended ? real.extended : (long double)real.quadruple;
}

static void append_real(GString *text, long double real, size_t size)
{
    char digits[64] = "nan";
    for (int count = size == sizeof(float) ? FLT_DIG : DBL_DIG; !isnan(real) && count <= DECIMAL_DIG;
         count++) {
        g_snprintf(digits, sizeof digits, "%.*Lg", count, real);
        if (real == (size == sizeof(float)    ? strtof(digits, NULL)
                     : size == sizeof(double) ? strtod(digits, NULL)
                                              : strtold(digits, NULL)))
            break;
    }
    g_string_append(text, digits);
}

void scalar_append(GString *text, Dwarf_Die *type, const void *bytes)
{
    enum variable_kind kind = scalar_kind(type);
    size_t size = scalar_size(type);
    if (kind == VARIABLE_BOOLEAN) {
        g_string_append(text, scalar_integer(type, bytes) ? "true" : "false");
    } else if (kind == VARIABLE_INTEGER) {
        append_integer(text, type, bytes);
    } else if (die_number(type, DW_AT_encoding, 0) == DW_ATE_float) {
        append_real(text, real_of(type, bytes, size), size);
    } else {
        g_string_append_c(text, '(');
        append_real(text, real_of(type, bytes, size / 2), size / 2);
        g_string_append(text, ", ");
        append_real(text, real_of(type, (const char *)bytes + size / 2, size / 2), size / 2);
        g_string_append_c(text, ')');
    }
}
