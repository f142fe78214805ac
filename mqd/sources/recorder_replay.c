#include "mqd/sources/recorder_replay.h"

#include <string.h>

/* NULL when memory has run out, as for the next. */
static struct record_channel *channel_for(struct recorder *recorder, const struct record_operation *message)
{
    struct vector *channels = &recorder->tables[RECORD_CHANNELS];
    for (size_t i = 0; i < channels->count; i++) {
        struct record_channel *channel = VECTOR_AT(*channels, struct record_channel, i);
        if (channel->context == message->context && channel->peer == message->peer)
            return channel;
    }
    struct record_channel *channel = vector_push(channels, sizeof *channel);
    if (channel)
        *channel = (struct record_channel){ .context = message->context, .peer = message->peer };
    return channel;
}

static struct record_send *last_send_like(struct recorder *recorder, const struct record_operation *send)
{
    struct vector *sends = &recorder->tables[RECORD_SENDS];
    for (size_t i = 0; i < sends->count; i++) {
        struct record_send *last = VECTOR_AT(*sends, struct record_send, i);
        if (last->context == send->context && last->peer == send->peer && last->tag == send->tag)
            return last;
    }
    struct record_send *last = vector_push(sends, sizeof *last);
    if (last)
        last->context = -1;
    return last;
}

static bool count_send(struct recorder *recorder, struct record_operation *send)
{
    struct record_channel *channel = channel_for(recorder, send);
    struct record_send *last = channel ? last_send_like(recorder, send) : NULL;
    if (!last)
        return false;
    record_sums_add(&channel->sent, send->tag, 1);
    journal_describe_last_send(last, send, channel->sent.count);
    send->sequence = last->sequence = channel->sent.count;
    send->ordinal = ++last->count;
    last->alike++;
    return true;
}

static bool count_receive(struct recorder *recorder, const struct record_operation *receive)
{
    struct record_channel *channel = channel_for(recorder, receive);
    if (channel)
        record_sums_add(&channel->received, receive->tag, 1);
    return channel != NULL;
}

static bool replay_message(const struct replay *replay, size_t index)
{
    struct recorder *recorder = replay->recorder;
    const struct journal_entry *entry = &replay->entries[index];
    struct record_operation message = replay->rows[index];
    if (message.context < 0 || message.local_peer == RECORD_ANY)
        return false;
    bool has_peer = message.peer != RECORD_NONE;
    if (message.kind == OPERATION_SEND && has_peer && !count_send(recorder, &message))
        return false;
    if (journal_has_ended(&replay->journal, entry))
        return message.kind == OPERATION_SEND || !has_peer || count_receive(recorder, &message);
    const struct record_thread *thread = recorder->tables[RECORD_THREADS].items;
    if (index < replay->journal.returned)
        message.flags |= journal_flags(&replay->journal, entry);
    message.waiter = journal_is_awaited(&replay->journal, entry) ? thread->tid : 0;
    return recorder_keep(recorder, RECORD_OPERATIONS, &message);
}

static bool remember(const struct replay *replay, const struct record_operation *call,
                     const struct record_operation *subject)
{
    struct record_past_call past = { subject->context, subject->kind, subject->peer, subject->tag, 1,
                                     call->call,       call->site };
    struct vector *table = &replay->recorder->tables[RECORD_PAST_CALLS];
    struct record_past_call *calls = table->items;
    if (table->count > 0 && journal_is_same_call(&calls[table->count - 1], &past)) {
        calls[table->count - 1].repeats++;
        return true;
    }
    if (table->count > 0 && table->count >= replay->past_call_slots)
        memmove(calls, calls + 1, --table->count * sizeof *calls);
    return recorder_keep(replay->recorder, RECORD_PAST_CALLS, &past);
}

static bool replay_entry(const struct replay *replay, size_t index)
{
    const struct record_operation *row = &replay->rows[index], *subject = row;
    if (row->kind == OPERATION_OPAQUE) {
        size_t first_request = replay->entries[index].position;
        if (first_request == 0 || first_request > index)
            return false;
        subject = &replay->rows[first_request - 1];
    } else if (row->kind > OPERATION_RECEIVE || !replay_message(replay, index)) {
        return false;
    }
    return index >= replay->journal.returned || remember(replay, row, subject);
}

bool recorder_replay(const struct replay *replay)
{
    bool whole = replay->recorder->tables[RECORD_THREADS].count == 1;
    for (size_t i = 0; whole && i < replay->journal.begun; i++)
        whole = replay_entry(replay, i);
    return whole;
}
