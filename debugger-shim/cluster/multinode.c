#include "cluster/multinode.h"

#include "cluster/agent_pool.h"
#include "cluster/agent_requests.h"
#include "cluster/proctable_merge.h"
#include "common/error.h"
#include "mpir/launchers/slurm.h"
#include "mpir/launchers/sockets.h"
#include "scheduler/slurm/select_job.h"
#include "scheduler/slurm/steps.h"

/* A look is taken again when it finds a new world or node. */
enum { TRIES_AT_A_CHANGING_JOB = 4 };

struct station {
    struct member member;
    struct node *node; /* NULL for this machine */
    const char *machine; /* interned; NULL until it has answered */
    bool is_alias; /* for a machine that we know under another name */
};

struct cluster {
    struct job *job;
    struct reach_options reach;
    const char *key;
    const char *slurm_job; /* its allocation, if the controller told of it */
    bool has_launcher; /* some node has told of it */
    struct transport *transport;
    struct fleet *fleet;
    struct post *post;
    struct roll *roll;
    GPtrArray *stations;
    GPtrArray *members; /* of the stations that are no aliases; the first is this machine */
    GHashTable *followed; /* hosts and host lists */
    GHashTable *by_machine, *by_name;
    GError *trouble; /* in following a lead */
    gint64 answered_us; /* when the last answer came */
    bool has_looked;
};

static void free_station(void *data)
{
    member_clear(data);
    g_free(data);
}

static struct station *add_station(struct cluster *cluster, const char *name, struct node *node)
{
    struct station *station = g_new(struct station, 1);
    *station = (struct station){ .member.name = name, .node = node };
    g_ptr_array_add(cluster->stations, station);
    if (node)
        node->data = station;
    return station;
}

static struct station *here(const struct cluster *cluster)
{
    return cluster->stations->pdata[0];
}

static bool is_new(const struct cluster *cluster, const struct lead *lead)
{
    return !g_hash_table_contains(cluster->followed, lead->host) &&
           !(lead->is_launchers && cluster->has_launcher);
}

static void follow_lead(struct cluster *cluster, const struct lead *lead, const char *allocation)
{
    if (!is_new(cluster, lead))
        return;
    g_hash_table_add(cluster->followed, (void *)lead->host);
    struct station *station = here(cluster);
    if (!host_names_agree(lead->host, g_get_host_name()))
        station =
            add_station(cluster, lead->host,
                        fleet_add(cluster->fleet, transport_route(cluster->transport, lead, allocation)));
    station->member.is_expected = true;
}

static bool is_new_allocation(const struct cluster *cluster, const char *id, const char *nodes)
{
    return id && nodes && !g_hash_table_contains(cluster->followed, nodes);
}

static void follow_allocation(struct cluster *cluster, const char *id, const char *nodes)
{
    if (!is_new_allocation(cluster, id, nodes))
        return;
    g_autoptr(GArray) berths = steps_list_berths(id, nodes, reach_timeout(&cluster->reach),
                                                 cluster->trouble ? NULL : &cluster->trouble);
    FOR_EACH (const struct berth, berth, berths)
        follow_lead(cluster, &(struct lead){ .host = berth->host }, berth->allocation);
    g_hash_table_add(cluster->followed, (void *)nodes);
}

static void follow_leads(struct cluster *cluster, const struct account *account)
{
    follow_allocation(cluster, account->allocation, account->allocated_nodes);
    FOR_EACH (const struct lead, lead, account->leads)
        follow_lead(cluster, lead, NULL);
}

/* Only a find may start an agent for the first time, since two agents on one machine cannot both hold a rank.
 */
static bool needs_find(const struct cluster *cluster)
{
    for (guint i = 0; i < cluster->members->len; i++) {
        const struct account *account = ((struct member *)cluster->members->pdata[i])->account;
        if (!account)
            continue;
        if (is_new_allocation(cluster, account->allocation, account->allocated_nodes))
            return true;
        FOR_EACH (const struct lead, lead, account->leads)
            if (is_new(cluster, lead))
                return true;
    }
    return false;
}

