#include "report/source_files.h"

#include "common/hash3.h"
#include "common/timed_file.h"
#include "python/source_stamp.h"
#include "target/callee.h"
#include "target/line_info.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum {
    LARGEST_FILE = 16 << 20,
    MAX_BYTES = 256 << 20,
    NEARBY_LINES = 20,
    FORTRAN_STATEMENT_LINES = 8,
    QUOTED_LINES = 4
};

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define FORTRAN_NAME "\\.(f|for|ftn|fpp|f77|f90|f95|f03|f08|f18|cuf)$"
#define SOURCE_NAME "\\.([ch](pp|xx|\\+\\+)?|cc|hh|cuh?|hip|inc|inl|ipp|tcc|tpp|rs|go|pyx)$|" FORTRAN_NAME

struct source_files {
    GHashTable *calls; /* the function that each location is known to call */
    enum source_policy policy;
    struct binary_cache *binaries;
    GHashTable *files; /* by name, module, and the digest or else the module's mtime */
    size_t bytes_read;
};

static void free_file(void *data)
{
    struct source_file *file = data;
    g_strfreev(file->lines);
    g_free(file);
}

static GHashTable *find_calls(const struct snapshot *snapshot)
{
    GHashTable *calls = g_hash_table_new(NULL, NULL);
    GHashTableIter stacks;
    g_hash_table_iter_init(&stacks, snapshot->stacks);
    for (const struct stack *stack; g_hash_table_iter_next(&stacks, (void **)&stack, NULL);) {
        size_t end;
        const char *call = stack_mpi_call_at(stack, 0, &end);
        if (call && end < stack->depth && stack->frames[end]->line > 0)
            g_hash_table_insert(calls, (void *)stack->frames[end], (void *)call);
        for (size_t i = 1; i < stack->depth; i++) {
            const struct location *callee = stack->frames[i - 1], *caller = stack->frames[i];
            if (call && callee->is_python && !callee->file && callee->function && caller->is_python &&
                caller->file)
                g_hash_table_insert(calls, (void *)caller, (void *)callee->function);
        }
    }
    return calls;
}

struct source_files *source_files_new(const struct snapshot *snapshot, enum source_policy policy)
{
    struct source_files *files = g_new(struct source_files, 1);
    *files =
        (struct source_files){ find_calls(snapshot), policy, binary_cache_new(), hash3_new(free_file), 0 };
    return files;
}

void source_files_free(struct source_files *files)
{
    g_hash_table_unref(files->calls);
    binary_cache_free(files->binaries);
    g_hash_table_unref(files->files);
    g_free(files);
}

static bool name_matches(const char *pattern, const char *path)
{
    return g_regex_match_simple(pattern, path, G_REGEX_RAW | G_REGEX_CASELESS | G_REGEX_DOLLAR_ENDONLY, 0);
}

bool source_is_fortran(const char *path)
{
    return name_matches(FORTRAN_NAME, path);
}

static struct binary *binary_that_ran(struct source_files *files, const struct location *location)
{
    struct binary *binary = location->module ? binary_open(files->binaries, location->module) : NULL;
    return binary && binary_mtime_ns(binary) == location->module_mtime_ns ? binary : NULL;
}

/* A snapshot may name any file, so the debug info of the same binary that ran must give the same file and
 * line. */
static bool is_verified(struct source_files *files, const struct location *location)
{
    struct binary *binary = binary_that_ran(files, location);
    if (!binary)
        return false;
    /* The frames of a recorded call path have no address. */
    if (location->offset == 0)
        return line_info_has_file(binary, location->file);
    size_t count;
    const struct source_location *sources =
        line_info_locations((struct code_address){ binary, location->offset }, &count);
    for (size_t i = 0; i < count; i++)
        if (g_strcmp0(sources[i].file, location->file) == 0 && sources[i].line == location->line)
            return true;
    return false;
}

/* Only someone who has a Python file's text knows its digest, so a forged snapshot gets nothing new quoted.
 */
static bool has_changed(const struct location *location, const struct stat *status, const GString *text)
{
    if (!location->is_python)
        return timed_file_changed_ns(status) > location->module_mtime_ns;
    return location->source_digest ? source_stamp_digest(text) != location->source_digest
                                   : timespec_ns(status->st_mtim) != location->module_mtime_ns;
}

/* Returns the reason for a failure, or NULL. */
static const char *read_text(struct source_files *files, const struct location *location, char **ret)
{
    g_autofree char *path = NULL;
    struct stat status;
    if (!g_path_is_absolute(location->file) || !timed_file_stat(location->file, &status, &path))
        return location->is_python ? "it was not found" : "it was not found where the program was built";
    bool is_trusted_script = location->is_python && files->policy == SOURCE_TRUSTED;
    if (!S_ISREG(status.st_mode) ||
        !(is_trusted_script || name_matches(location->is_python ? "\\.py$" : SOURCE_NAME, path)))
        return "it is not a plain file with the name of a source file";
    if (status.st_size > LARGEST_FILE || files->bytes_read > MAX_BYTES)
        return "it is too large";
    files->bytes_read += status.st_size;
    g_autoptr(GString) text = timed_file_read_end(path, LARGEST_FILE, &status);
    if (!text)
        return "it could not be read";
    if (has_changed(location, &status, text))
        return location->is_python ? "it has changed since the job ran"
                                   : "it has changed since the program was built";
    *ret = g_string_free(g_steal_pointer(&text), FALSE);
    return NULL;
}

