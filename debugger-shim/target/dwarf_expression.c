#include "target/dwarf_expression.h"

#include <dwarf.h>

enum { MAX_OPERANDS = 32, MAX_STEPS = 256, BRANCH_BYTES = 3 };

struct evaluator {
    const struct dwarf_expression *expression;
    const struct dwarf_context *context;
    uint64_t operands[MAX_OPERANDS];
    size_t depth;
    size_t next; /* the index of the next operation */
    enum dwarf_result failure;
};

bool dwarf_context_read(const struct dwarf_context *context, uint64_t address, void *buffer, size_t size)
{
    const struct thread_copy *copy = context->copy;
    if (copy && size <= copy->size && address - copy->start <= copy->size - size) {
        memcpy(buffer, copy->stack + (address - copy->start), size);
        return true;
    }
    uint64_t word;
    if (copy && size == sizeof word && thread_copy_read(copy, address, &word)) {
        memcpy(buffer, &word, size);
        return true;
    }
    return context->process && process_read(context->process, address, buffer, size);
}

static bool fail(struct evaluator *evaluator, enum dwarf_result failure)
{
    evaluator->failure = failure;
    return false;
}

static bool push(struct evaluator *evaluator, uint64_t value)
{
    if (evaluator->depth == MAX_OPERANDS)
        return false;
    evaluator->operands[evaluator->depth++] = value;
    return true;
}

static bool pop(struct evaluator *evaluator, uint64_t *ret)
{
    if (evaluator->depth == 0)
        return false;
    *ret = evaluator->operands[--evaluator->depth];
    return true;
}

static bool pick(struct evaluator *evaluator, uint64_t below_top)
{
    return below_top < evaluator->depth &&
           push(evaluator, evaluator->operands[evaluator->depth - 1 - below_top]);
}

static bool push_register(struct evaluator *evaluator, uint64_t number, uint64_t offset)
{
    const struct registers *registers = evaluator->context->registers;
    return registers && registers_have(registers, number) ? push(evaluator, registers->value[number] + offset)
                                                          : fail(evaluator, DWARF_NO_REGISTER);
}

static bool push_base(struct evaluator *evaluator, uint64_t base, uint64_t offset)
{
    return base ? push(evaluator, base + offset) : fail(evaluator, DWARF_NO_REGISTER);
}

/* The linker moves what it drops to address 0. */
static bool push_address(struct evaluator *evaluator, const Dwarf_Op *op)
{
    Dwarf_Attribute attribute = evaluator->expression->attribute, indexed;
    Dwarf_Addr address = op->number;
    if (op->atom != DW_OP_addr && (!attribute.cu || dwarf_getlocation_attr(&attribute, op, &indexed) != 0 ||
                                   dwarf_formaddr(&indexed, &address) != 0))
        return false;
    return address ? push(evaluator, address + evaluator->context->bias) : fail(evaluator, DWARF_NO_VALUE);
}

static bool push_entry_value(struct evaluator *evaluator, const Dwarf_Op *op)
{
    const struct dwarf_context *context = evaluator->context;
    Dwarf_Attribute attribute = evaluator->expression->attribute, inner;
    Dwarf_Op *ops;
    size_t count;
    uint64_t value;
    bool is_known = context->entry_value && attribute.cu &&
                    dwarf_getlocation_attr(&attribute, op, &inner) == 0 &&
                    dwarf_getlocation(&inner, &ops, &count) == 0 && count == 1 && ops->atom >= DW_OP_reg0 &&
                    ops->atom <= DW_OP_reg31 && context->entry_value(context, ops->atom - DW_OP_reg0, &value);
    return is_known ? push(evaluator, value) : fail(evaluator, DWARF_NO_VALUE);
}

static bool dereference(struct evaluator *evaluator, uint64_t size)
{
    uint64_t address, value = 0;
    if (size > sizeof value || !pop(evaluator, &address))
        return false;
    return dwarf_context_read(evaluator->context, address, &value, size) ? push(evaluator, value)
                                                                         : fail(evaluator, DWARF_NO_MEMORY);
}

/* clang ends an expression with conversions between integers. Arithmetic on typed values is not supported. */
static bool convert(struct evaluator *evaluator, const Dwarf_Op *op)
{
    const struct dwarf_expression *expression = evaluator->expression;
    int next = evaluator->next < expression->count ? expression->ops[evaluator->next].atom : 0;
    Dwarf_Attribute attribute = expression->attribute;
    Dwarf_Die type;
    Dwarf_Word encoding;
    uint64_t value;
    if ((next != DW_OP_convert && next != DW_OP_stack_value) || !attribute.cu || op->number == 0 ||
        dwarf_getlocation_die(&attribute, op, &type) != 0 ||
        dwarf_formudata(dwarf_attr(&type, DW_AT_encoding, &attribute), &encoding) != 0 ||
        (encoding != DW_ATE_signed && encoding != DW_ATE_unsigned) || dwarf_bytesize(&type) < 1 ||
        dwarf_bytesize(&type) > (int)sizeof value || !pop(evaluator, &value))
        return false;
    int unused_bits = 64 - 8 * dwarf_bytesize(&type);
    value <<= unused_bits;
    return push(evaluator,
                encoding == DW_ATE_signed ? (uint64_t)((int64_t)value >> unused_bits) : value >> unused_bits);
}

/* A target past the last operation is the end of the expression. */
static bool jump(struct evaluator *evaluator, const Dwarf_Op *op)
{
    const struct dwarf_expression *expression = evaluator->expression;
    uint64_t target = op->offset + BRANCH_BYTES + (int16_t)op->number;
    evaluator->next = 0;
    while (evaluator->next < expression->count && expression->ops[evaluator->next].offset != target)
        evaluator->next++;
    return evaluator->next < expression->count ||
           (int64_t)target > (int64_t)expression->ops[expression->count - 1].offset;
}

