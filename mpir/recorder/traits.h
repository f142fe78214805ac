/* The traits and the parameter roles of calls.def, for the recorder and for the diagnosis. */
#pragma once

enum call_trait {
    LARGE_COUNT = 1 << 0, /* its counts are 64 bits wide */
    PERSISTENT = 1 << 1,
    SYNCHRONOUS = 1 << 2, /* a send that needs its receive, or a collective that needs every member */
    BUFFERED = 1 << 3,
    TAKES_MESSAGE = 1 << 4,
    ALL_TO_ALL = 1 << 5, /* these three say who needs whose data in a collective */
    FROM_ROOT = 1 << 6,
    TO_ROOT = 1 << 7,
    SAME_GROUP = 1 << 8,
    OTHER_WORLD = 1 << 9, /* connects to processes outside this job */
    PEEKS = 1 << 10, /* a test that leaves the request as it is */
    REMOTE = 1 << 11, /* a flush that completes at the target too */
    FILE_IO = 1 << 12, /* may fail in a healthy program, and calls MPI itself */
    POLLS = 1 << 13, /* returns at once, and says whether something has happened */
    COMMON = 1 << 14, /* called so often that its wrapper gets an inlined copy of the handler */
    CACHEABLE = 1 << 15, /* a common call that the journal can describe */
    NEIGHBORS = 1 << 19, /* a collective among the neighbours in a topology */

    /* Only the diagnosis reads these. */
    FILE_ACCESS = 1 << 16, /* reads or writes a file, without a request */
    DISCONNECTS = 1 << 17, /* frees a communicator, perhaps after a barrier */
    MATCHED_RECEIVE = 1 << 18, /* receives what a call with TAKES_MESSAGE has matched */
};

/* What a parameter means. calls.def names each parameter by one of these, without the prefix. */
enum role {
    ROLE__, /* a parameter that the recorder ignores */
    ROLE_buffer,
    ROLE_count,
    ROLE_type,
    ROLE_peer,
    ROLE_tag,
    ROLE_recv_buffer,
    ROLE_recv_count,
    ROLE_recv_type,
    ROLE_source,
    ROLE_recv_tag,
    ROLE_send_count,
    ROLE_send_type,
    ROLE_send_counts,
    ROLE_send_types,
    ROLE_recv_counts,
    ROLE_recv_types,
    ROLE_root,
    ROLE_root_count,
    ROLE_root_type,
    ROLE_reduction,
    ROLE_comm,
    ROLE_win,
    ROLE_file,
    ROLE_freed_comm,
    ROLE_freed_win,
    ROLE_freed_file, /* pointers to handles, as are the next three */
    ROLE_new_comm,
    ROLE_new_win,
    ROLE_new_file,
    ROLE_new_request,
    ROLE_requests,
    ROLE_request,
    ROLE_status,
    ROLE_flag,
    ROLE_index,
    ROLE_done_count,
    ROLE_group,
    ROLE_remote_group,
    ROLE_peer_comm,
    ROLE_color,
    ROLE_name,
    ROLE_session,
    ROLE_error_code,
    ROLE_lock_type,
    ROLE_assertion,
    ROLE_partitions,
    ROLE_first_partition,
    ROLE_last_partition,
    ROLE_COUNT,
};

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
// clang-format on
