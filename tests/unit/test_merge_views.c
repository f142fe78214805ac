/* The recorder's view of the queues and the library's are merged, with each message once. */
#include "mqd/merge_views.h"
#include "tests/unit/unit.h"

#include <glib.h>
#include <stdio.h>

enum { HANDLE = 0x84000001, RECORDED_ID = 77, SITE = 0x4711 };

static struct view recorded, library;

static struct view_comm *add_comm(struct view *view, uint64_t handle, uint64_t id)
{
    struct view_comm *comm = vector_push(&view->comms, sizeof *comm);
    *comm = (struct view_comm){ .id = id, .handle = handle, .address = view == &library, .size = 4 };
    return comm;
}

static void start_views(void)
{
    recorded =
        (struct view){ .listed = { true, true }, .unread_reason[mqs_unexpected_messages] = "not recorded" };
    library = (struct view){ .listed = { true, true, true } };
    add_comm(&recorded, HANDLE, RECORDED_ID);
    add_comm(&library, HANDLE, 1);
}

static struct view_entry *add(struct view *view, int op_class, int peer, int tag, uint64_t buffer)
{
    struct view_comm *comm = VECTOR_AT(view->comms, struct view_comm, view->comms.count - 1);
    struct view_entry *entry = vector_push(&comm->entries[op_class], sizeof *entry);
    *entry = (struct view_entry){ .local_peer = peer, .tag = tag, .buffer = buffer };
    entry->detail = view == &recorded ? (struct mqsx_entry){ .sources = MQSX_FROM_RECORDER, .site = SITE }
                                      : (struct mqsx_entry){ .sources = MQSX_FROM_UCX, .data = buffer };
    return entry;
}

/* Each entry of the first communicator as "TAG@BUFFER:SOURCES", with "!" once it is matched. */
static void assert_merged(int op_class, const char *expected)
{
    merge_views(&recorded, &library);
    const struct view_comm *comm = recorded.comms.items;
    ck_assert_uint_eq(comm->id, RECORDED_ID);
    g_autoptr(GString) text = g_string_new("");
    for (size_t i = 0; i < comm->entries[op_class].count; i++) {
        const struct view_entry *entry = VECTOR_AT(comm->entries[op_class], struct view_entry, i);
        bool from_recorder = entry->detail.sources & MQSX_FROM_RECORDER;
        bool from_library = entry->detail.sources & MQSX_FROM_UCX;
        ck_assert_uint_eq(entry->detail.site, from_recorder ? SITE : 0);
        ck_assert(!entry->detail.data != from_library);
        g_string_append_printf(text, "%s%d@%lu:%s%s%s", i ? " " : "", entry->tag, entry->buffer,
                               from_recorder ? "r" : "", from_library ? "l" : "",
                               entry->status == mqs_st_matched ? "!" : "");
    }
    ck_assert_str_eq(text->str, expected);
}

START_TEST(a_receive_that_is_no_longer_posted_is_matched)
{
    start_views();
    add(&recorded, mqs_pending_receives, 1, 7, 10);
    add(&recorded, mqs_pending_receives, 1, 7, 10);
    add(&recorded, mqs_pending_receives, 2, 8, 20);
    add(&library, mqs_pending_receives, 1, 7, 10);
    assert_merged(mqs_pending_receives, "7@10:r! 7@10:rl 8@20:r!");
}
END_TEST

START_TEST(a_partial_library_proves_no_match)
{
    start_views();
    library.unread_reason[mqs_pending_receives] = "in part";
    add(&recorded, mqs_pending_receives, 1, 7, 10);
    assert_merged(mqs_pending_receives, "7@10:r");
    ck_assert_ptr_null(recorded.unread_reason[mqs_pending_receives]);
}
END_TEST

START_TEST(sends_pair_by_buffer_then_by_envelope_then_by_tag)
{
    start_views();
    add(&recorded, mqs_pending_sends, 1, 7, 10);
    add(&recorded, mqs_pending_sends, 1, 7, 20);
    add(&recorded, mqs_pending_sends, 1, 8, 30);
    add(&recorded, mqs_pending_sends, 1, 9, 40);
    add(&library, mqs_pending_sends, RECORD_NONE, 9, 41);
    add(&library, mqs_pending_sends, 1, 8, 31);
    add(&library, mqs_pending_sends, 1, 7, 10);
    add(&library, mqs_pending_sends, 2, 7, 20);
    assert_merged(mqs_pending_sends, "7@10:rl 7@20:r 8@30:rl 9@40:rl 7@20:l");
}
END_TEST

START_TEST(internal_traffic_is_never_taken_for_the_users)
{
    start_views();
    add(&recorded, mqs_pending_receives, 1, 7, 10);
    add(&library, mqs_pending_receives, 1, 7, 10)->detail.flags = MQSX_INTERNAL;
    assert_merged(mqs_pending_receives, "7@10:r! 7@10:l");
}
END_TEST

