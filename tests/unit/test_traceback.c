/* Tracebacks are found in logs as launchers and other ranks leave them. */
#include "collect/errors/traceback.h"
#include "common/foreach.h"
#include "tests/unit/unit.h"

#define HEAD "Traceback (most recent call last):\n"
#define OUTER "  File \"/a.py\", line 20, in <module>\n"
#define INNER "  File \"/a.py\", line 15, in energy\n"
#define OTHER "  File \"/a.py\", line 9, in load\n"
#define WHOLE HEAD OUTER "    energy()\n" INNER "    scales[1]\n    ~~~~~~^^^\nKeyError: 1\n"
#define TAGGED(tag) tag HEAD tag OUTER tag "    energy()\n" tag "KeyError: 1\n"

/* Each traceback is given as its rank, name, message and lines. */
static const char *const cases[][2] = {
    { "step 1\n" WHOLE "step 2\n", "-1 KeyError/1 20 15;" },
    { "step 1..." HEAD OUTER "Step: 3\ndone\nError: 1e-3\n" INNER "KeyError: 1", "-1 KeyError/1 20 15;" },
    { HEAD OUTER "    raise Diverged\nDiverged\n", "-1 Diverged/ 20;" },
    { HEAD OUTER "mesh.BadCell: a: b\r\n", "-1 mesh.BadCell/a: b 20;" },
    { HEAD OUTER "    check()\nResidual: 7\n", "-1 / 20;" },
    { TAGGED("[1,3]<stderr>:"), "3 KeyError/1 20;" },
    { TAGGED("[prterun-n1-77@1,3]<stderr>: "), "3 KeyError/1 20;" },
    { TAGGED("Thu Jan  1 10:00:00 2026[1,3]<stderr>:"), "3 KeyError/1 20;" },
    { "[1,3]<stderr>:Step[1,1]<stderr>:" HEAD "[1,3]<stderr>:\n[1,1]<stderr>:" OUTER
      "[1,1]<stderr>:KeyError[1,3]<stderr>:x[1,1]<stderr>::[1,1]<stderr>: [1,1]<stderr>:1\n",
      "1 KeyError/1 20;" },
    { "[3] step[4] " HEAD "[4] " OUTER "[4] KeyError: a[1] b\n", "4 KeyError/a[1] b 20;" },
    { TAGGED("  3: "), "3 KeyError/1 20;" },
    { "[3] " HEAD "[4] " HEAD "[4] " OTHER "[3] " OUTER "[4] OSError\n[3] KeyError[3] : [3] 1\n",
      "4 OSError/ 9;3 KeyError/1 20;" },
    { HEAD OUTER "\033[1;35mKeyError\033[0m: \033[35m1\033[0m\n", "-1 KeyError/1 20;" },
    { HEAD HEAD OUTER INNER OUTER "KeyError: 1\n" INNER "KeyError: 2\n",
      "-1 KeyError/1 20 15;-1 KeyError/2 20 15;" },
    { HEAD OUTER HEAD OUTER INNER OTHER "KeyError: 1\nOSError\n",
      "-1 KeyError/1 garbled;-1 OSError/ garbled;" },
    { HEAD OTHER "OSError\n\nDuring handling of the above exception, another exception occurred:\n\n" WHOLE,
      "-1 KeyError/1 20 15;" },
    { "  + Exception Group " HEAD "  | " OUTER "  | ExceptionGroup: two\n  +-+--- 1 ---\n    | " HEAD
      "    | " INNER "    | KeyError: 1\n",
      "-1 ExceptionGroup/two 20;" },
    { WHOLE "slurmstepd: error: *** STEP 7.0 ON n1 CANCELLED AT 10:00 ***\n", "" },
    { INNER "KeyError: 1\n" HEAD, "" },
};

START_TEST(tracebacks_are_found)
{
    g_autoptr(GArray) found = tracebacks_parse(cases[_i][0], strlen(cases[_i][0]));
    g_autoptr(GString) text = g_string_new(NULL);
    FOR_EACH (const struct traceback, traceback, found) {
        g_string_append_printf(text, "%d %s/%s", traceback->rank, traceback->name ?: "",
                               traceback->message ?: "");
        FOR_EACH (const struct traceback_frame, frame, traceback->frames)
            g_string_append_printf(text, traceback->is_garbled ? " garbled" : " %d", frame->line);
        g_string_append_c(text, ';');
    }
    ck_assert_str_eq(text->str, cases[_i][1]);
}
END_TEST

START_TEST(only_the_last_tracebacks_are_kept)
{
    g_autoptr(GString) log = g_string_new(NULL);
    for (int rank = 0; rank < 4 * TRACEBACK_MAX_KEPT; rank++)
        g_string_append_printf(log, HEAD OUTER "KeyError: %d\n", rank);
    g_autoptr(GArray) found = tracebacks_parse(log->str, log->len);
    ck_assert_uint_le(found->len, TRACEBACK_MAX_KEPT);
    ck_assert_str_eq(g_array_index(found, struct traceback, found->len - 1).message, "4095");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, tracebacks_are_found, 0, G_N_ELEMENTS(cases));
    tcase_add_test(tests, only_the_last_tracebacks_are_kept);
}
