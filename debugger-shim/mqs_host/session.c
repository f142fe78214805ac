#include "mqs_host/session.h"

#include "common/error.h"

/* The interface's messages may span lines, and have a %s for the program's name. */
static char *plain_message(const char *message)
{
    g_autoptr(GString) text = g_string_new(message);
    g_string_replace(text, "%s", "the program", 0);
    g_strdelimit(text->str, "\n", ' ');
    return g_strdup(g_strstrip(text->str));
}

const char *session_failure(const struct session *session, int code, const char *message)
{
    g_autofree char *name = g_path_get_basename(session->dll->path);
    const char *reason = session->dll->mqs_dll_error_string(code) ?: "it failed";
    g_autofree char *more = message && !g_str_equal(message, reason) ? plain_message(message) : NULL;
    g_autofree char *text = g_strconcat(name, ": ", reason, more ? "; " : NULL, more, NULL);
    return g_intern_string(text);
}

/* DLLs leave a message behind even on success, so only the code counts. */
static int set_up(struct session *session, char **message_ret)
{
    const struct dll *dll = session->dll;
    int code = dll->mqs_setup_image(&session->rank.image, &image_callbacks);
    if (code == mqs_ok)
        code = dll->mqs_image_has_queues(&session->rank.image, message_ret);
    if (code != mqs_ok)
        return code;
    *message_ret = NULL;
    code = dll->mqs_setup_process(&session->rank, &process_callbacks);
    return code == mqs_ok ? dll->mqs_process_has_queues(&session->rank, message_ret) : code;
}

struct session *session_new(const struct dll *dll, struct process *process, int world_rank, GError **error)
{
    SCOPED(session) *session = g_new(struct session, 1);
    *session = (struct session){ dll, { .image.process = process, .world_rank = world_rank } };
    char *message = NULL;
    int code = set_up(session, &message);
    const char *missing_type = session->rank.image.missing_type;
    /* MPICH's DLL reports success without its types, and then reads through offsets of zero. */
    bool needs_types = dll->vendor == VENDOR_MPICH || (dll->vendor == VENDOR_OPEN_MPI && code != mqs_ok);
    if (needs_types && missing_type) {
        g_set_error(error, MPIWHY_ERROR, ERROR_FAILED,
                    "%s needs the type %s; install the debug info of the MPI that it belongs to", dll->path,
                    missing_type);
        return NULL;
    }
    if (code != mqs_ok) {
        g_set_error_literal(error, MPIWHY_ERROR, ERROR_FAILED, session_failure(session, code, message));
        return NULL;
    }
    if (dll->mqsx_show_internal)
        dll->mqsx_show_internal(&session->rank, true);
    if (dll->mqsx_show_partial && dll->mqsx_queue_gap)
        dll->mqsx_show_partial(&session->rank, true);
    return g_steal_pointer(&session);
}

void session_free(struct session *session)
{
    /* MPICH's DLL would free lists that a failed setup never made. Vendors' DLLs run in a child process
     * anyway. */
    if (session->dll->vendor == VENDOR_OTHER && session->rank.info)
        session->dll->mqs_destroy_process_info(session->rank.info);
    if (session->dll->vendor == VENDOR_OTHER && session->rank.image.info)
        session->dll->mqs_destroy_image_info(session->rank.image.info);
    g_free(session);
}

bool session_has_record(struct session *session)
{
    struct record_process row;
    return session->dll->mqsx_get_row &&
           session->dll->mqsx_get_row(&session->rank, RECORD_PROCESS, 0, &row, sizeof row) == mqs_ok;
}

static void intern_strings(enum record_table table, char *row)
{
    static const struct {
        enum record_table table;
        size_t offset;
    } strings[] = {
        { RECORD_THREADS, offsetof(struct record_thread, call) },
        { RECORD_THREADS, offsetof(struct record_thread, poll_call) },
        { RECORD_CONTEXTS, offsetof(struct record_context, call) },
        { RECORD_STEPS, offsetof(struct record_step, call) },
        { RECORD_STEPS, offsetof(struct record_step, type) },
        { RECORD_COUNTS, offsetof(struct record_counts, call) },
        { RECORD_COUNT_RUNS, offsetof(struct record_count_run, type) },
        { RECORD_SENDS, offsetof(struct record_send, call) },
        { RECORD_OPERATIONS, offsetof(struct record_operation, call) },
        { RECORD_PAST_CALLS, offsetof(struct record_past_call, call) },
        { RECORD_SPANS, offsetof(struct record_span, call) },
        { RECORD_SPANS, offsetof(struct record_span, next_call) },
        { RECORD_EARLIER_CALLS, offsetof(struct record_earlier_call, call) },
        { RECORD_TALLIES, offsetof(struct record_tally, call) },
        { RECORD_LOOPS, offsetof(struct record_loop, exit.call) },
        { RECORD_LOOP_CALLS, offsetof(struct record_loop_call, call) },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(strings); i++) {
        if (strings[i].table == table) {
            const char **string = (const char **)(row + strings[i].offset);
            *string = g_intern_string(*string);
        }
    }
}

static struct recorder_table *copy_table(struct session *session, enum record_table table)
{
    g_autoptr(GArray) rows = record_table_new(table);
    size_t size = record_row_size(table);
    g_autofree char *row = g_malloc(size);
    while (session->dll->mqsx_get_row(&session->rank, table, rows->len, row, size) == mqs_ok) {
        intern_strings(table, row);
        g_array_append_vals(rows, row, 1);
    }
    struct recorder_table *packed = NULL;
    if (rows->len > 0 || (int)table < RECORD_TIMING_TABLES)
        recorder_table_append(&packed, table, rows->data, rows->len);
    return packed;
}

void session_copy_record(struct session *session, struct rank_queues *ret)
{
    if (session_has_record(session))
        for (int table = 0; table < RECORD_TABLE_COUNT; table++)
            ret->record[table] = copy_table(session, table);
    else
        ret->record_unread_reason = g_intern_string(session->dll->mqsx_record_gap(&session->rank));
}
