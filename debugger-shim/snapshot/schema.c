#include "snapshot/schema.h"

#include "snapshot/environment.h"
#include "snapshot/resource.h"
#include "snapshot/schema_private.h"

static const struct value_name no_member[] = { { "none", RECORD_NONE }, { 0 } };

/* The formatter is off so that each key has its own line. */
// clang-format off
static const struct value_name owners[] = {
    { "program", OWNER_PROGRAM },
    { "system", OWNER_SYSTEM },
    { "mpi", OWNER_MPI },
    { "recorder", OWNER_RECORDER },
    { 0 },
};

#define ROW struct location
const struct schema location_schema = SCHEMA(NULL,
    FIELD("function", function, TEXT),
    FIELD("file", file, TEXT),
    FIELD("line", line, SIGNED),
    FIELD("module", module, TEXT),
    FIELD("offset", offset, HASH),
    FIELD("built", module_mtime_ns, COUNT),
    FIELD("digest", source_digest, HASH),
    FIELD("python", is_python, BOOL),
    FIELD("owner", owner, ENUM, .names = owners));
#undef ROW

#define CALL_FIELDS(prefix, member) \
    FIELD(prefix "call", member call, TEXT), \
    FIELD(prefix "function", member location.function, TEXT), \
    FIELD(prefix "file", member location.file, TEXT), \
    FIELD(prefix "line", member location.line, SIGNED), \
    FIELD(prefix "module", member location.module, TEXT), \
    FIELD(prefix "offset", member location.offset, HASH), \
    FIELD(prefix "built", member location.module_mtime_ns, COUNT)

#define ROW struct anomaly_call
static const struct schema anomaly_call_schema = SCHEMA(NULL,
    CALL_FIELDS("", ));
#undef ROW

#define ROW struct rank_range
static const struct schema range_schema = SCHEMA(NULL,
    FIELD("first", first, RANK),
    FIELD("last", last, RANK));
#undef ROW

static const struct value_name anomaly_kinds[] = {
    { "gap", ANOMALY_SLOW_COMPUTE }, { "late", ANOMALY_LATE_RANK }, { "call", ANOMALY_SLOW_CALL }, { 0 },
};

#define ROW struct anomaly
static const struct schema anomaly_schema = SCHEMA(anomaly_list_new,
    FIELD("kind", kind, ENUM, .names = anomaly_kinds),
    FIELD("rank", rank, RANK),
    FIELD("pid", pid, INT),
    FIELD("host", host, TEXT),
    CALL_FIELDS("", at.),
    CALL_FIELDS("next_", next.),
    FIELD("time", time, COUNT),
    FIELD("seen", seen_ns, COUNT),
    FIELD("usual", usual_ns, COUNT),
    FIELD("samples", samples, COUNT),
    FIELD("cpu", cpu_ns, COUNT),
    FIELD("repeats", repeats, COUNT),
    FIELD("ongoing", ongoing, BOOL),
    FIELD("maybe_suspended", maybe_suspended, BOOL),
    FIELD("waiting", waiting, ROWS, .schema = &range_schema),
    FIELD("also_late", also_late, ROWS, .schema = &range_schema),
    FIELD("earlier", earlier, ROWS, .schema = &anomaly_call_schema),
    FIELD("stack", stack, ROWS, .schema = &location_schema));
#undef ROW

#define ROW struct node
static const struct schema unreachable_node_schema = SCHEMA(NULL,
    FIELD("host", name, TEXT),
    FIELD("why", unreachable_reason, TEXT));
#undef ROW

#define ROW struct leftover
static const struct schema leftover_schema = SCHEMA(NULL,
    FIELD("host", host, TEXT),
    FIELD("pid", pid, INT),
    FIELD("rank", rank, RANK, .names = no_index),
    FIELD("command", command, TEXT),
    FIELD("holds", holds, TEXT),
    FIELD("fork", is_fork, BOOL));
#undef ROW

#define ROW struct oom_kills
static const struct schema oom_kills_schema = SCHEMA(NULL,
    FIELD("host", host, TEXT),
    FIELD("count", count, COUNT));
#undef ROW

