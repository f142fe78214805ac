/* A snapshot's file that ends at any byte, in each encoding. */
#include "snapshot/file.h"
#include "tests/unit/unit.h"

#include <sys/mman.h>
#include <unistd.h>

/* The parser is the same for all, so the others are cut only near their ends and near that of a buffer. */
enum { NEAR = 64 };

static const char *const encodings[] = { "ASCII", "UTF-8", "UTF-16LE", "UTF-16BE" };

START_TEST(a_file_cut_at_any_byte_says_so)
{
    g_autofree char *sample = NULL;
    ck_assert(g_file_get_contents(SAMPLES "/every_name.v1.jsonl", &sample, NULL, NULL));
    g_autofree char *text = g_strconcat(_i > 0 ? "\ufeff" : "", g_strchomp(sample), NULL);
    size_t size;
    g_autofree char *bytes = g_convert(text, -1, encodings[_i], "UTF-8", NULL, &size, NULL);
    int file = memfd_create("snapshot", 0);
    ck_assert_int_eq(write(file, bytes, size), size);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", file);
    SCOPED(snapshot) *whole = snapshot_load(path, 0, NULL);
    ck_assert_ptr_nonnull(whole);
    for (size_t length = size; length-- > 0;) {
        if (_i > 0 && length + NEAR < size && (length + NEAR) % BUFSIZ > 2 * NEAR)
            continue;
        g_autoptr(GError) error = NULL;
        ck_assert_int_eq(ftruncate(file, (off_t)length), 0);
        ck_assert_ptr_null(snapshot_load(path, 0, &error));
        bool is_half_a_mark = _i > 0 && length == 1;
        ck_assert_msg(strstr(error->message, is_half_a_mark ? "neither a snapshot" : "is cut short"),
                      "at %zu: %s", length, error->message);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_file_cut_at_any_byte_says_so, 0, G_N_ELEMENTS(encodings));
}
