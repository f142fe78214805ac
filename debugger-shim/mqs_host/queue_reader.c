#include "mqs_host/queue_reader.h"

#include "common/error.h"
#include "common/install_paths.h"
#include "learn/learn.h"
#include "mqs_host/isolated_dll.h"
#include "mqs_host/iterate.h"
#include "mqs_host/vendor_dll.h"
#include "mqs_host/vendor_quirks.h"
#include "target/dwarf_types.h"
#include "target/memory.h"
#include "target/trusted_code.h"

#include <sys/stat.h>

struct queue_reader {
    struct process *process;
    int world_rank;
    struct session *own; /* NULL when it could not be set up */
    const char *own_failure;

    /* Set by queue_reader_prepare for the current inspection. */
    size_t data_bytes;
    bool uses_own;
    const char *learn_failure; /* why the library's layout is unknown */
    const char *other; /* the path of a vendor's DLL, or NULL */
    const char *other_untrusted; /* why that DLL must not be loaded, or NULL */

    /* Kept from queue_reader_copy until queue_reader_finish. */
    struct message_contents *contents; /* NULL when none are wanted */
    unsigned from_other; /* the classes for which the other DLL was asked, as bits */
    struct rank_queues other_queues;
};

static const struct dll *own_dll(GError **error)
{
    static const struct dll *dll;
    if (!dll) {
        g_autofree char *path = install_find(INSTALL_LIB, QUEUE_LIBRARY, error);
        dll = path ? dll_load(path, error) : NULL;
    }
    if (!dll || dll->has_all_entry_points)
        return dll;
    g_set_error(error, MPIWHY_ERROR, ERROR_FAILED, "%s belongs to an older mpiwhy; install mpiwhy again",
                dll->path);
    return NULL;
}

static bool is_own_dll(const char *path)
{
    g_autofree char *own = install_find(INSTALL_LIB, QUEUE_LIBRARY, NULL);
    struct stat ours, theirs;
    return own && stat(own, &ours) == 0 && stat(path, &theirs) == 0 && ours.st_dev == theirs.st_dev &&
           ours.st_ino == theirs.st_ino;
}

struct queue_reader *queue_reader_new(struct process *process, int world_rank)
{
    g_autoptr(GError) error = NULL;
    const struct dll *dll = own_dll(&error);
    struct queue_reader *reader = g_new(struct queue_reader, 1);
    *reader = (struct queue_reader){ .process = process, .world_rank = world_rank };
    reader->own = dll ? session_new(dll, process, world_rank, &error) : NULL;
    reader->own_failure = error ? g_intern_string(error->message) : NULL;
    return reader;
}

/* Calls into our DLL with the cache of the rank's memory turned on. */
static int call_cached(struct queue_reader *reader, int (*entry_point)(mqs_process *process))
{
    memory_set_caching(process_memory(reader->process), true);
    int code = entry_point(&reader->own->rank);
    memory_set_caching(process_memory(reader->process), false);
    return code;
}

static void prepare_own(struct queue_reader *reader, bool trust, bool may_learn)
{
    /* mqsx_prepare reads the loader's list and the environment, which do not change while the rank runs. */
    const struct dll *dll = reader->own->dll;
    if (call_cached(reader, dll->mqsx_prepare) != mqs_ok && may_learn) {
        g_autoptr(GError) error = NULL;
        if (!learn_layout_on_demand(reader->process, trust, &error))
            reader->learn_failure = g_intern_string(error->message);
        call_cached(reader, dll->mqsx_prepare);
    }
    if (!process_core(reader->process))
        dll->mqsx_read_ahead(&reader->own->rank, callbacks_gather);
}

void queue_reader_prepare(struct queue_reader *reader, const struct reader_options *options, bool may_learn)
{
    reader->data_bytes = options->data_bytes;
    reader->uses_own = !options->dll || is_own_dll(options->dll);
    reader->learn_failure = reader->other = reader->other_untrusted = NULL;
    if (reader->uses_own && reader->own)
        prepare_own(reader, options->trust, may_learn && !options->dll);
    if (!reader->uses_own) {
        g_autofree char *path = g_canonicalize_filename(options->dll, NULL);
        reader->other = g_intern_string(path);
    } else if (!options->dll) {
        g_autoptr(GError) error = NULL;
        reader->other = vendor_dll_find(reader->process);
        if (reader->other && !options->trust && !trusted_code_check(reader->process, reader->other, &error))
            reader->other_untrusted = g_intern_string(error->message);
    }
    if (reader->other && !reader->other_untrusted)
        type_index_build(reader->process); /* or each child process would build it again */
}

