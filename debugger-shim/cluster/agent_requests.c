#include "cluster/agent_requests.h"

#include "cluster/local_ranks.h"
#include "cluster/proctable_merge.h"
#include "collect/ended_ranks.h"
#include "collect/local_to_job_ids.h"
#include "collect/mpi_rank.h"
#include "common/procfs.h"
#include "mpir/launchers/job_key.h"
#include "scheduler/scheduler.h"
#include "snapshot/schema.h"
#include "snapshot/wire.h"

struct agent_context {
    struct rank_cache *rank_cache;
    pid_t launcher_pid;
    char *machine_id;
    const char *job_key;
    struct local_job *local_job; /* as it was last found */
    gint64 found_us;
    /* The last worlds that the job had here. Ranks can outlive the daemon through which they were found. */
    GPtrArray *worlds;
    GArray *ranks; /* of struct job_rank: their present ranks. `world` is an index into `worlds` */
};

/* The pid namespace is part of the id, since containers on one kernel have pids of their own. */
static char *read_machine_id(void)
{
    g_autofree char *boot_id = NULL, *pid_namespace = procfs_read_link(getpid(), "ns/pid");
    g_file_get_contents("/proc/sys/kernel/random/boot_id", &boot_id, NULL, NULL);
    g_autofree char *machine = g_strjoin(" ", boot_id ?: "", pid_namespace ?: "", g_get_host_name(), NULL);
    return g_compute_checksum_for_string(G_CHECKSUM_MD5, machine, -1);
}

struct agent_context *agent_context_new(struct rank_cache *rank_cache, pid_t launcher_pid)
{
    struct agent_context *context = g_new(struct agent_context, 1);
    *context = (struct agent_context){ rank_cache, launcher_pid, read_machine_id(), .worlds = worlds_new(),
                                       .ranks = g_array_new(FALSE, FALSE, sizeof(struct job_rank)) };
    return context;
}

void agent_context_free(struct agent_context *context)
{
    g_clear_pointer(&context->local_job, local_job_free);
    g_ptr_array_unref(context->worlds);
    g_array_unref(context->ranks);
    g_free(context->machine_id);
    g_free(context);
}

static void find_local_job(struct agent_context *context)
{
    g_clear_pointer(&context->local_job, local_job_free);
    context->local_job = local_job_find(context->job_key, context->launcher_pid);
    context->found_us = g_get_monotonic_time();
    if (context->local_job->worlds->len == 0)
        return;
    g_ptr_array_unref(context->worlds);
    context->worlds = g_ptr_array_ref(context->local_job->worlds);
    g_array_set_size(context->ranks, 0);
    for (guint i = 0; i < context->worlds->len; i++) {
        FOR_EACH (struct job_rank, rank, ((struct world *)context->worlds->pdata[i])->ranks) {
            rank->id.world = (int)i;
            if (rank->presence == RANK_PRESENT)
                g_array_append_vals(context->ranks, rank, 1);
        }
    }
}

/* Returns the index in `worlds`, or -1. */
static int find_world(const struct agent_context *context, const char *key, int duplicate_index)
{
    for (guint i = 0; i < context->worlds->len; i++) {
        const struct world *world = context->worlds->pdata[i];
        if (world->id.duplicate_index == duplicate_index && g_str_equal(world_id_key(&world->id), key))
            return (int)i;
    }
    return -1;
}

static GVariant *find_jobs(struct agent_context *context, G_GNUC_UNUSED GVariant *arguments)
{
    const char *target = scheduler_target_of_key(context->job_key);
    if (!target)
        return NULL;
    g_autoptr(GHashTable) steps = scheduler_of(target)->find_mpi_jobs(target);
    GVariantBuilder jobs = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a(ss)"));
    GHashTableIter each;
    g_hash_table_iter_init(&each, steps);
    for (void *key, *step; g_hash_table_iter_next(&each, &key, &step);)
        g_variant_builder_add(&jobs, "(ss)", key, step);
    return g_variant_builder_end(&jobs);
}

