#include "report/first_error.h"

#include "diagnose/first_error.h"
#include "report/format.h"
#include "report/json.h"
#include "report/resources.h"

enum { SHOWN_MESSAGE_CHARACTERS = 100 };

static const char *short_message(struct formatter *fmt, const char *message)
{
    const char *valid = fmt_take(fmt, g_utf8_make_valid(message, (gssize)strcspn(message, "\n")));
    bool is_long = g_utf8_strlen(valid, -1) > SHOWN_MESSAGE_CHARACTERS;
    const char *rest = strchr(message, '\n');
    return fmt_printf(fmt, "%s%s",
                      is_long ? fmt_take(fmt, g_utf8_substring(valid, 0, SHOWN_MESSAGE_CHARACTERS)) : valid,
                      is_long || (rest && rest[1]) ? "..." : "");
}

static const char *name_of(const struct rank_error *error)
{
    static const char *const unknown[] = { [RANK_ERROR_PYTHON] = "an exception",
                                           [RANK_ERROR_CXX] = "a C++ exception",
                                           [RANK_ERROR_SIGNAL] = "a signal (its number is not known)",
                                           [RANK_ERROR_MPI] = "an error" };
    return error->name ?: unknown[error->kind];
}

static const char *describe(struct formatter *fmt, const struct rank_error *error, bool with_message)
{
    const char *message =
        with_message && error->message && *error->message ? short_message(fmt, error->message) : NULL;
    if (error->kind == RANK_ERROR_MPI || error->kind == RANK_ERROR_SIGNAL)
        return fmt_printf(fmt, "got %s%s%s%s", name_of(error),
                          message ? fmt_printf(fmt, " (%s)", message) : "", error->call ? " from " : "",
                          error->call ?: "");
    return fmt_printf(fmt, "%s %s%s%s%s",
                      error->is_unsure                ? "may have raised"
                      : error->kind == RANK_ERROR_CXX ? "threw"
                                                      : "raised",
                      name_of(error), rank_error_ended_thread(error) ? " in a thread" : "",
                      message ? ": " : "", message ?: "");
}

const char *fmt_error(struct formatter *fmt, const struct rank_error *error)
{
    return describe(fmt, error, true);
}

const char *fmt_error_note(struct formatter *fmt, const struct rank_error *error)
{
    if (error->log)
        return fmt_printf(fmt, "this traceback is from the log %s%s", error->log,
                          error->is_unsure ? ", where another rank or an earlier run may have left it" : "");
    if (error->kind == RANK_ERROR_SIGNAL && error->stack)
        return "the signal interrupted this code";
    return error->kind == RANK_ERROR_CXX && !error->stack ? "the stack no longer shows where it was thrown"
                                                          : NULL;
}

/* "ranks 1,3 raised KeyError", or "rank 1 raised KeyError and rank 3 got SIGSEGV". */
static const char *who_met_what(struct formatter *fmt, const struct finding *finding, bool *are_alike_ret)
{
    const struct rank_error *first = finding->error;
    g_autoptr(rankset) alike = rankset_new(), others = rankset_new();
    bool has_one_message = true;
    FOR_EACH_RANK (rank, finding->culprits) {
        const struct rank_error *error = first_error_of(fmt->state, rank);
        bool is_alike =
            error->kind == first->kind && error->name == first->name && error->call == first->call;
        rankset_add(is_alike ? alike : others, rank);
        has_one_message &= !is_alike || error->message == first->message;
    }
    const char *text = fmt_printf(fmt, "%s %s", fmt_ranks(fmt, alike), describe(fmt, first, has_one_message));
    *are_alike_ret = others->len == 0;
    if (*are_alike_ret)
        return text;
    return fmt_printf(fmt, "%s, and %s %s", text, fmt_ranks(fmt, others),
                      rankset_size(others) == 1
                          ? fmt_error(fmt, first_error_of(fmt->state, rankset_first(others)))
                          : "met other errors");
}

static const char *cleanup_code(const struct rank_error *error)
{
    if (error->kind == RANK_ERROR_SIGNAL)
        return "the signal's handler";
    if (error->state == ERROR_HANDLING)
        return error->kind == RANK_ERROR_CXX ? "a catch block" : "the code that handles it";
    if (error->state == ERROR_UNWINDING)
        return error->kind == RANK_ERROR_CXX ? "a destructor" : "cleanup code";
    return NULL;
}

