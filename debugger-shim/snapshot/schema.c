#include "snapshot/schema.h"

#include "snapshot/environment.h"
#include "snapshot/history.h"
#include "snapshot/resource.h"

/* Describes a member of the struct that ROW names at the point of use. */
#define FIELD(name, member, type, ...) \
    { \
        .key = (name), .kind = FIELD_##type, .offset = offsetof(ROW, member), \
        .size = sizeof(((ROW *)0)->member), \
        .is_packed = _Generic(((ROW *)0)->member, struct recorder_table * \
                              : true, default \
                              : false), \
        __VA_ARGS__ \
    }
/* Evaluates to `value`, and fails to compile if that exceeds `max`. */
#define AT_MOST(value, max) ((value) + 0 * sizeof(char[(value) <= (max) ? 1 : -1]))
#define SCHEMA(rows, ...) \
    { \
        AT_MOST(sizeof(ROW), SCHEMA_MAX_ROW_BYTES), (const struct schema_field[]){ __VA_ARGS__, { 0 } }, \
            AT_MOST(sizeof((const struct schema_field[]){ __VA_ARGS__ }) / sizeof(struct schema_field), \
                    SCHEMA_MAX_FIELDS), \
            rows \
    }

static const struct value_name wildcards[] = { { "any", RECORD_ANY }, { "none", RECORD_NONE }, { 0 } };
static const struct value_name no_index[] = { { "none", -1 }, { 0 } };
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

static const struct value_name phases[] = {
    { "before_init", PHASE_BEFORE_INIT }, { "in_init", PHASE_IN_INIT },     { "active", PHASE_ACTIVE },
    { "in_finalize", PHASE_IN_FINALIZE }, { "finalized", PHASE_FINALIZED }, { 0 },
};
static const struct value_name thread_levels[] = {
    { "single", THREADS_SINGLE },
    { "funneled", THREADS_FUNNELED },
    { "serialized", THREADS_SERIALIZED },
    { "multiple", THREADS_MULTIPLE },
    { 0 },
};
static const struct value_name process_flags[] = {
    { "torn", PROCESS_TORN },
    { "lost_track", PROCESS_LOST_TRACK },
    { "forgot_contexts", PROCESS_FORGOT_CONTEXTS },
    { "unknown_abi", PROCESS_UNKNOWN_ABI },
    { "unlisted_sends", PROCESS_UNLISTED_SENDS },
    { "unlisted_receives", PROCESS_UNLISTED_RECEIVES },
    { "timed", PROCESS_TIMED },
    { "callbacks_pending", PROCESS_CALLBACKS_PENDING },
    { "may_revoke", PROCESS_MAY_REVOKE },
    { "has_revoked", PROCESS_HAS_REVOKED },
    { "threaded", PROCESS_THREADED },
    { "watches_python", PROCESS_WATCHES_PYTHON },
    { 0 },
};

#define ROW struct record_process
static const struct schema process_schema = SCHEMA(NULL,
    FIELD("phase", phase, ENUM, .names = phases),
    FIELD("thread_level", thread_level, ENUM, .names = thread_levels),
    FIELD("main_thread", main_thread, SIGNED),
    FIELD("flags", flags, FLAGS, .names = process_flags),
    FIELD("progress", progress, COUNT),
    FIELD("progress_time", progress_time, COUNT));
#undef ROW

static const struct value_name waits[] = {
    { "none", WAIT_NONE }, { "all", WAIT_ALL }, { "any", WAIT_ANY }, { "poll", WAIT_POLL }, { 0 },
};

#define ROW struct record_thread
static const struct schema caller_schema = SCHEMA(NULL,
    FIELD("tid", tid, SIGNED),
    FIELD("wait", wait, ENUM, .names = waits),
    FIELD("call", call, TEXT),
    FIELD("site", site, SITE),
    FIELD("serial", serial, COUNT),
    FIELD("entry_time", entry_time, COUNT),
    FIELD("failed_polls", failed_polls, COUNT),
    FIELD("first_poll_time", first_poll_time, COUNT),
    FIELD("last_poll_time", last_poll_time, COUNT),
    FIELD("poll_call", poll_call, TEXT),
    FIELD("poll_site", poll_site, SITE));
#undef ROW