GVariant *agent_requests_inspect_arguments(GVariant *world_table, const struct collect_options *options)
{
    const struct rank_range all = { 0, SNAPSHOT_MAX_RANKS };
    GVariant *only =
        g_variant_new_fixed_array(G_VARIANT_TYPE("(ii)"), options->only ? (void *)options->only->data : &all,
                                  options->only ? options->only->len : 1, sizeof all);
    return g_variant_new("(@" WORLD_TABLE_TYPE "i@a(ii)^aybt^aay)", world_table, options->depth, only,
                         options->reader.dll ?: "", options->reader.trust,
                         (guint64)options->reader.data_bytes,
                         options->variables ?: (const char *const[]){ NULL });
}

static GVariant *inspect(struct agent_context *context, GVariant *arguments)
{
    g_autoptr(GVariantIter) world_table = NULL, ranges = NULL;
    int depth;
    const char *dll, *key;
    gboolean trust;
    guint64 data_bytes;
    g_autofree const char **variables = NULL;
    g_variant_get(arguments, "(a*ia*^&aybt^a&ay)", &world_table, &depth, &ranges, &dll, &trust, &data_bytes,
                  &variables);
    g_autoptr(rankset) only = rankset_new();
    for (struct rank_range range; g_variant_iter_next(ranges, "(ii)", &range.first, &range.last);)
        rankset_add_range(only, range);
    if (!local_ranks_are_current(context->ranks, context->found_us, depth))
        find_local_job(context);

    /* Lists this node's ranks in the order of their indexes in the whole job's process table. */
    SCOPED(job) *job = job_new_empty(NULL);
    g_autoptr(rankset) indexes = rankset_new();
    g_autoptr(GArray) spans = g_array_new(FALSE, TRUE, sizeof(struct world_span));
    int job_size = 0;
    for (int duplicate_index, number, size;
         g_variant_iter_next(world_table, "(^&ayiii)", &key, &duplicate_index, &number, &size);
         job_size += size) {
        g_array_set_size(spans, number + 1);
        g_array_index(spans, struct world_span, number) = (struct world_span){ number, job_size, size };
        int world = find_world(context, key, duplicate_index);
        FOR_EACH (const struct job_rank, found, context->ranks) {
            int index = job_size + found->id.world_rank;
            if (found->id.world != world || found->id.world_rank >= size || !rankset_has(only, index))
                continue;
            struct job_rank rank = *found;
            rank.id.world = number;
            g_array_append_val(job->ranks, rank);
            rankset_add(indexes, index);
        }
    }
    if (indexes->len == 0 || context->local_job->worlds->len == 0)
        return NULL;

    const struct collect_options options = {
        depth, NULL, { *dll ? g_intern_string(dll) : NULL, trust, data_bytes }, variables
    };
    SCOPED(snapshot) *snapshot = collect(job, spans, context->rank_cache, &options);
    g_autoptr(GBytes) part = wire_encode(snapshot, indexes, job_size);
    return g_variant_new_from_bytes(G_VARIANT_TYPE_BYTESTRING, part, TRUE);
}

static GVariant *read_mpi_ranks(struct agent_context *context, GVariant *arguments)
{
    gboolean reads_library, trust;
    g_variant_get(arguments, "(bb)", &reads_library, &trust);
    const struct reader_options library = { .trust = trust };
    GVariantBuilder list = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a(iii)"));
    FOR_EACH (const struct job_rank, rank, context->ranks) {
        struct mpi_rank read = mpi_rank_read(rank, context->rank_cache, reads_library ? &library : NULL);
        g_variant_builder_add(&list, "(iii)", rank->id.pid, read.rank, read.size);
    }
    return g_variant_builder_end(&list);
}

static GVariant *learn(struct agent_context *context, GVariant *trust)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *path =
        local_ranks_learn(context->ranks, context->rank_cache, g_variant_get_boolean(trust), &error);
    return path || error ? g_variant_new("(b^ay)", path != NULL, path ?: error->message) : NULL;
}

