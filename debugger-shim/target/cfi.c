#include "target/cfi.h"

#include "target/binary_private.h"

#include <dwarf.h>

enum { CALLEE_SAVED = 1 << 3 | 1 << REGISTER_BP | 0xf << 12, MAX_OPERANDS = 16 };

static Dwarf_Frame *find_rule(struct code_address code)
{
    struct binary *binary = code.binary;
    if (!binary->frame_rules) {
        binary->frame_rules = g_hash_table_new_full(NULL, NULL, NULL, free);
        binary->cfi = dwarf_getcfi_elf(binary->elf);
    }
    Dwarf_Frame *rule = NULL;
    if (g_hash_table_lookup_extended(binary->frame_rules, (void *)code.offset, NULL, (void **)&rule))
        return rule;
    /* Code that was compiled without unwind tables has its rules among the debug info. */
    if (dwarf_cfi_addrframe(binary->cfi, code.offset, &rule) != 0 && binary->owner != OWNER_SYSTEM) {
        Dwarf_CFI *debug_frame = dwarf_getcfi(binary_dwarf(binary));
        dwarf_cfi_addrframe(debug_frame, code.offset - binary->dwarf_bias, &rule);
    }
    g_hash_table_insert(binary->frame_rules, (void *)code.offset, rule);
    return rule;
}

struct dwarf_evaluator {
    const struct thread_copy *copy;
    const struct registers *registers;
    uint64_t cfa;
    uint64_t operands[MAX_OPERANDS];
    size_t depth;
};

static bool push(struct dwarf_evaluator *evaluator, uint64_t value)
{
    if (evaluator->depth == MAX_OPERANDS)
        return false;
    evaluator->operands[evaluator->depth++] = value;
    return true;
}

static bool push_register(struct dwarf_evaluator *evaluator, uint64_t number, uint64_t offset)
{
    return registers_have(evaluator->registers, number) &&
           push(evaluator, evaluator->registers->value[number] + offset);
}

static bool combine(struct dwarf_evaluator *evaluator, uint8_t atom)
{
    if (evaluator->depth < 2)
        return false;
    uint64_t right = evaluator->operands[--evaluator->depth], left = evaluator->operands[--evaluator->depth];
    switch (atom) {
    case DW_OP_plus:
        return push(evaluator, left + right);
    case DW_OP_minus:
        return push(evaluator, left - right);
    case DW_OP_mul:
        return push(evaluator, left * right);
    case DW_OP_and:
        return push(evaluator, left & right);
    case DW_OP_shl:
        return right < 64 && push(evaluator, left << right);
    case DW_OP_ge:
        return push(evaluator, (int64_t)left >= (int64_t)right);
    default:
        return false;
    }
}

/* Knows the operations that compilers, linkers and libc put in unwind rules. */
static bool execute(struct dwarf_evaluator *evaluator, const Dwarf_Op *op)
{
    uint64_t *top = evaluator->depth > 0 ? &evaluator->operands[evaluator->depth - 1] : NULL;
    switch (op->atom) {
    case DW_OP_lit0 ... DW_OP_lit31:
        return push(evaluator, op->atom - DW_OP_lit0);
    case DW_OP_const1u ... DW_OP_consts:
        return push(evaluator, op->number);
    case DW_OP_breg0 ... DW_OP_breg31:
        return push_register(evaluator, op->atom - DW_OP_breg0, op->number);
    case DW_OP_bregx:
    case DW_OP_regx:
        return push_register(evaluator, op->number, op->atom == DW_OP_bregx ? op->number2 : 0);
    case DW_OP_call_frame_cfa:
        return push(evaluator, evaluator->cfa);
    case DW_OP_plus_uconst:
        return push(evaluator, op->number) && combine(evaluator, DW_OP_plus);
    case DW_OP_deref:
        return top && thread_copy_read(evaluator->copy, *top, top);
    case DW_OP_stack_value:
        return true;
    default:
        return combine(evaluator, op->atom);
    }
}

