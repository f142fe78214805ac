/* Messages survive noise between their lines, and damaged ones are dropped. */
#include "cluster/framing.h"
#include "tests/unit/unit.h"

static GString *received;

static void on_message(const char *label, unsigned round, GBytes *message, G_GNUC_UNUSED void *data)
{
    size_t size;
    const char *bytes = g_bytes_get_data(message, &size);
    for (size_t i = 0; i < size; i++)
        ck_assert_int_eq(bytes[i], (char)(label[0] + i));
    g_string_append_printf(received, "%s/%u/%zu ", label, round, size);
}

/* The last line is empty. */
static GStrv lines_of(const char *label, unsigned round, size_t size)
{
    char *bytes = g_malloc(size);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (char)(label[0] + i);
    g_autoptr(GBytes) message = g_bytes_new_take(bytes, size);
    g_autoptr(GString) text = g_string_new(NULL);
    framing_encode(label, round, message, text);
    return g_strsplit(text->str, "\n", -1);
}

static const char *read_bytewise(const char *stream)
{
    received = g_string_assign(received ?: g_string_new(NULL), "");
    SCOPED(framing_reader) *reader = framing_reader_new(on_message, NULL);
    for (; *stream; stream++)
        framing_reader_feed(reader, stream, 1);
    return received->str;
}

START_TEST(two_agents_share_a_stream_with_noise)
{
    g_auto(GStrv) a = lines_of("a", 1, 500), b = lines_of("b", 1, 768);
    g_autofree char *stream =
        g_strdup_printf("%3000s%s\r\n@mpiwhy \n%s\nroot@node$ %s\n\n%s\n", "", a[0], b[0], b[1], a[1]);
    ck_assert_str_eq(read_bytewise(stream), "b/1/768 a/1/500 ");
}
END_TEST

START_TEST(a_message_with_any_byte_changed_is_dropped_and_the_next_is_not)
{
    g_auto(GStrv) first = lines_of("a", 1, 400), second = lines_of("a", 2, 9);
    g_autofree char *damaged = g_strjoinv("\n", first);
    for (char *byte = damaged; byte[1]; byte++) {
        char was = *byte;
        *byte = was == ' ' ? '!' : was == 'A' ? 'B' : 'A';
        g_autofree char *stream = g_strconcat(damaged, second[0], "\n", NULL);
        ck_assert_str_eq(read_bytewise(stream), "a/2/9 ");
        *byte = was;
    }
}
END_TEST

START_TEST(lines_of_two_rounds_make_no_message)
{
    g_auto(GStrv) first = lines_of("a", 1, 1000), second = lines_of("a", 2, 1000);
    g_autofree char *mixed = g_strjoin("\n", first[0], second[1], second[2], "", NULL);
    g_autofree char *gapped = g_strjoin("\n", first[0], first[2], first[2], "", NULL);
    ck_assert_str_eq(read_bytewise(mixed), "");
    ck_assert_str_eq(read_bytewise(gapped), "");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, two_agents_share_a_stream_with_noise);
    tcase_add_test(tests, a_message_with_any_byte_changed_is_dropped_and_the_next_is_not);
    tcase_add_test(tests, lines_of_two_rounds_make_no_message);
}
