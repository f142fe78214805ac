#include "host/reader.h"

#include "common/install.h"
#include "host/isolate.h"
#include "host/named_dll.h"
#include "host/walk.h"
#include "learn/learn.h"
#include "target/memory.h"
#include "target/trust.h"
#include "target/types.h"

#include <sys/stat.h>

struct queue_reader {
    struct process *process;
    int world_rank;
    struct session *own; /* NULL when it could not be set up */
    const char *own_failure;

    /* For the current look. */
    size_t data_bytes;
    bool uses_own;
    const char *unlearned; /* why the library's layout is unknown */
    const char *update_failure;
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

static void prepare_own(struct queue_reader *reader, bool trust, bool may_learn)
{
    if (session_prepare(reader->own) || !may_learn)
        return;
    g_autoptr(GError) error = NULL;
    if (!learn_layout(reader->process, trust, &error))
        reader->unlearned = g_intern_string(error->message);
    session_prepare(reader->own);
}

void queue_reader_prepare(struct queue_reader *reader, const struct reader_options *options, bool may_learn)
{
    reader->data_bytes = options->data_bytes;
    reader->uses_own = !options->dll || is_own_dll(options->dll);
    reader->unlearned = reader->other = reader->other_refusal = NULL;
    if (reader->uses_own && reader->own)
        prepare_own(reader, options->trust, may_learn && !options->dll);
    if (!reader->uses_own) {
        g_autofree char *path = g_canonicalize_filename(options->dll, NULL);
        reader->other = g_intern_string(path);
    } else if (!options->dll) {
        g_autoptr(GError) error = NULL;
        reader->other = named_dll(reader->process);
        if (reader->other && !options->trust && !trust_check(reader->process, reader->other, &error))
            reader->other_refusal = g_intern_string(error->message);
    }
    if (reader->other && !reader->other_refusal)
        types_prepare(reader->process); /* or each child would do it again */
}

void queue_reader_free(struct queue_reader *reader)
{
    g_clear_pointer(&reader->own, session_free);
    g_free(reader);
}

static void list_own(struct queue_reader *reader, struct rank_queues *ret)
{
    if (!reader->own) {
        rank_queues_fail(ret, reader->own_failure);
        return;
    }
    struct listing listing = listing_begin(reader->process, reader->data_bytes, ret);
    walk_queues(reader->own, reader->update_failure, listing_add, &listing);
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

/* Our DLL lists from its own copy. But contents are read as they are listed, and another DLL is asked for
 * what the listing lacks. */
static bool listing_needs_memory(const struct queue_reader *reader)
{
    return reader->data_bytes > 0 || reader->other;
}

void queue_reader_copy(struct queue_reader *reader, struct rank_queues *ret)
{
    if (!reader->uses_own) {
        read_other(reader, ret);
        return;
    }
    reader->update_failure = reader->own ? walk_update(reader->own) : NULL;
    if (listing_needs_memory(reader))
        list_own(reader, ret);
    if (reader->other)
        fill_from_other(reader, ret);
}

void queue_reader_finish(struct queue_reader *reader, struct rank_queues *ret)
{
    if (!listing_needs_memory(reader))
        list_own(reader, ret);
    if (reader->uses_own && reader->own)
        session_copy_record(reader->own, ret);
    for (int op_class = 0; op_class < QUEUE_CLASSES; op_class++)
        if (reader->unlearned && !ret->of[op_class].entries)
            ret->of[op_class].gap = reader->unlearned;
}

void queue_reader_read_pulse(struct queue_reader *reader, bool whole, struct rank_queues *ret)
{
    if (!reader->own || !reader->own->dll->mqsx_update_pulse || !reader->own->dll->mqsx_update_record) {
        ret->record_gap = reader->own_failure ?: g_intern_static_string("the DLL cannot take a pulse");
        return;
    }
    for (int table = 0; table < RECORD_TABLE_COUNT; table++)
        g_clear_pointer(&ret->record[table], rows_unref);
    /* The small tables are read twice, to notice a change. */
    memory_set_caching(process_memory(reader->process), whole);
    (whole ? reader->own->dll->mqsx_update_record : reader->own->dll->mqsx_update_pulse)(&reader->own->rank);
    memory_set_caching(process_memory(reader->process), false);
    session_copy_record(reader->own, ret);
}
