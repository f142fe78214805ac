/* The variables that the user asks for. */
#include "variables/read.h"

#include "target/debug_info.h"
#include "variables/format_object.h"
#include "variables/globals.h"
#include "variables/unset_value.h"

/* As in a debugger, `.` and `->` are the same. */
static struct object select_member(struct object object, const char *name)
{
    /* Fortran may pass a pointer to a polymorphic object, which holds another. */
    for (int i = 0; i < 2; i++) {
        struct object pointer = object_pointer(object);
        if (dwarf_tag(&pointer.type) == DW_TAG_pointer_type)
            object = object_dereference(pointer);
    }
    struct object member;
    if (!object_exists(&object))
        return object;
    return object_find_member(&object, name, false, &member) ? member
                                                             : object_unreadable("it has no member %s", name);
}

static struct object index_pointer(struct object pointer, int64_t index)
{
    pointer = object_pointer(pointer);
    if (dwarf_tag(&pointer.type) != DW_TAG_pointer_type)
        return object_unreadable("it is neither an array nor a pointer");
    struct object first = object_dereference(pointer);
    Dwarf_Word size = 0;
    if (object_exists(&first) && index != 0 &&
        (!first.type.addr || dwarf_aggregate_size(&first.type, &size) != 0))
        return object_unreadable("the size of its elements is unknown");
    return object_part(&first, size * index, first.type);
}

/* An array's rank counts the indexes that it still needs, so at 0 it stands for its first element. */
static void apply_step(struct array *array, const struct path_step *step)
{
    struct object object = array->first;
    /* gfortran passes an allocatable array as a pointer to its descriptor. */
    if (array->rank == 0 && dwarf_tag(&object.type) == DW_TAG_pointer_type && step->kind == STEP_INDEX &&
        die_is_fortran(&object.type))
        object = object_dereference(object);
    if (step->kind == STEP_MEMBER)
        array->first = array->rank == 0 ? select_member(object, step->member)
                                        : object_unreadable("it is an array, and needs more indexes");
    else if (array->rank > 0 || array_of(&object, array))
        array_index(array, step->index);
    else
        array->first = object_exists(&object) ? index_pointer(object, step->index) : object;
}

static void read_path(struct object object, const struct variable_path *path, struct variable *variable)
{
    struct array array = { .first = object };
    FOR_EACH (const struct path_step, step, path->steps)
        if (object_exists(&array.first))
            apply_step(&array, step);
    if (array.rank == 0 || !object_exists(&array.first))
        format_object(array.first, variable);
    else if (array.is_fortran)
        format_object(object_unreadable("it needs an index for each dimension"), variable);
    else
        format_array(&array, variable);
}

static void read_declared(struct declaration *declaration, const struct stack_frame *frame,
                          const struct variable_path *path, struct variable *variable)
{
    struct object object = object_of(declaration, frame);
    read_path(object, path, variable);
    variable->scope = declaration->scope;
    variable->ignores_case = declaration->is_fortran;
    variable->may_be_unset =
        variable_kind_is_scalar(variable->kind) && unset_value_is_likely(declaration, object);
}

/* In a C++ member function, a name may be that of a member. */
static bool read_member_of_this(const struct user_frame *user, const struct variable_path *path,
                                struct variable *variable)
{
    struct object member;
    FOR_EACH (const struct declaration, local, user->locals) {
        Dwarf_Die pointer = local->type;
        if (!g_str_equal(local->name, "this") || local->is_fortran ||
            dwarf_tag(&pointer) != DW_TAG_pointer_type ||
            !variable_path_matches(path, user->location->function, path->name, false))
            continue;
        /* The member hides an outer variable of its name even if the object is lost. */
        struct object self = object_dereference(object_of(local, user->frame));
        struct object probe =
            object_at(&(struct object){ .frame = user->frame }, self.address, die_type(&pointer));
        if (!object_find_member(&probe, path->name, false, &member))
            return false;
        read_path(object_exists(&self) ? member : self, path, variable);
        return true;
    }
    return false;
}

static bool read_local(const struct user_frame *user, const struct variable_path *path, struct variable *ret)
{
    FOR_EACH (struct declaration, local, user->locals) {
        if (variable_path_matches(path, user->location->function, local->name, local->is_fortran)) {
            read_declared(local, user->frame, path, ret);
            return true;
        }
    }
    return read_member_of_this(user, path, ret);
}

/* Reads the one declaration that fits. Of several, it would be a guess which the user means. */
static bool read_only_match(GArray *declarations, const struct stack_frame *frame,
                            const struct variable_path *path, struct variable *ret)
{
    struct declaration *found = NULL;
    FOR_EACH (struct declaration, declaration, declarations) {
        if (!variable_path_matches(path, declaration->scope, declaration->name, declaration->is_fortran))
            continue;
        bool wants_unscoped = path->scope && !*path->scope;
        if (found && !(wants_unscoped && (!found->scope || !declaration->scope))) {
            format_object(object_unreadable("there are several; write %s::%s or %s::%s", found->scope ?: "",
                                            found->name, declaration->scope ?: "", declaration->name),
                          ret);
            return true;
        }
        found = found && !found->scope ? found : declaration;
    }
    if (!found)
        return false;
    read_declared(found, frame, path, ret);
    /* Only its definition says where a thread-local variable is. */
    return ret->kind != VARIABLE_OPTIMIZED_OUT || !dwarf_hasattr(&found->die, DW_AT_declaration);
}

bool variables_read_visible(const struct user_frames *frames, const struct variable_path *path,
                            struct variable *ret)
{
    FOR_EACH (const struct user_frame, user, frames->list) {
        if ((path->scope && !*path->scope) || !read_local(user, path, ret))
            continue;
        if (!ret->scope) {
            ret->tid = user->frame->tid;
            ret->site = snapshot_intern_location(frames->snapshot, *user->location);
        }
        return true;
    }
    FOR_EACH (const struct user_frame, user, frames->list) {
        const struct stack_frame *frame = user->frame;
        if (read_only_match(globals_of_unit(frame->unwound.code.binary, &frame->scopes->function), frame,
                            path, ret))
            return true;
    }
    return false;
}

bool variables_read_global(const struct user_frames *frames, const struct variable_path *path,
                           struct variable *ret)
{
    struct process *process = frames->process;
    pid_t tid = frames->list->len ? g_array_index(frames->list, struct user_frame, 0).frame->tid
                                  : process_pid(process);
    size_t count;
    const struct module *modules = process_modules(process, &count);
    for (const struct module *module = modules; module < modules + count; module++) {
        uint64_t bias;
        if (binary_owner(module->binary) != OWNER_PROGRAM ||
            location_interpreter(&(struct location){ .module = binary_path(module->binary) }) ||
            !binary_debug_info(module->binary, &bias))
            continue;
        const struct stack_frame frame = { .context = { .process = process, .bias = module->bias + bias },
                                           .tid = tid };
        const struct named_globals *named = globals_named(module->binary, path->name);
        if (read_only_match(named->globals, &frame, path, ret) ||
            (path->scope && *path->scope && read_only_match(named->statics, &frame, path, ret)))
            return true;
    }
    return false;
}
