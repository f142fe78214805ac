#include "cluster/mpir_proxy.h"

#include "common/error.h"
#include "common/fds.h"
#include "common/printable.h"
#include "mpir/hold_protocol.h"

#include "cluster/agent_mpir.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>

#define HEARTBEAT_MS 1000

struct scouting {
    pid_t leader;
    const struct reach_options *reach;
    struct survey *survey; /* NULL until the job has been found */
    GVariant *orders;
    bool wants_porters;
    bool has_porters; /* one answered the last question */
    bool has_warned;
    bool holds_ranks;
};

static bool needs_porters(GVariant *orders)
{
    g_autofree char *gate_name = NULL;
    guint daemon_serial;
    g_variant_get(orders, SCOUT_ORDERS, &gate_name, &daemon_serial, NULL);
    return *gate_name || daemon_serial;
}

/* Between two questions, one silent node can keep us waiting twice. */
static unsigned lease_s(const struct scouting *scouting)
{
    return (unsigned)(2 * reach_timeout(scouting->reach)) + 3;
}

static bool is_porters(GVariant *answer)
{
    return g_variant_is_of_type(answer, G_VARIANT_TYPE(PORTER_ANSWER_TYPE));
}

static void pass_on_output(void *host, void *answer, void *data)
{
    struct scouting *scouting = data;
    if (is_porters(answer)) {
        const char *output;
        g_variant_get(answer, "(a*a*^&ay)", NULL, NULL, &output);
        fputs(output, stderr);
        scouting->has_porters = true;
    } else if (!scouting->has_warned && !g_str_equal(host, g_get_host_name())) {
        print_warning(
            "nodes that are reached through mpiexec, such as %s, hold no rank and start no daemon; set "
            "MPIWHY_VIA to a remote shell",
            (const char *)host);
        scouting->has_warned = true;
    }
}

/* Maps each host that has answered to its answer. NULL when there is nobody to ask. */
static GHashTable *ask_porters(struct scouting *scouting, enum porter_task task)
{
    if (!scouting->survey || !scouting->wants_porters)
        return NULL;
    GHashTable *answers =
        survey_ask(scouting->survey, "porter",
                   g_variant_new(PORTER_QUESTION, task, lease_s(scouting), scouting->orders));
    scouting->has_porters = false;
    if (answers)
        g_hash_table_foreach(answers, pass_on_output, scouting);
    return answers;
}

static void tell_porters(struct scouting *scouting, enum porter_task task)
{
    GHashTable *answers = scouting->has_porters ? ask_porters(scouting, task) : NULL;
    g_clear_pointer(&answers, g_hash_table_unref);
}

enum standing { STANDING_EXPECTED, STANDING_HELD, STANDING_FREE };

/* Maps pids to their standing. NULL for a node without a porter. */
static GHashTable *read_answer(struct scouting *scouting, const char *host, GVariant *answer,
                               GVariantBuilder *aborts)
{
    if (!is_porters(answer))
        return NULL;
    g_autoptr(GVariantIter) visitors = NULL, unexpected = NULL;
    g_variant_get(answer, "(a*a*ay)", &visitors, &unexpected, NULL);
    GHashTable *standings = g_hash_table_new(NULL, NULL);
    pid_t pid;
    while (g_variant_iter_next(unexpected, "i", &pid))
        g_hash_table_insert(standings, GINT_TO_POINTER(pid), GINT_TO_POINTER(STANDING_FREE));
    for (struct gate_visit visit;
         g_variant_iter_next(visitors, "(iii)", &pid, &visit.event, &visit.error_code);) {
        g_hash_table_insert(standings, GINT_TO_POINTER(pid), GINT_TO_POINTER(STANDING_HELD));
        scouting->holds_ranks = true;
        if (visit.event == GATE_ABORT)
            g_variant_builder_add(aborts, SCOUT_ABORT, host, pid, visit.error_code);
    }
    return standings;
}

static void free_standings(void *standings)
{
    g_clear_pointer(&standings, g_hash_table_unref);
}

/* Maps hosts to what read_answer gives. */
static GHashTable *admit_ranks(struct scouting *scouting, GVariantBuilder *aborts)
{
    GHashTable *by_host = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_standings);
    g_autoptr(GHashTable) answers = ask_porters(scouting, PORTER_ADMIT);
    if (!answers)
        return by_host;
    GHashTableIter each;
    g_hash_table_iter_init(&each, answers);
    for (void *host, *answer; g_hash_table_iter_next(&each, &host, &answer);)
        g_hash_table_insert(by_host, host, read_answer(scouting, host, answer, aborts));
    return by_host;
}

