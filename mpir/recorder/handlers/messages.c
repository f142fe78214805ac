/* Handles sends, receives and probes. */
#include "mpir/recorder/handlers/messages.h"

#include "mpir/recorder/contexts.h"
#include "mpir/recorder/fastpath/call_cache.h"
#include "mpir/recorder/handlers/common.h"
#include "mpir/recorder/handlers/handlers.h"
#include "mpir/recorder/message_counts.h"
#include "mpir/recorder/requests.h"

static struct operation *send_new(const struct call *call, struct context *context, struct message_size size)
{
    struct operation *send = operation_new(call, OPERATION_SEND, context);
    if (!send)
        return NULL;
    send->row.peer = INT(call, peer) < 0 ? RECORD_NONE : INT(call, peer);
    send->row.tag = INT(call, tag);
    send->row.bytes = size.bytes;
    send->row.buffer = WORD(call, buffer);
    send->row.flags = (call_is(call, SYNCHRONOUS) ? OPERATION_SYNCHRONOUS : 0) |
                      (call_is(call, BUFFERED) ? OPERATION_BUFFERED : 0) |
                      (size.dense ? OPERATION_CONTIGUOUS : 0);
    return send;
}

static int32_t wanted_source(const struct call *call)
{
    int source = INT(call, source);
    return source == abi.any_source ? RECORD_ANY : source < 0 ? RECORD_NONE : source;
}

static int32_t wanted_tag(const struct call *call)
{
    return INT(call, recv_tag) == abi.any_tag ? RECORD_ANY : INT(call, recv_tag);
}

static struct operation *receive_new(const struct call *call, enum record_operation_kind kind,
                                     struct context *context, int64_t bytes)
{
    struct operation *receive = operation_new(call, kind, context);
    if (!receive)
        return NULL;
    receive->row.peer = wanted_source(call);
    receive->row.tag = wanted_tag(call);
    receive->row.bytes = bytes;
    receive->row.buffer = WORD(call, recv_buffer);
    receive->receives =
        (kind == OPERATION_RECEIVE || (call_is(call, TAKES_MESSAGE) && !call_is(call, POLLS))) &&
        receive->row.peer != RECORD_NONE;
    receive->needs_status =
        receive->receives && (receive->row.peer == RECORD_ANY || receive->row.tag == RECORD_ANY);
    return receive;
}

static struct message_size size_of(const struct call *call, enum record_operation_kind kind)
{
    struct message_arguments arguments = call_message_arguments(call, kind);
    return datatypes_measure(call, arguments.count, abi_handle(arguments.type));
}

/* Handles a send, a receive, or both at once. */
int on_message(struct call *call)
{
    struct message_size send_size = { 0 }, receive_size = { 0 };
    if (HAS(call, peer))
        send_size = size_of(call, OPERATION_SEND);
    if (HAS(call, source))
        receive_size = size_of(call, OPERATION_RECEIVE);
    state_begin_update();
    struct context *comm = context_of_call(call);
    struct operation *send = HAS(call, peer) ? send_new(call, comm, send_size) : NULL;
    struct operation *receive =
        HAS(call, source) ? receive_new(call, OPERATION_RECEIVE, comm, receive_size.bytes) : NULL;
    if (call_is(call, CACHEABLE))
        call_cache_add_message(call, receive ? receive : send);
    if (receive && send) {
        receive->sibling = send;
        receive->without_status = HAS(call, new_request); /* MPICH leaves MPI_Isendrecv's unset */
    }
    return perform(call, receive ? receive : send);
}

COLD static struct operation *polled_probe_new(const struct call *call)
{
    struct thread_state *thread = call->thread;
    struct operation **slot = &thread->polled_probes[thread->next_polled_probe++ % POLLED_PROBES];
    state_begin_update();
    operations_discard(*slot);
    *slot = receive_new(call, OPERATION_PROBE, context_of_call(call), -1);
    operation_begin(*slot);
    state_end_update();
    return *slot;
}

/* A polling loop repeats the same few probes, so each is added to the operations once, and stays there. */
static struct operation *polled_probe(const struct call *call)
{
    for (size_t i = 0; i < POLLED_PROBES; i++) {
        struct operation *probe = call->thread->polled_probes[i];
        if (probe && probe->row.site == call->site && probe->row.peer == wanted_source(call) &&
            probe->row.tag == wanted_tag(call) && probe->context &&
            probe->context->row.handle == HANDLE(call, comm) && !(probe->context->row.flags & CONTEXT_FREED))
            return probe;
    }
    struct call_copy copy;
    return polled_probe_new(call_copy(call, &copy));
}

static bool has_found(const struct call *call, int result)
{
    return result == MPI_SUCCEEDED && *(int *)POINTER(call, flag);
}

