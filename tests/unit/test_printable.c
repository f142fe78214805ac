/* Control characters in text from a job become escapes. */
#include "common/printable.h"
#include "tests/unit/unit.h"

static const char *const cases[][2] = {
    { "halo.c", "halo.c" },
    { "größe 1", "größe 1" },
    { "a\033[2Jb\n", "a\\x1b[2Jb\\x0a" },
    { "\xc2\x9b"
      "2J",
      "\\x9b2J" },
    { "a\u200fb", "a\\u200fb" },
    { "a\xff", "a\ufffd" },
};

START_TEST(control_characters_become_escapes)
{
    g_autofree char *text = printable_copy(cases[_i][0]);
    ck_assert_str_eq(text, cases[_i][1]);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, control_characters_become_escapes, 0, G_N_ELEMENTS(cases));
}