static void identify(struct cluster *cluster, struct station *station, const char *machine, const char *name)
{
    struct station *known = g_hash_table_lookup(cluster->by_machine, machine);
    station->machine = machine;
    if (known && known != station) {
        known->member.is_expected |= station->member.is_expected;
        station->is_alias = true;
        fleet_dismiss(station->node);
        return;
    }
    g_hash_table_insert(cluster->by_machine, (void *)machine, station);
    if (!known && *name && g_hash_table_add(cluster->by_name, (void *)name))
        station->member.name = name;
}

/* False when the answer counts for nothing. */
static bool hear(struct cluster *cluster, struct station *station, GBytes *answer)
{
    const char *machine, *name;
    struct member heard = { 0 };
    bool is_sound = member_hear(&heard, answer, &machine, &name);
    /* Another machine lacks this one's ranks, which must not make them count as exited. */
    if (!is_sound || (station->machine && station->machine != machine)) {
        member_clear(&heard);
        if (station->node)
            fleet_reject(station->node, is_sound ? "another machine answered for it, or it has restarted"
                                                 : "its account of the job is out of bounds");
        return false;
    }
    member_clear(&station->member);
    station->member.account = heard.account;
    station->member.result = heard.result;
    cluster->answered_us = g_get_monotonic_time();
    identify(cluster, station, machine, name);
    cluster->has_launcher |= station->member.account->launcher_pid != 0;
    return !station->is_alias;
}

static GVariant *question_new(const struct cluster *cluster, const char *verb, GVariant *arguments)
{
    return g_variant_ref_sink(
        g_variant_new(QUESTION_FORM, verb, cluster->key, arguments ?: g_variant_new("()")));
}

static void list_members(struct cluster *cluster)
{
    g_ptr_array_set_size(cluster->members, 0);
    for (guint i = 0; i < cluster->stations->len; i++) {
        struct station *station = cluster->stations->pdata[i];
        station->member.silence = station->node ? station->node->silence : NULL;
        if (!station->is_alias)
            g_ptr_array_add(cluster->members, &station->member);
    }
}

/* The agents work while we look at this machine. */
static void hold_round(struct cluster *cluster, const char *verb, GVariant *arguments, int patience)
{
    g_autoptr(GVariant) question = question_new(cluster, verb, arguments),
                        probe = question_new(cluster, "find", NULL);
    bool follows = !g_str_equal(verb, "look");
    fleet_ask(cluster->fleet, question, probe, patience);
    g_autoptr(GVariant) own = post_answer(cluster->post, question);
    g_autoptr(GBytes) own_bytes = g_variant_get_data_as_bytes(own);
    if (hear(cluster, here(cluster), own_bytes) && follows)
        follow_leads(cluster, here(cluster)->member.account);
    for (struct node *node; (node = fleet_next(cluster->fleet));) {
        struct station *station = node->data;
        g_autoptr(GBytes) answer = g_steal_pointer(&node->answer);
        if (hear(cluster, station, answer) && follows)
            follow_leads(cluster, station->member.account);
    }
    list_members(cluster);
}

GHashTable *cluster_ask(struct cluster *cluster, const char *verb, GVariant *arguments, int patience)
{
    hold_round(cluster, verb, arguments, patience);
    GHashTable *results =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_variant_unref);
    for (guint i = 0; i < cluster->members->len; i++) {
        const struct member *member = cluster->members->pdata[i];
        if (!member->silence && member->result)
            g_hash_table_insert(results, (void *)member->name, g_variant_ref(member->result));
    }
    return results;
}

bool cluster_check_silence(const struct cluster *cluster, GError **error)
{
    const struct member *first = NULL;
    int count = 0;
    for (guint i = cluster->members->len; i-- > 0;) {
        const struct member *member = cluster->members->pdata[i];
        count += member->silence != NULL;
        first = member->silence ? member : first;
    }
    g_autofree char *others = count > 1 ? g_strdup_printf(" (nor did %d more)", count - 1) : NULL;
    if (first)
        g_set_error(error, MPIWHY_ERROR, ERROR_FAILED, "%s did not answer%s: %s", first->name, others ?: "",
                    first->silence);
    return !first;
}

