#include "cluster/agent_requests.h"

#include "cluster/local_ranks.h"
#include "collect/mpi_rank.h"
#include "collect/translate_ids.h"
#include "mpir/launchers/slurm.h"
#include "snapshot/schema.h"
#include "snapshot/wire.h"

struct agent_context {
    struct rank_cache *rank_cache;
    pid_t launcher_pid;
    char *machine;
    const char *key;
    struct local_job *local_job; /* as last found */
    GArray *ranks; /* of struct job_rank: the last that it had here. `world` is an index into `worlds` */
    GArray *worlds; /* of struct world_id */
    GVariant *reply;
    gint64 found_us;
};

/* Containers on one kernel have pids of their own. */
static char *identify_machine(void)
{
    g_autofree char *boot = NULL, *pids = g_file_read_link("/proc/self/ns/pid", NULL);
    g_file_get_contents("/proc/sys/kernel/random/boot_id", &boot, NULL, NULL);
    g_autofree char *machine = g_strjoin(" ", boot ?: "", pids ?: "", g_get_host_name(), NULL);
    return g_compute_checksum_for_string(G_CHECKSUM_MD5, machine, -1);
}

struct agent_context *agent_context_new(struct rank_cache *rank_cache, pid_t launcher_pid)
{
    struct agent_context *context = g_new(struct agent_context, 1);
    *context = (struct agent_context){ rank_cache, launcher_pid, identify_machine(),
                                       .ranks = g_array_new(FALSE, FALSE, sizeof(struct job_rank)),
                                       .worlds = g_array_new(FALSE, FALSE, sizeof(struct world_id)) };
    return context;
}

void agent_context_free(struct agent_context *context)
{
    g_clear_pointer(&context->local_job, local_job_free);
    g_clear_pointer(&context->reply, g_variant_unref);
    g_array_unref(context->ranks);
    g_array_unref(context->worlds);
    g_free(context->machine);
    g_free(context);
}

static void find_branch(struct agent_context *context)
{
    g_clear_pointer(&context->local_job, local_job_free);
    context->local_job = local_job_find(context->key, context->launcher_pid);
    context->found_us = g_get_monotonic_time();
    if (context->local_job->worlds->len > 0) {
        g_array_set_size(context->ranks, 0);
        g_array_set_size(context->worlds, 0);
    }
    for (guint i = 0; i < context->local_job->worlds->len; i++) {
        const struct world *world = context->local_job->worlds->pdata[i];
        g_array_append_val(context->worlds, world->id);
        FOR_EACH (struct job_rank, rank, world->ranks) {
            rank->id.world = (int)i;
            if (rank->presence == RANK_PRESENT)
                g_array_append_vals(context->ranks, rank, 1);
        }
    }
    g_clear_pointer(&context->reply, g_variant_unref);
    context->reply = g_variant_ref_sink(node_reply_encode(context->local_job));
}

static GVariant *find(struct agent_context *context, G_GNUC_UNUSED GVariant *arguments)
{
    find_branch(context);
    return NULL;
}

GVariant *agent_requests_inspect_arguments(GVariant *world_table, const struct collect_options *options)
{
    const struct rank_range all = { 0, SNAPSHOT_MAX_RANKS };
    GVariant *only =
        g_variant_new_fixed_array(G_VARIANT_TYPE("(ii)"), options->only ? (void *)options->only->data : &all,
                                  options->only ? options->only->len : 1, sizeof all);
    return g_variant_new("(@" WORLD_TABLE_TYPE "i@a(ii)^aybt)", world_table, options->depth, only,
                         options->reader.dll ?: "", options->reader.trust,
                         (guint64)options->reader.data_bytes);
}

/* Its index, or -1. */
static int world_called(const struct agent_context *context, const char *id, int duplicate_index)
{
    for (guint i = 0; i < context->worlds->len; i++) {
        const struct world_id *world = &g_array_index(context->worlds, struct world_id, i);
        if (world->duplicate_index == duplicate_index && g_str_equal(world_id_key(world), id))
            return (int)i;
    }
    return -1;
}

/* This node's ranks, in the order of their seats in the whole job's table. */
struct node_ranks {
    struct job *job;
    rankset *seats;
    GArray *worlds; /* of struct world_span */
    int size;
};

static void seat_ranks(const struct agent_context *context, GVariantIter *world_table, const rankset *only,
                       struct node_ranks *share)
{
    const char *id;
    for (int duplicate_index, number, size;
         g_variant_iter_next(world_table, "(^&ayiii)", &id, &duplicate_index, &number, &size);
         share->size += size) {
        g_array_set_size(share->worlds, number + 1);
        g_array_index(share->worlds, struct world_span, number) =
            (struct world_span){ number, share->size, size };
        int own = world_called(context, id, duplicate_index);
        FOR_EACH (const struct job_rank, found, context->ranks) {
            int seat = share->size + found->id.world_rank;
            if (found->id.world != own || found->id.world_rank >= size || !rankset_has(only, seat))
                continue;
            struct job_rank rank = *found;
            rank.id.world = number;
            g_array_append_val(share->job->ranks, rank);
            rankset_add(share->seats, seat);
        }
    }
}

