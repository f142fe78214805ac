/* A large job's file is small, and gives the job's report. */

#include "snapshot/file.h"
#include "tests/diagnose/fake_job.h"
#include "tests/unit/unit.h"

#include <sys/stat.h>
#include <unistd.h>

enum { RANKS = 20000, MOST_BYTES_A_RANK = 250 };

static char *report_of(const struct snapshot *job)
{
    SCOPED(diagnosis) *diagnosis = diagnose(job);
    return fake_report(diagnosis, true);
}

/* Every rank has exchanged messages with both neighbours. Then one waits for the wrong tag. */
static struct snapshot *halo_job(void)
{
    struct snapshot *job = fake_job(RANKS);
    for (int rank = 0; rank < RANKS; rank++) {
        snapshot_rank(job, rank)->id.pid = 1000 + rank;
        rank_queues_set_unknown(&snapshot_rank(job, rank)->queues, "unread");
        for (int step = -1; step <= 1; step += 2) {
            fake_sent(job, rank, WORLD, (rank + RANKS + step) % RANKS, 7);
            if (rank != 1 || step > 0)
                fake_received(job, rank, WORLD, (rank + RANKS + step) % RANKS, 7);
        }
        fake_block(job, rank,
                   rank == 1 ? fake_receive(WORLD, 0, 8)
                             : fake_step(job, rank, WORLD, "MPI_Barrier", RECORD_NONE));
    }
    return job;
}

START_TEST(a_large_job_comes_back_the_same)
{
    SCOPED(snapshot) *job = halo_job();
    g_autofree char *path = NULL;
    close(g_file_open_tmp(NULL, &path, NULL));
    g_autoptr(GError) error = NULL;
    SCOPED(snapshot) *loaded = snapshot_save(job, path, &error) ? snapshot_load(path, 0, &error) : NULL;
    struct stat status;
    ck_assert(stat(path, &status) == 0 && unlink(path) == 0);
    ck_assert_msg(loaded, "%s", error->message);
    ck_assert_int_lt(status.st_size, RANKS * MOST_BYTES_A_RANK);
    g_autofree char *before = report_of(job), *after = report_of(loaded);
    ck_assert(strstr(before, "\"deadlock\"") && strstr(before, "tag-mismatch") && g_str_equal(before, after));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_large_job_comes_back_the_same);
}