static const struct value_name context_kinds[] = {
    { "communicator", CONTEXT_COMMUNICATOR },
    { "window", CONTEXT_WINDOW },
    { "file", CONTEXT_FILE },
    { "persistent", CONTEXT_PERSISTENT },
    { "partitioned", CONTEXT_PARTITIONED },
    { "meeting", CONTEXT_MEETING },
    { 0 },
};
static const struct value_name context_flags[] = {
    { "freed", CONTEXT_FREED },
    { "foreign", CONTEXT_FOREIGN },
    { "inexact", CONTEXT_INEXACT },
    { "unlisted", CONTEXT_UNLISTED },
    { "step_failed", CONTEXT_STEP_FAILED },
    { 0 },
};

#define ROW struct record_context
static const struct schema context_schema = SCHEMA(NULL,
    FIELD("id", id, HASH),
    FIELD("name", name, CHARS),
    FIELD("kind", kind, ENUM, .names = context_kinds),
    FIELD("flags", flags, FLAGS, .names = context_flags),
    FIELD("local_rank", local_rank, SIGNED),
    FIELD("size", size, INT),
    FIELD("remote_size", remote_size, INT),
    FIELD("first_run", first_run, INT),
    FIELD("run_count", run_count, INT),
    FIELD("steps", steps, COUNT),
    FIELD("empty_steps", empty_steps, COUNT),
    FIELD("parent_id", parent_id, HASH, .is_wire_only = true),
    FIELD("birth", birth, HASH, .is_wire_only = true),
    FIELD("opened", opened, COUNT, .is_wire_only = true),
    FIELD("closed", closed, COUNT, .is_wire_only = true),
    FIELD("port", port, HASH, .is_wire_only = true),
    FIELD("call", call, TEXT),
    FIELD("site", site, SITE));
#undef ROW

#define ROW struct record_step
static const struct schema step_schema = SCHEMA(NULL,
    FIELD("context", context, INT),
    FIELD("number", number, COUNT),
    FIELD("root", root, SIGNED, .names = wildcards),
    FIELD("reduction", reduction, SIGNED),
    FIELD("bytes", bytes, SIZE),
    FIELD("count", count, SIZE),
    FIELD("type", type, TEXT),
    FIELD("history", history, HASH),
    FIELD("call", call, TEXT),
    FIELD("site", site, SITE));
#undef ROW

static const struct value_name counts_flags[] = { { "types_vary", COUNTS_TYPES_VARY }, { 0 } };

#define ROW struct record_counts
static const struct schema counts_schema = SCHEMA(NULL,
    FIELD("context", context, INT),
    FIELD("flags", flags, FLAGS, .names = counts_flags),
    FIELD("first", first, COUNT),
    FIELD("last", last, COUNT),
    FIELD("stride", stride, COUNT),
    FIELD("first_run", first_run, INT),
    FIELD("send_runs", send_runs, INT),
    FIELD("receive_runs", receive_runs, INT),
    FIELD("sends_listed", sends_listed, INT),
    FIELD("receives_listed", receives_listed, INT),
    FIELD("first_sums", first_sums, INT),
    FIELD("sums_count", sums_count, INT),
    FIELD("call", call, TEXT),
    FIELD("site", site, SITE));
#undef ROW

#define ROW struct record_count_run
static const struct schema count_run_schema = SCHEMA(NULL,
    FIELD("distance", distance, INT),
    FIELD("length", length, INT),
    FIELD("count", count, SIZE),
    FIELD("bytes", bytes, SIZE),
    FIELD("type", type, TEXT));
#undef ROW

#define ROW struct record_count_sums
static const struct schema count_sums_schema = SCHEMA(NULL,
    FIELD("bytes", bytes, HASH),
    FIELD("squares", squares, HASH),
    FIELD("senders", senders, HASH),
    FIELD("receivers", receivers, HASH),
    FIELD("hashes", hashes, HASH));
#undef ROW

#define ROW struct record_channel
static const struct schema channel_schema = SCHEMA(NULL,
    FIELD("context", context, INT),
    FIELD("peer", peer, RANK, .names = wildcards, .is_peer = true),
    FIELD("inexact", inexact, SIGNED),
    FIELD("sent", sent.count, COUNT),
    FIELD("sent_tags", sent.tags, COUNT),
    FIELD("sent_hashes", sent.hashes, HASH),
    FIELD("received", received.count, COUNT),
    FIELD("received_tags", received.tags, COUNT),
    FIELD("received_hashes", received.hashes, HASH));
#undef ROW

