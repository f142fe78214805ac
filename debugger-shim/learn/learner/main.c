/* mpiwhy-learner LIBRARY...: loads the libraries in order, and prints a cache entry. */
#include "learn/learner/learner.h"
#include "learn/learner/no_network.h"
#include "learn/learner/no_spin.h"
#include "learn/learner/offset_search.h"
#include "learn/learner/pmi_server.h"
#include "learn/learner/test_pattern.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const struct family_learner *const learners[] = { &mpich_learner, &ompi_learner };

static int result_fd = STDOUT_FILENO;
static struct cached_layout entry;

/* Several ranks may fail at once. Each result is one write that ends in a NUL, so the first is used. */
static void write_result(void)
{
    static char text[CACHE_FILE_BYTES];
    layout_cache_format(&entry, text);
    if (write(result_fd, text, strlen(text) + 1) < 0)
        _exit(EXIT_FAILURE);
}

void fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(entry.failure, sizeof entry.failure, format, arguments);
    va_end(arguments);
    write_result();
    _exit(EXIT_FAILURE);
}

static const struct family_learner *find_learner(void)
{
    if (!self_symbol(MPI_ANCHOR))
        fail("it is not an MPI library");
    for (size_t i = 0; i < sizeof learners / sizeof(struct family_learner *); i++)
        if (self_symbol(learners[i]->family->marker))
            return learners[i];
    fail("it is derived from neither MPICH nor Open MPI");
}

static void write_layout(void)
{
    uint64_t anchor = (uint64_t)self_symbol(MPI_ANCHOR);
    entry.layout = learned;
    for (enum layout_item item = NO_ITEM + 1; item < LAYOUT_ITEM_COUNT; item++)
        if (layout_item_is_address(item))
            entry.layout.value[item] -= anchor;
    if (!layout_key_compute(&self, &entry.key))
        fail("the cache key of its libraries cannot be computed");
    write_result();
}

int main(int argc, char **argv)
{
    static struct test_pattern first, second;
    result_fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    dup2(STDERR_FILENO, STDOUT_FILENO); /* what libraries print must not mix with the result */
    no_network_init();
    for (int i = 1; i < argc; i++)
        self_load(argv[i]);
    const struct family_learner *learner = find_learner();
    learner->prepare();
    int rank = pmi_server_start_ranks(learner->ranks);
    bool observing = learner->ranks == 1 || rank == OBSERVER;
    self_init();
    CALL_MPI(Init, NULL, NULL); /* before no_spin_init, since its system calls may not expect a signal */
    if (learner->ranks > 1)
        no_spin_init();

    test_pattern_set_up(&first, 0, rank, learner->ranks);
    if (observing)
        learner->learn(&first);
    ranks_barrier();
    test_pattern_tear_down(&first, rank);

    test_pattern_set_up(&second, 1, rank, learner->ranks);
    if (observing) {
        verify_layout(&second, &first);
        write_layout();
    }
    ranks_barrier();
    _exit(EXIT_SUCCESS);
}
