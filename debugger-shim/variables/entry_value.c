#include "variables/entry_value.h"

#include "target/cfi.h"
#include "target/debug_info.h"
#include "target/frame_pointer.h"
#include "variables/user_frames.h"

enum { MAX_CALLERS = 8 };

/* What DWARF says about the calls of the function around an address. */
struct calls {
    uint64_t function; /* the ELF address at which it starts */
    bool may_reenter; /* a tail call may have led back into it, with other arguments */
    struct dwarf_expression arguments[REGISTER_COUNT]; /* of the call at the address */
};

static void note_arguments(struct calls *calls, Dwarf_Die *site)
{
    FOR_EACH_CHILD (parameter, site) {
        struct dwarf_expression place = die_expression(parameter, DW_AT_location, 0);
        unsigned number = place.count == 1 ? place.ops->atom - (unsigned)DW_OP_reg0 : REGISTER_COUNT;
        int value = dwarf_hasattr(parameter, DW_AT_call_value) ? DW_AT_call_value : DW_AT_GNU_call_site_value;
        if (number < REGISTER_COUNT)
            calls->arguments[number] = die_expression(parameter, value, 0);
    }
}

static void note_call(struct calls *calls, Dwarf_Die *site, Dwarf_Addr return_address)
{
    Dwarf_Attribute attribute;
    Dwarf_Addr address;
    Dwarf_Die callee;
    if (dwarf_hasattr(site, DW_AT_call_tail_call) || dwarf_hasattr(site, DW_AT_GNU_tail_call)) {
        bool is_named = die_reference(site, DW_AT_call_origin, &callee) ||
                        die_reference(site, DW_AT_abstract_origin, &callee);
        calls->may_reenter |= !is_named || g_ascii_strncasecmp(dwarf_diename(&callee) ?: "", "mpi_", 4) != 0;
    } else if (dwarf_formaddr(dwarf_attr(site, DW_AT_call_return_pc, &attribute)
                                  ?: dwarf_attr(site, DW_AT_low_pc, &attribute),
                              &address) == 0 &&
               address == return_address) {
        note_arguments(calls, site);
    }
}

static void note_calls(struct calls *calls, Dwarf_Die *parent, Dwarf_Addr return_address, int nesting)
{
    calls->may_reenter |= nesting == MAX_DIE_NESTING;
    FOR_EACH_CHILD (child, parent) {
        int tag = dwarf_tag(child);
        if (tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site)
            note_call(calls, child, return_address);
        else if ((tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) &&
                 nesting < MAX_DIE_NESTING)
            note_calls(calls, child, return_address, nesting + 1);
    }
}

static const struct calls *calls_of(const struct stack_frame *frame)
{
    struct code_address code = frame->unwound.code;
    GHashTable *known = binary_table(code.binary, "calls", g_free);
    struct calls *calls = g_hash_table_lookup(known, (void *)code.offset);
    if (!calls) {
        calls = g_new0(struct calls, 1);
        calls->function = cfi_function_start(code);
        note_calls(calls, &frame->scopes->function, frame->scopes->pc + 1, 0);
        g_hash_table_insert(known, (void *)code.offset, calls);
    }
    return calls;
}

/* After a tail call, the caller's arguments were those of another function. So the call instruction must lead
 * straight to this one. */
static bool is_called_directly(const struct stack_frame *frame)
{
    const struct calls *calls = calls_of(frame);
    return calls->function && !calls->may_reenter &&
           frame_pointer_call_evidence(frame->context.process,
                                       frame->caller->unwound.registers.value[REGISTER_PC],
                                       frame->unwound.bias + calls->function) == CALL_CERTAIN;
}

bool entry_value_find(const struct dwarf_context *context, uint64_t number, uint64_t *ret)
{
    /* Each expression may ask its own caller many times, so the work is bounded for the whole chain. */
    static _Thread_local int depth, lookups;
    const struct stack_frame *frame = (const struct stack_frame *)context, *caller = frame->caller;
    lookups = depth == 0 ? 1 : lookups + 1;
    if (lookups > MAX_CALLERS || number >= REGISTER_COUNT || !caller || !caller->scopes ||
        !frame_is_calling(caller) || !is_called_directly(frame))
        return false;
    /* The callee may have changed the caller's memory since the call, so only registers can be trusted. */
    const struct dwarf_expression *argument = &calls_of(caller)->arguments[number];
    for (size_t i = 0; i < argument->count; i++)
        if (argument->ops[i].atom == DW_OP_deref || argument->ops[i].atom == DW_OP_deref_size)
            return false;
    depth++;
    bool is_known = dwarf_result_is_known(dwarf_expression_evaluate(argument, &caller->context, ret));
    depth--;
    return is_known;
}