static bool mentions(const struct source_file *file, int first, int last, const char *call)
{
    for (int line = MAX(first, 1); line <= MIN(last, file->line_count); line++)
        if (file->lines[line - 1][0] != '#' && strcasestr(file->lines[line - 1], call))
            return true;
    return false;
}

/* In Fortran, the line of a call is the last line of its statement. */
static bool is_at_its_line(const struct source_file *file, const struct location *location, const char *call)
{
    int first = location->line - (source_is_fortran(location->file) ? FORTRAN_STATEMENT_LINES : 0);
    return mentions(file, first, location->line, call);
}

/* A macro may hide a call's name, so a call counts as moved only if its name is on a nearby line instead.
 * So may a tail call, which cannot be ruled out in a recorded call path, since its frames have no address. */
static bool has_moved(const struct source_file *file, const struct location *location, const char *call)
{
    return location->line > file->line_count ||
           ((location->is_python || location->offset) && !is_at_its_line(file, location, call) &&
            mentions(file, location->line - NEARBY_LINES, location->line + NEARBY_LINES, call));
}

/* After a tail call, the line that the stack shows calls some function that in turn called MPI. */
static bool calls_other_function(struct binary *binary, const struct location *caller, const char *call)
{
    const char *callee = binary ? callee_of((struct code_address){ binary, caller->offset }).name : NULL;
    return callee && !strcasestr(callee, call);
}

static bool some_call(bool (*test)(const struct source_file *, const struct location *, const char *),
                      struct source_files *files, const struct source_file *file,
                      const struct location *sample)
{
    struct binary *binary = binary_that_ran(files, sample);
    GHashTableIter known;
    g_hash_table_iter_init(&known, files->calls);
    const struct location *caller;
    for (const char *call; g_hash_table_iter_next(&known, (void **)&caller, (void **)&call);)
        if (caller->file == sample->file && caller->module == sample->module &&
            !calls_other_function(binary, caller, call) && test(file, caller, call))
            return true;
    return false;
}

static const char *load(struct source_files *files, const struct location *location, struct source_file *file)
{
    if (files->policy == SOURCE_NONE)
        return "the report was made with --no-source";
    if (!location->module_mtime_ns)
        return location->is_python
                   ? "it was not found as a Python script, or may have changed since the job began"
                   : "the snapshot does not say when the program was built";
    if (files->policy == SOURCE_IF_VERIFIED && !location->is_python && !is_verified(files, location))
        return "the program that ran is not on the machine that made this report, or was rebuilt";
    if (files->policy == SOURCE_IF_VERIFIED && location->is_python && !location->source_digest)
        return "the snapshot does not show that this is the file that ran; --trust quotes it anyway";
    g_autofree char *text = NULL;
    const char *unread_reason = read_text(files, location, &text);
    if (unread_reason)
        return unread_reason;
    file->lines =
        g_strsplit(text + (g_str_has_prefix(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0), "\n", -1);
    file->line_count = (int)g_strv_length(file->lines) - g_str_has_suffix(text, "\n");
    /* A binary that was copied after an edit is newer than the file, but was not built from it. */
    if (some_call(has_moved, files, file, location))
        return "an MPI call is not at its line, so it may have changed since the program was built";
    /* A container may have different files at the same paths. */
    if (!location->is_python && !binary_that_ran(files, location) &&
        !some_call(is_at_its_line, files, file, location))
        return "the program that ran is not at its path here, and no MPI call shows that this is its source";
    return NULL;
}

const struct source_file *source_files_get(struct source_files *files, const struct location *location)
{
    uint64_t version = location->source_digest ?: location->module_mtime_ns;
    /* A location without a digest must not get the file that one with a digest has been given. */
    intptr_t origin = location->is_python ? 1 + (location->source_digest != 0) : (intptr_t)location->module;
    struct source_file *file = hash3_get(files->files, version, (intptr_t)location->file, origin);
    if (!file) {
        file = g_new0(struct source_file, 1);
        file->unread_reason = load(files, location, file);
        if (file->unread_reason)
            g_clear_pointer(&file->lines, g_strfreev);
        hash3_set(files->files, version, (intptr_t)location->file, origin, file);
    }
    return file;
}

/* Free form ends the line before with "&", and fixed form marks column 6. */
static bool continues_fortran(const struct source_file *file, int line)
{
    return line > 1 && (name_matches("^[^!]*&\\s*(!.*)?$", file->lines[line - 2]) ||
                        name_matches("^     [^\\s\\w!]|^     [1-9] ", file->lines[line - 1]));
}

static int count_open_brackets(const char *text)
{
    int open = 0;
    for (; *text; text++)
        open += (*text == '(' || *text == '[') - (*text == ')' || *text == ']');
    return open;
}

char *source_files_statement(struct source_files *files, const struct location *location)
{
    const struct source_file *file = source_files_get(files, location);
    if (!file->lines || location->line < 1 || location->line > file->line_count)
        return NULL;
    int first = location->line;
    while (source_is_fortran(location->file) && location->line - first < FORTRAN_STATEMENT_LINES &&
           continues_fortran(file, first))
        first--;
    g_autoptr(GString) text = g_string_new(file->lines[first - 1]);
    for (int line = first + 1; line <= MIN(file->line_count, first + QUOTED_LINES - 1) &&
                               (line <= location->line || count_open_brackets(text->str) > 0);
         line++)
        g_string_append_printf(text, " %s", file->lines[line - 1]);
    g_autoptr(GRegex) spaces = g_regex_new("[ \\t\\r\\f]+", G_REGEX_RAW, 0, NULL);
    return g_strstrip(g_regex_replace_literal(spaces, text->str, -1, 0, " ", 0, NULL));
}
