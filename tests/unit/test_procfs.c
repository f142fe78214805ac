/* The /proc parser, on this process and its children. */
#include "common/procfs.h"
#include "tests/unit/unit.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *const names[] = { "plain", "a) Z 1 (b", "x\nTgid:\t1" };

START_TEST(no_name_shifts_the_fields)
{
    prctl(PR_SET_NAME, names[_i]);
    struct procfs_stat stat = procfs_stat(getpid());
    ck_assert_str_eq(stat.name, names[_i]);
    ck_assert_int_eq(stat.state, 'R');
    ck_assert_int_eq(stat.parent, getppid());
    ck_assert_int_eq(stat.session, getsid(0));
    ck_assert_uint_ge(stat.start_ticks, procfs_stat(getppid()).start_ticks);
    struct process_status status = procfs_status(getpid());
    ck_assert_int_eq(status.pid, getpid());
    ck_assert_int_eq(status.uids[1], geteuid());
    ck_assert_int_eq(status.thread_count, 1);
}
END_TEST

START_TEST(ignored_signals_include_the_defaults)
{
    signal(SIGUSR1, SIG_IGN);
    signal(SIGUSR2, SIG_DFL);
    uint64_t ignored = procfs_status(getpid()).ignored_signals;
    ck_assert(ignored >> (SIGUSR1 - 1) & 1);
    ck_assert(ignored >> (SIGWINCH - 1) & 1);
    ck_assert(!(ignored >> (SIGUSR2 - 1) & 1));
}
END_TEST

START_TEST(a_process_has_ended_before_and_after_it_is_reaped)
{
    pid_t child = fork();
    if (child == 0)
        _exit(pause());
    ck_assert(!procfs_has_ended(child));
    ck_assert(!procfs_stat(child).has_execed);
    kill(child, SIGKILL);
    waitid(P_PID, child, &(siginfo_t){ 0 }, WEXITED | WNOWAIT);
    ck_assert_int_eq(procfs_state(child), 'Z');
    waitpid(child, NULL, 0);
    ck_assert(procfs_has_ended(child));
    ck_assert_int_eq(procfs_status(child).pid, 0);
    ck_assert_ptr_null(procfs_read(child, "comm"));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, no_name_shifts_the_fields, 0, G_N_ELEMENTS(names));
    tcase_add_test(tests, ignored_signals_include_the_defaults);
    tcase_add_test(tests, a_process_has_ended_before_and_after_it_is_reaped);
}
