#include "mpir/recorder/paths/unwind_rule.h"

#include "mpir/recorder/paths/eh_frame.h"

#include <stddef.h>

/* DWARF's numbers for registers, for the operations of expressions, and for call frame instructions. */
enum { REGISTER_BP = 6, REGISTER_SP = 7, REGISTER_PC = 16 };
enum { OP_DEREF = 0x06, OP_BREG_BP = 0x76 };
enum {
    CFA_NOP = 0x00,
    CFA_ADVANCE_LOC1 = 0x02,
    CFA_ADVANCE_LOC2 = 0x03,
    CFA_ADVANCE_LOC4 = 0x04,
    CFA_OFFSET_EXTENDED = 0x05,
    CFA_RESTORE_EXTENDED = 0x06,
    CFA_UNDEFINED = 0x07,
    CFA_SAME_VALUE = 0x08,
    CFA_REGISTER = 0x09,
    CFA_REMEMBER_STATE = 0x0a,
    CFA_RESTORE_STATE = 0x0b,
    CFA_DEF_CFA = 0x0c,
    CFA_DEF_CFA_REGISTER = 0x0d,
    CFA_DEF_CFA_OFFSET = 0x0e,
    CFA_DEF_CFA_EXPRESSION = 0x0f,
    CFA_EXPRESSION = 0x10,
    CFA_OFFSET_EXTENDED_SF = 0x11,
    CFA_DEF_CFA_SF = 0x12,
    CFA_DEF_CFA_OFFSET_SF = 0x13,
    CFA_VAL_EXPRESSION = 0x16,
    CFA_GNU_ARGS_SIZE = 0x2e,
    CFA_ADVANCE_LOC = 0x40, /* this and the next two have an operand in the low bits */
    CFA_OFFSET = 0x80,
    CFA_RESTORE = 0xc0,
    CFA_OPERAND_BITS = 0x3f,
};

enum { WORD_BYTES = 8, MAX_REMEMBERED = 4 };

struct place {
    enum { UNCHANGED, UNDEFINED, UNSUPPORTED, AT_CFA, AT_BP, SP_PLUS, BP_PLUS } how;
    int64_t offset;
};

struct rules {
    struct place cfa, bp, pc;
};

struct machine {
    const struct eh_function *function;
    struct eh_bytes code;
    uintptr_t location;
    struct rules now, initial, remembered[MAX_REMEMBERED];
    size_t remembered_count;
    struct place ignored;
};

static struct place *place_of(struct machine *machine, uint64_t number)
{
    return number == REGISTER_BP   ? &machine->now.bp
           : number == REGISTER_PC ? &machine->now.pc
                                   : &machine->ignored;
}

static void restore(struct machine *machine, uint64_t number)
{
    *place_of(machine, number) = number == REGISTER_BP ? machine->initial.bp : machine->initial.pc;
}

/* Understands only an address that is relative to %rbp, and the word there. */
static struct place read_expression(struct eh_bytes *code, bool is_dereferenced)
{
    struct eh_bytes expression = eh_read_block(code, eh_read_unsigned(code));
    bool is_known = eh_read_fixed(&expression, 1) == OP_BREG_BP;
    int64_t offset = eh_read_signed(&expression);
    is_known &= !is_dereferenced || eh_read_fixed(&expression, 1) == OP_DEREF;
    return (struct place){ is_known && expression.next == expression.end ? AT_BP : UNSUPPORTED, offset };
}

static int64_t read_factored(struct machine *machine, bool is_signed)
{
    uint64_t factor = is_signed ? (uint64_t)eh_read_signed(&machine->code) : eh_read_unsigned(&machine->code);
    return (int64_t)(factor * machine->function->data_alignment);
}

/* These two return false for an instruction of another kind. */
static bool run_register_instruction(struct machine *machine, unsigned opcode)
{
    struct eh_bytes *code = &machine->code;
    uint64_t number = opcode >= CFA_OFFSET ? opcode & CFA_OPERAND_BITS : eh_read_unsigned(code);
    struct place *place = place_of(machine, number);
    switch (opcode >= CFA_OFFSET ? opcode & ~CFA_OPERAND_BITS : opcode) {
    case CFA_OFFSET:
    case CFA_OFFSET_EXTENDED:
    case CFA_OFFSET_EXTENDED_SF:
        *place = (struct place){ AT_CFA, read_factored(machine, opcode == CFA_OFFSET_EXTENDED_SF) };
        return true;
    case CFA_RESTORE:
    case CFA_RESTORE_EXTENDED:
        restore(machine, number);
        return true;
    case CFA_UNDEFINED:
    case CFA_SAME_VALUE:
        place->how = opcode == CFA_UNDEFINED ? UNDEFINED : UNCHANGED;
        return true;
    case CFA_REGISTER:
        eh_read_unsigned(code);
        place->how = UNSUPPORTED;
        return true;
    case CFA_EXPRESSION:
    case CFA_VAL_EXPRESSION:
        *place = read_expression(code, opcode == CFA_VAL_EXPRESSION);
        return true;
    default:
        return false;
    }
}

