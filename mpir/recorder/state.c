#include "mpir/recorder/state.h"

#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

static mpiwhy_send_row sends[RECENT_SENDS];
static mpiwhy_past_call_row past_calls[PAST_CALLS];

mpiwhy_state_t mpiwhy_state = {
    .version = RECORD_VERSION,
    .sends = sends,
    .send_slots = RECENT_SENDS,
    .past_calls = past_calls,
    .past_call_slots = PAST_CALLS,
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool threaded;
static THREAD_LOCAL enum { UNLOCKED, LOCKED_ALONE, LOCKED_BY_MUTEX } locked;

void state_expect_threads(void)
{
    threaded = true;
}

void state_lock(void)
{
    locked = atomic_load_explicit(&threaded, memory_order_relaxed) ? LOCKED_BY_MUTEX : LOCKED_ALONE;
    atomic_signal_fence(memory_order_seq_cst);
    if (locked == LOCKED_BY_MUTEX)
        pthread_mutex_lock(&mutex);
}

void state_unlock(void)
{
    if (locked == LOCKED_BY_MUTEX)
        pthread_mutex_unlock(&mutex);
    atomic_signal_fence(memory_order_seq_cst);
    locked = UNLOCKED;
}

bool state_locked_by_caller(void)
{
    return locked != UNLOCKED;
}

/* The reader has stopped the thread, so it sees stores as a signal handler would. */
void state_begin_update(void)
{
    state_lock();
    mpiwhy_state.updating = 1;
    atomic_signal_fence(memory_order_seq_cst);
}

void state_end_update(void)
{
    atomic_signal_fence(memory_order_seq_cst);
    mpiwhy_state.updating = 0;
    state_unlock();
}

void state_set_flag(enum record_process_flag flag)
{
    __atomic_fetch_or(&mpiwhy_state.row.flags, flag, __ATOMIC_RELAXED);
}

/* The coarse clock costs a few nanoseconds, and the diagnosis thinks in seconds. */
uint64_t state_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return (uint64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

void state_count_progress(void)
{
    mpiwhy_state.row.progress++;
    mpiwhy_state.row.progress_time = state_now();
}

void state_add_past_call(const struct record_past_call *call)
{
    mpiwhy_past_call_row *last = &past_calls[(mpiwhy_state.next_past_call + PAST_CALLS - 1) % PAST_CALLS];
    if (last->site == call->site && last->call == call->call && last->context == call->context &&
        last->peer == call->peer && last->tag == call->tag) {
        last->repeats++;
        return;
    }
    past_calls[mpiwhy_state.next_past_call] = *call;
    mpiwhy_state.next_past_call = (mpiwhy_state.next_past_call + 1) % PAST_CALLS;
}
