#include "variables/object.h"

#include "target/symbols.h"
#include "target/thread_local.h"
#include "variables/dropped_stores.h"

enum { MAX_MEMBERS_SEARCHED = 4096 };

struct object object_unreadable(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return (struct object){ .state = OBJECT_UNREADABLE, .reason = g_intern_string(reason) };
}

static uint64_t byte_mask(size_t count)
{
    return count >= MAX_HELD_BYTES ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

static void hold(struct object *object, uint64_t offset, const void *bytes, size_t size)
{
    object->state = OBJECT_HELD;
    if (offset >= MAX_HELD_BYTES)
        return;
    size = MIN(size, MAX_HELD_BYTES - offset);
    memcpy(object->bytes + offset, bytes, size);
    object->known_bytes |= byte_mask(size) << offset;
}

static struct object failure(enum dwarf_result result)
{
    switch (result) {
    case DWARF_NO_REGISTER:
        return object_unreadable("it needs a register that could not be read");
    case DWARF_NO_MEMORY:
        return object_unreadable("its memory could not be read");
    case DWARF_NO_VALUE:
        return (struct object){ .state = OBJECT_OPTIMIZED_OUT };
    default:
        return object_unreadable("mpiwhy cannot evaluate its location");
    }
}

static struct object locate_whole(const struct dwarf_expression *location, const struct stack_frame *frame)
{
    struct object object = { .state = OBJECT_IN_MEMORY, .frame = frame };
    Dwarf_Attribute attribute = location->attribute;
    Dwarf_Block block;
    if (location->count == 1 && location->ops->atom == DW_OP_implicit_value && attribute.cu &&
        dwarf_getlocation_implicit_value(&attribute, location->ops, &block) == 0) {
        hold(&object, 0, block.data, block.length);
        return object;
    }
    enum dwarf_result result = dwarf_expression_evaluate(location, &frame->context, &object.address);
    if (result == DWARF_VALUE)
        hold(&object, 0, &object.address, sizeof object.address);
    return dwarf_result_is_known(result) ? object : failure(result);
}

/* An object in pieces is put together here, with holes where a piece is missing. */
static struct object locate(const struct dwarf_expression *location, const struct stack_frame *frame)
{
    if (location->count == 0 || location->ops[location->count - 1].atom != DW_OP_piece)
        return locate_whole(location, frame);
    struct object object = { .state = OBJECT_OPTIMIZED_OUT, .frame = frame };
    uint64_t offset = 0;
    for (size_t first = 0, end = 0; end < location->count && offset < MAX_HELD_BYTES; end++) {
        if (location->ops[end].atom == DW_OP_bit_piece)
            break;
        if (location->ops[end].atom != DW_OP_piece)
            continue;
        struct dwarf_expression part = { location->ops + first, end - first, location->attribute };
        struct object piece = locate_whole(&part, frame);
        uint8_t bytes[MAX_HELD_BYTES];
        size_t size = MIN(location->ops[end].number, sizeof bytes);
        if (object_read(&piece, bytes, size))
            hold(&object, offset, bytes, size);
        offset += size;
        first = end + 1;
    }
    return object;
}

/* The location is an offset in the binary's block, and a second one for a member of a common block. */
static struct object locate_in_thread(const struct declaration *declaration, const struct stack_frame *frame)
{
    const Dwarf_Op *ops = declaration->location.ops;
    size_t count = declaration->location.count;
    bool has_second = count == 3 && ops[2].atom == DW_OP_plus_uconst;
    if ((ops->atom != DW_OP_const8u && ops->atom != DW_OP_const4u) || (count > 2 && !has_second))
        return failure(DWARF_UNSUPPORTED);
    uint64_t block = thread_local_block(frame->context.process, frame->tid, declaration->binary);
    if (!block)
        return object_unreadable("the thread's own copy was not found; it may not have used it yet");
    return (struct object){ .state = OBJECT_IN_MEMORY,
                            .frame = frame,
                            .address = block + ops->number + (has_second ? ops[2].number : 0) };
}

static struct object constant(Dwarf_Attribute *attribute, const struct stack_frame *frame)
{
    struct object object = { .state = OBJECT_OPTIMIZED_OUT, .frame = frame };
    Dwarf_Block block;
    Dwarf_Word number;
    /* Compilers give a negative number a signed form, or all the bytes of its type. */
    if (dwarf_formblock(attribute, &block) == 0)
        hold(&object, 0, block.data, block.length);
    else if (dwarf_formudata(attribute, &number) == 0)
        hold(&object, 0, &number, sizeof number);
    return object;
}

/* A variable that is only declared here is found by its symbol. So is a library's that the executable uses,
 * because the dynamic linker then moves it into the executable. */
static bool find_by_symbol(const struct declaration *declaration, struct process *process, uint64_t *ret)
{
    Dwarf_Die die = declaration->die;
    bool is_declared = declaration->location.count == 0 && dwarf_hasattr(&die, DW_AT_declaration);
    size_t count;
    const struct module *modules = process_modules(process, &count);
    if (!dwarf_hasattr_integrate(&die, DW_AT_external) || count == 0 || !declaration->binary ||
        (!is_declared && declaration->binary == modules->binary))
        return false;
    const char *symbol = die_linkage_name(&die) ?: declaration->name;
    if (!is_declared && !symbols_find_exported(declaration->binary, symbol, ret))
        return false;
    for (const struct module *module = modules; module < modules + (is_declared ? count : 1); module++) {
        if ((module->binary == declaration->binary ? symbols_find : symbols_find_exported)(module->binary,
                                                                                           symbol, ret)) {
            *ret += module->bias;
            return true;
        }
    }
    return false;
}

static struct object follow_reference(struct object object)
{
    int tag = dwarf_tag(&object.type);
    return tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type ? object_dereference(object)
                                                                               : object;
}

struct object object_of(const struct declaration *declaration, const struct stack_frame *frame)
{
    Dwarf_Die die = declaration->die;
    Dwarf_Attribute attribute;
    struct object object = { .state = OBJECT_IN_MEMORY, .frame = frame };
    if (declaration->is_untracked)
        object = failure(DWARF_NO_VALUE);
    else if (declaration->location.count == 0 && dwarf_attr_integrate(&die, DW_AT_const_value, &attribute))
        object = constant(&attribute, frame);
    else if (declaration_is_thread_local(declaration))
        object = locate_in_thread(declaration, frame);
    else if (!find_by_symbol(declaration, frame->context.process, &object.address))
        object = locate(&declaration->location, frame);
    if (object.state == OBJECT_IN_MEMORY && object.address == 0 && declaration->is_fortran)
        return object_unreadable("the argument is not present");
    object.type = declaration->type;
    object.stale_parts = declaration->stale_parts;
    object.start = object.address;
    return follow_reference(object);
}

bool object_read(struct object *object, void *buffer, size_t size)
{
    if (object->state == OBJECT_HELD) {
        if (size <= MAX_HELD_BYTES && (object->known_bytes & byte_mask(size)) == byte_mask(size))
            memcpy(buffer, object->bytes, size);
        else
            object->state = OBJECT_OPTIMIZED_OUT;
    } else if (object->state == OBJECT_IN_MEMORY) {
        const struct stale_part *stale = stale_part_at(object->stale_parts, object->address - object->start);
        if (stale)
            *object = stale->is_known ? failure(DWARF_NO_VALUE)
                                      : object_unreadable("optimized code may not have stored it, and its "
                                                          "source is missing or has changed");
        else if (!dwarf_context_read(&object->frame->context, object->address, buffer, size))
            *object = failure(DWARF_NO_MEMORY);
        else if (frame_has_lost(object->frame, object->address))
            *object = object_unreadable("the rank moved on while it was read");
    }
    return object_exists(object);
}

struct object object_part(const struct object *object, uint64_t offset, Dwarf_Die type)
{
    struct object part = *object;
    part.type = type;
    part.address += offset;
    if (object->state == OBJECT_HELD) {
        part.known_bytes = offset < MAX_HELD_BYTES ? object->known_bytes >> offset : 0;
        if (part.known_bytes)
            memcpy(part.bytes, object->bytes + offset, MAX_HELD_BYTES - offset);
    }
    return part;
}

struct object object_at(const struct object *beside, uint64_t address, Dwarf_Die type)
{
    return (
        struct object){ .state = OBJECT_IN_MEMORY, .type = type, .frame = beside->frame, .address = address };
}

struct object object_dereference(struct object pointer)
{
    uint64_t address = 0;
    if (!object_read(&pointer, &address, sizeof address))
        return pointer;
    if (address == 0)
        return object_unreadable(die_is_fortran(&pointer.type) ? "it is not allocated or associated"
                                                               : "the pointer is null");
    return object_at(&pointer, address, die_type(&pointer.type));
}

/* Before DWARF 4, a field's offset counts from the most significant bit of its storage unit. */
static struct object bit_field(const struct object *object, Dwarf_Die *member, uint64_t offset)
{
    Dwarf_Die type = die_type(member);
    uint64_t size = die_number(member, DW_AT_bit_size, 0);
    uint64_t first =
        dwarf_hasattr(member, DW_AT_bit_offset)
            ? 8 * die_number(member, DW_AT_byte_size, 0) - die_number(member, DW_AT_bit_offset, 0) - size
            : die_number(member, DW_AT_data_bit_offset, 0);
    if (size == 0 || size > 64 - first % 8)
        return failure(DWARF_UNSUPPORTED);
    struct object field = object_part(object, offset + first / 8, type);
    uint64_t bits = 0, encoding = die_number(&type, DW_AT_encoding, 0);
    if (!object_read(&field, &bits, (first % 8 + size + 7) / 8))
        return field;
    bits <<= 64 - size - first % 8;
    bool is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
    bits = is_signed ? (uint64_t)((int64_t)bits >> (64 - size)) : bits >> (64 - size);
    hold(&field, 0, &bits, sizeof bits);
    return field;
}

bool member_offset(Dwarf_Die *member, uint64_t *ret)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *ops;
    size_t count;
    *ret = 0;
    if (!dwarf_attr(member, DW_AT_data_member_location, &attribute) || dwarf_formudata(&attribute, ret) == 0)
        return true;
    /* libdw turns a constant into an expression too. That of a virtual base is longer. */
    if (dwarf_getlocation(&attribute, &ops, &count) != 0 || count != 1 || ops->atom != DW_OP_plus_uconst)
        return false;
    *ret = ops->number;
    return true;
}