/* Returns what the thread that met the error waits for, if only one rank has met it. */
static struct outside_wait wait_after_error(const struct formatter *fmt, const struct finding *finding)
{
    int rank = rankset_first(finding->culprits);
    const struct thread *thread = rank_thread(snapshot_rank(fmt->state->snapshot, rank), finding->error->tid);
    return thread && rankset_size(finding->culprits) == 1
               ? outside_wait_of_thread(fmt->state, (struct rank_thread){ rank, thread })
               : (struct outside_wait){ 0 };
}

/* "is exiting", "calls MPI_Barrier from a destructor". */
static const char *what_it_does_now(struct formatter *fmt, const struct finding *finding)
{
    const rankset *culprits = finding->culprits;
    const struct rank_error *error = finding->error;
    const struct rank_state *rank_state = &fmt->state->ranks[rankset_first(culprits)];
    const char *is = fmt_plural(culprits, "is", "are"), *code = cleanup_code(error);
    const struct wait *wait = rank_state_find_wait(rank_state, error->tid);
    if (code && wait && wait->call &&
        (error->kind != RANK_ERROR_SIGNAL || rank_error_handler_calls_mpi(error, wait->thread->stack)))
        return fmt_printf(fmt, "called %s from %s", fmt_calls(fmt, culprits), code);
    struct outside_wait outside = wait_after_error(fmt, finding);
    if (code && outside.resource && outside.resource->kind != RESOURCE_SLEEP)
        return fmt_printf(fmt, "%s still in %s, %s", is, code, fmt_resource(fmt, &outside, true));
    if (code)
        return fmt_printf(fmt, "%s still in %s", is, code);
    if (rank_state->activity == ACTIVITY_GONE)
        return fmt_printf(fmt, "%s exited", fmt_plural(culprits, "has", "have"));
    if (error->state == ERROR_UNCAUGHT && !rank_error_ended_thread(error))
        return fmt_printf(fmt, "%s exiting", is);
    if (rank_state->activity == ACTIVITY_OUTSIDE_MPI)
        return fmt_printf(fmt, "%s now outside MPI", is);
    return fmt_printf(fmt, "went on to %s",
                      rank_state->activity == ACTIVITY_FINALIZING ? "MPI_Finalize"
                                                                  : fmt_calls(fmt, culprits));
}

/* In a cycle, a rank may wait for the culprit only through others. */
static const char *who_waits(struct formatter *fmt, const struct finding *finding)
{
    g_autoptr(rankset) others = rankset_new();
    rankset_add_difference(others, finding->directly_blocked, finding->culprits);
    struct finding narrowed = *finding;
    narrowed.directly_blocked = others;
    if (others->len == 0)
        return "";
    if (finding->dep && (cause_has(finding->cause, CULPRIT_HAS_LEFT) || finding->cause == CAUSE_OUTSIDE_MPI))
        return fmt_printf(fmt, ", while %s", fmt_waiters_clause(fmt, &narrowed));
    FOR_EACH_RANK (rank, others)
        if (fmt->state->ranks[rank].waits->len == 0)
            return "";
    return fmt_printf(fmt, ", while %s %s in %s", fmt_ranks(fmt, others), fmt_plural(others, "waits", "wait"),
                      fmt_calls(fmt, others));
}

static const char *python_help(struct formatter *fmt, const struct rank_error *error)
{
    const char *name = error->name ?: "exception";
    if (rank_error_ended_thread(error))
        return fmt_printf(fmt,
                          "see whether the rank needs that thread's work, and fix the %s. An exception ends "
                          "only its own thread, unless `threading.excepthook` calls `MPI.COMM_WORLD.Abort()`",
                          name);
    if (error->state == ERROR_UNCAUGHT)
        return fmt_printf(fmt,
                          "%s the %s. Under `python -m mpi4py SCRIPT`, an exception ends the job instead of "
                          "hanging it",
                          error->is_unsure ? "check in the log that this rank raised" : "fix", name);
    return fmt_printf(
        fmt,
        "fix the %s. Only the rank that raises runs its `except`, `finally` or `with` cleanup "
        "then, so that must not wait for others; print the error and call `MPI.COMM_WORLD.Abort()`",
        name);
}

