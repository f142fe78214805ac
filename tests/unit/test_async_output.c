/* A reader that stops reading never blocks the watcher's output. */
#include "tests/unit/unit.h"
#include "watch/async_output.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LINE_BYTES = 100, LINES = 3 * ASYNC_OUTPUT_BACKLOG_BYTES / LINE_BYTES };

static int reader;

static void set_up(void)
{
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    dup2(ends[1], STDOUT_FILENO);
    dup2(ends[1], STDERR_FILENO);
    reader = ends[0];
    fcntl(reader, F_SETFL, O_NONBLOCK);
    async_output_start();
}

static char *read_all(void)
{
    GString *text = g_string_new(NULL);
    char bytes[1 << 16];
    for (bool is_idle = false; !is_idle;) {
        is_idle = async_output_wait(G_TIME_SPAN_MILLISECOND);
        for (ssize_t length; (length = read(reader, bytes, sizeof bytes)) > 0;)
            g_string_append_len(text, bytes, length);
    }
    return g_string_free(text, FALSE);
}

START_TEST(a_reader_that_has_stopped_loses_the_oldest_text_with_a_warning)
{
    for (int line = 0; line < LINES; line++) {
        FILE *out = line % 2 ? stdout : stderr;
        fprintf(out, "%0*d\n", LINE_BYTES - 1, line);
        fflush(out);
    }
    ck_assert(!async_output_wait(0));
    g_autofree char *text = read_all();
    const char *warning = g_strrstr(text, "dropped earlier reports");
    ck_assert_ptr_nonnull(warning);
    g_auto(GStrv) lines = g_strsplit(warning, "\n", -1);
    int kept = (int)g_strv_length(lines) - 2;
    ck_assert_int_eq(kept, ASYNC_OUTPUT_BACKLOG_BYTES / LINE_BYTES);
    for (int i = 0; i < kept; i++)
        ck_assert_int_eq(g_ascii_strtoll(lines[i + 1], NULL, 10), LINES - kept + i);
    ck_assert(!async_output_has_failed());
}
END_TEST

START_TEST(a_forked_child_writes_for_itself)
{
    pid_t child = fork();
    if (child == 0)
        _exit(fputs("from the child\n", stderr) < 0);
    waitpid(child, NULL, 0);
    g_autofree char *text = read_all();
    ck_assert_str_eq(text, "from the child\n");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, NULL);
    tcase_add_test(tests, a_reader_that_has_stopped_loses_the_oldest_text_with_a_warning);
    tcase_add_test(tests, a_forked_child_writes_for_itself);
}