/* Only the worlds in the table are signalled, since a persistent daemon also has other jobs' worlds. */
static GVariant *send_signal(struct agent_context *context, GVariant *arguments)
{
    g_autoptr(GVariantIter) world_table = NULL;
    int number;
    g_variant_get(arguments, "(a*i)", &world_table, &number);
    g_autoptr(GArray) ranks = g_array_new(FALSE, FALSE, sizeof(struct job_rank));
    const char *key;
    for (int duplicate_index;
         g_variant_iter_next(world_table, "(^&ayiii)", &key, &duplicate_index, NULL, NULL);) {
        int world = find_world(context, key, duplicate_index);
        FOR_EACH (const struct job_rank, rank, context->ranks)
            if (rank->id.world == world)
                g_array_append_vals(ranks, rank, 1);
    }
    g_autoptr(GError) error = NULL;
    return local_ranks_signal(ranks, ranks->len, number, &error) ? NULL
                                                                 : g_variant_new_bytestring(error->message);
}

static GVariant *handle_mpir(struct agent_context *context, GVariant *arguments)
{
    return agent_mpir_handle(arguments, context->ranks);
}

static GVariant *read_ended_ranks(struct agent_context *context, G_GNUC_UNUSED GVariant *arguments)
{
    SCOPED(proc_table) *table = proc_table_new();
    struct job_root root = { .launcher = job_key_launcher(context->job_key) };
    root.proc = root.launcher ? local_job_find_root(context->job_key, context->launcher_pid, table) : NULL;
    return root.proc ? ended_ranks_read(root, context->job_key) : NULL;
}

static const struct method {
    const char *arguments_type, *result_type;
    /* Returns a floating value, or NULL for no result. */
    GVariant *(*handle)(struct agent_context *context, GVariant *arguments);
    bool reuses_ranks; /* otherwise the job's processes are found again first */
} methods[] = {
    [AGENT_FIND_RANKS] = { "()", "()", NULL, false },
    [AGENT_FIND_JOBS] = { "()", "a(ss)", find_jobs, false },
    [AGENT_INSPECT] = { "(" WORLD_TABLE_TYPE "ia(ii)aybtaay)", "ay", inspect, true },
    [AGENT_READ_MPI_RANKS] = { "(bb)", "a(iii)", read_mpi_ranks, true },
    [AGENT_LEARN] = { "b", "(bay)", learn, false },
    [AGENT_SIGNAL] = { "(" WORLD_TABLE_TYPE "i)", "ay", send_signal, false },
    [AGENT_MPIR] = { AGENT_MPIR_REQUEST_TYPE, AGENT_MPIR_RESULT_TYPE, handle_mpir, true },
    [AGENT_READ_ENDED_RANKS] = { "()", ENDED_RANKS_TYPE, read_ended_ranks, true },
};

GVariant *agent_requests_new(enum agent_method method, const char *job_key, GVariant *arguments)
{
    return g_variant_ref_sink(g_variant_new(REQUEST_TYPE, method, job_key, arguments ?: g_variant_new("()")));
}

GBytes *agent_requests_handle(struct agent_context *context, GVariant *request)
{
    guint index;
    const char *key;
    g_autoptr(GVariant) arguments = NULL;
    g_variant_get(request, "(u&sv)", &index, &key, &arguments);
    bool is_valid = index < G_N_ELEMENTS(methods) &&
                    g_variant_is_of_type(arguments, G_VARIANT_TYPE(methods[index].arguments_type));
    const struct method *method = &methods[is_valid ? index : AGENT_FIND_RANKS];
    bool is_same_job = context->job_key == g_intern_string(key);
    context->job_key = g_intern_string(key);
    if (!is_same_job || !method->reuses_ranks)
        find_local_job(context);
    GVariant *result = method->handle ? method->handle(context, arguments) : NULL;
    return node_reply_encode(context->machine_id, g_get_host_name(), context->local_job, result);
}

bool agent_requests_is_result(enum agent_method method, GVariant *result)
{
    return g_variant_is_of_type(result, G_VARIANT_TYPE(methods[method].result_type));
}

guint agent_requests_fingerprint(void)
{
    g_autoptr(GString) types = g_string_new(REQUEST_TYPE REPLY_TYPE);
    for (size_t i = 0; i < G_N_ELEMENTS(methods); i++)
        g_string_append_printf(types, "%s%s", methods[i].arguments_type, methods[i].result_type);
    return g_str_hash(types->str);
}
