#include "cluster/agent_requests.h"

#include "cluster/local_ranks.h"
#include "collect/mpi_rank.h"
#include "collect/translate_ids.h"
#include "mpir/launchers/slurm.h"
#include "snapshot/schema.h"
#include "snapshot/wire.h"

struct world_name {
    const char *id; /* interned */
    int twin;
};

struct post {
    struct collector *collector;
    pid_t launcher_pid;
    char *machine;
    const char *key;
    struct branch *branch; /* as last found */
    GArray *ranks; /* of struct job_rank: the last that it had here. `world` is an index into `worlds` */
    GArray *worlds; /* of struct world_name */
    GVariant *account;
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

struct post *post_new(struct collector *collector, pid_t launcher_pid)
{
    struct post *post = g_new(struct post, 1);
    *post = (struct post){ collector, launcher_pid, identify_machine(),
                           .ranks = g_array_new(FALSE, FALSE, sizeof(struct job_rank)),
                           .worlds = g_array_new(FALSE, FALSE, sizeof(struct world_name)) };
    return post;
}

void post_free(struct post *post)
{
    g_clear_pointer(&post->branch, branch_free);
    g_clear_pointer(&post->account, g_variant_unref);
    g_array_unref(post->ranks);
    g_array_unref(post->worlds);
    g_free(post->machine);
    g_free(post);
}

static void find_branch(struct post *post)
{
    g_clear_pointer(&post->branch, branch_free);
    post->branch = branch_find(post->key, post->launcher_pid);
    post->found_us = g_get_monotonic_time();
    if (post->branch->worlds->len > 0) {
        g_array_set_size(post->ranks, 0);
        g_array_set_size(post->worlds, 0);
    }
    for (guint i = 0; i < post->branch->worlds->len; i++) {
        const struct world *world = post->branch->worlds->pdata[i];
        struct world_name name = { account_world_id(&world->seat), account_twin(post->branch, i) };
        g_array_append_val(post->worlds, name);
        FOR_EACH (struct job_rank, rank, world->ranks) {
            rank->world = (int)i;
            if (rank->presence == RANK_HERE)
                g_array_append_vals(post->ranks, rank, 1);
        }
    }
    g_clear_pointer(&post->account, g_variant_unref);
    post->account = g_variant_ref_sink(account_encode(post->branch));
}

static GVariant *find(struct post *post, G_GNUC_UNUSED GVariant *arguments)
{
    find_branch(post);
    return NULL;
}

GVariant *post_look_arguments(GVariant *layout, const struct collect_options *options)
{
    const struct rank_range all = { 0, SNAPSHOT_MAX_RANKS };
    GVariant *only =
        g_variant_new_fixed_array(G_VARIANT_TYPE("(ii)"), options->only ? (void *)options->only->data : &all,
                                  options->only ? options->only->len : 1, sizeof all);
    return g_variant_new("(@" LAYOUT_FORM "i@a(ii)^aybt)", layout, options->depth, only,
                         options->reader.dll ?: "", options->reader.trust,
                         (guint64)options->reader.data_bytes);
}

/* Its index, or -1. */
static int world_called(const struct post *post, const char *id, int twin)
{
    for (guint i = 0; i < post->worlds->len; i++) {
        const struct world_name *name = &g_array_index(post->worlds, struct world_name, i);
        if (g_str_equal(name->id, id) && name->twin == twin)
            return (int)i;
    }
    return -1;
}

/* This node's ranks, in the order of their seats in the whole job's table. */
struct share {
    struct job *job;
    rankset *seats;
    GArray *worlds; /* of struct world_span */
    int size;
};

static void seat_ranks(const struct post *post, GVariantIter *layout, const rankset *only,
                       struct share *share)
{
    const char *id;
    for (int twin, number, size; g_variant_iter_next(layout, "(^&ayiii)", &id, &twin, &number, &size);
         share->size += size) {
        g_array_set_size(share->worlds, number + 1);
        g_array_index(share->worlds, struct world_span, number) =
            (struct world_span){ number, share->size, size };
        int own = world_called(post, id, twin);
        FOR_EACH (const struct job_rank, found, post->ranks) {
            int seat = share->size + found->world_rank;
            if (found->world != own || found->world_rank >= size || !rankset_has(only, seat))
                continue;
            struct job_rank rank = *found;
            rank.world = number;
            g_array_append_val(share->job->ranks, rank);
            rankset_add(share->seats, seat);
        }
    }
}

static GVariant *look(struct post *post, GVariant *arguments)
{
    g_autoptr(GVariantIter) layout = NULL, ranges = NULL;
    int depth;
    const char *dll;
    gboolean trust;
    guint64 data_bytes;
    g_variant_get(arguments, "(" LAYOUT_FORM "ia(ii)^&aybt)", &layout, &depth, &ranges, &dll, &trust,
                  &data_bytes);
    g_autoptr(rankset) only = rankset_new(), seats = rankset_new();
    for (struct rank_range range; g_variant_iter_next(ranges, "(ii)", &range.first, &range.last);)
        rankset_add_range(only, range);
    if (!post->branch || !here_table_serves(post->ranks, post->found_us, depth))
        find_branch(post);
    SCOPED(job) *job = job_new_empty(NULL);
    g_autoptr(GArray) worlds = g_array_new(FALSE, TRUE, sizeof(struct world_span));
    struct share share = { job, seats, worlds, 0 };
    seat_ranks(post, layout, only, &share);
    if (seats->len == 0 || post->branch->worlds->len == 0)
        return NULL;
    const struct collect_options options = { depth,
                                             NULL,
                                             { *dll ? g_intern_string(dll) : NULL, trust, data_bytes } };
    SCOPED(snapshot) *snapshot = collect_share(job, worlds, post->collector, &options);
    g_autoptr(GBytes) part = wire_encode_share(snapshot, seats, share.size);
    return g_variant_new_from_bytes(G_VARIANT_TYPE_BYTESTRING, part, TRUE);
}

static GVariant *read_mpi_ranks(struct post *post, GVariant *arguments)
{
    gboolean reads_library, trust;
    g_variant_get(arguments, "(bb)", &reads_library, &trust);
    if (!post->branch)
        find_branch(post);
    const struct reader_options library = { .trust = trust };
    GVariantBuilder list = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a(iii)"));
    FOR_EACH (const struct job_rank, rank, post->ranks) {
        struct mpi_rank told = mpi_rank_read(rank, post->collector, reads_library ? &library : NULL);
        g_variant_builder_add(&list, "(iii)", rank->pid, told.rank, told.size);
    }
    return g_variant_builder_end(&list);
}

static GVariant *learn(struct post *post, GVariant *trust)
{
    find_branch(post);
    g_autoptr(GError) error = NULL;
    g_autofree char *path = here_learn(post->ranks, post->collector, g_variant_get_boolean(trust), &error);
    return path || error ? g_variant_new("(b^ay)", path != NULL, path ?: error->message) : NULL;
}

/* Ranks can outlive the daemon by which they were found. A persistent one has other jobs' worlds too. */
static GVariant *send_signal(struct post *post, GVariant *arguments)
{
    g_autoptr(GVariantIter) layout = NULL;
    int number;
    g_variant_get(arguments, SIGNAL_FORM, &layout, &number);
    find_branch(post);
    g_autoptr(GArray) ranks = g_array_new(FALSE, FALSE, sizeof(struct job_rank));
    const char *id;
    for (int twin; g_variant_iter_next(layout, "(^&ayiii)", &id, &twin, NULL, NULL);) {
        int own = world_called(post, id, twin);
        FOR_EACH (const struct job_rank, rank, post->ranks)
            if (rank->world == own)
                g_array_append_vals(ranks, rank, 1);
    }
    g_autofree char *failure = here_signal(ranks, ranks->len, number);
    return failure ? g_variant_new_bytestring(failure) : NULL;
}

static GVariant *list_within(struct post *post, GVariant *selected)
{
    find_branch(post);
    g_autoptr(GHashTable) steps = slurm_jobs_within(g_variant_get_string(selected, NULL));
    GVariantBuilder jobs;
    g_variant_builder_init(&jobs, G_VARIANT_TYPE("a(ss)"));
    GHashTableIter each;
    g_hash_table_iter_init(&each, steps);
    for (void *key, *step; g_hash_table_iter_next(&each, &key, &step);)
        g_variant_builder_add(&jobs, "(ss)", key, step);
    return g_variant_builder_end(&jobs);
}

static GVariant *keep_gate(struct post *post, GVariant *question)
{
    if (!post->branch)
        find_branch(post);
    return porter_answer(question, post->ranks);
}

static const struct verb {
    const char *name;
    const char *form; /* of its arguments */
    GVariant *(*serve)(struct post *post, GVariant *arguments); /* floating, or NULL for nothing */
} verbs[] = {
    { "look", LOOK_FORM, look },    { "ranks", "(bb)", read_mpi_ranks },
    { "learn", "b", learn },        { "signal", SIGNAL_FORM, send_signal },
    { "within", "s", list_within }, { "porter", PORTER_QUESTION_TYPE, keep_gate },
};

GVariant *post_answer(struct post *post, GVariant *question)
{
    const char *name, *key;
    g_autoptr(GVariant) arguments = NULL;
    g_variant_get(question, "(&s&sv)", &name, &key, &arguments);
    if (post->key != g_intern_string(key))
        g_clear_pointer(&post->branch, branch_free);
    post->key = g_intern_string(key);
    GVariant *(*serve)(struct post *, GVariant *) = find;
    for (size_t i = 0; i < G_N_ELEMENTS(verbs); i++)
        if (g_str_equal(name, verbs[i].name) &&
            g_variant_is_of_type(arguments, G_VARIANT_TYPE(verbs[i].form)))
            serve = verbs[i].serve;
    GVariant *result = serve(post, arguments) ?: g_variant_new("()");
    return g_variant_ref_sink(
        g_variant_new("(s^ay@" ACCOUNT_FORM "v)", post->machine, g_get_host_name(), post->account, result));
}
