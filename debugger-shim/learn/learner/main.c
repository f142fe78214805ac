/* mpiwhy-learner LIBRARY...: loads the libraries in order, and prints a cache entry. */
#include "learn/learner/family_probe.h"
#include "learn/learner/isolation.h"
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

static const struct teacher *const teachers[] = { &mpich_teacher, &ompi_teacher };

static int results = STDOUT_FILENO;
static struct cache_entry entry;

/* One write, and the NUL with it, so that the first rank's word stands if several give up. */
static void report(void)
{
    static char text[CACHE_FILE_BYTES];
    cache_format(&entry, text);
    if (write(results, text, strlen(text) + 1) < 0)
        _exit(EXIT_FAILURE);
}

void give_up(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(entry.failure, sizeof entry.failure, format, arguments);
    va_end(arguments);
    report();
    _exit(EXIT_FAILURE);
}

static const struct teacher *find_teacher(void)
{
    if (!self_symbol(MPI_ANCHOR))
        give_up("it is no MPI library");
    for (size_t i = 0; i < sizeof teachers / sizeof(struct teacher *); i++)
        if (self_symbol(teachers[i]->family->marker))
            return teachers[i];
    give_up("it is made from neither MPICH nor Open MPI");
}

static void report_layout(void)
{
    uint64_t anchor = (uint64_t)self_symbol(MPI_ANCHOR);
    entry.layout = learned;
    for (enum fact fact = NO_FACT + 1; fact < FACT_COUNT; fact++)
        if (fact_is_address(fact))
            entry.layout.value[fact] -= anchor;
    if (!cache_key_of(&self, &entry.key))
        give_up("its libraries cannot be told from others");
    report();
}

int main(int argc, char **argv)
{
    static struct scene first, second;
    results = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    dup2(STDERR_FILENO, STDOUT_FILENO); /* libraries print */
    isolate();
    for (int i = 1; i < argc; i++)
        self_load(argv[i]);
    const struct teacher *teacher = find_teacher();
    teacher->prepare();
    int rank = ranks_start(teacher->ranks);
    bool observing = teacher->ranks == 1 || rank == OBSERVER;
    self_open();
    CALL_MPI(Init, NULL, NULL); /* whose system calls may not expect a signal */
    if (teacher->ranks > 1)
        naps_prepare();

    scene_set_up(&first, 0, rank, teacher->ranks);
    if (observing)
        teacher->learn(&first);
    ranks_meet_asleep();
    scene_take_down(&first, rank);

    scene_set_up(&second, 1, rank, teacher->ranks);
    if (observing) {
        check_scene(&second, &first);
        report_layout();
    }
    ranks_meet_asleep();
    _exit(EXIT_SUCCESS);
}
