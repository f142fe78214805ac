#include "collect/errors/logged.h"

#include "collect/errors/traceback_origin.h"
#include "common/procfs.h"
#include "python/source_stamp.h"

/* A traceback that may be a rank's last words. */
struct clue {
    const struct traceback *traceback;
    enum traceback_origin origin;
    bool is_of_this_program;
    const struct stack *stack; /* NULL until a rank needs it */
};

static struct rank_error *uncaught_exception(const struct rank *rank)
{
    FOR_EACH (struct rank_error, error, rank->errors)
        if (error->kind == RANK_ERROR_PYTHON && error->state == ERROR_UNCAUGHT &&
            !rank_error_ended_thread(error))
            return error;
    return NULL;
}

static bool wants_log(const struct rank *rank)
{
    return (rank_python_exit_stack(rank) || rank_lacks_process(rank)) && !uncaught_exception(rank);
}

static bool runs_python(const struct rank *rank)
{
    FOR_EACH (const struct thread, thread, rank->threads)
        for (size_t i = 0; thread->stack && i < thread->stack->depth; i++)
            if (thread->stack->frames[i]->is_python)
                return true;
    return rank_python_exit_stack(rank);
}

/* Without a thread's work, a rank waits for it outside MPI, or comes to the end of its script too early. */
static bool may_miss_thread(const struct rank *rank)
{
    if (rank->errors || !runs_python(rank))
        return false;
    if (rank_python_exit_stack(rank))
        return !stack_python_called_exit(rank_python_exit_stack(rank));
    const struct thread *main = &g_array_index(rank->threads, struct thread, 0);
    if (stack_is_in_mpi(main->stack))
        return false;
    for (size_t i = 0; main->stack && i < main->stack->depth; i++)
        if (main->stack->frames[i]->is_python && main->stack->frames[i]->file)
            return main->is_idle || g_str_has_suffix(main->stack->frames[i]->file, "/threading.py");
    return false;
}

bool logged_errors_are_wanted(const struct snapshot *snapshot)
{
    bool some_want = false, some_run_python = false;
    FOR_EACH (const struct rank, rank, snapshot->ranks) {
        some_want |= wants_log(rank) || may_miss_thread(rank);
        some_run_python = some_run_python || runs_python(rank);
    }
    return some_want && some_run_python;
}

/* The recorder would have seen the exception, and sys.exit ends Python without one. */
static bool may_have_had_uncaught(const struct rank *rank)
{
    const struct stack *stack = rank_python_exit_stack(rank);
    return rank->presence != RANK_PRESENT || uncaught_exception(rank) ||
           (stack && !stack_python_called_exit(stack) && !rank_has_flag(rank, PROCESS_WATCHES_PYTHON));
}

static bool may_have_printed(const struct rank *rank, const struct clue *clue)
{
    return clue->origin == ORIGIN_EXITING_HANDLER || may_have_had_uncaught(rank);
}

static const struct traceback_frame *outermost(const struct traceback *traceback)
{
    return &g_array_index(traceback->frames, struct traceback_frame, 0);
}

static bool are_alike(const struct traceback *a, const struct traceback *b)
{
    bool are = g_strcmp0(a->name, b->name) == 0 && a->frames->len == b->frames->len;
    for (guint i = 0; are && i < a->frames->len; i++)
        are = outermost(a)[i].line == outermost(b)[i].line &&
              g_str_equal(outermost(a)[i].file, outermost(b)[i].file);
    return are;
}

static bool is_of_command(const struct traceback *traceback, const char *command)
{
    const struct traceback_frame *frame = outermost(traceback);
    g_autofree char *script = g_path_get_basename(frame->file);
    return g_strcmp0(frame->function, "<module>") != 0 || *frame->file == '<' || strstr(command, script);
}

/* Returns the command lines of the exited ranks of this node, or else the launcher's. Only the first are sure
 * to name the script. */
