#include "variables/array.h"

#include <inttypes.h>

#include "variables/scalar.h"

static bool read_variable(const struct object *object, Dwarf_Die *die, int64_t *ret)
{
    const struct code_scopes *scopes = object->frame->scopes;
    struct declaration declaration = { .die = *die,
                                       .type = die_type(die),
                                       .name = "",
                                       .location =
                                           die_expression(die, DW_AT_location, scopes ? scopes->pc : 0) };
    struct object variable = object_of(&declaration, object->frame);
    uint8_t bytes[MAX_SCALAR_BYTES];
    if (scalar_kind(&variable.type) != VARIABLE_INTEGER ||
        !object_read(&variable, bytes, scalar_size(&variable.type)))
        return false;
    *ret = scalar_integer(&variable.type, bytes);
    return true;
}

static enum dwarf_result evaluate(const struct object *object, Dwarf_Die *die, int name, uint64_t *ret)
{
    struct stack_frame frame = *object->frame;
    frame.context.object = object->state == OBJECT_IN_MEMORY ? object->address : 0;
    struct dwarf_expression expression = die_expression(die, name, frame.scopes ? frame.scopes->pc : 0);
    return dwarf_expression_evaluate(&expression, &frame.context, ret);
}

/* A property of a type is a constant, an expression or a variable. `ret` is left alone if it is absent. */
static bool read_property(const struct object *object, Dwarf_Die *die, int name, int64_t *ret)
{
    Dwarf_Attribute attribute;
    Dwarf_Die variable;
    if (!dwarf_attr(die, name, &attribute))
        return true;
    if (dwarf_formref_die(&attribute, &variable))
        return read_variable(object, &variable, ret);
    return dwarf_formudata(&attribute, (Dwarf_Word *)ret) == 0 ||
           dwarf_result_is_known(evaluate(object, die, name, (uint64_t *)ret));
}

int64_t array_string_length(const struct object *string)
{
    Dwarf_Die type = string->type, variable;
    int64_t length = -1;
    uint64_t place, size = die_number(&type, DW_AT_string_length_byte_size,
                                      die_number(&type, DW_AT_byte_size, sizeof length));
    if (!dwarf_hasattr(&type, DW_AT_string_length))
        return read_property(string, &type, DW_AT_byte_size, &length) ? MAX(length, -1) : -1;
    if (die_reference(&type, DW_AT_string_length, &variable))
        return read_variable(string, &variable, &length) ? MAX(length, -1) : -1;
    enum dwarf_result result = evaluate(string, &type, DW_AT_string_length, &place);
    length = result == DWARF_VALUE ? (int64_t)place : 0;
    bool is_known =
        result == DWARF_VALUE || (result == DWARF_ADDRESS && size <= sizeof length &&
                                  dwarf_context_read(&string->frame->context, place, &length, size));
    return is_known ? MAX(length, -1) : -1;
}

static bool read_dimension(const struct object *object, Dwarf_Die *range, bool is_fortran,
                           struct dimension *ret)
{
    *ret = (struct dimension){ .lower = is_fortran, .count = -1 };
    int64_t upper = 0;
    if (!read_property(object, range, DW_AT_lower_bound, &ret->lower) ||
        !read_property(object, range, DW_AT_byte_stride, (int64_t *)&ret->stride))
        return false;
    if (dwarf_hasattr(range, DW_AT_upper_bound) && read_property(object, range, DW_AT_upper_bound, &upper))
        ret->count = MAX((int64_t)((uint64_t)upper - ret->lower + 1), 0);
    else if (!read_property(object, range, DW_AT_count, &ret->count) || ret->count < 0)
        ret->count = -1;
    return true;
}

/* Without strides of their own, elements follow each other. */
static bool fill_in_strides(struct array *array)
{
    Dwarf_Word stride = 0;
    if (dwarf_tag(&array->first.type) == DW_TAG_string_type)
        stride = MAX(array_string_length(&array->first), 0);
    else if (dwarf_aggregate_size(&array->first.type, &stride) != 0)
        stride = 0;
    for (int i = 0; i < array->rank; i++) {
        struct dimension *dimension = &array->dimensions[array->is_fortran ? i : array->rank - 1 - i];
        dimension->stride = dimension->stride ?: stride;
        if (dimension->stride == 0 && dimension->count != 0)
            return false;
        stride = dimension->stride * MAX(dimension->count, 0);
    }
    return true;
}