/* A node that has not answered may be about to. */
static enum standing standing_of(const struct job_rank *rank, GHashTable *standings_by_host)
{
    void *standings;
    if (!g_hash_table_lookup_extended(standings_by_host, rank->host, NULL, &standings))
        return STANDING_EXPECTED;
    return standings ? GPOINTER_TO_INT(g_hash_table_lookup(standings, GINT_TO_POINTER(rank->pid)))
                     : STANDING_FREE;
}

static void list_ranks(const struct scouting *scouting, GHashTable *standings_by_host, GVariantBuilder *list)
{
    const struct job *job = survey_job(scouting->survey);
    for (guint task = 0; task < job->ranks->len; task++) {
        const struct job_rank *rank = &g_array_index(job->ranks, struct job_rank, task);
        struct mpi_rank told = numbering_get(survey_numbering(scouting->survey), job, task);
        bool was_asked_for = scouting->wants_porters && rank->presence == RANK_ELSEWHERE;
        enum standing standing = was_asked_for ? standing_of(rank, standings_by_host) : STANDING_FREE;
        g_variant_builder_add(list, SCOUT_RANK, rank->presence, rank->world, rank->world_rank, rank->parent,
                              rank->pid, rank->has_mpi || standing == STANDING_HELD, rank->host ?: "",
                              rank->executable ?: "", standing == STANDING_EXPECTED, told.rank, told.size);
    }
}

static bool find_ranks(struct scouting *scouting, GError **error)
{
    scouting->survey = scouting->survey ?: survey_open(scouting->leader, scouting->reach, error);
    SCOPED(snapshot) *table = scouting->survey ? survey_table(scouting->survey, error) : NULL;
    return table;
}

/* Ranks are admitted before they are looked for, so that the report lists each one that is held. */
static GVariant *make_report(struct scouting *scouting)
{
    GVariantBuilder ranks = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE(SCOUT_RANKS_TYPE));
    GVariantBuilder aborts = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a(ayii)"));
    if (!scouting->survey && scouting->wants_porters)
        find_ranks(scouting, NULL);
    g_autoptr(GHashTable) standings = admit_ranks(scouting, &aborts);
    g_autoptr(GError) error = NULL;
    bool found = find_ranks(scouting, &error);
    if (found)
        list_ranks(scouting, standings, &ranks);
    return g_variant_new("(^ayb@a*@a*)", found ? "" : error->message,
                         found && survey_job(scouting->survey)->size_known, g_variant_builder_end(&ranks),
                         g_variant_builder_end(&aborts));
}

static bool report(struct scouting *scouting)
{
    g_clear_pointer(&scouting->orders, g_variant_unref);
    scouting->orders = slate_read(SCOUT_SLATE, SCOUT_ORDERS_TYPE);
    scouting->wants_porters |= needs_porters(scouting->orders);
    return slate_write(SCOUT_SLATE, make_report(scouting)) && int_socket_send(STDIN_FILENO, SCOUT_LOOK);
}

static bool serve_once(struct scouting *scouting)
{
    int message;
    if (poll(&(struct pollfd){ .fd = STDIN_FILENO, .events = POLLIN }, 1, HEARTBEAT_MS) <= 0) {
        tell_porters(scouting, PORTER_WAIT);
        return true;
    }
    if (!int_socket_receive(STDIN_FILENO, &message))
        return false;
    if (message == SCOUT_LOOK)
        return report(scouting);
    if (scouting->holds_ranks)
        tell_porters(scouting, PORTER_RELEASE);
    scouting->holds_ranks = false;
    return true;
}

bool scout_serve(const char *leader, const struct reach_options *reach, GError **error)
{
    guint64 pid;
    if (!leader || !g_ascii_string_to_unsigned(leader, 10, 1, G_MAXINT, &pid, NULL) ||
        fcntl(SCOUT_SLATE, F_GET_SEALS) < 0) {
        g_set_error(error, MPIWHY_ERROR, ERROR_USAGE,
                    "only mpiwhy-run sends a scout; `mpiwhy ranks` lists a job's ranks");
        return false;
    }
    fcntl(SCOUT_SLATE, F_SETFD, FD_CLOEXEC);
    struct scouting scouting = { .leader = (pid_t)pid, .reach = reach };
    while (serve_once(&scouting))
        continue;
    g_clear_pointer(&scouting.survey, survey_free);
    g_clear_pointer(&scouting.orders, g_variant_unref);
    return true;
}