START_TEST(a_communicator_that_the_recorder_lacks_keeps_its_messages)
{
    start_views();
    add_comm(&library, HANDLE + 1, 2);
    add_comm(&library, HANDLE + 2, 3);
    add(&library, mqs_unexpected_messages, 1, 7, 10);
    assert_merged(mqs_unexpected_messages, "");
    ck_assert_uint_eq(recorded.comms.count, 2);
    ck_assert_uint_eq(VECTOR_AT(recorded.comms, struct view_comm, 1)->entries[mqs_unexpected_messages].count,
                      1);
    ck_assert(recorded.listed[mqs_unexpected_messages] && !recorded.unread_reason[mqs_unexpected_messages]);
}
END_TEST

START_TEST(an_unreadable_library_leaves_unexpected_messages_unknown)
{
    start_views();
    view_clear(&library);
    library = (struct view){ .unread_reason = { "no layout", "no layout", "no layout" } };
    add(&recorded, mqs_pending_receives, 1, 7, 10);
    assert_merged(mqs_pending_receives, "7@10:r");
    ck_assert(!recorded.listed[mqs_unexpected_messages]);
    ck_assert_str_eq(recorded.unread_reason[mqs_unexpected_messages], "no layout");
}
END_TEST

START_TEST(a_probe_is_never_taken_for_a_receive)
{
    start_views();
    add(&recorded, mqs_pending_receives, 1, 7, 10);
    add(&library, mqs_pending_receives, 1, 7, 20)->is_probe = true;
    assert_merged(mqs_pending_receives, "7@10:r! 7@20:l");
}
END_TEST

START_TEST(a_receive_that_the_recorder_lost_is_not_taken_for_another)
{
    start_views();
    recorded.unread_reason[mqs_pending_receives] = "a request was freed";
    add(&recorded, mqs_pending_receives, 1, 7, 10);
    add(&library, mqs_pending_receives, 1, 7, 20);
    assert_merged(mqs_pending_receives, "7@10:r 7@20:l");
}
END_TEST

START_TEST(the_library_does_not_confirm_a_receive_that_may_be_matched_elsewhere)
{
    start_views();
    library.unread_reason[mqs_pending_receives] = "libfabric";
    add(&recorded, mqs_pending_receives, RECORD_ANY, 7, 10);
    add(&library, mqs_pending_receives, RECORD_ANY, 7, 10)->may_be_matched = true;
    assert_merged(mqs_pending_receives, "7@10:r");
}
END_TEST

START_TEST(a_freed_handle_does_not_claim_the_messages_of_its_next_owner)
{
    start_views();
    VECTOR_AT(recorded.comms, struct view_comm, 0)->freed = true;
    add(&recorded, mqs_pending_receives, 1, 7, 10);
    add(&library, mqs_pending_receives, 1, 7, 20);
    add(&library, mqs_unexpected_messages, 1, 8, 30);
    add_comm(&library, HANDLE + 1, 2);
    add(&library, mqs_pending_receives, 1, 7, 10);
    assert_merged(mqs_pending_receives, "7@10:rl");
    ck_assert_uint_eq(recorded.comms.count, 2);
    const struct view_comm *next_owner = VECTOR_AT(recorded.comms, struct view_comm, 1);
    ck_assert_uint_eq(next_owner->id, 1);
    ck_assert_uint_eq(next_owner->entries[mqs_pending_receives].count, 1);
    ck_assert_uint_eq(next_owner->entries[mqs_unexpected_messages].count, 1);
}
END_TEST

START_TEST(a_communicator_of_unknown_origin_gets_the_librarys_members)
{
    start_views();
    VECTOR_AT(recorded.comms, struct view_comm, 0)->size = 0;
    struct record_run *run = vector_push(&VECTOR_AT(library.comms, struct view_comm, 0)->runs, sizeof *run);
    *run = (struct record_run){ .first = 10, .stride = 2, .count = 4 };
    const struct view_entry *receive = add(&recorded, mqs_pending_receives, 1, 7, 10);
    add(&library, mqs_pending_receives, 1, 7, 10);
    assert_merged(mqs_pending_receives, "7@10:rl");
    ck_assert_int_eq(receive->peer, 12);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_receive_that_is_no_longer_posted_is_matched);
    tcase_add_test(tests, a_partial_library_proves_no_match);
    tcase_add_test(tests, sends_pair_by_buffer_then_by_envelope_then_by_tag);
    tcase_add_test(tests, internal_traffic_is_never_taken_for_the_users);
    tcase_add_test(tests, a_communicator_that_the_recorder_lacks_keeps_its_messages);
    tcase_add_test(tests, an_unreadable_library_leaves_unexpected_messages_unknown);
    tcase_add_test(tests, a_probe_is_never_taken_for_a_receive);
    tcase_add_test(tests, a_receive_that_the_recorder_lost_is_not_taken_for_another);
    tcase_add_test(tests, the_library_does_not_confirm_a_receive_that_may_be_matched_elsewhere);
    tcase_add_test(tests, a_freed_handle_does_not_claim_the_messages_of_its_next_owner);
    tcase_add_test(tests, a_communicator_of_unknown_origin_gets_the_librarys_members);
}
