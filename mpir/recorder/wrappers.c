/* Turns each line of calls.def into a description and two exported functions, MPI_x and PMPI_x. */
#include "mpir/recorder/entry_point.h"
#include "mpir/recorder/fastpath/cached_call.h"
#include "mpir/recorder/fastpath/journal.h"
#include "mpir/recorder/fastpath/poll_loop.h"
#include "mpir/recorder/handlers/handlers.h"
#include "mpir/recorder/intercept.h"
#include "mpir/recorder/threads.h"

#pragma GCC diagnostic ignored "-Woverride-init" /* every `_` parameter sets the same, unused position */

// clang-format off
#define FOURTEENTH(a, b, c, d, e, f, g, h, i, j, k, l, m, n, ...) n
#define ARITY(...) FOURTEENTH(__VA_ARGS__, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)

/* EACH(f, a, b, c) is f(1, a), f(2, b), f(3, c). */
#define EACH(f, ...) EACH_OF(ARITY(__VA_ARGS__))(f, __VA_ARGS__)
#define EACH_OF(arity) EACH_PASTED(arity)
#define EACH_PASTED(arity) EACH_##arity
#define EACH_1(_, a) _(1, a)
#define EACH_2(_, a, b) EACH_1(_, a), _(2, b)
#define EACH_3(_, a, b, c) EACH_2(_, a, b), _(3, c)
#define EACH_4(_, a, b, c, d) EACH_3(_, a, b, c), _(4, d)
#define EACH_5(_, a, b, c, d, e) EACH_4(_, a, b, c, d), _(5, e)
#define EACH_6(_, a, b, c, d, e, f) EACH_5(_, a, b, c, d, e), _(6, f)
#define EACH_7(_, a, b, c, d, e, f, g) EACH_6(_, a, b, c, d, e, f), _(7, g)
#define EACH_8(_, a, b, c, d, e, f, g, h) EACH_7(_, a, b, c, d, e, f, g), _(8, h)
#define EACH_9(_, a, b, c, d, e, f, g, h, i) EACH_8(_, a, b, c, d, e, f, g, h), _(9, i)
#define EACH_10(_, a, b, c, d, e, f, g, h, i, j) EACH_9(_, a, b, c, d, e, f, g, h, i), _(10, j)
#define EACH_11(_, a, b, c, d, e, f, g, h, i, j, k) EACH_10(_, a, b, c, d, e, f, g, h, i, j), _(11, k)
#define EACH_12(_, a, b, c, d, e, f, g, h, i, j, k, l) EACH_11(_, a, b, c, d, e, f, g, h, i, j, k), _(12, l)
#define EACH_13(_, a, b, c, d, e, f, g, h, i, j, k, l, m) EACH_12(_, a, b, c, d, e, f, g, h, i, j, k, l), _(13, m)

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

/* Only bindings and profilers use the PMPI_ names, and their calls need more than a shortcut does. */
#define HAS_FAST_PATH(traits, is_pmpi) (!(is_pmpi) && ((traits) & COMMON) && ((traits) & (CACHEABLE | POLLS)))

/* The handler of a call that is no repeat, kept apart so that a repeat need not save its arguments. */
#define UNCACHED(spec, handler, ...) \
    __attribute__((flatten)) NOINLINE static int spec##_uncached(PARAMETERS, struct exported_call *entry, uint64_t site) \
    { \
        DECLARE_ARGUMENTS(__VA_ARGS__); \
        struct call call = { &(spec), arguments, entry->direct, site, threads_current(), entry, .frame = frame }; \
        return handler(after_flush(&call)); \
    }

#define CALL_FROM_FRAME(spec, symbol) \
    { &(spec), arguments, .site = (uint64_t)frame->return_address, .entry = &entry_##symbol, .frame = frame }

/* The two ways have an array each, as the plain way's must not escape if it is to stay in registers. */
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

/* Where there is a shortcut, the full way is kept apart, so that the shortcut need not save registers for it. */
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
