#include "cluster/multinode.h"

#include "cluster/agent_pool.h"
#include "cluster/agent_requests.h"
#include "cluster/proctable_merge.h"
#include "cluster/select_job.h"
#include "common/error.h"
#include "mpir/launchers/network.h"
#include "mpir/launchers/slurm.h"
#include "scheduler/slurm/steps.h"

/* A look is taken again when it finds a new world or node. */
enum { TRIES_AT_A_CHANGING_JOB = 4 };

struct station {
    struct member member;
    struct node *node; /* NULL for this machine */
    const char *machine; /* interned; NULL until it has answered */
    bool is_alias; /* for a machine that we know under another name */
};

struct multinode {
    struct job *job;
    struct remote_options remote;
    const char *key;
    const char *slurm_job; /* its allocation, if the controller told of it */
    bool has_launcher; /* some node has told of it */
    struct transport *transport;
    struct agent_pool *pool;
    struct agent_context *context;
    struct proctable_merger *merger;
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

static struct station *add_station(struct multinode *multinode, const char *name, struct node *node)
{
    struct station *station = g_new(struct station, 1);
    *station = (struct station){ .member.name = name, .node = node };
    g_ptr_array_add(multinode->stations, station);
    if (node)
        node->data = station;
    return station;
}

static struct station *here(const struct multinode *multinode)
{
    return multinode->stations->pdata[0];
}

static bool is_new(const struct multinode *multinode, const struct remote_host *lead)
{
    return !g_hash_table_contains(multinode->followed, lead->host) &&
           !(lead->is_launcher_host && multinode->has_launcher);
}

static void follow_lead(struct multinode *multinode, const struct remote_host *lead, const char *allocation)
{
    if (!is_new(multinode, lead))
        return;
    g_hash_table_add(multinode->followed, (void *)lead->host);
    struct station *station = here(multinode);
    if (!host_names_match(lead->host, g_get_host_name()))
        station = add_station(
            multinode, lead->host,
            agent_pool_add(multinode->pool, transport_route(multinode->transport, lead, allocation)));
    station->member.is_expected = true;
}

static bool is_new_allocation(const struct multinode *multinode, const char *id, const char *nodes)
{
    return id && nodes && !g_hash_table_contains(multinode->followed, nodes);
}

static void follow_allocation(struct multinode *multinode, const char *id, const char *nodes)
{
    if (!is_new_allocation(multinode, id, nodes))
        return;
    g_autoptr(GArray) berths = steps_list_berths(id, nodes, remote_options_timeout(&multinode->remote),
                                                 multinode->trouble ? NULL : &multinode->trouble);
    FOR_EACH (const struct berth, berth, berths)
        follow_lead(multinode, &(struct remote_host){ .host = berth->host }, berth->allocation);
    g_hash_table_add(multinode->followed, (void *)nodes);
}

static void follow_leads(struct multinode *multinode, const struct node_reply *reply)
{
    follow_allocation(multinode, reply->allocation, reply->allocated_nodes);
    FOR_EACH (const struct remote_host, lead, reply->other_nodes)
        follow_lead(multinode, lead, NULL);
}

/* Only a find may start an agent for the first time, since two agents on one machine cannot both hold a rank.
 */
static bool needs_find(const struct multinode *multinode)
{
    for (guint i = 0; i < multinode->members->len; i++) {
        const struct node_reply *reply = ((struct member *)multinode->members->pdata[i])->reply;
        if (!reply)
            continue;
        if (is_new_allocation(multinode, reply->allocation, reply->allocated_nodes))
            return true;
        FOR_EACH (const struct remote_host, lead, reply->other_nodes)
            if (is_new(multinode, lead))
                return true;
    }
    return false;
}

static void identify(struct multinode *multinode, struct station *station, const char *machine,
                     const char *name)
{
    struct station *known = g_hash_table_lookup(multinode->by_machine, machine);
    station->machine = machine;
    if (known && known != station) {
        known->member.is_expected |= station->member.is_expected;
        station->is_alias = true;
        agent_pool_dismiss(station->node);
        return;
    }
    g_hash_table_insert(multinode->by_machine, (void *)machine, station);
    if (!known && *name && g_hash_table_add(multinode->by_name, (void *)name))
        station->member.name = name;
}

/* False when the answer counts for nothing. */
static bool accept_reply(struct multinode *multinode, struct station *station, GBytes *answer)
{
    const char *machine, *name;
    struct member heard = { 0 };
    bool is_sound = member_accept_reply(&heard, answer, &machine, &name);
    /* Another machine lacks this one's ranks, which must not make them count as exited. */
    if (!is_sound || (station->machine && station->machine != machine)) {
        member_clear(&heard);
        if (station->node)
            agent_pool_reject(station->node, is_sound ? "another machine answered for it, or it has restarted"
                                                      : "its account of the job is out of bounds");
        return false;
    }
    member_clear(&station->member);
    station->member.reply = heard.reply;
    station->member.result = heard.result;
    multinode->answered_us = g_get_monotonic_time();
    identify(multinode, station, machine, name);
    multinode->has_launcher |= station->member.reply->launcher_pid != 0;
    return !station->is_alias;
}

static GVariant *question_new(const struct multinode *multinode, const char *method, GVariant *arguments)
{
    return g_variant_ref_sink(
        g_variant_new(REQUEST_TYPE, method, multinode->key, arguments ?: g_variant_new("()")));
}

static void list_members(struct multinode *multinode)
{
    g_ptr_array_set_size(multinode->members, 0);
    for (guint i = 0; i < multinode->stations->len; i++) {
        struct station *station = multinode->stations->pdata[i];
        station->member.unreachable_reason = station->node ? station->node->unreachable_reason : NULL;
        if (!station->is_alias)
            g_ptr_array_add(multinode->members, &station->member);
    }
}

/* The agents work while we look at this machine. */
static void broadcast_request(struct multinode *multinode, const char *method, GVariant *arguments,
                              int timeout_factor)
{
    g_autoptr(GVariant) request = question_new(multinode, method, arguments),
                        probe = question_new(multinode, "find", NULL);
    bool follows = !g_str_equal(method, "look");
    agent_pool_send(multinode->pool, request, probe, timeout_factor);
    g_autoptr(GVariant) own = agent_requests_handle(multinode->context, request);
    g_autoptr(GBytes) own_bytes = g_variant_get_data_as_bytes(own);
    if (accept_reply(multinode, here(multinode), own_bytes) && follows)
        follow_leads(multinode, here(multinode)->member.reply);
    for (struct node *node; (node = agent_pool_next_reply(multinode->pool));) {
        struct station *station = node->data;
        g_autoptr(GBytes) answer = g_steal_pointer(&node->answer);
        if (accept_reply(multinode, station, answer) && follows)
            follow_leads(multinode, station->member.reply);
    }
    list_members(multinode);
}

GHashTable *multinode_broadcast(struct multinode *multinode, const char *method, GVariant *arguments,
                                int timeout_factor)
{
    broadcast_request(multinode, method, arguments, timeout_factor);
    GHashTable *results =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_variant_unref);
    for (guint i = 0; i < multinode->members->len; i++) {
        const struct member *member = multinode->members->pdata[i];
        if (!member->unreachable_reason && member->result)
            g_hash_table_insert(results, (void *)member->name, g_variant_ref(member->result));
    }
    return results;
}

