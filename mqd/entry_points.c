/* The DLL's exported functions. They iterate over a view of the rank, which the queue sources fill. */
#include "mqd/merge_views.h"
#include "mqd/mpi_library.h"
#include "mqd/sources/recorder.h"

#include <stdio.h>
#include <string.h>

enum { ERROR_NO_MEMORY = mqs_first_user_code, ERROR_NO_COMMUNICATOR, ERROR_BAD_CLASS, ERROR_FOREIGN_TARGET };

struct mqs_process_info {
    struct debuggee debuggee;
    struct recorder recorder;
    struct mpi_library library;
    struct view copied; /* the library's queues, from mqsx_copy until the update */
    bool has_copy;
    struct view view;
    bool debugger_prepares;
    bool library_initialized; /* it had communicators when last read, so its layout will not change */
    bool show_internal;
    bool show_partial;
    size_t comm;
    int op_class;
    size_t next_entry;
    const struct view_entry *last_entry;
};

static mqs_process_info *process_info(mqs_process *process)
{
    return debugger->mqs_get_process_info_fp(process);
}

static const struct view_comm *current_comm(const mqs_process_info *info)
{
    return info->comm < info->view.comms.count ? view_comm_at(&info->view, info->comm) : NULL;
}

char *mqs_version_string(void)
{
    return PACKAGE_STRING " message-queue DLL";
}

int mqs_version_compatibility(void)
{
    return MQS_INTERFACE_COMPATIBILITY;
}

int mqs_dll_taddr_width(void)
{
    return sizeof(mqs_taddr_t);
}

char *mqs_dll_error_string(int code)
{
    static char *const messages[] = {
        [mqs_ok] = "no error",
        [mqs_no_information] = "this queue cannot be read, or not all of it; `mpiwhy queues` says why",
        [mqs_end_of_list] = "end of list",
        [ERROR_NO_MEMORY] = "the debugger ran out of memory",
        [ERROR_NO_COMMUNICATOR] = "there is no current communicator",
        [ERROR_BAD_CLASS] = "there is no such class of queue",
        [ERROR_FOREIGN_TARGET] = "the rank's word size or byte order differs from the debugger's",
    };
    return (size_t)code < sizeof messages / sizeof *messages && messages[code] ? messages[code]
                                                                               : "unknown error code";
}

void mqs_setup_basic_callbacks(const mqs_basic_callbacks *callbacks)
{
    debugger = callbacks;
}

/* All that we keep for an image is its callbacks, so they serve as its info. */
int mqs_setup_image(mqs_image *image, const mqs_image_callbacks *callbacks)
{
    debugger->mqs_put_image_info_fp(image, (mqs_image_info *)callbacks);
    return mqs_ok;
}

/* MPI may be loaded by dlopen, so only the process shows whether there are queues. */
int mqs_image_has_queues(mqs_image *image, char **message)
{
    (void)image;
    *message = NULL;
    return mqs_ok;
}

int mqs_setup_process(mqs_process *process, const mqs_process_callbacks *callbacks)
{
    mqs_process_info *info = debugger_allocate(sizeof *info);
    if (!info)
        return ERROR_NO_MEMORY;
    mqs_image *image = callbacks->mqs_get_image_fp(process);
    const void *image_callbacks = debugger->mqs_get_image_info_fp(image);
    info->debuggee = (struct debuggee){ process, image, callbacks, image_callbacks };
    recorder_open(&info->recorder, &info->debuggee);
    debugger->mqs_put_process_info_fp(process, info);
    return mqs_ok;
}

/* The sources do not convert what they read, so the rank must have our word size and byte order. */
int mqs_process_has_queues(mqs_process *process, char **message)
{
    const struct debuggee *debuggee = &process_info(process)->debuggee;
    struct {
        mqs_target_type_sizes sizes;
        int open_mpi_extras[2];
    } theirs = { 0 };
    debuggee->image_callbacks->mqs_get_type_sizes_fp(process, &theirs.sizes);
    int one = 1, converted = 0;
    debuggee->process_callbacks->mqs_target_to_host_fp(process, &one, &converted, sizeof one);
    bool same = theirs.sizes.pointer_size == sizeof(void *) && converted == one;
    *message = same ? NULL : mqs_dll_error_string(ERROR_FOREIGN_TARGET);
    return same ? mqs_ok : ERROR_FOREIGN_TARGET;
}

static void clear_views(mqs_process_info *info)
{
    view_clear(&info->view);
    view_clear(&info->copied);
    info->has_copy = false;
    info->comm = 0;
    info->last_entry = NULL;
}

static void open_library(mqs_process_info *info)
{
    if (!info->library_initialized)
        mpi_library_open(&info->library, &info->debuggee);
}

static void copy_rank(mqs_process_info *info)
{
    clear_views(info);
    recorder_read(&info->recorder, &info->debuggee);
    if (!info->debugger_prepares)
        open_library(info);
    mpi_library_fill_view(&info->library, &info->copied);
    info->library_initialized = info->copied.comms.count > 0;
    info->has_copy = true;
}