static const char *help_for(struct formatter *fmt, const struct rank_error *error)
{
    if (error->kind == RANK_ERROR_PYTHON)
        return python_help(fmt, error);
    if (error->kind == RANK_ERROR_MPI)
        return fmt_printf(
            fmt,
            "find why %s failed, and check what it returns. With MPI_ERRORS_ARE_FATAL as the error "
            "handler, an error ends the job instead of hanging it",
            error->call ?: "the call");
    if (error->kind == RANK_ERROR_CXX && error->state == ERROR_UNWINDING)
        return "find what threw it. Only the rank that throws runs its destructors then, so they must not "
               "wait for others while std::uncaught_exceptions() is above 0; catch it and call MPI_Abort";
    if (error->kind == RANK_ERROR_CXX && error->state == ERROR_UNCAUGHT)
        return "nothing caught it, and a terminate or signal handler keeps the job from ending; catch it in "
               "main, print it and call MPI_Abort";
    if (error->kind == RANK_ERROR_CXX)
        return "find what threw it. Only the rank that throws handles it, so the handler must not wait for "
               "others; print the error and call MPI_Abort";
    if (rank_error_is_crash(error))
        return "the rank has crashed, so fix that first. Its handler keeps the job from ending: a handler "
               "may safely call little more than write and _exit, and not malloc, printf or MPI";
    return "a signal can come at any moment, so its handler must not call MPI, malloc or printf; let it set "
           "a flag, on which all ranks then agree";
}

struct explanation first_error_explain(struct formatter *fmt, const struct finding *finding)
{
    bool are_alike;
    const char *who = who_met_what(fmt, finding, &are_alike);
    const char *now = are_alike ? fmt_printf(fmt, "%s and %s", finding->error->message ? "," : "",
                                             what_it_does_now(fmt, finding))
                                : "";
    const char *help = help_for(fmt, finding->error);
    if (first_error_may_be_harmless(fmt->state, rankset_first(finding->culprits), finding->error) &&
        outside_wait_among(fmt->state, finding->culprits).reason == REASON_MAY_BE_SLOW)
        help = fmt_printf(
            fmt,
            "the program may expect this and only be slow, so run mpiwhy again later. If nothing changes, %s",
            help);
    return (struct explanation){ fmt_printf(fmt, "%s%s%s", who, now, who_waits(fmt, finding)),
                                 fmt_help_if_stopped(fmt, finding->culprits) ?: help };
}

/* A traceback that cannot be tied to a rank takes no blame, but the user should hear of it. */
const char *first_error_add_unsure(struct formatter *fmt, const struct finding *finding, const char *help)
{
    FOR_EACH_RANK (rank, finding->culprits) {
        const struct rank_error *error = first_error_of(fmt->state, rank);
        if (error && error->is_unsure && error->log)
            return fmt_printf(fmt, "%s. But first see the traceback in %s: rank %d %s", help, error->log,
                              rank, fmt_error(fmt, error));
    }
    return help;
}

json_t *error_json(const struct rank_error *error)
{
    static const char *const kinds[] = { [RANK_ERROR_PYTHON] = "python",
                                         [RANK_ERROR_CXX] = "c++",
                                         [RANK_ERROR_SIGNAL] = "signal",
                                         [RANK_ERROR_MPI] = "mpi" };
    static const char *const states[] = { [ERROR_UNCAUGHT] = "uncaught",
                                          [ERROR_UNWINDING] = "unwinding",
                                          [ERROR_HANDLING] = "handling",
                                          [ERROR_RETURNED] = "returned" };
    if (!error)
        return NULL;
    json_t *frames = error->stack ? json_locations(error->stack->frames, error->stack->depth) : json_array();
    json_t *object = json_pack("{sssssosbso}", "kind", kinds[error->kind], "state", states[error->state],
                               "name", json_text(error->name), "certain", !error->is_unsure, "stack", frames);
    json_put_text(object, "message", error->message);
    json_put_text(object, "call", error->call);
    json_put_text(object, "log", error->log);
    return object;
}