bool multinode_check_reachable(const struct multinode *multinode, GError **error)
{
    const struct member *first = NULL;
    int count = 0;
    for (guint i = multinode->members->len; i-- > 0;) {
        const struct member *member = multinode->members->pdata[i];
        count += member->unreachable_reason != NULL;
        first = member->unreachable_reason ? member : first;
    }
    g_autofree char *others = count > 1 ? g_strdup_printf(" (nor did %d more)", count - 1) : NULL;
    if (first)
        g_set_error(error, MPIWHY_ERROR, ERROR_FAILED, "%s did not answer%s: %s", first->name, others ?: "",
                    first->unreachable_reason);
    return !first;
}

static bool check_no_trouble(const struct multinode *multinode, GError **error)
{
    if (multinode->trouble)
        g_propagate_error(error, g_error_copy(multinode->trouble));
    return !multinode->trouble;
}

static bool has_live_rank(const struct job *job)
{
    FOR_EACH (const struct job_rank, rank, job->ranks)
        if (rank->id.pid)
            return true;
    return false;
}

static bool fail_as_ended(const struct multinode *multinode, GError **error)
{
    g_set_error(error, MPIWHY_ERROR, ERROR_GONE,
                "job %s ended during the look; `mpiwhy jobs` lists the jobs that are left",
                job_name(multinode->job));
    return false;
}