static const struct value_name operation_kinds[] = {
    { "send", OPERATION_SEND },     { "receive", OPERATION_RECEIVE },
    { "probe", OPERATION_PROBE },   { "collective", OPERATION_COLLECTIVE },
    { "lock", OPERATION_LOCK },     { "drain", OPERATION_DRAIN },
    { "opaque", OPERATION_OPAQUE }, { 0 },
};
static const struct value_name operation_flags[] = {
    { "synchronous", OPERATION_SYNCHRONOUS },
    { "buffered", OPERATION_BUFFERED },
    { "unready", OPERATION_UNREADY },
    { "cancelled", OPERATION_CANCELLED },
    { "needs_all", OPERATION_NEEDS_ALL },
    { "needs_peer", OPERATION_NEEDS_PEER },
    { "lazy", OPERATION_LAZY },
    { "exclusive", OPERATION_EXCLUSIVE },
    { "granted", OPERATION_GRANTED },
    { "used", OPERATION_USED },
    { "contiguous", OPERATION_CONTIGUOUS },
    { "done", OPERATION_DONE },
    { 0 },
};

#define ROW struct record_send
static const struct schema send_schema = SCHEMA(NULL,
    FIELD("context", context, INT),
    FIELD("peer", peer, RANK, .names = wildcards, .is_peer = true),
    FIELD("tag", tag, SIGNED, .names = wildcards),
    FIELD("flags", flags, FLAGS, .names = operation_flags),
    FIELD("first_sequence", first_sequence, COUNT),
    FIELD("sequence", sequence, COUNT),
    FIELD("count", count, COUNT),
    FIELD("alike", alike, COUNT),
    FIELD("bytes", bytes, SIZE),
    FIELD("call", call, TEXT),
    FIELD("site", site, SITE));
#undef ROW

#define ROW struct record_operation
static const struct schema operation_schema = SCHEMA(NULL,
    FIELD("context", context, INT, .names = no_index),
    FIELD("kind", kind, ENUM, .names = operation_kinds),
    FIELD("flags", flags, FLAGS, .names = operation_flags),
    FIELD("peer", peer, RANK, .names = wildcards, .is_peer = true),
    FIELD("local_peer", local_peer, SIGNED, .names = wildcards),
    FIELD("tag", tag, SIGNED, .names = wildcards),
    FIELD("waiter", waiter, SIGNED),
    FIELD("sequence", sequence, COUNT),
    FIELD("ordinal", ordinal, COUNT),
    FIELD("bytes", bytes, SIZE),
    FIELD("call", call, TEXT),
    FIELD("site", site, SITE));
#undef ROW

#define ROW struct record_past_call
static const struct schema past_call_schema = SCHEMA(NULL,
    FIELD("context", context, INT, .names = no_index),
    FIELD("kind", kind, ENUM, .names = operation_kinds),
    FIELD("peer", peer, RANK, .names = wildcards, .is_peer = true),
    FIELD("tag", tag, SIGNED, .names = wildcards),
    FIELD("repeats", repeats, COUNT),
    FIELD("step", step, COUNT),
    FIELD("also_sends", also_sends, SIGNED),
    FIELD("send_peer", send_peer, RANK, .names = wildcards, .is_peer = true),
    FIELD("send_tag", send_tag, SIGNED),
    FIELD("call", call, TEXT),
    FIELD("site", site, SITE));
#undef ROW

#define ROW struct context_history
static const struct schema context_history_schema = SCHEMA(NULL,
    FIELD("context", context, INT),
    FIELD("history", history, HISTORY));
#undef ROW

static const struct value_name span_flags[] = {
    { "in_call", SPAN_IN_CALL },
    { "polls", SPAN_POLLS },
    { "slept", SPAN_SLEPT },
    { "new_path", SPAN_NEW_PATH },
    { "rare", SPAN_RARE },
    { "displaced_one", SPAN_DISPLACED_ONE },
    { 0 },
};

#define ROW struct record_span
static const struct schema span_schema = SCHEMA(NULL,
    FIELD("tid", tid, SIGNED),
    FIELD("flags", flags, FLAGS, .names = span_flags),
    FIELD("began", began, COUNT),
    FIELD("ended", ended, COUNT),
    FIELD("cpu_began", cpu_began, COUNT),
    FIELD("cpu_ended", cpu_ended, COUNT),
    FIELD("call", call, TEXT),
    FIELD("site", site, SITE),
    FIELD("next_call", next_call, TEXT),
    FIELD("next_site", next_site, SITE));
#undef ROW

