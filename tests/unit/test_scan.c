/* Walks along a rank's lists end, however the lists are damaged. */
#include "mqd/layout_cache.h"
#include "mqd/scan.h"
#include "tests/unit/unit.h"

#include <glib.h>
#include <inttypes.h>

START_TEST(a_walk_notices_any_cycle_soon)
{
    uint64_t tail = _i % 10 * 37, loop = _i / 10 * 53 + 1, steps = 0;
    struct scan scan = { 0 };
    struct list_guard guard = { 0 };
    while (scan_step(&scan, &guard, 1 + (steps < tail ? steps : tail + (steps - tail) % loop)))
        steps++;
    ck_assert(scan.damaged);
    ck_assert_uint_ge(steps, tail + loop);
    ck_assert_uint_le(steps, 3 * (tail + loop));
}
END_TEST

START_TEST(a_walk_without_a_cycle_ends_too)
{
    struct scan scan = { 0 };
    struct list_guard guard = { 0 };
    uint64_t steps = 0;
    while (scan_step(&scan, &guard, 1 + steps))
        steps++;
    ck_assert_uint_eq(steps, MAX_LIST_LENGTH);
}
END_TEST

/* A run is { first, stride, count }. */
static uint64_t id_of(uint32_t number, int runs[2][3])
{
    struct scan scan = { 0 };
    struct view_comm comm = { 0 };
    for (size_t i = 0; i < 2 && runs[i][2]; i++)
        scan_add_members(&scan, &comm, runs[i][0], runs[i][1], runs[i][2]);
    scan_set_comm_id(&comm, number);
    view_comm_clear(&comm);
    return comm.id;
}

START_TEST(members_agree_on_an_id_that_no_other_communicator_has)
{
    uint64_t id = id_of(16, (int[2][3]){ { 0, 1, 6 } });
    ck_assert_uint_eq(id, id_of(16, (int[2][3]){ { 0, 2, 3 }, { 5, -2, 3 } }));
    for (uint64_t recorded = 0; recorded < 32; recorded++)
        ck_assert_uint_ne(id, record_hash(recorded));
    ck_assert_uint_ne(id, id_of(32, (int[2][3]){ { 0, 1, 6 } }));
    ck_assert_uint_ne(id_of(16, (int[2][3]){ { 0, 3, 2 } }), id_of(16, (int[2][3]){ { 1, 1, 2 } }));
    ck_assert_uint_ne(id_of(16, (int[2][3]){ { 0, 3, 2 }, { 5, 1, 2 } }),
                      id_of(16, (int[2][3]){ { 1, 1, 2 }, { 4, 3, 2 } }));
}
END_TEST

START_TEST(sorting_keeps_equal_items_in_order)
{
    struct item {
        uint64_t key, position;
    };
    struct vector items = { 0 };
    for (int i = 0; i < _i; i++)
        *(struct item *)vector_push(&items, sizeof(struct item)) = (struct item){ record_hash(i) % 5, i };
    ck_assert(vector_sort(&items, sizeof(struct item)));
    ck_assert_uint_eq(items.count, _i);
    for (const struct item *item = items.items; _i-- > 1; item++)
        ck_assert(item[0].key < item[1].key ||
                  (item[0].key == item[1].key && item[0].position < item[1].position));
    vector_clear(&items);
}
END_TEST

START_TEST(a_cache_file_reads_back_only_when_it_is_intact)
{
    struct cached_layout entry = { .key = { UINT64_MAX, 2 } }, back;
    layout_set(&entry.layout, UCX_SEND_TAG, 176);
    layout_set(&entry.layout, CH4_POSTED, -8);
    char text[CACHE_FILE_BYTES], copy[CACHE_FILE_BYTES];
    layout_cache_format(&entry, text);
    for (size_t i = 0; text[i]; i++) {
        g_strlcpy(copy, text, i + 1);
        ck_assert(!layout_cache_parse(copy, &back));
        g_strlcpy(copy, text, sizeof copy);
        copy[i] ^= 1;
        ck_assert(!layout_cache_parse(copy, &back));
    }
    ck_assert(layout_cache_parse(text, &back));
    ck_assert_mem_eq(&back.key, &entry.key, sizeof back.key);
    ck_assert_mem_eq(back.layout.known, entry.layout.known, sizeof back.layout.known);
    ck_assert_mem_eq(back.layout.value, entry.layout.value, sizeof back.layout.value);
}
END_TEST

START_TEST(a_cache_file_with_an_unknown_item_is_refused)
{
    static const char body[] = "libraries 0x1\nsettings 0x2\nAN_ITEM_OF_ANOTHER_VERSION 8\n";
    g_autofree char *text =
        g_strdup_printf("%schecksum %016" PRIx64 "\n", body, layout_key_hash(0, body, strlen(body)));
    ck_assert(!layout_cache_parse(text, &(struct cached_layout){ 0 }));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_walk_notices_any_cycle_soon, 0, 40);
    tcase_add_test(tests, a_walk_without_a_cycle_ends_too);
    tcase_add_test(tests, members_agree_on_an_id_that_no_other_communicator_has);
    tcase_add_loop_test(tests, sorting_keeps_equal_items_in_order, 0, 20);
    tcase_add_test(tests, a_cache_file_reads_back_only_when_it_is_intact);
    tcase_add_test(tests, a_cache_file_with_an_unknown_item_is_refused);
}