static bool check_no_trouble(const struct cluster *cluster, GError **error)
{
    if (cluster->trouble)
        g_propagate_error(error, g_error_copy(cluster->trouble));
    return !cluster->trouble;
}

static bool has_live_rank(const struct job *job)
{
    FOR_EACH (const struct job_rank, rank, job->ranks)
        if (rank->pid)
            return true;
    return false;
}

static bool fail_as_ended(const struct cluster *cluster, GError **error)
{
    g_set_error(error, MPIWHY_ERROR, ERROR_GONE,
                "job %s ended during the look; `mpiwhy jobs` lists the jobs that are left",
                job_name(cluster->job));
    return false;
}

/* A Slurm job takes our agents with it, so its end looks like silence. */
static bool has_lost_its_allocation(const struct cluster *cluster)
{
    return cluster->slurm_job && !cluster_check_silence(cluster, NULL) &&
           steps_job_has_ended(cluster->slurm_job, reach_timeout(&cluster->reach));
}

static bool call_roll(struct cluster *cluster, GError **error)
{
    const struct account *own = here(cluster)->member.account;
    if (cluster->job->branch && cluster->job->branch->launcher_pid && own && !own->launcher_pid)
        return fail_as_ended(cluster, error);
    if (!roll_call(cluster->roll, cluster->members, &here(cluster)->member, cluster->job, error))
        return false;
    if (has_live_rank(cluster->job))
        return true;
    if (has_lost_its_allocation(cluster))
        return fail_as_ended(cluster, error);
    if (check_no_trouble(cluster, error) && cluster_check_silence(cluster, error))
        g_set_error(error, MPIWHY_ERROR, ERROR_GONE,
                    "job %s has no ranks on any of its nodes; try again if it is starting",
                    job_name(cluster->job));
    return false;
}

bool cluster_find(struct cluster *cluster, GError **error)
{
    hold_round(cluster, "find", NULL, 1);
    return call_roll(cluster, error);
}

bool cluster_signal(struct cluster *cluster, int number, GError **error)
{
    if (!roll_layout(cluster->roll) && !cluster_find(cluster, error))
        return false;
    hold_round(cluster, "signal", g_variant_new("(@" LAYOUT_FORM "i)", roll_layout(cluster->roll), number),
               1);
    for (guint i = 0; i < cluster->members->len; i++) {
        const struct member *member = cluster->members->pdata[i];
        if (!member->silence && member->result &&
            g_variant_is_of_type(member->result, G_VARIANT_TYPE_BYTESTRING)) {
            g_set_error_literal(error, MPIWHY_ERROR, ERROR_DENIED, g_variant_get_bytestring(member->result));
            return false;
        }
    }
    return has_lost_its_allocation(cluster) || cluster_check_silence(cluster, error);
}

struct whereabouts cluster_launcher(const struct cluster *cluster)
{
    for (guint i = 0; i < cluster->members->len; i++) {
        const struct member *member = cluster->members->pdata[i];
        if (member->account && member->account->launcher_pid)
            return (struct whereabouts){ member->name, member->account->launcher_pid };
    }
    struct allocation step = { 0 };
    if (g_str_has_prefix(cluster->key, SLURM_KEY))
        steps_resolve(cluster->key + strlen(SLURM_KEY), reach_timeout(&cluster->reach), &step, NULL);
    return step.srun;
}

struct snapshot *cluster_table(const struct cluster *cluster)
{
    return roll_table(cluster->members, cluster->job);
}

/*
 * The nodes look at different moments. So the time from the first look to a later one is counted from the
 * last answer of the first to the question of the later, which every node has been watched for at least.
 */