static bool evaluate(struct dwarf_evaluator *evaluator, const Dwarf_Op *ops, size_t count, uint64_t *ret)
{
    evaluator->depth = 0;
    for (size_t i = 0; i < count; i++)
        if (!execute(evaluator, &ops[i]))
            return false;
    if (evaluator->depth > 0)
        *ret = evaluator->operands[evaluator->depth - 1];
    return evaluator->depth > 0;
}

static void restore(struct dwarf_evaluator *evaluator, Dwarf_Frame *rule, int number,
                    struct registers *caller)
{
    Dwarf_Op buffer[3], *ops;
    size_t count;
    uint64_t value;
    if (dwarf_frame_register(rule, number, buffer, &ops, &count) != 0)
        return;
    if (count == 0) {
        if ((CALLEE_SAVED >> number & 1) && registers_have(evaluator->registers, number))
            registers_set(caller, number, evaluator->registers->value[number]);
        return;
    }
    bool is_value = ops[count - 1].atom == DW_OP_stack_value || ops[count - 1].atom == DW_OP_regx;
    if (evaluate(evaluator, ops, count, &value) &&
        (is_value || thread_copy_read(evaluator->copy, value, &value)))
        registers_set(caller, number, value);
}

enum cfi_result cfi_step(struct code_address code, const struct thread_copy *copy,
                         struct registers *registers, uint64_t *cfa_ret)
{
    Dwarf_Frame *rule = code.binary ? find_rule(code) : NULL;
    if (!rule)
        return CFI_NO_RULE;
    Dwarf_Op buffer[3], *ops;
    size_t count;
    if (dwarf_frame_register(rule, REGISTER_PC, buffer, &ops, &count) == 0 && count == 0)
        return CFI_OUTERMOST;

    struct dwarf_evaluator evaluator = { .copy = copy, .registers = registers };
    if (dwarf_frame_cfa(rule, &ops, &count) != 0 || count == 0)
        return CFI_FAILED;
    if (!evaluate(&evaluator, ops, count, &evaluator.cfa)) {
        bool from_bp = ops[0].atom == DW_OP_bregx && ops[0].number == REGISTER_BP;
        return from_bp && !registers_have(registers, REGISTER_BP) ? CFI_NEEDS_FRAME_POINTER : CFI_FAILED;
    }
    *cfa_ret = evaluator.cfa;
    struct registers caller = { 0 };
    registers_set(&caller, REGISTER_SP, evaluator.cfa);
    for (int number = 0; number < REGISTER_COUNT; number++)
        restore(&evaluator, rule, number, &caller);
    if (!registers_have(&caller, REGISTER_PC))
        return CFI_FAILED;
    *registers = caller;
    bool signal_frame = false;
    dwarf_frame_info(rule, NULL, NULL, &signal_frame);
    return signal_frame ? CFI_INTERRUPTED_CALLER : CFI_CALLER;
}

/* .eh_frame_hdr as linkers write it: a sorted table of functions, with addresses relative to itself. */
struct function_index {
    uint8_t version, frame_encoding, count_encoding, table_encoding;
    int32_t frame;
    uint32_t count;
    struct {
        int32_t start, rule;
    } table[];
};

static uint64_t search_index(const Elf_Data *data, uint64_t base, uint64_t address)
{
    const struct function_index *index = data && data->d_size >= sizeof *index ? data->d_buf : NULL;
    if (!index || index->count_encoding != DW_EH_PE_udata4 ||
        index->table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4) ||
        index->count > (data->d_size - sizeof *index) / sizeof index->table[0])
        return 0;
    uint64_t start = 0;
    for (size_t i = 0; i < index->count && base + index->table[i].start <= address; i++)
        start = base + index->table[i].start;
    return start;
}

uint64_t cfi_function_start(struct code_address code)
{
    size_t count;
    const Elf64_Phdr *segments = binary_segments(code.binary, &count);
    for (const Elf64_Phdr *segment = segments; segment < segments + count; segment++)
        if (segment->p_type == PT_GNU_EH_FRAME)
            return search_index(elf_getdata_rawchunk(code.binary->elf, (int64_t)segment->p_offset,
                                                     segment->p_filesz, ELF_T_BYTE),
                                segment->p_vaddr, code.offset);
    return 0;
}
