#include "mpir/recorder/datatypes.h"

#include "mpir/recorder/groups.h"

#include <string.h>

enum { TYPE_NAMES = 128, TYPE_NAME_BYTES = 40 };

static _Atomic uint64_t generation = 1;

void datatypes_invalidate(void)
{
    generation++;
    state_lock();
    recorder_state.handles_generation++;
    state_unlock();
}

static struct known_type ask_mpi(word type)
{
    struct known_type known = { .handle = type, .generation = generation };
    int64_t lower = 0, extent = 0, true_lower = 0, true_extent = 0;
    if (mpi.Type_size_x(type, &known.bytes) != MPI_SUCCEEDED)
        known.bytes = -1;
    known.dense = known.bytes >= 0 && mpi.Type_get_extent_x(type, &lower, &extent) == MPI_SUCCEEDED &&
                  mpi.Type_get_true_extent_x(type, &true_lower, &true_extent) == MPI_SUCCEEDED &&
                  true_lower == 0 && extent == known.bytes && true_extent == known.bytes;
    return known;
}

/* An invalid type must fail in the program's own call, under that call's error handler, and not in our
 * query. */
static bool can_ask_about(word type)
{
    return type && type != abi.type_null && !((type ^ abi.type_null) & abi.type_kind_mask) &&
           groups_have_world();
}

COLD static bool query_type(struct known_type *ret, word type)
{
    if (!can_ask_about(type))
        return false;
    *ret = ask_mpi(type);
    return true;
}

struct message_size datatypes_measure(const struct call *call, int64_t count, word type)
{
    if (UNLIKELY(count <= 0))
        return (struct message_size){ .bytes = count == 0 ? 0 : -1 };
    struct known_type *known = &call->thread->types[abi_hash(type) % KNOWN_TYPES];
    bool is_known = known->handle == type && known->generation == generation;
    int64_t bytes;
    if ((!is_known && !query_type(known, type)) || __builtin_mul_overflow(known->bytes, count, &bytes) ||
        bytes < 0)
        return (struct message_size){ .bytes = -1 };
    return (struct message_size){ bytes, known->dense };
}

/* The DLL reads the text at an address only once, so a name is never overwritten. */
static const char *intern_type_name(const char *name)
{
    static char names[TYPE_NAMES][TYPE_NAME_BYTES];
    size_t i = 0;
    state_lock();
    while (i < TYPE_NAMES && names[i][0] && strcmp(names[i], name) != 0)
        i++;
    if (i < TYPE_NAMES && !names[i][0])
        memcpy(names[i], name, strlen(name));
    state_unlock();
    return i < TYPE_NAMES ? names[i] : NULL;
}

COLD static void query_name(struct known_type *known)
{
    char name[MAX_OBJECT_NAME + 1] = "";
    int length = 0;
    known->has_asked_name = true;
    if (!mpi.Type_get_name || mpi.Type_get_name(known->handle, name, &length) != MPI_SUCCEEDED || !name[0])
        return;
    name[TYPE_NAME_BYTES - 1] = '\0';
    known->name = intern_type_name(name);
}

const char *datatypes_name(const struct call *call, word type)
{
    struct known_type *known = &call->thread->types[abi_hash(type) % KNOWN_TYPES];
    if (UNLIKELY(!known->has_asked_name))
        query_name(known);
    return known->name;
}
