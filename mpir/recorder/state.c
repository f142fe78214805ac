#include "mpir/recorder/state.h"

#include "mpir/recorder/threads.h"

#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

static mpiwhy_send_row sends[RECENT_SENDS];
static mpiwhy_past_call_row past_calls[PAST_CALLS];
static mpiwhy_past_call_row *last_past_call = past_calls;

mpiwhy_state_t recorder_state = {
    .version = RECORD_VERSION,
    .sends = sends,
    .send_slots = RECENT_SENDS,
    .past_calls = past_calls,
    .past_call_slots = PAST_CALLS,
    .timing = &timing_state,
    .journal = &journal_state,
    .handles_generation = 1,
};

extern EXPORTED mpiwhy_state_t mpiwhy_state __attribute__((alias("recorder_state")));

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool threaded;
static THREAD_LOCAL bool holds_mutex, locked;

void state_expect_threads(void)
{
    threaded = true;
    threads_close_fast_paths(&threads_first);
    threads_first.poll_loop_stack = 0;
    atomic_thread_fence(memory_order_seq_cst);
}

bool state_expects_threads(void)
{
    return UNLIKELY(atomic_load_explicit(&threaded, memory_order_relaxed));
}

COLD static void lock_mutex(void)
{
    holds_mutex = true;
    fence_for_signals();
    pthread_mutex_lock(&mutex);
}

COLD static void unlock_mutex(void)
{
    if (!holds_mutex)
        return;
    pthread_mutex_unlock(&mutex);
    fence_for_signals();
    holds_mutex = false;
}

void state_reset_after_fork(void)
{
    if (!holds_mutex)
        pthread_mutex_init(&mutex, NULL);
}

void state_lock(void)
{
    locked = true;
    fence_for_signals();
    if (state_expects_threads())
        lock_mutex();
}

void state_unlock(void)
{
    if (state_expects_threads())
        unlock_mutex();
    fence_for_signals();
    locked = false;
}

bool state_locked_by_caller(void)
{
    return locked || holds_mutex || (!state_expects_threads() && (recorder_state.updating & 1));
}

static void count_update(void)
{
    fence_for_readers();
    recorder_state.updating++;
    fence_for_readers();
}

void state_begin_update(void)
{
    if (state_expects_threads())
        lock_mutex();
    count_update();
}

void state_end_update(void)
{
    count_update();
    if (state_expects_threads())
        unlock_mutex();
}

void state_set_flag(enum record_process_flag flag)
{
    __atomic_fetch_or(&recorder_state.row.flags, flag, __ATOMIC_RELAXED);
}

void state_count_progress(uint64_t now)
{
    recorder_state.row.progress++;
    recorder_state.row.progress_time = now;
}

void state_note_past_path(uint16_t path)
{
    static mpiwhy_past_call_row none;
    static uint16_t last_path;
    if (path != last_path)
        last_past_call = &none;
    last_path = path;
}

void state_add_past_call(const struct record_past_call *call)
{
    if (journal_is_same_call(last_past_call, call)) {
        last_past_call->repeats += call->repeats;
        return;
    }
    last_past_call = &past_calls[recorder_state.next_past_call];
    *last_past_call = *call;
    recorder_state.next_past_call = (recorder_state.next_past_call + 1) % PAST_CALLS;
}