#define ROW struct snapshot
const struct schema snapshot_schema = SCHEMA(NULL,
    FIELD("size_known", size_known, BOOL),
    FIELD("silent_nodes", unreachable_nodes, ROWS, .schema = &unreachable_node_schema),
    FIELD("time", time, COUNT),
    FIELD("watched", observed_ns, COUNT),
    FIELD("launcher", launcher.kind, TEXT),
    FIELD("launcher_command", launcher.command, TEXT),
    FIELD("launcher_path", launcher.path, TEXT),
    FIELD("launcher_mpi", launcher.mpi_name, TEXT),
    FIELD("leftovers", leftovers, ROWS, .schema = &leftover_schema),
    FIELD("oom_kills", oom_kills, ROWS, .schema = &oom_kills_schema),
    FIELD("anomalies", anomalies, ROWS, .schema = &anomaly_schema));
#undef ROW

#define ROW struct thread
static const struct schema thread_schema = SCHEMA(NULL,
    FIELD("tid", tid, INT),
    FIELD("state", state, LETTER),
    FIELD("cpu", cpu_ns, COUNT),
    FIELD("queued", run_delay_ns, COUNT, .is_wire_only = true),
    FIELD("turns", timeslices, COUNT, .is_wire_only = true),
    FIELD("stack", stack, STACK),
    FIELD("idle", is_idle, BOOL),
    FIELD("in_io", is_in_io, BOOL),
    FIELD("watched", observed_ns, COUNT),
    FIELD("watched_cpu", observed_cpu_ns, COUNT));
#undef ROW

static const struct value_name statuses[] = {
    { "pending", mqs_st_pending },
    { "matched", mqs_st_matched },
    { "complete", mqs_st_complete },
    { 0 },
};
static const struct value_name sources[] = {
#define MQSX_SOURCE(constant, bit, name, ...) { name, constant },
#include "mqd/sources.def"
    { 0 },
};
static const struct value_name entry_flags[] = {
    { "peer_unread", MQSX_PEER_UNREAD },         { "tag_unread", MQSX_TAG_UNREAD },
    { "bytes_unread", MQSX_BYTES_UNREAD },       { "internal", MQSX_INTERNAL },
    { "awaits_receiver", MQSX_AWAITS_RECEIVER }, { 0 },
};

#define ROW struct queue_entry
static const struct schema entry_schema = SCHEMA(queue_entries_new,
    FIELD("comm_id", comm_id, HASH),
    FIELD("comm", comm_name, TEXT),
    FIELD("peer", peer, RANK, .names = wildcards, .is_peer = true),
    FIELD("tag", tag, SIGNED, .names = wildcards),
    FIELD("bytes", bytes, SIZE),
    FIELD("status", status, ENUM, .names = statuses),
    FIELD("sources", sources, FLAGS, .names = sources),
    FIELD("flags", flags, FLAGS, .names = entry_flags),
    FIELD("call", call, TEXT),
    FIELD("site", site, SITE),
    FIELD("data", data, DATA),
    FIELD("data_gap", data_unread_reason, TEXT));
#undef ROW

#define ROW struct record_run
static const struct schema run_schema = SCHEMA(NULL,
    FIELD("first", first, RANK, .names = no_member),
    FIELD("stride", stride, SIGNED),
    FIELD("count", count, INT));
#undef ROW

#define ROW struct queue_comm
static const struct schema comm_schema = SCHEMA(queue_comms_new,
    FIELD("id", id, HASH),
    FIELD("name", name, TEXT),
    FIELD("local_rank", local_rank, SIGNED),
    FIELD("size", size, SIGNED),
    FIELD("members", members, ROWS, .schema = &run_schema));
#undef ROW

static const struct value_name error_kinds[] = {
    { "python", RANK_ERROR_PYTHON }, { "c++", RANK_ERROR_CXX }, { "signal", RANK_ERROR_SIGNAL }, { "mpi", RANK_ERROR_MPI }, { 0 },
};

static const struct value_name error_states[] = {
    { "uncaught", ERROR_UNCAUGHT }, { "unwinding", ERROR_UNWINDING }, { "handling", ERROR_HANDLING }, { "returned", ERROR_RETURNED }, { 0 },
};

#define ROW struct rank_error
static const struct schema error_schema = SCHEMA(NULL,
    FIELD("kind", kind, ENUM, .names = error_kinds),
    FIELD("tid", tid, INT),
    FIELD("name", name, TEXT),
    FIELD("message", message, TEXT),
    FIELD("stack", stack, STACK),
    FIELD("state", state, ENUM, .names = error_states),
    FIELD("call", call, TEXT),
    FIELD("operations_since", operations_since, COUNT),
    FIELD("log", log, TEXT),
    FIELD("unsure", is_unsure, BOOL));
#undef ROW

