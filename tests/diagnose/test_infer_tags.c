/* The tags of unreceived messages are worked out from the message counts, or left unknown. */
#include "diagnose/infer_tags.h"
#include "tests/unit/unit.h"

/* A channel on which 1,000 messages were received, and then these were not. */
static GArray *decode(const int32_t *lost, size_t count, const int32_t *guessed, size_t guess_count)
{
    struct record_sums received = { 0 };
    for (int32_t tag = 0; tag < 1000; tag++)
        record_sums_add(&received, tag, 1);
    struct record_sums sent = received;
    for (size_t i = 0; i < count; i++)
        record_sums_add(&sent, lost[i], 1);
    g_autoptr(GArray) guesses =
        g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(int32_t)), guessed, guess_count);
    return infer_tags(sent, received, &guesses, 1);
}

static void assert_found(const GArray *found, guint index, int32_t tag, uint64_t count)
{
    ck_assert_int_eq(g_array_index(found, struct tag_count, index).tag, tag);
    ck_assert_uint_eq(g_array_index(found, struct tag_count, index).count, count);
}

START_TEST(one_tag_needs_no_guess)
{
    g_autoptr(GArray) found = decode((int32_t[]){ INT32_MAX, INT32_MAX, INT32_MAX }, 3, NULL, 0);
    ck_assert_uint_eq(found->len, 1);
    assert_found(found, 0, INT32_MAX, 3);
}
END_TEST

START_TEST(two_tags_are_not_taken_for_their_mean)
{
    ck_assert_ptr_null(decode((int32_t[]){ 4, 6 }, 2, (int32_t[]){ 5, 3, 7 }, 3));
}
END_TEST

START_TEST(several_tags_are_found_among_wrong_guesses)
{
    g_autoptr(GArray) found = decode((int32_t[]){ 4, 6, 6, 90 }, 4, (int32_t[]){ 5, 6, 1, 6, 2, 4 }, 6);
    ck_assert_uint_eq(found->len, 3);
    assert_found(found, 0, 4, 1);
    assert_found(found, 1, 6, 2);
    assert_found(found, 2, 90, 1);
}
END_TEST

START_TEST(more_received_than_sent_has_no_answer)
{
    struct record_sums received = { 0 };
    record_sums_add(&received, 1, 1);
    ck_assert_ptr_null(infer_tags((struct record_sums){ 0 }, received, NULL, 0));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, one_tag_needs_no_guess);
    tcase_add_test(tests, two_tags_are_not_taken_for_their_mean);
    tcase_add_test(tests, several_tags_are_found_among_wrong_guesses);
    tcase_add_test(tests, more_received_than_sent_has_no_answer);
}
