/* A child process gives its output and status, or is ended at its deadline. */
#include "common/procfs.h"
#include "common/subprocess.h"
#include "tests/unit/unit.h"

#include <sys/wait.h>
#include <unistd.h>

enum { LONG_MS = 100000, SHORT_MS = 200 };

static struct subprocess_result *run_shell(const char *script, struct subprocess child)
{
    const char *const command[] = { "sh", "-c", script, NULL };
    child.command = command;
    struct subprocess_result *result = subprocess_run(&child, NULL);
    ck_assert_ptr_nonnull(result);
    return result;
}

START_TEST(gives_output_errors_and_status)
{
    SCOPED(subprocess_result) *result = run_shell(
        "pwd; echo \"$NAME\" >&2; exit 3",
        (struct subprocess){
            .environment = (char *[]){ "NAME=value", NULL }, .directory = "/", .timeout_ms = LONG_MS });
    ck_assert_str_eq(result->output->str, "/\n");
    ck_assert_str_eq(result->errors->str, "value\n");
    ck_assert_int_eq(result->wait_status, W_EXITCODE(3, 0));
    ck_assert(!result->timed_out);
}
END_TEST

START_TEST(a_flood_on_stderr_neither_blocks_nor_grows)
{
    SCOPED(subprocess_result) *result =
        run_shell("head -c 10000000 /dev/zero >&2; echo done", (struct subprocess){ .timeout_ms = LONG_MS });
    ck_assert_str_eq(result->output->str, "done\n");
    ck_assert_uint_lt(result->errors->len, 200000);
}
END_TEST

static const char *const endless[] = { "sleep 1000", "exec >&- 2>&-; sleep 1000", "yes >&2" };

START_TEST(the_deadline_ends_it)
{
    SCOPED(subprocess_result) *result =
        run_shell(endless[_i], (struct subprocess){ .own_session = true, .timeout_ms = SHORT_MS });
    ck_assert(result->timed_out);
    ck_assert_int_eq(result->wait_status, SIGKILL);
}
END_TEST

static bool has_line(GString *output, G_GNUC_UNUSED void *data)
{
    return strchr(output->str, '\n');
}

START_TEST(ending_it_early_ends_its_children)
{
    SCOPED(subprocess_result) *result =
        run_shell("sleep 1000 & echo $!; wait",
                  (struct subprocess){ .own_session = true, .has_enough = has_line, .timeout_ms = LONG_MS });
    ck_assert(!result->timed_out);
    pid_t grandchild = (pid_t)strtol(result->output->str, NULL, 10);
    ck_assert_int_gt(grandchild, 1);
    while (!procfs_has_ended(grandchild))
        g_usleep(1000);
}
END_TEST

/* As a site's wrapper around squeue may do. The daemon keeps stderr open, or both pipes. */
static const char *const with_daemon[] = { "sleep 100 >&- & echo $! $(cut -d' ' -f6 /proc/$$/stat)",
                                           "sleep 100 & echo $! $(cut -d' ' -f6 /proc/$$/stat)" };

START_TEST(a_command_keeps_our_session_and_its_daemon)
{
    SCOPED(subprocess_result) *result =
        run_shell(with_daemon[_i], (struct subprocess){ .timeout_ms = _i ? 3000 : LONG_MS });
    char *at;
    pid_t daemon = (pid_t)strtol(result->output->str, &at, 10);
    ck_assert_int_gt(daemon, 1);
    bool was_alive = !procfs_has_ended(daemon);
    kill(daemon, SIGKILL);
    ck_assert(was_alive && !result->timed_out && result->wait_status == 0);
    ck_assert_int_eq(strtol(at, NULL, 10), getsid(0));
}
END_TEST

START_TEST(the_status_survives_an_ignored_sigchld)
{
    signal(SIGCHLD, SIG_IGN);
    SCOPED(subprocess_result) *result = run_shell("exit 3", (struct subprocess){ .timeout_ms = LONG_MS });
    ck_assert_int_eq(result->wait_status, W_EXITCODE(3, 0));
}
END_TEST

static void close_and_sleep(int output_fd, G_GNUC_UNUSED void *data)
{
    close(output_fd);
    pause();
}

START_TEST(a_function_is_ended_when_its_output_ends)
{
    SCOPED(subprocess_result) *result =
        subprocess_run(&(struct subprocess){ .function = close_and_sleep, .timeout_ms = LONG_MS }, NULL);
    ck_assert(!result->timed_out);
}
END_TEST

static void write_and_crash(int output_fd, void *text)
{
    if (write(output_fd, text, strlen(text)) > 0)
        raise(SIGABRT);
}

START_TEST(a_function_crashes_alone)
{
    SCOPED(subprocess_result) *result = subprocess_run(
        &(struct subprocess){ .function = write_and_crash, .data = "last", .timeout_ms = LONG_MS }, NULL);
    ck_assert_str_eq(result->output->str, "last");
    ck_assert_int_eq(WTERMSIG(result->wait_status), SIGABRT);
}
END_TEST

START_TEST(a_missing_program_is_an_error)
{
    g_autoptr(GError) error = NULL;
    const char *const command[] = { "/nonexistent/program", NULL };
    ck_assert_ptr_null(
        subprocess_run(&(struct subprocess){ .command = command, .timeout_ms = LONG_MS }, &error));
    ck_assert_ptr_nonnull(strstr(error->message, command[0]));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, gives_output_errors_and_status);
    tcase_add_test(tests, a_flood_on_stderr_neither_blocks_nor_grows);
    tcase_add_loop_test(tests, the_deadline_ends_it, 0, G_N_ELEMENTS(endless));
    tcase_add_test(tests, ending_it_early_ends_its_children);
    tcase_add_loop_test(tests, a_command_keeps_our_session_and_its_daemon, 0, G_N_ELEMENTS(with_daemon));
    tcase_add_test(tests, the_status_survives_an_ignored_sigchld);
    tcase_add_test(tests, a_function_is_ended_when_its_output_ends);
    tcase_add_test(tests, a_function_crashes_alone);
    tcase_add_test(tests, a_missing_program_is_an_error);
}