static char *commands_of(const struct snapshot *snapshot, const struct job *job, bool *is_sure_ret)
{
    GString *commands = g_string_new(NULL);
    for (guint i = 0; i < MIN(job->ranks->len, snapshot->ranks->len); i++) {
        const struct job_rank *listed = &g_array_index(job->ranks, struct job_rank, i);
        if (listed->presence == RANK_PRESENT && wants_log(snapshot_rank(snapshot, (int)i))) {
            g_auto(GStrv) words = procfs_read_strings(listed->id.pid, "cmdline");
            for (char **word = words; *word; word++)
                g_string_append_printf(commands, "%s ", *word);
        }
    }
    *is_sure_ret = commands->len > 0;
    g_auto(GStrv) words = *is_sure_ret ? NULL : procfs_read_strings(job->launcher_pid, "cmdline");
    for (char **word = words; word && *word; word++)
        g_string_append_printf(commands, "%s ", *word);
    return g_string_free(commands, FALSE);
}

/* Each look at the source reads a file, so only so many different tracebacks are looked at, the latest first.
 */
static GArray *find_clues(const GArray *tracebacks, const struct log_file *log, const char *commands,
                          bool is_sure)
{
    enum { MAX_SOURCE_READS = 32 };
    GArray *clues = g_array_new(FALSE, FALSE, sizeof(struct clue));
    struct clue clue = { 0 };
    int reads = 0;
    for (guint i = tracebacks->len; i > 0 && reads < MAX_SOURCE_READS; i--) {
        const struct traceback *traceback = &g_array_index(tracebacks, struct traceback, i - 1);
        if (!clue.traceback || !are_alike(clue.traceback, traceback)) {
            clue.origin = traceback_origin_of(traceback, log->started_ns);
            reads++;
        }
        clue.traceback = traceback;
        clue.is_of_this_program = is_of_command(traceback, commands);
        if (clue.origin != ORIGIN_UNRELATED && (clue.is_of_this_program || !is_sure))
            g_array_append_val(clues, clue);
    }
    return clues;
}

static const struct stack *stack_of(struct snapshot *snapshot, const struct traceback *traceback,
                                    const struct log_file *log)
{
    const struct location *frames[TRACEBACK_MAX_FRAMES];
    size_t depth = traceback->frames->len;
    for (size_t i = 0; i < depth; i++) {
        const struct traceback_frame *frame = &outermost(traceback)[depth - 1 - i];
        struct location location = { g_intern_string(frame->function), g_intern_string(frame->file),
                                     .line = frame->line, .is_python = true };
        source_stamp(&location, frame->file, log->started_ns);
        frames[i] = snapshot_location(snapshot, snapshot_intern_location(snapshot, location));
    }
    return snapshot_intern_stack(snapshot, frames, depth, true);
}

static void add_error(struct snapshot *snapshot, struct rank *rank, struct clue *clue,
                      const struct log_file *log, bool is_tied, bool has_message)
{
    const struct traceback *traceback = clue->traceback;
    if (!clue->stack && !traceback->is_garbled)
        clue->stack = stack_of(snapshot, traceback, log);
    bool is_sure =
        is_tied && log->is_of_this_run && clue->is_of_this_program && clue->origin != ORIGIN_UNKNOWN;
    struct rank_error error = { RANK_ERROR_PYTHON,
                                ERROR_UNCAUGHT,
                                .name = g_intern_string(traceback->name),
                                .message = has_message ? g_intern_string(traceback->message) : NULL,
                                .stack = clue->stack,
                                .log = log->name,
                                .is_unsure = !is_sure };
    rank_errors_append(&rank->errors, &error);
}

/* Without prefixes, a rank is tied to a traceback only if there are as many as ranks that could have printed
 * one, and they are all alike. */
static void share_out(struct snapshot *snapshot, GArray *clues, const struct log_file *log)
{
    struct clue *latest = NULL;
    size_t traceback_count = 0, rank_count = 0;
    bool all_alike = true, has_one_message = true;
    FOR_EACH (struct clue, clue, clues) {
        if (clue->traceback->rank >= 0)
            continue;
        latest = latest ?: clue;
        traceback_count++;
        all_alike &= are_alike(latest->traceback, clue->traceback);
        has_one_message &= g_strcmp0(latest->traceback->message, clue->traceback->message) == 0;
    }
    if (!latest)
        return;
    FOR_EACH (const struct rank, rank, snapshot->ranks)
        rank_count +=
            (rank->presence != RANK_PRESENT || rank_python_exit_stack(rank) || uncaught_exception(rank)) &&
            may_have_printed(rank, latest);
    bool is_tied = all_alike && traceback_count == rank_count;
    FOR_EACH (struct rank, rank, snapshot->ranks)
        if (wants_log(rank) && may_have_printed(rank, latest))
            add_error(snapshot, rank, latest, log, is_tied, has_one_message || !is_tied);
}