static const struct value_name resource_kinds[] = {
#define RESOURCE(id, name, ...) { name, RESOURCE_##id },
#include "snapshot/resources.def"
    { 0 },
};

static const struct value_name resource_actions[] = {
    { "wait", ACTION_WAIT }, { "read", ACTION_READ }, { "write", ACTION_WRITE },
    { "open_to_read", ACTION_OPEN_TO_READ }, { "open_to_write", ACTION_OPEN_TO_WRITE },
    { "accept", ACTION_ACCEPT }, { "connect", ACTION_CONNECT }, { "hold", ACTION_HOLD }, { 0 },
};

#define ROW struct resource
static const struct schema resource_schema = SCHEMA(NULL,
    FIELD("tid", tid, INT),
    FIELD("kind", kind, ENUM, .names = resource_kinds),
    FIELD("action", action, ENUM, .names = resource_actions),
    FIELD("name", name, TEXT),
    FIELD("stdin", is_stdin, BOOL),
    FIELD("timed", is_timed, BOOL),
    FIELD("alone", is_alone, BOOL),
    FIELD("others", others, INT),
    FIELD("holder_pid", holder_pid, INT),
    FIELD("holder_tid", holder_tid, INT),
    FIELD("holder_rank", holder_rank, RANK, .names = no_index),
    FIELD("holder_command", holder_command, TEXT),
    FIELD("holder_is_child", holder_is_child, BOOL),
    FIELD("holder_has_ended", holder_has_ended, BOOL));
#undef ROW

static const struct value_name variable_kinds[] = {
    { "integer", VARIABLE_INTEGER },
    { "real", VARIABLE_REAL },
    { "boolean", VARIABLE_BOOLEAN },
    { "other", VARIABLE_OTHER },
    { "optimized_out", VARIABLE_OPTIMIZED_OUT },
    { "unreadable", VARIABLE_UNREADABLE },
    { "not_found", VARIABLE_NOT_FOUND },
    { 0 },
};

#define ROW struct variable
static const struct schema variable_schema = SCHEMA(NULL,
    FIELD("name", name, TEXT),
    FIELD("kind", kind, ENUM, .names = variable_kinds),
    FIELD("value", value, TEXT),
    FIELD("tid", tid, INT),
    FIELD("site", site, SITE),
    FIELD("scope", scope, TEXT),
    FIELD("line", line, INT),
    FIELD("requested", is_requested, BOOL),
    FIELD("may_be_unset", may_be_unset, BOOL),
    FIELD("ignores_case", ignores_case, BOOL));
#undef ROW

static const struct value_name network_layers[] = {
    { "unknown", NETWORK_UNKNOWN },
    { "openmpi_tcp", NETWORK_OPENMPI_TCP },
    { "ucx", NETWORK_UCX },
    { "libfabric", NETWORK_LIBFABRIC },
    { "mpich", NETWORK_MPICH },
    { "openmpi_daemon", NETWORK_OPENMPI_DAEMON },
    { "hydra_daemon", NETWORK_HYDRA_DAEMON },
    { 0 },
};

#define ROW struct connection
static const struct schema connection_schema = SCHEMA(NULL,
    FIELD("connecting", is_connecting, BOOL),
    FIELD("accepted", is_accepted, BOOL),
    FIELD("address", address, TEXT),
    FIELD("port", port, INT),
    FIELD("interface", interface, TEXT),
    FIELD("other_interfaces", other_interfaces, TEXT),
    FIELD("bytes", bytes, COUNT),
    FIELD("retries", retries, INT),
    FIELD("transport", layer, ENUM, .names = network_layers),
    FIELD("daemon", daemon, TEXT));
#undef ROW

#define ROW struct listening_port
static const struct schema port_schema = SCHEMA(NULL,
    FIELD("port", port, INT));
#undef ROW

static const struct value_name endings[] = {
    { "unknown", ENDING_UNKNOWN }, { "no_record", ENDING_NO_RECORD }, { "status", ENDING_STATUS }, { "signal", ENDING_SIGNAL }, { 0 },
};

static const struct value_name presences[] = {
    { "present", RANK_PRESENT }, { "gone", RANK_GONE }, { "gone_or_late", RANK_GONE_OR_LATE }, { "unread", RANK_UNREAD }, { 0 },
};