/* Finding a message is not progress, because a loop can find the same one for ever. */
static void end_probe_that_took_nothing(const struct call *call, struct operation *probe, bool found)
{
    if (probe)
        probe->row.flags = found ? OPERATION_DONE : 0;
    call_poll_failed(call);
}

void messages_end_repeated_probe(const struct call *call, int result)
{
    end_probe_that_took_nothing(call, polled_probe(call), has_found(call, result));
}

static int poll_probe(struct call *call)
{
    struct operation *probe = polled_probe(call);
    operation_await(probe, call->thread);
    _Alignas(word) char own_status[MAX_STATUS_BYTES];
    if (call_is(call, TAKES_MESSAGE) && WORD(call, status) == abi.status_ignore)
        WORD(call, status) = (word)own_status;
    bool repeats_failure = call_repeats_failed_poll(call);
    int result = call_forward(call, WAIT_POLL);
    bool found = has_found(call, result);
    if (found && call_is(call, TAKES_MESSAGE) && probe) {
        const int32_t *envelope = (const int32_t *)(WORD(call, status) + abi.status_source_offset);
        state_begin_update();
        message_counts_add_receives(probe->context, envelope[0], envelope[1], 1);
        call_stop_waiting(call);
        call_add_to_history(call, probe);
        state_count_progress(clock_now());
        state_end_update();
        return result;
    }
    call->starts_poll_loop = repeats_failure && result == MPI_SUCCEEDED && !found;
    end_probe_that_took_nothing(call, probe, found);
    return result;
}

int on_probe(struct call *call)
{
    if (call_is(call, POLLS))
        return poll_probe(call);
    state_begin_update();
    return perform(call, receive_new(call, OPERATION_PROBE, context_of_call(call), -1));
}

/* MPI pairs partitioned requests when they are created, but the message counts pair messages by envelope. So
 * they are inexact if two requests share an envelope, which a bit set in the context detects. */
static void note_partitioned(struct operation *request)
{
    uint64_t envelope =
        record_hash(record_hash(record_hash(request->row.kind) ^ request->row.peer) ^ request->row.tag);
    uint64_t bit = (uint64_t)1 << envelope % 64,
             *seen = &request->context->envelopes[envelope / 64 % ENVELOPE_WORDS];
    if (*seen & bit)
        message_counts_mark_inexact(request->context, request->row.peer);
    *seen |= bit;
}

int on_partitioned(struct call *call)
{
    struct message_size size =
        datatypes_measure(call, COUNT(call, count) * INT(call, partitions), HANDLE(call, type));
    state_begin_update();
    struct context *context = context_for_partitioned(context_of_call(call));
    struct operation *request = HAS(call, peer) ? send_new(call, context, size)
                                                : receive_new(call, OPERATION_RECEIVE, context, size.bytes);
    if (request && context) {
        request->partitions = INT(call, partitions);
        note_partitioned(request);
    }
    return perform(call, request);
}

int on_partition_ready(struct call *call)
{
    int marked = HAS(call, partitions) ? INT(call, partitions) : 1;
    if (HAS(call, last_partition))
        marked += INT(call, last_partition) - INT(call, first_partition);
    state_begin_update();
    struct operation *send = requests_find(HANDLE(call, request));
    if (send && (send->row.flags & OPERATION_UNREADY) && (send->partitions_unready -= marked) <= 0) {
        send->row.flags &= ~OPERATION_UNREADY;
        message_counts_add_sends(send, 1);
    }
    call_add_to_history(call, send);
    state_end_update();
    return call_forward(call, WAIT_NONE);
}

/* Whether a buffered send may be anywhere but in memory that the program gave to MPI_Buffer_attach. */
static _Atomic bool has_other_buffers;

int on_attach(struct call *call)
{
    /* Every ABI makes MPI_BUFFER_AUTOMATIC a small number, which no memory has as its address. */
    enum { PAGE_BYTES = 4096 };
    intptr_t address = (intptr_t)WORD(call, buffer);
    if (!HAS(call, buffer) || (address != 0 && address < PAGE_BYTES))
        has_other_buffers = true;
    return call_next(call);
}

int on_buffer_wait(struct call *call)
{
    /* A flush leaves out what another thread sends meanwhile. During a detach, none may. */
    bool waits_for_all =
        call_is(call, SYNCHRONOUS) && !has_other_buffers && (HAS(call, buffer) || !state_expects_threads());
    state_begin_update();
    struct operation *buffer_wait = operation_new(call, OPERATION_DRAIN, NULL);
    if (buffer_wait && !waits_for_all)
        buffer_wait->row.flags = OPERATION_LAZY;
    return perform(call, buffer_wait);
}

int on_opaque(struct call *call)
{
    state_begin_update();
    return perform(call, operation_new(call, OPERATION_OPAQUE, context_of_call(call)));
}
