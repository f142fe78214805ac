#include "variables/unset_value.h"

#include "variables/scalar.h"

#include <math.h>

enum { MAX_FUNCTION_BYTES = 1 << 20, MAX_ROWS_PER_LINE = 256, LARGE_INTEGER = 1 << 20 };

static int32_t operand(const uint8_t *at)
{
    int32_t value;
    memcpy(&value, at, sizeof value);
    return value;
}

/* Looks for the x86-64 operand OFFSET(%rbp). Other bytes may look like one, which only counts as a use. */
static bool mentions_slot(const uint8_t *code, size_t first, size_t end, int64_t offset)
{
    for (size_t i = first; i + 1 < end; i++)
        if (((code[i] & 0xc7) == 0x45 && (int8_t)code[i + 1] == offset) ||
            ((code[i] & 0xc7) == 0x85 && i + 4 < end && operand(code + i + 1) == offset))
            return true;
    return false;
}

/* The end of the last jump back to `position` or before it, which closes the outermost loop around it. */
static size_t end_of_loop(const uint8_t *code, size_t position, size_t size)
{
    size_t end = position;
    for (size_t i = position; i + 2 <= size; i++) {
        bool is_short = code[i] == 0xeb || (code[i] & 0xf0) == 0x70;
        bool is_long =
            i + 5 <= size && (code[i] == 0xe9 || (i > 0 && code[i - 1] == 0x0f && code[i] >> 4 == 8));
        int64_t after = (int64_t)i + (is_short ? 2 : 5);
        int64_t target = after + (is_short ? (int8_t)code[i + 1] : is_long ? operand(code + i + 1) : 0);
        if ((is_short || is_long) && target >= 0 && target <= (int64_t)position)
            end = after;
    }
    return end;
}

static Dwarf_Addr start_of_line(struct code_scopes *scopes, Dwarf_Addr function_start)
{
    Dwarf_Die unit;
    Dwarf_Addr start = scopes->pc + 1;
    int line, current = 0;
    for (int i = 0; i < MAX_ROWS_PER_LINE && start > function_start; i++) {
        Dwarf_Line *row = dwarf_getsrc_die(dwarf_diecu(&scopes->function, &unit, NULL, NULL), start - 1);
        if (dwarf_lineno(row, &line) != 0 || (i > 0 && line != current))
            break;
        current = line;
        dwarf_lineaddr(row, &start);
    }
    return CLAMP(start, function_start, scopes->pc + 1);
}

/* Unoptimized code names a variable's slot wherever it uses the variable. The current line does not count,
 * since it may only have passed the address to the call that hangs. */
static enum slot_use find_slot_use(const struct declaration *declaration, const struct stack_frame *frame)
{
    const struct dwarf_expression *location = &declaration->location;
    struct code_scopes *scopes = frame->scopes;
    Dwarf_Addr low, high;
    if (!frame_has_frame_pointer(frame) || location->count == 0 || location->ops->atom != DW_OP_fbreg ||
        dwarf_lowpc(&scopes->function, &low) != 0 || dwarf_highpc(&scopes->function, &high) != 0 ||
        scopes->pc < low || scopes->pc >= high || high - low > MAX_FUNCTION_BYTES)
        return SLOT_USED;
    int64_t offset = (int64_t)(frame->context.frame_base + location->ops->number -
                               frame->unwound.registers.value[REGISTER_BP]);
    size_t size = high - low, position = scopes->pc - low;
    g_autoptr(GByteArray) bytes = g_byte_array_set_size(g_byte_array_new(), size);
    uint8_t *code = bytes->data;
    if (offset >= 0 || !process_read(frame->context.process, low + frame->context.bias, code, size))
        return SLOT_USED;
    Dwarf_Die die = declaration->die;
    size_t before = dwarf_tag(&die) == DW_TAG_formal_parameter ? position : start_of_line(scopes, low) - low;
    return mentions_slot(code, 0, before, offset) ||
                   mentions_slot(code, position, end_of_loop(code, position, size), offset)
               ? SLOT_USED
               : SLOT_UNUSED;
}

/* Most of what is left on a stack are addresses, and a 4-byte integer holds one half of such an address. */
static bool is_part_of_address(const struct object *object, uint64_t bits, size_t size)
{
    struct process *process = object->frame->context.process;
    if (size == sizeof(uint64_t))
        return bits >> 32 != 0 && process_mapping_end(process, bits);
    if (size != sizeof(uint32_t) || bits < 1 << 12)
        return false;
    size_t count;
    const struct module *modules = process_modules(process, &count);
    uint32_t half = bits;
    for (size_t i = 0; i <= count; i++) {
        uint64_t high = (i < count ? modules[i].start : object->frame->unwound.cfa) >> 32;
        bool is_large = half >= LARGE_INTEGER && half <= UINT32_MAX - LARGE_INTEGER && half % 1000 != 0;
        if (high != 0 && (half == high || (is_large && process_mapping_end(process, high << 32 | half))))
            return true;
    }
    return false;
}

/* Arithmetic gives only one NaN, apart from its sign. An address or a small integer reads as subnormal. */
static bool is_odd_real(const uint8_t *bytes, size_t size)
{
    union {
        float single;
        double twice;
        uint32_t word;
        uint64_t bits;
    } real;
    memcpy(&real, bytes, MIN(size, sizeof real));
    if (size == sizeof real.single)
        return fpclassify(real.single) == FP_SUBNORMAL ||
               (isnan(real.single) && real.word << 1 != 0xff800000);
    return size == sizeof real.twice && (fpclassify(real.twice) == FP_SUBNORMAL ||
                                         (isnan(real.twice) && real.bits << 1 != UINT64_C(0xfff) << 52));
}

static bool looks_left_over(struct object *object)
{
    enum variable_kind kind = scalar_kind(&object->type);
    size_t size = scalar_size(&object->type);
    uint8_t bytes[MAX_SCALAR_BYTES];
    if (kind == VARIABLE_OTHER || !object_read(object, bytes, size))
        return false;
    if (kind == VARIABLE_REAL)
        return die_number(&object->type, DW_AT_encoding, 0) == DW_ATE_float && is_odd_real(bytes, size);
    uint64_t bits = scalar_integer(&object->type, bytes);
    return kind == VARIABLE_BOOLEAN ? bits > 1 && bits != UINT32_MAX : is_part_of_address(object, bits, size);
}

bool unset_value_is_likely(struct declaration *declaration, struct object object)
{
    if (object.state != OBJECT_IN_MEMORY || !object.frame->scopes || declaration->location.count == 0 ||
        declaration_is_static(declaration))
        return false;
    /* The elements of an array and the members of a struct have slots of their own. */
    if (declaration->slot_use == SLOT_NOT_CHECKED &&
        (scalar_kind(&object.type) != VARIABLE_OTHER || dwarf_tag(&object.type) == DW_TAG_pointer_type))
        declaration->slot_use = find_slot_use(declaration, object.frame);
    return declaration->slot_use == SLOT_UNUSED || looks_left_over(&object);
}

bool unset_member_is_likely(struct object member)
{
    return member.state == OBJECT_IN_MEMORY && looks_left_over(&member);
}