#define ROW struct rank
const struct schema rank_schema = SCHEMA(ranks_new,
    FIELD("world", id.world, INT),
    FIELD("world_rank", id.world_rank, INT),
    FIELD("parent", id.parent, RANK, .names = no_index),
    FIELD("presence", presence, ENUM, .names = presences),
    FIELD("host", id.host, TEXT),
    FIELD("pid", id.pid, INT),
    FIELD("executable", id.executable, TEXT),
    FIELD("has_mpi", id.has_mpi, BOOL),
    FIELD("gap", unread_reason, TEXT),
    FIELD("python_gap", python_unread_reason, TEXT),
    FIELD("time", time, COUNT),
    FIELD("held", stopped_ns, COUNT),
    FIELD("traced", traced, BOOL),
    FIELD("gone_before", gone_before, BOOL),
    FIELD("progressed", progressed, BOOL),
    FIELD("singleton", is_singleton, BOOL),
    FIELD("mpi", mpi_name, TEXT),
    FIELD("mpi_library", mpi_library, TEXT),
    FIELD("ending", ending, ENUM, .names = endings, .is_optional = true),
    FIELD("ending_number", ending_number, INT),
    FIELD("connections", connections, ROWS, .schema = &connection_schema),
    FIELD("ports", ports, ROWS, .schema = &port_schema),
    FIELD("threads", threads, ROWS, .schema = &thread_schema),
    FIELD("errors", errors, ROWS, .schema = &error_schema),
    FIELD("resources", resources, ROWS, .schema = &resource_schema),
    FIELD("variables", variables, ROWS, .schema = &variable_schema),
    FIELD("sends", queues.of[mqs_pending_sends].entries, ROWS, .schema = &entry_schema),
    FIELD("sends_gap", queues.of[mqs_pending_sends].unread_reason, TEXT),
    FIELD("receives", queues.of[mqs_pending_receives].entries, ROWS, .schema = &entry_schema),
    FIELD("receive_sequences", queues.receive_sequences, COUNT),
    FIELD("receives_gap", queues.of[mqs_pending_receives].unread_reason, TEXT),
    FIELD("unexpected", queues.of[mqs_unexpected_messages].entries, ROWS, .schema = &entry_schema),
    FIELD("unexpected_gap", queues.of[mqs_unexpected_messages].unread_reason, TEXT),
    FIELD("comms", queues.comms, ROWS, .schema = &comm_schema),
    FIELD("recorder", queues.record[RECORD_PROCESS], ROWS, .schema = &record_process_schema),
    FIELD("recorder_gap", queues.record_unread_reason, TEXT),
    FIELD("callers", queues.record[RECORD_THREADS], ROWS, .schema = &record_caller_schema),
    FIELD("contexts", queues.record[RECORD_CONTEXTS], ROWS, .schema = &record_context_schema),
    FIELD("runs", queues.record[RECORD_RUNS], ROWS, .schema = &run_schema),
    FIELD("steps", queues.record[RECORD_STEPS], ROWS, .schema = &record_step_schema, .is_shared = true),
    FIELD("histories", queues.histories, ROWS, .schema = &context_history_schema, .is_shared = true),
    FIELD("counts", queues.record[RECORD_COUNTS], ROWS, .schema = &record_counts_schema, .is_shared = true),
    FIELD("count_runs", queues.record[RECORD_COUNT_RUNS], ROWS, .schema = &record_count_run_schema, .is_shared = true),
    FIELD("count_sums", queues.record[RECORD_COUNT_SUMS], ROWS, .schema = &record_count_sums_schema),
    FIELD("channels", queues.record[RECORD_CHANNELS], ROWS, .schema = &record_channel_schema),
    FIELD("last_sends", queues.record[RECORD_SENDS], ROWS, .schema = &record_send_schema),
    FIELD("operations", queues.record[RECORD_OPERATIONS], ROWS, .schema = &record_operation_schema),
    FIELD("spans", queues.record[RECORD_SPANS], ROWS, .schema = &record_span_schema),
    FIELD("earlier_calls", queues.record[RECORD_EARLIER_CALLS], ROWS, .schema = &record_earlier_call_schema),
    FIELD("tallies", queues.record[RECORD_TALLIES], ROWS, .schema = &record_tally_schema),
    FIELD("loops", queues.record[RECORD_LOOPS], ROWS, .schema = &record_loop_schema),
    FIELD("loop_calls", queues.record[RECORD_LOOP_CALLS], ROWS, .schema = &record_loop_call_schema),
    FIELD("past_calls", queues.record[RECORD_PAST_CALLS], ROWS, .schema = &record_past_call_schema));
#undef ROW
// clang-format on
