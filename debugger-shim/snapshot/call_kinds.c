#include "snapshot/call_kinds.h"

#include <glib.h>
#include <string.h>

/* The handlers that calls.def names. A new one whose calls wait for other ranks also needs a kind below. */
// clang-format off
enum call_handler {
    ON_init, ON_finalize, ON_abort, ON_session_init, ON_session_finalize, ON_set_name, ON_type_free,
    ON_message, ON_probe, ON_partitioned, ON_partition_ready, ON_attach, ON_buffer_wait, ON_opaque,
    ON_wait_all, ON_wait_any, ON_wait_some, ON_parrived, ON_start, ON_cancel, ON_request_free, ON_collective,
    ON_split_begin, ON_split_end, ON_construct, ON_construct_from_group, ON_intercomm_create, ON_free,
    ON_lock, ON_unlock, ON_flush, ON_access, ON_win_post, ON_win_start, ON_win_complete, ON_win_wait,
    HANDLER_COUNT
};
// clang-format on

static const enum call_kind kinds_by_handler[HANDLER_COUNT] = {
    [ON_probe] = CALL_PROBE,
    [ON_wait_all] = CALL_WAIT_ALL,
    [ON_wait_any] = CALL_WAIT_ANY,
    [ON_wait_some] = CALL_WAIT_ANY,
    [ON_collective] = CALL_COLLECTIVE,
    [ON_construct] = CALL_COLLECTIVE,
    [ON_intercomm_create] = CALL_COLLECTIVE,
    [ON_free] = CALL_COLLECTIVE,
    [ON_split_begin] = CALL_COLLECTIVE,
    [ON_init] = CALL_INIT,
    [ON_finalize] = CALL_FINALIZE,
    [ON_session_finalize] = CALL_END_SESSION,
};

static const struct call_row {
    const char *name;
    enum call_handler handler;
    unsigned traits;
    char roles[16];
} rows[] = {
#define ROLE_OF(position, role) ROLE_##role
#define CALL(name, handler, traits, ...) \
    { "MPI_" #name, ON_##handler, traits, { EACH(ROLE_OF, __VA_ARGS__) } },
#define CALL_AND_C(name, ...) CALL(name, __VA_ARGS__) CALL(name##_c, __VA_ARGS__)
#include "mpir/recorder/calls.def"
};

#define HAS(row, role) (memchr((row)->roles, ROLE_##role, sizeof(row)->roles) != NULL)

static enum call_kind kind_of(const struct call_row *row)
{
    if (row->traits & POLLS)
        return CALL_POLL;
    if (HAS(row, new_request))
        return CALL_OTHER;
    if (row->handler == ON_message)
        return !HAS(row, source) ? CALL_SEND : HAS(row, peer) ? CALL_SEND_RECEIVE : CALL_RECEIVE;
    return kinds_by_handler[row->handler] ?: CALL_OTHER;
}

static struct call_info info_of(const struct call_row *row)
{
    return (struct call_info){
        kind_of(row),
        row->traits,
        .only_moves_data = row->handler == ON_collective,
        .is_nonblocking = HAS(row, new_request) && !(row->traits & PERSISTENT),
        .is_blocking_barrier = kind_of(row) == CALL_COLLECTIVE && (row->traits & SYNCHRONOUS),
        .is_on_window = HAS(row, win) || HAS(row, freed_win),
        .opens_exposure_epoch = row->handler == ON_win_post,
        .frees_comm = HAS(row, freed_comm),
        .closes_file = HAS(row, freed_file),
        .connects_leaders = row->handler == ON_intercomm_create,
        .needs_no_comm = row->handler == ON_construct_from_group && !HAS(row, comm),
    };
}

const struct call_info *call_info_of(const char *name)
{
    static const struct call_info unnamed = { .kind = CALL_OTHER }, local = { .kind = CALL_LOCAL };
    static _Thread_local GHashTable *by_name;
    if (!by_name) {
        by_name = g_hash_table_new(g_str_hash, g_str_equal);
        for (const struct call_row *row = rows; row < rows + G_N_ELEMENTS(rows); row++) {
            struct call_info info = info_of(row);
            g_hash_table_insert(by_name, (char *)row->name, g_memdup2(&info, sizeof info));
        }
    }
    return name ? g_hash_table_lookup(by_name, name) ?: &local : &unnamed;
}
