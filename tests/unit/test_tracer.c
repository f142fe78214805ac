/* Stops a process in the middle of its transfers, which an inspection does only when it loses a race. */
#include "common/procfs.h"
#include "target/tracer.h"
#include "tests/programs/safety/transfers.h"
#include "tests/unit/unit.h"

enum { STOPS = 16, PATIENCE_MS = 10000 };

static struct {
    _Atomic bool has_begun, should_end;
} * shared;

static pid_t start_transfers(enum kind kind)
{
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t pid = fork();
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
        struct transfer transfer = transfer_open(kind);
        bool is_right = transfer_once(&transfer);
        for (shared->has_begun = true; !shared->should_end;)
            is_right &= transfer_once(&transfer);
        _exit(!(transfer_close(&transfer) && is_right));
    }
    while (!shared->has_begun)
        g_usleep(1000);
    return pid;
}

static void assert_all_whole(pid_t pid)
{
    int status;
    shared->should_end = true;
    ck_assert_int_eq(waitpid(pid, &status, 0), pid);
    ck_assert_int_eq(status, 0);
}

static struct tracer *stop(pid_t pid)
{
    return tracer_start(&(struct stop_request){ .pid = pid, .tid = pid, .is_wanted = true }, 1);
}

START_TEST(a_transfer_that_is_stopped_gives_its_whole_count)
{
    pid_t pid = start_transfers(_i);
    for (int in_calls = 0; in_calls < STOPS; g_usleep(g_random_int_range(0, 1000))) {
        struct tracer *tracer = stop(pid);
        tracer_wait(tracer, PATIENCE_MS);
        const struct stop_request *request = tracer_requests(tracer);
        in_calls += request->outcome == STOP_DONE && (long)request->registers.orig_rax >= 0;
        /* Some of these come in the middle of a remainder. */
        kill(pid, SIGWINCH);
        tracer_end(tracer);
    }
    assert_all_whole(pid);
}
END_TEST

START_TEST(so_it_does_when_the_caller_is_killed)
{
    pid_t pid = start_transfers(_i);
    for (int i = 0; i < STOPS / 2; i++) {
        pid_t caller = fork();
        if (caller == 0) {
            setpgid(0, 0);
            struct tracer *tracer = stop(pid);
            while (tracer_requests(tracer)->outcome == STOP_PENDING && !tracer_requests(tracer)->since_us)
                sched_yield();
            kill(0, SIGKILL);
        }
        waitpid(caller, NULL, 0);
        while (procfs_status(pid).tracer)
            g_usleep(100);
    }
    assert_all_whole(pid);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_transfer_that_is_stopped_gives_its_whole_count, 0, KINDS);
    tcase_add_loop_test(tests, so_it_does_when_the_caller_is_killed, 0, KINDS);
}
