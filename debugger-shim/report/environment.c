#include "report/environment.h"

#include "diagnose/network.h"
#include "report/format.h"
#include "report/json.h"

#include <signal.h>

const char *fmt_connection_end(struct formatter *fmt, const struct connection *connection, bool port)
{
    return fmt_printf(fmt, "%s%s%s%s", connection->address,
                      port ? fmt_printf(fmt, " port %d", connection->port) : "",
                      connection->interface ? " over " : "", connection->interface ?: "");
}

const char *fmt_connection(struct formatter *fmt, const struct connection *connection)
{
    return fmt_printf(fmt, "%sa TCP connection to %s %s",
                      connection->daemon ? fmt_printf(fmt, "a daemon, %s, with ", connection->daemon) : "",
                      fmt_connection_end(fmt, connection, true),
                      connection->is_connecting
                          ? "that is still being made"
                          : fmt_printf(fmt, "with %s not acknowledged",
                                       fmt_take(fmt, format_count((int64_t)connection->bytes, "byte"))));
}

const char *fmt_launcher(const struct formatter *fmt)
{
    const struct launcher_id *launcher = &fmt->state->snapshot->launcher;
    return launcher->command ?: g_strcmp0(launcher->kind, "slurm") == 0 ? "srun" : "the launcher";
}

const char *fmt_leftover(struct formatter *fmt, const struct leftover *leftover)
{
    return fmt_printf(fmt, "process %d%s (%s%s)", leftover->pid,
                      leftover->host ? fmt_printf(fmt, " on %s", leftover->host) : "",
                      leftover->is_fork ? "a fork of " : "", leftover->command ?: "unknown");
}

/* Only a rank that calls exit, or returns from main, leaves a last record. */
static bool has_exited_by_itself(const struct rank *rank)
{
    const struct recorder_table *contexts = rank->queues.record[RECORD_CONTEXTS];
    return rank->ending == ENDING_STATUS || (rank->ending != ENDING_SIGNAL && contexts && contexts->len > 0);
}

const char *fmt_ending(struct formatter *fmt, const struct rank *rank)
{
    if (rank->presence == RANK_GONE_OR_LATE)
        return "ended or not started";
    if (rank->ending == ENDING_SIGNAL)
        return fmt_printf(fmt, "been killed by %s", signal_name(rank->ending_number));
    if (rank->ending == ENDING_STATUS)
        return fmt_printf(fmt, "exited with status %d", rank->ending_number);
    if (has_exited_by_itself(rank))
        return "exited";
    return rank->ending == ENDING_NO_RECORD ? "ended with no record of a normal exit" : "ended";
}

const struct oom_kills *rank_oom_kills(const struct snapshot *snapshot, const struct rank *rank)
{
    if (has_exited_by_itself(rank) || (rank->ending == ENDING_SIGNAL && rank->ending_number != SIGKILL))
        return NULL;
    FOR_EACH (const struct oom_kills, kills, snapshot->oom_kills)
        if (!rank->id.host || !kills->host || rank->id.host == kills->host)
            return kills;
    return NULL;
}

const char *fmt_oom_kills(struct formatter *fmt, const struct rank *rank)
{
    const struct oom_kills *kills = rank_oom_kills(fmt->state->snapshot, rank);
    return kills ? fmt_printf(fmt, "the job's cgroup%s%s has had %s, perhaps before this job began",
                              kills->host ? " on " : "", kills->host ?: "",
                              fmt_take(fmt, format_count((int64_t)kills->count, "out-of-memory kill")))
                 : NULL;
}

static json_t *connections_json(const struct snapshot *snapshot)
{
    json_t *list = json_array();
    g_autoptr(GArray) unanswered = network_unanswered(snapshot);
    FOR_EACH (const struct rank_connection, found, unanswered) {
        const struct connection *connection = found->connection;
        json_t *object = json_pack("{sisssosisIsi}", "rank", found->rank, "state",
                                   connection->is_connecting ? "connecting" : "unacknowledged", "address",
                                   json_text(connection->address), "port", connection->port, "bytes",
                                   (json_int_t)connection->bytes, "retries", connection->retries);
        json_put_text(object, "interface", connection->interface);
        json_put_text(object, "daemon", connection->daemon);
        json_array_append_new(list, object);
    }
    return list;
}

static json_t *leftovers_json(const struct snapshot *snapshot)
{
    json_t *list = json_array();
    FOR_EACH (const struct leftover, leftover, snapshot->leftovers)
        json_array_append_new(list, json_pack("{sosisosososb}", "host", json_text(leftover->host), "pid",
                                              leftover->pid, "rank",
                                              leftover->rank < 0 ? json_null() : json_integer(leftover->rank),
                                              "command", json_text(leftover->command), "holds",
                                              json_text(leftover->holds), "fork", leftover->is_fork));
    return list;
}

static json_t *ended_json(const struct snapshot *snapshot)
{
    json_t *list = json_array();
    for (int i = 0; i < snapshot_size(snapshot) && !snapshot->leftovers; i++) {
        const struct rank *rank = snapshot_rank(snapshot, i);
        if (rank->presence != RANK_GONE)
            continue;
        bool is_killed = rank->ending == ENDING_SIGNAL;
        json_t *object = json_pack("{siss}", "rank", i, "how",
                                   is_killed                    ? "killed"
                                   : has_exited_by_itself(rank) ? "exited"
                                                                : "unknown");
        if (is_killed || rank->ending == ENDING_STATUS)
            json_object_set_new(object, is_killed ? "signal" : "status", json_integer(rank->ending_number));
        const struct oom_kills *kills = rank_oom_kills(snapshot, rank);
        if (kills)
            json_object_set_new(object, "oom_kills", json_integer((json_int_t)kills->count));
        json_array_append_new(list, object);
    }
    return list;
}

static json_t *singletons_json(const struct snapshot *snapshot)
{
    const struct rank *rank = snapshot_first_singleton(snapshot);
    json_t *object = json_object();
    if (rank) {
        json_put_text(object, "mpi", rank->mpi_name);
        json_put_text(object, "mpi_library", rank->mpi_library);
        json_put_text(object, "launcher", snapshot->launcher.kind);
        json_put_text(object, "launcher_path", snapshot->launcher.path);
    }
    return object;
}

static void put_unless_empty(json_t *object, const char *key, json_t *value)
{
    if (json_array_size(value) + json_object_size(value) > 0)
        json_object_set(object, key, value);
    json_decref(value);
}

json_t *environment_json(const struct snapshot *snapshot)
{
    json_t *object = json_object();
    put_unless_empty(object, "connections", connections_json(snapshot));
    put_unless_empty(object, "singletons", singletons_json(snapshot));
    put_unless_empty(object, "leftovers", leftovers_json(snapshot));
    put_unless_empty(object, "ended", ended_json(snapshot));
    return object;
}