static void clear_copy(struct queue_reader *reader)
{
    g_clear_pointer(&reader->contents, message_contents_free);
    rank_queues_clear(&reader->other_queues);
    reader->from_other = 0;
}

void queue_reader_free(struct queue_reader *reader)
{
    clear_copy(reader);
    g_clear_pointer(&reader->own, session_free);
    g_free(reader);
}

static void list_own(struct queue_reader *reader, struct rank_queues *ret)
{
    if (!reader->own) {
        rank_queues_set_unknown(ret, reader->own_failure);
        return;
    }
    /* The DLL may read idle communicators now, and checks those against changes itself. */
    memory_set_caching(process_memory(reader->process), true);
    const char *failure = iterate_update(reader->own);
    memory_set_caching(process_memory(reader->process), false);
    struct queue_builder builder = queue_builder_begin(reader->process, reader->contents, ret);
    iterate_queues(reader->own, failure, queue_builder_add, &builder);
}

static void read_other(struct queue_reader *reader, struct rank_queues *ret)
{
    if (reader->other_untrusted) {
        rank_queues_set_unknown(ret, reader->other_untrusted);
        return;
    }
    struct queue_builder builder = queue_builder_begin(reader->process, reader->contents, ret);
    builder.copies_contents = true;
    isolated_dll_list_queues(reader->other, reader->world_rank, &builder);
}

static void fill_from_other(struct queue_reader *reader, struct rank_queues *queues)
{
    struct rank_queues *other = &reader->other_queues;
    for (int op_class = 0; op_class < QUEUE_CLASSES; op_class++) {
        struct queue *ours = &queues->of[op_class], *theirs = &other->of[op_class];
        if (!(reader->from_other >> op_class & 1) || ours->entries)
            continue;
        if (theirs->entries) {
            *ours = (struct queue){ g_steal_pointer(&theirs->entries), theirs->unread_reason };
        } else {
            g_autofree char *both = g_strconcat(ours->unread_reason, "; and ", theirs->unread_reason, NULL);
            ours->unread_reason = g_intern_string(both);
        }
    }
    if (!queues->comms)
        queues->comms = g_steal_pointer(&other->comms);
}

void queue_reader_copy(struct queue_reader *reader, struct rank_queues *ret)
{
    clear_copy(reader);
    if (reader->data_bytes > 0)
        reader->contents = message_contents_new(reader->process, reader->data_bytes);
    if (!reader->uses_own) {
        read_other(reader, ret);
        return;
    }
    unsigned unknown = (1U << QUEUE_CLASSES) - 1;
    if (reader->own)
        unknown = reader->own->dll->mqsx_copy(
            &reader->own->rank, reader->contents ? message_contents_copy : NULL, reader->contents);
    reader->from_other = reader->other ? unknown & ~quirks_missing_classes(reader->other) : 0;
    if (reader->from_other)
        read_other(reader, &reader->other_queues);
}

void queue_reader_finish(struct queue_reader *reader, struct rank_queues *ret)
{
    if (reader->uses_own) {
        list_own(reader, ret);
        fill_from_other(reader, ret);
    }
    clear_copy(reader);
    if (reader->uses_own && reader->own)
        session_copy_record(reader->own, ret);
    for (int op_class = 0; op_class < QUEUE_CLASSES; op_class++)
        if (reader->learn_failure && !ret->of[op_class].entries)
            ret->of[op_class].unread_reason = reader->learn_failure;
}

void queue_reader_read_record(struct queue_reader *reader, bool all_tables, struct rank_queues *ret)
{
    if (!reader->own) {
        ret->record_unread_reason = reader->own_failure;
        return;
    }
    for (int table = 0; table < RECORD_TABLE_COUNT; table++)
        g_clear_pointer(&ret->record[table], recorder_table_unref);
    if (all_tables)
        call_cached(reader, reader->own->dll->mqsx_update_record);
    else /* without the cache, because the DLL reads these tables twice to notice a change */
        reader->own->dll->mqsx_update_pulse(&reader->own->rank);
    session_copy_record(reader->own, ret);
}
