/* Handles the start and end of MPI, and the local calls that change what we know about a handle. */
#include "common/library_names.h"
#include "mpir/recorder/contexts.h"
#include "mpir/recorder/handlers/common.h"
#include "mpir/recorder/handlers/handlers.h"
#include "mpir/recorder/hold_client.h"
#include "mpir/recorder/intercomm_links.h"
#include "mpir/recorder/paths/python_path.h"
#include "mpir/recorder/python_hook.h"
#include "mpir/recorder/symbol_lookup.h"
#include "mpir/recorder/user_callback_flag.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

enum { WORLD_ID = 1, SELF_ID };

/* Tells a debugger where the message-queue DLL is. Ours hides Open MPI's, as a preload comes first. */
EXPORTED char MPIR_dll_name[PATH_MAX];

static void allow_debuggers(void)
{
    /* Under Yama, only an ancestor could attach otherwise. The usual checks of the user still apply. */
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
    Dl_info self;
    char *path = dladdr(allow_debuggers, &self) ? realpath(self.dli_fname, NULL) : NULL;
    if (path)
        snprintf(MPIR_dll_name, sizeof MPIR_dll_name, "%.*s/" QUEUE_LIBRARY, (int)(strrchr(path, '/') - path),
                 path);
    free(path);
}

/* A debugger may come before MPI_Init, or a rank may hang on its way there. */
__attribute__((constructor)) static void allow_debuggers_if_linked_to_mpi(void)
{
    if (lookup_in(RTLD_NEXT, "PMPI_Init"))
        allow_debuggers();
}

/* A rank that has both a world and sessions starts with the first of them and ends with the last. */
static int start(const struct call *call)
{
    bool first = !groups_have_world();
    if (first) {
        allow_debuggers();
        hold_client_wait(HOLD_IN_INIT, 0);
        python_hook_install();
        python_path_find_interpreter();
        recorder_state.row.main_thread = call->thread->row.tid;
        recorder_state.row.phase = PHASE_IN_INIT;
    }
    int result = call_forward(call, WAIT_NONE);
    state_begin_update();
    if (first)
        recorder_state.row.phase = result == MPI_SUCCEEDED ? PHASE_ACTIVE : PHASE_BEFORE_INIT;
    call_add_to_history(call, NULL);
    state_count_progress(clock_now());
    state_end_update();
    return result;
}

static int end(const struct call *call, bool last, enum record_phase afterwards)
{
    /* MPICH puts the world's callbacks off until the last session ends. */
    bool may_run_callbacks = last || !HAS(call, session);
    if (may_run_callbacks)
        callbacks_begin_finalize();
    if (last)
        recorder_state.row.phase = PHASE_IN_FINALIZE;
    int result = call_forward(call, WAIT_NONE);
    if (may_run_callbacks)
        callbacks_end_finalize();
    state_begin_update();
    if (last)
        recorder_state.row.phase = afterwards;
    call_add_to_history(call, NULL);
    state_count_progress(clock_now());
    state_end_update();
    return result;
}

static void raise_thread_level(enum record_thread_level level)
{
    if ((int32_t)level > recorder_state.row.thread_level)
        recorder_state.row.thread_level = level;
    if (level == THREADS_MULTIPLE)
        state_expect_threads();
}

static enum record_thread_level provided_thread_level(void)
{
    int level = abi.thread_multiple;
    mpi.Query_thread(&level);
    if (level >= abi.thread_serialized)
        return level >= abi.thread_multiple ? THREADS_MULTIPLE : THREADS_SERIALIZED;
    return level >= abi.thread_funneled ? THREADS_FUNNELED : THREADS_SINGLE;
}

static void add_predefined(word handle, const char *name, uint64_t id, struct members members)
{
    struct context *comm = context_new(CONTEXT_COMMUNICATOR, record_hash(id), members, NULL);
    context_set_name(comm, name);
    context_bind(comm, handle);
}

int on_init(struct call *call)
{
    uint64_t began = clock_now();
    int result = start(call), rank = 0, size = 0;
    if (result != MPI_SUCCEEDED || mpi.Comm_rank(abi.comm_world, &rank) != MPI_SUCCEEDED ||
        mpi.Comm_size(abi.comm_world, &size) != MPI_SUCCEEDED)
        return result;
    raise_thread_level(provided_thread_level());
    groups_world_started();
    state_begin_update();
    add_predefined(abi.comm_world, "MPI_COMM_WORLD", WORLD_ID,
                   members_of_run((struct record_run){ 0, 1, size }, rank));
    add_predefined(abi.comm_self, "MPI_COMM_SELF", SELF_ID + rank,
                   members_of_run((struct record_run){ rank, 1, 1 }, 0));
    state_end_update();
    intercomm_links_add_parent(call, began);
    callbacks_set_last_attributes();
    return result;
}

/* The world lasts through the call, whose callbacks may still make communicators. */
int on_finalize(struct call *call)
{
    int result = end(call, !groups_have_session(), PHASE_FINALIZED);
    groups_world_ended();
    return result;
}

int on_abort(struct call *call)
{
    hold_client_wait(HOLD_IN_ABORT, INT(call, error_code));
    return call_next(call);
}

int on_session_init(struct call *call)
{
    raise_thread_level(THREADS_MULTIPLE); /* each session has its own level, so assume the highest */
    int result = start(call);
    if (result == MPI_SUCCEEDED)
        groups_session_started(abi_handle_at(POINTER(call, session), 0));
    return result;
}

/* Another session may follow, so the rank is not finalized for good. */
int on_session_finalize(struct call *call)
{
    if (WORD(call, session))
        groups_session_ended(abi_handle_at(POINTER(call, session), 0));
    return end(call, !groups_have_world(), PHASE_BEFORE_INIT);
}

int on_set_name(struct call *call)
{
    int result = call_next(call);
    if (result == MPI_SUCCEEDED) {
        state_begin_update();
        context_set_name(context_of_call(call), POINTER(call, name));
        state_end_update();
    }
    return result;
}

int on_type_free(struct call *call)
{
    int result = call_next(call);
    datatypes_invalidate();
    return result;
}
