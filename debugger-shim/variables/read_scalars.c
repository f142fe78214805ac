/* The scalars that every inspection saves. */
#include "variables/read.h"

#include "variables/format_object.h"
#include "variables/globals.h"
#include "variables/members.h"
#include "variables/unset_value.h"

enum { INNER_FRAMES = 8, OUTER_FRAMES = 4, SAVED_LOCALS = 96, SAVED_GLOBALS = 64, SAVED_NOT_FINITE = 4 };
enum { SAVED_LOCAL_MEMBERS = 64, SAVED_GLOBAL_MEMBERS = 32, READ_PER_LIST = 512 };

/* When there are too many, a NaN says most, and then a counter or a flag. */
enum priority { PRIORITY_NOT_FINITE, PRIORITY_WHOLE, PRIORITY_REAL, PRIORITY_NO_VALUE, PRIORITY_COUNT };

static enum priority priority_of(const struct variable *variable)
{
    if (!variable_kind_is_scalar(variable->kind) || variable->may_be_unset)
        return PRIORITY_NO_VALUE;
    if (variable->kind != VARIABLE_REAL)
        return PRIORITY_WHOLE;
    return strstr(variable->value, "nan") || strstr(variable->value, "inf") ? PRIORITY_NOT_FINITE
                                                                            : PRIORITY_REAL;
}

/* Appends at most `limit` variables, in their order. */
static void keep_best(const GArray *read, guint limit, GArray *variables)
{
    guint room[PRIORITY_COUNT] = { 0 };
    FOR_EACH (const struct variable, variable, read)
        room[priority_of(variable)]++;
    for (enum priority priority = 0; priority < PRIORITY_COUNT; priority++) {
        room[priority] =
            MIN(room[priority], priority == PRIORITY_NOT_FINITE ? MIN(limit, SAVED_NOT_FINITE) : limit);
        limit -= room[priority];
    }
    FOR_EACH (const struct variable, variable, read) {
        guint *left = &room[priority_of(variable)];
        if (*left > 0 || limit > 0) {
            *(*left > 0 ? left : &limit) -= 1;
            g_array_append_vals(variables, variable, 1);
        }
    }
}

/* `place` has the thread and the site. */
static struct variable variable_for(const struct declaration *declaration, struct variable place)
{
    struct variable variable = declaration->scope ? (struct variable){ 0 } : place;
    variable.name = declaration->name;
    variable.scope = declaration->scope;
    variable.line = variable.site ? declaration->line : 0;
    variable.ignores_case = declaration->is_fortran;
    return variable;
}

/* Several lists may have one global variable, and several frames an object of one class. */
static bool is_repeated(const struct variable *variable, GHashTable *seen)
{
    return !variable->site &&
           !g_hash_table_add(seen, g_strconcat(variable->scope ?: "", " ", variable->name, NULL));
}

static void read_list(GArray *declarations, const struct stack_frame *frame, struct variable place,
                      GHashTable *seen, GArray *read)
{
    FOR_EACH (struct declaration, declaration, declarations) {
        struct variable variable = variable_for(declaration, place);
        if (!declaration->is_saved || read->len == READ_PER_LIST || is_repeated(&variable, seen))
            continue;
        struct object object = object_of(declaration, frame);
        format_object(object, &variable);
        variable.may_be_unset =
            variable_kind_is_scalar(variable.kind) && unset_value_is_likely(declaration, object);
        g_array_append_val(read, variable);
    }
}

static struct object struct_of(struct declaration *declaration, const struct stack_frame *frame)
{
    struct object object = object_pointer(object_of(declaration, frame));
    if (dwarf_tag(&object.type) != DW_TAG_pointer_type)
        return object;
    return unset_value_is_likely(declaration, object) ? object_unreadable("it is not set")
                                                      : object_dereference(object);
}

/* The members of `this` have their class as their scope, so ranks in different methods can be compared. */
static void read_members(GArray *declarations, const struct stack_frame *frame, struct variable place,
                         GHashTable *seen, GArray *read)
{
    FOR_EACH (struct declaration, declaration, declarations) {
        const GArray *members = members_of(declaration);
        if (members->len == 0 || read->len >= READ_PER_LIST)
            continue;
        struct object whole = struct_of(declaration, frame);
        struct variable common = variable_for(declaration, place);
        const char *class = members_class(declaration);
        if (class)
            common = (struct variable){ .name = common.name, .scope = class };
        if (!object_exists(&whole) || is_repeated(&common, seen))
            continue;
        FOR_EACH (const struct member, member, members) {
            struct object object = object_part(&whole, member->offset, member->type);
            struct variable variable = common;
            variable.name = member->name;
            format_object(object, &variable);
            if (!variable_kind_is_scalar(variable.kind))
                continue;
            variable.may_be_unset = unset_member_is_likely(object);
            g_array_append_val(read, variable);
        }
    }
}

/* Of a deep stack, the outermost frames have the loop over steps. */
static GPtrArray *choose_frames(const struct user_frames *frames)
{
    GPtrArray *chosen = g_ptr_array_new();
    guint count = frames->list->len;
    for (guint i = 0; i < count; i++)
        if (i < INNER_FRAMES || i + OUTER_FRAMES >= count)
            g_ptr_array_add(chosen, &g_array_index(frames->list, struct user_frame, i));
    return chosen;
}

typedef void list_reader(GArray *declarations, const struct stack_frame *frame, struct variable place,
                         GHashTable *seen, GArray *read);

static void read_frames(const struct user_frames *frames, list_reader *reader, guint locals_limit,
                        guint globals_limit, GArray *variables)
{
    g_autoptr(GPtrArray) chosen = choose_frames(frames);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GArray) read = g_array_new(FALSE, FALSE, sizeof(struct variable));
    guint first = variables->len;
    for (guint i = 0; i < chosen->len; i++) {
        const struct user_frame *user = chosen->pdata[i];
        struct variable place = { .tid = user->frame->tid,
                                  .site = snapshot_intern_location(frames->snapshot, *user->location) };
        reader(user->locals, user->frame, place, seen, read);
        keep_best(read, (locals_limit - (variables->len - first)) / (chosen->len - i), variables);
        g_array_set_size(read, 0);
    }
    const GArray *last = NULL;
    FOR_EACH_PTR (const struct user_frame, user, chosen) {
        GArray *globals = globals_of_unit(user->frame->unwound.code.binary, &user->frame->scopes->function);
        if (globals != last)
            reader(globals, user->frame, (struct variable){ 0 }, seen, read);
        last = globals;
    }
    keep_best(read, globals_limit, variables);
}

void variables_read_scalars(const struct user_frames *frames, GArray *variables)
{
    read_frames(frames, read_list, SAVED_LOCALS, SAVED_GLOBALS, variables);
    read_frames(frames, read_members, SAVED_LOCAL_MEMBERS, SAVED_GLOBAL_MEMBERS, variables);
}