/* A Slurm job takes our agents with it, so its end looks like silence. */
static bool has_lost_its_allocation(const struct multinode *multinode)
{
    return multinode->slurm_job && !multinode_check_reachable(multinode, NULL) &&
           steps_job_has_ended(multinode->slurm_job, remote_options_timeout(&multinode->remote));
}

static bool call_roll(struct multinode *multinode, GError **error)
{
    const struct node_reply *own = here(multinode)->member.reply;
    if (multinode->job->local_job && multinode->job->local_job->launcher_pid && own && !own->launcher_pid)
        return fail_as_ended(multinode, error);
    if (!proctable_merge(multinode->merger, multinode->members, &here(multinode)->member, multinode->job,
                         error))
        return false;
    if (has_live_rank(multinode->job))
        return true;
    if (has_lost_its_allocation(multinode))
        return fail_as_ended(multinode, error);
    if (check_no_trouble(multinode, error) && multinode_check_reachable(multinode, error))
        g_set_error(error, MPIWHY_ERROR, ERROR_GONE,
                    "job %s has no ranks on any of its nodes; try again if it is starting",
                    job_name(multinode->job));
    return false;
}

bool multinode_find_ranks(struct multinode *multinode, GError **error)
{
    broadcast_request(multinode, "find", NULL, 1);
    return call_roll(multinode, error);
}

bool multinode_signal(struct multinode *multinode, int number, GError **error)
{
    if (!proctable_merger_world_table(multinode->merger) && !multinode_find_ranks(multinode, error))
        return false;
    broadcast_request(
        multinode, "signal",
        g_variant_new("(@" WORLD_TABLE_TYPE "i)", proctable_merger_world_table(multinode->merger), number),
        1);
    for (guint i = 0; i < multinode->members->len; i++) {
        const struct member *member = multinode->members->pdata[i];
        if (!member->unreachable_reason && member->result &&
            g_variant_is_of_type(member->result, G_VARIANT_TYPE_BYTESTRING)) {
            g_set_error_literal(error, MPIWHY_ERROR, ERROR_DENIED, g_variant_get_bytestring(member->result));
            return false;
        }
    }
    return has_lost_its_allocation(multinode) || multinode_check_reachable(multinode, error);
}

struct host_pid multinode_launcher(const struct multinode *multinode)
{
    for (guint i = 0; i < multinode->members->len; i++) {
        const struct member *member = multinode->members->pdata[i];
        if (member->reply && member->reply->launcher_pid)
            return (struct host_pid){ member->name, member->reply->launcher_pid };
    }
    struct allocation step = { 0 };
    if (g_str_has_prefix(multinode->key, SLURM_KEY))
        steps_resolve(multinode->key + strlen(SLURM_KEY), remote_options_timeout(&multinode->remote), &step,
                      NULL);
    return step.srun;
}

struct snapshot *multinode_list_ranks(const struct multinode *multinode)
{
    return snapshot_merge_unread(multinode->members, multinode->job);
}

/*
 * The nodes look at different moments. So the time from the first look to a later one is counted from the
 * last answer of the first to the question of the later, which every node has been watched for at least.
 */
