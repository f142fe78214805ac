#include "learn/learner/no_spin.h"

#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <time.h>
#include <unistd.h>

enum { SLEEP_NS = 100000, AWAKE_NS = 150000 };

static timer_t timer;
static bool has_timer;
static volatile sig_atomic_t is_active; /* a signal may still come after the timer is stopped */

void no_spin_sleep(void)
{
    nanosleep(&(struct timespec){ .tv_nsec = SLEEP_NS }, NULL);
}

static void set_timer(long nanoseconds)
{
    if (has_timer)
        timer_settime(timer, 0, &(struct itimerspec){ .it_value.tv_nsec = nanoseconds }, NULL);
}

static void on_timer(int number)
{
    (void)number;
    if (!is_active)
        return;
    int saved = errno;
    no_spin_sleep();
    set_timer(AWAKE_NS);
    errno = saved;
}

void no_spin_init(void)
{
    sigaction(SIGRTMAX, &(struct sigaction){ .sa_handler = on_timer, .sa_flags = SA_RESTART }, NULL);
    struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID,
                              .sigev_signo = SIGRTMAX,
                              ._sigev_un._tid = gettid() };
    has_timer = timer_create(CLOCK_MONOTONIC, &event, &timer) == 0;
}

void no_spin_begin(void)
{
    is_active = true;
    set_timer(AWAKE_NS);
}

void no_spin_end(void)
{
    is_active = false;
    set_timer(0);
}