static bool combine(struct evaluator *evaluator, uint8_t atom)
{
    uint64_t left, right;
    if (!pop(evaluator, &right) || !pop(evaluator, &left))
        return false;
    int64_t a = (int64_t)left, b = (int64_t)right;
    switch (atom) {
    case DW_OP_plus:
        return push(evaluator, left + right);
    case DW_OP_minus:
        return push(evaluator, left - right);
    case DW_OP_mul:
        return push(evaluator, left * right);
    case DW_OP_div:
        return b != 0 && push(evaluator, b == -1 ? -left : (uint64_t)(a / b));
    case DW_OP_mod:
        return b != 0 && push(evaluator, left % right);
    case DW_OP_and:
        return push(evaluator, left & right);
    case DW_OP_or:
        return push(evaluator, left | right);
    case DW_OP_xor:
        return push(evaluator, left ^ right);
    case DW_OP_shl:
        return right < 64 && push(evaluator, left << right);
    case DW_OP_shr:
        return right < 64 && push(evaluator, left >> right);
    case DW_OP_shra:
        return right < 64 && push(evaluator, a >> right);
    case DW_OP_eq:
    case DW_OP_ne:
        return push(evaluator, (a == b) == (atom == DW_OP_eq));
    case DW_OP_ge:
    case DW_OP_lt:
        return push(evaluator, (a >= b) == (atom == DW_OP_ge));
    case DW_OP_gt:
    case DW_OP_le:
        return push(evaluator, (a > b) == (atom == DW_OP_gt));
    case DW_OP_swap:
        return push(evaluator, right) && push(evaluator, left);
    case DW_OP_rot: {
        uint64_t third;
        return pop(evaluator, &third) && push(evaluator, right) && push(evaluator, third) &&
               push(evaluator, left);
    }
    default:
        return false;
    }
}

static bool execute(struct evaluator *evaluator, const Dwarf_Op *op)
{
    const struct dwarf_context *context = evaluator->context;
    uint64_t top;
    switch (op->atom) {
    case DW_OP_lit0 ... DW_OP_lit31:
        return push(evaluator, op->atom - DW_OP_lit0);
    case DW_OP_const1u ... DW_OP_consts:
        return push(evaluator, op->number);
    case DW_OP_addr:
    case DW_OP_addrx:
    case DW_OP_GNU_addr_index:
        return push_address(evaluator, op);
    case DW_OP_reg0 ... DW_OP_reg31:
        return push_register(evaluator, op->atom - DW_OP_reg0, 0);
    case DW_OP_breg0 ... DW_OP_breg31:
        return push_register(evaluator, op->atom - DW_OP_breg0, op->number);
    case DW_OP_bregx:
    case DW_OP_regx:
        return push_register(evaluator, op->number, op->atom == DW_OP_bregx ? op->number2 : 0);
    case DW_OP_fbreg:
        return push_base(evaluator, context->frame_base, op->number);
    case DW_OP_call_frame_cfa:
        return push_base(evaluator, context->cfa, 0);
    case DW_OP_push_object_address:
        return context->object ? push(evaluator, context->object) : fail(evaluator, DWARF_NO_VALUE);
    case DW_OP_entry_value:
    case DW_OP_GNU_entry_value:
        return push_entry_value(evaluator, op);
    case DW_OP_deref:
    case DW_OP_deref_size:
        return dereference(evaluator, op->atom == DW_OP_deref ? sizeof top : op->number);
    case DW_OP_dup:
    case DW_OP_over:
    case DW_OP_pick:
        return pick(evaluator, op->atom == DW_OP_pick ? op->number : op->atom == DW_OP_over);
    case DW_OP_drop:
        return pop(evaluator, &top);
    case DW_OP_plus_uconst:
        return pop(evaluator, &top) && push(evaluator, top + op->number);
    case DW_OP_neg:
        return pop(evaluator, &top) && push(evaluator, -top);
    case DW_OP_not:
        return pop(evaluator, &top) && push(evaluator, ~top);
    case DW_OP_abs:
        return pop(evaluator, &top) && push(evaluator, (int64_t)top < 0 ? -top : top);
    case DW_OP_convert:
        return convert(evaluator, op);
    case DW_OP_skip:
        return jump(evaluator, op);
    case DW_OP_bra:
        return pop(evaluator, &top) && (top == 0 || jump(evaluator, op));
    case DW_OP_nop:
    case DW_OP_stack_value:
        return true;
    case DW_OP_implicit_pointer:
    case DW_OP_GNU_implicit_pointer:
    case DW_OP_GNU_parameter_ref:
    case DW_OP_GNU_uninit:
        return fail(evaluator, DWARF_NO_VALUE);
    default:
        return combine(evaluator, op->atom);
    }
}

enum dwarf_result dwarf_expression_evaluate(const struct dwarf_expression *expression,
                                            const struct dwarf_context *context, uint64_t *ret)
{
    if (expression->count == 0)
        return DWARF_NO_VALUE;
    struct evaluator evaluator = { expression, context, .failure = DWARF_UNSUPPORTED };
    for (int steps = 0; evaluator.next < expression->count; steps++)
        if (steps == MAX_STEPS || !execute(&evaluator, &expression->ops[evaluator.next++]))
            return evaluator.failure;
    if (!pop(&evaluator, ret))
        return DWARF_UNSUPPORTED;
    uint8_t last = expression->ops[expression->count - 1].atom;
    bool is_value =
        last == DW_OP_stack_value || last == DW_OP_regx || (last >= DW_OP_reg0 && last <= DW_OP_reg31);
    return is_value ? DWARF_VALUE : DWARF_ADDRESS;
}