int mqs_update_communicator_list(mqs_process *process)
{
    mqs_process_info *info = process_info(process);
    if (!info->has_copy)
        copy_rank(info);
    mpi_library_finish_view(&info->library, &info->copied);
    if (info->recorder.address) {
        recorder_fill_view(&info->recorder, &info->view);
        merge_views(&info->view, &info->copied);
    } else {
        info->view = info->copied;
    }
    info->copied = (struct view){ 0 };
    info->has_copy = false;
    return mqs_ok;
}

int mqs_setup_communicator_iterator(mqs_process *process)
{
    mqs_process_info *info = process_info(process);
    info->comm = 0;
    if (current_comm(info))
        return mqs_ok;
    /* If the queues could not be read, an empty list would be mistaken for "no messages". */
    return info->view.unread_reason[mqs_pending_receives] ? mqs_no_information : mqs_end_of_list;
}

int mqs_get_communicator(mqs_process *process, mqs_communicator *ret)
{
    const struct view_comm *comm = current_comm(process_info(process));
    if (!comm)
        return ERROR_NO_COMMUNICATOR;
    *ret = (mqs_communicator){ .unique_id = comm->id, .local_rank = comm->local_rank, .size = comm->size };
    memcpy(ret->name, comm->name, sizeof ret->name);
    return mqs_ok;
}

int mqs_get_comm_group(mqs_process *process, int *world_ranks)
{
    const struct view_comm *comm = current_comm(process_info(process));
    if (!comm)
        return ERROR_NO_COMMUNICATOR;
    int filled = 0;
    VECTOR_FOR_EACH (const struct record_run, run, comm->runs)
        for (int member = 0; member < run->count && filled < comm->size; member++)
            world_ranks[filled++] = run->first < 0 ? MQS_INVALID_PROCESS : record_runs_at(run, 1, member);
    return filled == comm->size ? mqs_ok : mqs_no_information;
}

int mqs_next_communicator(mqs_process *process)
{
    mqs_process_info *info = process_info(process);
    if (current_comm(info))
        info->comm++;
    return current_comm(info) ? mqs_ok : mqs_end_of_list;
}

/* The standard interface cannot mark a queue as partly known. Its entries are still useful, but it must seem
 * neither empty nor complete. */
static bool must_hide_end(const mqs_process_info *info)
{
    return info->view.unread_reason[info->op_class] && !info->show_partial;
}

/* Returns the next entry that the debugger wants, without consuming it, or NULL at the end. */
static const struct view_entry *peek_entry(mqs_process_info *info, const struct view_comm *comm)
{
    const struct vector *entries = &comm->entries[info->op_class];
    for (; info->next_entry < entries->count; info->next_entry++) {
        const struct view_entry *entry = VECTOR_AT(*entries, struct view_entry, info->next_entry);
        if (info->show_internal || !(entry->detail.flags & MQSX_INTERNAL))
            return entry;
    }
    return NULL;
}

int mqs_setup_operation_iterator(mqs_process *process, int op_class)
{
    mqs_process_info *info = process_info(process);
    if (op_class < 0 || op_class >= VIEW_CLASSES)
        return ERROR_BAD_CLASS;
    if (!current_comm(info))
        return ERROR_NO_COMMUNICATOR;
    info->op_class = op_class;
    info->next_entry = 0;
    bool known =
        info->view.listed[op_class] && (!must_hide_end(info) || peek_entry(info, current_comm(info)));
    return known ? mqs_ok : mqs_no_information;
}

static void fill_operation(const struct view_entry *entry, bool is_partial, mqs_pending_operation *ret)
{
    *ret = (mqs_pending_operation){ .status = entry->status, .buffer = entry->buffer };
    ret->desired_local_rank = ret->actual_local_rank =
        entry->local_peer < 0 ? MQS_INVALID_PROCESS : entry->local_peer;
    ret->desired_global_rank = ret->actual_global_rank = entry->peer < 0 ? MQS_INVALID_PROCESS : entry->peer;
    ret->tag_wild = entry->tag == RECORD_ANY;
    ret->desired_tag = ret->actual_tag = entry->tag;
    ret->desired_length = ret->actual_length = entry->bytes;
    if (!entry->buffer && entry->detail.data) {
        ret->buffer = entry->detail.data;
        ret->system_buffer = true;
    }
    size_t lines = 0;
    if (entry->detail.call)
        snprintf(ret->extra_text[lines++], sizeof ret->extra_text[0], "%s", entry->detail.call);
    if (entry->peer == RECORD_NONE)
        strcpy(ret->extra_text[lines++], "the peer is unknown");
    if (entry->detail.flags & MQSX_BYTES_UNREAD)
        strcpy(ret->extra_text[lines++], "the length is unknown");
    if (is_partial)
        strcpy(ret->extra_text[lines], "this queue may hold more than is listed");
}

