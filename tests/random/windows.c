/* One-sided steps. A window has a block for each member to put its data in. */
#include "interpreter.h"

#include <stdlib.h>

static struct window {
    MPI_Win handle;
    MPI_Comm comm;
    unsigned char *base, *out;
    int bytes; /* of a block */
} windows[SLOTS];

static struct window *window_of(const char *line)
{
    return &windows[number(line, "window")];
}

static void create(const char *line)
{
    struct window *window = window_of(line);
    *window = (struct window){ .comm = comm_of(line), .bytes = number(line, "bytes") };
    MPI_Aint size = (MPI_Aint)window->bytes * size_of(window->comm);
    if (is_kind(line, "allocate")) {
        MPI_Win_allocate(size, 1, MPI_INFO_NULL, window->comm, &window->base, &window->handle);
    } else {
        window->base = new_buffer(size);
        MPI_Win_create(window->base, size, 1, MPI_INFO_NULL, window->comm, &window->handle);
    }
}

/* At most once in an epoch. */
static void put(const char *line)
{
    struct window *window = window_of(line);
    free(window->out);
    window->out = new_buffer((long)window->bytes * stride_of(line));
    fill(window->out, window->bytes, stride_of(line), number(line, "key"));
    MPI_Put(window->out, window->bytes, type_of(line), number(line, "peer"),
            (MPI_Aint)window->bytes * rank_in(window->comm), window->bytes, MPI_BYTE, window->handle);
}

static void check_block(const char *line)
{
    struct window *window = window_of(line);
    check(line, window->base + (long)window->bytes * number(line, "peer"), window->bytes,
          number(line, "key"));
}

static void fence(const char *line)
{
    MPI_Win_fence(number(line, "last") ? MPI_MODE_NOSUCCEED : 0, window_of(line)->handle);
}

static void lock(const char *line)
{
    MPI_Win_lock(is_kind(line, "shared") ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE, number(line, "peer"), 0,
                 window_of(line)->handle);
}

static void flush(const char *line)
{
    MPI_Win_flush(number(line, "peer"), window_of(line)->handle);
}

static void unlock(const char *line)
{
    MPI_Win_unlock(number(line, "peer"), window_of(line)->handle);
}

static void open_epoch(const char *line)
{
    MPI_Group group = group_of(window_of(line)->comm, number(line, "members"));
    (is_kind(line, "post") ? MPI_Win_post : MPI_Win_start)(group, 0, window_of(line)->handle);
    MPI_Group_free(&group);
}

static void close_epoch(const char *line)
{
    (is_kind(line, "wait") ? MPI_Win_wait : MPI_Win_complete)(window_of(line)->handle);
}

static void free_window(const char *line)
{
    MPI_Win_free(&window_of(line)->handle);
}

const struct step window_steps[] = { { "window", create },
                                     { "put", put },
                                     { "check_window", check_block },
                                     { "fence", fence },
                                     { "lock", lock },
                                     { "flush", flush },
                                     { "unlock", unlock },
                                     { "open_epoch", open_epoch },
                                     { "close_epoch", close_epoch },
                                     { "free_window", free_window },
                                     { 0 } };
