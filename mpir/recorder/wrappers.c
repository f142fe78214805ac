/* Turns each line of calls.def into a description and two exported functions, MPI_x and PMPI_x. */
#include "mpir/recorder/fastpath/journal.h"
#include "mpir/recorder/fastpath/poll_loop.h"
#include "mpir/recorder/fastpath/send_recv_wait.h"
#include "mpir/recorder/handlers/handlers.h"
#include "mpir/recorder/intercept.h"
#include "mpir/recorder/stack_switch_stub.h"
#include "mpir/recorder/threads.h"

#pragma GCC diagnostic ignored "-Woverride-init" /* every `_` parameter sets the same, unused position */

// clang-format off
#define ARGUMENT(position, role) \
    ((position) <= NARROW_ARITY ? (word[]){ 0, REGISTERS }[(position) % (NARROW_ARITY + 1)] \
                                : frame->callers_stack[(position) - (NARROW_ARITY + 1)])
#define POSITION(position, role) [ROLE_##role] = (position)

static struct call *after_flush(struct call *call)
{
    journal_flush();
    return call;
}

static bool try_fast_path(struct call *call, int *result_ret)
{
    return call_is(call, POLLS) ? poll_loop_continue(call, result_ret) : cached_call_try_fast(call, result_ret);
}

#define PARAMETERS word argument_1, word argument_2, word argument_3, word argument_4, word argument_5, \
                   word argument_6, struct entry_frame *frame
#define REGISTERS argument_1, argument_2, argument_3, argument_4, argument_5, argument_6
#define ARGUMENTS REGISTERS, frame
#define DECLARE_ARGUMENTS(...) word arguments[CALL_WORDS(ARITY(__VA_ARGS__))] = { 0, EACH(ARGUMENT, __VA_ARGS__) }

/* Only bindings and profilers use the PMPI_ names, and the fast paths cannot find the user's line for
 * those. */
#define HAS_FAST_PATH(traits, is_pmpi) (!(is_pmpi) && ((traits) & COMMON) && ((traits) & (CACHEABLE | POLLS)))

/* Runs the handler for a call that is not in the cache. It is not inlined, so that a cached call need not
 * save its arguments. */
#define UNCACHED(spec, handler, ...) \
    __attribute__((flatten)) NOINLINE static int spec##_uncached(PARAMETERS, struct exported_call *entry, uint64_t site) \
    { \
        DECLARE_ARGUMENTS(__VA_ARGS__); \
        struct call call = { &(spec), arguments, entry->direct, site, threads_current(), entry, .frame = frame }; \
        return handler(after_flush(&call)); \
    }

#define CALL_FROM_FRAME(spec, symbol) \
    { &(spec), arguments, .site = (uint64_t)frame->return_address, .entry = &entry_##symbol, .frame = frame }

/* A COMMON call goes straight to its inlined handler if it can, and any other call goes through intercept().
 * Each route has its own array of arguments, because the first stays in registers only if its address does
 * not escape. */
#define SLOW_PATH(symbol, spec, handler, traits, is_pmpi, ...) \
    static int slow_path_##symbol(PARAMETERS) \
    { \
        if ((traits) & COMMON) { \
            DECLARE_ARGUMENTS(__VA_ARGS__); \
            struct call call = CALL_FROM_FRAME(spec, symbol); \
            if (intercept_enter_direct(&call)) { \
                word status = WORD(&call, status); \
                int result; \
                if (!((traits) & CACHEABLE)) \
                    result = handler(after_flush(&call)); \
                else if (!cached_call_try(&call, &result)) \
                    result = spec##_uncached(ARGUMENTS, &entry_##symbol, call.site); \
                if (HAS_FAST_PATH(traits, is_pmpi) && call.starts_poll_loop && \
                    call.site == (uint64_t)frame->return_address) \
                    poll_loop_begin(&call, status); \
                intercept_leave(&call); \
                return result; \
            } \
        } \
        DECLARE_ARGUMENTS(__VA_ARGS__); \
        return intercept(&entry_##symbol, arguments, frame); \
    }

/* Where there is a fast path, the slow path is not inlined, so that the fast path need not save registers for
 * it. */
#define WRAPPER(symbol, spec, handler, traits, is_pmpi, ...) \
    static struct exported_call entry_##symbol = { &(spec), is_pmpi, { .name = #symbol }, NULL, 0 }; \
    SLOW_PATH(symbol, spec, handler, traits, is_pmpi, __VA_ARGS__) \
    __attribute__((flatten)) NOINLINE static int noinline_##symbol(PARAMETERS) \
    { \
        return slow_path_##symbol(ARGUMENTS); \
    } \
    __attribute__((flatten, used)) static int wrapper_##symbol(PARAMETERS) \
    { \
        if (!HAS_FAST_PATH(traits, is_pmpi)) \
            return slow_path_##symbol(ARGUMENTS); \
        DECLARE_ARGUMENTS(__VA_ARGS__); \
        struct call call = CALL_FROM_FRAME(spec, symbol); \
        int result; \
        return LIKELY(try_fast_path(&call, &result)) ? result : noinline_##symbol(ARGUMENTS); \
    } \
    ENTRY_POINT(symbol, wrapper_##symbol)

#define DEFINE(name, family, handler, traits, ...) \
    static const struct call_spec spec_##name = { \
        "MPI_" #name, "MPI_" #family, on_##handler, traits, ARITY(__VA_ARGS__), { EACH(POSITION, __VA_ARGS__) } \
    }; \
    UNCACHED(spec_##name, on_##handler, __VA_ARGS__) \
    WRAPPER(MPI_##name, spec_##name, on_##handler, traits, false, __VA_ARGS__) \
    WRAPPER(PMPI_##name, spec_##name, on_##handler, traits, true, __VA_ARGS__)

#define CALL(name, handler, traits, ...) DEFINE(name, name, handler, traits, __VA_ARGS__)
#define CALL_AND_C(name, handler, traits, ...) \
    DEFINE(name, name, handler, traits, __VA_ARGS__) \
    DEFINE(name##_c, name, handler, ((traits) & ~(COMMON | CACHEABLE)) | LARGE_COUNT, __VA_ARGS__)
// clang-format on

#include "mpir/recorder/calls.def"