int mqs_next_operation(mqs_process *process, mqs_pending_operation *ret)
{
    mqs_process_info *info = process_info(process);
    const struct view_comm *comm = current_comm(info);
    if (!comm)
        return ERROR_NO_COMMUNICATOR;
    const struct view_entry *entry = peek_entry(info, comm);
    if (!entry)
        return must_hide_end(info) ? mqs_no_information : mqs_end_of_list;
    info->next_entry++;
    info->last_entry = entry;
    fill_operation(entry, must_hide_end(info), ret);
    return mqs_ok;
}

void mqs_destroy_process_info(mqs_process_info *info)
{
    clear_views(info);
    recorder_close(&info->recorder);
    debugger_free(info);
}

void mqs_destroy_image_info(mqs_image_info *info)
{
    (void)info;
}

static int copy_out(const void *ours, size_t our_size, void *ret, size_t size)
{
    memset(ret, 0, size);
    memcpy(ret, ours, size < our_size ? size : our_size);
    return mqs_ok;
}

int mqsx_prepare(mqs_process *process)
{
    mqs_process_info *info = process_info(process);
    info->debugger_prepares = true;
    open_library(info);
    return info->library.needs_learning ? mqs_no_information : mqs_ok;
}

void mqsx_read_ahead(mqs_process *process, mqsx_gather_fn *gather)
{
    mqs_process_info *info = process_info(process);
    clear_views(info);
    recorder_read_ahead(&info->recorder, &info->debuggee, gather);
}

static void list_contents(const struct view *view, mqsx_contents_fn *contents, void *context)
{
    FOR_EACH_VIEW_COMM (view, comm)
        for (int op_class = 0; op_class < VIEW_CLASSES; op_class++)
            FOR_EACH_ENTRY (comm, op_class, entry)
                if (entry->detail.data)
                    contents((struct mqsx_piece){ entry->detail.data, entry->detail.data_bytes }, context);
}

unsigned mqsx_copy(mqs_process *process, mqsx_contents_fn *contents, void *context)
{
    mqs_process_info *info = process_info(process);
    copy_rank(info);
    if (contents) {
        recorder_list_contents(&info->recorder, contents, context);
        list_contents(&info->copied, contents, context);
    }
    unsigned unknown = 0;
    for (int op_class = 0; op_class < VIEW_CLASSES; op_class++) {
        bool recorded = op_class != mqs_unexpected_messages && recorder_has_queues(&info->recorder);
        if (!recorded && !info->copied.listed[op_class])
            unknown |= 1U << op_class;
    }
    return unknown;
}

void mqsx_show_internal(mqs_process *process, int show)
{
    process_info(process)->show_internal = show;
}

void mqsx_show_partial(mqs_process *process, int show)
{
    process_info(process)->show_partial = show;
}

int mqsx_get_entry(mqs_process *process, struct mqsx_entry *ret, size_t size)
{
    const mqs_process_info *info = process_info(process);
    if (!info->last_entry)
        return mqs_no_information;
    struct mqsx_entry detail = info->last_entry->detail;
    if (info->last_entry->peer == RECORD_NONE)
        detail.flags |= MQSX_PEER_UNREAD;
    return copy_out(&detail, sizeof detail, ret, size);
}

const char *mqsx_source_name(unsigned bit)
{
    static const char *const names[] = {
#define MQSX_SOURCE(constant, bit, name, ...) [bit] = (name),
#include "mqd/sources.def"
    };
    return bit < sizeof names / sizeof *names ? names[bit] : NULL;
}

const char *mqsx_queue_gap(mqs_process *process, int op_class)
{
    if (op_class < 0 || op_class >= VIEW_CLASSES)
        return mqs_dll_error_string(ERROR_BAD_CLASS);
    return process_info(process)->view.unread_reason[op_class];
}

int mqsx_get_row(mqs_process *process, enum record_table table, size_t index, void *ret, size_t size)
{
    const struct vector *tables = process_info(process)->recorder.tables;
    if ((unsigned)table >= RECORD_TABLE_COUNT || tables[RECORD_PROCESS].count == 0)
        return mqs_no_information;
    if (index >= tables[table].count)
        return mqs_end_of_list;
    size_t row_size = record_row_size(table);
    return copy_out((const char *)tables[table].items + index * row_size, row_size, ret, size);
}

const char *mqsx_record_gap(mqs_process *process)
{
    return process_info(process)->recorder.unread_reason;
}

static mqs_process_info *clear_queues(mqs_process *process)
{
    mqs_process_info *info = process_info(process);
    clear_views(info);
    for (int op_class = 0; op_class < VIEW_CLASSES; op_class++)
        info->view.unread_reason[op_class] = "a progress check reads no queues";
    return info;
}

int mqsx_update_pulse(mqs_process *process)
{
    mqs_process_info *info = clear_queues(process);
    recorder_read_progress(&info->recorder, &info->debuggee);
    return mqs_ok;
}

int mqsx_update_record(mqs_process *process)
{
    mqs_process_info *info = clear_queues(process);
    recorder_read(&info->recorder, &info->debuggee);
    return mqs_ok;
}
