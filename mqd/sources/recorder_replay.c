#include "mqd/sources/recorder_replay.h"

#include <string.h>

/* A rank may have a great many channels, and the journal names few. */
struct channel_index {
    struct recorder *recorder;
    struct map channels; /* those few, each as its position plus 1, or 0 while it has no row */
};

static uint64_t channel_key(int32_t context, int32_t peer)
{
    return (uint64_t)context << 32 | (uint32_t)peer;
}

static bool find_channels(const struct journal_replay *replay, struct channel_index *counts)
{
    for (size_t i = 0; i < replay->journal.begun; i++)
        if (!map_put(&counts->channels, channel_key(replay->rows[i].context, replay->rows[i].peer), 0))
            return false;
    const struct vector *channels = &replay->recorder->tables[RECORD_CHANNELS];
    for (size_t i = 0, place; i < channels->count; i++) {
        const struct record_channel *channel = VECTOR_AT(*channels, struct record_channel, i);
        uint64_t key = channel_key(channel->context, channel->peer);
        if (map_get(&counts->channels, key, &place) && !place && !map_put(&counts->channels, key, i + 1))
            return false;
    }
    return true;
}

/* This function and the next return NULL when memory has run out. */
static struct record_channel *channel_for(struct channel_index *counts,
                                          const struct record_operation *message)
{
    struct vector *channels = &counts->recorder->tables[RECORD_CHANNELS];
    uint64_t key = channel_key(message->context, message->peer);
    size_t place;
    if (map_get(&counts->channels, key, &place) && place)
        return VECTOR_AT(*channels, struct record_channel, place - 1);
    struct record_channel *channel = vector_push(channels, sizeof *channel);
    if (channel)
        *channel = (struct record_channel){ .context = message->context, .peer = message->peer };
    return channel && map_put(&counts->channels, key, channels->count) ? channel : NULL;
}

static struct record_send *last_send_like(struct recorder *recorder, const struct record_operation *send)
{
    struct vector *sends = &recorder->tables[RECORD_SENDS];
    VECTOR_FOR_EACH (struct record_send, last, *sends)
        if (last->context == send->context && last->peer == send->peer && last->tag == send->tag)
            return last;
    struct record_send *last = vector_push(sends, sizeof *last);
    if (last)
        last->context = -1;
    return last;
}

static bool count_send(struct channel_index *counts, struct record_operation *send)
{
    struct record_channel *channel = channel_for(counts, send);
    struct record_send *last = channel ? last_send_like(counts->recorder, send) : NULL;
    if (last)
        journal_count_sends(channel, last, send, 1);
    return last != NULL;
}

static bool count_receive(struct channel_index *counts, const struct record_operation *receive)
{
    struct record_channel *channel = channel_for(counts, receive);
    if (channel)
        record_sums_add(&channel->received, receive->tag, 1);
    return channel != NULL;
}

static bool replay_message(const struct journal_replay *replay, struct channel_index *counts, size_t index)
{
    struct recorder *recorder = replay->recorder;
    const struct journal_entry *entry = &replay->entries[index];
    struct record_operation message = replay->rows[index];
    if (message.context < 0 || message.local_peer == RECORD_ANY)
        return false;
    bool has_peer = message.peer != RECORD_NONE;
    if (message.kind == OPERATION_SEND && has_peer && !count_send(counts, &message))
        return false;
    if (journal_has_ended(&replay->journal, entry))
        return message.kind == OPERATION_SEND || !has_peer || count_receive(counts, &message);
    const struct record_thread *thread = recorder->tables[RECORD_THREADS].items;
    if (index < replay->journal.returned)
        message.flags |= journal_flags(&replay->journal, entry);
    message.waiter = journal_is_awaited(&replay->journal, entry) ? thread->tid : 0;
    return recorder_add_row(recorder, RECORD_OPERATIONS, &message);
}

static bool add_past_call(const struct journal_replay *replay, const struct record_operation *call,
                          const struct record_operation *subject)
{
    struct record_past_call past = { subject->context, subject->kind,     subject->peer, subject->tag, 1,
                                     call->call,       .site = call->site };
    struct vector *table = &replay->recorder->tables[RECORD_PAST_CALLS];
    struct record_past_call *calls = table->items;
    if (table->count > 0 && journal_is_same_call(&calls[table->count - 1], &past)) {
        calls[table->count - 1].repeats++;
        return true;
    }
    if (table->count > 0 && table->count >= replay->past_call_slots)
        memmove(calls, calls + 1, --table->count * sizeof *calls);
    return recorder_add_row(replay->recorder, RECORD_PAST_CALLS, &past);
}

static bool replay_entry(const struct journal_replay *replay, struct channel_index *counts, size_t index)
{
    const struct record_operation *row = &replay->rows[index], *subject = row;
    if (row->kind == OPERATION_OPAQUE) {
        size_t first_request = replay->entries[index].position;
        if (first_request == 0 || first_request > index)
            return false;
        subject = &replay->rows[first_request - 1];
    } else if (row->kind > OPERATION_RECEIVE || !replay_message(replay, counts, index)) {
        return false;
    }
    return index >= replay->journal.returned || add_past_call(replay, row, subject);
}

bool recorder_replay(const struct journal_replay *replay)
{
    struct channel_index counts = { .recorder = replay->recorder };
    bool ok = replay->recorder->tables[RECORD_THREADS].count == 1 && find_channels(replay, &counts);
    for (size_t i = 0; ok && i < replay->journal.begun; i++)
        ok = replay_entry(replay, &counts, i);
    map_clear(&counts.channels);
    return ok;
}