static struct rank *rank_that_printed(struct snapshot *snapshot, const struct traceback *traceback,
                                      struct rank *owner)
{
    bool is_named = traceback->rank >= 0 && traceback->rank < snapshot_size(snapshot);
    return owner ?: is_named ? snapshot_rank(snapshot, traceback->rank) : NULL;
}

/* Any rank may have lost a thread, so only a prefix or a file of its own ties the traceback to one. */
static void add_ended_threads(struct snapshot *snapshot, const GArray *tracebacks, const struct log_file *log,
                              struct rank *owner)
{
    bool is_shared_out = false;
    for (guint i = log->is_of_this_run ? tracebacks->len : 0; i > 0; i--) {
        struct clue clue = { &g_array_index(tracebacks, struct traceback, i - 1), ORIGIN_INTERPRETER, true,
                             NULL };
        if (clue.traceback->is_garbled ||
            g_strcmp0(outermost(clue.traceback)->function, PYTHON_THREAD_ENTRY) != 0)
            continue;
        struct rank *named = rank_that_printed(snapshot, clue.traceback, owner);
        if (named && may_miss_thread(named))
            add_error(snapshot, named, &clue, log, !owner || !log->may_be_shared, true);
        if (named || is_shared_out)
            continue;
        is_shared_out = true;
        FOR_EACH (struct rank, rank, snapshot->ranks)
            if (may_miss_thread(rank))
                add_error(snapshot, rank, &clue, log, false, true);
    }
}

/* `owner` is the one rank that writes to the log, or NULL. */
static void read_log(struct snapshot *snapshot, const struct job *job, const struct log_file *log,
                     struct rank *owner)
{
    if (!log->text)
        return;
    bool is_sure;
    g_autofree char *commands = commands_of(snapshot, job, &is_sure);
    g_autoptr(GArray) tracebacks = tracebacks_parse(log->text->str, log->text->len);
    g_autoptr(GArray) clues = find_clues(tracebacks, log, commands, is_sure);
    FOR_EACH (struct clue, clue, clues) {
        struct rank *rank = rank_that_printed(snapshot, clue->traceback, owner);
        if (rank && wants_log(rank) && may_have_printed(rank, clue))
            add_error(snapshot, rank, clue, log, !owner || !log->may_be_shared, true);
    }
    if (!owner)
        share_out(snapshot, clues, log);
    add_ended_threads(snapshot, tracebacks, log, owner);
}

void logged_errors_read_shared(struct snapshot *snapshot, const struct job *job, const struct log_file *log)
{
    read_log(snapshot, job, log, NULL);
}

static const char *stderr_of(pid_t pid)
{
    g_autofree char *target = procfs_read_link(pid, "fd/2");
    return target && *target == '/' ? g_intern_string(target) : NULL;
}

void logged_errors_read_own(struct snapshot *snapshot, const struct job *job)
{
    if (!logged_errors_are_wanted(snapshot))
        return;
    g_autoptr(GHashTable) writers = g_hash_table_new(NULL, NULL);
    const char *shared = stderr_of(job->launcher_pid);
    FOR_EACH (const struct rank, rank, snapshot->ranks) {
        void *path = rank->presence == RANK_PRESENT ? (void *)stderr_of(rank->id.pid) : NULL;
        g_hash_table_insert(writers, path,
                            GINT_TO_POINTER(GPOINTER_TO_INT(g_hash_table_lookup(writers, path)) + 1));
    }
    FOR_EACH (struct rank, rank, snapshot->ranks) {
        const char *path = (wants_log(rank) || may_miss_thread(rank)) && !rank_lacks_process(rank)
                               ? stderr_of(rank->id.pid)
                               : NULL;
        if (!path || path == shared)
            continue;
        struct log_file log = log_file_of_process(rank->id.pid);
        log.may_be_shared |= GPOINTER_TO_INT(g_hash_table_lookup(writers, path)) > 1;
        read_log(snapshot, job, &log, rank);
        log_file_clear(&log);
    }
}
