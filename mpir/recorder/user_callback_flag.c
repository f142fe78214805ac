/* MPI_Finalize deletes a communicator's attributes in the reverse order of their setting. So one that we set
 * first is deleted after all of the program's, in whatever language those were set. */
#include "mpir/recorder/user_callback_flag.h"

#include "mpir/recorder/abi.h"
#include "mpir/recorder/state.h"

#include <stdatomic.h>

static atomic_int attributes_left;
static atomic_bool has_progress_hook;

static int skip_copy(word comm, int keyval, void *state, void *value, void *copy_ret, int *copied_ret)
{
    (void)comm, (void)keyval, (void)state, (void)value, (void)copy_ret;
    *copied_ret = false;
    return MPI_SUCCEEDED;
}

static int note_deletion(word comm, int keyval, void *value, void *state)
{
    (void)comm, (void)keyval, (void)value, (void)state;
    if (--attributes_left == 0)
        callbacks_end_finalize();
    return MPI_SUCCEEDED;
}

/* An attribute that cannot be set is never deleted. That leaves the flag on, which is the safe side. */
static void set_attribute(word comm)
{
    int keyval;
    attributes_left++;
    if (mpi.Comm_create_keyval(skip_copy, note_deletion, &keyval, NULL) != MPI_SUCCEEDED)
        return;
    mpi.Comm_set_attr(comm, keyval, NULL);
    mpi.Comm_free_keyval(&keyval);
}

void callbacks_set_last_attributes(void)
{
    word parent = 0;
    if (abi.finalizes_only_self) {
        set_attribute(abi.comm_self);
        return;
    }
    /* These two follow MPI_COMM_SELF, and their callbacks can still communicate. */
    set_attribute(abi.comm_world);
    if (mpi.Comm_get_parent(&parent) == MPI_SUCCEEDED && abi_handle(parent) != abi.comm_null)
        set_attribute(parent);
}

void callbacks_begin_finalize(void)
{
    if (attributes_left > 0)
        state_set_flag(PROCESS_CALLBACKS_PENDING);
    fence_for_readers();
}

void callbacks_end_finalize(void)
{
    if (!has_progress_hook)
        __atomic_fetch_and(&recorder_state.row.flags, ~(uint32_t)PROCESS_CALLBACKS_PENDING, __ATOMIC_RELAXED);
}

/* No ABI defines what a poll function returns when it is done, so the flag is never cleared. */
void callbacks_note_progress_hook(void)
{
    has_progress_hook = true;
    state_set_flag(PROCESS_CALLBACKS_PENDING);
}
