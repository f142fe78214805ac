/* The keys of the rows of the recorder's tables. */
#include "snapshot/history.h"
#include "snapshot/schema_private.h"

/* The formatter is off so that each key has its own line. */
// clang-format off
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
const struct schema record_process_schema = SCHEMA(NULL,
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
const struct schema record_caller_schema = SCHEMA(NULL,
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
const struct schema record_context_schema = SCHEMA(NULL,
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
const struct schema record_step_schema = SCHEMA(NULL,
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
const struct schema record_counts_schema = SCHEMA(NULL,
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
const struct schema record_count_run_schema = SCHEMA(NULL,
    FIELD("distance", distance, INT),
    FIELD("length", length, INT),
    FIELD("count", count, SIZE),
    FIELD("bytes", bytes, SIZE),
    FIELD("type", type, TEXT));
#undef ROW

#define ROW struct record_count_sums
const struct schema record_count_sums_schema = SCHEMA(NULL,
    FIELD("bytes", bytes, HASH),
    FIELD("squares", squares, HASH),
    FIELD("senders", senders, HASH),
    FIELD("receivers", receivers, HASH),
    FIELD("hashes", hashes, HASH));
#undef ROW

#define ROW struct record_channel
const struct schema record_channel_schema = SCHEMA(NULL,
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
const struct schema record_send_schema = SCHEMA(NULL,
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
const struct schema record_operation_schema = SCHEMA(NULL,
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
const struct schema record_past_call_schema = SCHEMA(NULL,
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
const struct schema context_history_schema = SCHEMA(NULL,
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
const struct schema record_span_schema = SCHEMA(NULL,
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
const struct schema record_earlier_call_schema = SCHEMA(NULL,
    FIELD("span", span, INT),
    FIELD("call", call, TEXT),
    FIELD("site", site, SITE));
#undef ROW

#define ROW struct record_tally
const struct schema record_tally_schema = SCHEMA(NULL,
    FIELD("flags", flags, FLAGS, .names = span_flags),
    FIELD("count", count, COUNT),
    FIELD("total", total_ns, COUNT),
    FIELD("call", call, TEXT),
    FIELD("site", site, SITE));
#undef ROW

#define ROW struct record_loop
const struct schema record_loop_schema = SCHEMA(NULL,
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
const struct schema record_loop_call_schema = SCHEMA(NULL,
    FIELD("call", call, TEXT),
    FIELD("site", site, SITE),
    FIELD("path", path, STACK));
#undef ROW
// clang-format on