struct object object_member(const struct object *object, Dwarf_Die *member)
{
    uint64_t offset;
    if (!member_offset(member, &offset))
        return failure(DWARF_UNSUPPORTED);
    return dwarf_hasattr(member, DW_AT_bit_size)
               ? bit_field(object, member, offset)
               : follow_reference(object_part(object, offset, die_type(member)));
}

bool type_is_struct(Dwarf_Die *type)
{
    int tag = dwarf_tag(type);
    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

bool type_is_data_member(Dwarf_Die *child)
{
    int tag = dwarf_tag(child);
    return tag == DW_TAG_inheritance || (tag == DW_TAG_member && !dwarf_hasattr(child, DW_AT_declaration));
}

/* A deleter may be a pointer too, but to a function. */
static bool find_pointer(struct object *object, int nesting, int *budget)
{
    Dwarf_Die type = object->type;
    if (dwarf_tag(&type) == DW_TAG_pointer_type) {
        type = die_type(&type);
        return dwarf_tag(&type) != DW_TAG_subroutine_type;
    }
    if (!type_is_struct(&type) || nesting == MAX_DIE_NESTING)
        return false;
    FOR_EACH_CHILD (child, &type) {
        uint64_t offset;
        if (!type_is_data_member(child) || !member_offset(child, &offset) || (*budget)-- <= 0)
            continue;
        struct object member = object_part(object, offset, die_type(child));
        if (find_pointer(&member, nesting + 1, budget)) {
            *object = member;
            return true;
        }
    }
    return false;
}

struct object object_pointer(struct object object)
{
    const char *name = type_is_struct(&object.type) ? dwarf_diename(&object.type) ?: "" : "";
    if (g_str_has_prefix(name, "unique_ptr<") || g_str_has_prefix(name, "shared_ptr<") ||
        g_str_has_prefix(name, "__class_"))
        find_pointer(&object, 0, &(int){ MAX_MEMBERS_SEARCHED });
    return object;
}

struct member_search {
    const char *name;
    bool is_deep;
    int budget;
    struct object *ret;
};

/* A class's own members hide those of its bases. gfortran makes the base of a type its first member. */
static bool find_member(const struct object *object, struct member_search *search, int nesting)
{
    Dwarf_Die type = object->type;
    if (!object_exists(object) || !type_is_struct(&type) || nesting == MAX_DIE_NESTING)
        return false;
    bool is_fortran = die_is_fortran(&type);
    FOR_EACH_CHILD (child, &type) {
        if (type_is_data_member(child) &&
            (is_fortran ? g_ascii_strcasecmp : strcmp)(dwarf_diename(child) ?: "", search->name) == 0) {
            *search->ret = object_member(object, child);
            return true;
        }
    }
    FOR_EACH_CHILD (child, &type) {
        if (!type_is_data_member(child) || search->budget-- <= 0)
            continue;
        struct object member = object_member(object, child);
        const char *name = dwarf_diename(child);
        bool is_base = !name || (is_fortran && g_strcmp0(name, dwarf_diename(&member.type)) == 0);
        if ((is_base || search->is_deep) && find_member(&member, search, nesting + 1))
            return true;
    }
    return false;
}

bool object_find_member(const struct object *object, const char *name, bool is_deep, struct object *ret)
{
    return find_member(object, &(struct member_search){ name, is_deep, MAX_MEMBERS_SEARCHED, ret }, 0);
}
