#include "tests/fuzz/cores.h"

#include "collect/core_proctable.h"
#include "collect/read_rank.h"
#include "common/install_paths.h"
#include "common/library_names.h"

#include <glob.h>

enum { DATA_BYTES = 16 };

static GPtrArray *jobs;
static struct binary_cache *cache;
static const char *dll;

static glob_t list_directory(const char *directory)
{
    g_autofree char *pattern = g_build_filename(directory, "*", NULL);
    glob_t found;
    g_assert(glob(pattern, 0, NULL, &found) == 0);
    return found;
}

size_t cores_job_count(void)
{
    if (jobs)
        return jobs->len;
    jobs = g_ptr_array_new();
    cache = binary_cache_new();
    g_autoptr(GError) error = NULL;
    dll = install_find(INSTALL_LIB, QUEUE_LIBRARY, &error);
    glob_t directories = list_directory(g_getenv("MPIWHY_FUZZ_JOBS"));
    for (char **directory = directories.gl_pathv; *directory && !error; directory++) {
        glob_t cores = list_directory(*directory);
        g_ptr_array_add(jobs, core_proctable_new(cores.gl_pathv, cache, &error));
        globfree(&cores);
    }
    globfree(&directories);
    g_assert_no_error(error);
    return jobs->len;
}

struct process *cores_process(size_t job, int rank)
{
    return ((const struct core_proctable *)jobs->pdata[job])->processes->pdata[rank];
}

struct snapshot *cores_inspect(size_t job, enum collect_depth depth)
{
    job %= cores_job_count();
    const struct core_proctable *proctable = jobs->pdata[job];
    const struct collect_options options = { depth, .reader = { dll, .data_bytes = DATA_BYTES } };
    struct snapshot *snapshot = collect_proctable(proctable->job);
    g_autoptr(GArray) readings = rank_readings_new();
    for (int i = 0; i < snapshot_size(snapshot); i++) {
        SCOPED(queue_reader) *reader = NULL;
        struct rank_reading *reading = read_rank_begin(
            readings, snapshot_rank(snapshot, i), proctable->processes->pdata[i], NULL, &reader, &options);
        reading->sample = process_sample_of_core(reading->process);
        if (depth == COLLECT_PROGRESS) {
            rank_queues_set_unknown(&reading->rank->queues, "a progress check");
            if (reader)
                queue_reader_read_record(reader, true, &reading->rank->queues);
        } else {
            read_rank_copy_queues(reading);
            read_rank_parse_queues(reading);
        }
    }
    g_autoptr(GArray) worlds = world_spans_of(snapshot);
    read_ranks_finish(readings, worlds, snapshot);
    collect_finish(snapshot);
    return snapshot;
}