static bool run_cfa_instruction(struct machine *machine, unsigned opcode)
{
    struct place *cfa = &machine->now.cfa;
    if (opcode == CFA_DEF_CFA || opcode == CFA_DEF_CFA_SF || opcode == CFA_DEF_CFA_REGISTER) {
        uint64_t number = eh_read_unsigned(&machine->code);
        cfa->how = number == REGISTER_SP ? SP_PLUS : number == REGISTER_BP ? BP_PLUS : UNSUPPORTED;
    }
    if (opcode == CFA_DEF_CFA || opcode == CFA_DEF_CFA_OFFSET)
        cfa->offset = (int64_t)eh_read_unsigned(&machine->code);
    else if (opcode == CFA_DEF_CFA_SF || opcode == CFA_DEF_CFA_OFFSET_SF)
        cfa->offset = read_factored(machine, true);
    else if (opcode == CFA_DEF_CFA_EXPRESSION)
        *cfa = read_expression(&machine->code, true);
    else
        return opcode == CFA_DEF_CFA_REGISTER;
    return true;
}

static bool run_instruction(struct machine *machine)
{
    unsigned opcode = eh_read_fixed(&machine->code, 1);
    uint64_t advance = 0;
    if ((opcode & ~CFA_OPERAND_BITS) == CFA_ADVANCE_LOC)
        advance = opcode & CFA_OPERAND_BITS;
    else if (opcode >= CFA_ADVANCE_LOC1 && opcode <= CFA_ADVANCE_LOC4)
        advance = eh_read_fixed(&machine->code, 1U << (opcode - CFA_ADVANCE_LOC1));
    else if (opcode == CFA_REMEMBER_STATE && machine->remembered_count < MAX_REMEMBERED)
        machine->remembered[machine->remembered_count++] = machine->now;
    else if (opcode == CFA_RESTORE_STATE && machine->remembered_count > 0)
        machine->now = machine->remembered[--machine->remembered_count];
    else if (opcode == CFA_GNU_ARGS_SIZE)
        eh_read_unsigned(&machine->code);
    else if (opcode != CFA_NOP)
        return run_cfa_instruction(machine, opcode) || run_register_instruction(machine, opcode);
    machine->location += advance * machine->function->code_alignment;
    return true;
}

static bool run_until(struct machine *machine, struct eh_bytes code, uintptr_t return_address)
{
    for (machine->code = code; machine->code.next < code.end && machine->location < return_address;)
        if (!run_instruction(machine))
            return false;
    return machine->code.next <= code.end;
}

static enum path_node_kind kind_of(const struct rules *rules)
{
    struct place cfa = rules->cfa, bp = rules->bp;
    if (rules->pc.how == UNDEFINED)
        return PATH_OUTERMOST_FRAME;
    if (rules->pc.how != AT_CFA || rules->pc.offset != -WORD_BYTES || cfa.offset != (int32_t)cfa.offset)
        return PATH_LAST_FRAME;
    if (cfa.how == AT_BP)
        return bp.how == AT_BP && bp.offset == 0 ? PATH_REALIGNED_FRAME : PATH_LAST_FRAME;
    bool is_bp_pushed = bp.how == AT_CFA && bp.offset < 0 && bp.offset >= -UINT8_MAX * WORD_BYTES &&
                        bp.offset % WORD_BYTES == 0;
    bool is_within_frame = cfa.offset >= (is_bp_pushed ? -bp.offset : WORD_BYTES);
    if ((bp.how != UNCHANGED && !is_bp_pushed) || !is_within_frame)
        return PATH_LAST_FRAME;
    return cfa.how == SP_PLUS ? PATH_SP_FRAME : cfa.how == BP_PLUS ? PATH_BP_FRAME : PATH_LAST_FRAME;
}

struct path_node unwind_rule_for(uintptr_t return_address)
{
    struct eh_function function;
    enum eh_result found = eh_find_caller(return_address, &function);
    struct path_node node = { .key = return_address,
                              .kind = found == EH_NOT_A_RETURN_ADDRESS ? PATH_NOT_A_FRAME : PATH_LAST_FRAME };
    if (found != EH_FOUND)
        return node;
    struct machine machine = { .function = &function, .location = function.start };
    bool is_understood = run_until(&machine, function.common, return_address);
    machine.initial = machine.now;
    if (!is_understood || !run_until(&machine, function.own, return_address))
        return node;
    node.kind = kind_of(&machine.now);
    node.offset = (int32_t)machine.now.cfa.offset;
    node.bp_slot = machine.now.bp.how == AT_CFA ? (uint8_t)(machine.now.bp.offset / -WORD_BYTES) : 0;
    return node;
}