static GVariant *look(struct agent_context *context, GVariant *arguments)
{
    g_autoptr(GVariantIter) world_table = NULL, ranges = NULL;
    int depth;
    const char *dll;
    gboolean trust;
    guint64 data_bytes;
    g_variant_get(arguments, "(" WORLD_TABLE_TYPE "ia(ii)^&aybt)", &world_table, &depth, &ranges, &dll,
                  &trust, &data_bytes);
    g_autoptr(rankset) only = rankset_new(), seats = rankset_new();
    for (struct rank_range range; g_variant_iter_next(ranges, "(ii)", &range.first, &range.last);)
        rankset_add_range(only, range);
    if (!context->local_job || !local_ranks_are_current(context->ranks, context->found_us, depth))
        find_branch(context);
    SCOPED(job) *job = job_new_empty(NULL);
    g_autoptr(GArray) worlds = g_array_new(FALSE, TRUE, sizeof(struct world_span));
    struct node_ranks share = { job, seats, worlds, 0 };
    seat_ranks(context, world_table, only, &share);
    if (seats->len == 0 || context->local_job->worlds->len == 0)
        return NULL;
    const struct collect_options options = { depth,
                                             NULL,
                                             { *dll ? g_intern_string(dll) : NULL, trust, data_bytes } };
    SCOPED(snapshot) *snapshot = collect_subset(job, worlds, context->rank_cache, &options);
    g_autoptr(GBytes) part = wire_encode(snapshot, seats, share.size);
    return g_variant_new_from_bytes(G_VARIANT_TYPE_BYTESTRING, part, TRUE);
}

static GVariant *read_mpi_ranks(struct agent_context *context, GVariant *arguments)
{
    gboolean reads_library, trust;
    g_variant_get(arguments, "(bb)", &reads_library, &trust);
    if (!context->local_job)
        find_branch(context);
    const struct reader_options library = { .trust = trust };
    GVariantBuilder list = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a(iii)"));
    FOR_EACH (const struct job_rank, rank, context->ranks) {
        struct mpi_rank told = mpi_rank_read(rank, context->rank_cache, reads_library ? &library : NULL);
        g_variant_builder_add(&list, "(iii)", rank->id.pid, told.rank, told.size);
    }
    return g_variant_builder_end(&list);
}

static GVariant *learn(struct agent_context *context, GVariant *trust)
{
    find_branch(context);
    g_autoptr(GError) error = NULL;
    g_autofree char *path =
        local_ranks_learn(context->ranks, context->rank_cache, g_variant_get_boolean(trust), &error);
    return path || error ? g_variant_new("(b^ay)", path != NULL, path ?: error->message) : NULL;
}

/* Ranks can outlive the daemon by which they were found. A persistent one has other jobs' worlds too. */
static GVariant *send_signal(struct agent_context *context, GVariant *arguments)
{
    g_autoptr(GVariantIter) world_table = NULL;
    int number;
    g_variant_get(arguments, SIGNAL_ARGUMENTS_TYPE, &world_table, &number);
    find_branch(context);
    g_autoptr(GArray) ranks = g_array_new(FALSE, FALSE, sizeof(struct job_rank));
    const char *id;
    for (int duplicate_index;
         g_variant_iter_next(world_table, "(^&ayiii)", &id, &duplicate_index, NULL, NULL);) {
        int own = world_called(context, id, duplicate_index);
        FOR_EACH (const struct job_rank, rank, context->ranks)
            if (rank->id.world == own)
                g_array_append_vals(ranks, rank, 1);
    }
    g_autofree char *failure = local_ranks_signal(ranks, ranks->len, number);
    return failure ? g_variant_new_bytestring(failure) : NULL;
}

static GVariant *list_within(struct agent_context *context, GVariant *selected)
{
    find_branch(context);
    g_autoptr(GHashTable) steps = slurm_find_mpi_jobs(g_variant_get_string(selected, NULL));
    GVariantBuilder jobs;
    g_variant_builder_init(&jobs, G_VARIANT_TYPE("a(ss)"));
    GHashTableIter each;
    g_hash_table_iter_init(&each, steps);
    for (void *key, *step; g_hash_table_iter_next(&each, &key, &step);)
        g_variant_builder_add(&jobs, "(ss)", key, step);
    return g_variant_builder_end(&jobs);
}

static GVariant *keep_gate(struct agent_context *context, GVariant *request)
{
    if (!context->local_job)
        find_branch(context);
    return agent_mpir_handle(request, context->ranks);
}

static const struct method {
    const char *name;
    const char *form; /* of its arguments */
    GVariant *(*serve)(struct agent_context *context,
                       GVariant *arguments); /* floating, or NULL for nothing */
} methods[] = {
    { "look", INSPECT_ARGUMENTS_TYPE, look },
    { "ranks", "(bb)", read_mpi_ranks },
    { "learn", "b", learn },
    { "signal", SIGNAL_ARGUMENTS_TYPE, send_signal },
    { "within", "s", list_within },
    { "porter", AGENT_MPIR_REQUEST_TYPE, keep_gate },
};

GVariant *agent_requests_handle(struct agent_context *context, GVariant *request)
{
    const char *name, *key;
    g_autoptr(GVariant) arguments = NULL;
    g_variant_get(request, "(&s&sv)", &name, &key, &arguments);
    if (context->key != g_intern_string(key))
        g_clear_pointer(&context->local_job, local_job_free);
    context->key = g_intern_string(key);
    GVariant *(*serve)(struct agent_context *, GVariant *) = find;
    for (size_t i = 0; i < G_N_ELEMENTS(methods); i++)
        if (g_str_equal(name, methods[i].name) &&
            g_variant_is_of_type(arguments, G_VARIANT_TYPE(methods[i].form)))
            serve = methods[i].serve;
    GVariant *result = serve(context, arguments) ?: g_variant_new("()");
    return g_variant_ref_sink(g_variant_new("(s^ay@" LOCAL_JOB_TYPE "v)", context->machine, g_get_host_name(),
                                            context->reply, result));
}
