/* draw_large_job SHAPE dot|html: prints the picture of a made-up job of 100,000 ranks. */
#include "report/graph/dot.h"
#include "report/html/page.h"
#include "snapshot/wire.h"
#include "tests/diagnose/fake_job.h"
#include "tests/diagnose/halo_job.h"

enum { WIDTH = 400, HEIGHT = 250, RANKS = WIDTH * HEIGHT, BACKLOG = 12, LINES = 20000 };

static void ring(struct snapshot *job, int rank)
{
    fake_block(job, rank, fake_sent(job, rank, WORLD, (rank + 1) % RANKS, 0));
}

static void chain(struct snapshot *job, int rank)
{
    if (rank > 0)
        fake_block(job, rank, fake_receive(WORLD, rank - 1, rank));
}

static void wildcards(struct snapshot *job, int rank)
{
    fake_block(job, rank, fake_receive(WORLD, RECORD_ANY, 0));
}

/* Each pair has a communicator, and a deadlock, of its own. */
static void pairs(struct snapshot *job, int rank)
{
    fake_block(job, rank, fake_receive(fake_comm(job, rank, 2 + rank / 2, rank & ~1, 2), rank ^ 1, 0));
}

/* Nothing repeats: every rank has its own peers, tags and stack. The last is the busy one. */
static void scattered(struct snapshot *job, int rank)
{
    if (rank < RANKS - 1) {
        fake_block(job, rank, fake_receive(WORLD, g_random_int_range(rank + 1, RANKS), 0));
        for (int i = 0; i < BACKLOG; i++)
            fake_listed(job, rank, mqs_pending_sends, WORLD, g_random_int_range(0, RANKS),
                        g_random_int_range(1, 30000));
    }
    const int lines[] = { 1 + rank % LINES / 100, 1 + rank % 100 };
    const struct stack *stack = fake_thread(job, rank)->stack;
    const struct location *frames[3] = { stack->frames[0] };
    for (int i = 0; i < 2; i++)
        frames[2 - i] =
            snapshot_location(job, snapshot_intern_location(job, (struct location){ "search", "app.c", "/app",
                                                                                    lines[i], .offset = i }));
    fake_thread(job, rank)->stack = snapshot_intern_stack(job, frames, 3, true);
    fake_record(job, rank)->site = 0;
}

static void add_variable(struct rank *rank, const char *name, enum variable_kind kind, char *value)
{
    const struct variable variable = { name, .kind = kind, .value = g_intern_string(value),
                                       .scope = "solver" };
    rank->variables = rank->variables ?: g_array_new(FALSE, FALSE, sizeof variable);
    g_array_append_val(rank->variables, variable);
    g_free(value);
}

/* Every other rank has an exception with a message of its own, and no two ranks have the same residual. */
static void errors(struct snapshot *job, int rank)
{
    struct rank *own = snapshot_rank(job, rank);
    add_variable(own, "first", VARIABLE_INTEGER, g_strdup_printf("%d", 64 * rank));
    add_variable(own, "residual", VARIABLE_REAL, g_strdup_printf("%.17g", g_random_double()));
    g_autofree char *message = g_strdup_printf("cell %u is empty", g_random_int());
    if (rank % 2 == 0)
        rank_errors_append(&own->errors,
                           &(struct rank_error){ RANK_ERROR_PYTHON, ERROR_UNCAUGHT, .name = "KeyError",
                                                 .message = g_intern_string(message) });
    else
        fake_block(job, rank, fake_receive(WORLD, rank - 1, 0));
}

static struct snapshot *halo(enum halo_fault fault)
{
    const struct halo_job plan = { WIDTH, HEIGHT, fault };
    SCOPED(snapshot) *scratch = halo_table(&plan);
    struct snapshot *job = halo_table(&plan);
    for (int node = 0; node < halo_nodes(&plan); node++) {
        g_autoptr(GBytes) part = halo_part(&plan, node, scratch);
        if (!wire_merge(job, part, NULL))
            g_error("the part of node %d was refused", node);
    }
    return job;
}

static struct snapshot *job_of(const char *shape)
{
    static const struct {
        const char *name;
        void (*place_rank)(struct snapshot *job, int rank);
    } shapes[] = { { "ring", ring },   { "chain", chain },         { "wildcards", wildcards },
                   { "pairs", pairs }, { "scattered", scattered }, { "errors", errors } };
    if (g_str_equal(shape, "halo"))
        return halo(HALO_WRONG_TAG);
    for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++) {
        if (!g_str_equal(shape, shapes[i].name))
            continue;
        struct snapshot *job = fake_job(RANKS);
        for (int rank = 0; rank < RANKS; rank++)
            shapes[i].place_rank(job, rank);
        return job;
    }
    return NULL;
}

int main(int argc, char **argv)
{
    g_random_set_seed(1);
    SCOPED(snapshot) *job = argc == 3 ? job_of(argv[1]) : NULL;
    if (!job) {
        fputs("usage: draw_large_job halo|ring|chain|wildcards|pairs|scattered|errors dot|html\n", stderr);
        return 2;
    }
    SCOPED(diagnosis) *diagnosis = diagnose(job);
    if (g_str_equal(argv[2], "dot"))
        report_dot(diagnosis, stdout);
    else
        report_html(job, diagnosis, SOURCE_IF_VERIFIED, stdout);
    return 0;
}
