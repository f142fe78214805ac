/* Stops a process in the middle of its transfers, which an inspection does only when it loses a race. */
#include "common/procfs.h"
#include "target/tracer.h"
#include "tests/programs/safety/transfers.h"
#include "tests/unit/unit.h"

#include <sched.h>
#include <sys/syscall.h>

enum { STOPS = 16, TIMEOUT_MS = 10000 };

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

static void assert_all_complete(pid_t pid)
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

START_TEST(a_transfer_that_is_stopped_gives_its_full_count)
{
    pid_t pid = start_transfers(_i);
    for (int in_calls = 0; in_calls < STOPS; g_usleep(g_random_int_range(0, 1000))) {
        struct tracer *tracer = stop(pid);
        tracer_wait(tracer, TIMEOUT_MS);
        const struct stop_request *request = tracer_requests(tracer);
        in_calls += request->outcome == STOP_DONE && (long)request->registers.orig_rax >= 0;
        /* Some of these come in the middle of a remainder. */
        kill(pid, SIGWINCH);
        tracer_end(tracer);
    }
    assert_all_complete(pid);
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
    assert_all_complete(pid);
}
END_TEST

/* Takes a CPU from every ordinary process for a while. Without root it can only compete for it. */
static void occupy_cpu(const cpu_set_t *cpu, int64_t duration_us)
{
    pid_t pid = fork();
    if (pid == 0) {
        raise(SIGSTOP);
        shared->has_begun = true;
        for (int64_t end = g_get_monotonic_time() + duration_us; g_get_monotonic_time() < end;)
            continue;
        _exit(0);
    }
    waitpid(pid, NULL, WUNTRACED);
    shared->has_begun = false;
    sched_setaffinity(pid, sizeof *cpu, cpu);
    sched_setscheduler(pid, SCHED_FIFO, &(struct sched_param){ 1 });
    kill(pid, SIGCONT);
    while (!shared->has_begun)
        g_usleep(1000);
}

/* A node with more ranks than cores can keep a woken thread waiting for a CPU like this. */
START_TEST(a_thread_that_an_ignored_signal_woke_is_repaired_however_late_it_runs)
{
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int ends[2];
    ck_assert(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 && write(ends[0], "a", 1) == 1);
    pid_t pid = fork();
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
        _exit(recv(ends[1], landing, 2, MSG_WAITALL) != 2);
    }
    for (struct syscall_state state; !procfs_syscall(pid, &state) || state.call != SYS_recvfrom;)
        g_usleep(1000);
    cpu_set_t cpu;
    CPU_ZERO(&cpu);
    CPU_SET(sched_getcpu(), &cpu);
    sched_setaffinity(pid, sizeof cpu, &cpu);

    struct tracer *tracer = stop(pid);
    tracer_wait(tracer, TIMEOUT_MS);
    ck_assert_int_eq(tracer_requests(tracer)->outcome, STOP_SKIPPED);
    occupy_cpu(&cpu, 600 * G_TIME_SPAN_MILLISECOND);
    kill(pid, SIGWINCH);
    tracer_end(tracer);
    while (procfs_state(pid) != 'S' && !procfs_has_ended(pid))
        g_usleep(1000);
    ck_assert_int_eq(write(ends[0], "b", 1), 1);
    assert_all_complete(pid);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_transfer_that_is_stopped_gives_its_full_count, 0, KINDS);
    tcase_add_loop_test(tests, so_it_does_when_the_caller_is_killed, 0, KINDS);
    tcase_add_test(tests, a_thread_that_an_ignored_signal_woke_is_repaired_however_late_it_runs);
}
