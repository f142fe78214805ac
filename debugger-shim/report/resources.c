#include "report/resources.h"

#include "report/json.h"

enum { SHOWN_NAME_CHARACTERS = 80 };

struct wording {
    struct formatter *fmt;
    const struct outside_wait *wait;
    const struct resource *resource;
    bool with_pids;
};

/* The end of a path says most. */
static const char *short_name(const struct wording *words)
{
    const char *name = fmt_take(words->fmt, g_utf8_make_valid(words->resource->name, -1));
    glong excess = g_utf8_strlen(name, -1) - SHOWN_NAME_CHARACTERS;
    return excess > 0 ? fmt_printf(words->fmt, "...%s", g_utf8_offset_to_pointer(name, excess)) : name;
}

/* `format` takes the name. */
#define NAMED(words, format, nameless) \
    ((words)->resource->name ? fmt_printf((words)->fmt, format, short_name(words)) : (nameless))

static const char *process_name(const struct wording *words)
{
    const struct resource *resource = words->resource;
    const char *pid = words->with_pids || !resource->holder_is_child
                          ? fmt_printf(words->fmt, " (pid %d)", resource->holder_pid)
                          : "";
    if (resource->holder_command)
        return fmt_printf(words->fmt, "%s `%s`%s",
                          resource->holder_is_child ? "its child process" : "the process",
                          resource->holder_command, pid);
    return fmt_printf(words->fmt, "%s%s",
                      resource->holder_is_child ? "a process that it forked" : "another process", pid);
}

/* Returns NULL if the holder is unknown. */
static const char *holder_name(const struct wording *words)
{
    const struct resource *resource = words->resource;
    if (!resource->holder_pid)
        return NULL;
    if (resource->holder_rank == RESOURCE_NO_RANK)
        return process_name(words);
    if (resource->holder_rank != words->wait->waiter.rank)
        return fmt_printf(words->fmt, "rank %d", resource->holder_rank);
    return !resource->holder_tid                   ? "the same rank"
           : resource->holder_tid == resource->tid ? "the same thread"
                                                   : "another of its threads";
}

static const char *held_by(const struct wording *words)
{
    const struct resource *resource = words->resource;
    const char *holder = holder_name(words);
    if (words->wait->reason == REASON_INTERRUPTED_HOLDER &&
        words->wait->last.thread == words->wait->waiter.thread)
        return ", which the interrupted code holds";
    if (resource->holder_has_ended)
        return ", whose holder has ended";
    if (!holder)
        return "";
    struct rank_thread at = outside_wait_holder(words->fmt->state, resource);
    const struct wait *wait = at.thread && resource->holder_tid && at.rank == words->wait->waiter.rank
                                  ? rank_state_find_wait(&words->fmt->state->ranks[at.rank], at.thread->tid)
                                  : NULL;
    return fmt_printf(words->fmt, ", which %s %sholds%s%s", holder,
                      g_str_has_prefix(holder, "the same") ? "already " : "", wait ? " during its " : "",
                      wait ? fmt_call(wait) : "");
}

static const char *other_end(const struct wording *words)
{
    const char *holder = holder_name(words);
    if (!holder)
        return "";
    return fmt_printf(words->fmt, ", whose other end is open %sin %s",
                      words->resource->holder_rank == words->wait->waiter.rank ? "only " : "", holder);
}

static const char *file_name(const struct wording *words)
{
    switch (words->resource->kind) {
    case RESOURCE_FIFO:
        return NAMED(words, "the FIFO %s", "a FIFO");
    case RESOURCE_PIPE:
        return NAMED(words, "its %s, a pipe", "a pipe");
    case RESOURCE_TERMINAL:
        return NAMED(words, "the terminal %s", "a terminal");
    case RESOURCE_SOCKET:
        return NAMED(words, "a connection to %s", "a socket");
    case RESOURCE_DESCRIPTOR:
        return NAMED(words, "a descriptor (%s)", "a descriptor");
    default:
        return NAMED(words, "the file %s", "a file");
    }
}