static struct object read_array(const struct object *object, struct array *array)
{
    Dwarf_Die type = object->type;
    const struct object lost = { .state = OBJECT_OPTIMIZED_OUT };
    int64_t exists = 1, data = 0;
    if (!read_property(object, &type, DW_AT_allocated, &exists) ||
        !read_property(object, &type, DW_AT_associated, &exists) ||
        !read_property(object, &type, DW_AT_data_location, &data))
        return lost;
    if (!exists || (!data && dwarf_hasattr(&type, DW_AT_data_location)))
        return object_unreadable("it is not allocated or associated");
    array->first = data ? object_at(object, data, die_type(&type)) : object_part(object, 0, die_type(&type));
    FOR_EACH_CHILD (range, &type) {
        if (dwarf_tag(range) != DW_TAG_subrange_type || array->rank == MAX_DIMENSIONS)
            return object_unreadable("mpiwhy cannot read this kind of array");
        if (!read_dimension(object, range, array->is_fortran, &array->dimensions[array->rank++]))
            return lost;
    }
    return array->rank > 0 && fill_in_strides(array) ? array->first : lost;
}

/* The first two names are libstdc++'s, and the others libc++'s. */
static bool vector_of(const struct object *object, struct array *ret)
{
    Dwarf_Die type = object->type;
    struct object begin, end;
    if (!g_str_has_prefix(dwarf_diename(&type) ?: "", "vector<") ||
        !((object_find_member(object, "_M_start", true, &begin) &&
           object_find_member(object, "_M_finish", true, &end)) ||
          (object_find_member(object, "__begin_", true, &begin) &&
           object_find_member(object, "__end_", true, &end))) ||
        dwarf_tag(&begin.type) != DW_TAG_pointer_type)
        return false;
    Dwarf_Die element = die_type(&begin.type);
    Dwarf_Word size;
    uint64_t first, last;
    if (dwarf_aggregate_size(&element, &size) != 0 || size == 0)
        return false;
    if (!object_read(&begin, &first, sizeof first) || !object_read(&end, &last, sizeof last))
        ret->first = object_exists(&begin) ? end : begin;
    else if (last < first || last - first > INT64_MAX || (last - first) % size != 0)
        ret->first = object_unreadable("the vector is damaged, or not yet constructed");
    else
        *ret = (struct array){ object_at(object, first, element), .rank = 1,
                               .dimensions = { { 0, (int64_t)((last - first) / size), size } } };
    return true;
}

/* A std::array stands for the plain array in it. */
static struct object unwrap(const struct object *object)
{
    struct object inner = *object;
    if (type_is_struct(&inner.type) && g_str_has_prefix(dwarf_diename(&inner.type) ?: "", "array<") &&
        !object_find_member(object, "_M_elems", false, &inner))
        object_find_member(object, "__elems_", false, &inner);
    return inner;
}

bool array_of(const struct object *object, struct array *ret)
{
    struct object inner = unwrap(object);
    Dwarf_Die type = inner.type;
    *ret = (struct array){ .is_fortran = type.addr && die_is_fortran(&type) };
    if (!object_exists(object))
        return false;
    if (dwarf_tag(&type) != DW_TAG_array_type)
        return vector_of(object, ret);
    ret->first = read_array(&inner, ret);
    return true;
}

void array_index(struct array *array, int64_t index)
{
    struct dimension dimension = array->dimensions[0];
    uint64_t position = (uint64_t)index - dimension.lower;
    if (!object_exists(&array->first))
        return;
    if (index < dimension.lower || (dimension.count >= 0 && position >= (uint64_t)dimension.count))
        array->first = object_unreadable("index %" PRId64 " is out of bounds", index);
    else
        array->first = object_part(&array->first, position * dimension.stride, array->first.type);
    memmove(array->dimensions, array->dimensions + 1, --array->rank * sizeof dimension);
}