#define ROW struct record_earlier_call
static const struct schema earlier_call_schema = SCHEMA(NULL,
    FIELD("span", span, INT),
    FIELD("call", call, TEXT),
    FIELD("site", site, SITE));
#undef ROW

#define ROW struct record_tally
static const struct schema tally_schema = SCHEMA(NULL,
    FIELD("flags", flags, FLAGS, .names = span_flags),
    FIELD("count", count, COUNT),
    FIELD("total", total_ns, COUNT),
    FIELD("call", call, TEXT),
    FIELD("site", site, SITE));
#undef ROW

#define ROW struct record_loop
static const struct schema loop_schema = SCHEMA(NULL,
    FIELD("lasted", lasted_ns, COUNT),
    FIELD("longest", longest_ns, COUNT),
    FIELD("ratio", ratio, COUNT),
    FIELD("stays", stays, COUNT),
    FIELD("call_count", call_count, INT),
    FIELD("exit_call", exit.call, TEXT),
    FIELD("exit_site", exit.site, SITE),
    FIELD("exit_path", exit.path, STACK));
#undef ROW

#define ROW struct record_loop_call
static const struct schema loop_call_schema = SCHEMA(NULL,
    FIELD("call", call, TEXT),
    FIELD("site", site, SITE),
    FIELD("path", path, STACK));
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

static const struct value_name transports[] = {
    { "unknown", TRANSPORT_UNKNOWN },
    { "openmpi_tcp", TRANSPORT_OPENMPI_TCP },
    { "ucx", TRANSPORT_UCX },
    { "libfabric", TRANSPORT_LIBFABRIC },
    { "mpich", TRANSPORT_MPICH },
    { "openmpi_daemon", TRANSPORT_OPENMPI_DAEMON },
    { "hydra_daemon", TRANSPORT_HYDRA_DAEMON },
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
    FIELD("transport", transport, ENUM, .names = transports),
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
    FIELD("receives_gap", queues.of[mqs_pending_receives].unread_reason, TEXT),
    FIELD("unexpected", queues.of[mqs_unexpected_messages].entries, ROWS, .schema = &entry_schema),
    FIELD("unexpected_gap", queues.of[mqs_unexpected_messages].unread_reason, TEXT),
    FIELD("comms", queues.comms, ROWS, .schema = &comm_schema),
    FIELD("recorder", queues.record[RECORD_PROCESS], ROWS, .schema = &process_schema),
    FIELD("recorder_gap", queues.record_unread_reason, TEXT),
    FIELD("callers", queues.record[RECORD_THREADS], ROWS, .schema = &caller_schema),
    FIELD("contexts", queues.record[RECORD_CONTEXTS], ROWS, .schema = &context_schema),
    FIELD("runs", queues.record[RECORD_RUNS], ROWS, .schema = &run_schema),
    FIELD("steps", queues.record[RECORD_STEPS], ROWS, .schema = &step_schema, .is_shared = true),
    FIELD("histories", queues.histories, ROWS, .schema = &context_history_schema, .is_shared = true),
    FIELD("counts", queues.record[RECORD_COUNTS], ROWS, .schema = &counts_schema, .is_shared = true),
    FIELD("count_runs", queues.record[RECORD_COUNT_RUNS], ROWS, .schema = &count_run_schema, .is_shared = true),
    FIELD("count_sums", queues.record[RECORD_COUNT_SUMS], ROWS, .schema = &count_sums_schema),
    FIELD("channels", queues.record[RECORD_CHANNELS], ROWS, .schema = &channel_schema),
    FIELD("last_sends", queues.record[RECORD_SENDS], ROWS, .schema = &send_schema),
    FIELD("operations", queues.record[RECORD_OPERATIONS], ROWS, .schema = &operation_schema),
    FIELD("spans", queues.record[RECORD_SPANS], ROWS, .schema = &span_schema),
    FIELD("earlier_calls", queues.record[RECORD_EARLIER_CALLS], ROWS, .schema = &earlier_call_schema),
    FIELD("tallies", queues.record[RECORD_TALLIES], ROWS, .schema = &tally_schema),
    FIELD("loops", queues.record[RECORD_LOOPS], ROWS, .schema = &loop_schema),
    FIELD("loop_calls", queues.record[RECORD_LOOP_CALLS], ROWS, .schema = &loop_call_schema),
    FIELD("past_calls", queues.record[RECORD_PAST_CALLS], ROWS, .schema = &past_call_schema));
#undef ROW
// clang-format on