static const char *file_wait(const struct wording *words)
{
    const struct resource *resource = words->resource;
    bool opens = resource->action == ACTION_OPEN_TO_READ || resource->action == ACTION_OPEN_TO_WRITE;
    if (resource->is_stdin)
        return outside_wait_is_pdb(words->wait->waiter.thread, resource)
                   ? "at a pdb prompt, for a command on standard input"
                   : "to read from standard input";
    if (resource->action == ACTION_ACCEPT)
        return NAMED(words, "for a client to connect to %s", "for a client to connect to a socket");
    if (resource->action == ACTION_CONNECT)
        return NAMED(words, "to connect to %s", "to connect a socket");
    if (resource->kind == RESOURCE_PIPE && resource->holder_is_child)
        return fmt_printf(words->fmt, "on a pipe %s %s",
                          resource->action == ACTION_WRITE ? "to write to" : "for output from",
                          process_name(words));
    if (opens && resource->kind == RESOURCE_FIFO)
        return fmt_printf(words->fmt, "for another process to open %s for %s", file_name(words),
                          resource->action == ACTION_OPEN_TO_READ ? "writing" : "reading");
    const char *verb = opens                              ? "to open"
                       : resource->action == ACTION_READ  ? "to read from"
                       : resource->action == ACTION_WRITE ? "to write to"
                                                          : "for";
    return fmt_printf(words->fmt, "%s %s%s", verb, file_name(words), other_end(words));
}

static const char *child_wait(const struct wording *words)
{
    const struct resource *resource = words->resource;
    const char *state =
        resource->is_stdin                 ? "waits to read from standard input"
        : resource->action == ACTION_READ  ? "waits to read from a pipe that only the rank writes to"
        : resource->action == ACTION_WRITE ? "waits to write to a full pipe that only the rank reads"
                                           : NULL;
    if (!resource->holder_pid)
        return "for a child process";
    return fmt_printf(words->fmt, "for %s%s%s%s", process_name(words), NAMED(words, ", which runs `%s`", ""),
                      state ? ", which " : "", state ?: "");
}

static const char *lock_name(const struct wording *words)
{
    switch (words->resource->kind) {
    case RESOURCE_FILE_LOCK:
        return NAMED(words, "a lock on %s", "a lock on a file");
    case RESOURCE_MUTEX:
        return NAMED(words, "the mutex `%s`", "a mutex");
    case RESOURCE_RWLOCK:
        return NAMED(words, "the read-write lock `%s`", "a read-write lock");
    case RESOURCE_SPIN_LOCK:
        return "a spin lock";
    case RESOURCE_PYTHON_LOCK:
        return NAMED(words, "the Python lock `%s`", "a Python lock");
    case RESOURCE_FORTRAN_UNIT:
        return "a Fortran I/O unit";
    case RESOURCE_MALLOC_LOCK:
        return "malloc's lock";
    case RESOURCE_OPENMP_LOCK:
        return NAMED(words, "the OpenMP lock `%s`", "an OpenMP lock");
    default:
        return NAMED(words, "the C library's lock in %s", "a lock of the C library");
    }
}

/* The words after "waiting". */
static const char *object_of_wait(const struct wording *words)
{
    static const char *const plain[] = {
        [RESOURCE_SIGNAL] = "for a signal",
        [RESOURCE_THREAD] = "for a thread to end",
        [RESOURCE_CONDITION] = "for another thread to wake it",
        [RESOURCE_SEMAPHORE] = "for a semaphore",
        [RESOURCE_THREAD_BARRIER] = "at a pthread barrier",
        [RESOURCE_OPENMP_BARRIER] = "at an OpenMP barrier",
        [RESOURCE_OPENMP_REGION_END] = "at the end of an OpenMP parallel region",
        [RESOURCE_OPENMP_OTHER] = "for other OpenMP threads",
    };
    const struct resource *resource = words->resource;
    if (resource->kind < G_N_ELEMENTS(plain) && plain[resource->kind])
        return plain[resource->kind];
    if (resource->kind == RESOURCE_OPENMP_CRITICAL)
        return NAMED(words, "to enter the OpenMP critical section `%s`",
                     "to enter an OpenMP critical section");
    if (resource->kind == RESOURCE_FORTRAN_UNIT && resource->holder_tid == resource->tid)
        return "to do Fortran I/O inside another I/O statement on the same unit";
    if (resource_has(resource, IS_LOCK))
        return fmt_printf(words->fmt, "for %s%s", lock_name(words), held_by(words));
    return resource->kind == RESOURCE_CHILD ? child_wait(words) : file_wait(words);
}