struct snapshot *multinode_inspect(struct multinode *multinode, const struct collect_options *options,
                                   GError **error)
{
    for (int try = 0; try < TRIES_AT_A_CHANGING_JOB; try++) {
        if ((!proctable_merger_world_table(multinode->merger) || needs_find(multinode)) &&
            !multinode_find_ranks(multinode, error))
            return NULL;
        g_autoptr(GVariant) world_table = g_variant_ref(proctable_merger_world_table(multinode->merger));
        gint64 asked_us = g_get_monotonic_time();
        broadcast_request(multinode, "look", agent_requests_inspect_arguments(world_table, options), 1);
        if (!call_roll(multinode, error))
            return NULL;
        if (!g_variant_equal(world_table, proctable_merger_world_table(multinode->merger)) ||
            needs_find(multinode))
            continue;
        struct snapshot *snapshot = snapshot_merge_parts(multinode->members, multinode->job);
        snapshot->time = (multinode->has_looked ? asked_us : multinode->answered_us) * (MILLISECONDS / 1000);
        multinode->has_looked = true;
        return snapshot;
    }
    g_set_error(error, MPIWHY_ERROR, ERROR_FAILED,
                "job %s had other worlds or nodes at each look; try again once it has started",
                job_name(multinode->job));
    return NULL;
}

static bool choose_within(struct multinode *multinode, const char *selected, GError **error)
{
    g_autoptr(GHashTable) results =
        multinode_broadcast(multinode, "within", g_variant_new_string(selected), 1);
    GError *several = NULL;
    multinode->key = within_choose(results, job_name(multinode->job), &several);
    if (several)
        g_propagate_error(error, several);
    else if (!multinode->key && check_no_trouble(multinode, error) &&
             multinode_check_reachable(multinode, error))
        g_set_error(error, MPIWHY_ERROR, ERROR_GONE,
                    "no process of %s has loaded MPI; try again if it is starting", job_name(multinode->job));
    return multinode->key;
}

static bool find_key(struct multinode *multinode, GError **error)
{
    const struct job *job = multinode->job;
    double timeout = remote_options_timeout(&multinode->remote);
    struct allocation allocation;
    multinode->key = job->local_job ? job->local_job->key : NULL;
    if (multinode->key)
        return true;
    if (!(job->local_job
              ? steps_resolve_srun(job->launcher_pid, timeout, &allocation, error)
              : steps_resolve(job->scheduler_id + strlen(SLURM_TARGET), timeout, &allocation, error)))
        return false;
    multinode->slurm_job = allocation.job;
    follow_allocation(multinode, allocation.job, allocation.nodes);
    g_autofree char *key = g_strconcat(SLURM_KEY, allocation.selected, NULL);
    multinode->key = g_intern_string(key);
    return job->local_job || choose_within(multinode, allocation.selected, error);
}

struct multinode *multinode_new(struct job *job, struct rank_cache *rank_cache,
                                const struct remote_options *remote, GError **error)
{
    struct transport *transport = transport_new(remote, job->local_job, error);
    if (!transport)
        return NULL;
    struct multinode *multinode = g_new(struct multinode, 1);
    *multinode = (struct multinode){ .job = job,
                                     .remote = *remote,
                                     .transport = transport,
                                     .pool = agent_pool_new(transport, remote),
                                     .context = agent_context_new(
                                         rank_cache, job->local_job ? job->local_job->launcher_pid : 0),
                                     .merger = proctable_merger_new(job->first_world_name),
                                     .stations = g_ptr_array_new_with_free_func(free_station),
                                     .members = g_ptr_array_new(),
                                     .followed = g_hash_table_new(NULL, NULL),
                                     .by_machine = g_hash_table_new(NULL, NULL),
                                     .by_name = g_hash_table_new(NULL, NULL) };
    add_station(multinode, g_intern_string(g_get_host_name()), NULL);
    if (!find_key(multinode, error))
        g_clear_pointer(&multinode, multinode_free);
    else /* An srun may run outside its step's nodes. */
        here(multinode)->member.is_expected |= !g_str_has_prefix(multinode->key, SLURM_KEY);
    return multinode;
}

void multinode_free(struct multinode *multinode)
{
    agent_pool_free(multinode->pool);
    agent_context_free(multinode->context);
    proctable_merger_free(multinode->merger);
    g_ptr_array_unref(multinode->members);
    g_ptr_array_unref(multinode->stations);
    g_hash_table_unref(multinode->followed);
    g_hash_table_unref(multinode->by_machine);
    g_hash_table_unref(multinode->by_name);
    g_clear_error(&multinode->trouble);
    g_free(multinode);
}
