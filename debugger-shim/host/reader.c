#include "host/reader.h"

#include "common/install.h"
#include "host/isolate.h"
#include "host/named_dll.h"
#include "host/walk.h"
#include "target/trust.h"
#include "target/types.h"

#include <sys/stat.h>

struct queue_reader {
    struct process *process;
    int world_rank;
    size_t data_bytes;
    bool uses_own;
    struct session *own; /* NULL when ours is not used, or could not be set up */
    const char *own_failure;
    const char *other; /* the path of someone else's DLL, or NULL */
    const char *other_refusal;
};

static const struct dll *own_dll(GError **error)
{
    static const struct dll *dll;
    if (!dll) {
        g_autofree char *path = install_find(INSTALL_LIB, QUEUE_LIBRARY, error);
        dll = path ? dll_load(path, error) : NULL;
    }
    return dll;
}

static bool is_own_dll(const char *path)
{
    g_autofree char *own = install_find(INSTALL_LIB, QUEUE_LIBRARY, NULL);
    struct stat ours, theirs;
    return own && stat(own, &ours) == 0 && stat(path, &theirs) == 0 && ours.st_dev == theirs.st_dev &&
           ours.st_ino == theirs.st_ino;
}

static void open_own(struct queue_reader *reader)
{
    g_autoptr(GError) error = NULL;
    const struct dll *dll = own_dll(&error);
    reader->own = dll ? session_new(dll, reader->process, reader->world_rank, &error) : NULL;
    reader->own_failure = error ? g_intern_string(error->message) : NULL;
}

struct queue_reader *queue_reader_new(struct process *process, int world_rank,
                                      const struct reader_options *options)
{
    struct queue_reader *reader = g_new(struct queue_reader, 1);
    *reader = (struct queue_reader){ process, world_rank, options->data_bytes,
                                     .uses_own = !options->dll || is_own_dll(options->dll) };
    if (reader->uses_own) {
        open_own(reader);
    } else {
        g_autofree char *path = g_canonicalize_filename(options->dll, NULL);
        reader->other = g_intern_string(path);
    }
    if (!options->dll) {
        g_autoptr(GError) error = NULL;
        reader->other = named_dll(process);
        if (reader->other && !options->trust && !trust_check(process, reader->other, &error))
            reader->other_refusal = g_intern_string(error->message);
    }
    if (reader->other && !reader->other_refusal)
        types_prepare(process); /* or each child would do it again */
    return reader;
}

void queue_reader_free(struct queue_reader *reader)
{
    g_clear_pointer(&reader->own, session_free);
    g_free(reader);
}

static void read_own(struct queue_reader *reader, struct rank_queues *ret)
{
    if (!reader->own) {
        rank_queues_fail(ret, reader->own_failure);
        return;
    }
    struct listing listing = listing_begin(reader->process, reader->data_bytes, ret);
    walk_queues(reader->own, listing_add, &listing);
    session_copy_record(reader->own, ret);
}

static void read_other(struct queue_reader *reader, struct rank_queues *ret)
{
    if (reader->other_refusal) {
        rank_queues_fail(ret, reader->other_refusal);
        return;
    }
    struct listing listing = listing_begin(reader->process, reader->data_bytes, ret);
    isolate_list_queues(reader->other, reader->world_rank, &listing);
}

static bool other_may_help(const struct queue_reader *reader, const struct rank_queues *queues, int op_class)
{
    bool never_lists = op_class == mqs_unexpected_messages && strstr(reader->other, "/libompi_dbg_msgq.");
    return !queues->of[op_class].entries && !never_lists;
}

static void fill_from_other(struct queue_reader *reader, struct rank_queues *queues)
{
    struct rank_queues other = { 0 };
    bool asked = false;
    for (int op_class = 0; op_class < QUEUE_CLASSES; op_class++) {
        if (!other_may_help(reader, queues, op_class))
            continue;
        if (!asked)
            read_other(reader, &other);
        asked = true;
        struct queue *ours = &queues->of[op_class], *theirs = &other.of[op_class];
        if (theirs->entries) {
            *ours = (struct queue){ g_steal_pointer(&theirs->entries), theirs->gap };
        } else {
            g_autofree char *both = g_strconcat(ours->gap, "; and ", theirs->gap, NULL);
            ours->gap = g_intern_string(both);
        }
    }
    if (!queues->comms)
        queues->comms = g_steal_pointer(&other.comms);
    rank_queues_clear(&other);
}

void queue_reader_read(struct queue_reader *reader, struct rank_queues *ret)
{
    if (!reader->uses_own) {
        read_other(reader, ret);
        return;
    }
    read_own(reader, ret);
    if (reader->other)
        fill_from_other(reader, ret);
}

void queue_reader_read_pulse(struct queue_reader *reader, struct rank_queues *ret)
{
    if (!reader->own || !reader->own->dll->mqsx_update_pulse) {
        ret->record_gap = reader->own_failure ?: g_intern_static_string("the DLL cannot take a pulse");
        return;
    }
    for (int table = 0; table < RECORD_TABLE_COUNT; table++)
        g_clear_pointer(&ret->record[table], g_array_unref);
    reader->own->dll->mqsx_update_pulse(&reader->own->rank);
    session_copy_record(reader->own, ret);
}