/* Such as a child's standard output and its standard error. */
static bool all_lead_to_one_child(const struct rank *rank, const struct resource *first)
{
    int alike = 0;
    FOR_EACH (const struct resource, other, rank->resources)
        alike += other->tid == first->tid && other->holder_is_child && other->holder_pid == first->holder_pid;
    return alike > first->others;
}

const char *fmt_resource(struct formatter *fmt, const struct outside_wait *wait, bool with_pids)
{
    const struct resource *resource = wait->resource;
    if (resource->kind == RESOURCE_SLEEP)
        return "sleeping";
    const char *others =
        resource->others == 0 ||
                all_lead_to_one_child(snapshot_rank(fmt->state->snapshot, wait->waiter.rank), resource)
            ? ""
            : fmt_printf(fmt, ", or for %d other %s", resource->others,
                         resource->kind == RESOURCE_CHILD
                             ? (resource->others > 1 ? "children" : "child")
                             : (resource->others > 1 ? "descriptors" : "descriptor"));
    return fmt_printf(fmt, "waiting %s%s",
                      object_of_wait(&(struct wording){ fmt, wait, resource, with_pids }), others);
}

static json_t *holder_json(const struct wait_state *state, const struct resource *resource)
{
    if (!resource->holder_pid)
        return resource->holder_has_ended ? json_pack("{sb}", "ended", true) : json_null();
    struct rank_thread holder = outside_wait_holder(state, resource);
    json_t *object = json_pack("{sisbsb}", "pid", resource->holder_pid, "child", resource->holder_is_child,
                               "ended", false);
    if (holder.rank != RESOURCE_NO_RANK)
        json_object_set_new(object, "rank", json_integer(holder.rank));
    if (resource->holder_tid)
        json_object_set_new(object, "thread", json_integer(resource->holder_tid));
    json_put_text(object, "command", resource->holder_command);
    json_put_location(object, holder.thread ? stack_user_location(holder.thread->stack) : NULL);
    return object;
}

static json_t *resource_json(const struct wait_state *state, struct rank_thread waiter,
                             const struct resource *resource)
{
    static const char *const actions[] = {
        [ACTION_WAIT] = "wait",
        [ACTION_READ] = "read",
        [ACTION_WRITE] = "write",
        [ACTION_OPEN_TO_READ] = "open_to_read",
        [ACTION_OPEN_TO_WRITE] = "open_to_write",
        [ACTION_ACCEPT] = "accept",
        [ACTION_CONNECT] = "connect",
    };
    json_t *object = json_pack("{sisisssssosbsbsisbso}", "rank", waiter.rank, "thread", resource->tid, "kind",
                               resource_kind_name(resource->kind), "action", actions[resource->action],
                               "name", json_text(resource->name), "stdin", resource->is_stdin, "timed",
                               resource->is_timed, "others", resource->others, "may_be_slow",
                               outside_wait_of_thread(state, waiter).reason <= REASON_NEEDS_INPUT, "holder",
                               holder_json(state, resource));
    json_put_location(object, stack_user_location(waiter.thread->stack));
    return object;
}

json_t *resources_json(const struct wait_state *state, const rankset *ranks)
{
    json_t *array = json_array();
    FOR_EACH_RANK (i, ranks) {
        const struct rank *rank = snapshot_rank(state->snapshot, i);
        FOR_EACH (const struct resource, resource, rank->resources) {
            struct rank_thread waiter = { i, rank_thread(rank, resource->tid) };
            if (waiter.thread && resource->action != ACTION_HOLD &&
                !rank_state_find_wait(&state->ranks[i], resource->tid))
                json_array_append_new(array, resource_json(state, waiter, resource));
        }
    }
    return array;
}
