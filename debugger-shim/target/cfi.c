#include "target/cfi.h"

#include "target/binary_private.h"
#include "target/dwarf_expression.h"

#include <dwarf.h>

enum { CALLEE_SAVED = 1 << 3 | 1 << REGISTER_BP | 0xf << 12 };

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

static enum dwarf_result evaluate(const struct dwarf_context *context, const Dwarf_Op *ops, size_t count,
                                  uint64_t *ret)
{
    return dwarf_expression_evaluate(&(struct dwarf_expression){ .ops = ops, .count = count }, context, ret);
}

static void restore(const struct dwarf_context *context, Dwarf_Frame *rule, int number,
                    struct registers *caller)
{
    Dwarf_Op buffer[3], *ops;
    size_t count;
    uint64_t value;
    if (dwarf_frame_register(rule, number, buffer, &ops, &count) != 0)
        return;
    if (count == 0) {
        if ((CALLEE_SAVED >> number & 1) && registers_have(context->registers, number))
            registers_set(caller, number, context->registers->value[number]);
        return;
    }
    enum dwarf_result result = evaluate(context, ops, count, &value);
    if (result == DWARF_VALUE || (result == DWARF_ADDRESS && thread_copy_read(context->copy, value, &value)))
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

    struct dwarf_context context = { .copy = copy, .registers = registers };
    if (dwarf_frame_cfa(rule, &ops, &count) != 0 || count == 0)
        return CFI_FAILED;
    if (!dwarf_result_is_known(evaluate(&context, ops, count, &context.cfa))) {
        bool from_bp = ops[0].atom == DW_OP_bregx && ops[0].number == REGISTER_BP;
        return from_bp && !registers_have(registers, REGISTER_BP) ? CFI_NEEDS_FRAME_POINTER : CFI_FAILED;
    }
    *cfa_ret = context.cfa;
    struct registers caller = { 0 };
    registers_set(&caller, REGISTER_SP, context.cfa);
    for (int number = 0; number < REGISTER_COUNT; number++)
        restore(&context, rule, number, &caller);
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

static const struct function_index *function_index_of(struct binary *binary)
{
    size_t count;
    const Elf64_Phdr *segments = binary_segments(binary, &count);
    for (size_t i = 0; !binary->function_index && i < count; i++) {
        if (segments[i].p_type != PT_GNU_EH_FRAME)
            continue;
        binary->function_index = elf_getdata_rawchunk(binary->elf, (int64_t)segments[i].p_offset,
                                                      segments[i].p_filesz, ELF_T_BYTE);
        binary->function_index_address = segments[i].p_vaddr;
    }
    const Elf_Data *data = binary->function_index;
    const struct function_index *index = data && data->d_size >= sizeof *index ? data->d_buf : NULL;
    if (!index || index->count_encoding != DW_EH_PE_udata4 ||
        index->table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4) ||
        index->count > (data->d_size - sizeof *index) / sizeof index->table[0])
        return NULL;
    return index;
}

/* Returns the start of the first function after the address, or of the one `back` places before that. */
static uint64_t search_index(struct code_address code, size_t back)
{
    const struct function_index *index = function_index_of(code.binary);
    if (!index)
        return 0;
    uint64_t base = code.binary->function_index_address;
    size_t low = 0;
    for (size_t high = index->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (base + index->table[middle].start <= code.offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low - back < index->count ? base + index->table[low - back].start : 0;
}

uint64_t cfi_function_start(struct code_address code)
{
    return search_index(code, 1);
}

uint64_t cfi_next_function(struct code_address code)
{
    return search_index(code, 0);
}
