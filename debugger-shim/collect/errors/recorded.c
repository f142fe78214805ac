#include "collect/errors/recorded.h"

#include "mpir/error_protocol.h"
#include "python/locations.h"

static const struct error_class {
    const char *name, *meaning;
    int numbers[NUMBERING_COUNT];
} classes[] = {
#define ERROR_CLASS(name, meaning, ...) { "MPI_ERR_" #name, meaning, { __VA_ARGS__ } },
#include "collect/errors/error_classes.def"
};

static const char *intern_field(const char *field, size_t size)
{
    g_autofree char *text = g_strndup(field, size);
    return *text ? g_intern_string(text) : NULL;
}

#define TEXT(field) intern_field(field, sizeof(field))

/* Reads a record that begins with a struct recorded_header. Fails if it is empty, or is being written. */
static bool read_whole(struct process *process, uint64_t address, void *record, size_t size)
{
    struct recorded_header before, after;
    return process_read(process, address, &before, sizeof before) && before.updates != 0 &&
           before.updates % 2 == 0 && process_read(process, address, record, size) &&
           process_read(process, address, &after, sizeof after) && after.updates == before.updates;
}

static uint64_t operations_since(const struct rank *rank, const struct recorded_header *header)
{
    return minus_or_zero(rank_process_record(rank)->progress, header->progress);
}

static void name_class(struct rank_error *error, const struct recorded_failure *failure)
{
    for (size_t i = 0; (unsigned)failure->numbering < NUMBERING_COUNT && i < G_N_ELEMENTS(classes); i++) {
        if (classes[i].numbers[failure->numbering] == failure->error_class) {
            error->name = g_intern_static_string(classes[i].name);
            error->message = g_intern_static_string(classes[i].meaning);
            return;
        }
    }
    g_autofree char *name = g_strdup_printf("error %d", failure->error_class);
    error->name = g_intern_string(name);
}

static void add_failure(struct snapshot *snapshot, struct rank *rank, const struct recorded_header *header,
                        const struct recorded_failure *failure, uint64_t site)
{
    const struct location *location = snapshot_location(snapshot, site);
    /* The failed call has itself counted as an operation. */
    struct rank_error error = { RANK_ERROR_MPI,
                                ERROR_RETURNED,
                                MAX(header->tid, 0),
                                .stack =
                                    location ? snapshot_intern_stack(snapshot, &location, 1, false) : NULL,
                                .call = TEXT(failure->call),
                                .operations_since = minus_or_zero(operations_since(rank, header), 1) };
    name_class(&error, failure);
    if (error.call)
        rank_errors_append(&rank->errors, &error);
}

static void add_exception(struct snapshot *snapshot, struct rank *rank, struct python *python,
                          const struct recorded_exception *record)
{
    const struct location *frames[RECORDED_FRAMES];
    size_t depth = python ? MIN(record->depth, RECORDED_FRAMES) : 0;
    for (size_t i = 0; i < depth; i++) {
        const struct recorded_frame *frame = &record->frames[(record->depth - 1 - i) % RECORDED_FRAMES];
        struct python_code code = { .file = TEXT(frame->file) ?: g_intern_static_string("<unknown>"),
                                    .function = TEXT(frame->function) };
        frames[i] = snapshot_location(snapshot, python_site(python, snapshot, &code, MAX(frame->line, 0)));
    }
    struct rank_error error = {
        RANK_ERROR_PYTHON,
        ERROR_UNCAUGHT,
        MAX(record->header.tid, 0),
        TEXT(record->type),
        TEXT(record->message),
        depth ? snapshot_intern_stack(snapshot, frames, depth, depth == record->depth) : NULL,
        .operations_since = operations_since(rank, &record->header),
    };
    rank_errors_append(&rank->errors, &error);
}

void recorded_errors_read(const struct rank_reading *reading, struct symbolizer *symbolizer,
                          struct snapshot *snapshot)
{
    struct rank *rank = reading->rank;
    struct process *process = reading->process;
    uint64_t address;
    if (!rank_process_record(rank) || !process_find_symbol(process, RECORDED_ERRORS_SYMBOL, &address))
        return;
    struct recorded_mpi_errors mpi;
    if (read_whole(process, address + offsetof(struct recorded_errors, mpi), &mpi, sizeof mpi)) {
        add_failure(snapshot, rank, &mpi.header, &mpi.first,
                    symbolize_call_site(symbolizer, process, mpi.first.site));
        if (mpi.last.call[0])
            add_failure(snapshot, rank, &mpi.header, &mpi.last,
                        symbolize_call_site(symbolizer, process, mpi.last.site));
    }
    struct recorded_exception python;
    if (read_whole(process, address + offsetof(struct recorded_errors, python), &python, sizeof python))
        add_exception(snapshot, rank, reading->python ? reading->python->python : NULL, &python);
}
