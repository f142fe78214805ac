#include "mpir/recorder/datatypes.h"

#include "mpir/recorder/groups.h"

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