struct snapshot *cluster_look(struct cluster *cluster, const struct collect_options *options, GError **error)
{
    for (int try = 0; try < TRIES_AT_A_CHANGING_JOB; try++) {
        if ((!roll_layout(cluster->roll) || needs_find(cluster)) && !cluster_find(cluster, error))
            return NULL;
        g_autoptr(GVariant) layout = g_variant_ref(roll_layout(cluster->roll));
        gint64 asked_us = g_get_monotonic_time();
        hold_round(cluster, "look", post_look_arguments(layout, options), 1);
        if (!call_roll(cluster, error))
            return NULL;
        if (!g_variant_equal(layout, roll_layout(cluster->roll)) || needs_find(cluster))
            continue;
        struct snapshot *snapshot = roll_merge(cluster->members, cluster->job);
        snapshot->time = (cluster->has_looked ? asked_us : cluster->answered_us) * (MILLISECONDS / 1000);
        cluster->has_looked = true;
        return snapshot;
    }
    g_set_error(error, MPIWHY_ERROR, ERROR_FAILED,
                "job %s had other worlds or nodes at each look; try again once it has started",
                job_name(cluster->job));
    return NULL;
}

static bool choose_within(struct cluster *cluster, const char *selected, GError **error)
{
    g_autoptr(GHashTable) results = cluster_ask(cluster, "within", g_variant_new_string(selected), 1);
    GError *several = NULL;
    cluster->key = within_choose(results, job_name(cluster->job), &several);
    if (several)
        g_propagate_error(error, several);
    else if (!cluster->key && check_no_trouble(cluster, error) && cluster_check_silence(cluster, error))
        g_set_error(error, MPIWHY_ERROR, ERROR_GONE,
                    "no process of %s has loaded MPI; try again if it is starting", job_name(cluster->job));
    return cluster->key;
}

static bool find_key(struct cluster *cluster, GError **error)
{
    const struct job *job = cluster->job;
    double timeout = reach_timeout(&cluster->reach);
    struct allocation allocation;
    cluster->key = job->branch ? job->branch->key : NULL;
    if (cluster->key)
        return true;
    if (!(job->branch ? steps_resolve_srun(job->launcher_pid, timeout, &allocation, error)
                      : steps_resolve(job->step + strlen(SLURM_TARGET), timeout, &allocation, error)))
        return false;
    cluster->slurm_job = allocation.job;
    follow_allocation(cluster, allocation.job, allocation.nodes);
    g_autofree char *key = g_strconcat(SLURM_KEY, allocation.selected, NULL);
    cluster->key = g_intern_string(key);
    return job->branch || choose_within(cluster, allocation.selected, error);
}

struct cluster *cluster_new(struct job *job, struct collector *collector, const struct reach_options *reach,
                            GError **error)
{
    struct transport *transport = transport_new(reach, job->branch, error);
    if (!transport)
        return NULL;
    struct cluster *cluster = g_new(struct cluster, 1);
    *cluster = (struct cluster){ .job = job,
                                 .reach = *reach,
                                 .transport = transport,
                                 .fleet = fleet_new(transport, reach),
                                 .post = post_new(collector, job->branch ? job->branch->launcher_pid : 0),
                                 .roll = roll_new(job->first_world),
                                 .stations = g_ptr_array_new_with_free_func(free_station),
                                 .members = g_ptr_array_new(),
                                 .followed = g_hash_table_new(NULL, NULL),
                                 .by_machine = g_hash_table_new(NULL, NULL),
                                 .by_name = g_hash_table_new(NULL, NULL) };
    add_station(cluster, g_intern_string(g_get_host_name()), NULL);
    if (!find_key(cluster, error))
        g_clear_pointer(&cluster, cluster_free);
    else /* An srun may run outside its step's nodes. */
        here(cluster)->member.is_expected |= !g_str_has_prefix(cluster->key, SLURM_KEY);
    return cluster;
}

void cluster_free(struct cluster *cluster)
{
    fleet_free(cluster->fleet);
    post_free(cluster->post);
    roll_free(cluster->roll);
    g_ptr_array_unref(cluster->members);
    g_ptr_array_unref(cluster->stations);
    g_hash_table_unref(cluster->followed);
    g_hash_table_unref(cluster->by_machine);
    g_hash_table_unref(cluster->by_name);
    g_clear_error(&cluster->trouble);
    g_free(cluster);
}
